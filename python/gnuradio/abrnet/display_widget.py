"""The display's Qt widget."""

from PyQt5.QtCore import QSize, QTimer
from PyQt5.QtGui import QMouseEvent, QShowEvent
from PyQt5.QtWidgets import QGroupBox, QHBoxLayout, QScrollArea, QVBoxLayout

from .display_panes import Confusion, Probabilities, Signals, Timeline, Verdict
from .display_state import DisplayState


class DisplayWidget(QGroupBox):
    """Redraws from a timer, so that the rate of results makes no difference to Qt's thread."""

    def __init__(self, state: DisplayState, title: str, redraw_interval: float) -> None:
        super().__init__(title.replace("&", "&&"))
        self._state = state
        self.verdict, self.signals, self.probabilities = Verdict(), Signals(), Probabilities()
        self.confusion, self.timeline = Confusion(), Timeline(state.ticks, state.history)
        self.confusion.setToolTip("Double-click to start counting again")
        charts = QHBoxLayout()
        charts.addWidget(self.probabilities, 1)
        charts.addWidget(self.confusion, 1)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(self.verdict)
        layout.addWidget(self.signals)
        layout.addLayout(charts, 1)
        layout.addWidget(self.timeline)
        self.signals.hide()
        self.confusion.hide()
        self.setMinimumWidth(34 * self.verdict.line)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(round(1000 * redraw_interval))

    def redraw(self) -> None:
        snapshot = self._state.tick()
        # The table keeps room for every signal on the timeline, or the layout would jump as they come and go.
        rows = max(map(len, snapshot.timeline))
        self.signals.setVisible(rows > 1)
        self.signals.setFixedHeight(round((rows + 1) * self.signals.row_height()))
        self.confusion.setVisible(snapshot.scored > 0)
        for pane in (self.verdict, self.signals, self.probabilities, self.confusion, self.timeline):
            pane.snapshot = snapshot
            pane.update()

    def sizeHint(self) -> QSize:
        return QSize(40 * self.verdict.line, 32 * self.verdict.line)

    def showEvent(self, event: QShowEvent) -> None:
        # GRC's window opens small and scrolls, which would leave the display out of sight.
        window = self.window()
        if (area := window.findChild(QScrollArea)) and area.widget() and not event.spontaneous():
            wanted = area.widget().sizeHint() + QSize(2, 2) * self.verdict.line
            window.resize(window.size().expandedTo(wanted.boundedTo(self.screen().availableSize())))

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self._state.reset_score()
