"""The Surface tab: the objective round the run, where a click or a drag sets the start."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QSplitter

from solvers import Problem, Result, landscape
from solvers.core.phrases import counted
from solvers.landscape import Plane, ProfileCurve, Window
from solvers.numerics.arrays import Array

from ...plots.landscape.shading import Shading, shade
from ...plots.landscape.surface import SurfaceFigure
from ...plots.scene import Scene
from ...state.jobs import Job
from ...state.workspace import Workspace
from ..landscape_panel import SETTLE_MS, LandscapePanel
from ..plot_panel import PlotPanel

MAP_SIZE, CURVE_SIZE = 256, 768


class SurfacePanel(LandscapePanel):
    def __init__(self, workspace: Workspace, fit: PlotPanel) -> None:
        """`fit` goes beside the surface, for a model that has a picture."""
        self.figure = SurfaceFigure(workspace.theme)
        super().__init__(workspace, self.figure, self.figure.plot)
        self.anatomy = self.bar.add_switch(
            "Anatomy", "Show what the step from this iterate saw and did", "Ctrl+Shift+A"
        )
        self.beside = self.bar.add_option("The fit, beside the surface")
        self.confidence = self.bar.add_option("Confidence regions", "Ctrl+Shift+I")
        self.search = self.bar.add_option("The search: other starts, and where they led", "Ctrl+Shift+H")
        self.beside.setChecked(True)
        self.anatomy.toggled.connect(self._rewind)
        self.search.toggled.connect(self.viewpoint.reframe)
        for switch in (self.anatomy, self.beside, self.confidence):
            switch.toggled.connect(self.refresh)
        self.fit, halves = fit, QSplitter(childrenCollapsible=False)
        self._column.addWidget(halves, 1)
        halves.addWidget(self.figure)
        halves.addWidget(fit)
        halves.setSizes([5800, 4200])
        fit.hide()
        fit.hide_bar()
        self._pictured: tuple[Problem | None, bool] = (None, False)

    def picked(self) -> tuple[Plane, Array | None] | None:
        run, paths = self.workspace.run, self.figure.paths
        return (paths.plane, run.start if paths.plane.axes else None) if run and paths else None

    def clear(self) -> None:
        self.figure.clear()
        self._pictured = (None, False)

    def show_scene(self, scene: Scene) -> None:
        plane, window = self.viewpoint.look(scene)
        self.bar.show_plane(plane)
        if self.figure.show_plane(plane, window):
            self.withdraw()
        self.figure.show_scene(scene, self.anatomy.isChecked())
        self._ask_for_surface(plane, window)
        self._ask_for_curvature(plane, window)
        if scene.result is not None:  # Until the next verdict, the last one's intervals stay.
            self._ask_for_intervals(plane, scene.result)
        self._ask_for_search(plane, scene)
        self._write_caption(plane, scene)
        self._show_fit(scene)

    def _show_fit(self, scene: Scene) -> None:
        """It gives its room to the anatomy of a step, and to the small maps of a comparison."""
        problem = scene.run.problem
        if self._pictured[0] is not problem:
            self._pictured = problem, problem.rows is not None or bool(problem.report.charts(scene.run.start))
        crowded = self.anatomy.isChecked() or len(scene.pins) > 1
        self.beside.setEnabled(self._pictured[1] and not crowded)
        self.fit.setVisible(self.beside.isEnabled() and self.beside.isChecked())

    def _rewind(self, dissecting: bool) -> None:
        """No step leaves the last iterate."""
        if dissecting and self.workspace.playback.at_end:
            self.workspace.playback.seek(0)

    def _ask(
        self,
        extra: str,
        request: object,
        work: Callable[[], Any],
        label: str,
        then: Callable[[Any], None] | None = None,
    ) -> None:
        """Work out one of the figure's extras whenever the request is new. None takes it away."""

        def done(found: Any) -> None:
            self.figure.show_extra(extra, found)
            if then:
                then(found)

        if self.wants(extra, request):
            self.workspace.jobs.submit(
                extra, lambda job: work(), done, label=label, delay_ms=SETTLE_MS * self.viewpoint.roaming
            )
        elif request is None:
            self.figure.show_extra(extra, None)

    def _ask_for_search(self, plane: Plane, scene: Scene) -> None:
        problem, seed = plane.problem, scene.run.spec.seed
        self.search.setEnabled(not problem.objective.convex)
        request = (
            (plane.axes, plane.logs, seed) if self.search.isEnabled() and self.search.isChecked() else None
        )
        self._ask("search", request, partial(landscape.search, problem, seed), "Searching", self._searched)

    def _searched(self, runs: Array) -> None:
        if (paths := self.figure.paths) is not None and len(runs):
            spans = Window(*self.figure.plot.spans[: len(paths.plane.labels)])
            self.viewpoint.navigate(landscape.widened(paths.plane, spans, runs[:, 0]))

    def _ask_for_surface(self, plane: Plane, window: Window) -> None:
        if self.figure.shading is None and self.workspace.jobs.busy("surface"):
            return  # A young run keeps moving the frame, and starting afresh each time would show nothing.
        if self.wants("surface", (plane, window)):
            size = plane.resolution(MAP_SIZE if window.y else CURVE_SIZE)
            first = self.figure.shading is None

            def work(job: Job) -> Shading:
                if not first:
                    job.give_way()
                return shade(job, plane, window, size)

            self.workspace.jobs.submit(
                "surface",
                work,
                self._shaded,
                partial=self._shaded,
                label="Drawing the surface",
                delay_ms=SETTLE_MS * self.viewpoint.roaming,
                # While the plane follows the cursor, a surface that is nearly done is worth seeing.
                queue=self.viewpoint.others == "iterate" and self.workspace.playback.playing,
            )

    def _shaded(self, shading: Shading) -> None:
        if self.figure.shading is None:
            self.refresh_soon()
        self.figure.show_shading(shading)

    def _ask_for_curvature(self, plane: Plane, window: Window) -> None:
        """A method for roots never sees the curvature of the squared residual."""
        offers = plane.problem.objective.offers
        wanted = self.anatomy.isChecked() and "derivatives" in offers and "roots" not in offers
        work = partial(landscape.wrong_curvature, plane, window, 96 if window.y else MAP_SIZE)
        self._ask("curvature", (plane, window) if wanted else None, work, "Measuring the curvature")

    def _ask_for_intervals(self, plane: Plane, result: Result) -> None:
        on_line, offered = len(plane.labels) == 1, result.inference.covariance is not None
        self.confidence.setEnabled(offered and not (on_line and plane.profiled))
        shown = offered and self.confidence.isChecked()
        self._ask(
            "confidence", result.run if shown else None, partial(landscape.confidence_levels, result), ""
        )
        wanted = on_line and (plane.profiled or shown) and result.verdict == "converged"
        work = partial(landscape.profile, result, self.viewpoint.axes[0])
        self._ask("profile", plane if wanted else None, work, "Profiling", self._profiled)

    def _profiled(self, profile: ProfileCurve) -> None:
        ends = self.figure.plot.scales[0].place(profile.x)
        ends = ends[np.isfinite(ends)]
        self.viewpoint.navigate(Window((float(ends[0]), float(ends[-1]))))

    def _write_caption(self, plane: Plane, scene: Scene) -> None:
        step, profile = self.figure.step, self.figure.extras.profile
        sentences = [profile.summary if profile else plane.caption]
        if (runs := self.figure.extras.search) is not None:
            sentences.append(f"The search ran briefly from these {counted(len(runs), 'start')}.")
        if self.anatomy.isChecked() and step is not None:
            rate = landscape.convergence_rate(scene.run.trace, scene.cursor)
            sentences = [step.sentence, rate.sentence if rate else "", *sentences]
        self.figure.set_caption(" ".join(filter(None, sentences)), steady=self.anatomy.isChecked())
