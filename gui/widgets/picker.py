"""The model picker: those that suit the table, then all of them by the kind of question."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel

import solvers
from solvers.models.parts.model import Model, Question

from .controls import Choice

SUGGESTED = "Suggested for this table"


class ModelPicker(Choice):
    def __init__(self) -> None:
        super().__init__("Model")
        self.setMaxVisibleItems(30)
        self.fill(has_table=False)

    def fill(self, has_table: bool, suggested: Sequence[solvers.Spec] = ()) -> None:
        """A model that is listed twice is the same choice in both places."""
        chosen = self.currentData()
        self.clear()
        self._add(SUGGESTED, [solvers.MODELS[spec.model] for spec in suggested], has_table)
        for question in Question:
            self._add(
                str(question), (x for x in solvers.MODELS.values() if x.question == question), has_table
            )
        self.display(chosen)

    def _add(self, heading: str, models: Iterable[Model], has_table: bool) -> None:
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        for position, model in enumerate(models):
            if not position:
                items.appendRow(title := QStandardItem(heading))
                font = title.font()
                font.setBold(True)
                title.setFont(font)
                title.setData(heading, Qt.ItemDataRole.UserRole)
                title.setFlags(Qt.ItemFlag.NoItemFlags)
            self.addItem(model.label, model.name)
            reason = "open a table first" if model.needs_data and not has_table else None
            self.describe(self.count() - 1, model.label, model.summary, reason)
