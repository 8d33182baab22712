"""Plain signals at a known SNR in noise of unit power, written apart from the training recipe."""

import numpy as np


def noise(count, seed=0):
    return (np.random.default_rng((99, seed)).normal(size=(count, 2)) @ [0.5**0.5, 0.5**0.5 * 1j]).astype(np.complex64)


def shifted(samples, offset):
    return (samples * np.exp(2j * np.pi * offset * np.arange(len(samples)))).astype(np.complex64)


def at_snr(samples, width, snr_db):
    return samples * np.sqrt(width * 10 ** (snr_db / 10) / np.mean(np.abs(samples) ** 2))


def qpsk(count, samples_per_symbol, offset, snr_db, seed=0):
    """With root-raised-cosine pulses of roll-off 0.35."""
    impulses = np.zeros(count, complex)
    impulses[::samples_per_symbol] = 1j ** np.random.default_rng(seed).integers(4, size=-(-count // samples_per_symbol))
    slope = np.clip((np.abs(np.fft.fftfreq(count)) * samples_per_symbol - 0.325) / 0.35, 0, 1)
    pulses = np.fft.ifft(np.fft.fft(impulses) * np.cos(np.pi / 2 * slope))
    return shifted(at_snr(pulses, 1.17 / samples_per_symbol, snr_db), offset)


def remote_control(samples_per_slot, offset, snr_db, seed=0):
    """One packet of 40 bits, each a short or a long pulse."""
    bits = np.random.default_rng(seed).integers(2, size=40)
    slots = np.array([[1, 0, 0, 0], [1, 1, 1, 0]])[bits].ravel()
    return shifted(at_snr(slots.repeat(samples_per_slot), 2 / samples_per_slot, snr_db), offset)
