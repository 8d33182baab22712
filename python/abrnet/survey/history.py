"""What the report shows of a survey's course: its transmissions, and activity over time, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from abrnet.survey.transmission import Transmission

if TYPE_CHECKING:
    from abrnet.survey.waterfall import Waterfall

MAX_BOXES = 50_000
MAX_BINS = 400
MAX_CELLS = 1 << 21  # of one spectrogram
_LEAST_BIN_SECONDS = 2.0**-10


class Scene(NamedTuple):
    """What can be drawn on one pair of axes."""

    source: str
    unit: str
    dated: bool

    @classmethod
    def of(cls, heard: Transmission) -> Self:
        return cls(heard.source, heard.tuning.axis.unit, heard.dated)


class Activity:
    """Each family's time on the air, in bins that widen as time goes on. Bin n starts at n times the width."""

    def __init__(self) -> None:
        self.width = _LEAST_BIN_SECONDS
        self.start, self.end = float("inf"), -float("inf")
        self.seconds: dict[tuple[str, int], float] = defaultdict(float)

    def add(self, heard: Transmission) -> None:
        self._cover(heard.start, heard.end, 0.0)
        width, share = self.width, heard.airtime / (heard.end - heard.start or 1.0)
        for index in range(int(heard.start // width), int(heard.end // width) + 1):
            overlap = min(heard.end, (index + 1) * width) - max(heard.start, index * width)
            self.seconds[heard.family, index] += overlap * share

    def absorb(self, other: "Activity") -> None:
        self._cover(other.start, other.end, other.width)
        ratio = round(self.width / other.width)
        for (family, index), seconds in other.seconds.items():
            self.seconds[family, index // ratio] += seconds

    def _cover(self, start: float, end: float, least_width: float) -> None:
        self.start, self.end = min(self.start, start), max(self.end, end)
        ratio = 1
        while self.width * ratio < max((self.end - self.start) / MAX_BINS, least_width):
            ratio *= 2
        if ratio > 1:
            narrow, self.seconds, self.width = self.seconds, defaultdict(float), self.width * ratio
            for (family, index), seconds in narrow.items():
                self.seconds[family, index // ratio] += seconds


@dataclass
class _Sample:
    """Every `stride`-th transmission of one emitter."""

    boxes: list[Transmission] = field(default_factory=list)
    stride: int = 1
    count: int = 0


class History:
    """Past `limit` transmissions, the busiest emitters keep only every second one, then every fourth, and so on."""

    def __init__(self, limit: int = MAX_BOXES) -> None:
        self.activity: dict[Scene, Activity] = defaultdict(Activity)
        self.waterfalls: dict[Scene, Waterfall] = {}
        self._limit, self._kept = limit, 0
        self._samples: dict[int, _Sample] = defaultdict(_Sample)

    def boxes(self) -> list[Transmission]:
        return [heard for sample in self._samples.values() for heard in sample.boxes]

    def add(self, heard: Transmission, emitter_id: int) -> None:
        self.activity[Scene.of(heard)].add(heard)
        self._offer(heard, self._samples[emitter_id])

    def absorb(self, other: "History", emitter_ids: dict[int, int]) -> None:
        """`emitter_ids` gives our number for each of the other's emitters."""
        self.waterfalls |= other.waterfalls
        for scene, activity in other.activity.items():
            self.activity[scene].absorb(activity)
        for theirs, ours in emitter_ids.items():
            for heard in other._samples[theirs].boxes:
                self._offer(heard, self._samples[ours])

    def _offer(self, heard: Transmission, sample: _Sample) -> None:
        if sample.count % sample.stride == 0:
            sample.boxes.append(heard)
            self._kept += 1
        sample.count += 1
        if self._kept > self._limit:
            self._thin()

    def _thin(self) -> None:
        mean = self._kept / len(self._samples)
        if mean < 2:
            for emitter_id in list(self._samples)[::4]:
                if len(self._samples[emitter_id].boxes) < 2:
                    del self._samples[emitter_id]
        for sample in self._samples.values():
            if len(sample.boxes) >= max(mean, 2):
                sample.boxes, sample.stride = sample.boxes[::2], sample.stride * 2
        self._kept = sum(len(sample.boxes) for sample in self._samples.values())
