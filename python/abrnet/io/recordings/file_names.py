"""What recording programs put in a file's name, or in a note beside it."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from abrnet.errors import FileError
from abrnet.io.recordings.recording import Capture

SUFFIX_FORMATS = {
    suffix: sample_format
    for sample_format, suffixes in {
        "cf64": ".cf64 .fc64",
        "cf32": ".cf32 .fc32 .cfile .complex",
        "cs32": ".cs32 .sc32",
        "cs16": ".cs16 .sc16 .ci16 .c16 .complex32s",
        "cu16": ".cu16 .complex32u",
        "cs8": ".cs8 .sc8 .ci8 .c8 .complex16s",
        "cu8": ".cu8 .uc8 .complex16u",
    }.items()
    for suffix in suffixes.split()
}
AMBIGUOUS_SUFFIXES = (".iq", ".raw", ".bin", ".dat")


class Naming(NamedTuple):
    """A pattern's groups are `freq`, `rate`, `utc` (year first), and `suffix` where that names I or Q's type."""

    pattern: str
    sample_format: str | None = None
    least_freq: float = 0.0


_NUMBER = r"\d+(\.\d+)?"
_EXPONENTIAL = r"\d\.\d+e[+-]\d\d"
_STAMP = r"\d{8}_\d{6}"

# Only whole patterns count: alone, the "9k" of "fsk_9k" or the "1kHz" of "tone_1kHz" could mean anything.
# Users may add words before or after one. A time that is local, as SDR++'s, osmocom's and SDR Console's are, is left.
NAMINGS = {
    "gqrx": Naming(rf"gqrx_(?P<utc>{_STAMP})_(?P<freq>\d+)_(?P<rate>\d+)_fc", "cf32"),
    "gqrx's audio": Naming(rf"gqrx_(?P<utc>{_STAMP})"),
    "SigDigger": Naming(rf"sigdigger_({_STAMP}Z_)?(?P<rate>\d+)_(?P<freq>\d+)_float32_iq", "cf32"),
    "SatDump": Naming(
        r"(?P<utc>\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(-\d{3})?)_(?P<rate>\d+)SPS_(?P<freq>\d+)Hz"
        r"(.*\.(?P<suffix>f32|[siu]8|[si]16)$)?"
    ),
    "osmocom": Naming(rf"f(?P<freq>{_EXPONENTIAL})-s(?P<rate>{_EXPONENTIAL})-t\d{{14}}"),
    "SDR Console": Naming(rf"\d\d-\w{{3}}-\d{{4}}[ _]\d{{6}}\.\d{{3}}[ _](?P<freq>{_NUMBER}M)Hz"),
    "SDR#, HDSDR, SDRuno, SDRconnect": Naming(
        rf"(SDRSharp|HDSDR|SDRuno|SDRconnect_IQ)_{_STAMP}Z?_(?P<freq>{_NUMBER}[kMG]?)Hz"
    ),
    "SDR++": Naming(r"baseband_(?P<freq>\d+)Hz_\d\d-\d\d-\d\d_\d\d-\d\d-\d{4}"),
    "Universal Radio Hacker": Naming(r"(?<=-)(?P<freq>\d+(_\d+)?[kMG]?)Hz-(?P<rate>\d+(_\d+)?[kM]?)Sps"),
    "KiwiSDR": Naming(r"^\d{8}T\d{6}Z_(?P<freq>\d+)(?=_)"),
    # So short a pattern also fits "tone_440Hz_48k", whose frequency no radio was tuned to.
    "rtl_433": Naming(
        rf"(?<!\.)(?P<freq>{_NUMBER}((?-i:M)|[kMG]?(?=Hz)))(Hz)?_(?P<rate>{_NUMBER}(k|(?-i:M)|M(?=sps)))(sps)?",
        least_freq=1e6,
    ),
}
_WHOLE_WORDS = r"(?<![a-z\d])(?:{})(?![a-z\d])"
_ISO_STAMP = r"(?<!\d)\d{8}[_T]\d{6}Z"  # says its own zone, in anyone's name
_MAX_SIDECAR_BYTES = 4096


def format_in_name(path: Path) -> str | None:
    naming, groups = _parse(path.name)
    by_program = "c" + groups["suffix"] if "suffix" in groups else naming and naming.sample_format
    return SUFFIX_FORMATS.get(path.suffix.lower(), by_program)


def tuning_in_name(path: Path) -> tuple[float, Capture]:
    """The sample rate, or 0, and the centre frequency and start time as far as the name gives them."""
    _, groups = _parse(path.name)
    stamp = re.search(_ISO_STAMP, path.name, re.IGNORECASE)
    digits = re.sub(r"\D", "", stamp[0] if stamp else groups.get("utc", ""))
    time = None
    with suppress(ValueError):
        if digits:
            time = datetime.strptime(f"{digits[:14]}.{digits[14:]}0", "%Y%m%d%H%M%S.%f").replace(tzinfo=UTC)
    return _number(groups, "rate"), Capture(0, _number(groups, "freq"), time)


def _parse(name: str) -> tuple[Naming | None, dict[str, str]]:
    for naming in NAMINGS.values():
        if match := re.search(_WHOLE_WORDS.format(naming.pattern), name, re.IGNORECASE | re.ASCII):
            groups = {key: value for key, value in match.groupdict().items() if value}
            if _number(groups, "freq") >= naming.least_freq:
                return naming, groups
    return None, {}


def _number(groups: dict[str, str], key: str) -> float:
    return hertz(groups.get(key, "0").replace("_", "."))


def portapack_sidecar(path: Path) -> Path | None:
    if path.suffix.lower() not in (".c16", ".c8"):
        return None
    return next(filter(Path.is_file, map(path.with_suffix, (".TXT", ".txt", ".Txt"))), None)


def tuning_of_raw(path: Path) -> tuple[float, Capture]:
    """As the name gives it or, before that, the lines such as "sample_rate=500000" of a PortaPack's .TXT."""
    rate, capture = tuning_in_name(path)
    if not (sidecar := portapack_sidecar(path)):
        return rate, capture
    with sidecar.open("rb") as file:
        text = file.read(_MAX_SIDECAR_BYTES).decode("ascii", "ignore").replace("\0", "")  # UTF-16 too is ASCII here
    values = {"sample_rate": rate, "center_frequency": capture.center_freq}
    for line in text.splitlines():
        key, equals, value = (part.strip().lower() for part in line.partition("="))
        if equals and key in values:
            values[key] = -1.0
            with suppress(ValueError):
                values[key] = hertz(value)
            if values[key] < 0:
                raise FileError(sidecar, f"{key} must be a number of Hz, not {value!r:.40}")
    return values["sample_rate"], Capture(0, values["center_frequency"], capture.time)


def hertz(text: str) -> float:
    """A frequency such as "2.4M", "250 kHz" or "1e6". Raises ValueError for anything else."""
    number = text.lower().replace(" ", "").removesuffix("hz")
    value = float(number.replace("k", "e3").replace("m", "e6").replace("g", "e9"))
    if not math.isfinite(value):
        raise ValueError(text)
    return value
