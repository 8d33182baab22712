"""Classify an array with the library alone: BPSK in noise, 100 kHz above the centre."""

import numpy as np

import abrnet

rng = np.random.default_rng(0)
bpsk = np.repeat(rng.choice([-1, 1], 4096), 16) * np.exp(0.2j * np.pi * np.arange(65536))
samples = bpsk + 0.1 * (rng.normal(size=65536) + 1j * rng.normal(size=65536))
for result in abrnet.classify(samples, sample_rate=1e6):
    print(result["label"], f"{result['confidence']:.0%} at {result['offset']:+.0f} Hz")
