"""The menu's commands that save pictures, animations and reports."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

import datasets
import solvers

from ..plots.drawing.figure import Figure
from ..plots.progress import ProgressFigure
from ..state.files import Files
from ..state.jobs import Job
from ..state.workspace import Workspace
from .animation import Recording, gif
from .page import Picture, page
from .pictures import png, svg
from .report import Material, draw, gather


def add_export_actions(menu: QMenu, workspace: Workspace, current_view: Callable[[], QWidget]) -> None:
    """The view's window holds the `Files`, which asks where to save and reports how that went."""
    exports = Exports(menu, workspace, current_view)
    for text, keys, command in (
        ("Plot as &PNG…", "Ctrl+E", partial(exports.save_picture, "PNG")),
        ("Plot as &SVG…", "", partial(exports.save_picture, "SVG")),
        ("Plot to the &Clipboard", "Ctrl+Shift+C", exports.copy_picture),
        ("Progress Plots as P&NG…", "", partial(exports.save_picture, "PNG", ProgressFigure)),
        ("Progress Plots as S&VG…", "", partial(exports.save_picture, "SVG", ProgressFigure)),
        ("Progress Plots to the Clip&board", "", partial(exports.copy_picture, ProgressFigure)),
        ("&Animation as GIF…", "Ctrl+Shift+G", exports.save_animation),
        ("&Report as HTML…", "Ctrl+Shift+E", exports.save_report),
    ):
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda checked=False, command=command: command())


class Exports(QObject):
    def __init__(self, menu: QMenu, workspace: Workspace, current_view: Callable[[], QWidget]) -> None:
        super().__init__(menu)
        self._workspace, self._current_view = workspace, current_view

    def save_picture(self, form: str, kind: type[Figure] | None = None) -> None:
        figure, tag = self._figure(kind), "-progress" if kind else "-plot"
        if figure and (path := self._files.ask_where("Export plot", form, f".{form.lower()}", tag)):
            if form == "SVG":
                self._write(path, partial(bytes, svg(figure)))
            else:
                self._write(path, partial(png, figure.image()))

    def copy_picture(self, kind: type[Figure] | None = None) -> None:
        if figure := self._figure(kind):
            QGuiApplication.clipboard().setImage(figure.image())
            self._workspace.said.emit("Copied the plot.")

    def save_animation(self) -> None:
        figure = self._figure(None)
        if figure and (path := self._files.ask_where("Export animation", "GIF", ".gif", "-run")):
            Recording(
                self._workspace, figure, lambda frames: self._write(path, partial(gif, frames))
            ).advance()

    def save_report(self) -> None:
        workspace = self._workspace
        result, table, frame = workspace.current_result, workspace.table, workspace.frame
        if result is None:
            workspace.warned.emit("A report needs a verdict. Run the model, or wait for the run to end.")
            return
        if not (path := self._files.ask_where("Export report", "HTML", ".html", "-report")):
            return

        def work(job: Job) -> Material:
            searched = result.remedies or result.tried
            return gather(result if searched else solvers.try_remedies(result, frame))

        def illustrate(material: Material, pictures: Iterator[Picture], drawn: list[Picture]) -> None:
            """One picture at a time, so that the window stays alive between them."""
            if picture := next(pictures, None):
                submit(lambda job: None, lambda _: illustrate(material, pictures, [*drawn, picture]))
            else:
                self._write(path, lambda: page(material.result, table, drawn).encode())

        submit = partial(workspace.jobs.submit, f"report {path}", label="Preparing the report")
        submit(work, lambda material: illustrate(material, draw(material), []))

    @property
    def _files(self) -> Files:
        files = self._current_view().window().findChild(Files)
        assert files is not None
        return files

    def _figure(self, kind: type[Figure] | None) -> Figure | None:
        """The window's figure of that kind, or by default the one in the current view."""
        view = self._current_view()
        figure = view.window().findChild(kind) if kind else view.findChild(Figure)
        if figure is None or figure.empty or not figure.isVisible():
            self._workspace.warned.emit("There is no plot in view to export. Open a tab that shows one.")
            return None
        return figure

    def _write(self, path: Path, content: Callable[[], bytes]) -> None:
        table, files = self._workspace.table, self._files
        inputs = [table.path if table else None, files.origin.project]
        files.write(path, lambda: datasets.write_file(path, content(), inputs))
