"""Estimates, a comparison, unknowns and predictions; and the score and information at the cursor."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtWidgets import QFileDialog
lazy from pandas import DataFrame

import datasets
import solvers
from solvers import Result, Run, Spec
from solvers.inference import information
from solvers.problem import Objective
from solvers.problem.forecast import Forecast

from ...state.bench import edits, sheets
from ...state.bench.sheets import Sheet
from ...state.files import TABLES
from ...state.jobs import Job
from ...state.workspace import Workspace
from ...tasks import task
from ...widgets import Choice, Elided, Field, Grid, button, checkbox, column, format_number, row
from ..clipboard import Rows, as_shown, enable_copying
from ..panel import Panel


class View(NamedTuple):
    title: str
    sheet: Callable[[Result], Sheet] | None = None  # Without one, it shows numbers at the cursor.
    table: str = ""  # In `solvers.answers.TABLES`: the same with every digit.
    prompt: str = ""  # Of the field that asks for more.


VIEWS = {
    "estimates": View("Estimates", sheets.estimates, "estimates", "Derive, as in half_life = log(2)/k"),
    "statistics": View("Goodness of fit", sheets.statistics),
    "comparison": View("Comparison", sheets.comparison, prompt="A formula to compare with"),
    "invert": View("Unknowns", sheets.unknowns, "inverted", "Type or paste values of {}"),
    "predict": View("Predictions", sheets.predictions, "predictions", "Type or paste values of {}"),
    "information": View("Score and information"),
    "correlations": View("Correlations"),
}
NEW_ROWS = ("invert", "predict")


class EstimatesPanel(Panel):
    def __init__(self, space: Workspace) -> None:
        super().__init__(space, space.state_changed, space.cursor_changed)
        self._shown: tuple[object, ...] = ()
        titles = ((view.title, name) for name, view in VIEWS.items())
        self.view = Choice("What to show", titles, lambda _: self.refresh(), snug=True)
        self.where, self.note, self.grid = Elided(tone="muted"), Elided(tone="muted"), Grid("Estimates")
        self.entry = Field("", "", self._enter, fault=self.note)
        tip = "Sandwich standard errors, which hold even if the scatter is uneven."
        self.robust = checkbox("Robust", lambda on: space.apply(replace(space.spec, robust=on), False), tip)
        self.opener = button("From a file…", self._open_rows, "A table with the model's own column names")
        self.blanks = button(
            "Rows with no x", self._take_blanks, "Read off the rows that have only a response"
        )
        enable_copying(space, self.grid, self._in_full)
        top = row(self.view, self.where, (self.entry, 1), self.blanks, self.opener, self.robust)
        self.setLayout(column(top, self.grid, self.note, margin=4, spacing=2))
        space.table_changed.connect(self.refresh)  # Even out of sight, to let go of the old run.

    def refresh(self) -> None:
        space, view = self.workspace, self.view.currentData()
        run, result, sheet = space.run if space.current else None, space.current_result, VIEWS[view].sheet
        subject = (view, run, id(result) if sheet else space.cursor)
        if subject == self._shown:
            if self.note.text() == sheets.WAITING and not space.jobs.busy("sheet"):
                self.note.say("Stopped before the intervals were found. Press Run for them.", "warning")
            return
        self._show_controls(view)
        if self._shown[:2] != subject[:2]:
            space.jobs.cancel("information", "sheet")
            self._fill(Sheet())
        self._shown = subject
        if sheet:
            self._show_answers(view, sheet, result)
        elif run is not None and "derivatives" not in run.problem.objective.offers:
            self._fill(Sheet(note="This objective has kinks, so it has no score or information."))
        elif run is not None:
            self._show_information(run, space.cursor, view == "information")

    def _show_controls(self, view: str) -> None:
        space, spec, name = self.workspace, self.workspace.spec, self._typed_column(view)
        takes_rows = view in NEW_ROWS and self._forecast(view) is not None
        derives = view == "estimates" and bool(edits.parameters(space.document))
        self.entry.setVisible((takes_rows and bool(name)) or derives or view == "comparison")
        self.entry.setPlaceholderText(prompt := VIEWS[view].prompt.format(name))
        self.entry.setAccessibleName(prompt)
        values = getattr(spec, view).get(name, ()) if takes_rows else ()
        listed = " ".join(format_number(x, 15) for x in dict.fromkeys(values[:500]) if isinstance(x, float))
        self.entry.display(spec.against if view == "comparison" else listed)
        self.opener.setVisible(takes_rows)
        about = space.table and space.table.summary.get(self._typed_column("predict"))
        self.blanks.setVisible(takes_rows and view == "invert" and bool(about and about.missing))
        scored = space.problem and type(space.problem.objective).score_scatter is not Objective.score_scatter
        self.robust.setVisible(view == "estimates" and bool(spec.robust or scored))
        self.robust.setChecked(spec.robust)

    def _show_answers(self, view: str, make: Callable[[Result], Sheet], result: Result | None) -> None:
        if result is None:
            self._fill(Sheet(note="The estimates appear when a run has ended."))
        elif result.groups and not VIEWS[view].table:
            self._fill(Sheet(note="Each level has its own. Open one from the Fit tab."))
        elif view in NEW_ROWS and self._forecast(view) is None:
            self._fill(Sheet(note="This model has no curve to read values off."))
        else:

            def work(job: Job) -> Sheet:
                if view == "estimates" and result.inference.profiled:
                    job.post(sheets.estimates(result, waiting=True))
                return make(result)

            where = "at the last iterate" * (result.verdict != "converged" and not result.groups)
            self.note.say(sheets.WAITING, "muted")
            fill = partial(self._fill, where=where)
            self.workspace.jobs.submit("sheet", work, fill, partial=fill, label="Finding intervals")

    @task
    async def _show_information(self, run: Run, cursor: int, scored: bool) -> None:
        names, work = run.problem.names, partial(information, run.problem, run.trace.points[cursor])
        found = await self.workspace.work("information", work, "", queue=True)

        def text(row: int, column: int) -> str:
            if column == 0:
                return names[row]
            if not scored:
                return format_number(found.correlations[row, column - 1], 3) or "–"
            return format_number(found.score[row] if column == 1 else found.matrix[row, column - 2], 5) or "–"

        self.grid.fill(["", *(["score"] if scored else []), *names], len(names), text, words={0})
        self.where.say(f"at iterate {cursor:,}")

    def _fill(self, sheet: Sheet, where: str = "") -> None:
        words = {0, *(place for place, header in enumerate(sheet.headers) if header in ("", "parameter"))}
        self.grid.fill_with(sheet.headers, sheet.rows, words)
        self.where.say(where)
        self.note.say(sheet.note, "muted")

    def _in_full(self, grid: Grid) -> Rows:
        """Answers are rounded for the eye, and copied with every digit."""
        result, name = self.workspace.current_result, VIEWS[self.view.currentData()].table
        if result is None or not name:
            return as_shown(grid)
        return lambda places: DataFrame(solvers.answers.TABLES[name](result)).iloc[places]

    def _forecast(self, view: str) -> Forecast | None:
        if (problem := self.workspace.problem) is None:
            return None
        return problem.report.forecast if view == "invert" else problem.report.prediction()

    def _typed_column(self, view: str) -> str:
        if not (forecast := self._forecast(view)):
            return ""
        x = self.workspace.document.look.x
        along = x if x in forecast.numbers else next(iter(forecast.numbers), "")
        return forecast.response.strip("`") if view == "invert" else along

    def _enter(self, text: str) -> None:
        space, view = self.workspace, self.view.currentData()
        spec, document = space.spec, edits.comparing(space.document, None)
        if view == "comparison":
            space.commit(replace(document, spec=replace(spec, against=text)), animate=False)
        elif view == "estimates" and text:
            self.entry.clear()
            space.apply(replace(spec, formula=f"{spec.formula}; {text}"), animate=False)
        elif view != "estimates" and space.problem:
            rows = edits.typed_rows(text, self._typed_column(view), document, space.problem)
            space.apply(_asking(spec, view, rows), animate=False)

    def _take_blanks(self) -> None:
        space, document, x = self.workspace, self.workspace.document, self._typed_column("predict")
        if space.current and (problem := space.problem):
            space.derive(
                lambda: _asking(document.spec, "invert", edits.rows_without(x, document, problem)), ""
            )

    @task
    async def _open_rows(self) -> None:
        space, view = self.workspace, self.view.currentData()
        name, _ = QFileDialog.getOpenFileName(self, "Open new rows", "", f"Tables ({TABLES});;All files (*)")
        if name:
            read = partial(datasets.load_table, Path(name))
            spec = await space.work(
                "spec", lambda: _asking(space.spec, view, read().frame), "Reading the rows"
            )
            spared = (*space.document.also_read, Path(name))  # No export may replace it.
            space.commit(replace(space.document, spec=spec, also_read=spared), animate=False)


def _asking(spec: Spec, view: str, rows: Any) -> Spec:
    return replace(spec, invert=rows) if view == "invert" else replace(spec, predict=rows)
