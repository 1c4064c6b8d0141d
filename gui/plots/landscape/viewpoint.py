"""Which plane the landscape is seen in, and which part of it. The surface, basins and relief share one."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from solvers import landscape
from solvers.landscape import Plane, Window
from solvers.problem import LARGE
lazy from solvers import Problem
lazy from solvers.numerics.arrays import Array

from ..scene import Scene
lazy from ...state.workspace import Workspace

Others = Literal["best", "iterate", "profiled", "ridge", "path"]
AFFORDABLE = 50_000  # Rows times parameters squared, up to which a surface is re-optimised unasked.
SNUG = 0.4  # A window stays while what must be seen fills this much of it each way.


class Advice(NamedTuple):
    """Where a verdict says to look. It can take a search for the optimum that a run missed."""

    scene: Scene
    axes: tuple[int, ...]
    anchor: Array
    logs: tuple[int, ...]  # The parameters that suit a logarithmic axis.

    @classmethod
    def on(cls, scene: Scene) -> Advice:
        run, result, optimum = scene.run, scene.result, scene.optimum
        if result is not None and scene.evidence is not None:
            result = replace(result, evidence=scene.evidence)
        with np.errstate(all="ignore"):
            anchor = landscape.best_point(run, result) if optimum is None else optimum
            logs = () if result is None else landscape.positive_scales(run, anchor)
            return cls(scene, landscape.best_axes(run, result), anchor, logs)

    @property
    def others(self) -> Others:
        """Re-optimised if that is quick, since a slice would put the path where it never was."""
        problem = self.scene.run.problem
        objective, size = problem.objective, problem.geometry.dimension
        if self.axes == problem.report.focus(self.anchor):
            return "profiled" if objective.cost < LARGE else "best"
        quick = "derivatives" in objective.offers and objective.cost * size**2 <= AFFORDABLE
        result, ridge = self.scene.result, self.plane(self.axes).ridge
        # A runaway's direction is one of many, and its path may take another. A level ridge is exact.
        if quick and size > 2 and result and not (ridge and result.verdict == "not-unique"):
            return "profiled"
        return "ridge" if ridge else "best"

    def plane(self, axes: tuple[int, ...]) -> Plane:
        """The other parameters are held, unless the verdict's ridge moves them."""
        held = landscape.axis_plane(self.scene.run.problem, axes, self.anchor, logs=self.logs)
        return landscape.along_ridge(held, self.scene.result)

    def window(self, plane: Plane) -> Window:
        """Round the run and the pinned ones. It serves wherever the other parameters are held."""
        scene = self.scene
        if plane.axes is not None:
            plane = landscape.axis_plane(plane.problem, plane.axes, self.anchor, plane.profiled, plane.logs)
        windows = [landscape.frame(plane, scene.run.trace.points, scene.result)]
        windows += [landscape.frame(plane, pin.trace.points) for pin in scene.pins]
        spans = np.array([window.spans for window in windows])
        lows, highs = spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)
        return Window(*zip(lows.tolist(), highs.tolist(), strict=True))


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
        self._subject: object = None
        self._advice: Advice | None = None
        self._asked: object = None
        self._seen: tuple[int | None, ...] = ()  # The cursor that `_view` suits; empty if it is out of date.
        self.roaming = False  # The user has panned or zoomed, so the window is theirs.
        self._axes_chosen = self._judged = False
        self._picked: Array | None = None  # The start last set in a plot; its run must not move the frame.
        self._anchored = False  # On a checked optimum.
        self._logs: set[int] = set()  # Once advised they stay, so that a better start does not undo them.
        self._switches = workspace.document.view
        workspace.problem_changed.connect(self._forget)
        workspace.document_changed.connect(self._follow_switches)

    @classmethod
    def of(cls, workspace: Workspace) -> Viewpoint:
        return workspace.findChild(cls) or cls(workspace)

    @property
    def has_ridge(self) -> bool:
        """Whether holding the other parameters would hide the verdict's ridge."""
        return self._advice is not None and self._advice.plane(self.axes).ridge

    def choose(self, axes: tuple[int, ...], others: Others) -> None:
        if axes != self.axes or (others == "path") != (self.others == "path"):
            self._view, self.roaming = None, False
        self.axes, self.others, self._axes_chosen = axes, others, True
        self._seen, self._picked = (), None
        self.changed.emit()

    def navigate(self, window: Window) -> None:
        if self._view is not None:
            plane, old = self._view
            self._view = plane, Window(window.x, old.y and window.y)
            self.roaming = self._axes_chosen = True
            self.changed.emit()

    def reframe(self) -> None:
        self._view, self._seen, self._picked, self.roaming = None, (), None, False
        self.changed.emit()

    def set_logarithmic(self, axis: int, wanted: bool) -> None:
        if self._problem is not None:
            self._workspace.set_logarithmic(self._problem.names[self.axes[axis]], wanted)

    def _follow_switches(self) -> None:
        if self._switches != (switches := self._workspace.document.view):
            self._switches = switches
            self.reframe()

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
        advice = self._advise(scene)
        cursor = scene.cursor if self.others == "iterate" else None
        if self._view is None or ((cursor,) != self._seen and not dragging):
            self._seen = (cursor,)
            with np.errstate(all="ignore"):
                self._view = self._settle(advice, scene.cursor)
        return self._view

    def _advise(self, scene: Scene) -> Advice:
        """From the path alone, afresh each time its length doubles, until that on the verdict comes."""
        run = scene.run
        asked = (run, len(run.trace).bit_length(), scene.pins, id(scene.result), id(scene.evidence))
        if self._advice is None or asked != self._asked:
            self._asked = asked
            if scene.result is None or self._advice is None or self._advice.scene.run is not run:
                self._workspace.jobs.cancel("framing")
                self._advice, self._seen = Advice.on(replace(scene, result=None)), ()
            if scene.result is not None:
                self._workspace.jobs.submit("framing", lambda job: Advice.on(scene), self._advised)
        return self._advice

    def _advised(self, advice: Advice) -> None:
        self._advice, self._seen = advice, ()
        self.changed.emit()

    def _forget(self) -> None:
        """A table can be large, so none is kept alive from here."""
        self._workspace.jobs.cancel("framing")
        self._view = self._advice = self._asked = self._problem = None

    def _meet(self, problem: Problem) -> None:
        subject = (problem.names, problem.spec.formula)
        alike, self._subject, self._problem = subject == self._subject, subject, problem
        if not alike or problem.geometry.held[list(self.axes)].any():
            self.axes, self.others, self._axes_chosen = (), "best", False
            self._logs = set()
        self._view, self._picked = None, None
        self.roaming = self._judged = self._anchored = False

    def _settle(self, advice: Advice, cursor: int) -> tuple[Plane, Window]:
        scene, before = advice.scene, self._view
        run, result = scene.run, scene.result
        picked = self._picked is not None and np.allclose(self._picked, run.start, rtol=1e-6, atol=0)
        if before is not None and self.others != "iterate":
            waiting = result is None and self._judged and len(run.trace) < 256
            if waiting or (picked and (self._anchored or scene.optimum is None or self.others == "path")):
                return before
        telling = result is not None and (not self._judged or result.verdict != "converged")
        if not self.axes or (telling and not (self._axes_chosen or picked)):
            self.axes = advice.axes
        self._judged |= result is not None
        self._anchored = scene.optimum is not None
        if telling and not self._axes_chosen:
            self.others = advice.others
        elif self.others == "ridge" and not self.has_ridge:
            self.others = "best"
        if not (picked or self.roaming):
            self._logs |= set(advice.logs)
        plane = self._plane(advice, cursor)
        if before is None or (before[0].axes, before[0].logs) != (plane.axes, plane.logs):
            return plane, advice.window(plane)
        held = self.roaming or picked
        window = before[1] if held else _steadied(before[1], advice.window(plane))
        return (before[0] if _same_surface(before[0], plane, window) else plane), window

    def _plane(self, advice: Advice, cursor: int) -> Plane:
        run = advice.scene.run
        if self.others == "ridge":
            return advice.plane(self.axes)
        if self.others == "path":
            return landscape.path_plane(run.problem, run.trace.points, advice.anchor)
        names, logarithmic = run.problem.names, self._workspace.document.logarithmic
        logs = [axis for axis in self.axes if logarithmic(names[axis], axis in self._logs)]
        anchor = run.trace.points[cursor] if self.others == "iterate" else advice.anchor
        return landscape.axis_plane(run.problem, self.axes, anchor, self.others == "profiled", logs)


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
