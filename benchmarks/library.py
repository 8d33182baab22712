"""The library call, which gives the seconds that it took, and the inputs of every case."""

import time
from pathlib import Path

import numpy as np

import abrnet
from abrnet.synth.field import example_signal
from abrnet.synth.radioml import generate_windows

SIGNAL_SAMPLES = 2**21


def _call(path: Path, size: int, model: str) -> float:
    samples = np.resize(np.fromfile(path, np.complex64), size)
    abrnet.classify(samples[:128], model)  # imports count as start-up
    started = time.perf_counter()
    abrnet.classify(samples, model, sample_rate=20e6)
    return time.perf_counter() - started


def every_window(folder: Path, size: int) -> float:
    return _call(folder / "frames.cf32", size, "radioml")


def field(folder: Path, size: int) -> float:
    return _call(folder / "signal.cf32", size, "field")


def make_inputs(folder: Path) -> None:
    np.random.default_rng(0).permutation(generate_windows(50, seed=1)[0]).tofile(folder / "frames.cf32")
    signal = example_signal("QPSK", SIGNAL_SAMPLES).astype(np.complex64)
    signal.tofile(folder / "signal.cf32")
    for repeats in (2, 20):
        np.tile(signal, repeats).tofile(folder / f"signal-{repeats * SIGNAL_SAMPLES}.cf32")
