"""Make samples safe to analyse, and note where the converter clipped them."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples

PLAIN_PEAKS = 1e-4, 1e5  # a stream that begins between these is not scaled
SAFE_PEAK = 1e12  # above it, sums of squares could overflow float32
RAIL_TOLERANCE = 0.02  # a converter's limit is this near to a power of two, once its integers are scaled
LOWEST_RAIL = 1 / 17  # of full scale: 12 bits in a 16-bit word
CORNER = 1.1  # times the limit; clipping I and Q apart leaves samples this large, and a clean carrier does not
CLIPPED_SHARE = 0.01  # of the samples; with more at the limit, the receiver makes harmonics
COUNTED_TOGETHER = 64  # samples


class Intake:
    def __init__(self) -> None:
        self._doublings: int | None = None
        self._clipped: deque[tuple[int, NDArray[np.int64]]] = deque()  # where a step starts, and its running count
        self._void: deque[tuple[int, int]] = deque()

    @property
    def gain(self) -> float:
        """By which the samples are scaled, to keep their squares within float32."""
        return 2.0 ** (self._doublings or 0)

    def admit(self, samples: Samples, start: int) -> Samples:
        """Scale one step's samples. Those that are not finite, or absurdly large, count as silence."""
        values = samples.view(np.float32)
        lowest, highest = float(values.min()), float(values.max())
        peak = max(highest, -lowest)
        if not (np.isfinite(lowest + highest) and (self._doublings is None or peak * self.gain < SAFE_PEAK)):
            limit = np.inf if self._doublings is None else SAFE_PEAK / self.gain
            sound = (np.abs(values.astype(np.float64)) < limit).reshape(-1, 2).all(axis=1)
            if not sound.any():
                joined = self._void.pop()[0] if self._void and self._void[-1][1] == start else start
                self._void.append((joined, start + len(samples)))
            return self.admit(np.where(sound, samples, np.complex64(0)), start)
        if self._doublings is None and peak:
            self._doublings = 0 if PLAIN_PEAKS[0] < peak < PLAIN_PEAKS[1] else -int(np.frexp(peak)[1])
        if peak > LOWEST_RAIL and abs(peak / 2 ** round(np.log2(peak)) - 1) < RAIL_TOLERANCE:
            self._count_clipped(samples, start, lowest, highest)
        return np.ldexp(values, self._doublings).view(np.complex64) if self._doublings else samples

    def clipped(self, start: int, stop: int) -> int:
        """How many of these samples sit at the converter's limit."""
        total = 0
        for first, running in self._clipped:
            low, high = (min(max(round((at - first) / COUNTED_TOGETHER), 0), len(running) - 1) for at in (start, stop))
            total += int(running[high] - running[low])
        return total

    def is_void(self, start: int, stop: int) -> bool:
        """Whether not one of these samples was a number."""
        return any(first <= start and stop <= last for first, last in self._void)

    def forget(self, before: int) -> None:
        while self._clipped and self._clipped[0][0] + len(self._clipped[0][1]) * COUNTED_TOGETHER < before:
            self._clipped.popleft()
        while self._void and self._void[0][1] < before:
            self._void.popleft()

    def _count_clipped(self, samples: Samples, start: int, lowest: float, highest: float) -> None:
        values, peak = samples.view(np.float32), max(highest, -lowest)
        at_limit = np.zeros(len(values), bool)
        for rail in {lowest, highest}:
            if abs(rail) > (1 - RAIL_TOLERANCE) * peak:
                at_limit |= values == rail
        places = np.flatnonzero(at_limit.view(np.uint16))  # a pair of flags is one sample
        if len(places) > 2 and np.abs(samples[places]).max() > CORNER * peak:
            counts = np.bincount(places // COUNTED_TOGETHER, minlength=-(-len(samples) // COUNTED_TOGETHER))
            self._clipped.append((start, np.concatenate([[0], np.cumsum(counts)])))
