"""Whether two boxes are one transmitter's: the tones of FSK, a carrier's sidebands, or an image or harmonic."""

from collections.abc import Mapping
from enum import Enum, auto

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import MINOR_SHARE, Band
from abrnet.signals.box import Box
from abrnet.signals.plan import Plan
from abrnet.signals.spectrogram import Spectrogram

IMAGE_SHARE = 10**-1.9  # of a signal's power; no usable receiver's I/Q image is stronger
HARMONIC_SHARE = 0.25  # the third harmonic of the hardest clipping has a ninth
HARMONICS = (-3, 5, -7, 9, -11, 13, -15, 3, -5, -1, 2, -2)  # multiples of the offset, at which clipping puts copies
WITHIN = 0.8  # of a box's time lies within another's, for it to be part of that
NEAR = 1.5  # sums of two widths, between centres; sidebands are no further apart
MOST_FRAMES, LEAST_FRAMES = 1024, 10
SIGMAS = 4.5
IN_STEP = 0.4  # rank correlation of changes in power; a sidelobe under a neighbour ties the two by less
IN_TURN = -0.13  # the same for the tones of FSK; nothing else makes it negative
SLOWLY_IN_TURN = -0.6  # correlation of the powers themselves, for tones that change only now and then


class Kin(Enum):
    NONE = auto()
    PART = auto()  # widens the signal's band
    ARTEFACT = auto()  # comes from the signal, and is not part of it


def _stop(box: Box, now: int) -> int:
    return now if box.is_open else box.stop


def _centred(outer: Band, inner: Band) -> bool:
    return abs(wrap(outer.centre - inner.centre)) < 0.15 * outer.width


def _ranks(values: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(values))
    ranks[values.argsort()] = np.arange(len(values))
    return ranks


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-300))


class Kinship:
    def __init__(self, spectrograms: Mapping[int, Spectrogram], plan: Plan) -> None:
        self._spectrograms, self._plan = spectrograms, plan

    def of(self, stronger: Box, weaker: Box, now: int, is_clipped: bool, is_next: bool) -> Kin:
        """What the weaker box is to the stronger. `is_next` says that no other signal lies between them."""
        start, stop = max(stronger.start, weaker.start), min(_stop(stronger, now), _stop(weaker, now))
        main, other = stronger.band, weaker.band
        slack = 2 * self._plan.size_for(min(main.width, other.width), 4)
        shared = stop - start + slack
        is_within = shared >= WITHIN * (_stop(weaker, now) - weaker.start)
        is_around = shared >= WITHIN * (_stop(stronger, now) - stronger.start)
        if stop <= start - slack or not (is_within or is_around):
            return Kin.NONE
        share, gap = other.power / main.power, stronger.gap_to(other)
        is_minor = other.power < MINOR_SHARE * (main.power - main.carrier) and not main.is_line
        narrow, wide = sorted((main, other), key=lambda band: band.width)
        if gap < -narrow.width / 2:
            if wide.width < 3 * narrow.width or (_centred(wide, narrow) and is_within):
                return Kin.ARTEFACT if is_minor else Kin.PART
            return Kin.ARTEFACT if is_within and is_around else Kin.NONE
        if is_within and is_minor and not other.is_line and gap < 0.25 * main.width and other.peak < 0.05 * main.peak:
            return Kin.ARTEFACT
        if is_within and share < (HARMONIC_SHARE if is_clipped else IMAGE_SHARE):
            for multiple in HARMONICS if is_clipped else (-1,):
                if abs(wrap(other.centre - multiple * main.centre)) < max(other.width, abs(multiple) * main.width) / 2:
                    return Kin.ARTEFACT
        slack += (stop - start) // 50
        together = abs(stronger.start - weaker.start) <= slack and abs(stronger.stop - weaker.stop) <= slack
        if together and stronger.start > 0 and share < (HARMONIC_SHARE if is_clipped else IMAGE_SHARE):
            return Kin.ARTEFACT
        if not is_next and share > MINOR_SHARE:
            return Kin.NONE
        return self._by_power(main, other, start, stop, is_within, is_minor)

    def _by_power(self, main: Band, other: Band, start: int, stop: int, is_within: bool, is_minor: bool) -> Kin:
        """The tones of FSK take turns, and sidebands and artefacts rise and fall with their signal."""
        distance = abs(wrap(main.centre - other.centre))
        # Frames just long enough to keep the two apart.
        spectrogram = self._spectrograms[self._plan.size_for(distance - (main.width + other.width) / 4, 3)]
        first, last = spectrogram.held(start, stop)
        first = max(first, last - MOST_FRAMES)
        if last - first < LEAST_FRAMES:
            return Kin.NONE
        powers = []
        for band in main, other:
            bins = spectrogram.bins(band.centre - band.width / 4, band.centre + band.width / 4)
            powers.append(spectrogram.read(first, last, *bins).sum(axis=1, dtype=np.float64))
        # By ranks, so that one click across the whole band does not tie everything in it.
        changes = _correlation(*(_ranks(np.diff(power)) for power in powers))
        by_chance = SIGMAS / (last - first) ** 0.5
        is_comparable = other.power > MINOR_SHARE * main.power
        if is_comparable and changes < min(IN_TURN, -by_chance):
            return Kin.PART
        if is_comparable and _correlation(*powers) < min(SLOWLY_IN_TURN, -0.7 * by_chance):
            turns = np.count_nonzero(np.diff(powers[0] > powers[1]))
            return Kin.PART if turns >= 3 else Kin.NONE
        if changes > max(IN_STEP, by_chance) and is_within:
            if distance < NEAR * (main.width + other.width) and not is_minor:
                return Kin.PART
            return Kin.ARTEFACT if other.power < HARMONIC_SHARE * main.power else Kin.NONE
        return Kin.NONE
