"""Play a generated band through the classifier and the display, and save a picture of the display."""

import argparse
import time
from pathlib import Path

import numpy as np
from gnuradio import abrnet, blocks, gr
from PyQt5.QtGui import QColor, QFont, QPalette
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication

from abrnet.dsp import Samples
from abrnet.synth.busy_band import CENTER_FREQ, EMITTERS, SAMPLE_RATE, busy_band, crowd

HISTORY = 10  # seconds
PLAYED = 13.2  # seconds, by when the waterfall is full and most of the emitters are on the air


class _Player(gr.sync_block):
    """Pauses after its samples. An end of the stream would end every transmission."""

    def __init__(self, samples: Samples) -> None:
        gr.sync_block.__init__(self, name="player", in_sig=None, out_sig=[np.complex64])
        self._samples = samples

    def work(self, input_items: list[Samples], output_items: list[Samples]) -> int:
        samples = self._samples[self.nitems_written(0) :][: len(output_items[0])]
        output_items[0][: len(samples)] = samples
        if not len(samples):
            time.sleep(0.05)
        return len(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="such as docs/images/display.png")
    parser.add_argument("--light", action="store_true", help="in a light theme")
    parser.add_argument("--size", type=int, nargs=2, default=(1200, 750), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--crowd", type=int, metavar="N", help="show N steady signals")
    args = parser.parse_args()

    application = QApplication(["screenshot", "-platform", "offscreen", "-style", "fusion"])
    application.setFont(QFont(application.font().family(), 10))
    if not args.light:
        palette = QPalette(QColor("#2b2f36"))
        palette.setColor(QPalette.Base, QColor("#12161c"))
        palette.setColor(QPalette.AlternateBase, QColor("#1b2027"))
        palette.setColor(QPalette.Highlight, QColor("#35608f"))
        application.setPalette(palette)
    samples = busy_band(PLAYED, emitters=crowd(args.crowd) if args.crowd else EMITTERS)
    graph, throttle, source = gr.top_block(), blocks.throttle(gr.sizeof_gr_complex, SAMPLE_RATE), _Player(samples)
    classifier = abrnet.classifier(sample_rate=SAMPLE_RATE, center_freq=CENTER_FREQ)
    display = abrnet.waterfall_display(history=HISTORY)
    graph.connect(source, throttle, classifier)
    graph.connect(throttle, display)
    graph.msg_connect(classifier, "signals", display, "in")
    widget = display.widget
    widget.resize(*args.size)
    widget.show()
    graph.start()
    while not ((tunings := widget.snapshot.tunings) and tunings[-1].end - tunings[-1].start >= PLAYED - 0.3):
        QTest.qWait(20)
    QTest.qWait(600)  # for the list
    saved = widget.grab().save(str(args.picture))
    graph.stop()
    graph.wait()
    if not saved:
        parser.error(f"{args.picture} cannot be written")


if __name__ == "__main__":
    main()
