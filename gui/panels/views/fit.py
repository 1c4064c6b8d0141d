"""The Fit tab: the model against the data at the current iterate. A click leaves a row out."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from solvers import Problem
from solvers.core.charts import Points, on_page
from solvers.core.phrases import listed
from solvers.formulas import quote
from solvers.numerics.arrays import Array

from ...plots import illustration
from ...plots.charts import ChartPlot, chart_sheet
from ...plots.drawing.plot import Plot
from ...plots.drawing.scales import Span
from ...plots.illustration import Charts
from ...plots.scene import Scene
from ...state.bench import edits, sheets
from ...state.document import Document
from ...state.jobs import Job
from ...state.workspace import Workspace
from ...widgets import Choice, Elided, Text, button, holder, row
from ..levels import LevelsPanel
from ..plot_panel import PlotPanel

NO_CHARTS = "This model has no data to draw. The Surface tab shows the function itself."
MOST_LISTED = 8


class FitPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        def editing(edit: Callable[[Document], Document]) -> Callable[[], None]:
            return lambda: workspace.commit(edit(workspace.document), animate=False)

        self.status, self.conclusion = Elided(tone="muted"), Text(kind="strong")
        self.pages = Choice("Chart", act=lambda page: workspace.restyle(page=page), snug=True)
        self.back = button("◂ All levels", editing(edits.closing))
        self.restore = button("Take all rows back", editing(_with_every_row), "Fit every row again", "link")
        reset = button("Reset view", self._reframe, "Frame the data again (0)", "link")
        tip = "Axes, titles, bands and means; and saving as PDF, SVG or PNG"
        design = button("Figure…", workspace.figure_wanted.emit, tip)
        controls = row(self.back, self.pages, self.status, self.restore, reset, design, margin=4, spacing=10)
        super().__init__(workspace, "The fit", holder(controls))
        stop = button("Stop comparing", editing(lambda old: edits.comparing(old, None)), kind="link")
        self._compared = holder(row((self.conclusion, 1), stop, margin=6))
        self.levels = LevelsPanel(workspace)
        self.parts.addWidget(self._compared)
        self.parts.addWidget(self.levels, 1)
        for part in (self._compared, self.levels, self.back, self.pages, self.restore):
            part.hide()
        self.figure.view.clicked.connect(self._toggle_row)
        self.figure.view.dragged.connect(self._keep_range)
        self.figure.view.navigated.connect(self._keep_frame)
        self.figure.view.reset_wanted.connect(self._reframe)
        self._whole = lru_cache(1)(illustration.with_all_rows)
        self._at_start = lru_cache(1)(lambda run: run.problem.report.charts(run.start))
        self._problem: Problem | None = None
        self._found: tuple[Charts, Charts] = (), ()  # Those that are shown, and all that could be.
        self._frames: dict[object, Span] = {}  # What the user has panned or zoomed to, by axis.
        self._column = ""  # That of numbers along the bottom, if it is one.

    def refresh(self) -> None:
        """With a fit for each level, their grid takes the place of the one fit."""
        many = bool(self.workspace.spec.by) and not self.companion
        self.levels.setVisible(many)
        self.figure.setVisible(not many)
        self.controls.setVisible(not (many or self.companion))
        (self.clear if many else super().refresh)()

    def clear(self) -> None:
        super().clear()
        self._problem, self._found, self._frames = None, ((), ()), {}
        self._whole.cache_clear()
        self._at_start.cache_clear()
        self._compared.hide()
        self.status.clear()

    def show_scene(self, scene: Scene) -> None:
        """Bands belong to the answer, so they come with the last iterate."""
        run, table = scene.run, self.workspace.table
        look = replace(self.workspace.document.look, compared=True)
        point, final = run.trace.points[scene.cursor], scene.result if scene.at_end else None
        same, self._problem = run.problem is self._problem, run.problem

        @np.errstate(all="ignore")
        def work(job: Job) -> tuple[Charts, Charts]:
            every = illustration.illustrate(final, look) if final else run.problem.report.charts(point)
            charts = on_page(every, look.page)
            if self.companion and charts:
                charts = illustration.beside_surface(charts, self._at_start(run) if scene.cursor else ())
            if whole := self._whole(run.problem, table):
                mark = partial(illustration.with_excluded, whole.report.charts(point), run.spec.exclude)
                charts = tuple(map(mark, charts))
            if charts and charts[0].page == every[0].page:
                charts = illustration.dressed(charts, look, _row_count(run.problem))
            return charts, every

        request = run, scene.cursor, look, id(final), id(scene.evidence)
        self.ask("fit", request, work, self._show, queue=same)

    def _show(self, found: tuple[Charts, Charts]) -> None:
        charts, every = self._found = found
        table, evidence = self.workspace.table, self.workspace.evidence
        name = on_page(every, charts[0].page)[0].x_label.replace("`", "") if charts else ""
        summary = table.summary.get(name) if table else None
        self._column = name if summary and summary.kind == "number" else ""
        sheet = chart_sheet(charts, None if evidence is None else evidence.rows)
        for plot in chain(*sheet):
            plot.takes_ranges = bool(self._column) and plot.x is sheet[0][0].x
            for place, axis in enumerate((plot.x, plot.y)):
                axis.span = self._frames.get((place, axis.label, axis.scale), axis.span)
        self.figure.say("" if charts else NO_CHARTS)
        self.figure.show_sheet(sheet)
        self.pages.offer((page, page) for page in dict.fromkeys(chart.page for chart in every))
        self.pages.display(charts and charts[0].page)
        self.pages.setVisible(self.pages.count() > 1)
        self._write_status(charts)

    def _write_status(self, charts: Charts) -> None:
        space, rows = self.workspace, self._problem.spec.exclude if self._problem else ()
        document, result = space.document, space.current_result
        ended = space.run is not None and 0 < space.cursor == len(space.run.trace) - 1
        sentences = ["" if ended else f"At iterate {space.cursor:,}." if space.cursor else "At the start."]
        if len(rows) == 1:
            sentences.append(f"Row {rows[0]} is excluded.")
        elif rows:
            sentences.append(f"{len(rows):,} rows are excluded: {listed(rows, MOST_LISTED)}.")
        elif any(isinstance(x, Points) and x.rows is not None for chart in charts for x in chart.layers):
            sentences += ["Click a point to exclude it.", "Drag across a range to fit." * bool(self._column)]
        sentences.append(illustration.omissions(charts, _row_count(self._problem)))
        self.status.say(" ".join(filter(None, sentences)) if charts else "")
        self.restore.setVisible(_with_every_row(document).spec != space.spec)
        self.back.setVisible(edits.plate(document) is not None)
        self.conclusion.say(sheets.comparison(result).note if result else "Comparing…")
        self._compared.setVisible(bool(space.spec.against or edits.rival(document)) and not self.companion)

    def _keep_frame(self, plot: ChartPlot) -> None:
        for place, axis in enumerate((plot.x, plot.y)):
            self._frames[place, axis.label, axis.scale] = axis.span

    def _reframe(self) -> None:
        self._frames = {}
        self._show(self._found)

    def _toggle_row(self, plot: ChartPlot, point: Array) -> None:
        if found := plot.row_at(point):
            self.workspace.toggle_row(found[0])

    def _keep_range(self, plot: Plot, grip: Array, point: Array, over: bool) -> None:
        if not (over and isinstance(plot, ChartPlot)):  # Its chart may have gone meanwhile.
            return
        if span := plot.range_between(grip, point):
            condition = f"{quote(self._column)} >= {span[0]:.15g} & {quote(self._column)} <= {span[1]:.15g}"
            self.workspace.commit(edits.ranged(self.workspace.document, condition), animate=False)
        else:
            self._toggle_row(plot, grip)


def _with_every_row(document: Document) -> Document:
    document = edits.unranged(document)
    return replace(document, spec=replace(document.spec, exclude=()))


def _row_count(problem: Problem | None) -> int | None:
    return None if problem is None or problem.rows is None else len(problem.rows)
