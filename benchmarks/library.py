"""The library call, which gives the seconds that it took, and the inputs of every case."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import abrnet
from abrnet.dsp import Samples
from abrnet.labels import FIELD_CLASSES
from abrnet.synth.chance import log_uniform
from abrnet.synth.field import example_signal, place
from abrnet.synth.radioml import generate_windows
from abrnet.synth.shapes import white_noise
from abrnet.synth.transmitters import transmit

SIGNAL_SAMPLES = 2**21
BURST_SAMPLES, BURST_PERIOD = 24_000, 230_000
BAND_RATE, BAND_SAMPLES, BANDS = 1e6, 2**19, 20


def _call(
    path: Path, size: int, model: str, function: Callable[..., object] = abrnet.classify, rate: float = 20e6
) -> float:
    samples = np.resize(np.fromfile(path, np.complex64), size)
    function(samples[:128], model)  # imports count as start-up
    started = time.perf_counter()
    function(samples, model, sample_rate=rate)
    return time.perf_counter() - started


def every_window(folder: Path, size: int) -> float:
    return _call(folder / "frames.cf32", size, "radioml")


def field(folder: Path, size: int) -> float:
    return _call(folder / "signal.cf32", size, "field")


def transmissions(folder: Path, size: int) -> float:
    return _call(folder / "band.cf32", size, "field", abrnet.find_transmissions, BAND_RATE)


def random_band(rng: np.random.Generator) -> Samples:
    """Thirteen transmissions side by side, a fifth of them steady, at 10 to 30 dB."""
    widths, band = rng.uniform(0.004, 0.06, 13), white_noise(rng, BAND_SAMPLES)
    gaps = rng.dirichlet(np.ones(len(widths) + 1)) * (1 - 1.3 * widths.sum())
    for width, centre in zip(widths, np.cumsum(gaps[:-1] + 1.3 * widths) - 0.65 * widths - 0.5, strict=True):
        count = BAND_SAMPLES if rng.random() < 0.2 else min(int(rng.uniform(300, 3000) / width), BAND_SAMPLES)
        start, signal = rng.integers(BAND_SAMPLES - count + 1), transmit(rng, rng.choice(FIELD_CLASSES), count, width)
        band[start : start + count] += place(rng, signal, centre, width * 10 ** rng.uniform(1, 3))
    return band * np.float32(0.01)


def random_burst(rng: np.random.Generator, length: int) -> Samples:
    """One transmission of any class, at 10 to 30 dB, cut and centred as loosely as a burst detector does it."""
    width, count = log_uniform(rng, 0.05, 0.4), int(rng.uniform(0.7, 1) * length)
    start, signal = rng.integers(length - count + 1), transmit(rng, rng.choice(FIELD_CLASSES), count, width)
    burst = white_noise(rng, length)
    burst[start : start + count] += place(rng, signal, rng.uniform(-0.05, 0.05), width * 10 ** rng.uniform(1, 3))
    return burst * np.float32(0.01)


def make_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)
    bands = np.concatenate([random_band(rng) for _ in range(BANDS)])
    bands.tofile(folder / "band.cf32")
    for size in (len(bands) // 10, len(bands)):
        bands[:size].tofile(folder / f"band-{size}.cf32")
    np.random.default_rng(0).permutation(generate_windows(50, seed=1)[0]).tofile(folder / "frames.cf32")
    signal = example_signal("QPSK", SIGNAL_SAMPLES).astype(np.complex64)
    signal.tofile(folder / "signal.cf32")
    bursts = white_noise(rng, SIGNAL_SAMPLES)
    for start in range(BURST_PERIOD // 2, SIGNAL_SAMPLES - BURST_SAMPLES, BURST_PERIOD):
        burst = transmit(rng, rng.choice(["GFSK", "QPSK", "OOK"]), BURST_SAMPLES, 0.03)
        bursts[start : start + BURST_SAMPLES] += place(rng, burst, rng.uniform(-0.4, 0.4), 3)
    bursts.tofile(folder / "bursts.cf32")
    for repeats in (2, 20):
        np.tile(signal, repeats).tofile(folder / f"signal-{repeats * SIGNAL_SAMPLES}.cf32")
