"""What one run of one classifier found, and where it looked."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Self

from abrnet.io.messages import Result
from abrnet.io.segments import Band, Segment, SegmentMerger
from abrnet.labels import NOISE, WINDOW
from abrnet.schema import LISTENED

# This many fit within the limit of a metadata file.
MAX_ANNOTATIONS = 50_000

# An annotation with more of its band than this inside the search would have been found again.
_WATCHED_SHARE = 0.5


class Spans:
    """A set of samples, as the runs that they form."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []

    @classmethod
    def union(cls, sets: Iterable["Spans"]) -> Self:
        union = cls()
        for span in sorted(span for spans in sets for span in spans):
            union.add(*span)
        return union

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._starts, self._stops, strict=True)

    def add(self, start: int, stop: int) -> None:
        first, last = bisect_left(self._stops, start), bisect_right(self._starts, stop)
        if first < last:
            start, stop = min(start, self._starts[first]), max(stop, self._stops[last - 1])
        self._starts[first:last], self._stops[first:last] = [start], [stop]

    def holds(self, start: float, stop: float) -> bool:
        """The every-window setting leaves less than a window at the end unread, which is overlooked."""
        index = bisect_right(self._starts, start) - 1
        return index >= 0 and start < self._stops[index] and stop < self._stops[index] + WINDOW


class Findings:
    """Takes the messages of `signals` or of `out`. `dropped` counts the segments past the limit of one file."""

    def __init__(self) -> None:
        self.dropped = 0
        self.described = Spans()
        self.tunings: dict[float, Spans] = defaultdict(Spans)  # by centre frequency
        self.sample_rates: set[float] = set()
        self._merger = SegmentMerger()
        self._finished: dict[object, Segment] = {}
        # The samples of which every signal was told, by the offsets searched; () is all of them.
        self._searched: dict[tuple[float, ...], Spans] = defaultdict(Spans)

    def add(self, result: Result) -> None:
        for segment in self._merger.add(result):
            self._keep(self._finished, segment)
        if self.dropped:
            return
        start, rate = result["sample_start"], result.get("sample_rate", 0.0)
        stop = start + result["sample_count"]
        self.described.add(start - result.get("skipped", 0), stop)
        self.tunings[result.get("rx_freq", 0.0)].add(start, stop)
        self.sample_rates.add(rate)
        # A report of a signal on `out` says nothing of the weaker ones.
        if result.get("event") == LISTENED or "offset" not in result:
            self._searched[tuple(edge / (rate or 1.0) for edge in result.get("watched", ()))].add(start, stop)

    def segments(self) -> list[Segment]:
        """One for each transmission, ended or not."""
        segments, dropped = dict(self._finished), self.dropped
        for segment in self._merger.growing:
            self._keep(segments, segment)
        self.dropped = dropped
        return list(segments.values())

    def forget_from(self, start: int) -> None:
        self._finished = {key: segment for key, segment in self._finished.items() if segment.sample_start < start}

    def searched(self, start: float, stop: float, band: Band) -> bool:
        """Whether a signal in this place would have been among the segments."""
        return any(spans.holds(start, stop) and _is_watched(band, watched) for watched, spans in self._searched.items())

    def _keep(self, segments: dict[object, Segment], segment: Segment) -> None:
        if segment.label == NOISE:
            return
        # On `out`, a signal that others outranked for a while comes in pieces.
        key = segment.identity or object()
        if key in segments:
            segments[key] = segments[key].joined(segment)
        elif len(segments) < MAX_ANNOTATIONS:
            segments[key] = segment
        else:
            self.dropped += 1


def _is_watched(band: Band, watched: tuple[float, ...]) -> bool:
    ranges = zip(watched[::2], watched[1::2], strict=False)
    inside = sum(max(min(high, band[1]) - max(low, band[0]), 0) for low, high in ranges)
    return not watched or inside > _WATCHED_SHARE * (band[1] - band[0])
