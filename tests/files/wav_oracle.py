"""Prints each WAV file in a folder as SciPy, or else libsndfile, reads it.

A line has the name, the rate, the number of channels, and each channel's samples, scaled to ±1.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import wavfile


def read(path: Path) -> tuple[int, np.ndarray]:
    try:
        rate, stored = wavfile.read(path)
    except ValueError:
        samples, rate = soundfile.read(path)
        return rate, samples
    full_scale = 1.0 if stored.dtype.kind == "f" else 2.0 ** (8 * stored.itemsize - 1)
    return rate, stored.astype(np.float64) / full_scale - (stored.dtype.kind == "u")


for path in sorted(Path(sys.argv[1]).glob("*.wav")):
    rate, samples = read(path)
    channels = samples.reshape(len(samples), -1).T
    print(path.name, rate, len(channels), *channels.ravel().tolist())
