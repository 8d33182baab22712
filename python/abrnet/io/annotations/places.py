"""Where annotations lie, in samples and in fractions of the sample rate, which no corrected tuning changes."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from abrnet.errors import FileError
from abrnet.io.annotations.description import RATE
from abrnet.io.annotations.fields import COUNT, LOWER, PLACE, START, UPPER
from abrnet.io.recordings.sigmf_metadata import Metadata, captures_of, first_index, number, whole_number

# Two boxes are of one signal when they share this much of the shorter's time and of the narrower's band,
_TWIN_SHARE = 0.5
# unless one is this many times as wide, like a box that was drawn round many signals.
_TWIN_WIDTH_RATIO = 4.0


class Place(NamedTuple):
    start: float
    stop: float
    low: float
    high: float


class Axes:
    """The sample numbers and frequencies that a metadata file gives its recording, as a viewer draws them."""

    def __init__(self, metadata: Metadata, path: Path) -> None:
        self.rate, self.origin = number(metadata["global"], RATE, path), first_index(metadata, path)
        captures = captures_of(metadata, path)
        self._starts, self._centres = [c.sample_start for c in captures], [c.center_freq for c in captures]
        self._path = path

    def centre_at(self, sample: float) -> float:
        return self._centres[max(bisect_right(self._starts, sample) - 1, 0)]

    def edges(self, place: Place) -> Metadata:
        centre = self.centre_at(place.start)
        low, high = (round(centre + edge * self.rate, 3) for edge in (place.low, place.high))
        return {LOWER: low, UPPER: high} if self.rate else {}

    def drawn(self, annotation: Metadata) -> Place | None:
        """Where an annotation is now; None if its fields make no sense. With no edges it spans the band."""
        try:
            start = whole_number(annotation, START, self._path) - self.origin
            stop = start + number(annotation, COUNT, self._path)
            low, high = (number(annotation, edge, self._path, signed=True) for edge in (LOWER, UPPER))
        except FileError:
            return None
        if not self.rate or low >= high:
            return Place(start, stop, -0.5, 0.5)
        centre = self.centre_at(start)
        return Place(start, stop, (low - centre) / self.rate, (high - centre) / self.rate)


def found_at(annotation: Metadata) -> Place | None:
    """Where the classifier put an annotation, wherever it has been moved since."""
    place = annotation.get(PLACE)
    if isinstance(place, list) and len(place) == len(Place._fields) and all(type(x) in (int, float) for x in place):
        return Place(*place)
    return None


class PlaceIndex:
    """Finds twins among many places without comparing every pair."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._places = np.array(sorted(places), float).reshape(-1, len(Place._fields)).T.copy()
        self._reach = np.maximum.accumulate(self._places[1])

    def has_twin(self, place: Place, most_of_it: bool = False) -> bool:
        """With `most_of_it`, a twin must last for most of this place's time, and not only of its own."""
        first, last = self._reach.searchsorted(place.start, "right"), self._places[0].searchsorted(place.stop)
        if first >= last:
            return False
        starts, stops, lows, highs = self._places[:, first:last]
        length, width = place.stop - place.start, place.high - place.low
        narrower, wider = np.minimum(highs - lows, width), np.maximum(highs - lows, width)
        shared_time = np.minimum(stops, place.stop) - np.maximum(starts, place.start)
        shared_band = np.minimum(highs, place.high) - np.maximum(lows, place.low)
        in_time = shared_time >= _TWIN_SHARE * (length if most_of_it else np.minimum(stops - starts, length))
        return bool(np.any(in_time & (shared_band >= _TWIN_SHARE * narrower) & (wider <= _TWIN_WIDTH_RATIO * narrower)))
