"""The waterfall's picture: a ring of power spectra, in whole decibels."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

ROWS, BINS = 400, 1024
EMPTY = 0  # the level of a row for which there were no samples
FULL_SCALE_LEVEL = 160  # leaves room in a byte for the faintest noise, and for samples that are raw 16-bit counts

_WINDOW = np.blackman(BINS).astype(np.float32) / np.float32(np.blackman(BINS).sum())


def levels_of(frames: NDArray[np.complex64]) -> NDArray[np.uint8]:
    """The mean spectrum of each row of frames, [rows, frames, BINS], from the lowest frequency up."""
    with np.errstate(all="ignore"):
        power = (np.abs(fft.fft(frames * _WINDOW, overwrite_x=True)) ** 2).mean(axis=1)
        levels = np.nan_to_num(10 * np.log10(fft.fftshift(power, axes=1)) + FULL_SCALE_LEVEL)
    return np.clip(levels, EMPTY + 1, 255).astype(np.uint8)


class Spectrogram:
    def __init__(self, seconds: float) -> None:
        self.row_seconds = seconds / ROWS
        self._ring = np.full((ROWS, BINS), EMPTY, np.uint8)
        self._newest = 0

    def write(self, start: float, end: float, levels: NDArray[np.uint8]) -> None:
        """Fill the rows between two times. Where spectra share a row the strongest wins, which keeps bursts."""
        last = int(end // self.row_seconds)
        first = min(round(start / self.row_seconds), last)
        self._ring[np.arange(max(self._newest, last - ROWS) + 1, last + 1) % ROWS] = EMPTY
        self._newest = max(self._newest, last)
        rows = np.arange(max(first, self._newest - ROWS + 1), last + 1) % ROWS
        self._ring[rows] = np.maximum(self._ring[rows], levels)

    def picture(self) -> tuple[float, NDArray[np.uint8]]:
        """The time at the top, and a copy of the rows with the newest first."""
        return (self._newest + 1) * self.row_seconds, self._ring[(self._newest - np.arange(ROWS)) % ROWS]
