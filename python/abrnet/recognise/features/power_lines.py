"""A quick look for the spectral lines that a clock or a carrier leaves in the powers of a signal."""

import numpy as np
from scipy import fft

from abrnet.dsp.spectrum import wrap
from abrnet.recognise.features.statistics import TINY, Features, block_means, log
from abrnet.recognise.features.tuned_signal import TunedSignal

LEAST_SIZE, MOST_SIZE = 256, 2048  # samples, from the middle of the signal
CELLS = 32  # of each spectrum, whose mean amplitudes are its background
LIMITED_AMPLITUDE = 1.5  # times the RMS; peaks would otherwise rule the higher powers
SERIES = ("signal", "square", "fourth power", "envelope", "squared frequency")


def power_lines(signal: TunedSignal) -> Features:
    count = min(len(signal.samples), MOST_SIZE)
    samples = signal.samples[(len(signal.samples) - count) // 2 :][:count]
    size = max(1 << (count - 1).bit_length(), LEAST_SIZE)
    series, envelope = np.zeros((len(SERIES), size), np.complex64), np.abs(samples)
    series[0, :count] = samples
    limited = samples * (LIMITED_AMPLITUDE / np.maximum(envelope, np.float32(LIMITED_AMPLITUDE)))
    np.square(limited, out=series[1, :count])
    np.square(series[1], out=series[2])
    series[3, :count] = envelope - envelope.sum() / np.float32(count)
    turning = np.square((limited[1:] * limited[:-1].conj()).imag)
    series[4, 1:count] = turning - turning.sum() / np.float32(count)

    amplitudes = np.abs(fft.fft(series, overwrite_x=True))
    cells, rows = block_means(amplitudes, size // CELLS), np.arange(len(SERIES))
    level = cells.sum(axis=1, keepdims=True) / CELLS + np.float32(TINY)
    heights = (amplitudes.reshape(len(SERIES), CELLS, -1) / (cells + 0.03 * level)[..., None]).reshape(-1, size)
    peaks = heights.argmax(axis=1)
    first, strength = heights[rows, peaks], amplitudes[rows, peaks] / count
    heights[rows[:, None], (peaks[:, None] + np.arange(-4, 5)) % size] = 0
    seconds = heights.argmax(axis=1)
    shapes = log(cells / level, 1e-2)
    power = np.square(envelope)
    kurtosis = float(power @ power) * count / (float(power.sum()) ** 2 + TINY)
    return {
        "heights": log(first),
        "strengths": log(strength),
        "places": np.abs(wrap(peaks / size)),
        "second heights": log(heights[rows, seconds]),
        "distances to the second": np.abs(wrap((peaks - seconds) / size)),
        "spectrum": shapes[0, np.arange(-10, 10)],
        "spectrum of the envelope": shapes[3, : CELLS // 2 : 2],
        "kurtosis": log(max(kurtosis - 1, 0), 1e-3),
    }
