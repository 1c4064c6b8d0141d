"""The window inside someone else's program: a script, IPython or Jupyter."""

import gc
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from PySide6.QtCore import QEventLoop, QThread

from datasets import Table
from solvers import InputError, Result

from ..state.document import Document
from ..state.opening import Request
from .launch import has_display, start_qt
lazy from .session import begin
lazy from .window import MainWindow

_open: dict[MainWindow, TemporaryDirectory[str]] = {}  # Their settings are their own, and are not kept.


def show(result: Result, block: bool | None) -> MainWindow:
    if not isinstance(result, Result):
        raise InputError("show takes the result of fit, minimize or fit_curve.")
    if not (has_display() or os.environ.get("QT_QPA_PLATFORM")):  # Qt would end the user's whole program.
        raise InputError(
            "There is no display for the window. Print the result or, in a notebook, display it."
        )
    start_qt(offscreen=False)

    frame, interval, collecting = result.run.problem.table, sys.getswitchinterval(), gc.isenabled()
    table = (
        Table(frame.rename(columns=str).reset_index(drop=True), "DataFrame")
        if hasattr(frame, "columns")
        else None
    )
    folder, loop = TemporaryDirectory(ignore_cleanup_errors=True), QEventLoop()
    window = MainWindow(Path(folder.name))
    _open[window] = folder

    def closed() -> None:
        """Gives the interpreter back as it was."""
        if _open.pop(window, None):
            folder.cleanup()
        if not _open:
            sys.setswitchinterval(interval)
            gc.unfreeze()
            gc.enable() if collecting else gc.disable()
        loop.quit()

    window.closed.connect(closed)
    window.show()
    begin(window, Request(ready=Document(table, result.run.spec)))
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and not block:
        shell.enable_gui("qt")
    elif block or (block is None and not QThread.currentThread().loopLevel()):
        loop.exec()
    return window
