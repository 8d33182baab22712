"""Writes samples as other programs do, without the code under test."""

import json
import struct

import numpy as np

SIGMF_TYPES = [
    "ci8",
    "cu8",
    *(f"c{kind}_{order}" for kind in ("f32", "f64", "i32", "i16", "u32", "u16") for order in ("le", "be")),
]


def ramp(count=1000):
    """Samples that differ from each other, and in I and Q, so that any slip shows."""
    steps = np.arange(count) / count
    return (0.9 * steps * np.exp(40j * steps)).astype(np.complex64)


def stored(samples, datatype):
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    parts = np.asarray(samples, np.complex128).view(np.float64)
    if kind != "f":
        parts = np.round(parts * 2 ** (bits - 1)) + (2 ** (bits - 1) if kind == "u" else 0)
    if bits == 24:
        return parts.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
    return parts.astype(f"{'>' if datatype.endswith('be') else '<'}{kind}{bits // 8}").tobytes()


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + b"\0" * (len(body) % 2)


def format_chunk(datatype="ci16", rate=48000, channels=2, extensible=False):
    encoding, bits = 3 if datatype[1] == "f" else 1, int(datatype[2:])
    width = channels * bits // 8
    body = struct.pack("<HHIIHH", 0xFFFE if extensible else encoding, channels, rate, rate * width, width, bits)
    return chunk(b"fmt ", body + extensible * struct.pack("<HHIH14x", 22, bits, 3, encoding))


def riff(*chunks, kind=b"RIFF"):
    return chunk(kind, b"WAVE" + b"".join(chunks))


def wav(samples, datatype="ci16", rate=48000, **options):
    return riff(format_chunk(datatype, rate, **options), chunk(b"data", stored(samples, datatype)))


def rf64(samples, rate=48000):
    data = stored(samples, "ci16")
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), len(samples), 0))
    return riff(
        sizes, format_chunk(rate=rate), chunk(b"data", data, 0xFFFFFFFF), chunk(b"LIST", b"x" * 400), kind=b"RF64"
    )


def kiwi(samples, rate=12001):
    pieces = (stored(samples[start : start + 512], "ci16") for start in range(0, len(samples), 512))
    return riff(format_chunk(rate=rate), *(chunk(b"kiwi", bytes(10)) + chunk(b"data", piece) for piece in pieces))


def sigmf_pair(stem, samples, datatype="cf32_le", captures=None, annotations=(), **fields):
    """Returns the metadata's path. Keyword arguments are global fields of the core namespace."""
    fields = {"datatype": datatype, "version": "1.2.0", "sample_rate": 1e6} | fields
    metadata = {
        "global": {f"core:{key}": value for key, value in fields.items() if value is not None},
        "captures": [{"core:sample_start": 0, "core:frequency": 433e6}] if captures is None else captures,
        "annotations": list(annotations),
    }
    stem.with_suffix(".sigmf-data").write_bytes(stored(samples, datatype))
    return put(stem.with_suffix(".sigmf-meta"), json.dumps(metadata, indent=2, ensure_ascii=False).encode())


def put(path, content):
    path.write_bytes(content)
    return path
