"""Save each transmission's extract as a SigMF pair, which is valid at every moment and replaces nothing."""

import itertools
import math
import os
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray
from sigmf import __specification__
from sigmf.keys import SIGMF_DATASET_EXT, SIGMF_METADATA_EXT

from abrnet.errors import FileError
from abrnet.io.annotations.fields import COUNT, EXTENSIONS, GENERATOR, LOWER, START, UPPER, sealed, verdict_fields
from abrnet.io.messages import Result
from abrnet.io.recordings.sigmf_metadata import Metadata

EXTRACT_VERSION = 1
SAMPLE = np.dtype("<c8")
EARLIEST_DATE = 946_684_800  # a radio whose clock says less counts from when it was switched on
MOST_OPEN = 4096  # transmissions; beyond that, the last pieces of the oldest were lost
PIECE_KEYS = ("sample_start", "sample_count", "sample_rate", "center_frequency", "last")


class FolderFullError(FileError):
    """The extracts have reached the size that was allowed."""


@dataclass(frozen=True)
class _Extract:
    """What is on disk of one transmission."""

    rate: float
    stem: Path = Path()
    samples: int = 0
    meta_bytes: int = 0
    input_stop: int = 0
    centre: float = math.nan  # of the latest piece
    edges: tuple[float, float] = (math.inf, -math.inf)
    captures: list[Metadata] = field(default_factory=list)


def _date(piece: Result) -> datetime | None:
    seconds = sum(piece.get("rx_time", ()))
    try:
        return datetime.fromtimestamp(seconds, UTC) if seconds >= EARLIEST_DATE else None
    except (OverflowError, ValueError, OSError):
        return None


def _in_hertz(piece: Result) -> bool:
    return "input_sample_rate" in piece


def _name(piece: Result) -> str:
    """When and where, so that names sort by time. The label is left out, since it may yet change."""
    date, centre = _date(piece), piece["center_frequency"]
    when = f"{date:%Y%m%dT%H%M%S}_{date.microsecond // 1000:03}" if date else f"{piece['sample_start']:012}"
    return f"{when}_{centre:.0f}Hz" if _in_hertz(piece) else f"{when}_{centre * 1e6:.0f}ppm"


def _grown(extract: _Extract, piece: Result, count: int) -> _Extract:
    centre, captures = piece["center_frequency"], extract.captures
    if centre != extract.centre:
        capture: Metadata = {START: extract.samples, "abrnet:input_sample_start": piece["sample_start"]}
        capture["core:frequency" if _in_hertz(piece) else "abrnet:input_offset"] = centre
        if date := _date(piece):
            capture["core:datetime"] = f"{date:%Y-%m-%dT%H:%M:%S.%fZ}"
        captures = [*(earlier for earlier in captures if earlier[START] < extract.samples), capture]
    half = min(piece.get("bandwidth", extract.rate), extract.rate) / 2
    edges = min(extract.edges[0], centre - half), max(extract.edges[1], centre + half)
    stop = piece["sample_start"] + piece["sample_count"]
    return replace(
        extract, samples=extract.samples + count, input_stop=stop, centre=centre, edges=edges, captures=captures
    )


def _metadata(extract: _Extract, piece: Result) -> bytes:
    fields: Metadata = {
        "core:datatype": "cf32_le",
        "core:version": __specification__,
        "core:recorder": GENERATOR,
        "core:extensions": list(EXTENSIONS),
        "abrnet:extract_version": EXTRACT_VERSION,
        "abrnet:complete": bool(piece["last"]),
        **{f"abrnet:{key}": piece[key] for key in ("run_id", "signal_id", "input_sample_rate") if key in piece},
    }
    annotation: Metadata = {START: 0, COUNT: extract.samples}
    if _in_hertz(piece):
        fields["core:sample_rate"] = extract.rate
        annotation |= {LOWER: extract.edges[0], UPPER: extract.edges[1]}
    else:
        # With no rate in hertz, frequencies are fractions of the rate of the file that they describe.
        fields["abrnet:relative_sample_rate"] = extract.rate
        piece = piece | {key: piece[key] / extract.rate for key in ("symbol_rate", "deviation") if key in piece}
    metadata = {
        "global": fields,
        "captures": extract.captures,
        "annotations": [sealed(annotation | verdict_fields(piece))],
    }
    return orjson.dumps(metadata, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


def _paths(stem: Path) -> tuple[Path, Path]:
    return Path(f"{stem}{SIGMF_DATASET_EXT}"), Path(f"{stem}{SIGMF_METADATA_EXT}")


def _hidden(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _create(wanted: Path, data: memoryview, meta: bytes) -> Path:
    """Both files are written under hidden names first. Making the first of those claims the name from other writers."""
    stems = itertools.chain([wanted], (Path(f"{wanted}-{number}") for number in itertools.count(2)))
    while True:
        data_path, meta_path = _paths(stem := next(stems))
        hidden_data, hidden_meta = _hidden(data_path), _hidden(meta_path)
        try:
            claimed = hidden_data.open("xb")
        except FileExistsError:
            continue
        try:
            with claimed:
                if is_free := not (os.path.lexists(data_path) or os.path.lexists(meta_path)):
                    claimed.write(data)
            if is_free:
                hidden_meta.write_bytes(meta)
                os.rename(hidden_data, data_path)
                os.rename(hidden_meta, meta_path)
                return stem
        except BaseException:
            hidden_meta.unlink(missing_ok=True)
            hidden_data.unlink(missing_ok=True)
            raise
        hidden_data.unlink()


def _append(extract: _Extract, data: memoryview, meta: bytes) -> None:
    """The samples go first, so the metadata never describes more than there is. A failure takes them back."""
    data_path, meta_path = _paths(extract.stem)
    size = extract.samples * SAMPLE.itemsize
    try:
        with data_path.open("r+b") as file:
            file.seek(size)
            file.write(data)
        _hidden(meta_path).write_bytes(meta)
        _hidden(meta_path).replace(meta_path)
    except OSError:
        _hidden(meta_path).unlink(missing_ok=True)
        os.truncate(data_path, size)
        raise


class ExtractWriter:
    """Writes the pieces of `baseband` to a folder, one pair of files for each transmission.

    No file is held open, so there is nothing to close. `max_bytes` counts the SigMF files that the folder already has.
    `prefix` begins each name, and may be changed between transmissions.
    """

    def __init__(self, folder: str | os.PathLike[str], max_bytes: float = math.inf, prefix: str = "") -> None:
        self.folder, self.prefix = Path(folder).expanduser().absolute(), prefix
        self.written = 0  # extracts
        self._max_bytes = max_bytes
        self._open: dict[Hashable, _Extract] = {}
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            counted = self.folder.glob("*.sigmf-*") if max_bytes < math.inf else ()
            self._used: float = sum(path.stat().st_size for path in counted)
        except OSError as error:
            raise FileError(self.folder, f"cannot be a folder of extracts: {error.strerror}") from error
        if not os.access(self.folder, os.W_OK | os.X_OK):
            raise FileError(self.folder, "cannot be a folder of extracts: Permission denied")

    def add(self, piece: Result, samples: NDArray[np.complex64]) -> Path:
        """Save one piece, and return the path of its metadata. After a lost piece, a transmission gets a new pair.

        Raises ValueError for a message of another port, and FileError when the piece cannot be saved.
        """
        if missing := [key for key in PIECE_KEYS if key not in piece]:
            raise ValueError(f"not from a classifier's baseband port: no {missing[0]}")
        if not piece["sample_rate"] > 0:
            raise ValueError(f"sample_rate cannot be {piece['sample_rate']}")
        key = piece.get("run_id"), piece.get("signal_id")
        before = self._open.pop(key, None)
        if before and (before.input_stop, before.rate) != (piece["sample_start"], piece["sample_rate"]):
            before = None
        extract = _grown(before or _Extract(piece["sample_rate"]), piece, len(samples))
        data, meta = np.ascontiguousarray(samples, SAMPLE).view(np.uint8).data, _metadata(extract, piece)
        used = self._used + len(data) + len(meta) - extract.meta_bytes
        if used > self._max_bytes:
            self._used = max(self._used, self._max_bytes)  # it stops, rather than go on with only the smallest
            raise FolderFullError(self.folder, f"has reached its limit of {self._max_bytes / 1e6:g} MB of extracts")
        stem = before.stem if before else self.folder / f"{self.prefix}{_name(piece)}"
        try:
            if before:
                _append(before, data, meta)
            else:
                stem = _create(stem, data, meta)
        except OSError as error:
            raise FileError(_paths(stem)[0], f"cannot be written: {error.strerror}") from error
        self._used, self.written = used, self.written + (before is None)
        if not piece["last"]:
            self._open[key] = replace(extract, stem=stem, meta_bytes=len(meta))
            if len(self._open) > MOST_OPEN:
                del self._open[next(iter(self._open))]
        return _paths(stem)[1]
