"""Find the symbol clock as a cyclic line: pulses at a rate R make frequencies that lie R apart rise and fall together.

The band's upper half is multiplied by its lower half. Unlike the squared envelope, that product keeps its line for
rectangular pulses, and at each rate it holds only the noise of the frequencies that bear on that rate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.dsp.spectrum import power_of
from abrnet.estimate.tuned import Tuned, Values, mean_of

CELLS = 64  # in which the spectrum is whitened
# A line's height is its power over the floor's. Noise reaches a height h with a chance of exp(-h) in each bin.
FALSE_ALARM_MARGIN = 9.0  # above the logarithm of the number of bins
RELATED_HEIGHT = 9.0  # enough at the few multiples and fractions of a line that is already found
DOMINANCE = 1.6  # over any unrelated line, of which a repeated message has many
HARMONICS = 24  # sharp edges have many, and the highest line may be any of them
PERIODIC = 0.85  # the correlation, a few symbols later, of a signal that carries tones and no data
PERIOD_SYMBOLS = 12
LOWEST_RATE = 0.005  # the tones of 64-FSK
HIGHEST_RATE = 0.8  # GFSK of the lowest index is keyed at nearly twice its bandwidth
LEAST_SYMBOLS = 24
LEAST_COHERENCE = 0.03  # the weight of a cell that seems to hold only noise
DYNAMIC_RANGE = 1e-3  # of the mean density; what is fainter may be distortion, or a neighbour
LOUDEST_BIN = 5.0  # times its cell's mean: a tone must not pass for many frequencies that agree
CARRIER_REACH = 0.04  # of the tuned rate, from the middle of the band
TONE_SHARE = 0.08
_MARKS = (0.05, 0.25, 0.56, 1, 2)  # in symbol rates from the carrier
PHASE_MULTIPLIERS = (2.5, 3.1)  # for indices from 0.28 to 0.45
TIMING_HEIGHT = 40.0  # of the line, in each stretch that gets a timing phase of its own
_FREQUENCY_NOISE = (np.square(np.sin(np.pi * (np.arange(CELLS) + 0.5) / CELLS) / np.pi) / 2).astype(np.float32)


@dataclass(frozen=True)
class Clock:
    rate: float
    height: float
    beat: Samples  # a tone at the rate, in noise, whose phase is 0 at the symbols' centres

    def instants(self) -> Values:
        """The symbols' centres, in samples. They follow a clock that wanders, or restarts with each burst."""
        length = len(self.beat)
        stretches = int(max(1, min(self.height / TIMING_HEIGHT, length * self.rate / 128)))
        span = length // stretches
        sums = self.beat[: stretches * span].reshape(stretches, span) @ phasor(-2 * np.pi * self.rate * np.arange(span))
        lead = np.angle(sums) / (2 * np.pi) - self.rate * span * np.arange(stretches) % 1
        lead[1:] -= np.cumsum(np.rint(lead[1:] - lead[:-1]))
        times = np.concatenate([[0], (np.arange(stretches) + 0.5) * span, [length - 1]])
        counts = self.rate * times + np.concatenate([lead[:1], lead, lead[-1:]])
        return np.interp(np.arange(np.ceil(counts[0]), counts[-1]), counts, times)


def peak_position(power: Values, peak: int) -> float:
    """Between bins, by a parabola through the logarithms."""
    before, top, after = np.log(power[peak - 1 : peak + 2].astype(float) + 1e-30).tolist()
    return peak + max(-0.5, min(0.5, 0.5 * (before - after) / min(before - 2 * top + after, -1e-9)))


def whiten(spectrum: Samples, noise: Values | float) -> Samples:
    """Flatten the spectrum, and weigh each cell by the share of it that is signal."""
    power = power_of(spectrum).reshape(CELLS, -1)
    cells = power.sum(axis=1) / power.shape[1]
    around = np.concatenate([cells[-1:], cells, cells[:1]])
    density = (around[:-2] + around[2:] + 2 * cells) / 4 + np.float32(DYNAMIC_RANGE / CELLS * cells.sum() + 1e-20)
    coherence = np.maximum(1 - noise / density, LEAST_COHERENCE).astype(np.float32)
    gain = coherence[:, None] / np.maximum(density[:, None], power * np.float32(1 / LOUDEST_BIN))
    return spectrum * np.sqrt(gain).ravel()


def _excess(spectrum: Samples, noise: Values | float) -> Values:
    """Each bin's power above the noise, without a carrier."""
    excess = (power_of(spectrum).reshape(CELLS, -1) - np.asarray(noise, np.float32).reshape(-1, 1)).ravel()
    peak = int(excess.argmax())
    if min(peak, len(excess) - peak) < CARRIER_REACH * len(excess):
        excess.put(np.arange(peak - 2, peak + 3), 0, mode="wrap")
    return excess


def _holds_pulses(excess: Values, rate: float) -> bool:
    """Pulses at this rate have most power below half of it. Manchester and PWM, at their bit rate, do not."""
    half = len(excess) // 2
    running = np.cumsum(excess[:half] + excess[: half - 1 : -1])
    start, low, middle, null, end = (running[min(int(share * rate * len(excess)), half - 1)] for share in _MARKS)
    # A code without DC, smoothed by a Gaussian filter, is nearly as narrow as its bits.
    margin = 1.5 if low - start > 0.2 * (middle - start) else 3
    return bool(middle - start > max(margin * (null - middle), end - null))


def _has_tone(excess: Values, frequency: float) -> bool:
    """As PWM has at its bit rate. Which multiple of that is its shortest pulse, no line tells."""
    near = round(frequency * len(excess)) + np.arange(-1, 2)
    return bool(excess.take([near, -near], mode="wrap").sum() > TONE_SHARE * excess.sum())


def _is_periodic(excess: Values, rate: float, length: int) -> bool:
    """Whether the signal repeats within a few symbols. The harmonics of a tone have cyclic lines too."""
    half, signal = len(excess) // 2, np.maximum(excess - 0.5 * mean_of(excess), 0)
    echo = np.abs(fft.rfft(np.concatenate([signal[:half], np.zeros_like(signal), signal[half:]])))
    lags = echo[int(1.8 / rate) : int(min(2 * PERIOD_SYMBOLS / rate, length / 2)) + 2]
    return bool(lags.max() > PERIODIC * echo[0])


def _heights(power: Values, white: Samples, first: int, scale: float) -> Values:
    """Each rate's power over what chance gives there. Pauses and clicks raise that, so it is measured too."""
    weights = power_of(white).reshape(CELLS, -1).sum(axis=1)
    expected = np.convolve(weights[: CELLS // 2], weights[: CELLS // 2 - 1 : -1]) * np.float32(scale)
    expected = np.concatenate([expected[:1] / 2, expected]) + np.float32(1e-3 * expected.max() + 1e-15)
    span = len(power) // CELLS
    slope = (expected[1:] - expected[:-1])[:, None] * (np.arange(span, dtype=np.float32) / np.float32(span))
    blocks = max(1, min(12, len(power) // 200))
    count = int(HIGHEST_RATE * len(power)) // blocks * blocks
    height = (power[:count] / (expected[:-1, None] + slope).ravel()[:count]).reshape(blocks, -1)
    ranked = np.sort(height[:, :: 2 + height.shape[1] // 256], axis=1)
    usual = ranked[:, ranked.shape[1] // 2] * np.float32(1 / np.log(2))
    height /= np.maximum(0.85 * usual, max(1, np.sort(usual)[blocks // 2]))[:, None]
    height = height.ravel()
    height[:first] = 0
    return height


def _peak_near(height: Values, place: float, reach: int) -> int | None:
    start = round(place) - reach
    near = height[max(start, 0) : min(start + 2 * reach + 1, len(height) - 1)]
    return max(start, 0) + int(near.argmax()) if len(near) and near.max() > RELATED_HEIGHT else None


def _combs(height: Values, sampling: int) -> Iterator[list[int]]:
    """The lowest lines of each comb that has the highest line as a tooth, and stands above all that is not on it.

    Harmonics above half the `sampling` rate, which is in bins, fold back. They belong to the comb too.
    """
    top = int(height[:-1].argmax())
    if height[top] < np.log(len(height)) + FALSE_ALARM_MARGIN:
        return
    steps = top / np.arange(HARMONICS, 0, -1)
    below = steps.astype(np.intp)
    for step in steps[np.maximum(height[below], height[below + 1]) > RELATED_HEIGHT].tolist():
        # Bursts with clocks of their own, and fading, spread a line, and a high one has skirts.
        others, reach = height.copy(), 4 + int(step / 30 + min(0.6 * height[top] ** 0.5, step / 3))
        teeth = (np.arange(1, sampling / step) * step).astype(np.intp)
        teeth = np.concatenate([teeth, sampling - 1 - teeth[:HARMONICS]])
        others.put(teeth[:, None] + np.arange(-reach, reach + 2), 0, mode="clip")
        rival = DOMINANCE * float(others[: int(6 * step)].max())
        peaks = (_peak_near(height, multiple * step, 1 + multiple // 2) for multiple in (1, 2, 3, 4))
        yield [peak for peak in peaks if peak and height[peak] > rival]


def find_clock(spectrum: Samples, noise: Values | float, length: int, real: bool = False) -> Clock | None:
    """From the spectrum of `length` samples of pulses, and the noise's density in each of its cells."""
    size, half = len(spectrum), len(spectrum) // 2
    white = whiten(spectrum, noise)
    upper = fft.ifft(white[:half], size)[:length]
    lower = upper if real else fft.ifft(np.concatenate([np.zeros_like(white[:half]), white[half:]]))[:length].conj()
    beat = upper * lower
    power = power_of(fft.fft(beat, 2 * size))
    first = int(len(power) * max(LEAST_SYMBOLS / length, LOWEST_RATE))
    height = _heights(power, white, first, (1 + real) * CELLS / (length * size**2))
    for lines in _combs(height, len(power)):
        for line in lines:
            rate, excess = peak_position(power, line) / len(power), _excess(spectrum, noise)
            if _holds_pulses(excess, rate):
                return None if _is_periodic(excess, rate, length) else Clock(rate, float(height[line]), beat)
            if _has_tone(excess, rate):
                return None
    return None


def pulse_clock(tuned: Tuned) -> Clock | None:
    """Of a linear modulation, or of FSK whose index is so low that it nearly is one."""
    return find_clock(tuned.spectrum, tuned.noise_density, len(tuned.samples))


def low_index_clock(tuned: Tuned) -> Clock | None:
    """Of GFSK whose index is below a half. Multiplying its phase brings that near 1, where the line is strongest."""
    phase = np.cumsum(tuned.swing, dtype=np.float64)
    for multiplier in PHASE_MULTIPLIERS:
        spectrum = tuned.spectrum_of(phasor(2 * np.pi * multiplier * phase))
        if clock := find_clock(spectrum, 2 * tuned.noise_density, len(phase)):
            return clock
    return None


def frequency_clock(tuned: Tuned) -> Clock | None:
    """Of the pulses in the instantaneous frequency, where white noise becomes a parabola."""
    noise = np.float32(tuned.noise_density) * _FREQUENCY_NOISE
    return find_clock(tuned.spectrum_of(tuned.swing), noise, len(tuned.swing), real=True)
