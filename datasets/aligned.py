"""Columns lined up with spaces, where only its position says which column a cell is in."""

import re
from collections.abc import Sequence

from .records import split_records
from .separator import usual_width, without_comments

Span = tuple[int, int]
_PHRASE = re.compile(r"\S+")


def find_spans(lines: Sequence[str]) -> list[Span] | None:
    """Where the columns lie, if rows line up and splitting at blanks would give some the wrong length."""
    if any("\t" in line or '"' in line for line in lines):
        return None
    records = without_comments(list(split_records(lines, " ")))
    width = usual_width(records)
    rows = [record for record in records if len(record.cells) == width and "value" in record.roles]
    if len(rows) < 2:
        return None
    table = records[max(records.index(rows[0]) - 1, 0) : records.index(rows[-1]) + 2]
    if all(
        len(record.cells) == width or not re.search(r"\S  +\S|^  ", lines[record.line - 1])
        for record in table
    ):
        return None
    covered = {i for row in rows for i, mark in enumerate(lines[row.line - 1]) if not mark.isspace()}
    picture = "".join("x" if i in covered else " " for i in range(max(covered) + 1))
    spans = [match.span() for match in _PHRASE.finditer(picture)]
    numbers = max(row.roles.count("value") for row in rows)
    return spans if max(numbers, 2) <= len(spans) <= width else None


def with_tabs(line: str, spans: Sequence[Span]) -> str:
    """The same line, with a tab between columns."""
    return "\t".join(_cells(line, spans)) + "\n"


def _cells(line: str, spans: Sequence[Span]) -> list[str]:
    """Each word goes to the column it overlaps most, or else lies nearest to."""
    words = list(_PHRASE.finditer(line))
    if line.lstrip().startswith("#"):
        return [line.strip()]
    phrases = list(re.finditer(r"\S+(?: \S+)*", line))
    if len(phrases) == len(spans):
        return [phrase.group() for phrase in phrases]
    cells: list[list[str]] = [[] for _ in spans]
    for word in words:
        overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in spans]
        cells[overlaps.index(max(overlaps))].append(word.group())
    return [" ".join(cell) for cell in cells]
