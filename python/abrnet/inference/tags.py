"""What the tags of a stream say: how the radio is tuned, what time it is, and what the signal really is."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abrnet.inference.results import TIME

RATE, FREQUENCY, CLOCK = "rx_rate", "rx_freq", "rx_time"
FRAME, TRUE_LABEL, TRUE_SNR = "radioml_frame", "true_label", "true_snr"
KEYS = (RATE, FREQUENCY, CLOCK, FRAME, TRUE_LABEL, TRUE_SNR)

# For each key, rising offsets from the first sample pushed, and the value at each.
Tags = Mapping[str, tuple[ArrayLike, Sequence[Any]]]

logger = logging.getLogger(__name__)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and bool(-(2**62) < value < 2**62)


def _is_time(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(_is_number(v) and v >= 0 for v in value)


_VALID: dict[str, Callable[[Any], bool]] = {
    RATE: lambda value: _is_number(value) and value >= 1,
    FREQUENCY: _is_number,
    CLOCK: _is_time,
    TRUE_LABEL: lambda value: isinstance(value, str),
    TRUE_SNR: _is_number,
}
_TRUTH_TYPES = {TRUE_LABEL: (str, object), TRUE_SNR: (int, np.int64)}


@dataclass(frozen=True)
class Clock:
    """The time of one sample, from which the others' follow."""

    position: int
    seconds: int
    fraction: float

    def times(self, positions: NDArray[np.int64], rate: float) -> NDArray[Any]:
        whole, fraction = np.divmod(self.fraction + (positions - self.position) / rate, 1.0)
        times = np.empty(len(positions), TIME)
        times["seconds"] = np.maximum(self.seconds + whole.astype(np.int64), 0)
        times["fraction"] = fraction
        return times

    def moved_to(self, position: int, rate: float) -> "Clock":
        return Clock(position, *self.times(np.array([position]), rate).item())

    def agrees_with(self, later: "Clock", rate: float) -> bool:
        """Whether no sample was lost between the two."""
        elapsed = (later.seconds - self.seconds) + (later.fraction - self.fraction)
        return abs(elapsed * rate - (later.position - self.position)) < 1


@dataclass(frozen=True)
class Tuning:
    """What is known of the radio. A rate or frequency of 0 is unknown."""

    rate: float = 0.0
    frequency: float = 0.0
    clock: Clock | None = None

    def after(self, tags: dict[str, Any], position: int, rate: float) -> tuple["Tuning", bool]:
        """Return the tuning that follows one sample's tags, and whether the stream breaks there.

        `rate` is the rate that the stream has had so far, which the user may have set.
        """
        new = replace(self, rate=float(tags.get(RATE, self.rate)), frequency=float(tags.get(FREQUENCY, self.frequency)))
        if CLOCK in tags:
            seconds, fraction = tags[CLOCK]
            clock = Clock(position, int(seconds), fraction + math.modf(seconds)[0])
            gap = not (self.clock and rate and self.clock.agrees_with(clock, rate))
            return replace(new, clock=clock), gap or new != self
        # A source with no clock marks an overflow by sending its rate and frequency again.
        return new, new != self or (RATE in tags and FREQUENCY in tags)


class TagReader:
    """Sorts the tags of a stream, drops malformed ones, and remembers the truth until it has been reported."""

    def __init__(self) -> None:
        self._truth: dict[str, tuple[NDArray[np.int64], NDArray[Any]]] = {}
        self._warned: set[str] = set()

    def read(self, tags: Tags, position: int, reported: int) -> dict[int, dict[str, Any]]:
        """Take in the tags of samples that start at `position`, and forget the truth before `reported`.

        Returns, by position, the tags at which results can gain a key or must start afresh.
        """
        events: dict[int, dict[str, Any]] = defaultdict(dict)
        for key in tags.keys() & _VALID.keys():
            positions, values = self._valid(key, np.asarray(tags[key][0], np.int64) + position, tags[key][1])
            if key not in _TRUTH_TYPES:
                for at, value in zip(positions.tolist(), values, strict=True):
                    events[at][key] = value
            elif len(values):
                truth = np.array(values, _TRUTH_TYPES[key][1])
                if key in self._truth:
                    old_positions, old_truth = self._truth[key]
                    keep = max(int(np.searchsorted(old_positions, reported, "right")) - 1, 0)
                    positions = np.concatenate([old_positions[keep:], positions])
                    truth = np.concatenate([old_truth[keep:], truth])
                else:
                    events[int(positions[0])][key] = values[0]
                self._truth[key] = positions, truth
        return events

    def truth(self, starts: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        """Return a column for each truth tag that is in force at all of the rising `starts`."""
        return {
            key: values[np.searchsorted(positions, starts, "right") - 1]
            for key, (positions, values) in sorted(self._truth.items())
            if positions[0] <= starts[0]
        }

    def _valid(
        self, key: str, positions: NDArray[np.int64], values: Sequence[Any]
    ) -> tuple[NDArray[np.int64], Sequence[Any]]:
        # Truth can change with every window, so its usual form is checked without a Python loop.
        if key in _TRUTH_TYPES and set(map(type, values)) == {_TRUTH_TYPES[key][0]}:
            return positions, values
        valid = [index for index, value in enumerate(values) if _VALID[key](value)]
        if len(valid) < len(values) and key not in self._warned:
            self._warned.add(key)
            logger.warning("ignoring malformed %s tags", key)
        return positions[valid], [values[index] for index in valid]
