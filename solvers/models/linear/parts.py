"""The checks of a regression on a linear predictor."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.charts import shown_rows
from ...core.findings import Caution, Check, Evidence, Finding, Idea, barely_determined
from ...core.phrases import figure, rows_named
from ...numerics.arrays import Array
from ...problem import Checks, Problem
from ..families.cumulant import Cumulant
from ..families.exponential import Binomial, Family, Poisson, Squares
from ..parts import adequacy
from ..parts.regression import Likelihood
from ..parts.rows import on_rows
from . import collinearity, separation
from .charts import LinearReport, lone_predictor
from .cone import Margins
from .design import LinearModel
from .objective import Glm
from .starts import LinearStarts
lazy from ...formulas import quote

PERFECT = 1e4  # A deviance within this many times its rounding is a perfect fit.


def linear_problem(glm: Glm) -> Problem:
    design = glm.design
    return on_rows(design.selection, design.notices, glm, LinearStarts, LinearChecks(glm), LinearReport(glm))


def takes_ridge(likelihood: Likelihood) -> bool:
    """Against an estimated dispersion, a penalty's strength would depend on the response's units."""
    estimated = isinstance(likelihood, Family) and likelihood.free_dispersion
    return isinstance(likelihood, Squares) or not estimated


class DesignChecks[Own: LinearModel[Any]](Checks[Own]):
    """What can go wrong with any linear predictor: separation, and columns that repeat others."""

    margins: type[Margins] = separation.GlmMargins
    _faults: Finding | tuple[Check, ...] | None = None  # They are the same at every point.

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        model = self.objective
        if self._faults is None:
            found = separation.examine(model, point, self.margins)
            if not (isinstance(found, Finding) or model.ridge):
                columns = collinearity.examine(model.spec, model.names, model.geometry.held, model.parts)
                found = columns if isinstance(columns, Finding) else (*found, *columns)
            self._faults = found
        return self._faults

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        model, held = self.objective, self.objective.geometry.held
        if covariance is not None:
            errors = None if model.likelihood.recession() is None else covariance
            if weak := {x for part in model.parts for x in collinearity.nearly_collinear(part, held, errors)}:
                yield barely_determined(tuple(model.names[index] for index in sorted(weak)))

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        model = self.objective
        penalised = model.ridge or model.firth
        if finding.cause in ("separation", "collinear") and takes_ridge(model.likelihood) and not penalised:
            yield Idea("Add a ridge penalty", model.spec.with_options(ridge=1.0))


class LinearChecks(DesignChecks[Glm]):
    def certifies(self, point: Array) -> bool:
        """For a convex objective or a perfect fit, `examine` has ruled out every other outcome."""
        glm, family = self.objective, self.objective.likelihood
        if glm.convex:
            return bool(glm.ridge) or not isinstance(family, Cumulant)
        return isinstance(family, Family) and bool(glm.total(point[None])[0] <= PERFECT * family.floor)

    def explain_undefined(self, point: Array) -> Finding | None:
        glm, family, eta = self.objective, self.objective.likelihood, self.objective.eta(point[None])
        outside = family.outside(eta)[0]
        spoilt = outside if outside.any() else ~np.isfinite(sum(family.terms(eta, slice(None), "exact")))[0]
        if not spoilt.any():
            return None
        rows, first = glm.design.selection.rows[spoilt], np.flatnonzero(spoilt)[:1]
        name = glm.names[int(np.nan_to_num(np.abs(glm.part.rows(first) * point)).argmax())]
        if np.isfinite(mean := family.mean(eta[0, first])[0]) and family.bounded:
            what = "probability" if isinstance(family, Binomial) else "mean"
            fault = f"the fitted {what} is impossible ({figure(mean)} in row {rows[0] + 1})"
        else:
            why = f"the terms add up to {figure(eta[0, first[0]])}, mostly from {name}"
            fault = f"the fitted mean overflows or is undefined ({why})"
        return Finding("undefined", f"In {rows_named(rows)} {fault}.", None, (name,), Evidence(rows))

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        glm, family, spec = self.objective, self.objective.likelihood, self.objective.spec
        yield from super().cautions(point, covariance)
        rows = shown_rows(glm.cost)
        observed = family.response[rows]
        single = isinstance(family, Binomial) and np.isin(observed, (0, 1)).all()
        if single or not isinstance(family, Family):
            return  # Single outcomes can show neither a pattern nor a dispersion.
        eta, weights = glm.eta(point[None], rows)[0], family.weigh(np.ones(len(rows)), rows)
        variance = family.variance(mean := family.mean(eta))
        residuals = np.where(variance > 0, (observed - mean) * np.sqrt(weights / variance), 0.0)
        if isinstance(family, Poisson | Binomial):
            degrees = int(np.count_nonzero(weights)) - glm.geometry.dimension
            spread = np.sum(2 + 1 / (weights * variance), where=weights * variance > 0)
            shared = {name: value for name, value in spec.options.items() if name == "weights"}
            counts = replace(spec, model="negative-binomial", options=shared)
            ideas = [Idea("Use the negative binomial model", counts)] * isinstance(family, Poisson)
            yield from adequacy.overdispersed(float(residuals @ residuals), float(spread), degrees, *ideas)
        elif name := lone_predictor(glm.design):
            bent = replace(spec, formula=f"{spec.formula} + I({quote(name)}^2)")
            x, idea = glm.design.selection.coded(name)[rows], Idea(f"Add the square of {name}", bent)
            yield from adequacy.patterned(x, name, observed / np.sqrt(variance), residuals, idea)
        elif not any(term.categorical for term in glm.design.terms):
            yield from adequacy.patterned(eta, "the fitted values", mean / np.sqrt(variance), residuals)

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        family, spec = self.objective.likelihood, self.objective.spec
        if finding.cause == "separation" and family.canonical and isinstance(family, Binomial | Poisson):
            yield Idea("Use Firth's correction", spec.with_options(firth=True))
        yield from super().ideas(finding, point)
