"""The recent past of a band: where the receiver was tuned, and a box for each transmission.

Times are seconds of the stream, on one clock that only goes forward. Frequencies are absolute where the centre is
known, offsets where it is not, and fractions of the sample rate where that is unknown too.
"""

import time
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from abrnet.io.messages import Result
from abrnet.labels import NOISE
from abrnet.schema import END
from abrnet.survey import transmission

ASSUMED_RATE = 1e6  # sets the pace of a stream whose rate is unknown
# More than a screen can show apart. The oldest go first.
MAX_BOXES, MAX_TUNINGS, MAX_SOURCES = 2048, 512, 64
# Seconds without news after which a transmission is over: a filter may have held its `end` back.
STALE_SECONDS = 3.0


@dataclass(frozen=True)
class Tuning:
    start: float
    end: float
    centre: float
    width: float

    @property
    def low(self) -> float:
        return self.centre - self.width / 2

    @property
    def high(self) -> float:
        return self.centre + self.width / 2


@dataclass(frozen=True)
class Box:
    key: Hashable
    start: float
    end: float
    low: float
    high: float
    heard_until: float  # it counts as on the air until then
    result: Result  # the latest


@dataclass
class Source:
    """One classifier's count of samples, set against the display's clock."""

    rate: float
    origin: float  # the time of sample 0
    tiled: int = 0  # the sample up to which `out` has reported

    def time_of(self, position: float) -> float:
        return self.origin + position / self.rate


def is_signal(result: Result) -> bool:
    return result["label"] != NOISE and "offset" in result and result.get("bandwidth", 0) > 0


class BandHistory:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.now = 0.0
        self.source: Source | None = None  # of the latest result
        self.boxes: dict[Hashable, Box] = {}  # the most recently heard last
        self.tunings: deque[Tuning] = deque(maxlen=MAX_TUNINGS)
        self._sources: dict[Hashable, Source] = {}
        self._advanced_at = time.monotonic()
        self._unnamed = 0

    def advance(self, now: float) -> None:
        if now > self.now:
            self.now, self._advanced_at = now, time.monotonic()

    def add(self, result: Result) -> Box | None:
        """Raises ValueError, and changes nothing, if the result's tuning is impossible."""
        tuned = transmission.Tuning.of(result, "")
        first = result.get("sample_start", 0)
        last = first + result.get("sample_count", 0)
        source = self.source = self._source_of(result, first, last)
        start, end = source.time_of(first), source.time_of(last)
        self.advance(end)
        self._note_tuning(Tuning(start, end, tuned.centre, tuned.rate))
        return self._note_signal(result, source, start, end) if is_signal(result) else None

    def forget_the_old(self) -> None:
        horizon = self.now - self.seconds
        self.boxes = {key: box for key, box in self.boxes.items() if box.end > horizon}
        while len(self.tunings) > 1 and self.tunings[0].end < horizon:
            self.tunings.popleft()

    def _source_of(self, result: Result, first: int, last: int) -> Source:
        name, rate = (result.get("run_id"), result.get("receiver")), result.get("sample_rate") or ASSUMED_RATE
        source, tiles = self._sources.pop(name, None), result.get("rank") == 0
        # The count starts again with each run, and with each of the burst classifier's bursts.
        if source is None or source.rate != rate or (tiles and first < source.tiled):
            source = Source(rate, self.now + time.monotonic() - self._advanced_at - last / rate)
        if tiles:
            source.tiled = last
        self._sources[name] = source
        if len(self._sources) > MAX_SOURCES:
            del self._sources[next(iter(self._sources))]
        return source

    def _note_tuning(self, new: Tuning) -> None:
        old = self.tunings[-1] if self.tunings else None
        if old and (old.centre, old.width) == (new.centre, new.width):
            self.tunings[-1] = replace(old, start=min(old.start, new.start), end=max(old.end, new.end))
        else:
            self.tunings.append(new)

    def _note_signal(self, result: Result, source: Source, start: float, end: float) -> Box:
        middle, half = self.tunings[-1].centre + result["offset"], result["bandwidth"] / 2
        key: Hashable
        if "signal_id" in result:
            key = (source.origin, result["signal_id"])
        else:
            key = self._continued_by(result["label"], middle, start)
        if "event" not in result:  # on `out`, the next report says whether it went on
            heard_until = end + (end - start) * 1.5
        else:
            heard_until = end if result["event"] == END else end + STALE_SECONDS
        earlier = self.boxes.pop(key, None)
        start = min(start, earlier.start) if earlier and "event" not in result else start
        box = self.boxes[key] = Box(key, start, end, middle - half, middle + half, heard_until, result)
        if len(self.boxes) > MAX_BOXES:
            del self.boxes[next(iter(self.boxes))]
        return box

    def _continued_by(self, label: str, middle: float, start: float) -> Hashable:
        """The box that a report with no `signal_id` carries on. Ranks swap as signals fade, so the band decides."""
        for box in reversed(self.boxes.values()):
            if box.end < start:
                break
            if box.end == start and box.low <= middle <= box.high and box.result["label"] == label:
                return box.key
        self._unnamed += 1
        return self._unnamed


def span_of(tunings: Iterable[Tuning], present: Tuning) -> tuple[float, float]:
    """The frequencies to show: all that a scanner steps or hops through, but not what one jump of the dial left."""
    stretches: list[list[float]] = []
    for tuning in sorted(tunings, key=lambda tuning: tuning.low):
        if stretches and tuning.low <= stretches[-1][1]:
            stretches[-1][1] = max(stretches[-1][1], tuning.high)
        else:
            stretches.append([tuning.low, tuning.high])
    if len(stretches) > 3:
        return stretches[0][0], stretches[-1][1]
    return next((low, high) for low, high in stretches if low <= present.centre <= high)
