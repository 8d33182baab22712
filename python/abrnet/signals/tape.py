"""The recent past of a stream."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from abrnet.dsp import Samples
from abrnet.dsp.downconversion import downconvert


class Ring:
    """The latest rows of an endless array, by their numbers in it."""

    def __init__(self, capacity: int, dtype: DTypeLike, *row_shape: int) -> None:
        self.rows = np.empty((capacity, *row_shape), dtype)

    def write(self, first: int, rows: NDArray[Any]) -> None:
        place = first % len(self.rows)
        fitting = min(len(rows), len(self.rows) - place)
        self.rows[place : place + fitting] = rows[:fitting]
        self.rows[: len(rows) - fitting] = rows[fitting:]

    def parts(self, first: int, last: int, *columns: Any) -> list[NDArray[Any]]:
        """One view, or two if the rows lie round the ring's end."""
        place = first % len(self.rows)
        over = place + last - first - len(self.rows)
        rows = self.rows[(slice(place, place + last - first), *columns)]
        return [rows, self.rows[(slice(over), *columns)]] if over > 0 else [rows]

    def read(self, first: int, last: int, *columns: Any) -> NDArray[Any]:
        parts = self.parts(first, last, *columns)
        return np.concatenate(parts) if len(parts) > 1 else parts[0]


class Tape:
    """The latest samples of a stream, or of a band in it: every `factor`th, mixed down from `centre`."""

    def __init__(self, capacity: int, centre: float = 0.0, factor: int = 1, start: int = 0) -> None:
        self.centre, self.factor = centre, factor
        self._ring = Ring(capacity, np.complex64)
        self._first = self._last = start // factor

    @property
    def start(self) -> int:
        return self._first * self.factor

    @property
    def stop(self) -> int:
        return self._last * self.factor

    def append(self, samples: Samples) -> None:
        self._ring.write(self._last, samples)
        self._last += len(samples)
        self._first = max(self._first, self._last - len(self._ring.rows))

    def rewind(self) -> None:
        self._first = self._last = 0

    def read(self, start: int, stop: int) -> Samples:
        """The samples between two multiples of the tape's factor, with zeros for those that it does not hold."""
        return self._read(start // self.factor, stop // self.factor)

    def tune(self, start: int, stop: int, centre: float, factor: int) -> Samples:
        """Every `factor`th sample of the stream, mixed down from `centre`. All are multiples of the tape's factor."""
        own = self.factor
        return downconvert(self._read, start // own, stop // own, (centre - self.centre) * own, factor // own)

    def _read(self, first: int, last: int) -> Samples:
        low, high = max(first, self._first), min(last, self._last)
        if (low, high) == (first, last):
            return self._ring.read(first, last)
        if low >= high:
            return np.zeros(last - first, np.complex64)
        before, after = (np.zeros(count, np.complex64) for count in (low - first, last - high))
        return np.concatenate([before, *self._ring.parts(low, high), after])
