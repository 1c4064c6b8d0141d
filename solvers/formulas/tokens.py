"""The words of a formula, and the columns that its names refer to."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from ..core.errors import InputError, near_miss

MAX_LENGTH = 10_000
MAX_DEPTH = 100
MAX_PARAMETERS = 500

Span = tuple[int, int]

# \w leaves out combining marks, which accented Latin, Indic and Thai names need.
_NAME = r"[^\W\d][\w.\u0300-\u036f\u0900-\u0e4e]*"
_TICKED, _QUOTED = r"`(?:[^`]|``)+`", r""""[^"\n]*"|'[^'\n]*'|“[^”\n]*”|‘[^’\n]*’"""
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
       | (?P<name>{_NAME}|{_TICKED})
       | (?P<text>{_QUOTED})
       | (?P<index>\[\s*(?:{_TICKED}|{_QUOTED})\s*\]|\[[^\[\]]*\])
       | (?P<symbol>\*\*|&&|\|\||[<>=!]=|%in%|\S)""",
    re.VERBOSE,
)
_OPENS, _WHOLE_NAME = re.compile(r"\s*\("), re.compile(_NAME)
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "∼": "~"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "≠": "!=", "&&": "&", "||": "|"}
_OPERAND_ENDS = ("name", "number", "text", "index", ")")
PI = ("pi", "π")


class Token(NamedTuple):
    kind: str  # "number", "name", "function", "text", "index" (in square brackets), "end", or a symbol
    text: str  # without its backticks, quotation marks or brackets
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.start, self.end


def scan(text: str, offset: int = 0) -> Iterator[Token]:
    """Every token of any text, however malformed."""
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), match.group()
        if kind == "symbol":
            kind = _SPELLINGS.get(word, word)
        elif kind in ("text", "index"):
            word = word[1:-1]
        elif word[0] == "`":
            word = word[1:-1].replace("``", "`")
        elif kind == "name" and _OPENS.match(text, match.end()):
            kind = "function"
        yield Token(kind, word, match.start() + offset, match.end() + offset)


def tokenize(text: str, offset: int = 0) -> list[Token]:
    """The tokens of a text that is within the limits and has balanced brackets, then an "end" token."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    tokens = list(scan(text, offset))
    opened: list[Token] = []
    for token in tokens:
        if token.kind == "(":
            opened.append(token)
            check_depth(len(opened), token)
        elif token.kind == ")":
            if not opened:
                raise InputError(f"The bracket ')' {place(token)} was never opened. Remove it.", token.span)
            opened.pop()
        elif token.kind == "[":
            raise InputError(f"The bracket '[' {place(token)} is never closed. Add ']'.", token.span)
        elif token.kind == "`":
            raise InputError(f"The backtick {place(token)} needs a name and a closing backtick.", token.span)
    if opened:
        raise InputError(f"The bracket '(' {place(opened[-1])} is never closed. Add ')'.", opened[-1].span)
    end = offset + len(text)
    return [*tokens, Token("end", "", end, end)]


def place(token: Token) -> str:
    return f"at character {token.start + 1}"


def check_depth(depth: int, token: Token) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"The formula's nesting passes the limit of {MAX_DEPTH} {place(token)}.", token.span)


def split(formula: str) -> tuple[str, str, int]:
    """The left side ("" if none), the right side, and the right side's offset. The left side's is 0."""
    tildes = [token for token in tokenize(formula) if token.kind == "~"]
    if len(tildes) > 1:
        raise InputError(f"The formula has a second '~' {place(tildes[1])}. Keep one.", tildes[1].span)
    right = formula[tildes[0].end :].lstrip() if tildes else formula
    return formula[: tildes[0].start].rstrip() if tildes else "", right, len(formula) - len(right)


def clauses(text: str, tokens: Iterable[Token]) -> list[list[Token]]:
    """Cuts at each ';', and before each line that has its own '=' or '~' and follows a finished one."""
    found: list[list[Token]] = [[]]
    depth = line = 0  # The open brackets, and where in this clause its last line began.
    for token in tokens:
        if token.kind in (";", "end") and not depth:
            found, line = [*found, []], 0
            continue
        if (clause := found[-1]) and "\n" in text[clause[-1].end : token.start]:
            line = len(clause) if not depth and clause[-1].kind in _OPERAND_ENDS else 0
        if token.kind in ("=", "~") and not depth and 0 < line < len(clause):
            found[-1:], line = (clause[:line], clause[line:]), 0
        found[-1].append(token)
        depth += (token.kind == "(") - (token.kind == ")")
    return [clause for clause in found if clause]


def quote(name: str) -> str:
    """A column's name as it must be typed in a formula."""
    return name if _WHOLE_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


class Columns:
    """Finds the column that a typed name means."""

    def __init__(self, names: Iterable[object]) -> None:
        self.names = dict.fromkeys(map(str, names))

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(_plain(name).casefold(), []).append(name)
        return alike

    def find(self, name: str, *, any_case: bool) -> str | None:
        if name in self.names:
            return name
        alike = self._alike.get(_plain(name).casefold(), [])
        matches = [column for column in alike if any_case or _plain(column) == _plain(name)]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, span: Span | None = None) -> str:
        if (column := self.find(name, any_case=True)) is not None:
            return column
        advice = f"The columns are {some_of(map(quote, self.names))}." if self.names else "There are none."
        if guess := self.beginning(name) or near_miss(name, self.names):
            advice = f"Did you mean {quote(guess)}?"
        raise InputError(f"There is no column named '{name}'. {advice}", span)

    def beginning(self, word: str) -> str | None:
        """A column of which this is the first word, as when the backticks were forgotten."""
        return next((x for x in self.names if re.match(re.escape(word) + r"\W", x, re.IGNORECASE)), None)


def some_of(words: Iterable[str], most: int = 12) -> str:
    first = list(islice(words, most + 1))
    return ", ".join(first[:most]) + ", ..." * (len(first) > most)


def _plain(name: str) -> str:
    """One spelling for names that look the same, such as those with the micro sign and with Greek mu."""
    return normalize("NFC", name).replace("µ", "μ").strip()
