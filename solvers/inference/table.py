"""The final table: profile intervals where Wald's will not do, and a row for each derived quantity."""

from collections.abc import Sequence

import numpy as np

from ..numerics.arrays import Array, Index, apply, diagonal, dot, edited
from ..numerics.derivatives import Curvature
from ..numerics.spectrum import Spectrum, natural_scale
from ..problem import Objective, Sampling
from .derived import Substituted, differentiated
from .estimates import Estimate, quantile
from .intervals import profile_ends, ranges, threshold
lazy from ..formulas import Evaluator

SAMPLED = 2_000  # Rows, on which it is tried whether the objective is defined at the end of an interval.


def inverses(objective: Objective, points: Array, curvature: Curvature) -> Array:
    """The inverse curvature in the user's parameters; NaN unless it is positive in every direction."""
    local = objective.local(points, curvature)
    spectrum = Spectrum.of(local, natural_scale(local))
    values = np.where(spectrum.values > 0, spectrum.values, np.nan)
    root = objective.geometry.frame(points) @ spectrum.axes / np.sqrt(values)[:, None]
    return np.asarray(root @ root.swapaxes(1, 2))


class Optima:
    """Of one objective. All are sampled alike, but for their noise and their degrees of freedom."""

    def __init__(self, objective: Objective, points: Array, samplings: Sequence[Sampling]) -> None:
        self.objective, self.points, self.samplings = objective, points, samplings
        inverse = inverses(objective, points, samplings[0].curvature)
        self.covariances = np.array([sampling.dispersion for sampling in samplings])[:, None, None] * inverse
        if (scatter := samplings[0].scatter) is not None:
            bread = inverse @ objective.geometry.dual.T
            self.covariances = bread @ scatter @ bread.mT
        self.errors = np.sqrt(diagonal(self.covariances))
        self.reach = np.array([quantile(sampling.degrees) for sampling in samplings])  # In standard errors.
        # How far each profile may rise. A sandwich rescales that as it does the variance.
        self.rises = (self.reach[:, None] * self.errors) ** 2 / diagonal(inverse) / 2

    def keep(self, rows: Index) -> Optima:
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return edited(self, samplings=[self.samplings[row] for row in rows], **arrays)

    def ends(self, index: int) -> Array:
        steps = self.covariances[:, index] * (self.reach / self.errors[:, index])[:, None]
        return profile_ends(self.objective, index, self.points, steps, self.rises[:, index])

    def profiled(self, tables: list[list[Estimate]]) -> None:
        for index in [index for index, row in enumerate(tables[0]) if row.interval]:
            for table, (low, high) in zip(tables, self.ends(index).tolist(), strict=True):
                table[index] = table[index]._replace(interval=(low, high))

    def in_range(self, table: list[Estimate]) -> None:
        """For one fit. Only an interval that leaves its parameter's range is replaced by the profile's."""
        objective, [point], (lower, upper) = self.objective, self.points, ranges(self.objective)
        ends = np.array([row.interval or (row.value, row.value) for row in table])
        outside = (ends[:, 0] < lower) | (ends[:, 1] > upper)
        doubtful = ~outside & (ends[:, 0] < 0) & (point > 0)  # A formula may imply a range, as log(s) does.
        if doubtful.any() and not objective.convex:
            tried = np.where(np.eye(len(point), dtype=bool)[doubtful], ends[:, 0], point)
            outside[doubtful] = np.isnan(objective.sample(SAMPLED).value(tried))
        found: dict[str, Array] = {}  # Interchangeable parameters, as of levels with one count, share theirs.
        for index in np.flatnonzero(outside).tolist():
            alike = " ".join(f"{x:.7g}" for x in (*ends[index], lower[index], upper[index]))
            if index in self.samplings[0].nuisance:  # Its profile can meet a curved boundary, and take long.
                found[alike] = ends[index].clip(lower[index], upper[index])
            elif alike not in found:
                [found[alike]] = self.ends(index)
            table[index] = table[index]._replace(interval=tuple(found[alike].tolist()))

    def derived(self, name: str, quantity: Evaluator, profiled: bool) -> list[Estimate]:
        """Its row for each fit. The standard error is by the delta method."""
        values, gradients, *_ = differentiated(quantity, self.points)
        moves = apply(self.covariances, gradients)
        errors = np.sqrt(dot(moves, gradients))
        known, widths = np.isfinite(values + errors) & (errors > 0), self.reach * errors
        ends = values[:, None] + np.outer(widths, [-1, 1])
        if profiled and self.objective.geometry.plain and known.any():
            index = int(np.abs(gradients * self.errors)[known].sum(axis=0).argmax())  # It sways it most.
            inner = Substituted(self.objective, quantity, index, float(np.median(self.points[known, index])))
            anchors, steps = self.points.copy(), moves * (self.reach / errors)[:, None]
            anchors[:, index], steps[:, index] = values, widths
            rises = np.array([threshold(sampling) for sampling in self.samplings])
            ends[known] = profile_ends(inner, index, anchors[known], steps[known], rises[known])
        rows = zip(values.tolist(), errors.tolist(), ends.tolist(), known.tolist(), strict=True)
        return [
            Estimate(name, value, error, interval=tuple(pair), note="derived")
            if sure
            else Estimate(name, value, note="derived")
            for value, error, pair, sure in rows
        ]
