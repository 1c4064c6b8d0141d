"""A mixture's statistics, and its density over the histogram."""

import math
from functools import cached_property

import numpy as np

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...numerics.arrays import Array
from ...problem import Report, Sampling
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
    def histogram(self) -> Bars:
        mixture = self.objective
        bins = int(np.clip(2 * mixture.size ** (1 / 3) + 8, 10, 80))
        # Whole steps of the data's own resolution, or rounded values would fill the bars unevenly.
        width = mixture.resolution * math.ceil(np.ptp(mixture.values) / bins / mixture.resolution)
        places = ((mixture.values - mixture.values[0]) / width + mixture.resolution / width / 2).astype(
            np.intp
        )
        heights = np.bincount(places, mixture.counts) / (mixture.mass * width)
        centres = mixture.values[0] - mixture.resolution / 2 + width * (np.arange(len(heights)) + 0.5)
        return Bars(centres, heights, width, "data")

    def charts(self, point: Array) -> tuple[Chart, ...]:
        mixture = self.objective
        bars, shown = self.histogram, shown_rows(len(mixture.rows))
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
