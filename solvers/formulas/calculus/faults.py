"""Plain words for why a term is not finite."""

import math
from dataclasses import dataclass

from ...numerics.arrays import Index
from ..syntax import Node


@dataclass(frozen=True)
class Fault:
    term: str  # as typed
    rows: Index  # positions in the bound data; empty without data
    parameters: tuple[str, ...]
    reason: str  # a clause to follow the term, with the numbers of the first of those rows


def explain(node: Node, texts: list[str], values: list[float], order: int) -> str:
    """Why the node's value (order 0) or derivative fails, given its operands as typed and their values."""
    if not values:
        return "is not a finite number"
    states = [f"{text} is {value + 0.0:.6g}" for text, value in zip(texts, values, strict=True)]
    varying = [k for k, operand in enumerate(node.operands) if operand.kind != "number"] or [0]
    largest = sorted(sorted(varying, key=lambda k: -abs(math.log(abs(values[k]) or 5e-324)))[:2])
    since = " and ".join(states[k] for k in largest)
    if order:
        return f"has no finite {'slope' if order == 1 else 'curvature'} where {since}"
    first = values[0] + 0.0
    for position, operator in enumerate(node.operators, start=1):
        if operator == "/" and values[position] == 0:
            return f"divides by zero, since {states[position]}" if position in varying else "divides by zero"
    if node.kind == "power" and first < 0 and not values[1].is_integer():
        return f"raises the negative number {first:.6g} to the fractional power {values[1]:.6g}"
    if node.kind == "power" and first == 0:
        return f"raises 0 to the negative power {values[1]:.6g}"
    if node.name.startswith("log"):
        return f"takes the logarithm of {first + (node.name == 'log1p'):.6g}"
    if node.name == "sqrt":
        return f"takes the square root of {first:.6g}"
    if node.name in ("asin", "acos"):
        return f"needs a value from -1 to 1, but {since}"
    if node.name == "lgamma" and first <= 0:
        return f"needs a positive number, since {since}"
    return f"overflows, since {since}"
