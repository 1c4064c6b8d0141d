"""The menu's commands that save pictures, animations and reports."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

import solvers

from ..plots.drawing.figure import Figure
from ..plots.progress import ProgressFigure
from ..state.files import Files
from ..state.jobs import Job
from ..state.workspace import Workspace
from .animation import Recording, gif
from .figure_dialog import FigureDialog
from .page import Picture, page
from .pictures import png, svg
from .report import Material, draw, gather


def add_export_actions(
    menu: QMenu, workspace: Workspace, files: Files, current_view: Callable[[], QWidget]
) -> None:
    exports = Exports(menu, workspace, files, current_view)
    menu.addSeparator()
    for text, keys, command in (
        ("&Figure for a Paper…", "Ctrl+Shift+F", exports.design_figure),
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
    """The window works on behind a file dialog, so each command looks at the plot again once that closes."""

    def __init__(
        self, menu: QMenu, workspace: Workspace, files: Files, current_view: Callable[[], QWidget]
    ) -> None:
        super().__init__(menu)
        self._workspace, self._files, self._current_view = workspace, files, current_view
        self._designer: FigureDialog | None = None
        workspace.figure_wanted.connect(self.design_figure)

    def design_figure(self) -> None:
        self._designer = self._designer or FigureDialog(
            self._current_view().window(), self._workspace, self._files
        )
        self._designer.show()
        self._designer.raise_()
        self._designer.refresh()

    def save_picture(self, form: str, kind: type[Figure] | None = None) -> None:
        tag = "-progress" if kind else "-plot"
        path = self._figure(kind) and self._files.ask_where("Export plot", form, f".{form.lower()}", tag)
        if path and (figure := self._figure(kind)):
            write = self._files.exporter(path)
            if form == "SVG":
                write(partial(bytes, svg(figure.size(), figure.logicalDpiX(), "", figure.paint_on)))
            else:
                write(partial(png, figure.image()))

    def copy_picture(self, kind: type[Figure] | None = None) -> None:
        if figure := self._figure(kind):
            QGuiApplication.clipboard().setImage(figure.image())
            self._workspace.said.emit("Copied the plot.")

    def save_animation(self) -> None:
        path = self._figure(None) and self._files.ask_where("Export animation", "GIF", ".gif", "-run")
        if path and (figure := self._figure(None)):
            write = self._files.exporter(path)
            Recording(self._workspace, figure, lambda frames: write(partial(gif, frames))).advance()

    def save_report(self) -> None:
        workspace = self._workspace
        result, table, frame = workspace.current_result, workspace.table, workspace.frame
        if result is None:
            workspace.warned.emit("A report needs a verdict. Run the model, or wait for the run to end.")
            return
        if not (path := self._files.ask_where("Export report", "HTML", ".html", "-report")):
            return
        write, look = self._files.exporter(path), workspace.document.look

        def work(job: Job) -> Material:
            searched = result.remedies or result.tried or result.groups
            return gather(result if searched else solvers.try_remedies(result, frame), look)

        def illustrate(material: Material, pictures: Iterator[Picture], drawn: list[Picture]) -> None:
            """One picture at a time, so that the window stays alive between them."""
            if picture := next(pictures, None):
                submit(lambda job: None, lambda _: illustrate(material, pictures, [*drawn, picture]))
            else:
                write(lambda: page(material.result, table, drawn).encode())

        submit = partial(workspace.jobs.submit, f"export {path}", label="Preparing the report")
        submit(work, lambda material: illustrate(material, draw(material), []))

    def _figure(self, kind: type[Figure] | None) -> Figure | None:
        """The window's figure of that kind, or by default the one in the current view."""
        view = self._current_view()
        figure = view.window().findChild(kind) if kind else view.findChild(Figure)
        if figure is None or figure.empty or not figure.isVisible() or self._workspace.run is None:
            self._workspace.warned.emit("There is no plot in view to export. Open a tab that shows one.")
            return None
        return figure
