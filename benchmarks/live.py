"""Flowgraphs at a radio's pace: how late their messages are, and how much of a core they take."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import abrnet, blocks, gr, pdu

from abrnet.labels import WINDOW
from abrnet.schema import END, SIGNALS
from flowgraphs import RADIO_RATE

LIVE_SAMPLES = 4 * RADIO_RATE
SHORT_PACKET, LONG_PACKET = 2048, 8192
HEARD = "heard"
HANG_SECONDS = 0.005


@contextmanager
def _radio(path: Path, packet: int) -> Iterator[tuple[Any, float]]:
    """A source and the time of its first sample. Like a radio's driver, it does not run in our interpreter."""
    start = time.time() + 0.5
    arguments = map(str, (Path(__file__).with_name("radio.py"), path, RADIO_RATE, packet, LIVE_SAMPLES, start))
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as radio:
        assert radio.stdout
        yield blocks.file_descriptor_source(gr.sizeof_gr_complex, os.dup(radio.stdout.fileno()), False), start


def _share_of_a_core(folder: Path, sink: Any) -> float:
    graph = gr.top_block()
    with _radio(folder / "signal.cf32", LONG_PACKET) as (source, _):
        graph.connect(source, sink)
        used = time.process_time()
        graph.run()
        return 100 * (time.process_time() - used) * RADIO_RATE / LIVE_SAMPLES


def _heard(path: Path, stream: list[Any], port: str, *filters: Any) -> list[dict[str, Any]]:
    """The messages of the stream's last block, each with the seconds from the first sample to a C++ subscriber."""
    graph, clock, store = gr.top_block(), pdu.add_system_time(pmt.intern(HEARD)), blocks.message_debug()
    graph.msg_connect(stream[-1], port, clock, "pdu")
    last = clock, "pdu"
    for block in filters:
        graph.msg_connect(*last, block, "pdus")
        last = block, "pdus"
    graph.msg_connect(*last, store, "store")
    with _radio(path, SHORT_PACKET) as (source, start):
        graph.connect(source, *stream)
        graph.run()
    kept = (abrnet.pdu_to_dict(store.get_message(index)) for index in range(store.num_messages()))
    return [message | {HEARD: message[HEARD] - start} for message in kept]


def _classifier_latency(folder: Path) -> list[float]:
    # Every message is timed, but keeping them all would time the machine's page faults.
    some = pdu.pdu_filter(pmt.intern("label"), pmt.intern("BPSK"))
    results = _heard(folder / "frames.cf32", [abrnet.classifier("radioml", RADIO_RATE)], "out", some)
    return [result[HEARD] - (result["sample_start"] + WINDOW) / RADIO_RATE for result in results]


def _end_latency(folder: Path) -> list[float]:
    """From a burst's last sample to its `end`, less the hang time."""
    classifier = abrnet.classifier("field", RADIO_RATE, hang_time=HANG_SECONDS)
    ends = [result for result in _heard(folder / "bursts.cf32", [classifier], SIGNALS) if result["event"] == END]
    return [end[HEARD] - (end["sample_start"] + end["sample_count"]) / RADIO_RATE - HANG_SECONDS for end in ends]


def _machine_latency(folder: Path) -> list[float]:
    """GNU Radio's own blocks make a message of each packet's last sample."""
    stream = [
        blocks.keep_one_in_n(gr.sizeof_gr_complex, SHORT_PACKET),
        blocks.stream_to_tagged_stream(gr.sizeof_gr_complex, 1, 1, "length"),
        pdu.tagged_stream_to_pdu(gr.types.complex_t, "length"),
    ]
    messages = _heard(folder / "frames.cf32", stream, "pdus")
    return [message[HEARD] - count * SHORT_PACKET / RADIO_RATE for count, message in enumerate(messages, 1)]


def at_a_radios_pace(folder: Path) -> dict[str, float]:
    """Latency runs from the moment when a window's last sample was due."""
    ours, machine = _classifier_latency(folder), _machine_latency(folder)
    ends = _end_latency(folder)
    whole = _share_of_a_core(folder, abrnet.classifier("field", RADIO_RATE))
    source_alone = _share_of_a_core(folder, blocks.null_sink(gr.sizeof_gr_complex))
    return {
        "Every window: median latency, ms": 1e3 * float(np.median(ours)),
        "Every window: 99th percentile latency, ms": 1e3 * float(np.quantile(ours, 0.99)),
        "With no classifier: 99th percentile latency, ms": 1e3 * float(np.quantile(machine, 0.99)),
        "Field: from the end of a burst's hang time to its `end`, median, ms": 1e3 * float(np.median(ends)),
        "Field: the same, at worst": 1e3 * max(ends),
        "Field: % of one core, whole process": whole,
        "Field: the same, less the source's own": whole - source_alone,
    }
