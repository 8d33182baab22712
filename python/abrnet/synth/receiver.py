"""What a receiver does to all that it hears. Its own noise has unit power."""

import numpy as np
from scipy import signal as filters

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.synth.chance import Generator, decibels, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass, normalised, wander
from abrnet.synth.shapes import white_noise

FREQUENCIES = np.linspace(-0.5, 0.5, 256)  # at which gains are given


def passband(rng: Generator, low: float, high: float) -> Signal:
    """A receiver's gain. Its channel filter, if it has one, passes most of what lies from `low` to `high`."""
    gain = 10 ** (log_uniform(rng, 0.05, 1.2) * wander(rng, 256, rng.uniform(1, 6)) / 20)
    gain *= 10 ** (-rng.uniform(0, 8) * np.abs(2 * FREQUENCIES) ** rng.uniform(2, 10) / 20)
    if happens(rng, 0.5):
        return gain
    centre = 0.0
    if happens(rng, 0.2):
        centre = (low + high) / 2 if high > low else rng.uniform(-0.3, 0.3)
    needed = max(centre - low, high - centre) if high > low else 0
    edge = max(needed * 1.05, rng.uniform(0.15, 0.48) if happens(rng, 0.6) else log_uniform(rng, 0.015, 0.25))
    stop_band = 10 ** rng.uniform(-4, -0.5) * np.abs(1 + happens(rng, 0.3) * wander(rng, 256, 6))
    away = FREQUENCIES - centre
    if happens(rng, 0.6):
        return gain * np.maximum(low_pass(away, edge, log_uniform(rng, 0.02, 0.4)), stop_band)
    if needed > 0.3 and happens(rng, 0.5):  # narrower than a signal that would fill the band
        edge = rng.uniform(0.12, 0.3)
    # The round shoulders of a short or analogue filter.
    return gain * np.hypot(1 / np.hypot(1, np.abs(away / edge) ** log_uniform(rng, 1.5, 8)), stop_band)


def shape(signal: Samples, gain: Signal) -> Samples:
    return filtered(signal, lambda f: gain.astype(np.float32)[((f + 0.5) * 255 + 0.5).astype(np.intp)])


def _hump(rng: Generator, count: int, corner: float) -> Samples:
    slope = rng.uniform(0.5, 2)
    return normalised(filtered(white_noise(rng, count), lambda f: (1 + (f / corner) ** 2) ** (-slope / 2)))


def _settling(rng: Generator, count: int) -> Samples:
    """The offsets that steps of gain, a retune or strong bursts leave, as a DC blocker removes them."""
    steps = np.zeros(count, np.complex64)
    starts = rng.integers(count, size=rng.choice([1, 1, 3, 12])) * happens(rng, 0.7)
    steps[starts] = white_noise(rng, len(starts))
    pole = np.exp(-(1 + 1j * rng.normal(0, 0.5) * happens(rng, 0.5)) / (count * log_uniform(rng, 0.002, 1)))
    return filters.lfilter([1], [1, -pole], steps).astype(np.complex64)


def _hum(rng: Generator, count: int) -> Samples:
    """The mains and its harmonics, on both of I and Q."""
    time = np.arange(256) / 256
    harmonics, slope = np.arange(1, rng.integers(2, 16), rng.integers(1, 3))[:, None], rng.uniform(0.5, 2)
    cycle = (np.sin(2 * np.pi * (harmonics * time + rng.random(harmonics.shape))) / harmonics**slope).sum(0)
    cycles = min(log_uniform(rng, 0.7, 200), count / 300)
    return np.interp(np.linspace(0, cycles, count) % 1, time, cycle).astype(np.float32) * white_noise(rng, 1)


def _near_dc(rng: Generator, count: int, signal_power: float) -> Samples:
    added = np.zeros(count, np.complex64)
    if happens(rng, 0.6):
        spike = decibels(rng, -25, 25) if happens(rng, 0.7) else max(signal_power, 1) * decibels(rng, -20, 10)
        added += spike**0.5 * white_noise(rng, 1)
        if happens(rng, 0.4):
            restless = log_uniform(rng, 0.005, 0.3) * wander(rng, count, log_uniform(rng, 0.3, 20))
            added *= 1 + restless * white_noise(rng, 1)
    if happens(rng, 0.13):
        added += _settling(rng, count) * decibels(rng, -10, 30) ** 0.5
    if happens(rng, 0.12):
        added += _hum(rng, count) * decibels(rng, -18, 12) ** 0.5
    if happens(rng, 0.3):
        added += _hump(rng, count, log_uniform(rng, 1e-4, 0.02)) * decibels(rng, -25, 10) ** 0.5
    return added


def _spurs(rng: Generator, count: int) -> Samples:
    added, time = np.zeros(count, np.complex64), np.arange(count)
    if happens(rng, 0.12):  # the unsteady spurs of switching supplies, alone or evenly spaced
        rough, first, spacing = _hump(rng, count, log_uniform(rng, 1e-4, 0.005)), rng.random(), rng.uniform(0.01, 0.15)
        for place in first + spacing * np.arange(rng.choice([1, 3, 7])):
            added += rough * phasor(2 * np.pi * place * time) * np.float32(decibels(rng, -28, -15) ** 0.5)
    # Among many spurs, even a strong one is the receiver's own.
    spurs, strongest = (rng.integers(6, 20), -12) if happens(rng, 0.1) else (rng.choice([0, 0, 0, 1, 2, 4]), -16)
    for _ in range(spurs):
        added += decibels(rng, -32, strongest) ** 0.5 * phasor(2 * np.pi * (rng.random() * time + rng.random()))
    return added


def clutter(rng: Generator, count: int, signal_power: float) -> Samples:
    """What a receiver adds: a DC spike and what moves around it, spurs, clicks, and its converter's shaped noise."""
    added = _near_dc(rng, count, signal_power) + _spurs(rng, count)
    if happens(rng, 0.1):
        for start in rng.integers(count, size=int(log_uniform(rng, 1, 30))) * happens(rng, 0.8):
            click = added[start : start + int(log_uniform(rng, 1, 300))]
            click += white_noise(rng, len(click)) * decibels(rng, 5, 30) ** 0.5
    if happens(rng, 0.05):  # a sigma-delta converter pushes its noise to the edges of the band
        rise = np.abs(2 * FREQUENCIES) ** rng.uniform(2, 8) * low_pass(FREQUENCIES, rng.uniform(0.46, 0.6), 0.06)
        added += shape(white_noise(rng, count), rise * decibels(rng, 3, 35) ** 0.5)
    return added


def digitise(rng: Generator, samples: Samples, overdriven: bool = False) -> Samples:
    """I/Q imbalance, a DC blocker, an unsteady gain, hard clipping and rounding, down to noise under one bit."""
    if happens(rng, 0.4):
        samples = samples + samples.conj() * white_noise(rng, 1) * np.float32(log_uniform(rng, 0.003, 0.08))
    if happens(rng, 0.1):
        corner = log_uniform(rng, 1e-5, 3e-3)
        samples = filtered(samples, lambda f: 1j * f / (1j * f + corner))
    if happens(rng, 0.1):
        samples = samples * np.exp(rng.uniform(0.05, 0.3) * wander(rng, len(samples), log_uniform(rng, 1, 20)))
    if happens(rng, 0.05):  # an automatic gain control's step
        samples = samples * np.where(np.arange(len(samples)) > rng.integers(len(samples)), decibels(rng, -2, 2), 1)
    values = samples.astype(np.complex64).view(np.float32)
    limit = np.abs(values).max() + 1e-20
    if overdriven:
        limit /= decibels(rng, 2, 20) ** 0.5
    elif happens(rng, 0.06):
        limit *= rng.uniform(0.45, 0.9)
    values = np.clip(values, -limit, limit)
    if happens(rng, 0.3):
        # Only an empty channel, whose peak is a few times its noise, is rounded to a single bit.
        step = limit / log_uniform(rng, 0.6 if limit < 4 else 4, 127)
        values = np.rint(values / step + rng.uniform(-0.5, 0.5)) * step
    return values.astype(np.float32).view(np.complex64)
