"""The Surface tab: the objective round the run, where a click or a drag sets the start."""

from dataclasses import replace

import numpy as np

from solvers import Result, landscape
from solvers.landscape import Plane, ProfileCurve, Window
from solvers.numerics.arrays import Array, Mask

from ...plots.landscape.shading import Shading, shade
from ...plots.landscape.surface import SurfaceFigure
from ...plots.landscape.viewpoint import Viewpoint
from ...plots.scene import Scene
from ...state.jobs import Job
from ...state.workspace import Workspace
from ..plane_bar import PlaneBar
from ..plot_panel import PlotPanel

MAP_SIZE, CURVE_SIZE = 256, 768
SETTLE_MS = 60  # A pan or zoom is still going on until it has rested this long.
NUDGE = 3  # Pixels that the pointer may slip in a click.


class SurfacePanel(PlotPanel):
    shows_landscape = True

    def __init__(self, workspace: Workspace) -> None:
        self.viewpoint = Viewpoint.of(workspace)
        self.figure, self.bar = SurfaceFigure(workspace.theme), PlaneBar(self.viewpoint)
        super().__init__(workspace, self.figure, self.bar)
        self.anatomy = self.bar.add_switch(
            "Anatomy", "Show what the step from this iterate saw and did", "Ctrl+Shift+A"
        )
        self.confidence = self.bar.add_switch(
            "Confidence", "Show confidence regions round a converged fit", "Ctrl+Shift+I"
        )
        self.anatomy.toggled.connect(self.refresh)
        self.confidence.toggled.connect(self.refresh)
        self._pressed_at: Array | None = None
        self._navigating = False
        plot = self.figure.plot
        plot.pressed.connect(self._press)
        plot.dragged.connect(self._drag)
        plot.released.connect(self._release)
        plot.navigated.connect(self._navigate)
        plot.reset_wanted.connect(self.viewpoint.reframe)
        self.viewpoint.changed.connect(self.refresh_soon)

    def clear(self) -> None:
        self.figure.clear()

    def show_scene(self, scene: Scene) -> None:
        plane, window = self.viewpoint.look(scene)
        self.bar.show_plane(plane)
        if self.figure.show_plane(plane, window):
            self.withdraw()
        self.figure.show_scene(scene, self.anatomy.isChecked())
        self._ask_for_surface(plane, window)
        self._ask_for_curvature(plane, window)
        if scene.result is not None:  # Until the next verdict, the last one's intervals stay.
            self._ask_for_intervals(plane, scene.result)
        self._write_caption(plane, scene)

    def _ask_for_surface(self, plane: Plane, window: Window) -> None:
        if self.figure.shading is None and self.workspace.jobs.busy("surface"):
            return  # A young run keeps moving the frame, and starting afresh each time would show nothing.
        if self.wants("surface", (plane, window)):
            size = CURVE_SIZE if window.y is None and not plane.profiled else MAP_SIZE
            first = self.figure.shading is None

            def work(job: Job) -> Shading:
                if not first:
                    job.give_way()
                return shade(job, plane, window, size)

            self.workspace.jobs.submit(
                "surface",
                work,
                self._shaded,
                partial=self._shaded,
                label="Drawing the surface",
                delay_ms=SETTLE_MS * self._navigating,
                # While the plane follows the cursor, a surface that is nearly done is worth seeing.
                queue=self.viewpoint.others == "iterate" and self.workspace.playback.playing,
            )

    def _shaded(self, shading: Shading) -> None:
        if self.figure.shading is None:
            self.refresh_soon()
        self.figure.show_shading(shading)

    def _ask_for_curvature(self, plane: Plane, window: Window) -> None:
        wanted = self.anatomy.isChecked() and "derivatives" in plane.problem.objective.offers
        if self.wants("curvature", (plane, window) if wanted else None):
            self._show_curvature(None)
            self.workspace.jobs.submit(
                "curvature",
                lambda job: landscape.wrong_curvature(plane, window, 96 if window.y else MAP_SIZE),
                self._show_curvature,
                label="Measuring the curvature",
                delay_ms=SETTLE_MS,
            )
        elif not wanted:
            self._show_curvature(None)

    def _show_curvature(self, wrong: Mask | None) -> None:
        if wrong is not self.figure.extras.wrong_curvature:
            self.figure.show_extras(replace(self.figure.extras, wrong_curvature=wrong))

    def _ask_for_intervals(self, plane: Plane, result: Result) -> None:
        on_line, jobs = len(plane.labels) == 1, self.workspace.jobs
        offered = result.inference.covariance is not None
        self.confidence.setVisible(offered and not (on_line and plane.profiled))
        shown = offered and self.confidence.isChecked()
        if self.wants("confidence", result.run if shown else None):
            jobs.submit("confidence", lambda job: landscape.confidence_levels(result), self._show_confidence)
        elif not shown and self.figure.extras.confidence:
            self._show_confidence({})
        axes = plane.axes if on_line and (plane.profiled or shown) and result.verdict == "converged" else None
        if self.wants("profile", axes and plane) and axes:
            jobs.submit(
                "profile", lambda job: landscape.profile(result, axes[0]), self._profiled, label="Profiling"
            )
        elif axes is None and self.figure.extras.profile is not None:
            self.figure.show_extras(replace(self.figure.extras, profile=None))

    def _show_confidence(self, levels: dict[float, float]) -> None:
        self.figure.show_extras(replace(self.figure.extras, confidence=levels))

    def _profiled(self, profile: ProfileCurve) -> None:
        self.figure.show_extras(replace(self.figure.extras, profile=profile))
        self.viewpoint.navigate(Window((float(profile.x[0]), float(profile.x[-1]))))

    def _write_caption(self, plane: Plane, scene: Scene) -> None:
        step, profile = self.figure.step, self.figure.extras.profile
        sentences = [profile.summary if profile else plane.caption]
        if self.anatomy.isChecked() and step is not None:
            rate = landscape.convergence_rate(scene.run.trace, scene.cursor)
            sentences = [step.sentence, rate.sentence if rate else "", *sentences]
        self.figure.set_caption(" ".join(filter(None, sentences)), steady=self.anatomy.isChecked())

    def _navigate(self) -> None:
        self._navigating = True
        self.viewpoint.navigate(Window(*self.figure.plot.spans))
        self._navigating = False

    def _press(self, point: Array) -> None:
        self._pressed_at = point

    def _drag(self, point: Array) -> None:
        first = self._pressed_at
        if first is None or np.abs((point - first) / self.figure.plot.pixel).max() > NUDGE:
            self._pressed_at = None
            self._start_at(point, dragging=True)

    def _release(self) -> None:
        if self._pressed_at is not None:
            self._start_at(self._pressed_at, dragging=False)
        self.workspace.end_drag()

    def _start_at(self, point: Array, dragging: bool) -> None:
        run, paths = self.workspace.run, self.figure.paths
        if run is not None and paths is not None:
            coordinates = self.figure.plot.rounded(point)[: len(paths.plane.labels)]
            others = None if paths.plane.axes is None else run.start
            self.viewpoint.start_from(paths.plane.start_at(coordinates, others), dragging)
