import sys

import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr, pdu

from abrnet.errors import SettingError
from abrnet.inference import transmission
from abrnet.inference.burst import BurstClassifier
from abrnet.io.messages import checked
from abrnet.synth.field import place
from abrnet.synth.shapes import white_noise
from abrnet.synth.transmitters import transmit
from flowgraphs import Collector, Subscriber, tag, vector_source, wait_until
from streams import column, field_signal


def burst(label, **metadata):
    samples = field_signal(label)[:20_000]
    return pmt.cons(pmt.to_pmt(metadata), pmt.init_c32vector(len(samples), samples))


def band_of(signals):
    """Each is a label, a centre, a power and a length."""
    rng = np.random.default_rng(0)
    air = white_noise(rng, 20_000) * np.float32(0.1)
    for label, centre, power, count in signals:
        air[-count:] += place(rng, transmit(rng, label, count, 0.06), centre, power)
    return air


def run(block, messages):
    graph, sink = gr.top_block(), blocks.message_debug()
    graph.msg_connect(block, "out", sink, "store")
    for message in messages:
        block.to_basic_block()._post(pmt.intern("in"), message)
    block.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    graph.run()
    return [sink.get_message(index) for index in range(sink.num_messages())]


def test_bursts_cut_by_gr_pdu_are_named():
    samples = np.concatenate([field_signal(label)[:20_000] for label in ("QPSK", "BPSK")])
    source = vector_source(samples, [tag(0, "length", 20_000), tag(20_000, "length", 20_000), tag(20_005, "id", 7)])
    source.set_min_output_buffer(2**16)
    graph, cutter = gr.top_block(), pdu.tagged_stream_to_pdu(gr.types.complex_t, "length")
    classifier, subscriber = abrnet.burst_classifier(sample_rate=1e6), Subscriber()
    graph.connect(source, cutter)
    graph.msg_connect(cutter, "pdus", classifier, "in")
    graph.msg_connect(classifier, "out", subscriber, "in")
    graph.run()
    assert column(subscriber.results, "label") == ["QPSK", "BPSK"]
    assert column(subscriber.results, "id") == [None, 7]
    assert column(subscriber.results, "sample_count") == [20_000] * 2
    assert subscriber.results[0]["offset"] == pytest.approx(1e5, rel=0.1)


def test_incoming_keys_are_kept_and_give_the_tuning():
    keys = {"burst_id": 4, "center_frequency": 915e6, "sample_rate": 2e6, "bandwidth": 123.0, "gain": 1 + 2j}
    first, second = run(abrnet.burst_classifier(), [burst("QPSK", **keys), burst("QPSK")])
    result = pmt.to_python(pmt.car(first))
    assert len(result) == pmt.length(pmt.car(first))
    assert [result[key] for key in ("burst_id", "gain", "sample_rate", "input_bandwidth")] == [4, 1 + 2j, 2e6, 123]
    assert result["frequency"] == pytest.approx(915.2e6, abs=2e4)
    assert result["bandwidth"] > 1e4
    assert abrnet.pdu_to_dict(second)["offset"] == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(("max_signals", "labels"), [(1, ["QPSK"]), (2, ["QPSK", "GFSK"])])
def test_only_the_signals_that_can_be_among_the_strongest_cost_a_look(max_signals, labels, monkeypatch):
    looks, look_at = [], transmission.look_at
    monkeypatch.setattr(transmission, "look_at", lambda *arguments: looks.append(1) or look_at(*arguments))
    air = band_of([("QPSK", 0.2, 1, 20_000), ("GFSK", -0.3, 0.1, 20_000)])
    found = BurstClassifier(max_signals=max_signals).classify(air)
    assert [result["label"] for results in found for result in results] == labels
    assert len(looks) == max_signals


def test_a_long_signal_outranks_a_louder_short_one():
    [[result]] = BurstClassifier().classify(band_of([("QPSK", 0.2, 1, 4000), ("GFSK", -0.3, 0.4, 20_000)]))
    assert result["label"] == "GFSK"


def test_malformed_messages_are_counted_and_harm_no_other(caplog):
    bad = [
        pmt.PMT_NIL,
        pmt.to_pmt({"a": 1}),
        pmt.cons(pmt.make_dict(), pmt.make_u8vector(300, 1)),
        pmt.cons(pmt.make_dict(), pmt.make_c32vector(0, 0)),
        burst("QPSK", sample_rate="fast"),
    ]
    odd = [pmt.cons(pmt.make_dict(), pmt.make_c32vector(length, value)) for length, value in [(3, 1), (5000, np.nan)]]
    block = abrnet.burst_classifier()
    short, not_finite, good = map(abrnet.pdu_to_dict, run(block, [*bad, *odd, burst("BPSK")]))
    assert {short["label"], not_finite["label"]} <= {"noise", "unknown"}
    assert (good["label"], block.dropped, caplog.text.count("dropping a message")) == ("BPSK", 5, 3)


def flood(count):
    samples = pmt.init_c32vector(3000, field_signal("QPSK")[:3000])
    return [pmt.cons(pmt.to_pmt({"id": index}), samples) for index in range(count)]


def test_a_flood_is_queued_whole_with_one_warning(caplog):
    results = [abrnet.pdu_to_dict(message) for message in run(abrnet.burst_classifier(), flood(150))]
    assert column(results, "id") == list(range(150))
    assert set(column(results, "skipped")) == {None}
    assert caplog.text.count("queuing up") == 1


def test_skipping_keeps_the_newest_bursts_and_counts_the_rest(caplog):
    block = abrnet.burst_classifier(overload="skip")
    results = [abrnet.pdu_to_dict(message) for message in run(block, flood(1129))]
    assert column(results, "id") == list(range(1000, 1129))
    assert column(results, "skipped") == [1000 * 3000] + [None] * 128
    assert (block.dropped, caplog.text) == (0, "")


def test_past_the_queues_limit_the_oldest_bursts_are_passed_over_counted_and_logged(caplog):
    block = abrnet.burst_classifier(max_queue_mb=0.25)
    results = [abrnet.pdu_to_dict(message) for message in run(block, flood(100))]
    assert column(results, "id") == column(results, "burst_id") == list(range(90, 100))
    assert (block.passed_over, results[0]["skipped"]) == (90, 90 * 3000)
    assert "past max_queue_mb" in caplog.text


def flooded(count):
    graph, block, sink = gr.top_block(), abrnet.burst_classifier(), Collector()
    graph.msg_connect(block, "out", sink, "in")
    for message in flood(count):
        block.to_basic_block()._post(pmt.intern("in"), message)
    graph.start()
    wait_until(lambda: sink.results)
    return graph, block, sink


def test_stop_does_not_wait_for_a_flood_and_says_what_it_left(caplog, monkeypatch):
    monkeypatch.setattr(sys.modules[abrnet.burst_classifier.__module__], "STOP_SECONDS", 0.05)
    graph, block, sink = flooded(5000)
    graph.stop()
    graph.wait()
    assert len(sink.results) + block.passed_over == 5000
    assert f"stopped with {block.passed_over} bursts not classified" in caplog.text


def test_lock_and_unlock_lose_no_burst():
    graph, _, sink = flooded(60)
    for _ in range(3):
        graph.lock()
        graph.unlock()
    wait_until(lambda: len(sink.results) >= 60)
    graph.stop()
    graph.wait()
    assert column(sink.results, "burst_id") == column(sink.results, "id") == list(range(60))


def test_an_incoming_key_of_another_type_than_ours_moves_aside():
    (message,) = run(abrnet.burst_classifier(), [burst("QPSK", event=3)])
    assert checked(abrnet.pdu_to_dict(message))["input_event"] == 3


@pytest.mark.parametrize("settings", [{"max_queue_mb": 0}, {"report_interval": 1, "sample_rate": 1e6}])
def test_a_setting_that_cannot_work_is_refused(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        abrnet.burst_classifier(**settings)


def test_it_needs_a_field_model():
    with pytest.raises(SettingError, match="need a field model"):
        abrnet.burst_classifier("radioml")
