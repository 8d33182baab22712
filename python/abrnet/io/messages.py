"""Results on their way between programs, as serialised PDUs or as JSON."""

import json
from collections.abc import Callable
from typing import Any

import orjson

from abrnet.io.pmt_format import decode_pmt
from abrnet.schema import KEYS, Key, Kind

JSON_VERSION = 1

Result = dict[str, Any]

# Far above any real value, and low enough that sums and products stay finite.
_LARGEST = 1e30
_LARGEST_FRACTION = 2
# `checked` tells numbers apart only by their types, and by where they lie among these.
BOUNDS = (-_LARGEST, 0, _LARGEST_FRACTION, _LARGEST)


def _from_pdu(frame: bytes) -> Result:
    pdu = decode_pmt(frame)
    if not isinstance(pdu, tuple) or not isinstance(pdu[0], dict):
        raise ValueError("not a PDU with metadata")
    metadata, vector = pdu
    # The vector of a `baseband` PDU is its samples, and the probabilities are a key.
    return metadata if "probabilities" in metadata else {**metadata, "probabilities": vector}


def from_frame(frame: bytes) -> Result:
    """A result in either encoding. Raises ValueError for anything else."""
    result = checked(orjson.loads(frame) if frame.startswith(b"{") else _from_pdu(frame))
    if result.get("format_version", JSON_VERSION) > JSON_VERSION:
        raise ValueError(f"format version {result['format_version']} needs a newer gr-abrnet")
    try:
        to_json(result)
    except orjson.JSONEncodeError as error:
        raise ValueError("nested too deeply") from error
    return result


def to_json(result: Result | orjson.Fragment) -> bytes:
    """One line of strict JSON. Keys from other blocks can hold anything: a number that is not finite becomes null."""
    return orjson.dumps(result, default=lambda number: [number.real, number.imag])


def json_name(name: str) -> orjson.Fragment:
    """A value for `to_json`. Names from the system need not be valid Unicode, and `json` escapes those."""
    return orjson.Fragment(json.dumps(name))


def checked(result: Result) -> Result:
    """The result, once its known keys are seen to have the right types. Raises ValueError otherwise."""
    for key in ("label", "confidence"):
        if key not in result:
            raise ValueError(f"no {key}")
    for key, value in result.items():
        check = _CHECKS.get(key)
        if check and not check(value):
            raise ValueError(f"{key} cannot be {value!r:.40}")
    return result


def is_valid(key: str, value: Any) -> bool:
    """Whether a result can have this value. A key that is not ours can have any."""
    return key not in _CHECKS or _CHECKS[key](value)


def _is_text(value: Any) -> bool:
    return type(value) is str


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) and abs(value) < _LARGEST


def _is_fractions(value: Any) -> bool:
    return type(value) is list and all(type(item) in (float, int) and 0 <= item < _LARGEST_FRACTION for item in value)


def _is_time(value: Any) -> bool:
    return type(value) in (list, tuple) and len(value) == 2 and all(map(_is_number, value))


def _check_of(key: Key) -> Callable[[Any], bool]:
    checks: dict[Kind, Callable[[Any], bool]] = {
        Kind.SYMBOL: _is_text,
        Kind.BOOL: lambda value: type(value) is bool,
        Kind.LONG: _is_number if key.unit == "dB" else _is_count,
        Kind.UINT64: _is_count,
        Kind.DOUBLE: _is_number,
        Kind.FLOATS: _is_fractions,
        Kind.DOUBLES: lambda value: type(value) is list and all(map(_is_number, value)),
        Kind.SYMBOLS: lambda value: type(value) is list and all(map(_is_text, value)),
        Kind.TIME: _is_time,
    }
    return checks[key.kind]


_CHECKS = {name: _check_of(key) for name, key in KEYS.items()}
