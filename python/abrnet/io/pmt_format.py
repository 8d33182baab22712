"""Reads GNU Radio's serialised PMTs.

`pmt.deserialize_str` needs GNU Radio, trusts the lengths that a frame declares and keeps every symbol for ever, none of
which suits a listener on a network.
"""

import struct
from typing import Any

import numpy as np

_TRUE, _FALSE, _SYMBOL, _COMPLEX, _NULL, _PAIR, _VECTOR, _DICT, _UNIFORM, _TUPLE = 0, 1, 2, 5, 6, 7, 8, 9, 10, 12
_CONSTANTS = {_TRUE: True, _FALSE: False, _NULL: None}
_NUMBERS = {3: struct.Struct(">i"), 4: struct.Struct(">d"), 11: struct.Struct(">Q"), 13: struct.Struct(">q")}
_ELEMENTS = [np.dtype(">" + code) for code in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8", "c16"]]


def decode_pmt(frame: bytes) -> Any:
    """A PMT as Python values: a pair is a tuple, any vector or tuple a list. Raises ValueError for anything else."""
    try:
        value, end = _read(frame, 0)
    except (IndexError, TypeError, OverflowError, RecursionError, struct.error) as error:
        raise ValueError("not a serialised PMT") from error
    if end != len(frame):
        raise ValueError("not a serialised PMT")
    return value


def _read(frame: bytes, at: int) -> tuple[Any, int]:
    kind = frame[at]
    at += 1
    if kind == _SYMBOL:
        end = at + 2 + (frame[at] << 8 | frame[at + 1])
        return frame[at + 2 : end].decode(errors="replace"), end
    if number := _NUMBERS.get(kind):
        return number.unpack_from(frame, at)[0], at + number.size
    if kind in _CONSTANTS:
        return _CONSTANTS[kind], at
    if kind == _PAIR:
        first, at = _read(frame, at)
        second, at = _read(frame, at)
        return (first, second), at
    if kind == _DICT:
        return _read_dict(frame, at - 1)
    if kind in (_VECTOR, _TUPLE):
        items, count, at = [], int.from_bytes(frame[at : at + 4], "big"), at + 4
        for _ in range(count):
            item, at = _read(frame, at)
            items.append(item)
        return items, at
    if kind == _UNIFORM:
        element, count, padding = struct.unpack_from(">BIB", frame, at)
        at += 6 + padding
        values = np.frombuffer(frame, _ELEMENTS[element], count, at)
        return values.tolist(), at + values.nbytes
    if kind == _COMPLEX:
        return complex(*struct.unpack_from(">dd", frame, at)), at + 16
    raise ValueError("not a serialised PMT")


def _read_dict(frame: bytes, at: int) -> tuple[dict[str, Any], int]:
    """A dictionary is a linked list of pairs, newest first."""
    entries = []
    while frame[at] in (_DICT, _PAIR):
        (key, value), at = _read(frame, at + 1)
        entries.append((str(key), value))
    if frame[at] != _NULL:
        raise ValueError("not a serialised PMT")
    return dict(reversed(entries)), at + 1
