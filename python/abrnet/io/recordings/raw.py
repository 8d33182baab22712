"""Samples with no header, in a file or a pipe."""

import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from abrnet.errors import FileError
from abrnet.io.recordings.file_names import format_in_name, tuning_in_name
from abrnet.io.recordings.recording import Extent, Recording, check_whole_samples
from abrnet.io.recordings.sample_formats import datatype_named, sample_bytes

STANDARD_INPUT = Path("-")

_OTHER_KINDS = {
    b"\x93NUMPY": "a NumPy array",
    b"PK\x03\x04": "a zip archive",
    b"\x89HDF\r\n": "an HDF5 file",
    b"\x89PNG\r\n": "a picture",
    b"\x1f\x8b\x08": "compressed with gzip",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"version https://git-lfs": "a Git LFS pointer",
}


def open_stream(path: Path, sample_format: str | None) -> Recording:
    name = Path("standard input") if path == STANDARD_INPUT else path
    rate, capture = tuning_in_name(path)
    return Recording(
        name,
        datatype_of(name, sample_format),
        rate,
        None,
        [capture],
        open_data=lambda: nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb"),
        extents=lambda: [Extent(0, None)],
    )


def open_file(path: Path, sample_format: str | None, salvage: bool) -> Recording:
    with path.open("rb") as file:
        head = file.read(1 << 16)
    for signature, kind in _OTHER_KINDS.items():
        if head.startswith(signature):
            raise FileError(path, f"is {kind}, not raw I/Q samples")
    datatype = datatype_of(path, sample_format)
    if datatype == "cf32_le" and not _could_be_floats(head):
        raise FileError(path, "does not hold 32-bit floats; give its real format with --format (cs16, cs8 or cu8)")
    size = path.stat().st_size
    check_whole_samples(path, size, datatype, salvage)
    rate, capture = tuning_in_name(path)
    count = size // sample_bytes(datatype)
    return Recording(path, datatype, rate, count, [capture], lambda: path.open("rb"), lambda: [Extent(0, size)])


def datatype_of(path: Path, sample_format: str | None) -> str:
    name = sample_format or format_in_name(path)
    if name is None:
        lost = "its .sigmf-meta file is missing, so " if path.suffix.lower() == ".sigmf-data" else ""
        raise FileError(path, f"{lost}the sample format is not known; give it with --format (cf32, cs16, cs8 or cu8)")
    return datatype_named(name)


def _could_be_floats(head: bytes) -> bool:
    """Integers read as floats are both huge and tiny, which no signal is at any one gain."""
    words = np.frombuffer(head, "<u4", len(head) // 4) & 0x7FFFFFFF
    exponents = words[words != 0] >> 23
    huge, tiny = np.count_nonzero(exponents > 127 + 50), np.count_nonzero(exponents < 127 - 50)
    return min(huge, tiny) <= len(exponents) / 20
