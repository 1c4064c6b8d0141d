"""Regressions with several linear predictors: vector GLMs, as Yee (2015) calls them.

Counts, categories and survival times are each a likelihood on these, with their own words for a failure.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.charts import Chart
from ..core.errors import InputError
from ..core.findings import Evidence, Finding
from ..core.phrases import figure, rows_named
from ..geometry import Walls
from ..numerics.arrays import Array
from ..problem import Objective, Problem, Report, Sampling, Starts
from .linear.design import LinearModel, Part
from .linear.parts import DesignChecks
from .linear.several import Output, Several, VectorLikelihood
from .linear.starts import warmed
from .parts.forecasts import Effect, effects
from .parts.model import Request
from .parts.regression import UNDER_RIDGE
from .parts.rows import on_rows, require_size, weight_columns
lazy from ..formulas import Design, design


def read_part(request: Request, formula: str, also: Iterable[str] = ()) -> Design:
    """The design of one part of the formula, on the rows that also have those columns."""
    return design(formula, request.frame, also=[*weight_columns(request), *also], exclude=request.exclude)


class VectorGlm(LinearModel[Several]):
    def __init__(
        self,
        request: Request,
        names: Sequence[str],
        parts: list[Part],
        outputs: list[Output],
        likelihood: VectorLikelihood,
        walls: Walls | None = None,
    ) -> None:
        require_size(len(names), "This model")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two parameters would be named {repeated[0]}. Wrap that column in I().")
        if (ridge := request.options["ridge"] or 0.0) < 0:
            raise InputError("A ridge penalty must be positive.")
        self.outputs, predictor = outputs, Several(outputs, len(names))
        super().__init__(request.spec, tuple(names), parts, predictor, likelihood, ridge, walls)
        if not likelihood.canonical:
            self.offers = Objective.offers

    def guesses(self, known: Array, random: np.random.Generator) -> Array:
        """Starts, best first, as (count, parameters). The known values are put in afterwards."""
        return np.array([self.positive], float)


class VectorStarts(Starts[VectorGlm]):
    informed = True

    def guess(self, random: np.random.Generator) -> Array:
        guesses = self.objective.guesses(self.known, random)
        guesses = self.objective.geometry.feasible(np.where(self.free, guesses, self.known))
        return np.vstack([warmed(self.objective, guesses[:1], self.free), guesses[1:]])


class VectorChecks[Own: VectorGlm](DesignChecks[Own]):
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


class VectorReport[Own: VectorGlm](Report[Own]):
    def sampling(self, point: Array) -> Sampling | str:
        model = self.objective
        if model.ridge or model.firth:
            return UNDER_RIDGE if model.ridge else Sampling("expected")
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


def vector_problem(checks: VectorChecks[Any], report: type[VectorReport[Any]]) -> Problem:
    model = checks.objective
    notices = [notice for part in model.parts for notice in part.design.notices]
    return on_rows(model.design.selection, notices, model, VectorStarts, checks, report(model))
