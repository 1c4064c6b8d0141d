"""The grouping column; and for each parameter, whether the groups share it and whether it differs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ...state.bench import edits
from ...state.document import Document
from ...state.workspace import Workspace
from ...widgets import Choice, Elided, button, checkbox, clear, column, explain, form, row
from ..panel import Panel

MOST_LISTED = 12


class SharingRow(QWidget):
    def __init__(self, name: str, toggle: Callable[[], None], test: Callable[[], None]) -> None:
        super().__init__()
        self.shared = checkbox("shared")
        self.shared.setAccessibleName(f"Share {name}")
        explain(self.shared, f"One {name} for all the groups, instead of one for each.")
        self.shared.clicked.connect(toggle)
        self.differs = button("Differs?", test, f"Test whether {name} differs between the groups.", "link")
        self.differs.setAccessibleName(f"Does {name} differ?")
        self.setLayout(row(Elided(name), self.shared, self.differs, spacing=10))


class GroupsPanel(Panel):
    """It takes no room unless the table has a column to group by."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.jobs, workspace.document_changed, workspace.run_changed)
        self._workspace = workspace
        self._table: object = None
        self._levels: dict[str, int] = {}
        self.rows: dict[str, SharingRow] = {}
        self.column, self.apart = Choice("Groups"), checkbox("A fit for each level")
        explain(self.column, "A column that tells the groups apart. Each gets its own curve.")
        explain(
            self.apart, "Fit each level on its own, as for the wells of a plate, with a verdict for each."
        )
        self._chooser, self._list, self._body = form(), column(spacing=0), QWidget()
        self._chooser.addRow("Groups", self.column)
        self._body.setLayout(column(self._chooser, self._list, self.apart, spacing=3))
        self.setLayout(column(self._body))
        self._body.hide()
        self.column.chosen.connect(
            lambda name: self._group(name, self._levels.get(name, 0) > edits.MOST_TOGETHER)
        )
        self.apart.clicked.connect(lambda checked: self._group(self.column.currentData(), checked))

    def refresh(self) -> None:
        space, document = self._workspace, self._workspace.document
        if document.table is not self._table:
            self._table, self._levels = document.table, edits.grouping_columns(document)
        chosen, plate, parameters = edits.group(document), edits.plate(document), edits.parameters(document)
        forecast = space.problem.report.forecast if space.problem else None
        used = (*forecast.columns, forecast.response) if forecast else ()
        names = dict.fromkeys([*(name for name in self._levels if name not in used), *filter(None, [chosen])])
        if list(names) != [self.column.itemData(index) for index in range(1, self.column.count())]:
            self.column.offer([("none", ""), *((name, name) for name in names)])
        self.column.display(chosen)
        self._body.setVisible(bool(chosen or (names and document.spec.model not in ("function", "equation"))))
        self.apart.setVisible(bool(chosen))
        self.apart.setEnabled(bool(parameters))
        self.apart.setChecked(plate is not None)
        listed = list(parameters)[:MOST_LISTED] if chosen and not plate else []
        if listed != list(self.rows):
            clear(self._list)
            self.rows = {
                name: SharingRow(name, partial(self._toggle, name), partial(self._test, name))
                for name in listed
            }
            for each in self.rows.values():
                self._list.addWidget(each)
        for name, each in self.rows.items():
            each.shared.setChecked(not parameters[name])

    def _commit(self, document: Document) -> None:
        self._workspace.commit(document, animate=False)
        self._workspace.show_tabs("Fit", *["Estimates"] * (not document.spec.by))

    def _group(self, name: str, apart: bool) -> None:
        self._commit(edits.grouped(self._workspace.document, name, apart))

    def _toggle(self, name: str) -> None:
        if name in edits.parameters(document := self._workspace.document):
            self._commit(edits.toggling(document, name))

    def _test(self, name: str) -> None:
        if name in edits.parameters(document := self._workspace.document):
            self._commit(edits.testing(document, name))
