"""Once the JSON sink has checked a result, it writes others of the same form in C++. Both ways must agree."""

import json

import pmt
import pytest
from gnuradio import abrnet, blocks, gr
from gnuradio.abrnet.abrnet_python import JsonEncoder

from abrnet.io.messages import BOUNDS, to_json
from flowgraphs import vector_source
from result_messages import Bench, malformed_messages, pdu, piece, result
from streams import clean_frames


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def encoded(message, trusted=None):
    encoder = JsonEncoder(BOUNDS)
    encoder.trust(trusted or message)
    (taken,) = encoder.take(abrnet.result_filter().to_basic_block(), message)
    return taken if isinstance(taken, bytes) else None


@pytest.mark.parametrize(
    "message",
    [
        pdu(result(start=2**63, rx_time=(1_700_000_000, 0.5), offset=-1e-7, snr_db=1e22, power_db=-0.0, mine=[])),
        piece(3, "OOK", 100, last=True),
    ],
)
def test_the_values_and_their_types_are_pythons(message):
    assert repr(json.loads(encoded(message))) == repr(json.loads(to_json(abrnet.pdu_to_dict(message))))


@pytest.mark.parametrize("value", ['a"b', "a\\b", "\n", "\u00e9", float("inf"), float("nan"), 1j, [[1]], {"a": 1}])
def test_what_is_not_plain_is_left_to_python(value):
    assert encoded(pdu(result(mine=value))) is None


def test_a_key_that_comes_twice_is_left_to_python():
    message = pdu(result())
    twice = pmt.acons(pmt.intern("label"), pmt.intern("CW"), pmt.car(message))
    assert encoded(pmt.cons(twice, pmt.cdr(message))) is None


def test_a_trusted_form_lets_no_malformed_message_through(tmp_path):
    bench = Bench(sink := abrnet.json_sink(tmp_path / "log"))
    bench.run([result()])
    wrong = [*malformed_messages(), result(probabilities=[0.5, -0.5]), result(probabilities=[0.5, float("nan")])]
    bench.run([result(start=1), *wrong, result("CW", receiver="theirs"), result(start=1)])
    lines = logged(tmp_path / "log")
    assert sink.malformed == len(wrong)
    assert [(line["label"], line["sequence"]) for line in lines] == [("BPSK", 0), ("BPSK", 1), ("CW", 2), ("BPSK", 3)]
    assert "theirs" not in (tmp_path / "log").read_text()


def test_every_window_is_logged_as_it_was_published(tmp_path):
    samples = clean_frames("QPSK", 1500).ravel()
    graph, classifier, store = gr.top_block(), abrnet.classifier("radioml", 1e6), blocks.message_debug()
    graph.connect(vector_source(samples), classifier)
    graph.msg_connect(classifier, "out", store, "store")
    graph.msg_connect(classifier, "out", abrnet.json_sink(tmp_path / "log"), "in")
    graph.run()
    stamp = {"receiver": "rx", "format_version": 1}
    lines = logged(tmp_path / "log")
    assert len(lines) == 1500
    for index, line in enumerate(lines):
        assert line.pop("host_time") > 1e9
        assert line == abrnet.pdu_to_dict(store.get_message(index)) | stamp | {"sequence": index}
