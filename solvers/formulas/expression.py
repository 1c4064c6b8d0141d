"""A parsed expression: what can be told from its form, and how it meets the rows of a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy import pandas as pd

from ..core.errors import InputError
from ..numerics.arrays import Array, Mask
from .calculus.evaluator import Evaluator
from .selection import Selection, check_scale
from .syntax import Node, Parser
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
            raise _misplaced(text)
        return Evaluator(self.tree, self.parameters, {name: data[name] for name in self.columns}, self.typed)

    def resolved(self, selection: Selection) -> Expression:
        """With each level that it names looked up, once it is sure that no text is used as a number."""

        def look_up(node: Node) -> Node:
            for column, level in (node.operands, node.operands[::-1]) if node.kind == "compare" else ():
                if column.kind == "column" and level.kind in ("text", "number"):
                    ordering = node.operators[0] not in ("==", "!=")
                    if level.kind == "text" or (selection.has_labels(column.name) and not ordering):
                        if ordering:
                            selection.require_numbers(column.name)
                        label = level.name if level.kind == "text" else self.typed(level)
                        value = selection.code(column.name, label, level.span)
                        found = Node("text", level.span, name=label, value=value)
                        return replace(
                            node, operands=tuple(x if x is column else found for x in node.operands)
                        )
            for operand in node.operands if node.kind != "indexed" else ():
                require_number(operand)
            return node

        def require_number(node: Node) -> None:
            if node.kind == "text":
                raise _misplaced(node)
            if node.kind == "column":
                selection.require_numbers(node.name)

        require_number(self.tree)
        return replace(self, tree=self.tree.rewritten(look_up))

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
        """A largest set of parameters in which the expression is jointly affine."""
        rivals: dict[int, set[int]] = {index: set() for index in range(len(self.parameters))}
        curved: set[int] = set()
        places = {name: index for index, name in enumerate(self.parameters)}
        inside: dict[Node, set[int]] = {}
        for node in self.tree.walk():
            seen = inside[node] = {places[node.name]} if node.kind == "parameter" else set()
            for position, operand in enumerate(node.operands):
                if node.kind == "product" and position and node.operators[position - 1] == "*":
                    for index in inside[operand]:
                        rivals[index] |= seen
                    for index in seen:
                        rivals[index] |= inside[operand]
                elif not _passes_through(node, position):
                    curved |= inside[operand]
                seen |= inside[operand]
        candidates = {index for index in rivals if index not in curved | rivals[index]}
        return tuple(sorted(_largest_apart(candidates, rivals)))


def _passes_through(node: Node, position: int) -> bool:
    if node.kind == "power":
        return position == 0 and node.operands[1].value == 1
    return node.kind in ("sum", "negate") or (node.kind == "product" and position == 0)


def _largest_apart(candidates: set[int], rivals: dict[int, set[int]]) -> set[int]:
    """A largest set with no two rivals in it; the search is greedy while over 16 candidates are tangled."""
    chosen: set[int] = set()
    while candidates:
        best = min(sorted(candidates), key=lambda index: len(rivals[index] & candidates))
        rest = candidates - rivals[best] - {best}
        if len(rivals[best] & candidates) > 1 and len(candidates) <= 16:
            options = {best} | _largest_apart(rest, rivals), _largest_apart(candidates - {best}, rivals)
            return chosen | max(options, key=len)
        chosen.add(best)
        candidates = rest
    return chosen


def _misplaced(text: Node) -> InputError:
    return InputError(
        f'Quoted text can only be compared with a column, as in group == "{text.name}". '
        f"If it names a column, write {quote(text.name)}.",
        text.span,
    )


def check_count(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise InputError(f"The formula has {parameters:,} parameters; the limit is {MAX_PARAMETERS}.")


def parse(text: str, columns: Iterable[str] = (), *, offset: int = 0, data_only: bool = False) -> Expression:
    """Names among `columns` are data, and the rest are parameters, or errors if `data_only`."""
    tree = Parser(text, Columns(columns), offset, data_only=data_only).whole()
    parameters = tree.names("parameter")
    check_count(len(parameters))
    return Expression(text, tree, parameters, offset)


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
