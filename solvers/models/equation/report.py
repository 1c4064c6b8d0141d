"""How far each equation is from holding. The landscape draws the tangents and zero curves."""

import numpy as np

from ...core.charts import Bars, Chart
from ...numerics.arrays import Array
from ...problem import Report, Sampling
from .objective import System


class RootReport(Report[System]):
    def sampling(self, point: Array) -> Sampling | str:
        return "A root has no standard errors."

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        system = self.objective
        if len(system.labels) == system.geometry.dimension <= 2:
            return ()
        [residuals], _ = system.tangents(point[None])
        bars = Bars(np.arange(len(residuals), dtype=float), residuals, 0.8)
        return (Chart("", "left side − right side", (bars,), x_names=tuple(system.labels)),)
