"""Time a signal of two levels by the lengths of its pulses and gaps, which need not lie on any grid."""

from dataclasses import dataclass

import numpy as np

from abrnet.estimate.tuned import Values, moving_mean, quantiles

SMOOTHINGS = (1, 3, 5, 9, 15, 31)  # samples; tried in turn until the noise makes no pulses of its own
LEAST_RUNS = 12
LEAST_SAMPLES = 2.5  # in a pulse; the tuner's own ringing is as short
FREE_SAMPLES = 3.0  # in a pulse that no grid confirms, since the tuner lengthens those that are shorter
SEPARATION = 4.5  # between the levels, in standard deviations
REGULAR_SHARE = 0.08  # of the pulses, or of the gaps, have a length that counts as regular
LENGTH_TOLERANCE = 0.2  # of the unit
GLITCH_SHARE = 0.04  # of the runs may be shorter than the unit
GRID_SHARE = 0.9  # of the periods are whole units, where there is a grid
LONGEST_PERIOD = 16  # units; more is a pause, after which the clock may start afresh
SETTLED_UNITS, LEAST_SETTLED = 1.6, 4  # a level is read from runs so long, if it has so many


@dataclass(frozen=True)
class Keying:
    low: float
    high: float
    rate: float
    on_grid: bool
    carries_data: bool  # False for a square wave


def _levels(values: Values) -> tuple[float, float] | None:
    """The two levels, if the values keep to two."""
    ranked = np.sort(values[:: len(values) // 2048 | 1])
    low, high = ranked[len(ranked) // 100], ranked[-1 - len(ranked) // 100]
    for _ in range(3):
        split = int(ranked.searchsorted((low + high) / 2))
        if not 0 < split < len(ranked):
            return None
        low, high = ranked[split // 2], ranked[(split + len(ranked)) // 2]
    # The outer half of each level, which the edges do not widen.
    spread = (low - ranked[split // 6] + ranked[-1 - (len(ranked) - split) // 6] - high) / 2
    return (float(low), float(high)) if high - low > SEPARATION * spread else None


def _edges(values: Values, low: float, high: float) -> Values:
    """When the values cross the middle, on their way from near one level to near the other."""
    centred = values - np.float32((low + high) / 2)
    above = centred > 0
    crossings = np.flatnonzero(above[1:] != above[:-1])
    if len(crossings) < 2:
        return crossings
    reached = np.maximum.reduceat(np.abs(centred), crossings + 1) > (high - low) / 6
    crossings = crossings[reached]
    sides = above[crossings + 1]
    crossings = crossings[np.concatenate([[True], sides[1:] != sides[:-1]])[: len(crossings)]]
    return crossings + centred[crossings] / (centred[crossings] - centred[crossings + 1])


def _shortest_regular(lengths: Values) -> float | None:
    ranked = np.sort(lengths)
    ends = ranked.searchsorted(ranked * (1 + 2 * LENGTH_TOLERANCE))
    regular = ends - np.arange(len(ranked)) >= max(3, REGULAR_SHARE * len(ranked))
    if not regular.any():
        return None
    start = int(regular.argmax())
    length = ranked[(start + ends[start]) // 2]
    for _ in range(2):
        start, stop = ranked.searchsorted(
            [length * (1 - 1.5 * LENGTH_TOLERANCE), length * (1 + 1.5 * LENGTH_TOLERANCE)]
        )
        length = ranked[(start + stop) // 2]
    return float(length)


def _on_grid(edges: Values, unit: float) -> float | None:
    """The unit, refined. Periods are timed between like edges, since a transmitter stretches its pulses."""
    periods = edges[2:] - edges[:-2]
    for longest in 4.5, LONGEST_PERIOD:
        short = periods[periods < longest * unit]
        counts = np.rint(short / unit)
        fits = np.abs(short / unit - counts) < 1.5 * LENGTH_TOLERANCE
        if counts[fits].sum():
            unit = float(short[fits].sum() / counts[fits].sum())
    fitting = np.count_nonzero(np.abs(short / unit - counts) < LENGTH_TOLERANCE)
    return unit if fitting >= max(GRID_SHARE * len(short), len(periods) / 2) else None


def _few_lengths(runs: Values, unit: float) -> bool:
    """Off a grid, the runs are regular if each kind has a handful of lengths."""
    kept = 0
    for kind in runs[::2], runs[1::2]:
        ranked = np.sort(kind)
        for _ in range(3):
            if len(ranked):
                ends = ranked.searchsorted(ranked * 1.06 + LENGTH_TOLERANCE * unit)
                start = int((ends - np.arange(len(ranked))).argmax())
                kept += ends[start] - start
                ranked = np.concatenate([ranked[:start], ranked[ends[start] :]])
    return kept >= GRID_SHARE * len(runs) and len(runs) >= 2 * LEAST_RUNS


def _unit(edges: Values, least: float) -> tuple[float, bool] | None:
    """The unit of length, and whether all runs are multiples of it."""
    runs = edges[1:] - edges[:-1]
    shortest = sorted(length for length in map(_shortest_regular, (runs[::2], runs[1::2])) if length)
    if not shortest:
        return None
    unit = sum(shortest) / len(shortest) if shortest[-1] < 1.6 * shortest[0] else shortest[0]
    if unit < least or np.count_nonzero(runs < 0.65 * shortest[0]) > GLITCH_SHARE * len(runs):
        return None
    # Stretched pulses may be nearly as long as gaps of two units.
    for guess in (unit, sum(shortest) / 3) if 1.25 * shortest[0] < shortest[-1] < 1.6 * shortest[0] else (unit,):
        if (refined := _on_grid(edges, guess)) and refined > (1 - LENGTH_TOLERANCE) * LEAST_SAMPLES:
            return refined, True
    return (unit, False) if unit > FREE_SAMPLES and _few_lengths(runs, unit) else None


def _settled_levels(values: Values, edges: Values, unit: float) -> tuple[float, float] | None:
    """In the middle of the long runs. The short ones of a preamble never reach them through a Gaussian filter."""
    middles = values[np.rint((edges[1:] + edges[:-1]) / 2).astype(np.intp)]
    is_long = edges[1:] - edges[:-1] > SETTLED_UNITS * unit
    sides = [middles[side::2][is_long[side::2]] for side in (0, 1)]
    if min(map(len, sides)) < LEAST_SETTLED:
        return None
    low, high = sorted(quantiles(side, 0.5)[0] for side in sides)
    return low, high


def find_keying(values: Values) -> Keying | None:
    """The levels, and one over the shortest regular pulse or gap."""
    for smoothing in SMOOTHINGS:
        smooth = moving_mean(values, smoothing)
        levels = _levels(smooth)
        if levels is None:
            continue
        edges = _edges(smooth, *levels)
        if len(edges) <= LEAST_RUNS:
            return None
        if timing := _unit(edges, max(LEAST_SAMPLES, 1.3 * smoothing)):
            unit, on_grid = timing
            short, long = quantiles(edges[2:] - edges[:-2], 0.03, 0.97)
            return Keying(
                *(_settled_levels(smooth, edges, unit) or levels), 1 / unit, on_grid, long - short > 0.7 * unit
            )
    return None
