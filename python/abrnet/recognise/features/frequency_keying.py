"""What the instantaneous frequency shows: its levels at a recovered clock, and the tones or sweeps that it follows."""

from functools import cache

import numpy as np
from scipy import fft

from abrnet.dsp.spectrum import power_of, wrap
from abrnet.recognise.features.clock import find_clock
from abrnet.recognise.features.statistics import (
    TINY,
    Features,
    Values,
    counted,
    histogram,
    kurtosis,
    level_spacing,
    log,
)
from abrnet.recognise.features.tuned_signal import TunedSignal

SLOWEST = 0.025  # symbol rate, in bandwidths: 32 tones, a symbol rate apart
FRAMES = (16, 48, 160)  # samples in a short-time spectrum
MOST_FRAMES = 192
RIDGE_BINS = 128


def frequency_levels(signal: TunedSignal) -> Features:
    """Two, four or more levels, sampled at a clock that the changes of frequency give."""
    phase = np.cumsum(signal.frequency - signal.frequency.mean(), dtype=np.float64)
    swing = signal.swing
    smooth = swing[:-3] + swing[1:-2] + swing[2:-1] + swing[3:]
    # A fast clock shows in the frequency's size, which is greatest amid a symbol; a slow one, in its changes.
    fast = find_clock(np.square(swing[:-1] + swing[1:]), 0.3 * signal.occupancy, 0.495)
    slow = find_clock(np.abs(smooth[3:] - smooth[:-3]), SLOWEST * signal.occupancy, 0.75 * signal.occupancy)
    clock = max(fast, slow, key=lambda found: found.strength)
    middles = clock.times(len(swing)) + (0.5 if clock is fast else 3 + 0.5 / clock.rate)
    half = 0.4 / clock.rate
    starts, ends = np.interp([middles - half - 0.5, middles + half - 0.5], np.arange(len(phase)), phase)
    levels = (ends - starts) / (2 * half)
    levels -= levels.mean()
    spread = levels.std() + TINY
    levels = np.clip(levels / spread, -3, 3)
    # A Gaussian filter spreads each symbol into its neighbours by about half of their correlation.
    memory = float(np.clip(levels[1:] @ levels[:-1] / len(levels), 0, 0.6))
    sharpened = levels[1:-1] - memory / 2 * (1 + memory) * (levels[2:] + levels[:-2])
    sharpened /= sharpened.std() + TINY
    return {
        "symbol rates": log(np.array([fast.rate, slow.rate]) / signal.occupancy),
        "clock strengths": log(np.array([fast.strength, slow.strength])),
        "index": log(spread / np.pi / clock.rate),
        "memory": memory,
        "kurtosis": [log(kurtosis(values)) for values in (levels, sharpened, smooth)],
        "levels": histogram(np.abs(sharpened), 0, 2.4, 16),
        "level spacing": level_spacing(sharpened),
    }


@cache
def _taper(length: int) -> Values:
    return np.sqrt(np.hanning(length + 2)[1:-1]).astype(np.float32)


def _ridge(signal: TunedSignal, length: int) -> Values:
    """Of the strongest frequency in each of a run of frames: how sharp it is, how it moves, and where it dwells."""
    length = min(length, len(signal.samples) // 4)
    count, size = min(MOST_FRAMES, len(signal.samples) // length), fft.next_fast_len(3 * length)
    start = (len(signal.samples) - count * length) // 2
    frames = signal.samples[start : start + count * length].reshape(count, length) * _taper(length)
    power = power_of(fft.fft(frames, size))
    peaks, total = power.argmax(axis=1), power.sum(axis=1) + TINY
    sharpness, weights = power[np.arange(count), peaks] / total, total / total.sum()
    ridge = wrap(peaks / size)
    moves, pairs = (ridge[1:] - ridge[:-1]) * length, np.minimum(weights[1:], weights[:-1])  # in resolution cells
    mean = weights @ sharpness
    dwell = counted(ridge, -0.25, 0.25, 16, weights * sharpness)
    return np.hstack(
        [
            [log(mean), np.sqrt(weights @ np.square(sharpness - mean)) / (mean + TINY)],
            [abs(pairs @ np.sign(moves)) / (pairs.sum() + TINY), np.mean(moves[1:] * moves[:-1] > 0)],
            histogram(np.log2(np.abs(moves) + 0.2), -2.5, 3.5, 6, pairs),
            np.sqrt(np.sort(dwell)[[-1, -2, -3, -4, -5, -7, -9, -12]]),
        ]
    )


def ridges(signal: TunedSignal) -> Features:
    return {f"ridge of {length} samples": _ridge(signal, length) for length in FRAMES}
