"""The RadioML2016.10a recipe, flaws included, since the real files have them.

Each frame is drawn on its own, from a random place in a run of the original's length.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.dsp.oscillator import phasor
from abrnet.io.datasets.dataset import Dataset, Kind, from_arrays
from abrnet.labels import RADIOML_CLASSES, WINDOW
from abrnet.synth.shapes import CONSTELLATIONS, gaussian_pulse, root_raised_cosine, white_noise

RECIPE = "radioml2016.10a-regenerated"
SNR_LABELS = np.arange(-20, 20, 2)
SAMPLES_PER_SYMBOL = 8
RUN_SAMPLES = {
    **dict.fromkeys(("BPSK", "GFSK", "CPFSK"), 80_000),
    **dict.fromkeys(("QPSK", "PAM4", "QAM16", "QAM64"), 40_000),
    **dict.fromkeys(("AM-DSB", "AM-SSB"), 45_350),
    "8PSK": 26_667,
    "WBFM": 50_000,
}
# The original always seeds its fader alike, so every run has these taps at samples 0, 20,000, ... 80,000.
FADING_TAPS = np.array(
    [
        [-0.598 - 0.768j, 0.569 - 0.542j, 0.088 - 0.055j, 0.036 - 0.027j],
        [-0.056 - 1.292j, 0.590 - 0.528j, 0.022 + 0.044j, 0.020 - 0.003j],
        [0.428 - 1.621j, 0.508 - 0.336j, -0.028 + 0.150j, 0.006 + 0.028j],
        [0.790 - 1.675j, 0.328 + 0.002j, -0.058 + 0.231j, -0.006 + 0.056j],
        [1.009 - 1.425j, 0.069 + 0.402j, -0.074 + 0.262j, -0.016 + 0.074j],
    ]
)
FADING_CURVE = np.polynomial.polynomial.polyfit(np.linspace(0, 1, 5), FADING_TAPS, 4)
TAPS = FADING_TAPS.shape[1]
LENGTH = WINDOW + TAPS - 1
SHAPING_DELAY = 352  # samples of silence before a linear modulator's first symbol
NOISE_POOL = 8192
SILENT_SHARE = 0.55
CLOCK_STEPS = 4  # symbol timings drawn within one sample


def _pulse_train(rng: np.random.Generator, symbols: NDArray[Any], pulse: Callable[..., Any], count: int) -> Any:
    """Random symbols through `pulse`, each frame starting at its own place within a symbol."""
    reach = 8
    centres = np.arange(-reach, LENGTH // SAMPLES_PER_SYMBOL + reach + 2)
    fine = np.arange((LENGTH + SAMPLES_PER_SYMBOL) * CLOCK_STEPS) / (SAMPLES_PER_SYMBOL * CLOCK_STEPS)
    pulses = pulse(fine - centres[:, None]).astype(np.float32)
    drawn = rng.choice(symbols, (count, len(centres))).astype(np.complex64 if np.iscomplexobj(symbols) else np.float32)
    timing = rng.integers(SAMPLES_PER_SYMBOL * CLOCK_STEPS, size=count)
    train = np.empty((count, LENGTH), drawn.dtype)
    for start in np.unique(timing):
        train[timing == start] = drawn[timing == start] @ pulses[:, start::CLOCK_STEPS][:, :LENGTH].copy()
    return train


def _audio(rng: np.random.Generator, count: int, rate: float) -> NDArray[np.float32]:
    """The original's quarter second of speech: mostly silent, otherwise a few faint tones."""
    tones = 4
    step = (2 * np.pi * np.exp(rng.uniform(np.log(200), np.log(4000), (count, tones, 1))) / rate).astype(np.float32)
    start = rng.uniform(0, 2 * np.pi, (count, tones, 1)).astype(np.float32)
    weights = rng.rayleigh(size=(count, tones))
    rms = np.clip(rng.lognormal(np.log(0.01), 0.5, count), 0.003, 0.04) * (rng.random(count) > SILENT_SHARE)
    weights *= (rms * np.sqrt(2 / (weights**2).sum(1)))[:, None]
    waves = np.cos(step * np.arange(LENGTH, dtype=np.float32) + start)
    return np.einsum("nt,ntl->nl", weights.astype(np.float32), waves)


def _transmit(rng: np.random.Generator, label: str, position: NDArray[np.float64]) -> NDArray[Any]:
    count = len(position)
    if label in CONSTELLATIONS:
        train = _pulse_train(rng, CONSTELLATIONS[label], partial(root_raised_cosine, rolloff=0.35), count)
        train[position[:, None] + np.arange(LENGTH) < SHAPING_DELAY] = 0
        return train
    if label == "AM-DSB":
        return 1 + _audio(rng, count, 200e3)
    if label == "AM-SSB":  # the original multiplies it by a sine of 0 Hz, which leaves nothing
        return np.zeros((count, LENGTH), np.float32)
    bits = CONSTELLATIONS["BPSK"]
    if label == "GFSK":
        step = 0.1 * _pulse_train(rng, bits, partial(gaussian_pulse, bt=0.35), count)
        start = rng.uniform(0, 2 * np.pi, count)
    elif label == "CPFSK":
        step = np.pi / 16 * _pulse_train(rng, bits, lambda t: (t >= -0.5) & (t < 0.5), count)
        start = rng.uniform(0, 2 * np.pi, count)
    else:
        step = 2 * np.pi * 75e3 / 220.5e3 * _audio(rng, count, 220.5e3)
        step_is_live = step.any(axis=1)
        start = rng.normal(0, 1, count) * step_is_live
    return phasor(np.cumsum(step, axis=1) + start.astype(np.float32)[:, None])


def _frames(rng: np.random.Generator, label: str, snr: NDArray[np.int64], varied_share: float) -> Samples:
    count = len(snr)
    position = rng.uniform(50, RUN_SAMPLES[label] - WINDOW, count)
    taps = np.polynomial.polynomial.polyval(position / 80_000, FADING_CURVE).T
    taps *= np.exp(1j * rng.normal(0, 1.5 * (position / 40_000) ** 1.5))[:, None]  # the carrier's random walk
    noise_rms = 10.0 ** (-snr / 10)  # an amplitude, so the true SNR moves 2 dB for each 1 of the label

    varied = rng.random(count) < varied_share
    taps[varied] = white_noise(rng, int(varied.sum()), TAPS) * [1.5, 0.8, 0.3, 0.1]
    noise_rms[varied] *= 10 ** rng.uniform(-0.1, 0.1, varied.sum())

    sent = _transmit(rng, label, position)
    frames = white_noise(rng, NOISE_POOL)[rng.integers(NOISE_POOL, size=(count, WINDOW))]
    frames *= noise_rms.astype(np.float32)[:, None]
    for delay, tap in enumerate(taps.astype(np.complex64).T):
        frames += tap[:, None] * sent[:, TAPS - 1 - delay : LENGTH - delay]
    return frames / np.abs(frames).sum(axis=1, keepdims=True)


def generate_windows(
    frames_per_cell: int, seed: int | tuple[int, ...], varied_share: float = 0.0
) -> tuple[Samples, NDArray[np.int64], NDArray[np.int64]]:
    """Return complex frames, their class indices and their SNR labels.

    `varied_share` of them get a random channel in place of the recipe's one, as training augmentation.
    """
    rng = np.random.default_rng(seed)
    snr = np.repeat(SNR_LABELS, frames_per_cell)
    frames = np.empty((len(RADIOML_CLASSES), len(snr), WINDOW), np.complex64)
    for rows, label in zip(frames, RADIOML_CLASSES, strict=True):
        for start in range(0, len(snr), 2048):
            rows[start : start + 2048] = _frames(rng, label, snr[start : start + 2048], varied_share)
    return frames.reshape(-1, WINDOW), np.arange(len(frames)).repeat(len(snr)), np.tile(snr, len(frames))


def generate(
    frames_per_cell: int = 1000, seed: int = 0
) -> tuple[NDArray[np.float32], NDArray[np.str_], NDArray[np.int64]]:
    """Return `iq` [N, 2, 128], `modulation` and `snr`, with `frames_per_cell` for each class and SNR label."""
    frames, classes, snr = generate_windows(frames_per_cell, seed)
    return np.stack([frames.real, frames.imag], axis=1), np.array(RADIOML_CLASSES)[classes], snr


def regenerated_dataset(frames_per_cell: int, seed: int = 0) -> Dataset:
    """`frames_per_cell` frames for each class and SNR label."""
    return from_arrays("the regenerated set", *generate(frames_per_cell, seed), Kind.REGENERATED)
