"""Background work. Each kind of job runs one at a time, and its latest request wins.

    def work(job: Job) -> Picture:      # On a worker thread: touch no widget here.
        job.post(rough)                 # Reaches `partial`.
        job.progress = 0.5              # Shown in the status bar beside `label`.
        return sharp                    # Reaches `done`.

    jobs.submit("surface", work, self._show, partial=self._show, label="Drawing the surface")

Callbacks run on the GUI thread, and never once their job has been cancelled or superseded.
A timer delivers them, because a signal for each item can flood the event loop.
The same timer paces the panels' redraws (`soon`), so that they never add up to one long pause.
"""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from threading import Thread, local
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from solvers.numerics.cancellation import Cancelled, cancel_when

Outcome = TypeVar("Outcome")

TICK_MS, BRISK_TICK_MS = 8, 1
TURN = 0.002  # Seconds after which a tick takes no further step.
OVERDUE = (0.012, 0.15)  # Seconds since the last tick between which workers stand aside,
COURTESY, COURTESY_SHARE = 0.3, 0.3  # for at most so many seconds plus this share of their time.
HEAD_START = 0.01  # Work that is over sooner, such as a run in a drag, never does.
INSTANT, PRECEDENCE = 0.08, 3.0  # Seconds for which a rush holds back redraws, and work that gives way.

_worker = local()


def yield_in_imports(event: str, details: object) -> None:
    """An audit hook. Solvers stand aside as they check for cancellation; a loading library never checks."""
    if event == "import" and hasattr(_worker, "stand_aside"):
        _worker.stand_aside()


@dataclass(eq=False)
class Job:
    """The work sees `post`, `give_way`, `progress` and `cancelled`. Solver calls heed cancellation."""

    work: Callable[["Job"], Any]
    done: Callable[[Any], object]
    partial: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    label: str
    due: float
    in_rush: Callable[[], bool] = lambda: False
    progress: float | None = None  # From 0 to 1, if known.
    cancelled: bool = False
    thread: Thread | None = None
    posted: list[Any] = field(default_factory=list)
    outcome: Any = None
    error: Exception | None = None
    heard: float = field(default_factory=time.monotonic)  # When it was submitted, or last delivered.

    def post(self, item: object) -> None:
        """Offer a partial result. Of several that arrive between two ticks, only the last is delivered."""
        self.posted.append(item)

    def give_way(self) -> None:
        """Wait out any rush, before work that can wait."""
        while self.in_rush() and not self.cancelled:
            time.sleep(0.005)

    @property
    def ended(self) -> bool:
        return self.thread is not None and not self.thread.is_alive()

    def perform(self, gui_is_behind: Callable[[], bool]) -> None:
        """The GUI thread needs Python's lock for each call from Qt, hundreds a paint, so work yields."""
        began, waited = time.monotonic(), 0.0

        def wanted() -> bool:
            nonlocal waited
            while gui_is_behind():
                now = time.monotonic()
                if now - began < HEAD_START or waited > COURTESY + COURTESY_SHARE * (now - began):
                    break
                time.sleep(0.002)
                waited += time.monotonic() - now
            return self.cancelled

        _worker.stand_aside = wanted
        time.sleep(0.001)  # The GUI thread is waiting in `Thread.start`, and should get away first.
        try:
            with cancel_when(wanted):
                self.outcome = self.work(self)
        except Cancelled:
            self.cancelled = True
        except Exception as error:
            self.error = error


class Jobs(QObject):
    ticked = Signal()  # Every few milliseconds while there is work, and once when it ends.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._running: dict[str, Job] = {}
        self._waiting: dict[str, Job] = {}
        self._steps: dict[Callable[[], object], None] = {}  # An ordered set.
        self._closed = self._stepped = self._worked = False
        self._rushed_at = -math.inf
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def submit(
        self,
        kind: str,
        work: Callable[[Job], Outcome],
        done: Callable[[Outcome], object],
        *,
        partial: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        label: str = "",
        delay_ms: int = 0,
        patient: bool = False,
    ) -> None:
        """Run `work` in place of any earlier job of this kind.

        `patient` lets the one already running finish and deliver first, so that a stream of requests
        still shows something. `delay_ms` waits for the requests to settle; use it instead of a timer
        of your own, so that `idle` knows. Without `failed`, an exception counts as unexpected.
        """
        if self._closed:
            return
        if not patient:
            self.cancel(kind)
        due = time.monotonic() + delay_ms / 1000
        self._waiting[kind] = Job(work, done, partial, failed, label, due, lambda: self._rushed(PRECEDENCE))
        self._start_due()
        self._pace()

    def soon(self, step: Callable[[], object]) -> None:
        """Take this step on the GUI thread in its turn, and once however often it is asked for."""
        if not self._closed:
            self._steps[step] = None
            self._pace()

    def rush(self) -> None:
        """Until `relax`, the user is waiting for one thing. If it comes at once, all is drawn only once."""
        if not self._rushed(INSTANT):
            self._rushed_at = time.monotonic()

    def relax(self) -> None:
        self._rushed_at = -math.inf

    def cancel(self, *kinds: str) -> None:
        for kind in kinds:
            self._waiting.pop(kind, None)
            if kind in self._running:
                self._running[kind].cancelled = True

    def cancel_all(self, sparing: Collection[str] = ()) -> None:
        self.cancel(*(kind for kind in (*self._running, *self._waiting) if kind not in sparing))

    def busy(self, kind: str) -> bool:
        """Whether a job of this kind has yet to deliver."""
        return kind in self._waiting or (kind in self._running and not self._running[kind].cancelled)

    @property
    def idle(self) -> bool:
        """Nothing is running, waiting or undelivered. Tests and screenshots wait for this."""
        return not (self._running or self._waiting or self._steps)

    @property
    def redrawing(self) -> bool:
        return bool(self._steps)

    @property
    def labelled(self) -> list[Job]:
        """The jobs worth telling the user about, oldest first."""
        jobs = (*self._running.values(), *self._waiting.values())
        return [job for job in jobs if job.label and not job.cancelled]

    def close(self) -> None:
        """Cancel everything, wait for the threads, and take no more."""
        self._closed = True
        self._timer.stop()
        self.cancel_all()
        for job in self._running.values():
            if job.thread:
                job.thread.join()
        self._running.clear()
        self._steps.clear()

    def _start_due(self) -> None:
        for kind, job in list(self._waiting.items()):
            if kind not in self._running and job.due <= time.monotonic():
                self._running[kind] = self._waiting.pop(kind)
                job.thread = Thread(target=job.perform, args=[self._behind], name=kind, daemon=True)
                job.thread.start()

    def _rushed(self, seconds: float) -> bool:
        return time.monotonic() - self._rushed_at < seconds

    def _behind(self) -> bool:
        """A paint follows any tick that did something."""
        since = time.monotonic() - self._last_tick
        return (self._worked or since > OVERDUE[0]) and since < OVERDUE[1] and not self._closed

    def _pace(self) -> None:
        interval = BRISK_TICK_MS if self._steps or self._worked else TICK_MS
        if self.idle:
            self._timer.stop()
        elif not self._timer.isActive() or interval != self._timer.interval():
            self._timer.start(interval)

    def _tick(self) -> None:
        self._last_tick = time.monotonic()
        self._running = {
            kind: job for kind, job in self._running.items() if not (job.cancelled and job.ended)
        }
        ready = [
            kind for kind, job in self._running.items() if not job.cancelled and (job.posted or job.ended)
        ]
        # One result or a few steps a tick, by turns, or all that they repaint would add up to one pause.
        self._stepped = self.redrawing and not self._rushed(INSTANT) and not (ready and self._stepped)
        self._worked = self._stepped or bool(ready)
        if self._stepped:
            self._take_steps()
        elif ready:
            self._deliver(min(ready, key=lambda kind: self._running[kind].heard))
        self._start_due()
        if self._worked:
            self._timer.stop()  # Or the next tick, long since due, would go ahead of all that has waited.
        self._pace()
        self.ticked.emit()

    def _take_steps(self) -> None:
        while self._steps:
            del self._steps[step := next(iter(self._steps))]
            step()
            if time.monotonic() - self._last_tick > TURN:
                break

    def _deliver(self, kind: str) -> None:
        job = self._running[kind]
        ended, job.heard = job.ended, time.monotonic()
        if ended:
            del self._running[kind]
        if count := len(job.posted):
            latest = job.posted[count - 1]
            del job.posted[:count]
            if job.partial and not job.cancelled:
                job.partial(latest)
        if not ended or job.cancelled:
            return
        if job.error is None:
            job.done(job.outcome)
        elif job.failed:
            job.failed(job.error)
        else:
            raise job.error
