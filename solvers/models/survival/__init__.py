"""Times to an event, of which some are censored: Cox's model, and four parametric families."""

import re
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Chart, Line, shown_rows
from ...core.errors import InputError
from ...numerics.arrays import Array, Index, Mask
from ...problem import Problem
from ...problem.forecast import Forecast, Outputs
from ..linear import FIRTH, RIDGE
from ..parts.forecasts import design_forecast
from ..parts.model import WEIGHTS, Columns, Model, Option, Question, Request
from ..vector import VectorReport, vector_problem
from .cox import Cox, CoxChecks, FirthCox
from .lifetimes import read_lifetimes
from .parametric import STANDARDS, Parametric, ParametricChecks

TIME_NAME = re.compile(r"time|day|week|month|year|hour|duration|surv|follow", re.IGNORECASE)
EVENT_NAME = re.compile(r"event|status|dead|death|died|fail|relapse|cens", re.IGNORECASE)
TITLE = "Observed (thin) and fitted, by fitted risk"
RISKS = {1: ["all rows"], 2: ["low risk", "high risk"], 3: ["low risk", "middling risk", "high risk"]}
FAMILY = Option("family", "Family", "Cox's model, or a distribution", "choice", "cox", ("cox", *STANDARDS))


class SurvivalReport(VectorReport[Cox | Parametric]):
    def __init__(self, model: Cox | Parametric) -> None:
        super().__init__(model)
        if isinstance(model, Parametric):
            forecast = design_forecast(model.design, model.data.time, np.exp)
            meaning = "Each prediction is exp(x'b), as in R's survreg: a typical time, and not the mean one."
            self.forecast = replace(forecast, complete=not model.data.labels, meaning=meaning)

    def prediction(self) -> Forecast:
        return self.forecast or self._hazard_ratio

    @cached_property
    def _hazard_ratio(self) -> Forecast:
        design = self.objective.data.design  # It still has the intercept, which can cancel the average row.
        linear = design_forecast(design, self.objective.data.time, np.exp)
        means = cache(lambda: design.layout.matrix(design.selection)[:, 1:].mean(axis=0))

        def on(frame: DataFrame) -> tuple[Index, Outputs]:
            rows, eta = linear.on(frame)
            return rows, lambda points: eta(np.column_stack([-points @ means(), points]))

        meaning = "Each prediction is a hazard ratio, against a row that has the mean of every term."
        return replace(linear, response="hazard ratio", on=on, meaning=meaning)

    def observed(self, point: Array) -> tuple[Chart, ...]:
        """Kaplan and Meier's curve beside the model's, for each third of the rows by fitted risk."""
        model, shown, layers = self.objective, shown_rows(self.objective.cost), []
        assert model.design.response is not None
        time, event = model.data.time[shown], model.data.event[shown]
        eta, weights = model.eta(point[None], shown)[:, 0], model.likelihood.weigh(np.ones(len(shown)), shown)
        grid = np.linspace(min(time.min(), 0), time.max(), 120)
        if isinstance(model, Cox):
            risk, strata, hazard = eta[0], model.data.strata[shown], np.zeros((len(shown), len(grid)))
            for rows in (strata == stratum for stratum in np.unique(strata)):  # Breslow's estimate.
                relative = np.exp(risk[rows] - risk[rows].max())
                times, steps = _hazards(time[rows], event[rows], weights[rows], relative)
                baseline = np.append(0, steps.cumsum())[np.searchsorted(times, grid, side="right")]
                hazard[rows] = np.outer(relative, baseline)
        else:
            risk, scale = -eta[0], eta[1, :, None] if len(eta) > 1 else 1.0
            z = (np.log(grid.clip(1e-300)) + risk[:, None]) / scale
            hazard = model.likelihood.standard(z, np.zeros(1))[0]
        risk = np.nan_to_num(risk)
        levels, thirds = np.unique(risk, return_inverse=True)
        if len(levels) > len(RISKS):
            cuts = np.quantile(risk, [1 / 3, 2 / 3])
            levels, thirds = np.unique(np.digitize(risk, cuts), return_inverse=True)
        for third, name in enumerate(RISKS[len(levels)]):
            if weights[rows := thirds == third].any():
                times, steps = _hazards(time[rows], event[rows], weights[rows], 1.0)
                x = np.concatenate([grid[:1], times.repeat(2)])
                left = np.append(1, np.cumprod(1 - steps)).repeat(2)[:-1]
                fitted = np.average(np.exp(-hazard[rows]), 0, weights[rows])
                layers += [Line(grid, fitted, name, group=name), Line(x, left, role="data", group=name)]
        return (Chart(model.design.response.name, "share with no event yet", tuple(layers), TITLE),)


def _hazards(time: Array, event: Mask, weights: Array, risk: Array | float) -> tuple[Array, Array]:
    """The distinct times, and at each the events over the total risk of the rows that are left."""
    times, at = np.unique(time, return_inverse=True)
    left = np.bincount(at, weights * risk)[::-1].cumsum()[::-1]
    return times, np.bincount(at, weights * event) / left.clip(1e-300)


def _build(request: Request) -> Problem:
    data, options = read_lifetimes(request), request.options
    if options["firth"] and (options["family"] != "cox" or options["ridge"]):
        raise InputError("Firth's correction is for the cox family, and cannot be combined with --ridge.")
    if options["family"] != "cox":
        return vector_problem(ParametricChecks(Parametric(request, data)), SurvivalReport)
    model = (FirthCox if options["firth"] else Cox)(request, data)
    return vector_problem(CoxChecks(model), SurvivalReport)


def _propose(columns: Columns) -> str | None:
    flags = [name for name in columns.binary if name in columns.numbers]
    times = [name for name in columns.numbers if name not in flags and TIME_NAME.search(name)]
    events = [name for name in flags if EVENT_NAME.search(name)]
    if not (times and events):
        return None
    others = [name for name in columns.usable if name not in (times[0], events[0])]
    return f"Surv({times[0]}, {events[0]}) ~ {' + '.join(others[:4]) or 1}"


SURVIVAL = Model(
    "survival",
    "Survival regression",
    "Times to an event, some of them censored: Cox's proportional hazards, or a parametric family.",
    "Surv(time, event) ~ x + strata(group)",
    _build,
    _propose,
    (FAMILY, WEIGHTS, FIRTH, RIDGE),
    question=Question.DISTRIBUTION,
)
