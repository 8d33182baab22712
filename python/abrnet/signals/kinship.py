"""Whether two boxes are one transmitter's: the tones of FSK, a carrier's sidebands, or an image or harmonic."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import TypeVar

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import MINOR_SHARE, Band
from abrnet.signals.box import DROWNED, Box
from abrnet.signals.floor import Spectrum
from abrnet.signals.hits import SKIRT_MARGIN
from abrnet.signals.lobes import TOUCHING
from abrnet.signals.outline import BACKGROUND, KEYED
from abrnet.signals.passband import OUTWEIGHS
from abrnet.signals.plan import Plan
from abrnet.signals.spectrogram import Spectrogram

IMAGE_SHARE = 10**-1.9  # of a signal's power; no usable receiver's I/Q image is stronger
IMAGE_DENSITY = 0.1  # of its density; that allows for peaks that are measured in other frames
HARMONIC_SHARE = 0.25  # the third harmonic of the hardest clipping has a ninth
HARMONICS = (-3, 5, -7, 9, -11, 13, -15, 3, -5, -1, 2, -2)  # multiples of the offset, at which clipping puts copies
WITHIN = 0.8  # of a box's time lies within another's, for it to be part of that
TOGETHER = 0.02  # of their length; boxes whose edges are so close start and stop together
CENTRED = 0.15  # of the wider band's width, between the two centres
ALIKE = 3  # times; overlapping bands whose widths differ by less are one signal
ON_SKIRT, SKIRT_LEVEL = 0.25, 0.05  # of a signal's width and density: a hump so near and so low lies on its skirt
SPLASH_SYMBOLS = 150  # a shorter hump beside a signal is a splash of it, as at the peaks of FM
LOBE_GAP = 0.35  # of a width; boxes that start and stop together and are no further apart are lobes of one signal
NEAR = 1.5  # sums of two widths, between centres; sidebands are no further apart
FURTHEST_TONE = 20  # sums of two widths, between centres; wide FSK's index is no higher
GLARE_SNR = 3  # a fainter hump, beside a far stronger signal, is what is left of that signal's skirts
PLAIN_SNR = 10  # so strong an image would be seen for as long as its signal
GATHERED = 0.1  # of a signal's main lobe; one line may hold the power of so much of its skirt
FAINTEST_TOOTH = 0.001  # of a comb's power; its outer teeth are everywhere in the band at this level
SAME_POWER = 1.6  # times; one transmitter's power differs by less as it sweeps
SWEPT_WIDTHS = 8  # times; the boxes of one sweep differ by less in width
CLICK_SYMBOLS = 24  # of the signal that makes them; clicks that are so close together are seen as one
MOST_FRAMES, LEAST_FRAMES = 1024, 10  # in a correlation
SIGMAS = 4.5  # chance passes this once in 150,000 pairs
SIGMAS_TOGETHER = 2.3  # for boxes that start and stop together, which are likely one already
IN_STEP = 0.4  # rank correlation of changes in power; a sidelobe under a neighbour ties the two by less
IN_TURN = -0.13  # the same for the tones of FSK; nothing else makes it negative
SLOWLY_IN_TURN = -0.6  # correlation of the powers themselves, for tones that change only now and then
LEAST_TURNS = 3  # fewer are a call and its answer

AnyBox = TypeVar("AnyBox", bound=Box)


class Kin(Enum):
    PART = auto()  # widens the signal's band
    SAME = auto()  # was outlined twice, once for only part of its time
    ARTEFACT = auto()  # comes from the signal, and is not part of it


def _stop(box: Box, now: int) -> int:
    return now if box.is_open else box.stop


def _ranks(values: Spectrum) -> Spectrum:
    ranks = np.empty(len(values))
    ranks[values.argsort()] = np.arange(len(values))
    return ranks


def _correlation(first: Spectrum, second: Spectrum) -> float:
    first, second = first - first.sum() / len(first), second - second.sum() / len(second)
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-300))


def _is_copy(main: Band, other: Band, is_clipped: bool) -> bool:
    """Whether a band lies where the receiver would put an image or a harmonic."""
    if is_clipped:
        return any(
            abs(wrap(other.centre - n * main.centre)) < max(other.width, abs(n) * main.width) / 2 for n in HARMONICS
        )
    # A line's density depends on the frames, and so tells nothing.
    is_as_faint = bool(main.carrier or main.comb_size) or other.peak < IMAGE_DENSITY * main.peak
    return is_as_faint and abs(wrap(other.centre + main.centre)) < other.width / 2


def _is_in_skirt(main: Band, other: Band) -> bool:
    """Whether a band holds no more than the skirt round it, which a signal that repeats gathers into lines."""
    if main.comb_size and other.power < FAINTEST_TOOTH * main.power:
        return True
    if main.skirt is None or other.power > DROWNED * main.power:
        return False
    density = main.skirt.at(np.array(abs(wrap(other.centre - main.centre))))
    return bool(other.power < SKIRT_MARGIN * density * max(other.width, GATHERED * main.main_lobe))


class Kinship:
    def __init__(self, spectrograms: Mapping[int, Spectrogram], plan: Plan) -> None:
        self._spectrograms, self._plan = spectrograms, plan

    def slack(self, band: Band) -> int:
        """The samples by which the edges of a box in this band are uncertain."""
        return 2 * self._plan.size_for(band.width, 4)

    def relatives(self, box: Box, others: Sequence[AnyBox], now: int, is_clipped: bool) -> Iterator[tuple[AnyBox, Kin]]:
        """Each of the others that is kin to the box, from the nearest on."""
        passed = set()  # the sides on which a comparable signal lies nearer
        for other in sorted(others, key=lambda other: abs(wrap(other.band.centre - box.band.centre))):
            stronger, weaker = (other, box) if other.band.power >= box.band.power else (box, other)
            side = wrap(other.band.centre - box.band.centre) > 0
            if kin := self._of(stronger, weaker, now, is_clipped, side not in passed):
                yield other, kin
            if weaker.band.power > MINOR_SHARE * stronger.band.power:
                passed.add(side)

    def _of(self, stronger: Box, weaker: Box, now: int, is_clipped: bool, is_next: bool) -> Kin | None:
        """What the weaker box is to the stronger. `is_next` says that no other signal lies between them."""
        main, other = stronger.band, weaker.band
        # A narrow artefact has a longer hang time than its signal, and so is still open when that has ended.
        weaker_stop = _stop(weaker, now) if stronger.is_open else weaker.stop
        start, stop = max(stronger.start, weaker.start), min(_stop(stronger, now), weaker_stop)
        narrow, wide = (main, other) if main.width < other.width else (other, main)
        slack, share, gap = self.slack(narrow), other.power / main.power, stronger.gap_to(other)
        is_within = stop - start + slack >= WITHIN * (weaker_stop - weaker.start)
        is_around = stop - start + slack >= WITHIN * (_stop(stronger, now) - stronger.start)
        if not (is_within or is_around):
            # A slow sweep leaves one box as it enters the next.
            sweeps_on = abs(stop - start) <= 2 * slack and gap < TOUCHING * wide.width and share * SAME_POWER > 1
            return Kin.PART if sweeps_on and wide.width < SWEPT_WIDTHS * narrow.width else None
        is_carrier = other.is_line and not other.comb_size
        is_in_glare = share < DROWNED and other.power < GLARE_SNR * other.noise * other.width and not is_carrier
        if share < DROWNED and not is_within:
            return Kin.ARTEFACT if is_in_glare and is_clipped else None  # so faint a harmonic cannot be timed
        if is_within and (
            is_in_glare or _is_in_skirt(main, other) or (share < MINOR_SHARE and self._is_click(stronger, weaker))
        ):
            return Kin.ARTEFACT
        is_minor = other.power < MINOR_SHARE * (main.power - main.carrier) and not main.is_line
        if gap < -narrow.width / 2:
            if main.width > BACKGROUND > ALIKE * other.width and share > OUTWEIGHS:
                return None  # the wide outline has taken in the signal
            is_centred = abs(wrap(wide.centre - narrow.centre)) < CENTRED * wide.width
            is_centred &= wide.width < BACKGROUND or bool(narrow.carrier)
            if wide.width < ALIKE * narrow.width and not (is_within and is_around):
                return Kin.SAME if is_within or share > MINOR_SHARE else None
            if wide.width < ALIKE * narrow.width or (is_centred and is_within):
                return Kin.ARTEFACT if is_minor else Kin.PART
            return Kin.ARTEFACT if is_within and is_around else None
        is_on_skirt = gap < ON_SKIRT * main.width and other.peak < SKIRT_LEVEL * main.peak and not other.is_line
        apart = max(abs(stronger.start - weaker.start), abs(stronger.stop - weaker.stop))
        is_together = apart <= slack + TOGETHER * (stop - start)
        is_splash = is_within and gap < 2 * ON_SKIRT * main.width and (stop - start) * other.width < SPLASH_SYMBOLS
        if (is_minor and is_on_skirt and is_together) or (is_splash and other.width < main.width and not is_around):
            return Kin.ARTEFACT
        is_together &= stronger.start > 0  # all that was on before the stream began seems to start together
        if is_together and gap < LOBE_GAP * wide.width and share > MINOR_SHARE:
            return Kin.PART
        is_faint = share < (HARMONIC_SHARE if is_clipped else IMAGE_SHARE)
        may_be_copy = is_clipped or is_around or other.power < PLAIN_SNR * other.noise * other.width
        if is_within and is_faint and (is_together or (may_be_copy and _is_copy(main, other, is_clipped))):
            return Kin.ARTEFACT
        if share > MINOR_SHARE and not (is_next and gap < FURTHEST_TONE * (main.width + other.width)):
            return None
        if share <= MINOR_SHARE and not is_within:
            return None
        return self._by_power(main, other, start, stop, SIGMAS_TOGETHER if is_together else SIGMAS, is_within, is_minor)

    def _is_click(self, stronger: Box, weaker: Box) -> bool:
        """Whether the weaker box is short and wide, and lies at an edge of the stronger's keying."""
        main, length = stronger.band, weaker.stop - weaker.start
        if weaker.band.width < 2 * main.main_lobe or length * main.main_lobe > CLICK_SYMBOLS:
            return False
        spectrogram = self._spectrograms[self._plan.sizes[0]]
        frames = spectrogram.held(weaker.start - 2 * spectrogram.size, weaker.stop + 2 * spectrogram.size)
        power = spectrogram.read(*frames, *spectrogram.bins(main.low, main.high)).sum(axis=1)
        return len(power) > 1 and power.min() < KEYED * power.max()

    def _by_power(
        self, main: Band, other: Band, start: int, stop: int, sigmas: float, is_within: bool, is_minor: bool
    ) -> Kin | None:
        """The tones of FSK take turns, and sidebands and artefacts rise and fall with their signal."""
        distance = abs(wrap(main.centre - other.centre))
        # Frames just long enough to keep the two apart.
        spectrogram = self._spectrograms[self._plan.size_for(distance - (main.width + other.width) / 4, 3)]
        first, last = spectrogram.held(start, stop)
        first = max(first, last - MOST_FRAMES)
        if last - first < LEAST_FRAMES:
            return None
        powers = []
        for band in main, other:
            low, high = spectrogram.bins(band.centre - band.width / 4, band.centre + band.width / 4)
            powers.append((spectrogram.read(first, last, low, high) @ np.ones(high - low, np.float32)).astype(float))
        # By ranks, so that one click across the whole band does not tie everything in it.
        changes = _correlation(*(_ranks(power[1:] - power[:-1]) for power in powers))
        by_chance = sigmas / (last - first) ** 0.5
        if other.power > MINOR_SHARE * main.power:
            if changes < min(IN_TURN, -by_chance):
                return Kin.PART
            if _correlation(*powers) < min(SLOWLY_IN_TURN, -0.7 * by_chance):
                return Kin.PART if np.count_nonzero(np.diff(powers[0] > powers[1])) >= LEAST_TURNS else None
        if changes > max(IN_STEP, by_chance) and is_within:
            if distance < NEAR * (main.width + other.width) and not is_minor:
                return Kin.PART
            return Kin.ARTEFACT if other.power < HARMONIC_SHARE * main.power else None
        return None
