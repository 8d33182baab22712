"""The evenly spaced lines of a signal that repeats. Places and widths are in bins."""

from dataclasses import dataclass

import numpy as np

from abrnet.signals.floor import Spectrum

SHARPNESS = 8  # times the density two or three bins away, on both sides; a hump of noise is never so sharp
LEAST_LEVEL = 4  # times the floor
LEAST_TEETH = 5
WIDEST_SPACING, HIGHEST_TONE = 0.008, 3000  # of the rate, and Hz; lines further apart than both are a row of carriers
OFF_GRID = 0.35  # bins by which the distance between two teeth may be off
MOST_MISSING = 4  # teeth in a row, as at a null of the comb's outline


@dataclass
class Comb:
    low: float
    high: float
    spacing: float


def comb_through(top: int, density: Spectrum, floor: Spectrum, size: int, second: int) -> Comb | None:
    """The comb, if any, of which the bin `top` is a tooth."""
    if not 3 <= top < len(density) - 3 or density[top] < SHARPNESS * min(density[top - 3], density[top + 3]):
        return None
    shifted = [density[3 + shift : len(density) - 3 + shift] for shift in range(-3, 4)]
    before, middle, after = shifted[2:5]
    beside = np.maximum(np.minimum(*shifted[:2]), np.minimum(*shifted[5:]))
    is_peak = (middle > before) & (middle >= after)
    bins = np.flatnonzero(is_peak & (middle > SHARPNESS * beside) & (middle > LEAST_LEVEL * floor[3:-3]))
    if len(bins) < LEAST_TEETH:
        return None
    lines = 3.5 + bins + (after - before)[bins] / (before + middle + after)[bins]
    seed, gaps = int(np.abs(lines - top).argmin()), np.diff(lines)
    spacing = float(np.sort(gaps[max(seed - 4, 0) : seed + 4])[1])
    teeth = np.rint(gaps / spacing)
    breaks = np.flatnonzero((np.abs(gaps - teeth * spacing) > OFF_GRID) | (teeth > MOST_MISSING + 1))
    first, last = breaks[breaks < seed].max(initial=-1) + 1, breaks[breaks >= seed].min(initial=len(gaps))
    if last - first + 1 < LEAST_TEETH or spacing > max(WIDEST_SPACING, HIGHEST_TONE / second) * size:
        return None
    return Comb(lines[first], lines[last], spacing)
