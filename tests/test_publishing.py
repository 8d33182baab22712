"""The JSON sink, GNU Radio's own ZeroMQ sink, and `abrnet listen`."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pmt
import pytest
import zmq
from gnuradio import abrnet, blocks, gr, zeromq
from hypothesis import given
from hypothesis import strategies as st

from abrnet.errors import AbrnetError
from abrnet.io.messages import from_frame, to_json
from abrnet.io.pmt_format import decode_pmt
from abrnet.io.subscriber import Feed, follow
from abrnet_cli.main import main
from result_messages import Bench, event, malformed_messages, pdu, result

ANY_PORT = "tcp://127.0.0.1:*"


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def listen(sinks, message, *arguments):
    """Publish a result over and over while another process listens."""
    graph, strobe = gr.top_block(), blocks.message_strobe(pdu(message), 20)
    for sink in sinks:
        graph.msg_connect(strobe, "strobe", sink, "in")
    graph.start()
    try:
        command = [sys.executable, "-m", "abrnet_cli", "listen", "--timeout", "30", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True)
    finally:
        graph.stop()
        graph.wait()


def test_both_encodings_reach_another_process():
    sent = result("QPSK", 2**40, rx_time=(1_700_000_000, 0.5))
    ours, stock = abrnet.json_sink(ANY_PORT, "roof"), zeromq.pub_msg_sink(ANY_PORT)
    addresses = ours.destination.rsplit(":", 1)[1], stock.last_endpoint()
    lines = listen([ours, stock], sent, "--json", "--count", "40", *addresses).stdout.splitlines()
    received = [json.loads(line) for line in lines]
    assert len(received) == 40
    assert {message["receiver"] for message in received} == {"roof", stock.last_endpoint()}
    for message in received:
        assert {key: message[key] for key in sent} == sent | {"rx_time": [1_700_000_000, 0.5]}


def test_the_table_keeps_a_receivers_name_as_text():
    sink = abrnet.json_sink(ANY_PORT, "roof\x1b[2J")
    done = listen([sink], result(frequency=433.92e6), "--count", "1", sink.destination)
    assert " ".join(done.stdout.splitlines()[1].split()[1:]) == "roof?[2J BPSK 75% 433.92 MHz 50 kHz 20.0 dB"
    assert f"{sink.destination}: 1 received" in done.stderr


def test_the_table_follows_a_transmission():
    sink = abrnet.json_sink(ANY_PORT)
    message = event("end", 12, "unknown", family="QAM", symbol_rate=9600.0, sample_count=350_000)
    row = listen([sink], message, "--count", "1", sink.destination).stdout.splitlines()[1]
    assert " ".join(row.split()[2:]) == "unknown (QAM) +100 kHz 50 kHz 20.0 dB 9.6 kBd #12 end, 0.35 s"


def test_following_ends_after_its_duration_though_nothing_comes(tmp_path):
    assert list(follow([Feed(f"ipc://{tmp_path}/quiet")], duration=0.05)) == []


def test_listen_says_when_nothing_comes(tmp_path, capsys):
    assert main(["listen", f"ipc://{tmp_path}/quiet", "--json", "--timeout", "0.05"]) == 1
    assert "no result came" in capsys.readouterr().err
    assert main(["listen", "roof"]) == 1
    assert "not a ZeroMQ address" in capsys.readouterr().err


def test_a_stalled_reader_stalls_nothing_and_can_count_what_it_missed(tmp_path):
    sink = abrnet.json_sink(f"ipc://{tmp_path}/results")
    graph, strobe = gr.top_block(), blocks.message_strobe(pdu(result()), 10)
    graph.msg_connect(strobe, "strobe", sink, "in")
    feed, flood, message = Feed(sink.destination), 10_000, pdu(result())
    with zmq.Context() as context, context.socket(zmq.SUB) as reader:
        reader.rcvhwm, reader.rcvtimeo = 10, 30_000
        reader.subscribe(b"")
        reader.connect(sink.destination)
        graph.start()
        first = last = feed.accept(reader.recv())["sequence"]
        for _ in range(flood):
            sink.to_basic_block()._post(pmt.intern("in"), message)
        while sink.to_basic_block().nmsgs(pmt.intern("in")):
            time.sleep(0.01)
        while last < flood:
            last = feed.accept(reader.recv())["sequence"]
        graph.stop()
        graph.wait()
    assert feed.missed > flood / 2
    assert feed.received + feed.missed == last - first + 1


def test_gaps_between_pdus_are_counted_in_samples():
    feed = Feed("a")
    starts = [(0, {}), (100, {}), (100, {"rank": 1}), (500, {}), (650, {"skipped": 50}), (0, {})]
    frames = [pmt.serialize_str(pdu(result(start=start, **extra))) for start, extra in starts]
    assert [feed.accept(frame).get("missed_samples") for frame in frames] == [None, None, None, 300, None, None]


def test_gaps_on_signals_are_counted_between_each_runs_listened_messages():
    listened = [("a", 0), ("b", 900), ("a", 100), ("b", 1000), ("a", 500)]
    messages = [event("listened", None, "noise", start, run_id=run_id) for run_id, start in listened]
    messages.insert(2, event("start", 1, start=170))
    feed = Feed("a")
    assert [feed.accept(pmt.serialize_str(pdu(m))).get("missed_samples") for m in messages] == [None] * 5 + [300]


def test_malformed_frames_are_counted():
    frames = [b"", b"{", b"{}", b'{"a":' * 9999, b"\x07" * 9999, b"\x0a\x09\xff\xff\xff\xff\x01\x00"]
    frames += [to_json(result(format_version=2)), *map(pmt.serialize_str, malformed_messages())]
    frames.append(b'{"label": "BPSK", "confidence": 1, "deep": %b}' % (b"[" * 500 + b"]" * 500))
    feed = Feed("a")
    assert [feed.accept(frame) for frame in frames] == [None] * len(frames)
    assert feed.malformed == len(frames)


@given(st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=3), st.integers(0, 500))
def test_a_damaged_pdu_is_a_result_or_a_value_error(damage, length):
    frame = bytearray(pmt.serialize_str(pdu(result())))
    for place, value in damage.items():
        frame[place] = value
    with suppress(ValueError):
        assert isinstance(json.loads(to_json(from_frame(bytes(frame[:length]))))["label"], str)


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False) | texts


@given(st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner, min_size=1), max_leaves=8))
def test_pmts_decode_as_gnu_radio_encodes_them(value):
    assert decode_pmt(pmt.serialize_str(pmt.to_pmt(value))) == value


def test_the_log_is_appended_to_across_runs_and_after_a_cut_line(tmp_path):
    path = tmp_path / "log.jsonl"
    bench = Bench(abrnet.json_sink(path, "кровля"))
    before = time.time()
    bench.run([result(), *malformed_messages(), result("noise", 100, magnitude=float("inf"))])
    bench.run([result("QPSK")])
    first, second, third = read_log(path)
    assert before <= first.pop("host_time") <= time.time()
    assert first == result() | {"receiver": "кровля", "sequence": 0, "format_version": 1}
    assert (second["magnitude"], third["label"], third["sequence"]) == (None, "QPSK", 2)

    path.write_text('{"label": "BP')
    bench.run([result()])
    assert json.loads(path.read_text().splitlines()[1])["sequence"] == 3


def test_a_full_disk_costs_whole_lines_and_nothing_else(tmp_path):
    script = """
import resource, sys
from gnuradio import abrnet
from result_messages import Bench, result
sink = abrnet.json_sink(sys.argv[1])
bench = Bench(sink)
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
bench.run([result(padding="x" * 50_000)] * 30)
print("dropped", sink.dropped)
"""
    command = [sys.executable, "-B", "-c", script, tmp_path / "log.jsonl"]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=True)
    assert [line["sequence"] for line in read_log(tmp_path / "log.jsonl")] == list(range(20))
    assert "dropped 10" in done.stdout
    assert (done.stdout + done.stderr).count("dropping results") == 1


def test_a_pipe_that_nobody_reads_does_not_stall_the_flowgraph(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    sink = abrnet.json_sink(tmp_path / "pipe")
    Bench(sink).run([result()] * 5000)
    assert 0 < sink.dropped < 5000


def test_unusable_destinations_fail_when_the_block_is_made(tmp_path):
    holder = abrnet.json_sink(ANY_PORT)
    for destination, cause in [
        (holder.destination, "in use"),
        (tmp_path / "no/log", "No such file"),
        ("5555", "tcp://"),
    ]:
        with pytest.raises(AbrnetError, match=cause):
            abrnet.json_sink(destination)
    holder.finish()
