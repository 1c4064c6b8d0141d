"""The library of named curves, by field, each with a thumbnail. A click fits one."""

from functools import partial
from textwrap import fill

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QDialog, QGridLayout, QLabel, QSpinBox, QToolButton, QWidget

import solvers
from solvers.formulas import mentions, quote, split
from solvers.models.typed.library import MOST_TERMS, NamedCurve

from ..state.bench import edits
from ..state.workspace import Workspace
from ..widgets import Choice, Text, column, explain, row, scrolling
from ..widgets.theme import Colours

THUMBNAIL = QSize(84, 36)


def thumbnail(curve: NamedCurve, colours: Colours) -> QIcon:
    x, y = curve.thumbnail()
    picture = QPixmap(THUMBNAIL * 3)  # Sharp on a dense screen too.
    picture.fill(QColor(colours.base))
    across = (0.06 + 0.88 * x) * picture.width()
    down = (0.88 - 0.76 * (y - y.min()) / np.ptp(y)) * picture.height()
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.of_series(0)), 5))
        painter.drawPolyline(list(map(QPointF, across, down, strict=False)))
    return QIcon(picture)


class LibraryDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.setWindowTitle("Curves")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.response, self.along = self._column_choices()
        self.count = QSpinBox(minimum=1, maximum=MOST_TERMS)
        self.count.setAccessibleName("Number of peaks or exponentials")
        self.buttons: dict[str, QToolButton] = {}
        grid, fields = QGridLayout(), dict.fromkeys(curve.field for curve in solvers.CURVES.values())
        grid.setSpacing(2)
        for line, field in enumerate(fields):
            grid.addWidget(Text(field, "strong"), line, 0)
            for place, curve in enumerate((c for c in solvers.CURVES.values() if c.field == field), 1):
                grid.addWidget(self._button(curve), line, place)
        top = row(QLabel("Fit"), self.response, QLabel("against"), self.along, None)
        top.addLayout(row(QLabel(self.count.accessibleName()), self.count))
        self.setLayout(column(top, scrolling(grid), margin=10))
        wanted = grid.sizeHint() + QSize(50, top.sizeHint().height() + 40)
        self.resize(wanted.boundedTo(parent.window().size()))

    def _column_choices(self) -> tuple[Choice, Choice]:
        """They begin with those of the last formula that ran, whose response may be an expression."""
        space = self._workspace
        about, numbers = space.table.summary if space.table else {}, space.document.number_columns
        formula = space.problem.spec.formula if space.problem else ""
        labels = formula.partition("~")[0].strip(" `") in about.keys() - numbers
        left, right, _ = split(solvers.named_curve("line", "" if labels else formula, space.frame))
        data = (right[start:end] for start, end, kind in mentions(right, list(about)) if kind == "data")

        def choice(title: str, chosen: str) -> Choice:
            names = {chosen: chosen} | {quote(name): name for name in numbers}
            return Choice(title, ((name, quoted) for quoted, name in names.items()), snug=True)

        return choice("Response", left.strip()), choice("X column", next(data, "x"))

    def _button(self, curve: NamedCurve) -> QToolButton:
        self.buttons[curve.name] = made = QToolButton(autoRaise=True)
        made.setText(fill(curve.label, 22))
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        made.setIcon(thumbnail(curve, self._workspace.theme.colours))
        made.setIconSize(THUMBNAIL)
        made.setSizePolicy(made.sizePolicy().Policy.Expanding, made.sizePolicy().Policy.Expanding)
        made.clicked.connect(partial(self._choose, curve))
        explain(made, curve.summary)
        return made

    def _choose(self, curve: NamedCurve) -> None:
        space, columns = self._workspace, f"{self.response.currentData()} ~ {self.along.currentData()}"
        count = self.count.value() if curve.repeats else 1
        named = solvers.with_curve(solvers.Spec("nonlinear", columns), curve.name, space.frame, count)
        space.commit(edits.with_curve(space.document, named))
        space.show_tabs("Fit", "Estimates")
        self.accept()
