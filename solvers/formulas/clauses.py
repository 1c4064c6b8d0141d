"""Typed models of several clauses, such as `y ~ a[group]*exp(-k*t); k ~ age; half_life = log(2)/k`.

Reading one gives ordinary expressions. A name is replaced by its definition, and a parameter that differs
between rows by a linear predictor: a sum of coefficients times data.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError, near_miss
from ..numerics.arrays import Array, Index
from .expression import Expression, misplaced, parameters_of
from .layout import Category, Layout
from .selection import Selection, position
from .statements import Main, Signatures, Statements
from .syntax import Node, chained
from .terms import Factor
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
    distributions: Signatures | None = None,
    also: Iterable[str] = (),
    exclude: Iterable[int] = (),
) -> Formula:
    """A curve `y ~ f`; without `response`, a loss `f`; with `distributions`, `y ~ name(f, g)`."""
    statements = Statements(text, Columns(frame.columns), response, distributions)
    main, (order, used) = statements.main, statements.in_order()
    if idle := [name for name in statements.regressions if name not in used]:
        raise _unknown(idle[0], used, statements.spans[idle[0]])
    trees = [*main.left, *main.arguments, *(statements.definitions[name] for name in order if name in used)]
    groupings, columns = _mentioned(trees)
    columns += [name for terms in statements.regressions.values() for name in terms.columns]
    selection = Selection(frame, [*columns, *also], exclude)

    expander = _Expander(statements, selection, groupings)
    for name in order:
        expander.meanings[name] = expander.expand(statements.definitions[name], in_model=name in used)
    arguments = [expander.expand(tree, in_model=True) for tree in main.arguments]
    names = parameters_of(*arguments)
    parameters = {name: expander.parameters.get(name) or Parameter(name) for name in names}
    derived = {
        label: Expression(text, tree, names)
        for name in statements.definitions
        for label, tree in expander.derived(name, names, in_model=name in used).items()
    }
    expressions = tuple(Expression(text, tree, names) for tree in arguments)
    data = {name: selection.scaled(name) for expression in expressions for name in expression.columns}
    observed = tuple(
        np.full(len(selection.rows), x.value)
        if math.isinf(x.value)
        else Expression(text, x).numbers(selection)
        for x in main.left
    )
    return Formula(
        expressions, parameters, derived, main.function, main.response, main.censoring, observed,
        selection, data, tuple(expander.categories), main,
    )  # fmt: skip


def _mentioned(trees: list[Node]) -> tuple[dict[str, Node], list[str]]:
    """The column that each indexed parameter goes by, and all the columns that the trees use.

    It goes by the first that stands in its brackets. Any other is a level with the name of a column.
    """
    nodes, groupings = [node for tree in trees for node in tree.walk()], dict[str, Node]()
    indices = [(node.name, node.operands[0]) for node in nodes if node.kind == "indexed"]
    levels = {x for name, x in indices if x.kind == "column" and groupings.setdefault(name, x) is not x}
    return groupings, [node.name for node in nodes if node.kind == "column" and node not in levels]


def _unknown(name: str, known: Iterable[str], span: Span) -> InputError:
    guess = near_miss(name, known)
    advice = f"Did you mean {guess}?" if guess else "Use it in the model, or remove this clause."
    return InputError(f"The model has no parameter {name}. {advice}", span)


class _Expander:
    """Replaces the names in a tree by what the other clauses say they are."""

    def __init__(self, statements: Statements, selection: Selection, groupings: dict[str, Node]) -> None:
        self._statements, self._selection = statements, selection
        self.parameters: dict[str, Parameter] = {}
        self.categories: list[Category] = []
        self.meanings: dict[str, Node] = {}
        self._groups: dict[str, Category] = {}
        for family, column in groupings.items():
            if family in statements.spans:
                raise InputError(f"{family} has a clause of its own, so it takes no brackets.", column.span)
            factor = Factor(column.name, column.name, Expression(statements.text, column), column.span)
            group = self._groups[family] = Category.of(factor, selection, MAX_PARAMETERS)
            self.categories.append(group)
            members = {f"{family}[{level}]": Parameter(family, column.name, level) for level in group.labels}
            self._predict(family, members, map(group.indicator, range(len(members))), column.span)
        for family, terms in statements.regressions.items():
            layout, span = Layout(terms.products, terms.factors, selection), statements.spans[family]
            layout.matrix(selection, checked=True)  # Refuses terms that are undefined in some row.
            self.categories += layout.categories.values()
            members = {f"{family}.{name}": Parameter(family) for name in layout.names}
            self._predict(family, members, layout.trees(), span)
            addends = [self.meanings[family], *(offset.tree for offset in layout.offsets)]
            self.meanings[family] = chained("sum", addends, span)

    def _predict(self, family: str, members: dict[str, Parameter], data: Iterable[Node], span: Span) -> None:
        self.parameters |= members
        terms = tuple(
            chained("product", [Node("parameter", span, name=name), tree], span)
            for name, tree in zip(members, data, strict=True)
        )
        varies = any(term.names("column") for term in terms)
        self.meanings[family] = Node("sum", span, terms, ("+",) * (len(terms) - 1), family * varies)

    def expand(self, tree: Node, *, in_model: bool) -> Node:
        def substitute(node: Node) -> Node:
            if node.kind == "indexed":
                return self._indexed(node)
            if node.kind == "parameter" and node.name in self._groups and in_model:
                whole = f"{node.name}[{quote(self._groups[node.name].name)}]"
                message = f"{node.name} is {whole} elsewhere. Write that here too, or rename one."
                raise InputError(message, node.span)
            return self.meanings.get(node.name, node) if node.kind == "parameter" else node

        if in_model:
            tree = Expression(self._statements.text, tree).resolved(self._selection).tree
        tree, sizes = tree.rewritten(substitute), dict[Node, int]()
        for node in tree.walk() if self.meanings else ():
            sizes[node] = 1 + sum(sizes[operand] for operand in node.operands)
        if sizes.get(tree, 0) > MAX_NODES:
            message = f"Written out in full, the formula passes the limit of {MAX_NODES:,} parts."
            raise InputError(message, tree.span)
        return tree

    def _indexed(self, node: Node) -> Node:
        family, [index], group = node.name, node.operands, self._groups.get(node.name)
        if group and index.kind == "column" and index.name == group.name:
            return self.meanings[family]
        if (name := f"{family}[{index.name}]") in self.parameters:  # K[treated], or K.group[T.b].
            return Node("parameter", node.span, name=name)
        if group:
            position(group.name, group.labels, index.name, node.span)  # Refuses it, and names the levels.
        if index.kind == "column" or family in self.meanings:
            message = f"{family} does not go by {index.name} in the model. Remove the brackets."
            raise InputError(message, node.span)
        self._statements.columns.require(index.name, node.span)
        raise InputError(f"Name the column without quotes: {family}[{quote(index.name)}].", node.span)

    def derived(self, name: str, parameters: tuple[str, ...], *, in_model: bool) -> dict[str, Node]:
        """What to report of a definition: itself, or its value at each level if it goes by one column."""
        tree = self.meanings[name]
        if new := [x for x in tree.walk() if x.kind == "parameter" and x.name not in parameters]:
            raise _unknown(new[0].name, [*parameters, *self.meanings], new[0].span)
        grouped = {x: self._groups[x.name] for x in tree.walk() if x.kind == "sum" and x.name in self._groups}

        def at(level: str) -> Node:
            members = {x.name: Node("parameter", x.span, name=f"{x.name}[{level}]") for x in grouped}
            return tree.rewritten(lambda node: members[node.name] if node in grouped else node)

        versions = {name: tree}
        if len({group.name for group in grouped.values()}) == 1:
            versions = {f"{name}[{level}]": at(level) for level in next(iter(grouped.values())).labels}
        if (first := next(iter(versions.values()))).names("column"):
            if in_model:
                return {}
            raise InputError(
                f"{name} differs from row to row, so it cannot be reported, and the model does not use it. "
                "Use it or remove it.",
                self._statements.spans[name],
            )
        if texts := [node for node in first.walk() if node.kind == "text"]:
            raise misplaced(texts[0])
        return versions if tree.names("parameter") else {}
