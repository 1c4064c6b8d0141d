"""Which table is open, and which of its rows the fit uses."""

from solvers.core.phrases import counted

from ...state.files import Files
from ...state.workspace import Workspace
from ...widgets import Elided, Field, Fold, Text, button, column, explain, heading, row
from ..panel import Panel


class SourcePanel(Panel):
    def __init__(self, workspace: Workspace, files: Files) -> None:
        super().__init__(workspace.jobs, workspace.table_changed, workspace.state_changed)
        self._workspace = workspace
        self.name, self.rows = Elided(kind="strong"), Text(tone="muted")
        opener = button(
            "Open…", files.open_dialog, "Open a table or a project. Dropping one here also works."
        )
        self.where = Field("Row filter", 'such as dose > 0 & sex == "F"')
        self.filter = Fold("Filter the rows")
        explain(self.where, "Only rows that meet this condition are fitted and drawn.")
        self.where.entered.connect(lambda text: workspace.edit(where=text))
        self.filter.body.setLayout(column(self.where))
        self.setLayout(column(heading("Data"), row(self.name, opener), self.rows, self.filter, spacing=2))

    def refresh(self) -> None:
        table = self._workspace.table
        where = self._workspace.spec.where
        if where != self.where.text() and not self.where.hasFocus():
            self.filter.set_open(bool(where))  # Nothing that leaves rows out stays out of sight.
        self.where.display(where)
        self.filter.setVisible(table is not None)
        self.name.say(table.name if table else "No table")
        if table and table.path:
            explain(self.name, str(table.path))
        self.rows.say(self._rows() if table else "Open, drop or paste one to fit a model.")

    def _rows(self) -> str:
        frame, problem = self._workspace.frame, self._workspace.problem
        assert frame is not None
        if problem is None or problem.rows is None or self._workspace.error:
            return f"{counted(len(frame), 'row')}, {counted(frame.shape[1], 'column')}"
        excluded = len(problem.spec.exclude)
        parts = [f"{counted(len(problem.rows), 'row')} used"]
        filtered = len(frame) - len(problem.rows) - excluded - problem.rows_dropped
        parts += [f"{filtered:,} filtered out"] if problem.spec.where and filtered > 0 else []
        parts += [f"{excluded:,} excluded"] if excluded else []
        parts += [f"{problem.rows_dropped:,} dropped"] if problem.rows_dropped else []
        return ", ".join(parts) + (", none dropped" if len(parts) == 1 else "")
