"""The lasso: least squares with a price on the sum of absolute coefficients, or a bound on it."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..core.charts import Band, Chart, Line, Points, shown_rows
from ..core.errors import InputError
from ..core.findings import Check, Evidence, Finding, Idea
from ..core.phrases import counted, figure, listed
from ..core.spec import Spec
from ..geometry import L1
from ..numerics.arrays import EPS, Array, dot
from ..numerics.derivatives import Curvature, Derivatives
from ..numerics.passes import pieces
from ..problem import Checks, Objective, Problem, Report, Starts
from .linear.collinearity import written
from .parts.charts import regression_charts
from .parts.forecasts import design_forecast
from .parts.model import WEIGHTS, Columns, Model, Option, Request
from .parts.rows import numeric_response, on_rows, read_design, read_weights
from .parts.ties import TIED, balance, free_moves, uniqueness
lazy from ..formulas import Design

CAREFUL_POINTS = 8  # More at once are a map or a surface, which can do without the last digits.
UNRESOLVED = 1e-13  # Correlations with an eigenvalue below this have lost it to rounding.
MOST_PATHS = 30  # Drawn, of those that enter first;
MOST_NAMED = 10  # and named in the legend.
FOLDS, PENALTIES, FEWEST_ROWS = 10, 100, 4  # For cross-validation.
RULES = {
    "min": "the one that predicts best",
    "1se": "the largest that predicts within a standard error of the best",
}


class Lasso(Objective):
    """One pass over the rows gives the cross products of the standardised columns, which are all it needs."""

    method = "damped-newton"
    convex, smooth = True, False
    offers = frozenset({"derivatives", "expected curvature"})
    geometry: L1

    def __init__(
        self,
        spec: Spec,
        design: Design,
        weights: Array | None,
        standardize: bool,
        penalty: float | None,
        bound: float | None,
    ) -> None:
        self.design, self.names, self.weights, self.standardize = design, design.names, weights, standardize
        self.rows = design.selection.rows
        self.observed = numeric_response(design)
        self.response = self.observed if design.offset is None else self.observed - design.offset
        mass = len(self.rows) if weights is None else float(weights.sum())
        means, moments = self._moments(mass)
        spread = np.sqrt(moments.diagonal()[:-1])
        spread, constant = np.where(spread > 0, spread, 1.0), spread == 0
        prices, dual = spread.copy() if standardize else np.ones(len(spread)), np.diag(spread)
        self.origin = np.zeros(len(spread))  # The fit with no slopes, in the basis.
        if design.has_intercept:
            prices[0], dual[0], moments[0, 0], self.origin[0] = 0.0, means[:-1], 1.0, means[-1]
            for name in compress(self.names[1:], constant[1:]):
                design.notices.append(f"{name} is the same in every row, so it explains nothing.")
        else:
            moments += np.outer(means, means)
            dual = np.diag(np.sqrt(moments.diagonal()[:-1] + (moments.diagonal()[:-1] == 0)))
        units = dual.diagonal()
        self.gram = moments[:-1, :-1] / np.outer(units, units)
        self.cross, self.variance = moments[-1, :-1] / units, float(moments[-1, -1])
        self.emptying = (np.abs(moments[-1, :-1]) / prices)[prices > 0].max()  # The penalty for no slopes.
        if penalty is None and bound is None:
            penalty = float(f"{self.emptying / 10:.2g}") or 1.0
            design.notices.append(
                f"With no penalty or bound given, the penalty is {figure(penalty)}: "
                "about a tenth of the least that sets every slope to zero."
            )
        self.factor = 0.5 if bound is None else mass  # From the mean squared residual to the objective.
        self.name = "penalised loss" if bound is None else "RSS"
        super().__init__(spec, design.names, L1(dual, prices, penalty or 0.0, bound), len(design.names))
        self.mass, self.cancelled = mass, self.factor * self.variance

    def _moments(self, mass: float) -> tuple[Array, Array]:
        """Means and covariances of the columns, with the response last."""
        matrix = self.design.matrix
        weights = np.ones(len(matrix)) if self.weights is None else self.weights
        means = np.append(weights @ matrix, weights @ self.response) / mass
        moments, slip = np.zeros((len(means), len(means))), np.zeros(len(means))
        for _, rows in pieces(1, len(matrix)):
            block = np.vstack([matrix[rows].T, self.response[rows]])
            block -= means[:, None]
            slip += block @ weights[rows] / mass
            if self.weights is not None:
                block *= np.sqrt(weights[rows])
            moments += block @ block.T / mass
        moments -= np.outer(slip, slip)  # What rounding left in the means.
        if not np.isfinite(moments).all():
            name = (*self.names, "the response")[np.isfinite(moments.diagonal()).argmin()]
            raise InputError(f"The values of {name} are too large to square. Rescale them.")
        varies = moments.diagonal() > (4 * EPS * means) ** 2
        return means + slip, moments * np.outer(varies, varies)

    def value(self, points: Array) -> Array:
        return self.derivatives(points, "none").value

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        """The value includes any penalty. The derivatives leave it to the geometry."""
        moves = points @ self.geometry.dual.T - self.origin
        slope = moves @ self.gram - self.cross
        square = self.variance + dot(slope - self.cross, moves)
        lost = square < 1e-7 * (self.variance + dot(moves, moves))  # Most of its digits have cancelled.
        for row in np.flatnonzero(lost)[:CAREFUL_POINTS]:
            residuals = self.response - self.design.matrix @ points[row]
            square[row] = np.average(residuals**2, weights=self.weights)
        shape = (len(points), *self.gram.shape)
        return Derivatives(
            self.factor * square + self.geometry.penalty(points),
            2 * self.factor * slope,
            None if curvature == "none" else np.broadcast_to(2 * self.factor * self.gram, shape),
        )


class LassoStarts(Starts[Lasso]):
    def guess(self, random: np.random.Generator) -> Array:
        """No slopes, other than those known."""
        lasso = self.objective
        geometry = lasso.geometry
        point: Array = geometry.feasible(np.nan_to_num(self.known)[None])[0]
        if np.isnan(point).any():
            raise InputError(
                "The fixed values and bounds already exceed the L1 bound. Raise it, or loosen them."
            )
        if lasso.design.has_intercept and self.free[0]:
            point[0] += lasso.origin[0] - geometry.dual[0] @ point
        return point[None]


class LassoChecks(Checks[Lasso]):
    def _slopes(self, point: Array) -> Array:
        lasso = self.objective
        geometry, gradient = lasso.geometry, lasso.local(point[None], "exact").gradient[0]
        size = np.sqrt(lasso.variance) + 1e-5 * np.abs(geometry.dual[0]) @ np.abs(point)
        if geometry.strength:  # Ties are ties of the penalty, however slight, as far as rounding can tell.
            price = geometry.strength * (geometry.weights / geometry.units).max()
            size = np.clip(1e3 * price, 1e-5 * size, size)
        reach = 1.0 if geometry.freedom is None else np.abs(geometry.freedom).sum(axis=0)
        slopes = np.full((2, len(point)), np.inf)
        slopes[:, ~geometry.held] = geometry.slopes(point, gradient) / reach
        return np.asarray(slopes / (2 * lasso.factor * (size or 1.0)))

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """Repeated columns are a fault only if the optimum can trade them (Tibshirani, 2013)."""
        lasso = self.objective
        geometry, slopes = lasso.geometry, self._slopes(point)
        check = balance("No coefficient gains by moving", slopes)
        if slopes.min() < -TIED / 2:
            slopes = self._slopes(geometry.lowest(point[None], lasso.derivatives(point[None], "exact"))[0])
        counted_rows = slice(None) if lasso.weights is None else lasso.weights > 0
        gram = lasso.gram * np.outer(geometry.units, geometry.units)
        if lasso.design.has_intercept:
            gram[0, 0] = 0.0
            gram += np.outer(geometry.dual[0], geometry.dual[0])
        moves, pins = free_moves(slopes, gram, lambda chosen: lasso.design.matrix[:, chosen][counted_rows])
        checks = (check, uniqueness(moves.shape[1]))
        if not len(pins):
            return self._unresolved(slopes, checks[:1]) or checks
        involved = [name for name, row in zip(lasso.names, moves, strict=True) if row.any()]
        culprits = tuple(name for name in involved if name != "Intercept")
        if len(lasso.rows) < len(involved):
            opening = f"{counted(len(lasso.rows), 'row')} cannot determine {len(involved)} coefficients"
        else:
            relations = (written(lasso.names, move, np.flatnonzero(move)) for move in moves.T)
            opening = f"In every row, {listed(relations, 3)}"
        restraint = "penalty" if geometry.radius is None else "bound"
        message = (
            f"{opening}, and the {restraint} does not choose among {listed(culprits)}: "
            "many sets of coefficients fit equally well."
        )
        dropped, evidence = {lasso.names[index]: 0.0 for index in pins}, Evidence(direction=moves[:, 0])
        idea = Idea(f"Drop {listed(dropped)}", lasso.spec.fixing(dropped))
        return Finding("not-unique", message, "collinear", culprits, evidence, checks, ideas=(idea,))

    def _unresolved(self, slopes: Array, checks: tuple[Check, ...]) -> Finding | None:
        """Columns that all but repeat others, with too slight a penalty to choose among them."""
        lasso = self.objective
        tied = (slopes.min(axis=0) <= TIED) | (slopes.sum(axis=0) <= 1e3 * TIED)
        loose = np.flatnonzero(tied & (lasso.gram.diagonal() > 0))
        if len(loose) < 2 or len(loose) >= len(lasso.rows):
            return None
        gram = lasso.gram[np.ix_(loose, loose)]
        if np.linalg.eigvalsh(gram)[0] > UNRESOLVED:
            return None
        culprits = tuple(lasso.names[index] for index in loose[np.abs(np.linalg.eigh(gram)[1][:, 0]) > 1e-3])
        message = (
            f"{listed(culprits)} are so nearly collinear that rounding decides how the lasso splits their "
            "effect. Centre a column before taking its powers, shrink harder, or use the linear model."
        )
        return Finding("stalled", message, "collinear", culprits, checks=checks)

    def certifies(self, point: Array) -> bool:
        return True


@np.errstate(all="ignore")
def _corners(lasso: Lasso) -> tuple[Array, Array]:
    """The penalty and the optimum at each corner of its path, from no slopes to least squares."""
    start = lasso.geometry.feasible(LassoStarts(lasso, lasso.fixed).guess(np.random.default_rng(0)))
    local = lasso.local(start, "exact")
    assert local.curvature is not None
    path = lasso.geometry.path(start[0], local.gradient[0], local.curvature[0])
    penalties, points = zip(*path, strict=True)
    return np.array(penalties), np.array(points)


class Validation(NamedTuple):
    """How well each penalty, largest first, predicts rows that its fit did not see."""

    penalties: Array
    errors: Array  # Mean squared.
    spreads: Array  # Their standard errors, from fold to fold.
    folds: int

    def chosen(self, rule: str) -> float:
        best = self.errors.argmin()
        allowed = self.errors[best] + self.spreads[best] * (rule == "1se")
        return float(self.penalties[(self.errors <= allowed).argmax()])


def _cross_validate(whole: Lasso) -> Validation:
    """As in glmnet, each fit is standardised by its own rows. Between corners its path is a straight line."""
    weights = np.ones(len(whole.rows)) if whole.weights is None else whole.weights
    if len(counted_rows := np.flatnonzero(weights)) < FEWEST_ROWS:
        raise InputError(f"Cross-validation needs at least {FEWEST_ROWS} rows. Give a penalty instead.")
    folds = np.array_split(np.random.default_rng(0).permutation(counted_rows), min(FOLDS, len(counted_rows)))
    least = 1e-2 if len(counted_rows) < len(whole.names) else 1e-4
    grid = (whole.emptying or 1.0) * np.geomspace(1.01, least, PENALTIES)
    penalties, errors = np.array([float(figure(penalty, 3)) for penalty in grid]), []
    for fold in folds:
        rest = weights.copy()
        rest[fold] = 0
        design = replace(whole.design, notices=[])
        corners, points = _corners(Lasso(whole.spec, design, rest, whole.standardize, 1.0, None))
        fits = np.array([np.interp(-penalties, -corners, coefficient) for coefficient in points.T])
        blocks = (fold[rows] for _, rows in pieces(1, len(fold)))
        squares = sum(weights[x] @ (design.matrix[x] @ fits - whole.response[x, None]) ** 2 for x in blocks)
        errors.append(squares / weights[fold].sum())
    masses = [weights[fold].sum() for fold in folds]
    mean = np.average(errors, 0, masses)
    spreads = np.sqrt(np.average((errors - mean) ** 2, 0, masses) / (len(folds) - 1))
    return Validation(penalties, mean, spreads, len(folds))


class LassoReport(Report[Lasso]):
    def __init__(self, lasso: Lasso, validation: Validation | None) -> None:
        super().__init__(lasso)
        self.validation, self.forecast = validation, design_forecast(lasso.design, lasso.observed)

    def sampling(self, point: Array) -> str:
        return "The lasso shrinks its estimates and selects among them, so standard errors would mislead."

    @cached_property
    def path(self) -> Array:
        return _corners(self.objective)[1]

    def charts(self, point: Array) -> tuple[Chart, ...]:
        lasso = self.objective
        assert lasso.design.response is not None
        geometry, shown = lasso.geometry, shown_rows(len(lasso.rows))
        sums, heights = geometry.total(self.path), self.path * geometry.weights
        drawn = np.argsort(-np.count_nonzero(heights, axis=0), kind="stable")[: min(MOST_PATHS, len(point))]
        drawn = drawn[geometry.weights[drawn] > 0]
        lines = [
            Line(sums, heights[:, index], lasso.names[index] if rank < MOST_NAMED else "", "part")
            for rank, index in enumerate(drawn)
        ]
        here = geometry.total(point)
        marker = Line(np.full(2, here), np.array([heights.min(), heights.max()]), role="guide")
        dots = Points(np.full(len(drawn), here), (point * geometry.weights)[drawn], "this iterate", "fit")
        what = "standardised coefficient" if lasso.standardize else "coefficient"
        chosen = np.count_nonzero(point * geometry.weights)
        title = f"{chosen} of {np.count_nonzero(geometry.weights)} are not zero"
        fitted = lasso.design.matrix[shown] @ point + lasso.observed[shown] - lasso.response[shown]
        observed = regression_charts(
            lasso.design.response.name, lasso.observed[shown], fitted, lasso.rows[shown]
        )
        return (
            Chart(f"sum of absolute {what}s", what, (*lines, marker, dots), title),
            self._validated(self.validation) if self.validation else observed[0],
        )

    def _validated(self, validation: Validation) -> Chart:
        penalties, errors, spreads, folds = validation
        span = np.array([(errors - spreads).min(), (errors + spreads).max()])
        layers = (
            Band(penalties, errors - spreads, errors + spreads, "one standard error", "data"),
            Line(penalties, errors, role="data"),
            Line(np.full(2, self.objective.geometry.strength), span, "chosen"),
        )
        return Chart("penalty", "mean squared error", layers, f"{folds}-fold cross-validation", log_x=True)


def _build(request: Request) -> Problem:
    penalty, bound = request.options["penalty"], request.options["l1_bound"]
    if penalty is not None and bound is not None:
        raise InputError("Give the lasso a penalty (--penalty) or a bound (--l1-bound), not both. Clear one.")
    if (rule := request.options["cross_validate"]) and (penalty, bound) != (None, None):
        raise InputError("Cross-validation chooses the penalty itself. Clear the penalty or the bound.")
    if (given := penalty or bound or 0) < 0:
        raise InputError(
            f"The lasso's {'penalty' if penalty else 'L1 bound'} must be zero or more, not {given:g}."
        )
    design = read_design(request)
    if len(design.names) == design.has_intercept:
        raise InputError("The lasso needs at least one predictor to shrink. Add a term, as in y ~ x.")
    weights = read_weights(request, design.selection)
    make = partial(Lasso, request.spec, design, weights, not request.options["no_standardize"])
    if validation := _cross_validate(make(1.0, None)) if rule else None:
        penalty = validation.chosen(rule)
        design.notices.append(
            f"By {validation.folds}-fold cross-validation the penalty is {figure(penalty)}: {RULES[rule]}."
        )
    lasso = make(penalty, bound)
    report = LassoReport(lasso, validation)
    return on_rows(design.selection, design.notices, lasso, LassoStarts, LassoChecks(lasso), report)


def _propose(columns: Columns) -> str | None:
    return columns.regression(columns.numbers, 30) if len(columns.usable) > 1 else None


LASSO = Model(
    "lasso",
    "Lasso",
    "Least squares with the sum of absolute coefficients held down, which sets some to exactly zero.",
    "y ~ .",
    _build,
    _propose,
    (
        Option("l1_bound", "L1 bound", "the most that the absolute coefficients may sum to", "number"),
        Option("penalty", "Penalty", "the price of that sum, added to RSS/2n; instead of a bound", "number"),
        Option(
            "cross_validate",
            "Cross-validate",
            "choose the penalty that predicts best (min), or the largest within a standard error of it (1se)",
            "choice",
            choices=tuple(RULES),
        ),
        Option(
            "no_standardize", "Keep the data's units", "do not scale the columns", "switch", advanced=True
        ),
        WEIGHTS,
    ),
)
