"""What goes wrong with a file, the words to say where, and the largest tables that are accepted."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = MAX_BYTES // 2  # What a text file of the largest size can hold.
_KEEP_LESS = "Keep only the rows and columns you need."


class FileError(ValueError):
    """A file cannot be read or written; the message says why, where, and what to do."""


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Whatever goes wrong while the file is read becomes a FileError that names it."""
    try:
        yield
    except FileError as error:
        raise FileError(f"{file.name or file}: {error}") from error
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}. Check its name and folder.") from error
    except MemoryError as error:
        raise FileError(f"{file.name} is over the limit of this computer's memory. {_KEEP_LESS}") from error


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
        raise FileError(f"{what} takes {size / 1e9:,.2f} GB, over the limit of 2 GB. {_KEEP_LESS}")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FileError(
            f"The table has more than the limit of {MAX_COLUMNS:,} columns. "
            "Keep only those you need, with one observation to a row."
        )
    if rows * columns > MAX_CELLS:
        shape = f"{rows:,} rows by {columns:,} columns"
        raise FileError(f"The table spans {shape}, over the limit of {MAX_CELLS:,} cells. {_KEEP_LESS}")
