"""The classifier block under overload, restarts and failures."""

import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr, pdu
from gnuradio.abrnet.classifier import CHUNK
from gnuradio.abrnet.outputs import MAX_BACKLOG

from flowgraphs import Chain, Subscriber, endless, tag, vector_source, wait_until
from streams import assert_tiled, clean_frames, column

SAMPLES = clean_frames("BPSK")
MOST_UNREAD = MAX_BACKLOG[0] + 2 * CHUNK // 128 + 1


@pytest.fixture
def block():
    return abrnet.classifier("radioml")


def frames(count):
    return vector_source(SAMPLES, repeat=True), blocks.head(8, 128 * count)


def wait_until_still(classifier):
    """Return how many windows the classifier has taken once it has stopped taking any."""
    before, now = -1, 0
    while now != before or now < 128 * MAX_BACKLOG[0]:
        time.sleep(0.3)
        before, now = now, classifier.nitems_read(0)
    return now // 128


@pytest.mark.parametrize("relayed", [False, True])
def test_a_slow_subscriber_slows_the_stream_and_misses_nothing(block, relayed):
    released = threading.Event()
    graph = Chain(*frames(20_000), block, subscriber=Subscriber(lambda _: released.wait()))
    if relayed:
        relay = pdu.pdu_remove(pmt.intern("model"))
        graph.msg_disconnect(block, "out", graph.subscriber, "in")
        graph.msg_connect(block, "out", relay, "pdus")
        graph.msg_connect(relay, "pdus", graph.subscriber, "in")
    graph.start()
    taken = wait_until_still(block)
    released.set()
    graph.wait()
    # A relay's own queue hides as many again.
    assert taken <= MOST_UNREAD * (1 + relayed)
    assert_tiled(graph.results, 128 * 20_000)


def test_skip_never_holds_the_source_and_counts_what_it_passed_over():
    released = threading.Event()
    source, head = frames(100_000)
    classifier = abrnet.classifier("radioml", overload="skip")
    graph = Chain(source, head, classifier, subscriber=Subscriber(lambda _: released.wait()))
    graph.start()
    try:
        wait_until(lambda: head.nitems_written(0) == 128 * 100_000)
    finally:
        released.set()
    graph.wait()
    assert_tiled(graph.results, 128 * 100_000)
    assert sum(result.get("skipped", 0) for result in graph.results) > 128 * 80_000
    assert set(column(graph.results, "label")) == {"BPSK"}


def test_skip_passes_over_nothing_when_it_keeps_up():
    results = Chain(*frames(1000), blocks.throttle(8, 5e5), abrnet.classifier("radioml", overload="skip")).finish()
    assert len(results) == 1000


def test_wait_says_once_that_it_holds_the_stream_back(caplog):
    with Chain(vector_source(SAMPLES, repeat=True), abrnet.classifier("radioml", sample_rate=1e10)):
        wait_until(lambda: caplog.messages)
        time.sleep(1.3)
    (message,) = caplog.messages
    assert 'of its 1e+04 MS/s; overload="skip"' in message


def test_a_subscriber_that_has_finished_is_not_waited_for(block):
    graph = Chain(*frames(30_000), block)
    early = blocks.message_debug()
    graph.msg_connect(block, "out", early, "store")
    early.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    assert len(graph.finish()) == 30_000


def test_a_subscriber_that_has_crashed_is_not_waited_for(block):
    graph = Chain(*frames(30_000), block)
    crashing = Subscriber(lambda count: 1 / (5 - count))
    graph.msg_connect(block, "out", crashing, "in")
    assert (len(graph.finish()), len(crashing.results)) == (30_000, 5)


def test_an_error_in_work_is_logged_and_ends_the_graph(caplog):
    classifier = abrnet.classifier(offset=4e5)
    Chain(vector_source(SAMPLES, [tag(0, "rx_rate", 1e6), tag(1000, "rx_rate", 1e5)], repeat=True), classifier).run()
    assert "stopped: offset must be within ±50000 Hz" in caplog.text
    assert "offset" in str(classifier.error)


def test_it_stops_while_waiting_for_a_subscriber(block):
    def stall_until_the_classifier_stops(_):
        wait_until(stopped.is_set)

    class watched(abrnet.classifier):
        def stop(self):
            stopped.set()
            return super().stop()

    stopped, classifier = threading.Event(), watched("radioml")
    with Chain(*frames(10**6), classifier, subscriber=Subscriber(stall_until_the_classifier_stops)) as graph:
        taken = wait_until_still(classifier)
    assert 0 < len(graph.results) <= taken + 1 + 3 * CHUNK // 128  # and what its input buffer held


def test_a_restarted_graph_counts_from_zero(block):
    graph = Chain(vector_source(SAMPLES[:1000]), block)
    for _ in range(200):
        assert column(graph.finish(), "sample_start") == list(range(0, 896, 128))
        graph.stream[0].rewind()
        graph.results.clear()


def test_starting_and_stopping_neither_hangs_nor_crashes(block):
    graph = endless(SAMPLES, block, rate=2e7)
    for cycle in range(50):
        with graph:
            time.sleep(cycle % 5 / 1000)
    with graph:
        graph.wait_for_more()
    assert block.error is None


def test_lock_and_unlock_lose_nothing_and_can_add_a_subscriber(block):
    late = Subscriber()
    with endless(SAMPLES, block) as graph:
        for cycle in range(5):
            graph.wait_for_more()
            graph.lock()
            if cycle == 2:
                graph.msg_connect(block, "out", late, "in")
            graph.unlock()
        wait_until(lambda: late.results)
    assert_tiled(graph.results, 128 * len(graph.results))


def test_several_classifiers_share_a_graph():
    graph, kept = gr.top_block(), []
    for label in ("BPSK", "GFSK", "CPFSK"):
        source = vector_source(clean_frames(label, 3000))
        classifier, subscriber = abrnet.classifier("radioml", threads=2), Subscriber()
        graph.connect(source, classifier)
        graph.msg_connect(classifier, "out", subscriber, "in")
        kept.append((label, subscriber, source, classifier))
    graph.run()
    for label, subscriber, *_ in kept:
        assert column(subscriber.results, "label") == [label] * 3000


def test_floods_of_tags_and_malformed_tags_change_no_label(block):
    nonsense = [pmt.PMT_NIL, pmt.from_complex(1j), pmt.make_u8vector(2, 0), pmt.from_double(np.nan), pmt.make_tuple()]
    keys = ["rx_rate", "rx_freq", "rx_time", "true_label", "true_snr", "other"]
    tags = [tag(at, keys[at % 6], nonsense[at % 5]) for at in range(len(SAMPLES))]
    tags += [tag(at, "rx_freq", 1e8 + at) for at in range(len(SAMPLES))]
    results = Chain(vector_source(SAMPLES, tags), block).finish()
    assert column(results, "label") == ["BPSK"] * 40
    assert column(results, "rx_freq") == [1e8 + 128 * n for n in range(40)]
