"""The fields of one annotation, and the checksum that tells whether anyone has edited it."""

import hashlib
import json
from typing import Any

from abrnet import __version__
from abrnet.io.messages import Result
from abrnet.io.recordings.sigmf_metadata import Metadata
from abrnet.labels import UNKNOWN, family_of
from abrnet.schema import KEYS

GENERATOR = "gr-abrnet"
EXTENSIONS = (
    {"name": "abrnet", "version": "2.0.0", "optional": True},
    {"name": "signal", "version": "1.0.0", "optional": True},
)
CHECKSUM, PLACE, CHANNEL = "abrnet:checksum", "abrnet:place", "abrnet:channel"
START, COUNT = "core:sample_start", "core:sample_count"
LOWER, UPPER = "core:freq_lower_edge", "core:freq_upper_edge"

_ANNOTATED = [key for key in KEYS.values() if key.annotated]


def _digital(mod_class: str, order: int | None = None, **variants: str) -> Metadata:
    return {"type": "digital", "mod_class": mod_class, **({"order": order} if order else {}), **variants}


# In the terms of SigMF's `signal` extension, which has no class for PAM or APSK; these are the nearest.
_DETAILS: dict[str, Metadata] = {
    **{label: _digital("psk", order) for label, order in (("BPSK", 2), ("QPSK", 4), ("8PSK", 8), ("16PSK", 16))},
    "OQPSK": _digital("psk", 4, symbol_variant="offset"),
    "PI4QPSK": _digital("psk", 4, class_variant="pi/4"),
    **{f"QAM{order}": _digital("qam", order) for order in (16, 32, 64, 128, 256)},
    **{f"APSK{order}": _digital("qam", order, class_variant="APSK") for order in (16, 32)},
    "OOK": _digital("ook", 2),
    **{f"PAM{order}": _digital("ask", order) for order in (4, 8)},
    "GFSK": _digital("fsk", 2, class_variant="GFSK"),
    "CPFSK": _digital("fsk", 2),
    "FSK4": _digital("fsk", 4),
    "MFSK": _digital("fsk"),
    "AM-DSB": {"type": "analog", "mod_class": "dsb"},
    "AM-SSB": {"type": "analog", "mod_class": "ssb"},
    "NBFM": {"type": "analog", "mod_class": "fm", "class_variant": "narrowband"},
    "WBFM": {"type": "analog", "mod_class": "fm", "class_variant": "wideband"},
    "OFDM": {"type": "digital", "carrier_variant": "multi_carrier", "multiplexing": "ofdm"},
    "CHIRP": {"spreading": "css"},
    "CW": {"carrier_variant": "with_carrier", "class_variant": "unmodulated"},
}
_FAMILY_DETAILS: dict[str, Metadata] = {
    **{family: _digital(family.lower()) for family in ("PSK", "QAM", "ASK", "FSK")},
    **{family: {"type": "analog", "mod_class": family.lower()} for family in ("AM", "FM")},
}


def verdict_fields(result: Result) -> Metadata:
    """What a result says of a signal, apart from where it is."""
    label = result["label"]
    fields: Metadata = {"core:label": label, "core:generator": f"{GENERATOR} {__version__}"}
    fields |= {f"abrnet:{key.name}": _rounded(result[key.name], key.unit) for key in _ANNOTATED if key.name in result}
    if detail := _FAMILY_DETAILS.get(result.get("family", "")) if label == UNKNOWN else _DETAILS.get(label):
        fields["signal:detail"] = dict(detail)
    return fields


def sealed(annotation: Metadata) -> Metadata:
    """The annotation with the checksum of all that it now holds."""
    return annotation | {CHECKSUM: _checksum(annotation)}


def is_unedited(annotation: Metadata) -> bool:
    return CHECKSUM in annotation and annotation[CHECKSUM] == _checksum(annotation)


def began_as_ours(annotation: Metadata) -> bool:
    return _names_our_generator(annotation) or any(key.startswith("abrnet:") for key in annotation)


def is_version_1(annotation: Metadata) -> bool:
    """Version 1 of the extension had no checksum, so an edit need not show."""
    return CHECKSUM not in annotation and PLACE not in annotation and _names_our_generator(annotation)


def is_classifiers_guess(annotation: Metadata) -> bool:
    """Whether nothing shows that a person has checked the label."""
    if not is_version_1(annotation):
        return is_unedited(annotation)
    label, detail = str(annotation.get("core:label")), annotation.get("signal:detail")
    if annotation.get("core:comment"):
        return False
    if isinstance(detail, dict):
        return detail.items() <= _DETAILS.get(label, {}).items()
    # Version 1 gave no detail to these, nor to a class that a user taught.
    taught = annotation.get("abrnet:model") not in ("field", "radioml")
    return family_of(label) == label and (taught or label in (UNKNOWN, *_DETAILS))


def _names_our_generator(annotation: Metadata) -> bool:
    return str(annotation.get("core:generator")).split(" ")[0] == GENERATOR


def _rounded(value: Any, unit: str) -> Any:
    # Frequencies are small fractions where there is no sample rate.
    return round(value, 9 if unit == "Hz" and abs(value) < 1 else 4) if isinstance(value, float) else value


def _checksum(annotation: Metadata) -> str:
    fields = {key: _as_any_editor_saves(value) for key, value in annotation.items() if key != CHECKSUM}
    return hashlib.blake2b(json.dumps(fields, sort_keys=True).encode(), digest_size=8).hexdigest()


def _as_any_editor_saves(value: Any) -> Any:
    """JavaScript and Qt write 5.0 as 5."""
    if isinstance(value, list):
        return [_as_any_editor_saves(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
