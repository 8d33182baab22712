"""Groups transmissions into emitters, in bounded memory."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from operator import attrgetter
from statistics import median_low

from abrnet.labels import UNKNOWN
from abrnet.survey.transmission import HERTZ, Axis, Transmission

MAX_EMITTERS = 20_000
# How far a cheap crystal strays from burst to burst, as a share of its frequency...
CRYSTAL_SCATTER = 10e-6
# ...but less than the 6.25 kHz between the closest channels in common use.
MAX_SCATTER_HZ = 5e3
# The measured width of a voice or of OOK varies about this much. Beyond it, a channel is another one.
MAX_WIDTH_RATIO = 4.0
# Unnamed transmissions in a named emitter's channel are its own poor bursts, up to this share of its time on the air.
MAX_UNNAMED_SHARE = 0.5
# A transmission whose length times its width is less has too few symbols to tell either its width or its class: it is
# a glimpse, such as a retune or an overflow leaves of a longer one...
LEAST_TIME_BANDWIDTH = 200
# ...and glimpses belong to an emitter at their frequency, up to this share of its time on the air.
MAX_GLIMPSED_SHARE = 0.1
# The symbol rate is the median of this many, so that one taken from a harmonic does no harm.
RECENT_RATES = 31
# The weight of a transmission with no length, in seconds.
_LEAST_WEIGHT = 1e-9

_FREQUENCY = attrgetter("frequency")


def scatter(axis: Axis, frequency: float) -> float:
    """How far apart two bursts of one transmitter may be, however narrow they are."""
    return min(abs(frequency) * CRYSTAL_SCATTER, MAX_SCATTER_HZ) if axis.unit == HERTZ else 0.0


class Emitter:
    """The transmissions that share a channel and a family. Means are weighted by time on the air."""

    __slots__ = (
        *("_confidences", "_crowded", "_latest", "_rates", "_snr_sum", "_snr_weight", "_votes"),
        *("airtime", "axis", "bandwidth", "dated", "family", "first_seen", "frequency", "last_seen", "on_air"),
        *("serial", "sources", "transmissions"),
    )

    def __init__(self, heard: Transmission, on_air: bool = False) -> None:
        weight = max(heard.airtime, _LEAST_WEIGHT)
        self.serial, self.axis, self.family = heard.serial, heard.tuning.axis, heard.family
        self.frequency, self.bandwidth = heard.frequency, heard.bandwidth
        self.transmissions, self.airtime, self.on_air = 1, weight, on_air
        self.first_seen, self.last_seen, self.dated = heard.start, heard.end, heard.dated
        self.sources = {heard.source: None}  # a set that keeps its order
        self._votes, self._confidences = {heard.label: weight}, {heard.label: heard.confidence * weight}
        self._snr_sum, self._snr_weight = (0.0, 0.0) if heard.snr_db is None else (heard.snr_db * weight, weight)
        self._rates = [heard.symbol_rate] if heard.symbol_rate else []
        self._latest = heard
        self._crowded = False  # it has been on the air together with a neighbour within a crystal's scatter

    @property
    def label(self) -> str:
        """The class with the most time on the air; `unknown` only if it never had another."""
        return max(self._votes, key=lambda label: (label != UNKNOWN, self._votes[label]))

    @property
    def confidence(self) -> float:
        """The mean over the transmissions that had its label."""
        label = self.label
        return self._confidences[label] / self._votes[label]

    @property
    def snr_db(self) -> float | None:
        return self._snr_sum / self._snr_weight if self._snr_weight else None

    @property
    def symbol_rate(self) -> float | None:
        return median_low(self._rates) if self._rates else None

    @property
    def is_glimpsed(self) -> bool:
        return self.airtime / self.transmissions * self.bandwidth < LEAST_TIME_BANDWIDTH

    def copy(self) -> "Emitter":
        twin = Emitter.__new__(Emitter)
        for name in self.__slots__:
            value = getattr(self, name)
            setattr(twin, name, value.copy() if isinstance(value, dict | list) else value)
        return twin

    def shares_channel(self, other: "Emitter") -> bool:
        """Whether the two are one, as far as their bands tell. Notes close neighbours that prove to be two."""
        narrow, wide = sorted((self.bandwidth, other.bandwidth))
        distance, slack = abs(self.frequency - other.frequency), scatter(self.axis, self.frequency)
        if wide > max(narrow * MAX_WIDTH_RATIO, slack):
            return False
        if distance <= wide / 2:
            return True
        if distance > slack or (self._crowded and other._crowded):
            return False
        ours, theirs = self._latest, other._latest
        if ours.source == theirs.source and max(ours.start, theirs.start) < min(ours.end, theirs.end):
            self._crowded = other._crowded = True
            return False
        return True

    def absorb(self, other: "Emitter") -> None:
        self.transmissions += other.transmissions
        self.airtime += other.airtime
        share = other.airtime / self.airtime
        self.frequency += (other.frequency - self.frequency) * share
        self.bandwidth += (other.bandwidth - self.bandwidth) * share
        self.on_air |= other.on_air
        # A date says more than a time from some recording's start.
        if other.dated > self.dated:
            self.first_seen, self.last_seen, self.dated = other.first_seen, other.last_seen, True
        elif other.dated == self.dated:
            self.first_seen = min(self.first_seen, other.first_seen)
            self.last_seen = max(self.last_seen, other.last_seen)
        self.sources |= other.sources
        for label, weight in other._votes.items():
            self._votes[label] = self._votes.get(label, 0.0) + weight
            self._confidences[label] = self._confidences.get(label, 0.0) + other._confidences[label]
        self._snr_sum += other._snr_sum
        self._snr_weight += other._snr_weight
        self._rates = (self._rates + other._rates)[-RECENT_RATES:]
        self._latest = other._latest


class EmitterTable:
    """Past `limit` emitters, those least on the air are forgotten, and counted in `forgotten`."""

    def __init__(self, limit: float = MAX_EMITTERS) -> None:
        self.forgotten = 0
        self._limit, self._count = limit, 0
        self._by_frequency: dict[Axis, dict[str, list[Emitter]]] = {}

    def __iter__(self) -> Iterator[Emitter]:
        return (emitter for families in self._by_frequency.values() for row in families.values() for emitter in row)

    def add(self, heard: Transmission) -> Emitter:
        """Count a transmission that has ended, and return its emitter."""
        return self.absorb(Emitter(heard))

    def absorb(self, part: Emitter) -> Emitter:
        """Take over an emitter from another table, and return the one that it is now part of."""
        emitter = self._place(part)
        if self._count > self._limit:
            self._forget()
        return emitter

    def settled(self, on_air: Iterable[Transmission] = ()) -> list[Emitter]:
        """A copy of the emitters as they now stand, by frequency, with the transmissions that have not yet ended.

        Emitters whose means have come together are joined here, and unnamed bursts and glimpses go to their channel's
        owner.
        """
        parts = [emitter.copy() for emitter in self] + [Emitter(heard, on_air=True) for heard in on_air]
        table = EmitterTable(math.inf)
        for part in sorted(parts, key=lambda part: (part.family == UNKNOWN or part.is_glimpsed, -part.airtime)):
            others = table._owners(part) if part.family == UNKNOWN else []
            if part.is_glimpsed and (owner := table._glimpsed_in(part)):
                part.frequency, part.bandwidth, others = owner.frequency, owner.bandwidth, [owner]
            whole = table._place(part, others)
            whole.serial = min(whole.serial, part.serial)
        return sorted(table, key=attrgetter("axis", "frequency"))

    def _near(self, new: Emitter, family: str) -> list[Emitter]:
        row = self._by_frequency.get(new.axis, {}).get(family, [])
        reach = max(new.bandwidth * MAX_WIDTH_RATIO / 2, scatter(new.axis, new.frequency))
        first = bisect_left(row, new.frequency - reach, key=_FREQUENCY)
        return row[first : bisect_right(row, new.frequency + reach, first, key=_FREQUENCY)]

    def _owners(self, unnamed: Emitter) -> list[Emitter]:
        families = [family for family in self._by_frequency.get(unnamed.axis, ()) if family != UNKNOWN]
        near = (emitter for family in families for emitter in self._near(unnamed, family))
        return [emitter for emitter in near if unnamed.airtime <= emitter.airtime * MAX_UNNAMED_SHARE]

    def _glimpsed_in(self, glimpses: Emitter) -> Emitter | None:
        def distance(emitter: Emitter) -> float:
            return abs(emitter.frequency - glimpses.frequency)

        near = (e for family in self._by_frequency.get(glimpses.axis, ()) for e in self._near(glimpses, family))
        longer = (emitter for emitter in near if glimpses.airtime <= emitter.airtime * MAX_GLIMPSED_SHARE)
        # A glimpse looks wider than its signal. A carrier within a wider signal's band is no glimpse of that.
        beneath = (e for e in longer if max(2 * distance(e), e.bandwidth / 2) <= glimpses.bandwidth)
        return min(beneath, key=distance, default=None)

    def _place(self, new: Emitter, others: Iterable[Emitter] = ()) -> Emitter:
        near = sorted([*self._near(new, new.family), *others], key=lambda old: abs(old.frequency - new.frequency))
        # Once `new` has met a neighbour on the air it is crowded, and so is kept from the farther ones.
        home = next((old for old in near if old.shares_channel(new)), new)
        row = self._by_frequency.setdefault(home.axis, {}).setdefault(home.family, [])
        if home is new:
            self._count += 1
        else:
            del row[row.index(home, bisect_left(row, home.frequency, key=_FREQUENCY))]
            home.absorb(new)
        insort(row, home, key=_FREQUENCY)
        return home

    def _forget(self) -> None:
        """Drop a tenth at a time, so that the sorting costs little for each transmission."""
        kept = sorted(self, key=attrgetter("airtime", "serial"))[self._count // 10 + 1 :]
        self.forgotten += self._count - len(kept)
        self._count, self._by_frequency = len(kept), {}
        for emitter in sorted(kept, key=_FREQUENCY):
            self._by_frequency.setdefault(emitter.axis, {}).setdefault(emitter.family, []).append(emitter)
