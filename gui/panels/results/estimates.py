"""Estimates with their standard errors; and the score, information and correlations at the cursor."""

from solvers.inference import LEVEL, Estimate, Information, information

from ...state.workspace import Workspace
from ...widgets import Choice, Elided, Grid, Text, column, format_number, row
from ..clipboard import enable_copying
from ..panel import Panel

VIEWS = {
    "Estimates": "estimates",
    "Goodness of fit": "statistics",
    "Score and information": "information",
    "Correlations": "correlations",
}


class EstimatesPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace.jobs, workspace.state_changed, workspace.result_changed, workspace.cursor_changed
        )
        self._workspace = workspace
        self._shown: tuple[object, ...] | None = None
        self.view = Choice("What to show", VIEWS.items())
        self.view.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.where, self.note = Elided(tone="muted"), Text(tone="muted")
        self.grid = Grid("Estimates")
        enable_copying(workspace, self.grid)
        self.setLayout(column(row(self.view, self.where), self.grid, self.note, margin=4, spacing=2))
        workspace.table_changed.connect(self.refresh)  # Even out of sight, to let go of the old run.
        self.view.chosen.connect(self.refresh)

    def refresh(self) -> None:
        space, view = self._workspace, self.view.currentData()
        run = space.run if space.current else None
        final = view in ("estimates", "statistics")
        subject = (view, run, id(space.current_result) if final else space.cursor)
        if subject == self._shown:
            return
        if self._shown is None or self._shown[:2] != subject[:2]:
            space.jobs.cancel("information")
            self._fill([], [], "", "")
        self._shown = subject
        if final:
            self._show_result(view)
        elif run is not None and "derivatives" not in run.problem.objective.offers:
            self._fill([], [], "", "This objective has kinks, so it has no score or information.")
        elif run is not None:
            cursor = space.cursor
            space.jobs.submit(
                "information",
                lambda job: information(run.problem, run.trace.points[cursor]),
                lambda found: self._show_information(run.problem.names, found, cursor),
                queue=True,
            )

    def _show_result(self, view: str) -> None:
        if (result := self._workspace.current_result) is None:
            self._fill([], [], "", "The estimates appear when a run has ended.")
            return
        inference = result.inference
        where = "at the optimum" if result.verdict == "converged" else "at the last iterate"
        if view == "statistics":
            rows = [[name, format_number(value, 7)] for name, value in inference.statistics.items()]
            self._fill(["measure", "value"], rows, where, "" if rows else "This model has no such measures.")
            return
        tests = ["std. error", f"{LEVEL:.0%} interval", inference.statistic_name, "p"]
        headers = ["parameter", "estimate", *([""] if inference.withheld else tests)]
        self._fill(headers, [_cells(estimate) for estimate in inference.estimates], where, inference.withheld)

    def _show_information(self, names: tuple[str, ...], found: Information, cursor: int) -> None:
        scored = self.view.currentData() == "information"

        def text(row: int, column: int) -> str:
            if column == 0:
                return names[row]
            if not scored:
                return format_number(found.correlations[row, column - 1], 3) or "–"
            return format_number(found.score[row] if column == 1 else found.matrix[row, column - 2], 5) or "–"

        self.grid.fill(["", *(["score"] if scored else []), *names], len(names), text, words={0})
        self.where.say(f"at iterate {cursor:,}")

    def _fill(self, headers: list[str], rows: list[list[str]], where: str, note: str) -> None:
        self.grid.fill_with(headers, rows, words={0})
        self.where.say(where)
        self.note.say(note)


def _cells(estimate: Estimate) -> list[str]:
    interval = " to ".join(format_number(end, 4) for end in estimate.interval or ())
    tiny = estimate.p_value is not None and estimate.p_value < 2e-16
    return [
        estimate.name,
        format_number(estimate.value, 7),
        estimate.note or format_number(estimate.std_error, 4),
        interval,
        format_number(estimate.statistic, 3),
        "<2e-16" if tiny else format_number(estimate.p_value, 2),
    ]
