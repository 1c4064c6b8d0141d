"""The words of a formula, and the columns that its names refer to."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

from ..core.errors import InputError, near_miss

MAX_LENGTH = 10_000
MAX_DEPTH = 100
MAX_PARAMETERS = 500

Span = tuple[int, int]

# \w leaves out combining marks, which accented Latin, Indic and Thai names need.
_NAME = r"[^\W\d][\w.\u0300-\u036f\u0900-\u0e4e]*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)
       | (?P<name>{_NAME}|`(?:[^`]|``)+`)
       | (?P<text>"[^"\n]*"|'[^'\n]*'|“[^”\n]*”|‘[^’\n]*’)
       | (?P<symbol>\*\*|&&|\|\||[<>=!]=|%in%|\S)""",
    re.VERBOSE,
)
_OPENS, _WHOLE_NAME = re.compile(r"\s*\("), re.compile(_NAME)
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "∼": "~"}
_SPELLINGS |= {"≤": "<=", "≥": ">=", "≠": "!=", "&&": "&", "||": "|"}
PI = ("pi", "π")


class Token(NamedTuple):
    kind: str  # "number", "name", "function", "text", "end", or the symbol itself
    text: str  # without backticks or quotation marks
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
        elif kind == "text":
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
        longer = (column for column in self.names if re.match(re.escape(name) + r"\W", column, re.IGNORECASE))
        if guess := next(longer, None) or near_miss(name, self.names):
            advice = f"Did you mean {quote(guess)}?"
        else:
            shown = ", ".join(map(quote, list(self.names)[:12])) + (", ..." if len(self.names) > 12 else "")
            advice = f"The columns are {shown}." if shown else "The table has no columns."
        raise InputError(f"There is no column named '{name}'. {advice}", span)


def _plain(name: str) -> str:
    """One spelling for names that look the same, such as those with the micro sign and with Greek mu."""
    return normalize("NFC", name).replace("µ", "μ").strip()


def mentions(text: str, columns: Iterable[str], *, data_only: bool = False) -> list[tuple[int, int, str]]:
    """The span of each name in a formula, finished or not, and "data", "parameter" or "function"."""
    known = Columns(columns)
    tokens = list(scan(text[:MAX_LENGTH]))
    tilde = next((token.start for token in tokens if token.kind == "~"), 0)

    def role(token: Token) -> str:
        if token.kind == "function":
            return "function"
        if known.find(token.text, any_case=data_only or token.start < tilde) is not None:
            return "data"
        return "function" if token.text in PI else "parameter"

    return [(*token.span, role(token)) for token in tokens if token.kind in ("name", "function")]
