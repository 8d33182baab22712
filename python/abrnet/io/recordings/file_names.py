"""What recording programs put in a file's name."""

import math
import re
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from abrnet.io.recordings.recording import Capture

SUFFIX_FORMATS = {
    suffix: sample_format
    for sample_format, suffixes in {
        "cf64": ".cf64 .fc64",
        "cf32": ".cf32 .fc32 .cfile .complex",
        "cs16": ".cs16 .sc16 .ci16 .c16 .complex32s",
        "cu16": ".cu16 .complex32u",
        "cs8": ".cs8 .sc8 .ci8 .c8 .complex16s",
        "cu8": ".cu8 .uc8 .complex16u",
    }.items()
    for suffix in suffixes.split()
}
AMBIGUOUS_SUFFIXES = (".iq", ".raw", ".bin", ".dat")

# Only whole patterns count: alone, the "9k" of "fsk_9k" or the "1kHz" of "tone_1kHz" could mean anything.
_GQRX = r"gqrx_\d{8}_\d{6}_(?P<freq>\d+)_(?P<rate>\d+)_fc"
_TUNING_PATTERNS = (
    _GQRX,
    r"(SDRSharp|HDSDR|SDRuno|SDRconnect|baseband)(_.*?)?_(?P<freq>\d+(\.\d+)?[kMG]?)Hz",
    r"(^|[_-])(?P<freq>\d+(\.\d+)?((?-i:M)|[kMG]?(?=Hz)))(Hz)?_(?P<rate>\d+(\.\d+)?[kM])(sps)?([_.-]|$)",  # rtl_433
    r"-(?P<freq>\d+(_\d+)?[kMG]?)Hz-(?P<rate>\d+(_\d+)?[kM]?)Sps",  # Universal Radio Hacker
    r"^\d{8}T\d{6}Z_(?P<freq>\d+)_",  # KiwiSDR
)
_UTC_PATTERNS = (r"gqrx_(\d{8})_(\d{6})_", r"(\d{8})[_T](\d{6})Z")


def format_in_name(path: Path) -> str | None:
    gqrx = re.search(_GQRX, path.name, re.IGNORECASE)
    return SUFFIX_FORMATS.get(path.suffix.lower(), "cf32" if gqrx else None)


def tuning_in_name(path: Path) -> tuple[float, Capture]:
    """The sample rate, or 0, and the centre frequency and start time as far as the name gives them."""
    tuning = _first_match(_TUNING_PATTERNS, path.name)
    numbers = tuning.groupdict() if tuning else {}
    time = None
    if stamp := _first_match(_UTC_PATTERNS, path.name):
        with suppress(ValueError):
            time = datetime.strptime(stamp[1] + stamp[2], "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc)
    rate, frequency = (hertz(numbers.get(name, "0").replace("_", ".")) for name in ("rate", "freq"))
    return rate, Capture(0, frequency, time)


def _first_match(patterns: tuple[str, ...], name: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(pattern, name, re.IGNORECASE) for pattern in patterns)), None)


def hertz(text: str) -> float:
    """A frequency such as "2.4M", "250 kHz" or "1e6". Raises ValueError for anything else."""
    number = text.lower().replace(" ", "").removesuffix("hz")
    value = float(number.replace("k", "e3").replace("m", "e6").replace("g", "e9"))
    if not math.isfinite(value):
        raise ValueError(text)
    return value
