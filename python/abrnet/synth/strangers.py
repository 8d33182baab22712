"""Signals outside the classes. Some teach the model to answer `unknown`; the rest are kept back, to measure it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from abrnet.dsp.oscillator import phasor
from abrnet.synth import digital
from abrnet.synth.audio import audio
from abrnet.synth.chance import Generator, happens, log_uniform
from abrnet.synth.filters import Signal, filtered, low_pass
from abrnet.synth.shapes import circle, levels, rings, square_grid

Transmitter = Callable[[Generator, int, float], Signal]


def odd_constellation(rng: Generator) -> Signal:
    styles = {"psk": 0.14, "pam": 0.2, "rings": 0.26, "grid": 0.1, "thinned": 0.07, "scattered": 0.09, "loose": 0.14}
    style = rng.choice(list(styles), p=list(styles.values()))
    if style == "psk":
        return circle(rng.choice([3, 5, 6, 9, 10, 11]))
    if style == "pam":
        steps = levels(rng.choice([3, 5, 7, 11, 16], p=[0.17, 0.35, 0.35, 0.07, 0.06]))
        return steps + happens(rng, 0.3) * rng.normal(0, 0.3, len(steps))
    if style == "rings":  # of counts that no class has, nor any stranger that is held out
        radii = np.cumsum(rng.uniform(0.6, 1.6, rng.integers(2, 5)))
        counts = [round(radius * rng.uniform(1, 3)) * 2 + 1 for radius in radii]
        return rings(counts if happens(rng, 0.6) else [rng.choice([6, 10, 12])] * len(radii), radii.tolist())
    if style == "grid":
        return (levels(rng.integers(2, 6))[:, None] + 1j * levels(rng.choice([3, 5]))).ravel()
    if style == "thinned":
        grid = square_grid(rng.choice([4, 6]))
        quadrant = grid[(grid.real > 0) & (grid.imag > 0)]
        return np.outer(rng.permutation(quadrant)[: rng.integers(2, len(quadrant) * 2 // 3 + 2)], circle(4)).ravel()
    # Points anywhere: repeated in each quadrant, or with another symmetry or none.
    symmetry = 4 if style == "scattered" else rng.choice([1, 2, 3, 6])
    size = rng.integers(2, 6) + (symmetry == 1) * rng.integers(2, 12)
    sector = np.sqrt(rng.uniform(0.05, 1, size)) * np.exp(2j * np.pi * rng.random(size))
    points = np.outer(sector, circle(symmetry)).ravel()
    return points - points.mean()


def odd_linear(rng: Generator, count: int, width: float) -> Signal:
    return digital.linear(rng, count, width, odd_constellation(rng))


def _three_tones(rng: Generator, count: int, width: float) -> Signal:
    return digital.keyed_frequency(rng, count, width, 3, rng.uniform(0.4, 1.5), digital.square_pulse(rng))


def _phase_modulation(rng: Generator, count: int, width: float) -> Signal:
    """Telemetry that moves the phase too little to remove the carrier: plain, Manchester or on a subcarrier."""
    bits = rng.choice([-1.0, 1.0], digital.symbol_count(count, width / 2))
    half_cycles = rng.choice([1, 2, 2, 8])
    chips = np.outer(bits, (-1) ** np.arange(half_cycles)).ravel()[: len(bits)]
    return phasor(rng.uniform(0.5, 1.3) * digital.shaped(chips, count, digital.square_pulse(rng)).real)


def _vestigial_sideband(rng: Generator, count: int, width: float) -> Signal:
    """ATSC: one sideband of eight levels, with a pilot at its edge."""
    symbols = rng.choice(levels(8), digital.symbol_count(count, 1.8 * width)) + 1.25
    rate = len(symbols) / count
    sent = digital.shaped(symbols, count, lambda f: low_pass(f - 0.25, 0.25, 0.115) ** 0.5)
    return sent * phasor(-np.pi / 2 * rate * np.arange(count))


def _mixed_modulation(rng: Generator, count: int, width: float) -> Signal:
    """A constant envelope that a second message deeply modulates."""
    keyed = digital.gaussian_fsk(rng, count, width) if happens(rng, 0.5) else digital.plain_fsk(rng, count, width)
    return keyed * (1 + rng.uniform(0.5, 1) * audio(rng, count, width * log_uniform(rng, 0.1, 0.4), 3e3, hiss=1))


def _parallel_carriers(rng: Generator, count: int, width: float) -> Signal:
    """Two or three keyed carriers that overlap."""
    carriers, time = rng.integers(2, 4), np.arange(count)
    own = partial(digital.gaussian_fsk, rng, count, width * 0.7)
    return sum((own() * phasor(np.pi * place * width * 0.3 * time) for place in np.linspace(-1, 1, carriers)), 0 * time)


def _keyed_both_ways(rng: Generator, count: int, width: float) -> Signal:
    """FSK whose amplitude carries data of its own."""
    order, index = rng.choice([2, 3, 6, 8]), rng.uniform(0.5, 1.5)
    tones = digital.keyed_frequency(rng, count, width, order, index, digital.square_pulse(rng))
    symbols = digital.symbol_count(count, width / (0.8 + index * (order - 1)))
    amplitudes = rng.choice(np.linspace(rng.uniform(0.25, 0.6), 1, rng.integers(2, 4)), symbols)
    return tones * digital.shaped(amplitudes, count, digital.square_pulse(rng)).real


def _modulated_noise(rng: Generator, count: int, width: float) -> Signal:
    """Noise whose power follows a message, too quickly for the symbols of OFDM."""
    noise = filtered(rng.standard_normal(2 * count).view(complex), lambda f: low_pass(f, width / 2))
    message = audio(rng, count, width * log_uniform(rng, 0.015, 0.2), 3e3, hiss=1)
    return noise * np.clip(0.5 + log_uniform(rng, 0.3, 3) * message, 0, 1)


def _partial_response(rng: Generator, count: int, width: float) -> Signal:
    """Each symbol is added to a later one, or taken from it."""
    symbols = rng.choice([levels(2), levels(4), circle(8), square_grid(4)][rng.integers(4)], count)
    pulse, rate = digital.usual_pulse(rng, width)
    coded = symbols + rng.choice([-1, 1]) * np.roll(symbols, rng.integers(1, 3))
    return digital.shaped(coded[: digital.symbol_count(count, rate)], count, pulse)


def stranger(rng: Generator, count: int, width: float) -> Signal:
    shares: dict[Transmitter, float] = {
        _three_tones: 0.14,
        _phase_modulation: 0.21,
        _vestigial_sideband: 0.09,
        _mixed_modulation: 0.1,
        _parallel_carriers: 0.1,
        _keyed_both_ways: 0.16,
        _modulated_noise: 0.14,
        _partial_response: 0.06,
    }
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))](rng, count, width)


def _four_level_fsk_with_ask(rng: Generator, count: int, width: float) -> Signal:
    symbols = digital.symbol_count(count, width / 4)
    frequency, amplitude = (digital.shaped(rng.choice(v, symbols), count, np.sinc).real for v in (levels(4), [0.4, 1]))
    return amplitude * phasor(np.pi * symbols / count * np.cumsum(frequency, dtype=np.float64))


def _duobinary(rng: Generator, count: int, width: float) -> Signal:
    symbols = rng.choice(circle(4, np.pi / 4), digital.symbol_count(count, width))
    return digital.shaped(symbols, count, lambda f: np.cos(np.pi * np.clip(f, -0.5, 0.5)))


def _noise_keyed(rng: Generator, count: int, width: float) -> Signal:
    """Bursts of noise as symbols, as chaotic and impulse radios send."""
    bits = rng.integers(2, size=digital.symbol_count(count, width / 20))
    noise = filtered(rng.standard_normal(2 * count).view(complex), lambda f: low_pass(f, width / 2))
    return noise * digital.shaped(bits, count, np.sinc).real


def _swept_qpsk(rng: Generator, count: int, width: float) -> Signal:
    sweep = (np.arange(count) * width / rng.uniform(100, 400)) % 1 - 0.5
    return digital.linear(rng, count, width / 2, circle(4)) * phasor(np.pi * width * np.cumsum(sweep))


def _overlapping_psk(rng: Generator, count: int, width: float) -> Signal:
    own, turn = partial(digital.linear, rng, count, 0.7 * width), phasor(0.3 * np.pi * width * np.arange(count))
    return own(circle(2)) * turn + own(circle(4)) * turn.conj()


_HEXAGONAL = np.concatenate([[0], circle(6), 3**0.5 * circle(6, np.pi / 6), 2 * circle(6)])

# Never trained on. Each has the family that would be a right answer, if any would.
HELD_OUT: dict[str, tuple[Transmitter, str | None]] = {
    "7PSK": (partial(digital.linear, points=circle(7)), "PSK"),
    "PAM6": (partial(digital.linear, points=levels(6)), "ASK"),
    "hexagonal QAM19": (partial(digital.linear, points=_HEXAGONAL), "QAM"),
    "star QAM16": (partial(digital.linear, points=rings((8, 8), (1, 2))), "QAM"),
    "APSK64": (partial(digital.linear, points=rings((4, 12, 20, 28), (1, 2.4, 4.3, 7))), "QAM"),
    "duobinary QPSK": (_duobinary, "QAM"),
    "FSK4 with ASK": (_four_level_fsk_with_ask, "FSK"),
    "keyed noise": (_noise_keyed, "ASK"),
    "rectangular QAM8": (partial(digital.linear, points=(levels(4)[:, None] + 1j * levels(2)).ravel()), "QAM"),
    "swept QPSK": (_swept_qpsk, None),
    "two overlapping PSK": (_overlapping_psk, "PSK"),
}
