"""Works a compiled Qt example as a user would, and prints what its display then shows as JSON.

It runs in a process of its own, because Qt and GNU Radio's widgets do not outlive their application safely.
"""

import json
import sys
import time
from importlib import import_module

from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication


def shown_once(graph, is_ready):
    deadline = time.monotonic() + 60
    while not ((snapshot := graph.display.widget.snapshot).result and is_ready(snapshot)):
        assert time.monotonic() < deadline, snapshot.result
        QTest.qWait(20)
    return snapshot


def result_after(graph, **controls):
    """The first result on the display that is of nothing but samples made after the controls moved."""
    for name, value in controls.items():
        getattr(graph, f"set_{name}")(value)
    buffered = 300_000
    fresh = graph.classifier.nitems_read(0) + buffered
    return shown_once(graph, lambda snapshot: snapshot.result["sample_start"] > fresh).result


def simulator(graph):
    shown = {name: result_after(graph, modulation=index) for index, name in enumerate(graph._modulation_labels)}
    shown["moved"] = result_after(graph, modulation=0, offset_khz=-45)
    shown["drowned"] = result_after(graph, noise_db=30)
    return shown


def live_sdr(graph):
    return [result_after(graph), result_after(graph, freq_mhz=433.92)]


def radioml_replay(graph):
    snapshot = shown_once(graph, lambda snapshot: snapshot.scored >= 2000)
    return {"accuracy": snapshot.right / snapshot.scored, "truths": sorted({truth for truth, _ in snapshot.confusion})}


if __name__ == "__main__":
    name = sys.argv[1]
    application = QApplication([name, "-platform", "offscreen"])
    graph = getattr(import_module(name), name)()
    graph.start()
    graph.show()
    try:
        print(json.dumps(globals()[name](graph)))
    finally:
        graph.stop()
        graph.wait()
