"""The figure's settings, beside the page as it will be saved."""

from dataclasses import fields, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QDialog, QWidget

from solvers import InputError, Result
from solvers.core.phrases import listed

from ..plots.illustration import for_paper, omissions, x_columns
from ..state.files import Files
from ..state.look import MM_PER_INCH, Look
from ..tasks import task
from ..widgets import Choice, Field, Fold, Text, button, checkbox, column, form, row, scrolling
from ..widgets.controls import Control, display
from .figure import FORMATS, image

USUAL = ("x", "points", "band", "x_title", "y_title", "x_scale", "y_scale", "width", "height", "residuals")
PREVIEW_PIXELS = 1500


class Page(QWidget):
    """A picture, as large as there is room for."""

    picture = QImage()

    def paintEvent(self, event: QPaintEvent) -> None:
        place = self.rect()
        place.setSize(self.picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(place, self.picture)


class FigureDialog(QDialog):
    """Each change is a step to undo, and the Fit tab follows it."""

    def __init__(self, files: Files) -> None:
        super().__init__(files.window)
        self._files, self._workspace = files, (space := files.workspace)
        self.setWindowTitle("Figure")
        self.page, self.note = Page(), Text(tone="muted")
        self._x = Choice("X column", (), lambda name: space.restyle(x=name))
        self.controls: dict[str, Control] = {"x": self._x}
        for entry in (entry for entry in fields(Look) if entry.name not in ("page", "x")):
            self.controls[entry.name] = self._control(entry.name, entry.default, **entry.metadata)
        self._usual = form(*(self.controls[name] for name in USUAL))
        rare = form(*(control for name, control in self.controls.items() if name not in USUAL))
        more = Fold("Limits, title and resolution", rare)
        self.savers = [button(f"Save {kind.upper()}…", partial(self._save, kind)) for kind in FORMATS]
        for each in (*self.savers, more.handle):
            each.setAutoDefault(False)  # Enter ends the typing in a field, and nothing more.
        settings = scrolling(column(self._usual, more, None, margin=4))
        settings.setFixedWidth(19 * self.fontMetrics().height())
        self.setLayout(row(settings, column((self.page, 1), self.note, row(None, *self.savers)), margin=8))
        self.resize(min(960, files.window.width()), min(560, files.window.height()))
        QShortcut(QKeySequence.StandardKey.Undo, self, space.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self, space.redo)
        for signal in (space.document_changed, space.result_changed):
            signal.connect(lambda: space.jobs.soon(self.refresh))

    def _control(self, name: str, default: object, label: str, **rule: dict[str, str]) -> Control:
        def change(value: object) -> None:
            self._workspace.restyle(**{name: value})

        if isinstance(default, bool):
            return checkbox("", change, name=label)
        if "choices" in rule:
            return Choice(label, ((text, key) for key, text in rule["choices"].items()), change)
        return Field(label, "automatic" * (name != "title"), change, fault=self.note)

    @task
    async def refresh(self) -> None:
        if not self.isVisible():
            return
        look, result = self._workspace.document.look, self._workspace.current_result
        columns = x_columns(result) if result else []
        self._x.offer([("automatic", ""), *((each, each) for each in columns)])
        self._usual.setRowVisible(self._x, len(columns) > 1 or bool(look.x))
        for name, control in self.controls.items():
            display(control, getattr(look, name))

        def preview() -> tuple[QImage, str, str]:
            try:
                if result is None:
                    raise InputError("The figure appears when a run has ended.")
                charts = for_paper(result, look)
                dpi = min(PREVIEW_PIXELS * MM_PER_INCH / max(look.width, look.height), 600)
                note = _doubt(result) + omissions(charts, result.rows_used)
                return image(charts, replace(look, dpi=dpi)), note, "warning"
            except InputError as error:
                return QImage(), str(error), "bad"

        self.page.picture, note, tone = await self._workspace.work("figure", preview, "")
        self.page.update()
        self.note.say(note, tone)
        for each in self.savers:
            each.setEnabled(not self.page.picture.isNull())

    @task
    async def _save(self, kind: str) -> None:
        if field := self.focusWidget():
            field.clearFocus()  # Take what is being typed.
        look = self._workspace.document.look
        if result := self._workspace.current_result:
            write = self._files.export("figure", f".{kind}", "figure")
            write(lambda: FORMATS[kind](for_paper(result, look), look))
            self.accept()


def _doubt(result: Result) -> str:
    if failed := [name for name, level in (result.groups or {}).items() if level.verdict != "converged"]:
        return f"No best fit was found for {listed(failed)}. "
    return f"{result.title}: this curve is not a best fit. " * (result.verdict != "converged")
