"""From one hit to the box round its signal: time from the band's power, band from that time's spectrum, and again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.activity import Gate
from abrnet.signals.bands import STEADY_FRAMES, Band, MeanSpectrum, band_at, wide_band
from abrnet.signals.box import DROWNED, GUARD, Box
from abrnet.signals.floor import FLOOR_WIDTH, Floor, Spectrum, in_cells
from abrnet.signals.frames import CLICK_RATIO, are_clicks, is_keyed, is_sweeping, is_swept
from abrnet.signals.hits import Seed
from abrnet.signals.plan import Plan, Search
from abrnet.signals.spectrogram import Densities, Spectrogram
from abrnet.signals.tape import Tape

PASSES = 8  # nearly every box has settled after two
BINS_ACROSS = 32  # at the least, where the frames allow: enough to see the gap to a neighbour
FINEST_SHARE = 1 / 8  # of a band; what seems its carrier may be a narrow signal, and is resolved so far
SEEN_BINS, SEEN_WIDTHS = 512, 4  # round the band, at the least: enough for its first sidelobes
IN_VIEW = 0.4  # of those bins; a wider band may run on beyond them, as when its seed was one tone of FSK
LEAST_FRAMES = 4  # in a mean spectrum
MOST_FRAMES, MOST_SAMPLES = 2048, 2**19  # in a mean spectrum, which bounds its cost
WIDE = 0.75 * FLOOR_WIDTH  # a band wider than this may have raised the floor with its flanks
WIDE_TOP = 0.5 * FLOOR_WIDTH  # and so may one of this width, if it is the top of a hump that slopes
BACKGROUND = 2 * WIDE  # so wide a box, if faint or round a narrow signal, is of sparks or of noise at another gain
STEADY = 0.8  # of the floor's time; a shorter signal has left quiet from which the floor was taken
RAISED_FLOOR = 1.5  # times the lowest part of the spectrum
SETTLED = 0.2  # of a box's length; if it changes by less, its spectrum would not change
FIRST_REACH = 2**16  # samples on each side of a seed, at the most, in which its edges are first sought
SWEEP_HANG = 3  # times its length so far, within which a sweep comes round again
DC_CROSSING = 384  # samples for which a slow sweep is lost in the notch that takes out the receiver's DC
LINE_STEP = 3  # times the density three bins away; a lower peak is no carrier
FELT = 0.1  # of the floor; a skirt that adds less is left out


def holes_in(band: Band, others: Sequence[Box]) -> list[Band]:
    narrow = band.width / 2
    return [other.band for other in others if other.band.width < narrow and other.gap_to(band) < 0]


def _is_carrier_of(box: Box, band: Band) -> bool:
    return bool(box.band.carrier) and abs(wrap(box.band.centre - band.centre)) < band.width / 2


@dataclass
class Outliner:
    tape: Tape
    spectrograms: Mapping[int, Spectrogram]
    plan: Plan
    search: Search

    def hang(self, band: Band, length: int = 0) -> int:
        """`length` is the transmission's so far."""
        if self.search.hang is not None:
            return self.search.hang
        return max(self.plan.hang(band.symbol_rate, band.width, length), DC_CROSSING * band.holds_dc)

    def outline(self, seed: Seed, floor: Floor, others: Sequence[Box], before: Box | None = None) -> Box | None:
        """`others` are the signals that are known. `before` is the outline so far, if there is one."""
        low, high, width = seed.centre - seed.reach, seed.centre + seed.reach, 2 * seed.reach
        band = (
            before.band
            if before
            else Band(low, high, seed.density * width, floor.within(low, high), seed.density, width)
        )
        others = [other for other in others if other.band.power > DROWNED * band.power]
        # A sweep or a tone comes back to the seed's few bins only now and then.
        hang = min(max(self.hang(band), self.plan.step // 4), self.plan.step)
        box = before or self.extent(band, hang, seed, others) or Box(band, seed.start, seed.stop, hang)
        lasted = before.length if before else 0  # a first guess may span many bursts
        is_joined, found, size = box.is_joined, None, 0
        for attempt in range(PASSES):
            size = self._size(box, size)
            measured = self._band(box, size, None if is_joined else seed, floor, others)
            if measured and not before and measured.power < DROWNED * band.power:
                measured = None  # something else, which the seed's signal does not outlast
            if measured is None and (attempt or before):
                break
            if measured is None:  # the long hang has let in too much quiet
                box = self.extent(band, self.hang(band) // 8, seed, others) or Box(band, seed.start, seed.stop, hang)
                continue
            timed = self.extent(measured, max(self.hang(measured, lasted), box.sweep_gap), seed, others, box)
            if timed is None:
                break
            moved = abs(timed.start - box.start) + abs(timed.stop - box.stop)
            settled = moved < SETTLED * timed.length and self._size(timed, size, 0.75) == size
            settled &= (
                measured.width < IN_VIEW * max(SEEN_BINS / size, SEEN_WIDTHS * box.band.width) or size <= SEEN_BINS
            )
            timed.sweep_gap = box.sweep_gap
            found = box = timed
            if measured.is_sweeping:
                found.hang = max(found.hang, min(SWEEP_HANG * found.length, 2 * self.plan.step))
                wider = replace(measured, low=measured.low - measured.width, high=measured.high + measured.width)
                whole = self.extent(wider, found.hang, seed, others, found) if wider.width < 1 else None
                if whole and whole.length > (1 + SETTLED) * found.length:
                    box, settled, is_joined = whole, False, False
                    box.sweep_gap = found.sweep_gap or min(found.length // 2, self.plan.step // 8)
            if settled:
                break
        return found

    def extent(self, band: Band, hang: int, seed: Seed, others: Sequence[Box], guess: Box | None = None) -> Box | None:
        """The transmission in this band that is on during the seed."""
        earliest, latest, concurrent, masks = self.tape.start, self.tape.stop, [], []
        # Until there is a guess, the band is only the seed's, and no signal is known to be much wider than it.
        for other in others:
            if other.shares_time(seed.start, seed.stop):
                concurrent.append(other)
                if guess and other.masks(band):
                    masks.append(other)
            elif guess and other.spans(band) and not _is_carrier_of(other, band):
                masks.append(other)
            elif other.gap_to(band) < -band.width / 2:
                if other.start >= seed.stop:
                    latest = min(latest, other.start)
                else:
                    earliest = max(earliest, other.stop)
        length = guess.length if guess else 0
        gate = Gate(self.spectrograms, self.plan, band, holes_in(band, concurrent), masks, length)
        pause, around = max(hang, gate.blur), guess or seed
        reach = 2 * pause if guess else max(2 * pause, min(self.plan.step, FIRST_REACH))
        while True:
            start, stop = max(around.start - reach, earliest), min(around.stop + reach, latest)
            runs = gate.runs(start, stop, hang)
            overlaps = [min(run[1], seed.stop) - max(run[0], seed.start) for run in runs]
            if (overlap := max(overlaps, default=-gate.size)) <= -gate.size:
                return None
            first, last = gate.through_fades(runs, overlaps.index(overlap))
            may_go_on = gate.bridges(last, stop - gate.size + 1, pause)
            if (first - pause >= start or start == earliest) and (not may_go_on or stop == latest):
                break
            reach = max(4 * reach, FIRST_REACH)
        first = 0 if first <= gate.blur else first
        return Box(band, first, last, hang, is_open=may_go_on and stop == self.tape.stop)

    def _size(self, box: Box, before: int, leeway: float = 1.0) -> int:
        """Frames stay as long as they were while the band fits in view, since in shorter ones pulses seem a carrier."""
        band = box.band
        size = self.plan.size_for(min(band.width, max(4 * band.core, FINEST_SHARE * band.width)), leeway * BINS_ACROSS)
        while size < before and 4 * size * band.main_lobe < SEEN_BINS / 2:
            size *= 4
        if band.comb_size:
            size = self.plan.sizes[-1]
        longest = min(box.length // (LEAST_FRAMES + 1), band.comb_size or size)
        while size > max(longest, self.plan.sizes[0]):
            size //= 4
        return size

    def _band(self, box: Box, size: int, seed: Seed | None, floor: Floor, others: Sequence[Box]) -> Band | None:
        """That of the seed's signal, or without a seed of all that is in the box."""
        guess, spectrogram = box.band, self.spectrograms[size]
        first, last = spectrogram.held(box.start - size // 2, box.stop + size // 2)
        first = max(first, last - min(MOST_FRAMES, max(MOST_SAMPLES // size, STEADY_FRAMES)))
        low, high = spectrogram.bins(guess.low, guess.high)
        count = min(size, max(SEEN_BINS * (1 + guess.is_line), SEEN_WIDTHS * (high - low)))
        first_bin = (low + high - count) // 2 if count < size else 0
        frames = spectrogram.read(first, last, first_bin, first_bin + count)
        weights, beside = np.ones(len(frames), np.float32), []
        for other in others:
            if other.shares_time(box.start, box.stop):
                lies_over = abs(wrap(other.band.centre - guess.centre)) < other.band.width / 2 > guess.width / 4
                if lies_over or (other.start > box.start + size and other.drowns(guess)):
                    stop = last if other.is_open else -(-other.stop // size)
                    weights[max(other.start // size - first, 0) : max(stop - first, 0)] = 0
                else:
                    beside.append(other)
        if count == size and len(frames) > LEAST_FRAMES:
            weights *= ~are_clicks(frames, np.arange(low, high) % size)
        if not (used := np.count_nonzero(weights)):
            return None
        density, noise = (weights @ frames).astype(np.float64) / used, floor.at(size)
        if size > self.plan.sizes[0] and is_swept(frames, density, (low - first_bin) % size, high - low):
            extra = spectrogram.between(first, last).take(np.arange(first_bin, first_bin + count), axis=1, mode="wrap")
            weights = weights[1:] * weights[:-1] * (extra.sum(axis=1) < CLICK_RATIO * density.sum())
            density = (density * used + weights @ extra) / (used + weights.sum())
        if count == size and (first_bin := _opening(density, noise)):
            density = np.roll(density, -first_bin)
        if seed and guess.low < seed.centre < guess.high:
            seed_low, seed_high = spectrogram.bins(seed.centre - 2 * seed.reach, seed.centre + 2 * seed.reach)
            low, high = max(low, seed_low), min(high, seed_high)
        near = (low - first_bin) % size
        if near + (high - low) / 2 > count:
            near -= size
        bins = np.arange(first_bin, first_bin + count)
        under = noise.take(bins, mode="wrap").astype(np.float64)
        spectrum = MeanSpectrum(density, under, used, size, first_bin, floor.dc_power, self.plan.second)
        self._clear(spectrum, bins / size - 0.5, box, beside)
        inside = slice(max(near, 0), min(near + high - low, count))
        peak = inside.start + int(density[inside].argmax())
        if density[peak] > LINE_STEP * min(density[peak - 3], density[(peak + 3) % count]):
            spectrum.is_keyed = is_keyed(spectrogram.read(first, last, first_bin + peak - 1, first_bin + peak + 2))
        band = band_at(spectrum, inside, seed is None)
        if band and self._may_have_raised(floor, band, box):
            level = in_cells(np.roll(density, first_bin), used * size) if count == size else floor.level
            if band.noise > RAISED_FLOOR * np.quantile(level, 0.1):
                band = wide_band(level, band.low, band.high)
        if band is None:
            return None
        band.is_sweeping = is_sweeping(spectrogram.read(first, last, *spectrogram.bins(band.low, band.high)))
        if not band.comb_size:
            band.comb_size, band.last_tooth = guess.comb_size, guess.last_tooth
        turns = round(band.centre)
        return replace(band, low=band.low - turns, high=band.high - turns) if turns else band

    def _may_have_raised(self, floor: Floor, band: Band, box: Box) -> bool:
        """Whether the floor may have followed the signal's own flanks, and left only its top to be seen."""
        heard = (min(box.stop, floor.stop) - max(box.start, floor.start)) / (floor.stop - floor.start)
        if band.width < WIDE_TOP or heard < STEADY or self.search.named:
            return False
        return band.width > WIDE or band.noise > 2 * RAISED_FLOOR * float(np.median(floor.cells))

    def _clear(self, spectrum: MeanSpectrum, frequencies: Spectrum, box: Box, beside: Sequence[Box]) -> None:
        """Take the known signals out of a spectrum. A wider signal that lies across one is bridged."""
        density, floor, size, count = spectrum.density, spectrum.floor, spectrum.size, len(frequencies)
        middle = float(frequencies[count // 2])
        for other in beside:
            skirt, distance = other.band.skirt, other.gap_to(box.band) + other.band.width / 2 - box.band.width
            if other.casts_shadows or (skirt and skirt.reaches(distance, FELT * box.band.noise)):
                shared = min(other.stop, box.stop) - max(other.start, box.start)
                floor += other.spill(frequencies) * min(max(shared / box.length, 0), 1)
        for other in beside:
            place = count / 2 + wrap(other.band.centre - middle) * size
            reach = (0.5 + GUARD) * other.band.width * size + 1.5
            low, high = max(round(place - reach), 0), min(round(place + reach) + 1, count)
            if low < high:
                further = (high - low) // 2  # where its own skirts have fallen
                places = (low - 1 - further, low - 1, high, high + further)
                sides = [density[side] - floor[side] if 0 <= side < count else 0 for side in places]
                density[low:high] = floor[low:high] + max(min(sides), 0)
        if self.search.is_narrowed:
            density[:] = np.where(self.search.allows(frequencies, 0.5 / size), density, floor)


def _opening(density: Spectrum, floor: Densities, parts: int = 32) -> int:
    """The bin at which to cut the circle of frequencies open: its edge, unless a signal lies across that."""
    ratios = (density / floor).reshape(parts, -1).sum(axis=1).tolist()
    quietest = min(ratios)
    crosses = min(ratios[0], ratios[-1]) > 2 * max(quietest, len(density) / parts)
    return (2 * ratios.index(quietest) + 1) * len(density) // (2 * parts) if crosses else 0
