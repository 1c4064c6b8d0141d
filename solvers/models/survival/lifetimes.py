"""What `Surv(time, event) ~ x + strata(g)` asks of a table."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.phrases import figure
from ...numerics.arrays import Array, Index, Mask
from ..parts.model import Request
from ..parts.rows import numeric_response, read_weights
from ..vector import read_part
lazy from ...formulas import Design, Expression, parse, quote, split
lazy from ...formulas.grammar import read
lazy from ...formulas.terms import set_aside
lazy from ...formulas.tokens import Columns

KEYWORDS = "time", "event"  # By which R's users may name the arguments of Surv.
STRATA = "strata takes columns, and is a term of its own: x + strata(a, b)."


class Lifetimes(NamedTuple):
    design: Design  # Its response is the time.
    formula: str  # Of the design.
    time: Array
    event: Mask  # False where the row is censored.
    weights: Array | None
    strata: Index
    labels: tuple[str, ...]  # Of the strata; none if the formula has none.
    left: str
    outcome: Expression | None  # The event, as typed.
    stratifying: tuple[str, ...]  # Columns.

    def written(self, _: str, own: str) -> str:
        """The whole formula, with the terms of that one."""
        strata = f" + strata({', '.join(map(quote, self.stratifying))})" if self.stratifying else ""
        return f"{self.left} ~ {split(own)[1].rstrip()}{strata}"


def read_lifetimes(request: Request) -> Lifetimes:
    """The design's formula has blanks for all but the time and the terms, so places in it are still right."""
    text, known = request.spec.formula, Columns(request.frame.columns)
    call = read(left, known) if (left := split(text)[0]) else None
    arguments = [part.argument() for part in call.parts] if call and call.function == "surv" else []
    in_order = all(keyword in ("", name) for (keyword, _), name in zip(arguments, KEYWORDS, strict=False))
    if not (0 < len(arguments) <= len(KEYWORDS) and in_order):
        raise InputError(
            "The left side must be Surv(time, event), where event is 1 if it was seen and 0 if the row is "
            "censored. Start times and intervals are not supported.",
            (0, len(left)),
        )
    (_, clock), *event = arguments
    outcome = None
    for _, phrase in event:
        outcome = parse(phrase.typed, known.names, offset=phrase.span[0], data_only=True)
    formula, calls = set_aside(text, known, lambda phrase: phrase.function == "strata", STRATA)
    formula = clock.typed.rjust(clock.span[1]).ljust(len(left)) + formula[len(left) :]
    stratifying = []
    for column in (part for call in calls for part in call.parts):
        if column.token.span != column.span:
            raise InputError(STRATA, column.span)
        stratifying.append(known.require(column.token.text, column.span))
    design = read_part(request, formula, also := [*stratifying, *(outcome.columns if outcome else ())])
    if request.options["family"] == "cox" and not design.has_intercept:  # The baseline hazard is one anyway.
        design = read_part(request, formula := f"{formula} + 1", also)
    selection, time = design.selection, numeric_response(design)
    weights = read_weights(request, selection)
    seen = events(outcome.numbers(selection), outcome.text, selection.rows) if outcome else np.isfinite(time)
    if not (seen if weights is None else seen & (weights > 0)).any():
        raise InputError(
            "Every row is censored, so there is nothing to fit. Check the event.", (0, len(left))
        )
    strata, labels = np.zeros(len(time), np.intp), [""]
    for names, codes in map(selection.levels, stratifying):
        present, strata = np.unique(strata * len(names) + codes, return_inverse=True)
        labels = [f"{labels[key // len(names)]}:{names[key % len(names)]}" for key in present.tolist()]
    named = tuple(label[1:] for label in labels if label)
    return Lifetimes(design, formula, time, seen, weights, strata, named, left, outcome, tuple(stratifying))


def events(values: Array, name: str, rows: Index) -> Mask:
    """As R reads them: 0 and 1, or 1 and 2, of which the higher is the event."""
    seen = 2 if values.max() == 2 and values.min() >= 1 else 1
    if (wrong := (values != seen) & (values != seen - 1)).any():
        raise InputError(
            f"The event must be 1 if it was seen and 0 if the row is censored, but {name.strip()} has "
            f"{figure(values[wrong][0])} in row {rows[wrong][0] + 1}. Write a condition, such as "
            f"{name.strip()} == {figure(values.max())}."
        )
    return np.asarray(values == seen)
