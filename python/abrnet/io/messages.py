"""Results on their way between programs, as serialised PDUs or as JSON."""

import json
from typing import Any

import orjson

from abrnet.io.pmt_format import decode_pmt

JSON_VERSION = 1

Result = dict[str, Any]

_TEXTS = ("label", "model", "true_label", "receiver")
_COUNTS = ("sample_start", "sample_count", "windows", "rank", "skipped", "sequence", "format_version")
_NUMBERS = (
    *("confidence", "entropy", "mutual_information", "variance", "offset", "bandwidth", "snr_db", "power_db"),
    *("frequency", "sample_rate", "rx_freq", "host_time"),
)
# Far above any real value, and low enough that sums and products stay finite.
_LARGEST = 1e30


def _from_pdu(frame: bytes) -> Result:
    pdu = decode_pmt(frame)
    if not isinstance(pdu, tuple) or not isinstance(pdu[0], dict):
        raise ValueError("not a PDU with metadata")
    return {**pdu[0], "probabilities": pdu[1]}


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


def to_json(result: Result) -> bytes:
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
        is_valid = _CHECKS.get(key)
        if is_valid and not is_valid(value):
            raise ValueError(f"{key} cannot be {value!r:.40}")
    return result


def _is_text(value: Any) -> bool:
    return type(value) is str


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


def _is_number(value: Any) -> bool:
    return type(value) in (float, int) and abs(value) < _LARGEST


def _is_fractions(value: Any) -> bool:
    return type(value) is list and all(type(item) in (float, int) and 0 <= item < 2 for item in value)


_CHECKS = {
    **dict.fromkeys(_TEXTS, _is_text),
    **dict.fromkeys(_COUNTS, _is_count),
    **dict.fromkeys(_NUMBERS, _is_number),
    **dict.fromkeys(("probabilities", "class_variance"), _is_fractions),
    "classes": lambda value: type(value) is list and all(map(_is_text, value)),
}
