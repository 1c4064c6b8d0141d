"""An objective typed out in full: a plain function, or a loss summed over the rows."""

import re
from functools import partial
from typing import Self

import numpy as np

from ...core.charts import Chart, Points, shown_rows
from ...core.errors import InputError
from ...core.findings import Fate
from ...core.spec import Spec
from ...numerics.arrays import EPS, TINY, Array, Index
from ...numerics.derivatives import Curvature, Derivatives
from ...numerics.passes import summed
from ...problem import Objective, Problem, Report, Sampling, Starts
from ..parts.model import MAXIMIZE, WEIGHTS, Columns, Model, Question, Request
from ..parts.regression import drawn_rows
from ..parts.rows import on_rows, read_clauses, read_weights
from .checks import TypedChecks
from .formula import BOUNDED_ROWS, Typed, require_parameters, slips, symmetric
from .sandwich import sandwich
from .search.draws import Draws, ranked
from .search.starts import TIE_BREAK, spread
lazy from ...formulas import parse

DRAWS = 2_000
SPIKE = 0.25  # In a spike, at most this share of the rows holds all the gain.


class Total(Objective):
    """The weighted sum of a formula over its rows. A plain function has one row."""

    def __init__(self, spec: Spec, formula: Typed, weights: Array | None, maximize: bool) -> None:
        super().__init__(spec, formula.names, cost=formula.size)
        self.formula, self.weights = formula, np.ones(formula.size) if weights is None else weights
        self.sign, self.smooth = -1.0 if maximize else 1.0, formula.expression.smooth
        self.method = "trust-region" if self.smooth else "nelder-mead"
        if formula.data:
            self.name = "log-likelihood" if maximize else "loss"

    def value(self, points: Array) -> Array:
        return self.sign * summed(self._value, points, self.cost)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        return summed(partial(self._derivatives, 1 if curvature == "none" else 2), points, self.cost)

    def error(self, points: Array, values: Array) -> Array:
        def bound(points: Array, _: slice) -> Array:
            rows, terms, errors = self.formula.bounded(points)
            return np.asarray(
                (errors + EPS * np.abs(terms) + TINY) @ self.weights[rows] * self.cost / errors.shape[1]
            )

        return summed(bound, points, min(self.cost, BOUNDED_ROWS))

    def sample(self, rows: int) -> Self:
        if self.cost <= 2 * rows:
            return self
        kept = drawn_rows(self.cost, rows)
        return self.edited(formula=self.formula.keep(kept), weights=self.weights[kept], cost=rows)

    def _added(self, terms: Array, rows: slice) -> Array:
        if not self.formula.data:
            return terms[:, 0]
        weights = self.weights[rows]
        return terms @ weights if terms.shape[1] == len(weights) else terms[:, 0] * weights.sum()

    def _value(self, points: Array, rows: slice) -> Array:
        return np.zeros(len(points)) + self._added(self.formula.evaluator(points, 0, rows).value, rows)

    def _derivatives(self, order: int, points: Array, rows: slice) -> Derivatives:
        evaluator, (count, size) = self.formula.evaluator, points.shape
        if order == 2 and evaluator.is_dense:
            return self._derivatives(1, points, rows)._replace(
                curvature=self.sign * evaluator.hessians(points)
            )
        jet = evaluator(points, order, rows)
        value, gradient = np.zeros(count) + self._added(jet.value, rows), np.zeros((size, count))
        for index, terms in jet.gradient.items():
            gradient[index] = self._added(terms, rows)
        entries = {pair: self._added(terms, rows) for pair, terms in jet.hessian.items()}
        matrix = self.sign * symmetric(entries, count, size) if order == 2 else None
        return Derivatives(self.sign * value, self.sign * gradient.T, matrix)


class TotalStarts(Starts[Total]):
    def guess(self, random: np.random.Generator) -> Array:
        self.draws = Draws(self.objective.formula, self.objective.geometry, random)
        drawn = self.draws.best(self._at_worst, self.known, self.free, DRAWS)
        # Among hundreds of parameters no draw is any good, and the plainest of points may well be better.
        plain = self.objective.geometry.feasible(super().guess(random))
        if len(drawn) and self.objective.value(plain)[0] < self.objective.value(drawn[:1])[0]:
            drawn = np.vstack([plain, drawn])
        return drawn[spread(len(drawn), random)]

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        changed = self.draws.changed(best, self.free, DRAWS // 2)
        changed = ranked(changed, self._at_worst(changed))
        return np.vstack(
            [changed[spread(len(changed), random)], np.where(self.free, np.abs(best[0]), self.known)]
        )

    def handicap(self, points: Array) -> Array:
        """Scales often fit as well with either sign, and users expect the positive one."""
        return np.asarray(
            TIE_BREAK * (np.log1p(np.abs(points)).sum(axis=1).round() + 2 * (points < 0).sum(axis=1))
        )

    def _at_worst(self, points: Array) -> Array:
        """The error matters only for the draws that seem best."""
        values = self.objective.value(points)
        best = np.argsort(values)[: len(values) // 8]
        values[best] += self.objective.error(points[best], values[best])
        return values


class LossChecks(TypedChecks):
    objective: Total

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """With few distinct rows the Jacobian is singular, although their sum may well have one minimum."""
        terms = self.formula.outputs(start[None], shown_rows(self.formula.size))
        return super().interpret(point, start, level) if len(np.unique(terms)) > len(point) else None

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        """A density with a free threshold, or a component of its own, can be infinite at a few rows."""
        terms = self.objective.sign * self.formula.outputs(np.array([optimum, better]), slice(None))
        gains = np.sort((terms[0] - terms[1]) * self.objective.weights)
        if unbounded is False or gains[: -int(np.ceil(SPIKE * len(gains)))].sum() > 0:
            return ""
        return (
            "Elsewhere the likelihood can be made as large as one likes, by a spike on a few rows. That is a "
            "known flaw of such models, and this regular optimum is the estimate to use."
        )


class LossReport(Report[Total]):
    def __init__(self, loss: Total, rows: Index) -> None:
        super().__init__(loss)
        self.rows = rows

    def sampling(self, point: Array) -> Sampling | str:
        loss = self.objective
        if not loss.smooth:
            return (
                "Standard errors are withheld: this loss has kinks, so its curvature does not measure them."
            )
        if robust := sandwich(loss, loss.formula, loss.weights, point):
            return robust
        value = float(loss.local(point[None], "exact").value[0])
        statistics = {"log-likelihood": -value, "AIC": 2 * (loss.geometry.dimension + value)}
        notice = "Standard errors take the loss to be a negative log-likelihood." * (loss.sign > 0)
        return Sampling("exact", statistics=statistics, notice=notice)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        loss, shown = self.objective, shown_rows(len(self.rows))
        terms = loss.formula.outputs(point[None], shown)[0] * loss.weights[shown]
        return tuple(
            Chart(name, f"each row's {loss.name}", (Points(values[shown], terms, rows=self.rows[shown]),))
            for name, values in list(loss.formula.data.items())[:2]
        )


def _refuse_tilde(formula: str) -> None:
    first = re.split("[;\n]", formula.strip())[0]
    if "~" in first and "`" not in formula:
        at = formula.index("~")
        raise InputError(
            "This model takes one expression, with no '~'. To fit a curve, choose the nonlinear model.",
            (at, at + 1),
        )


def _build_function(request: Request) -> Problem:
    _refuse_tilde(request.spec.formula)
    formula = Typed(parse(request.spec.formula), {})
    require_parameters(formula.expression)
    total = Total(request.spec, formula, None, request.options["maximize"])
    return Problem(total, TotalStarts, TypedChecks(total, formula, None), Report(total))


def _build_loss(request: Request) -> Problem:
    _refuse_tilde(request.spec.formula)
    clauses = read_clauses(request, response=False)
    [expression], selection = clauses.expressions, clauses.selection
    notices, rows = slips(expression, request.frame.columns), selection.rows
    formula = Typed(expression, clauses.data, len(rows))
    loss = Total(request.spec, formula, read_weights(request, selection), request.options["maximize"])
    report = LossReport(loss, rows)
    report.derived = clauses.derived
    return on_rows(selection, notices, loss, TotalStarts, LossChecks(loss, formula, rows), report)


def _propose_loss(columns: Columns) -> str | None:
    if not columns.numbers:
        return None
    x, y = columns.numbers[0], columns.numbers[-1]
    mean = "b0" if x == y else f"b0 - b1*{x}"
    return f"log(sigma) + 0.5*(({y} - {mean})/sigma)^2"


FUNCTION = Model(
    "function",
    "Typed function",
    "Minimise or maximise any formula in one or more variables. Needs no data.",
    "0.25*x^4 - x^2 + 2*x",
    _build_function,
    lambda columns: "(1 - x)^2 + 100*(y - x^2)^2",
    (MAXIMIZE,),
    needs_data=False,
    typed=True,
    question=Question.MATHEMATICS,
)
LOSS = Model(
    "loss",
    "Typed loss or likelihood",
    "Sum any expression over the rows: a loss to minimise, or a log-likelihood to maximise.",
    "log(s) + 0.5*((y - a - b*x)/s)^2",
    _build_loss,
    _propose_loss,
    (MAXIMIZE, WEIGHTS),
    typed=True,
    question=Question.MATHEMATICS,
)
