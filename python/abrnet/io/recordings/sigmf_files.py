"""SigMF pairs and archives.

The sigmf package's own readers hold a compressed archive in memory and refuse any slip in the metadata, so the samples
are streamed here.
"""

import hashlib
import os
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from sigmf.keys import SIGMF_ARCHIVE_EXTS, SIGMF_DATASET_EXT, SIGMF_METADATA_EXT

from abrnet.errors import FileError
from abrnet.io.recordings.file_names import AMBIGUOUS_SUFFIXES, SUFFIX_FORMATS
from abrnet.io.recordings.options import Options, select_channel
from abrnet.io.recordings.plausibility import check_file
from abrnet.io.recordings.recording import Extent, Recording, check_intact, check_whole_samples, read_blocks
from abrnet.io.recordings.sample_formats import sample_bytes
from abrnet.io.recordings.sigmf_metadata import (
    Metadata,
    captures_of,
    channels_of,
    datatype_of,
    load_metadata,
    number,
    parse_metadata,
    whole_number,
)

MAX_ARCHIVE_MEMBERS = 1000


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(tuple(SIGMF_ARCHIVE_EXTS))


def is_metadata(path: Path) -> bool:
    return path.suffix.lower() == SIGMF_METADATA_EXT


def metadata_path(path: Path) -> Path:
    """Where the metadata of a recording is, or would go."""
    if is_metadata(path):
        return path
    if is_archive(path) and path.suffix.lower() != ".sigmf":
        path = path.with_suffix("")
    found = _namesakes(path, SIGMF_METADATA_EXT, any_case=path.suffix.lower() == SIGMF_DATASET_EXT and path.exists())
    return found[0] if found else path.with_suffix(SIGMF_METADATA_EXT)


def has_metadata(path: Path) -> bool:
    return metadata_of(path) is not None


def metadata_of(path: Path) -> Metadata | None:
    """The metadata beside a file, if it describes that file and not another of the same stem."""
    if not (meta_path := metadata_path(path)).is_file():
        return None
    metadata = load_metadata(meta_path)
    described = data_paths(meta_path, metadata)
    return metadata if len(described) == 1 and path.exists() and described[0].samefile(path) else None


def data_paths(meta_path: Path, metadata: Metadata) -> list[Path]:
    """The files that could hold the samples which the metadata describes."""
    named = metadata["global"].get("core:dataset")
    if named:
        # Only the last part of the name counts, so metadata cannot point outside its own folder.
        dataset = meta_path.parent / PurePosixPath(str(named).replace("\\", "/")).name
        if dataset.is_file():
            return [dataset]
    conforming = _namesakes(meta_path, SIGMF_DATASET_EXT)
    if conforming or named or metadata["global"].get("core:metadata_only") is True:
        return conforming
    others = *SUFFIX_FORMATS, *AMBIGUOUS_SUFFIXES
    return _namesakes(meta_path, *others) or _namesakes(meta_path, SIGMF_DATASET_EXT, *others, any_case=True)


def open_pair(meta_path: Path, options: Options) -> Recording:
    metadata = load_metadata(meta_path)
    found = data_paths(meta_path, metadata)
    if not found:
        wanted = metadata["global"].get("core:dataset") or meta_path.with_suffix(SIGMF_DATASET_EXT).name
        raise FileError(meta_path, f"its samples are missing: there is no {wanted!r:.200} beside it")
    if len(found) > 1:
        raise FileError(meta_path, f"could describe {found[0].name} or {found[1].name}; name one in core:dataset")
    [path] = found
    recording = _describe(path, path.stat().st_size, lambda: path.open("rb"), meta_path, metadata, options)
    return replace(recording, meta_path=meta_path)


def open_archive(path: Path, options: Options) -> Recording:
    with _archive(path) as (sizes, open_member):
        described = [name for name in sizes if _is_member_metadata(PurePosixPath(name))]
        if len(described) != 1:
            raise FileError(path, f"holds {len(described)} recordings, not one; unpack it and name a .sigmf-meta file")
        metadata = parse_metadata(open_member(described[0]), path)
    meta_name = PurePosixPath(described[0])
    candidates = (
        meta_name.with_suffix(SIGMF_DATASET_EXT),
        meta_name.parent / str(metadata["global"].get("core:dataset")),
    )
    data_name = next((name for name in sizes if PurePosixPath(name) in candidates), None)
    if data_name is None:
        raise FileError(path, "holds metadata but no samples")

    @contextmanager
    def open_data() -> Iterator[Any]:
        with _archive(path) as (_, open_member):
            yield open_member(data_name)

    return replace(_describe(path, sizes[data_name], open_data, path, metadata, options), verbatim=False)


def _is_member_metadata(name: PurePosixPath) -> bool:
    # macOS packs a "._" twin beside every file.
    return name.suffix == SIGMF_METADATA_EXT and not name.name.startswith("._")


@contextmanager
def _archive(path: Path) -> Iterator[tuple[dict[str, int], Callable[[str], Any]]]:
    """The size of each plain file in an archive, and a way to read one. Nothing is unpacked."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            if any(entry.flag_bits & 1 for entry in zipped.infolist()):
                raise FileError(path, "is encrypted")
            yield {entry.filename: entry.file_size for entry in zipped.infolist()}, zipped.open
        return
    with tarfile.open(path) as tar:
        members = list(islice(tar, MAX_ARCHIVE_MEMBERS + 1))
        if len(members) > MAX_ARCHIVE_MEMBERS:
            raise FileError(path, f"holds more than the limit of {MAX_ARCHIVE_MEMBERS} files")
        files = {member.name: member for member in members if member.isfile() and not member.issparse()}
        yield {name: member.size for name, member in files.items()}, lambda name: tar.extractfile(files[name])


def _describe(
    path: Path,
    size: int,
    open_data: Callable[[], AbstractContextManager[Any]],
    meta_path: Path,
    metadata: Metadata,
    options: Options,
) -> Recording:
    fields = metadata["global"]
    datatype, channels, salvage = datatype_of(metadata, meta_path), channels_of(metadata, meta_path), options.salvage
    filled_in = fields.get("abrnet:filled_in")
    if options.datatype and isinstance(filled_in, dict) and filled_in.get("core:datatype") == fields["core:datatype"]:
        datatype = options.datatype  # the metadata only repeats an earlier option
    width = sample_bytes(datatype) * channels
    captures = captures_of(metadata, meta_path)
    end = size - whole_number(fields, "core:trailing_bytes", meta_path)

    # Each capture's header lies between its samples and those of the capture before.
    runs, start, skipped = [], 0, 0
    for capture, capture_fields in zip(captures[1:], metadata["captures"], strict=True):
        if header := whole_number(capture_fields, "core:header_bytes", meta_path):
            stop = skipped + capture.sample_start * width
            runs.append((start, min(stop, end)))
            start, skipped = stop + header, skipped + header
    runs.append((start, end))
    reached = skipped + captures[-1].sample_start * width <= end
    check_intact(reached, path, "is cut short: it ends before its last capture starts", salvage)
    runs = [(start, stop) for start, stop in runs if stop > start]
    data_bytes = sum(stop - start for start, stop in runs)
    extents = [Extent(start, stop - start) for start, stop in runs]
    if extents and channels == 1 and path != meta_path and not salvage:
        check_file(path, datatype, extents[0])
    check_whole_samples(path, data_bytes, datatype, salvage, channels)

    if fields.get("core:sha512") and not salvage:
        digest = hashlib.sha512()
        with open_data() as file:
            for block in read_blocks(file, Extent(0, size), 1 << 20):
                digest.update(block)
        matches = digest.hexdigest() == str(fields["core:sha512"]).strip().lower()
        check_intact(matches, path, "is cut short or altered: it does not match its core:sha512", salvage)

    rate = number(fields, "core:sample_rate", meta_path)
    recording = Recording(path, datatype, rate, data_bytes // width, captures, open_data, lambda: extents, metadata)
    return select_channel(replace(recording, channels=channels), options)


def _namesakes(path: Path, *suffixes: str, any_case: bool = False) -> list[Path]:
    """The files beside one that share its stem and have one of the suffixes.

    Listing the folder for each of its recordings would take quadratic time, so the usual spellings are tried by name.
    Only with `any_case`, and only where none of those exists, is it listed.
    """
    found: list[Path] = []
    for suffix in suffixes:
        spellings = suffix, suffix.upper(), suffix.title(), suffix.replace("sigmf", "SigMF")
        found += islice(filter(os.path.isfile, map(path.with_suffix, spellings)), 1)
    if any_case and not found:
        found = [p for p in path.parent.iterdir() if p.stem == path.stem and p.suffix.lower() in suffixes]
    return sorted(found)
