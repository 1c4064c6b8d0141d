"""The grammar of expressions. Only what it lists can be built, so no formula can run code."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ..core.errors import InputError, near_miss
from .tokens import Columns, Span, Token, check_depth, place, tokenize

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
    **dict.fromkeys("'\"", "Put an awkward column name in backticks, as in `my column`."),
    "|": "Write an absolute value as abs(x).",
}


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    """One part of an expression.

    number: `value` (`name` is "pi" for pi). column, parameter: `name`. negate: one operand.
    sum, product, compare: `operators[i]` stands between operands i and i + 1; read left to right.
    power: base and exponent. call: `name` is in FUNCTIONS; only min and max take several operands.
    """

    kind: Literal["number", "column", "parameter", "negate", "sum", "product", "compare", "power", "call"]
    span: Span
    operands: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()
    name: str = ""
    value: float = 0.0

    def walk(self) -> Iterator["Node"]:
        """Every node, left to right, each after its operands."""
        order, waiting = [], [self]
        while waiting:
            order.append(waiting.pop())
            waiting.extend(order[-1].operands)
        return reversed(order)

    def names(self, kind: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if node.kind == kind))


class Reader:
    """A cursor over tokens, shared by the grammars of expressions and of regression terms."""

    def __init__(self, text: str, offset: int) -> None:
        self.text, self.offset = text, offset
        self.tokens = tokenize(text, offset)
        self.position = 0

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


class Parser(Reader):
    def __init__(self, text: str, columns: Columns, offset: int, data_only: bool) -> None:
        super().__init__(text, offset)
        self.columns, self.data_only = columns, data_only
        self.depth = 0  # of signs and powers, which nest without brackets

    def whole(self) -> Node:
        tree = self.comparison()
        self.expect("end")
        return tree

    def comparison(self) -> Node:
        left = self.chain("sum")
        if not self.take(*_COMPARISONS):
            return left
        operator, right = self.last.kind, self.chain("sum")
        if self.take(*_COMPARISONS):
            raise InputError("Comparisons cannot be chained. Write (a < x)*(x < b).", self.last.span)
        return Node("compare", (left.span[0], right.span[1]), (left, right), (operator,))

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
        if self.take("name"):
            return self.name(token)
        function = _function(token) if self.take("function") else None
        self.expect("(")
        operands = [self.comparison()]
        while function and self.take(","):
            operands.append(self.comparison())
        self.expect(")")
        return _call(function, tuple(operands), (token.start, self.last.end)) if function else operands[0]

    def name(self, token: Token) -> Node:
        column = self.columns.find(token.text, any_case=False)
        if column is None and token.text in ("pi", "π"):
            return Node("number", token.span, name="pi", value=math.pi)
        if column is None and self.data_only:
            column = self.columns.require(token.text, token.span)
        if column is not None:
            return Node("column", token.span, name=column)
        if re.search("[⁰¹²³⁴-⁹]", token.text):
            raise InputError(f"Write the power in {token.text} with '^', as in x^2.", token.span)
        if token.text.startswith(("np.", "math.")):
            raise InputError(f"Write {token.text} without '{token.text.split('.')[0]}.'.", token.span)
        return Node("parameter", token.span, name=token.text)


def _function(token: Token) -> str:
    name = token.text.casefold()
    if token.text == "I":
        return "I"
    if name in FUNCTIONS or name in _ALIASES:
        return _ALIASES.get(name, name)
    if name == "gamma":
        advice = f"For the gamma function write exp(lgamma(...)); to multiply, {token.text}*(...)."
    elif name == "poly":
        advice = "Write out the powers, as in x + I(x^2)."
    elif guess := near_miss(name.rpartition(".")[2], [*FUNCTIONS, *_ALIASES]):
        advice = f"Did you mean {guess}?"
    else:
        advice = f"To multiply, write {token.text}*(...). The functions are {', '.join(FUNCTIONS)}."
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
