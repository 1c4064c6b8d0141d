"""The report of a typed model whose mean response is an expression: its forecast and its curves."""

from functools import cached_property, partial

lazy from pandas import DataFrame

from ...core.charts import Chart, shown_rows
from ...numerics.arrays import Array, Index
from ...problem import Objective, Report
from ...problem.forecast import Forecast, Outputs
from ..parts.charts import regression_charts
from ..parts.forecasts import Sweep, categories_among, sweep
from .formula import Typed
lazy from ...formulas import Formula


class MeanReport[Own: Objective](Report[Own]):
    profiled = True
    forecast: Forecast

    def __init__(self, objective: Own, formula: Formula, mean: Typed, response: str, observed: Array) -> None:
        super().__init__(objective)
        self.formula, self.mean, self.derived, selection = formula, mean, formula.derived, formula.selection
        keys = [x.key.tree.name for x in formula.categories if x.key.tree.kind == "column"]
        categories = categories_among(formula.data, selection, keys)
        self.forecast = Forecast(response, observed, selection, tuple(formula.data), categories, self._on)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        forecast, shown = self.forecast, shown_rows(self.objective.cost)
        observed, fitted = forecast.observed[shown], self.mean.outputs(point[None], shown)[0]
        if self._drawn is None:
            return regression_charts(forecast.response, observed, fitted, forecast.selection.rows[shown])
        along, outputs = self._drawn
        return along.charts(forecast, outputs(point[None])[0], observed - fitted)

    @cached_property
    def _drawn(self) -> tuple[Sweep, Outputs] | None:
        along = sweep(self.forecast)
        return None if along is None or along.held else (along, self._on(along.rows)[1])

    def _on(self, frame: DataFrame) -> tuple[Index, Outputs]:
        data, rows = self.formula.on(frame)
        return rows, partial(Typed(self.mean.expression, data, len(rows)).outputs, rows=slice(None))
