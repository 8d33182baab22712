"""The steps of a scan, and which signals each is trusted with. Widths are shares of the sample rate."""

import math
from dataclasses import dataclass
from typing import Any

from abrnet.survey.emitters import MAX_SCATTER_HZ
from abrnet.survey.occupancy import within_band
from abrnet.survey.transmission import Tuning

# How far from the centre a cheap radio's passband is flat, and free of aliases.
FLAT = 0.4
# Less than FLAT, so that each step's centre is in the flat part of both of its neighbours.
STEP = 0.3
# The DC spike and its skirt.
DC_GUARD = 0.005
# A narrower signal is clear of the spike and the edges in some step. A wider one hardly notices the spike.
NARROW = 0.15
# A wider signal may fit in no step, and is taken as each step sees it.
WIDE = 2 * FLAT - STEP


@dataclass(frozen=True)
class Sweep:
    """A range of frequencies, in Hz."""

    low: float
    high: float

    def centres(self, rate: float) -> list[float]:
        """At least two, since none hears its own centre."""
        gaps = max(math.ceil((self.high - self.low) / rate / STEP - 2 * (FLAT - STEP) / STEP), 1)
        return [(self.low + self.high) / 2 + (index - gaps / 2) * STEP * rate for index in range(gaps + 1)]

    def hears(self, tuning: Tuning, offset: Any, bandwidth: Any) -> Any:
        """Whether a signal is in the range, and whole and undisturbed at this step. For `Survey`."""
        distance, width = abs(offset) / tuning.rate, bandwidth / tuning.rate
        whole = (distance + width / 2 <= FLAT) | ((width >= WIDE) & (distance <= FLAT))
        undisturbed = (distance - width / 2 >= DC_GUARD) | (width >= NARROW)
        beyond = abs(tuning.centre + offset - (self.low + self.high) / 2) - (self.high - self.low) / 2
        in_range = (beyond <= bandwidth / 2) | (beyond <= MAX_SCATTER_HZ)
        return whole & undisturbed & in_range & within_band(tuning, offset, bandwidth)
