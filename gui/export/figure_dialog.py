"""The figure's settings, beside the page as it will be saved."""

from dataclasses import fields, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from solvers import InputError

from ..plots.illustration import for_paper, omissions, x_columns
from ..state.files import Files
from ..state.jobs import Job
from ..state.look import MM_PER_INCH, Look
from ..state.workspace import Workspace
from ..widgets import Choice, Field, Fold, Text, button, checkbox, column, form, row, scrolling, set_tone
from .figure import FORMATS, image, writer_for

USUAL = ("x", "points", "band", "x_title", "y_title", "x_scale", "y_scale", "width", "height", "residuals")
PREVIEW_PIXELS = 1500
Preview = tuple[QImage, str]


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

    def __init__(self, window: QWidget, workspace: Workspace, files: Files) -> None:
        super().__init__(window)
        self._workspace, self._files = workspace, files
        self.setWindowTitle("Figure")
        self.page, self.note, more = Page(), Text(tone="muted"), Fold("Limits, title and resolution")
        self.controls: dict[str, Choice | QCheckBox | Field] = {}
        self._usual, rare = form(), form()
        more.body.setLayout(rare)
        entries = {entry.name: entry for entry in fields(Look) if entry.name != "page"}
        for name in dict.fromkeys([*USUAL, *entries]):
            label, change = entries[name].metadata["label"], partial(self._change, name)
            if isinstance(entries[name].default, bool):
                self.controls[name] = box = checkbox()
                box.setAccessibleName(label)
                box.clicked.connect(lambda checked, change=change: change(checked))
            elif (choices := entries[name].metadata.get("choices", {})) or name == "x":
                self.controls[name] = choice = Choice(label, ((text, key) for key, text in choices.items()))
                choice.chosen.connect(change)
            else:
                self.controls[name] = field = Field(label, "automatic" * (name != "title"))
                field.entered.connect(change)
            (self._usual if name in USUAL else rare).addRow(label, self.controls[name])
        self.savers = [button(f"Save {kind.upper()}…", partial(self._save, kind)) for kind in FORMATS]
        for each in (*self.savers, more.handle):
            each.setAutoDefault(False)  # Enter ends the typing in a field, and nothing more.
        settings = scrolling(column(self._usual, more, None, margin=4))
        settings.setFixedWidth(19 * self.fontMetrics().height())
        right = column(self.page, self.note, row(None, *self.savers))
        right.setStretch(0, 1)
        self.setLayout(row(settings, right, margin=8))
        self.resize(min(960, window.width()), min(560, window.height()))
        QShortcut(QKeySequence.StandardKey.Undo, self, workspace.undo)
        QShortcut(QKeySequence.StandardKey.Redo, self, workspace.redo)
        for signal in (workspace.document_changed, workspace.result_changed):
            signal.connect(lambda: workspace.jobs.soon(self.refresh))

    def refresh(self) -> None:
        if not self.isVisible():
            return
        space = self._workspace
        look, result = space.document.look, space.current_result
        for name, control in self.controls.items():
            value = getattr(look, name)
            if isinstance(control, QCheckBox):
                control.setChecked(value)
            elif isinstance(control, Field):
                control.display(f"{value:.12g}" if isinstance(value, float) else value or "")
            else:
                if name == "x":
                    columns = x_columns(result) if result else []
                    control.offer([("automatic", ""), *((each, each) for each in columns)])
                    self._usual.setRowVisible(control, len(columns) > 1 or bool(value))
                control.display(value)
        if result is None:
            space.jobs.cancel("figure")
            self._withhold(InputError("The figure appears when a run has ended."))
            return

        def work(job: Job) -> Preview:
            charts = for_paper(result, look)
            dpi = min(PREVIEW_PIXELS * MM_PER_INCH / max(look.width, look.height), 600)
            doubt = f"{result.title}: this curve is not a best fit. " * (result.verdict != "converged")
            note = doubt + omissions(charts, result.rows_used)
            return image(charts, replace(look, dpi=dpi)), note

        space.jobs.submit("figure", work, self._show, failed=self._withhold)

    def _show(self, preview: Preview, tone: str = "warning") -> None:
        self.page.picture, note = preview
        self.page.update()
        self._say(note, tone)
        for each in self.savers:
            each.setEnabled(not self.page.picture.isNull())

    def _withhold(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        self._show((QImage(), str(error)), "bad")

    def _say(self, text: str, tone: str) -> None:
        self.note.say(text)
        set_tone(self.note, tone)

    def _change(self, name: str, value: object) -> None:
        try:
            self._workspace.restyle(**{name: value})
        except InputError as error:
            self._say(str(error), "bad")

    def _save(self, kind: str) -> None:
        space = self._workspace
        if field := self.focusWidget():
            field.clearFocus()  # Take what is being typed.
        result, look = space.current_result, space.document.look
        if result and (path := self._files.ask_where("Export figure", kind.upper(), f".{kind}", "-figure")):
            self._files.exporter(path)(partial(writer_for(path), result, look))
            self.accept()
