"""What the plot panels have in common: they follow the workspace, but only while they can be seen."""

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ..plots.drawing.figure import Figure
from ..plots.scene import Scene
from ..state.workspace import Workspace
from .panel import Panel

NOTHING = "Nothing to draw until the model runs."


class PlotPanel(Panel):
    """`show_scene` is called at every change, so it starts work only when what it needs is new."""

    def __init__(self, workspace: Workspace, figure: Figure, bar: QWidget | None = None) -> None:
        super().__init__(
            workspace,
            workspace.run_changed,
            workspace.cursor_changed,
            workspace.result_changed,
        )
        self.workspace, self._figure, self._bar = workspace, figure, bar
        self._requests: dict[str, object] = {}
        self._seen_before = False
        self._column = layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        if bar is not None:
            layout.addWidget(bar)
        layout.addWidget(figure, 1)
        workspace.problem_changed.connect(self._let_go)
        workspace.state_changed.connect(self._follow_state)

    def hide_bar(self) -> None:
        if self._bar is not None:
            self._bar.hide()

    def show_scene(self, scene: Scene) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        """Let go of the last problem."""

    def refresh(self) -> None:
        scene = Scene.of(self.workspace)
        if scene is None:
            self.withdraw()
            self.clear()
            self._figure.say("Preparing the run…" if self.workspace.running else NOTHING)
        elif self.isVisible():
            self._figure.say("")
            self.show_scene(scene)
        if self._bar is not None:
            self._bar.setEnabled(scene is not None)

    def wants(self, kind: str, request: object) -> bool:
        """Whether a job of this kind must be submitted to meet the request. None withdraws the last one."""
        if request == self._requests.get(kind):
            return False
        self._requests[kind] = request
        if request is None:
            self.workspace.jobs.cancel(kind)
        return request is not None

    def withdraw(self) -> None:
        """Cancel and forget every request."""
        self.workspace.jobs.cancel(*self._requests)
        self._requests.clear()

    def _follow_state(self) -> None:
        """Each move of a drag changes it, but only the run that follows is worth a frame."""
        if not self.workspace.dragging:
            self.refresh_soon()

    def _let_go(self) -> None:
        """The last problem's picture stays until the next is ready."""
        if self.workspace.problem is None or not self.isVisible():
            self.withdraw()
            self.clear()

    def showEvent(self, event: QShowEvent) -> None:
        """The first time, making it was pause enough."""
        (self.refresh if self._seen_before else self.refresh_soon)()
        self._seen_before = True

    def hideEvent(self, event: QHideEvent) -> None:
        for kind in self._requests:
            if self.workspace.jobs.busy(kind):
                self.wants(kind, None)
