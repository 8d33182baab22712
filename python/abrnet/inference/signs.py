"""Plain tests of a look's samples, each of which settles one doubt."""

import numpy as np
from scipy import fft

from abrnet.dsp import Samples
from abrnet.recognise.features.statistics import Values, block_means, kurtosis
from abrnet.recognise.features.waveform import echoes

RESTING_SAMPLES = 64  # whose median is the value on which a converter rests
MOST_STEPS = 0.1  # of the samples; more steps make noise such as the model has learnt
ONE_STEP = 1.5  # times the smallest step; one in both I and Q is 1.41
CHANCE_STEPS = 100  # more of them are white, unless a signal times them
DENSEST_CLUSTER = 0.25  # of the samples; the detector cuts out where chance has put the most steps
LONE_SHARE = 0.5  # of the steps; a pulse of two samples or more has so many that follow another at once
LEAST_PREFIX_LAG = 256  # samples; a band's sharp edges echo at shorter ones, and hide a long symbol's prefix
LEAST_PREFIXES = 6  # symbols in a look; with fewer, periodic interference also makes only one echo
PREFIX_HEIGHT = 22  # times the mean echo; noise gets there at one of 32,768 lags once in 100,000 looks
PREFIX_DOMINANCE, PREFIX_SPREAD = 1.5, 8  # over any echo more than so many lags away; spurs make many alike
SINE_KURTOSIS = 1.62  # a sine's is 1.5, and a straight sweep's 1.8
SMOOTHED_SAMPLES = 4  # over which the frequency is averaged, since noise raises its kurtosis


def is_under_one_bit(samples: Samples, is_white: bool) -> bool:
    """Whether a converter rests on one value, but for lone steps to the next. A few can make a band by chance."""
    first = np.sort(samples[:RESTING_SAMPLES])
    resting = first[len(first) // 2]
    places = np.flatnonzero(samples != resting)
    if len(places) >= (MOST_STEPS if is_white else DENSEST_CLUSTER) * len(samples):
        return False
    steps = np.abs(samples[places] - resting)
    is_chance = len(places) < CHANCE_STEPS and np.count_nonzero(np.diff(places) == 1) < LONE_SHARE * len(places)
    return (is_white or is_chance) and steps.max(initial=0) < ONE_STEP * steps.min(initial=np.inf)


def has_long_prefix(samples: Samples) -> bool:
    """Whether the samples echo at one long lag alone, as OFDM of thousands of carriers does."""
    if len(samples) < LEAST_PREFIXES * LEAST_PREFIX_LAG:
        return False
    echo = echoes(fft.fft(samples, fft.next_fast_len(len(samples))))[LEAST_PREFIX_LAG:]
    lag = int(echo.argmax())
    height = float(echo[lag])
    echo[max(lag - PREFIX_SPREAD, 0) : lag + PREFIX_SPREAD] = 0
    is_repeated = LEAST_PREFIXES * (lag + LEAST_PREFIX_LAG) <= len(samples)
    return is_repeated and height > max(PREFIX_HEIGHT * echo.mean(), PREFIX_DOMINANCE * echo.max())


def swings_as_a_sine(frequency: Values) -> bool:
    """FM of a tone dwells at its band's edges, and a chirp crosses its band evenly."""
    return kurtosis(block_means(frequency - frequency.mean(), SMOOTHED_SAMPLES)) < SINE_KURTOSIS
