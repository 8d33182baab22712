"""Works a compiled Qt example as a user would, and prints what its display then shows as JSON.

It runs in a process of its own, because Qt and GNU Radio's widgets do not outlive their application safely.
"""

import json
import sys
import time
from importlib import import_module

from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from abrnet.synth.busy_band import EMITTERS


def shown_once(graph, is_ready):
    deadline = time.monotonic() + 120
    while not is_ready(snapshot := graph.display.widget.snapshot):
        assert time.monotonic() < deadline, rows(snapshot)
        QTest.qWait(20)
    return snapshot


def rows(snapshot):
    return [listed.row for listed in snapshot.emitters.values()]


def on_air(snapshot, frequency, label):
    boxes = (box for box in snapshot.boxes if box.key in snapshot.on_air and box.result["label"] == label)
    return next((box.result for box in boxes if box.low - 2e3 < frequency < box.high + 2e3), None)


def heard(graph, frequency, label, **controls):
    """Move the controls, and wait for a box of that label there."""
    for name, value in controls.items():
        getattr(graph, f"set_{name}")(value)
    return on_air(shown_once(graph, lambda snapshot: on_air(snapshot, frequency, label)), frequency, label)


def simulator(graph):
    # A busy machine skips samples, and so needs more than one turn of the band to hear everyone.
    shown = {"band": rows(shown_once(graph, lambda snapshot: len(snapshot.emitters) > len(EMITTERS)))}
    # Each takes a new place, as a transmitter that changed its modulation with no pause would stay one transmission.
    for index, label in enumerate(graph._modulation_labels[:-1]):
        offset = (20, 60)[index % 2]
        graph.set_modulation(index)
        flushed = graph.mixer.nitems_written(0) + 2**16  # so that none of the old one's buffered samples move with it
        shown_once(graph, lambda _, flushed=flushed: graph.mixer.nitems_written(0) > flushed)
        shown[label] = heard(graph, 433.92e6 + offset * 1e3, label, offset_khz=offset)
    graph.set_noise_db(10)
    shown["drowned"] = len(shown_once(graph, lambda snapshot: not snapshot.on_air).on_air)
    return shown


def live_sdr(graph):
    results = [heard(graph, 100.1e6, "GFSK"), heard(graph, 434.02e6, "QPSK", freq_mhz=433.92)]
    quiet = graph.display.widget.snapshot
    graph.set_gain(49)
    shown_once(graph, lambda snapshot: snapshot.clipped)
    return {
        "results": results,
        "pictured": bool(quiet.picture),
        "warnings": [quiet.clipped, graph.display.widget.warning.text()],
    }


def scanner(graph):
    def has_been_round(snapshot):
        centres = [tuning.centre for tuning in snapshot.tunings]
        return len(centres) > 3 and centres[-1] < centres[-2]

    shown_once(graph, has_been_round)
    listing = graph.display.widget.snapshot.emitters
    snapshot = shown_once(graph, lambda snapshot: snapshot.emitters is not listing)
    graph.display.widget.choose(list(snapshot.emitters)[-1])
    held = shown_once(graph, lambda snapshot: snapshot.tunings[-1].end - snapshot.tunings[-1].start > 3 * graph.dwell)
    graph.display.widget.choose(None)
    shown_once(graph, lambda snapshot: snapshot.tunings[-1].centre != held.tunings[-1].centre)
    return {"rows": rows(snapshot), "held_at": held.tunings[-1].centre}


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
