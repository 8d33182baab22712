"""Writes samples as other programs do, without the code under test."""

import json
import struct
import zlib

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


def sdriq(samples, bits=24, ticks=1_700_000_000_500):
    header = struct.pack("<IQQII", 2_000_000, 5_800_000_000, ticks, bits, 0)
    parts = np.round(samples.view(np.float32) * 2.0 ** (bits - 1)).astype("<i2" if bits == 16 else "<i4")
    return header + struct.pack("<I", zlib.crc32(header)) + parts.tobytes()


def file_meta(path, samples, tags=(), detached=False):
    """Through GNU Radio's own sink, at 1 kHz in segments of 300. Tags are (offset, key, value)."""
    import pmt
    from gnuradio import blocks, gr

    def tag(offset, key, value):
        value = value if isinstance(value, pmt.pmt_base) else pmt.to_pmt(value)
        return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value, "srcid": pmt.PMT_F})

    graph, source = gr.top_block(), blocks.vector_source_c(samples, False, 1, [tag(*fields) for fields in tags])
    sink = blocks.file_meta_sink(8, str(path), 1000, 1, blocks.GR_FILE_FLOAT, True, 300, detached_header=detached)
    graph.connect(source, sink)
    graph.run()
    sink.close()
    return path


def matlab_73(path, **variables):
    """HDF5 after a header of 512 bytes, with each array transposed, and complex numbers as records."""
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            array = np.atleast_2d(array).T.copy()
            is_complex = array.dtype.kind == "c"
            file[name] = array.view([("real", array.real.dtype), ("imag", array.real.dtype)]) if is_complex else array
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path
