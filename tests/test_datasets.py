import contextlib
import io
import os
import pickle
import subprocess
import sys
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abrnet.errors import FileError, SettingError
from abrnet.io.datasets import Kind, load_dataset
from dataset_files import WRITERS, arrays_of, make_cells, npz, python2_pickle, tar_archive, write_hdf5

CELLS = make_cells()
ARRAYS = arrays_of(CELLS)


def load(tmp_path, data):
    path = tmp_path / "any name.bin"
    path.write_bytes(data)
    return load_dataset(path)


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_python2_sample_is_a_real_pickle():
    loaded = pickle.loads(python2_pickle(CELLS), encoding="latin1")
    assert list(loaded) == list(CELLS)
    np.testing.assert_array_equal(loaded["GFSK", 18], CELLS["GFSK", 18])


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_gives_the_same_frames(tmp_path, form):
    dataset = load(tmp_path, WRITERS[form](CELLS))
    assert (dataset.kind, dataset.classes, len(dataset)) == (Kind.RML2016_10, ("BPSK", "GFSK", "QPSK"), 27)
    np.testing.assert_array_equal(dataset.frames(np.arange(27)), ARRAYS["iq"][:, 0] + 1j * ARRAYS["iq"][:, 1])
    np.testing.assert_array_equal(dataset.modulation, ARRAYS["modulation"])
    np.testing.assert_array_equal(dataset.snr, ARRAYS["snr"])
    assert os.listdir(tmp_path) == ["any name.bin"]


@pytest.mark.parametrize("form", ["python2", "protocol0", "protocol2", "protocol4", "protocol5"])
def test_cells_of_real_size(tmp_path, form):
    frames = np.random.default_rng(0).normal(size=(1000, 2, 128)).astype(np.float32)
    np.testing.assert_array_equal(load(tmp_path, WRITERS[form]({("QPSK", 0): frames})).read(np.arange(1000)), frames)


def test_relatives_are_told_apart(tmp_path):
    unequal_and_loud = {key: 1e4 * frames[: 1 + n % 3] for n, (key, frames) in enumerate(CELLS.items())}
    dataset = load(tmp_path, python2_pickle(unequal_and_loud))
    assert (dataset.kind, len(dataset)) == (Kind.OTHER, 18)
    assert load(tmp_path, pickle.dumps(CELLS | {("QPSK", 20): CELLS["QPSK", 18]})).kind == Kind.RML22
    assert (
        load(tmp_path, npz(**ARRAYS, format_version=1, recipe="radioml2016.10a-regenerated")).kind == Kind.REGENERATED
    )


def test_npz_as_people_save_it(tmp_path):
    long_frames = np.arange(2 * 2 * 300, dtype=np.int16).reshape(2, 2, 300)
    dataset = load(tmp_path, npz(iq=long_frames, modulation=[b"OOK", b"CW"], snr=[[4.0], [-2.0]]))
    assert (dataset.modulation.tolist(), dataset.snr.tolist()) == (["OOK", "CW"], [4, -2])
    assert dataset.windows([1])[:, 0].tolist() == [600 + 900j, 728 + 1028j]


LAYOUTS = {
    "pair last": lambda iq: iq.transpose(0, 2, 1).copy(),
    "complex": lambda iq: iq[:, 0] + 1j * iq[:, 1],
    "complex doubles by column": lambda iq: np.asfortranarray(iq[:, 0] + 1j * iq[:, 1], ">c16"),
    "one plane last": lambda iq: iq[..., None],
    "one plane first": lambda iq: iq.transpose(0, 2, 1)[:, None],
}


@pytest.mark.parametrize("form", ["protocol4", "npz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_frames(tmp_path, form, layout):
    dataset = load(tmp_path, WRITERS[form]({key: LAYOUTS[layout](frames) for key, frames in CELLS.items()}))
    assert dataset.kind == Kind.RML2016_10
    np.testing.assert_array_equal(dataset.frames(np.arange(27)), ARRAYS["iq"][:, 0] + 1j * ARRAYS["iq"][:, 1])


def save_2018(path, **arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
        return path
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
@pytest.mark.parametrize(
    "labels",
    [
        {"Y": np.eye(24, dtype=bool)[[4, 12, 4]]},
        {"Y": [4, 12, 4]},
        {"Y": [[4.0], [12.0], [4.0]]},
        {"Y": np.eye(2)[[1, 0, 1]], "classes": [b"16QAM", b"QPSK"]},
        {"Y": [1, 0, 1], "classes": [b"16QAM", b"QPSK"]},
    ],
)
def test_cut_down_copies_of_2018(tmp_path, suffix, labels):
    frames = (np.arange(3 * 256) * (1 + 2j)).reshape(3, 256)
    for kept in (frames, np.stack([frames.real, frames.imag], 1), np.stack([frames.real, frames.imag], 2)):
        dataset = load_dataset(save_2018(tmp_path / f"few{kept.shape}{suffix}", X=kept, Z=[2, 4, 30], **labels))
        assert (dataset.kind, dataset.modulation.tolist()) == (Kind.RML2018, ["QPSK", "QAM16", "QPSK"])
        np.testing.assert_array_equal(dataset.frames([2, 0]), frames[[2, 0]])


@pytest.mark.parametrize("marks", [np.eye(3), [0, 1, 2]])
def test_classes_that_were_numbered_afresh_are_not_guessed(tmp_path, marks):
    with pytest.raises(FileError, match="classes"):
        load_dataset(save_2018(tmp_path / "few.h5", X=np.ones((3, 128, 2)), Y=marks, Z=[0, 0, 0]))


def test_hdf5_has_the_papers_class_order_and_our_names(tmp_path):
    frames = (np.arange(24 * 1024) * (1 + 2j)).reshape(24, 1024)
    dataset = load_dataset(write_hdf5(tmp_path / "gold", frames, np.arange(24), np.arange(24) * 2 - 20))
    named = dataset.modulation[[0, 3, 4, 5, 12, 13, 14, 19, 21, 22, 23]].tolist()
    assert named == ["OOK", "BPSK", "QPSK", "8PSK", "QAM16", "32QAM", "QAM64", "AM-DSB", "WBFM", "GFSK", "OQPSK"]
    assert (dataset.kind, dataset.windows_per_frame, dataset.snr[23]) == (Kind.RML2018, 8, 26)
    np.testing.assert_array_equal(dataset.windows([9, 2, 3, 3]), frames[[9, 2, 3, 3]].reshape(32, 128))


def test_hdf5_frames_stay_on_disk(tmp_path):
    path = write_hdf5(tmp_path / "gold.hdf5", np.ones((2000, 1024), complex), np.zeros(2000, int), np.zeros(2000))
    assert peak_memory(lambda: load_dataset(path)) < path.stat().st_size / 10


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("form", ["python2", "protocol2", "protocol4", "protocol5", "npz"])
def test_loading_peaks_below_twice_the_arrays(tmp_path, form):
    program = """
import sys
from abrnet.io.datasets import load_dataset
def peak(): return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
print(len(load_dataset(sys.argv[1])), peak() - before)
"""
    frames = np.random.default_rng(0).normal(size=(100, 400, 2, 128)).astype(np.float32)
    path = tmp_path / "large"
    path.write_bytes(WRITERS[form]({("QPSK", snr): cell for snr, cell in enumerate(frames)}))
    count, peak = map(int, subprocess.check_output([sys.executable, "-c", program, path]).split())
    assert count == 40_000
    assert peak < 1.5 * frames.nbytes


def test_selection(tmp_path):
    dataset = load(tmp_path, npz(**ARRAYS))
    assert dataset.select("BPSK, GFSK", min_snr=2, max_snr=2).tolist() == [3, 4, 5, 6, 7, 8]
    with pytest.raises(SettingError, match="no class qpsk; it has BPSK, GFSK, QPSK"):
        dataset.select(["qpsk"])
    with pytest.raises(SettingError, match="from -20 to 18 dB"):
        dataset.select(min_snr=19)


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(FileError, match=r"asks for '\w+\.mkdir'; only NumPy arrays"):
        load(tmp_path, pickle.dumps({("QPSK", 0): MakesAFolder()}))
    assert not (tmp_path / "made").exists()


def declaring(shape):
    """An .npz whose `iq` is only a header."""
    packed = io.BytesIO(npz(modulation=["QPSK"], snr=[0]))
    with zipfile.ZipFile(packed, "a") as archive, archive.open("iq.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return packed.getvalue()


BAD_FILES = {
    "empty": (b"", "it is empty"),
    "web page": (b"<!DOCTYPE html><html>" * 50, "not a RadioML pickle"),
    "cut pickle": (python2_pickle(CELLS)[:-2000], "cut short or damaged"),
    "cut archive": (WRITERS["tar.bz2"](CELLS)[:-2000], "not a whole tar archive|cut short"),
    "cut npz": (npz(**ARRAYS)[:-2000], "cut short or damaged"),
    "list": (pickle.dumps([1, 2]), "not of a dictionary"),
    "no frames": (pickle.dumps({}), "holds no frames"),
    "objects": (pickle.dumps({("QPSK", 0): np.array([None])}), "other than numbers"),
    "no Q": (pickle.dumps({("QPSK", 0): np.ones((3, 128))}), r"\[count, 2, length\]"),
    "two shapes": (pickle.dumps(CELLS | {("CW", 0): np.ones((1, 2, 256))}), "differ in shape"),
    "nested key": (b"\x80\x02})" + b"2\x86" * 100 + b"K\x00s.", "other than RadioML"),
    "huge bytes": (b"\x80\x05\x96" + (2**35).to_bytes(8, "little"), "past the limits"),
    "huge memo": (b"\x80\x02}r\xff\xff\xff\x7f.", "holds no frames"),
    "endless": (b"\x80\x02" + b"N0" * 300_000, "past the limits"),
    "archive of text": (tar_archive({"LICENSE.TXT": b"text"}), "holds no .pkl"),
    "archive of HDF5": (tar_archive({"GOLD.hdf5": b"x"}), "unpack 'GOLD.hdf5' first"),
    "other arrays": (npz(X=ARRAYS["iq"], y=[0]), "but has X, y"),
    "newer": (npz(**ARRAYS, format_version=2), "format 2 needs a newer gr-abrnet"),
    "object names": (npz(**ARRAYS | {"modulation": ARRAYS["modulation"].astype(object)}), "pickled Python objects"),
    "few labels": (npz(**ARRAYS | {"snr": [0, 2]}), "snr must hold 27 numbers"),
    "NaN label": (npz(**ARRAYS | {"snr": np.full(27, np.nan)}), "whole numbers of dB"),
    "escape in name": (npz(**ARRAYS | {"modulation": ["\x1b[2J"] * 27}), "printable names"),
    "short frames": (npz(**ARRAYS | {"iq": ARRAYS["iq"][..., :64]}), "have 64 samples"),
    "too many frames": (declaring((10**9, 2, 128)), "1 to 10,000,000"),
    "too many bytes": (declaring((10**6, 2, 4096)), "limit of 4 GiB"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_refused_by_name_in_little_memory(tmp_path, fault):
    data, cause = BAD_FILES[fault]

    def refuse():
        with pytest.raises(FileError, match=rf"any name\.bin: .*({cause})"):
            load(tmp_path, data)

    assert peak_memory(refuse) < 20e6


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(FileError, match="absent: no such file"):
        load_dataset(tmp_path / "absent")
    with pytest.raises(FileError, match="not a regular file"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, way):
    other = write_hdf5(tmp_path / "other.h5", np.ones((1, 128), complex), [0], [0])
    path = write_hdf5(tmp_path / "gold.h5", np.ones((1, 128), complex), [0], [0])
    with h5py.File(path, "a") as file:
        del file["X"]
        if way == "link":
            file["X"] = h5py.ExternalLink(str(other), "X")
        elif way == "storage":
            file.create_dataset("X", (1, 128, 2), "f4", external=[(str(other), 0, 1024)])
        else:
            layout = h5py.VirtualLayout((1, 128, 2), "f4")
            layout[:] = h5py.VirtualSource(str(other), "X", (1, 128, 2))
            file.create_virtual_dataset("X", layout)
    with pytest.raises(FileError, match=r"no array X of its own|stored in other files"):
        load_dataset(path)


@given(st.sampled_from(["python2", "protocol4", "tar.gz", "npz"]), st.integers(0, 400), st.binary(max_size=4))
def test_damage_gives_a_file_error_or_usable_frames(tmp_path_factory, form, place, damage):
    data = WRITERS[form](CELLS)
    with contextlib.suppress(FileError):
        dataset = load(tmp_path_factory.mktemp("damaged"), data[:place] + damage + data[place + 2 :])
        assert dataset.windows(dataset.select()).shape == (len(dataset), 128)
