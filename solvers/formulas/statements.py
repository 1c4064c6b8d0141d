"""The grammar of a formula with several clauses, and of a system of equations."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..core.errors import InputError, near_miss
from .expression import Expression, check_count
from .syntax import Node, Parser
from .terms import Factor, Product, TermParser
from .tokens import PI, Columns, Span, Token, tokenize

_CENSORING = {"Surv": ("time", "event"), "censored": ("y", "low", "high")}
_OPERAND_ENDS = ("name", "number", "text", ")", "]")


class Main(NamedTuple):
    """The model's own clause."""

    arguments: list[Node]
    function: str = ""
    left: Sequence[Node] = ()
    censoring: str = ""
    response: str = ""


class _ClauseParser(Parser):
    def __init__(self, text: str, columns: Columns, clause: Sequence[Token]) -> None:
        super().__init__(text[clause[0].start : clause[-1].end], columns, clause[0].start)

    def name(self, token: Token) -> Node:
        """Adds `K[group]` and `K[level]` to the grammar. A level is all that stands between the brackets."""
        node = super().name(token)
        if node.kind != "parameter" or not self.take("["):
            return node
        first = self.next
        while not self.take("]"):
            if self.take("end"):
                raise InputError(f"The bracket '[' after {token.text} is never closed. Add ']'.", token.span)
            self.position += 1
        alone = self.tokens[self.position - 2] is first
        index = first.text if alone else self.typed(first.start, self.last.start).strip()
        column = None if first.kind == "text" else self.columns.find(index, any_case=True)
        inside = Node(
            "text" if column is None else "column", (first.start, self.last.start), name=column or index
        )
        return Node("indexed", (token.start, self.last.end), (inside,), name=token.text)

    def call(self, signatures: Mapping[str, Sequence[str]]) -> tuple[str, list[Node]]:
        """One of those functions and its arguments, given in order or as `name = value`."""
        token = self.next
        name = {known.casefold(): known for known in signatures}.get(token.text.casefold())
        if name is None or not self.take("function"):
            guess = near_miss(token.text, signatures)
            advice = f"Did you mean {guess}(...)?" if guess else f"Choose from {', '.join(signatures)}."
            raise InputError(
                f"A distribution is needed after '~', as in y ~ normal(mu, sd). {advice}", token.span
            )
        keywords = [keyword.removesuffix("?") for keyword in signatures[name]]
        fewest = sum(not keyword.endswith("?") for keyword in signatures[name])
        given: list[tuple[str, Node]] = []
        while self.take("," if given else "("):
            keyword = keywords[min(len(given), len(keywords) - 1)]
            if self.next.kind == "name" and self.tokens[self.position + 1].kind == "=":
                keyword, self.position = self.next.text, self.position + 2
            given.append((keyword, self._limit() or self.expression()))
        self.expect(")")
        if len(given) < fewest or sorted(keyword for keyword, _ in given) != sorted(keywords[: len(given)]):
            optional = f", in which {', '.join(keywords[fewest:])} may be left out" * (fewest < len(keywords))
            raise InputError(f"Write {name}({', '.join(keywords)}){optional}.", (token.start, self.last.end))
        return name, [dict(given)[keyword] for keyword in keywords[: len(given)]]

    def _limit(self) -> Node | None:
        """`inf` or `-inf`, on the left side."""
        first, negative = self.next, self.next.kind == "-"
        word = self.tokens[self.position + negative]
        if not self.data_only or word.text.casefold() != "inf" or word.text in self.columns.names:
            return None
        self.position += 1 + negative
        return Node("number", (first.start, word.end), value=-math.inf if negative else math.inf)


def _outermost(tokens: Sequence[Token]) -> Iterator[Token]:
    """The tokens that stand in no brackets, and the outermost opening brackets."""
    depth = 0
    for token in tokens:
        if depth <= 0:
            yield token
        depth += (token.kind in ("(", "[")) - (token.kind in (")", "]"))


def _clauses(text: str) -> list[list[Token]]:
    """Cuts at each ';', and before each line that has its own '=' or '~' and follows a finished one."""
    tokens = tokenize(text)[:-1]
    outermost = set(_outermost(tokens))
    clauses: list[list[Token]] = [[]]
    for last, token in pairwise([Token(";", ";", 0, 0), *tokens]):
        if token in outermost and last.kind in _OPERAND_ENDS and "\n" in text[last.end : token.start]:
            end = token.start + len(text[token.start :].partition("\n")[0])
            if any(x.kind in ("=", "~") and token.start < x.start < end for x in outermost):
                clauses.append([])
        if token.kind == ";" and token in outermost:
            clauses.append([])
        else:
            clauses[-1].append(token)
    if not any(clauses):
        raise InputError("The formula is empty where an expression is needed. Type one.", (0, len(text)))
    return [clause for clause in clauses if clause]


class Statements:
    """The model's own clause is the first that is no definition. The others are parsed here."""

    def __init__(self, text: str, columns: Columns) -> None:
        self.text, self.columns = text, columns
        self.definitions: dict[str, Node] = {}
        self.regressions: dict[str, tuple[list[Product], list[Factor]]] = {}
        self.spans: dict[str, Span] = {}  # of each name that has a clause
        clauses = _clauses(text)
        self._main = next(
            (x for x in clauses if [token.kind for token in x[:2]] != ["name", "="]), clauses[0]
        )
        for clause in clauses:
            if clause is not self._main:
                self._read(clause)

    def _read(self, clause: list[Token]) -> None:
        name, span = clause[0].text, (clause[0].start, clause[-1].end)
        if len(clause) < 3 or clause[0].kind != "name" or clause[1].kind not in ("=", "~"):
            raise InputError(
                "A further clause is `name = expression` or `parameter ~ terms`. "
                "To model a parameter's logarithm, write K = exp(logK); logK ~ group.",
                span,
            )
        if name in self.spans or name in PI or self.columns.find(name, any_case=False) is not None:
            taken = "has two clauses" if name in self.spans else "is already a column or a constant"
            raise InputError(f"{name} {taken}. Choose another name.", clause[0].span)
        self.spans[name] = clause[0].span
        if clause[1].kind == "=":
            self.definitions[name] = _ClauseParser(self.text, self.columns, clause[2:]).whole()
        else:
            parser = TermParser(self.text[clause[2].start : span[1]], self.columns, clause[2].start)
            self.regressions[name] = parser.terms(), list(parser.factors.values())

    def main(self, response: bool, distributions: Mapping[str, Sequence[str]] | None) -> Main:
        parser = _ClauseParser(self.text, self.columns, self._main)
        if not response:
            return Main([parser.whole()])
        tilde = next((token for token in _outermost(self._main) if token.kind == "~"), self._main[0])
        if tilde is self._main[0]:
            example = (
                "distribution, as in y ~ normal(mu, sd)" if distributions else "curve, as in y ~ a*exp(b*x)"
            )
            span = (tilde.start, self._main[-1].end)
            raise InputError(f"The formula needs a response, then '~', then the {example}.", span)
        parser.data_only = True
        censored = parser.next.kind == "function" and parser.next.text.casefold() in map(
            str.casefold, _CENSORING
        )
        censoring, left = (
            parser.call(_CENSORING) if distributions and censored else ("", [parser.expression()])
        )
        typed = self.text[self._main[0].start : tilde.start].strip()
        if not left[0].names("column"):
            raise InputError("The left side of the formula must use a column of the table.", left[0].span)
        parser.expect("~")
        parser.data_only = False
        function, arguments = parser.call(distributions) if distributions else ("", [parser.expression()])
        if parser.next.kind == "~":
            raise InputError("The formula has a second '~'. Put ';' between clauses.", parser.next.span)
        parser.expect("end")
        return Main(arguments, function, left, censoring, typed)


def read_equations(text: str) -> tuple[Expression, ...]:
    """Each equation's left side less its right, in one list of unknowns. With no '=', the right side is 0."""
    trees = []
    for clause in _clauses(text):
        parser = Parser(text[clause[0].start : clause[-1].end], Columns(()), clause[0].start)
        tree = parser.chain("sum")
        if parser.take("=", "=="):
            tree = Node("sum", (clause[0].start, clause[-1].end), (tree, parser.chain("sum")), ("-",))
        if parser.next.kind in ("=", "==", "<", "<=", ">", ">=", "~"):
            raise InputError("An equation has one '='. Put ';' between equations.", parser.next.span)
        parser.expect("end")
        trees.append(tree)
    unknowns = tuple(dict.fromkeys(name for tree in trees for name in tree.names("parameter")))
    check_count(len(unknowns))
    return tuple(Expression(text, tree, unknowns) for tree in trees)
