"""The window's life: in front of a user, or just long enough for a screenshot."""

import gc
import signal
import sys
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QBuffer, QEventLoop, QObject, QStandardPaths, Qt
from PySide6.QtWidgets import QApplication
lazy from pyqtgraph.util.garbage_collector import GarbageCollector

from datasets import write_file

from ..state.opening import Request
from .error_report import ErrorReport
from .window import SIZE, MainWindow

SWITCH_INTERVAL = 0.0001  # Python's usual 5 ms lets a busy worker halve the frame rate.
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
    gc.disable()
    if view:
        window.show_view(view)
        window.view_is_chosen = True
    window.files.open(request)
    window.verdict.starting = False
    window.load_plots()
    Housekeeping(window)


class Housekeeping(QObject):
    """Collects garbage on the GUI thread: a collection on a worker would destroy Qt's objects there."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        window.views.built.connect(self._begin, Qt.ConnectionType.SingleShotConnection)
        self._modules = 0
        window.workspace.jobs.ticked.connect(self._spare_libraries)

    def _begin(self) -> None:
        self._collector = GarbageCollector()

    def _spare_libraries(self) -> None:
        """What a library loads is there for good, and looking through it would pause the window."""
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            gc.freeze()


def wait_until_idle(window: MainWindow) -> None:
    """Return once all work is done and delivered, and the panels have caught up with it."""
    quiet = 0
    while quiet < QUIET_TURNS:
        idle = window.workspace.jobs.idle
        quiet = quiet + 1 if idle else 0
        flags = QEventLoop.ProcessEventsFlag
        QApplication.processEvents(flags.AllEvents if idle else flags.WaitForMoreEvents)


def interact(request: Request, appearance: Appearance) -> int:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Unsaved work is offered back, as after any crash.
    window = MainWindow(
        Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppConfigLocation))
    )
    sys.excepthook = ErrorReport(window).catch
    window.verdict.starting = True
    window.painted.connect(lambda: begin(window, request, appearance.view))
    window.offer_recovery()
    _present(window, appearance)
    return QApplication.exec()


def take_screenshot(request: Request, appearance: Appearance, path: Path) -> int:
    warnings.simplefilter("ignore")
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
            _save_picture(window, path, request)
        finally:
            sys.excepthook = sys.__excepthook__
            window.leave()
    return 0


def _present(window: MainWindow, appearance: Appearance) -> None:
    if appearance.theme:
        window.workspace.theme.set_mode(appearance.theme)
    if appearance.size:
        window.resize(*appearance.size)
        window.reset_layout()
    window.show()


def _save_picture(window: MainWindow, path: Path, request: Request) -> None:
    picture = QBuffer()
    window.grab().save(picture, "PNG", 70)
    write_file(path, bytes(picture.data().data()), window.workspace.document.inputs(request.project))
