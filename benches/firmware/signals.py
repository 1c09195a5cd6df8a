"""Seeded signals from a 16-bit ADC, and the check that a job found their tones."""

import math
import random
import statistics
from dataclasses import dataclass

# The weakest tone has this many times the power of a noise bin: 30 dB.
WEAKEST_OVER_NOISE = 1000
AMPLITUDES = (8000, 5600, 4000, 2800, 2000)


@dataclass(frozen=True)
class Signal:
    """Samples, and the cycles and amplitude of each of their tones, strongest first."""

    samples: list[int]
    tones: list[tuple[float, float]]


def signal(length: int, seed: int, count: int, over_noise: float = WEAKEST_OVER_NOISE) -> Signal:
    """`count` tones anywhere between bins, at least 10 bins apart, on an offset and in white noise."""
    draw = random.Random(seed)
    cycles: list[float] = []
    while len(cycles) < count:
        new = draw.uniform(10, length / 2 - 10)
        if all(abs(new - other) >= 10 for other in cycles):
            cycles.append(new)
    tones = [(f, a, draw.uniform(0, math.tau)) for f, a in zip(cycles, AMPLITUDES)]
    deviation = min(2000, AMPLITUDES[-1] * math.sqrt(length / 6 / over_noise))
    samples = [
        round(300 + draw.gauss(0, deviation) + sum(a * math.cos(math.tau * f * t / length + p) for f, a, p in tones))
        for t in range(length)
    ]
    return Signal([max(-32768, min(32767, sample)) for sample in samples], [(f, a) for f, a, _ in tones])


def check(signal: Signal, result: tuple[float, ...], is_exact: bool) -> None:
    """Fails unless `result` starts with the tones. If it `is_exact`, it must have nothing else."""
    peaks = [(frequency * len(signal.samples), amplitude) for frequency, amplitude in zip(result[::2], result[1::2])]
    for (cycles, amplitude), found in zip(signal.tones, peaks):
        if abs(found[0] - cycles) > 0.1 or abs(found[1] / amplitude - 1) > 0.1:
            raise RuntimeError(f"{peaks} are not {signal.tones}")
    if is_exact and any(amplitude for _, amplitude in peaks[len(signal.tones) :]):
        raise RuntimeError(f"{peaks} has more than {signal.tones}")


def check_statistics(signal: Signal, result: tuple[float, ...]) -> None:
    """Fails unless `result` starts with the mean, deviation and RMS to a few counts, and the extremes' places."""
    samples = signal.samples
    mean, deviation = statistics.fmean(samples), statistics.pstdev(samples)
    expected = (mean, deviation, math.hypot(mean, deviation))
    places = (samples.index(min(samples)), samples.index(max(samples)))
    if any(abs(found - value) > 5 for found, value in zip(result, expected)) or result[3:5] != places:
        raise RuntimeError(f"{result[:5]} is not {expected + places}")
