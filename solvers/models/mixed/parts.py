"""Where a mixed model's runs start, and what it reports."""

from dataclasses import replace

import numpy as np

from ...core.charts import Chart, Line, Points, shown_rows
from ...core.phrases import listed
from ...numerics.arrays import EPS, Array, norm
from ...numerics.derivatives import Curvature
from ...problem import LARGE, Report, Sampling, Starts
from ..linear.charts import lone_predictor
from ..parts.charts import regression_charts
from ..parts.forecasts import design_forecast
from .bars import RandomTerm
from .effects import tally
from .objective import Mixed

SCATTERED = 8  # Further starts. With few groups there may be an optimum on the boundary and another inside.
LEAST = 0.01  # Of the noise's variance: no term starts on the boundary.
WIDEST = 2.0  # Nor with a larger deviation, on the scale of the link.
ALIKE = 0.5  # Columns are much the same if less than this share of one is its own.
MOST_LINES = 60  # Levels that each get a curve.
MOST_CHARTS = 2  # Of random terms.


class MixedStarts(Starts[Mixed]):
    informed = True

    def guess(self, random: np.random.Generator) -> Array:
        """The method of moments, in one or two ways; then, for a small table, points scattered round that."""
        mixed, total = self.objective, self.objective.columns.plain.variance
        points, left = np.tile(mixed.without_effects, (2 + SCATTERED, 1)), total
        for term, each in mixed.terms.items():
            first, second = self._roots(term)
            left -= (first**2).sum()
            spread = max(np.abs(first).max(), np.sqrt(total)) * np.exp(random.normal(size=(SCATTERED, 1)))
            scattered = spread * random.normal(size=(SCATTERED, len(term.parameters)))
            points[:, each.at] = each.parameters(np.vstack([*map(each.packed, (first, second)), scattered]))
        if mixed.gaussian:
            points[:, -1] = np.sqrt(max(left, total / (5 * len(mixed.terms))))
            points[-2:, -1] /= 10  # With few rows for each level, another optimum may have far less noise.
        # With more effects than rows, a search finds only the flaws of Laplace's approximation.
        sound = mixed.gaussian or mixed.likelihood.effects.size < mixed.columns.count
        wanted = np.append([True, (points[0] != points[1]).any()], [sound and mixed.cost < LARGE] * SCATTERED)
        return mixed.geometry.feasible(np.where(self.free, points[wanted], self.known))

    def _roots(self, term: RandomTerm) -> tuple[Array, Array]:
        """Two guesses at S. They differ if another term on the same groups has much the same columns.

        With x far from zero, (x || g) can let the slopes vary only by making both its deviations huge. That
        is a separate optimum, which shows in the part of each column that the other term lacks.
        """
        columns = self.objective.columns
        ours = columns.covariances[term].columns
        own, weights = columns.random[ours], columns.root_weights
        first = self._moments(term, own)
        others = [x for x, codes in enumerate(columns.groups) if codes is term.codes]
        others = [x for x in others if not ours.start <= x < ours.stop]
        if not others:
            return first, first
        theirs = columns.random[others]
        own = own - np.linalg.lstsq((theirs * weights).T, (own * weights).T)[0].T @ theirs
        lengths = np.sqrt(np.mean((own * weights) ** 2, axis=1, keepdims=True))
        if not np.sqrt(EPS) < lengths.min() < ALIKE:
            return first, first
        return first, np.diag(norm(self._moments(term, own / lengths) / lengths))

    def _moments(self, term: RandomTerm, own: Array) -> Array:
        """S, from how much more the groups' summed residuals vary along those columns than chance allows."""
        columns, plain = self.objective.columns, self.objective.columns.plain
        sums, sizes = (tally(x, term.codes, term.count) for x in (own * plain.misses, own**2 * plain.weights))
        sums, shares = sums / (sizes + 1), sizes / (sizes + 1)
        chance = plain.variance * np.diag((shares / (sizes + 1)).sum(axis=1))
        values, axes = np.linalg.eigh((sums @ sums.T - chance) / (shares @ shares.T + EPS))
        most = plain.variance if columns.gaussian else WIDEST**2 * np.mean(columns.root_weights**2)
        return np.asarray(axes * np.sqrt(values.clip(LEAST * plain.variance, most)) @ axes.T)


class MixedReport(Report[Mixed]):
    def __init__(self, mixed: Mixed) -> None:
        super().__init__(mixed)
        family, groups = mixed.columns.family, dict.fromkeys(bar.group for bar in mixed.bars)
        self.forecast = replace(
            design_forecast(mixed.glm.design, family.response, family.mean),
            complete=False,
            meaning=f"Predictions are for a typical level of {listed(groups)}, with no random effects.",
        )

    def sampling(self, point: Array) -> Sampling:
        """As in lme4, a Gaussian model's coefficients have the errors that known variances would give."""
        mixed = self.objective
        value = float(mixed.local(point[None], "exact").value[0])
        statistics = {mixed.name: -value, "AIC": 2 * (mixed.geometry.dimension + value)}
        statistics |= {f"levels of {term.bar.group}": float(term.count) for term in mixed.terms}
        pressed = (point <= mixed.geometry.lower) | (point >= mixed.geometry.upper)
        nuisance = () if pressed[: mixed.fixed_count].any() else tuple(range(mixed.fixed_count, len(point)))
        curvature: Curvature = "expected" if mixed.gaussian else "exact"
        given = frozenset(mixed.glm.names if mixed.restricted else ())
        return Sampling(curvature, statistics=statistics, nuisance=nuisance, regular=True, given=given)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        mixed, design = self.objective, self.objective.glm.design
        assert design.response is not None
        shown, effects = shown_rows(len(design.selection.rows)), mixed.effects(point)
        eta = average = mixed.glm.eta(point[None, : mixed.fixed_count], shown)[0]
        for term, own in zip(mixed.terms, effects, strict=True):
            eta = eta + (term.values[:, shown] * own[:, term.codes[shown]]).sum(axis=0)
        family, first = mixed.columns.family, next(iter(mixed.terms))
        observed, rows, fitted = family.response[shown], design.selection.rows[shown], family.mean(eta)
        fit, residuals = regression_charts(design.response.name, observed, fitted, rows)
        alike = all(term.codes is first.codes for term in mixed.terms) and first.count <= MOST_LINES
        name = lone_predictor(design)
        if name and alike and all(x.expression.columns == (name,) for bar in mixed.bars for x in bar.factors):
            x, codes = design.selection.coded(name)[shown], first.codes[shown]
            order, along = np.lexsort((x, codes)), np.argsort(x)
            gaps = np.flatnonzero(np.diff(codes[order])) + 1
            across, up = (np.insert(values[order], gaps, np.nan) for values in (x, fitted))
            each = Line(across, up, f"each {first.bar.group}", "part")
            typical = Line(x[along], family.mean(average)[along], "typical")
            fit = Chart(name, design.response.name, (Points(x, observed, "data", rows=rows), each, typical))
            zero = Line(x[along[[0, -1]]], np.zeros(2), role="guide")
            residuals = Chart(name, "residual", (Points(x, observed - fitted, rows=rows), zero), minor=True)
        return (fit, residuals, *map(_effects_chart, mixed.terms, effects[:MOST_CHARTS], strict=False))


def _effects_chart(term: RandomTerm, effects: Array) -> Chart:
    """A variance of zero shows as a level row of points, and a perfect correlation as a straight one."""
    shown, title = shown_rows(term.count), f"Each level of {term.bar.group}"
    if len(effects) > 1:
        return Chart(term.names[0], term.names[1], (Points(effects[0, shown], effects[1, shown]),), title)
    zero = Line(np.array([1.0, term.count]), np.zeros(2), role="guide")
    ranked = Points(shown.astype(float) + 1, np.sort(effects[0])[shown])
    return Chart("rank", term.names[0], (ranked, zero), title)
