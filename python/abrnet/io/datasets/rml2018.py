"""The labels of RadioML 2018.01A, whole or cut down, in HDF5 or an .npz."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.io.datasets.dataset import MAX_CLASSES, Indices, Unusable, check_classes

# The order of the 2018 paper. The classes.txt that comes with the file is wrong.
CLASSES = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK", "128APSK"),
    *("16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC", "FM"),
    *("GMSK", "OQPSK"),
)
OUR_NAMES = {
    "16QAM": "QAM16",
    "64QAM": "QAM64",
    "AM-SSB-WC": "AM-SSB",
    "AM-SSB-SC": "AM-SSB",
    "AM-DSB-WC": "AM-DSB",
    "FM": "WBFM",
    "GMSK": "GFSK",
}
LABEL_ROWS = 2**16  # read at a time: the one-hot labels alone are 490 MB


def read_labels(marks: Any, count: int, listed: Sequence[str] | None) -> tuple[tuple[str, ...], Indices]:
    """The classes that are present, and each frame's, from Y: one-hot rows or numbers, into `listed` or all 24."""
    names = CLASSES if listed is None else listed
    if marks.shape in ((count,), (count, 1)) and (len(names) > 1 or marks.ndim == 1):
        columns = _numbered_columns(marks[:].ravel(), len(names), listed is not None)
    elif marks.shape == (count, len(names)):
        columns = np.concatenate([_hot_columns(marks[row : row + LABEL_ROWS]) for row in range(0, count, LABEL_ROWS)])
    else:
        unnamed = listed is None and marks.ndim == 2 and marks.shape[0] == count and marks.shape[1] <= MAX_CLASSES
        remedy = f"; name its {marks.shape[1]} columns in an array or attribute called classes" if unnamed else ""
        raise Unusable(f"Y must be shaped [{count}, {len(names)}] or [{count}], not {list(marks.shape)}{remedy}")
    present = np.unique(columns)
    classes, codes = np.unique([OUR_NAMES.get(names[column], names[column]) for column in present], return_inverse=True)
    return check_classes(classes), codes[np.searchsorted(present, columns)]


def _numbered_columns(numbers: NDArray[Any], classes: int, listed: bool) -> Indices:
    if not np.isin(numbers, np.arange(classes)).all():
        raise Unusable(f"Y must number the classes from 0 to {classes - 1}")
    present = np.unique(numbers)
    # A copy that keeps a few classes has often numbered them afresh, and would be scored against the wrong names.
    if not listed and len(present) < classes and present[-1] == len(present) - 1:
        last = len(present) - 1
        raise Unusable(f"Y counts from 0 to {last}, which may be any of the classes; list their names in classes")
    return numbers.astype(np.int64)


def _hot_columns(rows: NDArray[Any]) -> Indices:
    if np.any(np.count_nonzero(rows, axis=1) != 1):
        raise Unusable("Y must mark exactly one class for each frame")
    return (rows != 0).argmax(axis=1)
