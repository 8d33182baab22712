"""Recordings as radio programs save them, read in constant memory."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from abrnet.errors import FileError
from abrnet.io.recordings import arrays, file_meta, matlab, raw, sdriq, sigmf_files, wav
from abrnet.io.recordings.file_names import portapack_sidecar
from abrnet.io.recordings.options import Options
from abrnet.io.recordings.recording import Capture, Recording, reading
from abrnet.io.recordings.sample_formats import datatype_named
from abrnet.io.recordings.sigmf_metadata import captures_of, number

__all__ = ["Capture", "Recording", "is_sidecar", "open_recording"]

# The kinds of file that describe themselves: whether a path and its first bytes are of that kind, and its reader.
_READERS = (
    (wav.is_wav, wav.open_wav),
    (arrays.is_npy, arrays.open_npy),
    (matlab.is_mat, matlab.open_mat),
    (file_meta.is_file_meta, file_meta.open_file_meta),
    (sdriq.is_sdriq, sdriq.open_sdriq),
)
_HEAD_BYTES = 256


def open_recording(
    path: str | PathLike[str],
    sample_format: str | None = None,
    sample_rate: float | None = None,
    center_freq: float | None = None,
    salvage: bool = False,
    channel: int | None = None,
    audio: bool = False,
) -> Recording:
    """Check a recording and describe it. The samples are read by `Recording.chunks` or `Recording.read`.

    Parameters
    ----------
    path
        A recording, either file of a SigMF pair, a pipe, or "-" for standard input.
    sample_format
        "cf32", "cs16", "cs8", "cu8" or a SigMF datatype, for raw samples whose name does not say.
    sample_rate, center_freq
        In Hz, in place of what the recording says.
    salvage
        Read what there is of a cut, altered or implausible recording instead of refusing it.
    channel
        Which of several to read, counted from 0.
    audio
        Read real samples as a receiver's audio: an analytic signal at the same rate, with audio frequencies as offsets.
    """
    path = Path(path)
    options = Options(datatype_named(sample_format) if sample_format else None, channel, audio, salvage)
    with reading(path):
        recording = _open(path, options)
    if recording.sample_count == 0:
        raise FileError(recording.path, "holds no samples")
    if options.datatype not in (None, recording.datatype):
        raise FileError(path, f"its header or metadata says {recording.datatype}, not {sample_format}")
    if sample_rate is not None:
        recording = replace(recording, sample_rate=sample_rate)
    if center_freq is not None:
        recording = replace(recording, captures=[replace(c, center_freq=center_freq) for c in recording.captures])
    return recording


def is_sidecar(path: Path) -> bool:
    """Whether a file only describes a recording beside it, as a detached header or a PortaPack's .TXT does."""
    if path.suffix.lower() == ".txt":
        return any(portapack_sidecar(p) and p.is_file() for p in map(path.with_suffix, (".C16", ".C8", ".c16", ".c8")))
    return path.suffix == file_meta.HEADER_SUFFIX and path.with_suffix("").is_file()


def _open(path: Path, options: Options) -> Recording:
    if path == raw.STANDARD_INPUT or path.is_fifo():
        return raw.open_stream(path, options)
    if path.is_dir():
        raise FileError(path, "is a folder, not a recording")
    if path.stat().st_size == 0:
        raise FileError(path, "is empty")
    if sigmf_files.is_archive(path):
        return sigmf_files.open_archive(path, options)
    if sigmf_files.is_metadata(path):
        return sigmf_files.open_pair(path, options)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for recognises, reader in _READERS:
        if recognises(path, head):
            return _completed(reader(path, options))
    if sigmf_files.has_metadata(path):
        return sigmf_files.open_pair(sigmf_files.metadata_path(path), options)
    return raw.open_file(path, options)


def _completed(recording: Recording) -> Recording:
    """Take a rate or a frequency that the file's own header lacks from SigMF metadata that points to it."""
    first, *later = recording.captures
    with suppress(FileError):  # the header is enough to open it
        if not (recording.sample_rate and first.center_freq) and (metadata := sigmf_files.metadata_of(recording.path)):
            rate = recording.sample_rate or number(metadata["global"], "core:sample_rate", recording.path)
            described = captures_of(metadata, recording.path)
            if not (first.center_freq or later) and len(described) == 2:
                first = replace(first, center_freq=described[1].center_freq)
            return replace(recording, sample_rate=rate, captures=[first, *later])
    return recording
