"""Merges consecutive results for one signal into segments."""

from dataclasses import dataclass, field

from abrnet.io.messages import Result

_AVERAGED = ("confidence", "entropy", "offset", "bandwidth", "snr_db", "power_db", "frequency")
# Far more signals than a classifier reports at once.
_MAX_OPEN = 256


@dataclass
class Segment:
    """A stretch with one label. `means` holds the results' measurements, weighted by their length."""

    label: str
    model: str
    sample_start: int
    sample_count: int
    sample_rate: float  # 0 when unknown, and then frequencies are fractions of it
    center_freq: float
    means: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result) -> "Segment":
        return cls(
            result["label"],
            result.get("model", ""),
            result["sample_start"],
            result["sample_count"],
            result.get("sample_rate", 0.0),
            result.get("rx_freq", 0.0),
            {key: result[key] for key in _AVERAGED if key in result},
        )

    @property
    def sample_end(self) -> int:
        return self.sample_start + self.sample_count

    def edges(self) -> tuple[float, float] | None:
        """The band's limits about the centre, as fractions of the sample rate."""
        if "offset" not in self.means or "bandwidth" not in self.means:
            return None
        offset, half, rate = self.means["offset"], self.means["bandwidth"] / 2, self.sample_rate or 1.0
        return (offset - half) / rate, (offset + half) / rate

    def continues_as(self, other: "Segment") -> bool:
        if (self.sample_end, self.label, self.means.keys()) != (other.sample_start, other.label, other.means.keys()):
            return False
        if (self.sample_rate, self.center_freq) != (other.sample_rate, other.center_freq):
            return False
        # Ranks swap as signals fade, so the band says which signal this is.
        ours, theirs = self.edges(), other.edges()
        return ours is None or theirs is None or (ours[0] <= theirs[1] and theirs[0] <= ours[1])

    def extend(self, other: "Segment") -> None:
        self.sample_count += other.sample_count
        weight = other.sample_count / max(self.sample_count, 1)
        for key, value in other.means.items():
            self.means[key] += (value - self.means[key]) * weight


class SegmentMerger:
    """Takes results in stream order and hands each segment back once nothing more can join it."""

    def __init__(self) -> None:
        self.growing: list[Segment] = []

    def add(self, result: Result) -> list[Segment]:
        new = Segment.of(result)
        finished: list[Segment] = []
        growing: list[Segment] = []
        for segment in self.growing:
            current = segment.sample_start <= new.sample_start <= segment.sample_end
            (growing if current else finished).append(segment)
        if earlier := next((segment for segment in growing if segment.continues_as(new)), None):
            earlier.extend(new)
        else:
            growing.append(new)
        self.growing = growing[-_MAX_OPEN:]
        return finished + growing[:-_MAX_OPEN]

    def flush(self) -> list[Segment]:
        finished, self.growing = self.growing, []
        return finished
