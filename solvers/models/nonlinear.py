"""Least squares for a typed curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Index, Mask, apply, dot, norm, pieces
from ..errors import InputError
from ..findings import Finding
from ..geometry import Geometry
from ..model import WEIGHTS, Columns, Model, Request
from ..pictures import Chart, shown_rows
from ..problem import Curvature, Local, Problem
from .draws import draw, ranked, redraw
from .expressions import explain_fault, require_parameters, slips, symmetric
from .least_squares import LeastSquares, Slopes
from .regression_charts import curve_grid, regression_charts
from .rows import read_weights, weight_columns

if TYPE_CHECKING:
    from ..formulas import Expression, Selection

DRAWS = 1_500
CURVES = {
    "Exponential decay": "{y} ~ baseline + amplitude*exp(-k*{x})",
    "Michaelis-Menten": "{y} ~ Vmax*{x}/(Km + {x})",
    "Hill": "{y} ~ bottom + (top - bottom)*{x}^hill/(EC50^hill + {x}^hill)",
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

    def keep(self, positions: Index) -> None:
        super().keep(positions)
        self.data = {name: values[positions] for name, values in self.data.items()}
        self.evaluator = self.expression.bind(self.data)

    def predict(self, points: Array, rows: slice | Index) -> Array:
        return self.evaluator(points, 0, rows).value

    def slopes(self, points: Array, rows: slice, second: bool) -> Slopes:
        jet = self.evaluator(points, 2 if second else 1, rows)
        jacobian = np.empty((*points.shape, len(self.rows[rows])))
        for index in range(points.shape[1]):
            jacobian[:, index] = jet.gradient.get(index, 0.0)

        def bend(weights: Array) -> Array:
            return symmetric(
                {pair: dot(weights, terms) for pair, terms in jet.hessian.items()}, *points.shape
            )

        return Slopes(np.broadcast_to(jet.value, jacobian[:, 0].shape), jacobian, bend if second else None)

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        return self.geometry.feasible(np.where(np.isnan(known), 1.0, known)[None])

    def for_search(self, rows: int, held: Mask) -> Problem:
        return Separated(self.sample(rows), held)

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


class Separated(Problem):
    """The curve with its linear parameters solved for at every point (Golub and Pereyra, 1973).

    That leaves fewer to search over, and straightens the narrow valleys that scale factors cause.
    """

    has_expected_curvature = True
    preferred_method = "levenberg-marquardt"

    def __init__(self, curve: Curve, held: Mask) -> None:
        super().__init__()
        geometry = curve.geometry
        self.solved = np.isin(np.arange(len(held)), curve.expression.linear) & ~held
        self.solved &= np.isinf(geometry.lower) & np.isinf(geometry.upper)
        self.curve, self.names, self.rows = curve, curve.names, curve.rows
        self.geometry = geometry.holding(self.solved)

    def _solve(self, points: Array) -> tuple[Array, Array, Array]:
        """The points completed; their residuals; and orthonormal rows spanning the linear terms."""
        points, rows = np.where(self.solved, 0.0, points), slice(None)
        rest, jacobian, _ = self.curve.slopes(points, rows, False)
        residuals = self.curve.weighted(self.curve.response - rest, rows)
        terms = self.curve.weighted(jacobian[:, self.solved], rows)
        count = terms.shape[1]
        unmix = np.tile(np.eye(count), (len(points), 1, 1))
        for index in range(count):  # Gram-Schmidt, which unlike LAPACK lets one bad point fail alone.
            term, mix = terms[:, index], unmix[:, index]
            largest = np.abs(term).max(axis=1, keepdims=True) + 1e-300
            term /= largest
            mix /= largest
            for earlier in range(index):
                overlap = dot(terms[:, earlier], term)[:, None]
                term -= overlap * terms[:, earlier]
                mix -= overlap * unmix[:, earlier]
            length = norm(term)[:, None]
            length[length < 1e-9] = np.inf  # It repeats earlier terms, so it is left at zero.
            term /= length
            mix /= length
            share = dot(term, residuals)[:, None]
            residuals = residuals - share * term
            points[:, self.solved] += share * mix
        return points, residuals, terms

    def canonical(self, points: Array) -> Array:
        return self._solve(points)[0]

    def value(self, points: Array) -> Array:
        value = np.empty(len(points))
        for batch, _ in pieces(len(points), self.work):
            value[batch] = norm(self._solve(points[batch])[1]) ** 2
        return value

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        """Kaufman's (1975) Jacobian: the usual one, less what the linear terms can absorb."""
        points, residuals, terms = self._solve(points)
        whole = self.curve.weighted(self.curve.slopes(points, slice(None), False).jacobian, slice(None))
        jacobian = whole - whole @ terms.swapaxes(1, 2) @ terms
        jacobian[norm(jacobian) < 1e-10 * norm(whole)] = 0
        gram = 2 * jacobian @ jacobian.swapaxes(1, 2)
        return Local(dot(residuals, residuals), -2 * apply(jacobian, residuals), gram)

    def _draw(self, count: int, random: np.random.Generator) -> Array:
        predictors = list(self.curve.data.values())
        return draw([*predictors * 4, self.curve.response], (count, len(self.names)), random)

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        count = DRAWS if (np.isnan(known) & ~self.solved).any() else 1
        return ranked(self, self._draw(count, random), known, random)

    def vary(self, best: Array, known: Array, random: np.random.Generator) -> Array:
        free = np.isnan(known) & ~self.solved
        if free.sum() < 2:
            return best[:0]
        return ranked(self, redraw(best, free, self._draw(DRAWS // 2, random), random), known, random)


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
