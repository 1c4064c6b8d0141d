"""A first look at a table, from which models propose their formulas."""

import re
from collections import defaultdict
lazy from collections.abc import Hashable

import numpy as np
lazy from pandas import DataFrame, Series

from .model import Columns
lazy from ...formulas import fault_of, mentions, quote

LOOKED_AT = 5_000
MOST_LEVELS = 12
RESPONSE_NAME = re.compile(
    r"^y$|response|outcome|target|result|effect|signal|^rate$|count|event", re.IGNORECASE
)
LABEL_NAME = re.compile(r"(^|[ _.])(id|index|row)$", re.IGNORECASE)
LAYOUT_NAME = re.compile(r"(plate|batch|block|run|well|rep|replicate)[ _.]?(no\.?|number)?", re.IGNORECASE)
UNIT_NAME = re.compile(r"subject|patient|participant|person|animal|tree|herd|school|site", re.IGNORECASE)
DOSE_NAME = re.compile(r"(?<![a-z])(dos[eia]|[ck]on[cz])", re.IGNORECASE)
DILUTIONS, DILUTION_RANGE = 5, 60  # The least number of doses, and ratio of highest to lowest, for a curve.
GROUPS, MANY = 5, 8  # Levels that make a column a grouping, and predictors that are worth selecting among.
MOST_GRADES = 7  # Whole numbers from 1 to this may be ratings.
ANSWERS = ({"yes", "no"}, {"true", "false"})


def survey(frame: DataFrame | None) -> Columns:
    if frame is None:
        return Columns()
    kinds, sample = defaultdict[str, list[str]](list), frame.iloc[:: max(1, len(frame) // LOOKED_AT)]

    def promise(item: tuple[Hashable, Series]) -> tuple[bool, bool, bool]:
        """As a response: by its name, as a yes or no that leads the table, or as no planned setting."""
        name, column = item
        leads = name == frame.columns[0] and {str(cell).lower() for cell in column.dropna()} in ANSWERS
        repeats = column.value_counts()
        planned = column.dtype.kind in "fiu" and len(repeats) > 2 and 1 < repeats.min() == repeats.max()
        return bool(RESPONSE_NAME.search(str(name))), leads, not planned

    for name, column in sorted(sample.items(), key=promise):
        present = column.dropna()
        distinct = present.nunique()
        unit = UNIT_NAME.fullmatch(str(name)) or LABEL_NAME.search(str(name))
        if unit and GROUPS <= distinct <= len(present) / 2:
            kinds["groups"].append(quote(str(name)))
            continue
        if distinct < 2 or LABEL_NAME.search(str(name)) or fault_of(column):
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
        if LAYOUT_NAME.fullmatch(str(name)):  # It says where a value was measured, so it is no response.
            holds |= {"numbers": False, "binary": False, "counts": False}
        for kind in filter(holds.__getitem__, holds):
            kinds[kind].append(quote(str(name)))
    return Columns(**{kind: tuple(names) for kind, names in kinds.items()})


def fitting_models(frame: DataFrame) -> list[str]:
    """The models that the likeliest response and the table's shape call for, plainest first."""
    columns, sample = survey(frame), frame.iloc[:: max(1, len(frame) // LOOKED_AT)]
    if not columns.usable:
        return []
    cells = {quote(str(name)): column.dropna() for name, column in sample.items()}
    response, predictors = columns.usable[-1], len(columns.usable) - 1
    y, measured = cells[response], columns.measured
    graded, grouping = response in measured, columns.groups + columns.categories
    counts = response in columns.counts and y.min() <= 1  # Large whole numbers are mostly measurements.
    grades = response in columns.counts and y.min() > 0 and y.max() <= MOST_GRADES
    suits = {
        "survival": True,  # It proposes nothing unless there are times and events.
        "logistic": predictors and response in columns.binary,
        "multinomial": response in columns.categories and response not in columns.binary,
        "ordinal": predictors and grades,
        "poisson": predictors and counts,
        "negative-binomial": predictors and counts and y.var() > 1.5 * y.mean(),
        "zero-inflated": predictors and counts and (y == 0).mean() > 0.1 + np.exp(-y.mean()),
        "linear": predictors and graded and not counts,
        "nonlinear": (graded and len(measured) == 2 and not counts) or dose_response(frame),
        "mixed": graded and not counts and any(cells[x].nunique() >= GROUPS for x in grouping),
        "lasso": graded and predictors >= MANY,
        "pca": len(measured) >= MANY / 2 and not RESPONSE_NAME.search(response),
        "likelihood": graded and not predictors,
        "mixture": graded and not predictors,
    }
    return [name for name, suited in suits.items() if suited]


def dose_response(frame: DataFrame) -> str | None:
    """`response ~ dose`, if the table is a dilution series with one evident reading."""
    columns = survey(frame)
    for name in frame.columns:
        if not DOSE_NAME.search(str(name)) or (dose := quote(str(name))) not in columns.numbers:
            continue
        doses = np.unique(frame[name].iloc[:LOOKED_AT].dropna().to_numpy(float))
        given = doses[doses > 0]
        if doses[0] < 0 or len(given) < DILUTIONS or given[-1] < DILUTION_RANGE * given[0]:
            continue
        readings = [other for other in columns.numbers if other != dose]
        evident = len(readings) == 1 or (readings and RESPONSE_NAME.search(readings[-1]))
        if evident and readings[-1] not in columns.binary:
            return f"{readings[-1]} ~ {dose}"
    return None


def fill_template_for(frame: DataFrame | None, formula: str, template: str) -> str:
    """Keeps the formula's response and first predictor, and renames parameters that are also columns."""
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
