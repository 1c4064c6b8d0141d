"""Which plane the landscape is seen in, and which part of it. The surface, basins and relief share one."""

from dataclasses import replace
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from solvers.landscape import framing
from solvers.landscape.plane import Plane, Window, axis_plane, path_plane
from solvers.numerics.arrays import Array
from solvers.problem import LARGE, Problem

from ...state.workspace import Workspace
from ..scene import Scene

Others = Literal["best", "iterate", "profiled", "ridge", "path"]
AFFORDABLE = 50_000  # Rows times parameters squared, up to which a surface is re-optimised unasked.
SNUG = 0.4  # A window stays while what must be seen fills this much of it each way.


class Advice:
    """Where a verdict says to look. It can take a search for the optimum that a run missed."""

    @np.errstate(all="ignore")
    def __init__(self, scene: Scene) -> None:
        self.scene, run, result, optimum = scene, scene.run, scene.result, scene.optimum
        if result is not None and scene.evidence is not None:
            result = replace(result, evidence=scene.evidence)
        self.axes = framing.best_axes(run, result)
        self.anchor = framing.best_point(run, result) if optimum is None else optimum
        self.logs = () if result is None else framing.positive_scales(run, self.anchor)

    @property
    def others(self) -> Others:
        """Re-optimised if that is quick, since a slice would put the path where it never was."""
        problem = self.scene.run.problem
        objective, size = problem.objective, problem.geometry.dimension
        result, ridge = self.scene.result, self.plane(self.axes).ridge
        if set(self.axes) <= set(framing.variances(result)):  # It is their profile that explains the fit.
            return "profiled" if objective.cost < LARGE else "best"
        quick = "derivatives" in objective.offers and objective.cost * size**2 <= AFFORDABLE
        # A runaway's direction is one of many, and its path may take another. A level ridge is exact.
        if quick and size > 2 and result and not (ridge and result.verdict == "not-unique"):
            return "profiled"
        return "ridge" if ridge else "best"

    def plane(self, axes: tuple[int, ...]) -> Plane:
        """The other parameters are held, unless the verdict's ridge moves them."""
        held = axis_plane(self.scene.run.problem, axes, self.anchor, logs=self.logs)
        return framing.along_ridge(held, self.scene.result)

    def window(self, plane: Plane) -> Window:
        """Round the run and the pinned ones. It serves wherever the other parameters are held."""
        scene = self.scene
        if plane.axes is not None:
            plane = axis_plane(plane.problem, plane.axes, self.anchor, plane.profiled, plane.logs)
        pinned = (framing.frame(plane, pin.trace.points).corners for pin in scene.pins)
        return Window.around(framing.frame(plane, scene.run.trace.points, scene.result).corners, *pinned)


class Viewpoint(QObject):
    """It works nothing out until a visible panel calls `look`."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.axes: tuple[int, ...] = ()
        self.others: Others = "best"
        self.roaming = False  # The user has panned or zoomed, so the window is theirs.
        self.picked: Array | None = None  # The start last set in a plot; its run must not move the frame.
        self._axes_chosen = False  # By the user, so that no verdict changes them.
        self._judged = False  # A verdict on this problem has been framed,
        self._anchored = False  # and round a checked optimum.
        self._logs: set[int] = set()  # Once advised they stay, so that a better start does not undo them.
        self._switches = workspace.document.view
        self._problem: Problem | None = None
        self._subject: object = None  # Its formula and parameters. While they stay, so do the axes.
        self._advice: Advice | None = None
        self._asked: object = None  # What the advice is for.
        self._view: tuple[Plane, Window] | None = None
        self._seen: tuple[int | None, ...] = ()  # The cursor that `_view` suits; empty if it is out of date.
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
        self._seen, self.picked = (), None
        self.changed.emit()

    def navigate(self, window: Window) -> None:
        if self._view is not None:
            plane, old = self._view
            self._view = plane, Window(window.x, old.y and window.y)
            self.roaming = self._axes_chosen = True
            self.changed.emit()

    def reframe(self) -> None:
        self._view, self._seen, self.picked, self.roaming = None, (), None, False
        self.changed.emit()

    def _follow_switches(self) -> None:
        if self._switches != (switches := self._workspace.document.view):
            self._switches = switches
            self.reframe()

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
                self._advice, self._seen = Advice(replace(scene, result=None)), ()
            if scene.result is not None:
                self._workspace.jobs.submit("framing", lambda job: Advice(scene), self._advised)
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
        self._view, self.picked = None, None
        self.roaming = self._judged = self._anchored = False

    def _settle(self, advice: Advice, cursor: int) -> tuple[Plane, Window]:
        scene, before = advice.scene, self._view
        run, result = scene.run, scene.result
        picked = self.picked is not None and np.allclose(self.picked, run.start, rtol=1e-6, atol=0)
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
            return path_plane(run.problem, run.trace.points, advice.anchor)
        names, logarithmic = run.problem.names, self._workspace.document.logarithmic
        logs = [axis for axis in self.axes if logarithmic(names[axis], axis in self._logs)]
        anchor = run.trace.points[cursor] if self.others == "iterate" else advice.anchor
        return axis_plane(run.problem, self.axes, anchor, self.others == "profiled", logs)


def _steadied(old: Window, new: Window) -> Window:
    (low, high), (new_low, new_high), slack = old.corners, new.corners, 0.03 * new.widths
    holds = (low <= new_low + slack) & (new_high - slack <= high)
    return old if (holds & (new.widths >= SNUG * old.widths)).all() else new


def _same_surface(old: Plane, new: Plane, window: Window) -> bool:
    probes = np.vstack([window.corners, window.corners.mean(axis=0), new.project(new.anchor)])
    same = np.allclose(old.lift(probes), new.lift(probes), rtol=1e-7, atol=0, equal_nan=True)
    return same and old.profiled == new.profiled
