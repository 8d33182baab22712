"""Find the occupied bands of a segment. Frequencies are fractions of the sample rate."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.grouping import Rhythms, group_pieces, majors
from abrnet.dsp.pieces import LINE_BINS, LINE_SHARE, Piece, find_pieces, line_power
from abrnet.dsp.spectrum import FLOOR_WIDTH, Spectrum, wrap

CONTAINED = 0.98  # of a signal's power, leaving its carrier aside, lies within its band
LEAST_BINS = 6
CARRIER_SHARE = 0.3  # of a band's power; a tone with more is its carrier
FAINT_SIDEBANDS = 0.002  # of a line's power; with less beside it, the line is bare
LEAST_LINE = 0.003  # of all the noise; receivers are full of weaker spurs
CRUMBS = 0.005  # of the strongest signal; too little to change its band
PROMINENT = 2.5  # times the floor


@dataclass(frozen=True)
class Search:
    """Where the user wants signals looked for."""

    offset: float | None = None
    bandwidth: float | None = None
    ignore: tuple[tuple[float, float], ...] = ()
    signals: int = 1

    @property
    def tries(self) -> int:
        """How many bands are worth a look, since some will turn out to be noise."""
        return 2 * self.signals + 1


@dataclass(frozen=True)
class Band:
    centre: float
    width: float
    power: float  # above the floor
    noise: float  # the floor's power within the band
    is_line: bool = False
    # The raised part of the floor itself: the receiver's noise, or a signal that fills its passband.
    is_plateau: bool = False
    room: tuple[float, float] = (-0.5, 0.5)  # from the centre to the neighbours on each side

    def overlaps(self, other: "Band") -> bool:
        return abs(wrap(self.centre - other.centre)) < (self.width + other.width) / 2


def _measure(spectrum: Spectrum, power: NDArray[np.float64], floor: NDArray[np.float64], start: int, stop: int) -> Band:
    excess = power[start:stop] - floor[start:stop]
    total = max(float(excess.sum()), 1e-3 * float(floor[start:stop].sum()))
    peak, carrier = line_power(excess)
    is_line = carrier > LINE_SHARE * total
    # A carrier is turned down, so that the band is as wide as its sidebands.
    if carrier > CARRIER_SHARE * total and not is_line and stop - start >= 3 * LINE_BINS:
        carrier_bins = slice(max(0, peak - LINE_BINS), peak + LINE_BINS + 1)
        excess[carrier_bins] = np.minimum(excess[carrier_bins], (total - carrier) / (2 * LINE_BINS))
    elif is_line and total - carrier > FAINT_SIDEBANDS * total:
        excess[max(0, peak - 2) : peak + 3] *= (total - carrier) / carrier / 2
    running = np.maximum.accumulate(np.concatenate([[0], np.cumsum(excess)]))
    shares = np.array([1 - CONTAINED, 1 + CONTAINED]) / 2
    low, high = np.interp(shares * running[-1], running, np.arange(len(running))) if running[-1] else (0, len(excess))
    bins = max(high - low, LEAST_BINS)
    centre = wrap(spectrum.frequency(start + (low + high) / 2))
    return Band(centre, bins / spectrum.size, total, bins * floor[start:stop].mean(), is_line and bins < 4 * LEAST_BINS)


def _measure_wide(spectrum: Spectrum, power: NDArray[np.float64], start: int, stop: int) -> Band:
    """The floor has followed the flanks of so wide a band, so the true floor is sought outside it."""
    top = np.median(spectrum.level[start:stop])

    def widened(edge: float) -> tuple[int, int]:
        ended = np.flatnonzero(spectrum.level < edge)
        return ended[ended < start].max(initial=-1) + 1, ended[ended >= stop].min(initial=spectrum.size)

    outside = np.delete(spectrum.level, slice(*widened(top / 5)))
    floor = min(top / 2, np.quantile(outside, 0.25) if len(outside) > spectrum.size / 20 else spectrum.level.min())
    return _measure(spectrum, power, np.full(spectrum.size, floor), *widened(max(1.3 * floor, 0.02 * top)))


def _measure_group(spectrum: Spectrum, power: NDArray[np.float64], group: list[Piece]) -> Band:
    pieces = majors(group)
    start, stop = min(p.start for p in pieces), max(p.stop for p in pieces)
    flanks = spectrum.floor[start:stop].mean() > 1.5 * np.quantile(spectrum.level, 0.1)
    if stop - start > 0.75 * FLOOR_WIDTH * spectrum.size and flanks:
        return _measure_wide(spectrum, power, start, stop)
    # Whatever lies between the pieces is another signal's, or noise.
    own = spectrum.floor.copy()
    for piece in group:
        own[piece.start : piece.stop] = power[piece.start : piece.stop]
    return _measure(spectrum, own, spectrum.floor, start, stop)


def _plateau(spectrum: Spectrum, power: NDArray[np.float64]) -> Band:
    raised = np.flatnonzero(spectrum.floor > spectrum.floor.max() / 3)
    flattened = np.minimum(power, 8 * spectrum.floor)
    return replace(_measure_wide(spectrum, flattened, raised[0], raised[-1] + 1), is_plateau=True, is_line=False)


def _with_room(band: Band, others: list[Band]) -> Band:
    below, above = band.room
    for other in others:
        if not (other.is_plateau or other.overlaps(band)) and other.power > 0.03 * band.power:
            distance = wrap(other.centre - band.centre)
            edge = (abs(distance) - other.width / 2 + band.width / 2) / 2
            below, above = (below, min(above, edge)) if distance > 0 else (max(below, -edge), above)
    return replace(band, room=(below, above))


def _named_band(spectrum: Spectrum, power: NDArray[np.float64], offset: float, bandwidth: float) -> list[Band]:
    """All that lies in the band that the user named is one signal."""
    inside = spectrum.within(offset - bandwidth / 2, offset + bandwidth / 2)
    pieces = find_pieces(np.where(inside, power, spectrum.floor), spectrum.floor, spectrum.frames)
    noise = float(spectrum.floor[inside].sum())
    width = max(bandwidth, LEAST_BINS / spectrum.size)
    band = Band(offset, width, max(float(power[inside].sum()) - noise, 1e-3 * noise), noise)
    if bandwidth > FLOOR_WIDTH and sum(piece.power for piece in pieces) < noise:
        band = min(band, _plateau(spectrum, power), key=lambda candidate: candidate.width)
    elif pieces:
        found = _measure_group(spectrum, power, pieces)
        band = found if found.width < 1.2 * width else replace(found, centre=offset, width=width)
    shift = wrap(offset - band.centre)
    return [replace(band, room=(min(shift - width / 2, -band.width / 2), max(shift + width / 2, band.width / 2)))]


def find_bands(samples: Samples, spectrum: Spectrum, search: Search) -> list[Band]:
    """Every band that may hold a signal, in the order in which to try them: by power, but for the plateau."""
    power = spectrum.power.copy()
    for low, high in search.ignore:
        ignored = spectrum.within(low, high)
        power[ignored] = spectrum.floor[ignored]
    if search.offset is not None and search.bandwidth is not None:
        return _named_band(spectrum, power, search.offset, search.bandwidth)

    only_strongest = search.signals == 1 and search.offset is None
    pieces = find_pieces(power, spectrum.floor, spectrum.frames, CRUMBS * only_strongest)
    groups = group_pieces(
        pieces, Rhythms(samples, spectrum), search.tries + 1 if search.offset is None else len(pieces)
    )
    bands = sorted((_measure_group(spectrum, power, group) for group in groups), key=lambda band: -band.power)
    bands = [band for band in bands if not band.is_line or band.power > LEAST_LINE * spectrum.floor.sum()]
    bands = [_with_room(band, bands) for band in bands]

    plateau = _plateau(spectrum, power)
    if spectrum.power.sum() - power.sum() < 0.1 * plateau.power:  # else it would name what is to be ignored
        raised = plateau.power > 1.5 * plateau.noise

        def yields(band: Band) -> bool:
            ripple = band.power < (PROMINENT - 1) * band.noise or not band.overlaps(plateau)
            return band.power < plateau.power and (band.is_line or (raised and ripple))

        bands = [b for b in bands if not yields(b)] + [plateau] + [b for b in bands if yields(b)]
    if search.offset is not None:
        return [band for band in bands if band.overlaps(Band(search.offset, band.width + 0.002, 0, 0))]
    if search.bandwidth is not None and bands:
        return _named_band(spectrum, power, bands[0].centre, search.bandwidth)
    return bands
