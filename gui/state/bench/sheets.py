"""A result's answers as small tables of text, for the window and the report. They may be slow."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from solvers import Result
from solvers.core.answers import Inverted, Prediction
from solvers.core.phrases import figure, to_error
from solvers.inference import LEVEL, Estimate

from .answers import why_unanswered

INTERVAL = f"{LEVEL:.0%} interval"
WAITING = "Finding the intervals…"
Row = dict[str, str]  # Its cells, by header.


class Sheet(NamedTuple):
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    note: str = ""


def estimates(result: Result, waiting: bool = False) -> Sheet:
    """Profiles can take long. While `waiting` for them, the intervals and derived quantities are left out."""

    def cells(fit: Result, row: Estimate) -> Row:
        failed, error, p = result.groups and fit.verdict != "converged", row.std_error, row.p_value
        return {
            "parameter": row.name,
            "estimate": _value(row.value, error),
            "std. error": fit.title if failed else _value(error, error) or row.note,  # Or why there is none.
            INTERVAL: "…" if waiting and row.interval else _interval(row.interval, error),
            result.inference.statistic_name: "" if row.statistic is None else figure(row.statistic, 3),
            "p": "" if p is None else "<2e-16" if p < 2e-16 else figure(p, 2),
        }

    note = result.inference.withheld or (WAITING if waiting else result.inference.explanation)
    return _sheet(
        result, lambda fit: (cells(fit, x) for x in (fit.inference.estimates if waiting else fit.table)), note
    )


def statistics(result: Result) -> Sheet:
    rows = [[name, figure(value, 7)] for name, value in result.statistics.items()]
    return Sheet(["measure", "value"], rows, "" if rows else "This model has no such measures.")


def comparison(result: Result) -> Sheet:
    if (found := result.comparison) is None:
        invitation = "Type another formula, or choose Compare models in the Runs tab."
        return Sheet(note=why_unanswered(result, "against") or invitation)

    def row(name: str, fit: Result, aicc: float) -> list[str]:
        size = fit.run.problem.geometry.dimension
        return [name, str(size), figure(fit.objective, 7), f"{aicc:.1f}", fit.run.spec.formula]

    rows = [row("this", result, found.aicc), row("the other", found.other, found.other_aicc)]
    return Sheet(["model", "parameters", "objective", "AICc", ""], rows, found.conclusion)


def unknowns(result: Result) -> Sheet:
    def cells(row: Inverted) -> Row:
        low, high = row.interval or (0, math.inf)
        error = min((high - low) / 4, abs(row.estimate or 0) / 10)  # It only decides the rounding.
        found = _value(row.estimate, error) or "out of range"
        return {"read off the curve": found, INTERVAL: _interval(row.interval, error)}

    note = "Each interval allows for the scatter of one reading, and for doubt about the curve."
    sheet = _sheet(result, lambda fit: map(cells, fit.inverted or ()), note, "invert")
    invitation = "Give the responses of your unknowns, to read them off the curve."
    return sheet if sheet.rows else Sheet(note=why_unanswered(result, "invert") or invitation)


def predictions(result: Result) -> Sheet:
    def cells(row: Prediction) -> Row:
        error = row.std_error
        return {
            "likeliest": row.level or "",
            "its chance" if row.chances else "prediction": _value(row.estimate, error),
            "std. error": _value(error, error),
            INTERVAL: _interval(row.interval, error),
            "for one new value": _interval(row.prediction_interval, error),
        } | {f"P({name})": _value(chance, error) for name, chance in row.chances.items()}

    asked = result.run.problem.report.prediction()
    usual = "The first interval is for the mean response, and the second for one measurement."
    sheet = _sheet(
        result, lambda fit: map(cells, fit.predictions or ()), (asked and asked.meaning) or usual, "predict"
    )
    invitation = "Give new rows, to predict the response at each."
    return sheet if sheet.rows else Sheet(note=why_unanswered(result, "predict") or invitation)


def _sheet(
    result: Result, rows_of: Callable[[Result], Iterable[Row]], note: str, question: str = ""
) -> Sheet:
    """The rows of the result or of each level, after the cells that asked for them. Empty columns go."""
    spec, fits = result.run.spec, {"": result}
    if result.groups is not None:
        fits = {name: level.result for name, level in result.groups.items() if level.result}
    rows: list[tuple[list[str], Row]] = []
    for name, fit in fits.items():
        given = getattr((result.groups[name] if result.groups else result.run).spec, question, {}).values()
        rows += (
            ([name, *(_given(cells[at]) for cells in given)], row) for at, row in enumerate(rows_of(fit))
        )
    ours = list(dict.fromkeys(header for _, row in rows for header in row))
    table = [[*theirs, *(row.get(header, "") for header in ours)] for theirs, row in rows]
    headers = [spec.by, *getattr(spec, question, ()), *ours]
    first = int(spec.by in getattr(spec, question, ()))  # The rows then name their own levels.
    used = [place for place in range(first, len(headers)) if any(row[place] for row in table)]
    return Sheet([headers[place] for place in used], [[row[place] for place in used] for row in table], note)


def _given(cell: object) -> str:
    return figure(cell, 12) if isinstance(cell, float) else "" if cell is None else str(cell)


def _value(value: float | None, error: float | None) -> str:
    return "" if value is None or math.isnan(value) else to_error(value, error)


def _interval(ends: tuple[float, float] | None, error: float | None) -> str:
    return " to ".join(to_error(end, error) if math.isfinite(end) else "no limit" for end in ends or ())
