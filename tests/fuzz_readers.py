"""Damage sound files at random, and print a line for each that a reader neither reads whole nor refuses in one line.

    .venv/bin/python tests/fuzz_readers.py [--cases N] [--seed N] [--keep FOLDER] [KIND...]

Each case runs in a process of its own, under a cap on memory and on CPU time, and follows from its seed alone.
"""

import argparse
import contextlib
import os
import random
import re
import resource
import shutil
import signal
import struct
import sys
import tempfile
import warnings
import zipfile
from functools import partial
from pathlib import Path

import h5py  # noqa: F401 (imported once, not in each case)
import numpy as np
import pmt
import scipy.signal  # noqa: F401
from scipy.io import savemat

import dataset_files
from abrnet.errors import FileError
from abrnet.inference.model_file import load_model
from abrnet.io.datasets import load_dataset
from abrnet.io.pmt_format import decode_pmt
from abrnet.io.recordings import open_recording
from recording_files import (
    chunk,
    file_meta,
    format_chunk,
    kiwi,
    matlab_73,
    put,
    ramp,
    rf64,
    riff,
    sdriq,
    sigmf_pair,
    stored,
    wav,
)

MEMORY_BYTES = 1 << 30  # beyond what the process has when a case starts
CPU_SECONDS = 10
MOST_SAMPLES = 1 << 22  # a sparse HDF5 file may declare any number, and is not at fault for that
EDGES = (0, 1, 2, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 2**53, 2**63 - 1, 2**64 - 1)
ODD_VALUES = [
    *b'-1|0|1.5|1e308|1e-320|NaN|true|null|"x"|"\\u0000"|"\\ud800"|""|".."|[]|{}|[[]]|'.split(b"|"),
    b"9" * 400,
]


def read_recording(path, rng):
    options = rng.choice([{}, {}, {"salvage": True}, {"audio": True, "channel": 0, "salvage": True}])
    recording, count = open_recording(path, **options), 0
    assert 0 <= recording.sample_rate < np.inf, f"a rate of {recording.sample_rate}"
    recording.layout()
    for _, samples in recording.chunks():
        if (count := count + len(samples)) > MOST_SAMPLES:
            return
    assert count == recording.sample_count, f"{count} samples of {recording.sample_count}"


def read_dataset(path, rng):
    dataset = load_dataset(path)
    assert dataset.frames([0, len(dataset) - 1]).shape == (2, dataset.length)


def read_message(path, rng):
    with contextlib.suppress(ValueError):
        decode_pmt(path.read_bytes())


def sound_files(folder):
    """For each kind: its reader, the file that is opened, and the file that is damaged."""
    samples, cells = ramp(400), dataset_files.make_cells(1, ("QPSK", "BPSK"), (2,))
    auxi = chunk(b"auxi", struct.pack("<8H16xI", 2025, 3, 2, 4, 5, 6, 7, 0, 10**8))
    xml = chunk(b"auxi", '<SDR-XML-Root RadioCenterFreq="7100000" UTCSeconds="1600000000"/>'.encode("utf-16-le"))
    data = chunk(b"data", stored(samples, "ci16"))
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2025-03-04T05:06:07.5Z"},
        {"core:sample_start": 100, "core:header_bytes": 8},
    ]
    fields = {"num_channels": 1, "offset": 0, "trailing_bytes": 0, "dataset": "pair.sigmf-data"}
    pair = sigmf_pair(folder / "pair", samples, "ci16_le", captures, **fields)
    members = {path.name: path.read_bytes() for path in folder.glob("pair.*")}
    with zipfile.ZipFile(folder / "a.sigmf.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    np.save(folder / "a.npy", samples)
    np.save(folder / "planes.npy", np.stack([samples.real, samples.imag]))
    savemat(folder / "a.mat", {"rx": samples, "tuning": {"fs": 1e6}})
    savemat(folder / "packed.mat", {"rx": samples, "fs": 1e6}, do_compression=True)
    tags = [(0, "rx_freq", 1e8), (350, "rx_freq", 2e8)]
    recordings = {
        "wav": put(folder / "a.wav", riff(format_chunk(), auxi, data)),
        "console": put(folder / "b.wav", riff(format_chunk(extensible=True), xml, data)),
        "audio": put(folder / "c.wav", wav(samples, "ci24", channels=1)),
        "rf64": put(folder / "d.wav", rf64(samples)),
        "kiwi": put(folder / "e.wav", kiwi(ramp(1100))),
        "raw": put(folder / "a.cf32", samples.tobytes()),
        "sigmf": pair,
        "tar": put(folder / "a.sigmf", dataset_files.tar_archive(members, "")),
        "xz": put(folder / "a.sigmf.xz", dataset_files.tar_archive(members, "xz")),
        "zip": folder / "a.sigmf.zip",
        "sdriq": put(folder / "a.sdriq", sdriq(samples)),
        "attached": file_meta(folder / "a.dat", samples, tags),
        "npy": folder / "a.npy",
        "planes": folder / "planes.npy",
        "mat": folder / "a.mat",
        "packed-mat": folder / "packed.mat",
        "mat73": matlab_73(folder / "b.mat", rx=samples, fs=1e6),
    }
    datasets = {
        form: put(folder / form, dataset_files.WRITERS[form](cells)) for form in ("python2", "protocol4", "npz")
    }
    datasets["hdf5"] = dataset_files.write_hdf5(folder / "a.h5", np.ones((2, 128), complex), [3, 4], [0, 2])
    message = pmt.cons(pmt.to_pmt({"label": "FM", "rank": 1, "time": (1, 0.5)}), pmt.init_f32vector(2, [0.5, 0.5]))
    others = {
        "message": (read_message, put(folder / "message", pmt.serialize_str(message))),
        "model": (
            lambda path, rng: load_model(path),
            Path(shutil.copy(Path(__file__).parent / "stored/field-1.abrnet", folder)),
        ),
    }
    note = put(folder / "BBD.TXT", b"sample_rate=500000\r\ncenter_frequency=433920000\r\n")
    return {
        **{kind: (read_recording, path, path) for kind, path in recordings.items()},
        "detached": (read_recording, file_meta(folder / "b.dat", samples, tags, True), folder / "b.dat.hdr"),
        "portapack": (read_recording, put(folder / "BBD.C16", stored(samples, "ci16")), note),
        **{kind: (read_dataset, path, path) for kind, path in datasets.items()},
        **{kind: (reader, path, path) for kind, (reader, path) in others.items()},
    }


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        # Headers matter most, and are short.
        at = rng.randrange(min(len(content), rng.choice([48, 256, 2048, len(content)])) or 1)
        way = rng.randrange(7)
        if way < 2:
            content[at : at + 1] = rng.randbytes(1)
        elif way < 4:
            size = rng.choice([1, 2, 4, 8])
            at -= at % size * rng.randrange(2)
            content[at : at + size] = (rng.choice(EDGES) % 256**size).to_bytes(size, rng.choice(["little", "big"]))
        elif way == 4:
            content[at : at + rng.choice([0, 1, 9, len(content)])] = content[: rng.choice([0, 0, 3, 200])]
        elif values := list(re.finditer(rb'(?<=[:=(,]) ?([\d.e+]+|"[^"]*")', content[:4096])):
            start, end = rng.choice(values).span()
            del values
            content[start:end] = rng.choice(ODD_VALUES + [b"%d" % edge for edge in EDGES])
    return bytes(content)


def attempt(reader, path, rng):
    """What went wrong, or nothing."""
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", DeprecationWarning)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        reader(path, rng)
    except FileError as error:
        return "" if str(error).isprintable() and len(str(error)) < 600 else f"an unclear refusal: {error!r:.300}"
    except BaseException as error:
        trace = error.__traceback__
        while trace.tb_next and "site-packages" not in trace.tb_next.tb_frame.f_code.co_filename:
            trace = trace.tb_next
        return f"{error!r:.200} at {Path(trace.tb_frame.f_code.co_filename).name}:{trace.tb_lineno}"
    return ""


def in_own_process(action):
    source, sink = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(sink, action().encode(errors="replace"))
        finally:
            os._exit(0)
    os.close(sink)
    with open(source) as pipe:
        report = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return f"died of {signal.Signals(-status).name}" if status < 0 else report


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", metavar="KIND")
    parser.add_argument("--cases", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save each failure's damaged file here")
    args = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        files = sound_files(Path(folder))
        for kind in args.kinds or files:
            reader, opened, victim = files[kind]
            sound = victim.read_bytes()
            for seed in range(args.seed, args.seed + args.cases):
                rng = random.Random(f"{kind} {seed}")
                victim.write_bytes(damaged(sound, rng))
                if report := in_own_process(partial(attempt, reader, opened, rng)):
                    print(f"{kind} --seed {seed}: {report}", flush=True)
                    failures += 1
                    if args.keep:
                        shutil.copy(victim, args.keep / f"{kind}-{seed}-{victim.name}")
            victim.write_bytes(sound)
    print(f"{failures} of {args.cases * len(args.kinds or files)} cases failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
