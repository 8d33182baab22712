"""Recordings from GNU Radio's File Meta Sink, SDRangel, NumPy and MATLAB."""

import json
import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pmt
import pytest
from scipy.io import savemat

from abrnet.io.recordings import Capture, is_sidecar, open_recording
from recording_checks import assert_holds, refusal
from recording_files import file_meta, matlab_73, put, ramp, sdriq

SAMPLES = ramp()
BEGAN = datetime.fromtimestamp(1_700_000_000.5, UTC)


def stamp(seconds, fraction):
    return pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))


@pytest.mark.parametrize("detached", [False, True])
def test_file_meta_sink(tmp_path, detached):
    tags = [(0, "rx_freq", 1e8), (0, "rx_time", stamp(1_700_000_000, 0.5)), (450, "rx_freq", 2e8), (600, "note", "x")]
    path = file_meta(tmp_path / "a.dat", SAMPLES, [*tags, (950, "rx_time", stamp(1_700_000_009, 0.5))], detached)
    for name in ("a.dat", "a.dat.hdr")[: 1 + detached]:
        recording = open_recording(tmp_path / name)
        assert_holds(recording, SAMPLES, "cf32")
        assert (recording.path, recording.sample_rate) == (path, 1000)
        # The header at the retune repeats the time of the one before, which must not set the clock back.
        assert recording.captures == [
            Capture(0, 1e8, BEGAN),
            Capture(450, 2e8),
            Capture(950, 2e8, BEGAN + timedelta(0, 9)),
        ]
    assert recording.layout() == ((0, 0) if detached else None)
    assert is_sidecar(tmp_path / "a.dat.hdr")
    np.testing.assert_array_equal(recording.part(0.29, 0.4).read(), SAMPLES[290:690])


@pytest.mark.parametrize("detached", [False, True])
def test_a_file_meta_sink_that_was_killed_or_cut(tmp_path, detached):
    path = file_meta(tmp_path / "a.dat", SAMPLES, [], detached)
    headers = tmp_path / "a.dat.hdr" if detached else path
    whole = headers.read_bytes()
    put(headers, whole.replace(b"bytes\x0b" + (800).to_bytes(8, "big"), b"bytes\x0b" + bytes(8)))
    assert headers.read_bytes() != whole
    assert_holds(open_recording(path), SAMPLES, "cf32")
    assert open_recording(path).captures == [Capture()]

    put(headers, whole)
    put(path, path.read_bytes()[:-403])
    assert "--salvage" in refusal(path)
    assert_holds(open_recording(path, salvage=True), SAMPLES[:949], "cf32")


def test_a_change_of_rate_is_not_read_at_the_old_one(tmp_path):
    path = file_meta(tmp_path / "a.dat", SAMPLES, [(0, "rx_rate", 5e3), (700, "rx_rate", 2e3)])
    assert "rate from 5000 to 2000 at sample 700" in refusal(path)
    assert_holds(open_recording(path, salvage=True), SAMPLES[:700], "cf32")


@pytest.mark.parametrize(("bits", "ticks"), [(16, 1_700_000_000_500), (24, 1_700_000_000_500), (24, 1_700_000_000)])
def test_sdrangel(tmp_path, bits, ticks):
    content = sdriq(SAMPLES, bits, ticks)
    began = BEGAN if ticks > 1e11 else BEGAN.replace(microsecond=0)
    for name in ("a.sdriq", "renamed.bin"):
        recording = open_recording(put(tmp_path / name, content))
        assert_holds(recording, SAMPLES, f"ci{bits}")
        assert (recording.sample_rate, recording.captures) == (2e6, [Capture(0, 5.8e9, began)])
    assert "checksum" in refusal(put(tmp_path / "a.sdriq", b"x" + content[1:]))
    assert "no SDRangel header" in refusal(put(tmp_path / "a.sdriq", content[32:]))


PAIRS = np.stack([SAMPLES.real, SAMPLES.imag], 1)
SHORTS = np.round(PAIRS * 32768).astype(np.int16)
ARRAYS = {
    "complex64": SAMPLES,
    "big-endian doubles": SAMPLES.astype(">c16"),
    "column": SAMPLES[:, None],
    "row": SAMPLES[None],
    "pairs": PAIRS,
    "planes": PAIRS.T.copy(),
    "pairs by column": np.asfortranarray(PAIRS),
    "planes by column": np.asfortranarray(PAIRS.T),
    "shorts": SHORTS,
}


@pytest.mark.parametrize("layout", ARRAYS)
@pytest.mark.parametrize("save", ["npy", "mat", "compressed mat", "mat 7.3"])
def test_arrays(tmp_path, layout, save):
    path, array = tmp_path / ("a.npy" if save == "npy" else "a.mat"), ARRAYS[layout]
    if save == "npy":
        np.save(path, array)
    elif save == "mat 7.3":
        matlab_73(path, rx=array)
    else:
        savemat(path, {"rx": array}, do_compression=save != "mat")
    recording = open_recording(path, sample_rate=1000)
    assert_holds(recording, SAMPLES)
    np.testing.assert_array_equal(recording.part(0.25, 0.5).read(), recording.read()[250:750])


def test_other_numpy_types(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, SHORTS.view([("re", "<i2"), ("im", "<i2")]))
    assert_holds(open_recording(path), SAMPLES)
    np.save(path, SHORTS.astype(np.int64))
    np.testing.assert_array_equal(open_recording(path).read().view(np.float32), SHORTS.ravel())
    np.save(path, SHORTS.ravel())
    assert "--format cs16" in refusal(path)
    assert_holds(open_recording(path, "cs16"), SAMPLES)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([None] * 200), "Python objects"),
        (np.array(["text"] * 200), "not samples"),
        (np.zeros((0, 2)), "no samples"),
        (np.array(1j), "no samples"),
        (np.ones((100, 2, 128)), "is shaped [100, 2, 128]"),
        (np.ones((100, 128), complex), "is shaped [100, 128]"),
    ],
)
def test_arrays_that_are_no_recording(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy")


def test_a_cut_array(tmp_path):
    np.save(path := tmp_path / "a.npy", SAMPLES)
    assert "--salvage" in refusal(put(path, path.read_bytes()[:-803]))
    assert_holds(open_recording(path, salvage=True), SAMPLES[:899])


def test_an_array_takes_its_tuning_from_metadata_that_points_to_it(tmp_path):
    np.save(path := tmp_path / "a.npy", SAMPLES)
    assert open_recording(path).layout() == (128, 0)
    fields = {"core:datatype": "cf32_le", "core:dataset": "a.npy", "core:sample_rate": 5e3}
    capture = {"core:sample_start": 0, "core:header_bytes": 128, "core:frequency": 7e6}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": fields, "captures": [capture]}))
    recording = open_recording(path)
    assert (recording.sample_rate, recording.captures) == (5e3, [Capture(0, 7e6)])


@pytest.mark.parametrize("kind", ["npy", "mat"])
def test_long_arrays_are_read_in_constant_memory(tmp_path, kind):
    path, planes = tmp_path / f"a.{kind}", np.zeros((2, 4 << 20), np.float32)
    np.save(path, planes) if kind == "npy" else matlab_73(path, rx=planes)
    tracemalloc.start()
    count = sum(len(samples) for _, samples in open_recording(path).chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4 << 20
    assert peak < planes.nbytes / 3


@pytest.mark.parametrize(
    "variables",
    [
        {"rx": SAMPLES, "t": np.arange(1000.0), "Fs": 2e6, "fc": 9e8, "note": "x" * 200},
        {"Y": SAMPLES, "XDelta": 5e-7, "InputCenter": 9e8},
        {"I": SAMPLES.real, "Q": SAMPLES.imag, "sample_rate": 2_000_000, "center_freq": 9e8},
        {"capture": {"iq": SAMPLES, "tuning": {"SampleRate": 2e6, "CenterFrequency": 9e8}}},
    ],
)
def test_matlab_workspaces(tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    recording = open_recording(tmp_path / "a.mat")
    assert_holds(recording, SAMPLES)
    assert (recording.sample_rate, recording.captures[0].center_freq) == pytest.approx((2e6, 9e8))


@pytest.mark.parametrize("save", [savemat, lambda path, variables: matlab_73(path, **variables)])
def test_a_workspace_of_several_signals_needs_a_choice(tmp_path, save):
    save(path := tmp_path / "a.mat", {"tx": SAMPLES[:500], "rx": SAMPLES, "fs": np.array(2e6)})
    assert "--channel: 0 for rx, 1 for tx" in refusal(path)
    assert_holds(open_recording(path, channel=1), SAMPLES[:500])
    assert open_recording(path, channel=0).sample_rate == 2e6
    assert "cut short or damaged" in refusal(put(path, path.read_bytes()[:-3000]))
