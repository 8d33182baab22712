import hashlib
import json
import struct
import tarfile
import tracemalloc
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from abrnet.errors import FileError
from abrnet.io.recordings import Capture, open_recording
from abrnet.io.recordings.sigmf_metadata import MAX_METADATA_BYTES
from recording_checks import assert_holds, refusal
from recording_files import SIGMF_TYPES, chunk, format_chunk, kiwi, put, ramp, rf64, riff, sigmf_pair, stored, wav

SAMPLES = ramp()
DATA = stored(SAMPLES, "ci16")
any_samples = arrays(np.complex64, st.integers(1, 1200), elements=st.complex_numbers(max_magnitude=0.96875, width=64))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.mark.parametrize("datatype", SIGMF_TYPES)
@given(samples=any_samples)
def test_sigmf_round_trip(scratch, datatype, samples):
    assert_holds(open_recording(sigmf_pair(scratch / "pair", samples, datatype)), samples, datatype)


@pytest.mark.parametrize("datatype", ["cu8", "ci16", "ci24", "ci32", "cf32", "cf64"])
@given(samples=any_samples, extensible=st.booleans())
def test_wav_round_trip(scratch, datatype, samples, extensible):
    samples = np.append(samples, np.complex64(0.5))  # or the channels could be twins
    recording = open_recording(put(scratch / "a.WAV", wav(samples, datatype, extensible=extensible)))
    assert_holds(recording, samples, datatype)
    assert recording.sample_rate == 48000


@pytest.mark.parametrize(
    ("name", "datatype"),
    [
        *(("a.cf32", "cf32"), ("b.CFILE", "cf32"), ("c.Cs16", "ci16"), ("d.cs8", "ci8"), ("e.CU8", "cu8")),
        *(("f.complex16s", "ci8"), ("g.complex32s", "ci16"), ("gqrx_20180910_155357_1_2_fc.raw", "cf32")),
    ],
)
@given(samples=any_samples)
def test_raw_round_trip(scratch, name, datatype, samples):
    assert_holds(open_recording(put(scratch / name, stored(samples, datatype))), samples, datatype)


@pytest.mark.parametrize(
    "content",
    [
        rf64(SAMPLES),
        kiwi(SAMPLES),
        riff(chunk(b"JUNK", b"odd"), format_chunk(), chunk(b"data", DATA), chunk(b"LIST", b"x" * 999)),
        riff(format_chunk(), chunk(b"data", DATA, size=0)),
        riff(format_chunk(), chunk(b"data", DATA, size=0xFFFFFFFF)),
        wav(SAMPLES) + b"TAG" + bytes(125),
    ],
    ids=["rf64", "kiwi", "extra chunks", "never closed", "streamed", "tagged"],
)
def test_wav_layouts(tmp_path, content):
    assert_holds(open_recording(put(tmp_path / "a.wav", content)), SAMPLES)


def test_wav_past_4_gib_whose_size_wrapped(tmp_path):
    path = put(tmp_path / "long.wav", wav(SAMPLES))
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + 2**32)
    assert open_recording(path).sample_count == len(SAMPLES) + 2**30


def test_auxi_frequency_beats_the_rounded_one_in_the_name(tmp_path):
    auxi = chunk(b"auxi", struct.pack("<H30xI128x", 2020, 88_110_250))
    path = put(tmp_path / "SDRuno_20200907_184033Z_88110kHz.wav", riff(format_chunk(), auxi, chunk(b"data", DATA)))
    assert open_recording(path).captures == [Capture(0, 88_110_250, datetime(2020, 9, 7, 18, 40, 33, 0, UTC))]


def auxi_wav(path, frequency):
    moment = struct.pack("<8H", 2025, 3, 2, 4, 5, 6, 7, 250)
    auxi = chunk(b"auxi", 2 * moment + struct.pack("<I128x", frequency))
    return put(path, riff(format_chunk(), auxi, chunk(b"data", DATA)))


@pytest.mark.parametrize(("stored_as", "frequency"), [(5_800_000_250 % 2**32, 5_800_000_250), (2**32 - 1, 5.8e9)])
def test_an_auxi_frequency_that_overflowed_does_not_beat_the_name(tmp_path, stored_as, frequency):
    path = auxi_wav(tmp_path / "HDSDR_20250304_050607Z_5800000kHz_RF.wav", stored_as)
    assert open_recording(path).captures[0].center_freq == frequency


def test_auxi_gives_the_start_time(tmp_path):
    began = datetime(2025, 3, 4, 5, 6, 7, 250_000, UTC)
    assert open_recording(auxi_wav(tmp_path / "a.wav", 7_100_000)).captures == [Capture(0, 7.1e6, began)]


def test_sdr_consoles_auxi_is_xml(tmp_path):
    fields = f'Folder="{"Å" * 300}" RadioCenterFreq="10489750123" UTCSeconds="1600000000"'
    xml = f'<?xml version="1.0"?><SDR-XML-Root><Definition {fields}/></SDR-XML-Root>'
    content = riff(format_chunk(), chunk(b"auxi", xml.encode("utf-16-le")), chunk(b"data", DATA))
    recording = open_recording(put(tmp_path / "13-Sep-2020 142640.012 10489.750MHz.wav", content))
    assert recording.captures == [Capture(0, 10_489_750_123, datetime.fromtimestamp(1.6e9, UTC))]


def test_metadata_that_repeats_an_earlier_option_yields_to_a_new_one(tmp_path):
    path = sigmf_pair(tmp_path / "a", SAMPLES, "cu8")
    put(path.with_suffix(".sigmf-data"), DATA)
    assert "says cu8" in refusal(path, sample_format="cs16", salvage=True)
    metadata = json.loads(path.read_text())
    metadata["global"]["abrnet:filled_in"] = {"core:datatype": "cu8"}
    assert_holds(open_recording(put(path, json.dumps(metadata).encode()), "cs16"), SAMPLES)


def test_a_link_to_the_samples_has_their_metadata(tmp_path):
    sigmf_pair(tmp_path / "a", SAMPLES, "ci16_le", dataset="a.dat")
    (tmp_path / "a.sigmf-data").rename(tmp_path / "a.dat")
    (tmp_path / "a.sigmf-data").symlink_to("a.dat")
    assert_holds(open_recording(tmp_path / "a.sigmf-data"), SAMPLES)


def test_opening_a_recording_does_not_list_its_folder(tmp_path, monkeypatch):
    """Doing so for each file of an archive takes quadratic time."""
    paths = [put(tmp_path / "a.cs16", DATA), put(tmp_path / "b.wav", wav(SAMPLES)), put(tmp_path / "c.C16", DATA)]
    paths += [sigmf_pair(tmp_path / "d", SAMPLES, "ci16_le"), tmp_path / "d.sigmf-data"]
    sigmf_pair(tmp_path / "e", SAMPLES, "ci16_le")
    paths.append((tmp_path / "e.sigmf-data").rename(tmp_path / "e.IQ"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "iterdir", None)
        for path in paths:
            assert_holds(open_recording(path), SAMPLES)


def test_options_beat_the_metadata(tmp_path):
    recording = open_recording(sigmf_pair(tmp_path / "a", SAMPLES), sample_rate=5.0, center_freq=7.0)
    assert (recording.sample_rate, {capture.center_freq for capture in recording.captures}) == (5, {7})


@pytest.mark.parametrize("data_name", ["a.sigmf-data", "a.SIGMF-DATA", "a.sigmf-Data", "a.iq"])
def test_either_file_of_a_pair_opens(tmp_path, data_name):
    meta_path = sigmf_pair(tmp_path / "a", SAMPLES, "ci16_le")
    data_path = (tmp_path / "a.sigmf-data").rename(tmp_path / data_name)
    for path in (meta_path, data_path):
        assert_holds(open_recording(path), SAMPLES)


def test_metadata_of_a_namesake_is_not_applied(tmp_path):
    sigmf_pair(tmp_path / "a", SAMPLES, "cf32_le")
    recording = open_recording(put(tmp_path / "a.cs16", DATA))
    assert (recording.datatype, recording.sample_rate) == ("ci16_le", 0)


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_from_the_sigmf_package(tmp_path, suffix):
    path = tmp_path / f"packed{suffix}"
    sigmf.fromfile(sigmf_pair(tmp_path / "a", SAMPLES, "ci16_le")).archive(path)
    assert_holds(open_recording(path), SAMPLES)
    refusal(put(path, path.read_bytes()[:1500]))


def test_captures_with_headers_and_an_offset(tmp_path):
    captures = [
        {"core:sample_start": 50, "core:header_bytes": 7, "core:frequency": 1e6},
        {"core:sample_start": 350, "core:header_bytes": 3, "core:datetime": "2026-06-15 19:48:13.500000000+02:00"},
    ]
    path = sigmf_pair(tmp_path / "a", [], "ci16_le", captures, offset=50, trailing_bytes=5, dataset="other.dat")
    put(tmp_path / "other.dat", b"header!" + DATA[:1200] + b"hdr" + DATA[1200:] + b"trail")
    recording = open_recording(path)
    assert_holds(recording, SAMPLES)
    assert [(capture, len(samples)) for capture, samples in recording.chunks()] == [
        (Capture(0, 1e6), 300),
        (Capture(300, 0, datetime(2026, 6, 15, 17, 48, 13, 500_000, UTC)), 700),
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace('start": 0', 'start": 0.0').replace("1000000.0", "1E6").encode(),
        lambda text: text.replace("1000000.0", '"1000000"').replace("ci16_le", "CI16").encode(),
        lambda text: text.replace('"annotations": []', '"annotations": null').encode(),
    ],
    ids=["byte-order mark", "utf-16", "crlf", "floats", "quoted", "null"],
)
def test_metadata_as_people_edit_it(tmp_path, edit):
    path = sigmf_pair(tmp_path / "запись 1", SAMPLES, "ci16_le", author="电台 Åse", num_channels=1.0)
    recording = open_recording(put(path, edit(path.read_text("utf-8"))))
    assert_holds(recording, SAMPLES)
    assert (recording.sample_rate, recording.captures[-1].center_freq) == (1e6, 433e6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.cf32", b"", "is empty"),
        ("a.iq", DATA, "--format"),
        ("a.sigmf-data", DATA, ".sigmf-meta file is missing"),
        ("a.cf32", stored(SAMPLES / 50, "cu8"), "looks like cu8"),
        ("a.cf32", b"\x93NUMPY" + bytes(122), ".npy header"),
        ("a.wav", DATA, "not a WAV file"),
        ("a.wav", wav(SAMPLES, channels=1), "real-valued audio"),
        ("a.wav", wav(SAMPLES.real * (1 + 1j)), "real-valued audio"),
        ("a.wav", wav(SAMPLES, channels=4), "choose one with --channel"),
        ("a.wav", wav([]), "no samples"),
        ("a.wav", wav(SAMPLES)[:30], "cut short"),
        ("a.sigmf", DATA, "not a SigMF archive"),
        ("a.sigmf-meta", b'{"global": {,}}', "line 1 column 13"),
        ("a.sigmf-meta", b"[" * 100_000, "not valid JSON"),
        ("a.sigmf-meta", b"[]", "not SigMF metadata"),
        ("a.sigmf-meta", '{"global": {"core:author": "Åse"}}'.encode("cp1252"), "not UTF-8"),
        ("a.sigmf-meta", b'{"global": {"core:datatype": "ci8"}}', "samples are missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, content, cause):
    assert cause in refusal(put(tmp_path / name, content))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"datatype": "ri16_le"}, "--audio"),
        ({"datatype": "ci16_xe"}, "not a SigMF datatype"),
        ({"num_channels": 2}, "--channel"),
        ({"sample_rate": "2,4e6"}, "core:sample_rate"),
        ({"sample_rate": float("nan")}, "core:sample_rate"),
        ({"trailing_bytes": 2**62}, "cut short"),
        ({"captures": [{"core:sample_start": 2**62}]}, "cut short"),
        ({"captures": [{"core:sample_start": 5}, {"core:sample_start": 0}]}, "not in order"),
    ],
)
def test_bad_metadata_is_refused_with_the_cause(tmp_path, fields, cause):
    assert cause in refusal(sigmf_pair(tmp_path / "a", SAMPLES, **fields))


def test_missing_files_folders_and_contradicted_formats(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.cf32")
    assert "folder" in refusal(tmp_path)
    assert "says ci16_le" in refusal(put(tmp_path / "a.wav", wav(SAMPLES)), sample_format="cu8")


def test_cut_recordings_are_refused_unless_salvaged(tmp_path):
    hashed = sigmf_pair(tmp_path / "hashed", SAMPLES[:500], "ci16_le", sha512=hashlib.sha512(DATA).hexdigest())
    for path in (put(tmp_path / "a.cs16", DATA[:2001]), put(tmp_path / "b.wav", wav(SAMPLES)[:2044]), hashed):
        assert "--salvage" in refusal(path)
        assert_holds(open_recording(path, salvage=True), SAMPLES[:500])


def test_a_wav_with_more_samples_than_its_header_admits_is_not_read_in_part(tmp_path):
    path = put(tmp_path / "a.wav", riff(format_chunk(), chunk(b"data", DATA, size=400)))
    assert "--salvage" in refusal(path)
    assert_holds(open_recording(path, salvage=True), SAMPLES)


def test_metadata_cannot_point_outside_its_folder(tmp_path):
    outside = put(tmp_path / "outside.dat", DATA)
    (tmp_path / "inner").mkdir()
    for dataset in ("../outside.dat", str(outside)):
        path = sigmf_pair(tmp_path / "inner/a", [], dataset=dataset)
        path.with_suffix(".sigmf-data").unlink()
        assert "samples are missing" in refusal(path)

    link = tarfile.TarInfo("a.sigmf-data")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    with tarfile.open(tmp_path / "linked.sigmf", "w") as tar:
        tar.add(path, path.name)
        tar.addfile(link)
    assert "no samples" in refusal(tmp_path / "linked.sigmf")


def test_oversized_metadata_is_refused(tmp_path):
    with (tmp_path / "a.sigmf-meta").open("wb") as file:
        file.truncate(100 * MAX_METADATA_BYTES)
    assert "limit of 64 MiB" in refusal(tmp_path / "a.sigmf-meta")


def test_a_compressed_archive_streams_in_constant_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.sigmf.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.sigmf-meta", json.dumps({"global": {"core:datatype": "ci16_le"}}))
        archive.writestr("a.sigmf-data", bytes(64 << 20))
    tracemalloc.start()
    count = sum(len(samples) for _, samples in open_recording(tmp_path / "big.sigmf.zip").chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 16 << 20
    assert peak < 8 << 20


@pytest.mark.parametrize("kind", ["wav", "rf64", "kiwi", "sigmf-meta", "sigmf", "sigmf.gz", "sigmf.zip"])
@given(damage=st.dictionaries(st.floats(0, 1, exclude_max=True), st.integers(0, 255), max_size=4), keep=st.floats(0, 2))
def test_damaged_files_are_read_whole_or_refused(scratch, kind, damage, keep):
    writers = {"wav": wav, "rf64": rf64, "kiwi": kiwi}
    path = scratch / ("damaged.wav" if kind in writers else f"damaged.{kind}")
    meta_path = sigmf_pair(scratch / "damaged", ramp(20))
    if kind in writers:
        put(path, writers[kind](ramp(20)))
    elif path != meta_path:
        sigmf.fromfile(meta_path).archive(path, overwrite=True)
    content = bytearray(path.read_bytes())
    for place, value in damage.items():
        content[int(place * len(content))] = value
    try:
        recording = open_recording(put(path, content[: int(keep * len(content))]))
        assert len(recording.read()) == recording.sample_count
    except FileError as error:
        assert "damaged" in str(error)


def test_real_recordings_open_whole(test_data):
    counts = {
        "0x0.sigmf-meta": 1700,
        "20171127T104156Z_77500_DF0KL_iq.wav": 351_744,
        "2ch4-part.wav": 81_586,
        "V16-beacon-NB-IoT-uplink.sigmf-data": 512_000,
        "fm_2Msps.iq": 1_000_000,
        "fm_2Msps.sigmf-meta": 1_000_000,
        "is7spino.wav": 39_355,
        "sigmf_test.sigmf-meta": 100_000,
    }
    assert {name: len(open_recording(test_data / "formats" / name).read()) for name in counts} == counts
    logo = test_data / "formats/sigmf_logo.sigmf-data"
    assert "--audio" in refusal(logo)
    assert len(open_recording(logo, audio=True, channel=1).read()) == 288_000
    for entry in json.loads((test_data / "captures/manifest.json").read_text()):
        path = test_data / "captures" / entry["file"]
        samples = open_recording(path).read()
        widths = {"cf32": [8], "cs16": [4], "cs8": [2], "cu8": [2], "wav": [4, 8]}[entry["format"]]
        assert any(0 <= path.stat().st_size - len(samples) * width < 100 for width in widths), path
