"""How long each frequency was listened to."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.survey.emitters import Emitter
from abrnet.survey.transmission import Axis, Tuning

# Centres are kept to this share of the rate, so that a receiver that follows a Doppler shift fills no memory.
_CENTRE_STEP = 1e-3

# Whether a tuning takes in signals at these offsets with these widths; both are numbers, or both arrays.
Hears = Callable[[Tuning, Any, Any], Any]


def within_band(tuning: Tuning, offset: Any, bandwidth: Any) -> Any:
    """The signal's centre is in the stream and, where settings narrow the search, its band meets the part searched."""
    inside = abs(offset) <= tuning.rate / 2
    if not tuning.watched:
        return inside
    ranges = zip(tuning.watched[::2], tuning.watched[1::2], strict=True)
    return inside & np.any(
        [(low <= offset + bandwidth / 2) & (offset - bandwidth / 2 <= high) for low, high in ranges], 0
    )


class Listening:
    """The seconds spent on each tuning."""

    def __init__(self) -> None:
        self._seconds: dict[Axis, dict[tuple[Any, ...], tuple[Tuning, float]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._seconds)

    def add(self, tuning: Tuning, seconds: float) -> None:
        tunings = self._seconds[tuning.axis]
        key = round(tuning.centre / tuning.rate / _CENTRE_STEP), tuning.rate, tuning.watched
        first, total = tunings.get(key, (tuning, 0.0))
        tunings[key] = first, total + seconds

    def tunings(self) -> list[tuple[Tuning, float]]:
        return [entry for tunings in self._seconds.values() for entry in tunings.values()]

    def seconds_for(self, emitters: Sequence[Emitter], hears: Hears = within_band) -> list[float]:
        """For how long each emitter could have been heard."""
        totals: list[float] = []
        for axis, group in groupby(emitters, lambda emitter: emitter.axis):
            frequencies, widths = np.array([(emitter.frequency, emitter.bandwidth) for emitter in group]).T
            total: NDArray[np.float64] = np.zeros(len(widths))
            for tuning, seconds in self._seconds.get(axis, {}).values():
                total += seconds * hears(tuning, frequencies - tuning.centre, widths)
            totals += total.tolist()
        return totals
