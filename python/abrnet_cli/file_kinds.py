"""Tells by its content whether a file is of the kind that an output writes."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

Kind = Callable[[Path], bool]

_HEAD_BYTES = 1 << 16


def opening_with(pattern: bytes) -> Kind:
    """Files whose first bytes match a regular expression."""

    def fits(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return fits


def npz_with(*names: str) -> Kind:
    """NumPy archives that hold all of these arrays."""

    def fits(path: Path) -> bool:
        try:
            with zipfile.ZipFile(path) as archive:
                return {f"{name}.npy" for name in names} <= set(archive.namelist())
        except zipfile.BadZipFile:
            return False

    return fits


PICTURE = opening_with(rb"\x89PNG|\xff\xd8\xff|%PDF-|(<\?xml.*?)?<svg")
PAGE = opening_with(rb"(?i)\s*<(!doctype )?html")
