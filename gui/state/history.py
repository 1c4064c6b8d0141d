"""Finished runs, kept so that they can be pinned, compared and restored."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

if TYPE_CHECKING:
    from solvers import Result, Spec
    from solvers.core.trace import Trace

UNPINNED = 30  # Older runs are forgotten.


def short_name(label: str) -> str:
    """A method's label, without any aside in brackets."""
    return label.partition(" (")[0]


@dataclass(eq=False)
class PastRun:
    label: str  # The method's name, such as "Damped Newton".
    spec: Spec
    trace: Trace
    verdict: str
    evaluations: int | None = None
    colour: int = 0  # For `Colours.of_series`: 1 or more while pinned, otherwise 0.

    @classmethod
    def of(cls, result: Result) -> PastRun:
        run = result.run
        return cls(run.method.label, run.spec, run.trace, result.verdict, run.evaluations)

    @property
    def pinned(self) -> bool:
        return self.colour > 0


class History(QObject):
    changed = Signal()
    pins_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.records: list[PastRun] = []  # Oldest first.

    @property
    def pins(self) -> list[PastRun]:
        return [record for record in self.records if record.pinned]

    def find(self, spec: Spec) -> PastRun | None:
        return next((record for record in self.records if record.spec == spec), None)

    def add(self, record: PastRun, pin: bool = False) -> None:
        """A run of the same spec takes the place of the earlier one, unless that is pinned and longer."""
        earlier = self.find(record.spec)
        if earlier is None:
            self.records.append(record)
        elif earlier.pinned and len(earlier.trace) >= len(record.trace):
            record = earlier
        else:
            record.colour = earlier.colour
            self.records[self.records.index(earlier)] = record
        if pin:
            self.set_pinned(record, True)
        for old in [old for old in self.records if not old.pinned][:-UNPINNED]:
            self.records.remove(old)
        self.changed.emit()

    def set_pinned(self, record: PastRun, pinned: bool) -> None:
        if pinned != record.pinned:
            taken = {pin.colour for pin in self.pins}
            record.colour = next(colour for colour in count(1) if colour not in taken) if pinned else 0
            self.changed.emit()
            self.pins_changed.emit()

    def unpin_all(self) -> None:
        for record in self.pins:
            self.set_pinned(record, False)

    def clear(self) -> None:
        self.records = []
        self.changed.emit()
        self.pins_changed.emit()
