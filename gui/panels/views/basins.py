"""The Basins tab: the method run from every start in view."""

from dataclasses import replace

from solvers import Spec, landscape
from solvers.landscape import Basins, Plane, Window

from ...plots.landscape.basins import BasinsFigure
from ...plots.landscape.shading import Shading
from ...plots.scene import Scene
from ...state.jobs import Job
from ...state.workspace import Workspace
from ..landscape_panel import SETTLE_MS, LandscapePanel

MAP_SIZE, STRIP_SIZE = 256, 1024
TYPICAL_RUN = 30  # Iterations.
Map = tuple[Basins, Shading | None]  # With the curve, on a line.


def chart_basins(job: Job, plane: Plane, window: Window, spec: Spec) -> Map:
    line = None
    if window.y is None:
        line = Shading.of(
            plane, next(landscape.surfaces(plane, window, plane.resolution(STRIP_SIZE // 2), rough=False))
        )
    size = plane.resolution(STRIP_SIZE if line else MAP_SIZE, TYPICAL_RUN)
    for basins in landscape.basin_maps(plane, window, spec, size):
        job.progress = basins.progress
        job.post((basins, line))
        job.give_way()
    return basins, line


class BasinsPanel(LandscapePanel):
    def __init__(self, workspace: Workspace) -> None:
        self.figure = BasinsFigure(workspace.theme)
        super().__init__(workspace, self.figure, self.figure.plot, self.figure.effort, profiles=False)
        self._shared: Plane | None = None
        self._plane: Plane | None = None
        self._settings: Spec | None = None

    def picked(self) -> tuple[Plane, None] | None:
        """The other parameters start where the map had them, so that the run ends as its pixel says."""
        return (self._plane, None) if self._plane else None

    def clear(self) -> None:
        self.figure.clear()
        self._shared = self._plane = None

    def show_scene(self, scene: Scene) -> None:
        shared, window = self.viewpoint.look(scene)
        if shared is not self._shared or self._plane is None:
            self._shared = self._plane = shared
            if shared.profiled or shared.ridge:  # A click holds the other parameters.
                self._plane = replace(shared, directions=shared.dual, profiled=False, ridge=False)
        plane, spec = self._plane, replace(scene.run.spec, start={}, method=scene.run.method.name)
        self.bar.show_plane(plane)
        self.figure.show_plane(plane, window)
        self.figure.show_scene(scene)
        if spec != self._settings:
            self._settings = spec
            self.figure.show_basins(None)
        if self.wants("basins", (plane, window, spec)):
            self.workspace.jobs.submit(
                "basins",
                lambda job: chart_basins(job, plane, window, spec),
                self._charted,
                partial=self._charted,
                label="Mapping the basins",
                delay_ms=0 if self.figure.basins is None else SETTLE_MS,
            )
        self._write_caption()

    def _charted(self, found: Map) -> None:
        self.figure.show_basins(*found)
        self._write_caption()

    def _write_caption(self) -> None:
        if (scene := self.figure.scene) and self._plane:
            parts = (
                f"{scene.run.method.label} from every start.",
                self.figure.effort_text,
                self._plane.caption,
            )
            self.figure.set_caption(" ".join(filter(None, parts)))
