"""A fit as curves with bands, and as tables to export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd

from ..core.answers import level_columns
from ..core.errors import InputError
from ..models.parts.forecasts import MOST_CURVES, sweep
from ..numerics.arrays import Array, Index
from ..result import Result
from .predictions import bands, forecast_of

Columns = dict[str, Any]


@dataclass(frozen=True)
class Series:
    """One group's points, and its curve along `grid`. A band is (2, len(grid))."""

    label: str
    x: Array
    y: Array
    errors: Array | None
    rows: Index  # Positions in the table.
    residuals: Array
    grid: Array
    fit: Array
    confidence: Array | None
    prediction: Array | None
    parts: list[Array]


@dataclass(frozen=True)
class Curves:
    x_label: str
    y_label: str
    log_x: bool
    columns: tuple[str, ...]  # Any of which could be x.
    held: tuple[str, ...]  # Those that the curves hold at each group's median.
    series: list[Series]


@np.errstate(all="ignore")
def curves(result: Result, x: str | None = None, log_x: bool | None = None) -> Curves | None:
    """None if the model has no curve along a column of numbers, or too many."""
    forecast, point = result.run.problem.report.forecast, result.run.end
    too_many = len(result.groups or ()) > MOST_CURVES
    if forecast is None or too_many or (along := sweep(forecast, x, log_x)) is None:
        return None
    series = []
    if result.groups is not None:
        for label, level in result.groups.items():
            if level.result and (own := curves(level.result, along.column, along.log_x)):
                series += [replace(x, label=f"{label}, {x.label}".removesuffix(", ")) for x in own.series]
    else:
        drawn, parts = bands(result, along.rows), forecast.parts(along.rows, point)
        residuals = _fitted(result)["residual"]
        for label, at, grid, span in along.groups:
            inner, outer = (band[:, span] if np.isfinite(band).any() else None for band in drawn[2:])
            errors = None if forecast.errors is None else forecast.errors[at]
            points = along.x[at], forecast.observed[at], errors, forecast.selection.rows[at], residuals[at]
            lines = grid, drawn.fit[span], inner, outer, [part[span] for part in parts]
            series.append(Series(label, *points, *lines))
    return Curves(along.column, forecast.response, along.log_x, tuple(forecast.numbers), along.held, series)


def _estimates(result: Result) -> Columns:
    rows = result.table
    found = _fields(rows, parameter="name", estimate="value", std_error="std_error") | _ends(rows)
    found |= _fields(rows, **{result.inference.statistic_name: "statistic"}, p_value="p_value", note="note")
    return found | {"verdict": [result.verdict] * len(rows)}


def _fitted(result: Result) -> Columns:
    forecast = forecast_of(result, "export")
    table = forecast.table()
    with np.errstate(all="ignore"):
        fitted = forecast.mean(forecast.on(table)[1](result.run.end[None])[0])
    made = {"row": forecast.selection.rows + 1, "fitted": fitted, "residual": forecast.observed - fitted}
    return {"row": made["row"]} | _beside(_arrays(table) | {forecast.response: forecast.observed}, made)


def _curve(result: Result) -> Columns:
    forecast = forecast_of(result, "export")
    if (along := sweep(forecast)) is None:
        raise InputError("This model has no curve along a column of numbers. Export the fitted values.")
    fit, errors, (lower, upper), outer = bands(result, along.rows)
    made = {"fitted": fit, "std_error": errors, "lower": lower, "upper": upper}
    made |= {"prediction_lower": outer[0], "prediction_upper": outer[1]}
    parts = enumerate(forecast.parts(along.rows, result.run.end), 1)
    return _beside(_arrays(along.rows), made | {f"part_{number}": part for number, part in parts})


def _predictions(result: Result) -> Columns:
    if (rows := result.predictions) is None:
        raise InputError("There are no predictions. Give a table of new rows, with --predict.")
    made = level_columns(rows) | _fields(rows, estimate="estimate", std_error="std_error") | _ends(rows)
    return _beside(result.run.spec.predict, made | _ends(rows, "prediction_", "prediction_interval"))


def _inverted(result: Result) -> Columns:
    if (rows := result.inverted) is None:
        raise InputError("No unknowns were read off the curve. Give a table of responses, with --invert.")
    return _beside(result.run.spec.invert, _fields(rows, estimate="estimate") | _ends(rows))


def _levels(result: Result) -> Columns:
    if result.groups is None:
        raise InputError("There are no levels. Name a column to fit by, with --by.")
    levels, made = list(result.groups.values()), Columns()
    tables = [{row.name: row for row in level.result.table} if level.result else {} for level in levels]
    for name in dict.fromkeys(name for table in tables for name in table):
        rows = [table.get(name) for table in tables]
        made |= _fields(rows, **{name: "value", f"{name}_std_error": "std_error"}) | _ends(rows, f"{name}_")
    keys = "verdict", "rows_used", "objective", "message", "caution"
    said = {"level": list(result.groups)} | _fields(levels, **{key: key for key in keys})
    return said | _beside(made, said)


def _fields(records: Sequence[object], /, **headings: str) -> Columns:
    """For each heading, that field of every record. A record may be None."""
    return {heading: [getattr(x, field, None) for x in records] for heading, field in headings.items()}


def _ends(records: Sequence[object], prefix: str = "", field: str = "interval") -> Columns:
    pairs = [getattr(record, field, None) or (None, None) for record in records]
    return {f"{prefix}lower": [low for low, _ in pairs], f"{prefix}upper": [high for _, high in pairs]}


def _arrays(frame: pd.DataFrame) -> Columns:
    return {name: frame[name].to_numpy() for name in frame.columns}


def _beside(given: Mapping[str, Any], made: Columns) -> Columns:
    """The user's columns, renamed where ours would overwrite them, and then ours."""
    return {name + "_given" * (name in made): cells for name, cells in given.items()} | made


def _by_level(table: Callable[[Result], Columns], asked: str = "verdict") -> Callable[[Result], Columns]:
    """With `by`, the levels' tables follow one another, for those levels that have the `asked` part."""

    def stacked(result: Result) -> Columns:
        fits = {label: level.result for label, level in (result.groups or {}).items() if level.result}
        parts = {label: pd.DataFrame(table(fit)) for label, fit in fits.items() if getattr(fit, asked)}
        if not parts:
            return table(result)
        whole = pd.concat(parts)
        level = {"level": whole.index.get_level_values(0).to_numpy()}
        return level | _beside(_arrays(whole), level)

    return stacked


TABLES = {
    "estimates": _by_level(_estimates),
    "fitted": _by_level(_fitted),
    "curve": _by_level(_curve),
    "predictions": _by_level(_predictions, "predictions"),
    "inverted": _by_level(_inverted, "inverted"),
    "levels": _levels,
}
