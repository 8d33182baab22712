"""Whether two boxes are one transmitter's: the tones of FSK, a carrier's sidebands, or an image or harmonic."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import TypeVar

import numpy as np

from abrnet.dsp.spectrum import wrap
from abrnet.signals.bands import MINOR_SHARE, Band
from abrnet.signals.box import DROWNED, Box
from abrnet.signals.coupling import BINS_APART, BINS_CLEAR, Coupling, powers_in
from abrnet.signals.frames import KEYED
from abrnet.signals.hits import SKIRT_MARGIN
from abrnet.signals.lobes import SIDELOBE_WIDTH, TOUCHING
from abrnet.signals.outline import BACKGROUND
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
SIGMAS = 4.5  # chance passes this once in 150,000 pairs
SIGMAS_TOGETHER = 2.3  # for boxes that start and stop together, which are likely one already

AnyBox = TypeVar("AnyBox", bound=Box)


class Kin(Enum):
    PART = auto()  # widens the signal's band
    SAME = auto()  # was outlined twice, once for only part of its time
    PULSE = auto()  # lengthens it
    ARTEFACT = auto()  # comes from the signal, and is not part of it


def _stop(box: Box, now: int) -> int:
    return now if box.is_open else box.stop


def _lies_between(band: Band, one: Band, other: Band) -> bool:
    """Whether its centre does. A piece of either, from another time, does not."""
    near, far = wrap(band.centre - one.centre), wrap(other.centre - one.centre)
    return bool(near * far > 0 and one.width / 2 < abs(near) < abs(far) - other.width / 2)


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
    if other.power > DROWNED * main.power:
        return False
    distance = abs(wrap(other.centre - main.centre))
    if other.is_line and distance < main.last_tooth:
        return True
    density = main.skirt.at(np.array(distance)) if main.skirt else 0
    return bool(other.power < SKIRT_MARGIN * density * max(other.width, GATHERED * main.main_lobe))


class _Pair:
    """How a weaker box lies to a stronger one. `slack` is the samples by which their edges are uncertain."""

    def __init__(self, stronger: Box, weaker: Box, now: int, slack: int) -> None:
        self.stronger, self.weaker, self.slack = stronger, weaker, slack
        self.main, self.other = main, other = stronger.band, weaker.band
        self.narrow, self.wide = (main, other) if main.width < other.width else (other, main)
        self.share, self.gap = other.power / main.power, stronger.gap_to(other)
        # A narrow artefact has a longer hang time than its signal, and so is still open when that has ended.
        stronger_stop, weaker_stop = _stop(stronger, now), _stop(weaker, now) if stronger.is_open else weaker.stop
        self.start = max(stronger.start, weaker.start)
        self.shared = min(stronger_stop, weaker_stop) - self.start
        self.is_within = self.shared + slack >= WITHIN * (weaker_stop - weaker.start)
        self.is_around = self.shared + slack >= WITHIN * (stronger_stop - stronger.start)
        apart = max(abs(stronger.start - weaker.start), abs(stronger.stop - weaker.stop))
        self.has_same_edges = apart <= slack + TOGETHER * self.shared
        self.is_comparable, self.is_in_one_band = self.share > MINOR_SHARE, self.gap < -self.narrow.width / 2
        self.is_minor = other.power < MINOR_SHARE * (main.power - main.carrier) and not main.is_line

    @property
    def is_together(self) -> bool:
        """All that was on before the stream began only seems to start together."""
        return self.has_same_edges and self.stronger.start > 0

    def is_one_sweep(self) -> bool:
        """A slow sweep leaves one box as it enters the next."""
        follows_on = abs(self.shared) <= 2 * self.slack and self.gap < TOUCHING * self.wide.width
        return follows_on and self.share * SAME_POWER > 1 and self.wide.width < SWEPT_WIDTHS * self.narrow.width

    def is_outer_pulse(self) -> bool:
        """A signal's first or last pulse can fall between the long frames in which the rest was timed."""
        if not (self.is_in_one_band and self.is_comparable):
            return False
        pulse, train = sorted([self.stronger, self.weaker], key=lambda box: box.length)
        beyond = max(train.start - pulse.start, pulse.stop - train.stop)
        is_brief = pulse.band.is_line and 0 < beyond < train.hang / 4 > pulse.length
        return is_brief and bool(train.band.carrier)

    def is_in_glare(self) -> bool:
        other = self.other
        is_carrier = other.is_line and not other.comb_size
        return self.share < DROWNED and other.power < GLARE_SNR * other.noise * other.width and not is_carrier

    def is_sidelobe(self) -> bool:
        """What is as wide as the signal is the next channel, unless the two were seen to start together."""
        main, other = self.main, self.other
        is_on_skirt = self.gap < ON_SKIRT * main.width and other.peak < SKIRT_LEVEL * main.peak and not other.is_line
        may_be_own = self.is_together or other.width < SIDELOBE_WIDTH * main.width
        return self.is_minor and is_on_skirt and self.has_same_edges and may_be_own

    def is_splash(self) -> bool:
        main, other = self.main, self.other
        is_brief = self.is_within and not self.is_around and self.shared * other.width < SPLASH_SYMBOLS
        return is_brief and self.gap < 2 * ON_SKIRT * main.width and other.width < main.width

    def is_receivers_copy(self, is_clipped: bool) -> bool:
        other = self.other
        if not self.is_within or self.share >= (HARMONIC_SHARE if is_clipped else IMAGE_SHARE):
            return False
        may_be_copy = is_clipped or self.is_around or other.power < PLAIN_SNR * other.noise * other.width
        return self.is_together or (may_be_copy and _is_copy(self.main, other, is_clipped))

    def kin_in_one_band(self) -> Kin | None:
        narrow, wide = self.narrow, self.wide
        if self.main.width > BACKGROUND > ALIKE * self.other.width and self.share > OUTWEIGHS:
            return None  # the wide outline has taken in the signal
        is_alike, is_coeval = wide.width < ALIKE * narrow.width, self.is_within and self.is_around
        is_centred = abs(wrap(wide.centre - narrow.centre)) < CENTRED * wide.width
        is_centred &= wide.width < BACKGROUND or bool(narrow.carrier)
        if self.stronger.is_joined and wide is self.main and self.is_within and self.is_comparable:
            return Kin.ARTEFACT  # a piece of one of its tones
        if narrow.is_sweeping and (self.is_within if narrow is self.other else self.is_around) and not is_coeval:
            return Kin.SAME  # a piece of one sweep
        if is_alike and not is_coeval:
            return Kin.SAME if self.is_within or self.is_comparable else None
        if is_alike or (is_centred and self.is_within):
            return Kin.ARTEFACT if self.is_minor else Kin.PART
        return Kin.ARTEFACT if is_coeval else None


class Kinship:
    def __init__(self, spectrograms: Mapping[int, Spectrogram], plan: Plan) -> None:
        self._spectrograms, self._plan = spectrograms, plan

    def slack(self, band: Band) -> int:
        """The samples by which the edges of a box in this band are uncertain."""
        return 2 * self._plan.size_for(band.width, 4)

    def relatives(self, box: Box, others: Sequence[AnyBox], now: int, is_clipped: bool) -> Iterator[tuple[AnyBox, Kin]]:
        """Each of the others that is kin to the box, from the nearest on."""
        passed: list[Box] = []  # those nearer that are no sidelobes of the box
        for other in sorted(others, key=lambda other: abs(wrap(other.band.centre - box.band.centre))):
            stronger, weaker = (other, box) if other.band.power >= box.band.power else (box, other)
            pair = _Pair(stronger, weaker, now, max(self.slack(box.band), self.slack(other.band)))
            is_next = not any(_lies_between(nearer.band, box.band, other.band) for nearer in passed)
            if kin := self._of(pair, is_clipped, is_next):
                yield other, kin
            if other.band.power > MINOR_SHARE * box.band.power:
                passed.append(other)

    def _of(self, pair: _Pair, is_clipped: bool, is_next: bool) -> Kin | None:
        """What the weaker box is to the stronger. `is_next` says that no other signal lies between them."""
        main, other, is_comparable = pair.main, pair.other, pair.is_comparable
        if pair.is_outer_pulse():
            return Kin.PULSE
        if not (pair.is_within or pair.is_around):
            return Kin.PART if pair.is_one_sweep() else None
        if pair.share < DROWNED and not pair.is_within:
            return Kin.ARTEFACT if pair.is_in_glare() and is_clipped else None  # so faint a harmonic cannot be timed
        if pair.is_within and (pair.is_in_glare() or _is_in_skirt(main, other)):
            return Kin.ARTEFACT
        if pair.is_within and not is_comparable and self._is_click(pair.stronger, pair.weaker):
            return Kin.ARTEFACT
        if pair.is_in_one_band:
            return pair.kin_in_one_band()
        if pair.is_sidelobe() or pair.is_splash():
            return Kin.ARTEFACT
        if is_comparable and pair.is_together and pair.gap < LOBE_GAP * pair.wide.width:
            return Kin.PART
        if pair.is_receivers_copy(is_clipped):
            return Kin.ARTEFACT
        may_be_tone = is_comparable and is_next and pair.gap < FURTHEST_TONE * (main.width + other.width)
        return self._by_coupling(pair, is_next) if may_be_tone or (pair.is_within and not is_comparable) else None

    def _is_click(self, stronger: Box, weaker: Box) -> bool:
        """Whether the weaker box is short and wide, and lies at an edge of the stronger's keying."""
        main, length = stronger.band, weaker.length
        if weaker.band.width < 2 * main.main_lobe or length * main.main_lobe > CLICK_SYMBOLS:
            return False
        spectrogram = self._spectrograms[self._plan.sizes[0]]
        frames = spectrogram.held(weaker.start - 2 * spectrogram.size, weaker.stop + 2 * spectrogram.size)
        power = spectrogram.read(*frames, *spectrogram.bins(main.low, main.high)).sum(axis=1)
        return len(power) > 1 and power.min() < KEYED * power.max()

    def _by_coupling(self, pair: _Pair, is_next: bool) -> Kin | None:
        main, other = pair.main, pair.other
        heard = pair.start, min(pair.start + pair.shared, max(pair.stronger.stop, pair.weaker.stop))
        bins = BINS_APART if is_next else BINS_CLEAR
        if not (powers := powers_in(self._spectrograms, self._plan, (main, other), heard, bins)):
            return None
        coupling = Coupling(powers, SIGMAS_TOGETHER if pair.is_together else SIGMAS)
        if pair.is_comparable and coupling.is_in_turn:
            return Kin.PART
        if not (coupling.is_in_step and pair.is_within):
            return None
        if abs(wrap(main.centre - other.centre)) < NEAR * (main.width + other.width) and not pair.is_minor:
            return Kin.PART
        return Kin.ARTEFACT if pair.share < HARMONIC_SHARE else None
