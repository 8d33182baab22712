"""Samples saved as an array: NumPy's .npy, and what it shares with MATLAB's files."""

import math
import tokenize
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from abrnet.errors import FileError
from abrnet.io.recordings.file_names import tuning_in_name
from abrnet.io.recordings.options import Options, paired, select_channel
from abrnet.io.recordings.recording import Extent, Recording, check_intact
from abrnet.io.recordings.sample_formats import component_type, datatype_for, sample_bytes

MAX_CHANNELS = 64  # with more on its short side, an array is a stack of frames


def is_npy(path: Path, head: bytes) -> bool:
    if path.suffix.lower() == ".npy" and not head.startswith(npy.MAGIC_PREFIX):
        raise FileError(path, "is not a NumPy array: it has no .npy header")
    return head.startswith(npy.MAGIC_PREFIX)


def read_npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether it is in Fortran's order, and the type."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of headers from Python 2, and of damaged ones
        return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def open_npy(path: Path, options: Options) -> Recording:
    with path.open("rb") as file:
        try:
            shape, fortran, dtype = read_npy_header(file)
        except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
            raise FileError(path, "is cut short or corrupt: its .npy header cannot be read") from error
        offset = file.tell()

    @contextmanager
    def open_array() -> Iterator[Any]:
        yield np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C")

    recording = describe_array(path, shape, dtype, open_array)
    size, left = math.prod(shape) * dtype.itemsize, path.stat().st_size - offset
    damage = f"is cut short: {left} of {size} bytes of samples remain"
    interleaved = recording.channels == 1 or (_time_axis(shape) < _channel_axis(shape)) != fortran
    if interleaved and _stored_as(dtype):
        check_intact(size <= left, path, damage, options.salvage)
        width = dtype.itemsize * recording.channels
        extent = Extent(offset, min(size, left) // width * width)
        recording = replace(
            recording,
            sample_count=min(size, left) // width,
            open_data=lambda: path.open("rb"),
            extents=lambda: [extent],
            verbatim=True,
        )
    elif size > left:
        raise FileError(path, damage)
    return select_channel(paired(recording, options), options)


def describe_array(
    path: Path, shape: tuple[int, ...], dtype: np.dtype[Any], open_array: Callable[[], AbstractContextManager[Any]]
) -> Recording:
    """A recording of anything that slices as a NumPy array does. Time runs along its longest side."""
    if not (dtype.kind in "iufc" or _stored_as(dtype)):
        raise FileError(path, f"holds {'Python objects' if dtype.hasobject else str(dtype)[:60]}, not samples")
    if not shape or min(shape) <= 0:
        raise FileError(path, "holds no samples")
    count = max(shape)
    channels = math.prod(shape) // count
    if channels > MAX_CHANNELS or sum(side > 1 for side in shape) > 2:
        raise FileError(path, f"is shaped {list(shape)}; a recording is one run of samples, or up to 64 side by side")
    datatype = _stored_as(dtype) or ("cf32_le" if dtype.kind == "c" else "rf32_le")

    @contextmanager
    def open_data() -> Iterator[_Interleaved]:
        with open_array() as array:
            yield _Interleaved(array, datatype, channels)

    rate, capture = tuning_in_name(path)
    extent = Extent(0, count * channels * sample_bytes(datatype))
    recording = Recording(path, datatype, rate, count, [capture], open_data, lambda: [extent])
    return replace(recording, channels=channels, verbatim=False)


def describe_loaded(path: Path, array: Any) -> Recording:
    return describe_array(path, array.shape, array.dtype, lambda: nullcontext(array))


def _stored_as(dtype: np.dtype[Any]) -> str | None:
    """Complex integers, and all of MATLAB's complex numbers, are records of two like fields."""
    if dtype.names is None:
        return datatype_for(dtype)
    if len(dtype.names) != 2 or dtype[0] != dtype[1] or dtype.itemsize != 2 * dtype[0].itemsize:
        return None
    component = datatype_for(dtype[0]) if dtype[0].kind in "iuf" else None
    return component and "c" + component[1:]


def _time_axis(shape: tuple[int, ...]) -> int:
    return shape.index(max(shape))


def _channel_axis(shape: tuple[int, ...]) -> int:
    return next(axis for axis, side in enumerate(shape) if side > 1 and axis != _time_axis(shape))


class _Interleaved:
    """An array as a file of its samples, with the channels interleaved."""

    def __init__(self, array: Any, datatype: str, channels: int) -> None:
        self._array, self._datatype, self._width, self._at = array, datatype, sample_bytes(datatype) * channels, 0

    def seek(self, offset: int) -> None:
        self._at = offset

    def read(self, size: int) -> bytes:
        axis, (first, skip) = _time_axis(self._array.shape), divmod(self._at, self._width)
        rows = slice(first, -(-(self._at + size) // self._width))
        part = np.moveaxis(self._array[(slice(None),) * axis + (rows,)], axis, 0)
        if not _stored_as(part.dtype):
            with np.errstate(all="ignore"):
                part = part.astype(np.complex64 if self._datatype[0] == "c" else component_type(self._datatype))
        self._at += size
        return part.tobytes()[skip : skip + size]
