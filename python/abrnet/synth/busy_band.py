"""A busy band of textbook transmitters, for demonstrations. They owe nothing to the recipe that the model learnt."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.dsp.oscillator import phasor

SAMPLE_RATE, CENTER_FREQ = 500e3, 433.92e6
NOISE_POWER = 1e-3  # of full scale
LOOP_SYMBOLS = 4096  # after which an emitter repeats itself
CONSTELLATIONS: dict[str, Any] = {
    "BPSK": [1, -1],
    "QPSK": [1, 1j, -1, -1j],
    "8PSK": np.exp(2j * np.pi * np.arange(8) / 8),
    "QAM16": [i + 1j * q for i in (-3, -1, 1, 3) for q in (-3, -1, 1, 3)],
}


@dataclass(frozen=True)
class Emitter:
    label: str  # one of CONSTELLATIONS, or GFSK, CPFSK, FSK4, OOK, NBFM, AM-DSB or CW
    frequency: float
    symbol_rate: float = 20e3  # roughly the bandwidth; about 10e3 suits NBFM and AM-DSB
    snr_db: float = 20  # in a band as wide as the symbol rate
    burst: float = 0  # seconds on the air in each period; 0 is steady
    period: float = 0.25
    start: float = 0  # seconds into the period


EMITTERS = (
    Emitter("QAM16", 433.710e6, 31250, 24),
    Emitter("NBFM", 433.765e6, 10e3, 26, burst=2.8, period=5, start=0.4),
    Emitter("CW", 433.795e6, 10e3, 18),
    Emitter("GFSK", 433.830e6, 12.5e3, 24, burst=0.15, period=1.25, start=0.3),
    Emitter("OOK", 433.870e6, 4e3, 24, burst=0.5, period=10 / 3, start=1.2),
    Emitter("AM-DSB", 433.905e6, 10e3, 28, burst=4.5, period=10, start=2.5),
    Emitter("BPSK", 434.025e6, 20e3, 18, burst=0.9, period=2.5, start=0.8),
    Emitter("FSK4", 434.070e6, 5e3, 28, burst=1.5, period=5, start=2.2),
    Emitter("8PSK", 434.125e6, 25e3, 22, burst=0.3, period=2, start=0.1),
)


def crowd(count: int = 64) -> list[Emitter]:
    """Steady emitters on evenly spaced channels, to load a classifier or a display."""
    labels, symbol_rate = ("QPSK", "GFSK", "BPSK", "QAM16", "8PSK"), SAMPLE_RATE / count / 2
    offsets = 1.92 * symbol_rate * (np.arange(count) - (count - 1) / 2)
    return [Emitter(labels[n % len(labels)], CENTER_FREQ + hertz, symbol_rate) for n, hertz in enumerate(offsets)]


def busy_band(seconds: float = 10, noise: bool = True, emitters: Iterable[Emitter] = EMITTERS) -> NDArray[np.complex64]:
    """The emitters as a receiver at `CENTER_FREQ` hears them, at `SAMPLE_RATE`."""
    rng, count = np.random.default_rng(0), round(seconds * SAMPLE_RATE)
    band = np.zeros(count, np.complex64)
    for emitter in emitters:
        samples = waveform(emitter, round(SAMPLE_RATE / emitter.symbol_rate), NOISE_POWER / SAMPLE_RATE, rng)
        cycles = round((emitter.frequency - CENTER_FREQ) / SAMPLE_RATE * len(samples))  # whole, to close the loop
        samples *= phasor(2 * np.pi * cycles / len(samples) * np.arange(len(samples)))
        period = round(emitter.period * SAMPLE_RATE) if emitter.burst else len(samples)
        for start in range(round(emitter.start * SAMPLE_RATE), count, period):
            band[start : start + len(samples)] += samples[: count - start]
    if noise:
        band += rng.standard_normal(2 * count, np.float32).view(np.complex64) * np.float32((NOISE_POWER / 2) ** 0.5)
    return band


def waveform(
    emitter: Emitter, samples_per_symbol: int, noise_density: float, rng: np.random.Generator
) -> NDArray[np.complex64]:
    """One burst at baseband, or a loop whose end joins its start."""
    symbols = round(emitter.burst * emitter.symbol_rate) or LOOP_SYMBOLS
    samples = _modulated(emitter.label, min(symbols, LOOP_SYMBOLS), samples_per_symbol, rng)
    power = noise_density * emitter.symbol_rate * 10 ** (emitter.snr_db / 10)
    samples = (samples * np.sqrt(power / np.mean(np.abs(samples) ** 2))).astype(np.complex64)
    samples = np.resize(samples, symbols * samples_per_symbol)
    if emitter.burst:
        ramp = np.sin(np.linspace(0, np.pi / 2, samples_per_symbol)) ** 2
        samples[:samples_per_symbol] *= ramp
        samples[-samples_per_symbol:] *= ramp[::-1]
    return samples


def _modulated(label: str, symbols: int, samples_per_symbol: int, rng: np.random.Generator) -> NDArray[Any]:
    count = symbols * samples_per_symbol
    frequency = np.abs(fft.fftfreq(count)) * samples_per_symbol  # in symbol rates

    def filtered(values: NDArray[Any], response: NDArray[Any]) -> NDArray[Any]:
        return fft.ifft(fft.fft(values) * response)

    def keyed(*levels: float) -> NDArray[Any]:
        return rng.permutation(np.resize(levels, symbols)).repeat(samples_per_symbol)

    def audio() -> NDArray[Any]:
        hiss = filtered(rng.normal(size=count), (frequency > 0.03) & (frequency < 0.3)).real
        return hiss / (3 * hiss.std())

    def swung(deviation: NDArray[Any]) -> NDArray[Any]:
        return np.exp(2j * np.pi * np.cumsum(deviation.real) / samples_per_symbol)

    if label in CONSTELLATIONS:  # root-raised-cosine pulses of roll-off 0.35
        impulses = np.zeros(count, complex)
        impulses[::samples_per_symbol] = rng.choice(CONSTELLATIONS[label], symbols)
        return filtered(impulses, np.cos(np.pi / 2 * np.clip((frequency - 0.325) / 0.35, 0, 1)))
    return {
        "GFSK": lambda: swung(filtered(keyed(-0.35, 0.35), 2 ** (-2 * frequency**2))),
        "CPFSK": lambda: swung(keyed(-0.5, 0.5)),
        "FSK4": lambda: swung(filtered(keyed(-1.2, -0.4, 0.4, 1.2), 2 ** (-(frequency**2)))),
        "OOK": lambda: filtered(keyed(0, 1), 2 ** (-(frequency**2) / 2)),
        "NBFM": lambda: swung(0.6 * audio()),
        "AM-DSB": lambda: 1 + 0.8 * audio(),
        "CW": lambda: np.ones(count),
    }[label]()
