"""Spectrograms of the tape, at several frame sizes. Each is computed only where it is asked for."""

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import LEAST_ROWS, power_of, spectra_of
from abrnet.signals.tape import Ring, Tape

Densities = NDArray[np.float32]

CHUNK = 2**15  # samples transformed at once, to stay in the cache
NOISE_BESIDE_DC = 7 / 12  # what is left of white noise in the two bins beside DC, once a frame's mean is taken out


def densities_of(frames: Samples) -> Densities:
    """Each frame's spectrum without its mean, which takes out a receiver's DC spike and the slow drift of it."""
    spectra, dc = spectra_of(frames), frames.shape[1] // 2
    beside = slice(dc - 1, dc + 2, 2)
    spectra[:, beside] += spectra[:, dc, None] * np.float32(0.5)
    densities = power_of(spectra)
    densities[:, beside] /= NOISE_BESIDE_DC
    densities[:, dc] = (densities[:, dc - 1] + densities[:, dc + 1]) / 2
    return densities


class Spectrogram:
    """Frame k is of the samples from k * size. Bin k is at k / size - 1/2."""

    def __init__(self, tape: Tape, size: int, memory: int) -> None:
        self.size, self._tape = size, tape
        self._ring = Ring(memory // size + 1, np.float32, size)
        self._first = self._last = 0  # of the frames that are computed

    def rewind(self) -> None:
        self._first = self._last = 0

    def held(self, start: int, stop: int) -> tuple[int, int]:
        """The frames that lie within these samples, and on the tape."""
        first = -(-max(start, self._tape.start) // self.size)
        return first, max(first, min(stop, self._tape.stop) // self.size)

    def bins(self, low: float, high: float) -> tuple[int, int]:
        """The bins whose centres lie in a band, and two at the least. Past either end they go round."""
        first, last = round((low + 0.5) * self.size + 0.5), round((high + 0.5) * self.size + 0.5)
        if last - first < 2:
            first = int(np.floor(((low + high) / 2 + 0.5) * self.size))
        return first, first + min(max(last - first, 2), self.size)

    def read(self, first: int, last: int, low: int = 0, high: int | None = None) -> Densities:
        """Some bins of some frames."""
        if not self._first <= first <= self._last:
            if first > self._last:
                self._last = first
            else:
                self._compute(first, self._first)
            self._first = first
        if last > self._last:
            self._compute(self._last, last)
            self._last = last
        count, low = self.size if high is None else high - low, low % self.size
        densities = self._ring.read(first, last, slice(low, low + count))
        if low + count <= self.size:
            return densities
        return np.hstack([densities, self._ring.read(first, last, slice(low + count - self.size))])

    def between(self, first: int, last: int) -> Densities:
        """The frames that lie halfway between these. A sweep that keeps time with the frames hides in their tapers."""
        start = first * self.size + self.size // 2
        return densities_of(self._tape.read(start, start + (last - first - 1) * self.size).reshape(-1, self.size))

    def sample(self, first: int, last: int, most: int) -> tuple[Densities, int]:
        """Up to about `most` evenly spread frames, and how many frames apart they are."""
        stride = max((last - first) // most, 1)
        if stride == 1:
            return self.read(first, last), 1
        frames = self._tape.read(first * self.size, last * self.size).reshape(-1, self.size)
        return densities_of(frames[::stride]), stride

    def _compute(self, first: int, last: int) -> None:
        rows = max(CHUNK // self.size, LEAST_ROWS)
        for frame in range(first, last, rows):
            samples = self._tape.read(frame * self.size, min(frame + rows, last) * self.size)
            self._ring.write(frame, densities_of(samples.reshape(-1, self.size)))
