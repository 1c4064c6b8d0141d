"""The Basins tab: the method run from every start in view."""

from dataclasses import replace

import numpy as np

from solvers.core.phrases import counted
from solvers.landscape.maps.basin_maps import Basins, basin_map

from ...plots.landscape.basins import BasinsPlot
from ...plots.landscape.shading import shade, staged
from ...state.jobs import Job
from ...state.workspace import Workspace
from ..landscape_panel import LandscapePanel

MAP_SIZE, STRIP_SIZE = 256, 1024
TYPICAL_RUN = 30  # Iterations.


class BasinsPanel(LandscapePanel[BasinsPlot]):
    held = True  # So that a run ends as its pixel says.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Basins of attraction", BasinsPlot)
        self._settings: object = None

    def show_plot(self, plot: BasinsPlot) -> str:
        plane, window, run = plot.plane, plot.window, plot.scene.run
        spec = replace(run.spec, start={}, method=run.method.name)

        def work(job: Job) -> Basins:
            size = plane.resolution(STRIP_SIZE if plot.on_line else MAP_SIZE, TYPICAL_RUN)
            return basin_map(plane, window, size, spec, staged(job))

        if spec != self._settings:  # Another method's map would mislead.
            self._settings = spec
            self.supply("basins", None, work, "")
        self.supply("basins", (plane, window, spec), work, "Mapping the basins")
        if plot.on_line:
            self.supply(
                "shading", (plane, window), lambda job: shade(job, plane, window, STRIP_SIZE // 2), ""
            )
        sentences = f"{run.method.label} from every start.", _effort(plot.basins), plane.caption
        self.figure.set_caption(" ".join(filter(None, sentences)))
        return ""


def _effort(basins: Basins | None) -> str:
    if basins is None or not (counts := basins.iterations[basins.arrived]).size:
        return ""
    if np.ptp(counts) == 0:
        return f"Each that arrives takes {counted(counts[0], 'iteration')}."
    return f"Darker starts take more iterations, from {counts.min():,} to {counts.max():,}."
