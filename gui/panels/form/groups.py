"""The grouping column; and for each parameter, whether the groups share it and whether it differs."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

import solvers

from ...state.bench import edits
from ...state.document import Document
from ...state.workspace import Workspace
from ...widgets import Choice, Elided, button, checkbox, clear, column, form, holder, row
from ..panel import Panel

MOST_LISTED = 12
Edit = Callable[[Document, str], Document]


class SharingRow(QWidget):
    def __init__(self, name: str, act: Callable[[Edit, str], None]) -> None:
        super().__init__()
        tip = f"One {name} for all the groups, instead of one for each."
        self.shared = checkbox("shared", lambda _: act(edits.toggling, name), tip, f"Share {name}")
        tip = f"Test whether {name} differs between the groups."
        self.differs = button("Differs?", lambda: act(edits.testing, name), tip, "link")
        self.differs.setAccessibleName(f"Does {name} differ?")
        self.setLayout(row(Elided(name), self.shared, self.differs, spacing=10))


class GroupsPanel(Panel):
    """It takes no room unless the table has a column to group by."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.document_changed, workspace.run_changed)
        self._table: object = None
        self._levels: dict[str, int] = {}
        self.rows: dict[str, SharingRow] = {}
        tip = "A column that tells the groups apart. Each gets its own curve."
        self.column = Choice("Groups", (), lambda name: self._group(self._is_many(name)), tip)
        tip = "Fit each level on its own, as for the wells of a plate, with a verdict for each."
        self.apart, self._list = checkbox("A fit for each level", self._group, tip), column(spacing=0)
        self._body = holder(column(form(self.column), self._list, self.apart, spacing=3))
        self.setLayout(column(self._body))

    def refresh(self) -> None:
        document, problem = self.workspace.document, self.workspace.problem
        if document.table is not self._table:
            self._table, self._levels = document.table, edits.grouping_columns(document)
        chosen, plate, parameters = edits.group(document), edits.plate(document), edits.parameters(document)
        forecast, model = problem and problem.report.forecast, solvers.MODELS.get(document.spec.model)
        used = (*forecast.columns, forecast.response) if forecast else ()
        names = dict.fromkeys([*(name for name in self._levels if name not in used), *filter(None, [chosen])])
        self.column.offer([("none", ""), *((name, name) for name in names)])
        self.column.display(chosen)
        self._body.setVisible(bool(chosen or (names and model and model.needs_data)))
        self.apart.setVisible(bool(chosen))
        self.apart.setEnabled(bool(parameters))
        self.apart.setChecked(plate is not None)
        listed = list(parameters)[:MOST_LISTED] if chosen and not plate else []
        if listed != list(self.rows):
            clear(self._list)
            self.rows = {name: SharingRow(name, self._edit) for name in listed}
            for each in self.rows.values():
                self._list.addWidget(each)
        for name, each in self.rows.items():
            each.shared.setChecked(not parameters[name])

    def _is_many(self, name: str) -> bool:
        return self._levels.get(name, 0) > edits.MOST_TOGETHER

    def _group(self, apart: bool) -> None:
        self._commit(edits.grouped(self.workspace.document, self.column.currentData(), apart))

    def _edit(self, edit: Edit, name: str) -> None:
        if name in edits.parameters(document := self.workspace.document):
            self._commit(edit(document, name))

    def _commit(self, document: Document) -> None:
        self.workspace.commit(document, animate=False)
        self.workspace.show_tabs("Fit", *["Estimates"] * (not document.spec.by))
