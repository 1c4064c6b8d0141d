"""Groups with no events, columns that order the events, and times that a model can fit exactly."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
lazy from scipy.optimize import linprog

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import agree, counted, listed
from ...numerics.arrays import Array, Mask
from ..linear.cone import CLEAR, Group, Margins
from ..vector import VectorChecks
from .cox import Cox
from .parametric import Parametric

EXACT = 1e-10  # A miss in log time that is only rounding.


class ParametricMargins(Margins):
    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        return [("no event", self.owners(improved))]


class CoxMargins(Margins):
    """Each row is compared with the last event at which it was at risk."""

    model: Cox

    def __init__(self, model: Cox, ways: Array) -> None:
        super().__init__(model, ways)
        sets = model.likelihood.sets
        following = np.searchsorted(sets.events, np.arange(len(sets.order)), side="right")
        self.rivals[sets.order] = sets.order[sets.events[following.clip(max=len(sets.events) - 1)]]

    def groups(self, direction: Array, improved: Mask) -> list[Group]:
        """If the events all keep level, the rows that fall behind them had none."""
        change, data = self.model.change(direction[None])[0, 0], self.model.data
        if (improved & data.event).any():
            return []
        lowest = np.full(data.strata.max() + 1, np.nan)
        np.fmin.at(lowest, data.strata[data.event], change[data.event])
        return [("no event", improved | (change < lowest[data.strata] - CLEAR))]

    def owners(self, chosen: Mask) -> Mask:
        """Both rows of each comparison."""
        return chosen | np.isin(np.arange(len(chosen)), self.rivals[chosen])

    def summary(self, culprits: tuple[str, ...], groups: list[Group]) -> str:
        if groups:
            return super().summary(culprits, groups)
        return (
            f"{listed(culprits)} {agree(culprits, 'puts', 'together put')} the events in perfect order: "
            "each happens to the row that ranks first among those still at risk."
        )


class CoxChecks(VectorChecks[Cox]):
    margins = CoxMargins

    def explain_undefined(self, point: Array) -> Finding | None:
        return Finding("undefined", "The rows' risks are too far apart to compare.")

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.cause == "separation":
            yield Idea("Use Firth's correction", self.objective.spec.with_options(firth=True))
        yield from super().ideas(finding, point)


class ParametricChecks(VectorChecks[Parametric]):
    margins = ParametricMargins

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self._collapse or super().examine(point)

    @cached_property
    def _collapse(self) -> Finding | None:
        """If the terms can meet each event of a stratum exactly, and outlast its censored rows, then the
        density of those events grows without limit as the scale shrinks.
        """
        model, geometry, data = self.objective, self.objective.geometry, self.objective.data
        limited = geometry.held | np.isfinite(geometry.upper)
        if (limited | np.isfinite(geometry.lower))[~model.positive].any():
            return None
        used, matrix = model.likelihood.weigh(np.ones(model.cost)) > 0, model.parts[0].predictor.matrix
        for stratum, index in enumerate(np.flatnonzero(model.positive)):
            rows = used & (data.strata == stratum)
            free = not (geometry.held[index] or geometry.lower[index] > 0)
            if free and _met(matrix, model.target, rows & data.event, rows & ~data.event):
                name, events = model.names[index], rows & data.event
                where = f" in the stratum {data.labels[stratum]}" if data.labels else ""
                message = (
                    f"The terms can fit the {counted(int(events.sum()), 'event time')}{where} exactly. The "
                    f"likelihood then grows without limit as {name} shrinks to zero, so no estimate is best."
                )
                evidence = Evidence(data.design.selection.rows[events], -np.eye(len(model.names))[index])
                return Finding("no-optimum", message, "collapse", (name,), evidence)
        return None

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        yield from super().ideas(finding, point)
        model, data = self.objective, self.objective.data
        if set(finding.culprits) & set(np.array(model.names)[model.positive]):
            pooled = replace(model.spec, formula=data._replace(stratifying=()).written("", data.formula))
            if data.labels:
                yield Idea("Use one scale for all strata", pooled)
            yield Idea("Use the exponential family", pooled.with_options(family="exponential"))


def _met(matrix: Array, target: Array, exactly: Mask, at_least: Mask) -> bool:
    """Whether some coefficients give the target in the first rows, and no less than it in the others."""
    if not exactly.any():
        return False
    misses = matrix[exactly] @ np.linalg.lstsq(matrix[exactly], target[exactly])[0] - target[exactly]
    if np.abs(misses).max() > EXACT:
        return False
    sides = -matrix[at_least], -target[at_least], matrix[exactly], target[exactly]
    return bool(linprog(np.zeros(matrix.shape[1]), *sides, bounds=(None, None)).success)
