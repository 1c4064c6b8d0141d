"""A result as text for a terminal."""

from __future__ import annotations

import shlex
import textwrap
from typing import TYPE_CHECKING

from .core.phrases import counted, figure
from .inference.wald import LEVEL, Estimate

if TYPE_CHECKING:
    from .result import Result

WIDTH = 100


def summarize(result: Result) -> str:
    problem, inference = result.run.problem, result.inference
    facts = [
        result.run.method.label,
        counted(result.iterations, "iteration"),
        f"{problem.objective_name} {figure(result.objective, 10)}",
    ]
    if result.rows_used is not None:
        facts.append(f"{counted(result.rows_used, 'row')} used, {result.rows_dropped or 'none'} dropped")
    statistics = "; ".join(f"{name} {figure(value, 7)}" for name, value in inference.statistics.items())
    sections = [
        [result.title.upper(), _wrapped(f"{result.message} {result.blame} {result.outlook}")],
        [_wrapped(f"Note: {notice}") for notice in result.notices],
        [_wrapped("; ".join(facts))],
        [*_estimates(result), _wrapped(inference.withheld if problem.rows is not None else "")],
        [_wrapped(statistics if result.verdict == "converged" else "")],
        [
            "Checks",
            *_table([["  pass" if c.passed else "  FAIL", c.name, c.detail] for c in result.checks], 3),
        ],
        _remedies(result),
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in sections)))


def _estimates(result: Result) -> list[str]:
    inference = result.inference
    tested = not inference.withheld

    def cells(row: Estimate) -> list[str]:
        if row.interval is None or row.std_error is None:
            return [row.name, figure(row.value, 8), row.note, *[""] * 4 * tested]
        numbers = (
            figure(row.std_error),
            "" if row.statistic is None else figure(row.statistic),
            "" if row.p_value is None else figure(row.p_value, 3),
            *map(figure, row.interval),
        )
        return [row.name, figure(row.value, 8), *numbers]

    more = ["std. error", inference.statistic_name, "p", f"{LEVEL:.0%} from", "to"] if tested else [""]
    return _table([["", "estimate", *more], *map(cells, inference.estimates)], 1)


def _remedies(result: Result) -> list[str]:
    lines = (
        ["Remedies, already tried"]
        if result.remedies
        else ["Tried, without success", *(f"  {line}" for line in result.tried)] * bool(result.tried)
    )
    for number, remedy in enumerate(result.remedies, 1):
        warning = " This changes the model." if remedy.changes_model else ""
        lines += [
            f"  {number}. {remedy.description}. {remedy.outcome}{warning}",
            f"     newtonscope fit {shlex.join(remedy.arguments)}",
        ]
    return lines


def _table(rows: list[list[str]], left: int) -> list[str]:
    """The first `left` columns align left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(w) if i < left else cell.rjust(w)
            for i, (cell, w) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _wrapped(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, break_on_hyphens=False)
