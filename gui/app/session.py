"""The window's life: in front of a user, or just long enough for a screenshot."""

import gc
import platform
import signal
import sys
import traceback
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import TracebackType

from PySide6 import __version__ as pyside_version
from PySide6.QtCore import QBuffer, QEventLoop, QStandardPaths, QTimer
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit

from datasets import write_file

from ..state.opening import Request
from ..widgets import Text, button, column, row
from .desk import SIZE
from .manual import release
from .window import MainWindow

SWITCH_INTERVAL = 0.0001  # Python's usual 5 ms lets a busy worker halve the frame rate.
COLLECTION_MS = 1_000
QUIET_TURNS = 3


@dataclass(frozen=True)
class Appearance:
    """What the command line asks of the window itself."""

    view: str | None = None
    size: tuple[int, int] | None = None
    theme: str | None = None  # "light" or "dark"


def begin(window: MainWindow, request: Request, view: str | None = None) -> None:
    """Load the request and the plots, in a window that has already been painted."""
    sys.setswitchinterval(SWITCH_INTERVAL)
    _collect_garbage_here(window)
    if view:
        window.show_view(view)
        window.view_is_chosen = True
    window.files.open(request)
    window.verdict.starting = False
    window.load_plots()


def _collect_garbage_here(window: MainWindow) -> None:
    """On the GUI thread: a collection on a worker would destroy Qt's objects there."""
    modules = 0

    def collect() -> None:
        nonlocal modules
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [generation for generation, (count, limit) in enumerate(counts) if count > limit]
        if modules != len(sys.modules):  # A library is there for good, and slow to look through.
            modules = len(sys.modules)
            gc.freeze()
        elif due:
            gc.collect(max(due))

    gc.disable()
    (timer := QTimer(window)).timeout.connect(collect)
    timer.start(COLLECTION_MS)


def wait_until_idle(window: MainWindow) -> None:
    """Return once all work is done and delivered, and the panels have caught up with it."""
    quiet, flags = 0, QEventLoop.ProcessEventsFlag
    while quiet < QUIET_TURNS:
        quiet = quiet + 1 if window.workspace.jobs.idle else 0
        QApplication.processEvents(flags.AllEvents if quiet else flags.WaitForMoreEvents)


def interact(request: Request, appearance: Appearance) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Unsaved work is offered back, as after any crash.
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppConfigLocation)
    window = MainWindow(Path(folder))
    sys.excepthook = ErrorReport(window).catch
    window.verdict.starting = True
    window.painted.connect(lambda: begin(window, request, appearance.view))
    window.offer_recovery()
    _present(window, appearance)
    return QApplication.exec()


def take_screenshot(request: Request, appearance: Appearance, path: Path) -> int:
    unexpected: list[BaseException] = []
    sys.excepthook = lambda kind, error, trace: unexpected.append(error)
    with TemporaryDirectory() as folder:
        window = MainWindow(Path(folder))
        try:
            _present(window, replace(appearance, size=appearance.size or SIZE))
            begin(window, request, appearance.view)
            wait_until_idle(window)
            window.workspace.playback.skip_to_end()
            wait_until_idle(window)
            if error := next(iter(unexpected), None) or window.files.failure or window.workspace.error:
                raise error
            window.grab().save(picture := QBuffer(), "PNG", 70)
            write_file(path, bytes(picture.data().data()), window.workspace.document.inputs(request.project))
        finally:
            sys.excepthook = sys.__excepthook__
            window.leave()
    return 0


def _present(window: MainWindow, appearance: Appearance) -> None:
    warnings.simplefilter("ignore")
    if appearance.theme:
        window.workspace.theme.set_mode(appearance.theme)
    if appearance.size:
        window.resize(*appearance.size)
        window.reset_layout()
    window.show()


class ErrorReport(QDialog):
    """An unexpected error: a report to copy, while the window and the work in it carry on."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._seen = window, set[str]()
        self.setWindowTitle("Something went wrong")
        self.resize(720, 420)
        self.report = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.report.setAccessibleName("Report")
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        copy = button("Copy the report", lambda: QApplication.clipboard().setText(self.report.toPlainText()))
        advice = (
            "Newtonscope met an error that it did not expect. Your work is still here, and can be saved. "
            "The report holds your formula and settings: read it before you pass it on."
        )
        buttons = row(copy, None, button("Close", self.hide))
        self.setLayout(column(Text(advice), self.report, buttons, margin=12, spacing=8))

    def catch(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """For `sys.excepthook`. A fault that recurs, as in painting, interrupts only once."""
        if (place := "".join(traceback.format_tb(trace))) in self._seen:
            self._window.workspace.said.emit(f"The same unexpected error again: {error}")
            return
        self._seen.add(place)
        versions = f"Newtonscope {release()}, Python {platform.python_version()}, PySide {pyside_version}"
        story, spec = "".join(traceback.format_exception(kind, error, trace)), self._window.workspace.spec
        self.report.setPlainText(f"{versions}, {platform.platform()}\n{spec}\n\n{story}")
        self._window.recovery.keep()
        self.show()
