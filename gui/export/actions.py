"""The menu's commands that save pictures, animations and reports."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QWidget

import datasets
import solvers

if TYPE_CHECKING:
    from ..plots.figure import Figure
    from ..workspace import Workspace

PICTURES = {"PNG image (*.png)": ".png", "SVG drawing (*.svg)": ".svg"}
ANIMATIONS = {"Animated GIF (*.gif)": ".gif"}
REPORTS = {"Web page (*.html)": ".html"}


def add_export_actions(menu: QMenu, workspace: Workspace, current_view: Callable[[], QWidget]) -> None:
    exports = Exports(menu, workspace, current_view)
    for text, keys, command in (
        ("Save &plot as PNG or SVG…", "Ctrl+E", exports.save_plot),
        ("Cop&y plot", "Ctrl+Shift+C", exports.copy_plot),
        ("Save pro&gress plots…", "", exports.save_progress),
        ("Save a&nimation…", "Ctrl+Shift+G", exports.save_animation),
        ("Save repor&t…", "Ctrl+Shift+E", exports.save_report),
    ):
        action = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(command)


class Exports(QObject):
    """The drawing modules are imported on use, so that the menus can appear before they have loaded."""

    def __init__(self, menu: QMenu, workspace: Workspace, current_view: Callable[[], QWidget]) -> None:
        super().__init__(menu)
        self._workspace, self._current_view = workspace, current_view
        self._folder: Path | None = None

    def save_plot(self) -> None:
        self._save_picture(self._figure(), "plot")

    def save_progress(self) -> None:
        from ..plots.progress import ProgressFigure

        self._save_picture(self._drawn(self._window.findChild(ProgressFigure)), "progress")

    def copy_plot(self) -> None:
        if figure := self._figure():
            QGuiApplication.clipboard().setImage(figure.image())
            self._workspace.said.emit("Copied the plot.")

    def save_animation(self) -> None:
        from .animation import Recording, gif

        if (figure := self._figure()) and (path := self._ask("Save animation", "run", ANIMATIONS)):
            Recording(
                self._workspace, figure, lambda frames: self._write(path, lambda: gif(frames))
            ).advance()

    def save_report(self) -> None:
        from .page import page
        from .report import Material, draw, gather

        workspace = self._workspace
        if workspace.current_result is None:
            self._refuse("A report needs a verdict. Run the model, or wait for the run to end.")
        elif (path := self._ask("Save report", "report", REPORTS)) and (result := workspace.current_result):
            table, remedied = workspace.table, not workspace.jobs.busy("diagnosis")

            def work(job: object) -> Material:
                return gather(result if remedied else solvers.try_remedies(result, table and table.frame))

            def gathered(material: Material) -> None:
                images = draw(material)
                self._write(path, lambda: page(material.result, table, images).encode())

            workspace.jobs.submit(f"report {path}", work, gathered, label="Preparing the report")

    @property
    def _window(self) -> QWidget:
        return self._current_view().window()

    def _figure(self) -> Figure | None:
        from ..plots.figure import Figure

        return self._drawn(self._current_view().findChild(Figure))

    def _drawn(self, figure: Figure | None) -> Figure | None:
        if figure is None or figure.empty or not figure.isVisible():
            self._refuse("There is no plot in view. Open a tab that shows one.")
            return None
        return figure

    def _save_picture(self, figure: Figure | None, name: str) -> None:
        from .pictures import png, svg

        if figure and (path := self._ask("Save plot", name, PICTURES)):
            if path.suffix.lower() == ".svg":
                drawing = svg(figure)
                self._write(path, lambda: drawing)
            else:
                image = figure.image()
                self._write(path, lambda: png(image))

    def _ask(self, title: str, name: str, kinds: dict[str, str]) -> Path | None:
        table = self._workspace.table
        stem = f"{Path(table.name).stem}-{name}" if table else name
        suggestion = (self._folder or Path()) / f"{stem}{next(iter(kinds.values()))}"
        chosen, kind = QFileDialog.getSaveFileName(self._window, title, str(suggestion), ";;".join(kinds))
        if not chosen:
            return None
        path = Path(chosen)
        self._folder = path.parent
        if path.suffix.lower() in kinds.values():
            return path
        path = path.with_name(path.name + kinds.get(kind, suggestion.suffix))
        if path.exists():  # The dialog asked about replacing only the name as it was typed.
            self._refuse(f"{path.name} already exists. To replace it, choose it by its full name.")
            return None
        return path

    def _write(self, path: Path, content: Callable[[], bytes]) -> None:
        workspace = self._workspace
        protect = [workspace.table.path] if workspace.table else []
        workspace.jobs.submit(
            f"export {path}",
            lambda job: datasets.write_file(path, content(), protect),
            lambda _: workspace.said.emit(f"Saved {path.name}."),
            failed=self._failed,
            label=f"Saving {path.name}",
        )

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, datasets.FileError):
            raise error
        self._refuse(str(error))

    def _refuse(self, reason: str) -> None:
        box = QMessageBox(QMessageBox.Icon.Warning, "Nothing was saved", reason, parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
