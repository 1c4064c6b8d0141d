"""How terms become the columns of a matrix: fixed by the rows fitted, and the same for any new rows."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product, starmap

import numpy as np

from ..core.errors import InputError
from ..numerics.arrays import Array, Index
from ..numerics.passes import together
from .expression import Expression
from .selection import Selection, check_scale, number_levels, position
from .syntax import Node, chained
from .terms import Factor, Product, columns_of, name_of
from .tokens import MAX_PARAMETERS, some_of

LONG = 100_000  # Rows, from which the cores share the columns.
Block = tuple[tuple[Factor, bool], ...]  # Factors, each with whether it leaves out its baseline level.
Part = tuple[Factor, bool, int]  # The same, and the place of one of its levels.


@dataclass(frozen=True)
class Term:
    name: str
    columns: tuple[str, ...]  # of the data
    indices: tuple[int, ...]  # of its coefficients
    categorical: bool


@dataclass(frozen=True)
class Category:
    name: str
    key: Expression  # of the columns; its value tells a row's level
    labels: tuple[str, ...]  # the baseline first
    values: Array  # of the key, at each level
    logical: bool = False  # a condition, or a column of true and false

    @classmethod
    def of(cls, factor: Factor, selection: Selection, most: float = math.inf) -> Category:
        if factor.column is None:
            key = factor.expression.resolved(selection)
            labels, codes = number_levels(key.values(selection))
        else:
            key, (labels, codes) = factor.expression, selection.levels(factor.column)
        if len(labels) > most:
            message = f"{factor.name} has {len(labels):,} levels; the limit is {most}. Merge levels."
            raise InputError(message, factor.span)
        values = np.empty(len(labels))
        values[codes] = key.values(selection)
        if unlisted := [label for label in labels if factor.order and label not in factor.order]:
            raise InputError(f"{factor.name} does not list the level '{unlisted[0]}'. Add it.", factor.span)
        order = [labels.index(x) for x in factor.order if x in labels] or list(range(len(labels)))
        if factor.baseline is not None:
            first = position(key.typed(key.tree), labels, factor.baseline, factor.span)
            order.sort(key=lambda place: place != first)
        return cls(factor.name, key, tuple(labels[place] for place in order), values[order])

    def codes(self, selection: Selection) -> Index:
        """Each row's place among the levels."""
        keys, order = self.key.values(selection), self.values.argsort()
        codes: Index = order[np.searchsorted(self.values[order], keys).clip(max=len(order) - 1)]
        if (unseen := self.values[codes] != keys).any():
            raise InputError(
                f"Row {selection.rows[unseen.argmax()] + 1} has a level of {self.name} that was not fitted. "
                f"The fitted levels are {some_of(self.labels)}."
            )
        return codes

    def indicator(self, place: int) -> Node:
        tree = self.key.tree
        level = Node("number", tree.span, value=float(self.values[place]))
        if tree.kind == "column":
            level = replace(level, kind="text", name=self.labels[place])
        return Node("compare", tree.span, (tree, level), ("==",))


def is_category(factor: Factor, selection: Selection) -> bool:
    return factor.role == "category" or (factor.column is not None and selection.is_text(factor.column))


class Layout:
    """`factors` are those of the terms, and perhaps others, in order of appearance.

    With `numeric` there is no intercept, and categories are refused.
    """

    def __init__(
        self, terms: list[Product], factors: Iterable[Factor], selection: Selection, *, numeric: bool = False
    ) -> None:
        offsets = [term for term in terms if any(factor.role == "offset" for factor in term)]
        if wrong := [term for term in offsets if len(term) > 1 or numeric]:
            message = f"{name_of(wrong[0])} is not possible: an offset is a regression term of its own."
            raise InputError(message, wrong[0][-1].span)
        self.offsets = [term[0].expression.resolved(selection) for term in offsets]
        self.products = [term for term in terms if term not in offsets and (term or not numeric)]
        if not self.products:
            raise InputError("The formula leaves nothing to estimate. Add a term.")
        used = {factor for term in self.products for factor in term}
        self.columns = columns_of(factor for term in terms for factor in term)
        self.categories: dict[Factor, Category] = {}
        self.numbers: dict[Factor, Expression] = {}
        for factor in filter(used.__contains__, factors):
            self._classify(factor, selection, numeric)
        # Bounds first, since coding a vast model would itself take long.
        self._check_size(dict.fromkeys(self.products, 1))
        for term in self.products:
            self._check_size({term: self._width(tuple((factor, False) for factor in term))})
        coding = _r_coding(self.products, list(self.categories))
        blocks = dict(zip(self.products, _independent(coding, self.categories), strict=True))
        self.as_in_r = [*blocks.values()] == [[block] for block in coding]  # Else R has columns to spare.
        self._check_size({term: sum(map(self._width, own)) for term, own in blocks.items()})

        self._parts: list[list[Part]] = []
        self._terms: dict[Product, Term] = {}
        for term, own in blocks.items():
            first, levelled = len(self._parts), [self.categories[x] for x in term if x in self.categories]
            self._parts += [parts for block in own for parts in self._choices(block)]
            if indices := tuple(range(first, len(self._parts))):
                categorical = not all(category.logical for category in levelled)
                self._terms[term] = Term(name_of(term), columns_of(term), indices, categorical)
        self.terms = tuple(self._terms.values())
        self.names = tuple(":".join(starmap(self._name, parts)) or "Intercept" for parts in self._parts)
        [(name, count)] = Counter(self.names).most_common(1)
        if count > 1:
            raise InputError(f"Two coefficients would be named {name}. Rename the column, or wrap it in I().")

    def parts(self) -> list[list[Part]]:
        """Each coefficient's factors, with their coding and level."""
        return self._parts

    def trees(self) -> list[Node]:
        """Each column of the matrix as an expression."""

        def tree(factor: Factor, _: bool, place: int) -> Node:
            category = self.categories.get(factor)
            return category.indicator(place) if category else self.numbers[factor].tree

        return [chained("product", list(starmap(tree, parts)), (0, 0)) for parts in self._parts]

    def offset(self, selection: Selection) -> Array | None:
        return np.sum([offset.values(selection) for offset in self.offsets], axis=0) if self.offsets else None

    def matrix(self, selection: Selection, *, checked: bool = False) -> Array:
        """(n, p), in Fortran order. With `checked`, columns too large or small to fit with are refused."""
        matrix = np.zeros((len(selection.rows), len(self.names)), order="F")
        codes = {x: category.codes(selection).astype(np.int16) for x, category in self.categories.items()}

        def fill(term: Product) -> None:
            amounts = self._amounts(tuple(x for x in term if x in self.numbers), selection, checked)
            for index in self._terms[term].indices:
                levels = [codes[x] == place for x, _, place in self._parts[index] if x in codes]
                np.copyto(matrix[:, index], amounts, where=reduce(np.logical_and, levels) if levels else True)

        together(fill, list(self._terms)) if len(matrix) >= LONG else list(map(fill, self._terms))
        return matrix

    def _amounts(self, term: Product, selection: Selection, checked: bool) -> Array | float:
        """The product of numeric factors."""
        if checked and len(term) == 1:
            return term[0].expression.numbers(selection)
        if not term:
            return 1.0
        with np.errstate(all="ignore"):
            values: Array = reduce(np.multiply, (self.numbers[factor].values(selection) for factor in term))
        if not (finite := np.isfinite(values)).all():
            row = selection.rows[finite.argmin()] + 1
            raise InputError(f"{name_of(term)} overflows in row {row}. Rescale its columns.", term[-1].span)
        if checked:
            check_scale(name_of(term), values)
        return values

    def _classify(self, factor: Factor, selection: Selection, numeric: bool) -> None:
        name, column = factor.name, factor.column
        if not is_category(factor, selection):
            key = factor.expression.resolved(selection)
            if not numeric and (selection.kind(column) == "b" if column else key.tree.kind == "compare"):
                self.categories[factor] = Category(name, key, ("False", "True"), np.arange(2.0), logical=True)
            else:
                self.numbers[factor] = key
            return
        if numeric:
            raise InputError(f"{name} holds categories, but the model needs numbers. Remove it.", factor.span)
        category = self.categories[factor] = Category.of(factor, selection)
        if len(category.labels) == 1:
            raise InputError(
                f"{name} has only one level, '{category.labels[0]}', in the rows used, so there is nothing "
                "to compare it with. Remove it from the formula.",
                factor.span,
            )

    def _places(self, factor: Factor, reduced: bool) -> range:
        return range(reduced, len(self.categories[factor].labels) if factor in self.categories else 1)

    def _width(self, block: Block) -> int:
        return math.prod(len(self._places(*coded)) for coded in block)

    def _choices(self, block: Block) -> Iterator[list[Part]]:
        """One for each column of the block. The first factor's level changes fastest."""
        choices = [[(*coded, place) for place in self._places(*coded)] for coded in reversed(block)]
        return (list(reversed(choice)) for choice in product(*choices))

    def _name(self, factor: Factor, reduced: bool, place: int) -> str:
        category = self.categories.get(factor)
        if category is None or (category.logical and reduced):
            return factor.name
        return f"{factor.name}[{'T.' * reduced}{category.labels[place]}]"

    def _check_size(self, sizes: dict[Product, int]) -> None:
        if (total := sum(sizes.values())) > MAX_PARAMETERS:
            problem = f"The model needs at least {total:,} parameters; the limit is {MAX_PARAMETERS}."
            widest = max(sizes, key=sizes.__getitem__)
            categories = [self.categories[x] for x in widest if x in self.categories]
            counts = ", ".join(f"{x.name} has {len(x.labels):,} levels" for x in categories)
            advice = f"{counts}: remove {name_of(widest)} or merge levels." if counts else "Use fewer terms."
            raise InputError(f"{problem} {advice}", widest[-1].span if counts else None)


def _r_coding(terms: Sequence[Product], categories: Sequence[Factor]) -> list[Block]:
    """R's block of columns for each term. `categories` are in order of appearance.

    A category leaves out its baseline if the rest of its term is part of an earlier term, or is empty.
    Without an intercept, the very first category keeps its baseline.
    """
    blocks, earlier, spare = [], [set[Factor]()], () not in terms
    for term in terms:
        present = [x for x in categories if x in term]
        if spare and present:
            present, spare = present[1:], False
        reduced = [x for x in present if any(set(term) - {x} <= seen for seen in earlier)]
        blocks.append(tuple((factor, factor in reduced) for factor in term))
        earlier.append(set(term))
    return blocks


def _independent(blocks: Iterable[Block], categories: Collection[Factor]) -> list[list[Block]]:
    """Each block, less what earlier ones span: R would give those coefficients as NA.

    All the levels of a category span the same as a constant and the levels but the baseline. So a block is
    split into such pieces, the pieces seen before are dropped, and the rest are put together again.
    """
    spanned: set[frozenset[Factor]] = set()
    result = []
    for block in blocks:
        whole = [factor for factor, reduced in block if factor in categories and not reduced]
        pieces: list[dict[Factor, bool]] = []
        for present in product((False, True), repeat=len(whole)):
            absent = {factor for factor, there in zip(whole, present[::-1], strict=True) if not there}
            piece = {factor: factor in categories for factor, _ in block if factor not in absent}
            if frozenset(piece) not in spanned:
                spanned.add(frozenset(piece))
                pieces.append(piece)
        for factor in reversed(whole):
            for piece in [piece for piece in pieces if piece.get(factor)]:
                if (rest := {x: reduced for x, reduced in piece.items() if x is not factor}) in pieces:
                    pieces.remove(rest)
                    piece[factor] = False
        result.append([tuple(piece.items()) for piece in pieces])
    return result
