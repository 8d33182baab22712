"""SigMF metadata, read as people and programs really write it.

Only the fields that say where the samples are and how they were tuned are checked: public recordings often break the
schema somewhere else.
"""

import json
import math
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from abrnet.errors import FileError, SettingError
from abrnet.io.recordings.recording import Capture
from abrnet.io.recordings.sample_formats import datatype_named

MAX_METADATA_BYTES = 64 << 20
MAX_CHANNELS = 65_535  # as in a WAV file

Metadata = dict[str, Any]


def load_metadata(path: Path) -> Metadata:
    with path.open("rb") as file:
        return parse_metadata(file, path)


def parse_metadata(file: IO[bytes], path: Path) -> Metadata:
    text = file.read(MAX_METADATA_BYTES + 1)
    if len(text) > MAX_METADATA_BYTES:
        raise FileError(path, f"has more than the limit of {MAX_METADATA_BYTES >> 20} MiB of metadata")
    try:
        metadata = json.loads(text)
    except UnicodeDecodeError as error:
        raise FileError(path, f"is not UTF-8 text (byte {error.start}), which SigMF metadata must be") from error
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"is not valid JSON: {error}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise FileError(path, 'is not SigMF metadata: it has no "global" object')
    for section in ("captures", "annotations"):
        entries = metadata[section] = metadata.get(section) or []
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise FileError(path, f'"{section}" must be a list of objects')
    return metadata


def number(fields: Metadata, key: str, path: Path, signed: bool = False) -> float:
    """A field's value, or 0 where it is absent."""
    value = fields.get(key)
    if value is None:
        return 0.0
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(float(value)) and (signed or float(value) >= 0):
            return float(value)
    raise FileError(path, f"{key} must be a {'' if signed else 'non-negative '}number, not {value!r:.40}")


def whole_number(fields: Metadata, key: str, path: Path) -> int:
    value = number(fields, key, path)
    if not value.is_integer():
        raise FileError(path, f"{key} must be a whole number, not {value}")
    return int(value)


def datatype_of(metadata: Metadata, path: Path) -> str:
    name = metadata["global"].get("core:datatype")
    if not isinstance(name, str):
        raise FileError(path, "has no core:datatype")
    try:
        return datatype_named(name)
    except SettingError as error:
        raise FileError(path, f"core:datatype {name!r:.40} is not a SigMF datatype") from error


def channels_of(metadata: Metadata, path: Path) -> int:
    channels = whole_number(metadata["global"], "core:num_channels", path) or 1
    if channels > MAX_CHANNELS:
        raise FileError(path, f"core:num_channels is past the limit of {MAX_CHANNELS:,}")
    return channels


def first_index(metadata: Metadata, path: Path) -> int:
    """The index that the metadata gives the file's first sample. Some writers set core:offset yet count from 0."""
    offset = whole_number(metadata["global"], "core:offset", path)
    counts_from_offset = all(whole_number(c, "core:sample_start", path) >= offset for c in metadata["captures"])
    return offset if counts_from_offset else 0


def captures_of(metadata: Metadata, path: Path) -> list[Capture]:
    """One capture for each in the metadata, after one that covers any samples before the first."""
    origin = first_index(metadata, path)
    captures = [Capture()]
    for fields in metadata["captures"]:
        start = whole_number(fields, "core:sample_start", path) - origin
        if start < captures[-1].sample_start:
            raise FileError(path, "its captures are not in order of core:sample_start")
        captures.append(Capture(start, number(fields, "core:frequency", path, signed=True), _time(fields)))
    return captures


def _time(capture: Metadata) -> datetime | None:
    """A time without a zone could be anyone's local time, so it counts as unknown."""
    text = re.sub(r"(\.\d{6})\d+", r"\1", str(capture.get("core:datetime"))).replace(" ", "T")
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S" + (".%f%z" if "." in text else "%z"))
    except ValueError:
        return None
