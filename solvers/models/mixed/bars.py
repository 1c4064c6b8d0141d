"""The random terms of a formula, written with bars as in lme4: (x | g), (x || g), (1 | a:b), (1 | a/b)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
lazy import pandas as pd

from ...core.errors import InputError
from ...numerics.arrays import Array, Index
lazy from ...formulas import Selection
lazy from ...formulas.grammar import read
lazy from ...formulas.layout import Category, Layout
lazy from ...formulas.terms import Factor, Product, Terms
lazy from ...formulas.tokens import Columns, tokenize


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
    known, fixed, bars = Columns(columns), formula, []
    for sign, start, middle, after, end in _places(formula):
        left, right = (
            Terms(read(formula[first:last], known, first, terms=True), known)
            for first, last in ((start + 1, middle), (after, end - 1))
        )
        span, effects, groupings, factors = (start, end), left.products, right.products, left.factors
        if not effects or not any(groupings) or any(factor.role == "offset" for factor in factors):
            raise InputError(f"{formula[start:end]} needs effects, a bar and a column, as in (1 | g).", span)
        bars += [Bar(tuple(effects), each, after == middle + 1, factors, span) for each in groupings if each]
        fixed = fixed[:sign] + ("1" if sign == start else " ").ljust(end - sign) + fixed[end:]
    if not bars:
        raise InputError(
            "A mixed model needs a random term, as in y ~ x + (1 | group). Add one, or choose a regression.",
            (0, len(formula)),
        )
    return fixed.rstrip(), bars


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


def _places(formula: str) -> Iterator[tuple[int, int, int, int, int]]:
    """Of each random term: its plus sign if any, its start, the start and end of its bar, and its end."""
    tokens, opened = tokenize(formula), list[int]()
    for place, token in enumerate(tokens):
        if token.kind == "(":
            opened.append(place)
        elif token.kind == ")":
            opened.pop()
        elif token.kind == "|" and not any(tokens[each - 1].kind == "function" for each in opened):
            depths = np.cumsum([(each.kind == "(") - (each.kind == ")") for each in tokens[place:]])
            first, last = (opened or [0])[0], place + int(np.argmax(depths < 0))
            before, after = tokens[first - 1], tokens[last + 1]
            if len(opened) != 1 or before.kind not in ("+", "~") or after.kind not in ("+", "-", "end"):
                raise InputError(
                    "A random term stands in brackets of its own, and is added: y ~ x + (1 | g).", token.span
                )
            sign = before if before.kind == "+" else tokens[first]
            yield sign.start, tokens[first].start, token.start, token.end, tokens[last].end
