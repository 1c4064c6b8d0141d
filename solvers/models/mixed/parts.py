"""Where a mixed model's runs start, and what it reports."""

import numpy as np

from ...core.charts import Chart, Line, Points, shown_rows
from ...numerics.arrays import EPS, Array
from ...problem import LARGE, Report, Sampling, Starts
from ..parts.charts import regression_charts
from .bars import RandomTerm
from .effects import tally
from .objective import Mixed

SCATTERED = 8  # Further starts. With few groups there may be an optimum on the boundary and another inside.
LEAST = 0.01  # Of the noise's variance: no term starts on the boundary.
MOST_CHARTS = 2  # Of random terms.


class MixedStarts(Starts[Mixed]):
    def guess(self, random: np.random.Generator) -> Array:
        mixed = self.objective
        points = np.tile(mixed.without_effects, (1 + SCATTERED * (mixed.cost < LARGE), 1))
        total = mixed.columns.plain.variance
        left = total
        for term, each in mixed.terms.items():
            values, axes = np.linalg.eigh(self._moments(term))
            values = np.clip(
                values, LEAST * total, total if mixed.gaussian else np.mean(mixed.columns.root_weights**2) * 4
            )
            root, left = axes * np.sqrt(values) @ axes.T, left - values.sum()
            spread = np.sqrt(values.max()) * np.exp(random.normal(size=(len(points), 1)))
            roots = spread * random.normal(size=(len(points), len(term.parameters)))
            roots[0] = each.packed(root)
            points[:, each.at] = each.parameters(roots)
        if mixed.gaussian:
            points[:, -1] = np.sqrt(max(left, total / (5 * len(mixed.terms))))
        return mixed.geometry.feasible(np.where(self.free, points, self.known))

    def _moments(self, term: RandomTerm) -> Array:
        """A covariance from how much more the groups' summed residuals vary than chance allows."""
        columns = self.objective.columns
        own, plain = columns.random[columns.covariances[term].columns], columns.plain
        sums, sizes = (tally(x, term.codes, term.count) for x in (own * plain.misses, own**2 * plain.weights))
        sums, shares = sums / (sizes + 1), sizes / (sizes + 1)
        chance = plain.variance * np.diag((shares / (sizes + 1)).sum(axis=1))
        return np.asarray((sums @ sums.T - chance) / (shares @ shares.T + EPS))


class MixedReport(Report[Mixed]):
    def sampling(self, point: Array) -> Sampling:
        """As in lme4, a Gaussian model's coefficients have the errors that known variances would give."""
        mixed = self.objective
        value = float(mixed.local(point[None], "exact").value[0])
        statistics = {mixed.name: -value, "AIC": 2 * (mixed.geometry.dimension + value)}
        statistics |= {f"levels of {term.bar.group}": float(term.count) for term in mixed.terms}
        pressed = (point <= mixed.geometry.lower) | (point >= mixed.geometry.upper)
        nuisance = () if pressed[: mixed.fixed_count].any() else tuple(range(mixed.fixed_count, len(point)))
        return Sampling("expected" if mixed.gaussian else "exact", statistics=statistics, nuisance=nuisance)

    def focus(self, point: Array) -> tuple[int, ...]:
        """A parameter on the boundary if there is one, else the first deviation; and its nearest relative."""
        mixed, geometry = self.objective, self.objective.geometry
        free = [index for index in range(mixed.fixed_count, len(point)) if not geometry.held[index]]
        if not free:
            return ()
        first = next((x for x in free if point[x] in (geometry.lower[x], geometry.upper[x])), free[0])
        own = next(each for each in mixed.covariances if first < each.at.stop)
        column = own.at.start + int(own.entries[1][first - own.at.start])  # A correlation's second deviation.
        others = sorted(
            (x for x in free if x != first), key=lambda x: (x != column, not own.at.start <= x < own.at.stop)
        )
        return tuple(sorted([first, *others[:1]]))

    def charts(self, point: Array) -> tuple[Chart, ...]:
        mixed, design = self.objective, self.objective.glm.design
        assert design.response is not None
        shown, effects = shown_rows(len(design.selection.rows)), mixed.effects(point)
        eta = mixed.glm.eta(point[None, : mixed.fixed_count], shown)[0]
        for term, own in zip(mixed.terms, effects, strict=True):
            eta += (term.values[:, shown] * own[:, term.codes[shown]]).sum(axis=0)
        observed, rows = mixed.columns.family.response[shown], design.selection.rows[shown]
        fit = regression_charts(design.response.name, observed, mixed.columns.family.mean(eta), rows)
        return (*fit, *map(_effects_chart, mixed.terms, effects[:MOST_CHARTS]))


def _effects_chart(term: RandomTerm, effects: Array) -> Chart:
    """A variance of zero shows as a level row of points, and a perfect correlation as a straight one."""
    shown, title = shown_rows(term.count), f"Each level of {term.bar.group}"
    if len(effects) > 1:
        return Chart(term.names[0], term.names[1], (Points(effects[0, shown], effects[1, shown]),), title)
    zero = Line(np.array([1.0, term.count]), np.zeros(2), role="guide")
    return Chart(
        "rank", term.names[0], (Points(shown.astype(float) + 1, np.sort(effects[0])[shown]), zero), title
    )
