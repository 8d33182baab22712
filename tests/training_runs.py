"""Trainings small enough for a test."""

import numpy as np

from abrnet.io.datasets.dataset import from_arrays
from abrnet.nn.network import Architecture
from abrnet.synth.radioml import generate

EASY_CLASSES = ("AM-DSB", "AM-SSB", "BPSK")
TINY = Architecture(len(EASY_CLASSES), filters=4, fused=8, stages=(8, 8), features=8, hidden=4)


def easy_arrays(frames_per_cell=50, seed=0):
    """A carrier, noise and BPSK, at four high SNR labels."""
    iq, modulation, snr = generate(frames_per_cell, seed)
    kept = np.isin(modulation, EASY_CLASSES) & (snr >= 12)
    return {"iq": iq[kept], "modulation": modulation[kept], "snr": snr[kept]}


def easy_dataset(frames_per_cell=50):
    return from_arrays("easy", **easy_arrays(frames_per_cell))


def interrupted(examples_for, epoch):
    """Examples that end the training once `epoch` epochs are done."""

    def until(current):
        if current >= epoch:
            raise InterruptedError
        return examples_for(current)

    return until
