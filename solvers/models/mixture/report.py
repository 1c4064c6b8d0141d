"""A mixture's statistics, and its density over the histogram."""

import math
from functools import cached_property

import numpy as np

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...numerics.arrays import Array
from ...problem import Report, Sampling
from ..parts.charts import histogram
from .objective import Mixture


class MixtureReport(Report[Mixture]):
    profiled = True

    def sampling(self, point: Array) -> Sampling | str:
        mixture = self.objective
        value, free = float(mixture.local(point[None], "exact").value[0]), mixture.geometry.dimension
        statistics = {
            "log-likelihood": -value,
            "AIC": 2 * (free + value),
            "BIC": free * math.log(mixture.size) + 2 * value,
        }
        return Sampling("exact", statistics=statistics)

    @cached_property
    def _bars(self) -> Bars:
        return histogram(self.objective.values, self.objective.counts)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        mixture = self.objective
        bars, shown = self._bars, shown_rows(len(mixture.rows))
        weight, mean, sd = (point[part::3, None] for part in range(3))
        low, high = bars.x[0] - bars.width, bars.x[-1] + bars.width
        peaks = (mean + sd * np.linspace(-4, 4, 33)).clip(low, high)
        grid = np.union1d(np.linspace(low, high, 300), peaks[np.isfinite(peaks)])
        with np.errstate(all="ignore"):
            curves = weight * np.exp(-0.5 * ((grid - mean) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))
        parts = (Line(grid, curve, f"component {number + 1}", "part") for number, curve in enumerate(curves))
        rug = Points(mixture.column[shown], np.zeros(len(shown)), rows=mixture.rows[shown])
        return (
            Chart(mixture.label, "density", (bars, rug, *parts, Line(grid, curves.sum(axis=0), "mixture"))),
        )
