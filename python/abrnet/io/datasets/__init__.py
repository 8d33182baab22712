"""RadioML datasets, told apart by their contents and not by their names."""

import tarfile
from os import PathLike
from pathlib import Path

from abrnet.errors import FileError
from abrnet.io.datasets.dataset import Dataset, Kind, Unusable
from abrnet.io.datasets.hdf5 import read_hdf5
from abrnet.io.datasets.npz import read_npz
from abrnet.io.datasets.pickled import read_archive, read_pickle

__all__ = ["Dataset", "Kind", "load_dataset"]

_COMPRESSED = (b"BZh", b"\x1f\x8b", b"\xfd7zXZ")
_PICKLED = (b"(d", b"}", b"\x80")  # a dictionary in protocol 0 or 1, and any later protocol


def load_dataset(path: str | PathLike[str]) -> Dataset:
    """Open a RadioML pickle, a tar archive of one, the 2018.01A HDF5 file, or an .npz. Raises FileError."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileError(path, "it is not a regular file" if path.exists() else "no such file")
    try:
        return _read(path)
    except Unusable as error:
        raise FileError(path, str(error)) from error
    except PermissionError as error:
        raise FileError(path, "permission denied") from error
    except MemoryError as error:
        raise FileError(path, "there is not enough memory to load it") from error
    except Exception as error:  # damaged data can raise nearly anything from pickle, zipfile, tarfile and h5py
        detail = (str(error).splitlines() or [type(error).__name__])[0]
        raise FileError(path, f"the dataset is cut short or damaged ({detail:.120})") from error


def _read(path: Path) -> Dataset:
    with path.open("rb") as file:
        head = file.read(512)
        if head.startswith(b"PK"):
            return read_npz(path)
        if head.startswith(b"\x89HDF"):
            return read_hdf5(path)
        if head.startswith(_PICKLED):
            file.seek(0)
            return read_pickle(file, path)
    if head and tarfile.is_tarfile(path):
        return read_archive(path)
    if head.startswith(_COMPRESSED):
        raise Unusable("it is compressed, but is not a whole tar archive; unpack it first, or download it again")
    raise Unusable("it is not a RadioML pickle, tar archive, HDF5 file or .npz" if head else "it is empty")
