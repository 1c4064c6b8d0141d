"""How the run has gone, iteration by iteration. A click moves the cursor."""

import time

from ...plots.progress import ProgressFigure
from ...plots.scene import Scene
from ...state.workspace import Workspace
from ..plot_panel import PlotPanel

DRAG_PACE = 0.4  # Seconds between pictures while the start is dragged: the path needs the frames.


class ProgressPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure = ProgressFigure(workspace.theme)
        super().__init__(workspace, self.figure)
        self.figure.sought.connect(workspace.playback.seek)
        self._shown_at = 0.0

    def clear(self) -> None:
        self.figure.clear()

    def show_scene(self, scene: Scene) -> None:
        now = time.monotonic()
        if not self.workspace.dragging or scene.result or now - self._shown_at > DRAG_PACE:
            self._shown_at = now
            self.figure.show_scene(scene)
