"""Which plane the landscape is seen in, and which part of it. The surface, basins and relief share one."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from solvers import landscape
from solvers.landscape import Plane, Window

from .scene import Scene

if TYPE_CHECKING:
    from solvers import Problem
    from solvers.arrays import Array

    from ..workspace import Workspace

Others = Literal["best", "iterate", "profiled", "path"]
SNUG = 0.4  # A window stays while what must be seen fills this much of it each way.


class Viewpoint(QObject):
    """It works nothing out until a visible panel calls `look`."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.axes: tuple[int, ...] = ()
        self.others: Others = "best"
        self._problem: Problem | None = None
        self._view: tuple[Plane, Window] | None = None
        self._seen: tuple[object, ...] = ()
        self._axes_chosen = self._window_chosen = self._judged = False
        self._picked: Array | None = None  # The start last set in a plot; its run must not move the frame.
        self._anchored = False  # On a checked optimum.

    @classmethod
    def of(cls, workspace: Workspace) -> Viewpoint:
        return workspace.findChild(cls) or cls(workspace)

    def choose(self, axes: tuple[int, ...], others: Others) -> None:
        if axes != self.axes or (others == "path") != (self.others == "path"):
            self._view, self._window_chosen = None, False
        self.axes, self.others, self._axes_chosen = axes, others, True
        self._seen, self._picked = (), None
        self.changed.emit()

    def navigate(self, window: Window) -> None:
        if self._view is not None:
            plane, old = self._view
            self._view = plane, Window(window.x, old.y and window.y)
            self._window_chosen = self._axes_chosen = True
            self.changed.emit()

    def reframe(self) -> None:
        self._view, self._seen, self._picked, self._window_chosen = None, (), None, False
        self.changed.emit()

    def start_from(self, point: Array, dragging: bool) -> None:
        """Run from a point that the user picked in a plot."""
        workspace = self._workspace
        if workspace.problem is not None and np.isfinite(point).all():
            self._picked = point
            start = dict(zip(workspace.problem.names, point.tolist(), strict=True))
            (workspace.drag_start if dragging else workspace.set_start)(start)

    def look(self, scene: Scene) -> tuple[Plane, Window]:
        """The plane is the same object for as long as its surface is the same."""
        run, dragging = scene.run, self._workspace.dragging
        if run.problem is not self._problem:
            self._meet(run.problem)
        cursor = scene.cursor if self.others == "iterate" else None
        state = (run, id(scene.result), id(scene.evidence), scene.pins, len(run.trace).bit_length(), cursor)
        if self._view is None or (state != self._seen and not dragging):
            self._seen = state
            with np.errstate(all="ignore"):
                self._view = self._settle(scene)
        return self._view

    def _meet(self, problem: Problem) -> None:
        old, self._problem = self._problem, problem
        alike = old is not None and old.names == problem.names and old.spec.formula == problem.spec.formula
        if not alike or problem.geometry.held[list(self.axes)].any():
            self.axes, self.others, self._axes_chosen = (), "best", False
        self._view, self._picked = None, None
        self._window_chosen = self._judged = self._anchored = False

    def _settle(self, scene: Scene) -> tuple[Plane, Window]:
        run, result, before = scene.run, scene.result, self._view
        picked = self._picked is not None and np.allclose(self._picked, run.start, rtol=1e-6, atol=0)
        if before is not None and self.others != "iterate":
            waiting = result is None and self._judged and len(run.trace) < 256
            if waiting or (picked and (self._anchored or scene.optimum is None or self.others == "path")):
                return before
        if result is not None:
            result = replace(result, evidence=scene.evidence or result.evidence)
        telling = result is not None and (not self._judged or result.verdict != "converged")
        if not self.axes or (telling and not (self._axes_chosen or picked)):
            self.axes = landscape.best_axes(run, result)
        self._judged |= result is not None
        self._anchored = scene.optimum is not None
        plane = self._plane(scene)
        if before is None or before[0].axes != plane.axes:
            return plane, frame_scene(plane, scene)
        held = self._window_chosen or picked
        window = before[1] if held else _steadied(before[1], frame_scene(plane, scene))
        return (before[0] if _same_surface(before[0], plane, window) else plane), window

    def _plane(self, scene: Scene) -> Plane:
        run = scene.run
        if self.others == "iterate":
            return landscape.axis_plane(run.problem, self.axes, run.trace.points[scene.cursor])
        if self.others == "path":
            return landscape.path_plane(run.problem, run.trace.points, anchor_of(scene))
        return landscape.axis_plane(run.problem, self.axes, anchor_of(scene), self.others == "profiled")


def anchor_of(scene: Scene) -> Array:
    optimum = scene.optimum
    return landscape.best_point(scene.run, scene.result) if optimum is None else optimum


def frame_scene(plane: Plane, scene: Scene) -> Window:
    """A window round this run and the pinned ones."""
    if plane.axes is not None:  # One window serves wherever the other parameters are held.
        plane = landscape.axis_plane(plane.problem, plane.axes, anchor_of(scene), plane.profiled)
    windows = [landscape.frame(plane, scene.run.trace.points, scene.result)]
    windows += [landscape.frame(plane, pin.trace.points) for pin in scene.pins]
    spans = np.array([window.spans for window in windows])
    return Window(*zip(spans[..., 0].min(axis=0).tolist(), spans[..., 1].max(axis=0).tolist(), strict=True))


def _steadied(old: Window, new: Window) -> Window:
    for before, after in zip(old.spans, new.spans, strict=True):
        width = after[1] - after[0]
        inside = before[0] <= after[0] + 0.03 * width and after[1] - 0.03 * width <= before[1]
        if not inside or width < SNUG * (before[1] - before[0]):
            return new
    return old


def _same_surface(old: Plane, new: Plane, window: Window) -> bool:
    spans = np.array(window.spans)
    probes = np.array([spans[:, 0], spans.mean(axis=1), spans[:, 1], new.project(new.anchor[None])[0]])
    same = np.allclose(old.lift(probes), new.lift(probes), rtol=1e-7, atol=0, equal_nan=True)
    return same and old.profiled == new.profiled
