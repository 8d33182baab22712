"""Reads JSON logs of any length, a block at a time."""

import codecs
import gzip
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import orjson

from abrnet.errors import FileError
from abrnet.io.messages import JSON_VERSION
from abrnet.io.recordings.raw import STANDARD_INPUT
from abrnet.io.recordings.recording import reading

_HEAD_BYTES = 1 << 14
# A result is about 2 kB. Blocks that fit the processor's cache are parsed fastest.
_BLOCK_BYTES = 1 << 16
_MAX_LINE_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"


def is_log(path: Path) -> bool:
    """By its name, or by how a regular file begins."""
    if ".jsonl" in path.suffixes:
        return True
    try:
        with _opened(path) if path.is_file() else nullcontext() as file:
            head = file.read(_HEAD_BYTES) if file else b""
    except (OSError, EOFError):
        return False  # the reader of recordings says what is wrong with it
    return b'"label"' in head and b'"sample_start"' in head


def read_log(path: Path) -> Iterator[list[dict[str, Any] | None]]:
    """The objects of each block of lines, as soon as it has come. None stands for a line that is no JSON object."""
    with reading(path), _opened(path) as file:
        held = b""
        for block in iter(lambda: file.read1(_BLOCK_BYTES), b""):
            *lines, held = (held + block).split(b"\n")
            if len(held) > _MAX_LINE_BYTES:
                lines, held = [*lines, held], b""
            yield [_parsed(line, path) for line in lines if line and not line.isspace()]
        if held.strip():
            yield [_parsed(held, path)]


def _opened(path: Path) -> AbstractContextManager[Any]:
    if path == STANDARD_INPUT:
        return nullcontext(sys.stdin.buffer)
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_GZIP)) == _GZIP:
                return gzip.open(path)
    return path.open("rb")


def _parsed(line: bytes, path: Path) -> dict[str, Any] | None:
    try:
        result = orjson.loads(line)
    except orjson.JSONDecodeError:
        # An editor's byte-order mark, or the zeros that a power cut leaves before the next line.
        bare = line.removeprefix(codecs.BOM_UTF8).lstrip(b"\0")
        return _parsed(bare, path) if len(bare) < len(line) and bare.startswith(b"{") else None
    if type(result) is not dict:
        return None
    version = result.get("format_version")
    if type(version) is int and version > JSON_VERSION:
        raise FileError(path, f"format version {version} needs a newer gr-abrnet")
    return result
