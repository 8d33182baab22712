"""Run the classifier for a long time into the real sinks, and check its accounting and its memory.

usage: .venv/bin/python scripts/soak.py [field] [windows] [cycles] [--scale FRACTION]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pmt
from gnuradio import abrnet, blocks, gr
from PyQt5.QtWidgets import QApplication

from abrnet.schema import PORTS
from abrnet.synth.busy_band import CENTER_FREQ, busy_band

RATE = 2.4e6
RETUNE_SECONDS = 3  # of the clock, between retunes
WARM_UP = 0.2  # of the run
ALLOWED_GROWTH = 0.05


class SlowAccountant(gr.basic_block):
    """A subscriber that dawdles. It checks that `out` tiles the stream, and that each transmission starts and ends."""

    def __init__(self):
        gr.basic_block.__init__(self, name="accountant", in_sig=None, out_sig=None)
        self.messages = self.samples = self.breaks = self.transmissions = 0
        self.on_air, self.in_pieces = set(), set()
        for port in PORTS:
            self.message_port_register_in(pmt.intern(port))
            self.set_msg_handler(pmt.intern(port), getattr(self, f"take_{port}"))

    def take_out(self, message):
        result = abrnet.pdu_to_dict(message)
        self.messages += 1
        self.samples += result.get("skipped", 0)
        self.breaks += result["sample_start"] != self.samples
        self.samples += result["sample_count"]
        if self.messages % 100 == 0:
            time.sleep(0.001)

    def take_signals(self, message):
        result = abrnet.pdu_to_dict(message)
        if result["event"] != "listened":
            self.breaks += (result["signal_id"] in self.on_air) == (result["event"] == "start")
            self.transmissions += result["event"] == "start"
            (self.on_air.discard if result["event"] == "end" else self.on_air.add)(result["signal_id"])

    def take_baseband(self, message):
        result = abrnet.pdu_to_dict(message)
        (self.in_pieces.discard if result["last"] else self.in_pieces.add)(result["signal_id"])


def resident_megabytes():
    """Without the pages of files, which the kernel may drop at any time, and so hide a leak."""
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE") / 1e6


def report(name, passed, what, memory):
    """Print the verdict, given readings of memory spread evenly over the run."""
    warm = max(int(WARM_UP * len(memory)), 1)
    level, highest = max(memory[:warm]), max(memory)
    passed &= highest <= level * (1 + ALLOWED_GROWTH)
    verdict = "passed" if passed else "FAILED"
    print(f"{name} {verdict}: {what}; memory {level:.0f} MB after warm-up, {highest:.0f} MB at most", flush=True)
    return passed


def soak(name, source, samples, sinks, retunes=False):
    """`sinks` has the blocks that each port feeds."""
    graph, head, accountant = gr.top_block(), blocks.head(gr.sizeof_gr_complex, samples), SlowAccountant()
    classifier = abrnet.classifier(sample_rate=RATE)
    graph.connect(source, head, classifier)
    for port, fed in sinks.items():
        graph.msg_connect(classifier, port, accountant, port)
        for sink in fed:
            graph.msg_connect(classifier, port, sink, "in")
    running, started, memory = threading.Thread(target=graph.run), time.monotonic(), []
    running.start()
    while running.is_alive():
        QApplication.processEvents()
        running.join(0.1)
        memory.append(resident_megabytes())
        if retunes and accountant.samples < samples - 10 * RATE:  # so that a last message counts what is skipped
            classifier.set_center_freq(CENTER_FREQ + RATE * ((time.monotonic() - started) // RETUNE_SECONDS % 4))
    faults = accountant.breaks + len(accountant.on_air | accountant.in_pieces)
    faults += sum(sink.malformed for fed in sinks.values() for sink in fed)
    what = f"{accountant.samples:,} of {samples:,} samples in {accountant.messages:,} messages"
    what += f", {accountant.transmissions:,} transmissions, {faults} faults, {time.monotonic() - started:.0f} s"
    return report(name, accountant.samples == samples and not faults, what, memory)


def field(scale, folder):
    recording = folder / "band_433.92M_2.4M.cf32"
    busy_band().tofile(recording)
    source = blocks.file_source(gr.sizeof_gr_complex, str(recording), True)
    sinks = {
        "out": [abrnet.result_filter(changes_only=True)],
        "signals": [abrnet.display(), abrnet.json_sink(folder / "log.jsonl"), abrnet.annotation_sink(recording)],
        "baseband": [abrnet.result_filter("FSK"), abrnet.recorder(folder / "extracts", max_megabytes=100)],
    }
    return soak("field", source, int(1e10 * scale), sinks, retunes=True)


def windows(scale, folder):
    sinks = [abrnet.display(), abrnet.result_filter(), abrnet.json_sink(f"ipc://{folder}/results")]
    return soak("windows", abrnet.radioml_source(shuffle=True, repeat=True), 128 * int(1e7 * scale), {"out": sinks})


def cycles(scale, folder):
    graph, source, classifier = gr.top_block(), abrnet.radioml_source(repeat=True), abrnet.classifier()
    sink, count, memory = abrnet.result_filter(), int(1000 * scale), []
    graph.connect(source, classifier)
    graph.msg_connect(classifier, "out", sink, "in")
    for cycle in range(count):
        graph.start()
        time.sleep(cycle % 20 / 1000)
        graph.stop()
        graph.wait()
        memory.append(resident_megabytes())
    return report("cycles", not (classifier.error or sink.malformed), f"{count:,} starts and stops", memory)


def main():
    runs = {run.__name__: run for run in (field, windows, cycles)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="*", default=list(runs), help="field, windows or cycles; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="of 10^10 samples, 10^7 messages and 1,000 cycles")
    args = parser.parse_args()
    if len(args.runs) > 1:  # a process each, or one run's memory would count in the next one's
        return max(subprocess.call([sys.executable, __file__, name, f"--scale={args.scale}"]) for name in args.runs)
    application = QApplication(["soak", "-platform", "offscreen"])
    with tempfile.TemporaryDirectory() as folder:
        passed = runs[args.runs[0]](args.scale, Path(folder))
    application.quit()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
