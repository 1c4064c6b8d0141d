"""The grammar of expressions. Only what it lists can be built, so no formula can run code."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..core.errors import InputError, near_miss
from .tokens import PI, Columns, Span, Token, check_depth, place, tokenize

FUNCTIONS = (
    "abs", "acos", "asin", "atan", "cos", "cosh", "dnorm", "erf", "erfc", "exp", "expm1", "lgamma", "log",
    "log10", "log1p", "log2", "max", "min", "pnorm", "sigmoid", "sin", "sinh", "softplus", "sqrt",
    "tan", "tanh",
)  # fmt: skip
_ALIASES = {
    "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "plogis": "sigmoid",
    "expit": "sigmoid",
    "logistic": "sigmoid", "gammaln": "lgamma", "loggamma": "lgamma", "pmin": "min", "pmax": "max",
    "minimum": "min", "maximum": "max", "fabs": "abs", "power": "pow", "pow": "pow",
}  # fmt: skip
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ADVICE = {
    "~": "This model takes one expression, with no '~'.",
    "=": "Use '~' between a response and its model, or '==' to compare.",
    ",": "Write decimals with a point, as in 0.5.",
    **dict.fromkeys("[]{}", "Use round brackets."),
    **dict.fromkeys("'\"", "Close the quotation. An awkward column name goes in backticks: `my column`."),
    "|": "Write an absolute value as abs(x).",
}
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


@dataclass(frozen=True, eq=False, slots=True)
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

    def walk(self) -> Iterator[Node]:
        """Every node once, left to right, each after its operands."""
        seen, waiting = set(), [(self, False)]
        while waiting:
            node, ready = waiting.pop()
            if ready:
                yield node
            elif node not in seen:
                seen.add(node)
                waiting += [(node, True), *((operand, False) for operand in reversed(node.operands))]

    def rewritten(self, rule: Callable[[Node], Node]) -> Node:
        """The tree with the rule applied to each node, after its operands."""
        new: dict[Node, Node] = {}
        for node in self.walk():
            operands = tuple(new[operand] for operand in node.operands)
            new[node] = rule(node if operands == node.operands else replace(node, operands=operands))
        return new[self]

    def names(self, kind: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if node.kind == kind))


def chained(kind: Literal["sum", "product"], operands: Sequence[Node], span: Span) -> Node:
    """The operands added, or multiplied, together."""
    if len(operands) < 2:
        return operands[0] if operands else Node("number", span, value=float(kind == "product"))
    return Node(kind, span, tuple(operands), ("+" if kind == "sum" else "*",) * (len(operands) - 1))


class Parser:
    """A cursor over tokens, with a method for each rule of the grammar.

    Names among `columns` are data. The rest are parameters, or errors if `data_only`.
    """

    def __init__(self, text: str, columns: Columns, offset: int = 0, *, data_only: bool = False) -> None:
        self.text, self.columns, self.offset, self.data_only = text, columns, offset, data_only
        self.tokens = tokenize(text, offset)
        self.position = 0
        self.depth = 0  # of signs and powers, which nest without brackets

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    @property
    def last(self) -> Token:
        return self.tokens[self.position - 1]

    def take(self, *kinds: str) -> bool:
        found = self.next.kind in kinds
        self.position += found
        return found

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            raise self.unexpected()

    def typed(self, start: int, end: int) -> str:
        return self.text[start - self.offset : end - self.offset]

    def join(self, left: str, right: str) -> str:
        """Advice for two operands with nothing between them."""
        return f"Write {left}*{right} to multiply."

    def unexpected(self) -> InputError:
        token, last = self.next, self.last
        if token.kind == "end":
            if not self.position:
                return InputError("The formula is empty where an expression is needed. Type one.", token.span)
            return InputError(f"The formula ends after '{last.text}'. Finish it or remove that.", last.span)
        if token.kind in ("name", "number", "function", "(") and last.kind in ("name", "number", ")"):
            right = self.typed(*token.span) + {"function": "(...)", "(": "...)"}.get(token.kind, "")
            advice = self.join("(...)" if last.kind == ")" else self.typed(*last.span), right)
            if last.kind == "name":
                advice += " A column name with spaces goes in backticks."
            return InputError(f"An operator is missing {place(token)}. {advice}", (last.start, token.end))
        advice = _ADVICE.get(token.kind, "Remove it, or add what is missing before it.")
        return InputError(f"{token.text!r} is not expected {place(token)}. {advice}", token.span)

    def whole(self) -> Node:
        tree = self.expression()
        self.expect("end")
        return tree

    def expression(self) -> Node:
        """Arithmetic, or conditions. As in R, '!' binds before '&', and '&' before '|'."""
        alternatives: list[list[Node]] = [[]]
        while True:
            first, negated = self.next, self.take("!")
            node = self.comparison(self.chain("sum"))
            if negated:
                node = _test(node, "==", (first.start, self.last.end))
            alternatives[-1].append(node)
            if not self.take("&", "|"):
                return _joined("max", [_joined("min", conditions) for conditions in alternatives])
            if self.last.kind == "|":
                alternatives.append([])

    def comparison(self, left: Node) -> Node:
        if self.take("%in%"):
            span, levels = (left.span[0], self.next.end), self.levels()
            return _joined("max", [Node("compare", span, (left, level), ("==",)) for level in levels])
        if not self.take(*_COMPARISONS):
            return left
        operator, right = self.last.kind, self.chain("sum")
        if self.take(*_COMPARISONS):
            raise InputError("Comparisons cannot be chained. Write (a < x)*(x < b).", self.last.span)
        return Node("compare", (left.span[0], right.span[1]), (left, right), (operator,))

    def levels(self) -> list[Node]:
        if self.next.text != "c" or not self.take("function"):
            raise InputError('A list of levels is needed here, as in c("a", "b").', self.next.span)
        self.expect("(")
        levels = [self.signed()]
        while self.take(","):
            levels.append(self.signed())
        self.expect(")")
        return levels

    def chain(self, kind: Literal["sum", "product"]) -> Node:
        start, operands, operators = self.next.start, [], []
        while True:
            operands.append(self.chain("product") if kind == "sum" else self.signed())
            if not self.take(*("+-" if kind == "sum" else "*/")):
                break
            operators.append(self.last.kind)
        return (
            Node(kind, (start, self.last.end), tuple(operands), tuple(operators))
            if operators
            else operands[0]
        )

    def signed(self) -> Node:
        first = self.next
        base = None if self.take("-", "+") else self.atom()
        if base is not None and not self.take("^"):
            return base
        self.depth += 1
        check_depth(self.depth, self.last)
        operand = self.signed()
        self.depth -= 1
        span = (first.start, self.last.end)
        if base is not None:
            return Node("power", span, (base, operand))
        return Node("negate", span, (operand,)) if first.kind == "-" else operand

    def atom(self) -> Node:
        token = self.next
        if self.take("number"):
            value = float(token.text.replace("−", "-"))
            if math.isinf(value):
                raise InputError(f"The number {token.text} is past the limit of 1.8e308.", token.span)
            return Node("number", token.span, value=value)
        if self.take("text"):
            return Node("text", token.span, name=token.text, value=math.nan)
        if self.take("name"):
            return self.name(token)
        function = self.function(token) if self.take("function") else None
        self.expect("(")
        operands = [self.expression()]
        while function and self.take(","):
            operands.append(self.expression())
        self.expect(")")
        return _call(function, tuple(operands), (token.start, self.last.end)) if function else operands[0]

    def name(self, token: Token) -> Node:
        column = self.columns.find(token.text, any_case=False)
        if column is None and token.text in PI:
            return Node("number", token.span, name="pi", value=math.pi)
        compared = self.tokens[self.position - 2].kind in ("==", "!=")
        if column is None and compared and token.text.upper() in ("TRUE", "FALSE"):
            return Node("text", token.span, name=token.text, value=math.nan)
        if column is None and self.data_only:
            column = self.columns.require(token.text, token.span)
        if column is not None:
            return Node("column", token.span, name=column)
        if re.search("[⁰¹²³⁴-⁹]", token.text):
            raise InputError(f"Write the power in {token.text} with '^', as in x^2.", token.span)
        if token.text.startswith(("np.", "math.")):
            raise InputError(f"Write {token.text} without '{token.text.split('.')[0]}.'.", token.span)
        return Node("parameter", token.span, name=token.text)

    def function(self, token: Token) -> str:
        name = token.text.casefold()
        if token.text == "I":
            return "I"
        if name in FUNCTIONS or name in _ALIASES:
            return _ALIASES.get(name, name)
        if name in _INSTEAD:
            advice = _INSTEAD[name]
        elif guess := near_miss(name.rpartition(".")[2], [*FUNCTIONS, *_ALIASES]):
            advice = f"Did you mean {guess}?"
        else:
            advice = f"The functions are {', '.join(FUNCTIONS)}."
            if not self.data_only or token.text in self.columns.names:
                advice = f"If you meant to multiply, write {token.text}*(...). {advice}"
        raise InputError(f"There is no function named '{token.text}'. {advice}", token.span)


def _test(condition: Node, operator: str, span: Span) -> Node:
    """Compares a condition, or a column of true and false, with 0."""
    if condition.kind not in ("compare", "column"):
        raise InputError("'&', '|' and '!' work on conditions, as in x > 1 & x < 5.", condition.span)
    return Node("compare", span, (condition, Node("number", span)), (operator,))


def _joined(function: str, conditions: list[Node]) -> Node:
    """All of the conditions hold if their "min" is 1, and any of them if their "max" is."""
    if len(conditions) == 1:
        return conditions[0]
    span = (conditions[0].span[0], conditions[-1].span[1])
    tests = tuple(x if x.kind == "compare" else _test(x, "!=", x.span) for x in conditions)
    return Node("compare", span, (Node("call", span, tests, name=function), Node("number", span)), (">",))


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
