"""What the sample of rows says before all are parsed: the names, the decimal mark, and what is no number."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Literal
from unicodedata import normalize

from ..errors import FileError, quote
from .cells import ISO_DATE, MISSING_LABELS, find_decimal, is_missing, is_number
from .step1_text import Plaintext
from .step3_blocks import Layout

Way = Literal["number", "date", "category", "object"]
"""How to parse a column: as plain numbers, ISO dates, labels that repeat, or other text."""

_PERIODS = r"year|month|week|day|hour|min(?:ute)?|sec(?:ond)?|yy|mm|dd|hh|ss|yr|mo|dy|hr|mn|doy"
_CALENDAR = re.compile(rf"(?:.*[ _.])?(?:{_PERIODS})s?", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    source: Plaintext
    types: dict[str, str]  # Those that the user gave.
    decimal: str | None  # None if no cell settles it.
    doubts_points: bool  # Whether 1.250 is as likely to be 1250.
    notices: list[str]  # About the columns. The last step adds its own.
    ways: dict[str, Way] = field(default_factory=dict)  # For each column, in order.
    codes: dict[str, str | None] = field(default_factory=dict)  # A cell that is more than its number.


def plan_columns(layout: Layout, source: Plaintext) -> Plan:
    names, notices = _unique_names(layout.names)
    rows, values, reading = layout.block.sample, layout.block.shape.values, source.reading
    samples = [[row.cells[i] for row in rows if i < len(row.cells)] for i in range(len(names))]
    for i, cells in enumerate(samples):
        cells[:] = filterfalse(is_missing if i in values else MISSING_LABELS.__contains__, cells)
    # A workbook's true numbers have points, whatever the custom of whoever typed the rest.
    found = find_decimal(cell for i in values[:50] for cell in samples[i][:30])
    decimal = reading.decimal or (None if source.doubts_points else found)
    doubts_points = decimal is None and (layout.separator == ";" or source.doubts_points)
    types = {_column_meant(name, names): kind for name, kind in reading.types.items()}
    plan = Plan(source, types, decimal, doubts_points, notices)
    for i, (name, cells) in enumerate(zip(names, samples, strict=True)):
        kind, plan.codes[name] = types.get(name), _code_among(name, cells)
        is_text = kind in ("category", "date") or (cells and (i not in values or not is_number(cells[0])))
        is_doubted = decimal == layout.separator or (doubts_points and any("." in cell for cell in cells))
        if cells and kind in (None, "date") and all(map(ISO_DATE.fullmatch, cells)):
            plan.ways[name] = "date"
        elif is_text or is_doubted or plan.codes[name]:
            plan.ways[name] = "category" if 2 * len(set(cells)) <= len(cells) else "object"
        else:
            plan.ways[name] = "number"
    return plan


def _unique_names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names, and a notice for each that the header repeats."""
    names: dict[str, None] = {}
    taken, notices = set(header), []
    for place, given in enumerate(header, 1):
        name = normalize("NFC", given.strip("\u200b")) or f"V{place}"
        if name in names or (not given and name in taken):
            name += f"_{place}"
            while name in taken or name in names:
                name += "_"
            if given:
                notices.append(
                    f"Column {place} repeats the name {quote(given)}, so it is called {quote(name)}."
                )
        names[name] = None
    return list(names), notices


def _column_meant(wanted: str, names: Sequence[str]) -> str:
    matches = (
        [wanted] if wanted in names else [name for name in names if name.casefold() == wanted.casefold()]
    )
    if len(matches) == 1:
        return matches[0]
    nearest = quote(difflib.get_close_matches(wanted, names, 1, 0)[0])
    raise FileError(f"There is no column {quote(wanted)} to give a type to. The nearest name is {nearest}.")


def _code_among(name: str, cells: Sequence[str]) -> str | None:
    """A cell that is more than its number: 01, a long identifier, or 1.10 among groups that include 1.1."""
    if _CALENDAR.fullmatch(name) and max(map(len, cells), default=0) <= 3:  # Padded, but still a count.
        return None
    if all(map(str.isdigit, cells)):
        is_long = min(map(len, cells), default=0) > 15
        return next((cell for cell in cells if is_long or (cell[0] == "0" and len(cell) > 1)), None)
    counts = Counter(cells)
    if min(counts.values()) < 2 or not all(re.fullmatch(r"\d+(?:\.\d+)?", cell) for cell in counts):
        return None
    return next((cell for cell in counts if "." in cell and cell.endswith("0") and cell[:-1] in counts), None)
