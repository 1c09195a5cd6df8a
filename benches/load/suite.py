"""Times whole commands, from start to exit, on files in the page cache. Exits 1 if a row misses its target.

Usage: suite.py PROGRAM [WORD...]   Only the rows whose names contain every WORD are run.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np

PROGRAM, *WORDS = sys.argv[1:]
MIB = 1 << 20
verdicts: list[bool] = []


def wanted(name: str) -> bool:
    return all(word in name for word in WORDS)


def race(turns: int, *contenders: Callable[[], object]) -> list[float]:
    """The median seconds of each. They take turns, so that a slow spell falls on all alike."""
    seconds: list[list[float]] = [[] for _ in contenders]
    for _ in range(turns):
        for times, contender in zip(seconds, contenders):
            start = time.perf_counter()
            contender()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run([*map(str, words)], stdout=subprocess.DEVNULL, check=True)


def answer(*words: object) -> tuple[dict, float, float]:
    """A command's JSON, its seconds, and its peak resident size in MiB."""
    # A child's peak starts from its parent's size, so a small parent goes between.
    meter = "import os,sys; p=os.spawnv(os.P_NOWAIT,sys.argv[1],sys.argv[1:]); print(os.wait4(p,0)[2].ru_maxrss)"
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-S", "-c", meter, PROGRAM, *map(str, words), "--json"])
    result, peak = output.splitlines()
    return json.loads(result), time.perf_counter() - start, int(peak) / (MIB if sys.platform == "darwin" else 1024)


def agree(ours: dict, theirs: dict, kind: str) -> bool:
    """Whether two results differ only by rounding."""

    def close(a: dict, b: dict) -> bool:
        if kind == "bins":
            value = complex(b["re"], b["im"])
            return a["index"] == b["index"] and abs(complex(a["re"], a["im"]) - value) < 1e-4 * abs(value)
        shift = abs(a["frequency"] - b["frequency"]) * ours["samples"]
        return shift < 1e-3 and abs(a["amplitude"] / b["amplitude"] - 1) < 1e-4

    return len(ours[kind]) == len(theirs[kind]) > 0 and all(map(close, ours[kind], theirs[kind]))


def row(name: str, ours: float, peer: tuple[str, float] | None, target: str, is_met: bool, note: str = "") -> None:
    against = [f"{peer[0]} {1e3 * peer[1]:.0f} ms", f"{peer[1] / ours:.2f}×"] if peer else ["", ""]
    cells = [f"{name:<38}", f"{1e3 * ours:.1f} ms", *against, ("" if is_met else "MISS ") + target, note]
    print("|", " | ".join(cells), "|", flush=True)
    verdicts.append(is_met)


def made(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        make(path)
        os.sync()
    return path


def captures(folder: Path, kind: str) -> None:
    # With k past the number of tones, every bucket must be opened. The targets are for k = 10 on floats.
    for job, k in [("bins", 10), ("peaks", 10), ("peaks", 20)][: 3 if kind == "cf32" else 2]:
        name = f"4 GiB {kind}, {job} -k {k}"
        if not (wanted(f"{name}, uncapped") or wanted(f"{name}, 64 MiB")):
            continue
        words = [job, made(folder / f"capture.{kind}", lambda path: inputs.capture(path, 4096 * MIB)), "-k", k]
        uncapped, _, peak = answer(*words)
        if wanted(f"{name}, uncapped"):
            ours, cat = race(3 if k == 10 else 1, command(PROGRAM, *words), command("cat", words[1]))
            is_judged = (kind, k) == ("cf32", 10)
            target = "at most 3× cat" if is_judged else ""
            row(f"{name}, uncapped", ours, ("cat", cat), target, ours <= 3 * cat or not is_judged, f"{peak:.0f} MiB")
        if wanted(f"{name}, 64 MiB"):
            capped, seconds, peak = answer(*words, "--max-memory", "64MiB")
            is_met = peak < 96 and agree(capped, uncapped, job)
            row(f"{name}, 64 MiB", seconds, None, "the same, in under 96 MiB", is_met, f"{peak:.0f} MiB")


def tables(folder: Path) -> None:
    for rows, number in [(1_000_000, "%.6f"), (500_000, "%.18e"), (30_000, "%.6f")]:
        name = f"CSV, {rows:,} × 4 of {number}"
        if wanted(name):
            path = made(folder / f"{rows}.csv", lambda path, rows=rows, number=number: inputs.table(path, rows, number))
            ours, numpy = race(5, command(PROGRAM, "stats", path), lambda path=path: np.loadtxt(path, delimiter=",", skiprows=1))
            # On the short table, most of the command's time is its start and exit.
            is_judged = rows > 100_000
            row(name, ours, ("loadtxt", numpy), "2× loadtxt" if is_judged else "", numpy >= 2 * ours or not is_judged)


def short_wav(folder: Path) -> None:
    for job in ("peaks", "bins", "stats"):
        if wanted(name := f"one-second WAV, {job}"):
            [ours] = race(31, command(PROGRAM, job, made(folder / "second.wav", inputs.second)))
            row(name, ours, None, "under 20 ms", ours < 0.02)


def main(folder: Path, keeps_files: bool) -> None:
    print("| case | ours | peer | ratio | target | peak resident |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    short_wav(folder)
    tables(folder)
    for kind in ("cf32", "cs16"):
        captures(folder, kind)
        if not keeps_files:
            (folder / f"capture.{kind}").unlink(missing_ok=True)
    print(f"\n{sum(verdicts)} of {len(verdicts)} rows meet their targets.")
    sys.exit(not (verdicts and all(verdicts)))


# SPECTILE_BENCH_FILES names a folder in which to keep the inputs between runs.
with tempfile.TemporaryDirectory() as temporary:
    kept = os.environ.get("SPECTILE_BENCH_FILES")
    main(Path(kept or temporary), kept is not None)
