"""What the plot panels have in common: they follow the workspace, but only while they can be seen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ..plots.drawing.figure import Figure
from ..plots.scene import Scene
from ..state.jobs import Job
from ..state.workspace import Workspace
from ..widgets import column
from ..widgets.controls import Act
from .panel import Panel

NOTHING = "Nothing to draw until the model runs."


class PlotPanel(Panel):
    """`show_scene` is called at every change, so it asks for work through `ask`, which skips repeats."""

    companion = False  # It stands beside another, without its controls.

    def __init__(self, workspace: Workspace, name: str, bar: QWidget | None = None) -> None:
        super().__init__(workspace, workspace.run_changed, workspace.cursor_changed, workspace.result_changed)
        self.figure, self.controls = Figure(workspace.theme, name), bar or QWidget()
        self._requests: dict[str, object] = {}
        self._unmet: set[str] = set()  # The kinds whose last request is under way, or was stopped.
        self._seen_before = False
        self.parts = column(self.controls, (self.figure, 1), spacing=0)
        self.setLayout(self.parts)
        workspace.problem_changed.connect(self._leave_problem)
        workspace.run_changed.connect(self._forget_stopped)
        workspace.state_changed.connect(self._follow_state)

    def show_scene(self, scene: Scene) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        space = self.workspace
        self.controls.setEnabled(space.run is not None)
        if space.run is None:
            self.clear()
            self.figure.say("Preparing the run…" if space.running else NOTHING)
        elif self.isVisible():
            pins = tuple(space.overlays)
            self.show_scene(Scene(space.run, space.result, space.cursor, space.evidence, pins))

    def clear(self) -> None:
        """Let go of the last problem, and of every request."""
        self.workspace.jobs.cancel(*self._requests)
        self._requests.clear()
        self._unmet.clear()
        self.figure.show_sheet(())

    def ask(self, kind: str, request: object, work: Callable[[Job], Any], done: Act, **how: Any) -> None:
        """Submit a job if the request is new. None withdraws the last one."""

        def met(outcome: object) -> None:
            if not self.workspace.jobs.busy(kind):
                self._unmet.discard(kind)
            done(outcome)

        if request != self._requests.get(kind):
            self._requests[kind] = request
            if request is None:
                self.workspace.jobs.cancel(kind)
            else:
                self._unmet.add(kind)
                self.workspace.jobs.submit(
                    kind, work, met, partial=done, failed=self.workspace.complain, **how
                )

    def _forget_stopped(self) -> None:
        """So that they are asked for again."""
        for kind in [kind for kind in self._unmet if not self.workspace.jobs.busy(kind)]:
            self._unmet.remove(kind)
            self._requests.pop(kind, None)

    def _follow_state(self) -> None:
        """Each move of a drag changes it, but only the run that follows is worth a frame."""
        if not self.workspace.dragging:
            self.refresh_soon()

    def _leave_problem(self) -> None:
        """Its picture stays until the next is ready."""
        if self.workspace.problem is None or not self.isVisible():
            self.clear()

    def showEvent(self, event: QShowEvent) -> None:
        """The first time, making it was pause enough."""
        (self.refresh if self._seen_before else self.refresh_soon)()
        self._seen_before = True

    def hideEvent(self, event: QHideEvent) -> None:
        self.workspace.jobs.cancel(*self._unmet)
        self._forget_stopped()
