"""The table itself: how it was read, which rows are excluded, and which are evidence."""

from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont

from datasets import ColumnSummary, Table
from solvers.core.phrases import counted
from solvers.numerics.arrays import Index

from ...state.files import Files
from ...state.workspace import Workspace
from ...widgets import Elided, Fold, Grid, Text, button, checkbox, column, explain, row
from ...widgets.style import blend
from ..clipboard import Rows, enable_copying
from ..panel import Panel
from ..reading import ReadingDialog, ReadingForm

EXCLUSION_LIMIT = 20_000
NOTICES_SHOWN = 3
EMPTY = "No table is open. Choose File ▸ Open, drop a file on this window, or paste cells from a spreadsheet."


class DataPanel(Panel):
    def __init__(self, workspace: Workspace, files: Files) -> None:
        super().__init__(workspace)
        self._table: Table | None = None
        self._lit: Index = np.empty(0, int)  # Sorted.
        self._filtered = False
        self._excluded: set[int] = set()
        self.size_line, self.notices = Elided(), Text(tone="warning")
        self.form = ReadingForm()
        self.how = Fold("How it was read", column(self.form))
        self.only_lit = checkbox(act=lambda checked: self.refresh())
        tip = "Leave the selected rows out of the fit."
        self.exclude = button("Exclude", lambda: self._exclude(True), tip)
        self.include = button("Include", lambda: self._exclude(False), "Take the selected rows back.")
        self.reload = button("Reload", lambda: files.reread(), "Read the file again, and keep the model.")
        tip = "See which lines were read, and correct that."
        self.show_reading = button("Show the reading…", lambda: self._show_reading(files), tip)
        self.grid = Grid("Data")
        enable_copying(workspace, self.grid, self._values)
        self.grid.verticalHeader().show()
        self.grid.cells.row_name = lambda place: str(self._row(place) + 1)
        role = Qt.ItemDataRole
        self.grid.cells.extras = {
            role.BackgroundRole.value: self._light,
            role.FontRole.value: self._strike,
            role.ForegroundRole.value: self._fade,
        }
        top = row(self.size_line, self.only_lit, self.exclude, self.include, self.show_reading, self.reload)
        self.setLayout(column(top, self.how, self.notices, self.grid, margin=6, spacing=3))
        workspace.table_changed.connect(self.refresh)  # Even out of sight, to let go of the old table.
        self.form.changed.connect(files.reread)
        self.grid.selectionModel().selectionChanged.connect(self._enable)
        self.grid.activated.connect(lambda index: workspace.toggle_row(self._row(index.row())))
        self.grid.horizontalHeader().sectionClicked.connect(self._ask_about_column)

    def refresh(self) -> None:
        space = self.workspace
        table, evidence = space.table, space.evidence if space.current else None
        lit = np.sort(evidence.rows) if evidence and evidence.rows is not None else np.empty(0, int)
        filtered = self.only_lit.isChecked() and len(lit) > 0
        other_table, other_marks = table is not self._table, not np.array_equal(lit, self._lit)
        overruled_in_vain = table and table.reading != self.form.reading and not space.jobs.busy("load")
        if other_table or overruled_in_vain:
            self.form.display(table)
        other_rows = other_table or filtered != self._filtered or (filtered and other_marks)
        if other_rows:
            self.grid.fill_with([], [], ())
        self._table, self._lit, self._filtered = table, lit, filtered
        self._excluded = set(space.spec.exclude)
        if table and (other_rows or other_marks):
            self._fill(table)
        self._describe(table)
        self._enable()
        self.grid.viewport().update()

    def _fill(self, table: Table) -> None:
        frame, about = table.frame, list(table.summary.values())
        values = cache(lambda place: frame.iloc[:, place].array)
        headers = [f"{name}\n{_kind(summary)}" for name, summary in table.summary.items()]
        words = {place for place, summary in enumerate(about) if summary.kind != "number"}
        count = len(self._lit) if self._filtered else len(frame)
        self.grid.fill(headers, count, lambda row, column: _cell(values(column)[self._row(row)]), words)
        if len(self._lit) and not self._filtered:
            above = self.grid.cells.index(max(int(self._lit[0]) - 2, 0), 0)
            self.grid.scrollTo(above, Grid.ScrollHint.PositionAtTop)

    def _describe(self, table: Table | None) -> None:
        self.how.setVisible(table is not None)
        self.only_lit.setText(f"Only the {counted(len(self._lit), 'marked row')}")
        self.only_lit.setVisible(len(self._lit) > 0)
        if table is None:
            self.size_line.say("")
            self.notices.say(EMPTY)
            return
        size = f"{counted(len(table.frame), 'row')}, {counted(len(table.summary), 'column')}"
        self.size_line.say(size + (f", {len(self._excluded):,} excluded" if self._excluded else ""))
        faults = [summary.fault for summary in table.summary.values() if summary.fault]
        notices = list(dict.fromkeys([*faults, *table.notices]))
        shown, rest = notices[:NOTICES_SHOWN], notices[NOTICES_SHOWN:]
        more = [f"({len(rest)} more: point here to read them.)"] if rest else []
        self.notices.say("\n".join(shown + more))
        explain(self.notices, " ".join(rest[:40]))

    def _enable(self) -> None:
        chosen = self.grid.selectionModel().hasSelection()
        self.exclude.setEnabled(chosen)
        self.include.setEnabled(bool(self._excluded))
        self.include.setText("Include" if chosen else "Include all")
        self.show_reading.setEnabled(bool(self._origin()))
        self.reload.setEnabled(self._table is not None and self._table.path is not None)

    def _origin(self) -> Path | str | None:
        return self.workspace.document.pasted or (self._table.path if self._table else None)

    def _show_reading(self, files: Files) -> None:
        if (table := self._table) and (origin := self._origin()):
            dialog = ReadingDialog(
                self, self.workspace, origin, table.reading, " ".join(table.notices[:NOTICES_SHOWN])
            )
            dialog.settled.connect(
                lambda reading: None if reading == table.reading else files.reread(reading)
            )
            dialog.open()

    def _row(self, place: int) -> int:
        return int(self._lit[place]) if self._filtered else place

    def _values(self, grid: Grid) -> Rows:
        """Whole, where the grid would round numbers and shorten text."""
        assert self._table is not None
        frame, lit, filtered = self._table.frame, self._lit, self._filtered
        return lambda places: frame.iloc[lit[places] if filtered else places]

    def _exclude(self, excluded: bool) -> None:
        space, parts = self.workspace, self.grid.selected_rows()
        if sum(map(len, parts)) + excluded * len(self._excluded) > EXCLUSION_LIMIT:
            space.warned.emit(
                f"That is past the limit of {EXCLUSION_LIMIT:,} rows. Remove them from the file."
            )
        elif parts:
            space.set_excluded(map(self._row, chain(*parts)), excluded)
            self.grid.clearSelection()
        else:
            space.edit(exclude=())

    def _ask_about_column(self, place: int) -> None:
        self.how.set_open(True)
        self.form.column.setCurrentIndex(place)

    def _light(self, place: int, column: int) -> QColor | None:
        colours, row = self.workspace.theme.colours, self._row(place)
        found = self._lit.searchsorted(row)
        lit = found < len(self._lit) and self._lit[found] == row
        return QColor(blend(colours.highlight, colours.base, 0.28)) if lit else None

    def _strike(self, place: int, column: int) -> QFont | None:
        font = self.grid.font()
        font.setStrikeOut(self._row(place) + 1 in self._excluded)
        font.setBold(self._light(place, column) is not None)
        return font

    def _fade(self, place: int, column: int) -> QColor | None:
        return QColor(self.workspace.theme.colours.muted) if self._row(place) + 1 in self._excluded else None


def _kind(summary: ColumnSummary) -> str:
    kind = "⚠ text" if summary.fault else summary.kind
    return f"{kind}, {summary.missing:,} missing" if summary.missing else kind


def _cell(value: object) -> str:
    if value != value:
        return "NA"
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value)[:200].removesuffix(" 00:00:00")
