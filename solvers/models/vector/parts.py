"""The start, checks and report that every vector GLM has."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.charts import Chart
from ...core.findings import Caution, Check, Evidence, Finding, Idea, barely_determined
from ...core.phrases import figure, rows_named
from ...numerics.arrays import Array
from ...problem import Checks, Problem, Report, Sampling, Starts
from ..linear import collinearity, separation
from ..linear.objective import Glm
from ..linear.starts import LinearStarts
from ..parts.effects import Effect, effects
from ..parts.regression import UNDER_RIDGE
from ..parts.rows import on_rows
from .margins import VectorMargins
from .objective import Part, VectorGlm


def vector_problem[Own: VectorGlm](
    starts: Callable[[Any, Array], Starts[Any]], checks: Checks[Own], report: type[Report[Any]]
) -> Problem:
    model = checks.objective
    notices = [notice for part in model.parts for notice in part.glm.design.notices]
    return on_rows(model.design.selection, notices, model, starts, checks, report(model))


class VectorStarts[Own: VectorGlm](Starts[Own]):
    informed = True

    def guess(self, random: np.random.Generator) -> Array:
        return self.completed(self.level()[None])

    def level(self) -> Array:
        """Each part gives every row about the same output, and the positive parameters are 1."""
        point = np.ones(len(self.known))
        for part in self.objective.parts:
            for at in part.places:
                point[at] = part.signs * LinearStarts(part.glm, part.signs * self.known[at]).level()
        return point

    def completed(self, points: Array) -> Array:
        return self.objective.geometry.feasible(np.where(self.free, points, self.known))


class VectorChecks[Own: VectorGlm](Checks[Own]):
    margins: type[VectorMargins]
    _overlap: Finding | tuple[Check, ...] | None = None  # It is the same at every point.

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        if self._overlap is None:
            self._overlap = self._separation(point)
        if isinstance(self._overlap, Finding):
            return self._overlap
        return found if isinstance(found := self._independence, Finding) else (*self._overlap, *found)

    def certifies(self, point: Array) -> bool:
        """Only a positive parameter could still run off, once `examine` has passed."""
        return self.objective.convex and not self.objective.positive.any()

    def explain_undefined(self, point: Array) -> Finding | None:
        model = self.objective
        if len(wrong := np.flatnonzero(model.positive & (point <= 0))):
            name = model.names[wrong[0]]
            return Finding("undefined", f"{name} must be above zero.", culprits=(name,))
        eta = model.eta(point[None])
        loss, slopes, _ = model.likelihood.terms(eta, slice(None), "none")
        if not len(spoilt := np.flatnonzero(~np.isfinite(loss + slopes.sum(axis=0))[0])):
            return None
        rows, total = model.design.selection.rows[spoilt], eta[0, 0, spoilt[0]]
        message = (
            f"In {rows_named(rows)} the outcome is impossible, or too unlikely to compute: the terms add up "
            f"to {figure(total)}."
        )
        return Finding("undefined", message, evidence=Evidence(rows))

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        model = self.objective
        weak = [
            model.names[at[part.glm.names.index(name)]]
            for part in model.parts
            for at in (() if covariance is None else part.places)
            for name in collinearity.nearly_collinear(self._plain(part), np.asarray(covariance)[at][:, at])
        ]
        if weak:
            yield barely_determined(tuple(dict.fromkeys(weak)))

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.cause in ("separation", "collinear") and not self.objective.ridge:
            yield Idea("Add a ridge penalty", self.objective.spec.with_options(ridge=1.0))

    def _separation(self, point: Array) -> Finding | tuple[Check, ...]:
        model = self.objective
        overlaps = separation.fit_proves_overlap(model, point, model.units, model.change)
        return (None if overlaps else separation.prove(self.margins(model))) or (separation.OVERLAP,)

    def _plain(self, part: Part) -> Glm:
        held = np.asarray(self.objective.geometry.held[part.places].all(axis=0))
        return part.glm.edited(geometry=part.glm.geometry.holding(held))

    @cached_property
    def _independence(self) -> Finding | tuple[Check, ...]:
        """The parts' findings about their own columns, as one about the whole model."""
        model, spec = self.objective, self.objective.spec
        outcomes = [
            (part, collinearity.examine(self._plain(part))) for part in model.parts if not model.ridge
        ]
        faults = [(part, found) for part, found in outcomes if isinstance(found, Finding)]
        if not faults:
            return outcomes[0][1] if outcomes else ()
        direction, first = np.zeros(len(model.names)), faults[0][1]
        for part, found in faults:
            assert found.evidence and found.evidence.direction is not None
            direction[part.places] = part.signs * found.evidence.direction
            fewer, own = found.ideas[0].spec, part.glm.names
            fix = {model.names[at[own.index(name)]]: 0.0 for name in fewer.fix for at in part.places}
            spec = replace(spec.fixing(fix), formula=part.written(spec.formula, fewer.formula))
        evidence = Evidence(direction=direction)
        return replace(
            first,
            culprits=tuple(part.prefix + name for part, found in faults for name in found.culprits),
            evidence=evidence,
            checks=tuple(replace(check, evidence=evidence) for check in first.checks),
            ideas=(replace(first.ideas[0], spec=spec),),
        )


class VectorReport[Own: VectorGlm](Report[Own]):
    def sampling(self, point: Array) -> Sampling | str:
        model = self.objective
        if model.ridge:
            return UNDER_RIDGE
        value = float(model.local(point[None], "exact").value[0])
        return Sampling(
            "exact",
            statistics={model.name: -value, "AIC": 2 * (model.geometry.dimension + value)},
            nuisance=tuple(np.flatnonzero(model.positive).tolist()),
            regular=len(model.parts) == 1,  # With a second part, either may stand in for the other.
        )

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        first = (replace(chart, page="Observed and fitted") for chart in self.observed(point))
        if (forecast := self.forecast) is None:
            return tuple(first)
        return (*first, *(each.chart(forecast, point, None, 0.0) for each in self._effects))

    @abstractmethod
    def observed(self, point: Array) -> tuple[Chart, ...]:
        """The data beside the fit."""

    @cached_property
    def _effects(self) -> list[Effect]:
        return list(effects(self.forecast)) if self.forecast else []
