"""What the filter remembers of the signals on each of a classifier's ports."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Self, TypeVar

import pmt

from abrnet.io.messages import Result
from abrnet.labels import NOISE
from abrnet.schema import END

MAX_REMEMBERED = 4096  # signals; a bound for when their ends get lost
# A transmission's first label is its least sure, and a voice may open with a bare carrier.
HOLD_SECONDS = 2.0
MAX_HELD_SAMPLES = 2**21  # 16 MB for each transmission; the only bound where there is no sample rate

Value = TypeVar("Value")


def _remember(memory: dict[Hashable, Value], key: Hashable, value: Value) -> Value | None:
    """Returns what had to be forgotten to make room."""
    memory.pop(key, None)
    memory[key] = value
    return memory.pop(next(iter(memory))) if len(memory) > MAX_REMEMBERED else None


def _identity(result: Result) -> Hashable:
    """`out` has no `run_id`, and there the tuning tells receivers apart."""
    return (result.get("run_id", result.get("rx_freq")), result["signal_id"]) if "signal_id" in result else None


@dataclass
class _Sighting:
    identity: Hashable
    low: float
    high: float
    rank: int
    matches: bool
    label: str | None = None

    @classmethod
    def of(cls, result: Result, matches: bool) -> Self:
        centre, half = result.get("frequency", result.get("offset", 0)), result.get("bandwidth", math.inf) / 2
        return cls(_identity(result), centre - half, centre + half, result.get("rank", 0), matches)

    def overlaps(self, other: "_Sighting") -> bool:
        return self.low <= other.high and other.low <= self.high

    def replaces(self, earlier: "_Sighting") -> bool:
        if self.identity and self.identity == earlier.identity:
            return True
        return earlier.rank == self.rank and self.overlaps(earlier)


class Reports:
    """The messages of `out`, where a report starts at rank 0. A signal is known by its id, or else by its place."""

    def __init__(self) -> None:
        self._labels: dict[Hashable, str] = {}
        self._previous: list[_Sighting] = []
        self._current: list[_Sighting] = []
        self._awaited: list[_Sighting] = []  # matched in the previous report, and may yet come in this one

    @property
    def matching(self) -> bool:
        return bool(self._awaited) or any(seen.matches for seen in self._current)

    def add(self, result: Result, label: str | None, matches: bool) -> tuple[bool, bool]:
        """Return whether the result passes, and whether `label`, which is None if in doubt, is a change."""
        seen = _Sighting.of(result, matches)
        if seen.rank == 0 or len(self._current) > MAX_REMEMBERED:
            self._previous, self._current = self._current, []
            self._awaited = [earlier for earlier in self._previous if earlier.matches and result["label"] != NOISE]
        self._awaited = [earlier for earlier in self._awaited if not seen.replaces(earlier)]
        if seen.identity in self._labels:
            known: list[str | None] = [self._labels[seen.identity]]
        else:
            known = [earlier.label for earlier in self._previous if seen.overlaps(earlier)]
        seen.label = label or next(iter(known), None)
        if seen.identity and seen.label:
            _remember(self._labels, seen.identity, seen.label)
        self._current.append(seen)
        return matches, label not in known


class Transmissions:
    """The messages of `signals`. Once one matches, the rest of its transmission's pass, so that its `end` follows."""

    def __init__(self) -> None:
        self._labels: dict[Hashable, str] = {}
        self._matched: dict[Hashable, bool] = {}

    @property
    def matching(self) -> bool:
        return bool(self._matched)

    def add(self, result: Result, label: str | None, matches: bool) -> tuple[bool, bool]:
        """Return whether the result passes, and whether `label`, which is None if in doubt, is a change."""
        key = _identity(result)
        passes, changed = matches or key in self._matched, label not in (None, self._labels.get(key))
        if result["event"] == END:
            self._labels.pop(key, None)
            self._matched.pop(key, None)
            return passes, changed
        if label:
            _remember(self._labels, key, label)
        if passes:
            _remember(self._matched, key, True)
        return passes, changed


@dataclass
class _Extract:
    passes: bool | None = None
    held: list[pmt.pmt_base] = field(default_factory=list)
    samples: int = 0
    seconds: float = 0.0


class Pieces:
    """The messages of `baseband`. A transmission's first are held until one matches, or for `HOLD_SECONDS`."""

    def __init__(self) -> None:
        self._open: dict[Hashable, _Extract] = {}

    @property
    def matching(self) -> bool:
        return any(extract.passes for extract in self._open.values())

    def held(self) -> list[pmt.pmt_base]:
        return [message for extract in self._open.values() for message in extract.held]

    def add(self, result: Result, message: pmt.pmt_base, matches: bool) -> Iterator[tuple[list[pmt.pmt_base], bool]]:
        """Yield the pieces that are now decided, with whether they pass."""
        key, length = _identity(result), pmt.length(pmt.cdr(message))
        extract = self._open.pop(key, None) or _Extract()
        extract.held.append(message)
        extract.samples += length
        if rate := result.get("input_sample_rate"):
            extract.seconds += result.get("sample_count", 0) / rate
        held_enough = result["last"] or extract.seconds >= HOLD_SECONDS or extract.samples >= MAX_HELD_SAMPLES
        if extract.passes is None and (matches or held_enough):
            extract.passes = matches
        if extract.passes is not None:
            yield extract.held, extract.passes
            extract.held = []
        if not result["last"] and (forgotten := _remember(self._open, key, extract)):
            yield forgotten.held, False
