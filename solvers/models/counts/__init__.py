"""Negative binomial and zero-inflated regression."""

from dataclasses import replace

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Bars, Chart, Points, shown_rows
from ...numerics.arrays import Array, Index
from ...problem import Problem
from ...problem.forecast import Forecast, Outputs
from ..linear import RIDGE
from ..parts.charts import regression_charts
from ..parts.forecasts import design_forecast
from ..parts.model import WEIGHTS, Model, Option, Question, Request
from ..vector import VectorReport, VectorStarts, vector_problem
from .checks import CountChecks
from .objective import CountModel, sides

MOST_BARS = 30
FAMILY = Option("family", "Family", "of the counts", "choice", "poisson", ("poisson", "negative-binomial"))


class CountReport(VectorReport[CountModel]):
    def __init__(self, model: CountModel) -> None:
        super().__init__(model)
        y = model.likelihood.response
        counts, *zeros = (design_forecast(part.design, y, np.exp) for part in model.parts)
        self.forecast = _thinned(counts, zeros[0], len(model.design.names)) if zeros else counts

    def observed(self, point: Array) -> tuple[Chart, ...]:
        """How often each count occurs tells these models apart, so for small counts that comes first."""
        model, shown = self.objective, shown_rows(self.objective.cost)
        assert model.design.response is not None
        eta, seen = model.eta(point[None], shown), model.likelihood.keep(shown)
        weights, y = seen.weigh(np.ones(len(shown))), seen.response
        name, rows = model.design.response.name, model.design.selection.rows[shown]
        means = regression_charts(name, y, seen.mean(eta)[0], rows)
        if np.mean(y > MOST_BARS) > 0.25 and not model.inflated:
            return means
        values = np.arange(min(y.max(), MOST_BARS) + 1)
        expected = np.array([model.chance(value, eta) for value in values])
        layers = (
            Bars(values, (y.round() == values[:, None]) @ weights / weights.sum(), 0.8, "observed"),
            Points(values, expected @ weights / weights.sum(), "fitted", "fit"),
        )
        return Chart(name, "share of rows", layers), means[0]


def _thinned(counts: Forecast, zeros: Forecast, first: int) -> Forecast:
    """The mean of the counts, less the extra zeros, whose coefficients begin at `first`."""

    def on(frame: DataFrame) -> tuple[Index, Outputs]:
        (some, log_mean), (others, odds) = counts.on(frame), zeros.on(frame)
        rows, here, there = np.intersect1d(some, others, return_indices=True)
        return rows, lambda x: log_mean(x)[:, here] - np.logaddexp(0, odds(x[:, first:])[:, there])

    columns = tuple(dict.fromkeys(counts.columns + zeros.columns))
    categories = tuple(name for name in columns if name in counts.categories + zeros.categories)
    return replace(counts, columns=columns, categories=categories, on=on, complete=False)


def _build(request: Request) -> Problem:
    formula = request.spec.formula
    if family := request.options.get("family"):
        model = CountModel(request, sides(formula), family == "negative-binomial")
    else:
        model = CountModel(request, (formula,), dispersed=True)
    problem = vector_problem(CountChecks(model), CountReport)
    # A sample of the rows may lack the extra spread or zeros that the whole has, so starts use them all.
    return replace(problem, starts=lambda _, known: VectorStarts(model, known))


NEGATIVE_BINOMIAL = Model(
    "negative-binomial",
    "Negative binomial regression",
    "Counts that vary more than a Poisson model allows.",
    "count ~ x + offset(log(exposure))",
    _build,
    lambda columns: columns.regression(columns.counts),
    (WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
ZERO_INFLATED = Model(
    "zero-inflated",
    "Zero-inflated regression",
    "Counts with extra zeros, whose chance follows the terms after the bar.",
    "count ~ x | z",
    _build,
    lambda columns: (formula := columns.regression(columns.counts)) and f"{formula} | 1",
    (FAMILY, WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
