"""Negative binomial and zero-inflated regression."""

from dataclasses import replace

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Bars, Chart, Points, shown_rows
from ...core.errors import InputError
from ...numerics.arrays import Array, Index
from ...problem import Problem
from ...problem.forecast import Forecast, Outputs
from ..families.exponential import Binomial, Poisson
from ..families.links import LINKS
from ..families.response import observe
from ..linear import RIDGE
from ..parts.charts import regression_charts
from ..parts.forecasts import design_forecast
from ..parts.model import WEIGHTS, Model, Option, Question, Request
from ..parts.rows import read_weights
from ..vector import Part, VectorReport, read_part, vector_problem
from .checks import CountChecks
from .likelihoods import Counts, ZeroInflated
from .objective import CountModel, CountStarts
lazy from ...formulas import Design, split
lazy from ...formulas.tokens import tokenize

MOST_BARS = 30
FAMILY = Option("family", "Family", "of the counts", "choice", "poisson", ("poisson", "negative-binomial"))


class CountReport(VectorReport[CountModel]):
    def __init__(self, model: CountModel) -> None:
        super().__init__(model)
        y = model.likelihood.response
        counts, *zeros = (design_forecast(part.glm.design, y, np.exp) for part in model.parts)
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
        expected = []
        for value in values:
            alike = Counts(0 * y + value, None, model.dispersed)
            loss = (ZeroInflated(alike) if model.inflated else alike).loss(eta, slice(None))
            expected.append(np.exp(-loss[0] - alike.constant / len(y)) @ weights)
        layers = (
            Bars(values, (y.round() == values[:, None]) @ weights / weights.sum(), 0.8, "observed"),
            Points(values, np.array(expected) / weights.sum(), "fitted", "fit"),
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


def sides(formula: str) -> tuple[str, str]:
    """Those of the bar in `y ~ x | z`, which need not be there. Blanks keep each place where it was."""
    depth, (_, right, offset) = 0, split(formula)
    for token in tokenize(right, offset):
        depth += (token.kind == "(") - (token.kind == ")")
        if token.kind == "|" and not depth:
            if not formula[token.end :].strip():
                raise InputError("After '|' come the terms for extra zeros, or 1 for none.", token.span)
            return formula[: token.start].rstrip(), formula[:offset].ljust(token.end) + formula[token.end :]
    return formula, formula


def _joined(counts: str, zeros: str) -> str:
    return f"{counts} | {split(zeros)[1]}"


def _problem(request: Request, formulas: tuple[str, ...], designs: list[Design], dispersed: bool) -> Problem:
    weights = read_weights(request, designs[0].selection)
    poisson = observe(Poisson, LINKS["log"], designs[0], weights)
    counts, size = Part.plain(formulas[0], designs[0], poisson), len(designs[0].names)
    parts = [Part(counts, np.arange(size)[None])]
    if len(designs) > 1:
        chance = Binomial(LINKS["logit"], 1.0 * (poisson.response == 0), weights)
        zeros = Part.plain(formulas[1], designs[1], chance)
        after = size + np.arange(len(zeros.names))[None]
        parts = [
            Part(counts, parts[0].places, lambda whole, own: _joined(own, sides(whole)[1])),
            Part(zeros, after, lambda whole, own: _joined(sides(whole)[0], own), "zero."),
        ]
    model = CountModel(request, parts, Counts(poisson.response, weights, dispersed))
    # A sample of the rows may lack the extra spread or zeros that the whole has, so starts use them all.
    return vector_problem(lambda _, known: CountStarts(model, known), CountChecks(model), CountReport)


def _negative_binomial(request: Request) -> Problem:
    formula = request.spec.formula
    return _problem(request, (formula,), [read_part(request, formula)], dispersed=True)


def _zero_inflated(request: Request) -> Problem:
    formulas = sides(request.spec.formula)
    designs = [read_part(request, formula) for formula in formulas]
    columns = [design.selection.columns for design in designs]
    for side in (0, 1):  # A row that lacks a value for one part leaves both.
        if others := [name for name in columns[1 - side] if name not in columns[side]]:
            designs[side] = read_part(request, formulas[side], others)
    designs[1].notices[:] = [x for x in designs[1].notices if x not in designs[1].selection.notices]
    return _problem(request, formulas, designs, request.options["family"] != "poisson")


NEGATIVE_BINOMIAL = Model(
    "negative-binomial",
    "Negative binomial regression",
    "Counts that vary more than a Poisson model allows.",
    "count ~ x + offset(log(exposure))",
    _negative_binomial,
    lambda columns: columns.regression(columns.counts),
    (WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
ZERO_INFLATED = Model(
    "zero-inflated",
    "Zero-inflated regression",
    "Counts with extra zeros, whose chance follows the terms after the bar.",
    "count ~ x | z",
    _zero_inflated,
    lambda columns: (formula := columns.regression(columns.counts)) and f"{formula} | 1",
    (FAMILY, WEIGHTS, RIDGE),
    question=Question.OUTCOME,
)
