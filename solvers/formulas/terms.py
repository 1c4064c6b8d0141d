"""The terms of a regression formula, expanded by R's rules (Chambers and Hastie, 1992, chapter 2).

Formulaic is not used: it reads `%in%`, conditions and a bracketed `- 1` otherwise than R does.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..core.errors import InputError
from .expression import Expression
from .grammar import Phrase, read, unexpected, within_depth
from .syntax import Node, arithmetic, members
from .tokens import MAX_PARAMETERS, Columns, Span, quote, split

MAX_POWER = 4
_MAX_EXPANSION = 16 * MAX_PARAMETERS  # Room for terms that repeat or are taken away again.
_CATEGORIES = ("c", "factor", "as.factor", "relevel")


@dataclass(frozen=True, eq=False)
class Factor:
    name: str  # as typed, for coefficients
    source: str  # as it would be typed again
    expression: Expression
    span: Span
    role: Literal["value", "category", "offset"] = "value"
    order: tuple[str, ...] = ()  # every level, if they were listed
    baseline: str | None = None

    @property
    def column(self) -> str | None:
        """The column, if the factor is nothing more."""
        return self.expression.tree.name if self.expression.tree.kind == "column" else None


Product = tuple[Factor, ...]  # A term. The empty product is the intercept.


def columns_of(factors: Iterable[Factor]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for factor in factors for column in factor.expression.columns))


def name_of(term: Product) -> str:
    return ":".join(factor.name for factor in term) or "Intercept"


def factor_of(phrase: Phrase, columns: Columns) -> Factor:
    """Arithmetic, or C(g), offset(x), factor(g, levels = c("b", "a")) or relevel(factor(g), ref = "b")."""
    function, typed, span = phrase.function, phrase.typed, phrase.span
    if function not in (*_CATEGORIES, "offset"):
        expression = Expression(typed, arithmetic(phrase, columns, data_only=True), offset=span[0])
        return Factor(phrase.token.text if phrase.token.span == span else typed, typed, expression, span)
    factor, options = factor_of(phrase.parts[0], columns), [part.argument() for part in phrase.parts[1:]]
    if factor.role != "value" and (function, factor.role) != ("relevel", "category"):
        raise InputError(f"{factor.source} cannot stand inside {phrase.token.text}(...).", factor.span)
    match function, options:
        case "relevel", [("" | "ref", Phrase("text") as baseline)]:
            factor = replace(factor, baseline=baseline.token.text)
        case "relevel", _:
            raise InputError('Name the baseline in quotes, as in relevel(g, ref = "b").', span)
        case "factor", [("" | "levels", listed)]:
            labels = (x.token.text if x.kind == "text" else x.typed for x in members(listed))
            factor = replace(factor, order=tuple(dict.fromkeys(labels)))
        case _ if options:
            advice = "" if function == "offset" else ' To choose a baseline, write relevel(g, ref = "b").'
            raise InputError(f"No further argument is possible here.{advice}", phrase.parts[-1].span)
    role: Literal["offset", "category"] = "offset" if function == "offset" else "category"
    return replace(factor, name=typed, source=typed, span=span, role=role)


def set_aside(
    formula: str, columns: Columns, special: Callable[[Phrase], bool], rule: str
) -> tuple[str, list[Phrase]]:
    """Takes out the terms that a model reads itself. Blanks keep each place in the formula where it was.

    A special phrase must be added as a term of its own, perhaps in brackets; else the `rule` is the error.
    """

    def within(phrase: Phrase) -> list[Phrase]:
        inner = () if phrase.function else phrase.parts
        return [phrase] if special(phrase) else [found for part in inner for found in within(part)]

    _, right, offset = split(formula)
    side, aside = read(right, columns, offset, terms=True), []
    terms, signs = (side.parts, side.operators) if side.kind == "sum" else ([side], ())
    for sign, term in zip([None, *signs], terms, strict=True):
        for found in within(term):
            if found is not (term.parts[0] if term.kind == "(" else term) or (sign and sign.kind == "-"):
                raise InputError(rule, found.token.span)
            first, last = sign.start if sign else term.span[0], term.span[1]
            formula = formula[:first] + ("" if sign else "1").ljust(last - first) + formula[last:]
            aside.append(term)
    return formula.rstrip(), aside


class Terms:
    """The right side of a formula. `dot` gives the columns that '.' stands for."""

    @within_depth()
    def __init__(self, side: Phrase, columns: Columns, dot: Callable[[], list[str]] = list) -> None:
        self._columns, self._dot, self._intercept = columns, dot, True
        self._factors: dict[object, Factor] = {}  # One for all that mean the same.
        self.notices: list[str] = []
        found = sorted(self._expand(side, adding=True), key=len)  # Main effects, then interactions.
        self.products: list[Product] = [(), *found] if self._intercept else found
        self.factors = tuple(self._factors.values())  # In order of appearance.
        self.columns = columns_of(factor for term in found for factor in term)

    def _expand(self, phrase: Phrase, adding: bool) -> list[Product]:
        """`adding` is false inside what is being taken away, where 0 and 1 swap their meanings."""
        word, span = phrase.token.text, phrase.span
        if unsigned := _unsigned(phrase):  # R reads `a + -b` as `a`, even if it has b in it.
            self._expand(unsigned, not adding)
            return []
        match phrase.kind:
            case "(" | "+":
                return self._expand(phrase.parts[0], adding)
            case "sum" | "product" | "%in%" | ":":
                terms = self._expand(phrase.parts[0], adding)
                for operator, part in zip(phrase.operators, phrase.parts[1:], strict=True):
                    right = self._expand(part, adding != (operator.kind == "-"))
                    terms = _combined(terms, operator.kind, right, phrase)
                return terms
            case "power":
                return _raised(self._expand(phrase.parts[0], adding), phrase)
            case "number" if word in ("0", "1"):
                self._intercept = adding == (word == "1")
                if word in self._columns.names:
                    self.notices.append(f"{word} means the intercept. For the column, write `{word}`.")
                return []
            case "name" | "function" | "text":
                if (factor := factor_of(phrase, self._columns)).role == "offset" and not adding:
                    raise InputError("An offset cannot be taken away. Write + offset(-x).", span)
                return [self._shared(factor)]
            case ".":
                if not (names := self._dot()):
                    raise InputError("No usable column is left for '.' to stand for.", span)
                _check_size(len(names), phrase)
                return [self._shared(_column(name, span)) for name in names]
            case "number":
                raise InputError(
                    f"The number {word} cannot be a term. Put arithmetic inside I(...), as in I(2*x), "
                    f"or write `{word}` in backticks if it names a column.",
                    span,
                )
            case "|":
                raise InputError(
                    "Random effects need the mixed model. Choose it, or add the group as a term, as in C(g).",
                    phrase.token.span,
                )
            case "compare" | "&" | "!":
                raise InputError("A condition among terms goes inside I(...), as in I(x > 2).", span)
        raise unexpected(phrase.token)

    def _shared(self, factor: Factor) -> Product:
        nodes = factor.expression.tree.walk()
        shape = [(x.kind, x.name, repr(x.value), x.operators, len(x.operands)) for x in nodes]
        return (self._factors.setdefault((factor.role, factor.order, factor.baseline, *shape), factor),)


def _unsigned(phrase: Phrase) -> Phrase | None:
    """What a leading minus takes away, if there is one. In `-a*b` that is all of `a*b`."""
    if phrase.kind in ("product", "%in%", ":") and (first := _unsigned(phrase.parts[0])):
        return phrase._replace(parts=[first, *phrase.parts[1:]])
    return phrase.parts[0] if phrase.kind == "-" else None


def _column(name: str, dot: Span) -> Factor:
    source = quote(name)
    return Factor(name, source, Expression(source, Node("column", (0, len(source)), name=name)), dot)


def _combined(left: list[Product], operator: str, right: list[Product], phrase: Phrase) -> list[Product]:
    if operator not in ("+", "-") and not (left and right):
        raise _not_arithmetic(phrase, f"has no terms on one side of '{operator}'")
    if operator not in ("+", "-") and len(left) == 1 and left == right:
        raise _not_arithmetic(phrase)
    match operator:
        case "+":
            terms = left + right
        case "-":
            gone = set(map(frozenset, right))
            terms = [term for term in left if frozenset(term) not in gone]
        case ":":
            terms = _crossed(left, right, phrase)
        case "*":
            terms = left + right + _crossed(left, right, phrase)
        case "/":
            terms = left + _crossed([sum(left, ())], right, phrase)
        case _:
            terms = _crossed(left, [sum(right, ())], phrase)
    _check_size(len(terms), phrase)
    distinct: dict[frozenset[Factor], Product] = {}
    for term in terms:
        distinct.setdefault(frozenset(term), term)
    return list(distinct.values())


def _crossed(left: list[Product], right: list[Product], phrase: Phrase) -> list[Product]:
    _check_size(len(left) * len(right), phrase)
    return [tuple(dict.fromkeys(a + b)) for a in left for b in right]


def _raised(base: list[Product], phrase: Phrase) -> list[Product]:
    exponent = phrase.parts[1]
    power = float(exponent.typed.replace("−", "-")) if exponent.kind == "number" else 0.0
    if power > MAX_POWER:
        raise _not_arithmetic(phrase, f"is an interaction power past the limit of {MAX_POWER}")
    if power not in range(1, MAX_POWER + 1):
        raise _not_arithmetic(phrase, "means interactions among terms, so its power must be a whole number")
    if len(base) == 1 and phrase.parts[0].kind != ".":
        raise _not_arithmetic(phrase)
    terms = base
    for _ in range(int(power) - 1 if len(base) > 1 else 0):
        terms = _combined(base, ":", terms, phrase)
    return terms


def _not_arithmetic(
    phrase: Phrase, fault: str = "crosses a term with itself, which changes nothing"
) -> InputError:
    return InputError(f"{phrase.typed} {fault}. For arithmetic, write I({phrase.typed}).", phrase.span)


def _check_size(size: int, phrase: Phrase) -> None:
    if size > _MAX_EXPANSION:
        raise InputError(
            f"The formula expands to thousands of terms; the limit is {MAX_PARAMETERS} parameters. "
            "Use fewer columns or interactions.",
            phrase.span,
        )
