"""How labels and measurements look, in tables, pictures and the live display alike."""

import zlib

from abrnet.labels import FIELD_CLASSES, NOISE, UNKNOWN

# Mid tones: each shows against white and against black, and black text shows on each.
_CLASS_COLOURS = (
    *("#b08ae6", "#f2a03d", "#d9c13b", "#4f9fe8", "#5bbf63", "#a3cc52", "#c79a7a", "#ee82b8", "#d470d9"),
    *("#45c4d6", "#f06e62", "#3fb89c", "#f59b85", "#e8d27a", "#8894f0", "#8fd9b6", "#9fc0dc"),
)
_COLOURS = {**dict(zip(FIELD_CLASSES, _CLASS_COLOURS, strict=True)), NOISE: "#8c9196", UNKNOWN: "#bdb7aa"}


def label_colour(label: str) -> str:
    return _COLOURS.get(label) or _CLASS_COLOURS[zlib.crc32(label.encode(errors="replace")) % len(_CLASS_COLOURS)]


def confidence_text(label: str, confidence: float) -> str:
    """Empty for `noise` and `unknown`: the confidence is that of the best class, not of these labels."""
    return "" if label in (NOISE, UNKNOWN) else f"{confidence:.0%}"


def frequency_text(value: float, in_hertz: bool = True, sign: str = "", digits: int = 4) -> str:
    """A frequency with its unit; "fs" is the sample rate, when that is unknown."""
    if not in_hertz:
        return f"{value:{sign}.4f} fs"
    scale, unit = (1e6, "MHz") if abs(value) >= 1e6 else (1e3, "kHz") if abs(value) >= 1e3 else (1, "Hz")
    return f"{round(value, 1) / scale:{sign}.{digits}g} {unit}"


def band_texts(values: dict[str, float], in_hertz: bool) -> tuple[str, str, str]:
    """Where a signal is, how wide and how far above the noise; each is empty where it was not measured."""
    place = ""
    if "frequency" in values and in_hertz:
        place = frequency_text(round(values["frequency"], -2 if values["frequency"] >= 1e6 else 0), digits=9)
    elif "offset" in values:
        place = frequency_text(values["offset"], in_hertz, sign="+")
    width = frequency_text(values["bandwidth"], in_hertz, digits=3) if "bandwidth" in values else ""
    return place, width, f"{values['snr_db']:.1f} dB" if "snr_db" in values else ""


def printable(text: str) -> str:
    """Text from a file or another host, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in text)
