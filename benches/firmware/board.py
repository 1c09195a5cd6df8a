"""Builds one job for an emulated board, and runs it on signals."""

import os
import struct
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGETS = {"m4f": "thumbv7em-none-eabihf", "m0": "thumbv6m-none-eabi"}
SYSTICK_MHZ = {"m4f": 25, "m0": 16}
# Each instruction takes 2^7 ns, and the micro:bit gets room for the harness.
OPTIONS = {
    "m4f": ["-icount", "shift=7"],
    "m0": ["-icount", "shift=7", "-global", "nrf51-soc.sram-size=1048576"],
}
RECORD = struct.Struct("<4I10f")


@dataclass(frozen=True)
class Job:
    """The settings that the program in `src` is compiled with."""

    name: str
    length: int = 4096
    cap: int = 1 << 20
    least_amplitude: int = 0
    board: str = "m4f"
    profile: str = "release"


@dataclass(frozen=True)
class Run:
    """What one signal cost, and the result."""

    instructions: int
    ram: int
    stack: int
    passes: int
    result: tuple[float, ...]


@cache
def build(job: Job) -> Path:
    """The program for a job."""
    target, folder = TARGETS[job.board], ROOT / "target/firmware"
    settings = {"JOB": job.name, "LEN": job.length, "CAP": job.cap, "LEAST": job.least_amplitude}
    settings["CMSIS"] = ROOT / "target/cmsis" / job.board
    subprocess.run(
        [ROOT / "tests/cross", target, "build", "--quiet", "--profile", job.profile]
        + ["--manifest-path", ROOT / "benches/firmware/Cargo.toml"],
        env=os.environ | {"CARGO_TARGET_DIR": str(folder)} | {name: str(value) for name, value in settings.items()},
        check=True,
    )
    built = folder / target / job.profile / "spectile-firmware-benches"
    program = built.with_name(f"{job.name}-{job.length}-{job.cap}-{job.least_amplitude}")
    program.write_bytes(built.read_bytes())
    return program


def flash(job: Job) -> int:
    """The bytes that a job adds to the program that does nothing."""

    def size(job: Job) -> int:
        table = subprocess.check_output(["arm-none-eabi-size", build(job)], text=True)
        return sum(map(int, table.splitlines()[1].split()[:2]))

    return size(job) - size(Job("nothing", board=job.board, profile=job.profile))


def run(job: Job, signals: list[list[int]]) -> list[Run]:
    """Runs a job on each signal."""
    output = subprocess.run(
        [ROOT / "tests/firmware/emulate", job.board, build(job), *OPTIONS[job.board]],
        input=b"".join(struct.pack(f"<{len(signal)}h", *signal) for signal in signals),
        capture_output=True,
        check=True,
        timeout=600,
    ).stdout
    runs = [
        Run(round(ticks * 1000 / (SYSTICK_MHZ[job.board] * 128)), stack + buffers, stack, passes, tuple(result))
        for ticks, stack, buffers, passes, *result in RECORD.iter_unpack(output)
    ]
    if len(runs) != len(signals):
        raise RuntimeError(f"{job} gave {len(runs)} results for {len(signals)} signals")
    return runs
