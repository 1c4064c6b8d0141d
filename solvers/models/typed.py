"""An objective typed out in full: a plain function, or a loss summed over the rows."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.charts import Chart, Points, shown_rows
from ..core.errors import InputError
from ..core.findings import Finding
from ..geometry import Geometry
from ..numerics.arrays import Array, Index
from ..numerics.passes import summed
from ..problem import Curvature, Local, Problem, Sampling
from .draws import draw, ranked, redraw
from .expressions import explain_fault, require_parameters, slips, symmetric
from .parts.model import MAXIMIZE, WEIGHTS, Columns, Model, Request
from .parts.rows import RowProblem, read_weights, weight_columns

if TYPE_CHECKING:
    from ..formulas import Expression, Selection

DRAWS = 2_000


class Function(Problem):
    def __init__(self, expression: Expression, maximize: bool) -> None:
        Problem.__init__(self)
        self.expression = expression
        self.data: dict[str, Array] = {}
        self.names, self.geometry = expression.parameters, Geometry(len(expression.parameters))
        self.sign, self.smooth = -1.0 if maximize else 1.0, expression.smooth
        self.preferred_method = "trust-region" if self.smooth else "nelder-mead"

    def bind(self, data: dict[str, Array]) -> Function:
        self.data, self.evaluator = data, self.expression.bind(data)
        return self

    def total(self, terms: Array, rows: slice) -> Array:
        return terms[:, 0]

    def value(self, points: Array) -> Array:
        return self.sign * summed(self._value, points, self.work)

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        return summed(partial(self._derivatives, 1 if curvature == "none" else 2), points, self.work)

    def _value(self, points: Array, rows: slice) -> Array:
        return np.zeros(len(points)) + self.total(self.evaluator(points, 0, rows).value, rows)

    def _derivatives(self, order: int, points: Array, rows: slice) -> Local:
        jet, (count, size) = self.evaluator(points, order, rows), points.shape
        value, gradient = np.zeros(count) + self.total(jet.value, rows), np.zeros((size, count))
        for index, terms in jet.gradient.items():
            gradient[index] = self.total(terms, rows)
        entries = {pair: self.total(terms, rows) for pair, terms in jet.hessian.items()}
        matrix = self.sign * symmetric(entries, count, size) if order == 2 else None
        return Local(self.sign * value, self.sign * gradient.T, matrix)

    def scales(self) -> list[Array]:
        """The numbers typed in the formula hint at where things happen."""
        numbers = [node.value for node in self.expression.tree.walk() if node.kind == "number"]
        return [np.array([-1.0, 1.0, *numbers])]

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        return ranked(self, draw(self.scales(), (DRAWS, len(known)), random), known, random)

    def vary(self, best: Array, known: Array, random: np.random.Generator) -> Array:
        fresh = draw(self.scales(), (DRAWS // 2, len(known)), random)
        return ranked(self, redraw(best, np.isnan(known), fresh, random), known, random)

    def explain_undefined(self, point: Array) -> Finding | None:
        return explain_fault(self.evaluator, self.names, point, self.rows)

    def sampling(self, point: Array) -> Sampling | str:
        return "A plain function has no standard errors."


class Loss(Function, RowProblem):
    finite_optima_only = True  # Typed likelihoods are often unbounded far from any sensible answer.
    rows: Index

    def __init__(
        self, expression: Expression, maximize: bool, selection: Selection, weights: Array | None
    ) -> None:
        Function.__init__(self, expression, maximize)
        self.bind({name: selection.numbers(name) for name in expression.columns})
        RowProblem.__init__(self, selection)
        self.weights = np.ones(len(self.rows)) if weights is None else weights
        self.objective_name = "log-likelihood" if maximize else "loss"

    def keep(self, positions: Index) -> None:
        super().keep(positions)
        self.weights = self.weights[positions]
        self.bind({name: values[positions] for name, values in self.data.items()})

    def total(self, terms: Array, rows: slice) -> Array:
        weights = self.weights[rows]
        return terms @ weights if terms.shape[1] == len(weights) else terms[:, 0] * weights.sum()

    def scales(self) -> list[Array]:
        return list(self.data.values())

    def sampling(self, point: Array) -> Sampling | str:
        if not self.smooth:
            return (
                "Standard errors are withheld: this loss has kinks, so its curvature does not measure them."
            )
        if self.sign > 0:
            return Sampling("exact")
        log_likelihood = -float(self.value(point[None])[0])
        aic = 2 * (self.geometry.dimension - log_likelihood)
        return Sampling("exact", statistics={"log-likelihood": log_likelihood, "AIC": aic})

    def charts(self, point: Array) -> tuple[Chart, ...]:
        shown = shown_rows(len(self.rows))
        terms = self.evaluator(point[None], 0, shown).value[0] * self.weights[shown]
        return tuple(
            Chart(
                name,
                f"each row's {self.objective_name}",
                (Points(values[shown], terms, rows=self.rows[shown]),),
            )
            for name, values in list(self.data.items())[:2]
        )


def _parse(request: Request, columns: list[str]) -> Expression:
    from ..formulas import parse

    formula = request.spec.formula
    if "~" in formula and "`" not in formula:
        at = formula.index("~")
        raise InputError(
            "This model takes one expression, with no '~'. To fit a curve, choose the nonlinear model.",
            (at, at + 1),
        )
    expression = parse(formula, columns)
    require_parameters(expression)
    return expression


def _build_function(request: Request) -> Problem:
    return Function(_parse(request, []), request.options["maximize"]).bind({})


def _build_loss(request: Request) -> Problem:
    from ..formulas import select

    expression = _parse(request, list(map(str, request.frame.columns)))
    notices = slips(expression, request.frame.columns)
    selection = select(request.frame, [*expression.columns, *weight_columns(request)], request.spec.exclude)
    problem = Loss(expression, request.options["maximize"], selection, read_weights(request, selection))
    problem.notices += tuple(notices)
    if problem.sign > 0 and problem.smooth:
        problem.notices += ("Standard errors take the loss to be a negative log-likelihood.",)
    return problem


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
)
