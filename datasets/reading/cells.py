"""What one cell says: a number, a time, a date, or nothing, as people and instruments write them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

# Among labels only these exact spellings mean missing: "Na", "None" and "-" are fair names for a level.
_SPREADSHEET_ERRORS = {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
MISSING_LABELS = {"", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
MISSING_LABELS |= _SPREADSHEET_ERRORS
_MISSING_VALUES = {"n.a.", "-nan", "-1.#ind", "1.#qnan", "none", "nil", "missing", "nat"}
_MISSING_VALUES |= {label.lower() for label in MISSING_LABELS}

_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("%"), ord(":"))}
_PLAIN = _FULL_WIDTH | str.maketrans("−–—‐‑‒\u00a0\u202f\u2009’", "------   '", "\u200b\u200e\u200f\ufeff")
# A code needs its blank, or the label "EUR1" would be a number.
_CODES = r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_CURRENCY = re.compile(rf"(?:US|R)?\$|[£¥\u20a0-\u20c0]|^{_CODES}(?=\s)|(?<=\s){_CODES}$")
_TIMES_TEN = re.compile(r" ?[×x*·] ?10\^")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+]? ?(?:{digits}(?:e[-+]?\d+|d[-+]\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)


_BARE = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in ".,"}  # A short cut.
_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans(",dD", ".ee", ". '")}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: i for i, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, None)}
_CLOCK = (
    r"(?:(?:,?[ T]+|[:_])(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d?(?::?\d\d)?)?)?"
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
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?)?", re.ASCII)
_COMPACT = re.compile(r"\d{8}", re.ASCII)
_ELAPSED = re.compile(
    r"(-)?(?:(\d{1,5})(?:\.| days?,? ))?(\d{1,9}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?", re.ASCII
)
_HOURS = re.compile(r"(\d+) ?h(?: ?(\d\d?) ?m(?:in)?)?(?: ?(\d\d?) ?s)?", re.ASCII)


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers or dates stands for no value."""
    return cell.lower() in _MISSING_VALUES or not cell.strip("-–—*?.:")


def to_number(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN. A currency sign is passed over, and 50% is 0.5."""
    if _BARE[decimal].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = _CURRENCY.sub("", cell if cell.isascii() else cell.translate(_PLAIN), count=1)
    # Spreadsheets keep a number as text by writing ="12" or '12.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    text = _TIMES_TEN.sub("e", text).strip()
    is_percent, text = text.endswith("%"), text.removesuffix("%").strip()
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus sign.
        text = "-" + text[1:-1]
    elif text.endswith((",-", ".-")):  # A round price, and no minus sign.
        text = text[:-1] + "0"
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not _NUMBER[decimal].fullmatch(text):
        return math.nan
    text = text.translate(_TO_PYTHON[decimal])
    # Moving the point rounds once, where dividing by 100 would round twice.
    return float(Decimal(repr(float(text))).scaleb(-2)) if is_percent else float(text)


def unit_of(cell: str) -> str:
    """The percent or currency sign of a number, if any."""
    currency = _CURRENCY.search(cell) if cell.strip("0123456789.,-") else None
    return currency.group() if currency else "%" * cell.endswith("%")


def is_number(cell: str) -> bool:
    return not (math.isnan(to_number(cell, ".")) and math.isnan(to_number(cell, ",")))


def find_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that more cells need. None if no cell settles it, as 1,234 and 12 do not."""
    lead = sum(
        math.isnan(to_number(cell, ",")) - math.isnan(to_number(cell, "."))
        for cell in cells
        if "." in cell or "," in cell
    )
    return None if lead == 0 else "." if lead > 0 else ","


def to_elapsed(cell: str) -> float:
    """A time such as 36:30:00, 36:30 or 36h30m, in the unit of its first part: 36.5. Otherwise NaN."""
    if spelt := _HOURS.fullmatch(cell):
        cell = "{}:{:0>2}:{:0>2}".format(*spelt.groups(""))
    if (match := _ELAPSED.fullmatch(cell)) is None:
        return math.nan
    minus, days, whole, *parts, fraction = match.groups("")
    count, unit = 24 * int(days or 0) + int(whole), 1
    for part in filter(None, parts):
        count, unit = 60 * count + int(part), 60 * unit
    return float(f"{minus}{count}.{fraction[1:]}") / unit


def _match(cell: str) -> re.Match[str] | None:
    return next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def date_orders(cell: str) -> list[str]:
    """The orders that a date like 01/02/24 could be in. None if its spelling shows the day."""
    if (match := _SPELLINGS[1].fullmatch(cell)) is None:
        return []
    year_could_lead = len(match["first"]) == len(match["year"]) == 2 and match["mark"] != "."
    return ["dmy", "mdy", "ymd"] if year_could_lead else ["dmy", "mdy"]


def has_short_year(cell: str) -> bool:
    return (match := _match(cell)) is not None and len(match["year"]) == 2


def to_iso(cell: str, order: str, century_from: int) -> str:
    """A date as ISO 8601 spells it, or "" if the cell is none."""
    if ISO_DATE.fullmatch(cell) or _COMPACT.fullmatch(cell):
        return cell
    if (match := _match(cell)) is None:
        return ""
    part = match.groupdict("")
    if "first" in part:
        names = {"d": "day", "m": "month", "y": "year"}
        part |= zip(map(names.__getitem__, order), (part["first"], part["second"], part["year"]), strict=True)
    year = int(part["year"])
    if len(part["year"]) <= 2:
        year = century_from + (year - century_from) % 100
    month = _MONTH_NUMBERS.get(part["month"].lower()) or int(part["month"])
    date = f"{year:04}-{month:02}-{int(part.get('day', 1)):02}"
    if not part["hour"]:
        return date
    hour = int(part["hour"])
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].lower() == "pm")
    return f"{date}T{hour:02}{part['rest'].replace(',', '.')[:13]}{part['zone']}"
