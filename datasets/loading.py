"""Load a table from a file or from pasted text."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import FileError
from .limits import check_size
from .reading import DETECT, Reading
from .source import Source, file_source, is_workbook, text_source
from .table import Progress, Table

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: str | os.PathLike[str], **overrides: Any) -> pd.DataFrame:
    """The table in a CSV, text or Excel file. The keywords are the fields of `Reading`.

    `frame.attrs["notices"]` says what was skipped or assumed. `frame.attrs["faults"]` says, for each
    column that cannot be trusted and was therefore kept as text, what is wrong with it.
    """
    return load_table(path, Reading(**overrides)).frame


def load_table(
    path: str | os.PathLike[str], reading: Reading = DETECT, progress: Progress | None = None
) -> Table:
    """The table in a file, with the record of how it was read."""
    file = Path(path)
    report = _Stages(progress)
    try:
        if is_workbook(file):
            from .workbook import read_workbook

            source = read_workbook(file, reading, report.until(0.7))
        else:
            source = file_source(file, reading.encoding)
        return _table(source, file.name, file.absolute(), reading, report.until(1))
    except FileError as error:
        raise FileError(f"{file.name or file}: {error}") from error
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}. Check its name and folder.") from error
    except MemoryError as error:
        raise FileError(
            f"{file.name} is over the limit of this computer's memory. "
            "Keep only the rows and columns you need."
        ) from error


def parse_table(text: str, reading: Reading = DETECT, name: str = "Pasted data") -> Table:
    """The table in text copied from a spreadsheet, an editor or a console."""
    if not text.strip():
        raise FileError("The pasted text is empty. Copy the cells, with their header, and paste again.")
    check_size(len(text), "The pasted text")
    return _table(text_source(text), name, None, reading, lambda _: None)


def _table(source: Source, name: str, path: Path | None, reading: Reading, progress: Progress) -> Table:
    from .assembly import assemble

    frame, detected = assemble(source, reading, progress)
    table = Table(frame, name, path, reading, detected, source.sheets)
    progress(1)
    return table


class _Stages:
    """Joins the stages of a load into one fraction that never goes back."""

    def __init__(self, progress: Progress | None) -> None:
        self.progress, self.done, self.end = progress, 0.0, 0.0

    def until(self, end: float) -> Progress:
        start, self.end = self.end, end

        def report(fraction: float) -> None:
            self.done = max(self.done, end - (1 - fraction) * (end - start))
            if self.progress is not None:
                self.progress(self.done)

        return report
