"""Read the shape of the spectrum: the roll-off of its edges, or the side to which it leans."""

import numpy as np

from abrnet.dsp.spectrum import power_of
from abrnet.estimate.tuned import NOISE_BANDWIDTH, PASSBAND, Tuned, signed_frequencies

CELLS = 40  # from the carrier to one symbol rate away
ROLLOFFS = np.arange(0.05, 1.001, 0.025)
ROLLOFF_ERROR = 0.1  # two standard errors; a roll-off that is less certain is not given
SHAPE_ERROR = 0.06  # of a cell's power: ripple that filters and echoes add to any real spectrum
SPILL = 0.01  # of the density in the band, which amplifiers and the ends of a burst put outside it
LEAST_SKEW = 0.15  # flat noise has none, and speech 0.3 to 0.8
LEAST_VOICE_SAMPLES = 512

_AWAY = (np.arange(CELLS) + 0.5) / CELLS
_RAISED_COSINES = np.cos(np.pi / 2 * np.clip((_AWAY - 0.5) / ROLLOFFS[:, None] + 0.5, 0, 1)) ** 2
_SHAPES = np.vstack([_RAISED_COSINES, np.sinc(_AWAY) ** 2])  # the last is that of rectangular pulses


def rolloff(tuned: Tuned, rate: float, centre: float, mirrored: bool = False) -> float | None:
    """That of the root-raised-cosine pulse whose spectrum is the likeliest, if it fits.

    The spectrum of real symbols is `mirrored` about the carrier, so it holds half as much evidence.
    """
    cells = min(CELLS, int((PASSBAND / 2 + 0.01) / rate * CELLS))
    if cells < 0.55 * CELLS or rate < PASSBAND / 4:
        return None
    index = (np.abs(signed_frequencies(tuned.size) - np.float32(centre)) * np.float32(CELLS / rate)).astype(np.intp)
    counts = np.bincount(index, minlength=cells)[:cells]
    density = np.bincount(index, power_of(tuned.spectrum), cells)[:cells] / np.maximum(counts, 1)
    counts = counts / (1 + mirrored)
    shapes = _SHAPES[:, :cells]
    level = (density.sum() - cells * tuned.noise_density) / shapes.sum(axis=1, keepdims=True)
    if level[0, 0] <= 0:
        return None
    model = level * shapes + tuned.noise_density
    ratio = (density + SPILL * level) / (model + SPILL * level)
    # Whittle's likelihood, as a chi-square.
    misfit = 2 * (ratio - 1 - np.log(ratio)) @ (counts / (1 + counts * SHAPE_ERROR**2))
    best = int(misfit.argmin())
    if misfit[-1] < misfit[best] + 8 or misfit[best] > 2.5 * cells:
        return None
    likely = ROLLOFFS[misfit[:-1] < misfit[best] + 4]
    return round(float(ROLLOFFS[best]), 3) if likely[-1] - likely[0] < 2 * ROLLOFF_ERROR else None


def sideband(tuned: Tuned) -> str | None:
    """A voice has most of its power at low pitch, which lies on the carrier's side of the band."""
    if len(tuned.samples) < LEAST_VOICE_SAMPLES:
        return None
    reach = int(tuned.size * NOISE_BANDWIDTH / 2)
    power = power_of(np.concatenate([tuned.spectrum[-reach:], tuned.spectrum[:reach]]))
    running = np.maximum.accumulate(np.cumsum(power - tuned.noise_density))
    low, median, high = running.searchsorted(running[-1] * np.array([0.03, 0.5, 0.97]))
    skew = (low + high - 2 * median) / max(high - low, reach / 2)
    return None if abs(skew) < LEAST_SKEW else "upper" if skew > 0 else "lower"
