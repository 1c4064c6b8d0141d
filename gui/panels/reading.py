"""The form that shows how a table was read, and overrules it."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QWidget

from datasets import DECIMALS, KINDS, SEPARATORS, Reading, Table

from ..widgets.controls import Choice
from ..widgets.layout import column
from ..widgets.text import Text

ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "shift-jis", "gb18030")
SETTINGS: dict[str, tuple[str, dict[str, object]]] = {
    "sheet": ("Sheet", {}),
    "separator": ("Separator", {**SEPARATORS}),
    "decimal": ("Decimal mark", {**DECIMALS}),
    "header_row": ("Header", {"none": 0} | {f"line {line}": line for line in range(1, 51)}),
    "encoding": ("Encoding", {name: name for name in ENCODINGS}),
    "date_order": ("Dates", {"day first": "dmy", "month first": "mdy", "year first": "ymd"}),
}
ACROSS = 4


class ReadingForm(QWidget):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.reading = Reading()
        self._table: Table | None = None
        self.choices = {name: Choice(title) for name, (title, _) in SETTINGS.items()}
        self.column, self.kind = Choice("Column"), Choice("Its type")
        self._cells: dict[Choice, QWidget] = {}
        for choice in (*self.choices.values(), self.column, self.kind):
            self._cells[choice] = QWidget(self)
            self._cells[choice].setLayout(
                column(Text(choice.accessibleName(), tone="muted"), choice, spacing=1)
            )
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        for name, choice in self.choices.items():
            choice.chosen.connect(partial(self._overrule, name))
        self.column.currentIndexChanged.connect(self._show_kind)
        self.kind.chosen.connect(self._overrule_kind)
        self.display(None)

    def display(self, table: Table | None) -> None:
        self._table, self.reading = table, table.reading if table else Reading()
        sheets = table.sheets if table else ()
        for name, choice in self.choices.items():
            offered = {sheet: sheet for sheet in sheets} if name == "sheet" else SETTINGS[name][1]
            labels = {value: label for label, value in offered.items()}
            asked, found = getattr(self.reading, name), table and getattr(table.detected, name)
            if asked is not None:
                labels.setdefault(asked, str(asked))
            automatic = (
                "detect" if asked is not None or found is None else f"{labels.get(found, found)} (found)"
            )
            choice.offer([(automatic, None), *((label, value) for value, label in labels.items())])
            choice.display(asked)
        chosen = self.column.currentIndex()
        self.column.offer((name, name) for name in (table.summary if table else ()))
        self.column.setCurrentIndex(max(min(chosen, self.column.count() - 1), 0))
        self._show_kind()
        unused = [self.choices[name] for name in (("separator", "encoding") if sheets else ("sheet",))]
        self._arrange(unused if table else [*unused, self.column, self.kind])

    def _arrange(self, unused: list[Choice]) -> None:
        for choice, cell in self._cells.items():
            self._grid.removeWidget(cell)
            cell.setVisible(choice not in unused)
        for place, choice in enumerate(choice for choice in self._cells if choice not in unused):
            self._grid.addWidget(self._cells[choice], *divmod(place, ACROSS))

    def _show_kind(self) -> None:
        name = self.column.currentData()
        if self._table and name in self._table.summary:
            asked = self.reading.types.get(name)
            automatic = "detect" if asked else f"{self._table.summary[name].kind} (found)"
            self.kind.offer([(automatic, None), *((kind, kind) for kind in KINDS)])
            self.kind.display(asked)

    def _overrule(self, name: str, value: object) -> None:
        changes: dict[str, Any] = {name: value}
        if name in ("sheet", "separator", "header_row"):
            changes["types"] = {}  # They name columns that may be about to go.
        if value != getattr(self.reading, name):
            self.reading = replace(self.reading, **changes)
            self.changed.emit(self.reading)

    def _overrule_kind(self, kind: str | None) -> None:
        types = {**self.reading.types, self.column.currentData(): kind}
        self._overrule("types", {name: kind for name, kind in types.items() if kind})


class ReadingDialog(QDialog):
    """For a table that could not be read unaided."""

    settled = Signal(object)

    def __init__(self, parent: QWidget, reason: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("How to read the table")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form = ReadingForm()
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(lambda: self.settled.emit(self.form.reading))
        self.setLayout(column(Text(reason), self.form, buttons, margin=14, spacing=12))
        self.setMinimumWidth(560)
