"""What happens to a signal between the modulator and the samples."""

import numpy as np

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass, normalised, wander
from abrnet.synth.shapes import white_noise


def propagate(rng: Generator, signal: Signal, width: float, echo_spread: float = 1.5) -> Samples:
    """A real transmitter and path: compression, multipath, fading, drift and phase noise.

    `echo_spread` is the longest delay, in units of 1 / `width`.
    """
    count = len(signal)
    signal = normalised(signal).astype(np.complex64)
    if happens(rng, 0.12):
        signal /= (1 + (np.abs(signal) / rng.uniform(1.1, 2.5)) ** 4) ** 0.25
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
    return signal * phasor(phase)


def passband(rng: Generator, occupied: float) -> Signal:
    """A receiver's gain over 256 frequencies. It passes signals that reach `occupied` from DC."""
    frequency = np.linspace(-0.5, 0.5, 256)
    gain = 10 ** (log_uniform(rng, 0.05, 1.2) * wander(rng, 256, rng.uniform(1, 6)) / 20)
    gain *= 10 ** (-rng.uniform(0, 8) * np.abs(2 * frequency) ** rng.uniform(2, 10) / 20)
    if happens(rng, 0.45):
        edge = max(occupied * 1.05, rng.uniform(0.15, 0.48) if happens(rng, 0.7) else log_uniform(rng, 0.03, 0.2))
        stop_band = 10 ** rng.uniform(-3.5, -0.7) * np.abs(1 + happens(rng, 0.3) * wander(rng, 256, 6))
        if happens(rng, 0.6):
            gain *= np.maximum(low_pass(frequency, edge, log_uniform(rng, 0.02, 0.4)), stop_band)
        else:  # the round shoulders of a short or analogue filter
            gain *= np.hypot(1 / np.hypot(1, np.abs(frequency / edge) ** log_uniform(rng, 1.5, 8)), stop_band)
    return gain


def shape(signal: Samples, gain: Signal) -> Samples:
    return filtered(signal, lambda f: np.interp(f, np.linspace(-0.5, 0.5, len(gain)), gain))


def _hump(rng: Generator, count: int, corner: float) -> Samples:
    slope = rng.uniform(0.5, 2)
    return normalised(filtered(white_noise(rng, count), lambda f: (1 + (f / corner) ** 2) ** (-slope / 2)))


def clutter(rng: Generator, count: int, signal_power: float) -> Samples:
    """What a receiver adds to noise of unit power: a DC spike, the hump around it, spurs and clicks."""
    added = np.zeros(count, np.complex64)
    time = np.arange(count)
    if happens(rng, 0.6):
        spike = decibels(rng, -25, 25) if happens(rng, 0.7) else max(signal_power, 1) * decibels(rng, -20, 10)
        restless = happens(rng, 0.4) * log_uniform(rng, 0.005, 0.3) * wander(rng, count, log_uniform(rng, 0.3, 20))
        added += spike**0.5 * white_noise(rng, 1) * (1 + restless * np.exp(2j * np.pi * rng.random()))
    if happens(rng, 0.1):  # a DC blocker settling, as it does after a strong burst or a retune
        since = time - happens(rng, 0.5) * rng.integers(count)
        decay = np.exp(-np.abs(since) / (count * log_uniform(rng, 0.02, 1)) * (1 + 1j * rng.normal(0, 0.5)))
        added += (since >= 0) * decay * white_noise(rng, 1) * decibels(rng, -10, 25) ** 0.5
    if happens(rng, 0.35):
        added += _hump(rng, count, log_uniform(rng, 1e-4, 0.02)) * decibels(rng, -25, 3) ** 0.5
    if happens(rng, 0.15):  # the unsteady spurs of switching supplies, alone or evenly spaced
        rough, first, spacing = _hump(rng, count, log_uniform(rng, 1e-4, 0.005)), rng.random(), rng.uniform(0.01, 0.15)
        for place in first + spacing * np.arange(rng.choice([1, 3, 7])):
            added += rough * phasor(2 * np.pi * place * time) * np.float32(decibels(rng, -28, -15) ** 0.5)
    for _ in range(rng.choice([0, 0, 1, 2, 6])):
        added += decibels(rng, -32, -16) ** 0.5 * phasor(2 * np.pi * (rng.random() * time + rng.random()))
    if happens(rng, 0.12):
        for start in rng.integers(count, size=int(log_uniform(rng, 1, 30))) * happens(rng, 0.8):
            click = added[start : start + int(log_uniform(rng, 1, 300))]
            click += white_noise(rng, len(click)) * decibels(rng, 5, 30) ** 0.5
    return added


def digitise(rng: Generator, samples: Samples) -> Samples:
    """I/Q imbalance, an unsteady gain, hard clipping and 8-bit rounding."""
    if happens(rng, 0.4):
        samples = samples + samples.conj() * white_noise(rng, 1) * np.float32(log_uniform(rng, 0.003, 0.06))
    if happens(rng, 0.1):
        samples = samples * np.exp(rng.uniform(0.05, 0.3) * wander(rng, len(samples), log_uniform(rng, 1, 20)))
    values = samples.astype(np.complex64).view(np.float32)
    peak = np.abs(values).max() + 1e-20
    if happens(rng, 0.08):
        values = np.clip(values, *np.array([-1, 1], np.float32) * np.quantile(np.abs(values), rng.uniform(0.7, 0.99)))
    if happens(rng, 0.3):
        step = peak / log_uniform(rng, 4, 127)
        values = np.rint(values / step) * step
    return values.astype(np.float32).view(np.complex64)
