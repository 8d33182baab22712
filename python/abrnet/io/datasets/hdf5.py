"""RadioML 2018.01A, which at 21 GB is read as it is played."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import FileError
from abrnet.io.datasets.dataset import (
    MAX_CLASSES,
    Dataset,
    Indices,
    Kind,
    Unusable,
    check_frames,
    frames_shape,
    i_then_q,
    whole_snr,
)
from abrnet.io.datasets.rml2018 import read_labels

MAX_CHUNK_VALUES = 2**26


def read_hdf5(path: Path) -> Dataset:
    try:
        import h5py
    except ImportError:
        raise Unusable("reading HDF5 needs h5py: pip install h5py") from None

    file = h5py.File(path, "r")

    def array(name: str, kinds: str = "fiubc") -> Any:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink) or not isinstance(file[name], h5py.Dataset):
            raise Unusable(f"it has no array {name} of its own; RadioML 2018.01A has X, Y and Z")
        found = file[name]
        if found.external or found.is_virtual:
            raise Unusable(f"{name} is stored in other files, which are never opened")
        if found.dtype.kind not in kinds or np.prod(found.chunks or 1, dtype=float) > MAX_CHUNK_VALUES:
            raise Unusable(
                f"{name} must hold {'names' if 'S' in kinds else 'numbers'}, in chunks of at most {MAX_CHUNK_VALUES:,}"
            )
        return found

    frames, marks, snr = map(array, "XYZ")
    check_frames(frames.shape, frames.dtype, in_memory=False)
    count, length = frames_shape(frames.shape, frames.dtype)
    if snr.shape not in ((count,), (count, 1)):
        raise Unusable(f"Z must be shaped [{count}, 1], not {list(snr.shape)}")
    listed = array("classes", "SO") if "classes" in file else file.attrs.get("classes")
    if listed is not None:
        if np.ndim(listed) != 1 or len(listed) > MAX_CLASSES:
            raise Unusable(f"classes must be a list of at most {MAX_CLASSES} names")
        listed = [name.decode() if isinstance(name, bytes) else str(name) for name in listed]
    classes, labels = read_labels(marks, count, listed)

    def read(indices: Indices) -> NDArray[Any]:
        if not len(indices):
            return np.empty((0, 2, length), np.float32)
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        try:
            return i_then_q(np.concatenate([frames[run[0] : run[-1] + 1] for run in runs]))
        except OSError as error:
            raise FileError(path, f"its frames are damaged ({error})") from error

    return Dataset(str(path), Kind.RML2018, classes, labels, whole_snr(snr[:].ravel()), length, read)
