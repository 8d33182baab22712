"""RadioML 2018.01A, which at 21 GB is read as it is played."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.io.datasets.dataset import Dataset, Indices, Kind, Unusable, check_frames, whole_snr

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
MAX_CHUNK_VALUES = 2**26


def read_hdf5(path: Path) -> Dataset:
    try:
        import h5py
    except ImportError:
        raise Unusable("reading HDF5 needs h5py: pip install h5py") from None

    file = h5py.File(path, "r")

    def array(name: str) -> Any:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink) or not isinstance(file[name], h5py.Dataset):
            raise Unusable(f"it has no array {name} of its own; RadioML 2018.01A has X, Y and Z")
        found = file[name]
        if found.external or found.is_virtual:
            raise Unusable(f"{name} is stored in other files, which are never opened")
        if found.dtype.kind not in "fiub" or np.prod(found.chunks or 1, dtype=float) > MAX_CHUNK_VALUES:
            raise Unusable(f"{name} must hold numbers, in chunks of at most {MAX_CHUNK_VALUES:,}")
        return found

    frames, one_hot, snr = map(array, "XYZ")
    if frames.ndim != 3 or frames.shape[2] != 2:
        raise Unusable(f"X must be shaped [count, length, 2], not {list(frames.shape)}")
    count, length, _ = frames.shape
    check_frames((count, 2, length), frames.dtype, in_memory=False)
    if one_hot.shape != (count, len(CLASSES)) or snr.shape not in ((count,), (count, 1)):
        raise Unusable(f"Y and Z must be shaped [{count}, 24] and [{count}, 1], not {one_hot.shape} and {snr.shape}")
    columns = np.concatenate([_hot_columns(one_hot[row : row + LABEL_ROWS]) for row in range(0, count, LABEL_ROWS)])
    present = np.unique(columns)
    names = [OUR_NAMES.get(CLASSES[column], CLASSES[column]) for column in present]
    classes, codes = np.unique(names, return_inverse=True)

    def read(indices: Indices) -> NDArray[Any]:
        if not len(indices):
            return np.empty((0, 2, length), frames.dtype)
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        try:
            return np.concatenate([frames[run[0] : run[-1] + 1] for run in runs]).transpose(0, 2, 1)
        except OSError as error:
            raise FileError(path, f"its frames are damaged ({error})") from error

    labels = codes[np.searchsorted(present, columns)]
    return Dataset(str(path), Kind.RML2018, tuple(classes.tolist()), labels, whole_snr(snr[:].ravel()), length, read)


def _hot_columns(rows: NDArray[Any]) -> Indices:
    if np.any(np.count_nonzero(rows, axis=1) != 1):
        raise Unusable("Y must mark exactly one class for each frame")
    return (rows != 0).argmax(axis=1)
