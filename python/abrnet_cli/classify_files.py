"""The files that `abrnet classify` writes: checked before the work starts, and saved however it ends."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from sigmf.keys import SIGMF_DATASET_EXT

from abrnet.dsp import Samples
from abrnet.errors import FileError
from abrnet.io.annotations import MAX_ANNOTATIONS, AnnotationFile, Findings
from abrnet.io.annotations.file import write_metadata
from abrnet.io.annotations.viewers import describe_copy, viewing_advice
from abrnet.io.atomic import atomic_write
from abrnet.io.extracts import ExtractWriter
from abrnet.io.messages import Result
from abrnet.io.recordings import Recording
from abrnet.io.recordings.sigmf_files import is_metadata, metadata_path
from abrnet.signals.view import DetectorView
from abrnet_cli import arguments, file_kinds

_PICTURE_SUFFIXES = (".png", ".jpg", ".svg", ".pdf")
_LONGEST_PREFIX = 48  # characters of a recording's name in its extracts'; a file name has 255 bytes


class OutputFiles:
    def __init__(self, recording: Recording, args: argparse.Namespace) -> None:
        self._recording = recording
        self._findings = Findings()
        self._annotations = None
        meta_path: Path | None = args.annotate_to
        if args.annotate and not meta_path:
            if recording.sample_count is None:
                raise FileError(recording.path, "has no file to annotate; name one with --annotate-to")
            meta_path = recording.meta_path or metadata_path(recording.path)
        if meta_path:
            self._annotations = AnnotationFile.for_recording(recording, meta_path, args.force)
        others = [recording.path, recording.meta_path, meta_path]
        self._spectrogram = self._detector = None
        if args.plot:
            if args.plot.suffix.lower() not in _PICTURE_SUFFIXES:
                raise FileError(args.plot, f"a picture's name must end in one of {', '.join(_PICTURE_SUFFIXES)}")
            arguments.check_output(args.plot, args.force, others, file_kinds.PICTURE)
        if args.plot and args.signal is None:
            from abrnet.io.spectrogram import Spectrogram

            self._spectrogram = Spectrogram(recording, args.plot)
        if args.show_detector:
            from abrnet_cli.detector_plot import DetectorPlot

            self._detector = DetectorPlot()
        self._close_up = None if args.signal is None else _CloseUp(recording, args.plot, args.signal)
        self._export = _Export(recording, args.export, args.force, others) if args.export else None
        prefix = "" if recording.sample_count is None else f"{recording.path.stem[:_LONGEST_PREFIX]}_"
        self._extracts = ExtractWriter(args.extract, prefix=prefix) if args.extract else None

    @property
    def want_results(self) -> bool:
        return bool(self._annotations or self._spectrogram or self._export)

    @property
    def want_baseband(self) -> bool:
        return bool(self._extracts or self._close_up)

    @property
    def detector_watcher(self) -> Callable[[DetectorView], None] | None:
        return self._detector.add if self._detector else None

    def add_piece(self, piece: Result, samples: Samples) -> None:
        for output in (self._extracts, self._close_up):
            if output:
                output.add(piece, samples)

    def push(self, samples: Samples) -> None:
        for output in (self._spectrogram, self._export):
            if output:
                output.push(samples)

    def add(self, result: Result) -> None:
        if self._annotations or self._spectrogram:
            self._findings.add(result)
        if self._export:
            self._export.add(result)
        if self._findings.dropped or (self._export and self._export.findings.dropped):
            limit = f"{MAX_ANNOTATIONS} annotations for --annotate, --export and --plot, which end there"
            raise FileError(self._recording.path, f"passes the limit of {limit}; --json has no limit")

    def save(self) -> list[str]:
        """Returns what in the metadata contradicts the options. One output that fails does not cost the others."""
        with ExitStack() as saves:
            if self._spectrogram:
                beside = self._detector.draw if self._detector else None
                saves.callback(self._spectrogram.save, self._findings.segments(), beside)
            for output in (self._export, self._close_up):
                if output:
                    saves.callback(output.save)
            return self._annotations.save([self._findings]) if self._annotations else []

    def advice(self) -> str | None:
        """What to do before a viewer can show the annotations."""
        if not self._annotations or self._export:
            return None
        return viewing_advice(self._recording, self._annotations.path)


class _CloseUp:
    """The picture of the transmission that has one id."""

    def __init__(self, recording: Recording, path: Path, signal_id: int) -> None:
        from abrnet_cli.close_up import CloseUp

        self._recording, self._path, self._signal_id = recording, path, signal_id
        self._picture, self._found = CloseUp(), False

    def add(self, piece: Result, samples: Samples) -> None:
        if piece["signal_id"] == self._signal_id:
            self._found = True
            self._picture.add(piece, samples)

    def save(self) -> None:
        if not self._found:
            raise FileError(self._recording.path, f"has no transmission with the id {self._signal_id}; see the table")
        self._picture.save(self._path)


class _Export:
    """A copy of the samples that are read, as a SigMF pair with their annotations."""

    def __init__(self, recording: Recording, path: Path, force: bool, others: list[Path | None]) -> None:
        if not is_metadata(path):
            raise FileError(path, "the name for --export must end in .sigmf-meta")
        self._recording, self._path, self._data_path = recording, path, path.with_suffix(SIGMF_DATASET_EXT)
        for output in (path, self._data_path):
            arguments.check_output(output, force, others)
        self.findings = Findings()
        self._open = ExitStack()
        self._data: BinaryIO | None = None

    def push(self, samples: Samples) -> None:
        self._data = self._data or self._open.enter_context(atomic_write(self._data_path))
        try:
            self._data.write(samples.astype("<c8", copy=False).tobytes())
        except OSError as error:
            raise FileError(self._data_path, f"cannot be written: {error.strerror}") from error

    def add(self, result: Result) -> None:
        self.findings.add(result | {"sample_start": result["sample_start"] - self._recording.first_sample})

    def save(self) -> None:
        self._open.close()
        write_metadata(self._path, describe_copy(self._recording, self._path))
        AnnotationFile.beside(self._path).save([self.findings])
