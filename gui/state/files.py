"""The document as a file: opening, reading again, saving, and asking before work is lost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

import datasets
from datasets import FileError, Reading
from solvers.core.phrases import counted
from solvers.models.code import run_file

from ..tasks import Declined, task
from ..widgets.text import ask
from .document import PROJECT_SUFFIX, Document
from .jobs import report
from .opening import Request, open_document, read_again, with_table
from .workspace import Workspace

RECENT_FILES = 10
TABLES = "*.csv *.tsv *.txt *.dat *.xlsx *.xlsm *.xls *.ods *.gz *.zip *.dta *.sas7bdat *.xpt"
Stamp = tuple[int, int, int] | None
Writer = Callable[[Callable[[], bytes]], None]  # It calls for the content on a worker.


class Files(QObject):
    opened = Signal()
    changed = Signal()  # The document, its name, or whether it is saved.
    unreadable = Signal(str, object)  # Why; and the `Request`, which may work with another `Reading`.

    def __init__(self, window: QWidget, workspace: Workspace, settings: QSettings) -> None:
        super().__init__(window)
        self.window, self.workspace, self._settings = window, workspace, settings
        self.project: Path | None = None  # Where Save writes.
        self.failure: Exception | None = None  # Of the last attempt to open something.
        self._stamp: Stamp = None  # Of the project, when this window last read or wrote it.
        self._saved: Document | None = workspace.document  # What could be had again without saving.
        self._openings = 0
        workspace.document_changed.connect(self.changed)

    @property
    def name(self) -> str:
        document = self.workspace.document
        if document.lesson and not self.project:
            return document.lesson.title
        named = self.project or document.table or document.code
        return named.name if named else ""

    @property
    def modified(self) -> bool:
        saved, present = self._saved, self.workspace.document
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

    @property
    def _folder(self) -> Path:
        return self.recent[0].parent if self.recent else Path()

    # Opening

    def open_dialog(self) -> None:
        kinds = f"Tables and projects ({TABLES} *{PROJECT_SUFFIX});;All files (*)"
        if name := QFileDialog.getOpenFileName(self.window, "Open", str(self._folder), kinds)[0]:
            self.open_file(Path(name))

    def python_dialog(self) -> None:
        kinds = "Python (*.py)"
        if name := QFileDialog.getOpenFileName(self.window, "Run Python File", str(self._folder), kinds)[0]:
            self.open(Request(python=name))

    @task
    async def open_file(self, path: Path) -> None:
        if path.suffix.lower() != ".py":
            self.open(Request(file=path))
        elif await self._trusts(path):
            self.open(Request(python=str(path)))

    def open_example(self, name: str) -> None:
        self.open(Request(example=name))

    def open_offer(self, offer: QMimeData) -> None:
        """Something dropped or pasted: a file, or the text of a table."""
        files = [url.toLocalFile() for url in offer.urls() if url.isLocalFile()]
        self.open_file(Path(files[0])) if files else self.open(Request(pasted=offer.text()))

    @task
    async def open(self, request: Request, recovered: Callable[[], None] | None = None) -> None:
        """With `recovered`, the file is only a copy of unsaved work, and that is called once it is open."""
        await self.confirm()
        space, path, given_up = self.workspace, request.file, self.workspace.document
        stamp, document = await space.work(
            "load",
            lambda: (_stamp(request.project), open_document(request, report)),
            f"Reading {path.name}" if path else "Opening",
            failed=partial(self._refuse, request),
        )
        if space.document is not given_up:  # The user has worked on while the file was being read.
            await self.confirm()
        self._openings += 1
        self.project, self._stamp, self.failure = None if recovered else request.project, stamp, None
        self._saved = None if recovered or document.pasted else document
        space.open(document)
        if recovered:
            recovered()
        elif path:
            self.set_recent([path.absolute(), *self.recent])
        self.opened.emit()
        unrun = document.code if request.project and not request.python else None
        if unrun and await self._trusts(unrun, document.saved_run):
            found = await space.work("load", partial(run_file, document.spec.formula), "Opening")
            named = space.document.naming(found.formula)
            self._saved = self._saved if self.modified else named
            space.open(named)

    async def _trusts(self, code: Path, known: str = "") -> bool:
        question = f"Run the Python code in {code.name}?"
        warning = f"{code} can do anything that you can, so run it only if you trust it.\n\n{known}"
        return await ask(self.window, question, warning.strip(), No="&Not Now", Yes="&Run It") == "Yes"

    def _refuse(self, request: Request, error: Exception) -> None:
        self.failure, path = error, request.file
        is_table = request.pasted is not None or (path and path.is_file() and not request.project)
        if isinstance(error, FileError) and is_table:
            self.workspace.state_changed.emit()
            self.unreadable.emit(str(error), request)
        else:
            self.workspace.complain(error)

    @task
    async def reread(self, reading: Reading | None = None) -> None:
        """Read the data in another way or, with no reading, reload the file. It is one step to undo."""
        space, label, before = self.workspace, "Reading the data again", None
        if space.table is None:
            return
        table = await space.work("load", partial(read_again, space.document, reading, report), label)
        while space.document is not before:  # Changes made meanwhile must be carried over too.
            before = space.document
            after = await space.work("load", partial(with_table, before, table), label)
        if not (self.modified or self.project):
            self._saved = after
        losses = _losses(space.document, after)
        space.commit(after)
        space.said.emit(f"Read {counted(len(table.frame), 'row')} from {table.name}.")
        if losses:
            space.warned.emit(f"{losses} Undo brings back the earlier data.")

    # Saving

    @task
    async def save(self, anew: bool = False) -> None:
        await self._save(None if anew else self.project)

    async def _save(self, path: Path | None, overwrite: bool = False) -> None:
        """With no path, it asks for one. It returns only if the document has been saved."""
        path = path or self._ask_where("Save project", "Newtonscope project", PROJECT_SUFFIX)
        space, document = self.workspace, self.workspace.document
        project, opening, result = self.project, self._openings, space.current_result

        def write() -> Stamp:
            """None if that would lose someone else's changes."""
            if path == self.project and not overwrite and _stamp(path) not in (None, self._stamp):
                return None
            document.save(path, project, result)
            return _stamp(path)

        if not (stamp := await space.work(f"save {path}", write, f"Saving {path.name}", queue=True)):
            news = f"{path.name} has been changed by another window or program."
            risk = "Replacing it would lose those changes, such as runs that were pinned there."
            replacing = await ask(self.window, news, risk, Save="Save &As…", Discard="&Replace It") != "Save"
            await self._save(path if replacing else None, replacing)
            return
        self.set_recent([path.absolute(), *self.recent])
        if opening == self._openings:
            self.project, self._stamp, self._saved = path, stamp, document
            self.changed.emit()
        space.said.emit(f"Saved {path}.")

    async def confirm(self) -> None:
        """It returns once all work, even any done during the save, is saved or knowingly given up."""
        question = f"Save your work on {self.name or 'this function'} as a project?"
        risk = "Otherwise the model, its settings and any pinned runs will be lost."
        titles = {"Save": "&Save", "Discard": "&Don't Save"}
        while self.modified and await ask(self.window, question, risk, **titles) == "Save":
            await self._save(self.project)

    def export(self, what: str, suffix: str, tag: str) -> Writer:
        """Ask where. Every export takes this way to the disk, which spares the document's inputs."""
        path = self._ask_where(f"Export {what}", suffix[1:].upper(), suffix, f"-{tag}")
        space, inputs = self.workspace, self.workspace.document.inputs(self.project)

        @task
        async def write(content: Callable[[], bytes]) -> None:
            kind, label = f"save {path}", f"Saving {path.name}"
            await space.work(kind, lambda: datasets.write_file(path, content(), inputs), label, queue=True)
            space.said.emit(f"Saved {path}.")

        return write

    def _ask_where(self, title: str, kind: str, suffix: str, tag: str = "") -> Path:
        named = self.project or self.workspace.document.example or self.workspace.table
        proposed = self._folder / f"{Path(named.name if named else 'function').stem}{tag}{suffix}"
        name, _ = QFileDialog.getSaveFileName(self.window, title, str(proposed), f"{kind} (*{suffix})")
        if name.lower().endswith(suffix):
            return Path(name)
        if name and not (path := Path(name + suffix)).exists():
            return path
        if name:  # The dialog asked about the name without its suffix.
            self.workspace.warned.emit(f"{path.name} exists. To replace it, choose it by its full name.")
        raise Declined


def _stamp(path: Path | None) -> Stamp:
    """It changes whenever the file is written."""
    with suppress(OSError):
        if path and (status := path.stat()):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _losses(before: Document, after: Document) -> str:
    """What could not be carried over to a new version of the table."""
    pairs = zip(before.specs, after.specs, strict=True)
    sentences = []
    if rows := max(len(old.exclude) - len(new.exclude) for old, new in pairs):
        sentences.append(f"Changed or gone, and so no longer excluded: {counted(rows, 'row')}.")
    if after is not before and (stale := sum(pin.stale for pin in after.pins)):
        sentences.append(f"The Runs tab keeps {counted(stale, 'pinned run')} that cannot be repeated here.")
    return " ".join(sentences)
