"""The random terms of a formula, written with bars as in lme4: (x | g), (x || g), (1 | a:b), (1 | a/b)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
lazy import pandas as pd

from ...core.errors import InputError
from ...numerics.arrays import Array, Index
lazy from ...formulas import Selection
lazy from ...formulas.layout import Category, Layout
lazy from ...formulas.terms import Factor, Product, Terms, set_aside
lazy from ...formulas.tokens import Columns

OWN_BRACKETS = "A random term stands in brackets of its own, and is added: y ~ x + (1 | g)."


@dataclass(frozen=True)
class Bar:
    """Effects that differ between the levels of one grouping."""

    effects: tuple[Product, ...]  # The empty product is the intercept.
    grouping: Product
    correlated: bool
    factors: tuple[Factor, ...]  # Those of the effects, in order of appearance.
    span: tuple[int, int]

    def __str__(self) -> str:
        words = [":".join(factor.source for factor in product) for product in (*self.effects, self.grouping)]
        left = " + ".join(["1" if () in self.effects else "0", *filter(None, words[:-1])])
        return f"({left} {'|' if self.correlated else '||'} {words[-1]})"

    @property
    def group(self) -> str:
        return ":".join(factor.column or factor.name for factor in self.grouping)

    @property
    def columns(self) -> list[str]:
        return [column for factor in (*self.factors, *self.grouping) for column in factor.expression.columns]

    def layout(self, selection: Selection) -> Layout:
        return Layout(list(self.effects), self.factors, selection)


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """Effects with one covariance matrix: a whole bar, or one column of a double bar."""

    bar: Bar
    names: tuple[str, ...]
    sources: tuple[Product, ...]  # The bar's effect from which each column comes.
    values: Array  # (columns, rows)
    codes: Index  # Each row's group.

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def parameters(self) -> list[str]:
        group = self.bar.group
        pairs = [f"cor({first},{second}|{group})" for first, second in combinations(self.names, 2)]
        return [f"sd({name}|{group})" for name in self.names] + pairs


def read_bars(formula: str, columns: Iterable[str]) -> tuple[str, list[Bar]]:
    """The formula with its bars blanked out, so that places in it are still right; and the bars."""
    known, bars = Columns(columns), []
    fixed, terms = set_aside(formula, known, lambda phrase: phrase.kind == "|", OWN_BRACKETS)
    for term in terms:
        if term.kind != "(" or len((bar := term.parts[0]).parts) > 2:
            raise InputError(OWN_BRACKETS, term.token.span)
        left, right = (Terms(side, known) for side in bar.parts)
        if not left.products or not any(right.products) or any(x.role == "offset" for x in left.factors):
            raise InputError(f"{term.typed} needs effects, a bar and a column, as in (1 | g).", term.span)
        for grouping in filter(None, right.products):
            bars.append(Bar(tuple(left.products), grouping, bar.token.text == "|", left.factors, term.span))
    if not bars:
        raise InputError(
            "A mixed model needs a random term, as in y ~ x + (1 | group). Add one, or choose a regression.",
            (0, len(formula)),
        )
    return fixed, bars


def written(fixed: str, bars: Iterable[Bar]) -> str:
    return " + ".join([fixed, *map(str, bars)])


def random_terms(bars: Iterable[Bar], selection: Selection) -> list[RandomTerm]:
    """Terms on groupings that divide the rows alike share one array of codes."""
    terms: list[RandomTerm] = []
    for bar in bars:
        layout, codes = bar.layout(selection), _codes(bar, selection)
        codes = next((term.codes for term in terms if np.array_equal(term.codes, codes)), codes)
        sources = [tuple(factor for factor, _, _ in parts) for parts in layout.parts()]
        sources = [next((x for x in bar.effects if set(source) == set(x)), source) for source in sources]
        whole = RandomTerm(bar, layout.names, tuple(sources), layout.matrix(selection, checked=True).T, codes)
        taken = {name for term in terms for name in term.parameters}
        if repeated := [name for name in whole.parameters if name in taken]:
            raise InputError(
                f"{repeated[0]} is in the model twice. A term has an intercept unless it starts with 0, "
                "as in (1 | g) + (0 + x | g).",
                bar.span,
            )
        columns = zip(whole.names, sources, whole.values, strict=True)
        apart = [replace(whole, names=(name,), sources=(x,), values=row[None]) for name, x, row in columns]
        terms += [whole] if bar.correlated else apart
    return terms


def _codes(bar: Bar, selection: Selection) -> Index:
    codes = np.zeros(len(selection.rows), np.intp)
    for factor in bar.grouping:
        category = Category.of(factor, selection)
        codes = pd.factorize(codes * len(category.labels) + category.codes(selection))[0]
    if not codes.any():
        raise InputError(
            f"{bar.group} has only one level in the rows used, so nothing can vary between its levels. "
            f"Remove {bar}.",
            bar.span,
        )
    return codes
