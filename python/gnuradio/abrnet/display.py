"""The block that shows results in a Qt GUI."""

import pmt

from abrnet.errors import SettingError
from abrnet.io.messages import Result

from .gui.state import DisplayState
from .result_consumer import ResultConsumer

SELECTED = pmt.intern("selected")
SEARCH = pmt.to_pmt({"offset": None, "bandwidth": None})
_MAX_TICKS = 6000


class display(ResultConsumer):
    """Shows a box for each transmission, a list of emitters, and one signal's probabilities, in `widget`.

    Choosing a box or a row publishes its band on `selected`. `waterfall_display` adds the stream's spectrogram.
    Results that carry `true_label` add the running accuracy and a confusion matrix.

    Parameters
    ----------
    title
        The text above the display.
    update_time
        Seconds between redraws.
    history
        Seconds on the waterfall or the timeline.
    """

    def __init__(self, title: str = "", update_time: float = 0.1, history: float = 30.0) -> None:
        # Imported here so that flowgraphs without a GUI never load Qt.
        from PyQt5.QtWidgets import QApplication

        from .gui.widget import DisplayWidget

        if not 0.02 <= update_time <= history <= _MAX_TICKS * update_time:
            raise SettingError(f"update_time must be at least 0.02 s, and history 1 to {_MAX_TICKS} times as long")
        if QApplication.instance() is None:
            raise SettingError("the display needs a QApplication: in GRC, set Generate Options to QT GUI")
        super().__init__("display")
        self.state = DisplayState(update_time, history)
        self.widget = DisplayWidget(self.state, title, update_time, self._publish_band)
        self.message_port_register_out(SELECTED)

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        self.state.add(result)

    def _publish_band(self, band: dict[str, float] | None) -> None:
        """With no band, the classifier is told to search again."""
        self.message_port_pub(SELECTED, pmt.to_pmt(band) if band else SEARCH)
        if band and "offset" in band:
            # The Xlating filter takes a pair with any key, or a dictionary with `freq`. A classifier would read
            # `freq` as the radio's tuning, and this pair means the same to both.
            self.message_port_pub(SELECTED, pmt.cons(pmt.intern("offset"), pmt.from_double(band["offset"])))
