"""Groups with no events, columns that order the events, and times that a model can fit exactly."""

from dataclasses import replace

import numpy as np

from ...core.findings import Check, Fate, Finding
from ...core.phrases import agree, listed
from ...numerics.arrays import Array, Mask
from ..linear.cone import CLEAR, Group
from ..vector import VectorChecks, VectorMargins
from .cox import Cox
from .parametric import Parametric

COLLAPSED = 1e-6  # A scale this small puts every event within a millionth of its fitted time.


class ParametricMargins(VectorMargins):
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        return [("no event", self.owners(improved))]


class CoxMargins(VectorMargins):
    model: Cox

    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """If the events all keep level, the rows that fall behind them had none."""
        change, event = self.model.change(direction[None])[0, 0], self.model.data.event
        if (improved & event).any():
            return []
        lowest = np.full(self.model.data.strata.max() + 1, np.inf)
        np.minimum.at(lowest, self.model.data.strata[event], change[event])
        behind = change < lowest[self.model.data.strata] - CLEAR
        return [("no event", improved | (behind & np.isfinite(lowest[self.model.data.strata])))]

    def owners(self, chosen: Mask) -> Mask:
        """Both rows of each comparison."""
        return chosen | np.isin(np.arange(len(chosen)), self.rivals[chosen])

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        if groups:
            return super().summary(culprits, groups)
        return (
            f"{listed(culprits)} {agree(culprits, 'puts', 'together put')} the events in perfect order: by "
            f"{agree(culprits, 'it', 'them')}, no row still at risk ever outranks the one that has the event."
        )


class CoxChecks(VectorChecks[Cox]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        found = super().examine(point)
        if not isinstance(found, Finding) or found.cause != "collinear":
            return found
        opening = "Among rows at risk together, and up to a constant,"
        return replace(found, message=found.message.replace("In every row,", opening))


class ParametricChecks(VectorChecks[Parametric]):
    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        return None
