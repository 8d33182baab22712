"""Stretch a fixed set of frames, whose noise and symbols a network would otherwise learn by heart."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from abrnet.labels import WINDOW
from abrnet.training.loop import Examples

MAX_SHIFT = 4  # samples: half a symbol of RadioML 2016
# Shares of the epochs. QAM16 and QAM64 part late while noisy frames swamp the gradient.
CLEAN_UNTIL = 0.2
# Turns hide a dataset's own carrier phase and echoes, so noisy frames, which need those clues, are spared them,
# and so are the last epochs.
TURNED_UNTIL = 0.8
RENOISED_SHARE = 0.75  # the rest keep the dataset's own noise, which may not be white
DONOR_SIGNAL_SHARE = 0.9  # of a frame's power, about 10 dB: cleaner frames give their signal, and noisier ones take one
# The least deviation of a class's clean spectrum from flat, in standard errors, at which its noise can be measured.
LEAST_COLOUR = 10


def signal_shares(inputs: Tensor, labels: NDArray[np.int64], snr: NDArray[np.int64]) -> NDArray[np.float64]:
    """The share of each frame's power that is signal, beside its class's cleanest frames; 1 where that is not known.

    An SNR label need not be the SNR, so this measures how far noise has flattened the mean spectrum of each label.
    """
    shares = np.ones(len(labels))
    for label in np.unique(labels):
        cells = [np.flatnonzero((labels == label) & (snr == level)) for level in np.unique(snr[labels == label])]
        frames = (torch.complex(*inputs[cell].unbind(1)) for cell in cells)
        colours = [torch.fft.fft(held, norm="ortho").abs().square().mean(0).numpy() - 1 for held in frames]
        cleanest = colours[-1]
        if cleanest.std() * len(cells[-1]) ** 0.5 > LEAST_COLOUR:
            for cell, colour in zip(cells, colours, strict=True):
                shares[cell] = np.clip(colour @ cleanest / (cleanest @ cleanest), 0, 1)
    return shares


class Augmenter:
    """`examples` are at unit power, on the CPU."""

    def __init__(self, examples: Examples, snr: NDArray[np.int64]) -> None:
        self.inputs, self.labels = examples[0], examples[1].numpy()
        self.clean = snr >= np.median(snr)
        self.shares = signal_shares(self.inputs, self.labels, snr)
        self.donors = self.shares >= DONOR_SIGNAL_SHARE

    def __call__(self, progress: float, rng: np.random.Generator) -> Examples:
        """An epoch's examples. `progress` is the share of the epochs done."""
        count = len(self.labels)
        rows = np.resize(np.flatnonzero(self.clean), count) if progress < CLEAN_UNTIL else np.arange(count)
        shifts = functional.pad(self.renoised(rows, rng), (MAX_SHIFT, MAX_SHIFT)).unfold(2, WINDOW, 1)
        varied = shifts[np.arange(count), :, rng.integers(2 * MAX_SHIFT + 1, size=count)]
        if progress < TURNED_UNTIL:
            backwards, half_turn, quarter_turn = torch.from_numpy((rng.random((3, count)) < 0.5) & self.donors[rows])
            varied[backwards] = varied[backwards].flip(2)
            varied[half_turn] *= -1
            varied[quarter_turn] = varied[quarter_turn].flip(1) * torch.tensor([[-1.0], [1.0]])
        return varied, torch.from_numpy(self.labels[rows])

    def renoised(self, rows: NDArray[np.int64], rng: np.random.Generator) -> Tensor:
        """These frames, but with most noisy ones made afresh: a clean frame of the class, under as much new noise."""
        frames = self.inputs[rows]
        replaced = ~self.donors[rows] & (rng.random(len(rows)) < RENOISED_SHARE)
        for label in np.unique(self.labels):
            places = np.flatnonzero(replaced & (self.labels[rows] == label))
            donors = rng.choice(np.flatnonzero(self.donors & (self.labels == label)), len(places))
            kept = torch.from_numpy(self.shares[rows[places]] / self.shares[donors]).float()[:, None, None]
            noise = torch.from_numpy(rng.standard_normal((len(places), 2, WINDOW), np.float32))
            mixed = kept.sqrt() * self.inputs[donors] + ((1 - kept) / 2).sqrt() * noise
            frames[places] = mixed / mixed.square().sum(1, keepdim=True).mean(2, keepdim=True).sqrt()
        return frames
