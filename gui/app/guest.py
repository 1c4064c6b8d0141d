"""The window, or a figure, inside someone else's program: a script, IPython or Jupyter."""

import gc
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
lazy import asyncio

lazy from PySide6.QtCore import QEventLoop, QThread, QTimer
lazy from PySide6.QtWidgets import QApplication

from datasets import Table, write_file
from solvers import InputError, Result

from ..state.document import Document
from ..state.look import Look
from ..state.opening import Request
from .launch import has_display, start_qt
lazy from ..export.figure import writer_for
lazy from .session import begin
lazy from .window import MainWindow

TURN = 20  # Milliseconds.

_open: list[MainWindow] = []
_restore = ExitStack()  # Gives the interpreter back as it was, once the last of them closes.


def show(result: Result, block: bool | None) -> MainWindow:
    if not isinstance(result, Result):
        raise InputError("show takes the result of fit, minimize or fit_curve.")
    if not (has_display() or os.environ.get("QT_QPA_PLATFORM")):  # Qt would end the user's whole program.
        raise InputError("There is no display for the window. Print the result instead.")
    start_qt(offscreen=False)
    if not _open:
        _restore.callback(gc.enable if gc.isenabled() else gc.disable)
        _restore.callback(gc.unfreeze)
        _restore.callback(sys.setswitchinterval, sys.getswitchinterval())
    settings = _restore.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))  # They are not kept.
    window, loop, frame = MainWindow(Path(settings)), QEventLoop(), result.run.problem.table

    def closed() -> None:
        _open[:] = [other for other in _open if other is not window]
        if not _open:
            _restore.close()
        loop.quit()

    _open.append(window)
    window.closed.connect(closed)
    window.show()
    frame = frame.rename(columns=str).reset_index(drop=True) if hasattr(frame, "columns") else None
    table = None if frame is None else Table(frame, "DataFrame")
    begin(window, Request(ready=Document(table, result.run.spec)))
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and not block:
        if len(_open) == 1:
            asyncio.get_running_loop().call_soon(_take_turns)
    elif shell and not block:
        shell.enable_gui("qt")
    elif block or (block is None and not QThread.currentThread().loopLevel()):
        loop.exec()
    return window


def _take_turns() -> None:
    """Qt's turn within a Jupyter kernel's loop. Under `%gui qt`, a queued cell may never finish."""
    loop = QEventLoop()
    QTimer.singleShot(TURN, loop.quit)
    loop.exec()
    if _open:
        asyncio.get_running_loop().call_soon(_take_turns)


def save_figure(result: Result, path: Path, settings: dict[str, Any]) -> None:
    if not isinstance(result, Result):
        raise InputError("save_figure takes the result of a fit, and then the name of a file.")
    draw, look = writer_for(path), Look().changed(**settings)
    if ours := QApplication.instance() is None:
        start_qt(offscreen=True)
    try:
        write_file(path, draw(result, look))
    finally:
        if ours and (application := QApplication.instance()):
            application.shutdown()  # Or a later window, ours or matplotlib's, would open offscreen.
