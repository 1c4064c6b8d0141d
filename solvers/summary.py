"""The parts of a result as text for a terminal."""

import shlex
import textwrap

from .core.findings import Check, Remedy
from .core.phrases import figure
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
            *map(figure, row.interval),
        )
        return [row.name, figure(row.value, 8), *numbers]

    more = ["std. error", inference.statistic_name, "p", f"{LEVEL:.0%} from", "to"] if tested else [""]
    return _table([["", "estimate", *more], *map(cells, inference.estimates)], 1)


def remedies(worked: list[Remedy], tried: list[str]) -> list[str]:
    lines = (
        ["Remedies, already tried"]
        if worked
        else ["Tried, without success", *(f"  {line}" for line in tried)] * bool(tried)
    )
    for number, remedy in enumerate(worked, 1):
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


def wrapped(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, break_on_hyphens=False)
