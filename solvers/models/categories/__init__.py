"""Models for a column of levels: their plain shares, and multinomial and ordinal regression."""

from dataclasses import replace
from functools import partial

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Chart, Line, Points, shown_rows
from ...numerics.arrays import Array, Index
from ...problem import Problem
from ...problem.forecast import Forecast, Outputs
from ..families.links import LINKS, sigmoid
from ..linear import RIDGE
from ..linear.charts import lone_predictor
from ..parts.charts import bins_of
from ..parts.forecasts import design_forecast
from ..parts.model import WEIGHTS, Columns, Model, Option, Question, Request
from ..vector import VectorReport, vector_problem
from .checks import CategoryChecks
from .levels import LEVELS
from .objective import CategoryModel, Nominal, Ordinal
from .shares import shares_problem
lazy from ...formulas import split

MOST_SHOWN = 12  # Levels.
LINK = Option("link", "Link", "the distribution on the hidden scale", "choice", "logit", ("logit", "probit"))


class CategoryReport(VectorReport[CategoryModel]):
    def prediction(self) -> Forecast:
        """Each level's output is the log odds of its chance, so that intervals stay within 0 and 1."""
        model = self.objective
        linear = design_forecast(model.design, model.likelihood.response, sigmoid)

        def on(code: int, frame: DataFrame) -> tuple[Index, Outputs]:
            rows, eta = linear.on(frame)

            def log_odds(points: Array) -> Array:
                chances = model.chances(np.array([*map(eta, model.uses(points))]))
                return np.asarray(LINKS["logit"].of(chances[code]))

            return rows, log_odds

        levels = {name: replace(linear, on=partial(on, code)) for code, name in enumerate(model.levels.names)}
        meaning = f"Each prediction is the chance of the likeliest level of {model.response}."
        return replace(linear, levels=levels, meaning=meaning)

    def observed(self, point: Array) -> tuple[Chart, ...]:
        """Each level's share in groups of like rows: along the one predictor, or by their fitted chance."""
        model, shown, layers = self.objective, shown_rows(self.objective.cost), list[Points | Line]()
        chances = model.chances(model.part.predictor.outputs(model.along(point), shown))
        weights, codes = model.likelihood.weigh(np.ones(len(shown)), shown), model.levels.codes[shown]
        name, selection = lone_predictor(model.design), model.design.selection
        for code, level in enumerate(model.levels.names[:MOST_SHOWN]):
            x = selection.numbers(name)[shown] if name else np.nan_to_num(chances[code])
            bins = bins_of(x)
            sums = np.array([np.bincount(bins, weights * part) for part in (1.0, x, codes == code)])
            middles, shares = sums[1:, sums[0] > 0] / sums[0, sums[0] > 0]
            layers.append(Points(middles, shares, level, group=level))
            if name:
                layers.append(Line(np.sort(x), chances[code, x.argsort()], group=level))
        if not name:
            layers.append(Line(np.arange(2.0), np.arange(2.0), "observed = fitted", "guide"))
        numbers = shown.astype(float) + 1
        own = Points(numbers, chances[codes, np.arange(len(shown))], rows=selection.rows[shown])
        return (
            Chart(name or "fitted chance", f"share of {model.response}", tuple(layers)),
            Chart("row used", "own chance", (own,), minor=True),
        )


def _multinomial(request: Request) -> Problem:
    if not split(request.spec.formula)[0]:
        return shares_problem(request)
    return vector_problem(CategoryChecks(Nominal(request)), CategoryReport)


def _ordinal(request: Request) -> Problem:
    return vector_problem(CategoryChecks(Ordinal(request)), CategoryReport)


def _propose_multinomial(columns: Columns) -> str | None:
    several = tuple(name for name in columns.categories if name not in columns.binary)
    if several and len(columns.usable) > 1:
        return columns.regression(several)
    return next((f"~ {name}" for name in (*columns.categories, *columns.binary, *columns.counts)), None)


MULTINOMIAL = Model(
    "multinomial",
    "Multinomial",
    "The probability of each level of a column, alone (~ color) or as it follows other columns.",
    "color ~ x + group",
    _multinomial,
    _propose_multinomial,
    (LEVELS, WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
ORDINAL = Model(
    "ordinal",
    "Ordinal regression",
    "Levels in order, such as grades, as thresholds on one hidden scale.",
    "grade ~ x + group",
    _ordinal,
    lambda columns: columns.regression(
        tuple(name for name in columns.categories if name not in columns.binary) or columns.counts
    ),
    (LEVELS, LINK, WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
