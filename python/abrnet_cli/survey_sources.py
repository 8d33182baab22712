"""Sorts what `abrnet survey` is given into logs, recordings, a pipe and receivers."""

import argparse
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from abrnet.errors import FileError, SettingError
from abrnet.io.recordings import is_sidecar, sigmf_files
from abrnet.io.recordings.file_names import AMBIGUOUS_SUFFIXES, SUFFIX_FORMATS
from abrnet.io.recordings.raw import STANDARD_INPUT
from abrnet.survey.logs import is_log

# Beside the names that give a raw format, and SigMF's.
_RECORDING_SUFFIXES = (".wav", ".sdriq", ".npy", ".mat")


class File(NamedTuple):
    name: str  # as the user knows it
    path: Path
    picture_cells: int = 0


@dataclass
class Sources:
    logs: list[File] = field(default_factory=list)
    recordings: list[File] = field(default_factory=list)
    pipe: File | None = None
    pipe_is_log: bool = False
    addresses: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, args: argparse.Namespace) -> Self:
        """What is named twice is taken once, as are the two files of a SigMF pair."""
        sources, pipes = cls(), []
        files: dict[str, File] = {}
        for text in dict.fromkeys(args.sources):
            path = Path(text)
            if _is_address(text):
                sources.addresses.append(text)
            elif path == STANDARD_INPUT or path.is_fifo():
                pipes.append(File("standard input" if path == STANDARD_INPUT else text, path))
            elif len(args.sources) == 1 or not is_sidecar(path):
                for member in _members(path) if path.is_dir() else [path]:
                    pair = member.with_suffix(".sigmf-meta") if member.suffix == ".sigmf-data" else member
                    files.setdefault(os.path.realpath(pair), File(str(member), member))
        if len(pipes) + bool(sources.addresses) > 1:
            raise SettingError("a pipe cannot be surveyed together with another pipe, or with receivers")
        for file in files.values():
            (sources.logs if is_log(file.path) else sources.recordings).append(file)
        if pipes:
            sources.pipe = pipes[0]
            sources.pipe_is_log = is_log(pipes[0].path) or not (args.format or pipes[0].path.suffix)
        return sources

    def paths(self) -> list[Path]:
        return [file.path for file in (*self.logs, *self.recordings)]


def _is_address(text: str) -> bool:
    return "://" in text or (re.fullmatch(r"([\w.-]+:)?\d{2,5}", text) is not None and not os.path.lexists(text))


def _members(folder: Path) -> list[Path]:
    found = [path for path in _walk(folder) if _is_source(path)]
    if not found:
        raise FileError(folder, "holds no file whose name is that of a recording or a log")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path] * path.is_file()


def _is_source(path: Path) -> bool:
    suffix = path.suffix.lower()
    named = suffix in SUFFIX_FORMATS or suffix in _RECORDING_SUFFIXES or ".jsonl" in path.suffixes
    raw = suffix in AMBIGUOUS_SUFFIXES
    return named or raw or sigmf_files.is_metadata(path) or sigmf_files.is_archive(path)
