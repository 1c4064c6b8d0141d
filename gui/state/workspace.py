"""The window's state, the commands that change it, and the signals that panels observe.

Data flow one way: a command commits a new `document`, which `Fitting` runs. Undo is a stack of documents.
Panels may be made late, so each draws the present state when made. A hidden panel should start no work.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from datasets import FileError
from solvers import InputError, Spec
from solvers.models.code import their_bug

from ..tasks import reply, task
from ..widgets.theme import Theme
from .document import Document, PastRun
from .fitting import Fitting
from .preparation import completed, with_each_method

UNDO_STEPS = 500
UNDO_CELLS = 100_000_000  # In the earlier versions of the table that undo keeps, besides the last.
RECENT_RUNS = 30


class Workspace(Fitting):
    table_changed = Signal()
    tab_wanted = Signal(str)
    figure_wanted = Signal()  # Emit it to open the figure's settings.
    said = Signal(str)  # Emit a plain sentence for the status bar.
    warned = Signal(str)  # Likewise for something that went wrong; it stays in a banner until dismissed.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.theme = Theme(self)
        self.undo_stack: list[Document] = []
        self.redo_stack: list[Document] = []
        self._recent: list[PastRun] = []  # On this table.
        self.result_changed.connect(lambda: self._list(PastRun.of(self.result)) if self.result else None)

    @property
    def pins(self) -> tuple[PastRun, ...]:
        return self.document.pins

    @property
    def past_runs(self) -> list[PastRun]:
        """The pinned and the recent ones, oldest first."""
        unpinned = (run for run in self._recent if not any(pin.repeats(run) for pin in self.pins))
        return sorted([*self.pins, *unpinned], key=lambda run: run.serial)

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

    @task
    async def compare_methods(self) -> None:
        """Pin a run of each from this start. It is one step to undo, unless the user edits meanwhile."""
        if (run := self.run) is None or not self.current:
            return
        frame, specs, last, lost = self.frame, with_each_method(run), None, 0
        for index, spec in enumerate(specs):
            work = partial(completed, frame, spec, run.problem)
            if ended := await self.work("compare", work, "Comparing methods", progress=index / len(specs)):
                self.commit(self.document.pinning(ended), amend=self.document is last)
                last = self.document
            lost += not ended
        if lost:
            self.warned.emit(f"{lost} of the {len(specs)} methods cannot be run from this start.")

    @task
    async def derive(self, make: Callable[[], Spec], label: str) -> None:
        """Apply a spec that takes a while to work out, unless another edit comes first."""
        self.apply(await self.work("spec", make, label))
        self.state_changed.emit()

    def work[Outcome](
        self, kind: str, work: Callable[[], Outcome], label: str, **more: Any
    ) -> Awaitable[Outcome]:
        """A job for a task to wait for. Unless `more` says otherwise, the user is told of bad input."""
        more = {"label": label, "failed": self.complain, **more}
        return reply(lambda done: self.jobs.submit(kind, lambda job: work(), done, **more))

    def complain(self, error: Exception) -> None:
        """For a job's `failed`: tell the user of bad input, and treat anything else as unexpected."""
        self.state_changed.emit()
        error = their_bug(error) or error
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

    def show_tabs(self, *titles: str) -> None:
        for title in titles:
            self.tab_wanted.emit(title)

    def undo(self) -> None:
        self._travel(self.undo_stack, self.redo_stack)

    def redo(self) -> None:
        self._travel(self.redo_stack, self.undo_stack)

    def _started_at(self, values: Mapping[str, float]) -> Spec:
        shown = {} if self.run is None else dict(zip(self.run.problem.names, self.run.start, strict=True))
        start = {**shown, **self.spec.start, **values}
        free = [name for name in start if self.spec.fix.keys().isdisjoint((name, name.partition("[")[0]))]
        return replace(self.spec, start={name: start[name] for name in free})

    def _remember(self) -> None:
        """The oldest steps are forgotten when they are too many, or their tables too large."""
        steps = [*self.undo_stack[1 - UNDO_STEPS :], self.document]
        earlier = [
            table for table in dict.fromkeys(x.table for x in steps) if table and table is not self.table
        ]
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
            self.jobs.cancel("compare")
            self._recent = []
            self._forget_table()
            self.table_changed.emit()
        rivals = document.view.get("rival"), before.view.get("rival")
        if other_table or document.spec != before.spec or rivals[0] != rivals[1]:
            self.jobs.cancel("spec")
            self._launch(animate, forgiving=not opening)
        self.document_changed.emit()

    def _list(self, run: PastRun) -> None:
        """Among the recent runs, in the place of any that it repeats."""
        serial = next((old.serial for old in self._recent if old.repeats(run)), run.serial)
        others = [old for old in self._recent if old.serial != serial]
        self._recent = [*others[1 - RECENT_RUNS :], replace(run, serial=serial)]
