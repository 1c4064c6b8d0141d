"""The Surface tab: the objective round the run, where a click or a drag sets the start."""

import numpy as np
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QSplitter

from solvers import Result
from solvers.core.phrases import counted
from solvers.landscape.framing import search, widened
from solvers.landscape.maps.surfaces import wrong_curvature
from solvers.landscape.narration import convergence_rate, sentence
from solvers.landscape.plane import Window
from solvers.landscape.profiles import confidence_levels, likelihood_interval

from ...plots.landscape.shading import Shading, shade
from ...plots.landscape.step import update_markup
from ...plots.landscape.surface import SurfacePlot
from ...state.jobs import Job
from ...state.workspace import Workspace
from ...widgets import checkbox
from ..landscape_panel import LandscapePanel
from ..plot_panel import PlotPanel

MAP_SIZE, CURVE_SIZE, CURVATURE_SIZE = 256, 768, 96


class SurfacePanel(LandscapePanel[SurfacePlot]):
    def __init__(self, workspace: Workspace, fit: PlotPanel) -> None:
        """`fit` goes beside the surface, for a model that has a picture."""
        super().__init__(workspace, "Objective surface", SurfacePlot)
        self.anatomy = checkbox("Anatomy")
        self.anatomy.setShortcut(keys := QKeySequence("Ctrl+Shift+A"))
        native = keys.toString(QKeySequence.SequenceFormat.NativeText)
        self.anatomy.setToolTip(f"Show what the step from this iterate saw and did ({native})")
        self.bar.switches.addWidget(self.anatomy)
        self.beside = self.bar.add_option("The fit, beside the surface")
        self.confidence = self.bar.add_option("Confidence regions", "Ctrl+Shift+I")
        self.search = self.bar.add_option("The search: other starts, and where they led", "Ctrl+Shift+H")
        self.beside.setChecked(True)
        self.anatomy.toggled.connect(self._rewind)
        self.search.toggled.connect(self.viewpoint.reframe)
        for switch in (self.anatomy, self.beside, self.confidence):
            switch.toggled.connect(self.refresh)
        self.fit, halves = fit, QSplitter(childrenCollapsible=False)
        self.parts.addWidget(halves, 1)
        halves.addWidget(self.figure)
        halves.addWidget(fit)
        halves.setSizes([5800, 4200])
        fit.hide()
        fit.companion = True

    def show_plot(self, plot: SurfacePlot) -> str:
        plane, window, run = plot.plane, plot.window, plot.scene.run
        objective, plot.dissected = plane.problem.objective, self.anatomy.isChecked()
        self._ask_for_surface(plot)
        # A method for roots never sees the curvature of the squared residual.
        curved = plot.dissected and "derivatives" in objective.offers and "roots" not in objective.offers
        size, view = MAP_SIZE if plot.on_line else CURVATURE_SIZE, (plane, window) if curved else None
        self.supply(
            "curvature", view, lambda job: wrong_curvature(plane, window, size), "Measuring the curvature"
        )
        self.search.setEnabled(not objective.convex)
        seed = run.spec.seed if self.search.isChecked() and not objective.convex else None
        self.supply("search", seed, lambda job: search(plane.problem, run.spec.seed), "Searching")
        if plot.scene.result is not None:  # Until the next verdict, the last one's intervals stay.
            self._ask_for_intervals(plot, plot.scene.result)
        # The fit gives its room to the anatomy of a step, and to the small maps of a comparison.
        self.beside.setEnabled(plot.pictured and not plot.dissected and len(plot.scene.pins) < 2)
        self.fit.setVisible(self.beside.isEnabled() and self.beside.isChecked())
        self._explain(plot)
        return ""

    def received(self, part: str) -> None:
        """Bring it into view."""
        if (plot := self.plot) is None:
            return
        if part == "search" and plot.search is not None:
            self.viewpoint.navigate(widened(plot.plane, plot.window, plot.search[:, 0]))
        elif part == "interval" and plot.interval is not None:
            places = plot.x.scale.place(plot.interval.x)
            self.viewpoint.navigate(Window.around(places[np.isfinite(places), None]))

    def _rewind(self, dissecting: bool) -> None:
        """No step leaves the last iterate."""
        if dissecting and self.workspace.playback.at_end:
            self.workspace.playback.seek(0)

    def _ask_for_surface(self, plot: SurfacePlot) -> None:
        plane, window, first = plot.plane, plot.window, plot.shading is None
        if first and self.workspace.jobs.busy("shading"):
            return  # A young run keeps moving the frame, and starting afresh each time would show nothing.

        def work(job: Job) -> Shading:
            if not first:
                job.give_way()
            return shade(job, plane, window, CURVE_SIZE if plot.on_line else MAP_SIZE)

        # While the plane follows the cursor, a surface that is nearly done is worth seeing.
        following = self.viewpoint.others == "iterate" and self.workspace.playback.playing
        self.supply("shading", (plane, window), work, "Drawing the surface", queue=following)

    def _ask_for_intervals(self, plot: SurfacePlot, result: Result) -> None:
        plane, offered, axis = plot.plane, result.inference.covariance is not None, self.viewpoint.axes[0]
        self.confidence.setEnabled(offered and not (plot.on_line and plane.profiled))
        shown = offered and self.confidence.isChecked()
        self.supply("confidence", result.run if shown else None, lambda job: confidence_levels(result), "")
        wanted = plot.on_line and (plane.profiled or shown) and result.verdict == "converged"
        self.supply(
            "interval", plane if wanted else None, lambda job: likelihood_interval(result, axis), "Profiling"
        )

    def _explain(self, plot: SurfacePlot) -> None:
        run, cursor, formula = plot.scene.run, plot.scene.cursor, self.figure.formula
        sentences = [plot.interval.summary if plot.interval else plot.plane.caption]
        if plot.search is not None:
            sentences.append(f"The search ran briefly from these {counted(len(plot.search), 'start')}.")
        if plot.dissected:
            sentences[:0] = sentence(run, cursor), convergence_rate(run.trace, cursor)
            formula.setText(update_markup(plot.step, self.workspace.theme.colours.muted))
            formula.setFixedHeight(self.fontMetrics().height() * (3 if plot.on_line else 5))
        formula.setVisible(plot.dissected)
        self.figure.set_caption(" ".join(filter(None, sentences)), steady=plot.dissected)
