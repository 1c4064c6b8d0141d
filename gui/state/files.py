"""The workspace as a file: opening, reading again, saving, and asking before work is lost."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

import datasets
from datasets import FileError, Reading
from solvers.core.spec import Spec

from ..widgets import counted, message_box
from . import document as contents
from .comparison import pin_runs
from .document import PROJECT_SUFFIX, Document
from .jobs import Job
from .request import Request
from .workspace import Workspace

RECENT_FILES = 10
TABLES = "*.csv *.tsv *.txt *.dat *.xlsx *.xlsm *.xls *.ods"
Then = Callable[[], object]
Reader = Callable[[Job, Reading], Document]


class Files(QObject):
    opened = Signal()
    changed = Signal()  # Its name, or whether it is saved.
    unreadable = Signal(str, object)  # Why; and a function that tries again with another `Reading`.

    def __init__(self, window: QWidget, workspace: Workspace, settings: QSettings) -> None:
        super().__init__(window)
        self._window, self._workspace, self._settings = window, workspace, settings
        self.origin = Document(None, workspace.spec)  # As opened.
        self.failure: Exception | None = None  # Of the last attempt to open something.
        self._kept: Document | None = self.origin  # What could be had again without saving.
        for signal in (workspace.spec_changed, workspace.pins_changed):
            signal.connect(self.changed)

    @property
    def name(self) -> str:
        origin = self.origin
        if origin.project:
            return origin.project.name
        if origin.example:
            return origin.example.title
        return origin.table.name if origin.table else ""

    @property
    def present(self) -> Document:
        space = self._workspace
        return replace(self.origin, table=space.table, spec=space.spec, pins=tuple(space.history.pins))

    @property
    def modified(self) -> bool:
        kept, present = self._kept, self.present
        if kept is not None and kept.example and not kept.project:
            # Trying starts and methods is what examples are for, and no work to be asked about.
            # Nor are pins that Compare Methods would bring back.
            own_pins = any(replace(pin.spec, method=kept.spec.method) != kept.spec for pin in present.pins)
            return own_pins or not present.spec.same_problem(kept.spec)
        return present != kept

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in str(self._settings.value("recent", "")).splitlines()]

    def set_recent(self, paths: list[Path]) -> None:
        self._settings.setValue("recent", "\n".join(map(str, list(dict.fromkeys(paths))[:RECENT_FILES])))

    # Opening

    def open_request(self, request: Request) -> None:
        file, example, edit = request.file, request.example, request.edit or contents.as_found

        def read(job: Job, reading: Reading) -> Document:
            if file:
                return contents.from_file(job, file, reading, edit)
            return contents.from_example(example, edit) if example else Document(None, edit(None, None))

        self._open(read, request.reading or Reading(), file)

    def open_dialog(self) -> None:
        kinds = f"Tables and projects ({TABLES} *{PROJECT_SUFFIX});;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, "Open", str(self._folder()), kinds)
        if name:
            self.open_file(Path(name))

    def open_file(self, path: Path) -> None:
        self._open(lambda job, reading: contents.from_file(job, path, reading), Reading(), path)

    def open_example(self, name: str) -> None:
        self._open(lambda job, reading: contents.from_example(name), Reading())

    def open_offer(self, offer: QMimeData) -> None:
        """Something dropped or pasted: a file, or the text of a table."""
        if files := [url.toLocalFile() for url in offer.urls() if url.isLocalFile()]:
            self.open_file(Path(files[0]))
        else:
            text = offer.text()
            self._open(lambda job, reading: contents.from_text(text, reading), Reading())

    def new_function(self) -> None:
        self._open(lambda job, reading: Document(None, Spec("function", "x^2 + sin(3*x)")), Reading())

    def recover(self, path: Path, then: Then) -> None:
        def done(found: Document) -> None:
            self._take(replace(found, project=None), kept=False)
            then()

        def read(job: Job) -> Document:
            return contents.from_file(job, path, Reading())

        jobs, failed = self._workspace.jobs, self._workspace.complain
        self.confirm(lambda: jobs.submit("load", read, done, failed=failed, label="Recovering"))

    def _open(self, read: Reader, reading: Reading, path: Path | None = None) -> None:
        def done(found: Document) -> None:
            if path:
                self.set_recent([path.absolute(), *self.recent])
            self._take(found, kept=found.pasted is None)

        def failed(error: Exception) -> None:
            self.failure = error
            self._workspace.state_changed.emit()
            is_table = path is None or (path.is_file() and path.suffix.lower() != PROJECT_SUFFIX)
            if isinstance(error, FileError) and is_table:
                self.unreadable.emit(str(error), lambda other: self._open(read, other, path))
            else:
                self._workspace.complain(error)

        def work(job: Job) -> Document:
            import_module("solvers.formulas")  # Slow to load, and the formula field is about to need it.
            return read(job, reading)

        def load() -> None:
            label = f"Reading {path.name}" if path else "Opening"
            self._workspace.jobs.submit("load", work, done, failed=failed, label=label)

        self.confirm(load)

    def _take(self, found: Document, kept: bool) -> None:
        self.origin, self.failure = found, None
        self._workspace.open(found.table, found.spec, found.pins)
        self._kept = self.present if kept else None
        self.opened.emit()
        self.changed.emit()

    # Reading the same table again

    @property
    def can_reread(self) -> bool:
        table = self._workspace.table
        return table is not None and (table.path is not None or self.origin.pasted is not None)

    def reread(self, reading: Reading | None = None) -> None:
        """Keeps the model. Pinned runs are made again, as they belong to the earlier data."""
        space, pasted = self._workspace, self.origin.pasted
        if (old := space.table) is None or not self.can_reread:
            return
        how, excluded = reading or old.reading, space.spec.exclude

        def read(job: Job) -> tuple[Document, tuple[int, ...]]:
            new = (
                contents.from_file(job, old.path, how) if old.path else contents.from_text(pasted or "", how)
            )
            assert new.table is not None
            return new, contents.surviving_exclusions(excluded, old.frame, new.table.frame)

        def done(news: tuple[Document, tuple[int, ...]]) -> None:
            self._swap(*news, new_reading=reading is not None)

        space.jobs.submit("load", read, done, failed=space.complain, label=f"Reading {old.name}")

    def _swap(self, new: Document, exclude: tuple[int, ...], new_reading: bool) -> None:
        space, before, clean = self._workspace, self.present, not self.modified
        assert before.table is not None and new.table is not None
        spec = replace(before.spec, exclude=exclude)
        other_columns = list(new.table.summary) != list(before.table.summary)
        if new_reading and other_columns and before.spec == self.origin.spec and not before.project:
            spec = new.spec  # The formula was only a proposal for columns that are now gone.
            self.origin = replace(self.origin, spec=spec)
        self.origin = replace(self.origin, table=new.table)
        space.set_table(new.table, spec)
        if before.pins:
            pin_runs(space, [pin.spec for pin in before.pins], "Repeating the pinned runs")
        if clean and not before.project:
            self._kept = self.present
        self.changed.emit()
        space.said.emit(f"Read {counted(len(new.table.frame), 'row')} from {new.table.name}.")
        if lost := len(before.spec.exclude) - len(exclude):
            space.warned.emit(f"{counted(lost, 'excluded row')} changed or moved, so no longer excluded.")

    # Saving

    def save(self, then: Then = lambda: None) -> None:
        if self.origin.project:
            self._save_to(self.origin.project, then)
        else:
            self.save_as(then)

    def save_as(self, then: Then = lambda: None) -> None:
        if path := self.ask_where("Save project", "Newtonscope project", PROJECT_SUFFIX):
            self._save_to(path, then)

    def ask_where(self, title: str, kind: str, suffix: str, tag: str = "") -> Path | None:
        origin = self.origin
        named = origin.example or origin.table
        source = origin.project or (named.name if named else "function")
        proposed = self._folder() / f"{Path(source).stem}{tag}{suffix}"
        name, _ = QFileDialog.getSaveFileName(self._window, title, str(proposed), f"{kind} (*{suffix})")
        if not name or name.lower().endswith(suffix):
            return Path(name) if name else None
        path = Path(name + suffix)
        if path.exists():  # The dialog asked about the name without its suffix.
            self._workspace.warned.emit(f"{path.name} exists. To replace it, choose it by its full name.")
            return None
        return path

    def write(self, path: Path, writer: Then, then: Then = lambda: None) -> None:
        def done(_: object) -> None:
            space.said.emit(f"Saved {path}.")
            then()

        space = self._workspace
        label = f"Saving {path.name}"
        space.jobs.submit(
            "save", lambda job: writer(), done, failed=space.complain, label=label, patient=True
        )

    def _save_to(self, path: Path, then: Then) -> None:
        saved, origin = replace(self.present, project=path), self.origin

        def done() -> None:
            self.set_recent([path.absolute(), *self.recent])
            if self.origin is origin:
                self.origin = self._kept = saved
                self.changed.emit()
            then()

        self.write(path, lambda: datasets.save_project(path, contents.as_project(saved)), done)

    def confirm(self, then: Then) -> None:
        """Go on once any unsaved work has been saved or knowingly given up."""
        if not self.modified:
            then()
            return
        answer = QMessageBox.StandardButton
        box = message_box(self._window, f"Save your work on {self.name or 'this function'} as a project?")
        box.setInformativeText("Otherwise the model, its settings and any pinned runs will be lost.")
        box.setStandardButtons(answer.Save | answer.Discard | answer.Cancel)
        box.button(answer.Discard).setText("&Don't Save")
        box.setDefaultButton(answer.Save)
        replies = {answer.Save.value: lambda: self.save(then), answer.Discard.value: then}
        box.finished.connect(lambda reply: replies.get(reply, lambda: None)())
        box.open()

    def _folder(self) -> Path:
        return self.recent[0].parent if self.recent else Path()
