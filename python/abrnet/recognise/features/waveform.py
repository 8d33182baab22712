"""What a whole signal shows and 128 samples cannot: its spectra, distributions, cyclic lines and memory."""

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.recognise.features.statistics import TINY, Features, Values, block_means, cell_means, histogram, log, unit
from abrnet.recognise.features.tuned_signal import TunedSignal

NO_POWER = 1e-30
LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256, 512)
LIMITED_AMPLITUDE = 1.5  # times the RMS; peaks would otherwise rule the second and fourth powers
WHITENING_CELLS = 32
WHITENED_LIMIT = 8  # times the surroundings; a line would otherwise echo at every lag
LEAST_ECHO_LAG = 16  # samples; shorter ones show the pulse, not a repetition
WIDE, LONG, MOST_UNTUNED = 0.4, 16_000, 2**16  # of the rate, tuned samples, and samples of the extract
NOTCH_WIDTHS = (1 / 48, 1 / 160, 1 / 512)  # of the band: from one carrier of few to one of many
NOTCH_REACH = 0.03  # of the band: how far from its measured centre its true one may lie
TIED = 0.9999  # of the highest line; rounding must not choose between the mirrored lines of a real signal


def duration(signal: TunedSignal) -> Features:
    return {"samples": log(len(signal.samples)), "share on the air": len(signal.samples) / len(signal.whole)}


def envelope_moments(signal: TunedSignal) -> Features:
    return {"first": signal.envelope.mean(), "fourth": log(np.mean(signal.envelope**4))}


def spectra(signal: TunedSignal) -> Features:
    power, swing = power_of(signal.spectrum), signal.swing_power
    return {
        "signal": log(cell_means(fft.fftshift(power), 48)[6:-6] / (power.mean() + NO_POWER)),
        "frequency": log(cell_means(swing[: len(swing) // 2], 24) / (swing.mean() + NO_POWER)),
    }


def distributions(signal: TunedSignal) -> Features:
    strides = signal.samples[4:] * signal.samples[:-4].conj()
    return {
        "envelope": histogram(signal.envelope, 0, 2.4, 16),
        "frequency": histogram(signal.frequency, -2, 2, 32, np.abs(signal.steps)),
        "phase over 4 samples": histogram(np.angle(strides), -np.pi, np.pi, 16, np.abs(strides)),
    }


def _two_lines(power: Values) -> list[float]:
    """The two lines that stand highest above their surroundings: how high, how strong, where, and how far apart."""
    cells = min(64, len(power) // 32)
    length, total = len(power) // cells, power.sum() + NO_POWER
    around = np.sort(power[: length * cells].reshape(cells, -1)[:, :: len(power) // 2048 + 1], axis=1)
    median = around[:, around.shape[1] // 2] + 1e-5 * power.mean() + NO_POWER
    height = power / np.append(median.repeat(length), median[-1].repeat(len(power) % cells))
    features, places = [], []
    for _ in range(2):
        peak = int((height >= TIED * height.max()).argmax())
        places.append(wrap(peak / len(power)))
        features += [log(height[peak]), log(power[peak] / total), abs(places[-1])]
        reach = len(power) // 128 + 2
        height[np.arange(peak - reach, peak + reach) % len(power)] = 0
    return [*features, abs(wrap(places[0] - places[1])), log(power.max() / total)]


def cyclic_lines(signal: TunedSignal) -> Features:
    squared = np.square(signal.samples / np.maximum(signal.envelope / LIMITED_AMPLITUDE, 1))
    powers = {
        "signal": power_of(signal.spectrum),
        "envelope": power_of(signal.transform(signal.envelope - signal.envelope.mean())),
        "square": power_of(signal.transform(squared)),
        "fourth power": power_of(signal.transform(np.square(squared))),
        "frequency": signal.swing_power,
        "squared frequency": power_of(signal.transform(np.square(signal.swing) - signal.swing.var())),
    }
    return {name: _two_lines(power) for name, power in powers.items()}


def _at_lags(values: Values) -> list[float]:
    values = values - values.mean()
    energy = values @ values + TINY
    return [values[lag:] @ values[:-lag] / energy if lag < len(values) else 0 for lag in LAGS]


def autocorrelation(signal: TunedSignal) -> Features:
    return {"envelope": _at_lags(signal.envelope), "frequency": _at_lags(signal.swing)}


def echoes(spectrum: Samples) -> Values:
    """The power of the whitened signal's correlation with itself at each lag, which is how a cyclic prefix shows."""
    power = power_of(spectrum)
    middles = (np.arange(WHITENING_CELLS) + 0.5) * len(power) / WHITENING_CELLS
    smooth = np.interp(np.arange(len(power)), middles, cell_means(power, WHITENING_CELLS)).astype(np.float32)
    return power_of(fft.rfft(np.minimum(power / (smooth + 0.1 * power.mean() + NO_POWER), WHITENED_LIMIT)))


def strongest_echo(spectrum: Samples, length: int) -> Features:
    """`length` samples gave the spectrum."""
    echo = echoes(spectrum)
    lag = LEAST_ECHO_LAG + int(echo[LEAST_ECHO_LAG:].argmax())
    share = echo[lag] / (echo[0] + NO_POWER)
    return {
        "share": log(share),
        "significance": log(share * length),
        "height": log(echo[lag] / (echo[LEAST_ECHO_LAG:].mean() + NO_POWER)),
        "lag": log(lag),
    }


def repetition(signal: TunedSignal) -> Features:
    return strongest_echo(signal.spectrum, len(signal.samples))


def long_repetition(signal: TunedSignal) -> Features:
    """Of a wide signal's whole extract, since one symbol of television can outlast all that is tuned."""
    extract, samples = signal.extract, signal.band.samples
    if extract.factor > 1 or signal.band.width < WIDE or len(signal.whole) < LONG:
        return {"share": -4, "significance": 0, "height": 0, "lag": 0}
    samples = unit(samples[:MOST_UNTUNED])
    return strongest_echo(fft.fft(samples, fft.next_fast_len(len(samples))), len(samples))


def centre_notch(signal: TunedSignal) -> Features:
    """OFDM leaves its middle carrier empty. Without a cyclic prefix, little else tells it from noise."""
    bins = signal.occupancy * len(signal.spectrum)
    reach = int(NOTCH_REACH * bins) + 8
    power = power_of(signal.spectrum[np.arange(-reach, reach)])
    depths = [block_means(power, max(2, int(width * bins / 2))).min() for width in NOTCH_WIDTHS]
    return {"depths": log(np.array(depths) / (np.median(power) + NO_POWER))}
