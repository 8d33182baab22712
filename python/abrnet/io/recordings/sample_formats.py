"""How I/Q samples are stored, named as SigMF names its datatypes."""

import re

import numpy as np
from numpy.typing import NDArray
from sigmf.sigmffile import dtype_info

from abrnet.errors import SettingError

# WAV has this one and SigMF does not.
PACKED_24 = "ci24_le"


def datatype_named(name: str) -> str:
    """The SigMF datatype for a name such as "cs16" or "cf32_be". Samples are little-endian unless the name says."""
    match = re.fullmatch(r"c(f32|f64|[isu](?:8|16|32))(_le|_be)?", name.strip().lower())
    if not match:
        raise SettingError(f"{name!r} is not a sample format: use cf32, cs16, cs8, cu8 or a complex SigMF datatype")
    component = match[1].replace("s", "i")
    return f"c{component}" if component[1:] == "8" else f"c{component}{match[2] or '_le'}"


def sample_bytes(datatype: str) -> int:
    return 6 if datatype == PACKED_24 else dtype_info(datatype)["sample_size"]


def decode(data: bytes, datatype: str) -> NDArray[np.complex64]:
    """Whole stored samples as complex numbers, with integer full scale at 1."""
    if datatype == PACKED_24:
        widened = np.zeros((len(data) // 3, 4), np.uint8)
        widened[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return decode(widened.tobytes(), "ci32_le")
    stored = np.frombuffer(data, dtype_info(datatype)["component_dtype"])
    with np.errstate(over="ignore", invalid="ignore"):
        components = stored.astype(np.float32)
    if stored.dtype.kind != "f":
        full_scale = 2.0 ** (8 * stored.itemsize - 1)
        if stored.dtype.kind == "u":
            # An RTL-SDR's zero lies between its two middle codes.
            components -= np.float32(full_scale - 0.5)
        components *= np.float32(1 / full_scale)
    return components.view(np.complex64)
