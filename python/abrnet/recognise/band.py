"""Measure a signal's band again in its extract, so that a loose box does no harm."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from abrnet.dsp import Samples
from abrnet.dsp.downconversion import droop
from abrnet.dsp.oscillator import tone
from abrnet.dsp.spectrum import HANN_SPREAD, chance_ratio, power_of, quantile_edges, spectra_of, spread_frames, wrap
from abrnet.signals.extract import Extract

LEAST_FRAMES = 6  # without overlap, in Welch's estimate
LEAST_SIZE, MOST_SIZE = 32, 8192
MOST_ANALYSED = 2**16  # samples; frames are spread over a longer extract, so its cost is bounded
CONTAINED = 0.98  # of a signal's power, leaving its carrier aside, lies within its band
LEAST_BINS = 6  # no band is narrower
LINE_BINS = 3  # hold all but 2% of a tone's power under a Hann window
LINE_SHARE = 0.85  # of a band's power: with more than this in one tone, the band is a line
CARRIER_SHARE = 0.3  # of a band's power; a tone with more is its carrier
FAINT_SIDEBANDS = 0.002  # of a line's power; with less beside it, the line is bare
SIGMAS = 3  # noise passes this once in 700 means
BOX_SLACK = 0.08  # of the box's width on each side, within which the signal's edge may lie
EDGE_LEVEL = 0.01  # of the band's mean density; the signal ends where it falls below this for good
DC_REACH = 0.4  # of the extract's rate; further off, its filter has already taken DC out


@dataclass
class MeasuredBand:
    """Frequencies are fractions of the extract's rate, from the extract's centre."""

    samples: Samples  # the extract's, without the stream's DC offset
    dc: complex  # that offset, with the phase that it has at the first sample
    density: NDArray[np.float64]  # from half the rate below the centre to half above it
    centre: float
    width: float
    power: float  # above the floor
    noise: float  # the floor's power within the band
    is_line: bool

    def profile(self, low: float, high: float, cells: int) -> NDArray[np.float64]:
        """The mean density in each of `cells` equal steps from `low` to `high`."""
        size = len(self.density)
        edges = np.arange(cells + 1) * ((high - low) / cells * size) + ((low + 0.5) * size + 0.5)
        turns, bins = np.divmod(edges, size)
        whole, running = np.minimum(bins.astype(np.intp), size - 1), self.density.cumsum()
        sums = turns * running[-1] + running[whole] - (whole + 1 - bins) * self.density[whole]
        return (sums[1:] - sums[:-1]) / (edges[1] - edges[0])


@cache
def _bins(size: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Their frequencies, and the gain at each of the filter that made an extract."""
    frequencies = np.arange(size) / size - 0.5
    return frequencies, droop(frequencies)


def _without_dc(extract: Extract) -> tuple[Samples, complex]:
    if extract.factor == 1:
        dc = extract.samples.sum() / np.float32(len(extract.samples))
        return extract.samples - dc, complex(dc)
    place = -extract.centre * extract.factor
    if abs(place) > DC_REACH:
        return extract.samples, 0j
    spike = tone(place, len(extract.samples))
    dc = np.vdot(spike, extract.samples) / np.float32(len(spike))
    return extract.samples - spike * np.complex64(dc), complex(dc)


def _occupied(excess: NDArray[np.float64], noise: float, frames: float) -> slice:
    """From the first bin that holds more than noise to the last."""
    span = max(len(excess) // 16, 1) | 1
    smooth = ndimage.uniform_filter1d(excess, span, mode="nearest")
    body = np.sort(excess)[:-LINE_BINS].sum() / (len(excess) - LINE_BINS) if len(excess) > 2 * LINE_BINS else 0
    by_chance = noise * (chance_ratio(frames * max(span / 2, 1), SIGMAS) - 1)
    bins = np.flatnonzero(smooth > min(max(EDGE_LEVEL * body, by_chance), smooth.max() / 2))
    return slice(max(bins[0] - 1, 0), bins[-1] + 2) if len(bins) else slice(0, len(excess))


def _has_sidebands(excess: NDArray[np.float64], peak: int, noise: float, frames: float) -> bool:
    """Whether more lies beside a line than its own leakage and chance explain."""
    total, by_chance = excess.sum(), SIGMAS * noise * (HANN_SPREAD * len(excess) / frames) ** 0.5
    return bool(total - excess[max(0, peak - 2) : peak + 3].sum() > max(FAINT_SIDEBANDS * total, by_chance))


def measure_band(extract: Extract) -> MeasuredBand:
    samples, dc = _without_dc(extract)
    size = min(max(2 ** int(math.log2(len(samples) / LEAST_FRAMES + 1)), LEAST_SIZE), MOST_SIZE)
    padded = np.pad(samples, (0, size - len(samples))) if len(samples) < size else samples
    spectra = spectra_of(spread_frames(padded, size, MOST_ANALYSED // size))
    middle = round(extract.offset * size)
    frequencies, gains = _bins(size)
    density = power_of(spectra).sum(axis=0).astype(np.float64) / len(spectra)
    if extract.factor > 1:
        density /= gains
    else:
        density = np.concatenate([density[middle:], density[:middle]])
        frequencies = frequencies + (middle / size - extract.offset)
    # float32 leaves a rounding floor, which a noise-free signal must not show as structure.
    density += 1e-9 * max(density.max(), 1e-25)

    reach = (0.5 + BOX_SLACK) * extract.width + 1 / size
    low, high = np.searchsorted(frequencies, [max(-reach, extract.room[0]), min(reach, extract.room[1])]).tolist()
    low, high = min(low, size // 2 - 1), max(high, size // 2 + 2)
    excess = density[low:high] - extract.noise
    for below, above in extract.notches:
        excess[(frequencies[low:high] > below) & (frequencies[low:high] < above)] = 0
    frames = min(len(spectra), 1.5 * len(samples) / size)
    inside = _occupied(excess, extract.noise, frames)
    excess, first = excess[inside], low + inside.start

    total = max(float(excess.sum()), 1e-3 * extract.noise * len(excess))
    peak = int(excess.argmax())
    carrier = float(excess[max(peak - 1, 0) : peak + 2].sum())
    is_line = carrier > LINE_SHARE * total
    # A carrier is turned down, so that the band is as wide as its sidebands.
    if carrier > CARRIER_SHARE * total and not is_line and len(excess) >= 3 * LINE_BINS:
        bins = slice(max(0, peak - LINE_BINS), peak + LINE_BINS + 1)
        excess[bins] = np.minimum(excess[bins], (total - carrier) / (2 * LINE_BINS))
    elif is_line and _has_sidebands(excess, peak, extract.noise, frames):
        excess[max(0, peak - 2) : peak + 3] *= (total - carrier) / carrier / 2
    lower, upper = quantile_edges(excess, CONTAINED)
    count = max(upper - lower, LEAST_BINS)
    centre = wrap(frequencies[0] + (first + (lower + upper) / 2 - 0.5) / size)
    is_bare = is_line and count < 4 * LEAST_BINS
    return MeasuredBand(samples, dc, density, centre, count / size, total / size, extract.noise * count / size, is_bare)
