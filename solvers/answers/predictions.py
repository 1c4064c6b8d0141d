"""The response at new rows, and the reverse: the x at which a curve gives a response."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
lazy from pandas import DataFrame
lazy from scipy.optimize.elementwise import find_root

from ..core.answers import Inverted, Prediction
from ..core.errors import InputError
from ..core.phrases import listed
from ..formulas import Selection, quantity, quote
from ..inference import quantile
from ..models.parts.charts import curve_grid
from ..models.parts.forecasts import sweep
from ..models.parts.rows import blamed_on, weighting
from ..numerics.arrays import Array, Index, Mask
from ..numerics.cancellation import checkpoint
from ..problem.forecast import Forecast
from ..result import Result

NUDGE = 1e-4  # Standard errors, for the differences that give the delta method its slopes.
CELLS = 1_000_000  # Outputs at a time.
SPACING = 4  # A response is looked for between every so many points of the drawn curve.


class Bands(NamedTuple):
    """For each row of a table; NaN where it lacks a value, or there is no inference."""

    fit: Array
    std_error: Array
    confidence: Array  # (2, rows)
    prediction: Array


def forecast_of(result: Result, purpose: str) -> Forecast:
    if (forecast := result.run.problem.report.forecast) is None:
        model = result.run.spec.model
        raise InputError(f"The {model} model predicts no response, so there is nothing to {purpose}.")
    return forecast


@np.errstate(all="ignore")
def bands(result: Result, frame: DataFrame, forecast: Forecast | None = None) -> Bands:
    """By the delta method on the model's outputs, so that a probability's band stays within 0 and 1."""
    forecast, point, inference = forecast or forecast_of(result, "predict"), result.run.end, result.inference
    rows, outputs = forecast.on(frame)
    found = np.full((6, len(frame)), np.nan)
    centre = outputs(point[None])[0]
    fit = found[0, rows] = forecast.mean(centre)
    if inference.covariance is not None and inference.sampling:
        sizes = np.sqrt(inference.covariance.diagonal()) + 1e-300
        values, axes = np.linalg.eigh(inference.covariance / sizes / sizes[:, None])
        moves = NUDGE * (axes * np.sqrt(values.clip(0))).T * sizes
        spread = np.zeros(len(rows))
        for some in np.array_split(moves, min(len(moves), 1 + len(moves) * len(rows) // CELLS)):
            spread += (((outputs(point + some) - outputs(point - some)) / (2 * NUDGE)) ** 2).sum(axis=0)
        spread, sides = np.sqrt(spread), np.array([[-1.0], [1.0]])
        reach = sides * quantile(inference.sampling.degrees)
        error = np.ptp(forecast.mean(centre + NUDGE * sides * spread), axis=0) / (2 * NUDGE)
        found[1, rows], found[2:4, rows] = error, np.sort(forecast.mean(centre + reach * spread), axis=0)
        if (variance := inference.sampling.variance) is not None:
            noise = variance / _weights(result, forecast, frame, found[0])[rows]
            found[4:, rows] = fit + reach * np.sqrt(error**2 + noise)
    return Bands(found[0], found[1], found[2:4], found[4:])


def predict(result: Result, frame: DataFrame) -> list[Prediction]:
    with blamed_on("--predict"):
        forecast = result.run.problem.report.prediction() or forecast_of(result, "predict")
        if not forecast.levels:
            return _listed(bands(result, frame, forecast))
        levels = {name: _listed(bands(result, frame, own)) for name, own in forecast.levels.items()}
    found = []
    for row in zip(*levels.values(), strict=True):
        chances = {name: x.estimate for name, x in zip(levels, row, strict=True) if x.estimate is not None}
        likeliest = max(row, key=lambda each: each.estimate or 0.0)
        level = max(chances, key=chances.__getitem__, default=None)
        found.append(replace(likeliest, level=level, chances=chances))
    return found


def _listed(found: Bands) -> list[Prediction]:
    fit, errors, confidence, prediction = found
    rows = zip(fit.tolist(), errors.tolist(), confidence.T.tolist(), prediction.T.tolist(), strict=True)
    return [Prediction(_known(y), _known(error), _pair(mean), _pair(one)) for y, error, mean, one in rows]


def invert(result: Result, frame: DataFrame) -> list[Inverted]:
    """Within the range of x fitted. An interval is every x whose prediction band holds the response."""
    forecast = forecast_of(result, "invert")
    with blamed_on("--invert"):
        if (along := sweep(forecast)) is None or not np.ptp(along.x):
            raise InputError("The fit has no curve along a column of numbers that varies.")
        others = [name for name in forecast.columns if name != along.column]
        if lacking := listed(name for name in others if name not in frame.columns):
            raise InputError(f"The table also needs {lacking}, to say which curve each row is read from.")
        response = quantity(forecast.response, frame.columns)
        given = Selection(frame, [*response.columns, *others])
        responses = np.full(len(frame), np.nan)
        responses[given.rows] = response.numbers(given)
        grid = np.union1d(curve_grid(along.x, along.log_x)[0][::SPACING], along.x.max())
        found = np.full((3, len(frame)), np.nan)
        for rows in np.array_split(given.rows, 1 + len(given.rows) * len(grid) * 10 // CELLS):
            checkpoint()
            found[:, rows] = _read_off(result, frame.iloc[rows], along.column, grid, responses[rows])
    readings = zip(responses.tolist(), *found.tolist(), strict=True)
    return [Inverted(_known(y), _known(x), _pair(ends)) for y, x, *ends in readings]


def _read_off(result: Result, frame: DataFrame, column: str, grid: Array, responses: Array) -> Array:
    """The x for each response, then the ends of its interval. NaN unless the curve crosses it just once."""
    forecast, sampling, each = forecast_of(result, "invert"), result.inference.sampling, np.arange(len(frame))

    def excess(x: Array, rows: Index) -> Array:
        """Of the curve over the response, and then of the response's distance from it over the band's."""
        new, y = frame.iloc[rows].assign(**{column: forecast.cells(column, x)}), responses[rows]
        found = bands(result, new)
        low, high = found.prediction if sampling and sampling.variance is not None else found.confidence
        return np.array([found.fit - y, np.maximum(low - y, y - high)])

    def root(part: int, wanted: Mask, left: Array, right: Array, otherwise: float) -> Array:
        places, bracket = np.full(len(frame), otherwise), tuple(np.sort([left, right], axis=0)[:, wanted])
        if wanted.any():
            solve = partial(cast(Any, find_root), args=(each[wanted],), tolerances={"xrtol": 1e-9})
            places[wanted] = solve(lambda x, rows: excess(x, rows)[part], bracket).x
        return places

    curve, outside = excess(np.tile(grid, len(frame)), each.repeat(len(grid))).reshape(2, len(frame), -1)
    crosses = (curve[:, :-1] * curve[:, 1:] < 0) | (curve[:, 1:] == 0)
    once, at = crosses.sum(axis=1) == 1, crosses.argmax(axis=1)
    x = root(0, once, grid[at], grid[at + 1], np.nan)
    ends = []
    for side in (-1, 1):  # From the far end of the grid, the first knot that is inside the band or past x.
        knots, beyond = grid[::-side], ((outside > 0) & (side * (grid - x[:, None]) > 0))[:, ::-side]
        first = beyond.argmin(axis=1)
        inner = np.where(side * (knots[first] - x) > 0, knots[first], x)
        ends.append(root(1, first > 0, knots[first - 1], inner, side * np.inf))
    return np.array([x, *np.where(once & np.isfinite(outside[each, at + 1]), ends, np.nan)])


def _weights(result: Result, forecast: Forecast, frame: DataFrame, fit: Array) -> Array:
    """Those of new rows; NaN if the table cannot tell. The fit stands in for a response that it lacks."""
    expression = weighting(result.run.spec.options, forecast.selection.table_columns)
    weights = np.full(len(frame), 1.0 if expression is None else np.nan)
    if expression is not None:
        lacking = (name for name in expression.columns if name not in frame)
        known = frame.assign(**{name: fit for name in lacking if quote(name) == forecast.response})
        with suppress(InputError):
            given = Selection(known, expression.columns)
            data = {name: given.coded(name) for name in expression.columns}
            weights[given.rows] = expression.resolved(given).bind(data)(np.empty((1, 0))).value[0]
    return np.where(weights > 0, weights, np.nan)


def _known(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _pair(ends: list[float]) -> tuple[float, float] | None:
    return None if math.isnan(ends[0]) or math.isnan(ends[1]) else (ends[0], ends[1])
