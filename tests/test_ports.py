"""The `signals` and `baseband` ports, in real flowgraphs."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import abrnet, blocks, gr
from gnuradio.abrnet.message_block import samples_of

from abrnet.inference.results import as_dicts
from abrnet.inference.stream import StreamClassifier
from abrnet.io.messages import from_frame
from abrnet.schema import KEYS, PORTS, Kind
from flowgraphs import Collector, published, tag, vector_source, wait_until
from scenes import noise, qpsk, shifted
from streams import column

RATE, CENTRE = 1e6, 434e6
TUNING = {"sample_rate": RATE, "center_freq": CENTRE}
HAS_TYPE = {
    Kind.SYMBOL: pmt.is_symbol,
    Kind.BOOL: pmt.is_bool,
    Kind.LONG: pmt.is_integer,
    Kind.UINT64: pmt.is_uint64,
    Kind.DOUBLE: pmt.is_real,
    Kind.FLOATS: pmt.is_f32vector,
    Kind.DOUBLES: pmt.is_vector,
    Kind.SYMBOLS: pmt.is_vector,
    Kind.TIME: pmt.is_tuple,
}


@pytest.fixture(scope="module")
def scene():
    """A steady signal at +200 kHz, and a burst at -300 kHz."""
    samples = noise(400_000) + qpsk(400_000, 10, 0.2, 25)
    samples[100_000:160_000] += qpsk(60_000, 20, -0.3, 25, seed=1)
    return 0.01 * samples


def summary(results):
    return [[result.get(key) for key in ("event", "signal_id", "label", "sample_start", "last")] for result in results]


def test_every_key_on_every_port_has_the_schemas_type(scene):
    clock = tag(0, "rx_time", pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0.25)))
    seen = set()
    for port, messages in published(scene, PORTS, [clock], ignore=[(4e5, 5e5)], **TUNING).items():
        for message in messages:
            assert pmt.is_pdu(message)
            assert (pmt.is_c32vector if port == "baseband" else pmt.is_f32vector)(pmt.cdr(message))
            for index in range(pmt.length(pmt.car(message))):
                entry = pmt.nth(index, pmt.car(message))
                seen.add(kind := KEYS[str(pmt.car(entry))].kind)
                assert HAS_TYPE[kind](pmt.cdr(entry)), entry
    assert seen == set(Kind)


@pytest.mark.parametrize("port", PORTS)
def test_each_port_alone_agrees_with_the_library(scene, port):
    stream = StreamClassifier(ports=PORTS, **TUNING)
    batches = [batch for batch in stream.push(scene) + stream.flush() if batch.port == port]
    messages = published(scene, [port], **TUNING)[port]
    assert summary(map(abrnet.pdu_to_dict, messages)) == summary(as_dicts(batches)) != []
    if port == "baseband":
        for message, batch in zip(messages, batches, strict=True):
            np.testing.assert_allclose(samples_of(message), batch.samples, atol=1e-6)


def test_a_serialised_piece_keeps_its_probabilities(scene):
    message = published(scene, ["baseband"], offset=-3e5, bandwidth=1e5, **TUNING)["baseband"][0]
    result = from_frame(pmt.serialize_str(message))
    assert (sum(result["probabilities"]), result["last"]) == (pytest.approx(1), True)


def test_the_filter_picks_a_transmission_by_frequency_for_the_log(scene, tmp_path):
    graph, classifier = gr.top_block(), abrnet.classifier(**TUNING)
    graph.connect(vector_source(scene), classifier)
    graph.msg_connect(classifier, "signals", wanted := abrnet.result_filter("PSK", max_frequency=CENTRE), "in")
    graph.msg_connect(wanted, "pass", abrnet.json_sink(tmp_path / "log.jsonl"), "in")
    graph.run()
    logged = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert (logged[0]["event"], logged[-1]["event"], len(set(column(logged, "signal_id")))) == ("start", "end", 1)
    assert logged[-1]["frequency"] == pytest.approx(CENTRE - 3e5, abs=3e3)
    assert logged[-1]["sample_count"] == pytest.approx(60_000, rel=0.1)


def test_stop_ends_every_transmission_and_a_new_run_has_a_new_id(scene):
    graph, classifier, sink = gr.top_block(), abrnet.classifier(**TUNING), Collector()
    graph.connect(vector_source(scene, repeat=True), blocks.throttle(8, RATE), classifier)
    graph.msg_connect(classifier, "signals", sink, "in")
    graph.msg_connect(classifier, "baseband", sink, "in")
    for _ in range(2):
        graph.start()
        wait_until(lambda: classifier.nitems_read(0) > 200_000)
        graph.stop()
        graph.wait()

    def transmissions(key, value):
        wanted = [result for result in sink.results if result.get(key) == value]
        return sorted((r["run_id"], r["signal_id"]) for r in wanted if (key == "last") == ("last" in r))

    assert transmissions("event", "start") == transmissions("event", "end") == transmissions("last", True)
    assert len({run_id for run_id, _ in transmissions("event", "end")}) == 2


def test_old_samples_after_a_tagged_retune_are_no_phantom():
    samples = noise(400_000)
    samples[:220_000] += qpsk(220_000, 10, 0.2, 25)
    tags = [tag(0, "rx_freq", 1e8), tag(200_000, "rx_freq", 2e8)]
    messages = published(0.01 * samples, ["out"], tags, sample_rate=RATE)["out"]
    after = [result for result in map(abrnet.pdu_to_dict, messages) if result["rx_freq"] == 2e8]
    assert (set(column(after, "label")), after[0]["skipped"]) == ({"noise"}, 50_000)


def test_connecting_baseband_changes_no_digit_of_the_other_ports():
    """Slow keying with long pauses is read from a tape of its own, which the extract shares with the looks."""
    keyed = np.random.default_rng(5).choice([0, 1, 1], 60).repeat(60_000)
    keyed[1_500_000:1_900_000] = 0
    samples = 0.01 * (noise(len(keyed)) + shifted(0.3 * keyed, 0.13))

    def others(ports):
        stream = StreamClassifier(ports=ports, report_interval=0.1, **TUNING)
        batches = stream.push(samples) + stream.flush()
        return [result | {"run_id": None} for result in as_dicts(b for b in batches if b.port != "baseband")]

    assert others(PORTS) == others(["out", "signals"])
