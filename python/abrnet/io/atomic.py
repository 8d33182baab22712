"""Write a file whole or not at all."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from abrnet.errors import FileError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is safely on disk."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{threading.get_native_id()}.partial")
    try:
        if target.exists() and not target.is_file():
            raise FileError(path, "cannot be written: not a regular file")
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
