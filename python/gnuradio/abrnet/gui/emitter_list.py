"""The list of emitters."""

from PyQt5.QtCore import QModelIndex, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent, QStandardItem, QStandardItemModel
from PyQt5.QtWidgets import QHeaderView, QTreeView

from abrnet.labels import UNKNOWN
from abrnet.presentation import band_texts, label_text, parameter_texts
from abrnet.survey.transmission import FRACTION, HERTZ

from .emitters import Listed
from .panes import LEFT, RIGHT, colour_of

# Each heading, and a text as wide as its widest cell.
COLUMNS = {
    "Frequency": "1090.0001 MHz",
    "Label": "unknown (QAM)",
    "Symbol rate": "19.99 kBd",
    "Last heard": "59 min ago",
    "Count": "99,999",
    "Width": "12.5 kHz",
    "SNR": "-10.0 dB",
}
LABEL = 1
SORT_KEY, EMITTER = Qt.UserRole, Qt.UserRole + 1


class EmitterList(QTreeView):
    """Qt paints and sorts it, so Python's only work is on the cells that change."""

    chosen = pyqtSignal(object)  # an emitter's id, or None

    def __init__(self) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self._model = QStandardItemModel(0, len(COLUMNS), self)
        self._model.setHorizontalHeaderLabels(COLUMNS)
        self._model.setSortRole(SORT_KEY)
        self._listing: dict[int, Listed] = {}
        self._items: dict[int, list[QStandardItem]] = {}
        self._cells: dict[int, list[tuple[str, float | str]]] = {}
        self.setModel(self._model)
        self.setEditTriggers(QTreeView.NoEditTriggers)
        self.setAutoScroll(False)
        self.setSortingEnabled(True)
        self.sortByColumn(0, Qt.AscendingOrder)
        line = self.fontMetrics().height()
        self.setMinimumSize(14 * line, 6 * line)
        self.header().setSectionResizeMode(QHeaderView.Interactive)
        for column, texts in enumerate(COLUMNS.items()):
            self._model.horizontalHeaderItem(column).setTextAlignment(LEFT if column == LABEL else RIGHT)
            room = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.setColumnWidth(column, room + (2 * line if column == LABEL else line * 3 // 4))

    def show_listing(self, listing: dict[int, Listed], chosen: int | None) -> None:
        if listing is not self._listing:
            self._listing = listing
            for emitter in self._items.keys() - listing.keys():
                self._model.removeRow(self._items.pop(emitter)[0].row())
                del self._cells[emitter]
            for emitter, listed in listing.items():
                self._show(emitter, listed)
            self._model.sort(self.header().sortIndicatorSection(), self.header().sortIndicatorOrder())
        if chosen not in self._items:
            self.clearSelection()
        elif not self.selectionModel().isSelected(index := self._items[chosen][0].index()):
            self.setCurrentIndex(index)
            self.scrollTo(index)

    def _show(self, emitter: int, listed: Listed) -> None:
        if emitter not in self._items:
            self._items[emitter] = [QStandardItem() for _ in COLUMNS]
            for column, item in enumerate(self._items[emitter]):
                item.setTextAlignment(LEFT if column == LABEL else RIGHT)
                item.setData(emitter, EMITTER)
            self._model.appendRow(self._items[emitter])
        old, new = self._cells.get(emitter), _cells(listed)
        self._cells[emitter] = new
        for column, (item, (text, key)) in enumerate(zip(self._items[emitter], new, strict=True)):
            if not old or old[column][0] != text:
                item.setText(text)
                item.setData(key, SORT_KEY)
                if column == LABEL:
                    item.setData(colour_of(_known(listed)), Qt.DecorationRole)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click on the chosen row lets it go."""
        index: QModelIndex = self.indexAt(event.pos())
        if event.button() == Qt.LeftButton:
            self.chosen.emit(None if self.selectionModel().isSelected(index) else index.data(EMITTER))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        if event.key() == Qt.Key_Escape:
            self.chosen.emit(None)
        elif self.currentIndex().row() != before or event.key() in (Qt.Key_Space, Qt.Key_Return):
            self.scrollTo(self.currentIndex())
            self.chosen.emit(self.currentIndex().data(EMITTER))


def _known(listed: Listed) -> dict:
    """The row as a result would have it: with no key for what is not known."""
    row = {key: value for key, value in listed.row.items() if value is not None}
    if row["family"] == UNKNOWN:
        del row["family"]
    if row["frequency_unit"] != HERTZ:
        row["offset"] = row.pop("frequency")
    return row


def _cells(listed: Listed) -> list[tuple[str, float | str]]:
    """The text of each column, and what it is sorted by."""
    row, in_hertz = _known(listed), listed.row["frequency_unit"] != FRACTION
    place, width, snr = band_texts(row, in_hertz)
    if "frequency" in row and row["frequency"] >= 1e6:
        place = f"{row['frequency'] / 1e6:.4f} MHz"  # the points line up
    silence = listed.silent_for or 0.0
    return [
        (place, float(listed.row["frequency"])),
        (label_text(row), label_text(row)),
        (parameter_texts(row, in_hertz)[0], float(row.get("symbol_rate", 0))),
        (_ago(silence), silence if silence >= 2 else 0.0),
        (f"{row['transmissions']:,}", float(row["transmissions"])),
        (width, float(row["bandwidth"])),
        (snr, float(row.get("snr_db", 0))),
    ]


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return "now"
