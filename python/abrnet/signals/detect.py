"""Find the cells of time and frequency that hold more than noise, at a constant false-alarm rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from abrnet.dsp.spectrum import HANN_BLUR, HANN_SPREAD, chance_ratio
from abrnet.signals.bands import Band
from abrnet.signals.box import DROWNED
from abrnet.signals.floor import Floor, add_band
from abrnet.signals.hits import BLUR, CENTRE, DENSITY, MARGIN, REACH, ROWS, START, STOP, Hits
from abrnet.signals.plan import SHORT_SIZE, Plan, Search
from abrnet.signals.spectrogram import Densities, Spectrogram

SIGMAS = 6.0  # noise passes this once in 10^9 cells
LEAST_RATIO = 1.7  # to the floor, however long a cell is; receivers' own passbands ripple by less
STOP_BAND = 0.2  # of the floor's top; what is weaker lies in the receiver's stop band, and is its filter's leakage
# Frames by bins. The first three fit inside a burst of 100 symbols of some bandwidth, and the others find weak signals.
SHORT_CELLS = ((1, 32), (4, 8), (16, 2), (16, 32), (64, 4))
LONG_CELLS = ((4, 8), (16, 2))
MOST_LONG_SAMPLES = 2**17  # of a step; narrow signals are slow, so the long frames need not see every sample
LEAST_LONG_FRAMES = 4  # of a step, which fill the shorter of the long cells


@cache
def threshold_ratio(frames: int, bins: int) -> float:
    """How far above the floor a cell's mean must be."""
    return max(LEAST_RATIO, chance_ratio(frames * max(bins / HANN_SPREAD, 1.3), SIGMAS))


@cache
def _summing_matrix(size: int, bins: int) -> Densities:
    firsts = np.arange(0, size, bins // 2)
    return ((np.arange(size)[:, None] - firsts) % size < bins).astype(np.float32)


def _in_groups(densities: Densities, bins: int) -> Densities:
    """The sums of groups of bins, which overlap by half."""
    size = densities.shape[-1]
    if size == SHORT_SIZE and bins > 4:
        return densities @ _summing_matrix(size, bins)
    halves = densities
    while halves.shape[-1] > 2 * size // bins:
        halves = halves[..., ::2] + halves[..., 1::2]
    return halves + np.concatenate([halves[..., 1:], halves[..., :1]], axis=-1)


@lru_cache(maxsize=16)
def _searched(search: Search, size: int) -> Densities:
    """One in the bins that the user's settings leave to be searched, and zero in the rest."""
    return search.allows(np.arange(size) / size - 0.5, 0.5 / size).astype(np.float32)


def _background(floor: Densities, steady: Sequence[Band]) -> Densities:
    """The floor, raised so that the signals that are followed make no hits. That spares sorting them out."""
    for band in steady:
        add_band(floor, band.centre, band.width, band.power / DROWNED)
    return floor


@dataclass
class _Cell:
    spectrogram: Spectrogram
    frames: int
    bins: int
    searched: int = 0  # up to this frame


class Detector:
    def __init__(self, spectrograms: Mapping[int, Spectrogram], plan: Plan) -> None:
        longest = plan.sizes[-1]
        self._cells = [_Cell(spectrograms[SHORT_SIZE], *shape) for shape in SHORT_CELLS]
        for size in {longest, max(longest // 16, SHORT_SIZE)} - {SHORT_SIZE}:
            self._cells += [_Cell(spectrograms[size], *shape) for shape in LONG_CELLS]
        # How long after a weak signal's start it can first be noticed.
        self.lag = max(cell.frames * cell.spectrogram.size for cell in self._cells)

    def search(
        self,
        floor: Floor,
        search: Search,
        stop: int,
        is_last: bool,
        steady: Sequence[Band],
        has_stop_band: bool,
    ) -> Hits:
        """The hits in the cells that end by `stop`. At the stream's end, unfinished cells count too."""
        found, sampled, backgrounds = [np.empty((ROWS, 0))], {}, {}
        least = np.float32(STOP_BAND * floor.cells.max() * has_stop_band)
        for cell in self._cells:
            spectrogram, size = cell.spectrogram, cell.spectrogram.size
            first, last = spectrogram.held(cell.searched * size, stop)
            if not is_last:
                last -= (last - first) % cell.frames
            if first == last:
                continue
            cell.searched = last
            if (size, first, last) not in sampled:
                most = last - first if size == SHORT_SIZE else max(MOST_LONG_SAMPLES // size, LEAST_LONG_FRAMES)
                densities, stride = spectrogram.sample(first, last, most)
                sampled[size, first, last] = (
                    (densities * _searched(search, size) if search.is_narrowed else densities),
                    stride,
                )
            if size not in backgrounds:
                backgrounds[size] = _background(np.maximum(floor.at(size), least), steady)
            densities, stride = sampled[size, first, last]
            frames = min(cell.frames, len(densities))
            whole = len(densities) // frames * frames
            noise = _in_groups(backgrounds[size], cell.bins)
            found += _hits(densities[:whole], frames, cell.bins, noise, first, stride)
            if whole < len(densities):
                found += _hits(densities[-frames:], frames, cell.bins, noise, last - frames * stride, stride)
        return np.hstack(found)


def _hits(densities: Densities, frames: int, bins: int, noise: Densities, first: int, stride: int) -> list[Hits]:
    size = densities.shape[1]
    summed = densities if frames == 1 else np.ones(frames, np.float32) @ densities.reshape(-1, frames, size)
    cells, ratio = _in_groups(summed, bins), threshold_ratio(frames, bins)
    places = np.flatnonzero(cells > noise * np.float32(frames * ratio))
    if not len(places):
        return []
    hits, (rows, groups) = np.empty((ROWS, len(places))), np.divmod(places, len(noise))
    density, under = cells.ravel()[places] / (frames * bins), noise[groups] / bins
    hits[START] = (first + rows * (frames * stride)) * size
    hits[STOP] = hits[START] + frames * stride * size
    hits[CENTRE] = groups * (bins // 2 / size) + ((bins - 1) / 2 / size - 0.5)
    hits[REACH], hits[BLUR] = bins / 2 / size, HANN_BLUR / size
    hits[DENSITY], hits[MARGIN] = density - under, density / ratio - under
    return [hits]
