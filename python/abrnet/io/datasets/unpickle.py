"""Read a pickle of NumPy arrays without running anything that it names.

NumPy's own functions are not called either. Stand-ins note each array's shape and bytes, which keeps a damaged file
away from NumPy's internals and leaves one copy of the data in memory, not two.
"""

import mmap
import pickle
import re
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from abrnet.io.datasets.dataset import Unusable

# 2016.10b is 3.5 GB, in some 12,000 reads of at most 18 MB.
MAX_BYTES = 8 * 2**30
MAX_READS = 500_000
MAX_READ_BYTES = 2**28
MAX_TUPLE = 16


class PickledType:
    def __init__(self, code: str, *_: Any) -> None:
        if not isinstance(code, str) or not re.fullmatch(r"[fiu][1248]|c8|c16|[US]\d{1,2}", code):
            raise Unusable("it holds an array of something other than numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class PickledArray:
    def __init__(self, data: Any = b"", kind: Any = None, shape: Any = (), order: Any = "C") -> None:
        self.data, self.kind, self.shape, self.order = data, kind, shape, order

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, self.shape, self.kind, fortran, self.data = state
        self.order = "F" if fortran else "C"

    def array(self) -> NDArray[Any]:
        return np.frombuffer(_as_bytes(self.data), self.kind.dtype).reshape(self.shape, order=self.order)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.ndarray": lambda: None,
    "numpy.dtype": PickledType,
    "numpy.core.multiarray._reconstruct": lambda *_: PickledArray(),
    "numpy.core.multiarray.scalar": lambda kind, data: PickledArray(data, kind).array().item(),
    "numpy.core.numeric._frombuffer": PickledArray,
    "_codecs.encode": lambda text, _: text,
}


class _LimitedFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._reads, self._bytes = file, 0, 0

    def read(self, size: int) -> bytes:
        self._check(size)
        return self._counted(self._file.read(size))

    def readline(self) -> bytes:
        return self._counted(self._file.readline(MAX_READ_BYTES + 1))

    def _counted(self, data: bytes) -> bytes:
        self._reads += 1
        self._bytes += len(data)
        self._check(len(data))
        return data

    def _check(self, size: int) -> None:
        if size > MAX_READ_BYTES or self._bytes > MAX_BYTES or self._reads > MAX_READS:
            limits = f"{MAX_BYTES >> 30} GiB, {MAX_READ_BYTES >> 20} MiB an array and {MAX_READS:,} items"
            raise Unusable(f"it is not a RadioML pickle, or is past the limits of {limits}")


def _checked_tuple(made: tuple[Any, ...]) -> tuple[Any, ...]:
    """Hashing a deeply nested tuple can take for ever or overflow the stack."""
    inner = (item for part in made if isinstance(part, tuple) for item in part)
    if len(made) > MAX_TUPLE or any(isinstance(item, tuple) for item in inner):
        raise Unusable("it is a pickle of something other than RadioML frames")
    return made


def _off_the_heap(data: str | bytes) -> str | bytes | mmap.mmap:
    """Move an array's bytes to pages of their own, which unlike the heap go back to the system as each is freed."""
    if len(data) < 2**16:
        return data
    pages = mmap.mmap(-1, len(data))
    pages.write(_as_bytes(data))
    return pages


def _as_bytes(data: Any) -> Any:
    return data.encode("latin1") if isinstance(data, str) else data


def _followed_by(load: Callable[[Any], None], change: Callable[[Any], Any]) -> Callable[[Any], None]:
    def load_and_change(unpickler: Any) -> None:
        load(unpickler)
        unpickler.stack[-1] = change(unpickler.stack[-1])

    return load_and_change


class _ArrayUnpickler(pickle._Unpickler):
    """The Python unpickler, since the C one allocates whatever a memo index or a byte array declares."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    for opcode in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3:
        dispatch[opcode] = _followed_by(dispatch[opcode], _checked_tuple)
    for opcode in pickle.STRING + pickle.BINSTRING + pickle.UNICODE + pickle.BINUNICODE + pickle.BINBYTES:
        dispatch[opcode] = _followed_by(dispatch[opcode], _off_the_heap)
    dispatch[pickle.BYTEARRAY8[0]] = _followed_by(dispatch[pickle.BINBYTES8[0]], _off_the_heap)

    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module}.{name}".replace("numpy._core.", "numpy.core."))
        if stand_in is None:
            raise Unusable(f"it is a pickle that asks for {f'{module}.{name}'!r:.80}; only NumPy arrays are loaded")
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on what it is given


def unpickle(file: IO[bytes]) -> Any:
    """Return the pickled object, with a `PickledArray` for each array and Python 2's strings as text."""
    return _ArrayUnpickler(_LimitedFile(file), encoding="latin1").load()
