"""Turns the messages of either port into segments: one for each transmission, or each run of one label."""

from dataclasses import dataclass
from typing import Any, Self

from abrnet.io.messages import Result
from abrnet.schema import END, KEYS, LISTENED

_KEPT = (*(name for name, key in KEYS.items() if key.annotated), "offset", "bandwidth", "signal_id", "run_id")
_MEASUREMENTS = ("offset", "bandwidth", "snr_db", "power_db", "frequency")
# Far more signals than a classifier follows at once. It bounds what a stream of foreign messages can cost.
_MAX_OPEN = 4096

Band = tuple[float, float]


@dataclass
class Segment:
    """A stretch of one signal. `values` holds the keys of its messages that are worth keeping."""

    label: str
    sample_start: int
    sample_count: int
    sample_rate: float  # 0 when unknown, and then frequencies are fractions of it
    center_freq: float
    values: dict[str, Any]

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(
            result["label"],
            result["sample_start"],
            result["sample_count"],
            result.get("sample_rate", 0.0),
            result.get("rx_freq", 0.0),
            {key: result[key] for key in _KEPT if key in result},
        )

    @property
    def sample_end(self) -> int:
        return self.sample_start + self.sample_count

    @property
    def identity(self) -> tuple[str | None, int] | None:
        """Which transmission this is. Noise and the every-window setting have none."""
        return (self.values.get("run_id"), self.values["signal_id"]) if "signal_id" in self.values else None

    def as_result(self) -> Result:
        return {"label": self.label, **self.values}

    def edges(self) -> Band:
        """The band's limits about the centre, as fractions of the sample rate. With no measured band, the stream's."""
        if "offset" not in self.values or "bandwidth" not in self.values:
            return -0.5, 0.5
        offset, half, rate = self.values["offset"], self.values["bandwidth"] / 2, self.sample_rate or 1.0
        return (offset - half) / rate, (offset + half) / rate

    def continues_as(self, other: "Segment") -> bool:
        if self.identity or other.identity:
            return self.identity == other.identity
        if (self.sample_end, self.label, self.values.keys()) != (other.sample_start, other.label, other.values.keys()):
            return False
        if (self.sample_rate, self.center_freq) != (other.sample_rate, other.center_freq):
            return False
        (low, high), (other_low, other_high) = self.edges(), other.edges()
        return low <= other_high and other_low <= high

    def joined(self, later: "Segment") -> "Segment":
        """Measurements are averaged. A transmission's last verdict rests on the most evidence, so it stands."""
        weight = later.sample_count / max(self.sample_count + later.sample_count, 1)
        values = dict(later.values)
        for key in _MEASUREMENTS if self.identity else (*_MEASUREMENTS, "confidence", "entropy", "family_confidence"):
            if key in values and key in self.values:
                values[key] = self.values[key] + (values[key] - self.values[key]) * weight
        start = min(self.sample_start, later.sample_start)
        count = max(self.sample_end, later.sample_end) - start
        return Segment(later.label, start, count, later.sample_rate, later.center_freq, values)


class SegmentMerger:
    """Takes one classifier's results in order, and hands each segment back once it is over.

    On `signals` that is at its `end`. On `out` it is when the stream has gone on without it.
    """

    def __init__(self) -> None:
        self._open: dict[object, Segment] = {}

    @property
    def growing(self) -> list[Segment]:
        return list(self._open.values())

    def add(self, result: Result) -> list[Segment]:
        event = result.get("event")
        if event == LISTENED:
            return []
        new = Segment.of(result)
        if event == END:
            self._open.pop(new.identity, None)
            return [new]
        finished = []
        if event:
            self._open[new.identity] = new
        else:
            if not result.get("rank"):
                over = [key for key, s in self._open.items() if not s.sample_start <= new.sample_start <= s.sample_end]
                finished = [self._open.pop(key) for key in over]
            key = new.identity or next((key for key, s in self._open.items() if s.continues_as(new)), object())
            self._open[key] = self._open[key].joined(new) if key in self._open else new
        if len(self._open) > _MAX_OPEN:
            finished.append(self._open.pop(next(iter(self._open))))
        return finished

    def flush(self) -> list[Segment]:
        finished, self._open = self.growing, {}
        return finished
