"""Python's arithmetic on the trees of typed formulas, so that a density reads as it does in a book."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...formulas.syntax import Node

NOWHERE = (0, 0)  # The span of what the user did not type.


def _operator(kind: Any, symbol: str, reflected: bool = False) -> Callable[[Term, Term | float], Term]:
    def apply(own: Term, other: Term | float) -> Term:
        operands = (own.node, _node(other))
        return Term(Node(kind, NOWHERE, operands[::-1] if reflected else operands, (symbol,)))

    return apply


@dataclass(frozen=True)
class Term:
    node: Node

    __add__, __radd__ = _operator("sum", "+"), _operator("sum", "+", True)
    __sub__, __rsub__ = _operator("sum", "-"), _operator("sum", "-", True)
    __mul__, __rmul__ = _operator("product", "*"), _operator("product", "*", True)
    __truediv__, __rtruediv__ = _operator("product", "/"), _operator("product", "/", True)
    __gt__, __le__ = _operator("compare", ">"), _operator("compare", "<=")
    equals = _operator("compare", "==")

    def __neg__(self) -> Term:
        return Term(Node("negate", NOWHERE, (self.node,)))


def _node(value: Term | float) -> Node:
    return value.node if isinstance(value, Term) else Node("number", NOWHERE, value=value)


def term(value: Term | float) -> Term:
    return Term(_node(value))


def column(name: str) -> Term:
    return Term(Node("column", NOWHERE, name=name))


def call(name: str, *operands: Term | float) -> Term:
    return Term(Node("call", NOWHERE, tuple(map(_node, operands)), name=name))


log, log1p, exp, expm1 = (partial(call, name) for name in ("log", "log1p", "exp", "expm1"))
when = partial(call, "absorbing*")  # A condition times a term, which may be undefined where it is false.
require = partial(call, "require")  # Zero, but undefined if its operand is negative.
