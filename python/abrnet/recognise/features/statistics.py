"""Summaries that several groups of features use. Stored models depend on them, so they never change."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples

Values = NDArray[Any]
Features = dict[str, Any]  # a number or a row of numbers, by name

TINY = 1e-20  # keeps a silent signal from dividing by zero


def log(value: Any, least: float = 1e-4) -> Any:
    return np.log10(value + least)


def unit(values: Samples) -> Samples:
    """Scaled to a mean power of 1."""
    return values * (1 / ((float(np.vdot(values, values).real) / len(values)) ** 0.5 + TINY))


def kurtosis(values: Values) -> float:
    squares = np.square(values)
    return float(squares @ squares * len(squares) / (squares.sum() ** 2 + TINY))


def counted(values: Values, low: float, high: float, bins: int, weights: Values | None = None) -> Values:
    """Each bin's share. Values beyond the limits count in the end bins."""
    index = np.minimum(np.maximum((values - low) * (bins / (high - low)), 0), bins - 1).astype(np.intp)
    counts = np.bincount(index, weights, bins)
    return counts / (counts.sum() + TINY)


def histogram(values: Values, low: float, high: float, bins: int, weights: Values | None = None) -> Values:
    """The roots of the counts, whose chance variation is then alike in every bin. A flat histogram is all ones."""
    return np.sqrt(counted(values, low, high, bins, weights) * bins)


def cell_means(values: Values, cells: int) -> Values:
    edges = np.arange(cells + 1) * len(values) // cells
    return np.add.reduceat(values, edges[:-1]) / (edges[1:] - edges[:-1])


def block_means(values: Values, length: int) -> Values:
    """Of whole blocks along the last axis. A product is far faster than a mean over so short an axis."""
    blocks = values[..., : values.shape[-1] // length * length].reshape(*values.shape[:-1], -1, length)
    return blocks @ np.full(length, 1 / length, values.dtype)


GRID, GRID_REACH = 10, 1.5  # cells on each axis, up to this many times the symbols' RMS
TRIANGLE = np.tril(np.ones((GRID, GRID), bool)).ravel()


def folded_grid(axes: Values) -> Values:
    """A histogram of a constellation, with a square's eight symmetries folded away. `axes` are |I| and |Q| in turn."""
    cells = np.minimum(axes * (GRID / GRID_REACH), GRID - 1).astype(np.intp)
    folded = np.maximum(cells[::2], cells[1::2]) * GRID + np.minimum(cells[::2], cells[1::2])
    return np.sqrt(np.bincount(folded, minlength=GRID * GRID)[TRIANGLE] * (TRIANGLE.sum() / len(folded)))


LEVEL_RANGE, LEVEL_BINS = 2.5, 250  # in standard deviations
SPACINGS, STEPS_A_SPACING = 28, 4
DENSITIES = np.geomspace(0.35, 5.2, SPACINGS * STEPS_A_SPACING)  # levels in a standard deviation: from 2 levels to 16


@cache
def _cosines() -> Values:
    return np.cos(2 * np.pi * np.outer(DENSITIES, (np.arange(LEVEL_BINS) + 0.5) * LEVEL_RANGE / LEVEL_BINS))


def level_spacing(values: Values) -> Values:
    """How well evenly spaced levels fit, for each spacing: the characteristic function, in standard errors.

    Levels that lie evenly about zero make it dip at their spacing, long after noise has merged them in a histogram.
    """
    scale = np.sqrt(values @ values / len(values)) + TINY
    fit = _cosines() @ counted(np.abs(values) / scale, 0, LEVEL_RANGE, LEVEL_BINS)
    return np.arcsinh(fit.reshape(SPACINGS, -1).min(axis=1) * np.sqrt(len(values) / 2))
