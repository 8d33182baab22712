"""The block that writes results as SigMF annotations."""

import time
from os import PathLike
from pathlib import Path

import pmt

from abrnet.errors import AbrnetError
from abrnet.io.annotations import MAX_ANNOTATIONS, is_annotated, metadata_for_file, write_annotations
from abrnet.io.messages import Result
from abrnet.io.segments import Segment, SegmentMerger

from .result_consumer import ResultConsumer


class annotation_sink(ResultConsumer):
    """Merges results into segments and saves them in a recording's .sigmf-meta file.

    What the file already holds is kept, apart from the annotations of an earlier run. `dropped` counts the segments
    past the limit of one file.

    Parameters
    ----------
    path
        The recording that the flowgraph reads or writes, or its .sigmf-meta file.
    sample_format
        "cf32", "cs16", "cs8" or "cu8", for a raw file with no metadata whose name does not say.
    save_interval
        Seconds between saves while running. It also saves when the flowgraph stops.
    """

    def __init__(self, path: str | PathLike[str], sample_format: str = "", save_interval: float = 10.0) -> None:
        super().__init__("annotation_sink")
        self.dropped = 0
        self._path = Path(path).expanduser()
        self._sample_format = sample_format
        self._save_interval = save_interval
        self._merger = SegmentMerger()
        self._segments: list[Segment] = []
        self._unsaved = False
        self._next_save = time.monotonic() + save_interval
        # A path that cannot work should fail now, not at the end of the run.
        metadata_for_file(self._path, sample_format)

    def stop(self) -> bool:
        self._save()
        return True

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        if "sample_start" not in result or "sample_count" not in result:
            raise ValueError("no sample_start and sample_count")
        self._unsaved |= not self.dropped
        for segment in filter(is_annotated, self._merger.add(result)):
            if len(self._segments) < MAX_ANNOTATIONS:
                self._segments.append(segment)
                continue
            self.dropped += 1
            if self.dropped == 1:
                self.log.error(f"{self._path}: the limit of {MAX_ANNOTATIONS} annotations is reached; no more are kept")
        if time.monotonic() >= self._next_save:
            self._save()

    def _save(self) -> None:
        if not self._unsaved:
            return
        try:
            # Read afresh, so that what another block or an editor wrote meanwhile is kept.
            meta_path, metadata = metadata_for_file(self._path, self._sample_format)
            write_annotations(meta_path, metadata, (self._segments + self._merger.growing)[:MAX_ANNOTATIONS])
            self._unsaved = False
        except AbrnetError as error:
            self.log.error(str(error))
        self._next_save = time.monotonic() + self._save_interval
