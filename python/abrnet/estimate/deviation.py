"""Measure how far the frequency swings, and about what."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from abrnet.dsp.spectrum import power_of
from abrnet.estimate.tuned import Tuned, Values, mean_of, quantiles

MOST_SYMBOLS = 4096
OPEN_EYE = 0.2  # the residual's deviation over the spacing of the levels; evenly spread values give 0.29
SLOW_RATE = 0.1  # below it, the middle of a symbol is clear of its neighbours
RANDOM_SYMBOLS = 400  # with fewer, the variance does not give the deviation within 10%
FM_CELLS = 32
FM_PEAK_SHARE = 0.998  # of the time, FM is within its peak deviation; the rest is left to clicks
FM_PEAK_TO_NOISE = 8.0
_RIDGE = np.diag([0, 1e-6, 0.5])  # a bare preamble cannot tell a symbol from its neighbours; this then leaves them out


class Tones(NamedTuple):
    centre: float
    deviation: float


def symbol_frequencies(tuned: Tuned, instants: Values, span: float) -> Values:
    """The mean frequency within `span` samples about each instant that is on the air."""
    instants = instants[tuned.steady[instants.astype(np.intp)]][:MOST_SYMBOLS]
    phase = np.cumsum(tuned.frequency, dtype=np.float64)
    edges = instants + np.array([[-span / 2 - 0.5], [span / 2 - 0.5]])  # `phase[n]` is that at n + 1/2
    edges = np.minimum(np.maximum(edges, 0), len(phase) - 1.001)
    before = edges.astype(np.intp)
    start, stop = phase[before] + tuned.frequency[before + 1] * (edges - before)
    return (stop - start) / span


def _nearest_levels(values: Values, steps: int) -> Values:
    """Of those that part -1 to 1 into so many steps."""
    if steps == 1:
        return np.copysign(1, values)
    return np.minimum(np.maximum(np.rint((values + 1) * (steps / 2)), 0), steps) * (2 / steps) - 1


def decided_tones(frequencies: Values, count: int) -> Tones | None:
    """Decide each symbol among `count` tones, and fit it with its neighbours, into which a Gaussian pulse spreads.

    Unbalanced and repeated data do no harm. None if the eye is closed.
    """
    low, high = quantiles(frequencies, 0.03, 0.97)
    centre, main, side = (low + high) / 2, (high - low) / 2 * 0.9, 0.0
    terms, steps = np.ones((3, len(frequencies) - 2)), count - 1
    wanted, beside = frequencies[1:-1], frequencies[2:] + frequencies[:-2]
    for _ in range(2 if count == 2 else 4):
        if main <= 0:
            return None
        sharpened = frequencies - centre
        sharpened[1:-1] -= side / main * (beside - 2 * centre)
        levels = _nearest_levels(sharpened / main, steps)
        if np.array_equal(levels[1:-1], terms[1]) and side:
            break
        terms[1], terms[2] = levels[1:-1], levels[2:] + levels[:-2]
        centre, main, side = np.linalg.solve(terms @ terms.T + _RIDGE, terms @ wanted).tolist()
    residual = np.abs(wanted - np.array([centre, main, side]) @ terms)
    spread = 1.25 * mean_of(np.minimum(residual, abs(main) * 2 / steps))  # clipped, because of clicks
    if spread > OPEN_EYE * main * 2 / steps or not -0.15 * main < side < 0.4 * main:
        return None
    return Tones(centre, main + 2 * side)


def outer_tones(frequencies: Values) -> Tones:
    """Of many tones, each held long enough to be read alone."""
    low, high = quantiles(frequencies, 0.035, 0.965)
    return Tones((low + high) / 2, (high - low) / 2)


def random_tones(frequencies: Values, count: int) -> Tones | None:
    """With a closed eye: random data walk the phase at a pace that neither the pulse's shape nor noise alters."""
    if len(frequencies) < RANDOM_SYMBOLS:
        return None
    centre = float(frequencies.mean())
    swing = frequencies - centre
    own, *shared = (float(swing[lag:] @ swing[: len(swing) - lag]) / len(swing) for lag in range(6))
    chance = 3 / np.sqrt(len(swing))
    variance = own + 2 * shared[0] + (2 * shared[1] if abs(shared[1]) > chance * own else 0)
    # A line code without DC hardly walks at all, and a preamble shows as a lasting correlation.
    if variance <= 0.6 * own or max(map(abs, shared[2:])) > 0.02 * variance + chance * own:
        return None
    return Tones(centre, float(np.sqrt(variance * 3 * (count - 1) / (count + 1))))


def peak_deviation(tuned: Tuned) -> float | None:
    """Of FM, from its message without the noise above the message's band."""
    if tuned.steady_count < 256:
        return None
    spectrum = fft.rfft(tuned.swing, tuned.size)[:-1].reshape(FM_CELLS, -1)
    density = power_of(spectrum).mean(axis=1) / len(tuned.frequency)
    noise = tuned.noise_density / 2 * np.square((np.arange(FM_CELLS) + 0.5) / (2 * FM_CELLS))
    heard = np.flatnonzero((density > 3 * noise) & (density > 3e-3 * density.max()))
    if not len(heard):
        return None
    spectrum[heard[-1] + 1 :] = 0
    message = fft.irfft(spectrum.ravel(), tuned.size)[: len(tuned.frequency)][tuned.steady]
    rank = int(FM_PEAK_SHARE * len(message))
    peak = float(np.partition(np.abs(message), rank)[rank])
    return peak if peak > FM_PEAK_TO_NOISE * np.sqrt(noise[: heard[-1] + 1].sum() / FM_CELLS) else None
