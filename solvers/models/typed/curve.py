"""Least squares for a typed curve."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
lazy from pandas import DataFrame
lazy from scipy.special import chdtrc, fdtrc

from ...core.charts import shown_rows
from ...core.errors import InputError
from ...core.findings import Caution, Finding, Idea
from ...core.phrases import figure
from ...core.spec import Spec
from ...numerics.arrays import Array, Index
from ...problem import Problem, Sampling
from ..families.exponential import Squares, least_squares
from ..families.links import LINKS
from ..parts import adequacy
from ..parts.model import ERRORS, WEIGHTS, Columns, Model, Question, Request
from ..parts.proposals import fill_template_for
from ..parts.rows import on_rows, read_clauses, read_errors, read_weights
from .checks import TypedChecks
from .formula import Typed, slips
from .limits import limit_curve, missing_baseline
from .plate import CurvePlate
from .report import MeanReport
from .search.groups import GroupedStarts
from .search.starts import CurveStarts
from .separable import Curve
lazy from ...formulas import Formula

UNLIKELY = 1e-3  # The chance of a chi-square so large, below which the error bars are doubted.
CHANCE = 0.05  # The level of the test for any trend at all.
BASELINES = {"constant": ("a constant", "level0"), "sloping": ("a sloping baseline", "level0 + slope0*{x}")}


class CurveChecks(TypedChecks):
    objective: Curve

    def __init__(self, curve: Curve, rows: Index, request: Request) -> None:
        super().__init__(curve, curve.predictor, rows)
        self.frame = request.frame

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        curve, shown = self.objective, shown_rows(self.objective.cost)
        observed, fitted = curve.likelihood.response[shown], curve.eta(point[None], shown)[0]
        scale = np.sqrt(curve.likelihood.weigh(np.ones(len(shown)), shown))
        label, x, residuals = "the fitted values", fitted, scale * (observed - fitted)
        if lone := len(self.formula.data) == 1:
            [(label, x)] = ((name, values[shown]) for name, values in self.formula.data.items())
        for caution in adequacy.patterned(x, label, scale * observed, residuals):
            slopes = curve.predictor.keep(shown).jacobian(point[None], slice(None)).matrix[0]
            if lone and (kind := missing_baseline(x, slopes[~curve.geometry.held], observed - fitted)):
                what, terms = BASELINES[kind]
                caution = replace(
                    caution, ideas=(Idea(f"Add {what}", self._with_curve(terms, extended=True)),)
                )
            yield caution

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        curve, shown = self.objective, shown_rows(self.objective.cost)[:: 1 + self.objective.cost // 400]
        if finding.cause not in ("runaway", "not-identified") or len(self.formula.data) != 1:
            return
        [x] = self.formula.data.values()
        if self._shows_no_trend(point):  # Then no value at which to fix a parameter means anything.
            spec = replace(self._with_curve("a + 0*{x}"), fix={}, bound={})
            yield Idea("Fit a constant, since the data show no more trend than chance would", spec, "fix")
            return
        fitted, observed = curve.eta(point[None], shown)[0], curve.likelihood.response[shown]
        if finding.cause == "runaway" and (limit := limit_curve(x[shown], fitted, observed)):
            spec = replace(self._with_curve(limit[1]), fix={}, bound={})
            yield Idea(f"Fit the {limit[0]} that this curve tends to, {spec.formula}", spec)

    def _shows_no_trend(self, point: Array) -> bool:
        """By the F test of the curve against the mean."""
        curve = self.objective
        response, extra = curve.likelihood.response, curve.geometry.dimension - 1
        about_mean = curve.weighted(response - np.average(response, weights=curve.likelihood.weights))
        left, degrees = curve.value(point[None])[0], curve.likelihood.count - extra - 1
        return bool(fdtrc(extra, degrees, (about_mean @ about_mean / left - 1) * degrees / extra) > CHANCE)

    def _with_curve(self, template: str, extended: bool = False) -> Spec:
        """The spec with that curve, in this one's column, added to it or in its place."""
        spec = self.objective.spec
        filled = fill_template_for(self.frame, spec.formula.partition(";")[0], f"{{y}} ~ {template}")
        return replace(
            spec, formula=f"{filled} + {spec.formula.partition('~')[2].strip()}" if extended else filled
        )


class CurveReport(MeanReport[Curve]):
    def __init__(self, curve: Curve, formula: Formula, mean: Typed, errors: Array | None) -> None:
        super().__init__(curve, formula, mean, formula.response, formula.observed[0])
        self.forecast = replace(self.forecast, errors=errors, parts=self._parts)

    def sampling(self, point: Array) -> Sampling | str:
        curve = self.objective
        value = float(curve.local(point[None], "expected").value[0])
        return curve.likelihood.sampling(value, curve.geometry.dimension, lambda: curve.eta(point[None])[0])

    def _parts(self, frame: DataFrame, point: Array) -> list[Array]:
        """The terms of a sum, if two or more have shapes of their own. Each stands on the baseline."""
        whole, (data, rows) = self.formula.expressions[0], self.formula.on(frame)
        if whole.tree.kind != "sum" or whole.tree.name:
            return []
        linear = {whole.parameters[index] for index in whole.linear}
        shaped, baseline = [], np.zeros(len(rows))
        for sign, term in zip(("+", *whole.tree.operators), whole.tree.operands, strict=True):
            values = Typed(replace(whole, tree=term), data, len(rows)).outputs(point[None], slice(None))[0]
            values = values if sign == "+" else -values
            if set(term.names("parameter")) - linear and term.names("column"):
                shaped.append(values)
            else:
                baseline += values
        return [baseline + values for values in shaped] if len(shaped) > 1 else []


class KnownErrors(Squares):
    """Least squares weighted by 1/error^2, with no variance left to estimate."""

    measure = "chi-square"

    def sampling(self, value: float, parameters: int, eta: Callable[[], Array]) -> Sampling:
        degrees = self.count - parameters
        log_likelihood = float(self.log_weights - self.count * np.log(2 * np.pi) - value) / 2
        statistics = {
            "reduced chi-square": value / degrees if degrees > 0 else np.nan,
            "degrees of freedom": float(degrees),
            "log-likelihood": log_likelihood,
            "AIC": 2 * (parameters - log_likelihood),
        }
        notice = (
            f"The data scatter {figure(np.sqrt(statistics['reduced chi-square']), 2)} times as much as their "
            "error bars allow, so the model or the error bars are wrong, and the standard errors too small."
        )
        return Sampling(
            "expected",
            2.0,
            statistics=statistics,
            variance=1.0,
            notice=notice * bool(chdtrc(degrees, value) < UNLIKELY < degrees),
        )


def _build(request: Request) -> Problem:
    formula = read_clauses(request)
    [curve], selection = formula.expressions, formula.selection
    if formula.censoring:
        raise InputError(f"Least squares cannot use {formula.censoring}(). Choose the likelihood model.")
    reserved = [name for name in selection.columns if name not in formula.data]
    notices = slips(curve, request.frame.columns, reserved)
    if (errors := read_errors(request, selection)) is None:
        squares = least_squares(formula.observed[0], read_weights(request, selection))
    else:
        squares = KnownErrors(LINKS["identity"], formula.observed[0], errors**-2)
    objective = Curve(request.spec, mean := Typed(curve, formula.data, len(selection.rows)), squares)
    grouped = any(name != parameter.family for name, parameter in formula.parameters.items())
    starts = partial(GroupedStarts, formula) if grouped else CurveStarts
    checks = CurveChecks(objective, selection.rows, request)
    problem = on_rows(
        selection, notices, objective, starts, checks, CurveReport(objective, formula, mean, errors)
    )
    return (
        problem if grouped or not objective.smooth else replace(problem, plate=partial(CurvePlate, objective))
    )


def _propose(columns: Columns) -> str | None:
    if len(columns.numbers) < 2:
        return None
    return f"{columns.numbers[-1]} ~ b1*exp(b2*{columns.numbers[0]})"


NONLINEAR = Model(
    "nonlinear",
    "Nonlinear least squares",
    "Fit any curve that you type. Names that are not columns are its parameters.",
    "y ~ a*exp(b*x)",
    _build,
    _propose,
    (WEIGHTS, ERRORS),
    typed=True,
    question=Question.CURVE,
    curves=True,
)
