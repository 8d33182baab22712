"""The display's Qt widget."""

from collections.abc import Callable

from PyQt5.QtCore import QSize, Qt, QTimer
from PyQt5.QtGui import QMouseEvent, QShowEvent
from PyQt5.QtWidgets import QAction, QGroupBox, QHBoxLayout, QLabel, QScrollArea, QSplitter, QVBoxLayout, QWidget

from abrnet.presentation import clipping_warning

from .emitter_list import EmitterList
from .history import Box
from .panes import Confusion, Probabilities, Timeline, Verdict
from .state import DisplayState, Snapshot
from .waterfall import Waterfall


class DisplayWidget(QGroupBox):
    """Redraws from a timer, so that the rate of results makes no difference to Qt's thread."""

    def __init__(
        self,
        state: DisplayState,
        title: str,
        redraw_interval: float,
        publish: Callable[[dict[str, float] | None], None],
    ) -> None:
        super().__init__(title.replace("&", "&&"))
        self._state, self._publish = state, publish
        self._has_choice = False
        self.snapshot = Snapshot()
        self.verdict, self.probabilities, self.confusion = Verdict(), Probabilities(), Confusion()
        self.timeline, self.waterfall = Timeline(state.ticks, state.history), Waterfall(state.history)
        self.emitters = EmitterList()
        self.warning = QLabel()
        self.warning.setWordWrap(True)
        self.warning.setStyleSheet("background: #f2c14e; color: black; padding: 4px")
        self.confusion.setToolTip("Double-click to start counting again")
        self.waterfall.chosen.connect(self.choose)
        self.emitters.chosen.connect(self.choose)
        clear = QAction("Clear the list", self)
        clear.triggered.connect(lambda: state.forget_emitters())
        self.emitters.addAction(clear)
        self.emitters.setContextMenuPolicy(Qt.ActionsContextMenu)
        self._lay_out()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(round(1000 * redraw_interval))

    def _lay_out(self) -> None:
        line, details = self.verdict.line, QWidget()
        charts = QHBoxLayout()
        charts.addWidget(self.probabilities, 1)
        charts.addWidget(self.confusion, 1)
        column = QVBoxLayout(details)
        column.setContentsMargins(line // 4, 0, 0, 0)
        column.addWidget(self.verdict)
        column.addLayout(charts, 1)
        column.addWidget(self.timeline)
        details.setMinimumWidth(18 * line)
        below, whole = QSplitter(Qt.Horizontal), QSplitter(Qt.Vertical)
        for splitter, parts in ((below, (self.emitters, details)), (whole, (self.waterfall, below))):
            for part in parts:
                splitter.addWidget(part)
            splitter.setSizes([300 * line, 200 * line])  # more than there is, so they share it in proportion
        layout = QVBoxLayout(self)
        layout.addWidget(self.warning)
        layout.addWidget(whole, 1)
        for part in (self.warning, self.waterfall, self.emitters, self.confusion):
            part.hide()
        self.setMinimumWidth(34 * line)

    def choose(self, choice: Box | int | None) -> None:
        band = self._state.choose(choice)
        if band or self._has_choice:  # a stray click must not undo the user's own offset and bandwidth
            self._publish(band)
        self._has_choice = band is not None

    def redraw(self) -> None:
        snapshot = self.snapshot = self._state.tick()
        has_band = bool(snapshot.tunings)
        self.timeline.setVisible(not has_band)  # first, or a small window would grow to hold it and the waterfall
        self.waterfall.setVisible(has_band)
        self.emitters.setVisible(has_band)
        self.confusion.setVisible(snapshot.scored > 0)
        self.warning.setVisible(snapshot.clipped is not None)
        if snapshot.clipped is not None:
            self.warning.setText(f"Warning: {clipping_warning(snapshot.clipped)}.")
        self.emitters.show_listing(snapshot.emitters, snapshot.chosen_emitter)
        for pane in (self.verdict, self.probabilities, self.confusion, self.timeline, self.waterfall):
            pane.snapshot = snapshot
            pane.update()

    def sizeHint(self) -> QSize:
        return QSize(72 * self.verdict.line, 42 * self.verdict.line)

    def showEvent(self, event: QShowEvent) -> None:
        # GRC's window opens small and scrolls, which would leave the display out of sight.
        window = self.window()
        if (area := window.findChild(QScrollArea)) and area.widget() and not event.spontaneous():
            wanted = area.widget().sizeHint() + QSize(2, 2) * self.verdict.line
            window.resize(window.size().expandedTo(wanted.boundedTo(self.screen().availableSize())))

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self._state.reset_score()
