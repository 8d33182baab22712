"""The container of models and checkpoints: safetensors with a versioned JSON header. It can hold no code."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from abrnet.errors import FileError
from abrnet.io.atomic import atomic_write

MAX_BYTES = 2**30

Arrays = dict[str, NDArray[Any]]


def _checksum(header: dict[str, Any], arrays: Arrays) -> int:
    total = zlib.crc32(json.dumps(header).encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return total


def write_tensor_file(path: Path, kind: str, version: int, header: dict[str, Any], arrays: Arrays) -> None:
    envelope = {"kind": kind, "format_version": version, "crc32": _checksum(header, arrays)}
    metadata = {"abrnet": json.dumps(envelope | header)}
    with atomic_write(path) as file:
        file.write(save({name: np.asarray(array, order="C") for name, array in arrays.items()}, metadata))


def read_tensor_file(path: Path, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    if not path.is_file():
        raise FileError(path, f"no such {kind} file")
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"too large for a {kind}; the limit is {MAX_BYTES >> 20} MiB")
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["abrnet"])
            found_kind, found_version = header.pop("kind"), int(header.pop("format_version"))
            if found_kind != kind:
                raise FileError(path, f"this is a {found_kind}, not a {kind}")
            if found_version > version:
                raise FileError(path, f"{kind} format {found_version} needs a newer gr-abrnet; this reads {version}")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header.pop("crc32") != _checksum(header, arrays):
            raise FileError(path, f"the {kind} is damaged: its checksum does not match")
        return header, arrays
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise FileError(path, f"not a gr-abrnet {kind}, or a damaged one ({error})") from error
