"""Samples that are plainly not in the format given are refused, and no others are."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from abrnet.errors import FileError
from abrnet.io.recordings import open_recording
from recording_checks import refusal
from recording_files import put, sigmf_pair, stored, wav

FORMATS = {
    "cf32": "cf32",
    "cf64": "cf64",
    "cs16": "ci16",
    "cu16": "cu16",
    "cs16_be": "ci16_be",
    "cs8": "ci8",
    "cu8": "cu8",
}
COUNT = 8192
rng = np.random.default_rng(0)
STEPS, NOISE = np.arange(COUNT), rng.normal(size=2 * COUNT).view(complex)
BITS = np.repeat(rng.choice([-1, 1], COUNT // 8), 8)
RECEIVED = 0.2 * BITS * np.exp(0.7j * STEPS) + 0.03 * NOISE
SIGNALS = {
    "noise": 0.3 * NOISE,
    "tone": np.exp(0.37j * STEPS),
    "slow tone": np.exp(0.002j * STEPS),
    "quarter-rate tone": 1j**STEPS,
    "bits on I": BITS + 0j,
    "bits on Q": 1j * BITS,
    "real": np.sin(0.1 * STEPS) + 0j,
    "bursts in silence": (STEPS % 2048 < 300) * np.exp(0.5j * STEPS),
    "AM at 0 Hz": (0.7 + 0.3 * np.sin(0.01 * STEPS)) * np.exp(0.5j),
}


def converted(samples, name):
    """As a converter gives them, which clips."""
    top = 1 - (2.0**-7 if name.endswith("8") else 2.0**-15)
    return stored(np.clip(samples.view(float), -1, top).view(complex), FORMATS[name])


@pytest.mark.parametrize("true", FORMATS)
def test_each_mistake_is_refused_with_the_right_format(tmp_path, true):
    path = put(tmp_path / "capture.bin", converted(RECEIVED, true))
    for given in FORMATS.keys() - {true}:
        assert f"try --format {true};" in refusal(path, sample_format=given), given
        assert open_recording(path, given, salvage=True).sample_count


@pytest.mark.parametrize(
    ("content", "given", "likely"),
    [
        (converted(0.001 * NOISE, "cs16"), "cs8", "cs16"),
        (converted(0.01 * NOISE, "cu8"), "cs8", "cu8"),
        (converted(0.02 * NOISE + 0.02, "cs8"), "cu8", "cs8"),
        (converted(np.round(20 * NOISE) / 128, "cs16"), "cu8", "cs16"),
        (converted(np.round(2 * NOISE) / 128, "cf32"), "cs16", "cf32"),
        (converted(0.01 * NOISE - 0.2, "cs16"), "cf32", "cs16"),
        (converted(RECEIVED.astype(np.complex64).astype(complex), "cf64"), "cf32", "cf64"),
        (bytes(100_000) + converted(RECEIVED, "cf32"), "cu8", "cf32"),
    ],
    ids=["quiet", "quiet RTL", "offset", "8 bits in 16", "8 bits in floats", "one-sided", "widened", "late start"],
)
def test_mistakes_in_harder_samples(tmp_path, content, given, likely):
    assert f"try --format {likely};" in refusal(put(tmp_path / "capture.bin", content), sample_format=given)


@pytest.mark.parametrize("name", FORMATS)
def test_no_good_recording_is_refused(tmp_path, name):
    for samples in SIGNALS.values():
        for level, noise in ((0.003, 0.001), (0.05, 0), (0.5, 0), (0.5, 0.005), (0.95, 0.05), (3, 0.01)):
            path = put(tmp_path / "capture.bin", converted(level * samples + noise * NOISE, name))
            assert open_recording(path, name).sample_count == COUNT


@pytest.mark.parametrize("scale", [1e-30, 1e-15, 2048, 1e20])
def test_floats_may_have_any_scale(tmp_path, scale):
    for name in ("cf32", "cf64"):
        assert open_recording(put(tmp_path / f"a.{name}", stored(scale * RECEIVED, name))).sample_count == COUNT


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (b"\x01\x02" * 11, "2 bytes out of step"),
        (b"rate=1000000\nfrequency=433920000\n", "begins with text"),
        (b'{"sample_rate": 1e6}', "begins with text"),
        (b"0.12345,-0.54321\r\n" * 99, "is text"),
        (b"BLUEEEEIEEEI" + bytes(500), "Midas"),
    ],
)
def test_a_header_is_not_read_as_samples(tmp_path, header, cause):
    assert cause in refusal(put(tmp_path / "a.cf32", header + converted(RECEIVED, "cf32")))


def test_metadata_can_be_wrong_too(tmp_path):
    path = sigmf_pair(tmp_path / "a", RECEIVED, "cf32_le")
    put(path.with_suffix(".sigmf-data"), converted(RECEIVED, "cf64"))
    assert "looks like cf64" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(converted(RECEIVED, "cu8"), "looks like cu8"), (wav(RECEIVED), "WAV")], ids=["cu8", "WAV"]
)
def test_a_pipe_is_judged_before_its_first_sample(monkeypatch, content, cause):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(content)))
    with pytest.raises(FileError, match=cause):
        next(open_recording("-", "cs16").chunks())
