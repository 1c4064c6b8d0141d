"""What the Surface, Basins and 3-D tabs have in common: one viewpoint, and the bar that sets it."""

import numpy as np

from solvers.landscape import Plane, Window
from solvers.numerics.arrays import Array

from ..plots.drawing.figure import Figure
from ..plots.drawing.plot import Plot
from ..plots.landscape.viewpoint import Viewpoint
from ..state.workspace import Workspace
from .plane_bar import PlaneBar
from .plot_panel import PlotPanel

NO_FREEDOM = "There is no landscape: the constraints leave a single answer. The Fit tab shows it."
SETTLE_MS = 60  # A pan or zoom is still going on until it has rested this long.
NUDGE = 3  # Pixels that the pointer may slip in a click.


class LandscapePanel(PlotPanel):
    def __init__(self, workspace: Workspace, figure: Figure, *plots: Plot, profiles: bool = True) -> None:
        """In the `plots`, a click or a drag sets the start."""
        self.viewpoint = Viewpoint.of(workspace)
        self.bar = PlaneBar(self.viewpoint, profiles)
        super().__init__(workspace, figure, self.bar)
        self._plots, self._pressed_at = plots, np.empty(0)
        self.viewpoint.changed.connect(self.refresh_soon)
        for plot in plots:
            plot.pressed.connect(self._press)
            plot.dragged.connect(self._drag)
            plot.released.connect(self._release)
            plot.navigated.connect(self._navigate)
            plot.reset_wanted.connect(self.viewpoint.reframe)

    def picked(self) -> tuple[Plane, Array | None] | None:
        """The plane that a click lands on, and where the other parameters start, if not at its anchor."""
        return None

    def refresh(self) -> None:
        if (problem := self.workspace.problem) is None or problem.geometry.dimension:
            super().refresh()
        else:
            self._let_go()
            self._figure.say(NO_FREEDOM)
            self.bar.setEnabled(False)

    def _let_go(self) -> None:
        """At once, so that no click lands on the last problem."""
        self.withdraw()
        self.clear()

    def _navigate(self) -> None:
        if isinstance(plot := self.sender(), Plot):
            self.viewpoint.navigate(Window(*plot.spans))

    def _press(self, point: Array) -> None:
        self._pressed_at = point

    def _drag(self, point: Array) -> None:
        first, plot = self._pressed_at, self.sender()
        if isinstance(plot, Plot) and (not first.size or np.abs((point - first) / plot.pixel).max() > NUDGE):
            self._pressed_at = np.empty(0)
            self._start_at(point, dragging=True)

    def _release(self) -> None:
        if self._pressed_at.size:
            self._start_at(self._pressed_at, dragging=False)
        self.workspace.end_drag()

    def _start_at(self, point: Array, dragging: bool) -> None:
        """Without the digits that are finer than a pixel."""
        if picked := self.picked():
            plane, others = picked
            start = plane.start_at(self._plots[0].rounded(point)[: len(plane.labels)], others)
            if plane.logs:
                short = [float(f"{x:.4g}") if axis in plane.logs else x for axis, x in enumerate(start)]
                start = plane.problem.geometry.feasible(np.array([short]))[0]
            self.viewpoint.start_from(start, dragging)
