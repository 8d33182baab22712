"""Signals whose parameters are known, as the tuner hands them to the estimators."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

PER_SYMBOL = 16


@dataclass
class Look:
    tuned: np.ndarray
    snr_db: float
    rate: float  # of `tuned`, as a fraction of the rate at which the signal was made
    carrier: float  # as a fraction of the rate of `tuned`


def bits(kind, count, rng):
    """Zeros and ones, as devices send them."""
    random = rng.integers(2, size=count)
    if kind == "unbalanced":
        return (rng.random(count) < 0.25).astype(int)
    if kind == "preamble":
        return np.concatenate([np.arange(count // 2) % 2, random[count // 2 :]])
    if kind == "repeated":
        return np.resize(random[: rng.integers(40, 100)], count)
    codes = {"manchester": ([0, 1], [1, 0]), "pwm": ([1, 0, 0, 0], [1, 1, 1, 0]), "ppm": ([1, 0, 0], [1, 0, 0, 0, 0])}
    return np.concatenate([codes[kind][bit] for bit in random])[:count] if kind in codes else random


def pulses(symbols, rolloff=None):
    """Root-raised-cosine pulses, or rectangular ones."""
    if rolloff is None:
        return np.repeat(symbols, PER_SYMBOL).astype(complex)
    spectrum = np.tile(fft.fft(symbols), PER_SYMBOL)
    away = np.abs(fft.fftfreq(len(spectrum))) * PER_SYMBOL
    return fft.ifft(spectrum * np.cos(np.pi / 2 * np.clip((away - 0.5) / rolloff + 0.5, 0, 1)))


def psk_symbols(order, count, rng):
    return np.exp(2j * np.pi * rng.integers(order, size=count) / order)


def qam_symbols(side, count, rng):
    return (2.0 * rng.integers(side, size=(count, 2)) - side + 1) @ [1, 1j]


def fsk(levels, deviation, bt=None, per_symbol=PER_SYMBOL):
    """`levels` lie within -1 and 1, and `deviation` is in symbol rates."""
    frequency = np.repeat(levels, per_symbol).astype(float)
    if bt:
        frequency = ndimage.gaussian_filter1d(frequency, 0.1325 / bt * per_symbol)
    return np.exp(2j * np.pi * deviation / per_symbol * np.cumsum(frequency))


def voice(count, top, rng):
    """Noise up to the frequency `top` that falls with pitch and comes in syllables. Its peak is 1."""
    pitch = fft.rfftfreq(count) / top
    sound = fft.irfft(fft.rfft(rng.normal(size=count)) * ((pitch > 0.1) & (pitch < 1)) / (0.2 + pitch), count)
    sound *= 1.2 + np.sin(2 * np.pi * top / 600 * np.arange(count))
    return np.tanh(sound / (2.5 * sound.std()))


def tune(samples, centre, width):
    """Returns the band at 0.42 of a new rate, that rate, and the exact centre."""
    spectrum = fft.fft(samples)
    count, middle = round(len(samples) * width / 0.42), round(centre * len(samples))
    bins = np.rint(fft.fftfreq(count) * count).astype(int)
    response = np.clip((0.85 - np.abs(bins) / len(samples) / width) / 0.25, 0, 1) * (np.abs(bins) < len(samples) / 2)
    tuned = fft.ifft(spectrum.take(bins + middle, mode="wrap") * response)
    return tuned[:16384].astype(np.complex64), count / len(samples), middle / len(samples)


def look(signal, snr_db, rng, quiet=0.03):
    """Add noise and a little quiet, and tune to the band that holds 98% of the power, as far as it shows."""
    power = np.mean(np.abs(signal) ** 2)
    size = fft.next_fast_len(int(len(signal) * (1 + 2 * quiet)))
    padded = np.roll(np.pad(signal, (0, size - len(signal))), (size - len(signal)) // 2)
    density = fft.fftshift(np.abs(fft.fft(padded)) ** 2)
    density[size // 2 - 2 : size // 2 + 3] = np.median(density[size // 2 - 8 : size // 2 + 9])  # a carrier
    smooth = ndimage.uniform_filter1d(density, size // 100 + 1)
    running = np.cumsum(density * (smooth > smooth.max() * max(1e-3, 0.2 * 10 ** (-snr_db / 10))))
    low, high = running.searchsorted(running[-1] * np.array([0.01, 0.99])) / size - 0.5
    width = max(high - low, 64 / size)
    noise = rng.normal(size=(size, 2)) @ [1, 1j] * np.sqrt(power / width / 10 ** (snr_db / 10) / 2)
    tuned, rate, centre = tune(padded * np.exp(2j * np.pi * rng.random()) + noise, (low + high) / 2, width)
    return Look(tuned, snr_db + rng.normal(0, 0.5), rate, -centre / rate)
