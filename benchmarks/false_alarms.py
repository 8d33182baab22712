"""Count the transmissions reported in an 8-bit receiver's own noise, with its passband, DC spike and a spur."""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import fft

from abrnet.dsp.oscillator import phasor
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.schema import SIGNALS, START

RATES = (250e3, 1e6, 2.4e6, 10e6, 20e6)
FRAME, FRAMES = 2**16, 16  # samples that are filtered at once, and how many such are pushed at once
NOISE_STEPS, FULL_SCALE = 6, 128  # steps of the converter


def false_labels(model: str, count: float, rate: float) -> Counter[str]:
    rng, stream = np.random.default_rng(int(rate)), StreamClassifier(model, ports=(SIGNALS,), sample_rate=rate)
    gain = (NOISE_STEPS / np.hypot(1, (fft.fftfreq(FRAME) / rng.uniform(0.36, 0.48)) ** 8)).astype(np.float32)
    steady = 0.15 * phasor(2 * np.pi * rng.integers(FRAME) / FRAME * np.arange(FRAME)) + np.complex64(2 + 1j)
    results = []
    for _ in range(int(np.ceil(count / (FRAME * FRAMES)))):
        spectra = rng.standard_normal((FRAMES, 2 * FRAME), np.float32).view(np.complex64) * gain
        values = np.rint((fft.ifft(spectra, norm="ortho", overwrite_x=True) + steady).view(np.float32)) / FULL_SCALE
        results += as_dicts(stream.push(values.view(np.complex64).ravel()))
    return Counter(result["label"] for result in results + as_dicts(stream.flush()) if result["event"] == START)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="field")
    parser.add_argument("--samples", type=float, default=1e9, help="shared evenly among the rates")
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        counts = pool.map(partial(false_labels, args.model, args.samples / len(RATES)), RATES)
        for rate, labels in zip(RATES, counts, strict=True):
            print(f"{rate / 1e6:g} MS/s: {labels.total()} false transmissions", *labels.elements())


if __name__ == "__main__":
    main()
