"""The probabilities of a column's levels, by maximum likelihood on the simplex."""

import numpy as np

from ...core.charts import Bars, Chart, Points
from ...core.errors import InputError
from ...core.findings import Check, Evidence, Finding
from ...core.phrases import agree, listed, rows_named
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array, Index, dot
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Checks, Objective, Problem, Report, Sampling
from ..parts.model import Request
from ..parts.rows import on_rows, read_weights, weight_columns
from ..parts.shares import EvenShares
from ..parts.ties import uniqueness
from .levels import arranged
lazy from ...formulas import sole_category


class Multinomial(Objective):
    """The likelihood is that of the rows in their order, so it has no multinomial coefficient."""

    name, sign = "log-likelihood", -1.0
    convex = True
    offers = Objective.offers - {"values"} | {"expected curvature"}

    def __init__(
        self, spec: Spec, names: tuple[str, ...], codes: Index, rows: Index, weights: Array | None
    ) -> None:
        super().__init__(spec, names, Geometry(len(names), simplex=np.arange(len(names))), len(names))
        self.codes, self.rows = codes, rows
        self.counts = np.bincount(codes, weights, len(names)).astype(float)
        self.seen, self.cancelled = self.counts > 0, float(self.counts.sum())
        # From even shares, Newton's step for so rare a level overshoots zero, and that of scoring does not.
        even = self.counts.min() > 0.5 * self.counts.mean()
        self.method = "damped-newton" if even else "levenberg-marquardt"

    def value(self, points: Array) -> Array:
        value: Array = -np.log(points[:, self.seen]) @ self.counts[self.seen]
        return np.where(np.isfinite(value), value, np.nan)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        geometry, shares = self.geometry, np.where(self.seen | (points > 0), points, 1.0)
        gradient = -self.counts / shares
        if curvature == "none":
            return Derivatives(self.value(points), gradient)
        # The information is given the counts of the levels that cannot move. It is halved for one that never
        # occurs, so that scoring lands on zero and not a rounding error from it.
        loose = ~geometry.held & (points > geometry.lower) & (points < geometry.upper)
        total = loose @ self.counts / dot(loose.astype(float), points)
        expected = np.where(total > 0, total, self.cancelled)[:, None] * np.where(self.seen, 1.0, 0.5)
        bend = (-gradient if curvature == "exact" else expected) / shares
        return Derivatives(self.value(points), gradient, bend[:, None] * np.eye(len(self.names)))


class MultinomialChecks(Checks[Multinomial]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """Only levels that never occur can trade probability, when the bounds leave some over for them."""
        model = self.objective
        geometry = model.geometry
        idle = ~model.seen & ~geometry.held
        spare = 1 - np.where(geometry.held, point, np.where(idle, geometry.lower, geometry.upper)).sum()
        room = (geometry.upper - geometry.lower)[idle].sum()
        if idle.sum() < 2 or not 1e-12 < spare < room - 1e-12:
            return (uniqueness(0),)
        culprits = tuple(np.array(model.names)[idle].tolist())
        message = f"{listed(culprits)} never occur, so they can split the probability left over in any way."
        check = uniqueness(len(culprits) - 1)
        return Finding("not-unique", message, "not-identified", culprits, checks=(check,))

    def certifies(self, point: Array) -> bool:
        return True

    def explain_undefined(self, point: Array) -> Finding | None:
        model = self.objective
        impossible = model.seen & (point <= 0)
        if not impossible.any():
            return None
        culprits = tuple(np.array(model.names)[impossible].tolist())
        rows = model.rows[impossible[model.codes]]
        message = (
            f"The probability of {agree(culprits, 'level', 'levels')} {listed(culprits)} is zero, "
            f"although {agree(culprits, 'it occurs', 'they occur')} in {rows_named(rows)}."
        )
        return Finding("undefined", message, culprits=culprits, evidence=Evidence(rows))


class MultinomialReport(Report[Multinomial]):
    def sampling(self, point: Array) -> Sampling:
        model = self.objective
        value = float(model.value(point[None])[0])
        statistics = {"log-likelihood": -value, "AIC": 2 * (model.geometry.dimension + value)}
        return Sampling("exact", statistics=statistics)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        model = self.objective
        places, shares = np.arange(len(point), dtype=float), model.counts / model.counts.sum()
        layers = Bars(places, shares, 0.7, "observed share"), Points(places, point, "fitted", "fit")
        return (Chart("level", "probability", layers, x_names=model.names),)


def shares_problem(request: Request) -> Problem:
    spec = request.spec
    if request.options["ridge"]:
        raise InputError("A ridge penalty needs terms to shrink, as in color ~ x.")
    category, selection = sole_category(spec.formula, request.frame, weight_columns(request), request.exclude)
    found = arranged(category.labels, category.codes(selection), request.options["levels"])
    model = Multinomial(spec, found.names, found.codes, selection.rows, read_weights(request, selection))
    return on_rows(selection, (), model, EvenShares, MultinomialChecks(model), MultinomialReport(model))
