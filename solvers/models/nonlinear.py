"""Least squares for a typed curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..core.charts import Chart, shown_rows
from ..core.errors import InputError
from ..core.findings import Finding
from ..core.parameters import named
from ..core.phrases import figure, settings
from ..geometry import Geometry
from ..numerics.arrays import Array, Index, Mask, dot
from ..numerics.passes import pieces
from ..problem import LARGE, Problem
from .expressions import explain_fault, require_parameters, slips, symmetric
from .least_squares import LeastSquares, Slopes
from .parts.charts import curve_grid, regression_charts
from .parts.model import WEIGHTS, Columns, Model, Request
from .parts.rows import read_weights, weight_columns
from .separable import Separated, solvable, solve_linear

if TYPE_CHECKING:
    from ..formulas import Expression, Selection

HILL = "Hill (dose-response)"
CURVES = {
    "Exponential decay": "{y} ~ baseline + amplitude*exp(-k*{x})",
    "Michaelis-Menten": "{y} ~ Vmax*{x}/(Km + {x})",
    HILL: "{y} ~ bottom + (top - bottom)*{x}^hill/(EC50^hill + {x}^hill)",
    "Logistic growth": "{y} ~ capacity/(1 + exp(-r*({x} - midpoint)))",
    "Gaussian peak": "{y} ~ baseline + height*exp(-({x} - centre)^2/(2*sd^2))",
    "Power law": "{y} ~ a*{x}^power",
    "Sinusoid": "{y} ~ level + amplitude*sin(frequency*{x} + phase)",
}


class Curve(LeastSquares):
    def __init__(
        self, expression: Expression, label: str, selection: Selection, response: Array, weights: Array | None
    ) -> None:
        self.data = {name: selection.numbers(name) for name in expression.columns}
        super().__init__(selection, response, weights)
        self.expression, self.label, self.evaluator = expression, label, expression.bind(self.data)
        self.names, self.geometry = expression.parameters, Geometry(len(expression.parameters))
        self.smooth, self.convex = expression.smooth, len(expression.linear) == len(self.names)
        self.separable = bool(expression.linear) and not self.convex
        # With several amplitudes, solving for them lets two terms merge and cancel, which is a worse trap.
        coupled = self.evaluator(np.ones((1, len(self.names))), 2, slice(1)).hessian
        if sum(any(index in pair for pair in coupled) for index in expression.linear) == 1:
            self.preferred_method = "variable-projection"

    def keep(self, positions: Index) -> None:
        super().keep(positions)
        self.data = {name: values[positions] for name, values in self.data.items()}
        self.evaluator = self.expression.bind(self.data)

    def predict(self, points: Array, rows: slice | Index) -> Array:
        return self.evaluator(points, 0, rows).value

    def slopes(self, points: Array, rows: slice, second: bool) -> Slopes:
        jacobian = np.empty((*points.shape, len(self.rows[rows])))
        jet = self.evaluator.filling(jacobian, points, 2 if second else 1, rows)

        def bend(weights: Array) -> Array:
            return symmetric(
                {pair: dot(weights, terms) for pair, terms in jet.hessian.items()}, *points.shape
            )

        shape = jacobian[:, 0].shape
        fitted = jet.value if jet.value.shape == shape else np.broadcast_to(jet.value, shape)
        return Slopes(fitted, jacobian, bend if second else None)

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        return self.geometry.feasible(np.where(np.isnan(known), 1.0, known)[None])

    def for_search(self, rows: int, held: Mask) -> Problem:
        return Separated(self.sample(rows), held)

    def solve_linear(self, points: Array, held: Mask) -> Array:
        solved = solvable(self, held)
        if self.work >= LARGE and solved.any():  # One Newton step in them is exact, and a quicker pass.
            return self.geometry.holding(~solved).lowest(points, self.derivatives(points, "expected"))
        parts = pieces(len(points), self.work, block=self.work)
        return np.concatenate([solve_linear(self, solved, points[batch])[0] for batch, _ in parts])

    def explain_plateau(self, point: Array, idle: tuple[str, ...]) -> str | None:
        """Names the term that has underflowed or overflowed."""
        from ..formulas import parse

        formula, values = " " * self.expression.offset + self.expression.text, named(self.names, point)
        for node in self.expression.tree.walk():
            if node.kind in ("call", "power") and set(node.names("parameter")) & set(idle):
                term = parse(formula[slice(*node.span)], self.data)
                sizes = np.abs(
                    term.bind(self.data)(np.array([[values[name] for name in term.parameters]])).value
                )
                low, high = sizes.min(), sizes.max()
                extent = (
                    f"below {figure(max(high, 1e-300), 1)}"
                    if high < 1e-8
                    else f"above {figure(min(low, 1e300), 1)}"
                )
                if high < 1e-8 or (low > 1e8 and node.kind == "call"):
                    return (
                        f"With {settings(self.names, point, term.parameters)}, {term.text} is {extent} on "
                        "every row"
                    )
        return None

    def explain_undefined(self, point: Array) -> Finding | None:
        return explain_fault(self.evaluator, self.names, point, self.rows)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        shown, curve = shown_rows(len(self.rows)), None
        if len(self.data) == 1:
            [(name, x)] = self.data.items()
            grid, log_x = curve_grid(x[shown])
            heights = self.expression.bind({name: grid})(point[None]).value[0]
            curve = (name, x[shown], grid, np.broadcast_to(heights, grid.shape), log_x)
        fitted = np.broadcast_to(self.predict(point[None], shown)[0], shown.shape)
        return regression_charts(self.label, self.response[shown], fitted, self.rows[shown], curve)


def _build(request: Request) -> Problem:
    from ..formulas import parse, select, split

    frame, formula = request.frame, request.spec.formula
    left, right, offset = split(formula)
    if not left.strip():
        raise InputError(
            "The formula needs a response, then '~', then the curve, as in y ~ a*exp(b*x).", (0, len(formula))
        )
    response, curve = parse(left, frame.columns, data_only=True), parse(right, frame.columns, offset=offset)
    require_parameters(curve)
    if not response.columns:
        raise InputError("The left side of the formula must use a column of the table.", (0, len(left)))
    notices = slips(curve, frame.columns, response.columns)
    selection = select(
        frame, [*response.columns, *curve.columns, *weight_columns(request)], request.spec.exclude
    )
    observed = response.bind({name: selection.numbers(name) for name in response.columns})
    if fault := explain_fault(observed, (), np.empty(0), selection.rows):
        raise InputError(f"{fault.message} Exclude those rows, or change the left side.", (0, len(left)))
    values = np.broadcast_to(observed(np.empty((1, 0))).value[0], selection.rows.shape)
    problem = Curve(curve, left.strip(), selection, values, read_weights(request, selection))
    problem.notices += tuple(notices)
    return problem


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
    (WEIGHTS,),
    typed=True,
    templates=CURVES,
)
