"""What goes wrong with a file, the words to say where, and the largest tables that are accepted."""

from collections.abc import Sequence

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = MAX_BYTES // 2  # What a text file of the largest size can hold.


class FileError(ValueError):
    """A file cannot be read or written; the message says why, where, and what to do."""


def quote(text: str) -> str:
    """A cell or a line, short enough for a sentence."""
    text = " ".join(text[:200].split())
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def name_lines(lines: Sequence[int]) -> str:
    """ "line 4", "lines 4, 9" or "lines 4, 9, 12, 20, 31 and 7 more"."""
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(map(str, lines[:5]))}{more}"


def check_size(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        raise FileError(
            f"{what} takes {size / 1e9:,.2f} GB, over the limit of 2 GB. "
            "Keep only the rows and columns you need."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FileError(
            f"The table has more than the limit of {MAX_COLUMNS:,} columns. "
            "Keep only those you need, with one observation to a row."
        )
    if rows * columns > MAX_CELLS:
        raise FileError(
            f"The table spans {rows:,} rows by {columns:,} columns, over the limit of {MAX_CELLS:,} cells. "
            "Keep only the rows and columns you need."
        )
