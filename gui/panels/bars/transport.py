"""The playback bar."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QToolButton

from ...state.playback import SPEEDS
from ...state.workspace import Workspace
from ...widgets import Choice, Slider, explain, row
from ...widgets.icons import symbol
from ..panel import Panel


class TransportPanel(Panel):
    def __init__(self, workspace: Workspace, actions: dict[str, QAction]) -> None:
        self._playback = playback = workspace.playback
        super().__init__(workspace.jobs, playback.moved, playback.changed)
        self._theme = workspace.theme
        self._look: object = None
        self.buttons = {name: self._button(action) for name, action in actions.items()}
        self.scrubber = Slider("Iterate")
        self.position = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        speeds = [(f"{speed} per second", speed) for speed in SPEEDS]
        self.speed = Choice("Playback speed", [("Automatic speed", None), *speeds])
        self.speed.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        explain(self.speed, "Iterates played per second ([ and ])")
        self.setLayout(row(*self.buttons.values(), self.scrubber, self.position, self.speed, spacing=4))
        self.scrubber.moved.connect(playback.seek)
        self.speed.chosen.connect(playback.set_speed)
        workspace.theme.changed.connect(self.refresh_soon)

    def refresh(self) -> None:
        playback, last = self._playback, max(self._playback.count - 1, 0)
        self.scrubber.setMaximum(last)
        self.scrubber.setPageStep(max(last // 10, 1))
        if not self.scrubber.isSliderDown():
            self.scrubber.setValue(playback.cursor)
        self.position.setText(f"iterate {playback.cursor:,} of {last:,}" if playback.count else "no run")
        widest = f" iterate {max(last, 10):,} of {max(last, 10):,} "
        self.position.setFixedWidth(self.fontMetrics().horizontalAdvance(widest))
        self.speed.display(playback.speed)
        if self._look != (look := (playback.playing, self._theme.colours.text)):
            self._look = look
            for name, button in self.buttons.items():
                button.setIcon(symbol("pause" if name == "play" and playback.playing else name, look[1]))

    def _button(self, action: QAction) -> QToolButton:
        button, title = QToolButton(), action.text().replace("&", "")
        button.setAccessibleName(title)
        explain(button, f"{title} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})")
        button.clicked.connect(action.trigger)
        return button
