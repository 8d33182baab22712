import time

import pmt
import pytest
from gnuradio import abrnet, blocks, gr

from abrnet.errors import SettingError
from result_messages import Bench, malformed_messages, pdu, result


def sort(labels, **options):
    """The indices that pass, and what `enable` sent. A label can come with other values, as (label, {...})."""
    entries = [(entry, {}) if isinstance(entry, str) else entry for entry in labels]
    results = [result(label, index, **extra) for index, (label, extra) in enumerate(entries)]
    sent = Bench(abrnet.result_filter(options.pop("wanted", ()), **options), "pass", "fail", "enable").run(results)
    passed, failed = ([abrnet.pdu_to_dict(m)["sample_start"] for m in sent[port]] for port in ("pass", "fail"))
    assert sorted(passed + failed) == list(range(len(labels)))
    return passed, [pmt.to_bool(message) for message in sent["enable"]]


def test_every_signal_passes_by_default():
    assert sort(["noise", "BPSK", "unknown", "noise"]) == ([1, 2], [False, True, False])


@pytest.mark.parametrize("wanted", ["bpsk, NBFM,", ["BPSK", "nbfm"]])
def test_by_label_and_confidence(wanted):
    labels = ["BPSK", "QPSK", ("NBFM", {"confidence": 0.4}), ("NBFM", {"confidence": 0.5})]
    assert sort(labels, wanted=wanted, min_confidence=0.5) == ([0, 3], [True, False, True])


def test_changes_see_through_doubtful_results_but_not_through_noise():
    labels = ["BPSK", "BPSK", ("QPSK", {"confidence": 0.1}), "BPSK", "noise", "BPSK", "QPSK"]
    assert sort(labels, min_confidence=0.5, changes_only=True)[0] == [0, 5, 6]


def test_a_weaker_signal_changes_and_enables_on_its_own():
    second = ("NBFM", {"rank": 1})
    labels = ["BPSK", second, "BPSK", second, "BPSK", "BPSK", second]
    assert sort(labels, wanted="NBFM", changes_only=True) == ([1, 6], [False, True, False, True])


def test_results_pass_unchanged_and_malformed_messages_are_counted():
    block, message = abrnet.result_filter(), pdu(result(burst_id=7))
    sent = Bench(block, "pass", "fail").run([*malformed_messages(), message])
    assert [pmt.serialize_str(passed) for passed in sent["pass"]] == [pmt.serialize_str(message)]
    assert (sent["fail"], block.malformed) == ([], len(malformed_messages()))


def test_a_percentage_is_not_taken_for_a_confidence():
    with pytest.raises(SettingError, match="from 0 to 1"):
        abrnet.result_filter(min_confidence=80)


def test_enable_opens_a_copy_block():
    bench, gate = Bench(abrnet.result_filter("BPSK")), blocks.copy(gr.sizeof_char)
    gate.set_enabled(False)
    source, sink = blocks.null_source(gr.sizeof_char), blocks.null_sink(gr.sizeof_char)
    bench.graph.connect(source, gate, sink)
    bench.graph.msg_connect(bench.block, "enable", gate, "en")
    bench.block.to_basic_block()._post(pmt.intern("in"), pdu(result("BPSK")))
    bench.graph.start()
    deadline = time.monotonic() + 30
    while not gate.enabled() and time.monotonic() < deadline:
        time.sleep(0.01)
    bench.graph.stop()
    bench.graph.wait()
    assert gate.enabled()
