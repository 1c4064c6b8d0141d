"""From an R-style formula and a table to a response and a design matrix."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
lazy from pandas import DataFrame

from ..core.errors import InputError
from ..numerics.arrays import Array
from .grammar import read
from .layout import Category, Layout, Term, is_category
from .selection import Selection, holds_numbers
from .terms import Factor, Terms, columns_of, factor_of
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

    def on(self, frame: DataFrame) -> Design:
        """The same columns for new rows, with no response. `selection.rows` are those that lack no value."""
        layout, new = self.layout, self.selection.on(frame, self.layout.columns)
        matrix, offset = layout.matrix(new), layout.offset(new)
        return replace(self, matrix=matrix, offset=offset, response=None, selection=new, notices=new.notices)


def design(
    formula: str,
    frame: DataFrame,
    *,
    also: Iterable[str] = (),
    exclude: Iterable[int] = (),
    intercept: bool = True,
    response: bool = True,
) -> Design:
    """`also` names further columns that the model uses. Without `intercept`, every term must be numeric."""
    left, terms, selection = _read(formula, frame, also, exclude, response, numeric=not intercept)
    layout = Layout(terms.products, terms.factors, selection, numeric=not intercept)
    outcome = _response(split(formula)[0].strip(), left, selection) if left else None
    matrix, offset = layout.matrix(selection, checked=True), layout.offset(selection)
    notices = selection.notices + terms.notices
    return Design(
        layout.names, matrix, layout.terms, () in layout.products, offset, outcome, selection, notices, layout
    )


def sole_category(
    formula: str, frame: DataFrame, also: Iterable[str] = (), exclude: Iterable[int] = ()
) -> tuple[Category, Selection]:
    """The one column in `~ color`, and the rows used."""
    _, terms, selection = _read(formula, frame, also, exclude, response=False, numeric=False)
    if len(factors := [factor for term in terms.products for factor in term]) != 1:
        raise InputError("This model takes exactly one column, as in ~ color.", (0, len(formula)))
    return Category.of(factors[0], selection, MAX_PARAMETERS), selection


def _read(
    formula: str, frame: DataFrame, also: Iterable[str], exclude: Iterable[int], response: bool, numeric: bool
) -> tuple[list[Factor], Terms, Selection]:
    (left_text, right_text, offset), known = split(formula), Columns(frame.columns)
    if response and not left_text:
        message = "The formula needs a response, then '~', then its terms, as in y ~ x."
        raise InputError(message, (0, len(formula)))
    if left_text and not response:
        raise InputError(f"This model has no response. Write ~ {right_text}", (0, len(left_text)))
    left = _left_side(left_text, known) if left_text else []
    reserved, skipped = [*columns_of(left), *map(known.require, also)], list[str]()

    def dot() -> list[str]:
        columns = ((str(name), x) for name, x in frame.items() if str(name) not in reserved)
        skipped[:] = [name for name, column in columns if not holds_numbers(column)] if numeric else []
        return [name for name in known.names if name not in reserved and name not in skipped]

    terms = Terms(read(right_text, known, offset, terms=True), known, dot)
    if skipped:
        terms.notices.append(f"'.' leaves out the columns that are not numbers: {', '.join(skipped)}.")
    own = left[0].column if len(left) == 1 else None
    for factor in terms.factors:
        if own is not None and (factor.column, factor.role) == (own, "value") and (factor,) in terms.products:
            message = f"{factor.name} is the response, so it cannot also be a term. Remove it."
            raise InputError(message, factor.span)
    return left, terms, Selection(frame, [*reserved, *terms.columns], exclude)


def _left_side(text: str, columns: Columns) -> list[Factor]:
    """One factor, or the two in cbind."""
    phrase = read(text, columns)
    if phrase.function == "cbind" and len(phrase.parts) != 2:
        raise InputError("cbind takes two columns: cbind(successes, failures).", phrase.span)
    return [factor_of(side, columns) for side in (phrase.parts if phrase.function == "cbind" else [phrase])]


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
