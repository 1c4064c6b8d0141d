"""Least squares for a typed curve."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.charts import Chart, shown_rows
from ...core.errors import InputError
from ...core.findings import Caution, Finding, Idea
from ...core.phrases import rows_named
from ...core.spec import Spec
from ...numerics.arrays import Array, Index
from ...problem import Problem, Report, Sampling
from ..families.exponential import least_squares
from ..parts import adequacy
from ..parts.charts import curve_grid, regression_charts
from ..parts.model import WEIGHTS, Columns, Model, Request
from ..parts.proposals import fill_template_for
from ..parts.rows import on_rows, read_weights, weight_columns
from .checks import TypedChecks
from .formula import Typed, require_parameters, slips
from .limits import limit_curve
from .separable import Curve
from .starts import CurveStarts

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


class CurveChecks(TypedChecks):
    objective: Curve

    def __init__(self, curve: Curve, rows: Index, request: Request) -> None:
        super().__init__(curve, curve.predictor, rows)
        self.frame = request.frame

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        curve, shown = self.objective, shown_rows(self.objective.cost)
        observed, fitted = curve.likelihood.response[shown], curve.eta(point[None], shown)[0]
        scale = np.sqrt(curve.likelihood.weigh(np.ones(len(shown)), shown))
        label, x, ideas = "the fitted values", fitted, []
        if len(self.formula.data) == 1:
            [(label, x)] = ((name, values[shown]) for name, values in self.formula.data.items())
            for what, terms in (("a constant", "level0"), ("a sloping baseline", "level0 + slope0*{x}")):
                ideas.append(Idea(f"Add {what}", self._with_curve(terms, extended=True), "baseline"))
        yield from adequacy.patterned(x, label, scale * observed, scale * (observed - fitted), *ideas)

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        curve, shown = self.objective, shown_rows(self.objective.cost)[:: 1 + self.objective.cost // 400]
        if finding.cause == "runaway" and len(self.formula.data) == 1:
            [x] = self.formula.data.values()
            if limit := limit_curve(
                x[shown], curve.eta(point[None], shown)[0], curve.likelihood.response[shown]
            ):
                spec = replace(self._with_curve(limit[1]), fix={}, bound={})
                yield Idea(f"Fit the {limit[0]} that this curve tends to, {spec.formula}", spec)

    def _with_curve(self, template: str, extended: bool = False) -> Spec:
        """The spec with that curve, in this one's column, added to it or in its place."""
        spec = self.objective.spec
        filled = fill_template_for(self.frame, spec.formula, f"{{y}} ~ {template}")
        return replace(
            spec, formula=f"{filled} + {spec.formula.partition('~')[2].strip()}" if extended else filled
        )


class CurveReport(Report[Curve]):
    def __init__(self, curve: Curve, label: str, rows: Index) -> None:
        super().__init__(curve)
        self.label, self.rows = label, rows

    def sampling(self, point: Array) -> Sampling | str:
        curve = self.objective
        value = float(curve.local(point[None], "expected").value[0])
        return curve.likelihood.sampling(value, curve.geometry.dimension, lambda: curve.eta(point[None])[0])

    def charts(self, point: Array) -> tuple[Chart, ...]:
        curve, formula = self.objective, self.objective.predictor
        shown, line = shown_rows(curve.cost), None
        if len(formula.data) == 1:
            [(name, x)] = formula.data.items()
            grid, log_x = curve_grid(x[shown])
            line = (name, x[shown], grid, formula.along(grid, point[None])[0], log_x)
        observed, fitted = curve.likelihood.response[shown], curve.eta(point[None], shown)[0]
        return regression_charts(self.label, observed, fitted, self.rows[shown], line)


def _build(request: Request) -> Problem:
    from ...formulas import parse, select, split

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
    rows = selection.rows
    observed, predictor = (
        Typed(side, {name: selection.numbers(name) for name in side.columns}, len(rows))
        for side in (response, curve)
    )
    if fault := observed.evaluator.fault(np.empty(0)):
        raise InputError(
            f"{fault.term} fails in {rows_named(rows[fault.rows])}: it {fault.reason}. Exclude those "
            "rows, or "
            "change the left side.",
            (0, len(left)),
        )
    squares = least_squares(
        observed.outputs(np.empty((1, 0)), slice(None))[0], read_weights(request, selection)
    )
    objective = Curve(request.spec, predictor, squares)
    checks, report = CurveChecks(objective, rows, request), CurveReport(objective, left.strip(), rows)
    return on_rows(selection, notices, objective, CurveStarts, checks, report)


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
