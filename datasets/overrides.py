"""How a table is read, and the flags that say so. Free of pandas, so that a command line parses at once."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from .errors import FileError, quote

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")
KINDS = ("number", "category", "date")
_LEAST = {"header_row": 0, "block": 1, "first_line": 1, "last_line": 1, "century_from": 1000}


@dataclass(frozen=True)
class Reading:
    """Overrides for reading a table; whatever is None is detected.

    `separator` is one character, where " " means any run of blanks. Lines and blocks are counted from 1,
    and a `header_row` of 0 means no header. `types` maps a column to one of `KINDS`.
    """

    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    types: Mapping[str, str] = field(default_factory=dict, hash=False)
    block: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    missing: Sequence[str] = ()  # Cells that stand for no value, such as -9999.
    century_from: int | None = None  # Two-digit years fall in the hundred years from this one.
    stack: str | None = None  # The column against which the other columns of numbers are stacked.

    def __post_init__(self) -> None:
        codes = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, codes)))
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or value < least):
                raise FileError(f"{_flag(name)} is {value}. Give a whole number, {least} or more.")
        if self.separator is not None:
            mark = {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
                raise FileError(
                    f"{quote(mark)} cannot be the separator. Use one mark, or {', '.join(SEPARATORS)}."
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal is not None:
            object.__setattr__(self, "decimal", DECIMALS.get(self.decimal, self.decimal))
            if self.decimal not in DECIMALS.values():
                raise FileError(f"{quote(self.decimal)} cannot be the decimal mark. Use point or comma.")
        if self.date_order is not None and self.date_order not in DATE_ORDERS:
            raise FileError(f"{quote(self.date_order)} is not a date order. Use dmy, mdy or ymd.")
        for column, kind in self.types.items():
            if kind not in KINDS:
                raise FileError(
                    f"{quote(kind)} is not a type for column {quote(column)}. Use number, category or date."
                )

    @property
    def line_numbers(self) -> list[int]:
        return list(filter(None, (self.header_row, self.first_line, self.last_line)))

    def overruled(self, other: Reading) -> Reading:
        """This reading, with whatever the other one sets."""
        given = {name: value for name, value in vars(other).items() if value not in (None, ())}
        given["types"] = {**self.types, **other.types}
        return replace(self, **given)

    def arguments(self) -> list[str]:
        """The flags that ask for this reading."""
        words = {mark: word for word, mark in (SEPARATORS | DECIMALS).items()}
        values: dict[str, list[object]] = {name: [getattr(self, name)] for name in _SETTINGS} | {
            "separator": [words.get(self.separator or "", self.separator)],
            "decimal": [words.get(self.decimal or "")],
            "missing": list(self.missing),
            "type": [f"{column}={kind}" for column, kind in self.types.items()],
        }
        # Joined by "=", since argparse takes a separate value that starts with "-" for a flag.
        return [f"{_flag(name)}={value}" for name in values for value in values[name] if value is not None]

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Reading:
        """The reading asked for by the flags of `add_reading_flags`."""
        types = {}
        for setting in flags.type:
            column, equals, kind = setting.rpartition("=")
            if not equals:
                raise FileError(f"--type {setting} names no type. Write it as --type {setting}=number.")
            types[column] = kind
        return cls(types=types, **{name: getattr(flags, name) for name in _SETTINGS})


DETECT = Reading()
_SETTINGS = [setting.name for setting in fields(Reading) if setting.name != "types"]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Declare the flags that `Reading.from_flags` reads."""
    add = parser.add_argument_group("reading the table (all detected unless given)").add_argument
    add("--separator", metavar="MARK", help=f"{', '.join(SEPARATORS)}, or any one character")
    add("--decimal", metavar="MARK", help="point or comma")
    add("--header-row", metavar="LINE", type=int, help="the line with the column names; 0 if there is none")
    add("--block", metavar="NUMBER", type=int, help="which table, in a file that holds several")
    add("--first-line", metavar="LINE", type=int, help="the first line of data")
    add("--last-line", metavar="LINE", type=int, help="the last line of data")
    add("--encoding", metavar="NAME", help="such as utf-8, utf-16 or cp1250")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the file in a zip")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")
    add("--century-from", metavar="YEAR", type=int, help="the earliest year that two digits can mean")
    add("--missing", metavar="CELL", action="append", default=[], help="a code for no value, such as -9999")
    add("--stack", metavar="COLUMN", help="stack the replicates that stand beside this column")
    add("--type", metavar="COLUMN=KIND", action="append", default=[], help="number, category or date")
