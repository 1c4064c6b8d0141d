"""Numbers and missing values, as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable

# "None" and "-" are fair names for a level, so they mean missing only among numbers and dates.
_SPREADSHEET_ERRORS = {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING_LABELS = {"", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "\\n"} | _SPREADSHEET_ERRORS
_DASHES = {"-", "--", "---", "–", "—"}
MISSING_VALUES = MISSING_LABELS | _DASHES | {"none", "nil", "missing", "nat", "?", "..", "*"}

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


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUES


def to_number(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN. Currency and percent signs are passed over."""
    if _BARE[decimal].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = _CURRENCY.sub("", cell if cell.isascii() else cell.translate(_PLAIN), count=1)
    # Spreadsheets keep a number as text by writing ="12" or '12.
    text = text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")
    text = _TIMES_TEN.sub("e", text).removesuffix("%").strip()
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus sign.
        text = "-" + text[1:-1]
    elif text.endswith((",-", ".-")):  # A round price, and no minus sign.
        text = text[:-1] + "0"
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return float(text.translate(_TO_PYTHON[decimal])) if _NUMBER[decimal].fullmatch(text) else math.nan


def unit_of(cell: str) -> str:
    """The percent or currency sign that `to_number` passes over, if any."""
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
