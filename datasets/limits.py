"""The largest tables that are accepted."""

from .errors import FileError

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = MAX_BYTES // 2  # What a text file of the largest size can hold.
MAX_SHEET_CELLS = 50_000_000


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
