"""Whole-signal filters, through the FFT. Frequencies are fractions of the sample rate."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.synth.chance import Generator

Signal = NDArray[Any]


def filtered(signal: Signal, response: Callable[[Signal], Signal]) -> Signal:
    frequency = fft.fftfreq(len(signal)).astype(np.float32)
    result = fft.ifft(fft.fft(signal.astype(np.complex64)) * response(frequency).astype(np.complex64))
    return result if np.iscomplexobj(signal) else result.real


def resampled(signal: Signal, count: int) -> Signal:
    """The same stretch of time in `count` samples."""
    spectrum = fft.fft(signal.astype(np.complex64))
    half = (min(count, len(signal)) - 1) // 2
    kept = np.zeros(count, np.complex64)
    kept[np.arange(-half, half + 1)] = spectrum[np.arange(-half, half + 1)]
    result = fft.ifft(kept) * np.float32(count / len(signal))
    return result if np.iscomplexobj(signal) else result.real


def low_pass(frequency: Signal, edge: float, slope: float = 0.1) -> Signal:
    """1 below the edge and 0 above, with a cosine between that is `slope` of the edge wide on each side."""
    return 0.5 - 0.5 * np.sin(np.pi / 2 * np.clip((np.abs(frequency) / edge - 1) / slope, -1, 1))


def wander(rng: Generator, count: int, turns: float) -> Signal:
    """A smooth random curve of about unit size that changes course `turns` times."""
    points = int(turns) + 3
    place = np.linspace(0, turns, count, dtype=np.float32) + np.float32(rng.random())
    index = np.minimum(place.astype(int), points - 2)
    part = place - index.astype(np.float32)
    values = rng.standard_normal(points, np.float32)
    return values[index] + np.diff(values)[index] * part * part * (3 - 2 * part)


def normalised(signal: Signal) -> Signal:
    return signal / np.float32(np.sqrt(np.mean(np.abs(signal) ** 2)) + 1e-20)
