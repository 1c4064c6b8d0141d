"""From a document to its picture: a job runs the spec, another judges the run, and signals announce each.

Whenever a signal fires, `problem`, `run`, `trace`, `cursor` and `result` agree with one another. They are
the last good picture, which stays while a newer spec is being run or is faulty; `current` tells which.
"""

import time
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
lazy from pandas import DataFrame

import solvers
from datasets import Table
from solvers import InputError, Problem, Result, Run, Spec
from solvers.answers import fitting_levels, gathered
from solvers.core.findings import Evidence
from solvers.core.trace import Trace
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
LOOKS_APART = 0.08  # Seconds between redraws of a growing run, which would otherwise starve it.
GLANCE = 0.025  # Seconds that a run may take in a drag before it is shown unfinished.


class Fitting(QObject):
    """The half of the `Workspace` that runs the document."""

    document_changed = Signal()
    spec_changed = Signal()
    problem_changed = Signal()  # A new landscape, or None. `run_changed` always follows.
    run_changed = Signal()  # A new run, or None. The cursor, result, evidence and overlays are new with it.
    trace_grew = Signal()
    cursor_changed = Signal()
    result_changed = Signal()  # The verdict arrived; later, its remedies.
    evidence_changed = Signal()
    levels_changed = Signal()
    state_changed = Signal()  # `current`, `error`, `running` or `dragging`.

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
        self._latest: Run | None = None  # The worker's, which becomes `run` once it has something to show.
        self._next_look = 0.0
        self._animate = True
        self.jobs.ticked.connect(self._watch)
        self.playback.moved.connect(self.cursor_changed)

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
        self.evidence_changed.emit()

    def rerun(self) -> None:
        self.dragging, self._diagnosed = False, None
        self._launch(animate=True)

    def stop(self) -> None:
        """End the run where it is, so that it still gets a verdict, and cancel all other work but saving."""
        under_way = self.running and self._latest is not None and self._latest.spec == self.spec
        if self._latest is not None:
            self._latest.stop()
        self.jobs.cancel_all(sparing=(*UNSTOPPED, "run") if under_way else UNSTOPPED)
        if not under_way:
            self.jobs.release()
        (self.playback.skip_to_end if under_way else self.playback.pause)()
        self.state_changed.emit()

    def _forget_table(self) -> None:
        self.jobs.cancel("run")
        self.error, self.levels, self._known_levels, self._diagnosed = None, {}, {}, None
        self._show(None)

    def _begin_drag(self) -> None:
        """For each move of one."""
        if not self.dragging:
            self.jobs.cancel("run")
        self.dragging = True
        self._next_look = min(self._next_look, time.monotonic() + GLANCE)

    def _earlier_fit(self, spec: Spec) -> Result | None:
        """The last one, or that of a level that failed, since those are slow to repeat."""
        last = self._diagnosed if self._diagnosed and self._diagnosed.run.problem is self.problem else None
        failed = (level.result for level in self._known_levels.values() if level.verdict != "converged")
        return next((fit for fit in (last, *failed) if fit and serves(fit, spec)), None)

    def _launch(self, animate: bool, forgiving: bool = True) -> None:
        frame, asked, known = self.frame, self.spec, self.problem
        self._diagnosed = last = self._earlier_fit(asked)

        def work(job: Job) -> tuple[Spec, Run]:
            if last:
                return asked, edited(last.run, spec=asked)
            run = prepare(frame, asked, known, forgiving)
            job.post((asked, run))
            return asked, run.finish()

        self.error, self.levels, self._animate = None, {}, animate
        self.jobs.cancel("diagnosis")
        if not self.dragging:
            self._latest = None
            self.jobs.prioritise()
        self.jobs.submit(
            "run",
            work,
            self._finished,
            partial=self._began,
            failed=self._refused,
            label="Fitting",
            queue=self.dragging,
        )
        self.state_changed.emit()

    def _began(self, news: tuple[Spec, Run]) -> None:
        asked, run = news
        self._latest, self._next_look = run, time.monotonic() + (0 if self._animate else GLANCE)
        if asked == self.spec and run.spec != asked:  # Settings of vanished parameters were dropped.
            self.document = replace(self.document, spec=run.spec)
            self.spec_changed.emit()
            self.document_changed.emit()

    def _watch(self) -> None:
        run = self._latest
        if run is None or not len(run.trace):
            return
        if time.monotonic() < self._next_look:
            return
        if run.spec != self.spec:
            run.stop()  # The drag has moved on.
        else:
            self._next_look = time.monotonic() + LOOKS_APART * (8 if self.playback.straining else 1)
            self._catch_up(run, growing=True)

    def _catch_up(self, run: Run, growing: bool) -> None:
        if run is not self.run:
            self._show(run)
        count = len(run.trace)
        grew = count != self.playback.count
        if grew or not growing:
            self.playback.extend(count, growing)
        if grew:
            self.trace_grew.emit()

    def _show(self, run: Run | None) -> None:
        before = self.problem
        self.run, self.result, self.evidence = run, None, None
        self.playback.begin(0 if run is None else len(run.trace), self._animate and run is not None)
        if run is None:
            self._latest = None
        if self.problem is not before:
            self.problem_changed.emit()
        self.run_changed.emit()
        self.playback.changed.emit()
        self.state_changed.emit()

    def _finished(self, news: tuple[Spec, Run]) -> None:
        self._latest = None
        self._catch_up(news[1], growing=False)
        if self.current and not self.running:
            self._diagnose()
        self.state_changed.emit()

    def _refused(self, error: Exception) -> None:
        self._latest = None
        if not self.running:
            self.jobs.release()
            self.error = (
                error if isinstance(error, InputError) else InputError("The run failed unexpectedly.")
            )
        self.state_changed.emit()
        if not isinstance(error, InputError):
            raise error

    def _diagnose(self) -> None:
        run, document, known, last = self.run, self.document, self._known_levels, self._diagnosed
        assert run is not None

        def judge(job: Job) -> Result:
            same = last and last.run.trace is run.trace
            self._diagnosed = found = replace(last, run=run) if last and same else solvers.diagnose(run)
            result = answer(found, document)
            job.post(result)
            job.label = "Trying remedies"
            return solvers.try_remedies(result, document.frame)

        def fit_each(job: Job) -> Result:
            for levels, job.progress in fitting_levels(document.frame, run.spec, run.problem, known):
                job.post(levels)
            return gathered(run, levels)

        self.jobs.submit(
            "diagnosis",
            fit_each if run.spec.by else judge,
            self._judged,
            partial=self._show_levels if run.spec.by else self._judged,
            failed=self._refused,
            label="Fitting each level" if run.spec.by else "Checking the result",
            delay_ms=REST_MS if self.dragging else 0,
        )

    def _show_levels(self, levels: dict[str, Level]) -> None:
        self.levels = levels
        self._known_levels = {**self._known_levels, **levels}
        self.jobs.release()
        self.levels_changed.emit()

    def _judged(self, result: Result) -> None:
        """It comes twice: with the verdict, and then with the remedies too."""
        first, self.result = self.result is None, result
        if first:
            self.jobs.release()
            self.evidence = result.evidence
        self.result_changed.emit()
        if first:
            self.evidence_changed.emit()
