import subprocess
import sys

import numpy as np
import pytest
from gnuradio import abrnet
from gnuradio.abrnet.display_state import MAX_MATRIX_LABELS, MAX_SIGNALS, DisplayState
from PyQt5.QtGui import QColor, QImage, QPalette
from PyQt5.QtWidgets import QApplication

from abrnet.presentation import label_colour
from result_messages import Bench, malformed_messages, result


@pytest.fixture(scope="module")
def application():
    return QApplication.instance() or QApplication(["test", "-platform", "offscreen"])


def shown(results, theme="white"):
    block = abrnet.display("Roof")
    block.widget.setPalette(QPalette(QColor(theme)))
    block.widget.setAutoFillBackground(True)
    block.widget.resize(800, 560)
    Bench(block).run(results)
    block.widget.redraw()
    block.widget.grab()  # lays the panes out
    return block


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format_RGB32)
    return np.frombuffer(image.bits().asstring(image.byteCount()), np.uint32).reshape(image.height(), -1)


def area(widget, label):
    return np.count_nonzero(pixels(widget) == QColor(label_colour(label)).rgb())


def labels(tick):
    return [tick[rank]["label"] for rank in sorted(tick)]


def test_the_label_and_bars_are_drawn_to_scale(application):
    widget = shown([result("QPSK"), result("BPSK", class_variance=[0.0, 0.0])]).widget
    assert area(widget.verdict, "BPSK") > 1000
    assert area(widget.verdict, "QPSK") == 0
    assert area(widget.probabilities, "BPSK") / area(widget.probabilities, "QPSK") == pytest.approx(3, rel=0.1)
    assert area(widget.timeline, "BPSK") > 0
    assert widget.signals.isHidden()
    assert widget.confusion.isHidden()


def test_several_signals_get_a_row_each(application):
    widget = shown([result("BPSK"), result("NBFM", rank=1)]).widget
    assert not widget.signals.isHidden()
    assert min(area(widget.signals, "BPSK"), area(widget.signals, "NBFM")) > 500


def test_truth_brings_accuracy_and_a_confusion_matrix(application):
    results = [result(label, true_label="BPSK") for label in ("BPSK", "BPSK", "BPSK", "QPSK")]
    block = shown([*results, *malformed_messages()])
    snapshot = block.widget.confusion.snapshot
    assert not block.widget.confusion.isHidden()
    assert (snapshot.right, snapshot.scored) == (3, 4)
    assert snapshot.confusion == {("BPSK", "BPSK"): 3, ("BPSK", "QPSK"): 1}
    assert block.malformed == len(malformed_messages())


@pytest.mark.parametrize("theme", ["#f0f0f0", "#202020"])
def test_text_stands_out_in_light_and_dark_themes(application, theme):
    verdict = shown([result()], theme).widget.verdict
    greys = (pixels(verdict)[:, 12 * verdict.line :] & 0xFF).astype(int)
    assert np.abs(greys - QColor(theme).blue()).max() > 200


def test_odd_results_can_be_drawn(application, monkeypatch):
    faults = []
    monkeypatch.setattr(sys, "excepthook", lambda *fault: faults.append(fault))
    bare = {"label": "<b>" * 500, "confidence": -5.0, "probabilities": [], "true_label": "", "true_snr": [1]}
    for results in ([], [result("noise")], [bare], [result(rank=3)], [result(classes=["a"] * 999, offset=1e29)]):
        assert pixels(shown(results).widget).any()
    assert faults == []


def test_a_burst_between_redraws_reaches_the_timeline_and_silence_ends_it():
    state = DisplayState(redraw_interval=1, history=10)
    for label in ("noise", "OOK", "noise"):
        state.add(result(label))
    snapshots = [state.tick() for _ in range(5)]
    assert [labels(tick) for tick in snapshots[-1].timeline] == [["OOK"], ["noise"], ["noise"], ["noise"], []]
    assert [snapshot.stale for snapshot in snapshots] == [False] * 4 + [True]


def test_a_weaker_signal_stays_until_a_report_lacks_it():
    state, counts = DisplayState(1, 10), []
    for rank in (0, 1, 0, 1, 0, 0):
        state.add(result(rank=rank))
        counts.append(len(state.tick().signals))
    assert counts == [1, 2, 2, 2, 2, 1]


def test_the_state_is_bounded():
    state = DisplayState(1, 10)
    for index in range(500):
        state.add(result(true_label=str(index)))
    for rank in range(500):
        state.add(result(rank=rank))
        snapshot = state.tick()
    assert (len(snapshot.timeline), len(snapshot.signals), snapshot.scored) == (10, MAX_SIGNALS, 500)
    assert len(snapshot.confusion) < MAX_MATRIX_LABELS


def test_qt_is_loaded_only_for_a_display_and_its_absence_is_explained():
    script = "import sys; from gnuradio import abrnet; assert 'PyQt5' not in sys.modules; abrnet.display()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "set Generate Options to QT GUI" in done.stderr
