"""Numbers that are no quantities: labels such as 01, and stand-ins for no value such as -9999."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NO_VALUE_CODE = re.compile(r"-99\.(?:0|9+)|-?9{3,7}\.[09]+|-([678])\1{3,}\.0|-32768\.0|9\.91?e\+37")
_FAR = 10  # A code lies this many times the other values' interquartile range from their median.
_PERIODS = r"year|month|week|day|hour|min(?:ute)?|sec(?:ond)?|yy|mm|dd|hh|ss|yr|mo|dy|hr|mn|doy"
_CALENDAR = re.compile(rf"(?:.*[ _.])?(?:{_PERIODS})s?", re.IGNORECASE)


def code_among(name: str, cells: Sequence[str]) -> str | None:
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


def stand_in_among(values: NDArray[Any]) -> float | None:
    """A customary code for no value that lies far from the rest, or is the only negative number."""
    for code in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if (
            _NO_VALUE_CODE.fullmatch(repr(code))
            and (rest := values[np.isfinite(values) & (values != code)]).size > 2
        ):
            low, median, high = np.percentile(np.unique(rest), [25, 50, 75])
            if code < 0 <= rest.min() or abs(code - median) > _FAR * (high - low):
                return code
    return None
