"""A spectrogram in absolute time and frequency, gathered in constant memory from any number of tunings."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.survey.history import MAX_CELLS

_FFT_SIZES = 64, 8192
# The picture's shades run from this percentile of its levels to that, and over at least this many decibels.
_FLOOR_PERCENTILE, _PEAK_PERCENTILE, _LEAST_RANGE_DB = 10, 99.9, 25


class Waterfall:
    """Each cell has the peak power within it, so that a short burst shows however long the picture gets.

    Parameters
    ----------
    low, high
        The frequencies shown.
    bins
        How many cells lie between them.
    kept
        The distances from each tuning's centre that are drawn, as shares of the rate.
    """

    def __init__(
        self, low: float, high: float, bins: int, cells: int = MAX_CELLS, kept: tuple[float, float] = (0, 0.5)
    ) -> None:
        self.low, self.high, self._kept = low, high, kept
        self.start = self._cell_seconds = 0.0
        self._peaks = np.zeros((cells // bins // 2 * 2, bins), np.float32)
        self._used = 0
        self._held = np.empty(0, np.complex64)
        self._held_for: tuple[float, float] | None = None  # the time and the centre of the samples that would follow

    @property
    def end(self) -> float:
        return self.start + self._used * self._cell_seconds

    def add(self, samples: NDArray[np.complex64], time: float, centre: float, rate: float) -> None:
        bins = self._peaks.shape[1]
        size = int(np.clip(2 ** math.ceil(math.log2(bins * rate / (self.high - self.low)) - 1e-6), *_FFT_SIZES))
        follows = self._held_for and self._held_for[1] == centre and abs(self._held_for[0] - time) * rate < size / 2
        self._held_for = time + len(samples) / rate, centre
        if follows and len(self._held):
            time, samples = time - len(self._held) / rate, np.concatenate([self._held, samples])
        count = len(samples) // size
        self._held = samples[count * size :].copy()
        if not self._cell_seconds:
            self.start, self._cell_seconds = time, size / rate
        if not count or time < self.start - self._cell_seconds / 2:
            return
        middles = time - self.start + (np.arange(count) + 0.5) * size / rate
        while middles[-1] >= len(self._peaks) * self._cell_seconds:
            self._halve()
        frames = np.nan_to_num(samples[: count * size], posinf=0, neginf=0).reshape(count, size)
        magnitude = np.abs(fft.fft(frames * np.hanning(size).astype(np.float32), overwrite_x=True))
        rows, firsts = np.unique((middles / self._cell_seconds).astype(np.int64), return_index=True)
        peaks = fft.fftshift(np.maximum.reduceat(magnitude, firsts), 1)

        offsets = fft.fftshift(fft.fftfreq(size))
        places = np.floor((centre + offsets * rate - self.low) / (self.high - self.low) * bins + 0.5).astype(np.int64)
        drawn = (places >= 0) & (places < bins) & (abs(offsets) >= self._kept[0]) & (abs(offsets) <= self._kept[1])
        if drawn.any():
            columns, firsts = np.unique(places[drawn], return_index=True)
            cells = np.ix_(rows, columns)
            self._peaks[cells] = np.fmax(self._peaks[cells], np.maximum.reduceat(peaks[:, drawn], firsts, 1))
        self._used = max(self._used, int(rows[-1]) + 1)

    def shades(self) -> NDArray[np.uint8]:
        """A row for each frequency from the highest down, and a column for each time. 0 was not listened to."""
        magnitude = np.nan_to_num(self._peaks[: self._used].T[::-1])
        heard = magnitude > 0
        shades = np.zeros(magnitude.shape, np.uint8)
        if heard.any():
            levels = 20 * np.log10(magnitude[heard])
            floor, peak = np.percentile(levels, [_FLOOR_PERCENTILE, _PEAK_PERCENTILE])
            shades[heard] = 1 + 254 * np.clip((levels - floor) / max(peak - floor, _LEAST_RANGE_DB), 0, 1)
        return shades

    def _halve(self) -> None:
        half = len(self._peaks) // 2
        self._peaks[:half] = np.maximum(self._peaks[0::2], self._peaks[1::2])
        self._peaks[half:] = 0
        self._used, self._cell_seconds = (self._used + 1) // 2, self._cell_seconds * 2
