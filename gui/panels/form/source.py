"""Which table is open, which of its rows the fit uses, and what to look at if it is an example."""

from solvers.core.phrases import counted

from ...state.files import Files
from ...state.workspace import Workspace
from ...widgets import Elided, Field, Fold, Text, button, column, explain, heading, row
from ..panel import Panel


class SourcePanel(Panel):
    def __init__(self, files: Files) -> None:
        super().__init__(space := files.workspace)
        self.name, self.rows = Elided(kind="strong"), Text(tone="muted")
        opener = button(
            "Open…", files.open_dialog, "Open a table or a project. Dropping one here also works."
        )
        hint, tip = (
            'such as dose > 0 & sex == "F"',
            "Only rows that meet this condition are fitted and drawn.",
        )
        self.where = Field("Row filter", hint, lambda text: space.edit(where=text), tip)
        self.filter = Fold("Filter the rows", column(self.where))
        self.setLayout(column(heading("Data"), row(self.name, opener), self.rows, self.filter, spacing=2))

    def refresh(self) -> None:
        table, where = self.workspace.table, self.workspace.spec.where
        if where != self.where.text() and not self.where.hasFocus():
            self.filter.set_open(bool(where))  # Nothing that leaves rows out stays out of sight.
        self.where.display(where)
        self.filter.setVisible(table is not None)
        self.name.say(table.name if table else "No table")
        explain(self.name, str(table.path or table.name) if table else "")
        self.rows.say(self._rows(*table.frame.shape) if table else "Open, drop or paste one to fit a model.")

    def _rows(self, rows: int, columns: int) -> str:
        problem = self.workspace.problem
        if problem is None or problem.rows is None or self.workspace.error:
            return f"{counted(rows, 'row')}, {counted(columns, 'column')}"
        excluded, dropped = len(problem.spec.exclude), problem.rows_dropped
        filtered = rows - len(problem.rows) - excluded - dropped if problem.spec.where else 0
        counts = {"filtered out": filtered, "excluded": excluded, "dropped": dropped}
        unused = ", ".join(f"{count:,} {why}" for why, count in counts.items() if count > 0)
        return f"{counted(len(problem.rows), 'row')} used, {unused or 'none dropped'}"


class LessonPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.document_changed)
        self.heading, self.text, self.credit = heading("About this example"), Text(), Text(tone="muted")
        self.setLayout(column(self.heading, self.text, self.credit, spacing=3))

    def refresh(self) -> None:
        lesson, example = self.workspace.document.lesson, self.workspace.document.example
        self.heading.setVisible(lesson is not None)
        self.text.say(lesson.description if lesson else "")
        self.credit.say(
            f"Data: {example.credit}." if example and example.credit else ""
        )  # Under any formula.
