"""Every result reaches our sinks, however a flowgraph ends or pauses, and blocks live as long as their graph."""

import gc
import json
import threading
import weakref

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import abrnet, blocks, gr, pdu
from gnuradio.abrnet.outputs import MAX_BACKLOG, MAX_UNREAD, Outputs

from abrnet.inference.results import Results
from flowgraphs import Chain, Collector, Subscriber, vector_source, wait_until
from streams import assert_tiled, clean_frames, field_signal

FRAMES = clean_frames("BPSK")


def frames(count):
    return vector_source(FRAMES, repeat=True), blocks.head(8, 128 * count)


def through(graph, publisher, relay, sink, port="out"):
    """Connect a publisher to a sink: directly, or by way of our filter or one of GNU Radio's blocks."""
    if relay == "filter":
        middle = abrnet.result_filter("BPSK, noise")
        graph.msg_connect(publisher, port, middle, "in")
        graph.msg_connect(middle, "fail", sink, "in")
        publisher, port = middle, "pass"
    elif relay == "foreign":
        middle = pdu.pdu_remove(pmt.intern("model"))
        graph.msg_connect(publisher, port, middle, "pdus")
        publisher, port = middle, "pdus"
    graph.msg_connect(publisher, port, sink, "in")


@pytest.mark.parametrize("relay", [None, "filter", "foreign"])
def test_classifiers_share_a_sink(relay):
    graph, sink, heads = gr.top_block(), Collector(), []
    for count in (0, 10, 3000):
        source, head = frames(count)
        heads.append(head)
        graph.connect(source, head, classifier := abrnet.classifier("radioml"))
        through(graph, classifier, relay, sink)
    for run in range(1, 4):
        graph.run()
        assert sink.finished_with == [3010 * n for n in range(1, run + 1)]
        for head in heads:
            head.reset()


@pytest.mark.parametrize("filtered", [False, True])
def test_one_of_gnu_radios_own_sinks_can_be_shared_too(filtered):
    graph, store = gr.top_block(), blocks.message_debug()
    if filtered:
        graph.msg_connect(shared := abrnet.result_filter(), "pass", store, "store")
    for count in (10, 3000):
        graph.connect(*frames(count), classifier := abrnet.classifier("radioml"))
        graph.msg_connect(classifier, "out", *((shared, "in") if filtered else (store, "store")))
    graph.run()
    assert store.num_messages() == 3010


def test_gnu_radios_own_publishers_can_share_one_of_our_blocks():
    graph, bursts, sink = gr.top_block(), abrnet.burst_classifier(), Collector()
    for count in (1, 3):
        cutter = pdu.tagged_stream_to_pdu(gr.types.complex_t, "length")
        tagger = blocks.stream_to_tagged_stream(8, 1, 2000, "length")
        graph.connect(vector_source(field_signal("QPSK")[: 2000 * count]), blocks.throttle(8, 2e4), tagger, cutter)
        graph.msg_connect(cutter, "pdus", bursts, "in")
    graph.msg_connect(bursts, "out", sink, "in")
    graph.run()
    assert sink.finished_with == [4]


def test_a_loop_back_to_the_classifier_holds_nothing_up():
    graph, classifier, wanted, sink = gr.top_block(), abrnet.classifier("radioml"), abrnet.result_filter(), Collector()
    graph.connect(*frames(100), classifier)
    graph.msg_connect(classifier, "out", wanted, "in")
    graph.msg_connect(wanted, "pass", sink, "in")
    graph.msg_connect(wanted, "fail", classifier, "command")
    graph.run()
    assert sink.finished_with == [100]


def live(relay, sink):
    graph, classifier = gr.top_block(), abrnet.classifier(sample_rate=1e6)
    graph.connect(vector_source(field_signal("QPSK"), repeat=True), blocks.throttle(8, 1e6), classifier)
    through(graph, classifier, relay, sink)
    return graph, classifier


@pytest.mark.parametrize("relay", [None, "filter"])
def test_stop_delivers_the_last_report(relay):
    graph, classifier = live(relay, sink := Collector())
    for _ in range(3):
        graph.start()
        wait_until(lambda: classifier.nitems_read(0) > 50_000)
        graph.stop()
        graph.wait()
        assert sink.finished_with[-1] == len(sink.results)
        described = sum(result["sample_count"] for result in sink.results)
        assert described > classifier.nitems_read(0)
        assert_tiled(sink.results, described)
        sink.results.clear()


@pytest.mark.parametrize("relay", [None, "filter"])
def test_a_pause_leaves_its_report_for_any_subscriber_and_a_stop_leaves_nothing_stale(relay):
    graph, classifier = live(relay, sink := Subscriber())
    graph.start()
    wait_until(lambda: classifier.nitems_read(0) > 50_000)
    graph.lock()
    graph.unlock()
    wait_until(lambda: sink.results and classifier.nitems_read(0) > 20_000)
    graph.stop()
    graph.wait()
    assert sink.results[0]["sample_start"] == 0
    assert sink.to_basic_block().nmsgs(pmt.intern("in")) == 0


def test_a_reader_over_zeromq_misses_nothing_at_lock_and_unlock(tmp_path):
    sink = abrnet.json_sink(f"ipc://{tmp_path}/results")
    source = vector_source(FRAMES, repeat=True), blocks.throttle(8, 2e4)
    with zmq.Context() as context, context.socket(zmq.SUB) as reader:
        reader.rcvtimeo = 30_000
        reader.subscribe(b"")
        reader.connect(sink.destination)
        graph = gr.top_block()
        graph.connect(*source, classifier := abrnet.classifier("radioml"))
        graph.msg_connect(classifier, "out", sink, "in")
        graph.start()
        sequence = []
        for _ in range(5):
            sequence += [json.loads(reader.recv())["sequence"] for _ in range(10)]
            graph.lock()
            graph.unlock()
        graph.stop()
        graph.wait()
    assert set(np.diff(sequence)) == {1}
    abrnet.json_sink(sink.destination).finish()


def test_a_hier_block_can_lock_its_flowgraph():
    wrapper, sink = gr.hier_block2("wrapper", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0)), Subscriber()
    wrapper.connect(wrapper, classifier := abrnet.classifier("radioml"))
    wrapper.msg_connect(classifier, "out", sink, "in")
    graph = gr.top_block()
    graph.connect(vector_source(FRAMES, repeat=True), blocks.throttle(8, 1e5), wrapper)
    graph.start()
    wait_until(lambda: sink.results)
    wrapper.lock()
    wrapper.unlock()
    seen = len(sink.results)
    wait_until(lambda: len(sink.results) > seen + 100)
    graph.stop()
    graph.wait()
    assert_tiled(sink.results, 128 * len(sink.results))


def test_a_consumer_outlives_its_own_error(caplog):
    sink = Collector(lambda count: {}["key"] if count == 3 and not sink.error else None)
    assert len(Chain(*frames(10), abrnet.classifier("radioml"), subscriber=sink).finish()) == 9
    assert isinstance(sink.error, KeyError)
    assert "KeyError" in caplog.text


@pytest.mark.parametrize("in_hier_block", [False, True])
def test_blocks_need_no_reference_and_go_with_their_graph(in_hier_block):
    def build(graph, results):
        classifier, wanted = abrnet.classifier("radioml"), abrnet.result_filter()
        source = abrnet.radioml_source(classes="BPSK", min_snr=18)
        holder, last, port = graph, wanted, "pass"
        if in_hier_block:
            holder = last = gr.hier_block2("wrapper", gr.io_signature(1, 1, 8), gr.io_signature(0, 0, 0))
            holder.message_port_register_hier_out(port)
            holder.connect(holder, classifier)
            holder.msg_connect(wanted, port, holder, port)
        holder.msg_connect((classifier, "out"), (wanted, "in"))
        graph.connect(source, (holder if in_hier_block else classifier, 0))
        graph.msg_connect(last, port, results, "store")
        return [weakref.ref(block) for block in (source, classifier, wanted)]

    graph, results = gr.top_block(), blocks.message_debug()
    references = build(graph, results)
    gc.collect()
    graph.run()
    assert results.num_messages() == 100
    del graph
    wait_until(lambda: gc.collect() is not None and not any(reference() for reference in references))


def test_a_block_that_is_swapped_out_is_freed():
    graph, source = gr.top_block(), blocks.throttle(8, 1e5)
    graph.connect(vector_source(FRAMES, repeat=True), source, blocks.null_sink(8))
    graph.connect(source, old := abrnet.classifier("radioml"))
    reference = weakref.ref(old)
    graph.start()
    graph.lock()
    graph.disconnect(source, old)
    del old
    gc.collect()
    graph.unlock()
    gc.collect()
    graph.stop()
    graph.wait()
    assert reference() is None


@pytest.mark.parametrize("relayed", [False, True])
def test_a_stuck_subscriber_loses_its_own_messages_and_starves_no_other(relayed, caplog):
    released, healthy = threading.Event(), blocks.message_debug()
    graph, stuck = gr.top_block(), Subscriber(lambda _: released.wait())
    publisher = classifier = abrnet.classifier("radioml", overload="skip")
    graph.connect(vector_source(FRAMES, repeat=True), classifier)
    if relayed:
        graph.msg_connect(classifier, "out", publisher := abrnet.result_filter(), "in")
    graph.msg_connect(publisher, "pass" if relayed else "out", stuck, "in")
    graph.msg_connect(publisher, "pass" if relayed else "out", healthy, "store")
    graph.start()
    try:
        wait_until(lambda: healthy.num_messages() > 2.5 * MAX_UNREAD[0])
        unread = stuck.to_basic_block().nmsgs(pmt.intern("in"))
    finally:
        graph.stop()
        released.set()
        graph.wait()
    assert unread < 1.5 * MAX_UNREAD[0]
    assert classifier.lost > MAX_UNREAD[0]
    assert caplog.text.count("is stuck") == 1


def test_back_pressure_counts_the_bytes_of_samples():
    class Flood(gr.sync_block):
        """Publishes 8 MB whenever there is room."""

        def __init__(self):
            gr.sync_block.__init__(self, "flood", [np.complex64], None)
            self.outputs, self.sent, self.held = Outputs(self, ["baseband"], skips=False), 0, False

        def start(self):
            return bool(self.outputs.open())

        def work(self, inputs, outputs):
            if self.sent == 30:
                return -1
            if self.outputs.wait_for_room():
                self.outputs.publish(Results({"probabilities": np.ones((1, 1))}, {}, "baseband", np.zeros(2**20)))
                self.sent += 1
            else:
                self.held = True
            return 0

    released = threading.Event()
    graph, flood, slow = gr.top_block(), Flood(), Subscriber(lambda _: released.wait())
    graph.connect(blocks.null_source(8), flood)
    graph.msg_connect(flood, "baseband", slow, "in")
    graph.start()
    try:
        wait_until(lambda: flood.held or flood.sent == 30)
        sent = flood.sent
    finally:
        released.set()
        graph.wait()
    assert sent <= MAX_BACKLOG[1] // 2**23 + 2
    assert len(slow.results) == 30
