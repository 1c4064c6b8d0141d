"""The one grammar of every formula, with R's precedence. It gives phrases their shape, but no meaning yet.

`syntax.py` reads a phrase as arithmetic, `terms.py` as the terms of a regression, and `statements.py` as a
clause. Each refuses what it has no meaning for, so no formula can run code.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ..core.errors import InputError
from .tokens import MAX_DEPTH, Columns, Span, Token, check_depth, clauses, place, quote, tokenize

# Each kind of phrase with the operators that stand between its parts, the loosest first.
_KINDS = {
    "~": ("~",),
    "=": ("=",),
    "|": ("|",),
    "&": ("&",),
    "compare": ("<", "<=", ">", ">=", "==", "!="),
    "sum": ("+", "-"),
    "product": ("*", "/"),
    "%in%": ("%in%",),
    ":": (":",),
    "power": ("^",),
}
_BINDING = {operator: rank for rank, operators in enumerate(_KINDS.values()) for operator in operators}
_KIND = {operator: kind for kind, operators in _KINDS.items() for operator in operators}
# An operator in front takes in what binds as tightly as this one: -x^2 is -(x^2), and !x > 2 is !(x > 2).
_PREFIXES = {"~": "=", "!": "<", "+": "^", "-": "^"}
_ADVICE = {
    "~": "This model takes one expression, with no '~'.",
    "=": "Use '~' between a response and its model, or '==' to compare.",
    ",": "Write decimals with a point, as in 0.5.",
    **dict.fromkeys(("index", "]", "{", "}"), "Use round brackets."),
    **dict.fromkeys("'\"", "Close the quotation. An awkward column name goes in backticks: `my column`."),
    "|": "Write an absolute value as abs(x).",
}
EMPTY = "The formula is empty where an expression is needed. Type one."


class Phrase(NamedTuple):
    """Its kind is one of `_KINDS`, or else that of its first token: a word, "(", or an operator in front.

    The parts of a "function" are its arguments. A "name" may have one part, its "index".
    """

    kind: str
    token: Token  # The first operator between its parts, or else its first token.
    typed: str
    span: Span
    parts: Sequence[Phrase] = ()
    operators: Sequence[Token] = ()  # Between the parts.

    @property
    def function(self) -> str:
        """In lower case; "" unless it is a call."""
        return self.token.text.casefold() if self.kind == "function" else ""

    def argument(self) -> tuple[str, Phrase]:
        """The two sides of `keyword = value`. Any other phrase is a value with no keyword."""
        named = self.kind == "=" and len(self.parts) == 2 and self.parts[0].token.span == self.parts[0].span
        return (self.parts[0].token.text, self.parts[1]) if named else ("", self)


def read(text: str, columns: Columns, offset: int = 0, *, terms: bool = False) -> Phrase:
    """`text` stands at `offset` in its formula. `columns` and `terms` only choose the advice on an error."""
    return _Parser(text, tokenize(text, offset), columns, offset, terms).whole()


def read_clauses(text: str, columns: Columns) -> list[Phrase]:
    phrases = []
    for tokens in clauses(text, tokenize(text)):
        terms = len(tokens) > 1 and tokens[1].kind == "~" and not columns.find(tokens[0].text, any_case=True)
        end = Token("end", "", tokens[-1].end, tokens[-1].end)
        phrases.append(_Parser(text, [*tokens, end], columns, 0, terms).whole())
    if not phrases:
        raise InputError(EMPTY, (0, len(text)))
    return phrases


def unexpected(token: Token) -> InputError:
    advice = _ADVICE.get(token.kind, "Remove it, or add what is missing before it.")
    typed = "[" if token.kind == "index" else token.text
    return InputError(f"{typed!r} is not expected {place(token)}. {advice}", token.span)


@contextmanager
def within_depth() -> Iterator[None]:
    """Brackets within the limit may each hold so many operators that Python's stack runs out."""
    try:
        yield
    except RecursionError:
        raise InputError(f"The formula's nesting passes the limit of {MAX_DEPTH}.") from None


class _Parser:
    """Precedence climbing, over tokens whose brackets are known to balance."""

    def __init__(self, text: str, tokens: list[Token], columns: Columns, offset: int, terms: bool) -> None:
        self.text, self.columns, self.offset, self.terms = text, columns, offset, terms
        self.waiting = iter(tokens)
        self.next = self.last = next(self.waiting)

    def advance(self) -> Token:
        self.last, self.next = self.next, next(self.waiting)
        return self.last

    def typed(self, start: int, end: int) -> str:
        return self.text[start - self.offset : end - self.offset]

    def made(self, kind: str, token: Token, start: int, parts: list[Phrase], *operators: Token) -> Phrase:
        return Phrase(kind, token, self.typed(start, self.last.end), (start, self.last.end), parts, operators)

    @within_depth()
    def whole(self) -> Phrase:
        phrase = self.phrase()
        if self.next.kind != "end":
            raise self.stuck()
        return phrase

    def phrase(self, floor: int = 0, depth: int = 0) -> Phrase:
        """As far as the operators bind at least as tightly as `floor`. `depth` counts signs and powers."""
        check_depth(depth, self.last)
        start, left = self.next.start, self.operand(depth)
        while (rank := _BINDING.get(self.next.kind, -1)) >= floor:
            parts, operators = [left], []
            while _BINDING.get(self.next.kind) == rank:
                operators.append(self.advance())
                power = self.last.kind == "^"  # a^b^c is a^(b^c).
                parts.append(self.phrase(rank, depth + 1) if power else self.phrase(rank + 1, depth))
            left = self.made(_KIND[operators[0].kind], operators[0], start, parts, *operators)
        return left

    def operand(self, depth: int) -> Phrase:
        if self.next.kind not in ("number", "name", "text", ".", "function", "(", *_PREFIXES):
            raise self.stuck()
        token, parts = self.advance(), []
        if token.kind in _PREFIXES:
            parts.append(self.phrase(_BINDING[_PREFIXES[token.kind]], depth + 1))
        elif token.kind == "name" and self.next.kind == "index":
            parts.append(self.made("index", self.advance(), self.last.start, []))
        elif token.kind == "(":
            parts.append(self.phrase(0, depth))
        while token.kind == "function" and self.next.kind == ("," if parts else "("):
            self.advance()
            parts.append(self.phrase(0, depth))
        if token.kind in ("(", "function"):
            if self.next.kind != ")":
                raise self.stuck()
            self.advance()
        return self.made(token.kind, token, token.start, parts)

    def stuck(self) -> InputError:
        token, last = self.next, self.last
        if token is last:
            return InputError(EMPTY, token.span) if token.kind == "end" else unexpected(token)
        if token.kind == "end":
            return InputError(f"The formula ends after '{last.text}'. Finish it or remove that.", last.span)
        named = last.kind == "name" and self.typed(*last.span) == last.text
        if named and (column := self.columns.beginning(last.text)) and last.text not in self.columns.names:
            return InputError(f"Write the column {column} in backticks: {quote(column)}.", last.span)
        if token.kind not in ("name", "number", "function", "(") or last.kind not in ("name", "number", ")"):
            return unexpected(token)
        left = "(...)" if last.kind == ")" else self.typed(*last.span)
        right = self.typed(*token.span) + {"function": "(...)", "(": "...)"}.get(token.kind, "")
        advice = f"Write {left}*{right} to multiply."
        if self.terms:
            advice = f"Write {left} + {right} for two terms, or I({left}*{right}) for a product."
        advice += " A column name with spaces goes in backticks." * named
        return InputError(f"An operator is missing {place(token)}. {advice}", (last.start, token.end))
