"""The right side of a regression formula: its factors, its terms, and how each category is coded.

Formulaic expands the operators and chooses the coding. It would run a factor as Python, so it is shown only
placeholders (f0, f1, ...) for them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..core.errors import InputError
from .expression import Expression, parse
from .syntax import Node, Reader
from .tokens import MAX_PARAMETERS, Columns, Span, Token, quote

MAX_POWER = 4
_MAX_EXPANSION = 4 * MAX_PARAMETERS  # Room for terms that repeat or are taken away again.

Role = Literal["value", "category", "offset"]
_ROLES: dict[str, Role] = {"c": "category", "factor": "category", "as.factor": "category", "offset": "offset"}


@dataclass(frozen=True, eq=False)
class Factor:
    name: str  # as typed, for coefficients
    source: str  # as it would be typed again
    role: Role
    expression: Expression
    span: Span

    @property
    def column(self) -> str | None:
        """The column, if the factor is nothing more."""
        return self.expression.tree.name if self.expression.tree.kind == "column" else None


Product = tuple[Factor, ...]  # A term. The empty product is the intercept.
Block = tuple[tuple[Factor, bool], ...]  # Factors, each with whether it leaves out its baseline level.


class _Part(NamedTuple):
    skeleton: str
    size: int  # at least the number of terms it expands to
    pieces: tuple[tuple[str, str], ...] = ()  # of a sum: each sign, and the skeleton after it


class TermReader(Reader):
    """Reads one side of a formula. `dot` gives the columns that '.' stands for."""

    def __init__(self, text: str, offset: int, columns: Columns, dot: Callable[[], list[str]] = list) -> None:
        super().__init__(text, offset)
        self.columns, self.dot = columns, dot
        self.notices: list[str] = []
        self._factors: dict[str, Factor] = {}
        self._placeholders: dict[object, str] = {}

    def join(self, left: str, right: str) -> str:
        return f"Write {left} + {right} for two terms, or I({left}*{right}) for a product."

    def terms(self) -> list[Product]:
        if bar := next((token for token in self.tokens if token.kind == "|"), None):
            raise InputError(
                "Random effects are not supported. Add the group as a term, as in C(g).", bar.span
            )
        skeleton, _, pieces = self._sum()
        self.expect("end")
        if (plain := self._main_effects(pieces)) is not None:
            return plain
        from formulaic import Formula
        from formulaic.errors import FormulaicError

        try:
            expanded: Any = Formula(skeleton)
            return [tuple(self._factors[x.expr] for x in term.factors if x.expr != "1") for term in expanded]
        except (FormulaicError, KeyError, TypeError, StopIteration):
            span = (self.offset, self.offset + len(self.text))
            raise InputError(
                "These terms cannot be combined. Write them out, as in a + b + a:b.", span
            ) from None

    def _main_effects(self, pieces: tuple[tuple[str, str], ...]) -> list[Product] | None:
        """The terms of a sum with nothing to expand. Importing formulaic takes longer than most fits."""
        intercept, chosen = True, dict[Product, None]()
        for sign, piece in pieces:
            if piece in ("0", "1"):
                intercept = (piece == "1") == (sign == "+")
                continue
            for word in piece.strip("()").split(" + "):
                if word not in self._factors:
                    return None
                chosen[(self._factors[word],)] = None
                if sign == "-":
                    del chosen[(self._factors[word],)]
        return [(), *chosen] if intercept else [*chosen]

    def response(self) -> list[Factor]:
        """The left side: one factor, or the two in cbind."""
        first = self.next
        if first.kind == "function" and self.tokens[self._closing()].end == self.tokens[-2].end:
            if first.text.casefold() != "cbind":
                return [self._call()]
            self.position += 1
            spans = self._arguments()
            if len(spans) != 2:
                raise InputError("cbind takes two columns: cbind(successes, failures).", first.span)
            return [self._factor(span, span) for span in spans]
        span = (first.start, self.tokens[-2].end)
        return [self._factor(span, span)]

    def _sum(self) -> _Part:
        pieces, size = [], 0
        sign = self.last.kind if self.take("+", "-") else "+"
        while True:
            if self.next.text in ("0", "1") and self.tokens[self.position + 1].kind in ("+", "-", ")", "end"):
                part = _Part(self._constant(), 0)
            else:
                part = self._product(("*", "/", "%in%"))
            pieces.append((sign, part.skeleton))
            size += part.size if sign == "+" else 0
            if not self.take("+", "-"):
                skeleton = " ".join(map(" ".join, pieces)).removeprefix("+ ")
                return _Part(skeleton, self._checked(size), tuple(pieces))
            sign = self.last.kind
            if self.take("-"):
                sign = "-" if sign == "+" else "+"

    def _constant(self) -> str:
        self.position += 1
        return self.last.text

    def _product(self, operators: tuple[str, ...]) -> _Part:
        skeleton, size, operator = "", 0, ""
        while True:
            part = self._power() if operators == (":",) else self._product((":",))
            skeleton += f" {operator} {part.skeleton}" if operator else part.skeleton
            crossed = size * part.size
            sizes = {"*": crossed + size + part.size, ":": crossed}
            size = self._checked(sizes.get(operator, size + part.size))
            if not self.take(*operators):
                return _Part(skeleton, size)
            operator = self.last.kind

    def _power(self) -> _Part:
        first = self.next
        part = self._atom()
        if not self.take("^"):
            return part
        token = self.next
        power = float(token.text.replace("−", "-")) if self.take("number") else 0.0
        typed, span = self.typed(first.start, token.end), (first.start, token.end)
        advice = (
            f"For arithmetic, write I({typed})." if power else "For arithmetic, use I(...), as in I(x^-1)."
        )
        if power > MAX_POWER:
            raise InputError(
                f"The interaction power in {typed} is past the limit of {MAX_POWER}. {advice}", span
            )
        if power not in range(1, MAX_POWER + 1):
            raise InputError(
                f"Between terms, '^' means interactions, and takes a whole number. {advice}", span
            )
        if part.size == 1:
            self.notices.append(f"{typed} crosses a term with itself, which changes nothing. {advice}")
        size = sum(math.comb(part.size, k) for k in range(1, int(power) + 1))
        return _Part(f"{part.skeleton} ^ {power:.0f}", self._checked(size))

    def _checked(self, size: int) -> int:
        if size > _MAX_EXPANSION:
            raise InputError(
                f"The formula expands to {size:,} terms or more; the limit is {MAX_PARAMETERS} parameters. "
                "Use fewer columns or interactions.",
                (self.offset, self.last.end),
            )
        return size

    def _atom(self) -> _Part:
        token = self.next
        if self.take("name"):
            return _Part(self._placeholder(self._factor(token.span, token.span)), 1)
        if token.kind == "function":
            return _Part(self._placeholder(self._call()), 1)
        if self.take("."):
            names = self.dot()
            if not names:
                raise InputError("No usable column is left for '.' to stand for.", token.span)
            self._checked(len(names))
            words = [self._placeholder(self._column(name, token)) for name in names]
            return _Part(f"({' + '.join(words)})", len(words))
        if self.take("number"):
            raise InputError(
                f"The number {token.text} cannot be a term. Put arithmetic inside I(...), as in I(2*x), "
                f"or write `{token.text}` in backticks if it names a column.",
                token.span,
            )
        self.expect("(")
        part = self._sum()
        self.expect(")")
        return _Part(f"({part.skeleton})", part.size)

    def _column(self, name: str, dot: Token) -> Factor:
        source = quote(name)
        expression = Expression(source, Node("column", (0, len(source)), name=name), (), (name,))
        return Factor(name, source, "value", expression, dot.span)

    def _call(self) -> Factor:
        token = self.next
        self.position += 1
        arguments = self._arguments()
        span = (token.start, self.last.end)
        role = _ROLES.get(token.text.casefold())
        if role is None:
            return self._factor(span, span)
        if len(arguments) > 1:
            raise InputError(f"{token.text} takes one argument, as in {token.text}(x).", span)
        return self._factor(span, arguments[0], role)

    def _closing(self) -> int:
        """The position of the bracket that closes the next one to open."""
        depth, position = 0, self.position
        while True:
            kind = self.tokens[position].kind
            depth += (kind == "(") - (kind == ")")
            if kind == ")" and not depth:
                return position
            position += 1

    def _arguments(self) -> list[Span]:
        closing = self._closing()
        spans, start, depth = [], self.next.end, 0
        for token in self.tokens[self.position + 1 : closing]:
            depth += (token.kind == "(") - (token.kind == ")")
            if token.kind == "," and not depth:
                spans.append((start, token.start))
                start = token.end
        self.position = closing + 1
        return [*spans, (start, self.last.start)]

    def _factor(self, span: Span, inner: Span, role: Role = "value") -> Factor:
        expression = parse(self.typed(*inner), self.columns, offset=inner[0], data_only=True)
        source = self.typed(*span).strip()
        quoted = expression.tree.kind == "column" and source.startswith("`")
        return Factor(source[1:-1].replace("``", "`") if quoted else source, source, role, expression, span)

    def _placeholder(self, factor: Factor) -> str:
        shape = [
            (x.kind, x.name, x.value, x.operators, len(x.operands)) for x in factor.expression.tree.walk()
        ]
        word = self._placeholders.setdefault((factor.role, *shape), f"f{len(self._factors)}")
        self._factors.setdefault(word, factor)
        return word


def coding(terms: Sequence[Product], categories: set[Factor]) -> list[list[Block]]:
    """The blocks of columns of each term, such that no block repeats what earlier ones span."""
    involved = [term for term in terms if not categories.isdisjoint(term)]
    if all(len(term) == 1 for term in involved):
        whole = [] if () in terms else involved[:1]  # This one stands in for the intercept.
        return [[tuple((x, x in categories and term not in whole) for x in term)] for term in terms]
    import pandas as pd
    from formulaic import Formula

    words = {factor: f"f{k}" for k, factor in enumerate(dict.fromkeys(x for term in terms for x in term))}
    factors = {word: factor for factor, word in words.items()}
    stand_in = pd.DataFrame(
        {word: pd.Categorical(["a", "b"]) if x in categories else [0.0, 1.0] for x, word in words.items()}
    )
    formula: Any = Formula([":".join(words[x] for x in term) or "1" for term in terms], _ordering="none")
    return [
        [tuple((factors[x.factor.expr], x.reduced) for x in block.factors) for block in entry.scoped_terms]
        for entry in formula.get_model_matrix(stand_in, output="numpy", context={}).model_spec.structure
    ]
