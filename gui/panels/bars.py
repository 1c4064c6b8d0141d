"""The playback bar, and the status bar's account of what goes on in the background."""

from collections.abc import Callable
from typing import cast

from PySide6 import QtWidgets
from PySide6.QtCore import QDeadlineTimer, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QAbstractSlider, QApplication, QLabel

from ..state.playback import SPEEDS, Playback
from ..state.workspace import Workspace
from ..widgets import Choice, button, explain, row
from ..widgets.controls import Slider
from ..widgets.icons import symbol
from .panel import Panel

PATIENCE_MS = 250  # Of work that passes without a word.
UPDATE_MS = 100
# Playback has a bare key, which gives way to any widget that uses it, and a chord that always works.
STEERED = (QAbstractSlider, QAbstractItemView, QtWidgets.QTabBar)
PLAYBACK: dict[str, tuple[str, str, str, tuple[type, ...], Callable[[Playback], None]]] = {
    "first": ("&First Iterate", "Home", "Alt+Home", STEERED, lambda playback: playback.seek(0)),
    "back": ("Step &Back", "Left", "Alt+Left", STEERED, lambda playback: playback.step(-1)),
    "play": ("&Play or Pause", "Space", "Ctrl+K", (QAbstractButton, Choice), Playback.toggle),
    "forward": ("Step For&ward", "Right", "Alt+Right", STEERED, lambda playback: playback.step(1)),
    "last": ("&Last Iterate", "End", "Alt+End", STEERED, Playback.skip_to_end),
}


class TransportPanel(Panel):
    def __init__(self, workspace: Workspace) -> None:
        playback = workspace.playback
        super().__init__(workspace, playback.moved, playback.changed, workspace.theme.changed)
        self._look: object = None
        self.buttons = {name: QtWidgets.QToolButton() for name in PLAYBACK}
        self.moves = {name: QAction(title, self) for name, (title, *_) in PLAYBACK.items()}  # For the menu.
        for name, (title, key, _, _, move) in PLAYBACK.items():
            self.moves[name].triggered.connect(lambda _=False, move=move: move(playback))
            self.buttons[name].clicked.connect(self.moves[name].trigger)
            self.buttons[name].setAccessibleName(title := title.replace("&", ""))
            explain(self.buttons[name], f"{title} ({key_name(key)})")
        self.scrubber = Slider("Iterate", playback.seek)
        self.position = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        speeds = [("Automatic speed", None), *((f"{speed} per second", speed) for speed in SPEEDS)]
        tip = "Iterates played per second ([ and ])"
        self.speed = Choice("Playback speed", speeds, playback.set_speed, tip, snug=True)
        self.setLayout(row(*self.buttons.values(), self.scrubber, self.position, self.speed, spacing=4))
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._share_keys)
        self._share_keys()

    def refresh(self) -> None:
        playback = self.workspace.playback
        self.scrubber.setMaximum(last := max(playback.count - 1, 0))
        self.scrubber.setPageStep(max(last // 10, 1))
        if not self.scrubber.isSliderDown():
            self.scrubber.setValue(playback.cursor)
        self.position.setText(f"iterate {playback.cursor:,} of {last:,}" if playback.count else "no run")
        widest = f" iterate {max(last, 10):,} of {max(last, 10):,} "
        self.position.setFixedWidth(self.fontMetrics().horizontalAdvance(widest))
        self.speed.display(playback.speed)
        if self._look != (look := (playback.playing, self.workspace.theme.colours.text)):
            self._look = look
            for name, each in self.buttons.items():
                each.setIcon(symbol("pause" if name == "play" and playback.playing else name, look[1]))

    def _share_keys(self) -> None:
        for name, (_, bare, chord, users, _) in PLAYBACK.items():
            keys = [chord] if isinstance(QApplication.focusWidget(), users) else [bare, chord]
            self.moves[name].setShortcuts([QKeySequence(key) for key in keys])


class ActivityPanel(QtWidgets.QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._due: QDeadlineTimer | None = None
        self.label = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.bar = QtWidgets.QProgressBar(textVisible=False)
        self.bar.setFixedSize(120, 10)
        self.bar.setAccessibleName("Progress")
        stop = button("Stop", workspace.stop, "Stop all work in the background (Esc).", "link")
        self.setLayout(row(None, self.label, self.bar, stop))
        (policy := self.sizePolicy()).setRetainSizeWhenHidden(True)  # Or the window would shift each time.
        self.setSizePolicy(policy)
        self.hide()
        workspace.jobs.ticked.connect(self._follow)

    def _follow(self) -> None:
        labelled = {kind: job for kind, job in self._workspace.jobs.pending.items() if job.label}
        if not labelled or self._workspace.dragging:
            self._due = None
            self.hide()
        elif self._due is None:
            self._due = QDeadlineTimer(PATIENCE_MS)
        elif self._due.hasExpired():
            self._due, job = QDeadlineTimer(UPDATE_MS), labelled[min(labelled)]  # The same until it ends.
            self.label.setText(f"{job.label[:80]}…")
            self.bar.setMaximum(0 if job.progress is None else 100)
            self.bar.setValue(round(100 * (job.progress or 0)))
            self.show()


def key_name(key: str) -> str:
    """As this system writes it."""
    return QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
