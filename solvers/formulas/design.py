"""From an R-style formula and a table to a response and a design matrix."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError
from ..numerics.arrays import Array, Index
from .layout import Category, Layout, Term, is_category
from .selection import Selection, fault_of, is_numeric
from .terms import Factor, Product, TermParser, columns_of, name_of
from .tokens import MAX_PARAMETERS, Columns, split


@dataclass(frozen=True)
class Response:
    name: str
    values: Array  # (n,), or (n, 2) for cbind; positions in `levels` for a category
    levels: tuple[str, ...] | None
    factors: tuple[Factor, ...] = ()  # what it was read from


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
    layout: Layout

    def on(self, frame: pd.DataFrame) -> Design:
        """The same columns for new rows, with no response. `selection.rows` are those that lack no value."""
        layout, new = self.layout, self.selection.on(frame, self.layout.columns)
        matrix, offset = layout.matrix(new), layout.offset(new)
        return replace(self, matrix=matrix, offset=offset, response=None, selection=new, notices=new.notices)


class _Reading(NamedTuple):
    left: list[Factor]
    terms: list[Product]
    parser: TermParser
    selection: Selection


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
    left, terms, parser, selection = _read(formula, frame, also, exclude, response, numeric=not intercept)
    layout = Layout(terms, parser.factors.values(), selection, numeric=not intercept)
    outcome = _response(split(formula)[0].strip(), left, selection) if left else None
    matrix, offset = layout.matrix(selection, checked=True), layout.offset(selection)
    notices = selection.notices + parser.notices
    return Design(
        layout.names, matrix, layout.terms, () in layout.products, offset, outcome, selection, notices, layout
    )


def levels(
    formula: str, frame: pd.DataFrame, *, also: Iterable[str] = (), exclude: Iterable[int] = ()
) -> tuple[tuple[str, ...], Index, Selection]:
    """The levels of the one column in `~ color`, each row's position among them, and the rows used."""
    category, selection = sole_category(formula, frame, also, exclude)
    return category.labels, category.codes(selection), selection


def sole_category(
    formula: str, frame: pd.DataFrame, also: Iterable[str], exclude: Iterable[int]
) -> tuple[Category, Selection]:
    _, terms, _, selection = _read(formula, frame, also, exclude, response=False, numeric=False)
    factors = [factor for term in terms for factor in term]
    if len(factors) != 1:
        raise InputError("This model takes exactly one column, as in ~ color.", (0, len(formula)))
    category = Category.of(factors[0], selection)
    if (count := len(category.labels)) > MAX_PARAMETERS:
        message = f"{category.name} has {count:,} levels; the limit is {MAX_PARAMETERS}. Merge levels."
        raise InputError(message, factors[0].span)
    return category, selection


def without(formula: str, term_name: str, columns: Iterable[str]) -> str:
    """The formula with one term removed."""
    left, right, offset = split(formula)
    known = Columns(columns)
    parser = TermParser(right, known, offset, lambda: list(known.names))
    terms = parser.terms()
    gone = [term for term in terms if name_of(term) == term_name]
    if not gone:
        raise InputError(f"The formula has no term {term_name}.")
    if any(token.kind == "." for token in parser.tokens):
        return f"{formula.rstrip()} - {_source(gone[0]) or 1}"
    kept = [term for term in terms if term not in gone]
    right = " + ".join(_source(term) for term in kept if term) or "1"
    return f"{left} ~ {right}{'' if () in kept else ' - 1'}".strip()


def _read(
    formula: str,
    frame: pd.DataFrame,
    also: Iterable[str],
    exclude: Iterable[int],
    response: bool,
    numeric: bool,
) -> _Reading:
    left_text, right_text, offset = split(formula)
    if response and not left_text:
        raise InputError(
            "The formula needs a response, then '~', then its terms, as in y ~ x.", (0, len(formula))
        )
    if left_text and not response:
        raise InputError(f"This model has no response. Write ~ {right_text}", (0, len(left_text)))
    labels = frame.columns.tolist()
    known = Columns(labels)
    left = TermParser(left_text, known).response() if left_text else []
    reserved = [*columns_of(left), *map(known.require, also)]

    def dot() -> list[str]:
        others = [name for name in map(str, labels) if name not in reserved]
        kinds = [dtype.kind for dtype in frame.dtypes.values] if numeric else []
        skipped = [
            name
            for place, kind in enumerate(kinds)
            if kind not in "fiub" and (name := str(labels[place])) in others
            if not (fault_of(column := frame.iloc[:, place]) or is_numeric(column))
        ]
        if skipped:
            parser.notices.append(f"'.' leaves out the columns that are not numbers: {', '.join(skipped)}.")
        return [name for name in others if name not in skipped]

    parser = TermParser(right_text, known, offset, dot)
    terms = parser.terms()
    for term in terms:
        if (
            len(left) == len(term) == 1
            and term[0].role == "value"
            and term[0].column == (left[0].column or 0)
        ):
            raise InputError(
                f"{term[0].name} is the response, so it cannot also be a term. Remove it.", term[0].span
            )
    used = [*reserved, *columns_of(factor for term in terms for factor in term)]
    return _Reading(left, terms, parser, Selection(frame, used, exclude))


def _response(name: str, factors: list[Factor], selection: Selection) -> Response:
    if len(factors) == 2:
        counts = np.column_stack([factor.expression.numbers(selection) for factor in factors])
        return Response(name, counts, None, tuple(factors))
    (factor,) = factors
    if not factor.expression.columns:
        raise InputError(f"The response {name} uses no column. Name one before '~'.", factor.span)
    if not is_category(factor, selection):
        return Response(factor.name, factor.expression.numbers(selection), None, (factor,))
    category = Category.of(factor, selection)
    name = factor.column if factor.role == "category" and factor.column else factor.name
    return Response(name, category.codes(selection).astype(float), category.labels, (factor,))


def _source(term: Product) -> str:
    return ":".join(factor.source for factor in term)
