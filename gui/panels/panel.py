"""What all panels have in common: they redraw in turn, and only while they can be seen."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..state.workspace import Workspace


class Panel(QWidget):
    """Calls `refresh` once for any burst of changes, or of the signals that are given instead."""

    def __init__(self, workspace: Workspace, *signals: SignalInstance) -> None:
        super().__init__()
        self.workspace = workspace
        for signal in signals or (workspace.state_changed, workspace.theme.changed):
            signal.connect(self.refresh_soon)

    def refresh(self) -> None:
        raise NotImplementedError

    def refresh_soon(self) -> None:
        if self.isVisible():
            self.workspace.jobs.soon(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
