"""The paper's 6:2:2 split, and the record of it that a model carries.

A model remembers the frames it saw by their contents, so it knows them in a reordered, cut or converted copy too.
"""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from abrnet.dsp import Samples
from abrnet.errors import FileError
from abrnet.inference.model_file import Model
from abrnet.io.datasets.dataset import Dataset, Indices
from abrnet.io.tensor_file import Arrays
from abrnet.labels import WINDOW

SPLITS = ("train", "validation", "test")
MIN_CELL = 5  # the fewest frames that can be split 6:2:2


@dataclass(frozen=True)
class Split:
    train: Indices
    validation: Indices
    test: Indices


def split_dataset(dataset: Dataset, frames_per_cell: int | None = None) -> Split:
    """Split each class and SNR, or a random `frames_per_cell` of it. Every run gets the same split."""
    order = np.lexsort((dataset.snr, dataset.labels))
    edges = np.flatnonzero((np.diff(dataset.labels[order]) != 0) | (np.diff(dataset.snr[order]) != 0)) + 1
    rng = np.random.default_rng(0)
    cells = [rng.permutation(cell)[:frames_per_cell] for cell in np.split(order, edges)]
    if max(map(len, cells)) < MIN_CELL:
        raise FileError(dataset.name, f"a 6:2:2 split needs {MIN_CELL} frames or more of one class and SNR")
    parts = [np.split(cell, [len(cell) - 2 * (len(cell) // 5), len(cell) - len(cell) // 5]) for cell in cells]
    return Split(*(np.sort(np.concatenate(part)) for part in zip(*parts, strict=True)))


def frame_keys(frames: Samples) -> NDArray[np.uint64]:
    """A 64-bit digest of each frame's first window."""
    return np.frombuffer(b"".join(blake2b(frame[:WINDOW].tobytes(), digest_size=8).digest() for frame in frames), "<u8")


def split_arrays(train: Samples, validation: Samples) -> Arrays:
    """What a model stores of the frames that made it."""
    return {"split/train": frame_keys(train), "split/validation": frame_keys(validation)}


def splits_of(model: Model, keys: NDArray[np.uint64]) -> NDArray[np.str_]:
    """Name each frame's split. Any frame that the model never saw is a test frame."""
    seen = model.part("split")
    return np.select([np.isin(keys, seen.get(name, keys[:0])) for name in SPLITS[:2]], SPLITS[:2], SPLITS[2])


def with_frames_seen_by(teacher: Model, arrays: Arrays) -> Arrays:
    """A student has learnt from its teacher's frames too."""
    seen = {f"split/{name}": keys for name, keys in teacher.part("split").items()}
    return arrays | {name: np.union1d(keys, arrays.get(name, keys)) for name, keys in seen.items()}
