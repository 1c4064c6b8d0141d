"""What is going on in the background, for the status bar."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QProgressBar, QWidget

from ...state.workspace import Workspace
from ...widgets import button, row

PATIENCE = 0.25  # Seconds of work that pass without a word.
UPDATE = 0.1


class ActivityPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._due: float | None = None
        self.label = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(120, 10)
        self.bar.setAccessibleName("Progress")
        self.stop = button("Stop", workspace.stop, "Stop all work in the background (Esc).", "link")
        self.setLayout(row(None, self.label, self.bar, self.stop))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # Or the whole window would shift each time.
        self.setSizePolicy(policy)
        self.hide()
        workspace.jobs.ticked.connect(self._follow)

    def _follow(self) -> None:
        jobs, now = self._workspace.jobs.labelled, time.monotonic()
        if not jobs or self._workspace.dragging:
            self._due = None
            self.hide()
        elif self._due is None:
            self._due = now + PATIENCE
        elif now >= self._due:
            self._due = now + UPDATE
            self.label.setText(f"{jobs[0].label[:80]}…")
            self.bar.setMaximum(0 if jobs[0].progress is None else 100)
            self.bar.setValue(round(100 * (jobs[0].progress or 0)))
            self.show()
