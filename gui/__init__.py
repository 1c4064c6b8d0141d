"""The window. Each folder imports only those listed after it.

app       starting Qt; the main window and its menus
export    pictures, animations, reports, tables and scripts out
panels    the parts of the window, each of which observes the workspace
plots     figures, which are handed plain data and draw it
state     the document, the workspace that runs it, and background jobs
widgets   controls, labels and the theme
tasks     commands that wait for a worker or for the user
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

lazy from .app import guest
lazy from .app.window import MainWindow

if TYPE_CHECKING:  # Not even lazily: `help(show)` would import the user's own `solvers`.
    from solvers import Result
if __name__ != "gui":
    from . import bridge as bridge

# PySide would make each class at its first use, and crashes if two threads do so at once.
# They would: pyqtgraph, which loads on a worker, touches every class.
os.environ["PYSIDE6_OPTION_LAZY"] = "0"


def show(result: Result, block: bool | None = None) -> MainWindow:
    """Open the window on a result. A script waits until it is closed; IPython and Jupyter carry on."""
    return guest.show(result, block)


def save_figure(result: Result, path: str | os.PathLike[str], **settings: Any) -> None:
    """Write a figure for a paper, as .pdf, .svg or .png. docs/bench.md lists the settings."""
    guest.save_figure(result, Path(path), settings)
