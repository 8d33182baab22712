"""Recover a constellation blindly. On a signal that has none, the result is as formless as noise."""

import numpy as np
from scipy import fft, ndimage

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of
from abrnet.recognise.features.statistics import Features, folded_grid, histogram, log, unit
from abrnet.recognise.features.tuned_signal import TunedSignal

MAX_SYMBOLS = 4096
UPSAMPLING = 3
EQUALISER_TAPS = 9  # half a symbol apart
EQUALISER_ROUNDS = 5
TRACKED_SYMBOLS = 384


def strongest_tone(values: Samples, low: float = -0.5, high: float = 0.5) -> tuple[float, float]:
    """Its frequency, between the limits, and its power over that of the bins there."""
    size = 2 * fft.next_fast_len(len(values))
    bins = np.arange(int(low * size), int(high * size))
    power = power_of(fft.fft(values, size)).take(bins, mode="wrap") + 1e-30
    peak = int(power[1:-1].argmax()) + 1
    before, top, after = np.log(power[peak - 1 : peak + 2].astype(float))
    shift = np.clip(0.5 * (before - after) / min(before - 2 * top + after, -1e-9), -0.5, 0.5)
    return float(bins[peak] + shift) / size, float(power[peak] / power.mean())


def _half_symbols(spectrum: Samples, length: int, occupancy: float) -> tuple[Samples, float, float]:
    """Two samples a symbol, the even ones at the symbols' centres; and the clock's rate and strength."""
    frequency = fft.fftfreq(len(spectrum)).astype(np.float32)
    # The symbol clock is the beat of the band's two edges; its middle only adds noise.
    beat = power_of(fft.ifft(spectrum * np.minimum(1, np.square(np.square(frequency / (0.45 * occupancy))))))[:length]
    beat -= beat.mean()
    rate, strength = strongest_tone(beat.astype(np.complex64), 0.3 * occupancy, min(0.5, 1.15 * occupancy))
    first = np.angle(beat @ phasor(2 * np.pi * rate * np.arange(length))) / (2 * np.pi) % 1

    matched = spectrum * np.cos(np.pi / 2 * np.clip((np.abs(frequency) / rate - 0.3) / 0.5, 0, 1))
    gap = np.zeros((UPSAMPLING - 1) * len(matched), np.complex64)
    fine = fft.ifft(np.insert(matched.astype(np.complex64), (len(matched) + 1) // 2, gap))
    times = (first + np.arange(2 * min(MAX_SYMBOLS, int(length * rate) - 1)) / 2) / rate * UPSAMPLING
    index = times.astype(int)
    before, after = fine.take(index, mode="wrap"), fine.take(index + 1, mode="wrap")
    return unit(before + (after - before) * (times - index).astype(np.float32)), rate, strength


def _equalise(half_symbols: Samples) -> Samples:
    """Least-squares steps towards a steadier modulus, which undo echoes and a mistuned matched filter."""
    padded = np.pad(half_symbols, EQUALISER_TAPS // 2)
    taps = np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(padded, EQUALISER_TAPS)[::2])
    symbols, adjoint = unit(half_symbols[::2]), taps.conj().T
    if len(symbols) < 32 * EQUALISER_TAPS:
        return symbols
    solve = np.linalg.inv(adjoint @ taps + np.eye(EQUALISER_TAPS) * 1e-3 * len(taps)).astype(np.complex64)
    for _ in range(EQUALISER_ROUNDS):
        symbols = unit(taps @ (solve @ (adjoint @ (symbols * (2.6 - np.minimum(power_of(symbols), 4))))))
    return symbols


def _lock_carrier(symbols: Samples) -> Samples:
    """Turn the fourth power's tone to the negative real axis, where a square grid has it."""
    time = np.arange(len(symbols))
    symbols = symbols * phasor(-np.pi / 2 * strongest_tone(np.square(np.square(symbols)))[0] * time)
    pairs = np.square(np.square(symbols)).view(np.float32).reshape(-1, 2)
    wander = ndimage.uniform_filter1d(pairs, TRACKED_SYMBOLS, axis=0, mode="constant").view(np.complex64)[:, 0]
    return symbols * phasor(-np.unwrap(np.angle(-wander)) / 4)


def recover_symbols(spectrum: Samples, length: int, occupancy: float) -> tuple[Samples, float, float]:
    """From the spectrum of `length` tuned samples: symbols of unit power, and the clock's rate and strength."""
    half_symbols, rate, strength = _half_symbols(spectrum, length, occupancy)
    return _lock_carrier(_equalise(half_symbols)), rate, strength


def constellation(signal: TunedSignal) -> Features:
    symbols, rate, strength = recover_symbols(signal.spectrum, len(signal.samples), signal.occupancy)
    power, axes = power_of(symbols), np.abs(symbols.view(np.float32))
    squared = np.square(symbols)
    fourth = np.square(squared)
    eighth = np.square(fourth / (power * power + 0.1))
    moments = [abs(squared.mean()), fourth.mean().real, (fourth * power).mean().real, eighth.mean().real]
    return {
        "symbol rate": rate / signal.occupancy,
        "clock strength": log(strength),
        "symbols": log(len(symbols)),
        "moments of the power": np.minimum([np.mean(power**2), np.mean(power**3) / 3], 4),
        "moments": np.clip(moments, -4, 4),
        "line heights": [log(strongest_tone(raised)[1]) for raised in (squared, fourth, eighth)],
        "amplitudes": histogram(np.sqrt(power), 0, 2, 20),
        "axes": histogram(axes, 0, 1.6, 24),
        "grid": folded_grid(axes),
    }
