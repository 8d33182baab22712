import json
import os
import sys
import time
from itertools import pairwise

import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import abrnet, blocks, gr
from hypothesis import given
from hypothesis import strategies as st

from abrnet.errors import FileError
from abrnet.io.annotations import metadata_for_recording, write_annotations
from abrnet.io.recordings import open_recording
from abrnet.io.recordings.sigmf_files import metadata_path
from abrnet.io.segments import Segment, SegmentMerger
from recording_files import chunk, format_chunk, kiwi, put, ramp, riff, sigmf_pair, stored, wav
from result_messages import Bench, malformed_messages, pdu, result

SAMPLES = ramp()
THEIRS = {"core:sample_start": 150, "core:sample_count": 5, "core:comment": "приём 电台"}

pytestmark = pytest.mark.filterwarnings("error:Found undeclared extensions")


def merge(results):
    merger = SegmentMerger()
    return [segment for one in results for segment in merger.add(one)] + merger.flush()


def annotate(path, results):
    recording, meta_path = open_recording(path), metadata_path(path)
    write_annotations(meta_path, metadata_for_recording(recording, meta_path), merge(results))
    return valid(meta_path)


def valid(meta_path):
    sigmf.validate.main((str(meta_path),))  # what sigmf_validate runs; it exits on a fault
    return json.loads(meta_path.read_bytes())


def spans(metadata):
    return [(a.get("core:label"), a["core:sample_start"], a["core:sample_count"]) for a in metadata["annotations"]]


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
    assert [(s.sample_start, s.sample_count, s.means["offset"], s.means["confidence"]) for s in merge(results)] == [
        (0, 400, -2e5, 0.875),
        (0, 200, 2e5, 0.75),
        (500, 100, -2e5, 0.75),
        (600, 100, -2e5, 0.75),
    ]


def test_existing_metadata_is_kept_and_a_rerun_replaces_its_own(tmp_path):
    path = sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS], author="Åse")
    before = json.loads(path.read_bytes())
    put(path, path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")).chmod(0o640)
    annotate(path, [result("QPSK", 900)])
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
        assert spans(annotate(path, [result()])) == [("BPSK", 0, 100)]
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


def fill_disk(monkeypatch):
    def fsync(_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", fsync)


def test_a_full_disk_leaves_the_old_metadata(tmp_path, monkeypatch):
    path = sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS])
    before = path.read_bytes()
    fill_disk(monkeypatch)
    with pytest.raises(FileError, match=r"a\.sigmf-meta: cannot be written: No space"):
        write_annotations(path, json.loads(before), [Segment.of(result())])
    assert path.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


def test_the_sink_annotates_a_file_that_is_written_after_it_is_made(tmp_path):
    sink = abrnet.annotation_sink(tmp_path / "live.sigmf-data")
    put(tmp_path / "live.sigmf-data", stored(SAMPLES, "cf32"))
    Bench(sink).run([result(rx_freq=1e8), *malformed_messages(), result(start=100, rx_freq=1e8)])
    assert spans(valid(tmp_path / "live.sigmf-meta")) == [("BPSK", 0, 200)]
    recording = open_recording(tmp_path / "live.sigmf-meta")
    assert (recording.sample_count, recording.sample_rate, recording.captures[-1].center_freq) == (1000, 1e6, 1e8)
    assert sink.malformed == len(malformed_messages())


def test_the_sink_saves_while_running(tmp_path):
    path = sigmf_pair(tmp_path / "a", SAMPLES, annotations=[THEIRS])
    sink, graph = abrnet.annotation_sink(path, save_interval=0), gr.top_block()
    strobe = blocks.message_strobe(pmt.PMT_NIL, 10)
    graph.msg_connect(strobe, "strobe", sink, "in")
    graph.start()
    sink.to_basic_block()._post(pmt.intern("in"), pdu(result()))
    deadline = time.monotonic() + 30
    while len(saved := spans(json.loads(path.read_bytes()))) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    graph.stop()
    graph.wait()
    assert saved == [("BPSK", 0, 100), (None, 150, 5)]


def test_the_sink_outlasts_a_full_disk(tmp_path, monkeypatch):
    path = sigmf_pair(tmp_path / "a", SAMPLES)
    bench = Bench(abrnet.annotation_sink(path, save_interval=0))
    with monkeypatch.context() as patch:
        fill_disk(patch)
        bench.run([result()])
    assert spans(valid(path)) == []
    bench.run([result("QPSK", 100)])
    assert spans(valid(path)) == [("BPSK", 0, 100), ("QPSK", 100, 100)]


def test_the_sink_stops_growing_at_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["gnuradio.abrnet.annotation_sink"], "MAX_ANNOTATIONS", 3)
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", SAMPLES))
    Bench(sink).run([result(("BPSK", "QPSK")[index % 2], 100 * index) for index in range(10)])
    assert [start for _, start, _ in spans(valid(path))] == [0, 100, 200]
    assert sink.dropped > 0


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/a.cf32", "No such file"), ("a.bin", "sample format"), ("bad.sigmf-meta", "JSON")]
)
def test_the_sink_refuses_a_path_that_cannot_work(tmp_path, name, cause):
    put(tmp_path / "bad.sigmf-meta", b"{")
    with pytest.raises(FileError, match=cause):
        abrnet.annotation_sink(tmp_path / name)
