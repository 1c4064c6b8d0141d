"""The lines of a text, which of them deserve a close look, and how they split into cells."""

import csv
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np

from ..errors import MAX_COLUMNS, FileError
from .cells import is_date, is_missing, is_number

ONE_COLUMN = "\x1f"
"""A separator that no text contains."""
VALUE, WORD, KEY, GAP = "vwk-"
"""The roles of a cell. A value is a number, a date or a time. A key, such as "Gain:", names a setting."""
Span = tuple[int, int]

_PAGE = 1 << 17
_LONGEST_LINE = 1 << 22
_SCANNED = 1 << 22  # Bytes. In a longer text, only the two ends are searched for lines that stand out.
_END = 1 << 17  # Bytes in such an end.
_NEAR = 12  # Lines that are looked at on either side of one that stands out.
_HEAD, _TAIL = 600, 200  # The most lines that are looked at, counting from either end.
_PROBES = 16  # Places in between that are always looked at.
_CLASSES = bytes(
    ord("1") if chr(code) in "0123456789.+-" else ord("a") if code > 127 or chr(code).isalpha() else code
    for code in range(256)
)
_ONES = str.maketrans("023456789", "1" * 9)
_COMMENT = re.compile(r" *(?:#(?! of )(?:\s|$)|##|//)")
_OPEN_QUOTE = re.compile(r'(?:^|[,;|\s])"(?:[^"]|"")*+$')
_UNDETECTED = r"n\.d\.?|(?-i:ND|nd)|b[dq]l|[blu]?lo[dq]"  # As laboratories write it in place of a number.
_OTHER_VALUE = re.compile(
    rf"(?i)-?(?:1+[. ](?:days?,? )?)?1+(?::11)+(?:[.,]1+)?(?: ?[ap]m)?|1111[-/]11|{_UNDETECTED}"
)


@lru_cache(maxsize=1 << 14)
def _role(cell: str) -> str:
    """Every digit is given as 1, so that few cells are new."""
    if is_missing(cell):
        return GAP
    bare = cell.lstrip("<>≤≥= ")
    if is_number(cell) or is_number(bare) or is_date(cell) or _OTHER_VALUE.fullmatch(bare):
        return VALUE
    return KEY if cell.endswith((":", "=")) else WORD


def roles_of(cells: Sequence[str]) -> str:
    masked = "\0".join(cells).translate(_ONES).split("\0")
    return "".join([_role(cell[-100:]) for cell in masked]) if cells else ""


@dataclass(frozen=True)
class Line:
    """A line, or the lines up to `last` if a quoted cell runs on. `roles` has a letter for each cell."""

    number: int
    last: int
    text: str
    cells: list[str]
    roles: str
    used: int  # Cells, without the empty ones at the end.
    is_comment: bool

    @property
    def is_void(self) -> bool:
        return self.is_comment or not self.used

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def split(text: str, separator: str) -> list[str]:
    """The cells of one line."""
    if '"' not in text:
        return text.split() if separator == " " else [cell.strip() for cell in text.split(separator)]
    text = text.replace("\t", " ").strip() if separator == " " else text
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [text]


def split_line(number: int, text: str, separator: str) -> Line:
    cells = split(text, separator)[: MAX_COLUMNS + 1]
    used = next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)
    is_comment = _COMMENT.match(text) is not None
    return Line(number, number + text.count("\n"), text, cells, roles_of(cells), used, is_comment)


@dataclass(frozen=True)
class Shape:
    """What the rows of a block look like. `values` are the columns that hold numbers, dates or times."""

    width: int
    used: int
    values: tuple[int, ...]
    typical: Line  # One of the rows.

    def count(self, line: Line) -> tuple[int, int]:
        """The values, and the words, that a line has where rows have values."""
        return _count(line.roles, self.values)

    def is_wide_as(self, line: Line) -> bool:
        return line.used <= self.width and len(line.cells) >= self.used

    def starts_like(self, line: Line) -> bool:
        return line.roles[0] in (VALUE, GAP) or 0 not in self.values

    def fits(self, line: Line) -> bool:
        """Whether a line is a row beyond doubt. "Samples,12" is not, even if padded to the table's width."""
        values, words = self.count(line)
        if values <= words or self._is_note(line) or not (self.is_wide_as(line) and self.starts_like(line)):
            return False
        return not self.is_like_a_setting(line)

    def is_like_a_setting(self, line: Line) -> bool:
        """A name and at most one more cell, where rows have more."""
        is_named = line.roles[0] == WORD and line.cells[0] != self.typical.cells[0]
        return is_named and len(line.filled) <= 2 < len(self.typical.filled)

    def admits(self, line: Line) -> bool:
        """Whether a line that touches the rows is one of them, for all its gaps, strays or wrong length."""
        values, words = self.count(line)
        if self._is_note(line):
            return False
        if not self.is_wide_as(line):
            return self.starts_like(line) and (values > words or set(line.roles) <= {VALUE, GAP})
        is_prose = line.used == 1 and (": " in line.cells[0] or len(line.cells[0].split()) > 3)
        if not self.starts_like(line):
            return values > 0 and words <= values + 1
        return values > 0 or (words <= 1 and not is_prose)

    def _is_note(self, line: Line) -> bool:
        return line.is_void or line.roles[0] == KEY != self.typical.roles[0]


@lru_cache(maxsize=1 << 10)
def _count(roles: str, columns: tuple[int, ...]) -> tuple[int, int]:
    found = [roles[i] for i in columns if i < len(roles)]
    return found.count(VALUE), found.count(WORD) + found.count(KEY)


class Text:
    """UTF-8 text whose lines, counted from 1, can be had by number. A page is indexed when first needed."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data, codes = data, np.frombuffer(data, np.uint8)
        pages = [codes[at : at + _PAGE] for at in range(0, len(data) + 1, _PAGE)]
        self._before = [0, *accumulate(int(np.count_nonzero(page == ord("\n"))) for page in pages)]
        self._ends = cache(lambda i: np.flatnonzero(pages[i] == ord("\n")) + i * _PAGE + 1)
        self.count = self._before[-1] + (data[-1:] != b"\n")
        if max(Counter(self._before).values()) > _LONGEST_LINE // _PAGE:
            raise FileError(
                f"A line is over the limit of {_LONGEST_LINE >> 20} MB, or of {MAX_COLUMNS:,} columns. "
                "Save the table with one observation to a line."
            )

    def offset(self, line: int) -> int:
        if not 1 < line <= self._before[-1] + 1:
            return 0 if line <= 1 else len(self.data)
        page = bisect_left(self._before, line - 1) - 1
        return int(self._ends(page)[line - 2 - self._before[page]])

    def __getitem__(self, lines: range) -> bytes:
        return bytes(self.data[self.offset(lines.start) : self.offset(lines.stop)])

    def line(self, number: int) -> str:
        """Without the NUL bytes that instruments pad with, or the mark that ended a file under DOS."""
        return self[range(number, number + 1)].translate(None, b"\0\x1a\r\n").decode(errors="replace")

    def line_at(self, offset: int) -> int:
        page = min(offset, len(self.data)) // _PAGE
        return min(self._before[page] + int(self._ends(page).searchsorted(offset, "right")) + 1, self.count)

    def sample(self, near: Iterable[int]) -> list[int]:
        """The lines round the two ends, round those in `near`, and round any that stand out."""
        parts = [range(1, self.count + 1)]
        if len(self.data) > _SCANNED:
            parts = [range(1, self.line_at(_END)), range(self.line_at(len(self.data) - _END), self.count + 1)]
        numbers = self._round(number for part in parts for number in self._standing_out(part))
        numbers = numbers[:_HEAD] + numbers[_HEAD:][-_TAIL:]
        ends = [*range(1, 5 * _NEAR, _NEAR), self.count]
        numbers += [min(i * self.count // _PROBES + j, self.count) for i in range(_PROBES) for j in (1, 2, 3)]
        return sorted({*numbers, *self._round([*ends, *near])})

    def _round(self, numbers: Iterable[int]) -> list[int]:
        nearby = {i for number in numbers for i in range(number - _NEAR, number + _NEAR + 1)}
        return sorted(i for i in nearby if 1 <= i <= self.count)

    def _standing_out(self, lines: range) -> Iterator[int]:
        """Blank lines, and those unlike any just before them when each number is "1" and each word "a"."""
        codes = np.frombuffer(b"\0" + self[lines].translate(_CLASSES), np.uint8)
        this = codes[1:]
        repeats = (this == codes[:-1]) & ((this == ord("1")) | (this == ord("a")) | (this == ord(" ")))
        seen: dict[bytes, int] = {}
        for number, pattern in enumerate(this[~repeats].tobytes().split(b"\n"), lines.start):
            if not pattern.strip(b" ,;\t\r") or pattern not in seen or number - seen[pattern] > 2 * _NEAR:
                yield number
            seen[pattern] = number

    def records(self, numbers: Iterable[int]) -> Iterator[tuple[int, str]]:
        """Those lines, each with the following ones if a quoted cell runs on into them."""
        last = 0
        for number in numbers:
            if number <= last:
                continue
            text, last = self.line(number), number
            if text.count('"') % 2 and _OPEN_QUOTE.search(text):
                more = range(number + 1, min(number + 100, self.count) + 1)
                closing = next((i for i in more if self.line(i).count('"') % 2), None)
                if closing and re.match(r'(?:[^"]|"")*+"(?:[,;|\s]|$)', self.line(closing)):
                    text, last = "\n".join(map(self.line, range(number, closing + 1))), closing
            yield number, text


def with_tabs(text: str, spans: Sequence[Span]) -> str:
    """An aligned line with tabs between columns. Each word goes to the one it overlaps most or is nearest."""
    phrases = re.findall(r"\S+(?: \S+)*", text)
    if len(phrases) == len(spans):
        return "\t".join(phrases)
    is_prose = len(phrases) == 1 and VALUE not in roles_of([text.split()[0], text.split()[-1]])
    if is_prose or text.lstrip().startswith("#"):
        return " ".join(phrases)
    cells: list[list[str]] = [[] for _ in spans]
    for word in re.finditer(r"\S+", text):
        overlaps = [(min(b, word.end()) - max(a, word.start()), i) for i, (a, b) in enumerate(spans)]
        cells[max(overlaps)[1]].append(word.group())  # A tie goes to the right, as consoles align.
    return "\t".join(map(" ".join, cells))
