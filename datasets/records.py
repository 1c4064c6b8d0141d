"""Lines split into cells: the slow, exact view that is used on a file's first and last lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from .dates import is_date
from .errors import BadLine
from .numerals import is_missing, is_number

# Not the spreadsheet errors #N/A and #REF!, nor the names "# of eggs" and "% fat".
_COMMENT = re.compile(r"(?:#+(?!N/A|[A-Z/0]+[!?]| of )|%+$|//)\s*")


@lru_cache(maxsize=1 << 14)
def _role(cell: str) -> str:
    """A cell is a "gap", a "value" (a number, a date, or a bound such as <0.1) or a "word"."""
    if is_missing(cell):
        return "gap"
    return "value" if is_number(cell.lstrip("<>≤≥=")) or is_date(cell) else "word"


@dataclass(frozen=True)
class Record:
    """The cells of one row, which runs from `line` to `last_line`."""

    line: int
    last_line: int
    cells: list[str]

    @cached_property
    def roles(self) -> list[str]:
        return [_role(cell[:100]) for cell in self.cells]

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and _COMMENT.match(self.cells[0]) is not None

    def count(self, role: str, columns: Iterable[int]) -> int:
        return sum(self.roles[i] == role for i in columns if i < len(self.cells))

    def uncommented(self) -> "Record":
        first = _COMMENT.sub("", self.cells[0], count=1)
        return Record(self.line, self.last_line, [first, *self.cells[1:]] if first else self.cells[1:])


def split_records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield Record(line, first_line + reader.line_num - 1, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error as error:
        raise BadLine(
            line,
            f"starts a cell longer than the limit of {csv.field_size_limit():,} characters. "
            "Look there for a quotation mark that is never closed.",
        ) from error


def text_lines(block: bytes) -> list[str]:
    """Unlike str.splitlines, this breaks lines only where pandas does."""
    return [line.decode(errors="replace") for line in block.splitlines(keepends=True)]
