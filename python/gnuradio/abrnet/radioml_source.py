# SPDX-License-Identifier: GPL-3.0-or-later
"""A RadioML dataset as a stream."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from abrnet.inference import tags
from abrnet.io.datasets import Dataset, load_dataset
from abrnet.labels import WINDOW
from abrnet.synth.radioml import regenerated_dataset

from .abrnet_python import write_tags
from .failure import WORK_DONE, ends_on_error

REGENERATED_PER_CELL = 100  # 22,000 frames
# Far from the seeds that people train with, so that no model has seen these frames.
REGENERATED_SEED = 2016_10_000


class radioml_source(gr.sync_block):
    """Play the frames of a RadioML dataset end to end, as one complex stream.

    The first sample of each frame has three tags: `radioml_frame` (its index in the file), `true_label` and `true_snr`.

    Args:
        path: a pickle, a tar archive of one, the 2018.01A HDF5 file or an .npz; "" plays regenerated frames
        classes: the modulations to play, as a list or separated by commas; empty for all
        min_snr: the lowest SNR label to play, or None
        max_snr: the highest, or None
        shuffle: play in a random order, drawn afresh for each pass
        repeat: play for ever
        seed: of the order, and of regenerated frames
    """

    def __init__(
        self,
        path: str | PathLike[str] = "",
        classes: Iterable[str] = (),
        min_snr: float | None = None,
        max_snr: float | None = None,
        shuffle: bool = False,
        repeat: bool = False,
        seed: int = 0,
    ) -> None:
        gr.sync_block.__init__(self, name="abrnet_radioml_source", in_sig=None, out_sig=[np.complex64])
        self._random = np.random.default_rng(seed)
        self.dataset: Dataset = (
            load_dataset(path) if path else regenerated_dataset(REGENERATED_PER_CELL, REGENERATED_SEED + seed)
        )
        self.selection = self.dataset.select(classes, min_snr, max_snr)
        self.error: Exception | None = None  # what ended the block early, if anything did
        self._names = np.array(self.dataset.classes, object)
        self._frame_length = self.dataset.windows_per_frame * WINDOW
        self._shuffle, self._repeat = shuffle, repeat
        self._unplayed = self._new_pass()
        self.set_output_multiple(self._frame_length)

    @ends_on_error
    def work(self, input_items: list[Any], output_items: list[NDArray[np.complex64]]) -> int:
        output = output_items[0]
        if not len(self._unplayed):
            if not self._repeat:
                return WORK_DONE
            self._unplayed = self._new_pass()
        frames, self._unplayed = np.split(self._unplayed, [len(output) // self._frame_length])
        samples = self.dataset.windows(frames).ravel()
        output[: len(samples)] = samples
        values = {
            tags.FRAME: frames,
            tags.TRUE_LABEL: self._names[self.dataset.labels[frames]],
            tags.TRUE_SNR: self.dataset.snr[frames],
        }
        for key, column in values.items():
            write_tags(self.to_basic_block(), key, column, self.nitems_written(0), self._frame_length)
        return len(samples)

    def _new_pass(self) -> NDArray[np.int64]:
        return self._random.permutation(self.selection) if self._shuffle else self.selection
