"""Prints each row beside its peer and its target, and exits 1 if any misses it."""

import statistics
import sys
from collections.abc import Callable
from dataclasses import replace

import board
import signals
from board import Job, Run

SIGNALS = 20
# With the stack, this is 6 KB.
SMALL_CAP = 3700
SMALL = Job("floats", cap=SMALL_CAP)
WORDS = sys.argv[1:]
misses: list[str] = []


def runs(job: Job, tones: int, count: int = SIGNALS) -> list[Run]:
    """Runs a job on signals with this many tones, and checks its answers."""
    made = [signals.signal(job.length, seed, tones) for seed in range(count)]
    results = board.run(job, [signal.samples for signal in made])
    for signal, result in zip(made, results):
        if "stats" in job.name:
            signals.check_statistics(signal, result.result)
        else:
            signals.check(signal, result.result, is_exact=job.name in ("floats", "fixed-point", "source"))
    return results


def typical(results: list[Run]) -> int:
    """The median count."""
    return round(statistics.median(result.instructions for result in results))


def peer(names: tuple[str, ...], length: int, tones: int, on: str = "m4f") -> tuple[int, str]:
    """The fewest instructions that any of these peers takes, built for speed."""
    return min((typical(runs(Job(name, length, board=on, profile="fast"), tones, 3)), name) for name in names)


def line(name: str, ours: int, theirs: int | None, target: str, is_met: bool, remark: str = "") -> None:
    """Prints a row."""
    beside = f"{theirs:,} | {theirs / ours:.2f}×" if theirs else " | "
    print(f"| {name} | {ours:,} | {beside} | {'' if is_met else 'MISS '}{target} | {remark} |", flush=True)
    if not is_met:
        misses.append(name)


def instructions(job: Job, tones: int, target: float, peers: tuple[str, ...] = ("microfft", "cmsis")) -> Callable[[str], None]:
    """A row that compares instructions. A target of 0 is for the record only."""

    def row(name: str) -> None:
        ours, (theirs, who) = runs(job, tones), peer(peers, job.length, tones, job.board)
        worst = max(ours, key=lambda result: result.instructions)
        passes = "" if "stats" in job.name else f" in {worst.passes} pass{'es' * (worst.passes > 1)}"
        remark = f"{who}; ours takes {max(result.ram for result in ours):,} bytes, and at worst {worst.instructions:,}{passes}"
        line(name, typical(ours), theirs, f"{target:.2f}×" if target else "", theirs >= target * typical(ours), remark)

    return row


def ram(name: str) -> None:
    """The most scratch and stack, on tones and on noise."""
    most = max(runs(SMALL, 5) + runs(SMALL, 0, 3), key=lambda result: result.ram)
    theirs = runs(Job("microfft", profile="fast"), 5, 1)[0].ram
    line(name, most.ram, theirs, "6,144", most.ram <= 6144, f"microfft; {most.stack:,} of ours is stack")


def flash(job: Job, peers: tuple[str, ...], limit: int | None) -> Callable[[str], None]:
    """A row that compares flash. With no limit, ours may take half of the peer's."""

    def row(name: str) -> None:
        ours = board.flash(job)
        theirs, who = min((board.flash(Job(name, job.length, board=job.board, profile="fast")), name) for name in peers)
        line(name, ours, theirs, f"{limit or theirs // 2:,}", ours <= (limit or theirs // 2), who)

    return row


def long_signal(name: str) -> None:
    """A signal of 2 MB, through a sample source."""
    (result,) = runs(Job("source", 1 << 20, cap=62_000), 5, 1)
    line(name, result.ram, None, "65,536", result.ram <= 65_536, f"{result.passes} passes, {result.instructions:,} instructions")


M0 = Job("fixed-point", 1024, board="m0")
ROWS: dict[str, Callable[[str], None]] = {
    "M4F, n = 4096, instructions": instructions(SMALL, 5, 1.5),
    "M4F, n = 4096, RAM": ram,
    "M4F, n = 4096, flash": flash(SMALL, ("microfft", "cmsis"), 16 * 1024),
    "M4F, n = 1024, instructions": instructions(Job("floats", 1024), 5, 1.1),
    "M4F, n = 256, instructions": instructions(Job("floats", 256), 5, 1.1),
    "M4F, n = 4096, two tones and a least amplitude": instructions(replace(SMALL, least_amplitude=1000), 2, 1.5),
    "M4F, n = 4096, white noise, whole spectrum held": instructions(Job("floats", cap=17_500), 0, 1 / 1.1),
    "M4F, n = 4096, white noise, in 6 KB": instructions(SMALL, 0, 0),
    "M4F, n = 2^20, from a source, RAM": long_signal,
    "M0, n = 1024, fixed point, instructions": instructions(M0, 5, 1.2, ("cmsis-q15",)),
    "M0, n = 1024, fixed point, flash": flash(M0, ("cmsis-q15",), None),
    "M0, n = 1024, floats, instructions": instructions(replace(M0, name="floats"), 5, 0, ("cmsis-q15",)),
    "M4F, statistics of 4096 i16": instructions(Job("stats"), 5, 2, ("cmsis-stats",)),
    "M4F, statistics of 4096 f32": instructions(Job("stats-f32"), 5, 0, ("cmsis-stats-f32",)),
}

print("| case | ours | peer | ratio | target | notes |\n| --- | ---: | ---: | ---: | ---: | --- |")
wanted = [name for name in ROWS if all(word in name for word in WORDS)]
for name in wanted:
    ROWS[name](name)
print(f"\n{len(misses)} of {len(wanted)} rows miss their targets.")
sys.exit(1 if misses or not wanted else 0)
