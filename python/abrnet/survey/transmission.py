"""What a survey keeps of one transmission, and of the tuning that it was heard on."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from abrnet.labels import UNKNOWN, family_of

# The units of a frequency: absolute, an offset from an unknown centre, or a fraction of an unknown sample rate.
HERTZ, OFFSET, FRACTION = "Hz", "Hz from the centre", "fs"
# Far above any real value, and low enough that sums and products stay finite.
LARGEST = 1e30


class Axis(NamedTuple):
    """Frequencies can be compared only on one axis. A source that does not know its tuning has an axis to itself."""

    unit: str = HERTZ
    source: str = ""


class Tuning(NamedTuple):
    """Where a receiver listened. On an axis that is not absolute the centre is 0, and an unknown rate is 1."""

    axis: Axis
    centre: float
    rate: float
    watched: tuple[float, ...] = ()

    @classmethod
    def of(cls, result: dict[str, Any], source: str) -> Self:
        centre, rate = result.get("rx_freq", 0.0), result.get("sample_rate", 0.0)
        if not centre and "frequency" in result:
            centre = round(result["frequency"] - result["offset"], 3)
        watched = tuple(map(float, result["watched"])) if "watched" in result else ()
        if not (abs(centre) < LARGEST and (rate == 0 or 1 / LARGEST < rate < LARGEST)) or len(watched) % 2:
            raise ValueError("the tuning is out of range")
        if centre and rate:
            return cls(_ABSOLUTE, centre, rate, watched)
        return cls(Axis(OFFSET if rate else FRACTION, source), 0.0, rate or 1.0, watched)


_ABSOLUTE = Axis()


@dataclass(slots=True)
class Transmission:
    """Times are in seconds: since 1970 if `dated`, or else from the source's start. With no rate they are samples."""

    source: str
    tuning: Tuning
    start: float
    end: float
    airtime: float  # less than end - start where part of it went unreported
    dated: bool
    frequency: float
    bandwidth: float
    label: str
    family: str
    confidence: float
    snr_db: float | None
    symbol_rate: float | None
    serial: int = 0  # counts the transmissions of a survey, as they are first heard

    @classmethod
    def of(
        cls, result: dict[str, Any], source: str, tuning: Tuning, start: float, seconds: float, dated: bool
    ) -> "Transmission":
        """Raises KeyError, TypeError or ValueError unless the result describes a signal."""
        label, confidence = result["label"], result["confidence"]
        offset, bandwidth = result["offset"], result["bandwidth"]
        family = result.get("family") or family_of(label)
        snr_db, symbol_rate = result.get("snr_db"), result.get("symbol_rate")
        size = abs(offset) + abs(confidence) + abs(snr_db or 0.0) + abs(symbol_rate or 0.0) + abs(start)
        if type(label) is not str or type(family) is not str or not (size < LARGEST and 0 <= bandwidth < LARGEST):
            raise ValueError("not a signal's label and band")
        frequency, when = tuning.centre + offset, (start, start + seconds, seconds, dated)
        return cls(source, tuning, *when, frequency, bandwidth, label, family, confidence, snr_db, symbol_rate)

    @property
    def named(self) -> bool:
        return self.family != UNKNOWN
