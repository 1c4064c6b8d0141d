"""Typed models of several clauses, such as `y ~ a[group]*exp(-k*t); k ~ age; half_life = log(2)/k`.

Reading one gives ordinary expressions. A name is replaced by its definition, and a parameter that differs
between rows by a linear predictor: a sum of coefficients times data.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError, near_miss
from ..numerics.arrays import Array, Index
from .expression import Expression, check_count
from .layout import Category, Layout
from .selection import Selection, check_scale, position
from .statements import Main, Statements
from .syntax import Node, chained
from .terms import Factor, columns_of
from .tokens import MAX_PARAMETERS, Columns, Span, quote

MAX_NODES = 100_000  # with every name written out; each `a = b + b` can double a formula


class Parameter(NamedTuple):
    """`K[treated]` is of the family K, and of the level "treated" of a column. `K.age` has no level."""

    family: str
    column: str | None = None
    level: str | None = None


@dataclass(frozen=True)
class Formula:
    expressions: tuple[Expression, ...]  # the curve or loss, or a distribution's arguments
    parameters: dict[str, Parameter]  # in the order that all expressions, derived ones too, take them
    derived: dict[str, Expression]
    function: str  # the distribution; "" if none
    response: str  # the left side as typed; "" if none
    censoring: str  # "Surv" or "censored", if the left side is a call of it
    observed: tuple[Array, ...]  # the left side in each row, or each argument of that call
    selection: Selection
    data: dict[str, Array]  # what the expressions bind to
    categories: tuple[Category, ...]
    main: Main  # the model's own clause as typed, before any name is replaced

    def members(self, name: str) -> tuple[str, ...]:
        """The parameters that a start, fixed value or bound on `name` is for: itself, or all its levels."""
        return tuple(
            key
            for key, x in self.parameters.items()
            if key == name or (x.family == name and x.level is not None)
        )

    def on(self, frame: pd.DataFrame) -> tuple[dict[str, Array], Index]:
        """`data` for new rows, and the positions of those that lack no value."""
        new = self.selection.on(frame, self.data)
        for category in self.categories:
            category.codes(new)  # Refuses a level that has no parameter.
        return {name: new.coded(name) for name in self.data}, new.rows


def read_formula(
    text: str,
    frame: pd.DataFrame,
    *,
    response: bool = True,
    distributions: Mapping[str, Sequence[str]] | None = None,
    also: Iterable[str] = (),
    exclude: Iterable[int] = (),
) -> Formula:
    """A curve `y ~ f`; without `response`, a loss `f`; with `distributions`, `y ~ name(f, g)`.

    `distributions` gives the names of each one's arguments; those that end in "?" may be left out.
    """
    statements = Statements(text, Columns(frame.columns))
    main = statements.main(response, distributions)
    order, used = _in_order(statements, main)
    terms = [term for found, _ in statements.regressions.values() for term in found]
    trees = [*main.arguments, *(statements.definitions[name] for name in order if name in used)]
    mentioned = [*main.left, *trees]
    columns = [name for tree in mentioned for name in _columns(tree, trees)]
    selection = Selection(frame, [*columns, *columns_of(x for term in terms for x in term), *also], exclude)

    expander = _Expander(statements, selection, trees)
    for name in order:
        expander.define(name, in_model=name in used)
    arguments = [expander.expand(tree, in_model=True) for tree in main.arguments]
    names = tuple(dict.fromkeys(name for tree in arguments for name in tree.names("parameter")))
    check_count(len(names))
    parameters = {name: expander.parameters.get(name, Parameter(name)) for name in names}
    derived = {
        label: Expression(text, tree, names)
        for name in statements.definitions
        for label, tree in expander.derived(name, parameters, in_model=name in used).items()
    }
    expressions = tuple(Expression(text, tree, names) for tree in arguments)
    data = {name: selection.coded(name) for expression in expressions for name in expression.columns}
    for name, values in data.items():
        check_scale(f"The column {name}", values)
    observed = tuple(
        np.full(len(selection.rows), tree.value)
        if math.isinf(tree.value)
        else Expression(text, tree).numbers(selection)
        for tree in main.left
    )
    return Formula(
        expressions, parameters, derived, main.function, main.response, main.censoring, observed,
        selection, data, tuple(expander.categories), main,
    )  # fmt: skip


def _in_order(statements: Statements, main: Main) -> tuple[list[str], set[str]]:
    """The definitions, each after those that it uses; and every name that the model itself depends on."""

    def names(tree: Node) -> set[str]:
        return {*tree.names("parameter"), *tree.names("indexed")}

    needs = {name: names(tree) for name, tree in statements.definitions.items()}
    try:
        order = [name for name in TopologicalSorter(needs).static_order() if name in needs]
    except CycleError as error:
        circle = error.args[1]
        raise InputError(
            f"{circle[0]} is defined by way of itself: {' uses '.join(reversed(circle))}. Break the circle.",
            statements.spans[circle[0]],
        ) from None
    used = set().union(*map(names, main.arguments))
    for name in reversed(order):
        if name in used:
            used |= needs[name]
    for name in statements.regressions:
        if name not in used:
            raise _unknown(name, used, statements.spans[name])
    return order, used


def _groupings(trees: Iterable[Node]) -> dict[str, Node]:
    """The column that each indexed parameter goes by: the first that stands in its brackets."""
    groupings: dict[str, Node] = {}
    for node in (node for tree in trees for node in tree.walk()):
        if node.kind == "indexed" and node.operands[0].kind == "column":
            groupings.setdefault(node.name, node.operands[0])
    return groupings


def _columns(tree: Node, trees: list[Node]) -> list[str]:
    """Leaves out a level in brackets that happens to be a column's name too."""
    groupings = _groupings(trees)
    levels = {x.operands[0] for x in tree.walk() if x.kind == "indexed"} - set(groupings.values())
    return [node.name for node in tree.walk() if node.kind == "column" and node not in levels]


def _unknown(name: str, known: Iterable[str], span: Span) -> InputError:
    guess = near_miss(name, known)
    advice = f"Did you mean {guess}?" if guess else "Use it in the model, or remove this clause."
    return InputError(f"The model has no parameter {name}. {advice}", span)


class _Expander:
    """Replaces the names in a tree by what the other clauses say they are."""

    def __init__(self, statements: Statements, selection: Selection, trees: list[Node]) -> None:
        self._statements, self._selection = statements, selection
        self.parameters: dict[str, Parameter] = {}
        self.categories: list[Category] = []
        self._groups: dict[str, Category] = {}
        self._meanings: dict[str, Node] = {}
        self._sizes: dict[Node, int] = {}
        for family, column in _groupings(trees).items():
            if family in statements.spans:
                raise InputError(f"{family} has a clause of its own, so it takes no brackets.", column.span)
            factor = Factor(column.name, column.name, Expression(statements.text, column), column.span)
            group = self._groups[family] = Category.of(factor, selection)
            if len(group.labels) > MAX_PARAMETERS:
                raise InputError(
                    f"{column.name} has {len(group.labels):,} levels; the limit is {MAX_PARAMETERS}.",
                    column.span,
                )
            self.categories.append(group)
            members = {f"{family}[{level}]": Parameter(family, column.name, level) for level in group.labels}
            self._predictor(family, members, map(group.indicator, range(len(members))), column.span)
        for family, (terms, factors) in statements.regressions.items():
            layout, span = Layout(terms, factors, selection), statements.spans[family]
            layout.matrix(selection, checked=True)  # Refuses terms that are undefined in some row.
            self.categories += layout.categories.values()
            members = {f"{family}.{name}": Parameter(family) for name in layout.names}
            predictor = self._predictor(family, members, layout.trees(), span)
            self._meanings[family] = chained("sum", [predictor, *(x.tree for x in layout.offsets)], span)

    def _predictor(
        self, family: str, members: dict[str, Parameter], data: Iterable[Node], span: Span
    ) -> Node:
        self.parameters |= members
        terms = tuple(
            chained("product", [Node("parameter", span, name=name), tree], span)
            for name, tree in zip(members, data, strict=True)
        )
        varies = any(term.names("column") for term in terms)
        self._meanings[family] = Node("sum", span, terms, ("+",) * (len(terms) - 1), family * varies)
        return self._meanings[family]

    def define(self, name: str, *, in_model: bool) -> None:
        self._meanings[name] = self.expand(self._statements.definitions[name], in_model=in_model)

    def expand(self, tree: Node, *, in_model: bool) -> Node:
        def substitute(node: Node) -> Node:
            if node.kind == "indexed":
                return self._indexed(node)
            if node.kind == "parameter" and node.name in self._groups and in_model:
                whole = f"{node.name}[{quote(self._groups[node.name].name)}]"
                raise InputError(
                    f"{node.name} is {whole} elsewhere. Write that here too, or rename one.", node.span
                )
            return self._meanings.get(node.name, node) if node.kind == "parameter" else node

        if in_model:
            tree = Expression(self._statements.text, tree).resolved(self._selection).tree
        tree = tree.rewritten(substitute)
        for node in tree.walk():
            self._sizes[node] = 1 + sum(self._sizes[operand] for operand in node.operands)
        if self._sizes[tree] > MAX_NODES:
            raise InputError(
                f"Written out in full, the formula passes the limit of {MAX_NODES:,} parts.", tree.span
            )
        return tree

    def _indexed(self, node: Node) -> Node:
        index = node.operands[0].name
        if (name := f"{node.name}[{index}]") in self.parameters and node.name not in self._groups:
            return Node("parameter", node.span, name=name)  # A coefficient, such as K.group[T.b].
        if (group := self._groups.get(node.name)) is None:
            if node.operands[0].kind == "column" or node.name in self._meanings:
                raise InputError(
                    f"{node.name} does not go by {index} in the model. Remove the brackets.", node.span
                )
            self._statements.columns.require(index, node.span)
            raise InputError(f"Name the column without quotes: {node.name}[{quote(index)}].", node.span)
        if node.operands[0].kind == "column" and index == group.name:
            return self._meanings[node.name]
        position(group.name, group.labels, index, node.span)
        return Node("parameter", node.span, name=name)

    def derived(self, name: str, parameters: dict[str, Parameter], *, in_model: bool) -> dict[str, Node]:
        """What to report of a definition: itself, or its value at each level if it goes by one column."""
        tree, span = self._meanings[name], self._statements.spans[name]
        for node in tree.walk():
            if node.kind == "parameter" and node.name not in parameters:
                raise _unknown(node.name, [*parameters, *self._meanings], node.span)
        versions = {name: tree}
        groups = [self._groups[x.name] for x in tree.walk() if x.kind == "sum" and x.name in self._groups]
        if len({group.name for group in groups}) == 1:
            versions = {f"{name}[{level}]": self._at(tree, level) for level in groups[0].labels}
        if next(iter(versions.values())).names("column"):
            if in_model:
                return {}
            raise InputError(
                f"{name} differs from row to row, so it cannot be reported, and the model does not use it. "
                "Use it or remove it.",
                span,
            )
        if text := next((x for x in next(iter(versions.values())).walk() if x.kind == "text"), None):
            raise InputError("Quoted text can only be compared with a column.", text.span)
        return versions if tree.names("parameter") else {}

    def _at(self, tree: Node, level: str) -> Node:
        return tree.rewritten(
            lambda x: (
                Node("parameter", x.span, name=f"{x.name}[{level}]")
                if x.kind == "sum" and x.name in self._groups
                else x
            )
        )
