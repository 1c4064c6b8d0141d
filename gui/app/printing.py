"""A figure from someone else's program, which may or may not be running Qt."""

from pathlib import Path
from typing import Any

lazy from PySide6.QtWidgets import QApplication

from datasets import write_file
from solvers import InputError, Result

from ..state.look import Look
from .launch import start_qt
lazy from ..export.figure import writer_for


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
