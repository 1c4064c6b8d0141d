"""The cursor: which iterate every view shows. It moves at its own pace, apart from the computation."""

import math
import time

from PySide6.QtCore import QObject, QTimer, Signal

SPEEDS = (1, 2, 4, 10, 30, 100, 1000)  # Iterates a second.
AUTOMATIC_SPEED = 4  # Unless the run is so long that it would take more than
AUTOMATIC_SECONDS = 5
FRAME_MS = 20
SLOW = 10  # Iterates a second.
LONG_RUN, LONG_FRAME_MS = 500, 1000  # Such a run, while it grows, needs the processor more than the frames.


class Playback(QObject):
    moved = Signal()  # `cursor`
    changed = Signal()  # `count`, `playing` or `speed`

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.cursor = 0
        self.count = 0
        self.speed: float | None = None  # None suits itself to the length of the run.
        self._growing = False
        self._following = False  # The cursor keeps to the newest iterate.
        self._last_step = 0.0
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._advance)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def at_end(self) -> bool:
        return self.cursor >= self.count - 1

    @property
    def straining(self) -> bool:
        return self._growing and self.count > LONG_RUN

    def begin(self, count: int, animate: bool) -> None:
        """Take up a new run. The caller announces it, so `moved` stays silent."""
        self.count, self._growing, self._following = count, count > 0, not animate
        self.cursor = 0 if animate else max(count - 1, 0)
        self._last_step = time.monotonic()
        (self._timer.start if animate else self._timer.stop)()

    def extend(self, count: int, growing: bool) -> None:
        self.count, self._growing = count, growing
        if (frame := LONG_FRAME_MS if self.straining else FRAME_MS) != self._timer.interval():
            self._timer.setInterval(frame)
        if self._following:
            self._move(count - 1)
        elif self.straining and self.playing:  # The new iterates and the cursor share one frame.
            self._timer.start()
            self._advance()
        self.changed.emit()

    def play(self) -> None:
        if self.at_end and not self._growing:
            self._move(0)
        self._following = False
        self._last_step = time.monotonic()
        self._timer.start()
        self.changed.emit()

    def pause(self) -> None:
        self._following = False
        self._timer.stop()
        self.changed.emit()

    def toggle(self) -> None:
        (self.pause if self.playing else self.play)()

    def seek(self, index: int) -> None:
        self._move(index)
        self.pause()

    def step(self, by: int) -> None:
        self.seek(self.cursor + by)

    def skip_to_end(self) -> None:
        self.seek(self.count - 1)
        self._following = True

    def set_speed(self, speed: float | None) -> None:
        self.speed = speed
        self.changed.emit()

    def shift_speed(self, direction: int) -> None:
        """To the next faster or slower of `SPEEDS`."""
        beyond = [speed for speed in SPEEDS[::direction] if (speed - self._pace) * direction > 0]
        self.set_speed(beyond[0] if beyond else self.speed)

    @property
    def _pace(self) -> float:
        return self.speed or max(AUTOMATIC_SPEED, self.count / AUTOMATIC_SECONDS)

    def _advance(self) -> None:
        speed, now = self._pace, time.monotonic()
        if steps := math.floor((now - self._last_step) * speed):
            # After a hold-up, slow playback still shows every iterate.
            slow = speed < SLOW
            self._last_step = now if slow else self._last_step + steps / speed
            self._move(self.cursor + (1 if slow else steps))
        if self.at_end and not self._growing:
            self.pause()

    def _move(self, index: int) -> None:
        index = max(min(index, self.count - 1), 0)
        if index != self.cursor:
            self.cursor = index
            self.moved.emit()
