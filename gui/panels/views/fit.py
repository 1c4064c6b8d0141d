"""The Fit tab: the model against the data at the current iterate. A click leaves a row out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, cast

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget
lazy from pandas import DataFrame

import solvers
from solvers import Problem
from solvers.core.charts import MOST_POINTS, Chart, Line, Points, on_page
from solvers.core.findings import Evidence
from solvers.core.phrases import listed
from solvers.formulas import quote

from ...plots.charts import ChartsFigure
from ...plots.illustration import Charts, dressed, illustrate, leading, omissions, uncaptioned
from ...plots.scene import Scene
from ...state.bench import edits, sheets
from ...state.jobs import Job
from ...state.look import Look
from ...state.workspace import Workspace
from ...widgets import Choice, Elided, Text, button, column, row
from ..levels import LevelsPanel
from ..plot_panel import PlotPanel

NO_CHARTS = "This model has no data to draw. The Surface tab shows the function itself."
MOST_LISTED = 8


class Pictures(NamedTuple):
    charts: Charts  # Those of one page.
    excluded: list[Points | None]  # For each of them.
    pages: list[str]
    column: str  # The name of their x, whatever its title.


def with_all_rows(problem: Problem, frame: DataFrame | None) -> Problem | None:
    """The same problem with no row excluded, if it has the same parameters and is small enough to draw."""
    if not problem.spec.exclude or frame is None or len(frame) > MOST_POINTS:
        return None
    try:
        whole = solvers.build(frame, replace(problem.spec, exclude=()))
    except solvers.InputError:  # The row may be excluded just because it cannot be fitted.
        return None
    return whole if whole.names == problem.names else None


def excluded_points(chart: Chart, excluded: tuple[int, ...]) -> Points | None:
    parts = [
        np.column_stack([layer.x, layer.y, layer.rows])[np.isin(layer.rows + 1, excluded)]
        for layer in chart.layers
        if isinstance(layer, Points) and layer.rows is not None
    ]
    x, y, rows = np.concatenate([np.empty((0, 3)), *parts]).T
    return Points(x, y, rows=rows.astype(np.intp)) if len(rows) else None


def pictures(scene: Scene, whole: Problem | None, look: Look) -> Pictures:
    """Bands belong to the answer, so they come with the last iterate."""
    problem, point = scene.run.problem, scene.run.trace.points[scene.cursor]
    with np.errstate(all="ignore"):
        final = scene.result if scene.at_end else None
        plain = illustrate(final, replace(look, compared=True)) if final else problem.report.charts(point)
        every = dressed(plain, look, _row_count(problem))
        others = dressed(whole.report.charts(point), replace(look, points="all"), None) if whole else ()
    charts, twins = on_page(every, look.page), {(twin.x_label, twin.y_label): twin for twin in others}
    matched = [None if chart.minor else twins.get((chart.x_label, chart.y_label)) for chart in charts]
    excluded = [excluded_points(twin, problem.spec.exclude) if twin else None for twin in matched]
    column = on_page(plain, look.page)[0].x_label.replace("`", "") if plain else ""
    return Pictures(charts, excluded, list(dict.fromkeys(chart.page for chart in every)), column)


def beside_surface(found: Pictures, at_start: Charts) -> Pictures:
    """There is room for one chart and few words. The start's curve stays, dashed, and follows a drag."""
    if not found.charts:
        return found
    first, *strips = uncaptioned(leading(found.charts))
    curves = [
        replace(layer, role="guide", label="start")
        for chart in on_page(at_start, first.page)[:1]
        if chart.x_label.replace("`", "") == found.column
        for layer in chart.layers
        if isinstance(layer, Line) and layer.role == "fit" and not np.array_equal(layer.x, layer.y)
    ]
    return found._replace(charts=(replace(first, layers=(*first.layers, *curves)), *strips))


def _row_count(problem: Problem | None) -> int | None:
    return None if problem is None or problem.rows is None else len(problem.rows)


class FitPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure, bar = ChartsFigure(workspace.theme), QWidget()
        super().__init__(workspace, self.figure, bar)
        self.status, self.pages = Elided(tone="muted"), Choice("Chart")
        self.pages.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.restore = button("Take all rows back", self._take_all_back, "Fit every row again", "link")
        reset = button("Reset view", self.figure.reframe, "Frame the data again (0)", "link")
        tip = "Axes, titles, bands and means; and saving as PDF, SVG or PNG"
        design = button("Figure…", workspace.figure_wanted.emit, tip)
        self.back = button("◂ All levels", lambda: workspace.commit(edits.closing(workspace.document), False))
        self._controls, self.conclusion = QWidget(), Text(kind="strong")
        self._controls.setLayout(
            row(self.back, self.pages, self.status, self.restore, reset, design, margin=4, spacing=10)
        )
        bar.setLayout(column(self._controls))
        self.levels = LevelsPanel(workspace)
        self._compared = QWidget()
        stop = button(
            "Stop comparing",
            lambda: workspace.commit(edits.comparing(workspace.document, None), False),
            kind="link",
        )
        self._compared.setLayout(line := row(self.conclusion, stop, margin=6))
        line.setStretch(0, 1)
        for part, stretch in ((self._compared, 0), (self.levels, 1)):
            cast(QVBoxLayout, self.layout()).addWidget(part, stretch)
        for part in (self._compared, self.levels, self.back):
            part.hide()
        self.pages.hide()
        self.pages.chosen.connect(lambda page: workspace.restyle(page=page))
        workspace.document_changed.connect(self.refresh_soon)
        self.restore.hide()
        self.figure.range_dragged.connect(self._keep_range)
        self.figure.row_clicked.connect(workspace.toggle_row)
        self._problem: Problem | None = None
        self._whole: Callable[[], Problem | None] = lambda: None  # Built once, on a worker.
        self._start: tuple[object, Callable[[], Charts]] = None, tuple  # Likewise, for each run.
        self._pictures: Pictures | None = None
        self._lit: Evidence | None = None

    @property
    def _is_companion(self) -> bool:
        """Whether it stands beside the surface, which hides its bar."""
        return self._bar is not None and self._bar.isHidden()

    def refresh(self) -> None:
        """With a fit for each level, their grid takes the place of the one fit."""
        many = bool(self.workspace.spec.by) and not self._is_companion
        self.levels.setVisible(many)
        for part in (self._controls, self.figure):
            part.setVisible(not many)
        if many:
            self.withdraw()
            self.clear()
        else:
            super().refresh()

    def clear(self) -> None:
        self._compared.hide()
        self._problem, self._pictures, self._whole = None, None, lambda: None
        self._start = None, tuple
        self.figure.show_charts(())
        self.status.clear()

    def show_scene(self, scene: Scene) -> None:
        problem, frame, look = scene.run.problem, self.workspace.frame, self.workspace.document.look
        same, self._problem = problem is self._problem, problem
        if not same:
            self._whole = cache(partial(with_all_rows, problem, frame))
        if self._start[0] is not scene.run:
            draw = np.errstate(all="ignore")(problem.report.charts)
            self._start = scene.run, cache(partial(draw, scene.run.start))
        whole, at_start, companion = self._whole, self._start[1], self._is_companion
        if self.wants("fit", (scene.run, scene.cursor, look, scene.at_end and scene.result is not None)):

            def work(job: Job) -> Pictures:
                found = pictures(scene, whole(), look)
                return beside_surface(found, at_start() if scene.cursor else ()) if companion else found

            self.workspace.jobs.submit("fit", work, self._arrived, queue=same)
        elif self._pictures is not None and scene.evidence is not self._lit:
            self._show_pictures()
        if self._pictures is not None and not self._pictures.charts:
            self.figure.say(NO_CHARTS)

    def _arrived(self, found: Pictures) -> None:
        self._pictures = found
        self._show_pictures()

    def _show_pictures(self) -> None:
        if self._pictures is None:
            return
        charts, excluded, pages, _ = self._pictures
        if self.figure.make_room(len(charts)):
            self.workspace.jobs.soon(self._show_pictures)
            return
        evidence = self._lit = self.workspace.evidence
        self.figure.say("" if charts else NO_CHARTS)
        self.figure.show_charts(charts, excluded, None if evidence is None else evidence.rows)
        for plot in self.figure.plots:
            plot.takes_ranges = bool(self._x_column()) and plot in self.figure.plots[0].stack
        self._write_status(charts)
        if pages != [self.pages.itemData(index) for index in range(self.pages.count())]:
            self.pages.offer((page, page) for page in pages)
        self.pages.display(charts and charts[0].page)
        self.pages.setVisible(len(pages) > 1)

    def _write_status(self, charts: Charts) -> None:
        space, rows = self.workspace, self._problem.spec.exclude if self._problem else ()
        ended = space.run is not None and 0 < space.cursor == len(space.run.trace) - 1
        sentences = ["" if ended else f"At iterate {space.cursor:,}." if space.cursor else "At the start."]
        layers = (layer for chart in charts for layer in chart.layers)
        if len(rows) == 1:
            sentences.append(f"Row {rows[0]} is excluded.")
        elif rows:
            sentences.append(f"{len(rows):,} rows are excluded: {listed(rows, MOST_LISTED)}.")
        elif any(isinstance(layer, Points) and layer.rows is not None for layer in layers):
            sentences.append(
                "Click a point to exclude it." + " Drag across a range to fit." * bool(self._x_column())
            )
        sentences.append(omissions(charts, _row_count(self._problem)))
        self.status.say(" ".join(filter(None, sentences)) if charts else "")
        self.restore.setVisible(bool(rows) or edits.unranged(space.document).spec != space.spec)
        self.back.setVisible(edits.plate(space.document) is not None)
        result = space.current_result
        self.conclusion.say(sheets.comparison(result).note if result else "Comparing…")
        self._compared.setVisible(
            bool(space.spec.against or edits.rival(space.document)) and not self._is_companion
        )

    def _take_all_back(self) -> None:
        document = edits.unranged(self.workspace.document)
        self.workspace.commit(replace(document, spec=replace(document.spec, exclude=())), animate=False)

    def _x_column(self) -> str:
        """The column of numbers along the bottom, if it is one."""
        table, name = self.workspace.table, self._pictures.column if self._pictures else ""
        return name if table and name in table.summary and table.summary[name].kind == "number" else ""

    def _keep_range(self, low: float, high: float) -> None:
        if name := self._x_column():
            condition = f"{quote(name)} >= {low:.15g} & {quote(name)} <= {high:.15g}"
            self.workspace.commit(edits.ranged(self.workspace.document, condition), animate=False)
