"""A read-only table that asks for just the cells in view, so that a million rows cost nothing."""

import math
from collections.abc import Callable, Container, Sequence
from html import escape
from typing import Any

from PySide6 import QtCore
from PySide6.QtCore import QAbstractTableModel, QEvent, QItemSelectionModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView

Place = QModelIndex | QtCore.QPersistentModelIndex
ROOT = QModelIndex()
# Looked up once: `data` is called for seven roles of every cell, on every paint.
DISPLAY, ALIGNMENT = Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.TextAlignmentRole.value
TIP = Qt.ItemDataRole.ToolTipRole.value
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
MEASURED_COLUMNS = 24
HEADER_LENGTH = 26


def format_number(value: float | None, digits: int = 6) -> str:
    return "" if value is None or math.isnan(value) else f"{value + 0.0:.{digits}g}"


def _shortened(header: str) -> str:
    """Qt would shorten a header of two lines as if it were one."""
    half, lines = HEADER_LENGTH // 2, header.split("\n")
    return "\n".join(line if len(line) <= 2 * half else f"{line[:half]}…{line[-half:]}" for line in lines)


class Cells(QAbstractTableModel):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.headers: Sequence[str] = ()
        self.rows = 0
        self.words: Container[int] = ()  # Columns set to the left.
        self.text: Callable[[int, int], str] = lambda row, column: ""
        self.extras: dict[int, Callable[[int, int], object]] = {}  # By role.
        self.row_name: Callable[[int], str] = str

    def rowCount(self, parent: Place = ROOT) -> int:
        return self.rows

    def columnCount(self, parent: Place = ROOT) -> int:
        return len(self.headers)

    def data(self, index: Place, role: int = DISPLAY) -> Any:
        if role == DISPLAY:
            return self.text(index.row(), index.column())
        if role == ALIGNMENT:
            return LEFT if index.column() in self.words else RIGHT
        return self.extras[role](index.row(), index.column()) if role in self.extras else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        if role not in (DISPLAY, ALIGNMENT, TIP) or not 0 <= section < (
            len(self.headers) if across else self.rows
        ):
            return None
        if role == TIP:
            long = across and _shortened(self.headers[section]) != self.headers[section]
            return f"<p>{escape(self.headers[section])}</p>" if long else None
        if role == ALIGNMENT:
            return LEFT if across and section in self.words else RIGHT
        return _shortened(self.headers[section]) if across else self.row_name(section)


class Grid(QTableView):
    copy_wanted = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.cells = Cells(self)
        self.setModel(self.cells)
        # Given the real selection, the header would visit every selected row each time it is painted.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.cells, self))
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().hide()
        self.verticalScrollBar().valueChanged.connect(self._widen)

    def fill(
        self, headers: Sequence[str], rows: int, text: Callable[[int, int], str], words: Container[int] = ()
    ) -> None:
        """Under the same headers, the scrolling, selection and column widths are kept."""
        cells = self.cells
        if headers != cells.headers:
            cells.beginResetModel()
            cells.headers, cells.rows, cells.text, cells.words = headers, rows, text, words
            cells.endResetModel()
            self.fit_columns()
            return
        if rows < cells.rows:
            cells.beginRemoveRows(ROOT, rows, cells.rows - 1)
            cells.rows = rows
            cells.endRemoveRows()
        cells.text, cells.words = text, words
        if rows > cells.rows:
            cells.beginInsertRows(ROOT, cells.rows, rows - 1)
            cells.rows = rows
            cells.endInsertRows()
        self._widen()
        self.viewport().update()

    def fill_with(self, headers: Sequence[str], rows: Sequence[Sequence[str]], words: Container[int]) -> None:
        self.fill(headers, len(rows), lambda row, column: rows[row][column], words)

    def fit_columns(self, widen_only: bool = False) -> None:
        cells, metrics = self.cells, self.fontMetrics()
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 5)
        if not widen_only:
            self.horizontalHeader().setDefaultSectionSize(9 * metrics.height())
        top = max(self.rowAt(0), 0)
        sample = range(top, min(top + 2 + self.height() // metrics.height(), cells.rows))
        for column, header in enumerate(cells.headers[:MEASURED_COLUMNS]):
            texts = {*_shortened(header).splitlines(), *(cells.text(row, column)[:80] for row in sample)}
            width = min(max(map(metrics.horizontalAdvance, texts), default=0) + 19, 16 * metrics.height())
            if not widen_only or width > self.columnWidth(column):
                self.setColumnWidth(column, width)

    def _widen(self) -> None:
        """To suit the rows in view: a number cut short could lose its exponent."""
        self.fit_columns(widen_only=True)

    def go_to(self, row: int) -> None:
        """Select a row and bring it into view, without scrolling sideways."""
        if row != self.currentIndex().row() or not self.selectionModel().hasSelection():
            sideways = self.horizontalScrollBar().value()
            self.setCurrentIndex(self.cells.index(row, 0))
            self.horizontalScrollBar().setValue(sideways)

    def selected_rows(self) -> list[range]:
        parts = self.selectionModel().selection().toList()
        return [range(part.top(), part.bottom() + 1) for part in parts]

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self._align_top()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._align_top()

    def _align_top(self) -> None:
        """At the end of the table, Qt would align the last row with the bottom and cut the top one."""
        header = self.verticalHeader()
        if cut := header.offset() % header.defaultSectionSize():
            header.setOffset(header.offset() - cut + header.defaultSectionSize())
            self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_wanted.emit()
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self.fit_columns()
