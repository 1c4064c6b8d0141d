"""Small pieces of English that many messages need."""

import math
from collections.abc import Iterable, Sequence

from ..numerics.arrays import Array, Index


def listed(words: Iterable[object], most: int = 6) -> str:
    """a, b and c"""
    items = list(words)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(map(str, items[:-1])), *map(str, items[-1:])]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def agree(subjects: Sequence[object], one: str, many: str) -> str:
    return one if len(subjects) == 1 else many


def rows_named(positions: Index) -> str:
    """rows 3, 5 and 8: counted from 1, as the table shows them."""
    return ("row " if len(positions) == 1 else "rows ") + listed((positions + 1).tolist(), 5)


def figure(value: float, digits: int = 4) -> str:
    return f"{value + 0.0:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def to_error(value: float, error: float | None, digits: int = 2) -> str:
    """As far as that many digits of its standard error, and to at least so many digits of its own."""
    if not error or not value or not math.isfinite(value + error):
        return figure(value, 7)
    size = math.floor(math.log10(abs(value)))
    kept = min(max(digits + size - math.floor(math.log10(error)), digits), 15)
    if -5 < size < 7:
        return f"{round(value, kept - 1 - size):.{max(kept - 1 - size, 0)}f}"
    mantissa, power = f"{value:.{kept - 1}e}".split("e")
    return f"{mantissa}e{int(power)}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers, with enough digits to tell them apart."""
    digits = next((d for d in range(4, 17) if figure(first, d - 1) != figure(second, d - 1)), 4)
    return figure(first, digits), figure(second, digits)


def settings(names: Sequence[str], point: Array, only: Iterable[str] | None = None, most: int = 4) -> str:
    """a = 1 and b = 2"""
    values = dict(zip(names, point, strict=True))
    return listed((f"{name} = {figure(values[name])}" for name in only or names), most)
