"""Samples with no header, in a file or a pipe."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from abrnet.errors import FileError
from abrnet.io.recordings.file_meta import SIGNATURE as FILE_META
from abrnet.io.recordings.file_names import format_in_name, tuning_in_name, tuning_of_raw
from abrnet.io.recordings.options import Options, select_channel
from abrnet.io.recordings.plausibility import BLOCK_BYTES, check_blocks, check_file
from abrnet.io.recordings.recording import Extent, Recording, check_whole_samples
from abrnet.io.recordings.sample_formats import datatype_named, sample_bytes

STANDARD_INPUT = Path("-")

_OTHER_KINDS = {
    rb"PK\x03\x04": "a zip archive",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"\x89PNG\r\n": "a picture",
    rb"\x1f\x8b\x08[\x00\x08]": "compressed with gzip",
    rb"\xfd7zXZ\x00": "compressed with xz",
    rb"BZh\d1AY&SY": "compressed with bzip2",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd",
    rb"ZIQ[_2]": "compressed by SatDump",
    rb"fLaC|OggS|ID3[\x02-\x04]\x00": "compressed audio (convert it to WAV)",
    rb"BLUE(EEEI|IEEE)": "a Midas BLUE file",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"(\xef\xbb\xbf)?(<\?xml|\{\s*\"\w+\"|(?=[ -~]*[=:,;\t][ -~]*\r?\n)[ -~\t\r\n]{32})": "text, or begins with text",
}
# These are read from a file. In a pipe their headers would pass for samples.
_HEADED_KINDS = {
    rb"(RIFF|RF64|BW64)....WAVE": "a WAV file",
    rb"\x93NUMPY": "a NumPy array",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    FILE_META.pattern: "from a File Meta Sink",
}
_SIGNATURE_BYTES = 512
_STREAM_BLOCKS = 4  # are judged before any sample is handed on: 8 ms of an RTL-SDR


def open_stream(path: Path, options: Options) -> Recording:
    name = Path("standard input") if path == STANDARD_INPUT else path
    datatype = datatype_of(name, options.datatype)

    @contextmanager
    def open_data() -> Iterator[Any]:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
            yield stream if options.salvage else _CheckedStream(stream, name, datatype)

    rate, capture = tuning_in_name(path)
    recording = Recording(name, datatype, rate, None, [capture], open_data, lambda: [Extent(0, None)])
    return select_channel(recording, options)


class _CheckedStream:
    """A pipe whose first bytes have been found to be samples of the datatype."""

    def __init__(self, stream: Any, name: Path, datatype: str) -> None:
        self._stream = stream
        self._head = head = stream.read(_STREAM_BLOCKS * BLOCK_BYTES)
        if kind := _kind(head, _HEADED_KINDS):
            raise FileError(name, f"is {kind}, whose header is not samples; give the file's name, and no --format")
        _refuse_other_kinds(name, head)
        check_blocks(name, datatype, [head[at : at + BLOCK_BYTES] for at in range(0, len(head), BLOCK_BYTES)])

    def read1(self, size: int) -> bytes:
        head, self._head = self._head, b""
        return head or self._stream.read1(size)


def open_file(path: Path, options: Options) -> Recording:
    with path.open("rb") as file:
        head = file.read(_SIGNATURE_BYTES)
    if not options.salvage:
        _refuse_other_kinds(path, head)
    datatype, size = datatype_of(path, options.datatype), path.stat().st_size
    if not options.salvage:
        check_file(path, datatype, Extent(0, size))
    check_whole_samples(path, size, datatype, options.salvage)
    rate, capture = tuning_of_raw(path)
    count = size // sample_bytes(datatype)
    recording = Recording(path, datatype, rate, count, [capture], lambda: path.open("rb"), lambda: [Extent(0, size)])
    return select_channel(recording, options)


def datatype_of(path: Path, sample_format: str | None) -> str:
    name = sample_format or format_in_name(path)
    if name is None:
        lost = "its .sigmf-meta file is missing, so " if path.suffix.lower() == ".sigmf-data" else ""
        raise FileError(path, f"{lost}the sample format is not known; give it with --format (cf32, cs16, cs8 or cu8)")
    return datatype_named(name)


def _refuse_other_kinds(path: Path, head: bytes) -> None:
    if kind := _kind(head, _OTHER_KINDS):
        raise FileError(path, f"is {kind}, not samples in a raw format")


def _kind(head: bytes, kinds: dict[bytes, str]) -> str | None:
    return next((kind for start, kind in kinds.items() if re.match(start, head[:_SIGNATURE_BYTES], re.DOTALL)), None)
