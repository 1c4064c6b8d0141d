"""A result's answers as small tables of text, for the window and the report. They may be slow."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from solvers import Result, Spec
from solvers.core.phrases import figure, to_error
from solvers.core.spec import Cells
from solvers.inference import LEVEL

from .answers import why_unanswered

INTERVAL = f"{LEVEL:.0%} interval"
WAITING = "Finding the intervals…"


class Sheet(NamedTuple):
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    note: str = ""


def estimates(result: Result, waiting: bool = False) -> Sheet:
    """In place of a standard error there may be the reason for having none.

    Profiles can take long. While `waiting` for them, the intervals and derived quantities are left out.
    """
    inference = result.inference
    ours = ["estimate", "std. error", INTERVAL, inference.statistic_name, "p"]
    rows = [
        [
            *level,
            row.name,
            _value(row.value, row.std_error),
            fit.title
            if level and fit.verdict != "converged"
            else _value(row.std_error, row.std_error) or row.note,
            "…" if waiting and row.interval else _interval(row.interval, row.std_error),
            "" if row.statistic is None else figure(row.statistic, 3),
            _p(row.p_value),
        ]
        for _, fit, level in _fits(result)
        for row in (fit.inference.estimates if waiting else fit.table)
    ]
    note = inference.withheld or (WAITING if waiting else inference.explanation)
    return _filled([*_level(result), "parameter", *ours], rows, note)


def statistics(result: Result) -> Sheet:
    rows = [[name, figure(value, 7)] for name, value in result.statistics.items()]
    return Sheet(["measure", "value"], rows, "" if rows else "This model has no such measures.")


def comparison(result: Result) -> Sheet:
    if (found := result.comparison) is None:
        invitation = "Type another formula, or choose Compare models in the Runs tab."
        return Sheet(note=why_unanswered(result, "against") or invitation)
    rows = [
        [
            name,
            str(fit.run.problem.geometry.dimension),
            figure(fit.objective, 7),
            f"{aicc:.1f}",
            fit.run.spec.formula,
        ]
        for name, fit, aicc in (("this", result, found.aicc), ("the other", found.other, found.other_aicc))
    ]
    return Sheet(["model", "parameters", "objective", "AICc", ""], rows, found.conclusion)


def unknowns(result: Result) -> Sheet:
    headers = [*_level(result), *result.run.spec.invert, "read off the curve", INTERVAL]
    rows = []
    for spec, fit, level in _fits(result):
        for given, row in zip(_given(spec.invert), fit.inverted or (), strict=False):
            low, high = row.interval or (0, math.inf)
            error = min((high - low) / 4, abs(row.estimate or 0) / 10)  # It only decides the rounding.
            found = _value(row.estimate, error) or "out of range"
            rows.append([*level, *given, found, _interval(row.interval, error)])
    if not rows:
        invitation = "Give the responses of your unknowns, to read them off the curve."
        return Sheet(note=why_unanswered(result, "invert") or invitation)
    return _filled(
        headers, rows, "Each interval allows for the scatter of one reading, and for doubt about the curve."
    )


def predictions(result: Result) -> Sheet:
    predicted = (row for _, fit, _ in _fits(result) for row in fit.predictions or ())
    names = list(dict.fromkeys(name for row in predicted for name in row.chances))
    ours = ["prediction", "std. error", INTERVAL, "for one new value"]
    if names:
        ours = ["likeliest", "its chance", "std. error", INTERVAL, *(f"P({name})" for name in names)]
    headers = [*_level(result), *result.run.spec.predict, *ours]
    rows = []
    for spec, fit, level in _fits(result):
        for given, row in zip(_given(spec.predict), fit.predictions or (), strict=False):
            values = (_value(value, row.std_error) for value in (row.estimate, row.std_error))
            ends = (_interval(pair, row.std_error) for pair in (row.interval, row.prediction_interval))
            chances = (_value(row.chances.get(name), row.std_error) for name in names)
            cells = [row.level or "", *values, next(ends), *chances] if names else [*values, *ends]
            rows.append([*level, *given, *cells])
    if not rows:
        return Sheet(
            note=why_unanswered(result, "predict") or "Give new rows, to predict the response at each."
        )
    asked = result.run.problem.report.prediction()
    usual = "The first interval is for the mean response, and the second for one measurement."
    return _filled(headers, rows, (asked and asked.meaning) or usual)


def _fits(result: Result) -> list[tuple[Spec, Result, list[str]]]:
    """The result itself, or each level's with that level's name."""
    if result.groups is None:
        return [(result.run.spec, result, [])]
    return [(level.spec, level.result, [name]) for name, level in result.groups.items() if level.result]


def _level(result: Result) -> list[str]:
    return [result.run.spec.by] if result.groups else []


def _given(cells: Cells) -> Iterator[list[str]]:
    for row in zip(*cells.values(), strict=True):
        yield [
            figure(cell, 12) if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row
        ]


def _filled(headers: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> Sheet:
    """Without the columns that no row has anything for."""
    used = [place for place in range(len(headers)) if any(row[place] for row in rows)]
    kept = [[row[place] for place in used] for row in (headers, *rows)]
    return Sheet(kept[0], kept[1:], note)


def _value(value: float | None, error: float | None) -> str:
    return "" if value is None or math.isnan(value) else to_error(value, error)


def _interval(ends: tuple[float, float] | None, error: float | None) -> str:
    return " to ".join(to_error(end, error) if math.isfinite(end) else "no limit" for end in ends or ())


def _p(value: float | None) -> str:
    return "" if value is None else "<2e-16" if value < 2e-16 else figure(value, 2)
