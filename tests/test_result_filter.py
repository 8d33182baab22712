import time

import pmt
import pytest
from gnuradio import abrnet, blocks, gr

from abrnet.errors import SettingError
from result_messages import Bench, event, malformed_messages, pdu, piece, result


def sort(labels, **options):
    """The indices that pass, and what `enable` sent. A label can come with other values, as (label, {...})."""
    entries = [(entry, {}) if isinstance(entry, str) else entry for entry in labels]
    results = [result(label, index, **extra) for index, (label, extra) in enumerate(entries)]
    return sort_messages(results, **options)


def sort_messages(messages, **options):
    sent = Bench(abrnet.result_filter(options.pop("wanted", ()), **options), "pass", "fail", "enable").run(messages)
    passed, failed = ([abrnet.pdu_to_dict(m)["sample_start"] for m in sent[port]] for port in ("pass", "fail"))
    assert sorted(passed + failed) == list(range(len(messages)))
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


def test_a_family_matches_its_classes_and_an_unknown_that_is_surely_one_of_them():
    likely, doubtful = ({"confidence": 0.3, "family": "QAM", "family_confidence": share} for share in (0.9, 0.55))
    labels = ["QAM16", "BPSK", ("unknown", likely), ("unknown", doubtful), ("QAM64", likely), "unknown", "NBFM"]
    assert sort(labels, wanted="qam, NBFM", min_confidence=0.6)[0] == [0, 2, 4, 6]


def test_by_frequency_or_else_by_offset():
    labels = [("BPSK", {"frequency": frequency}) for frequency in (433.9e6, 434.0e6, 434.1e6)]
    assert sort(labels, min_frequency=433.95e6, max_frequency=434.05e6)[0] == [1]
    assert sort([*labels, "noise"], wanted="PSK, noise", min_frequency=433.95e6)[0] == [1, 2, 3]
    assert sort([("BPSK", {"offset": -2e5}), "BPSK"], max_frequency=0)[0] == [0]
    with pytest.raises(SettingError, match="below max_frequency"):
        abrnet.result_filter(min_frequency=2, max_frequency=1)


@pytest.mark.parametrize("ids", [False, True])
def test_signals_that_swap_ranks_have_not_changed(ids):
    def seen(label, rank):
        place = {"BPSK": 1, "NBFM": 2}[label]
        return label, {"rank": rank, "offset": place * 1e5} | ({"signal_id": place} if ids else {})

    labels = [seen("NBFM", 0), seen("BPSK", 1), seen("BPSK", 0), seen("NBFM", 1), seen("NBFM", 0), seen("BPSK", 1)]
    assert sort(labels, changes_only=True)[0] == [0, 1]
    assert sort([*labels, "noise"], wanted="NBFM") == ([0, 3, 4], [True, False])


def test_the_same_label_at_another_place_is_a_change():
    assert sort(["BPSK", "BPSK", ("BPSK", {"offset": -3e5})], changes_only=True)[0] == [0, 2]


def test_a_transmission_that_has_matched_passes_to_its_end():
    lives = [
        ("start", 1, "NBFM"),
        ("start", 2, "unknown"),
        ("listened", None, "noise"),
        ("update", 2, "NBFM"),
        ("end", 1, "WBFM"),
        ("update", 2, "NBFM"),
        ("end", 2, "NBFM"),
        ("start", 3, "NBFM"),
    ]
    messages = [event(*life, index) for index, life in enumerate(lives)]
    assert sort_messages(messages, wanted="NBFM") == ([0, 3, 4, 5, 6, 7], [True, False, True])
    assert sort_messages(messages, wanted="NBFM", changes_only=True)[0] == [0, 3, 4, 7]


@pytest.mark.parametrize("changes_only", [False, True])
def test_a_transmissions_pieces_pass_or_fail_together(changes_only):
    lives = {
        (1, "a"): ["GFSK", "GFSK", "unknown", "BPSK"],
        (1, "b"): ["BPSK", "BPSK", "GFSK", "GFSK"],
        (2, "a"): ["CW", "GFSK", "GFSK", "GFSK"],
    }
    messages = [
        piece(signal_id, labels[second], 3 * second + index, last=second == 3, run_id=run_id)
        for second in range(4)
        for index, ((signal_id, run_id), labels) in enumerate(lives.items())
    ]
    passed, enabled = sort_messages(messages, wanted="FSK", changes_only=changes_only)
    assert (passed, enabled) == ([0, 3, 2, 5, 6, 8, 9, 11], [True, False])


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
