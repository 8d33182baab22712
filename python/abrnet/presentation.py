"""How labels and measurements look, in tables, pictures and the live display alike."""

import zlib
from collections.abc import Mapping
from typing import Any

from abrnet.labels import FAMILIES, NOISE, UNKNOWN

# Mid tones: each shows against white and against black, and black text shows on each.
# The classes of a family are near each other in hue.
_CLASS_COLOURS = {
    **{"BPSK": "#4f9fe8", "QPSK": "#45c4d6", "8PSK": "#8894f0", "16PSK": "#b0b8f7", "OQPSK": "#8fdbe8"},
    **{"PI4QPSK": "#7fb5cf", "QAM16": "#ee82b8", "QAM32": "#f5b0d2", "QAM64": "#d470d9", "QAM128": "#e3a6e8"},
    **{"QAM256": "#b08ae6", "APSK16": "#cf8fa8", "APSK32": "#cdb4f0", "OOK": "#e8d24a", "PAM4": "#c4ad3b"},
    **{"PAM8": "#eadf9a", "GFSK": "#a3cc52", "CPFSK": "#5bbf63", "FSK4": "#3fb89c", "MFSK": "#a5dfa0"},
    **{"AM-DSB": "#f2a03d", "AM-SSB": "#f5c487", "WBFM": "#f06e62", "NBFM": "#f59b85", "OFDM": "#c79a7a"},
    **{"CHIRP": "#6fe3c1", "CW": "#9fc0dc"},
}
_COLOURS = {
    **_CLASS_COLOURS,
    **{family: _CLASS_COLOURS[labels[0]] for family, labels in FAMILIES.items()},
    **{NOISE: "#8c9196", UNKNOWN: "#bdb7aa"},
}


def label_colour(label: str) -> str:
    """Of a class or a family. A taught class borrows one, the same in every run."""
    spare = list(_CLASS_COLOURS.values())
    return _COLOURS.get(label) or spare[zlib.crc32(label.encode(errors="replace")) % len(spare)]


def label_text(result: Mapping[str, Any]) -> str:
    """The label, with the family where that is all that can be told: "unknown (QAM)"."""
    label, family = result["label"], result.get("family")
    return printable(f"{label} ({family})" if label == UNKNOWN and family else label)


def clipping_warning(share: float) -> str:
    return f"the receiver is overdriven, which distorts signals: {share:.0%} of the samples clip. Lower its gain"


def confidence_text(label: str, confidence: float) -> str:
    """Empty for `noise` and `unknown`: the confidence is that of the best class, not of these labels."""
    return "" if label in (NOISE, UNKNOWN) else f"{confidence:.0%}"


def certainty_text(result: Mapping[str, Any]) -> str:
    """The confidence of what `label_text` shows: the class, or else the family."""
    if result["label"] == UNKNOWN and "family" in result and "family_confidence" in result:
        return f"{result['family_confidence']:.0%}"
    return confidence_text(result["label"], result["confidence"])


def frequency_text(value: float, in_hertz: bool = True, sign: str = "", digits: int = 4) -> str:
    """A frequency with its unit; "fs" is the sample rate, when that is unknown."""
    if not in_hertz:
        return f"{value:{sign}.4f} fs"
    scale, unit = (1e6, "MHz") if abs(value) >= 1e6 else (1e3, "kHz") if abs(value) >= 1e3 else (1, "Hz")
    return f"{round(value, 1) / scale:{sign}.{digits}g} {unit}"


def band_texts(values: Mapping[str, Any], in_hertz: bool) -> tuple[str, str, str]:
    """Where a signal is, how wide and how far above the noise; each is empty where it was not measured."""
    place = ""
    if "frequency" in values and in_hertz:
        place = frequency_text(round(values["frequency"], -2 if values["frequency"] >= 1e6 else 0), digits=9)
    elif "offset" in values:
        place = frequency_text(values["offset"], in_hertz, sign="+")
    width = frequency_text(values["bandwidth"], in_hertz, digits=3) if "bandwidth" in values else ""
    return place, width, f"{values['snr_db']:.1f} dB" if "snr_db" in values else ""


def parameter_texts(values: Mapping[str, Any], in_hertz: bool) -> tuple[str, str]:
    """The symbol rate and the deviation; each is empty where it was not measured."""
    rate = frequency_text(values["symbol_rate"], in_hertz).replace("Hz", "Bd") if "symbol_rate" in values else ""
    return rate, frequency_text(values["deviation"], in_hertz, digits=3) if "deviation" in values else ""


def printable(text: str) -> str:
    """Text from a file or another host, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)
