"""The Surface, Basins and 3-D tabs. They share one viewpoint, and in a flat one a click sets the start."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QSplitter

from solvers import Result
from solvers.core.phrases import counted
from solvers.landscape import framing, narration, profiles
from solvers.landscape.maps.basin_maps import Basins, basin_map
from solvers.landscape.maps.surfaces import wrong_curvature
from solvers.landscape.plane import Window
from solvers.numerics.arrays import Array

from ...plots.drawing.plot import Plot
from ...plots.landscape.basins import BasinsPlot
from ...plots.landscape.plot import Landscape
from ...plots.landscape.relief import Relief
from ...plots.landscape.shading import Shading, shade, staged
from ...plots.landscape.step import update_markup
from ...plots.landscape.surface import SurfacePlot
from ...plots.landscape.viewpoint import Viewpoint
from ...plots.scene import Scene
from ...state.jobs import Job
from ...state.workspace import Workspace
from ...widgets import checkbox
from ..plane_bar import PlaneBar
from ..plot_panel import PlotPanel

# Points along a line, and to a side of a plane.
SIZES = {"surface": (768, 256), "curvature": (256, 96), "basins": (1024, 256), "relief": (0, 128)}
LABELS = {
    "shading": "Drawing the surface",
    "basins": "Mapping the basins",
    "curvature": "Measuring the curvature",
    "search": "Searching",
    "interval": "Profiling",
}
SETTLE_MS = 60  # A pan or zoom is still going on until it has rested this long.
TYPICAL_RUN = 30  # Iterations.
NO_FREEDOM = "There is no landscape: the constraints leave a single answer. The Fit tab shows it."
NO_GROUND = "The objective is undefined everywhere in view. The Surface tab shows where that is."
ONE_AXIS = "A relief needs two parameters as its axes. The Surface tab shows the curve along one."


class LandscapePanel[Kind: Landscape](PlotPanel):
    held = False  # The parameters off the plot stay where the plane has them, in the picture and for a click.

    def __init__(self, workspace: Workspace, name: str, kind: type[Kind]) -> None:
        self.viewpoint, self._kind = Viewpoint.of(workspace), kind
        self.bar = PlaneBar(workspace, self.viewpoint, profiles=not self.held)
        self.plot: Kind | None = None
        super().__init__(workspace, name, self.bar)
        self.viewpoint.changed.connect(self.refresh_soon)
        workspace.problem_changed.connect(self.clear)  # At once, so that no click lands on the last problem.
        self.figure.view.clicked.connect(lambda plot, point: self._start_at(point, workspace.set_start))
        self.figure.view.dragged.connect(self._drag)
        self.figure.view.navigated.connect(self._navigate)
        self.figure.view.reset_wanted.connect(self.bar.reset.click)

    def show_plot(self, plot: Kind) -> str | None:
        """Ask for what it needs, and write its caption; or return why it cannot be shown."""
        raise NotImplementedError

    def show_scene(self, scene: Scene) -> None:
        if not scene.run.problem.geometry.dimension:
            self.bar.setEnabled(False)
            self.figure.say(NO_FREEDOM)
            return
        plane, window = self.viewpoint.look(scene)
        plane = plane.held if self.held else plane
        self.bar.show_plane(plane)
        if self.plot is None or not self.plot.suits(plane):
            self.clear()
            self.plot = self._kind(plane, window, scene)
        plot, moved = self.plot, (self.plot.plane, self.plot.window) != (plane, window)
        plot.follow(plane, window, scene)
        self.supply("outline", (plane, window), lambda job: plane.outline(window))
        self.figure.say(self.show_plot(plot) or "")
        self.figure.show_sheet(plot.sheet(), changed=moved)

    def supply(self, part: str, request: object, work: Callable[[Job], Any], queue: bool = False) -> None:
        """Keep that attribute of the plot as the work finds it for the request. None takes it away."""

        def done(found: object) -> None:
            if self.plot is not None and found is not getattr(self.plot, part):
                setattr(self.plot, part, found)
                self.plot.receive()
                if window := self.plot.window_on(part):
                    self.viewpoint.navigate(window)
                self.figure.show_sheet(self.plot.sheet(), changed=True)
                self.refresh_soon()

        delay = SETTLE_MS * self.viewpoint.roaming
        self.ask(part, request, work, done, label=LABELS.get(part, ""), delay_ms=delay, queue=queue)
        if request is None:
            done(None)

    def supply_shading(self, plot: Kind, size: int) -> None:
        plane, window, first = plot.plane, plot.window, plot.shading is None
        if first and self.workspace.jobs.busy("shading"):
            return  # A young run keeps moving the frame, and starting afresh each time would show nothing.

        def work(job: Job) -> Shading:
            if not first:
                job.give_way()
            return shade(job, plane, window, size)

        # While the plane follows the cursor, a surface that is nearly done is worth seeing.
        following = self.viewpoint.others == "iterate" and self.workspace.playback.playing
        self.supply("shading", (plane, window), work, queue=following)

    def clear(self) -> None:
        super().clear()
        self.plot = None

    def _navigate(self, plot: Plot) -> None:
        if self.plot and self.plot.picking:
            self.viewpoint.navigate(Window(*self.plot.spans))

    def _drag(self, plot: Plot, grip: Array, point: Array, over: bool) -> None:
        self._start_at(point, self.workspace.drag_start)
        if over:
            self.workspace.end_drag()

    def _start_at(self, point: Array, run_from: Callable[[dict[str, float]], None]) -> None:
        """Without the digits that are finer than a pixel."""
        if (plot := self.plot) is None:
            return
        plane, others = plot.plane, None if self.held or not plot.plane.axes else plot.scene.run.start
        start = plane.start_at(plot.rounded(point)[: len(plane.labels)], others)
        if plane.logs:
            short = [float(f"{x:.4g}") if axis in plane.logs else x for axis, x in enumerate(start)]
            start = plane.problem.geometry.feasible(np.array([short]))[0]
        if np.isfinite(start).all():
            self.viewpoint.picked = start
            run_from(dict(zip(plane.problem.names, start.tolist(), strict=True)))


class SurfacePanel(LandscapePanel[SurfacePlot]):
    def __init__(self, workspace: Workspace, fit: PlotPanel) -> None:
        """`fit` goes beside the surface, for a model that has a picture."""
        super().__init__(workspace, "Objective surface", SurfacePlot)
        keys = QKeySequence("Ctrl+Shift+A")
        native = keys.toString(QKeySequence.SequenceFormat.NativeText)
        self.anatomy = checkbox("Anatomy", tip=f"Show what the step from this iterate saw and did ({native})")
        self.anatomy.setShortcut(keys)
        self.bar.switches.addWidget(self.anatomy)
        self.beside = self.bar.add_option("The fit, beside the surface")
        self.confidence = self.bar.add_option("Confidence regions", "Ctrl+Shift+I")
        self.search = self.bar.add_option("The search: other starts, and where they led", "Ctrl+Shift+H")
        self.beside.setChecked(True)
        self.anatomy.toggled.connect(self._rewind)
        self.search.toggled.connect(self.viewpoint.reframe)
        for switch in (self.anatomy, self.beside, self.confidence):
            switch.toggled.connect(self.refresh)
        self.fit, fit.companion, halves = fit, True, QSplitter(childrenCollapsible=False)
        self.parts.addWidget(halves, 1)
        halves.addWidget(self.figure)
        halves.addWidget(fit)
        halves.setSizes([5800, 4200])
        fit.hide()

    def show_plot(self, plot: SurfacePlot) -> None:
        plane, window, seed = plot.plane, plot.window, plot.scene.run.spec.seed
        objective, plot.dissected = plane.problem.objective, self.anatomy.isChecked()
        self.supply_shading(plot, _size("surface", plot))
        # A method for roots never sees the curvature of the squared residual.
        curved = plot.dissected and "derivatives" in objective.offers and "roots" not in objective.offers
        view, size = (plane, window) if curved else None, _size("curvature", plot)
        self.supply("curvature", view, lambda job: wrong_curvature(plane, window, size))
        self.search.setEnabled(not objective.convex)
        searched = self.search.isEnabled() and self.search.isChecked()
        self.supply("search", seed if searched else None, lambda job: framing.search(plane.problem, seed))
        if plot.scene.result is not None:  # Until the next verdict, the last one's intervals stay.
            self._supply_intervals(plot, plot.scene.result)
        # The fit gives its room to the anatomy of a step, and to the small maps of a comparison.
        self.beside.setEnabled(plot.pictured and not plot.dissected and len(plot.scene.pins) < 2)
        self.fit.setVisible(self.beside.isEnabled() and self.beside.isChecked())
        self._explain(plot)

    def _rewind(self, dissecting: bool) -> None:
        """No step leaves the last iterate."""
        if dissecting and self.workspace.playback.at_end:
            self.workspace.playback.seek(0)

    def _supply_intervals(self, plot: SurfacePlot, result: Result) -> None:
        plane, offered, axis = plot.plane, result.inference.covariance is not None, self.viewpoint.axes[0]
        self.confidence.setEnabled(offered and not (plot.on_line and plane.profiled))
        shown = offered and self.confidence.isChecked()
        self.supply("confidence", result.run if shown else None, lambda job: profiles.region_levels(result))
        wanted = plot.on_line and (plane.profiled or shown) and result.verdict == "converged"
        self.supply("interval", plane if wanted else None, lambda job: profiles.interval(result, axis))

    def _explain(self, plot: SurfacePlot) -> None:
        run, cursor, formula = plot.scene.run, plot.scene.cursor, self.figure.formula
        sentences = [plot.interval.summary if plot.interval else plot.plane.caption]
        if plot.search is not None:
            sentences.append(f"The search ran briefly from these {counted(len(plot.search), 'start')}.")
        if plot.dissected:
            sentences[:0] = narration.sentence(run, cursor), narration.convergence_rate(run.trace, cursor)
            formula.setText(update_markup(plot.step, self.workspace.theme.colours.muted))
            formula.setFixedHeight(self.fontMetrics().height() * (3 if plot.on_line else 5))
        formula.setVisible(plot.dissected)
        self.figure.set_caption(*sentences, steady=plot.dissected)


class BasinsPanel(LandscapePanel[BasinsPlot]):
    held = True  # So that a run ends as its pixel says.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Basins of attraction", BasinsPlot)
        self._settings: object = None

    def show_plot(self, plot: BasinsPlot) -> None:
        plane, window, run, size = plot.plane, plot.window, plot.scene.run, _size("basins", plot)
        spec = replace(run.spec, start={}, method=run.method.name)

        def work(job: Job) -> Basins:
            return basin_map(plane, window, plane.resolution(size, TYPICAL_RUN), spec, staged(job))

        if spec != self._settings:  # Another method's map would mislead.
            self._settings = spec
            self.supply("basins", None, work)
        self.supply("basins", (plane, window, spec), work)
        if plot.on_line:
            self.supply_shading(plot, size // 2)
        self.figure.set_caption(f"{run.method.label} from every start.", plot.shades, plane.caption)


class ReliefPanel(LandscapePanel[Relief]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "The surface in three dimensions", Relief)
        self.bar.reset.clicked.connect(self.clear)  # A new one is seen from its best side.

    def show_plot(self, plot: Relief) -> str | None:
        if plot.on_line:
            return ONE_AXIS
        self.supply_shading(plot, _size("relief", plot))
        self.figure.set_caption("Heights are compressed far from the best. Drag to turn.", plot.plane.caption)
        return NO_GROUND if plot.shading is not None and plot.shading.undefined.all() else None


def _size(picture: str, plot: Landscape) -> int:
    return SIZES[picture][not plot.on_line]
