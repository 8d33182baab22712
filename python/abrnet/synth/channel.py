"""What happens to a signal between the modulator and the aerial."""

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, normalised, wander
from abrnet.synth.shapes import white_noise


def propagate(rng: Generator, signal: Signal, width: float, echo_spread: float = 1.5) -> Samples:
    """A real transmitter and path: compression, leakage, multipath, fading, drift and phase noise.

    `echo_spread` is the longest delay, in units of 1 / `width`.
    """
    count = len(signal)
    signal = normalised(signal).astype(np.complex64)
    if happens(rng, 0.12):
        signal /= (1 + (np.abs(signal) / rng.uniform(1.1, 2.5)) ** 4) ** 0.25
    if happens(rng, 0.1):  # a quadrature modulator leaks its carrier, and a little of the mirror image
        signal += white_noise(rng, 1) * np.float32(log_uniform(rng, 0.02, 0.25))
        signal += signal.conj() * white_noise(rng, 1) * np.float32(log_uniform(rng, 0.005, 0.06))
    if happens(rng, 0.5):
        echoes = rng.integers(1, 4)
        gains = white_noise(rng, echoes) * log_uniform(rng, 0.05, 0.6) / echoes**0.5
        delays = rng.uniform(-0.3, 1, echoes) * echo_spread / width
        signal = filtered(signal, lambda f: 1 + gains @ phasor(-2 * np.pi * np.outer(delays, f)))
    phase = np.zeros(count)
    if happens(rng, 0.2):
        turns = log_uniform(rng, 0.3, 6)
        signal *= 1 + rng.uniform(0.1, 0.5) * (wander(rng, count, turns) + 1j * wander(rng, count, turns))
    if happens(rng, 0.4):
        drift = min(log_uniform(rng, 0.3, 30) / count, 0.03 * width)
        phase += 2 * np.pi * drift * np.cumsum(wander(rng, count, rng.uniform(0.3, 1.5)), dtype=np.float64)
    if happens(rng, 0.4):
        phase += np.cumsum(rng.standard_normal(count, np.float32)) * log_uniform(rng, 0.003, 0.04) * width**0.5
    if happens(rng, 0.1):  # a synthesiser that is still settling when the transmission begins
        phase += rng.normal(0, 4) * np.exp(-np.arange(count) * width / log_uniform(rng, 10, 200))
    return signal * phasor(phase)
