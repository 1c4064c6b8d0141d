"""What one click does to the document: groups, a range of x, a comparison, one level of a plate.

Four things that the spec cannot say are kept in the view: `group`, the column that parameters may go by even
while all are shared; `range`, the condition that a drag wrote; `rival`, the spec of a run to compare with;
and `plate`, the way back from one level to them all.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

lazy from pandas import DataFrame

import solvers
from solvers import InputError, Problem, Spec
from solvers.core.spec import number
from solvers.formulas import quantity, where

from ..document import Document

MOST_TOGETHER = 12  # Levels that are fitted as one model at first. More get a fit each.
LOOKED_AT = 20_000


def _with(document: Document, spec: Spec, **notes: Any) -> Document:
    view = {key: kept for key, kept in {**document.view, **notes}.items() if kept}
    return replace(document, spec=spec, view=view)


def _columns(document: Document) -> list[str]:
    return list(document.table.summary) if document.table else []


# Groups


def grouping_columns(document: Document) -> dict[str, int]:
    """Those whose values repeat, with the number of their levels. Columns of words come first."""
    if document.table is None:
        return {}
    sample, about = document.table.frame.iloc[:LOOKED_AT], document.table.summary
    names = sorted(about, key=lambda name: about[name].kind != "category")[:200]
    counts = {name: int(sample[name].nunique()) for name in names if not about[name].fault}
    return {name: count for name, count in counts.items() if 2 <= count <= len(sample) / 3}


def parameters(document: Document) -> dict[str, str]:
    """Those that may be shared or separate, each with the column that it goes by."""
    model = solvers.MODELS.get(document.spec.model)
    can = model and model.typed and model.needs_data
    return solvers.groupings(document.spec.formula, _columns(document)) if can else {}


def group(document: Document) -> str:
    if whole := plate(document):
        return whole.by
    noted = document.view.get("group")
    return next(filter(None, parameters(document).values()), noted if noted in _columns(document) else "")


def grouped(document: Document, column: str, apart: bool) -> Document:
    """With every parameter separate, in one model or, if `apart`, in a fit for each level."""
    spec, before = plate(document) or document.spec, parameters(document)
    apart = apart or not before
    formula = spec.formula
    for name in before:
        formula = solvers.regrouped(formula, _columns(document), name, "" if apart else column)
    spec = replace(spec, formula=formula, by=column if apart else "", against="")
    return _with(document, spec, group=column, plate=None)


def by_stacked_group(document: Document) -> Document:
    """Columns that stood side by side under different names are evidently groups."""
    table = document.table
    if not (table and table.reading.stack and parameters(document)):
        return document
    count = table.frame[column := str(table.frame.columns[-2])].nunique()
    return grouped(document, column, count > MOST_TOGETHER) if count > 1 else document


def _toggled(document: Document, name: str) -> str:
    column = "" if parameters(document)[name] else group(document)
    return solvers.regrouped(document.spec.formula, _columns(document), name, column)


def toggling(document: Document, name: str) -> Document:
    """Shared if it was separate, and the reverse. A test that is on show is made again."""
    asked, formula = tested(document), _toggled(document, name)
    after = _with(document, replace(document.spec, formula=formula), group=group(document))
    return testing(after, asked) if asked else after


def with_curve(document: Document, curve: Spec) -> Document:
    """Another curve, on the same rows and groups."""
    old = document.spec
    options = {name: value for name, value in old.options.items() if name in ("weights", "errors")}
    spec = replace(curve, options=options, exclude=old.exclude, where=old.where, by=old.by)
    if same_model := old.model == curve.model:
        spec = replace(spec, method=old.method, robust=old.robust, predict=old.predict, invert=old.invert)
    after, column = replace(document, spec=spec), group(document)
    if column:
        return after if plate(document) else grouped(after, column, apart=False)
    return after if same_model else by_stacked_group(after)


# Comparisons


def testing(document: Document, name: str) -> Document:
    """Against the same model but for whether that parameter is shared."""
    return _with(document, replace(document.spec, against=_toggled(document, name)), rival=None)


def tested(document: Document) -> str:
    against = document.spec.against
    names = parameters(document) if against else ()
    return next((name for name in names if _toggled(document, name) == against), "")


def comparing(document: Document, other: Spec | None) -> Document:
    return _with(document, replace(document.spec, against=""), rival=other and other.to_dict())


def rival(document: Document) -> Spec | None:
    """On the rows that are fitted now, since only then can the two be compared."""
    if not (stored := document.view.get("rival")):
        return None
    other, spec = Spec.from_dict(stored), document.spec
    return replace(other, exclude=spec.exclude, where=spec.where, by="", against="", predict={}, invert={})


# Rows


def ranged(document: Document, condition: str) -> Document:
    """The condition is added to the filter, in place of the one that the last drag wrote."""
    kept = unranged(document).spec.where
    kept = f"({kept})" if "|" in kept and kept == document.spec.where else kept
    where = f"{kept} & {condition}".removeprefix(" & ")
    return _with(document, replace(document.spec, where=where), range=condition)


def unranged(document: Document) -> Document:
    where = f" & {document.spec.where}".removesuffix(f" & {document.view.get('range')}").removeprefix(" & ")
    return _with(document, replace(document.spec, where=where), range=None)


# A fit for each level


def plate(document: Document) -> Spec | None:
    """The spec of all the levels, also while one is open. Of what is changed there, only exclusions count."""
    spec = document.spec
    match document.view.get("plate"):
        case {"spec": dict(whole), "level": str(level)} if level in spec.where and not spec.by:
            with suppress(InputError):
                return replace(Spec.from_dict(whole), exclude=spec.exclude)
    return spec if spec.by else None


def opening(document: Document, level: Spec) -> Document:
    return _with(document, level, plate={"spec": document.spec.to_dict(), "level": level.where}, range=None)


def closing(document: Document) -> Document:
    return _with(document, plate(document) or document.spec, plate=None, range=None)


# New rows


def typed_rows(text: str, column: str, document: Document, problem: Problem) -> dict[str, list[Any]]:
    """Numbers for that column, as typed or pasted, once for each group.

    A prediction holds any other column of numbers at its median.
    """
    values = [number(word, "Each value") for word in re.split(r"[,;]?\s+|;", text.strip(" ,;\n")) if word]
    forecast, frame = problem.report.prediction(), document.frame
    if not (values and forecast and frame is not None and problem.rows is not None):
        return {}
    fitted = frame.iloc[problem.rows]
    groups = fitted[list(forecast.categories)].drop_duplicates()
    rows = {str(name): cells.repeat(len(values)).tolist() for name, cells in groups.items()}
    values *= len(groups) if rows else 1
    held = [name for name in forecast.numbers if column in forecast.numbers and name != column]
    return rows | {column: values} | {name: [fitted[name].median()] * len(values) for name in held}


def rows_without(column: str, document: Document, problem: Problem) -> DataFrame:
    """Those that have a reading but no x, which is how a lab lists its unknowns under its standards."""
    frame, forecast = document.frame, problem.report.forecast
    assert frame is not None and forecast is not None
    readings = list(quantity(forecast.response, frame.columns).columns)
    blank = frame[column].isna() & frame[readings].notna().all(axis=1)
    if blank.any() and (condition := unranged(document).spec.where.strip()):
        blank &= where(condition, frame)
    if not blank.any():
        raise InputError(f"No row has a response but no {column}. Type the responses instead.")
    return frame[blank].dropna(axis=1, how="all")
