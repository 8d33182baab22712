"""RadioML 2016 and RML22: a pickled dictionary from (modulation, SNR) to frames, bare or in a tar archive."""

import tarfile
from pathlib import Path
from typing import IO

import numpy as np

from abrnet.io.datasets.dataset import MAX_NAME, Dataset, Unusable, check_frames, frames_shape, from_arrays, i_then_q
from abrnet.io.datasets.unpickle import MAX_BYTES, PickledArray, unpickle

MAX_MEMBERS = 100


def read_archive(path: Path) -> Dataset:
    """Read the dataset inside a tar archive, with nothing unpacked to disk."""
    with tarfile.open(path) as archive:
        for _, member in zip(range(MAX_MEMBERS), archive, strict=False):
            name = Path(member.name.lower())
            if name.suffix in (".hdf5", ".h5"):
                raise Unusable(f"HDF5 cannot be read inside an archive; unpack {member.name!r} first")
            if member.size > MAX_BYTES:
                raise Unusable(f"{member.name!r} is past the limit of {MAX_BYTES >> 30} GiB")
            # macOS adds a hidden file of attributes beside each member.
            if member.isfile() and name.suffix in (".pkl", ".pickle", ".dat") and not name.name.startswith("."):
                file = archive.extractfile(member)
                assert file
                return read_pickle(file, path)
    raise Unusable("the archive holds no .pkl or .dat file")


def read_pickle(file: IO[bytes], path: Path) -> Dataset:
    cells = unpickle(file)
    if not isinstance(cells, dict) or not all(_is_cell(key, value) for key, value in cells.items()):
        raise Unusable("it is a pickle, but not of a dictionary from (modulation, SNR) to an array of frames")
    keys = [key for key, cell in cells.items() if cell.shape[0]]
    if len({cells[key].shape[1:] for key in keys}) != 1:
        raise Unusable("its frames differ in shape" if keys else "it holds no frames")
    counts = [cells[key].shape[0] for key in keys]
    first = cells[keys[0]]
    shape = (sum(counts), 2, frames_shape(first.shape, first.kind.dtype)[1])
    check_frames(shape, np.dtype(np.float32))
    del first
    # Growing one buffer as the cells are freed never holds the data twice.
    buffer = bytearray()
    for key in keys:
        cell = cells.pop(key).array()
        check_frames(cell.shape, cell.dtype)
        buffer += np.ascontiguousarray(i_then_q(cell), np.float32).data
    names = [name.decode("latin1") if isinstance(name, bytes) else name for name, _ in keys]
    iq = np.frombuffer(buffer, np.float32).reshape(shape)
    return from_arrays(str(path), iq, np.repeat(names, counts), np.repeat([snr for _, snr in keys], counts))


def _is_cell(key: object, value: object) -> bool:
    match key, value:
        case (str() | bytes() as name, int() | float()), PickledArray(shape=(int(), *_)):
            return len(name) <= MAX_NAME
    return False
