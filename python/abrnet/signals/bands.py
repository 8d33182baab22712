"""Tell where one signal's band ends, in the mean spectrum of the time for which it was on the air."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from abrnet.dsp.spectrum import HANN_SPREAD, chance_ratio, quantile_edges, wrap
from abrnet.signals.comb import MOST_MISSING, comb_through
from abrnet.signals.floor import DYNAMIC_RANGE, Spectrum
from abrnet.signals.lobes import CONTAINED, FAINT_SIDEBANDS, SIDELOBE_WIDTH, Lobe, joined_to

LEAST_RATIO = 1.5  # to the floor, for a bin to be part of a signal
SMOOTH_ENOUGH = 12  # independent values in a mean, so that chance makes no valleys
LINE_BINS = 5  # a line is no wider, under a Hann window
NOTCH_BINS = 3  # a narrower dip, such as OFDM's at its centre, is no gap between channels
VALLEY = 0.1  # of the lower of two peaks, above the floor; a deeper dip between them parts two lobes
MINOR_SHARE = 0.08  # a lobe this much weaker than its signal, such as a sidelobe, does not widen the band
MOST_SIDEBANDS = 8  # times the core, by which sidebands widen the main lobe
STEADY_FRAMES = 32  # fewer cannot tell sidebands from clicks
MAIN_LOBE = 0.9  # of that power lies within about the symbol rate
CORE = 0.95  # of a signal's power, carrier and all
EDGE_CLICKS = 0.15  # of one frame's power, which a bare carrier's start and end spill beside it
TAILS = 1.0  # main lobes on each side; what lies further off is the splatter of hard keying
FAR_STEPS = np.arange(1, 17) / 16  # of the way from the last measured distance to half the rate, in equal ratios
UNRESOLVED = 2  # bins between the lines of a comb, at which they merge into its outline
PEDESTAL_STEP = 6  # times, from the floor to a pedestal and again to the signal on it
PEDESTAL_SHARE, PEDESTAL_RIPPLE = 0.4, 1.5  # of a lobe's width is flat within this ratio, where it is a pedestal
PEDESTAL_BINS = 40  # fewer cannot show that
CENTRED = 0.02  # of a lobe's width; a carrier so near its middle stands between its own sidebands
SKIRT_SNR = 10  # at its peak; a weaker signal's skirts lie under the noise
SKIRT_FROM = 0.5  # bandwidths from the centre
CHANNEL_RISE = 4  # times; a channel stands so far above the gap before it, and its top ripples by less
# No keying is harsher than rectangular pulses, whose sidelobes stay under power * symbol rate / (pi * distance)^2.
HARSHEST = 2 / np.pi**2  # twice that, since the rate is known only roughly


@dataclass
class Skirt:
    """The density that a signal spills outside its band: measured near it, and by the inverse square further off."""

    distances: Spectrum
    densities: Spectrum

    def at(self, distance: Spectrum) -> Spectrum:
        return np.interp(distance, self.distances, self.densities)

    def reaches(self, distance: float, density: float) -> bool:
        return bool(self.densities[max(self.distances.searchsorted(distance) - 1, 0)] > density)


@dataclass
class Band:
    low: float
    high: float
    power: float  # above the floor
    noise: float  # the floor's density
    peak: float  # the highest density above the floor
    main_lobe: float  # its width
    carrier: float = 0.0  # the power of a line that has much of the whole
    is_line: bool = False
    core: float = 1.0  # its width, which for a signal with no carrier is the band's
    is_sweeping: bool = False
    comb_size: int = 0  # if it is a comb, the longest frames in which all of it can be seen
    last_tooth: float = 0.0  # how far from the centre the lines of a comb may lie: a little past the last that was seen
    skirt: Skirt | None = None
    pedestal: "Band | None" = None  # of noise, on which it stands
    centre: float = field(init=False)
    width: float = field(init=False)

    def __post_init__(self) -> None:
        self.centre, self.width = (self.low + self.high) / 2, self.high - self.low

    @property
    def holds_dc(self) -> bool:
        return self.low < 0 < self.high

    @property
    def symbol_rate(self) -> float:
        """Roughly. What has a carrier has two sidebands."""
        return self.main_lobe / 2 if self.carrier else self.main_lobe


def joined(first: Band, second: Band) -> Band:
    shift = first.centre + wrap(second.centre - first.centre) - second.centre
    low, high = min(first.low, second.low + shift), max(first.high, second.high + shift)
    power, peak = first.power + second.power, max(first.peak, second.peak)
    band = Band(low, high, power, first.noise, peak, high - low, first.carrier, skirt=first.skirt)
    band.comb_size, band.last_tooth = first.comb_size, first.last_tooth
    return band


def _span(frames: float, bins: int) -> int:
    """Over how many bins the mean of so many frames must be smoothed."""
    return 1 if frames >= SMOOTH_ENOUGH else min(int(SMOOTH_ENOUGH * HANN_SPREAD / frames), bins // 8) | 1


def _occupied(ratio: Spectrum, frames: float) -> tuple[Spectrum, NDArray[np.bool_]]:
    """The ratio to the floor, smoothed, and the bins at which it is more than chance."""
    span = _span(frames, len(ratio))
    averaged = frames * max(span / HANN_SPREAD, 1)
    smooth = ndimage.uniform_filter1d(ratio, span, mode="nearest") if span > 1 else ratio
    threshold = max(LEAST_RATIO, chance_ratio(averaged, 4))
    occupied = smooth > threshold
    # Weak signals show in a wider mean. Limiting what goes into it keeps a strong one from spreading.
    limited = np.minimum(smooth, threshold + 0.5)
    while threshold > LEAST_RATIO and 40 * span < len(ratio):
        span = 5 * span
        threshold = max(LEAST_RATIO, chance_ratio(frames * span / HANN_SPREAD, 4))
        occupied |= ndimage.uniform_filter1d(limited, span, mode="nearest") > threshold
    return smooth, occupied


def _cuts(levels: Spectrum) -> list[int]:
    """The deep valleys in a stretch of occupied bins."""
    if len(levels) < 2 * LINE_BINS or levels.min() > VALLEY * levels.max():
        return []
    slopes = np.diff(levels) > 0
    turns = np.flatnonzero(slopes[1:] != slopes[:-1]) + 1
    cuts, peak, trough, place = [], float(levels[0]), np.inf, 0
    for turn, level in zip([*turns.tolist(), len(levels) - 1], [*levels[turns].tolist(), levels[-1]], strict=True):
        if trough < VALLEY * min(peak, level):
            cuts.append(place)
            peak, trough = level, np.inf
        elif level > peak:
            peak, trough = level, np.inf
        elif level < trough:
            trough, place = level, turn
    return cuts


def _next_channel(levels: Spectrum, bins: int, noise: float) -> int:
    """The valley before the first hump that stays level for so many bins. Sidelobes are narrower, and skirts fall."""
    has_risen = levels > CHANNEL_RISE * np.maximum(np.minimum.accumulate(levels), noise / 2)
    if bins < LINE_BINS or np.count_nonzero(has_risen) < bins:
        return len(levels)
    lowest = ndimage.minimum_filter1d(levels * has_risen, bins, mode="constant")
    is_level = CHANNEL_RISE * lowest > ndimage.maximum_filter1d(levels, bins)
    return int(levels[: is_level.argmax()].argmin()) if is_level.any() else len(levels)


def _skirt(excess: Spectrum, centre: float, band: Band, size: int) -> Skirt | None:
    """Only what shows on both sides alike, and is no more than keying can make. The rest is a neighbour."""
    steps = np.arange(int(SKIRT_FROM * band.width * size) + 1, int(min(centre, len(excess) - centre)))
    if len(steps) < 2:
        return None
    distances = steps / size
    both = np.minimum(excess[(centre + steps).astype(int)], excess[(centre - steps).astype(int)])
    squares = (np.sin(np.pi * distances) / np.pi) ** 2
    both[_next_channel(both, int(SIDELOBE_WIDTH * band.main_lobe * size), band.noise) :] = 0
    too_high = both * squares > HARSHEST * band.power * band.main_lobe
    if too_high.any():
        both[max(int(too_high.argmax() - band.width * size / 4), 0) :] = 0
    if not both.any():
        return None
    outer = np.sort((both * squares)[len(steps) // 2 :])
    far = distances[-1] * (0.5 / distances[-1]) ** FAR_STEPS
    tail = 2 * outer[len(outer) // 2] * (np.pi / np.sin(np.pi * far)) ** 2
    return Skirt(np.concatenate([distances, far]), np.maximum.accumulate(np.concatenate([both, tail])[::-1])[::-1])


@dataclass
class MeanSpectrum:
    """Some bins of the mean of some frames."""

    density: Spectrum
    floor: Spectrum
    frames: int
    size: int  # of a frame
    first_bin: int
    dc_power: float  # which was taken out of it
    second: int  # in samples
    is_keyed: bool = False  # its strongest tone, whose clicks then lie beside it

    @property
    def clicks(self) -> float:
        """The share of a carrier's power that may lie beside it and yet be no sidebands."""
        return 1.0 if self.is_keyed else FAINT_SIDEBANDS + EDGE_CLICKS / self.frames


def band_at(spectrum: MeanSpectrum, near: slice, is_whole: bool = False) -> Band | None:
    """The band of the strongest signal in the bins `near`, or with `is_whole` of all that is there."""
    density, floor, size, first_bin = spectrum.density, spectrum.floor, spectrum.size, spectrum.first_bin
    smooth, occupied = _occupied(density / floor, spectrum.frames)
    raised = np.maximum((smooth - 1) * floor * occupied, 0)
    top = near.start + int(raised[near].argmax())
    if not occupied[top]:
        return None
    excess, clicks = density - floor, spectrum.clicks
    # Lines stand on the spectrum of FSK and of any message that repeats, and the dips between them part nothing.
    filled = np.where(occupied, ndimage.maximum_filter1d(raised, NOTCH_BINS), np.inf)
    continuum = ndimage.minimum_filter1d(filled, NOTCH_BINS + LINE_BINS + _span(spectrum.frames, len(floor)) - 2)
    lobes, edges = [], [0] * int(occupied[0]) + ((occupied[1:] != occupied[:-1]).nonzero()[0] + 1).tolist()
    edges += [len(occupied)] * int(occupied[-1])
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        bounds = [start, *(start + cut for cut in _cuts(continuum[start:stop])), stop]
        lobes += [Lobe(excess, low, high, clicks) for low, high in pairwise(bounds)]
    seed = next(lobe for lobe in lobes if lobe.start <= top < lobe.stop)
    if seed.power <= 0:
        return None
    is_am = seed.carrier and abs(top + 0.5 - (seed.start + seed.stop) / 2) < CENTRED * (seed.stop - seed.start)
    if not (is_whole or is_am) and (level := _pedestal(continuum[seed.start : seed.stop], floor[top])):
        return _on_pedestal(spectrum, near, seed, level)
    dc = (size // 2 - first_bin) % size + 0.5, spectrum.dc_power * size
    lobes = [lobe for lobe in lobes if lobe.power > 0]
    group = joined_to(seed, lobes, dc)
    if comb := comb_through(top, density, floor, size, spectrum.second):
        group += [lobe for lobe in lobes if comb.low < lobe.stop and lobe.start < comb.high and lobe not in group]
    if is_whole:
        group += [lobe for lobe in lobes if near.start < lobe.stop and lobe.start < near.stop and lobe not in group]
    band = _measured(group, spectrum, excess, raised)
    if comb:
        is_in_view = min(comb.low, len(floor) - comb.high) > MOST_MISSING * comb.spacing or len(floor) == size
        band.comb_size = size if is_in_view else int(UNRESOLVED * size / comb.spacing)
        band.last_tooth = ((comb.high - comb.low) / 2 + 2 * comb.spacing) / size
    return band


def _pedestal(continuum: Spectrum, floor: float) -> float:
    """The level of the flat noise on which a signal stands, as in a receiver's audio; or 0 if there is none."""
    if len(continuum) < PEDESTAL_BINS or (top := continuum.max()) < PEDESTAL_STEP**2 * floor:
        return 0
    level = np.partition(continuum, len(continuum) // 3)[len(continuum) // 3]
    is_flat, peak = (continuum > level / PEDESTAL_RIPPLE) & (continuum < level * PEDESTAL_RIPPLE), continuum.argmax()
    sides = np.count_nonzero(is_flat[:peak]) / len(is_flat), np.count_nonzero(is_flat[peak:]) / len(is_flat)
    is_pedestal = (
        PEDESTAL_STEP * floor < level < top / PEDESTAL_STEP and sum(sides) > PEDESTAL_SHARE and min(sides) > 0.05
    )
    return float(level) * is_pedestal


def _on_pedestal(spectrum: MeanSpectrum, near: slice, lobe: Lobe, level: float) -> Band | None:
    floor, bins = spectrum.floor.copy(), slice(lobe.start, lobe.stop)
    beside = spectrum.density[bins][spectrum.density[bins] < PEDESTAL_STEP * level]
    floor[bins] = level = max(float(np.median(beside)), level)
    if band := band_at(replace(spectrum, floor=floor), near):
        low, high = ((spectrum.first_bin + edge - 0.5) / spectrum.size - 0.5 for edge in (lobe.start, lobe.stop))
        band.pedestal = Band(low, high, level * (high - low), float(spectrum.floor[lobe.start]), level, high - low)
    return band


def _measured(group: list[Lobe], spectrum: MeanSpectrum, excess: Spectrum, smooth: Spectrum) -> Band:
    floor, size, first = spectrum.floor, spectrum.size, spectrum.first_bin
    strongest = max(lobe.body_power for lobe in group)
    majors = [lobe for lobe in group if lobe.power >= MINOR_SHARE * strongest]
    start, stop = min(lobe.start for lobe in majors), max(lobe.stop for lobe in majors)
    whole = Lobe(excess, start, stop, spectrum.clicks) if len(majors) > 1 else majors[0]
    if whole.power <= 0:
        whole = majors[0]
    low, high = (whole.start + edge for edge in quantile_edges(whole.body, CONTAINED))
    inner_low, inner_high = (whole.start + edge for edge in quantile_edges(whole.body, MAIN_LOBE))
    tail = TAILS * (inner_high - inner_low)
    low, high = max(low, inner_low - tail), min(high, inner_high + tail)
    main_lobe, core = max(inner_high - inner_low, 2) / size, (high - low) / size
    if whole.carrier:
        core_low, core_high = quantile_edges(whole.excess, CORE)
        core = max(core_high - core_low, 2) / size
        # In a few frames, a pulse's clicks cannot be told from sidebands, and would make it seem fast.
        main_lobe = min(main_lobe, core * (MOST_SIDEBANDS if spectrum.frames >= STEADY_FRAMES else 1))
    is_line = whole.is_line and high - low < 8
    if is_line:
        low, high = whole.centre - 2, whole.centre + 2
    lower, upper = ((first + edge - 0.5) / size - 0.5 for edge in (low, high))
    noise, peak = float(floor[start:stop].mean()), float(smooth[start:stop].max())
    band = Band(lower, upper, whole.power / size, noise, peak, main_lobe, whole.carrier / size, is_line, core)
    if peak > SKIRT_SNR * noise:
        band.skirt = _skirt(smooth, (low + high) / 2, band, size)
    return band


def wide_band(level: Spectrum, low: float, high: float) -> Band:
    """The floor has followed the flanks of so wide a band, so the true floor is sought outside it."""
    count = len(level)
    start, stop = round((low + 0.5) * count), round((high + 0.5) * count)
    shift = (start + stop - count) // 2  # puts the band in the middle, wherever it wraps
    level, start, stop = np.roll(level, -shift), max(start - shift, 0), min(stop - shift, count)
    top = float(np.median(level[start:stop]))

    def widened(edge: float) -> slice:
        ended = np.flatnonzero(level < edge)
        return slice(ended[ended < start].max(initial=-1) + 1, ended[ended >= stop].min(initial=count))

    outside = np.delete(level, widened(top / 5))
    noise = min(top / 2, float(np.quantile(outside, 0.25) if len(outside) > count / 20 else level.min()))
    noise = max(noise, DYNAMIC_RANGE * float(level.max()))
    inside = widened(max(1.3 * noise, 0.02 * top))
    excess = level[inside] - noise
    first, last = (inside.start + edge for edge in quantile_edges(excess, CONTAINED))
    lower, upper = (shift + first) / count - 0.5, (shift + last) / count - 0.5
    band = Band(lower, upper, float(excess.sum()) / count, noise, float(excess.max()), upper - lower)
    if band.peak > SKIRT_SNR * noise:
        # A message that repeats gathers its skirts into lines, with gaps between them.
        filled = ndimage.maximum_filter1d(np.maximum(level - noise, 0), count // 64 | 1)
        band.skirt = _skirt(filled, (first + last) / 2, band, count)
    return band
