"""The tree of an expression, and how a phrase is read as one. Only the functions listed here can be in it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from ..core.errors import InputError, near_miss
from .grammar import Phrase, unexpected, within_depth
from .tokens import PI, Columns, Span, Token, quote, scan

FUNCTIONS = (
    "abs", "acos", "asin", "atan", "cos", "cosh", "dnorm", "erf", "erfc", "exp", "expm1", "lgamma", "log",
    "log10", "log1p", "log2", "max", "min", "pnorm", "sigmoid", "sin", "sinh", "softplus", "sqrt",
    "tan", "tanh",
)  # fmt: skip
_ALIASES = {
    "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "plogis": "sigmoid",
    "expit": "sigmoid", "logistic": "sigmoid", "gammaln": "lgamma", "loggamma": "lgamma", "pmin": "min",
    "pmax": "max", "minimum": "min", "maximum": "max", "fabs": "abs", "power": "pow", "pow": "pow",
}  # fmt: skip
# Functions that people bring from R, and what to do here.
_INSTEAD = {
    "gamma": "For the gamma function write exp(lgamma(...)); to multiply, gamma*(...).",
    "poly": "Write out the powers, as in x + I(x^2).",
    "ifelse": "Multiply by conditions, as in a*(x < 3) + b*(x >= 3).",
    "cut": "Use conditions, as in I(x > 3) + I(x > 6).",
    **dict.fromkeys(
        ("ns", "bs", "rcs", "pspline"),
        "Splines are not supported. Use powers, as in x + I(x^2), or a bend, as in x + max(x - 3, 0).",
    ),
    **dict.fromkeys(
        ("mean", "median", "sd", "var", "sum"), "A formula sees one row at a time, so type the number itself."
    ),
}
NOWHERE = (0, 0)  # The span of what the user did not type.


def _operator(kind: Any, symbol: str, reflected: bool = False) -> Callable[[Node, Node | float], Node]:
    def apply(own: Node, other: Node | float) -> Node:
        return Node(kind, NOWHERE, (_node(other), own) if reflected else (own, _node(other)), (symbol,))

    return apply


@dataclass(frozen=True, eq=False)
class Node:
    """One part of an expression.

    number: `value` (`name` is "pi" for pi). column, parameter: `name`. negate: one operand.
    text: a level, `name`, compared with a column; once that is known, `value` stands for it in the column.
    sum, product, compare: `operators[i]` stands between operands i and i + 1; read left to right.
    power: base and exponent. call: `name` is in FUNCTIONS; only min and max take several operands.
    A sum with a `name` is that parameter's linear predictor: each operand is a coefficient times data.
    indexed: `name[operand]`. Reading the clauses replaces it.
    """

    kind: Literal[
        "number", "text", "column", "parameter", "indexed",
        "negate", "sum", "product", "compare", "power", "call",
    ]  # fmt: skip
    span: Span
    operands: tuple[Node, ...] = ()
    operators: tuple[str, ...] = ()
    name: str = ""
    value: float = 0.0

    # Python's arithmetic builds trees too, so that a model's own formulas read as they do in a book.
    __add__, __radd__ = _operator("sum", "+"), _operator("sum", "+", True)
    __sub__, __rsub__ = _operator("sum", "-"), _operator("sum", "-", True)
    __mul__, __rmul__ = _operator("product", "*"), _operator("product", "*", True)
    __truediv__, __rtruediv__ = _operator("product", "/"), _operator("product", "/", True)
    __gt__, __le__, equals = _operator("compare", ">"), _operator("compare", "<="), _operator("compare", "==")

    def __neg__(self) -> Node:
        return Node("negate", NOWHERE, (self,))

    def walk(self) -> tuple[Node, ...]:
        """Every node once, left to right, each after its operands."""
        return (*self._below, self) if self.operands else (self,)

    @cached_property
    def _below(self) -> tuple[Node, ...]:
        done: dict[Node, None] = {}
        waiting = list(reversed(self.operands))
        while waiting:
            if unseen := [operand for operand in reversed(waiting[-1].operands) if operand not in done]:
                waiting += unseen
            else:
                done[waiting.pop()] = None
        return tuple(done)

    def rewritten(self, rule: Callable[[Node], Node]) -> Node:
        """The tree with the rule applied to each node, after its operands."""
        new: dict[Node, Node] = {}
        for node in self.walk():
            operands = tuple(new[operand] for operand in node.operands)
            new[node] = rule(node if operands == node.operands else replace(node, operands=operands))
        return new[self]

    def names(self, kind: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if node.kind == kind))


def _node(value: Node | float) -> Node:
    return value if isinstance(value, Node) else Node("number", NOWHERE, value=value)


def call(name: str, *operands: Node | float) -> Node:
    return Node("call", NOWHERE, tuple(map(_node, operands)), name=name)


def column(name: str) -> Node:
    return Node("column", NOWHERE, name=name)


def chained(kind: Literal["sum", "product"], operands: Sequence[Node], span: Span) -> Node:
    """The operands added, or multiplied, together."""
    if len(operands) < 2:
        return operands[0] if operands else Node("number", span, value=float(kind == "product"))
    return Node(kind, span, tuple(operands), ("+" if kind == "sum" else "*",) * (len(operands) - 1))


@within_depth()
def arithmetic(whole: Phrase, columns: Columns, *, data_only: bool = False, indexed: bool = False) -> Node:
    """Names among `columns` are data. The rest are parameters, or errors if `data_only`."""

    def tree(phrase: Phrase) -> Node:
        token, span, parts = phrase.token, phrase.span, phrase.parts
        match phrase.kind:
            case "number":
                if math.isinf(value := float(token.text.replace("−", "-"))):
                    raise InputError(f"The number {token.text} is past the limit of 1.8e308.", span)
                return Node("number", span, value=value)
            case "text":
                return Node("text", span, name=token.text, value=math.nan)
            case "name":
                node = _named(token, columns, data_only)
                if parts and not (indexed and node.kind == "parameter"):
                    raise unexpected(parts[0].token)
                return Node("indexed", span, (_index(parts[0], columns),), name=node.name) if parts else node
            case "(" | "+":
                return tree(parts[0])
            case "-":
                return Node("negate", span, (tree(parts[0]),))
            case "sum" | "product" as kind:
                operators = tuple(operator.kind for operator in phrase.operators)
                return Node(kind, span, tuple([tree(part) for part in parts]), operators)
            case "power":
                return Node("power", span, (tree(parts[0]), tree(parts[1])))
            case "function":
                return _call(_function(token, columns, data_only), tuple([tree(x) for x in parts]), span)
            case "compare" | "%in%" if len(parts) > 2:
                raise InputError("Comparisons cannot be chained. Write (a < x)*(x < b).", span)
            case "compare":
                return Node("compare", span, (tree(parts[0]), compared(parts[1], token)), (token.kind,))
            case "%in%":
                left, levels = tree(parts[0]), [compared(level, token) for level in members(parts[1])]
                tests = [Node("compare", span, (left, level), ("==",)) for level in levels]
                return _joined("max", tests, span)
            case "&" | "|":
                return _joined("min" if phrase.kind == "&" else "max", [tree(part) for part in parts], span)
            case "!":
                return _test(tree(parts[0]), "==", span)
        raise unexpected(token)

    def compared(right: Phrase, operator: Token) -> Node:
        """TRUE and FALSE are levels after an equality, and ordinary names anywhere else."""
        truth = operator.kind in ("==", "!=", "%in%") and right.typed.upper() in ("TRUE", "FALSE")
        return tree(right._replace(kind="text") if truth and right.typed not in columns.names else right)

    return tree(whole)


def members(phrase: Phrase) -> Sequence[Phrase]:
    if phrase.function != "c":
        raise InputError('A list of levels is needed here, as in c("a", "b").', phrase.span)
    return phrase.parts


def _named(token: Token, columns: Columns, data_only: bool) -> Node:
    found = columns.find(token.text, any_case=False)
    if found is None and token.text in PI:
        return Node("number", token.span, name="pi", value=math.pi)
    if found is not None or data_only:
        return Node("column", token.span, name=found or columns.require(token.text, token.span))
    if re.search("[⁰¹²³⁴-⁹]", token.text):
        raise InputError(f"Write the power in {token.text} with '^', as in x^2.", token.span)
    if token.text.startswith(("np.", "math.")):
        raise InputError(f"Write {token.text} without '{token.text.split('.')[0]}.'.", token.span)
    return Node("parameter", token.span, name=token.text)


def _index(phrase: Phrase, columns: Columns) -> Node:
    name, found = indexed_by(phrase.token, columns)
    return Node("column" if found else "text", (phrase.span[0] + 1, phrase.span[1] - 1), name=found or name)


def indexed_by(index: Token, columns: Columns) -> tuple[str, str | None]:
    """The level in `K[level]`, which is all that stands in the brackets; and the column, if it names one."""
    words = list(scan(index.text))
    name = words[0].text if len(words) == 1 else index.text.strip()
    return name, None if words and words[0].kind == "text" else columns.find(name, any_case=True)


def _function(token: Token, columns: Columns, data_only: bool) -> str:
    name = token.text.casefold()
    if name in FUNCTIONS or name in _ALIASES or token.text == "I":
        return "I" if name == "i" else _ALIASES.get(name, name)
    advice = f"The functions are {', '.join(FUNCTIONS)}."
    if name in _INSTEAD:
        advice = _INSTEAD[name]
    elif token.text not in columns.names and (longer := columns.beginning(token.text)):
        advice = f"If you meant the column, write {quote(longer)}."
    elif guess := near_miss(name.rpartition(".")[2], [*FUNCTIONS, *_ALIASES]):
        advice = f"Did you mean {guess}?"
    elif not data_only or token.text in columns.names:
        advice = f"If you meant to multiply, write {token.text}*(...). {advice}"
    raise InputError(f"There is no function named '{token.text}'. {advice}", token.span)


def _call(name: str, operands: tuple[Node, ...], span: Span) -> Node:
    count = len(operands)
    if name == "log" and count == 2:
        return Node("product", span, tuple(Node("call", span, (x,), name="log") for x in operands), ("/",))
    if name in ("min", "max"):
        if count == 1:
            raise InputError(f"{name} compares two or more values in each row, as in {name}(x, 0).", span)
    elif count != (2 if name == "pow" else 1):
        wanted = "two arguments" if name == "pow" else "one argument"
        advice = f" Write {name}((x - mean)/sd){'/sd' * (name == 'dnorm')}." if "norm" in name else ""
        raise InputError(f"{name} takes {wanted}, not {count}.{advice}", span)
    if name == "I":
        return replace(operands[0], span=span)
    return Node("power", span, operands) if name == "pow" else Node("call", span, operands, name=name)


def _test(condition: Node, operator: str, span: Span) -> Node:
    """Compares a condition, or a column of true and false, with 0."""
    if condition.kind not in ("compare", "column"):
        raise InputError("'&', '|' and '!' work on conditions, as in x > 1 & x < 5.", condition.span)
    return Node("compare", span, (condition, Node("number", span)), (operator,))


def _joined(function: str, conditions: list[Node], span: Span) -> Node:
    """All of the conditions hold if their "min" is 1, and any of them if their "max" is."""
    if len(conditions) == 1:
        return conditions[0]
    tests = tuple(x if x.kind == "compare" else _test(x, "!=", x.span) for x in conditions)
    return Node("compare", span, (Node("call", span, tests, name=function), Node("number", span)), (">",))
