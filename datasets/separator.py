"""Find what separates the cells, and how many a row has."""

import re
from collections import Counter
from collections.abc import Sequence

from .errors import FileError
from .numerals import is_number
from .reading import SEPARATORS
from .records import Record, split_records

ONE_COLUMN = "\x1f"
"""A separator that no text contains."""
_DECIMALS_CUT = re.compile(r"[;\t|]\W*\d[\d.]*\n\d|\d\n\d+[;\t|]")


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives the most even rows and the most numbers; the rarer mark wins a tie."""
    scores = {
        mark: _score(lines, mark) for mark in SEPARATORS.values() if any(mark in line for line in lines)
    }
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    return best if scores.get(best) else ONE_COLUMN


def usual_width(records: Sequence[Record]) -> int:
    """The usual number of cells in a row. Rows of numbers count for more than titles and notes."""
    votes = Counter[int]()
    for record in records[-40:]:  # The later rows are past any preamble.
        votes[len(record.cells)] += 1 + 2 * record.roles.count("value")
    return max(votes, key=lambda width: (votes[width], width), default=0)


def without_comments(records: Sequence[Record]) -> list[Record]:
    """The rows that are not blank or comments. If most start with "#", that is part of their data."""
    filled = [record for record in records if record.filled]
    plain = [record for record in filled if not record.is_comment]
    return plain if any("value" in record.roles for record in plain) else filled


def _score(lines: Sequence[str], separator: str) -> float:
    try:
        records = without_comments(list(split_records(lines, separator)))
    except FileError:
        return 0
    width = usual_width(records)
    if width < 2 or _is_one_column(records, separator, width):
        return 0
    rows = [record for record in records if len(record.cells) == width]
    # A title or a note without a tab is no evidence against tabs, which no cell contains by chance.
    rivals = [record for record in records if separator != "\t" or len(record.cells) > 1]
    evenness = len(rows) / (len(rivals) if 2 * len(rivals) > len(records) else len(records))
    # Cutting "a;b;12,5" at its comma leaves a number too, but only half of one.
    whole = [row for row in rows if separator != "," or not _DECIMALS_CUT.search("\n".join(row.cells))]
    values = sum(row.roles.count("value") for row in whole) / sum(row.filled for row in rows)
    if separator != " ":
        return evenness + values
    # Blanks also part the words of a label, and pad the cells between other separators.
    torn = sum(any(cell.endswith((",", ";", "|")) for cell in row.cells) for row in rows)
    return (evenness + values) * (1 - torn / len(rows)) * 0.9 if values or evenness == 1 else 0


def _is_one_column(records: Sequence[Record], separator: str, width: int) -> bool:
    """Whether one name heads cells that merely contain the separator, such as 1,5 or Group 2."""
    if len(records[0].cells) != 1 or separator not in ", ":
        return False
    body = [record for record in records[1:] if set(record.roles) != {"gap"}]
    if separator == ",":
        return all(is_number(",".join(record.cells)) for record in body)
    has_header = [record.roles[-1] for record in body[:2]] == ["word", "value"]
    is_label_or_time = all(record.roles[0] == "word" or ":" in record.cells[-1] for record in body)
    return width == 2 and is_label_or_time and not has_header
