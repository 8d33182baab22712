"""Sample a linear modulation at a known rate and lock its carrier, so that its constellation can be drawn."""

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of
from abrnet.estimate.carrier import Lines
from abrnet.estimate.clock import Clock
from abrnet.estimate.tuned import Values, moving_mean, signed_frequencies

PER_SYMBOL = 8
TRACKED_SYMBOLS = 256  # over which the carrier's phase is averaged; dense QAM needs that many
LOUD = 0.3  # of the mean power; the symbols of a quieter stretch are left out
# The power that takes the modulation away, where it is not the fourth.
SYMMETRY = {"BPSK": 2, "PAM4": 2, "PAM8": 2, "8PSK": 8, "PI4QPSK": 8, "16PSK": 16, "APSK16": 12, "APSK32": 16}


def _matched(samples: Samples, symbol_rate: float, rolloff: float | None) -> tuple[Samples, float]:
    """Through the matched filter, at about eight samples a symbol; and the symbol rate there."""
    size = fft.next_fast_len(len(samples))
    away = np.abs(signed_frequencies(size)) / symbol_rate
    response = np.cos(np.pi / 2 * np.clip((away - 0.5) / rolloff + 0.5, 0, 1)) if rolloff else np.sinc(away)
    spectrum = fft.fft(samples, size) * response.astype(np.float32)
    count = fft.next_fast_len(int(size * symbol_rate * PER_SYMBOL) + 2)
    half = min(size, count) // 2
    resized = np.concatenate([spectrum[:half], np.zeros(count - 2 * half, np.complex64), spectrum[-half:]])
    return fft.ifft(resized), symbol_rate * size / count


def _locked(values: Samples, order: int, span: int) -> Samples:
    """Turned so that the power of this order is steady, and negative as that of a square grid is."""
    weighed = values / np.sqrt(power_of(values).mean() + 1e-30)
    raised = (np.minimum(np.abs(weighed), 1.6) ** 4 * phasor(order * np.angle(weighed))).astype(np.complex64)
    drift = 2 * np.pi * Lines(raised).strongest(0, 0.25).frequency * np.arange(len(values))
    wander = np.unwrap(np.angle(moving_mean(raised * phasor(-drift), span) * (-1 if order == 4 else 1)))
    return values * phasor(-(drift + wander) / order)


def _at(values: Values, instants: Values) -> Values:
    return np.interp(instants, np.arange(len(values)), values)


def constellation(samples: Samples, symbol_rate: float, rolloff: float | None, label: str) -> Samples:
    """Symbols of unit power. The rate is a fraction of the sample rate; with no roll-off, pulses are rectangular."""
    matched, rate = _matched(samples, symbol_rate, rolloff)
    power = power_of(matched)
    if label == "OQPSK":
        matched = _locked(matched, 4, TRACKED_SYMBOLS * PER_SYMBOL)
        instants = Clock(rate, np.inf, np.square(matched).real.astype(np.complex64)).instants()
        symbols = _at(matched.real, instants) + 1j * _at(matched.imag, instants + 0.5 / rate)
    else:
        instants = Clock(rate, np.inf, (power - power.mean()).astype(np.complex64)).instants()
        symbols = _locked(_at(matched, instants), SYMMETRY.get(label, 4), TRACKED_SYMBOLS)
    symbols = symbols[_at(moving_mean(power, 8 * PER_SYMBOL), instants) > LOUD * power.mean()]
    return (symbols / np.sqrt(power_of(symbols).sum() / max(len(symbols), 1) + 1e-30)).astype(np.complex64)
