"""A fit as curves with bands, and as tables to export."""

from collections.abc import Callable, Iterable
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
                series += [
                    replace(one, label=f"{label}, {one.label}".removesuffix(", ")) for one in own.series
                ]
    else:
        drawn, parts = bands(result, along.rows), forecast.parts(along.rows, point)
        residuals = _fitted(result)["residual"]
        for label, at, grid, span in along.groups:
            inner, outer = (band[:, span] if np.isfinite(band).any() else None for band in drawn[2:])
            errors = None if forecast.errors is None else forecast.errors[at]
            points = along.x[at], forecast.observed[at], errors, forecast.selection.rows[at], residuals[at]
            series.append(
                Series(label, *points, grid, drawn.fit[span], inner, outer, [part[span] for part in parts])
            )
    columns = tuple(name for name in forecast.columns if name not in forecast.categories)
    return Curves(along.column, forecast.response, along.log_x, columns, along.held, series)


def _estimates(result: Result) -> Columns:
    rows = result.table
    return {
        "parameter": [row.name for row in rows],
        "estimate": [row.value for row in rows],
        "std_error": [row.std_error for row in rows],
        **_ends("", (row.interval for row in rows)),
        result.inference.statistic_name: [row.statistic for row in rows],
        "p_value": [row.p_value for row in rows],
        "note": [row.note for row in rows],
        "verdict": [result.verdict] * len(rows),
    }


def _fitted(result: Result) -> Columns:
    forecast = forecast_of(result, "export")
    table = forecast.table()
    with np.errstate(all="ignore"):
        fitted = forecast.mean(forecast.on(table)[1](result.run.end[None])[0])
    given = {name: table[name].to_numpy() for name in table.columns} | {forecast.response: forecast.observed}
    made = {"row": forecast.selection.rows + 1, "fitted": fitted, "residual": forecast.observed - fitted}
    return {"row": made["row"]} | _apart(given, made) | made


def _curve(result: Result) -> Columns:
    forecast = forecast_of(result, "export")
    if (along := sweep(forecast)) is None:
        raise InputError("This model has no curve along a column of numbers. Export the fitted values.")
    fit, errors, (lower, upper), outer = bands(result, along.rows)
    made = {"fitted": fit, "std_error": errors, "lower": lower, "upper": upper}
    made |= {"prediction_lower": outer[0], "prediction_upper": outer[1]}
    made |= {
        f"part_{number}": part for number, part in enumerate(forecast.parts(along.rows, result.run.end), 1)
    }
    return _apart({name: along.rows[name].to_numpy() for name in along.rows.columns}, made) | made


def _predictions(result: Result) -> Columns:
    if (rows := result.predictions) is None:
        raise InputError("There are no predictions. Give a table of new rows, with --predict.")
    made = level_columns(rows)
    made |= {"estimate": [row.estimate for row in rows], "std_error": [row.std_error for row in rows]}
    made |= _ends("", (row.interval for row in rows)) | _ends(
        "prediction_", (row.prediction_interval for row in rows)
    )
    return _apart(dict(result.run.spec.predict), made) | made


def _inverted(result: Result) -> Columns:
    if (rows := result.inverted) is None:
        raise InputError("No unknowns were read off the curve. Give a table of responses, with --invert.")
    made = {"estimate": [row.estimate for row in rows], **_ends("", (row.interval for row in rows))}
    return _apart(dict(result.run.spec.invert), made) | made


def _levels(result: Result) -> Columns:
    if result.groups is None:
        raise InputError("There are no levels. Name a column to fit by, with --by.")
    levels, made = result.groups.values(), Columns()
    tables = [{row.name: row for row in level.result.table} if level.result else {} for level in levels]
    for name in dict.fromkeys(name for table in tables for name in table):
        rows = [table.get(name) for table in tables]
        made |= {
            name: [row and row.value for row in rows],
            f"{name}_std_error": [row and row.std_error for row in rows],
        }
        made |= _ends(f"{name}_", (row.interval if row else None for row in rows))
    said = {
        key: [getattr(level, key) for level in levels]
        for key in ("verdict", "rows_used", "objective", "message", "caution")
    }
    return {"level": list(result.groups)} | said | _apart(made, said | {"level": None})


def _ends(prefix: str, intervals: Iterable[tuple[float, float] | None]) -> Columns:
    pairs = [pair or (None, None) for pair in intervals]
    return {f"{prefix}lower": [low for low, _ in pairs], f"{prefix}upper": [high for _, high in pairs]}


def _apart(given: Columns, made: Columns) -> Columns:
    """The user's columns, renamed where ours would overwrite them."""
    return {name + "_given" * (name in made): cells for name, cells in given.items()}


def _by_level(table: Callable[[Result], Columns], asked: str = "verdict") -> Callable[[Result], Columns]:
    """With `by`, the levels' tables follow one another, for those levels that have the `asked` part."""

    def stacked(result: Result) -> Columns:
        fits = {label: level.result for label, level in (result.groups or {}).items() if level.result}
        parts = {label: pd.DataFrame(table(fit)) for label, fit in fits.items() if getattr(fit, asked)}
        if not parts:
            return table(result)
        whole = pd.concat(parts)
        level = {"level": whole.index.get_level_values(0).to_numpy()}
        return level | _apart({name: whole[name].to_numpy() for name in whole.columns}, level)

    return stacked


TABLES = {
    "estimates": _by_level(_estimates),
    "fitted": _by_level(_fitted),
    "curve": _by_level(_curve),
    "predictions": _by_level(_predictions, "predictions"),
    "inverted": _by_level(_inverted, "inverted"),
    "levels": _levels,
}
