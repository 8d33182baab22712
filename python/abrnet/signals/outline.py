"""From one hit to the box round its signal: time from the band's power, band from that time's spectrum, and again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.activity import Gate
from abrnet.signals.bands import Band, MeanSpectrum, band_at, wide_band
from abrnet.signals.box import GUARD, Box
from abrnet.signals.floor import FLOOR_WIDTH, Floor, in_cells
from abrnet.signals.plan import Plan, Search
from abrnet.signals.spectrogram import Spectrogram
from abrnet.signals.tape import Tape

PASSES = 5  # nearly every box has settled after two
BINS_ACROSS = 32  # at the least, where the frames allow: enough to see the gap to a neighbour
SEEN_BINS = 1024  # round the band
LEAST_FRAMES = 4  # in a mean spectrum
MOST_FRAMES = 256
WIDE = 0.75 * FLOOR_WIDTH  # a band wider than this may have raised the floor with its flanks
MUCH_WIDER = 4  # times; such a signal passes over a narrow one, which goes on beneath it
SETTLED = 0.2  # of a box's length; if it changes by less, its spectrum would not change


@dataclass(frozen=True)
class Seed:
    """A cell in which the signal was seen."""

    start: int
    stop: int
    centre: float
    reach: float
    density: float


def holes_in(band: Band, others: Sequence[Box]) -> list[Band]:
    return [other.band for other in others if other.band.width < band.width / 2 and other.gap_to(band) < 0]


@dataclass
class Outliner:
    tape: Tape
    spectrograms: Mapping[int, Spectrogram]
    plan: Plan
    search: Search

    def hang(self, band: Band) -> int:
        return self.plan.hang(band.main_lobe) if self.search.hang is None else self.search.hang

    def outline(self, seed: Seed, floor: Floor, others: Sequence[Box], whole: Band | None = None) -> Box | None:
        """`others` are the signals that are known. `whole` is a band all of which is known to be this signal's."""
        low, high, width = seed.centre - seed.reach, seed.centre + seed.reach, 2 * seed.reach
        band = whole or Band(low, high, seed.density * width, floor.within(low, high), seed.density, width)
        # A sweep or a tone comes back to the seed's few bins only now and then.
        hang = self.hang(whole) if whole else int(np.clip(self.hang(band), self.plan.step // 4, self.plan.step))
        box = self.extent(band, hang, seed, others) or Box(band, seed.start, seed.stop, hang)
        found = None
        for attempt in range(PASSES):
            measured = self._band(box, floor, others, bool(whole))
            if measured is None and (attempt or whole):
                break
            if measured is None:  # the long hang has let in too much quiet
                box = self.extent(band, self.hang(band) // 8, seed, others) or Box(band, seed.start, seed.stop, hang)
                continue
            timed = self.extent(measured, self.hang(measured), seed, others)
            if timed is None:
                break
            moved = abs(timed.start - box.start) + abs(timed.stop - box.stop)
            settled = moved < SETTLED * (timed.stop - timed.start) and self._size(timed) == self._size(box)
            found = box = timed
            if settled:
                break
        return found

    def extent(self, band: Band, hang: int, seed: Seed, others: Sequence[Box]) -> Box | None:
        """The transmission in this band that is on during the seed."""
        earliest, latest, concurrent = self.tape.start, self.tape.stop, []
        for other in others:
            if other.shares_time(seed.start, seed.stop):
                concurrent.append(other)
            elif other.band.width < MUCH_WIDER * band.width and other.gap_to(band) < -band.width / 2:
                if other.start >= seed.stop:
                    latest = min(latest, other.start)
                else:
                    earliest = max(earliest, other.stop)
        gate = Gate(self.spectrograms, self.plan, band, holes_in(band, concurrent))
        reach = max(4 * (hang + gate.blur), min(self.plan.step, 2**16))
        while True:
            start, stop = max(seed.start - reach, earliest), min(seed.stop + reach, latest)
            runs = gate.runs(start, stop, hang)
            first, last = max(runs, key=lambda run: min(run[1], seed.stop) - max(run[0], seed.start), default=(0, 0))
            if min(last, seed.stop) - max(first, seed.start) <= -gate.size or not runs:
                return None
            pause = max(hang, gate.blur)
            if (first - pause >= start or start == earliest) and (last + pause <= stop or stop == latest):
                break
            reach *= 4
        first = 0 if first <= gate.blur else first
        return Box(band, first, last, hang, is_open=latest == self.tape.stop and last + pause + gate.size > latest)

    def _size(self, box: Box) -> int:
        size = self.plan.size_for(box.band.width, BINS_ACROSS)
        while size > self.plan.sizes[0] and (LEAST_FRAMES + 1) * size > box.stop - box.start:
            size //= 4
        return size

    def _band(self, box: Box, floor: Floor, others: Sequence[Box], is_whole: bool) -> Band | None:
        size, guess = self._size(box), box.band
        spectrogram = self.spectrograms[size]
        first, last = spectrogram.held(box.start - size // 2, box.stop + size // 2)
        first = max(first, last - 4 * MOST_FRAMES * size // 256 - 4 * MOST_FRAMES)
        low, high = spectrogram.bins(guess.low, guess.high)
        count = min(size, max(SEEN_BINS, 2 * (high - low)))
        first_bin = (low + high - count) // 2 if count < size else 0
        frames = spectrogram.read(first, last, first_bin, first_bin + count)
        weights = np.ones(len(frames), np.float32)
        beside = []
        for other in others:
            if other.shares_time(box.start, box.stop):
                if abs(wrap(other.band.centre - guess.centre)) < other.band.width / 2 > guess.width / 4:
                    stop = last if other.is_open else -(-other.stop // size)
                    weights[max(other.start // size - first, 0) : max(stop - first, 0)] = 0
                else:
                    beside.append(other)
        if not (used := int(weights.sum())):
            return None
        density = (weights @ frames).astype(np.float64) / used
        if count == size:
            first_bin = _opening(density, floor.at(size))
            density = np.roll(density, -first_bin)
        bins = np.arange(first_bin, first_bin + count)
        spectrum = MeanSpectrum(density, floor.at(size).take(bins, mode="wrap"), used, size, first_bin, floor.dc_power)
        self._clear(spectrum, bins / size - 0.5, box, beside)
        near = (low - first_bin) % size
        if near + (high - low) / 2 > count:
            near -= size
        band = band_at(spectrum, slice(max(near, 0), min(near + high - low, count)), is_whole)
        if band and band.width > WIDE and box.start <= floor.start + size and not self.search.named:
            level = in_cells(np.roll(density, first_bin), used * size) if count == size else floor.level
            if box.stop + 2 * size >= self.tape.stop and band.noise > 1.5 * np.quantile(level, 0.1):
                band = wide_band(level, band.low, band.high)
        if band is None:
            return None
        shift = wrap(band.centre) - band.centre
        return replace(band, low=band.low + shift, high=band.high + shift) if shift else band

    def _clear(self, spectrum: MeanSpectrum, frequencies: np.ndarray, box: Box, beside: Sequence[Box]) -> None:
        """Take the known signals out of a spectrum. A wider signal that lies across one is bridged."""
        density, size, count = spectrum.density, spectrum.size, len(frequencies)
        floor = spectrum.floor.astype(np.float64)
        for other in beside:
            if other.band.skirt or other.shadows:
                shared = min(other.stop, box.stop) - max(other.start, box.start)
                floor += other.spill(frequencies) * min(max(shared / (box.stop - box.start), 0), 1)
        for other in beside:
            middle = count / 2 + wrap(other.band.centre - frequencies[count // 2]) * size
            reach = (0.5 + GUARD) * other.band.width * size + 1.5
            low, high = max(round(middle - reach), 0), min(round(middle + reach) + 1, count)
            if low < high:
                sides = (density[side] - floor[side] for side in (slice(max(low - 2, 0), low), slice(high, high + 2)))
                density[low:high] = floor[low:high] + max(min(side.mean() if len(side) else 0 for side in sides), 0)
        if self.search.named or self.search.ignore:
            density[:] = np.where(self.search.allows(frequencies, 0.5 / size), density, floor)
        spectrum.floor = floor


def _opening(density: np.ndarray, floor: np.ndarray) -> int:
    """The bin at which to cut the circle of frequencies open: its edge, unless a signal lies across that."""
    ratios = (density / floor).reshape(32, -1).mean(axis=1)
    quietest = int(ratios.argmin())
    crosses = min(ratios[0], ratios[-1]) > 2 * max(ratios[quietest], 1)
    return (2 * quietest + 1) * len(density) // 64 if crosses else 0
