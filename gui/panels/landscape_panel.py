"""What the Surface, Basins and 3-D tabs have in common: one viewpoint, and a click that sets the start."""

from collections.abc import Callable
from typing import Any

import numpy as np

from solvers.landscape.plane import Window
from solvers.numerics.arrays import Array

from ..plots.drawing.plot import Plot
from ..plots.landscape.plot import Landscape
from ..plots.landscape.viewpoint import Viewpoint
from ..plots.scene import Scene
from ..state.jobs import Job
from ..state.workspace import Workspace
from .plane_bar import PlaneBar
from .plot_panel import PlotPanel

NO_FREEDOM = "There is no landscape: the constraints leave a single answer. The Fit tab shows it."
SETTLE_MS = 60  # A pan or zoom is still going on until it has rested this long.


class LandscapePanel[Kind: Landscape](PlotPanel):
    held = False  # The parameters off the plot stay where the plane has them, in the picture and for a click.

    def __init__(self, workspace: Workspace, name: str, kind: type[Kind]) -> None:
        self.viewpoint, self._kind = Viewpoint.of(workspace), kind
        self.bar = PlaneBar(workspace, self.viewpoint, profiles=not self.held)
        self.plot: Kind | None = None
        super().__init__(workspace, name, self.bar)
        self.viewpoint.changed.connect(self.refresh_soon)
        self.figure.view.clicked.connect(lambda plot, point: self._start_at(point, workspace.set_start))
        self.figure.view.dragged.connect(self._drag)
        self.figure.view.navigated.connect(self._navigate)
        self.figure.view.reset_wanted.connect(self.bar.reset.click)

    def show_plot(self, plot: Kind) -> str:
        """Ask for what it needs, and write its caption. Returns why it cannot be shown, if it cannot."""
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
        self.figure.say(self.show_plot(plot))
        self.figure.show_sheet(plot.sheet(), changed=moved)

    def supply(self, part: str, request: object, work: Callable[[Job], Any], label: str, **how: Any) -> None:
        """Keep that attribute of the plot as the work finds it for the request. None takes it away."""

        def done(found: object) -> None:
            if self.plot is not None and found is not getattr(self.plot, part):
                setattr(self.plot, part, found)
                self.plot.receive()
                self.received(part)
                self.figure.show_sheet(self.plot.sheet(), changed=True)
                self.refresh_soon()

        self.ask(part, request, work, done, label=label, delay_ms=SETTLE_MS * self.viewpoint.roaming, **how)
        if request is None:
            done(None)

    def received(self, part: str) -> None:
        """That attribute of the plot has changed."""

    def clear(self) -> None:
        super().clear()
        self.plot = None

    def _leave_problem(self) -> None:
        """At once, so that no click lands on it."""
        self.clear()

    def _navigate(self, plot: Plot) -> None:
        if plot.picking:
            self.viewpoint.navigate(Window(*plot.spans))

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
