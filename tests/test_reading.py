"""The options that classify and survey share: a part of a recording, one of its channels, and audio."""

import argparse
import io
import pickle
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile

from abrnet.errors import FileError
from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.io.recordings import open_recording
from abrnet_cli import reading
from recording_checks import assert_holds, refusal
from recording_files import kiwi, put, ramp, sigmf_pair, stored, wav
from scenes import noise, qpsk

SAMPLES = ramp()


def opened(path, options=""):
    parser = argparse.ArgumentParser()
    reading.add_arguments(parser)
    return reading.open_from_args(path, pickle.loads(pickle.dumps(parser.parse_args(options.split()))))


def test_a_part_keeps_the_sample_numbers_and_times_of_the_whole(tmp_path):
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2023-11-14T22:13:20.5Z"},
        {"core:sample_start": 1000, "core:frequency": 2e8},
        {"core:sample_start": 2024, "core:frequency": 3e8},
    ]
    path = sigmf_pair(tmp_path / "a", ramp(4000), captures=captures, sample_rate=1000)
    batches = reading.classify_recording(opened(path, "--start 1.768 --duration 0.4"), StreamClassifier("radioml"))
    results = as_dicts(batches)
    assert [(r["sample_start"], r["rx_freq"]) for r in results] == [(1768, 2e8), (1896, 2e8), (2024, 3e8)]
    assert [(r["rx_time"][0] - 1_700_000_000) + r["rx_time"][1] for r in results] == pytest.approx(
        [2.268, 2.396, 2.524]
    )
    assert not any("skipped" in result for result in results)


def test_a_part_is_sought_and_not_read_through(tmp_path):
    path = tmp_path / "long.cs16"
    with path.open("wb") as file:
        file.seek(4 * 10**9)
        file.write(stored(SAMPLES, "ci16"))
    recording, sizes = opened(path, "--sample-rate 1M --start 1000 --duration 60"), []

    class Counted(io.FileIO):
        def read(self, size):
            sizes.append(size)
            return super().read(size)

    np.testing.assert_allclose(replace(recording, open_data=lambda: Counted(path)).read(), SAMPLES, atol=1e-4)
    assert (sum(sizes), recording.first_sample, recording.read_count) == (4000, 10**9, 1000)


def test_parts_of_scattered_runs_and_of_pipes(tmp_path, monkeypatch):
    long = ramp(20_000)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(stored(long, "ci16"))))
    for recording in (open_recording(put(tmp_path / "a.wav", kiwi(long, 1000))), open_recording("-", "cs16", 1000)):
        np.testing.assert_allclose(recording.part(9.001, 2.5).read(), long[9001:11501], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start 1", "give --sample-rate"),
        ("--sample-rate 1k --start 1", "lasts 1 s"),
        ("--sample-rate 1k --duration 0", "no sample"),
    ],
)
def test_a_part_that_is_not_there(tmp_path, options, cause):
    with pytest.raises(FileError, match=cause):
        opened(put(tmp_path / "a.cf32", SAMPLES.tobytes()), options)


def test_one_channel_of_several(tmp_path):
    channels = np.stack([-SAMPLES, SAMPLES.conj(), SAMPLES], 1)
    np.save(tmp_path / "c.npy", channels)
    np.save(tmp_path / "d.npy", channels.T.copy())
    pair = sigmf_pair(tmp_path / "a", channels.ravel(), "ci16_le", num_channels=3)
    for path in (pair, put(tmp_path / "b.wav", wav(channels.ravel(), channels=6)), *tmp_path.glob("*.npy")):
        assert "3 channels; choose one with --channel" in refusal(path)
        assert "no --channel 3" in refusal(path, channel=3)
        assert_holds(opened(path, "--channel 2"), SAMPLES)


def test_audio_is_read_as_an_analytic_signal(tmp_path):
    tone = 0.5 * np.exp(2j * np.pi * 700 / 8000 * np.arange(300_000))
    sound = np.round(tone.real * 32768).astype("<i2")
    wavfile.write(tmp_path / "mono.wav", 8000, sound)
    wavfile.write(tmp_path / "twins.wav", 8000, np.stack([sound, sound], 1))
    wavfile.write(tmp_path / "right.wav", 8000, np.stack([sound[::-1], sound], 1))
    np.save(tmp_path / "a.npy", tone.real)
    put(tmp_path / "rtl_fm.raw", sound.tobytes())
    assert "--audio" in refusal(tmp_path / "mono.wav")
    assert "--audio" in refusal(tmp_path / "twins.wav")
    assert "--channel" in refusal(tmp_path / "right.wav", audio=True)
    assert "holds I/Q" in refusal(sigmf_pair(tmp_path / "iq", SAMPLES), audio=True)
    for name, options in {
        "mono.wav": "",
        "twins.wav": "",
        "right.wav": "--channel 1",
        "a.npy": "",
        "rtl_fm.raw": "--format rs16",
    }.items():
        recording = opened(tmp_path / name, f"--audio --sample-rate 8k {options}")
        whole = recording.read()
        assert len(whole) == recording.sample_count == len(tone)
        np.testing.assert_allclose(whole[1024:-1024], tone[1024:-1024], atol=2e-4)
    np.testing.assert_allclose(recording.part(10, 20).read(), whole[80_000:240_000], atol=1e-6)


def test_a_signal_in_audio_is_named_at_its_audio_frequency(tmp_path):
    sound = (noise(2**16) + qpsk(2**16, 10, 0.125, 20)).real
    wavfile.write(tmp_path / "heard.wav", 24_000, (30_000 / np.abs(sound).max() * sound).astype("<i2"))
    recording = opened(tmp_path / "heard.wav", "--audio --center-freq 14.07M")
    results = as_dicts(reading.classify_recording(recording, StreamClassifier()))
    assert {result["label"] for result in results} == {"QPSK"}
    assert [result["frequency"] for result in results] == pytest.approx([14_073_000] * len(results), abs=100)
    # Taking the real part folds the noise of the negative frequencies in, which costs 3 dB.
    assert np.median([result["snr_db"] for result in results]) == pytest.approx(17, abs=1)
