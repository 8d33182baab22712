"""Power spectra. A density is power for each unit of frequency, so white noise of unit power has a density of 1."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import tone
from abrnet.dsp.windows import strided

LEAST_ROWS = 4  # the FFT is several times faster on this many rows at once
HANN_BLUR = 1.5  # bins over which a tone spreads on each side
HANN_SPREAD = 1.9  # bins; so many neighbours under a Hann window count as one independent value


def wrap(frequency: Any) -> Any:
    return (frequency + 0.5) % 1 - 0.5


def apart(frequencies: NDArray[Any], centre: float) -> NDArray[Any]:
    """The distances round the circle of frequencies."""
    away = frequencies - centre
    return np.abs(away - np.rint(away))


def power_of(values: NDArray[Any]) -> NDArray[np.float32]:
    powers = np.square(values.real)
    powers += np.square(values.imag)
    return powers


def chance_ratio(averaged: Any, sigmas: float) -> Any:
    """How far above its mean an average of this many noise powers gets by chance (Wilson and Hilferty)."""
    return (1 - 1 / (9 * averaged) + sigmas / (9 * averaged) ** 0.5) ** 3


@cache
def _taper(size: int) -> Samples:
    """A Hann window, scaled to give densities, whose alternating sign puts DC in the middle bin."""
    window = np.sin(np.pi * np.arange(size) / size) ** 2
    return (window / np.sqrt(np.sum(window**2)) * (-1.0) ** np.arange(size)).astype(np.complex64)


def spectra_of(frames: Samples) -> Samples:
    """The spectrum of each row. Bin k is at k / size - 1/2."""
    return fft.fft(frames * _taper(frames.shape[1]), overwrite_x=True)


def some_bins(samples: Samples, size: int, first: int, count: int) -> Samples:
    """Consecutive bins of one long transform, which may run round its ends.

    They are put together from those of a few interleaved parts, since the FFT plans and runs those far faster.
    """
    parts = next((parts for parts in range(LEAST_ROWS, 12) if size % parts == 0), 1)
    if len(samples) < size:
        samples = np.concatenate([samples, np.zeros(size - len(samples), np.complex64)])
    start = first % (length := size // parts)
    spectra = fft.fft(samples.reshape(length, parts).T).take(np.arange(start, start + count), axis=1, mode="wrap")
    turn, bins = tone(-1 / size, count, -first / size), spectra[-1]
    for spectrum in spectra[-2::-1]:
        bins *= turn
        bins += spectrum
    return bins


def spread_frames(samples: Samples, size: int, most: int) -> Samples:
    """Up to `most` evenly spread frames, which overlap by half at the most."""
    count = min(most, 2 * len(samples) // size - 1)
    return strided(samples, (count, size), (len(samples) - size) // max(count - 1, 1))


def quantile_edges(weights: NDArray[Any], share: float) -> tuple[float, float]:
    """Where the middle `share` of the sum begins and ends. Bin k reaches from k to k + 1."""
    running = np.zeros(len(weights) + 1)
    np.add.accumulate(weights, out=running[1:])
    np.maximum.accumulate(running, out=running)
    if not running[-1]:
        return 0, len(weights)
    tail = running[-1] * (1 - share) / 2
    low, high = np.interp((tail, running[-1] - tail), running, np.arange(len(running))).tolist()
    return low, high
