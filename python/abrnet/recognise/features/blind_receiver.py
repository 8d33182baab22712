"""What a linear modulation's symbols show, once its clock, channel and carrier have been recovered blindly."""

import numpy as np
from scipy import fft, ndimage

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.dsp.windows import strided
from abrnet.recognise.features.clock import Clock, find_clock
from abrnet.recognise.features.statistics import (
    TINY,
    Features,
    Values,
    block_means,
    folded_grid,
    histogram,
    level_spacing,
    log,
    unit,
)
from abrnet.recognise.features.tuned_signal import TunedSignal

SLOWEST, FASTEST = 0.1, 1.17  # symbol rates, in bandwidths: from square pulses with many sidelobes to sinc pulses
EQUALISER_TAPS = 9  # half a symbol apart
EQUALISER_ROUNDS = 3
LEAST_EQUALISED = 64  # symbols
LOOP_SNR = 150  # the carrier is averaged over enough symbols for this, which leaves 0.015 rad of jitter
REAL_SHARE = 0.25  # of the squared symbols in one line: with more, the constellation lies along one axis
# The power of the phase, and the ring of amplitudes, at which a line shows each constellation's symmetry.
SYMMETRIES = {
    "4 in the inner ring": (4, 0, 0.6),
    "8": (8, 0.5, np.inf),
    "12 in the middle ring": (12, 0.5, 0.95),
    "12 in the outer ring": (12, 0.9, np.inf),
    "16 in the outer ring": (16, 0.9, np.inf),
}
SMEARED_BINS = 24  # a line that phase noise or drift has smeared is sought over so many


def _clock(signal: TunedSignal) -> Clock:
    # The symbol clock is the beat of the band's two edges; its middle only adds noise.
    away = np.abs(fft.fftfreq(len(signal.spectrum)).astype(np.float32)) / signal.occupancy
    edges = np.minimum(1, np.square(np.square(away / 0.45)) + 0.05) * np.clip((0.75 - away) / 0.15, 0, 1)
    beat = power_of(fft.ifft(signal.spectrum * edges))[: len(signal.samples)]
    return find_clock(beat, SLOWEST * signal.occupancy, min(0.495, FASTEST * signal.occupancy))


def _half_symbols(signal: TunedSignal, clock: Clock) -> Samples:
    """Two samples a symbol, through a filter that roughly matches square and root-raised-cosine pulses alike."""
    size = len(signal.spectrum)
    reach = min(int(0.8 * clock.rate * size), (size - 1) // 2)
    bins = np.arange(-reach, reach + 1)
    response = np.cos(np.pi / 2 * np.clip((np.abs(bins).astype(np.float32) / (clock.rate * size) - 0.3) / 0.5, 0, 1))
    fine = np.zeros(fft.next_fast_len(int(4.4 * clock.rate * size)), np.complex64)
    fine[bins] = signal.spectrum[bins] * response
    fine = fft.ifft(fine, overwrite_x=True)
    times = clock.times(len(signal.samples), 2) * (len(fine) / size)
    index = times.astype(np.intp)
    t = (times - index).astype(np.float32)
    a, b, c, d = (fine.take(index + k, mode="wrap") for k in (-1, 0, 1, 2))
    # Lagrange's cubic.
    return unit(b + (c - b) * t + (t * (t - 1) / 6) * ((a - 2 * b + c) * (2 - t) + (b - 2 * c + d) * (1 + t)))


def _equalised(half_symbols: Samples) -> tuple[Samples, float]:
    """The symbols after Shalvi and Weinstein's equaliser, and the power of what that changed.

    Its own error is large for dense constellations, so only as much of the change is kept as chance cannot explain.
    """
    plain = symbols = unit(half_symbols[::2])
    if len(plain) < LEAST_EQUALISED:
        return plain, 0
    margin = np.zeros(EQUALISER_TAPS // 2, np.complex64)
    delayed = strided(np.concatenate([margin, half_symbols, margin]), (EQUALISER_TAPS, len(half_symbols)), 1)
    taps = delayed[:, ::2].copy()
    adjoint = taps.conj()
    solve = np.linalg.inv(adjoint @ taps.T + np.eye(EQUALISER_TAPS) * 1e-3 * len(plain)).astype(np.complex64)
    squares = np.square(plain)
    gaussian = 2 + min(float(abs(np.vdot(squares[1:], squares[:-1]))) / len(plain), 1)  # a kurtosis: 3 along one axis
    for _ in range(EQUALISER_ROUNDS):
        symbols = unit(solve @ (adjoint @ (symbols * (gaussian + 0.2 - np.minimum(power_of(symbols), 4)))) @ taps)
    symbols *= np.exp(-1j * np.angle(np.vdot(plain, symbols))).astype(np.complex64)
    power = power_of(symbols)
    fourth, sixth = float(power @ power) / len(power), float(np.square(power) @ power) / len(power)
    by_chance = EQUALISER_TAPS * 0.7 * (sixth - fourth**2) / max(gaussian - fourth, 0.05) ** 2 / len(power)
    change = float(power_of(symbols - plain).mean())
    return unit(plain + (symbols - plain) * np.float32(max(0, 1 - by_chance / (change + TINY)))), change


def _raised(symbols: Samples, amplitude: Values) -> Samples:
    """A row for each symmetry: the second and fourth powers, and then those of SYMMETRIES."""
    phases = {2: np.square(symbols * (1 / (amplitude + np.float32(TINY))))}
    for power in (4, 8, 16):
        phases[power] = np.square(phases[power // 2])
    phases[12] = phases[8] * phases[4]
    weight = np.square(np.minimum(amplitude, 1.6))
    rings = [phases[power] * ((amplitude >= low) & (amplitude < high)) for power, low, high in SYMMETRIES.values()]
    return np.stack([phases[2] * weight, phases[4] * np.square(weight), *rings])


def _locked(symbols: Samples, raised: Samples, power: int, frequency: float, share: float) -> Samples:
    """Turned so that a square grid lies along the axes, and a line of points along the diagonal."""
    turn = 2 * np.pi * frequency * np.arange(len(symbols))
    span = int(min(max(24, LOOP_SNR * (1 - share) / (share + TINY)), 0.7 * len(symbols)))
    pairs = (raised * phasor(-turn)).view(np.float32).reshape(-1, 2)
    carrier = ndimage.uniform_filter1d(pairs, span, axis=0, mode="constant").view(np.complex64)[:, 0]
    wander = np.cumsum(np.angle(np.append(carrier[0], carrier[1:] * carrier[:-1].conj())))
    return symbols * phasor(np.pi / 4 - (turn + wander) / power)


def recovered_symbols(signal: TunedSignal) -> Features:
    clock = _clock(signal)
    half_symbols = _half_symbols(signal, clock)
    symbols, change = _equalised(half_symbols)
    count, amplitude = len(symbols), np.abs(symbols)

    raised = _raised(symbols, amplitude)
    size = 2 * fft.next_fast_len(max(count, SMEARED_BINS))
    spectra = power_of(fft.fft(raised, size))
    peaks, level = spectra.argmax(axis=1), spectra.mean(axis=1) + TINY
    heights, places = spectra[np.arange(len(peaks)), peaks] / level, wrap(peaks / size)
    row = 0 if heights[0] > REAL_SHARE * count else 1
    locked = _locked(symbols, raised[row], 2 + 2 * row, places[row], min(heights[row] / count, 1))

    axes = np.abs(locked.view(np.float32))
    power, fourth = np.square(amplitude), np.square(np.square(locked))
    kurtosis, between = power @ power / count, power_of(half_symbols[1::2])
    return {
        "symbol rate": log(clock.rate / signal.occupancy),
        "clock strength": log(clock.strength),
        "symbols": log(count),
        "equalised": log(change),
        "moments": [
            log(max(kurtosis - 1, 0), 1e-3),
            np.tanh(4 * (kurtosis - 1.45)),
            log(np.square(power) @ power / count),
        ],
        "between symbols": [log(between.mean()), log(between.var() / (between.mean() ** 2 + TINY))],
        "fourth power": np.clip([fourth.real.mean(), fourth.real @ power / count], -4, 4),
        "correlation": [abs(np.vdot(symbols[lag:], symbols[:-lag])) / count for lag in (1, 2, 4)],
        "line heights": log(heights),
        "line shares": np.sqrt(np.maximum(heights - np.log(size) - 2, 0) / count),
        "smeared lines": log(block_means(spectra, SMEARED_BINS).max(axis=1) / level),
        # A quarter turn with each symbol puts the fourth power's line at half of the symbol rate.
        "line places": np.abs(places[[0, 1, 3]]),
        "steps": np.abs(np.einsum("ij,ij->i", raised[:, 1:], raised[:, :-1].conj())) / level,
        "amplitudes": histogram(amplitude, 0, 2, 32),
        "axes": histogram(axes, 0, 1.6, 20),
        "level spacing": level_spacing(axes),
        "grid": folded_grid(axes),
    }
