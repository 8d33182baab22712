"""Amplitude keying as it is met on the air. Each makes `count` samples about `width` of the rate wide."""

import numpy as np
from scipy import ndimage, signal

from abrnet.dsp.oscillator import phasor
from abrnet.synth import digital
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, wander


def _held(slots: Signal, count: int, rate: float, edge: float) -> Signal:
    """The slots, repeated as needed, at `rate` slots a sample. `edge` is the length of a transition, in slots."""
    envelope = slots.astype(np.float32).take((np.arange(count) * rate).astype(np.intp), mode="wrap")
    for _ in range(2):
        envelope = ndimage.uniform_filter1d(envelope, max(1, round(edge / rate / 2)))
    return envelope


def _runs(on: Signal, off: Signal) -> Signal:
    return np.tile([1, 0], len(on)).repeat(np.stack([on, off], axis=1).ravel())


def _packet(rng: Generator) -> Signal:
    """A remote's or a sensor's slots: perhaps a lead-in, its bits in one of the usual codes, and a gap."""
    bits, long = rng.random(rng.integers(12, 90)) < rng.uniform(0.2, 0.8), rng.integers(2, 5)
    ones = np.ones(len(bits), int)
    codes = [
        _runs(1 + bits * (long - 1), long - bits * (long - 1)),  # pulse width, with a fixed period
        _runs(1 + bits * (long - 1), ones * rng.integers(1, 3)),  # with a fixed gap
        _runs(ones, rng.integers(1, 6) * (1 + bits)),  # pulse distance
        np.stack([bits, ~bits], axis=1).ravel(),  # Manchester
        np.append(1, bits),
    ]
    leads = [np.zeros(0), np.ones(rng.integers(3, 20)), np.tile([1, 0], rng.integers(4, 30))]
    lead = np.append(leads[rng.integers(3)], np.zeros(rng.integers(8)))
    code = codes[rng.choice(5, p=[0.3, 0.15, 0.25, 0.2, 0.1])]
    return np.concatenate([lead, code, np.zeros(int(log_uniform(rng, 1, 60)))])


def _cheap_oscillator(rng: Generator, envelope: Signal, rate: float) -> Signal:
    """One that the keying starts and stops: it sags, is pulled through each pulse, and wanders with the hand."""
    time, on = np.arange(len(envelope)), envelope > 0.02
    starts = np.diff(on, prepend=False) & on
    age = ((time - np.maximum.accumulate(time * starts)) * rate).astype(np.float32)  # in slots
    if happens(rng, 0.4):
        envelope = envelope * (1 + rng.uniform(-0.3, 0.5) * np.exp(-age / log_uniform(rng, 0.05, 3)))
    frequency = np.zeros(len(envelope))  # in slot rates
    if happens(rng, 0.55):
        frequency += rng.choice([-1, 1]) * log_uniform(rng, 0.1, 15) * np.exp(-age / log_uniform(rng, 0.05, 3))
    if happens(rng, 0.3):
        frequency += log_uniform(rng, 0.05, 30) * wander(rng, len(envelope), log_uniform(rng, 0.3, 4))
    phase = 2 * np.pi * np.cumsum(np.clip(frequency * rate, -0.15, 0.15))
    if happens(rng, 0.5):
        phase += rng.uniform(0, 2 * np.pi, starts.sum() + 1)[np.cumsum(starts)]
    if happens(rng, 0.15):  # a noisy synthesiser, whose sidebands reach far beyond those of the keying
        loop = log_uniform(rng, 0.01, 0.15)
        jitter = filtered(rng.standard_normal(len(envelope)), lambda f: 1 / (1 + 1j * f / loop - (f / loop) ** 2))
        phase += log_uniform(rng, 0.03, 0.3) * jitter / jitter.std()
    keyed = envelope * phasor(phase)
    if happens(rng, 0.2):  # it leaks between pulses, at a frequency of its own
        keyed += ~on * log_uniform(rng, 0.005, 0.2) * phasor(2 * np.pi * rate * rng.normal(0, 1) * time)
    return keyed


def remote(rng: Generator, count: int, width: float) -> Signal:
    """A short packet, sent again and again."""
    rate = max(width / log_uniform(rng, 2, 12), 16 / count)
    return _cheap_oscillator(rng, _held(_packet(rng), count, rate, log_uniform(rng, 0.01, 0.5)), rate)


def morse(rng: Generator, count: int, width: float) -> Signal:
    """From a few elements to a few words."""
    units = min(log_uniform(rng, 7, 200), max(7, count * width / 3))
    elements = int(units)
    slots = _runs(rng.choice([1, 3], elements), rng.choice([1, 3, 7], elements, p=[0.7, 0.24, 0.06]))
    envelope = _held(slots, count, units / count, log_uniform(rng, 0.03, 0.5))
    return envelope * np.exp(rng.uniform(0, 0.4) * wander(rng, count, rng.uniform(0.5, 5)))


def shallow(rng: Generator, count: int, width: float) -> Signal:
    """Two amplitudes, neither of them zero."""
    depth = rng.uniform(0.15, 0.85)
    if happens(rng, 0.6):
        return digital.linear(rng, count, width, np.array([1 - depth, 1]))
    return 1 - depth * _held(_packet(rng), count, width / rng.uniform(2, 5), log_uniform(rng, 0.05, 0.8))


def pulse_train(rng: Generator, count: int, width: float) -> Signal:
    """Radar and navigation: short pulses, singly or in groups, from one station or several."""
    length = max(2, round(rng.uniform(1, 4) / width))
    pulse = signal.windows.tukey(length + 2, rng.uniform(0.1, 1))
    spacing, group = length * log_uniform(rng, 2, 25), rng.choice([1, 1, 2, 8])
    impulses = np.zeros(count, np.complex64)
    for station in range(rng.choice([1, 1, 2, 4])):
        period = min(spacing * group * (log_uniform(rng, 1.2, 10) if group > 1 else 1), count / 4)
        starts = np.arange(rng.random() * period, count, period)
        times = (starts[:, None] + spacing * np.arange(group)).astype(int).ravel() % count
        phases = [np.zeros(len(times)), np.pi * rng.integers(2, size=len(times)), rng.uniform(0, 7, len(times))]
        impulses[times] += phasor(phases[rng.integers(3)] + station) * (log_uniform(rng, 0.1, 1) if station else 1)
    sent = signal.oaconvolve(impulses, pulse.astype(np.float32), "same")
    if happens(rng, 0.4):  # a sky wave or a reflection
        delay, gain = length * rng.uniform(0.3, 3), rng.uniform(0.2, 0.9) * np.exp(2j * np.pi * rng.random())
        sent = filtered(sent, lambda f: 1 + gain * phasor(-2 * np.pi * delay * f))
    return sent


def transponders(rng: Generator, count: int, width: float) -> Signal:
    """Pulse-position replies from aircraft near and far, each on a carrier of its own."""
    rate, sent, start = width / rng.uniform(1, 2), np.zeros(count, np.complex64), 0
    while start < count:
        bits = rng.random(rng.choice([56, 112])) < 0.5
        slots = np.append([1, 0, 1, 0, 0, 0, 0, 1, 0, 1, *[0] * 6], np.stack([bits, ~bits], axis=1))
        reply = sent[start : start + int(len(slots) / rate)]
        carrier = phasor(rng.normal(0, 0.2) * rate * np.arange(len(reply)) + rng.uniform(0, 7))
        reply += _held(slots, len(reply), rate, 0.3) * carrier * rng.lognormal(0, 0.5)
        start += len(reply) + int(log_uniform(rng, 4, 600) / rate)
    return sent
