"""A first look at a table, from which models propose their formulas."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from ..model import Columns

if TYPE_CHECKING:
    from pandas import DataFrame

LOOKED_AT = 5_000
MOST_LEVELS = 12
RESPONSE_NAME = re.compile(
    r"^y$|response|outcome|target|result|effect|signal|^rate$|count|event", re.IGNORECASE
)
LABEL_NAME = re.compile(r"(^|[ _.])(id|index|row)$", re.IGNORECASE)


def survey(frame: DataFrame | None) -> Columns:
    from ..formulas import quote

    kinds: dict[str, list[str]] = {
        kind: [] for kind in ("usable", "numbers", "binary", "counts", "categories")
    }
    if frame is None:
        return Columns()
    sample = frame.iloc[:: max(1, len(frame) // LOOKED_AT)]
    for name, column in sorted(sample.items(), key=lambda item: bool(RESPONSE_NAME.search(str(item[0])))):
        present = column.dropna()
        distinct = present.nunique()
        if distinct < 2 or LABEL_NAME.search(str(name)) or name in frame.attrs.get("faults", ()):
            continue
        numeric = column.dtype.kind in "fiub"
        values = present.to_numpy(float) if numeric else np.array([-1.0])
        holds = {
            "numbers": numeric,
            "binary": distinct == 2,
            "counts": bool(((values >= 0) & (values == np.round(values))).all()) and distinct > 2,
            "categories": not numeric and distinct <= min(MOST_LEVELS, len(present) / 2),
        }
        holds["usable"] = numeric or holds["categories"]
        for kind in filter(holds.__getitem__, holds):
            kinds[kind].append(quote(str(name)))
    return Columns(**{kind: tuple(names) for kind, names in kinds.items()})


def fill_template_for(frame: DataFrame | None, formula: str, template: str) -> str:
    """Keeps the formula's response and first predictor, and renames parameters that are also columns."""
    from ..formulas import mentions

    names = [] if frame is None else [str(name) for name in frame.columns]
    left, _, right = formula.rpartition("~")
    numbers = survey(frame).numbers
    y = left.strip() or next(reversed(numbers), "y")
    used = [right[a:b] for a, b, kind in mentions(right, names) if kind == "data"]
    x = next((name for name in (*used, *numbers) if name != y and name in numbers), "x")
    for a, b, kind in reversed(mentions(template, names)):
        if kind == "data" and template[a - 1] != "{":
            template = f"{template[:b]}_fit{template[b:]}"
    return template.format(x=x, y=y)
