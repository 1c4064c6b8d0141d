"""How the run has gone, iteration by iteration. A click moves the cursor."""

import time

from PySide6.QtCore import Qt

from ...plots.progress import progress_plots
from ...plots.scene import Scene
from ...state.workspace import Workspace
from ..plot_panel import PlotPanel

DRAG_PACE = 0.4  # Seconds between pictures while the start is dragged: the path needs the frames.


class ProgressPanel(PlotPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Progress by iteration")
        view, seek, self._shown_at = self.figure.view, workspace.playback.seek, 0.0
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.clicked.connect(lambda plot, point: seek(round(point[0])))
        view.dragged.connect(lambda plot, grip, point, over: seek(round(point[0])))

    def show_scene(self, scene: Scene) -> None:
        if not self.workspace.dragging or scene.result or time.monotonic() - self._shown_at > DRAG_PACE:
            self._shown_at = time.monotonic()
            self.figure.say("")
            self.figure.show_sheet([progress_plots(scene)])
