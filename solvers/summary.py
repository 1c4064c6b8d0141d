"""The parts of a result as text for a terminal."""

import math
import shlex
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from .core.answers import Comparison, Inverted, Prediction, level_columns
from .core.findings import Check, Remedy
from .core.phrases import figure, to_error
from .inference import LEVEL, Estimate, Inference

WIDTH = 100


def joined(*sections: list[str]) -> str:
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in sections)))


def checks(made: list[Check]) -> list[str]:
    return ["Checks", *_table([["  pass" if c.passed else "  FAIL", c.name, c.detail] for c in made], 3)]


def estimates(inference: Inference) -> list[str]:
    tested = not inference.withheld

    def cells(row: Estimate) -> list[str]:
        if row.interval is None or row.std_error is None:
            return [row.name, figure(row.value, 8), row.note, *[""] * 4 * tested]
        numbers = (
            figure(row.std_error),
            "" if row.statistic is None else figure(row.statistic),
            "" if row.p_value is None else figure(row.p_value, 3),
            *_ends(row.interval, row.std_error),
        )
        return [row.name, figure(row.value, 8), *numbers]

    more = ["std. error", inference.statistic_name, "p", f"{LEVEL:.0%} from", "to"] if tested else [""]
    return _table([["", "estimate", *more], *map(cells, inference.table)], 1)


def answers(
    predictions: list[Prediction] | None, inverted: list[Inverted] | None, comparison: Comparison | None
) -> Iterator[list[str]]:
    interval = [f"{LEVEL:.0%} from", "to"]
    if predictions:
        levels = level_columns(predictions)
        rows = [
            [
                str(number),
                *(_rounded(p.chances.get(name), None) for name in p.chances or list(levels)[1:]),
                *([p.level or ""] if levels else []),
                *(_rounded(value, p.std_error) for value in (p.estimate, p.std_error)),
                *_ends(p.interval, p.std_error),
                *_ends(p.prediction_interval, p.std_error),
            ]
            for number, p in enumerate(predictions, 1)
        ]
        yield [
            "Predictions",
            *_table(
                [["row", *levels, "estimate", "std. error", *interval, "one new value from", "to"], *rows], 1
            ),
        ]
    if inverted:
        rows = [
            [
                _rounded(x.response, None),
                "out of range" if x.estimate is None else figure(x.estimate),
                *_ends(x.interval, None),
            ]
            for x in inverted
        ]
        yield ["Read off the curve", *_table([["response", "estimate", *interval], *rows], 0)]
    if comparison:
        yield [wrapped(f"Against {comparison.other.run.spec.formula}"), wrapped(comparison.conclusion)]


def levels(groups: Mapping[str, Any]) -> Iterator[list[str]]:
    """A row for each level, and then whatever more there is to say of each."""
    names = list(dict.fromkeys(name for level in groups.values() for name in level.estimates))

    def cell(level: Any, name: str) -> str:
        error = (level.std_errors or {}).get(name)
        return _rounded(level.estimates.get(name), error) + (f" ± {_rounded(error, error)}" if error else "")

    rows = ([label, level.verdict, *(cell(level, name) for name in names)] for label, level in groups.items())
    yield _table([["", "verdict", *names], *rows], 2)
    for label, level in groups.items():
        if trouble := level.caution if level.verdict == "converged" else level.message:
            yield [wrapped(f"{label}: {trouble}")]
        for title, *lines in answers(level.predictions, level.inverted, level.comparison):
            yield [f"{label}: {title}", *lines]


def _rounded(value: float | None, error: float | None) -> str:
    return "" if value is None else to_error(value, error, 3) if error else figure(value)


def _ends(interval: tuple[float, float] | None, error: float | None) -> list[str]:
    return (
        [_rounded(end, error) if math.isfinite(end) else "open" for end in interval] if interval else ["", ""]
    )


def remedies(worked: list[Remedy], tried: list[str]) -> list[str]:
    lines = (
        ["Remedies, already tried"]
        if worked
        else ["Tried, without success", *(f"  {line}" for line in tried)] * bool(tried)
    )
    for number, remedy in enumerate(worked, 1):
        warning = " This changes the model." if remedy.changes_model else ""
        lines += [f"  {number}. {remedy.description}. {remedy.outcome}{warning}", f"     {how(remedy)}"]
    return lines


def how(remedy: Remedy) -> str:
    keywords = ", ".join(f"{name}={value!r}" for name, value in remedy.keywords.items())
    return f"Call it with {keywords}" if keywords else f"newtonscope fit {shlex.join(remedy.arguments)}"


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


def wrapped(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, break_on_hyphens=False)
