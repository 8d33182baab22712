"""An .npz with `iq`, `modulation` and `snr`, as `abrnet generate` writes, or with the X, Y and Z of 2018.01A."""

import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from abrnet.io.datasets.dataset import (
    MAX_ARRAY_BYTES,
    MAX_CLASSES,
    MAX_NAME,
    Dataset,
    Kind,
    Unusable,
    check_frames,
    from_arrays,
)
from abrnet.io.datasets.rml2018 import read_labels
from abrnet.io.recordings.arrays import read_npy_header

FORMAT_VERSION = 1


def read_npz(path: Path) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise Unusable("it is a zip archive with no NumPy arrays; if a dataset is inside, unpack it first")
        if "format_version" in names and (version := _read(archive, "format_version", 1, "iu")[0]) > FORMAT_VERSION:
            raise Unusable(f"dataset format {version} needs a newer gr-abrnet; this reads {FORMAT_VERSION}")
        if "iq" not in names and {"X", "Y", "Z"} <= set(names):
            return _read_2018(archive, path, "classes" in names)
        if not {"iq", "modulation", "snr"} <= set(names):
            raise Unusable(
                f"it must hold the arrays iq, modulation and snr, or X, Y and Z, but has {', '.join(names[:8])}"
            )
        shape, dtype = _declared(archive, "iq")
        check_frames(shape, dtype)
        modulation, snr = _read(archive, "modulation", shape[0], "US"), _read(archive, "snr", shape[0], "fiu")
        regenerated = "recipe" in names and _read(archive, "recipe", 1, "U")[0].endswith("2016.10a-regenerated")
        iq = npy.read_array(archive.open("iq.npy"))
    return from_arrays(str(path), iq, modulation, snr, Kind.REGENERATED if regenerated else None)


def _read_2018(archive: zipfile.ZipFile, path: Path, lists_classes: bool) -> Dataset:
    shape, dtype = _declared(archive, "X")
    check_frames(shape, dtype)
    listed = None
    if lists_classes:
        count = min(math.prod(_declared(archive, "classes")[0]), MAX_CLASSES)
        listed = _read(archive, "classes", count, "US").astype(str).tolist()
    marks_shape, marks_type = _declared(archive, "Y")
    if marks_type.kind not in "fiub" or math.prod(marks_shape) * marks_type.itemsize > MAX_ARRAY_BYTES:
        raise Unusable(f"Y must hold a number or a one-hot row for each frame, not {marks_type} {list(marks_shape)}")
    classes, labels = read_labels(npy.read_array(archive.open("Y.npy")), shape[0], listed)
    snr, iq = _read(archive, "Z", shape[0], "fiu"), npy.read_array(archive.open("X.npy"))
    return from_arrays(str(path), iq, np.array(classes)[labels], snr, Kind.RML2018)


def _declared(archive: zipfile.ZipFile, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with archive.open(f"{name}.npy") as file:
        shape, _, dtype = read_npy_header(file)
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
