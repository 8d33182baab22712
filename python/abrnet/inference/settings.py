"""What a user can set on a classifier."""

import math
import re
import sys
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from abrnet.errors import SettingError

# The least and greatest value of each number.
_INTEGERS = {"max_signals": (1, 64), "mc_samples": (1, 1000), "seed": (0, 2**63 - 1), "threads": (1, 256)}
_REALS = {
    "sample_rate": (0, math.inf),
    "center_freq": (-math.inf, math.inf),
    "offset": (-math.inf, math.inf),
    "bandwidth": (0, math.inf),
    "min_confidence": (0, 1),
    "min_snr_db": (-math.inf, math.inf),
    "report_interval": (0, 3600),
    "hang_time": (0, 3600),
    "settling_time": (0, 3600),
}
_TIMES = ("report_interval", "hang_time", "settling_time")
_FIELD_ONLY = ("offset", "bandwidth", "ignore", "min_snr_db", "report_interval", "hang_time")


@dataclass(frozen=True)
class Settings:
    """Frequencies are in Hz, or in fractions of the sample rate while that is 0 (unknown)."""

    sample_rate: float = 0.0
    center_freq: float = 0.0
    offset: float | None = None
    bandwidth: float | None = None
    max_signals: int = 1
    mc_samples: int = 10
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    min_confidence: float = 0.0
    min_snr_db: float | None = None
    # (low, high) offsets from the centre in which no signal is looked for.
    ignore: tuple[tuple[float, float], ...] = ()
    # Seconds; None leaves the choice to the classifier. These need a sample rate.
    report_interval: float | None = None
    hang_time: float | None = None
    settling_time: float = 0.05

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in _INTEGERS | _REALS and not (value is None and field.default is None):
                object.__setattr__(self, field.name, _number(field.name, value))
        object.__setattr__(self, "ignore", _ranges(self.ignore))
        for name in ("bandwidth", "report_interval"):
            if getattr(self, name) == 0:
                raise SettingError(f"{name} must be above 0, or None to leave it to the classifier")
        if not isinstance(self.device, str) or not re.fullmatch(r"cpu|cuda(:\d+)?", self.device):
            raise SettingError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {self.device!r}")
        # Without a rate the units are not settled yet: a tag may still bring one.
        if self.sample_rate:
            self.check_tuning()

    def changed(self, **changes: Any) -> "Settings":
        """Return a checked copy with some settings changed."""
        if unknown := changes.keys() - {field.name for field in fields(self)}:
            raise SettingError(f"there is no setting named {', '.join(sorted(unknown))}")
        return replace(self, **changes)

    def check_tuning(self) -> None:
        """Raise unless every band named can be in the stream, and every time can be counted in samples."""
        rate = self.sample_rate or 1.0
        units = "Hz" if self.sample_rate else "(a fraction of the rate, since no sample rate is known)"
        if self.offset is not None and abs(self.offset) > rate / 2:
            raise SettingError(f"offset must be within ±{rate / 2:g} {units}, not {self.offset:g}")
        if self.bandwidth is not None and self.bandwidth > rate:
            raise SettingError(f"bandwidth must be at most {rate:g} {units}, not {self.bandwidth:g}")
        for low, high in self.ignore:
            if high <= -rate / 2 or low >= rate / 2:
                raise SettingError(
                    f"ignore takes offsets from the centre, within ±{rate / 2:g} {units}, not {low:g} to {high:g}"
                    + self._as_offsets(low, high)
                )
        if not self.sample_rate and (times := self._set_among(_TIMES)):
            raise SettingError(f"{times[0]} is in seconds, and so needs a sample rate")

    def check_every_window(self) -> None:
        """Raise if a setting is in use that a model which labels every window cannot obey."""
        if idle := self._set_among(_FIELD_ONLY):
            raise SettingError(f"{idle[0]} needs a field model; this model labels every window, and does not search")

    def _set_among(self, names: tuple[str, ...]) -> list[str]:
        """Those that are neither off nor at their default."""
        return [name for name in names if getattr(self, name) and getattr(self, name) != getattr(Settings, name)]

    def _as_offsets(self, low: float, high: float) -> str:
        """A hint, where radio frequencies were given."""
        low, high = low - self.center_freq, high - self.center_freq
        in_band = low < self.sample_rate / 2 and high > -self.sample_rate / 2
        return f"; for those frequencies, give {low:g} to {high:g}" if self.center_freq and in_band else ""


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _number(name: str, value: Any) -> float:
    whole = name in _INTEGERS
    low, high = (_INTEGERS if whole else _REALS)[name]
    # Through int, since NumPy 2 would round the largest double to a float32's infinity.
    finite = _is_real(value) and abs(value) < math.inf and abs(int(value)) <= sys.float_info.max
    # Sliders and messages give whole numbers as floats.
    if not finite or (whole and value != int(value)):
        raise SettingError(f"{name} must be a {'whole' if whole else 'finite'} number, not {value!r}")
    if not low <= value <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise SettingError(f"{name} must be {limits}, not {value}")
    return int(value) if whole else float(value)


def _ranges(value: Any) -> tuple[tuple[float, float], ...]:
    problem = f"ignore must be a list of (low, high) offsets with low below high, not {value!r}"
    try:
        ranges = tuple((float(low), float(high)) for low, high in value)
    except (TypeError, ValueError):
        raise SettingError(problem) from None
    if not all(low < high for low, high in ranges):
        raise SettingError(problem)
    return ranges
