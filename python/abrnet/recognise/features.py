"""What a whole extract shows and 128 samples cannot: its spectrum, envelope, periodicities and constellation.

These are measurements only. What they mean is learnt, by the fusion network.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.spectrum import power_of, wrap
from abrnet.recognise.band import MeasuredBand
from abrnet.recognise.symbols import recover_symbols, strongest_tone
from abrnet.signals.extract import Extract

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256, 512)
NARROWEST = 0.01  # of the rate; the first models learnt few narrower signals
GRID = 10
TRIANGLE = np.tril(np.ones((GRID, GRID), bool)).ravel()

Values = NDArray[Any]


def _log(value: Any, least: float = 1e-4) -> Any:
    return np.log10(value + least)


def _histogram(values: Values, low: float, high: float, bins: int, weights: Values | None = None) -> Values:
    index = np.clip((values - low) * (bins / (high - low)), 0, bins - 1).astype(np.intp)
    counts = np.bincount(index, weights, bins)
    return np.sqrt(counts * (bins / (counts.sum() + 1e-20)))


def _cell_means(values: Values, cells: int) -> Values:
    edges = np.arange(cells + 1) * len(values) // cells
    return np.add.reduceat(values, edges[:-1]) / np.diff(edges)


def _tones(power: Values) -> list[float]:
    """The two lines that stand highest above their surroundings: how high, how strong, where, and how far apart."""
    cells = min(64, len(power) // 32)
    around = np.sort(power[: len(power) // cells * cells].reshape(cells, -1)[:, :: len(power) // 2048 + 1], axis=1)
    usual = around[:, around.shape[1] // 2] + 1e-5 * power.mean() + 1e-30
    height = power / np.pad(usual.repeat(len(power) // cells), (0, len(power) % cells), "edge")
    facts, places = [], []
    for _ in range(2):
        peak = int(height.argmax())
        places.append(wrap(peak / len(power)))
        facts += [_log(height[peak]), _log(power[peak] / (power.sum() + 1e-30)), abs(places[-1])]
        reach = len(power) // 128 + 2
        height[np.arange(peak - reach, peak + reach) % len(power)] = 0
    return [*facts, abs(wrap(places[0] - places[1])), _log(power.max() / (power.sum() + 1e-30))]


def _memory(values: Values) -> list[float]:
    """Autocorrelation at a few lags."""
    values = values - values.mean()
    energy = values @ values + 1e-20
    return [values[lag:] @ values[:-lag] / energy if lag < len(values) else 0 for lag in LAGS]


def _repetition(spectrum: Samples, length: int) -> list[float]:
    """The strongest echo of the whitened signal in itself, which is how a cyclic prefix shows."""
    power = power_of(spectrum)
    cells = _cell_means(power, 32)
    smooth = np.interp(np.arange(len(power)), (np.arange(32) + 0.5) * len(power) / 32, cells).astype(np.float32)
    echo = power_of(fft.rfft(np.minimum(power / (smooth + 0.1 * power.mean() + 1e-30), 8)))
    lag = 16 + int(echo[16:].argmax())
    share = echo[lag] / (echo[0] + 1e-30)
    return [_log(share), _log(share * length), _log(echo[lag] / (echo[16:].mean() + 1e-30)), _log(lag)]


def _setting(extract: Extract, band: MeasuredBand) -> list[Any]:
    """The signal as it would lie in a stream that held it alone, and was at most 1 / NARROWEST times as wide."""
    surroundings = band.profile(band.centre - 3 * band.width, band.centre + 3 * band.width, 48)
    own, width = surroundings[20:28].mean(), band.width / extract.factor
    near = abs(wrap(extract.centre + band.centre / extract.factor)) / width
    [mirror] = (
        band.profile(band.centre - (2 * near + 0.5) * band.width, band.centre - (2 * near - 0.5) * band.width, 1)
        if near < 0.5
        else [extract.noise]
    )
    narrowed = 1 if band.is_line else max(NARROWEST / width, 1)
    all_noise = band.power + band.noise if extract.is_passband else extract.stream_noise / narrowed
    return [
        np.clip(_log(band.power / band.noise), -1, 4.5),
        _log(width * narrowed),
        _log(min(band.width * len(band.density), 400)),
        _log(min(near, 10), 3e-3),
        _log(band.power / (all_noise + band.power * (not extract.is_passband))),
        _log(band.power / all_noise).clip(max=3),
        _log(mirror / own).clip(-2, 3),
        extract.is_passband,
        band.is_line,
        extract.sample_rate > 0,
        np.clip(np.log10(width * extract.sample_rate / 3e4), -3, 2) if extract.sample_rate else 0,
        np.minimum(_log(surroundings / own), 3),
    ]


def _carrier_at_dc(tuned: Samples, mean: complex, centre: float, occupancy: float) -> list[float]:
    """The mean was taken out of the samples. It was the signal's own carrier if it fits what is left.

    `centre` is the band's, in bandwidths from DC.
    """
    if abs(centre) > 0.5:
        return [-3, 0, 0]
    spread = tuned.real.var() + tuned.imag.var() + 1e-20
    # The tuner moved DC by a whole number of its bins, and the square of a real modulation shows which.
    shift = -2 * centre * occupancy
    reach = 0.03 * abs(shift) + 3 / len(tuned)
    squared = np.square(tuned)
    turn = strongest_tone(squared, shift - reach, shift + reach)[0]
    tone = np.mean(squared * np.exp(-2j * np.pi * turn * np.arange(len(tuned)))) / spread
    along = tone * np.exp(-2j * np.angle(mean))
    return [np.clip(_log(abs(mean) ** 2 / spread), -3, 3), along.real, abs(along.imag)]


def _constellation(spectrum: Samples, length: int, occupancy: float) -> list[Any]:
    symbols, rate, strength = recover_symbols(spectrum, length, occupancy)
    power, axes = power_of(symbols), np.abs(symbols.view(np.float32))
    # A square grid's eight symmetries folded away.
    cells = np.minimum(axes * (GRID / 1.5), GRID - 1).astype(np.intp)
    folded = np.maximum(cells[::2], cells[1::2]) * GRID + np.minimum(cells[::2], cells[1::2])
    squared = np.square(symbols)
    fourth = np.square(squared)
    eighth = np.square(fourth / (power * power + 0.1))
    return [
        rate / occupancy,
        _log(strength),
        _log(len(symbols)),
        np.minimum([np.mean(power**2), np.mean(power**3) / 3], 4),
        np.clip([abs(squared.mean()), fourth.mean().real, (fourth * power).mean().real, eighth.mean().real], -4, 4),
        [_log(strongest_tone(raised)[1]) for raised in (squared, fourth, eighth)],
        _histogram(np.sqrt(power), 0, 2, 20),
        _histogram(axes, 0, 1.6, 24),
        np.sqrt(np.bincount(folded, minlength=GRID * GRID)[TRIANGLE] * (TRIANGLE.sum() / len(symbols))),
    ]


def on_air(tuned: Samples) -> slice:
    """All but the silence before and after a burst."""
    power = _cell_means(power_of(tuned), len(tuned) // 16)
    loud = np.flatnonzero(power >= 0.3 * power.mean())
    start, stop = loud[0] * 16, (loud[-1] + 1) * 16
    return slice(start, stop) if stop - start >= 96 else slice(0, len(tuned))


def gather_features(
    tuned: Samples, active: slice, extract: Extract, band: MeasuredBand, occupancy: float
) -> NDArray[np.float32]:
    scale = float(np.sqrt(power_of(tuned).mean())) + 1e-18
    tuned = tuned / np.float32(scale)
    signal = tuned[active] / np.float32(np.sqrt(power_of(tuned[active]).mean()) + 1e-18)
    envelope = np.abs(signal)
    step, stride = signal[1:] * signal[:-1].conj(), signal[4:] * signal[:-4].conj()
    frequency = np.angle(step)
    swing = np.clip(frequency, -np.pi * occupancy, np.pi * occupancy) * np.minimum(envelope[1:], 1)
    swing -= swing.mean()
    limited = signal / np.maximum(envelope / 1.5, 1)
    fourth = np.square(np.square(limited))
    series = [signal, envelope - envelope.mean(), np.square(limited), fourth, swing, np.square(swing) - swing.var()]
    spectra = [fft.fft(values.astype(np.complex64), fft.next_fast_len(len(signal))) for values in series]
    powers = [power_of(values) for values in spectra]
    facts = [
        *_setting(extract, band),
        _carrier_at_dc(
            tuned,
            band.dc / scale,
            wrap(extract.centre + band.centre / extract.factor) * extract.factor / band.width,
            occupancy,
        ),
        [_log(len(signal)), len(signal) / len(tuned), envelope.mean(), _log(np.mean(envelope**4))],
        _log(_cell_means(fft.fftshift(powers[0]), 48)[6:-6] / (powers[0].mean() + 1e-30)),
        _log(_cell_means(powers[4][: len(powers[4]) // 2], 24) / (powers[4].mean() + 1e-30)),
        _histogram(envelope, 0, 2.4, 16),
        _histogram(frequency, -2, 2, 32, np.abs(step)),
        _histogram(np.angle(stride), -np.pi, np.pi, 16, np.abs(stride)),
        *map(_tones, powers),
        _memory(envelope),
        _memory(swing),
        _repetition(spectra[0], len(signal)),
        *_constellation(spectra[0], len(signal), occupancy),
    ]
    return np.nan_to_num(np.hstack(facts).astype(np.float32), posinf=0, neginf=0)
