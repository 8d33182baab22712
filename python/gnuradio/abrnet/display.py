"""The block that shows results in a Qt GUI."""

import pmt

from abrnet.errors import SettingError
from abrnet.io.messages import Result

from .display_state import DisplayState
from .result_consumer import ResultConsumer

_MAX_TICKS = 6000


class display(ResultConsumer):
    """Shows the current label, the class probabilities, their uncertainty and a timeline in `widget`.

    Several signals get a row each. Results that carry `true_label` add the running accuracy and a confusion matrix.

    Parameters
    ----------
    title
        The text above the display.
    update_time
        Seconds between redraws.
    history
        Seconds on the timeline.
    """

    def __init__(self, title: str = "", update_time: float = 0.1, history: float = 30.0) -> None:
        # Imported here so that flowgraphs without a GUI never load Qt.
        from PyQt5.QtWidgets import QApplication

        from .display_widget import DisplayWidget

        if not 0.02 <= update_time <= history <= _MAX_TICKS * update_time:
            raise SettingError(f"update_time must be at least 0.02 s, and history 1 to {_MAX_TICKS} times as long")
        if QApplication.instance() is None:
            raise SettingError("the display needs a QApplication: in GRC, set Generate Options to QT GUI")
        super().__init__("display")
        self.state = DisplayState(update_time, history)
        self.widget = DisplayWidget(self.state, title, update_time)

    def consume_result(self, result: Result, message: pmt.pmt_base) -> None:
        self.state.add(result)
