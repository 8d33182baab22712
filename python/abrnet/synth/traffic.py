"""Digital transmitters that carry real traffic, which is seldom as white as a textbook's, through odder pulses."""

import numpy as np

from abrnet.dsp.oscillator import phasor
from abrnet.synth import digital
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.digital import Pulse, gaussian_pulse, nyquist_pulse, shaped, symbol_count
from abrnet.synth.filters import Signal
from abrnet.synth.shapes import levels


def unscrambled(rng: Generator, count: int, order: int) -> Signal:
    """Symbol indices of text, pictures or telemetry: some far likelier than others, in runs, frames and repeats."""
    # A few symbols may dominate, but never so far that what is left is a smaller alphabet.
    odds = 0.4 / order + 0.6 * rng.dirichlet(np.full(order, log_uniform(rng, 0.15, 5)))
    symbols = rng.choice(order, count, p=odds)
    if happens(rng, 0.4):  # like the symbol before, or the same place in the last byte or pixel
        lag = rng.choice([1, 1, 2, 4, 8])
        place = np.arange(-(-count // lag) * lag).reshape(-1, lag)
        fresh = rng.random(place.shape) > rng.uniform(0.2, 0.7)
        symbols = symbols[np.maximum.accumulate(place * fresh).ravel()[:count] % count]
    if happens(rng, 0.3):  # a synchronising word in every frame
        frame = int(log_uniform(rng, 40, 600))
        place = np.arange(count) % frame
        word = rng.choice([0, order - 1], frame)
        symbols = np.where(place < frame * rng.uniform(0.05, 0.25), word[place], symbols)
    if happens(rng, 0.3):
        symbols = np.resize(symbols[: int(log_uniform(rng, max(16, 6 * order), 2000))], count)
    if happens(rng, 0.3):
        length = int(count * rng.uniform(0.05, 0.6 if order == 2 else 0.25))
        symbols[:length] = np.arange(length) // rng.choice([1, 1, 2]) % 2 * (order - 1)
    return symbols


def _odd_pulse(rng: Generator, width: float, staggered: bool) -> tuple[Pulse, float]:
    style = rng.choice(["usual", "sinc", "windowed", "short", "gaussian"], p=[0.58, 0.12, 0.18, 0.04, 0.08])
    if style == "sinc":
        return nyquist_pulse(rng.uniform(0.02, 0.12), root=happens(rng, 0.5)), width / 1.05
    if style == "usual" or staggered:  # staggered half-sine pulses would be MSK
        return digital.usual_pulse(rng, width)
    if style == "gaussian":
        return gaussian_pulse(rng.uniform(0.3, 0.7)), width / 1.3
    length = rng.uniform(0.4, 0.7) if style == "short" else rng.choice([1, 1, rng.uniform(1, 2)])  # in symbols
    taper = rng.uniform(0.25, 0.5) * (style == "windowed")  # from nearly a half sine to Hann's window

    def pulse(f: Signal) -> Signal:
        return np.sinc(f * length) + taper * (np.sinc(f * length - 1) + np.sinc(f * length + 1))

    return pulse, width * length / (1.8 + 2 * taper)


def linear_traffic(rng: Generator, count: int, width: float, label: str) -> Signal:
    points = digital.points_of(rng, label)
    pulse, rate = _odd_pulse(rng, width, label == "OQPSK")
    length = symbol_count(count, rate)
    symbols = points[(unscrambled if happens(rng, 0.7) else digital.message)(rng, length, len(points))]
    if len(points) > 4 and np.iscomplexobj(points) and happens(rng, 0.3):  # a header or pilots in a sturdier modulation
        sturdy = np.arange(length) % int(log_uniform(rng, 100, 2000)) < rng.uniform(0.02, 0.2) * 100
        phases = np.pi / 4 + np.pi / rng.choice([1, 2]) * rng.integers(4, size=length)
        symbols = np.where(sturdy, phasor(phases) * np.sqrt(np.mean(np.abs(points) ** 2)), symbols)
    if label == "BPSK" and happens(rng, 0.15):  # Manchester
        symbols = np.resize(np.stack([symbols, -symbols], axis=1), length)
    if label == "8PSK" and happens(rng, 0.1):  # turned with each symbol, as EDGE and D8PSK are
        symbols = symbols * phasor(rng.choice([1, 3]) * np.pi / 8 * np.arange(length))
    if label == "PI4QPSK" and happens(rng, 0.5):  # differential, so that a run of one dibit is a tone
        steps = np.cumsum(unscrambled(rng, length, 4))
        symbols = points[steps % 4]
    return digital.modulated(symbols, count, pulse, label)


def fsk_traffic(rng: Generator, count: int, width: float, label: str) -> Signal:
    order, pulse = (4 if label == "FSK4" else 2), gaussian_pulse(rng.choice([0.3, 0.5, rng.uniform(0.1, 0.6)]))
    if label == "CPFSK":
        index = min(log_uniform(rng, 0.5, 12), max(1, count * width / 50))
        pulse = digital.square_pulse(rng) if index > 1 else np.sinc
    elif label == "GFSK":
        index = rng.choice([0.5, rng.uniform(0.1, 0.5), log_uniform(rng, 0.5, 2)])
    elif happens(rng, 0.5):
        index = rng.uniform(0.1, 0.55)
    else:
        index, pulse = rng.uniform(0.22, 0.34), nyquist_pulse(0.2, root=happens(rng, 0.6))
    length = symbol_count(count, width / (0.8 + index * (order - 1)))
    values = levels(order)[unscrambled(rng, length, order) if happens(rng, 0.65) else rng.integers(order, size=length)]
    if happens(rng, 0.15):  # the carrier comes on before the data
        values[: int(length * rng.uniform(0.02, 0.25))] = rng.choice([0, values[0]])
    if order == 2 and happens(rng, 0.12):
        values = np.resize(np.stack([values, -values], axis=1), length)
    frequency = shaped(values, count, pulse).real
    phase = np.pi * index * length / count * np.cumsum(frequency, dtype=np.float64)
    if label == "CPFSK" and index > 1 and happens(rng, 0.2):  # two oscillators, so that the phase jumps
        phase = np.sign(frequency) * (np.pi * index * length / count * np.arange(count) + rng.uniform(0, 3))
    # A filter or an aerial that is off its centre favours one tone.
    return phasor(phase) * (1 + happens(rng, 0.3) * rng.uniform(-0.35, 0.35) * frequency / (order - 1))


def in_slots(rng: Generator, signal: Signal, width: float) -> Signal:
    """Time-division slots, each at its own power and phase, with a guard between them."""
    slot, place = np.divmod(np.arange(len(signal)) * width / log_uniform(rng, 100, 400) + rng.random(), 1)
    slots = int(slot[-1]) + 1
    gains = rng.lognormal(0, rng.uniform(0, 0.4), slots) * phasor(happens(rng, 0.5) * rng.uniform(0, 7, slots))
    gains[2:] *= rng.random(slots)[2:] > happens(rng, 0.4) * 0.4
    ramp = np.clip(np.minimum(place, 1 - place) / rng.uniform(0.005, 0.03) - rng.uniform(-1, 1), 0, 1)
    return signal * (gains[slot.astype(np.intp)] * ramp).astype(np.complex64)
