"""How samples are stored, named as SigMF names its datatypes."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abrnet.errors import SettingError

# WAV has this one, and its real counterpart, and SigMF does not.
PACKED_24 = "ci24_le"


def datatype_named(name: str) -> str:
    """The SigMF datatype for a name such as "cs16" or "rf32_be". Samples are little-endian unless the name says."""
    match = re.fullmatch(r"([cr])(f32|f64|[isu](?:8|16|32))(_le|_be)?", name.strip().lower())
    if not match:
        known = "cf32, cs16, cs8 or cu8 for I/Q, rs16 or rf32 for audio, or a SigMF datatype"
        raise SettingError(f"{name!r} is not a sample format: use {known}")
    stem = match[1] + match[2].replace("s", "i")
    return stem if stem[2:] == "8" else stem + (match[3] or "_le")


def short_name(datatype: str) -> str:
    """As people write it: "cs16" for "ci16_le"."""
    return datatype.replace("i", "s").removesuffix("_le")


def datatype_for(dtype: np.dtype[Any]) -> str | None:
    """The datatype that stores samples exactly as NumPy's does, if there is one."""
    kind, bits = ("cf", 4 * dtype.itemsize) if dtype.kind == "c" else ("r" + dtype.kind, 8 * dtype.itemsize)
    try:
        return datatype_named(f"{kind}{bits}{'_be' if dtype.str[0] == '>' else '_le'}")
    except SettingError:
        return None


def component_type(datatype: str) -> np.dtype[Any]:
    """Of I, of Q, or of a real sample."""
    return np.dtype(f"{'>' if datatype.endswith('_be') else '<'}{datatype[1]}{_component_bytes(datatype)}")


def sample_bytes(datatype: str) -> int:
    return _component_bytes(datatype) * (2 if datatype[0] == "c" else 1)


def _component_bytes(datatype: str) -> int:
    return int(datatype[2:].partition("_")[0]) // 8


def decode(data: bytes, datatype: str) -> NDArray[Any]:
    """Whole stored samples as complex64, or float32 if they are real, with integer full scale at 1."""
    if datatype[1:] == PACKED_24[1:]:
        widened = np.zeros((len(data) // 3, 4), np.uint8)
        widened[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return decode(widened.tobytes(), datatype.replace("24", "32"))
    stored = np.frombuffer(data, component_type(datatype))
    with np.errstate(over="ignore", invalid="ignore"):
        components = stored.astype(np.float32)
    if stored.dtype.kind != "f":
        full_scale = 2.0 ** (8 * stored.itemsize - 1)
        if stored.dtype.kind == "u":
            # An RTL-SDR's zero lies between its two middle codes.
            components -= np.float32(full_scale - 0.5)
        components *= np.float32(1 / full_scale)
    return components.view(np.complex64) if datatype[0] == "c" else components
