"""How terms become the columns of a matrix: fixed by the rows fitted, and the same for any new rows."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from ..core.errors import InputError
from ..numerics.arrays import Array, Index
from ..numerics.passes import together
from .expression import Expression
from .selection import Selection, check_scale, number_levels, position
from .syntax import Node, chained
from .terms import Block, Factor, Product, columns_of, independent, name_of, r_coding
from .tokens import MAX_PARAMETERS

LONG = 100_000  # Rows, from which the cores share the columns.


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
    def of(cls, factor: Factor, selection: Selection) -> Category:
        if factor.column is None:
            key = factor.expression.resolved(selection)
            labels, codes = number_levels(key.values(selection))
        else:
            key, (labels, codes) = factor.expression, selection.levels(factor.column)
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
                f"The fitted levels are {', '.join(self.labels[:12])}{', ...' * (len(self.labels) > 12)}."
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
        for term in offsets:
            if len(term) > 1 or numeric:
                raise InputError(
                    f"{name_of(term)} is not possible: an offset is a regression term of its own.",
                    term[-1].span,
                )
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
        coding = r_coding(self.products, list(self.categories))
        self.blocks = independent(coding, self.categories)
        self.as_in_r = self.blocks == [[block] for block in coding]  # False if R has columns to spare.
        sizes = {
            x: sum(map(self._width, blocks)) for x, blocks in zip(self.products, self.blocks, strict=True)
        }
        self._check_size(sizes)
        self.names = tuple(self._name(parts) for parts in self.parts())
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Two coefficients would be named {repeated[0]}. Rename that column, or wrap it in I()."
            )
        named = {factor for factor, category in self.categories.items() if not category.logical}
        ends = np.cumsum(list(sizes.values()))
        self.terms = tuple(
            Term(name_of(term), columns_of(term), tuple(range(end - size, end)), not named.isdisjoint(term))
            for (term, size), end in zip(sizes.items(), ends, strict=True)
            if size
        )

    def _classify(self, factor: Factor, selection: Selection, numeric: bool) -> None:
        if not is_category(factor, selection):
            expression = factor.expression.resolved(selection)
            logical = (
                selection.kind(factor.column) == "b" if factor.column else expression.tree.kind == "compare"
            )
            if logical and not numeric:
                self.categories[factor] = Category(
                    factor.name, expression, ("False", "True"), np.arange(2.0), True
                )
            else:
                self.numbers[factor] = expression
        elif numeric:
            raise InputError(
                f"{factor.name} holds categories, but this model needs numbers. Remove it.", factor.span
            )
        else:
            category = self.categories[factor] = Category.of(factor, selection)
            if len(category.labels) == 1:
                raise InputError(
                    f"{factor.name} has only one level, '{category.labels[0]}', in the rows used, so there "
                    "is nothing to compare it with. Remove it from the formula.",
                    factor.span,
                )

    def _width(self, block: Block) -> int:
        return math.prod(
            len(self.categories[x].labels) - reduced for x, reduced in block if x in self.categories
        )

    def _check_size(self, sizes: dict[Product, int]) -> None:
        if (total := sum(sizes.values())) <= MAX_PARAMETERS:
            return
        problem = f"The model needs at least {total:,} parameters; the limit is {MAX_PARAMETERS}."
        widest = max(sizes, key=sizes.__getitem__)
        found = {x.name: len(self.categories[x].labels) for x in widest if x in self.categories}
        counts = [f"{name} has {count:,} levels" for name, count in found.items()]
        if counts:
            advice = f"{', '.join(counts)}: remove {name_of(widest)} or merge levels."
            raise InputError(f"{problem} {advice}", widest[-1].span)
        raise InputError(f"{problem} Use fewer terms.")

    def parts(self) -> Iterator[list[tuple[Factor, bool, int]]]:
        """Each coefficient's factors, with their coding and level. The first one's changes fastest."""
        for block in (block for blocks in self.blocks for block in blocks):
            choices = [
                [
                    (x, reduced, k)
                    for k in range(reduced, len(self.categories[x].labels) if x in self.categories else 1)
                ]
                for x, reduced in block
            ]
            yield from (list(reversed(choice)) for choice in product(*reversed(choices)))

    def _name(self, parts: list[tuple[Factor, bool, int]]) -> str:
        words = []
        for factor, reduced, place in parts:
            category, level = self.categories.get(factor), ""
            if category and not (category.logical and reduced):
                level = f"[{'T.' * reduced}{category.labels[place]}]"
            words.append(factor.name + level)
        return ":".join(words) or "Intercept"

    def trees(self) -> list[Node]:
        """Each column of the matrix as an expression."""
        return [
            chained(
                "product",
                [
                    self.numbers[x].tree if x in self.numbers else self.categories[x].indicator(k)
                    for x, _, k in parts
                ],
                (0, 0),
            )
            for parts in self.parts()
        ]

    def offset(self, selection: Selection) -> Array | None:
        return np.sum([offset.values(selection) for offset in self.offsets], axis=0) if self.offsets else None

    def matrix(self, selection: Selection, *, checked: bool = False) -> Array:
        """(n, p), in Fortran order. With `checked`, columns too large or small to fit with are refused."""
        size = len(selection.rows)
        matrix = np.zeros((size, len(self.names)), order="F")
        codes = {factor: category.codes(selection) for factor, category in self.categories.items()}

        def fill(place: tuple[Block, Array]) -> None:
            block, columns = place
            values = self._amounts(block, selection, checked)
            if not any(factor in codes for factor, _ in block):
                columns[:, 0] = values
                return
            column, present, stride = np.zeros(size, np.intp), np.ones(size, bool), 1
            for factor, reduced in block:  # Each row has at most one entry in the block.
                if factor in codes:
                    column += stride * (codes[factor] - reduced)
                    present &= codes[factor] >= reduced
                    stride *= len(self.categories[factor].labels) - reduced
            columns.fill(0)  # Unlike the scatter, this lets other threads run.
            rows = np.flatnonzero(present)
            columns[rows, column[rows]] = values[rows]

        blocks = [block for blocks in self.blocks for block in blocks]
        places = zip(
            blocks, np.hsplit(matrix, np.cumsum([*map(self._width, blocks)], dtype=int)), strict=False
        )
        together(fill, list(places)) if size >= LONG else list(map(fill, places))
        return matrix

    def _amounts(self, block: Block, selection: Selection, checked: bool) -> Array:
        """The product of the block's numeric factors."""
        term = tuple(factor for factor, _ in block if factor in self.numbers)
        if not term:
            return np.broadcast_to(1.0, selection.rows.shape)
        with np.errstate(all="ignore"):
            values: Array = reduce(np.multiply, (self.numbers[factor].values(selection) for factor in term))
        if len(term) > 1 and not (finite := np.isfinite(values)).all():
            row = selection.rows[finite.argmin()] + 1
            raise InputError(f"{name_of(term)} overflows in row {row}. Rescale its columns.", term[-1].span)
        if checked:
            check_scale(name_of(term), values)
        return values
