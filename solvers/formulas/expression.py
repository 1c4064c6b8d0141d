"""A parsed expression: what can be told from its form, and how it meets the rows of a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError
from ..numerics.arrays import Array, Mask
from .calculus.evaluator import Evaluator
from .grammar import read
from .selection import Selection, check_scale
from .syntax import Node, arithmetic
from .tokens import MAX_PARAMETERS, Columns, quote


@dataclass(frozen=True)
class Expression:
    text: str
    tree: Node
    parameters: tuple[str, ...] = ()  # the axes of a point, which expressions of one formula share
    offset: int = 0  # of `text` in the whole formula, to which the tree's spans refer

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.tree.names("column")

    def typed(self, node: Node) -> str:
        return self.text[node.span[0] - self.offset : node.span[1] - self.offset]

    def bind(self, data: Mapping[str, Array]) -> Evaluator:
        """`data` holds numbers for each of `columns`: for text, what `Selection.coded` gives."""
        if text := next((x for x in self.tree.walk() if x.kind == "text" and np.isnan(x.value)), None):
            raise misplaced(text)
        return Evaluator(self.tree, self.parameters, {name: data[name] for name in self.columns}, self.typed)

    def resolved(self, selection: Selection) -> Expression:
        """With each level that it names looked up, once it is sure that no text is used as a number."""

        def look_up(node: Node) -> Node:
            for column, level in permutations(node.operands) if node.kind == "compare" else ():
                equality = node.operators[0] in ("==", "!=")
                if column.kind == "column" and (
                    level.kind == "text"
                    or (level.kind == "number" and equality and selection.has_labels(column.name))
                ):
                    if not equality:
                        selection.require_numbers(column.name)
                    label = level.name if level.kind == "text" else self.typed(level)
                    value = selection.code(column.name, label, level.span)
                    found = Node("text", level.span, name=label, value=value)
                    return replace(node, operands=tuple(x if x is column else found for x in node.operands))
            for operand in node.operands if node.kind != "indexed" else ():
                require_number(operand)
            return node

        def require_number(node: Node) -> None:
            if node.kind == "text":
                raise misplaced(node)
            if node.kind == "column":
                selection.require_numbers(node.name)

        require_number(self.tree)
        tree = self.tree.rewritten(look_up)
        return self if tree is self.tree else replace(self, tree=tree)

    def values(self, selection: Selection) -> Array:
        """A resolved expression of columns alone, in each row. It may be a view: do not write to it."""
        if self.tree.kind == "column":
            return selection.coded(self.tree.name)
        evaluator = self.bind({name: selection.coded(name) for name in self.columns})
        values = np.broadcast_to(evaluator(np.empty((1, 0))).value[0], selection.rows.shape)
        if not np.isfinite(values).all() and (fault := evaluator.fault(np.empty(0))):
            rows = selection.rows[fault.rows] if len(fault.rows) else selection.rows
            name = self.typed(self.tree)
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            raise InputError(
                f"{name} is not finite in row {rows[0] + 1}{more}: "
                f"{'it' if fault.term == name else fault.term} {fault.reason}. "
                "Change the term, or leave out such rows.",
                self.tree.span,
            )
        return values

    def numbers(self, selection: Selection) -> Array:
        """An expression of columns alone, as numbers that are fit to model or to weigh with."""
        if self.tree.kind == "column":
            return selection.numbers(self.tree.name)
        values = self.resolved(selection).values(selection)
        check_scale(self.typed(self.tree), values)
        return values

    @cached_property
    def smooth(self) -> bool:
        """False if a parameter stands inside abs, min, max or a comparison."""
        return not any(
            node.names("parameter")
            for node in self.tree.walk()
            if node.kind == "compare" or (node.kind == "call" and node.name in ("abs", "min", "max"))
        )

    @cached_property
    def linear(self) -> tuple[int, ...]:
        """Parameters in which the expression is jointly affine, with as many as a greedy choice finds."""
        rivals = {name: set[str]() for name in self.parameters}  # Those by which each one is multiplied.
        inside: dict[Node, set[str]] = {}
        for node in self.tree.walk():
            seen = inside[node] = {node.name} if node.kind == "parameter" else set()
            for position, operand in enumerate(node.operands):
                if node.kind == "product" and position and node.operators[position - 1] == "*":
                    for first, second in product(inside[operand], seen):
                        rivals[first].add(second)
                        rivals[second].add(first)
                elif not _passes_through(node, position):
                    for name in inside[operand]:
                        rivals[name].add(name)
                seen |= inside[operand]
        places = {name: index for index, name in enumerate(self.parameters)}
        chosen, left = [], {name for name in places if name not in rivals[name]}
        while left:
            best = min(left, key=lambda name: (len(rivals[name] & left), places[name]))
            chosen.append(places[best])
            left -= {best, *rivals[best]}
        return tuple(sorted(chosen))


def _passes_through(node: Node, position: int) -> bool:
    if node.kind == "power":
        return position == 0 and node.operands[1].value == 1
    return node.kind in ("sum", "negate") or (node.kind == "product" and position == 0)


def misplaced(text: Node) -> InputError:
    return InputError(
        f'Quoted text can only be compared with a column, as in group == "{text.name}". '
        f"If it names a column, write {quote(text.name)}.",
        text.span,
    )


def parameters_of(*trees: Node) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name for tree in trees for name in tree.names("parameter")))
    if len(names) > MAX_PARAMETERS:
        raise InputError(f"The formula has {len(names):,} parameters; the limit is {MAX_PARAMETERS}.")
    return names


def parse(text: str, columns: Iterable[str] = (), *, offset: int = 0, data_only: bool = False) -> Expression:
    """Names among `columns` are data, and the rest are parameters, or errors if `data_only`."""
    known = Columns(columns)
    tree = arithmetic(read(text, known, offset), known, data_only=data_only)
    return Expression(text, tree, parameters_of(tree), offset)


def quantity(text: str, columns: Iterable[str]) -> Expression:
    """What an option such as the weights holds: a column's name as it stands, or an expression of columns."""
    known = Columns(columns)
    name = known.find(text, any_case=True)
    return parse(text if name is None else quote(name), known.names, data_only=True)


def where(condition: str, frame: pd.DataFrame) -> Mask:
    """Which rows meet a condition. One that lacks a value in any column named does not."""
    expression = quantity(condition, frame.columns)
    selection = Selection(frame, expression.columns)
    values = expression.resolved(selection).values(selection)
    if expression.tree.kind != "compare" and not np.isin(values, (0, 1)).all():
        raise InputError(f'{condition} is not a condition. Write one such as x > 0, or group == "a".')
    meets = np.zeros(len(frame), dtype=bool)
    meets[selection.rows] = values != 0
    return meets
