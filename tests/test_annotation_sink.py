import json
import time

import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr

from abrnet.errors import FileError
from abrnet.io.recordings import open_recording
from abrnet.synth.field import example_signal
from annotating import fill_disk, listened, signal, spans, valid
from recording_files import put, ramp, sigmf_pair, stored
from result_messages import Bench, malformed_messages, pdu, result

SAMPLES = ramp()
THEIRS = {"core:sample_start": 150, "core:sample_count": 5}
COUNT, RATE = 1 << 17, 1e6


@pytest.fixture(scope="module")
def qpsk():
    return example_signal("QPSK", COUNT, offset=0.1).astype(np.complex64)


@pytest.fixture
def said(monkeypatch):
    """Makes a sink's complaints a list."""

    def listen(sink):
        complaints = []
        monkeypatch.setattr(sink, "log", type("Log", (), dict.fromkeys(("error", "warn"), complaints.append)))
        return complaints

    return listen


def play(sink, *chain, port="out", **settings):
    graph, classifier = gr.top_block(), abrnet.classifier(**settings)
    graph.connect(*chain, classifier)
    graph.msg_connect(classifier, port, sink, "in")
    graph.run()


def test_a_retune_adds_a_capture_where_the_tag_is(tmp_path, qpsk):
    path = put(tmp_path / "a.cf32", np.tile(qpsk, 2).tobytes())
    tunings = [(0, 100e6), (COUNT, 200e6)]
    tags = [gr.python_to_tag((at, pmt.intern("rx_freq"), pmt.from_double(f), pmt.PMT_F)) for at, f in tunings]
    for _ in range(2):
        play(abrnet.annotation_sink(path), blocks.vector_source_c(np.tile(qpsk, 2), tags=tags), sample_rate=RATE)
    saved = valid(tmp_path / "a.sigmf-meta")
    assert [(capture["core:sample_start"], capture["core:frequency"]) for capture in saved["captures"]] == tunings
    middles = [(a["core:freq_lower_edge"] + a["core:freq_upper_edge"]) / 2 for a in saved["annotations"]]
    assert middles == pytest.approx([100.1e6, 200.1e6], abs=5e3)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("g_433M_1000k.cf32", "before any decimator"), ("a.cf32", "the recording has 131,072")],
)
@pytest.mark.parametrize("passes", [1, 3])
def test_behind_a_decimator_it_refuses(tmp_path, qpsk, said, name, reason, passes):
    sink = abrnet.annotation_sink(path := put(tmp_path / name, qpsk.tobytes()), save_interval=0)
    complaints = said(sink)
    play(sink, blocks.vector_source_c(np.tile(qpsk, passes)), blocks.keep_one_in_n(8, 2), sample_rate=RATE / 2)
    [complaint] = complaints
    assert reason in complaint
    assert list(tmp_path.iterdir()) == [path]


def test_it_annotates_what_the_flowgraph_records_and_a_raw_file_that_it_plays_whole(tmp_path, qpsk):
    graph, path = gr.top_block(), tmp_path / "a.cf32"
    source, classifier = blocks.vector_source_c(qpsk), abrnet.classifier(sample_rate=RATE)
    graph.connect(source, classifier)
    graph.connect(source, blocks.file_sink(8, str(path)))
    graph.msg_connect(classifier, "out", abrnet.annotation_sink(path), "in")
    graph.run()
    assert [(label, start + count) for label, start, count in spans(valid(tmp_path / "a.sigmf-meta"))] == [
        ("QPSK", COUNT)
    ]
    play(abrnet.annotation_sink(path), blocks.file_source(8, str(path)), sample_rate=2 * RATE)
    saved = valid(tmp_path / "a.sigmf-meta")
    assert (saved["global"]["core:sample_rate"], len(saved["annotations"])) == (2 * RATE, 1)


def test_behind_a_repeating_source_it_annotates_the_first_pass(tmp_path, qpsk, said):
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", qpsk))
    complaints = said(sink)
    play(sink, blocks.vector_source_c(qpsk, True), blocks.head(8, 3 * COUNT), sample_rate=RATE)
    [(label, start, count)] = spans(valid(path))
    assert (label, start + count) == ("QPSK", COUNT)
    assert "Repeat" in complaints[0]


def test_a_recording_that_repeats_for_ever_does_not_fill_it(tmp_path, monkeypatch):
    monkeypatch.setattr("abrnet.io.annotations.findings.MAX_ANNOTATIONS", 5)
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", SAMPLES), save_interval=0)
    passes = [len(SAMPLES) * index for index in range(20)]
    Bench(sink).run([result("BPSK", start + 100, sample_rate=RATE) for start in passes])
    assert [start for _, start, _ in spans(valid(path))] == [100]
    assert sink.dropped == 0


def test_behind_a_burst_classifier_it_refuses(tmp_path, qpsk, said):
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", qpsk))
    complaints = said(sink)
    burst = pmt.cons(pmt.make_dict(), pmt.to_pmt(qpsk[:8192]))
    Bench(sink).run(Bench(abrnet.burst_classifier(sample_rate=RATE), "out").run([burst] * 2)["out"])
    assert spans(valid(path)) == []
    assert ["bursts are not annotated" in complaint for complaint in complaints] == [True]


def test_classifiers_that_share_it_are_told_apart_and_both_ports_give_one_annotation(tmp_path):
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", SAMPLES))
    low, high = {"run_id": "low", "offset": -1e5}, {"run_id": "high"}
    messages = [
        signal("OOK", event="start", **low),
        signal("QPSK", event="start", **high),
        signal("OOK", 0, 300, **low),
    ]
    messages += [result("QPSK", signal_id=1), signal("QPSK", 0, 200, **high)]
    Bench(sink).run([*messages, listened(run_id="low", watched=[-5e5, 0.0]), listened(**high, watched=[0.0, 5e5])])
    assert sorted(spans(valid(path))) == [("OOK", 0, 300), ("QPSK", 0, 200)]


def test_what_an_earlier_save_guessed_goes_when_the_transmission_ends(tmp_path):
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", SAMPLES), save_interval=0)
    Bench(sink).run([signal("CW", 100, 100, event="start", bandwidth=100.0), signal("GFSK", 90, 500)])
    assert spans(valid(path)) == [("GFSK", 90, 500)]


def test_the_sink_annotates_a_file_that_is_written_after_it_is_made(tmp_path):
    sink = abrnet.annotation_sink(tmp_path / "live.sigmf-data")
    put(tmp_path / "live.sigmf-data", stored(SAMPLES[:200], "cf32"))
    Bench(sink).run([result(rx_freq=1e8), *malformed_messages(), result(start=100, rx_freq=1e8)])
    assert spans(valid(tmp_path / "live.sigmf-meta")) == [("BPSK", 0, 200)]
    recording = open_recording(tmp_path / "live.sigmf-meta")
    assert (recording.sample_count, recording.sample_rate, recording.captures[-1].center_freq) == (200, 1e6, 1e8)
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
    monkeypatch.setattr("abrnet.io.annotations.findings.MAX_ANNOTATIONS", 3)
    sink = abrnet.annotation_sink(path := sigmf_pair(tmp_path / "a", SAMPLES))
    Bench(sink).run([result(("BPSK", "QPSK")[index % 2], 100 * index) for index in range(10)])
    assert [start for _, start, _ in spans(valid(path))] == [0, 100, 200]
    assert sink.dropped > 0


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/a.cf32", "folder is missing"), ("a.bin", "sample format"), ("bad.sigmf-meta", "JSON")]
)
def test_the_sink_refuses_a_path_that_cannot_work(tmp_path, name, cause):
    put(tmp_path / "bad.sigmf-meta", b"{")
    with pytest.raises(FileError, match=cause):
        abrnet.annotation_sink(tmp_path / name)
