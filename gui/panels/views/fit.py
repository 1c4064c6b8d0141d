"""The Fit tab: the model against the data at the current iterate. A click leaves a row out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QWidget

import solvers
from solvers.core.charts import MOST_POINTS, Chart, Points

from ...plots.charts import ChartsFigure
from ...plots.scene import Scene
from ...state.jobs import Job
from ...state.workspace import Workspace
from ...widgets.controls import button
from ..plot_panel import PlotPanel

if TYPE_CHECKING:
    from pandas import DataFrame

    from solvers import Problem
    from solvers.core.findings import Evidence
    from solvers.numerics.arrays import Array

NO_CHARTS = "This model has no data to draw. The Surface tab shows the function itself."
MOST_LISTED = 8
Pictures = tuple[tuple[Chart, ...], list[Points | None]]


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


def pictures(problem: Problem, whole: Problem | None, point: Array) -> Pictures:
    with np.errstate(all="ignore"):
        charts = problem.report.charts(point)
        twins = {(twin.x_label, twin.y_label): twin for twin in (whole.report.charts(point) if whole else ())}
    matched = [None if chart.minor else twins.get((chart.x_label, chart.y_label)) for chart in charts]
    return charts, [excluded_points(twin, problem.spec.exclude) if twin else None for twin in matched]


class FitPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure, bar = ChartsFigure(workspace.theme), QWidget()
        super().__init__(workspace, self.figure, bar)
        self.status = QLabel()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.restore = button(
            "Take all rows back", self._take_all_back, "Fit the excluded rows again", "link"
        )
        reset = button("Reset view", self.figure.reframe, "Frame the data again (0)", "link")
        row = QHBoxLayout(bar)
        row.setContentsMargins(8, 5, 6, 2)
        row.addWidget(self.status, 1)
        row.addWidget(self.restore)
        row.addWidget(reset)
        self.restore.hide()
        self.figure.row_clicked.connect(workspace.toggle_row)
        self._problem: Problem | None = None
        self._whole: Callable[[], Problem | None] = lambda: None  # Built once, on a worker.
        self._pictures: Pictures | None = None
        self._lit: Evidence | None = None

    def clear(self) -> None:
        self._problem, self._pictures, self._whole = None, None, lambda: None
        self.figure.show_charts(())
        self.status.clear()

    def show_scene(self, scene: Scene) -> None:
        problem, frame, point = scene.run.problem, self.workspace.frame, scene.run.trace.points[scene.cursor]
        same, self._problem = problem is self._problem, problem
        if not same:
            self._whole = cache(partial(with_all_rows, problem, frame))
        whole = self._whole
        if self.wants("fit", (scene.run, scene.cursor)):

            def work(job: Job) -> Pictures:
                return pictures(problem, whole(), point)

            self.workspace.jobs.submit("fit", work, self._arrived, queue=same)
        elif self._pictures is not None and scene.evidence is not self._lit:
            self._show_pictures()
        if self._pictures is not None and not self._pictures[0]:
            self.figure.say(NO_CHARTS)

    def _arrived(self, found: Pictures) -> None:
        self._pictures = found
        self._show_pictures()

    def _show_pictures(self) -> None:
        if self._pictures is None:
            return
        charts, excluded = self._pictures
        if self.figure.make_room(len(charts)):
            self.workspace.jobs.soon(self._show_pictures)
            return
        evidence = self._lit = self.workspace.evidence
        self.figure.say("" if charts else NO_CHARTS)
        self.figure.show_charts(charts, excluded, None if evidence is None else evidence.rows)
        self._write_status(charts)

    def _write_status(self, charts: tuple[Chart, ...]) -> None:
        cursor, rows = self.workspace.cursor, self._problem.spec.exclude if self._problem else ()
        text = f"At iterate {cursor:,}." if cursor else "At the start."
        layers = (layer for chart in charts for layer in chart.layers)
        if rows:
            listed = ", ".join(map(str, rows[:MOST_LISTED])) + ", …" * (len(rows) > MOST_LISTED)
            text += (
                f" Row {listed} is excluded."
                if len(rows) == 1
                else f" {len(rows):,} rows are excluded: {listed}."
            )
        elif any(isinstance(layer, Points) and layer.rows is not None for layer in layers):
            text += " Click a point to exclude its row."
        if self._problem and self._problem.rows is not None and len(self._problem.rows) > MOST_POINTS:
            text += f" Of {len(self._problem.rows):,} rows, at most {MOST_POINTS:,} are drawn as points."
        self.status.setText(text if charts else "")
        self.restore.setVisible(bool(rows))

    def _take_all_back(self) -> None:
        self.workspace.edit(exclude=())
