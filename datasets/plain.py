"""A large file of nothing but numbers, which pandas reads half again as fast if it is given the path."""

import mmap
from pathlib import Path

import numpy as np
import pandas as pd

from .body import Body
from .layout import Layout

# Below the first size the blocks are quick enough. Above the second, one call could not be cancelled in time.
SIZES = range(1 << 23, 1 << 28)
_EXACT = 2**53


def read_plain(path: Path, layout: Layout, decimal: str) -> Body | None:
    """None at the first sign of anything that needs a notice, an error or a line number."""
    if path.stat().st_size not in SIZES or layout.first_line > 2 or layout.separator in (" ", decimal):
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b"\0") >= 0:  # pandas would silently end the cell there.
            return None
    try:
        frame = pd.read_csv(
            path,
            sep=layout.separator,
            header=None,
            skiprows=layout.first_line - 1,
            decimal=decimal,
            dtype=float,
            na_values=["", "NA"],
            keep_default_na=False,
            skip_blank_lines=False,
            compression=None,
        )
    except ValueError:
        return None
    columns = [cells.to_numpy() for _, cells in frame.items()]
    if len(columns) != layout.shape.width or np.isnan(columns[-1]).any():  # A row may be short or blank.
        return None
    for i, values in enumerate(columns):
        if all(i < len(row.cells) and row.cells[i].lstrip("+-").isdigit() for row in layout.sample):
            if np.abs(values).max() >= _EXACT:
                return None
            columns[i] = values.astype(np.int64) if (values == np.rint(values)).all() else values
    return Body(list(columns), np.arange(len(frame)) + layout.first_line, [])
