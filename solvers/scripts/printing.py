"""An expression's tree as code. The typed text itself is never copied."""

from collections.abc import Mapping
from functools import reduce

from ..formulas import Node
from .languages import Language

_BINDING = {"sum": 1, "product": 2, "negate": 3, "power": 4}
_ATOM = 5

R_FUNCTIONS = {  # Those that base R lacks.
    "erf": "function(u) sign(u) * pchisq(2 * u^2, 1)",
    "erfc": "function(u) 2 * pnorm(-sqrt(2) * u)",
    "softplus": "function(u) pmax(u, 0) + log1p(exp(-abs(u)))",
    "xlogy": "function(x, y) x * log(ifelse(x == 0, 1, y))",
}


def printed(tree: Node, language: Language, names: Mapping[str, str], *, bracket: bool = False) -> str:
    """`names` has the code for each column and parameter. With `bracket`, the result can be a factor."""

    def call(name: str, *arguments: str) -> str:
        return f"{language.functions.get(name, language.maths + name)}({', '.join(arguments)})"

    def within(node: Node, binding: int) -> str:
        return f"({code(node)})" if _BINDING.get(node.kind, _ATOM) <= binding else code(node)

    def code(node: Node) -> str:
        first, *rest = node.operands or (node,)
        match node.kind:
            case "number":
                return f"{language.maths}pi" if node.name else language.number(node.value)
            case "text":
                return language.text(node.name)
            case "column" | "parameter":
                return names[node.name]
            case "negate":
                return "-" + within(first, _BINDING["negate"])
            case "power":
                return language.power.join(within(part, _BINDING["power"]) for part in node.operands)
            case "compare":
                return language.indicator(f"{code(first)} {node.operators[0]} {code(rest[0])}")
            case "call" if rest:
                return reduce(lambda left, right: call(node.name, left, right), map(code, node.operands))
            case "call":
                return call(node.name, code(first))
        if node.operators == ("*",):  # As in the fit, data of zero times log(0) is zero.
            for amount, factor in (node.operands, node.operands[::-1]):
                is_data = amount.names("column") and not amount.names("parameter")
                if is_data and factor.kind == "call" and factor.name == "log" and factor.names("parameter"):
                    return call("xlogy", code(amount), code(factor.operands[0]))
        binding = _BINDING[node.kind]
        others = (f" {sign} {within(part, binding)}" for sign, part in zip(node.operators, rest, strict=True))
        return within(first, binding - 1) + "".join(others)

    return within(tree, _BINDING["sum"] if bracket else 0)
