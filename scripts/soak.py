"""Run the classifier for a long time into the real sinks, and check its accounting and its memory.

usage: .venv/bin/python scripts/soak.py [field] [windows] [cycles] [--scale FRACTION]
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pmt
from gnuradio import abrnet, blocks, gr
from PyQt5.QtWidgets import QApplication

RATE = 2.4e6
WARM_UP = 0.2  # of the run
ALLOWED_GROWTH = 0.05


class SlowAccountant(gr.basic_block):
    """A subscriber that dawdles, and checks that the messages tile the stream."""

    def __init__(self):
        gr.basic_block.__init__(self, name="accountant", in_sig=None, out_sig=None)
        self.messages = self.samples = self.breaks = 0
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.count)

    def count(self, message):
        result = abrnet.pdu_to_dict(message)
        self.messages += 1
        self.breaks += result["sample_start"] != self.samples
        self.samples += result["sample_count"]
        if self.messages % 100 == 0:
            time.sleep(0.001)


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def report(name, passed, what, memory):
    """Print the verdict, given readings of memory spread evenly over the run."""
    warm = max(int(WARM_UP * len(memory)), 1)
    level, highest = max(memory[:warm]), max(memory)
    passed &= highest <= level * (1 + ALLOWED_GROWTH)
    verdict = "passed" if passed else "FAILED"
    print(f"{name} {verdict}: {what}; memory {level:.0f} MB after warm-up, {highest:.0f} MB at most", flush=True)
    return passed


def soak(name, source, samples, sinks):
    graph, head, accountant = gr.top_block(), blocks.head(gr.sizeof_gr_complex, samples), SlowAccountant()
    classifier = abrnet.classifier(sample_rate=RATE)
    graph.connect(source, head, classifier)
    for sink in (accountant, *sinks):
        graph.msg_connect(classifier, "out", sink, "in")
    running, started, memory = threading.Thread(target=graph.run), time.monotonic(), []
    running.start()
    while running.is_alive():
        QApplication.processEvents()
        running.join(0.1)
        memory.append(resident_megabytes())
    faults = accountant.breaks + sum(sink.malformed for sink in sinks)
    what = f"{accountant.samples:,} of {samples:,} samples in {accountant.messages:,} messages"
    what += f", {faults} faults, {time.monotonic() - started:.0f} s"
    return report(name, accountant.samples == samples and not faults, what, memory)


def field(scale, folder):
    from abrnet.synth.field import example_signal

    lengths = {"QPSK": 2_000_003, "NBFM": 3_000_017, "GFSK": 40_009, "OFDM": 1_000_003}
    noise = 0.1 * np.random.default_rng(0).normal(size=3_000_000).astype(np.float32).view(np.complex64)
    parts = [part for label, count in lengths.items() for part in (example_signal(label, count), noise)]
    recording = folder / "scene.cf32"
    np.concatenate(parts).tofile(recording)
    sinks = [abrnet.display(), abrnet.result_filter(), abrnet.json_sink(folder / "log.jsonl")]
    sinks.append(abrnet.annotation_sink(recording))
    return soak("field", blocks.file_source(gr.sizeof_gr_complex, str(recording), True), int(1e10 * scale), sinks)


def windows(scale, folder):
    sinks = [abrnet.display(), abrnet.result_filter(), abrnet.json_sink(f"ipc://{folder}/results")]
    return soak("windows", abrnet.radioml_source(shuffle=True, repeat=True), 128 * int(1e7 * scale), sinks)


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
    application = QApplication(["soak", "-platform", "offscreen"])
    with tempfile.TemporaryDirectory() as folder:
        passed = [runs[name](args.scale, Path(folder)) for name in args.runs]
    application.quit()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
