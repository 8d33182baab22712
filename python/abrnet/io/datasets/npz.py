"""An .npz with `iq` [N, 2, L], `modulation` and `snr`, as `abrnet generate` writes."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from abrnet.io.datasets.dataset import MAX_NAME, Dataset, Kind, Unusable, check_frames, from_arrays

FORMAT_VERSION = 1


def read_npz(path: Path) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise Unusable("it is a zip archive with no NumPy arrays; if a dataset is inside, unpack it first")
        if "format_version" in names and (version := _read(archive, "format_version", 1, "iu")[0]) > FORMAT_VERSION:
            raise Unusable(f"dataset format {version} needs a newer gr-abrnet; this reads {FORMAT_VERSION}")
        if not {"iq", "modulation", "snr"} <= set(names):
            raise Unusable(f"it must hold the arrays iq, modulation and snr, but has {', '.join(names[:8])}")
        shape, dtype = _declared(archive, "iq")
        check_frames(shape, dtype)
        modulation, snr = _read(archive, "modulation", shape[0], "US"), _read(archive, "snr", shape[0], "fiu")
        regenerated = "recipe" in names and _read(archive, "recipe", 1, "U")[0].endswith("2016.10a-regenerated")
        iq = npy.read_array(archive.open("iq.npy"))
    return from_arrays(str(path), iq, modulation, snr, Kind.REGENERATED if regenerated else None)


def _declared(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with archive.open(f"{name}.npy") as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise Unusable(f"{name} holds pickled Python objects, which are never loaded; save it as strings or numbers")
    return shape, dtype


def _read(archive: zipfile.ZipFile, name: str, count: int, kinds: str) -> NDArray[Any]:
    """Read an array of one short value for each of `count` things."""
    shape, dtype = _declared(archive, name)
    if (shape or (1,)) not in ((count,), (count, 1)) or dtype.kind not in kinds or dtype.itemsize > 4 * MAX_NAME:
        wanted = "names" if "U" in kinds else "numbers"
        raise Unusable(f"{name} must hold {count:,} {wanted}, not {dtype} {list(shape)}")
    return npy.read_array(archive.open(f"{name}.npy")).ravel()
