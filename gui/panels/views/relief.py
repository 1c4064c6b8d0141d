"""The 3-D tab: the surface and the path, to be turned by hand."""

from ...plots.landscape.relief import Relief
from ...plots.landscape.shading import shade
from ...state.workspace import Workspace
from ..landscape_panel import LandscapePanel

SIZE = 128
NO_GROUND = "The objective is undefined everywhere in view. The Surface tab shows where that is."
ONE_AXIS = "A relief needs two parameters as its axes. The Surface tab shows the curve along one."


class ReliefPanel(LandscapePanel[Relief]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "The surface in three dimensions", Relief)
        self.bar.reset.clicked.connect(self._turn_back)

    def show_plot(self, plot: Relief) -> str:
        plane, window = plot.plane, plot.window
        if plot.on_line:
            return ONE_AXIS
        self.supply(
            "shading", (plane, window), lambda job: shade(job, plane, window, SIZE), "Drawing the relief"
        )
        self.figure.set_caption(f"Heights are compressed far from the best. Drag to turn. {plane.caption}")
        return NO_GROUND if plot.shading is not None and plot.shading.undefined.all() else ""

    def _turn_back(self) -> None:
        if self.plot is not None:
            self.plot.steered = False
            self.plot.receive()
            self.figure.view.redraw()
