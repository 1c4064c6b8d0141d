"""Keeps a copy of unsaved work, which a clean exit removes and the next launch after a crash offers back."""

from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer

from .document import PROJECT_SUFFIX
from .files import Files
from .jobs import Job
from .opening import Request

PAUSE_MS = 2_000
CELLS_PER_MS = 400  # A large table is copied less often.


class Recovery(QObject):
    def __init__(self, files: Files, folder: Path) -> None:
        super().__init__(files)
        self._files, self._workspace, self._folder = files, files.workspace, folder
        self._path = folder / f"{uuid4().hex}{PROJECT_SUFFIX}"
        self._lock = _lock_of(self._path)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.keep)
        files.changed.connect(self._schedule)

    def orphan(self) -> Path | None:
        """The newest copy whose window is no longer running."""
        copies = [path for path in self._folder.glob(f"*{PROJECT_SUFFIX}") if _abandoned(path)]
        return max(copies, key=lambda path: path.stat().st_mtime, default=None)

    def restore(self, orphan: Path) -> None:
        def adopt() -> None:
            self._lock.tryLock(0)
            orphan.replace(self._path)

        self._files.open(Request(file=orphan), recovered=adopt)

    def keep(self) -> None:
        present = self._workspace.document if self._files.modified else None

        def write(job: Job) -> None:
            job.give_way()
            if present is None:
                self._path.unlink(missing_ok=True)
            else:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._folder.chmod(0o700)  # The table may be private.
                self._lock.tryLock(0)
                present.save(self._path)
                self._path.chmod(0o600)

        def failed(error: Exception) -> None:
            self._workspace.said.emit(f"No copy could be kept in case of a crash. {error}")

        self._workspace.jobs.submit("recovery", write, lambda _: None, failed=failed)

    def close(self) -> None:
        self._timer.stop()
        if self._lock.isLocked():
            self._path.unlink(missing_ok=True)
            self._lock.unlock()

    def _schedule(self) -> None:
        if not self._timer.isActive():
            frame = self._workspace.frame
            self._timer.start(PAUSE_MS + (0 if frame is None else frame.size // CELLS_PER_MS))


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)  # Only the end of its process frees it.
    return lock


def _abandoned(path: Path) -> bool:
    lock = _lock_of(path)
    free = lock.tryLock(0)
    lock.unlock()
    return free
