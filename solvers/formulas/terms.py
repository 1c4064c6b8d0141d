"""The terms of a regression formula, expanded and coded by R's rules (Chambers and Hastie, 1992, chapter 2).

Formulaic is not used: it reads `%in%`, conditions and a bracketed `- 1` otherwise than R does.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal

from ..core.errors import InputError
from .expression import Expression
from .syntax import Node, Parser
from .tokens import MAX_PARAMETERS, Columns, Span, Token, quote

MAX_POWER = 4
_MAX_EXPANSION = 16 * MAX_PARAMETERS  # Room for terms that repeat or are taken away again.
_PRECEDENCE = (("*", "/"), ("%in%",), (":",))  # loosest first

Role = Literal["value", "category", "offset"]
_ROLES: dict[str, Role] = dict.fromkeys(("c", "factor", "as.factor", "relevel"), "category")
_ROLES["offset"] = "offset"


@dataclass(frozen=True, eq=False)
class Factor:
    name: str  # as typed, for coefficients
    source: str  # as it would be typed again
    expression: Expression
    span: Span
    role: Role = "value"
    order: tuple[str, ...] = ()  # every level, if they were listed
    baseline: str | None = None

    @property
    def column(self) -> str | None:
        """The column, if the factor is nothing more."""
        return self.expression.tree.name if self.expression.tree.kind == "column" else None


Product = tuple[Factor, ...]  # A term. The empty product is the intercept.
Block = tuple[tuple[Factor, bool], ...]  # Factors, each with whether it leaves out its baseline level.


def columns_of(factors: Iterable[Factor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for factor in factors for column in factor.expression.columns))


def name_of(term: Product) -> str:
    return ":".join(factor.name for factor in term) or "Intercept"


class TermParser(Parser):
    """Reads one side of a formula. `dot` gives the columns that '.' stands for."""

    def __init__(
        self, text: str, columns: Columns, offset: int = 0, dot: Callable[[], list[str]] = list
    ) -> None:
        super().__init__(text, columns, offset, data_only=True)
        self.dot = dot
        self.notices: list[str] = []
        self.factors: dict[object, Factor] = {}  # one for all that mean the same, in order of appearance
        self._intercept = True

    def join(self, left: str, right: str) -> str:
        return f"Write {left} + {right} for two terms, or I({left}*{right}) for a product."

    def terms(self) -> list[Product]:
        """The intercept if there is one, then main effects, then ever higher interactions."""
        if bar := self._bar():
            raise InputError(
                "Random effects need the mixed model. Choose it, or add the group as a term, as in C(g).",
                bar.span,
            )
        terms = sorted(self._sum(adding=True), key=len)
        self._close("end")
        return [(), *terms] if self._intercept else terms

    def response(self) -> list[Factor]:
        """The left side: one factor, or the two in cbind."""
        first = self.next
        if first.text.casefold() == "cbind" and self.take("function"):
            self.expect("(")
            factors = [self._factor(self.expression)]
            while self.take(","):
                factors.append(self._factor(self.expression))
            self.expect(")")
            if len(factors) != 2:
                raise InputError("cbind takes two columns: cbind(successes, failures).", first.span)
        else:
            factors = [self._factor(self.expression)]
        self.expect("end")
        return factors

    def _bar(self) -> Token | None:
        """The first '|' that stands among terms, and not inside a function."""
        in_call: list[bool] = []
        for last, token in pairwise([self.next, *self.tokens]):
            if token.kind == "(":
                in_call.append(last.kind == "function")
            elif token.kind == ")":
                in_call.pop()
            elif token.kind == "|" and not any(in_call):
                return token
        return None

    def _close(self, kind: str) -> None:
        if self.next.kind in ("<", "<=", ">", ">=", "==", "!="):
            raise InputError("A condition among terms goes inside I(...), as in I(x > 2).", self.next.span)
        self.expect(kind)

    def _sum(self, adding: bool) -> list[Product]:
        """`adding` is false inside what is being taken away, where 0 and 1 swap their meanings."""
        terms: list[Product] = []
        plus = True
        while True:
            sign, negated = plus == adding, False
            while self.take("+", "-"):  # R reads `a + -b` as `a`, even if it has b in it.
                if self.last.kind == "-":
                    sign, negated = not sign, True
            token = self.next
            ends = token.kind == "number" and self.tokens[self.position + 1].kind in ("+", "-", ")", "end")
            if ends and token.text in ("0", "1") and self.take("number"):
                self._intercept = sign == (token.text == "1")
                if token.text in self.columns.names:
                    self.notices.append(
                        f"{token.text} means the intercept. For the column, write `{token.text}`."
                    )
            else:
                found = self._product(0, sign)
                if not sign and any(factor.role == "offset" for term in found for factor in term):
                    raise InputError("An offset cannot be taken away. Write + offset(-x).", token.span)
                if not negated:
                    gone = set(map(frozenset, found))
                    kept = [term for term in terms if plus or frozenset(term) not in gone]
                    terms = self._distinct(kept + found if plus else kept)
            if not self.take("+", "-"):
                return terms
            plus = self.last.kind == "+"

    def _product(self, level: int, adding: bool) -> list[Product]:
        start, terms, operator = self.next.start, list[Product](), ""
        while True:
            right = self._product(level + 1, adding) if level < 2 else self._power(adding)
            terms = self._combined(terms, operator, right, (start, self.last.end)) if operator else right
            if not self.take(*_PRECEDENCE[level]):
                return terms
            operator = self.last.kind

    def _combined(
        self, left: list[Product], operator: str, right: list[Product], span: Span
    ) -> list[Product]:
        if not left or not right:
            raise InputError(f"In {self.typed(*span)}, one side of '{operator}' has no terms.", span)
        if len(left) == 1 and left == right:
            raise self._idle(span)
        match operator:
            case ":":
                return self._crossed(left, right)
            case "*":
                return self._distinct(left + right + self._crossed(left, right))
            case "/":
                return self._distinct(left + self._crossed([sum(left, ())], right))
        return self._crossed(left, [sum(right, ())])

    def _power(self, adding: bool) -> list[Product]:
        first = self.next
        base = self._atom(adding)
        if not self.take("^"):
            return base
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
        if len(base) == 1 and first.kind != ".":
            raise self._idle(span)
        terms = base
        for _ in range(int(power) - 1):
            terms = self._crossed(base, terms)
        return terms

    def _idle(self, span: Span) -> InputError:
        typed = self.typed(*span)
        return InputError(
            f"{typed} crosses a term with itself, which changes nothing. For arithmetic, write I({typed}).",
            span,
        )

    def _crossed(self, left: list[Product], right: list[Product]) -> list[Product]:
        self._check_size(len(left) * len(right))
        return self._distinct([tuple(dict.fromkeys(a + b)) for a in left for b in right])

    def _distinct(self, terms: list[Product]) -> list[Product]:
        self._check_size(len(terms))
        first: dict[frozenset[Factor], Product] = {}
        for term in terms:
            first.setdefault(frozenset(term), term)
        return list(first.values())

    def _check_size(self, size: int) -> None:
        if size > _MAX_EXPANSION:
            raise InputError(
                f"The formula expands to thousands of terms; the limit is {MAX_PARAMETERS} parameters. "
                "Use fewer columns or interactions.",
                (self.offset, self.last.end),
            )

    def _atom(self, adding: bool) -> list[Product]:
        token = self.next
        if token.kind in ("name", "function", "text"):
            return [(self._factor(self.atom),)]
        if self.take("."):
            if not (names := self.dot()):
                raise InputError("No usable column is left for '.' to stand for.", token.span)
            self._check_size(len(names))
            return [(self._column(name, token),) for name in names]
        if self.take("number"):
            raise InputError(
                f"The number {token.text} cannot be a term. Put arithmetic inside I(...), as in I(2*x), "
                f"or write `{token.text}` in backticks if it names a column.",
                token.span,
            )
        self.expect("(")
        terms = self._sum(adding)
        self._close(")")
        return terms

    def _column(self, name: str, dot: Token) -> Factor:
        source = quote(name)
        return self._shared(
            Factor(name, source, Expression(source, Node("column", (0, len(source)), name=name)), dot.span)
        )

    def _factor(self, rule: Callable[[], Node]) -> Factor:
        """A call that gives an expression a role, or else whatever the rule of arithmetic reads."""
        first = self.next
        if first.kind == "function" and first.text.casefold() in _ROLES:
            factor = self._call()
        else:
            factor = Factor("", "", Expression(self.text, rule(), offset=self.offset), first.span)
        source = self.typed(*(span := (first.start, self.last.end)))
        name = first.text if self.last is first else source
        return self._shared(replace(factor, name=name, source=source, span=span))

    def _call(self) -> Factor:
        """C(g), offset(x), factor(g, levels = c("b", "a")), or relevel(factor(g), ref = "b")."""
        function = self.next.text.casefold()
        self.position += 2
        if function == "relevel" and self.next.kind == "function" and self.next.text.casefold() in _ROLES:
            factor = self._call()
        else:
            factor = Factor(
                "", "", Expression(self.text, self.expression(), offset=self.offset), self.last.span
            )
        if function == "relevel":
            if not (self._argument("ref") and self.take("text")):
                raise InputError('Name the baseline in quotes, as in relevel(g, ref = "b").', self.next.span)
            factor = replace(factor, baseline=self.last.text)
        elif function == "factor" and self._argument("levels"):
            labels = (x.name if x.kind == "text" else self.typed(*x.span) for x in self.levels())
            factor = replace(factor, order=tuple(dict.fromkeys(labels)))
        if self.next.kind == ",":
            advice = "" if function == "offset" else ' To choose a baseline, write relevel(g, ref = "b").'
            raise InputError(f"No further argument is possible here.{advice}", self.next.span)
        self.expect(")")
        return replace(factor, role=_ROLES[function])

    def _argument(self, keyword: str) -> bool:
        """Steps over a comma, and over `keyword =` if that follows."""
        found = self.take(",")
        if found and self.next.text == keyword and self.take("name"):
            self.expect("=")
        return found

    def _shared(self, factor: Factor) -> Factor:
        nodes = factor.expression.tree.walk()
        shape = [(x.kind, x.name, repr(x.value), x.operators, len(x.operands)) for x in nodes]
        return self.factors.setdefault((factor.role, factor.order, factor.baseline, *shape), factor)


def r_coding(terms: Sequence[Product], categories: Sequence[Factor]) -> list[Block]:
    """R's block of columns for each term. `categories` are in order of appearance.

    A category leaves out its baseline if the rest of its term is part of an earlier term, or is empty.
    Without an intercept, the very first category keeps its baseline.
    """
    blocks, earlier, spare = [], [set[Factor]()], () not in terms
    for term in terms:
        present = [x for x in categories if x in term]
        if spare and present:
            present, spare = present[1:], False
        reduced = [x for x in present if any(set(term) - {x} <= seen for seen in earlier)]
        blocks.append(tuple((factor, factor in reduced) for factor in term))
        earlier.append(set(term))
    return blocks


def independent(blocks: Iterable[Block], categories: Collection[Factor]) -> list[list[Block]]:
    """Each block, less what earlier ones span: R would give those coefficients as NA.

    All the levels of a category span the same as a constant and the levels but the baseline. So a block is
    split into such pieces, the pieces seen before are dropped, and the rest are put together again.
    """
    spanned: set[frozenset[Factor]] = set()
    result = []
    for block in blocks:
        whole = [factor for factor, reduced in block if factor in categories and not reduced]
        pieces: list[dict[Factor, bool]] = []
        for present in product((False, True), repeat=len(whole)):
            absent = {factor for factor, there in zip(whole, present[::-1], strict=True) if not there}
            piece = {factor: factor in categories for factor, _ in block if factor not in absent}
            if frozenset(piece) not in spanned:
                spanned.add(frozenset(piece))
                pieces.append(piece)
        for factor in reversed(whole):
            for piece in [piece for piece in pieces if piece.get(factor)]:
                if (rest := {x: reduced for x, reduced in piece.items() if x is not factor}) in pieces:
                    pieces.remove(rest)
                    piece[factor] = False
        result.append([tuple(piece.items()) for piece in pieces])
    return result
