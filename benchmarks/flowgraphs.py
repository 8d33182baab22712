"""Whole flowgraphs. Those that take a size give the seconds that it took."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import abrnet, blocks, gr, pdu
from library import BAND_RATE, random_burst

from abrnet.labels import WINDOW

RADIO_RATE = 2.4e6
BURST = 8192


class Subscriber(gr.basic_block):
    """Keeps what `read` makes of each message."""

    def __init__(self, read: Any) -> None:
        gr.basic_block.__init__(self, "subscriber", None, None)
        self.read, self.kept = read, list[Any]()
        self.message_port_register_in(pmt.intern("pdus"))
        self.set_msg_handler(pmt.intern("pdus"), self.handle)

    def handle(self, message: Any) -> None:
        self.kept.append(self.read(message))


class WindowByWindow(gr.sync_block):
    """The usual design: one model call and one message for each window."""

    error = None

    def __init__(self, folder: Path) -> None:
        from networks import runtime_session

        gr.sync_block.__init__(self, "window_by_window", [np.complex64], None)
        self.session = runtime_session(str(folder / "awn-fp32.onnx"))
        self.set_output_multiple(WINDOW)
        self.message_port_register_out(pmt.intern("out"))

    def work(self, input_items: Any, output_items: Any) -> int:
        for window in input_items[0].reshape(-1, WINDOW):
            [scores] = self.session.run(None, {"iq": np.stack([window.real, window.imag])[None]})
            metadata = pmt.to_pmt({"label": int(scores.argmax())})
            self.message_port_pub(pmt.intern("out"), pmt.cons(metadata, pmt.to_pmt(scores[0])))
        return len(input_items[0])


def _samples(folder: Path, name: str) -> Any:
    return np.fromfile(folder / f"{name}.cf32", np.complex64)


def _played(folder: Path, name: str, size: int) -> list[Any]:
    source = blocks.file_source(gr.sizeof_gr_complex, str(folder / f"{name}.cf32"), True)
    return [source, blocks.head(gr.sizeof_gr_complex, size)]


def _run(stream: list[Any], sink: Any = None, port: str = "pdus", outputs: Sequence[str] = ("out",)) -> float:
    """Unless given another sink, every message goes to a C++ block that looks up a key in it and drops it."""
    graph, sink = gr.top_block(), sink or pdu.pdu_filter(pmt.intern("label"), pmt.intern("none"))
    graph.connect(*stream)
    for output in outputs:
        graph.msg_connect(stream[-1], output, sink, port)
    started = time.perf_counter()
    graph.run()
    if stream[-1].error:
        raise stream[-1].error
    return time.perf_counter() - started


def _label(message: Any) -> str:
    return abrnet.pdu_to_dict(message)["label"]


def every_window(folder: Path, size: int, threads: int = 1) -> float:
    return _run([*_played(folder, "frames", size), abrnet.classifier("radioml", RADIO_RATE, threads=threads)])


def every_window_on_two_threads(folder: Path, size: int) -> float:
    return every_window(folder, size, threads=2)


def every_window_on_one_core(folder: Path, size: int) -> float:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    return every_window(folder, size)


def every_window_into_python(folder: Path, size: int) -> float:
    sink = Subscriber(lambda message: _label(message) == "QPSK")
    seconds = _run([*_played(folder, "frames", size), abrnet.classifier("radioml", RADIO_RATE)], sink)
    assert len(sink.kept) == size // WINDOW
    return seconds


def every_window_into_json(folder: Path, size: int) -> float:
    sink = abrnet.json_sink(f"ipc://{folder}/results")
    return _run([*_played(folder, "frames", size), abrnet.classifier("radioml", RADIO_RATE)], sink, "in")


def window_by_window(folder: Path, size: int) -> float:
    return _run([*_played(folder, "frames", size), WindowByWindow(folder)])


def field(folder: Path, size: int) -> float:
    sink = Subscriber(_label)
    seconds = _run([*_played(folder, "signal", size), abrnet.classifier("field", 20e6)], sink, outputs=["signals"])
    assert "QPSK" in sink.kept, "the signal was not found"
    return seconds


def busy_band(folder: Path, size: int, outputs: Sequence[str] = ("signals",)) -> float:
    return _run([*_played(folder, "band", size), abrnet.classifier("field", BAND_RATE)], outputs=outputs)


def busy_band_with_baseband(folder: Path, size: int) -> float:
    return busy_band(folder, size, ("out", "signals", "baseband"))


def plain_bursts(folder: Path, size: int) -> float:
    return _bursts(np.resize(_samples(folder, "signal"), size))


def varied_bursts(folder: Path, size: int) -> float:
    rng = np.random.default_rng(0)
    return _bursts(np.concatenate([random_burst(rng, BURST) for _ in range(size // BURST)]))


def _bursts(samples: Any) -> float:
    graph, block, sink = gr.top_block(), abrnet.burst_classifier(), Subscriber(_label)
    graph.msg_connect(block, "out", sink, "pdus")
    bursts = [pmt.cons(pmt.make_dict(), pmt.init_c32vector(BURST, burst)) for burst in samples.reshape(-1, BURST)]
    graph.start()
    started = time.perf_counter()
    for burst in bursts:
        block.to_basic_block()._post(pmt.intern("in"), burst)
    while len(sink.kept) < len(bursts) and not block.dropped:
        time.sleep(0.002)
    seconds = time.perf_counter() - started
    graph.stop()
    graph.wait()
    assert not block.dropped
    return seconds
