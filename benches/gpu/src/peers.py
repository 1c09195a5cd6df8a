"""Times PyTorch, which calls cuFFT and CUB, on data that is on the card. Results stay there."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch


def seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(20):
        torch.cuda.synchronize()
        start = time.perf_counter()
        job()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:])


def report(name: str, *jobs: Callable[[], object]) -> None:
    print(f"{name}\t{min(map(seconds, jobs))}")


def all_statistics(x: torch.Tensor) -> object:
    """The fewest calls that give them: the sum and the RMS follow from these, and the extremes from their places."""
    return torch.var_mean(x, correction=0), x.argmin(), x.argmax()


def top_k(x: torch.Tensor, k: int) -> object:
    return torch.fft.fft(x).abs().topk(k)


def top_k_by_rows(x: torch.Tensor, k: int) -> object:
    """Only the k rows with the greatest maxima can hold a winner. On a long signal that spares most of the sort."""
    rows = torch.fft.fft(x).abs().view(-1, 4096)
    return rows[rows.amax(1).topk(k).indices].flatten().topk(k)


def main() -> None:
    x = torch.rand(16384, 16384, device="cuda")
    for name, reduce in [("sum", torch.sum), ("max", torch.amax), ("argmax", torch.argmax)]:
        report(f"{name} of 1 GiB, whole", partial(reduce, x.view(-1), 0))
        for axis in (0, 1):
            report(f"{name} of 1 GiB, axis {axis}", partial(reduce, x, axis))
    report("all statistics of 1 GiB", partial(all_statistics, x))

    cases = [(f"bins of 2^{power}, k = 50", (2**power,), 50, [top_k, top_k_by_rows]) for power in (24, 26, 28)]
    for name, shape, k, ways in [*cases, ("bins of 4096 × 16,384, k = 10", (4096, 16384), 10, [top_k])]:
        x = torch.randn(shape, dtype=torch.complex64, device="cuda")
        report(name, *(partial(way, x, k) for way in ways))
        report(f"{name}, transform alone", partial(torch.fft.fft, x))


main()
