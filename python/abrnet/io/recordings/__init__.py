"""I/Q recordings: SigMF, WAV and raw samples, read in constant memory."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from abrnet.errors import FileError
from abrnet.io.recordings import raw, sigmf_files, wav
from abrnet.io.recordings.recording import Capture, Recording, reading
from abrnet.io.recordings.sample_formats import datatype_named

__all__ = ["Capture", "Recording", "open_recording"]


def open_recording(
    path: str | PathLike[str],
    sample_format: str | None = None,
    sample_rate: float | None = None,
    center_freq: float | None = None,
    salvage: bool = False,
) -> Recording:
    """Check a recording and describe it. The samples are read by `Recording.chunks` or `Recording.read`.

    Parameters
    ----------
    path
        A WAV or raw file, either file of a SigMF pair, a SigMF archive, a pipe, or "-" for standard input.
    sample_format
        "cf32", "cs16", "cs8", "cu8" or a complex SigMF datatype, for raw samples whose name does not say.
    sample_rate, center_freq
        In Hz, in place of what the recording says.
    salvage
        Read what there is of a cut or altered recording instead of refusing it.
    """
    path = Path(path)
    with reading(path):
        recording = _open(path, sample_format, salvage)
    if recording.sample_count == 0:
        raise FileError(recording.path, "holds no samples")
    if sample_format and datatype_named(sample_format) != recording.datatype:
        raise FileError(path, f"its header or metadata says {recording.datatype}, not {sample_format}")
    if sample_rate is not None:
        recording = replace(recording, sample_rate=sample_rate)
    if center_freq is not None:
        recording = replace(recording, captures=[replace(c, center_freq=center_freq) for c in recording.captures])
    return recording


def _open(path: Path, sample_format: str | None, salvage: bool) -> Recording:
    if path == raw.STANDARD_INPUT or path.is_fifo():
        return raw.open_stream(path, sample_format)
    if path.is_dir():
        raise FileError(path, "is a folder, not a recording")
    if path.stat().st_size == 0:
        raise FileError(path, "is empty")
    if sigmf_files.is_archive(path):
        return sigmf_files.open_archive(path, salvage)
    if sigmf_files.is_metadata(path):
        return sigmf_files.open_pair(path, salvage)
    if wav.is_wav(path):
        return wav.open_wav(path, salvage)
    if sigmf_files.has_metadata(path):
        return sigmf_files.open_pair(sigmf_files.metadata_path(path), salvage)
    return raw.open_file(path, sample_format, salvage)
