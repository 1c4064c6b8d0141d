"""The document as a file: opening, reading again, saving, and asking before work is lost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

import datasets
from datasets import FileError, Reading, Table
from solvers.core.phrases import counted

from ..widgets import ask
from .document import PROJECT_SUFFIX, Document
from .jobs import Job
from .opening import Request, open_document, read_again, with_table
from .workspace import Workspace

RECENT_FILES = 10
TABLES = "*.csv *.tsv *.txt *.dat *.xlsx *.xlsm *.xls *.ods *.gz *.zip *.dta *.sas7bdat *.xpt"
Then = Callable[[], object]
Stamp = tuple[int, int, int] | None


def _stamp(path: Path | None) -> Stamp:
    """It changes whenever the file is written."""
    with suppress(OSError):
        if path and (status := path.stat()):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


class Files(QObject):
    opened = Signal()
    changed = Signal()  # The document, its name, or whether it is saved.
    unreadable = Signal(str, object)  # Why; and the `Request`, which may work with another `Reading`.

    def __init__(self, window: QWidget, workspace: Workspace, settings: QSettings) -> None:
        super().__init__(window)
        self._window, self._workspace, self._settings = window, workspace, settings
        self.project: Path | None = None  # Where Save writes.
        self.failure: Exception | None = None  # Of the last attempt to open something.
        self._stamp: Stamp = None  # Of the project, when this window last read or wrote it.
        self._saved: Document | None = workspace.document  # What could be had again without saving.
        self._openings = 0
        workspace.document_changed.connect(self.changed)

    @property
    def name(self) -> str:
        document = self._workspace.document
        if self.project:
            return self.project.name
        if lesson := document.lesson:
            return lesson.title
        return document.table.name if document.table else document.code.name if document.code else ""

    @property
    def modified(self) -> bool:
        saved, present = self._saved, self._workspace.document
        if saved is not None and saved.example and not self.project:
            # Trying starts and methods is what examples are for, and no work to be asked about.
            # Nor are pins that Compare Methods would bring back.
            own_pins = any(replace(pin.spec, method=saved.spec.method) != saved.spec for pin in present.pins)
            return own_pins or not present.spec.same_problem(saved.spec)
        return present != saved

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in str(self._settings.value("recent", "")).splitlines()]

    def set_recent(self, paths: list[Path]) -> None:
        self._settings.setValue("recent", "\n".join(map(str, list(dict.fromkeys(paths))[:RECENT_FILES])))

    # Opening

    def open_dialog(self) -> None:
        kinds = f"Tables and projects ({TABLES} *{PROJECT_SUFFIX});;All files (*)"
        name, _ = QFileDialog.getOpenFileName(self._window, "Open", str(self._folder()), kinds)
        if name:
            self.open_file(Path(name))

    def open_file(self, path: Path) -> None:
        if path.suffix.lower() == ".py":
            self._ask_to_run(path, Request(python=str(path)))
        else:
            self.open(Request(file=path))

    def python_dialog(self) -> None:
        name, _ = QFileDialog.getOpenFileName(
            self._window, "Run Python File", str(self._folder()), "Python (*.py)"
        )
        if name:
            self.open(Request(python=name))

    def _ask_to_run(self, path: Path, request: Request, known: str = "") -> None:
        warning = f"{path} can do anything that you can, so run it only if you trust it."
        answers = ("No", "&Not Now", lambda: None), ("Yes", "&Run It", lambda: self.open(request))
        ask(self._window, f"Run the Python code in {path.name}?", f"{warning}\n\n{known}".strip(), *answers)

    def open_example(self, name: str) -> None:
        self.open(Request(example=name))

    def open_offer(self, offer: QMimeData) -> None:
        """Something dropped or pasted: a file, or the text of a table."""
        files = [url.toLocalFile() for url in offer.urls() if url.isLocalFile()]
        self.open_file(Path(files[0])) if files else self.open(Request(pasted=offer.text()))

    def open(self, request: Request, recovered: Then | None = None) -> None:
        """With `recovered`, the file is only a copy of unsaved work, and that is called once it is open."""
        space, path = self._workspace, request.file

        def work(job: Job) -> tuple[Stamp, Document]:
            return _stamp(request.project), open_document(request, job.report)

        def take(stamp: Stamp, document: Document) -> None:
            self._openings += 1
            self.project, self._stamp, self.failure = None if recovered else request.project, stamp, None
            self._saved = None if recovered or document.pasted else document
            space.open(document)
            if recovered:
                recovered()
            elif path:
                self.set_recent([path.absolute(), *self.recent])
            self.opened.emit()
            if request.project and document.code and not request.python:
                self._ask_to_run(
                    document.code, replace(request, python=document.spec.formula), document.saved_run
                )

        def failed(error: Exception) -> None:
            self.failure = error
            space.state_changed.emit()
            is_table = request.pasted is not None or (path and path.is_file() and not request.project)
            if isinstance(error, FileError) and is_table:
                self.unreadable.emit(str(error), request)
            else:
                space.complain(error)

        def load() -> None:
            given_up = space.document

            def done(found: tuple[Stamp, Document]) -> None:
                if space.document is given_up:
                    take(*found)
                else:  # The user has worked on while the file was being read.
                    self.confirm(lambda: take(*found))

            label = f"Reading {path.name}" if path else "Opening"
            space.jobs.submit("load", work, done, failed=failed, label=label)

        self.confirm(load)

    # Reading the same table again

    def reread(self, reading: Reading | None = None) -> None:
        """Read the data in another way or, with no reading, reload the file. It is one step to undo."""
        if self._workspace.table is not None:
            self._revise(lambda job, document: read_again(document, reading, job.report))

    def _revise(self, read: Callable[[Job, Document], Table]) -> None:
        space, before = self._workspace, self._workspace.document

        def work(job: Job) -> tuple[Table, Document]:
            table = read(job, before)
            job.progress = None
            return table, with_table(before, table)

        def done(found: tuple[Table, Document]) -> None:
            table, after = found
            if space.document is not before:  # Changes made meanwhile must be carried over too.
                self._revise(lambda job, document: table)
                return
            if not (self.modified or self.project):
                self._saved = after
            space.commit(after)
            space.said.emit(f"Read {counted(len(table.frame), 'row')} from {table.name}.")
            if losses := _losses(before, after):
                space.warned.emit(f"{losses} Undo brings back the earlier data.")

        space.jobs.submit("load", work, done, failed=space.complain, label="Reading the data again")

    # Saving

    def save(self, then: Then = lambda: None) -> None:
        if self.project:
            self._save_to(self.project, then)
        else:
            self.save_as(then)

    def save_as(self, then: Then = lambda: None) -> None:
        if path := self.ask_where("Save project", "Newtonscope project", PROJECT_SUFFIX):
            self._save_to(path, then)

    def _save_to(self, path: Path, then: Then, overwrite: bool = False) -> None:
        space, document = self._workspace, self._workspace.document
        project, opening, result = self.project, self._openings, space.current_result

        def work(job: Job) -> Stamp:
            if path == self.project and not overwrite and _stamp(path) not in (None, self._stamp):
                raise FileExistsError
            document.save(path, project, result)
            return _stamp(path)

        def done(stamp: Stamp) -> None:
            self.set_recent([path.absolute(), *self.recent])
            if opening == self._openings:
                self.project, self._stamp, self._saved = path, stamp, document
                self.changed.emit()
            space.said.emit(f"Saved {path}.")
            then()

        def failed(error: Exception) -> None:
            if not isinstance(error, FileExistsError):
                space.complain(error)
                return
            ask(
                self._window,
                f"{path.name} has been changed by another window or program.",
                "Replacing it would lose those changes, such as runs that were pinned there.",
                ("Save", "Save &As…", lambda: self.save_as(then)),
                ("Discard", "&Replace It", lambda: self._save_to(path, then, overwrite=True)),
            )

        space.jobs.submit(f"save {path}", work, done, failed=failed, label=f"Saving {path.name}", queue=True)

    def ask_where(self, title: str, kind: str, suffix: str, tag: str = "") -> Path | None:
        named = self._workspace.document.example or self._workspace.table
        source = self.project or (named.name if named else "function")
        proposed = self._folder() / f"{Path(source).stem}{tag}{suffix}"
        name, _ = QFileDialog.getSaveFileName(self._window, title, str(proposed), f"{kind} (*{suffix})")
        if not name or name.lower().endswith(suffix):
            return Path(name) if name else None
        path = Path(name + suffix)
        if path.exists():  # The dialog asked about the name without its suffix.
            self._workspace.warned.emit(f"{path.name} exists. To replace it, choose it by its full name.")
            return None
        return path

    def exporter(self, path: Path) -> Callable[[Callable[[], bytes]], None]:
        """Every export's way to the disk. It spares the inputs of the document that is open now."""
        space, inputs = self._workspace, self._workspace.document.inputs(self.project)
        return lambda content: space.jobs.submit(
            f"save {path}",
            lambda job: datasets.write_file(path, content(), inputs),
            lambda _: space.said.emit(f"Saved {path}."),
            failed=space.complain,
            label=f"Saving {path.name}",
            queue=True,
        )

    def confirm(self, then: Then) -> None:
        """Go on once any unsaved work has been saved or knowingly given up."""
        if not self.modified:
            then()
            return
        ask(
            self._window,
            f"Save your work on {self.name or 'this function'} as a project?",
            "Otherwise the model, its settings and any pinned runs will be lost.",
            ("Save", "&Save", lambda: self.save(then)),
            ("Discard", "&Don't Save", then),
        )

    def _folder(self) -> Path:
        return self.recent[0].parent if self.recent else Path()


def _losses(before: Document, after: Document) -> str:
    """What could not be carried over to a new version of the table."""
    pairs = zip(before.specs, after.specs, strict=True)
    sentences = []
    if rows := max(len(old.exclude) - len(new.exclude) for old, new in pairs):
        sentences.append(f"Changed or gone, and so no longer excluded: {counted(rows, 'row')}.")
    if after is not before and (stale := sum(pin.stale for pin in after.pins)):
        sentences.append(f"The Runs tab keeps {counted(stale, 'pinned run')} that cannot be repeated here.")
    return " ".join(sentences)
