"""How a table was read, and the means to overrule it: a form, and a dialog that shows the file's lines."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFontDatabase
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLabel, QWidget

from datasets import DECIMALS, KINDS, SEPARATORS, Preview, Reading, Table, preview

from ..state.jobs import report
from ..state.workspace import Workspace
from ..tasks import task
from ..widgets import Choice, Field, Grid, Text, button, column, holder, row
from ..widgets.style import blend

ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "shift-jis", "gb18030")
SETTINGS: dict[str, tuple[str, dict[str, object]]] = {
    "sheet": ("Sheet", {}),
    "separator": ("Separator", {**SEPARATORS}),
    "decimal": ("Decimal mark", {**DECIMALS}),
    "header_row": ("Header", {"none": 0} | {f"line {line}": line for line in range(1, 51)}),
    "encoding": ("Encoding", {name: name for name in ENCODINGS}),
    "date_order": ("Dates", {"day first": "dmy", "month first": "mdy", "year first": "ymd"}),
    "century_from": ("Two-digit years", {f"from {year}": year for year in (1900, 1930, 1950, 1969, 2000)}),
    "stack": ("Stack replicates against", {}),
}
ACROSS = 4
LINES = dict.fromkeys(("header_row", "block", "first_line", "last_line"))  # The overrides that name lines.
CLICKS = {
    "the header": "header_row",
    "the first line of data": "first_line",
    "the last line of data": "last_line",
    "part of the block to read": "block",
}


class ReadingForm(QWidget):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.reading = Reading()
        self._table: Table | None = None
        self.choices = {
            name: Choice(title, (), partial(self._choose, name)) for name, (title, _) in SETTINGS.items()
        }
        self.column, self.kind = Choice("Column"), Choice("Its type", (), self._overrule_kind)
        self.missing = Field("Codes for no value", "such as -9999", self._overrule_missing)
        self._cells = {
            control: holder(column(Text(control.accessibleName(), tone="muted"), control, spacing=1))
            for control in (*self.choices.values(), self.missing, self.column, self.kind)
        }
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        for place in range(ACROSS):
            self._grid.setColumnStretch(place, 1)
        self.column.currentIndexChanged.connect(self._show_kind)
        self.display(None)

    def display(
        self, table: Table | None, reading: Reading | None = None, sheets: tuple[str, ...] = ()
    ) -> None:
        """A table's reading or, with no table, one that is yet to be tried."""
        self._table, self.reading = table, table.reading if table else reading or Reading()
        sheets = table.sheets if table else sheets
        self.missing.display(" ".join(self.reading.missing))
        for name, choice in self.choices.items():
            offered = {sheet: sheet for sheet in sheets} if name == "sheet" else SETTINGS[name][1]
            if name == "stack" and table and not self.reading.stack:
                offered = {each: each for each in list(table.summary)[:100]}
            labels = {value: label for label, value in offered.items()}
            asked, found = getattr(self.reading, name), table and getattr(table.detected, name)
            if asked is not None:
                labels.setdefault(asked, str(asked))
            unknown = asked is not None or found is None
            automatic = "detect" if unknown else f"{labels.get(found, found)} (found)"
            automatic = "do not stack" if name == "stack" else automatic
            choice.offer([(automatic, None), *((label, value) for value, label in labels.items())])
            choice.display(asked)
        chosen = self.column.currentIndex()
        self.column.offer((name, name) for name in (table.summary if table else ()))
        self.column.setCurrentIndex(max(min(chosen, self.column.count() - 1), 0))
        self._show_kind()
        unused = [] if sheets else [self.choices["sheet"]]
        if table and table.sheets and not table.detected.encoding:  # A workbook.
            unused += [self.choices["separator"], self.choices["encoding"]]
        unused += [] if table else [self.column, self.kind]
        for place, control in enumerate(sorted(self._cells, key=lambda control: control in unused)):
            self._grid.addWidget(self._cells[control], *divmod(place, ACROSS))
            self._cells[control].setVisible(control not in unused)

    def _show_kind(self) -> None:
        name = self.column.currentData()
        if self._table and name in self._table.summary:
            asked = self.reading.types.get(name)
            automatic = "detect" if asked else f"{self._table.summary[name].kind} (found)"
            self.kind.offer([(automatic, None), *((kind, kind) for kind in KINDS)])
            self.kind.display(asked)

    def overrule(self, **changes: Any) -> None:
        if replace(self.reading, **changes) != self.reading:
            if changes.keys() & {"sheet", "separator", "header_row", "block"}:
                changes["types"] = {}  # They name columns that may be about to go.
            self.reading = replace(self.reading, **changes)
            self.changed.emit(self.reading)

    def _choose(self, name: str, value: object) -> None:
        self.overrule(**(LINES if name == "sheet" else {}) | {name: value})

    def _overrule_missing(self, codes: str) -> None:
        self.overrule(missing=tuple(codes.split()))

    def _overrule_kind(self, kind: str | None) -> None:
        types = {**self.reading.types, self.column.currentData(): kind}
        self.overrule(types={name: kind for name, kind in types.items() if kind})


class ReadingDialog(QDialog):
    """The lines of a file or a paste, coloured by what is made of them. A click on one corrects that."""

    settled = Signal(object)

    def __init__(
        self, parent: QWidget, workspace: Workspace, origin: Path | str, reading: Reading, reason: str
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("How the table is read")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._origin, self._shown = workspace, origin, Preview({})
        self._numbers: list[int] = []  # The line in each row of the grid; 0 where lines are left out.
        self.form, self.status = ReadingForm(), Text(reason, tone="warning")
        self.click = Choice("A click makes a line", CLICKS.items(), snug=True)
        self.lines = Grid("The file's lines")
        self.lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.lines.setAlternatingRowColors(False)
        self.lines.horizontalHeader().setStretchLastSection(True)
        self.lines.cells.extras = {Qt.ItemDataRole.BackgroundRole.value: self._colour}
        for signal in (self.lines.clicked, self.lines.activated):
            signal.connect(lambda index: self._mark(self._numbers[index.row()]))
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        reset = button("Detect the lines again", lambda: self.form.overrule(**LINES), kind="link")
        tools = row(QLabel("A click makes a line"), self.click, None, reset)
        self.setLayout(column(self.status, self.form, tools, self.lines, buttons, margin=14, spacing=10))
        self.resize(860, 600)
        self.accepted.connect(lambda: self.settled.emit(self.form.reading))
        self.finished.connect(lambda: workspace.jobs.cancel("preview"))
        self.form.changed.connect(self._look)
        self._look(reading)

    @task
    async def _look(self, reading: Reading) -> None:
        self.form.display(None, reading, self._shown.sheets)
        read = partial(preview, self._origin, reading, report)
        shown = await self._workspace.work(
            "preview", read, "Reading the lines", failed=lambda error: self.status.say(str(error))
        )
        if self._numbers or shown.problem:
            rows = shown.rows
            self.status.say(shown.problem or f"The data are on lines {rows.start:,} to {rows.stop - 1:,}.")
        is_first, self._shown, self._numbers = not self._numbers, shown, []
        for number in shown.lines:
            self._numbers += [number] if number == 1 or number - 1 in shown.lines else [0, number]
        self.form.display(None, self.form.reading, shown.sheets)
        texts = {n: (f"{n:,}", self._role(n), line.expandtabs()) for n, line in shown.lines.items()}
        cells = [texts.get(number, ("…", "", "")) for number in self._numbers]
        self.lines.fill_with(["Line", "Read as", "Text"], cells, (1, 2))
        self.lines.clearSelection()
        if is_first and (top := shown.header_row or shown.rows.start) in self._numbers:
            above = self.lines.cells.index(max(self._numbers.index(top) - 6, 0), 0)
            self.lines.scrollTo(above, Grid.ScrollHint.PositionAtTop)

    def _block_of(self, line: int) -> int | None:
        return next((i for i, lines in enumerate(self._shown.blocks, 1) if line in lines), None)

    def _role(self, line: int) -> str:
        if line == self._shown.header_row or line in self._shown.rows:
            return "data" if line in self._shown.rows else "header"
        block = self._block_of(line)
        other = block and self._shown.rows.start not in self._shown.blocks[block - 1]
        return f"block {block}" if other else "skipped"

    def _colour(self, place: int, column: int) -> QColor | None:
        colours, line = self._workspace.theme.colours, self._numbers[place]
        tints = {"header": colours.accent, "data": colours.good, "skipped": colours.muted}
        tint = tints.get(self._role(line), colours.highlight)
        return QColor(blend(tint, colours.base, 0.22)) if line else None

    def _mark(self, line: int) -> None:
        """A line that contradicts an earlier choice replaces it."""
        name, old = self.click.currentData(), self.form.reading
        if name == "block":
            if block := self._block_of(line):
                self.form.overrule(**LINES | {"block": block})
        elif line and name == "header_row":
            self.form.overrule(**LINES | {name: line})
        elif line and name == "first_line":
            header = old.header_row if (old.header_row or 0) < line else None
            last = old.last_line if (old.last_line or 0) >= line else None
            self.form.overrule(header_row=header, first_line=line, last_line=last)
        elif line >= max(self._shown.rows.start, 1):
            self.form.overrule(last_line=line)
