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

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from time import monotonic
from typing import Any

from PySide6.QtCore import QDeadlineTimer, QObject, Qt, QTimer, Signal

from solvers.numerics.cancellation import cancel_when, checkpoint
from solvers.numerics.passes import urgent

TICK_MS = 4  # Between looks at the jobs. A tick goes on taking steps for half as long.
INSTANT_MS = 80  # A wait that nobody notices: of redraws for a verdict, or of a worker for a paint.
OVERDUE = 0.02  # Seconds without a tick, after which the GUI thread is taken to be starved.
STAND_BACK = 0.001  # Seconds for which a worker then waits.
THREADS = 32  # More than there are kinds of job, so that no kind waits for another.

_job: ContextVar[Job] = ContextVar("job")


def report(progress: float) -> None:
    """For work outside the solvers, which makes no checkpoints of its own."""
    _job.get().progress = progress
    checkpoint()


@dataclass(eq=False)
class Job:
    """The work sees `post`, `give_way`, `progress` and `label`. Solver calls heed cancellation."""

    jobs: Jobs
    work: Callable[[Job], Any]
    done: Callable[[Any], object]
    partial: Callable[[Any], object] | None = None
    failed: Callable[[Exception], object] | None = None  # Without it, an exception counts as unexpected.
    label: str = ""
    urgent: bool = False  # It leads to the verdict.
    progress: float | None = None  # From 0 to 1, if known.
    due: QDeadlineTimer = field(default_factory=QDeadlineTimer)
    posted: deque[Any] = field(default_factory=lambda: deque(maxlen=1))
    outcome: Future[Any] = field(default_factory=Future)
    cancellation: Future[None] = field(default_factory=Future)  # An event: `wait` takes the first of several.

    @property
    def cancelled(self) -> bool:
        return self.cancellation.done()

    def post(self, item: object) -> None:
        """Offer a partial result. Of several that arrive between two ticks, only the last is delivered."""
        self.posted.append(item)

    def give_way(self, seconds: float = 3.0) -> None:
        """Before work that can wait: let the verdict come first, if it does so within this time."""
        wait([self.jobs.awaited, self.cancellation], seconds, FIRST_COMPLETED)


class Jobs(QObject):
    ticked = Signal()  # Every few milliseconds while there is work, and once when it ends.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(THREADS, "job")
        self._running: dict[str, Job] = {}  # The one that has waited longest to be heard comes first.
        self._waiting: dict[str, Job] = {}
        self._steps: dict[Callable[[], object], None] = {}  # An ordered set.
        self._closed = self._stepped = False
        self._overdue = 0.0  # From this time on, the next tick is late.
        self._gui_is_free = Event()
        self._gui_is_free.set()
        self._resume = QTimer(self, singleShot=True, interval=0)
        self._resume.timeout.connect(self._gui_is_free.set)
        self.awaited: Future[None] = Future()  # Pending from `prioritise` until `release`.
        self.release()
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def submit[Outcome](
        self,
        kind: str,
        work: Callable[[Job], Outcome],
        done: Callable[[Outcome], object],
        *,
        partial: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        label: str = "",
        urgent: bool = False,
        progress: float | None = None,
        delay_ms: int = 0,
        queue: bool = False,
    ) -> None:
        """Run `work` in place of any earlier job of this kind.

        `queue` lets the one already running finish and deliver first, so that a stream of requests
        still shows something. `delay_ms` waits for the requests to settle; use it instead of a timer
        of your own, so that `idle` knows.
        """
        if self._closed:
            return
        if not queue:
            self.cancel(kind)
        self._waiting[kind] = Job(
            self, work, done, partial, failed, label, urgent, progress, QDeadlineTimer(delay_ms)
        )
        self._start_due()
        self._wake()

    def soon(self, step: Callable[[], object]) -> None:
        """Take this step on the GUI thread in its turn, and once however often it is asked for."""
        if not self._closed:
            self._steps[step] = None
            self._wake()

    def prioritise(self, alone_ms: int = 0) -> None:
        """Until `release`, the user is waiting for a verdict. If it comes at once, all is drawn only once.

        For at most `alone_ms`, the jobs that are not urgent wait at their checkpoints.
        """
        self._alone = QDeadlineTimer(alone_ms)
        if self.awaited.done():
            self.awaited, self._steps_due = Future(), QDeadlineTimer(INSTANT_MS)

    def release(self) -> None:
        self._steps_due = self._alone = QDeadlineTimer(0)
        if not self.awaited.done():
            self.awaited.set_result(None)

    def hold_workers(self) -> None:
        """They wait at their next checkpoint, until the events now pending have been handled.

        Layout and painting need Python's lock hundreds of times, and would queue for it each time.
        """
        self._gui_is_free.clear()
        self._resume.start()

    def cancel(self, *kinds: str) -> None:
        for kind in kinds:
            self._waiting.pop(kind, None)
            if (job := self._running.get(kind)) and not job.cancelled:
                job.cancellation.set_result(None)

    @property
    def pending(self) -> dict[str, Job]:
        """The jobs that have yet to deliver, by kind."""
        return self._waiting | {kind: job for kind, job in self._running.items() if not job.cancelled}

    def busy(self, kind: str) -> bool:
        return kind in self.pending

    @property
    def idle(self) -> bool:
        """Nothing is running, waiting or undelivered. Tests and screenshots wait for this."""
        return not (self._running or self._waiting or self._steps)

    @property
    def redrawing(self) -> bool:
        return bool(self._steps)

    def close(self) -> None:
        """Cancel everything, wait for the threads, and take no more."""
        self._closed = True
        self._timer.stop()
        self.cancel(*self.pending)
        self._gui_is_free.set()
        self._pool.shutdown()
        self._running.clear()
        self._steps.clear()

    def _wake(self) -> None:
        if not self._timer.isActive():
            self._timer.start(0)

    def _start_due(self) -> None:
        for kind, job in list(self._waiting.items()):
            if kind not in self._running and job.due.hasExpired():
                self._running[kind] = self._waiting.pop(kind)
                job.outcome = self._pool.submit(self._perform, job)

    def _perform(self, job: Job) -> Any:
        def at_checkpoint() -> bool:
            if not (job.urgent or self.awaited.done()):
                job.give_way(self._alone.remainingTime() / 1000)
            if not (self._gui_is_free.is_set() or self._gui_is_free.wait(INSTANT_MS / 1000)):
                self._gui_is_free.set()  # It may be waiting for a lock that this worker holds.
            if monotonic() > self._overdue:
                # Small numpy calls release Python's lock too briefly for the GUI thread to take it.
                self._overdue = monotonic() + OVERDUE
                wait([job.cancellation], STAND_BACK)
            return job.cancelled

        with cancel_when(at_checkpoint), _job.set(job), urgent.set(job.urgent):
            return job.work(job)

    def _tick(self) -> None:
        """One result or a few steps a tick, by turns, or all that they repaint would add up to one pause."""
        jobs, self._overdue = self._running.items(), monotonic() + OVERDUE
        self._running = {kind: job for kind, job in jobs if not (job.cancelled and job.outcome.done())}
        ready = [kind for kind, job in jobs if not job.cancelled and (job.posted or job.outcome.done())]
        self._stepped = self.redrawing and self._steps_due.hasExpired() and not (ready and self._stepped)
        self._timer.stop()
        try:
            if self._stepped or ready:
                self.hold_workers()
                self._take_steps() if self._stepped else self._deliver(ready[0])
            self._start_due()
        finally:
            if not self.idle:  # Counted from now, so that input and painting come before the next tick.
                self._timer.start(2 if self._stepped or ready else TICK_MS)
        self.ticked.emit()

    def _take_steps(self) -> None:
        deadline = QDeadlineTimer(TICK_MS // 2, Qt.TimerType.PreciseTimer)
        while self._steps:
            del self._steps[step := next(iter(self._steps))]
            step()
            if deadline.hasExpired():
                break

    def _deliver(self, kind: str) -> None:
        job = self._running.pop(kind)
        if not (ended := job.outcome.done()):
            self._running[kind] = job
        if job.posted:
            latest = job.posted.pop()
            if job.partial:
                job.partial(latest)
        if ended and not job.cancelled:
            if job.failed and isinstance(error := job.outcome.exception(), Exception):
                job.failed(error)
            else:
                job.done(job.outcome.result())
