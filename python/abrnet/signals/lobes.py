"""The lobes of a spectrum, and which of them one signal makes. Places and widths are in bins."""

from functools import cached_property

import numpy as np

from abrnet.dsp.spectrum import quantile_edges
from abrnet.signals.floor import Spectrum

CARRIER_SHARE = 0.3  # of a lobe's power; a tone with more is its carrier
LINE_SHARE = 0.85  # with more than this in one tone, and little beside it, the lobe is a line
FAINT_SIDEBANDS = 0.002  # of a line's power; with less beside it, the line is bare
TOUCHING = 0.1  # of the narrower lobe's width; channels that are meant to be apart leave a wider gap
SUBORDINATE = 0.08  # of a signal's power; a lobe with less, as narrow as a sidelobe, may lie further off
SIDELOBE_WIDTH = 0.75  # of its signal's, at the most; those of rectangular pulses have half
LINE_TWINS, HUMP_TWINS = 1.25, 2.0  # the most by which the powers of two sidebands differ
SIDEBAND_SHARE = 0.4  # of a carrier's power, at the most, is in each sideband of AM
HORN_LEAN, HORN_SHARE = 0.2, 0.25  # the least of each; a channel's peak is near its middle
CONTAINED = 0.98  # of a signal's power, leaving its carrier aside, lies within its band
TOOTH_BINS = 24  # a line's lobe is no wider, leakage and all


class Lobe:
    def __init__(self, excess: Spectrum, start: int, stop: int, clicks: float) -> None:
        self.start, self.stop, self._clicks = start, stop, clicks
        self.excess = excess[start:stop]
        self.power = float(self.excess.sum())

    @cached_property
    def _tone(self) -> slice:
        """The three bins that hold all but 2% of the strongest tone, under a Hann window."""
        peak = int(self.excess.argmax())
        return slice(max(peak - 1, 0), peak + 2)

    @cached_property
    def carrier(self) -> float:
        tone = float(self.excess[self._tone].sum())
        return tone if tone > CARRIER_SHARE * self.power else 0.0

    @property
    def is_line(self) -> bool:
        return self.carrier > LINE_SHARE * self.power and self.span[1] - self.span[0] < 8

    @cached_property
    def body(self) -> Spectrum:
        """The lobe with its carrier turned down, so that it is as wide as its sidebands."""
        wide = slice(max(self._tone.start - 1, 0), self._tone.stop + 1)
        beside = self.power - float(self.excess[wide].sum())
        if not self.carrier or beside < self._clicks * self.power:
            return self.excess
        body = self.excess.copy()
        body[wide] *= min(1, beside / (self.power - beside) / 2)
        return body

    @cached_property
    def body_power(self) -> float:
        return FAINT_SIDEBANDS * self.power if self.is_line else float(self.body.sum())

    @cached_property
    def span(self) -> tuple[float, float]:
        """Where it would reach without its skirts."""
        low, high = quantile_edges(self.body, 0.8)
        return self.start + low - (high - low) / 6, self.start + high + (high - low) / 6

    @cached_property
    def centre(self) -> float:
        weights = np.maximum(self.excess, 0) ** 2
        return self.start + 0.5 + float(weights @ np.arange(len(weights)) / weights.sum())

    @property
    def lean(self) -> float:
        """How far above the middle of its band its peak lies, as a share of that band."""
        low, high = quantile_edges(self.body, CONTAINED)
        return (self.centre - self.start - (low + high) / 2) / (high - low)


def _are_horns(lower: Lobe, upper: Lobe) -> bool:
    """Whether they are two tones far apart, and the shelf that the swings from one to the other leave between them."""
    is_pair = lower.stop == upper.start and HORN_SHARE < lower.power / upper.power < 1 / HORN_SHARE
    return is_pair and -lower.lean > HORN_LEAN < upper.lean


def _twins(lobes: list[Lobe], centre: float) -> list[tuple[Lobe, Lobe]]:
    """The pairs of lobes that mirror each other about a centre, from the inside out."""
    pairs = []
    for below in reversed([lobe for lobe in lobes if lobe.stop <= centre + 1]):
        for above in lobes:
            if above.start <= 2 * centre - below.centre < above.stop and above is not below:
                are_lines = below.is_line and above.is_line
                tolerance = 1 if are_lines else 1 + 0.25 * (above.stop - above.start)
                alike = max(above.power / below.power, below.power / above.power)
                placed = abs(above.centre + below.centre - 2 * centre) < tolerance
                if placed and alike < (LINE_TWINS if are_lines else HUMP_TWINS):
                    pairs.append((below, above))
    return pairs


def _sidebands(lobes: list[Lobe], centre: float, carrier: float, only_lines: bool = False) -> list[Lobe]:
    """The sidebands of a carrier. Humps must begin near it, or near the last pair; a tone's lines lie anywhere."""
    found: list[Lobe] = []
    reached, limit = centre, SIDEBAND_SHARE * carrier
    for below, above in _twins(lobes, centre):
        near = above.span[0] - reached < 1.5 * (above.span[1] - above.span[0]) + 2 and not only_lines
        if above.power < limit and (near or (above.is_line and below.is_line)):
            found += [below, above]
            reached = above.span[1]
            if not above.is_line:
                limit = min(limit, 1.5 * above.power)  # a programme's spectrum falls outwards; the next is a neighbour
    return found


def _lines_of_a_tone(seed: Lobe, lines: list[Lobe]) -> list[Lobe]:
    """The evenly spaced lines of modulation by a tone. A row of carriers is not symmetric."""
    away = np.array([line.centre - seed.centre for line in lines])
    for spacing in np.sort(np.abs(away))[1:3]:
        teeth = np.rint(away / spacing)
        on_grid = np.flatnonzero(np.abs(away - teeth * spacing) < 0.3 + 0.05 * np.abs(teeth))
        # Only as far as the comb goes on with no long break.
        runs = np.split(on_grid, np.flatnonzero(np.diff(teeth[on_grid]) > 4) + 1)
        comb = next([lines[index] for index in run] for run in runs if lines.index(seed) in run)
        powers = np.array([line.power for line in comb])
        middle = float(powers @ [line.centre for line in comb] / powers.sum())
        twinned = sum(below.power + above.power for below, above in _twins(comb, middle))
        twinned += sum(line.power for line in comb if abs(line.centre - middle) < 1)
        if len(comb) >= 3 and twinned > 0.95 * powers.sum() and powers.min() < SIDEBAND_SHARE * powers.max():
            return comb
    return []


def _touches(inner: Lobe, outer: Lobe, width: float, power: float) -> bool:
    """Whether a lobe leans on the edge of a group of this width and power, whose last lobe is `inner`."""
    if max(outer.start - inner.stop, inner.start - outer.stop) > 2 + TOUCHING * 2 * max(
        width, outer.stop - outer.start
    ):
        return False
    if _are_horns(*sorted([inner, outer], key=lambda lobe: lobe.start)):
        return True
    gap = max(outer.span[0] - inner.span[1], inner.span[0] - outer.span[1])
    own = outer.span[1] - outer.span[0]
    if outer.power < SUBORDINATE * power and own < SIDELOBE_WIDTH * width:
        return gap <= 1 + 3 * TOUCHING * width
    return gap <= 1 + TOUCHING * min(width, own)


def joined_to(seed: Lobe, lobes: list[Lobe], dc: tuple[float, float]) -> list[Lobe]:
    """The seed and the lobes that belong with it. `dc` is the place and power of a carrier that was taken out."""
    if len(lobes) == 1:
        return lobes
    group = [seed]
    if seed.is_line:
        group += _sidebands(lobes, seed.centre, seed.power)
        if len(lines := [lobe for lobe in lobes if lobe.stop - lobe.start < TOOTH_BINS and lobe.is_line] or [seed]) > 2:
            group += _lines_of_a_tone(seed, lines) if seed in lines else []
        if seed in (around_dc := _sidebands(lobes, *dc, only_lines=True)):
            group += around_dc
    first, last = min(map(lobes.index, group)), max(map(lobes.index, group))
    power = sum(lobe.power for lobe in set(group))
    width = lobes[last].span[1] - lobes[first].span[0]
    for _ in lobes:
        for inner, outer in (first, first - 1), (last, last + 1):
            if 0 <= outer < len(lobes) and _touches(lobes[inner], lobes[outer], width, power):
                first, last = min(first, outer), max(last, outer)
                if lobes[outer].power > SUBORDINATE * power:
                    width = lobes[last].span[1] - lobes[first].span[0]
                power += lobes[outer].power
                group.append(lobes[outer])
                break
        else:
            break
    return list(dict.fromkeys(group))
