"""How the run has gone, iteration by iteration. A click moves the cursor."""

from ..plots.panel import PlotPanel
from ..plots.progress import ProgressFigure
from ..plots.scene import Scene
from ..workspace import Workspace


class ProgressPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure = ProgressFigure(workspace.theme)
        super().__init__(workspace, self.figure)
        self.figure.sought.connect(workspace.playback.seek)

    def clear(self) -> None:
        self.figure.clear()

    def show_scene(self, scene: Scene) -> None:
        self.figure.show_scene(scene)
