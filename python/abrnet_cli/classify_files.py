"""The files that `abrnet classify` writes: checked before the work starts, and saved however it ends."""

import argparse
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
from abrnet.io.messages import Result
from abrnet.io.recordings import Recording
from abrnet.io.recordings.sigmf_files import is_metadata, metadata_path
from abrnet_cli import arguments, file_kinds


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
        self._spectrogram = None
        if args.plot:
            from abrnet.io.spectrogram import Spectrogram

            self._spectrogram = Spectrogram(recording, args.plot)
            arguments.check_output(args.plot, args.force, others, file_kinds.PICTURE)
        self._export = _Export(recording, args.export, args.force, others) if args.export else None

    @property
    def wanted(self) -> bool:
        return bool(self._annotations or self._spectrogram or self._export)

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
                saves.callback(self._spectrogram.save, self._findings.segments())
            if self._export:
                saves.callback(self._export.save)
            return self._annotations.save([self._findings]) if self._annotations else []

    def advice(self) -> str | None:
        """What to do before a viewer can show the annotations."""
        if not self._annotations or self._export:
            return None
        return viewing_advice(self._recording, self._annotations.path)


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
