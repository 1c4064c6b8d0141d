"""Dates in their usual spellings. Day and month are never guessed."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: i for i, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, None)}
_CLOCK = (
    r"(?:,?[ T]+(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_NAME = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_SPELLINGS = [
    re.compile(spelling + _CLOCK, re.ASCII | re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
        rf"(?:[a-z]{{3,9}}, )?{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"(?:[a-z]{{3,9}}, )?{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"{_NAME}[-/ ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?)?", re.ASCII)
_COMPACT = re.compile(r"\d{8}", re.ASCII)


def _match(cell: str) -> re.Match[str] | None:
    return next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def needs_order(cell: str) -> bool:
    """Whether a date is like 01/02/2024, whose spelling does not say which number is the day."""
    return _SPELLINGS[1].fullmatch(cell) is not None


def to_dates(cells: Sequence[str], order: str) -> NDArray[np.datetime64]:
    """The date in each cell, or NaT. Times with a zone become UTC."""
    return _parse_iso(np.array([_to_iso(cell, order) for cell in cells], dtype=object), "coerce")


def is_iso(cell: str) -> bool:
    return _ISO.fullmatch(cell.removesuffix("Z")) is not None


def iso_dates(cells: NDArray[np.object_]) -> NDArray[Any]:
    """The quick way for ISO dates and gaps. If any cell is something else, all come back as they were."""
    # pandas would also accept "now" and a bare year, all of which are shorter than a date.
    if min(map(len, cells[pd.notna(cells)]), default=10) < 10:
        return cells
    try:
        return _parse_iso(cells, "raise")
    except ValueError:
        return cells


def _parse_iso(cells: NDArray[Any], errors: Literal["raise", "coerce"]) -> NDArray[np.datetime64]:
    dates = pd.to_datetime(cells, format="ISO8601", errors=errors, utc=True, cache=False)
    return dates.tz_localize(None).to_numpy().astype("datetime64[us]")


def _to_iso(cell: str, order: str) -> str:
    if _ISO.fullmatch(cell) or _COMPACT.fullmatch(cell):
        return cell
    if (match := _match(cell)) is None:
        return ""
    part = match.groupdict("")
    if "first" in part:
        names = {"d": "day", "m": "month", "y": "year"}
        part |= zip(map(names.__getitem__, order), (part["first"], part["second"], part["year"]), strict=True)
    year = int(part["year"])
    if len(part["year"]) <= 2:
        year += 2000 if year < 69 else 1900  # The POSIX rule.
    month = _MONTH_NUMBERS.get(part["month"].lower()) or int(part["month"])
    date = f"{year:04}-{month:02}-{int(part.get('day', 1)):02}"
    if not part["hour"]:
        return date
    hour = int(part["hour"])
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].lower() == "pm")
    zone = "" if part["zone"].isalpha() else part["zone"]
    return f"{date}T{hour:02}{part['rest'].replace(',', '.')[:13]}{zone}"
