"""Digital transmitters. Each makes `count` samples about `width` of the rate wide."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from abrnet.dsp.oscillator import phasor
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass
from abrnet.synth.shapes import CONSTELLATIONS, circle, cross, levels, rings, square_grid

# A pulse's spectrum, at frequencies given in symbol rates.
Pulse = Callable[[Signal], Signal]

FIXED_POINTS = CONSTELLATIONS | {
    "16PSK": circle(16),
    "OQPSK": CONSTELLATIONS["QPSK"],
    "PI4QPSK": CONSTELLATIONS["QPSK"],
    "PAM8": levels(8),
    "QAM32": cross(6),
    "QAM128": cross(12),
    "QAM256": square_grid(16),
}
LINEAR_CLASSES = (*FIXED_POINTS, "APSK16", "APSK32")


def message(rng: Generator, count: int, order: int) -> Signal:
    """Symbol indices. Real traffic is not always white: it has text, preambles, idle runs and repeats."""
    symbols = rng.integers(order, size=count)
    if happens(rng, 0.65):
        return symbols
    if happens(rng, 0.4):
        symbols = np.where(rng.random(count) < rng.uniform(0.05, 0.5 if order == 2 else 0.25), 0, symbols)
    if happens(rng, 0.5):
        length = min(int(log_uniform(rng, 8, 200)), int(count * (0.5 if order == 2 else 0.2)))
        symbols[:length] = np.arange(length) % 2 * (order - 1)
    if happens(rng, 0.15):
        start = rng.integers(count)
        symbols[start : start + int(count * rng.uniform(0, 0.3))] = rng.integers(order)
    if happens(rng, 0.35):
        symbols = np.resize(symbols[-int(log_uniform(rng, 12 * order, max(2000, 24 * order))) :], count)
    return symbols


def shaped(symbols: Signal, count: int, pulse: Pulse) -> Signal:
    """The symbols spread over `count` samples."""
    bins = np.rint(fft.fftfreq(count) * count).astype(int)
    frequency = (bins / len(symbols)).astype(np.float32)
    response = pulse(frequency) * phasor(-np.pi * frequency) * np.float32(count / len(symbols))
    return fft.ifft(fft.fft(symbols.astype(np.complex64)).take(bins, mode="wrap") * response.astype(np.complex64))


def nyquist_pulse(rolloff: float, root: bool = True) -> Pulse:
    return lambda f: low_pass(f, 0.5, rolloff) ** (0.5 if root else 1)


def gaussian_pulse(bt: float) -> Pulse:
    return lambda f: np.sinc(f) * np.exp(-np.minimum(np.log(2) / 2 * (f / bt) ** 2, 30))


def _smoothed_pulse(length: float) -> Pulse:
    """A square pulse through Hann's window of so many symbols, which many radios have in place of a Gaussian."""
    return lambda f: np.sinc(f) * (np.sinc(f * length) + (np.sinc(f * length - 1) + np.sinc(f * length + 1)) / 2)


def square_pulse(rng: Generator) -> Pulse:
    return np.sinc if happens(rng, 0.6) else gaussian_pulse(log_uniform(rng, 0.7, 4))


def symbol_count(count: int, rate: float) -> int:
    return max(8, round(count * rate))


def points_of(rng: Generator, label: str) -> Signal:
    """A linear class's constellation. APSK's radii vary over the ratios that DVB-S2 has for its code rates."""
    if label == "APSK16":
        return rings((4, 12), (1, rng.uniform(2.5, 3.2)))
    if label == "APSK32":
        middle = rng.uniform(2.5, 2.9)
        points = rings((4, 12, 16), (1, middle, middle * rng.uniform(1.68, 1.9)))
        points[16:] *= np.exp(1j * np.pi / 16 * rng.integers(2))
        return points
    return FIXED_POINTS[label]


def usual_pulse(rng: Generator, width: float) -> tuple[Pulse, float]:
    """A pulse, and the symbol rate at which it is `width` wide."""
    if happens(rng, 0.3):
        return square_pulse(rng), width / 1.8
    rolloff = rng.uniform(0.1, 0.55) if happens(rng, 0.85) else rng.uniform(0.5, 1)
    return nyquist_pulse(rolloff, root=happens(rng, 0.9)), width / (1 + rolloff)


def modulated(symbols: Signal, count: int, pulse: Pulse, label: str = "") -> Signal:
    """As `shaped`, with the stagger or the turn that makes QPSK's points into the class `label`."""
    if label == "OQPSK":
        late = shaped(symbols.imag, count, lambda f: pulse(f) * phasor(-np.pi * f))
        return shaped(symbols.real, count, pulse) + 1j * late
    return shaped(
        symbols * phasor(np.pi / 4 * np.arange(len(symbols))) if label == "PI4QPSK" else symbols, count, pulse
    )


def linear(rng: Generator, count: int, width: float, points: Signal, label: str = "") -> Signal:
    pulse, rate = usual_pulse(rng, width)
    return modulated(points[message(rng, symbol_count(count, rate), len(points))], count, pulse, label)


def constellation(rng: Generator, count: int, width: float, label: str) -> Signal:
    return linear(rng, count, width, points_of(rng, label), label)


def keyed_frequency(rng: Generator, count: int, width: float, order: int, index: float, pulse: Pulse) -> Signal:
    """Continuous-phase FSK whose neighbouring tones are `index` symbol rates apart."""
    symbols = symbol_count(count, width / (0.8 + index * (order - 1)))
    values = levels(order)[message(rng, symbols, order)]
    if order == 2 and index > 0.9 and happens(rng, 0.15):  # Manchester
        values = np.resize(np.stack([values, -values], axis=1), symbols)
    return phasor(np.pi * index * symbols / count * np.cumsum(shaped(values, count, pulse).real, dtype=np.float64))


def _two_tone_index(rng: Generator, widest: float) -> float:
    return rng.choice([0.5, 1, rng.uniform(0.3, 1.1), log_uniform(rng, 1, widest)], p=[0.3, 0.12, 0.3, 0.28])


def gaussian_fsk(rng: Generator, count: int, width: float) -> Signal:
    index = rng.uniform(0.1, 0.5) if happens(rng, 0.25) else _two_tone_index(rng, 3)
    bt = rng.choice([0.3, 0.35, 0.5, rng.uniform(0.12, 0.6)], p=[0.15, 0.1, 0.25, 0.5])
    pulse = gaussian_pulse(bt) if happens(rng, 0.85) else _smoothed_pulse(rng.uniform(0.8, 2))
    return keyed_frequency(rng, count, width, 2, index, pulse)


def plain_fsk(rng: Generator, count: int, width: float) -> Signal:
    index = min(_two_tone_index(rng, 25), max(1, count * width / 50))
    return keyed_frequency(rng, count, width, 2, index, np.sinc)


def multi_level_fsk(rng: Generator, count: int, width: float, order: int = 4) -> Signal:
    pulse: Pulse
    if happens(rng, 0.4):
        index, pulse = rng.choice([1, rng.uniform(0.3, 1), log_uniform(rng, 1, 3)]), np.sinc
    elif happens(rng, 0.5):
        index, pulse = rng.uniform(0.15, 0.7), gaussian_pulse(rng.uniform(0.17, 0.7))
    else:  # as in land mobile radio
        base, lift = nyquist_pulse(rng.uniform(0.2, 0.35), root=happens(rng, 0.6)), rng.choice([-1, 0, 1])
        index, pulse = rng.uniform(0.22, 0.36), lambda f: base(f) * np.sinc(np.clip(f, -0.7, 0.7)) ** lift
    return keyed_frequency(rng, count, width, order, index, pulse)


def many_tone_fsk(rng: Generator, count: int, width: float) -> Signal:
    order = rng.choice([6, 8, 12, 16, 32, 64], p=[0.03, 0.5, 0.03, 0.28, 0.1, 0.06])
    order = min(order, max(8, int(count * width / 20)))  # so that a short stretch still shows many of its tones
    if order <= 16 and happens(rng, 0.45):
        return keyed_frequency(rng, count, width, order, rng.uniform(0.1, 0.6), gaussian_pulse(rng.uniform(0.1, 0.6)))
    index = rng.choice([1, rng.uniform(0.5, 1), log_uniform(rng, 1, 3)], p=[0.45, 0.4, 0.15])
    return keyed_frequency(rng, count, width, order, index, square_pulse(rng))


def on_off(rng: Generator, count: int, width: float) -> Signal:
    """Plain bits, Manchester, pulse widths, sparse pulses or Morse."""
    if happens(rng, 0.2):
        return linear(rng, count, width, np.array([0.0, 1.0]))
    slots = symbol_count(count, width / 2)
    bits = message(rng, slots, 2)
    style = rng.choice(["plain", "manchester", "widths", "sparse", "morse"], p=[0.3, 0.15, 0.25, 0.15, 0.15])
    if style == "manchester":
        bits = np.stack([bits, 1 - bits], axis=1).ravel()
    elif style != "plain":
        long = rng.integers(2, 4)
        on, off = {
            "widths": (1 + bits * (long - 1), long - bits * (long - 1)),
            "sparse": (np.ones(slots, int), rng.integers(2, 5) * (1 + bits)),
            "morse": (1 + 2 * bits, rng.choice([1, 3, 7], slots, p=[0.7, 0.24, 0.06])),
        }[style]
        bits = np.tile([1, 0], slots).repeat(np.stack([on, off], axis=1).ravel())
    if happens(rng, 0.15):
        bits = 1 - bits
    envelope = shaped(np.maximum(bits[:slots], happens(rng, 0.2) * rng.uniform(0, 0.3)), count, square_pulse(rng)).real
    # A cheap oscillator is pulled as it is keyed, and starts each pulse at a phase of its own.
    corner = width * log_uniform(rng, 0.02, 1)
    pull = filtered(envelope - envelope.mean(), lambda f: 1 / (1 + 1j * f / corner))
    phase = happens(rng, 0.35) * rng.normal(0, 1) * width * np.cumsum(pull, dtype=np.float64)
    if happens(rng, 0.2):
        pulses = np.cumsum(np.diff(envelope > 0.1, prepend=False) & (envelope > 0.1))
        phase = phase + rng.uniform(0, 2 * np.pi, pulses[-1] + 1)[pulses]
    return envelope * phasor(phase)
