"""Small datasets, written as each real one is."""

import codecs
import io
import pickle
import tarfile

import numpy as np

from abrnet.synth.radioml import generate


def make_cells(frames_per_cell=3, classes=("QPSK", "BPSK", "GFSK"), levels=(2, -20, 18)):
    """A dictionary like RadioML 2016's, unsorted as that is."""
    iq, modulation, snr = generate(frames_per_cell, seed=7)
    return {(name, level): iq[(modulation == name) & (snr == level)] for level in levels for name in classes}


def python2_pickle(cells):
    """The opcodes that Python 2's cPickle wrote for the original file, at protocol 0."""
    parts = [b"(dp1\n"]
    for index, ((name, snr), frames) in enumerate(cells.items()):
        text = codecs.escape_encode(frames.astype("<f4").tobytes())[0]
        first = index == 0
        parts += [
            b"(S'%s'\nI%d\ntp%d\n" % (name.encode(), snr, 10 + 2 * index),
            b"cnumpy.core.multiarray\n_reconstruct\np2\n(cnumpy\nndarray\np3\n" if first else b"g2\n(g3\n",
            b"(I0\ntS'b'\ntR(I1\n(I%d\nI%d\nI%d\nt" % frames.shape,
            b"cnumpy\ndtype\n(S'f4'\nI0\nI1\ntRp4\n(I3\nS'<'\nNNNI-1\nI-1\nI0\ntb" if first else b"g4\n",
            b"I00\nS'%s'\np%d\ntbs" % (text, 11 + 2 * index),
        ]
    return b"".join([*parts, b"."])


def tar_archive(members, compression="bz2"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def arrays_of(cells):
    counts = [len(frames) for frames in cells.values()]
    names, levels = zip(*cells, strict=True)
    iq = np.concatenate(list(cells.values()))
    return {"iq": iq, "modulation": np.repeat(names, counts), "snr": np.repeat(levels, counts)}


def npz(save=np.savez, **arrays):
    packed = io.BytesIO()
    save(packed, **arrays)
    return packed.getvalue()


def write_hdf5(path, frames, columns, snr):
    """RadioML 2018.01A's layout, from complex frames."""
    import h5py

    with h5py.File(path, "w") as file:
        file["X"] = np.stack([frames.real, frames.imag], axis=-1).astype(np.float32)
        file["Y"] = np.eye(24, dtype=np.int64)[columns]
        file["Z"] = np.reshape(snr, (-1, 1))
    return path


def _rekeyed(cells, name, level):
    return {(name(key[0]), level(key[1])): frames for key, frames in cells.items()}


WRITERS = {
    "python2": python2_pickle,
    **{f"protocol{n}": lambda cells, n=n: pickle.dumps(cells, n) for n in range(6)},
    "bytes-keys": lambda cells: pickle.dumps(_rekeyed(cells, str.encode, int)),
    "bytes-keys-protocol2": lambda cells: pickle.dumps(_rekeyed(cells, str.encode, int), 2),
    "numpy-keys": lambda cells: pickle.dumps(_rekeyed(cells, np.str_, np.int64)),
    "numpy2-names": lambda cells: pickle.dumps(cells, 2).replace(b"cnumpy.core.", b"cnumpy._core."),
    "fortran-doubles": lambda cells: pickle.dumps({k: np.asfortranarray(v, ">f8") for k, v in cells.items()}),
    "tar.bz2": lambda cells: tar_archive(
        {"LICENSE.TXT": b"(c) someone", "._a.pkl": b"attributes", "RML2016.10a_dict.pkl": python2_pickle(cells)}
    ),
    "tar.gz": lambda cells: tar_archive({"../RML2016.10b.dat": pickle.dumps(cells)}, "gz"),
    "npz": lambda cells: npz(**arrays_of(cells)),
    "npz-compressed": lambda cells: npz(np.savez_compressed, **arrays_of(cells)),
}
