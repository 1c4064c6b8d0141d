"""The window's state, the commands that change it, and the signals that panels observe.

Data flow one way: a command commits a new `document`, a job runs its spec, and signals announce what arrives.
Whenever a signal fires, `problem`, `run`, `trace`, `cursor` and `result` agree with one another. They are
the last good picture, which stays while a newer spec is being run or is faulty; `current` tells which.

Panels may be made late, so each draws the present state when made. A hidden panel should start no work.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal
lazy from pandas import DataFrame

import solvers
from datasets import FileError
from solvers.core.errors import InputError
from solvers.core.spec import Spec
lazy from datasets import Table
lazy from solvers import Problem, Result, Run
lazy from solvers.core.findings import Evidence
lazy from solvers.core.trace import Trace
lazy from solvers.numerics.arrays import Array

from ..widgets.theme import Theme
from .bench.answers import answer
from .document import Document, PastRun
from .jobs import Job, Jobs
from .playback import Playback
from .preparation import prepare

UNDO_STEPS = 500
UNDO_CELLS = 100_000_000  # In the earlier versions of the table that undo keeps, besides the last.
RECENT_RUNS = 30
UNSTOPPED = ("save", "recovery", "sliders", "plots")
REST_MS = 150  # A drag that rests this long gets a verdict.
LOOKS_APART = 0.08  # Seconds between redraws of a growing run, which would otherwise starve it.
GLANCE = 0.025  # Seconds that a run may take in a drag before it is shown unfinished.


class Workspace(QObject):
    document_changed = Signal()
    table_changed = Signal()
    spec_changed = Signal()
    problem_changed = Signal()  # A new landscape, or None. `run_changed` always follows.
    run_changed = Signal()  # A new run, or None. The cursor, result, evidence and overlays are new with it.
    trace_grew = Signal()
    cursor_changed = Signal()
    result_changed = Signal()  # The verdict arrived; later, its remedies.
    evidence_changed = Signal()
    pins_changed = Signal()
    runs_changed = Signal()  # `past_runs`
    state_changed = Signal()  # `current`, `error`, `running` or `dragging`.
    tab_wanted = Signal(str)  # Emit the title of a tab, to bring it to the front.
    figure_wanted = Signal()  # Emit it to open the figure's settings.
    said = Signal(str)  # Emit a plain sentence for the status bar.
    warned = Signal(str)  # Likewise for something that went wrong; it stays in a banner until dismissed.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.theme = Theme(self)
        self.playback = Playback(self)
        self.document = Document(None, Spec("function", ""))
        self.run: Run | None = None  # Its trace holds at least the start, and may still be growing.
        self.result: Result | None = None  # Of `run`, once diagnosed.
        self.evidence: Evidence | None = None  # The verdict's, or that of the check the user selected.
        self.error: InputError | None = None  # Why `spec` cannot be run.
        self.dragging = False  # Views should hold their frame meanwhile.
        self.undo_stack: list[Document] = []
        self.redo_stack: list[Document] = []
        self._recent: list[PastRun] = []  # On this table.
        self._latest: Run | None = None  # The worker's, which becomes `run` once it has something to show.
        self._plate: Result | None = None  # The last with a fit for each level, to come back to from one.
        self._next_look = 0.0
        self._animate = True
        self.jobs.ticked.connect(self._watch)
        self.playback.moved.connect(self.cursor_changed)

    # What to show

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
    def pins(self) -> tuple[PastRun, ...]:
        return self.document.pins

    @property
    def past_runs(self) -> list[PastRun]:
        """The pinned and the recent ones, oldest first."""
        unpinned = (run for run in self._recent if not any(pin.repeats(run) for pin in self.pins))
        return sorted([*self.pins, *unpinned], key=lambda run: run.serial)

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
    def point(self) -> Array | None:
        return None if self.run is None else self.run.trace.points[self.cursor]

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

    @property
    def overlays(self) -> list[PastRun]:
        """The pinned runs that lie on the present landscape, other than the current run itself."""
        if (run := self.run) is None:
            return []
        return [
            pin
            for pin in self.pins
            if not pin.stale
            and pin.spec != run.spec
            and pin.trace.names == run.trace.names
            and replace(pin.spec, fix=run.spec.fix, bound=run.spec.bound).same_problem(run.spec)
        ]

    # Commands

    def open(self, document: Document) -> None:
        """Begin afresh, and run."""
        self.undo_stack.clear()
        self.redo_stack.clear()
        self.dragging = False
        self._become(document, animate=True, opening=True)

    def commit(self, document: Document, animate: bool = True, amend: bool = False) -> None:
        """The one way to change the document: a step to undo or, with `amend`, more of the last step."""
        if document == self.document:
            return
        if not amend:
            self._remember()
            self.end_drag()
        self._become(document, animate)

    def edit(self, **changes: Any) -> None:
        """Change fields of the spec, as one step to undo, and run. A faulty value raises InputError."""
        self.apply(replace(self.spec, **changes))

    def apply(self, spec: Spec, animate: bool = True) -> None:
        self.commit(replace(self.document, spec=spec), animate)

    def restyle(self, **settings: Any) -> None:
        """Change fields of the `Look`, as one step to undo. A faulty value raises InputError."""
        self.commit(self.document.restyled(**settings))

    def set_logarithmic(self, name: str, wanted: bool) -> None:
        self.commit(replace(self.document, view={**self.document.view, f"logarithmic {name}": wanted}))

    def pin(self, run: PastRun) -> None:
        self.commit(self.document.pinning(run))

    def unpin(self, *runs: PastRun) -> None:
        """They stay listed among the recent runs."""
        for run in runs:
            if not run.stale:
                self._list(replace(run, colour=0))
        self.commit(replace(self.document, pins=tuple(pin for pin in self.pins if pin not in runs)))

    def unpin_all(self) -> None:
        self.unpin(*self.pins)

    def derive(self, make: Callable[[], Spec], label: str) -> None:
        """Apply a spec that takes a while to work out, unless another edit comes first."""

        def done(spec: Spec) -> None:
            self.apply(spec)
            self.state_changed.emit()

        self.jobs.submit("spec", lambda job: make(), done, failed=self.complain, label=label)

    def complain(self, error: Exception) -> None:
        """For a job's `failed`: tell the user of bad input, and treat anything else as unexpected."""
        self.state_changed.emit()
        if not isinstance(error, InputError | FileError):
            raise error
        self.warned.emit(str(error))

    def set_start(self, values: Mapping[str, float]) -> None:
        """Run from here, as after a click. Parameters left out keep the start they had."""
        self.apply(self._started_at(values))

    def drag_start(self, values: Mapping[str, float]) -> None:
        """Like `set_start`, for each move of a drag: the path appears whole. Finish with `end_drag`."""
        self.drag(self._started_at(values))

    def drag(self, spec: Spec) -> None:
        if spec != self.spec:
            if not self.dragging:
                self._remember()
                self.jobs.cancel("run")
            self.dragging = True
            self._next_look = min(self._next_look, time.monotonic() + GLANCE)
            self.commit(replace(self.document, spec=spec), animate=False, amend=True)

    def end_drag(self) -> None:
        if self.dragging:
            self.dragging = False
            self.state_changed.emit()

    def set_excluded(self, rows: Iterable[int], excluded: bool) -> None:
        """Leave rows out of the fit, or take them back. They are positions in the table, from 0."""
        before, numbers = set(self.spec.exclude), {int(row) + 1 for row in rows}
        after = before | numbers if excluded else before - numbers
        self.apply(replace(self.spec, exclude=tuple(after)), animate=False)

    def toggle_row(self, row: int) -> None:
        self.set_excluded([row], row + 1 not in self.spec.exclude)

    def select_evidence(self, evidence: Evidence | None) -> None:
        self.evidence = evidence
        self.evidence_changed.emit()

    def undo(self) -> None:
        self._travel(self.undo_stack, self.redo_stack)

    def redo(self) -> None:
        self._travel(self.redo_stack, self.undo_stack)

    def rerun(self) -> None:
        self.dragging = False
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

    # From a spec to its result

    def _started_at(self, values: Mapping[str, float]) -> Spec:
        shown = {} if self.run is None else dict(zip(self.run.problem.names, self.run.start, strict=True))
        start = {**shown, **self.spec.start, **values}
        free = [name for name in start if self.spec.fix.keys().isdisjoint((name, name.partition("[")[0]))]
        return replace(self.spec, start={name: start[name] for name in free})

    def _remember(self) -> None:
        """The oldest steps are forgotten when they are too many, or their tables too large."""
        steps = [*self.undo_stack[1 - UNDO_STEPS :], self.document]
        earlier = list(
            dict.fromkeys(step.table for step in steps if step.table and step.table is not self.table)
        )
        while sum(table.frame.size for table in earlier) > UNDO_CELLS:
            forgotten = earlier.pop(0)
            steps = [step for step in steps if step.table is not forgotten]
        self.undo_stack = steps
        self.redo_stack.clear()

    def _travel(self, source: list[Document], destination: list[Document]) -> None:
        if source:
            destination.append(self.document)
            self.dragging = False
            self.jobs.cancel("compare")
            self._become(source.pop(), animate=False)

    def _become(self, document: Document, animate: bool, opening: bool = False) -> None:
        before, self.document = self.document, document
        if other_table := opening or document.table is not before.table:
            self.jobs.cancel("run", "compare")
            self._recent, self.error, self._plate = [], None, None
            self._show(None)
            self.table_changed.emit()
        if (
            other_table
            or document.spec != before.spec
            or document.view.get("rival") != before.view.get("rival")
        ):
            self.jobs.cancel("spec")
            self._launch(animate, forgiving=not opening)
            self.spec_changed.emit()
        if other_table or document.pins != before.pins:
            self.pins_changed.emit()
            self.runs_changed.emit()
        self.document_changed.emit()

    def _list(self, run: PastRun) -> None:
        """Among the recent runs, in the place of any that it repeats."""
        serial = next((old.serial for old in self._recent if old.repeats(run)), run.serial)
        others = [old for old in self._recent if old.serial != serial]
        self._recent = [*others[1 - RECENT_RUNS :], replace(run, serial=serial)]
        self.runs_changed.emit()

    def _launch(self, animate: bool, forgiving: bool = True) -> None:
        frame, asked, known = self.frame, self.spec, self.problem

        def work(job: Job) -> tuple[Spec, Run]:
            run = prepare(frame, asked, known, forgiving)
            job.post((asked, run))
            return asked, run.finish()

        self.error, self._animate = None, animate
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
        run, document, plate = self.run, self.document, self._plate
        assert run is not None

        def work(job: Job) -> Result:
            if plate and plate.run.spec == run.spec:
                return replace(plate, run=run)
            job.label = "Fitting each level" if run.spec.by else job.label
            result = answer(solvers.diagnose(run), document, job.report)
            job.post(result)
            job.label = "Trying remedies"
            return result if result.groups else solvers.try_remedies(result, document.frame)

        self.jobs.submit(
            "diagnosis",
            work,
            self._judged,
            partial=self._judged,
            failed=self._refused,
            label="Checking the result",
            delay_ms=REST_MS if self.dragging else 0,
        )

    def _judged(self, result: Result) -> None:
        first = self.result is None
        self.result, self._plate = result, result if result.groups else self._plate
        if first:
            self.jobs.release()
            self.evidence = result.evidence
            self._list(PastRun.of(result))
        self.result_changed.emit()
        if first:
            self.evidence_changed.emit()
