import subprocess
import sys

import numpy as np
import pytest
from gnuradio import abrnet, blocks, gr
from gnuradio import filter as filters
from gnuradio.abrnet.gui.emitters import MAX_EMITTERS
from gnuradio.abrnet.gui.history import MAX_BOXES
from gnuradio.abrnet.gui.state import LEAD_SECONDS, MAX_MATRIX_LABELS, DisplayState
from PyQt5.QtCore import QPoint, QPointF, Qt
from PyQt5.QtGui import QColor, QImage, QPalette, QWheelEvent
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from abrnet.presentation import label_colour
from flowgraphs import vector_source, wait_until
from result_messages import Bench, malformed_messages, result
from scenes import noise, qpsk
from survey_messages import CENTRE, RATE, Sent, reports, signals

BAND = [
    Sent("QPSK", -300e3, 100e3, 0, 10, {"symbol_rate": 80e3, "power_db": -10.0}),
    *(Sent("GFSK", 200e3, 20e3, start, 0.5, {"symbol_rate": 9600.0, "deviation": 5e3}) for start in (1, 4, 7)),
    Sent("unknown", 400e3, 50e3, 5, 2, {"family": "QAM", "family_confidence": 0.9}),
]


@pytest.fixture(scope="module")
def application():
    return QApplication.instance() or QApplication(["test", "-platform", "offscreen"])


def shown(results, theme="white", history=10):
    block = abrnet.display("Roof", history=history)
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


def windowed(*arguments, **keys):
    """A result of the every-window setting, which has no band."""
    whole = result(*arguments, **keys)
    return {key: whole[key] for key in whole.keys() - {"rank", "offset", "bandwidth", "snr_db"}}


def table(widget):
    model = widget.emitters.model()
    return [[model.item(row, column).text() for column in range(5)] for row in range(model.rowCount())]


def places(widget):
    """Each box's label, centre and age in the middle, width and length, read back from where it was drawn."""
    waterfall = widget.waterfall
    waterfall.grab()
    plot = waterfall.plot
    return sorted(
        (
            box.result["label"],
            (area.center().x() - plot.center().x()) / plot.width() * RATE,
            area.center().y() / plot.height() * 10,
            (area.width() - 4) / plot.width() * RATE,
            (area.height() - 4) / plot.height() * 10,
        )
        for area, box in waterfall.drawn
    )


def click_row(widget, row):
    view = widget.emitters
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=view.visualRect(view.model().index(row, 0)).center())
    widget.redraw()


def test_the_label_and_bars_are_drawn_to_scale(application):
    widget = shown([windowed("QPSK"), windowed("BPSK", class_variance=[0.0, 0.0])]).widget
    assert area(widget.verdict, "BPSK") > 1000
    assert area(widget.verdict, "QPSK") == 0
    assert area(widget.probabilities, "BPSK") / area(widget.probabilities, "QPSK") == pytest.approx(3, rel=0.1)
    assert area(widget.timeline, "BPSK") > 0
    assert all(part.isHidden() for part in (widget.waterfall, widget.emitters, widget.confusion, widget.warning))


@pytest.mark.parametrize(
    "messages",
    [
        signals(BAND, 10),
        reports(BAND, 10),
        reports(BAND, 10, identities=False),
        sorted(reports(BAND, 10) + signals(BAND, 10), key=lambda sent: sent["sample_start"] + sent["sample_count"]),
    ],
    ids=["signals", "out", "out with no ids", "both"],
)
def test_each_transmission_has_one_box_and_each_emitter_one_row(application, messages):
    widget = shown(messages).widget
    wanted = sorted((sent.label, sent.offset, 10 - sent.start - sent.seconds / 2, *sent[2::2]) for sent in BAND)
    assert [place[0] for place in places(widget)] == [place[0] for place in wanted]
    assert [place[1:] for place in places(widget)] == [pytest.approx(place[1:], rel=0.01) for place in wanted]
    assert table(widget) == [
        ["433.6200 MHz", "QPSK", "80 kBd", "now", "1"],
        ["434.1200 MHz", "GFSK", "9.6 kBd", "now", "3"],
        ["434.3200 MHz", "unknown (QAM)", "", "now", "1"],
    ]
    assert min(area(widget.waterfall, label) for label in ("QPSK", "GFSK", "QAM")) > 200
    assert widget.snapshot.result["label"] == "QPSK"


def test_a_box_follows_the_band_when_ranks_swap(application):
    pair = [Sent("QPSK", -300e3, 50e3, 0, 2), Sent("QPSK", 100e3, 50e3, 0, 2)]
    widget = shown(reports(pair, 1, identities=False) + reports(pair[::-1], 1, start=1, identities=False)).widget
    assert [(round(place[1], -4), round(place[4])) for place in places(widget)] == [(-300e3, 2), (100e3, 2)]


def test_an_emitter_stays_listed_when_its_boxes_have_gone(application):
    widget = shown(signals(BAND[1:2], 5), history=2).widget
    assert (widget.snapshot.boxes, [row[1] for row in table(widget)]) == ([], ["GFSK"])
    click_row(widget, 0)
    assert (widget.snapshot.result["deviation"], widget.snapshot.ended) == (5e3, True)


def test_bursts_and_new_runs_that_count_from_zero_are_shown_in_turn(application):
    later = signals([Sent("OOK", 0, 1e4, 0, 1)], 1, run="b")
    boxes = shown([*signals(BAND[1:2], 2), *later]).widget.snapshot.boxes
    assert [box.result["label"] for box in sorted(boxes, key=lambda box: box.end)] == ["GFSK", "OOK"]
    bursts = shown([result("BPSK"), result("BPSK"), result("BPSK")]).widget
    assert (len(bursts.snapshot.boxes), table(bursts)[0][4]) == (3, "3")


@pytest.mark.parametrize(("steps", "span"), [((100e6, 100.8e6), 1.8e6), ((100e6, 433e6), 1e6)])
def test_the_axis_spans_a_scan_but_not_a_jump_of_the_dial(application, steps, span):
    messages = [sent for index, centre in enumerate(steps) for sent in signals([], 1, start=index, centre=centre)]
    waterfall = shown(messages).widget.waterfall
    assert (waterfall.high - waterfall.low, waterfall.high) == pytest.approx((span, steps[-1] + 0.5e6))


def test_the_wheel_zooms_about_the_pointer(application):
    waterfall = shown(signals(BAND, 1)).widget.waterfall
    point = QPointF(waterfall.plot.left() + waterfall.plot.width() / 5, 20)
    turn = QWheelEvent(point, point, QPoint(), QPoint(0, 120), Qt.NoButton, Qt.ControlModifier, Qt.NoScrollPhase, False)
    application.sendEvent(waterfall, turn)
    assert (waterfall.low - CENTRE, waterfall.high - CENTRE) == pytest.approx((-460e3, 340e3))


def test_a_choice_tunes_a_classifier_and_an_xlating_filter(application):
    block, classifier = abrnet.waterfall_display(history=10), abrnet.classifier(sample_rate=RATE, center_freq=CENTRE)
    graph, widget, xlating = gr.top_block(), block.widget, filters.freq_xlating_fir_filter_ccf(1, [1], 0, RATE)
    throttle = blocks.throttle(gr.sizeof_gr_complex, 1e5)
    graph.connect(blocks.null_source(gr.sizeof_gr_complex), throttle, xlating, blocks.null_sink(gr.sizeof_gr_complex))
    graph.connect(throttle, classifier)
    graph.connect(throttle, block)
    graph.msg_connect(block, "selected", classifier, "command")
    graph.msg_connect(block, "selected", xlating, "freq")
    for message in signals(BAND, 10):
        block.display.state.add(message)
    widget.redraw()
    widget.grab()

    def tuned(offset, bandwidth):
        return (classifier.settings.offset, classifier.settings.bandwidth) == (offset, bandwidth)

    graph.start()
    try:
        click_row(widget, 1)
        wait_until(lambda: tuned(200e3, 20e3) and xlating.center_freq() == 200e3)
        assert (widget.snapshot.result["label"], len(widget.snapshot.chosen_boxes)) == ("GFSK", 3)
        click_row(widget, 1)
        wait_until(lambda: tuned(None, None))
        [middle] = [area.center() for area, box in widget.waterfall.drawn if box.result["label"] == "unknown"]
        QTest.mouseClick(widget.waterfall, Qt.LeftButton, pos=middle.toPoint())
        wait_until(lambda: tuned(400e3, 50e3) and xlating.center_freq() == 400e3)
        widget.redraw()
        assert (widget.snapshot.result["family"], widget.emitters.selectedIndexes()[0].row()) == ("QAM", 2)
        assert classifier.settings.center_freq == CENTRE
    finally:
        graph.stop()
        graph.wait()


def test_an_emitter_outside_the_stream_is_published_by_its_frequency_alone():
    state = DisplayState(1, 10)
    for message in signals(BAND[:1], 10) + signals([], 1, start=10, centre=440e6):
        state.add(message)
    [emitter] = state.tick().emitters
    assert state.choose(emitter) == {"frequency": CENTRE - 300e3}


def test_the_spectrogram_lies_under_its_box(application):
    samples = noise(2_000_000)
    samples[500_000:1_000_000] += qpsk(500_000, 10, 0.25, 20)
    block, graph = abrnet.waterfall_display(history=2), gr.top_block()
    graph.connect(vector_source(samples), block)
    graph.run()
    for message in signals([Sent("QPSK", 250e3, 117e3, 0.5, 0.5)], 2):
        block.display.state.add(message)
    block.widget.setPalette(QPalette(QColor("white")))
    block.widget.redraw()
    block.widget.grab()
    image, [(box, _)] = pixels(block.widget.waterfall), block.widget.waterfall.drawn
    plot = block.widget.waterfall.plot.toRect()
    rows, columns = np.nonzero((image[: plot.bottom(), plot.left() : plot.right()] & 0xFF00) < 0x7000)
    ink = [columns.mean() + plot.left(), rows.mean(), np.ptp(columns), np.ptp(rows)]
    assert ink == pytest.approx([box.center().x(), box.center().y(), box.width(), box.height()], abs=plot.height() / 25)


def test_a_box_waits_for_a_classifier_that_is_behind_the_picture(application):
    block = shown([message for message in signals(BAND[:1], 10) if message["event"] != "end"][:9])
    heard = block.widget.snapshot.tunings[-1]
    block.state.add_spectra(0, round((heard.end - heard.start + 3) * RATE), np.full((8, 1024), 100, np.uint8))
    block.widget.redraw()
    [(_, _, age, _, length)] = places(block.widget)
    assert age - length / 2 == pytest.approx(3 - LEAD_SECONDS, abs=0.1)


def test_clipping_brings_one_warning_with_the_cure_and_then_goes(application):
    widget = shown([result(clipped=0.25), result(start=100)]).widget
    assert not widget.warning.isHidden()
    assert all(words in widget.warning.text() for words in ("25%", "Lower its gain"))
    for _ in range(60):
        widget.redraw()
    assert widget.warning.isHidden()


def test_truth_brings_accuracy_and_a_confusion_matrix(application):
    results = [windowed(label, true_label="BPSK") for label in ("BPSK", "BPSK", "BPSK", "QPSK")]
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
    odd = [result("noise"), bare, result(rank=3), result(classes=["a"] * 999, offset=1e29), result(rx_freq=1e29)]
    odd += [result(sample_rate=rate) for rate in (0.0, -1.0, 1e-300, 1e29)]
    odd += [result(bandwidth=-1.0), result(event="end"), result(start=2**62), bare | {"offset": 0.0, "bandwidth": 0.0}]
    odd += [result(**{key: "x"}) for key in ("clipped", "rolloff", "symbol_rate")] + [result("unknown", family=1)]
    for results in ([], *([one] for one in odd), odd):
        assert pixels(shown(results).widget).any()
    assert faults == []


def test_a_burst_between_redraws_reaches_the_timeline_and_silence_ends_it():
    state = DisplayState(redraw_interval=1, history=10)
    for label in ("noise", "OOK", "noise"):
        state.add(windowed(label))
    snapshots = [state.tick() for _ in range(5)]
    assert [label for label, _ in snapshots[-1].timeline] == ["OOK", "noise", "noise", "noise", None]
    assert [snapshot.stale for snapshot in snapshots] == [False] * 4 + [True]


def test_the_state_is_bounded():
    state = DisplayState(1, 10)
    for index in range(500):
        state.add(windowed(true_label=str(index)))
    for message in signals([Sent("OOK", 400 * (index - 1100), 100, 0, 0.01) for index in range(2200)], 1, centre=0):
        state.add(message)
    snapshot = [state.tick() for _ in range(12)][-1]
    assert (len(snapshot.timeline), len(snapshot.boxes), snapshot.scored) == (10, MAX_BOXES, 500)
    assert MAX_EMITTERS / 2 < len(snapshot.emitters) <= MAX_EMITTERS
    assert len(snapshot.confusion) < MAX_MATRIX_LABELS


def test_qt_is_loaded_only_for_a_display_and_its_absence_is_explained():
    script = "import sys; from gnuradio import abrnet; assert 'PyQt5' not in sys.modules; abrnet.display()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "set Generate Options to QT GUI" in done.stderr
