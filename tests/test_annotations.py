import json
from itertools import pairwise

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from abrnet.errors import FileError
from abrnet.io.recordings import open_recording
from abrnet.io.recordings.sigmf_files import metadata_path
from abrnet.io.segments import SegmentMerger
from abrnet.labels import FAMILIES
from abrnet.schema import KEYS
from annotating import annotate, fill_disk, listened, signal, spans
from recording_files import chunk, format_chunk, kiwi, put, ramp, riff, sigmf_pair, stored, wav
from result_messages import result

SAMPLES = ramp()
THEIRS = {"core:sample_start": 150, "core:sample_count": 5, "core:comment": "приём 电台"}

pytestmark = pytest.mark.filterwarnings("error:Found undeclared extensions")


def merge(results):
    merger = SegmentMerger()
    return [segment for one in results for segment in merger.add(one)] + merger.flush()


@given(st.lists(st.tuples(st.sampled_from(["BPSK", "QPSK", "noise"]), st.integers(1, 5))))
def test_segments_tile_the_results_and_never_repeat_a_label(runs):
    starts = np.cumsum([0, *(count for _, count in runs)]).tolist()
    segments = merge(result(label, at, sample_count=count) for (label, count), at in zip(runs, starts, strict=False))
    labels = [segment.label for segment in segments]
    assert [s.label for s in segments for _ in range(s.sample_count)] == [x for x, n in runs for _ in range(n)]
    assert all(one != following for one, following in pairwise(labels))


def test_segments_follow_the_band_when_ranks_swap_and_end_at_gaps_and_retunes():
    low, high = {"offset": -2e5}, {"offset": 2e5}
    results = [result(start=0, confidence=0.5, **low), result(start=0, rank=1, **high)]
    results += [result(start=100, **high), result(start=100, rank=1, confidence=1.0, sample_count=300, **low)]
    results += [result(start=500, **low), result(start=600, rx_freq=1e8, **low)]
    assert [(s.sample_start, s.sample_count, s.values["offset"], s.values["confidence"]) for s in merge(results)] == [
        (0, 400, -2e5, 0.875),
        (0, 200, 2e5, 0.75),
        (500, 100, -2e5, 0.75),
        (600, 100, -2e5, 0.75),
    ]


def test_existing_metadata_is_kept_and_a_rerun_replaces_its_own(tmp_path):
    path = sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS], author="Åse")
    before = json.loads(path.read_bytes())
    put(path, path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")).chmod(0o640)
    annotate(path, [result("QPSK", 200)])
    after = annotate(path, [result(start=0), result(start=100), result("noise", 200), result("NBFM", 300)])

    assert spans(after) == [("BPSK", 0, 200), (None, 150, 5), ("NBFM", 300, 100)]
    ours = after["annotations"][0]
    assert (ours["core:freq_lower_edge"], ours["core:freq_upper_edge"]) == (433_075_000, 433_125_000)
    assert (ours["abrnet:confidence"], ours["signal:detail"]["order"]) == (0.75, 2)
    assert [extension["name"] for extension in after["global"].pop("core:extensions")] == ["abrnet", "signal"]
    assert (after["global"], after["captures"], after["annotations"][1]) == (
        before["global"],
        before["captures"],
        THEIRS,
    )
    assert path.stat().st_mode & 0o777 == 0o640


def test_edges_follow_each_capture_and_indices_follow_the_offset(tmp_path):
    captures = [{"core:sample_start": 10, "core:frequency": 1e6}, {"core:sample_start": 110, "core:frequency": 2e6}]
    in_fractions = {"sample_rate": 0.0, "offset": 0.25, "bandwidth": 0.1}
    path = sigmf_pair(tmp_path / "a", SAMPLES, captures=captures, offset=10)
    annotations = annotate(path, [result(**in_fractions), result("QPSK", 100, **in_fractions)])["annotations"]
    assert [(a["core:sample_start"], a["core:freq_lower_edge"]) for a in annotations] == [(10, 1.2e6), (110, 2.2e6)]


def test_every_annotated_key_is_saved_and_every_class_has_its_detail(tmp_path):
    labels = [*(label for labels in FAMILIES.values() for label in labels), "OFDM", "CHIRP", "CW", "unknown"]
    keys = {"family": "QAM", "family_confidence": 0.9, "frequency": 433.1e6, "power_db": -9.0, "clipped": 0.25}
    keys |= {"symbol_rate": 9600.125, "deviation": 2400.0, "rolloff": 0.35, "sideband": "upper"}
    messages = [signal(label, 10 * n, 10, n, **keys) for n, label in enumerate(labels)]
    notes = {a["core:label"]: a for a in annotate(sigmf_pair(tmp_path / "a", SAMPLES), messages)["annotations"]}
    names = [name for name, key in KEYS.items() if key.annotated]
    assert {name: notes["BPSK"][f"abrnet:{name}"] for name in names} == {name: messages[0][name] for name in names}
    assert len({json.dumps(note["signal:detail"]) for note in notes.values()}) == 28
    assert notes["OQPSK"]["signal:detail"]["symbol_variant"] == "offset"
    assert notes["unknown"]["signal:detail"] == {"type": "digital", "mod_class": "qam"}


def test_a_transmission_is_one_annotation_with_its_last_verdict_from_either_port(tmp_path):
    life = [signal("unknown", 50, 50, event="start"), signal("8PSK", 50, 150, event="update"), signal("QPSK", 40, 360)]
    unended = signal("OOK", 300, 200, 2, "update", offset=-2e5)
    assert spans(annotate(sigmf_pair(tmp_path / "a", SAMPLES), [*life, unended, listened()])) == [
        ("QPSK", 40, 360),
        ("OOK", 300, 200),
    ]
    # The second signal outranks the first for a while.
    reports = [result("8PSK", 0, signal_id=1), *(result("OOK", at, signal_id=2, offset=-2e5) for at in (100, 200))]
    reports.append(result("QPSK", 300, signal_id=1))
    assert spans(annotate(sigmf_pair(tmp_path / "b", SAMPLES), reports)) == [("QPSK", 0, 400), ("OOK", 100, 200)]


def test_without_a_rate_there_are_no_edges(tmp_path):
    path = put(tmp_path / "a.cf32", stored(SAMPLES, "cf32"))
    [annotation] = annotate(path, [result(sample_rate=0.0, offset=0.1, bandwidth=0.1)])["annotations"]
    assert "core:freq_lower_edge" not in annotation


@pytest.mark.parametrize(
    ("name", "content", "addressable"),
    [
        ("g001_433.92M_250k.cs16", stored(SAMPLES, "ci16"), True),
        ("a.wav", riff(format_chunk(), chunk(b"data", stored(SAMPLES, "ci16")), chunk(b"LIST", bytes(6))), True),
        ("a.wav", wav(SAMPLES, "ci24"), False),
        ("a.wav", kiwi(SAMPLES), False),
    ],
    ids=["raw", "wav", "24-bit", "kiwi"],
)
def test_other_formats_gain_a_sidecar_and_read_as_before(tmp_path, name, content, addressable):
    path = put(tmp_path / name, content)
    before = open_recording(path)
    for _ in range(2):
        assert spans(annotate(path, [result(sample_rate=before.sample_rate)])) == [("BPSK", 0, 100)]
    after = open_recording(path)
    assert path.read_bytes() == content
    assert (after.sample_rate, after.captures[-1]) == (before.sample_rate, before.captures[-1])
    if addressable:
        np.testing.assert_array_equal(open_recording(metadata_path(path)).read(), before.read())
        np.testing.assert_array_equal(sigmf.fromfile(metadata_path(path)).read_samples(), before.read())


def test_an_archive_gains_a_sidecar_with_its_own_metadata(tmp_path):
    sigmf.fromfile(sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS])).archive(tmp_path / "b.sigmf.gz")
    assert spans(annotate(tmp_path / "b.sigmf.gz", [result()])) == [("BPSK", 0, 100), (None, 150, 5)]
    assert (tmp_path / "b.sigmf-meta").exists()


def test_the_metadata_of_another_recording_is_left_alone(tmp_path):
    sigmf_pair(tmp_path / "a", SAMPLES)
    with pytest.raises(FileError, match=r"describes a\.sigmf-data, not a\.cs16"):
        annotate(put(tmp_path / "a.cs16", stored(SAMPLES, "ci16")), [result()])


def test_a_full_disk_leaves_the_old_metadata(tmp_path, monkeypatch):
    path = sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS])
    before = path.read_bytes()
    fill_disk(monkeypatch)
    with pytest.raises(FileError, match=r"a\.sigmf-meta: cannot be written: No space"):
        annotate(path, [result()])
    assert path.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2
