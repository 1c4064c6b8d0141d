"""What all panels have in common: they redraw in turn, and only while they can be seen."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..state.jobs import Jobs


class Panel(QWidget):
    """Calls `refresh` once for any burst of the signals it follows, and only while in sight."""

    def __init__(self, jobs: Jobs, *signals: SignalInstance) -> None:
        super().__init__()
        self._jobs = jobs
        for signal in signals:
            signal.connect(self.refresh_soon)

    def refresh(self) -> None:
        raise NotImplementedError

    def refresh_soon(self) -> None:
        if self.isVisible():
            self._jobs.soon(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
