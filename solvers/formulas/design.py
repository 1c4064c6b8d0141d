"""From an R-style formula and a table to a response and a design matrix."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import InputError
from ..numerics.arrays import Array, Index
from .selection import Selection, is_numeric, number_levels, select
from .terms import Block, Factor, Product, TermReader, coding
from .tokens import MAX_PARAMETERS, Columns, split

if TYPE_CHECKING:
    import pandas as pd

Levels = tuple[tuple[str, ...], Index]


@dataclass(frozen=True)
class Term:
    name: str
    columns: tuple[str, ...]  # of the data
    indices: tuple[int, ...]  # of its coefficients
    categorical: bool


@dataclass(frozen=True)
class Response:
    name: str
    values: Array  # (n,), or (n, 2) for cbind; positions in `levels` for a category
    levels: tuple[str, ...] | None


@dataclass(frozen=True)
class Design:
    names: tuple[str, ...]
    matrix: Array  # (n, p) in Fortran order, and the caller's to change
    terms: tuple[Term, ...]  # Intercept first, if there is one
    has_intercept: bool
    offset: Array | None
    response: Response | None
    selection: Selection
    notices: list[str]  # the selection's included


def design(
    formula: str,
    frame: pd.DataFrame,
    *,
    also: Iterable[str] = (),
    exclude: Iterable[int] = (),
    intercept: bool = True,
    response: bool = True,
) -> Design:
    """`also` names further columns that the model uses. Without `intercept`, every term must be numeric."""
    left, terms, selection, notices = _read(formula, frame, also, exclude, response, numeric=not intercept)
    offsets = [term for term in terms if any(factor.role == "offset" for factor in term)]
    for term in offsets:
        if len(term) > 1 or not intercept:
            raise InputError(
                f"{_name(term)} is not possible: an offset is a regression term of its own.", _span(term)
            )
    terms = [term for term in terms if term not in offsets and (term or intercept)]
    if not terms:
        raise InputError("The formula leaves nothing to estimate. Add a term.", (0, len(formula)))
    outcome = _response(split(formula)[0].strip(), left, selection) if left else None
    categories = _categories(terms, selection, allowed=intercept)
    for term in terms:  # A term with its margins has a coefficient for each combination of levels.
        _check_size({term: math.prod(len(categories[x][0]) for x in term if x in categories)}, categories)
    blocks = dict(zip(terms, coding(terms, set(categories)), strict=True))
    sizes = {term: sum(_width(block, categories) for block in blocks[term]) for term in terms}
    _check_size(sizes, categories)

    matrix = np.zeros((len(selection.rows), sum(sizes.values())), order="F")
    names: list[str] = []
    described = []
    for term in terms:
        indices = tuple(range(len(names), len(names) + sizes[term]))
        for block in blocks[term]:
            _fill(matrix[:, len(names) :], block, categories, selection)
            names += _coefficients(block, categories)
        described.append(Term(_name(term), _columns(term), indices, any(x in categories for x in term)))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Two coefficients would be named {repeated[0]}. Rename that column, or wrap it in I()."
        )
    offset = np.sum([_values(term[0], selection) for term in offsets], axis=0) if offsets else None
    notices = selection.notices + notices
    return Design(tuple(names), matrix, tuple(described), () in terms, offset, outcome, selection, notices)


def levels(
    formula: str, frame: pd.DataFrame, *, also: Iterable[str] = (), exclude: Iterable[int] = ()
) -> tuple[tuple[str, ...], Index, Selection]:
    """The levels of the one column in `~ color`, each row's position among them, and the rows used."""
    _, terms, selection, _ = _read(formula, frame, also, exclude, response=False, numeric=False)
    factors = [factor for term in terms for factor in term]
    if len(factors) != 1:
        raise InputError("This model takes exactly one column, as in ~ color.", (0, len(formula)))
    found = _levels(factors[0], selection)
    _check_size({(factors[0],): len(found[0])}, {factors[0]: found})
    return *found, selection


def without(formula: str, term_name: str, columns: Iterable[str]) -> str:
    """The formula with one term removed."""
    left, right, offset = split(formula)
    known = Columns(columns)
    reader = TermReader(right, offset, known, lambda: list(known.names))
    terms = reader.terms()
    gone = [term for term in terms if _name(term) == term_name]
    if not gone:
        raise InputError(f"The formula has no term {term_name}.")
    if any(token.kind == "." for token in reader.tokens):
        return f"{formula.rstrip()} - {_source(gone[0]) or 1}"
    kept = [term for term in terms if term not in gone]
    right = " + ".join(_source(term) for term in sorted(kept, key=lambda x: len(x) > 1) if term) or "1"
    return f"{left} ~ {right}{'' if () in kept else ' - 1'}".strip()


def _read(
    formula: str,
    frame: pd.DataFrame,
    also: Iterable[str],
    exclude: Iterable[int],
    response: bool,
    numeric: bool,
) -> tuple[list[Factor], list[Product], Selection, list[str]]:
    left_text, right_text, offset = split(formula)
    if response and not left_text:
        raise InputError(
            "The formula needs a response, then '~', then its terms, as in y ~ x.", (0, len(formula))
        )
    if left_text and not response:
        raise InputError(f"This model has no response. Write ~ {right_text}", (0, len(left_text)))
    labels = frame.columns.tolist()
    known = Columns(labels)
    left = TermReader(left_text, 0, known).response() if left_text else []
    reserved = [*_columns(left), *map(known.require, also)]

    def dot() -> list[str]:
        others = [name for name in map(str, labels) if name not in reserved]
        faults = frame.attrs.get("faults", {})
        kinds = [dtype.kind for dtype in frame.dtypes.values] if numeric else []
        skipped = [
            name
            for place, kind in enumerate(kinds)
            if kind not in "fiub" and (name := str(labels[place])) in others and name not in faults
            if not is_numeric(frame.iloc[:, place])
        ]
        if skipped:
            reader.notices.append(f"'.' leaves out the columns that are not numbers: {', '.join(skipped)}.")
        return [name for name in others if name not in skipped]

    reader = TermReader(right_text, offset, known, dot)
    terms = reader.terms()
    for term in terms:
        if (
            len(left) == len(term) == 1
            and term[0].role == "value"
            and term[0].column == (left[0].column or 0)
        ):
            raise InputError(
                f"{term[0].name} is the response, so it cannot also be a term. Remove it.", _span(term)
            )
    used = [*reserved, *(column for term in terms for column in _columns(term))]
    return left, terms, select(frame, dict.fromkeys(used), exclude), reader.notices


def _response(name: str, factors: list[Factor], selection: Selection) -> Response:
    if len(factors) == 2:
        return Response(name, np.column_stack([_values(factor, selection) for factor in factors]), None)
    (factor,) = factors
    if not factor.expression.columns:
        raise InputError(f"The response {name} uses no column. Name one before '~'.", factor.span)
    if not _is_category(factor, selection):
        return Response(factor.name, _values(factor, selection), None)
    names, codes = _levels(factor, selection)
    return Response(factor.name, codes.astype(float), names)


def _is_category(factor: Factor, selection: Selection) -> bool:
    return factor.role == "category" or (factor.column is not None and selection.is_text(factor.column))


def _categories(terms: list[Product], selection: Selection, *, allowed: bool) -> dict[Factor, Levels]:
    categories = {}
    for factor in dict.fromkeys(factor for term in terms for factor in term):
        if not _is_category(factor, selection):
            continue
        if not allowed:
            raise InputError(
                f"{factor.name} holds categories, but this model needs numbers. Remove it.", factor.span
            )
        names, _ = categories[factor] = _levels(factor, selection)
        if len(names) == 1:
            raise InputError(
                f"{factor.name} has only one level, '{names[0]}', in the rows used, so there is nothing to "
                "compare it with. Remove it from the formula.",
                factor.span,
            )
    return categories


def _levels(factor: Factor, selection: Selection) -> Levels:
    return (
        number_levels(_values(factor, selection))
        if factor.column is None
        else selection.levels(factor.column)
    )


def _values(factor: Factor, selection: Selection) -> Array:
    if factor.column is not None:
        return selection.numbers(factor.column)
    evaluator = factor.expression.bind({name: selection.numbers(name) for name in factor.expression.columns})
    values = np.broadcast_to(evaluator(np.empty((1, 0))).value[0], selection.rows.shape)
    if not np.isfinite(values).all() and (fault := evaluator.fault(np.empty(0))):
        rows = selection.rows[fault.rows] if len(fault.rows) else selection.rows
        more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        raise InputError(
            f"{factor.name} is not finite in row {rows[0] + 1}{more}: "
            f"{'it' if fault.term == factor.source else fault.term} {fault.reason}. "
            "Change the term, or leave out such rows.",
            factor.span,
        )
    return values


def _check_size(sizes: dict[Product, int], categories: dict[Factor, Levels]) -> None:
    if (total := sum(sizes.values())) <= MAX_PARAMETERS:
        return
    problem = f"The model needs at least {total:,} parameters; the limit is {MAX_PARAMETERS}."
    widest = max(sizes, key=sizes.__getitem__)
    counts = [f"{x.name} has {len(categories[x][0]):,} levels" for x in widest if x in categories]
    if counts:
        raise InputError(
            f"{problem} {', '.join(counts)}: remove {_name(widest)} or merge levels.", _span(widest)
        )
    raise InputError(f"{problem} Use fewer terms.")


def _width(block: Block, categories: dict[Factor, Levels]) -> int:
    return math.prod(
        len(categories[factor][0]) - reduced for factor, reduced in block if factor in categories
    )


def _coefficients(block: Block, categories: dict[Factor, Levels]) -> list[str]:
    """The names of a block's columns, in which the first factor's level changes fastest."""
    parts = [
        [f"{factor.name}[{'T.' * reduced}{level}]" for level in categories[factor][0][reduced:]]
        if factor in categories
        else [factor.name]
        for factor, reduced in block
    ]
    return [":".join(reversed(names)) or "Intercept" for names in product(*reversed(parts))]


def _fill(matrix: Array, block: Block, categories: dict[Factor, Levels], selection: Selection) -> None:
    """Writes a block into the first columns of a matrix of zeros. Each row has at most one entry."""
    numeric = [_values(factor, selection) for factor, _ in block if factor not in categories]
    values = numeric[0] if numeric else np.broadcast_to(1.0, len(matrix))
    if len(numeric) > 1:
        with np.errstate(all="ignore"):
            values = np.prod(numeric, axis=0)
        if not (finite := np.isfinite(values)).all():
            term, row = tuple(factor for factor, _ in block), selection.rows[finite.argmin()] + 1
            raise InputError(f"{_name(term)} overflows in row {row}. Rescale its columns.", _span(term))
    if len(numeric) == len(block):
        matrix[:, 0] = values
        return
    column, present, stride = np.zeros(len(matrix), np.intp), np.ones(len(matrix), bool), 1
    for factor, reduced in block:
        if factor in categories:
            names, codes = categories[factor]
            column += stride * (codes - reduced)
            present &= codes >= reduced
            stride *= len(names) - reduced
    matrix[:, :stride].fill(0)  # Touching new memory here releases the GIL; the scatter below may not.
    rows = np.flatnonzero(present)
    matrix[rows, column[rows]] = values[rows]


def _columns(factors: Iterable[Factor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for factor in factors for column in factor.expression.columns))


def _name(term: Product) -> str:
    return ":".join(factor.name for factor in term) or "Intercept"


def _source(term: Product) -> str:
    return ":".join(factor.source for factor in term)


def _span(term: Product) -> tuple[int, int]:
    return term[-1].span
