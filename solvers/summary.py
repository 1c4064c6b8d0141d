"""A result as text for a terminal. Each section is a list of lines."""

import math
import shlex
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from .core.answers import Prediction, level_columns
from .core.findings import Remedy
from .core.phrases import counted, figure, to_error
from .inference import LEVEL, Estimate
from .record import Record

WIDTH = 100
INTERVAL = (f"{LEVEL:.0%} from", "to")


def of_fit(fit: Record) -> str:
    value, inference = f"{fit.run.problem.objective.name} {figure(fit.objective, 10)}", fit.inference
    run = f"{fit.run.method.label}; {counted(fit.iterations, 'iteration')}; {value}"
    if fit.rows_used is not None:
        run += f"; {counted(fit.rows_used, 'row')} used, {fit.rows_dropped or 'none'} dropped"
    tests = [""] if inference.withheld else ["std. error", inference.statistic_name, "p", *INTERVAL]
    estimates = _table([["", "estimate", *tests], *map(_estimate, fit.table)], 1)
    statistics = "; ".join(f"{name} {figure(value, 7)}" for name, value in fit.statistics.items())
    checks = [["  pass" if check.passed else "  FAIL", check.name, check.detail] for check in fit.checks]
    return _joined(
        *_heading(fit, f"{fit.message} {fit.blame} {fit.outlook}"),
        [_wrapped(run)],
        [*estimates, _wrapped(inference.withheld * (fit.rows_used is not None) or inference.explanation)],
        [_wrapped(statistics * fit.success)],
        *_answers(fit),
        [_wrapped(fit.assurance)] if fit.assurance else ["Checks", *_table(checks, 3)],
        _remedies(fit),
    )


def of_levels(whole: Record, levels: Mapping[str, Any]) -> str:
    """A row for each level, and then whatever more there is to say of each."""
    names = list(dict.fromkeys(name for level in levels.values() for name in level.estimates))

    def cell(level: Any, name: str) -> str:
        error = (level.std_errors or {}).get(name)
        return _rounded(level.estimates.get(name), error) + (f" ± {_rounded(error, error)}" if error else "")

    rows = ([label, level.verdict, *(cell(level, name) for name in names)] for label, level in levels.items())
    sections = [*_heading(whole, whole.message), _table([["", "verdict", *names], *rows], 2)]
    for label, level in levels.items():
        if trouble := level.caution if level.verdict == "converged" else level.message:
            sections.append([_wrapped(f"{label}: {trouble}")])
        sections += [[f"{label}: {title}", *lines] for title, *lines in _answers(level)]
    return _joined(*sections)


def how(remedy: Remedy) -> str:
    keywords = ", ".join(f"{name}={value!r}" for name, value in remedy.keywords.items())
    return f"Call it with {keywords}" if keywords else f"newtonscope fit {shlex.join(remedy.arguments)}"


def _heading(fit: Record, message: str) -> list[list[str]]:
    return [[fit.title.upper(), _wrapped(message)], [_wrapped(f"Note: {notice}") for notice in fit.notices]]


def _estimate(row: Estimate) -> list[str]:
    if row.interval is None or row.std_error is None:
        return [row.name, figure(row.value, 8), row.note]
    test = _rounded(row.statistic), "" if row.p_value is None else figure(row.p_value, 3)
    return [row.name, figure(row.value, 8), figure(row.std_error), *test, *_ends(row.interval, row.std_error)]


def _answers(fit: Record) -> Iterator[list[str]]:
    if fit.predictions:
        levels = level_columns(fit.predictions)
        rows = [["row", *levels, "estimate", "std. error", *INTERVAL, "one new value from", "to"]]
        for place, row in enumerate(fit.predictions):
            chances = (column[place] for column in levels.values())
            cells = (chance if isinstance(chance, str) else _rounded(chance) for chance in chances)
            rows.append([str(place + 1), *cells, *_prediction(row)])
        yield ["Predictions", *_table(rows, 1)]
    if fit.inverted:
        rows = [["response", "estimate", *INTERVAL]]
        for x in fit.inverted:
            rows.append([_rounded(x.response), _rounded(x.estimate) or "out of range", *_ends(x.interval)])
        yield ["Read off the curve", *_table(rows, 0)]
    if found := fit.comparison:
        yield [_wrapped(f"Against {found.other.run.spec.formula}"), _wrapped(found.conclusion)]


def _prediction(row: Prediction) -> list[str]:
    error = row.std_error
    ends = (*_ends(row.interval, error), *_ends(row.prediction_interval, error))
    return [_rounded(row.estimate, error), _rounded(error, error), *ends]


def _remedies(fit: Record) -> list[str]:
    if not fit.remedies:
        return ["Tried, without success", *(f"  {line}" for line in fit.tried)] if fit.tried else []
    lines = ["Remedies, already tried"]
    for number, remedy in enumerate(fit.remedies, 1):
        warning = " This changes the model." if remedy.changes_model else ""
        lines += [f"  {number}. {remedy.description}. {remedy.outcome}{warning}", f"     {how(remedy)}"]
    return lines


def _rounded(value: float | None, error: float | None = None) -> str:
    return "" if value is None else to_error(value, error, 3) if error else figure(value)


def _ends(interval: tuple[float, float] | None, error: float | None = None) -> list[str]:
    return [_rounded(x, error) if math.isfinite(x) else "open" for x in interval] if interval else ["", ""]


def _table(rows: list[list[str]], left: int) -> list[str]:
    """The first `left` columns align left, and the rest right."""
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    styles = [f"{'<' if place < left else '>'}{width}" for place, width in enumerate(widths)]
    return ["  ".join(map(format, row, styles, strict=False)).rstrip() for row in rows]


def _wrapped(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, break_on_hyphens=False)


def _joined(*sections: list[str]) -> str:
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in sections)))
