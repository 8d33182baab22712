"""Format, rate, frequency and time from a recording's name, or from a note beside it."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from abrnet.io.recordings import is_sidecar, open_recording
from abrnet.io.recordings.file_names import format_in_name, tuning_in_name
from recording_checks import assert_holds, refusal
from recording_files import put, ramp, stored


@pytest.mark.parametrize(
    ("name", "sample_format", "rate", "frequency"),
    [
        ("SDRSharp_20170830_073907Z_145825000Hz_IQ_autogain.wav", None, 0, 145_825_000),
        ("SDRSharp_20160101_231914Z_12kHz_IQ.wav", None, 0, 12_000),
        ("HDSDR_20140419_185856Z_8500kHz_RF.wav", None, 0, 8_500_000),
        ("SDRuno_20250308_102536_8414000HZ.wav", None, 0, 8_414_000),
        ("SDRconnect_IQ_20250520_164031_137110000HZ.wav", None, 0, 137_110_000),
        ("baseband_137100000Hz_12-30-01_01-02-2023.wav", None, 0, 137_100_000),
        ("gqrx_20180910_155357_2400499992_2999999_fc.raw", "cf32", 2_999_999, 2_400_499_992),
        ("pager gqrx_20180910_155357_466000000_250000_fc (1).raw", "cf32", 250_000, 466e6),
        ("g001_433.92M_2500k.cs16", "cs16", 2_500_000, 433_920_000),
        ("door_868.3MHz_1024ksps.cu8", "cu8", 1_024_000, 868_300_000),
        ("RTL-SDR-20200101_120000-433_92MHz-2_4MSps-1MHz.complex16s", "cs8", 2_400_000, 433_920_000),
        ("20171127T104156Z_77500_DF0KL_iq.wav", None, 0, 77_500),
        ("2024-01-02_03-04-05_2400000SPS_137100000Hz.cs16", "cs16", 2.4e6, 137.1e6),
        ("2024-01-02_03-04-05-678_6000000SPS_1701300000Hz.s8", "cs8", 6e6, 1701.3e6),
        ("2021-01-02_03-04-05_6000000SPS_1701300000Hz.f32", "cf32", 6e6, 1701.3e6),
        ("2021-01-02_03-04-05_6000000SPS_1701300000Hz.i16", "ci16", 6e6, 1701.3e6),
        ("sigdigger_20220308_165547Z_2560000_433500000_float32_iq.raw", "cf32", 2.56e6, 433.5e6),
        ("sigdigger_2560000_433500000_float32_iq.raw", "cf32", 2.56e6, 433.5e6),
        ("name-f2.411200e+09-s5.000000e+06-t20160807180210.cfile", "cf32", 5e6, 2411.2e6),
        ("19-Jan-2020 175024.012 162.550MHz.wav", None, 0, 162.55e6),
        ("04-Jan-2023 210307.838 500.512MHz 000.wav", None, 0, 500.512e6),
    ],
)
def test_names_that_programs_give(name, sample_format, rate, frequency):
    found_rate, capture = tuning_in_name(Path(name))
    assert (format_in_name(Path(name)), found_rate, capture.center_freq) == (sample_format, rate, frequency)


@pytest.mark.parametrize(
    "name",
    [
        *("fsk_9k.raw", "tone_1kHz.raw", "bpsk_8sps.raw", "beacon_2m_25k.raw", "tone_440Hz_48k.raw", "speech.s16"),
        *("baseband_filtered_10kHz.raw", "HDSDR_settings_500Hz.raw", "qpsk_8SPS_1200Hz.f32", "dish_433M_3m.raw"),
        *("run-f1-s2-t3.raw", "sigdigger_notes_1_2.raw", "filter 2.5MHz.wav", "notgqrx_20180910_155357_1_2_fcc.raw"),
    ],
)
def test_a_name_that_only_resembles_one_says_nothing(name):
    rate, capture = tuning_in_name(Path(name))
    assert (format_in_name(Path(name)), rate, capture.center_freq, capture.time) == (None, 0, 0, None)


@pytest.mark.parametrize(
    ("name", "microsecond"),
    [
        ("gqrx_20240102_030405_1_2_fc.raw", 0),
        ("sigdigger_20240102_030405Z_1_2_float32_iq.raw", 0),
        ("2024-01-02_03-04-05-678_1SPS_2Hz.cs16", 678_000),
        ("anything_20240102T030405Z.cu8", 0),
        # These are in the recorder's local time.
        ("name-f2.411200e+09-s5.000000e+06-t20240102030405.cfile", None),
        ("02-Jan-2024 030405.000 162.550MHz.wav", None),
        ("SDRuno_20240102_030405_8414000HZ.wav", None),
    ],
)
def test_only_times_in_utc_are_read(name, microsecond):
    expected = None if microsecond is None else datetime(2024, 1, 2, 3, 4, 5, microsecond, UTC)
    assert tuning_in_name(Path(name))[1].time == expected


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("BBD_0007.TXT", b"sample_rate=500000\r\ncenter_frequency=433920000\r\n"),
        ("BBD_0007.txt", "center_frequency = 433.92M\nlatitude=1.5\nsample_rate=500000".encode("utf-8-sig")),
        ("BBD_0007.TXT", "sample_rate=500000\r\ncenter_frequency=433920000\r\n".encode("utf-16")),
    ],
)
def test_portapack_notes(tmp_path, name, note):
    sidecar = put(tmp_path / name, note)
    recording = open_recording(put(tmp_path / "BBD_0007.C16", stored(ramp(), "ci16")))
    assert_holds(recording, ramp())
    assert (recording.sample_rate, recording.captures[0].center_freq) == (5e5, 433.92e6)
    assert is_sidecar(sidecar)
    assert not is_sidecar(recording.path)
    put(sidecar, b"sample_rate=500,000\n")
    assert "sample_rate must be a number" in refusal(recording.path)
