"""Times NumPy on the rows of the `reduce` benchmark.

Each line of standard input is `OP TYPE DIMS FORM KIND NUMBERS`, such as
`sum float32 64,64 dense axes 0`. The answer is a line with the seconds that one call takes.
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from functools import lru_cache

import numpy as np

Call = Callable[[], object]
Axes = int | tuple[int, ...] | None


@lru_cache(maxsize=2)
def noise(dtype: str, dims: tuple[int, ...], seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    if dtype.startswith("float"):
        return rng.random(dims, dtype=dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, dims, dtype=dtype, endpoint=True)


def separate_calls(x: np.ndarray, axes: Axes) -> list[object]:
    """All the statistics. The mean and the RMS follow from these; positions need one axis."""
    found: list[object] = [x.sum(axes), x.var(axes), x.min(axes), x.max(axes)]
    if not isinstance(axes, tuple):
        found += [x.argmin(axes), x.argmax(axes)]
    return found


def spellings(line: str) -> list[Call]:
    """The ways to write one row."""
    op, dtype, dims, form, kind, *rest = line.split()
    shape = tuple(map(int, dims.split(",")))
    numbers = tuple(map(int, rest[0].split(","))) if rest else ()
    dense = noise(dtype, shape, 1)
    x = {"dense": dense, "transposed": dense.T, "stepped": dense[..., ::2]}[form]
    axes: Axes = numbers[0] if len(numbers) == 1 else numbers or None
    if op == "dot":
        flat, other = x.ravel(), noise(dtype, shape, 2).ravel()
        return [lambda: flat @ other]
    if op == "norml2":
        return [lambda: np.linalg.norm(x)]
    if op == "stats":
        return [lambda: separate_calls(x, axes)]
    method = getattr(np.ndarray, "var" if op == "variance" else op)
    if kind != "tiles":
        return [lambda: method(x, axes)]
    side = numbers[0]
    tiles = x.reshape(shape[0] // side, side, shape[1] // side, side)
    in_two_steps: list[Call] = [] if op == "variance" else [lambda: method(method(tiles, 1), 2)]
    return [lambda: method(tiles, (1, 3)), *in_two_steps]


def seconds(call: Call) -> float:
    """The median of a few turns of at least a millisecond."""
    once = min(timeit.repeat(call, number=1, repeat=2))
    if once > 0.1:
        return once
    number = 1 + int(1e-3 / once)
    return statistics.median(timeit.repeat(call, number=number, repeat=5)) / number


def main() -> None:
    for line in sys.stdin:
        print(min(map(seconds, spellings(line))), flush=True)


if __name__ == "__main__":
    main()
