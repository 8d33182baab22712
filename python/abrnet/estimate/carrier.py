"""Find a carrier, or the line that a power of the signal has in its place."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import tone
from abrnet.dsp.spectrum import power_of
from abrnet.estimate.clock import Clock, peak_position, whiten
from abrnet.estimate.tuned import OCCUPANCY, Tuned, signed_frequencies

LINE_HEIGHT = 22.0  # over the mean of the bins searched; noise gets there once in a million looks
COHERENT = 0.5  # of the amplitude that a line would have if its phase never moved
CENTRING_ERROR = 0.03  # of the tuned rate: how far from the middle of its band a suppressed carrier is sought
DOMINANCE = 2.0  # in power, over the next line
MOST_SYMBOLS = 2048


class Line(NamedTuple):
    frequency: float
    amplitude: float
    height: float  # its power over the mean of the bins searched
    alone: bool  # False if another is nearly as high, as with tones or a repeated message


class Lines:
    """The spectrum of some values, finely enough to find its lines."""

    def __init__(self, values: Samples) -> None:
        self._length, self._size = len(values), 2 * fft.next_fast_len(len(values))
        self._power = power_of(fft.fft(values, self._size))

    def strongest(self, centre: float, reach: float) -> Line:
        first = int((centre - reach) * self._size) - 2
        power = self._power.take(np.arange(first, int((centre + reach) * self._size) + 3), mode="wrap")
        peak = int(power[1:-1].argmax()) + 1
        top, rest = float(power[peak]), float(power.sum() - power[max(0, peak - 2) : peak + 3].sum())
        height = top * (len(power) - 5) / (max(rest, 0) + 1e-30)
        frequency, spread = (first + peak_position(power, peak)) / self._size, 4 + len(power) // 100
        power[max(0, peak - spread) : peak + spread + 1] = 0
        return Line(frequency, top**0.5 / self._length, height, top > DOMINANCE * power.max())


def twice_as_fine(spectrum: Samples) -> Samples:
    """The samples that have this spectrum, at twice the rate."""
    half = len(spectrum) // 2
    return fft.ifft(np.concatenate([spectrum[:half], np.zeros_like(spectrum), spectrum[half:]]), overwrite_x=True)


def bare_carrier(tuned: Tuned) -> float | None:
    line = Lines(tuned.samples).strongest(0, OCCUPANCY / 2)
    return line.frequency if line.height > LINE_HEIGHT and line.amplitude > COHERENT else None


def real_carrier(tuned: Tuned) -> float | None:
    """The square of AM, ASK or BPSK has its strongest line at twice the carrier, whatever the message."""
    line = Lines(np.square(tuned.samples)).strongest(0, OCCUPANCY)
    return line.frequency / 2 if line.height > LINE_HEIGHT and line.amplitude > COHERENT else None


def pulsed_carrier(tuned: Tuned) -> float:
    """The mean frequency of the pulses, for an oscillator that starts afresh with each, or is pulled."""
    loud = tuned.samples * np.minimum(power_of(tuned.samples), 4)
    return float(np.angle(np.vdot(loud[:-1], loud[1:]))) / (2 * np.pi)


def symbols_of(tuned: Tuned, clock: Clock) -> Samples:
    """Roughly matched, and sampled at the symbols' centres."""
    away = np.abs(signed_frequencies(tuned.size)) * np.float32(1 / clock.rate)
    matched = tuned.spectrum * np.sqrt(np.clip(1.75 - 2.5 * away, 0, 1))
    fine = twice_as_fine(matched)
    times = 2 * clock.instants()[:MOST_SYMBOLS]
    index = times.astype(np.intp)
    return fine[index] + (fine[index + 1] - fine[index]) * (times - index).astype(np.float32)


def suppressed_carrier(symbols: Samples, rate: float) -> float | None:
    """The lowest power of the symbols that has a line. The eighth also serves pi/4-QPSK."""
    raised = np.square(symbols / np.float32(np.abs(symbols).mean() + 1e-20))
    for order in 4, 8:
        raised = np.square(raised)
        line = Lines(raised).strongest(0, min(order * CENTRING_ERROR / rate, 0.3 if order == 4 else 0.45))
        if line.height > LINE_HEIGHT and line.alone:
            return line.frequency * rate / order
        raised /= np.sqrt(np.abs(raised)) + np.float32(0.1)
    return None


def line_pair(tuned: Tuned) -> tuple[float, float] | None:
    """The carrier and the spacing of the two lines that the square of MSK or offset QPSK has."""
    # At twice the rate, so that the square does not alias.
    fine = twice_as_fine(whiten(tuned.spectrum, tuned.noise_density))[: 2 * len(tuned.samples)]
    lines = Lines(np.square(fine))
    low, high = lines.strongest(-0.15, 0.09), lines.strongest(0.15, 0.09)
    carrier, spacing = (low.frequency + high.frequency) / 2, 2 * (high.frequency - low.frequency)
    weaker, stronger = sorted([low.amplitude, high.amplitude])
    if min(low.height, high.height) < LINE_HEIGHT or abs(carrier) > CENTRING_ERROR or stronger > 2.5 * weaker:
        return None
    if not (low.alone and high.alone) or lines.strongest(carrier, 0.05).amplitude > 0.7 * weaker:
        return None
    # Wider FSK has such lines too, but then also before it is squared.
    unsquared = tuned.samples @ tone(-high.frequency, len(tuned.samples))
    return None if abs(unsquared) > 0.3 * len(tuned.samples) else (carrier, spacing)
