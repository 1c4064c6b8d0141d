"""The commands that save or copy tables, scripts, pictures, animations and reports."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

import solvers

from ..state.files import Files
from ..tasks import Declined, task
from . import sharing
lazy from ..panels.views.progress import ProgressPanel
lazy from ..plots.drawing.figure import Figure
lazy from .animation import WIDTH, chosen_iterates, gif
lazy from .figure import png, svg
lazy from .figure_dialog import FigureDialog
lazy from .report import report

DRAWING = ("framing", "shading", "outline", "curvature", "basins", "fit")  # The jobs that a frame waits for.


class Exports:
    """The window works on behind a file dialog, so each command looks at the plot again once that closes."""

    def __init__(self, files: Files, current_view: Callable[[], QWidget]) -> None:
        self._files, self._workspace, self._current_view = files, files.workspace, current_view
        self._designer: FigureDialog | None = None
        files.workspace.figure_wanted.connect(self.design_figure)

    def has_table(self, what: str) -> bool:
        return (result := self._workspace.current_result) is not None and sharing.has_table(what, result)

    @task
    async def save_table(self, what: str) -> None:
        if result := self._workspace.current_result:
            self._files.export(what, ".csv", what)(partial(sharing.as_csv, what, result))

    @task
    async def copy_script(self, language: str) -> None:
        space = self._workspace
        if result := space.current_result:
            write = partial(sharing.script, language, result, space.document, self._files.project)
            QGuiApplication.clipboard().setText(await space.work("script", write, "Writing the code"))
            space.said.emit(f"Copied the fit as {language}.")

    def design_figure(self) -> None:
        self._designer = self._designer or FigureDialog(self._files)
        self._designer.show()
        self._designer.raise_()
        self._designer.refresh()

    @task
    async def save_picture(self, suffix: str, which: str) -> None:
        self._figure(which)
        write = self._files.export("plot", suffix, which)
        figure = self._figure(which)
        if suffix == ".svg":
            write(partial(bytes, svg(figure.size(), figure.logicalDpiX(), "", figure.paint_on)))
        else:
            write(partial(png, figure.image()))

    @task
    async def copy_picture(self, which: str) -> None:
        QGuiApplication.clipboard().setImage(self._figure(which).image())
        self._workspace.said.emit("Copied the plot.")

    @task
    async def save_animation(self) -> None:
        """The cursor steps through the run, and a frame is taken wherever all has been drawn."""
        self._figure("plot")
        write, space = self._files.export("animation", ".gif", "run"), self._workspace
        figure, run, cursor = self._figure("plot"), space.run, space.cursor
        iterates, frames = chosen_iterates(space.playback.count), list[QImage]()
        while len(frames) < len(iterates):
            space.playback.seek(wanted := iterates[len(frames)])
            # A job that does nothing paces it, so that it shows in the status bar and Stop ends it.
            await space.work("export gif", lambda: None, "Recording", progress=len(frames) / len(iterates))
            if space.run is not run or not figure.isVisible():
                space.warned.emit(
                    "The animation was not saved, because the run or the view changed meanwhile."
                )
                return
            if space.cursor == wanted and not (space.jobs.redrawing or any(map(space.jobs.busy, DRAWING))):
                frames.append(figure.image(WIDTH / figure.width()))
        space.playback.seek(cursor)
        write(partial(gif, frames))

    @task
    async def save_report(self) -> None:
        space, document, result = self._workspace, self._workspace.document, self._workspace.current_result
        if result is None:
            space.warned.emit("A report needs a verdict. Run the model, or wait for the run to end.")
            return
        write = self._files.export("report", ".html", "report")
        work = partial(space.work, f"export {id(write)}", label="Preparing the report")
        if not (result.remedies or result.tried or result.groups):
            result = await work(partial(solvers.try_remedies, result, document.frame))
        page = await work(partial(report, result, document.table, document.look))
        write(lambda: page)

    def _figure(self, which: str) -> Figure:
        """The progress plots, or the plot in the current view."""
        view = self._current_view()
        panel = view.window().findChild(ProgressPanel) if which == "progress" else view
        figure = panel.findChild(Figure) if panel else None
        if figure is None or figure.empty or not figure.isVisible() or self._workspace.run is None:
            self._workspace.warned.emit("There is no plot in view to export. Open a tab that shows one.")
            raise Declined
        return figure
