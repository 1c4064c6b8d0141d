"""What the clauses of a typed model say: its own, the definitions and the regressions. Or else equations."""

import math
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..core.errors import InputError, near_miss
from .expression import Expression, parameters_of
from .grammar import Phrase, read_clauses
from .syntax import Node, arithmetic
from .terms import Terms
from .tokens import PI, Columns, Span

Signatures = Mapping[str, Sequence[str]]  # Each function's keywords. One that ends in "?" may be left out.
_CENSORING = {"Surv": ("time", "event"), "censored": ("y", "low", "high")}


class Main(NamedTuple):
    """The model's own clause."""

    arguments: list[Node]
    function: str = ""
    left: Sequence[Node] = ()
    censoring: str = ""
    response: str = ""


class Statements:
    """The model's own clause is the first that is no definition."""

    def __init__(self, text: str, columns: Columns, response: bool, distributions: Signatures | None) -> None:
        self.text, self.columns = text, columns
        self.definitions: dict[str, Node] = {}
        self.regressions: dict[str, Terms] = {}
        self.spans: dict[str, Span] = {}  # of each name that has a clause
        clauses = read_clauses(text, columns)
        own = next((clause for clause in clauses if not clause.argument()[0]), clauses[0])
        for clause in clauses:
            if clause is not own:
                self._read(clause)
        self.main = self._with_response(own, distributions) if response else Main([self._tree(own)])

    def in_order(self) -> tuple[list[str], set[str]]:
        """The definitions, each after those that it uses; and every name that the model itself depends on."""

        def names(*trees: Node) -> set[str]:
            return {x.name for tree in trees for x in tree.walk() if x.kind in ("parameter", "indexed")}

        needs, used = {name: names(x) for name, x in self.definitions.items()}, names(*self.main.arguments)
        try:
            order = [name for name in TopologicalSorter(needs).static_order() if name in needs]
        except CycleError as error:
            circle = error.args[1][::-1]
            message = f"{circle[0]} is defined by way of itself: {' uses '.join(circle)}. Break the circle."
            raise InputError(message, self.spans[circle[0]]) from None
        for name in reversed(order):
            if name in used:
                used |= needs[name]
        return order, used

    def _tree(self, phrase: Phrase) -> Node:
        return arithmetic(phrase, self.columns, indexed=True)

    def _read(self, clause: Phrase) -> None:
        two_sided = clause.kind in ("=", "~") and len(clause.parts) == 2
        if not two_sided or clause.parts[0].kind != "name" or clause.parts[0].parts:
            raise InputError(
                "A further clause is `name = expression` or `parameter ~ terms`. "
                "To model a parameter's logarithm, write K = exp(logK); logK ~ group.",
                clause.span,
            )
        (left, right), name = clause.parts, clause.parts[0].token.text
        if name in self.spans or name in PI or self.columns.find(name, any_case=False) is not None:
            taken = "has two clauses" if name in self.spans else "is already a column or a constant"
            raise InputError(f"{name} {taken}. Choose another name.", left.span)
        self.spans[name] = left.span
        if clause.kind == "=":
            self.definitions[name] = self._tree(right)
        else:
            self.regressions[name] = Terms(right, self.columns)

    def _with_response(self, clause: Phrase, distributions: Signatures | None) -> Main:
        if clause.kind != "~" or len(clause.parts) < 2:
            what, example = ("distribution", "normal(mu, sd)") if distributions else ("curve", "a*exp(b*x)")
            message = f"The formula needs a response, then '~', then the {what}, as in y ~ {example}."
            raise InputError(message, clause.span)
        if len(clause.parts) > 2:
            second = clause.operators[1]
            raise InputError("The formula has a second '~'. Put ';' between clauses.", second.span)
        left, right = clause.parts
        censored = distributions and left.function in map(str.casefold, _CENSORING)
        censoring, sides = _call(left, _CENSORING) if censored else ("", [left])
        observed = [self._limit(x) or arithmetic(x, self.columns, data_only=True) for x in sides]
        if not observed[0].names("column"):
            raise InputError("The left side of the formula must use a column of the table.", sides[0].span)
        function, arguments = _call(right, distributions) if distributions else ("", [right])
        return Main(list(map(self._tree, arguments)), function, observed, censoring, left.typed)

    def _limit(self, phrase: Phrase) -> Node | None:
        """`inf` or `-inf`."""
        word = (phrase.parts[0] if phrase.kind == "-" else phrase).typed
        if word.casefold() != "inf" or word in self.columns.names:
            return None
        return Node("number", phrase.span, value=-math.inf if phrase.kind == "-" else math.inf)


def _call(phrase: Phrase, signatures: Signatures) -> tuple[str, list[Phrase]]:
    """One of those functions and its arguments, given in order or as `keyword = value`."""
    name = next((known for known in signatures if known.casefold() == phrase.function), None)
    if name is None:
        guess = near_miss(phrase.token.text, signatures)
        advice = f"Did you mean {guess}(...)?" if guess else f"Choose from {', '.join(signatures)}."
        message = f"A distribution is needed after '~', as in y ~ normal(mu, sd). {advice}"
        raise InputError(message, phrase.span)
    keywords = [keyword.removesuffix("?") for keyword in signatures[name]]
    fewest, count = sum(not keyword.endswith("?") for keyword in signatures[name]), len(phrase.parts)
    typed = map(Phrase.argument, phrase.parts)
    given = {keyword or usual: value for usual, (keyword, value) in zip(keywords, typed, strict=False)}
    if not fewest <= count <= len(keywords) or set(given) != set(keywords[:count]):
        optional = f", in which {', '.join(keywords[fewest:])} may be left out" * (fewest < len(keywords))
        raise InputError(f"Write {name}({', '.join(keywords)}){optional}.", phrase.span)
    return name, [given[keyword] for keyword in keywords[:count]]


def read_equations(text: str) -> tuple[Expression, ...]:
    """Each equation's left side less its right, in one list of unknowns. With no '=', the right side is 0."""
    trees, none = [], Columns(())
    for clause in read_clauses(text, none):
        sides = clause.parts if clause.token.kind in ("=", "==") else [clause]
        if len(sides) > 2 or any(side.kind in ("~", "compare", "&", "|", "!") for side in sides):
            raise InputError("An equation has one '='. Put ';' between equations.", clause.span)
        operands = tuple(arithmetic(side, none) for side in sides)
        trees.append(Node("sum", clause.span, operands, ("-",)) if len(sides) == 2 else operands[0])
    unknowns = parameters_of(*trees)
    return tuple(Expression(text, tree, unknowns) for tree in trees)
