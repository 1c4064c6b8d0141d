"""A parsed expression, and what can be told about it before any data are seen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..core.errors import InputError
from ..numerics.arrays import Array
from .calculus.evaluator import Evaluator
from .syntax import Node, Parser
from .tokens import MAX_PARAMETERS, Columns


@dataclass(frozen=True)
class Expression:
    text: str
    tree: Node
    parameters: tuple[str, ...]
    columns: tuple[str, ...]
    offset: int = 0  # of `text` in the whole formula, to which the tree's spans refer

    def bind(self, data: Mapping[str, Array]) -> Evaluator:
        return Evaluator(
            self.tree, " " * self.offset + self.text, {name: data[name] for name in self.columns}
        )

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
        inside: dict[Node, set[int]] = {}
        for node in self.tree.walk():
            seen = inside[node] = {self.parameters.index(node.name)} if node.kind == "parameter" else set()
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


def parse(
    text: str, columns: Iterable[str] | Columns = (), *, offset: int = 0, data_only: bool = False
) -> Expression:
    """Names among `columns` are data, and the rest are parameters, or errors if `data_only`."""
    tree = Parser(
        text, columns if isinstance(columns, Columns) else Columns(columns), offset, data_only
    ).whole()
    parameters = tree.names("parameter")
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"The formula has {len(parameters):,} parameters; the limit is {MAX_PARAMETERS}.")
    return Expression(text, tree, parameters, tree.names("column"), offset)
