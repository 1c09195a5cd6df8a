"""The files that the suite reads. Each is seeded, and is made once in the folder that it is given."""

import wave
from pathlib import Path

import numpy as np

BLOCK = 1 << 18
TONES = 12


def capture(path: Path, size: int) -> None:
    """I/Q pairs of the type that the extension names: twelve tones between bins, in noise of the same power."""
    part, full_scale = {".cf32": (np.float32, 1), ".cs16": (np.int16, 32768), ".cs8": (np.int8, 128)}[path.suffix]
    random = np.random.default_rng(1)
    cycles, sizes = random.uniform(-0.5, 0.5, TONES), np.linspace(0.05, 0.02, TONES)
    tones = (sizes[:, None] * np.exp(2j * np.pi * np.outer(cycles, np.arange(BLOCK)))).astype(np.complex64)
    # Drawing all the noise would take minutes, so each block takes a random stretch of a pool, turned at random.
    pool = random.normal(0, np.sqrt((sizes**2).sum() / 2), 128 * BLOCK).astype(np.float32).view(np.complex64)
    with path.open("wb") as file:
        for start in range(0, size // (2 * part().itemsize), BLOCK):
            noise = pool[random.integers(len(pool) - BLOCK) :][:BLOCK] * np.complex64(np.exp(2j * np.pi * random.random()))
            block = np.exp(2j * np.pi * (cycles * start % 1)).astype(np.complex64) @ tones + noise
            parts = block.view(np.float32)
            (parts if full_scale == 1 else np.rint(parts * full_scale).astype(part)).tofile(file)


def table(path: Path, rows: int, number: str) -> None:
    """A time and three channels, under a heading."""
    random, time = np.random.default_rng(2), np.arange(rows) / 1000
    columns = [time, *(np.sin(hz * time) + random.normal(0, 1, rows) for hz in (100, 200, 300))]
    np.savetxt(path, np.transpose(columns), number, ",", header="time (s),x,y,z", comments="")


def second(path: Path) -> None:
    """One second of 16-bit stereo at 44.1 kHz."""
    samples = 9000 * np.sin(0.06 * np.arange(44100)) + np.random.default_rng(3).normal(0, 100, 44100)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.repeat(samples, 2).astype("<i2").tobytes())
