"""From a document to its picture: a job runs the spec, another judges the run, and signals announce each.

Whenever a signal fires, `problem`, `run`, `trace`, `cursor` and `result` agree with one another. They are
the last good picture, which stays while a newer spec is being run or is faulty; `current` tells which.
"""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QDeadlineTimer, QObject, Signal
lazy from pandas import DataFrame

import solvers
from datasets import Table
from solvers import InputError, Problem, Result, Run, Spec
from solvers.answers import fitting_levels, gathered
from solvers.core.findings import Evidence
from solvers.core.trace import Trace
from solvers.models.code import their_bug
from solvers.numerics.arrays import edited
from solvers.result import Level

from .bench.answers import answer, serves
from .document import Document
from .jobs import Job, Jobs
from .playback import Playback
from .preparation import prepare

# Kinds of job that Stop spares: they keep work safe, or are brief and keep a view up to date.
UNSTOPPED = ("save", "recovery", "sliders", "plots", "fit", "figure", "sketches", "suggestions")
REST_MS = 150  # A drag that rests this long gets a verdict.
LOOKS_APART_MS = 80  # Between redraws of a growing run, which would otherwise starve it.
# Drawing a large problem takes the cores from its fit. So a run is not shown, and other jobs wait, until
# its verdict has come or it has had a glance's time and, up to a limit, that of a healthy fit of its size.
GLANCE_MS, CELLS_PER_MS, MOST_UNSEEN_MS = 25, 40_000, 700


class Fitting(QObject):
    """The half of the `Workspace` that runs the document."""

    state_changed = Signal()  # Anything but the cursor. It also follows each of the next three.
    document_changed = Signal()
    run_changed = Signal()  # A new run, or None. The cursor, result, evidence and overlays are new with it.
    result_changed = Signal()  # The verdict arrived; later, its remedies.
    problem_changed = Signal()  # A new landscape, or None. `run_changed` always follows.
    cursor_changed = Signal()  # Or the trace has grown.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.playback = Playback(self)
        self.document = Document(None, Spec("function", ""))
        self.run: Run | None = None  # Its trace holds at least the start, and may still be growing.
        self.result: Result | None = None  # Of `run`, once diagnosed.
        self.evidence: Evidence | None = None  # The verdict's, or that of the check the user selected.
        self.error: InputError | None = None  # Why `spec` cannot be run.
        self.dragging = False  # Views should hold their frame meanwhile.
        self.levels: dict[str, Level] = {}  # Those of `spec.by` that have been fitted so far.
        self._known_levels: dict[str, Level] = {}  # The last on this table, which may serve again.
        self._diagnosed: Result | None = None  # The last without its answers. It serves for other questions.
        self._latest: Run | None = None  # The worker's, until all of it has been shown.
        self._next_look = QDeadlineTimer(0)
        self._animate = True
        self._submit = partial(self.jobs.submit, failed=self._refuse, urgent=True)
        self.jobs.ticked.connect(self._watch)
        self.playback.moved.connect(self.cursor_changed)
        for signal in (self.document_changed, self.run_changed, self.result_changed):
            signal.connect(self.state_changed)

    @property
    def table(self) -> Table | None:
        return self.document.table

    @property
    def frame(self) -> DataFrame | None:
        return self.document.frame

    @property
    def spec(self) -> Spec:
        """As the form shows it. The picture's own is `run.spec`."""
        return self.document.spec

    @property
    def problem(self) -> Problem | None:
        return None if self.run is None else self.run.problem

    @property
    def trace(self) -> Trace | None:
        return None if self.run is None else self.run.trace

    @property
    def cursor(self) -> int:
        """The iterate that every view shows. Draw the path up to it; move it with `playback.seek`."""
        return self.playback.cursor

    @property
    def current(self) -> bool:
        """Whether the picture is that of the spec in the form."""
        return self.run is not None and self.error is None and self.run.spec == self.spec

    @property
    def current_result(self) -> Result | None:
        """The result to put into words or files: never that of an earlier spec."""
        return self.result if self.current else None

    @property
    def running(self) -> bool:
        return self.jobs.busy("run")

    def select_evidence(self, evidence: Evidence | None) -> None:
        self.evidence = evidence
        self.state_changed.emit()

    def rerun(self) -> None:
        self.dragging, self._diagnosed = False, None
        self._launch(animate=True)

    def stop(self) -> None:
        """End the run where it is, so that it still gets a verdict, and cancel all other work but saving."""
        self._next_look = QDeadlineTimer(0)
        self._watch()
        if (run := self._latest) is not None:
            run.stop()
        under_way = run is not None and run.spec == self.spec
        spared = (*UNSTOPPED, "run") if under_way else UNSTOPPED
        self.jobs.cancel(*(kind for kind in self.jobs.pending if not kind.startswith(spared)))
        if under_way:
            self.playback.skip_to_end()
        else:
            self.jobs.release()
            self.playback.pause()
        self.state_changed.emit()

    def _forget_table(self) -> None:
        self.jobs.cancel("run")
        self._latest, self._known_levels, self._diagnosed = None, {}, None
        self._show(None)

    def _earlier_fit(self, spec: Spec) -> Result | None:
        """The last one, or that of a level that failed, since those are slow to repeat."""
        last = self._diagnosed if self._diagnosed and self._diagnosed.run.problem is self.problem else None
        failed = (level.result for level in self._known_levels.values() if level.verdict != "converged")
        return next((fit for fit in (last, *failed) if fit and serves(fit, spec)), None)

    def _launch(self, animate: bool, forgiving: bool = True) -> None:
        frame, asked, known = self.frame, self.spec, self.problem
        self._diagnosed = last = self._earlier_fit(asked)

        def work(job: Job) -> Run:
            job.post(run := edited(last.run, spec=asked) if last else prepare(frame, asked, known, forgiving))
            return run if last else run.finish()

        def began(run: Run) -> None:
            self._latest = run
            if self.dragging:
                self._next_look = QDeadlineTimer(GLANCE_MS)
            if asked == self.spec and run.spec != asked:  # Settings of vanished parameters were dropped.
                self.document = replace(self.document, spec=run.spec)
                self.document_changed.emit()

        self.error, self.levels, self._animate = None, {}, animate
        self.jobs.cancel("diagnosis")
        if not self.dragging:
            unseen = 0 if frame is None else min(frame.size // CELLS_PER_MS, MOST_UNSEEN_MS)
            self._latest, self._next_look = None, QDeadlineTimer(GLANCE_MS + unseen)
            self.jobs.prioritise(unseen)
        elif self._next_look.remainingTime() > GLANCE_MS:
            self._next_look = QDeadlineTimer(GLANCE_MS)
        self._submit("run", work, self._ended, queue=self.dragging, partial=began, label="Fitting")
        self.state_changed.emit()

    def _watch(self) -> None:
        if (run := self._latest) is None or not self._next_look.hasExpired() or not len(run.trace):
            return
        if run.spec != self.spec:
            run.stop()  # The drag has moved on.
        else:
            self._next_look = QDeadlineTimer(LOOKS_APART_MS * (8 if self.playback.straining else 1))
            self._catch_up(growing=self.running)

    def _catch_up(self, growing: bool = False) -> None:
        """Show as much as there is of the worker's run."""
        run, self._latest = self._latest, self._latest if growing else None
        if run is None or not (count := len(run.trace)):
            return
        if run is not self.run:
            self._show(run)
        if count != self.playback.count or not growing:
            self.playback.extend(len(run.trace), growing)
            self.cursor_changed.emit()

    def _show(self, run: Run | None) -> None:
        before = self.problem
        self.run, self.result, self.evidence = run, None, None
        self.playback.begin(0 if run is None else len(run.trace), self._animate and run is not None)
        if self.problem is not before:
            self.problem_changed.emit()
        self.run_changed.emit()
        self.playback.changed.emit()

    def _ended(self, run: Run) -> None:
        if last := run.spec == self.spec and not self.running:
            self._diagnose(run)
        if self.dragging or not last or run is self.run:
            self._catch_up()
        self.state_changed.emit()

    def _refuse(self, error: Exception) -> None:
        error = their_bug(error) or error
        self._catch_up()
        if not self.running:
            self.jobs.release()
            self.error = (
                error if isinstance(error, InputError) else InputError("The run failed unexpectedly.")
            )
        self.state_changed.emit()
        if not isinstance(error, InputError):
            raise error

    def _diagnose(self, run: Run) -> None:
        document, known, last = self.document, self._known_levels, self._diagnosed

        def judge(job: Job) -> Result:
            same = last and last.run.trace is run.trace
            self._diagnosed = found = replace(last, run=run) if last and same else solvers.diagnose(run)
            job.post(result := answer(found, document))
            job.label = "Trying remedies"
            return solvers.try_remedies(result, document.frame)

        def fit_each(job: Job) -> Result:
            for levels, job.progress in fitting_levels(document.frame, run.spec, run.problem, known):
                job.post(levels)
            return gathered(run, levels)

        work, label = (fit_each, "Fitting each level") if run.spec.by else (judge, "Checking the result")
        self._submit(
            "diagnosis", work, self._hear, delay_ms=REST_MS * self.dragging, partial=self._hear, label=label
        )

    def _hear(self, news: Result | dict[str, Level]) -> None:
        """A result comes twice: with the verdict, and then with the remedies too. Levels come as they end."""
        self._catch_up()
        self.jobs.release()
        if isinstance(news, dict):
            self.levels, self._known_levels = news, self._known_levels | news
            self.state_changed.emit()
        else:
            self.evidence = self.evidence if self.result else news.evidence
            self.result = news
            self.result_changed.emit()
