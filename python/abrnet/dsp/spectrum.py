"""A segment's power spectrum and noise floor. Frequencies are fractions of the sample rate."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from abrnet.dsp import Samples

MAX_BINS = 16384
MAX_ANALYSED = 2**18  # samples; frames are spread over a longer segment, so its cost is bounded
# The floor follows whatever is wider than this: the receiver's passband, or a signal that fills it.
FLOOR_WIDTH = 0.4


def wrap(frequency: Any) -> Any:
    return (frequency + 0.5) % 1 - 0.5


def power_of(values: NDArray[Any]) -> NDArray[np.float32]:
    return np.square(np.abs(values))


def chance_ratio(averaged: Any, sigmas: float) -> Any:
    """How far above its mean an average of this many noise powers gets by chance (Wilson and Hilferty)."""
    return (1 - 1 / (9 * averaged) + sigmas / np.sqrt(9 * averaged)) ** 3


@cache
def _taper(size: int) -> NDArray[np.complex64]:
    """A Hann window, scaled so that the bins of a frame add up to its power."""
    window = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2
    return (window / np.sqrt(size * np.sum(window**2))).astype(np.complex64)


def frame_spectra(samples: Samples, size: int, most: int) -> Samples:
    """The spectra of up to `most` evenly spread frames, which overlap by half at the most."""
    count = min(most, 2 * len(samples) // size)
    starts = np.linspace(0, len(samples) - size, count).astype(int)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[starts]
    frames *= _taper(size)
    return fft.fft(frames, overwrite_x=True)


class Spectrum:
    """Welch's estimate without the segment's mean, cut open where no signal crosses the edge."""

    def __init__(self, samples: Samples) -> None:
        self.size = size = int(np.clip(2 ** int(np.log2(len(samples) / 6)), 32, MAX_BINS))
        spectra = frame_spectra(samples, size, MAX_ANALYSED // size)
        leakage = fft.fft(_taper(size))[[-1, 0, 1]]
        self.mean = complex(spectra[:, 0].mean() / leakage[1])
        spectra[:, [-1, 0, 1]] -= self.mean * leakage
        power = fft.fftshift(power_of(spectra).mean(axis=0)).astype(np.float64)
        self.is_flat_line = power.sum() <= 1e-10 * abs(self.mean) ** 2 + 1e-25  # zeros, or DC alone
        # float32 leaves a rounding floor, which a noise-free signal must not show as structure.
        power += 1e-9 * max(power.max(), abs(self.mean) ** 2, 1e-25)
        self.frames = min(len(spectra), 1.5 * len(samples) / size)  # independent ones

        count = int(np.clip(size // 8, 16, 128))
        cells = power.reshape(count, -1).mean(axis=1)
        crosses_edge = min(cells[0], cells[-1]) > 2 * np.sort(cells)[count // 5]
        cut = int(cells.argmin()) if crosses_edge else 0
        self.first_bin = cut * size // count - size // 2
        self.power, cells = np.roll(power, -cut * size // count), np.roll(cells, -cut)
        self.level = cells.repeat(size // count)
        floor = ndimage.grey_opening(cells, int(FLOOR_WIDTH * count) | 1, mode="wrap")
        # An opening follows the troughs of the noise, which lie under its mean.
        self.floor = floor.repeat(size // count) * (1 + 1.7 / np.sqrt(self.frames * size / count / 2))

    def frequency(self, index: Any) -> Any:
        """The frequency of a bin's lower edge. It passes 0.5 where the spectrum was cut elsewhere."""
        return (index - 0.5 + self.first_bin) / self.size

    def within(self, low: float, high: float) -> NDArray[np.bool_]:
        """Which bins touch this range."""
        return (self.frequency(np.arange(1, self.size + 1)) - low) % 1 < high - low + 1 / self.size

    def profile(self, low: float, high: float, cells: int) -> NDArray[np.float64]:
        """The mean power of a bin in each of `cells` equal steps from `low` to `high`."""
        edges = (np.linspace(low, high, cells + 1) - self.frequency(0)) * self.size
        turns, bins = np.divmod(edges, self.size)
        running = np.concatenate([[0], np.cumsum(self.power)])
        return np.diff(turns * running[-1] + np.interp(bins, np.arange(self.size + 1), running)) / np.diff(edges)
