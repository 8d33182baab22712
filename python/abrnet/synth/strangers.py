"""Signals outside the classes, from which the model learns to answer `unknown`.

There is no 32-point QAM, no APSK and no 16-tone FSK here, so that those can measure signals never seen.
"""

import numpy as np

from abrnet.dsp.oscillator import phasor
from abrnet.synth import digital
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal
from abrnet.synth.shapes import CONSTELLATIONS, circle, levels, square_grid


def _odd_constellation(rng: Generator) -> Signal:
    style = rng.choice(["psk", "pam", "grid", "thinned", "scattered"], p=[0.1, 0.1, 0.15, 0.35, 0.3])
    if style == "psk":
        return circle(rng.choice([3, 5, 6]))
    if style == "pam":
        return levels(rng.choice([3, 8]))
    if style == "grid":
        return (levels(rng.integers(2, 6))[:, None] + 1j * levels(rng.choice([3, 5]))).ravel()
    while True:
        if style == "thinned":
            grid = square_grid(rng.integers(4, 8))
            quadrant = grid[(grid.real > 0) & (grid.imag >= 0)]
            quadrant = quadrant[rng.random(len(quadrant)) < rng.uniform(0.5, 0.9)]
        else:
            size = rng.integers(2, 8)
            quadrant = np.sqrt(rng.uniform(0.05, 1, size)) * np.exp(2j * np.pi * rng.random(size))
        # Four points are QPSK, and eight in a quadrant make 32.
        if len(quadrant) not in (0, 1, 8) and (style == "scattered" or 4 * len(quadrant) < len(grid) - 1):
            return np.outer(quadrant, circle(4)).ravel()


def _hopping_tone(rng: Generator, count: int, width: float) -> Signal:
    hops = max(6, int(count * width / log_uniform(rng, 6, 200)))
    step = rng.uniform(-0.5, 0.5, hops)[np.arange(count) * hops // count] * width
    return phasor(2 * np.pi * np.cumsum(step))


def stranger(rng: Generator, count: int, width: float) -> Signal:
    style = rng.choice(["constellation", "staggered", "turning", "fsk", "hopping"], p=[0.5, 0.05, 0.06, 0.26, 0.13])
    if style == "constellation":
        return digital.linear(rng, count, width, _odd_constellation(rng))
    if style == "staggered":
        return digital.linear(rng, count, width, CONSTELLATIONS["QPSK"], staggered=True)
    if style == "turning":
        return digital.linear(rng, count, width, CONSTELLATIONS["QPSK"], turn=np.pi / 4)
    if style == "hopping":
        return _hopping_tone(rng, count, width)
    order = rng.choice([3, 6, 8, 8, 12, 24, 32])
    if order > 3 and happens(rng, 0.8):
        return digital.keyed_frequency(rng, count, width, order, rng.uniform(0.5, 1.5), np.sinc)
    return digital.keyed_frequency(rng, count, width, min(order, 8), rng.uniform(0.4, 1.2), digital.square_pulse(rng))
