"""Reading a table again, and finding its rows in the new version."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

lazy import numpy as np
lazy import pandas as pd

from .errors import FileError
from .overrides import Reading
from .reading import load_table, read_source
from .table import Progress, Table
lazy from .reading.step1_text import frame_source

_GAP = "#N/A"  # An empty cell will not do: a row of them would be skipped as blank.


def matches_its_file(table: Table, progress: Progress | None = None) -> bool:
    """Whether reading the file today gives this very table."""
    with suppress(FileError):
        if table.path:
            return load_table(table.path, table.reading, progress).frame.equals(table.frame)
    return False


def reread(table: Table, reading: Reading, progress: Progress | None = None) -> Table:
    """The same data read in another way. If the file has changed since, its new rows are never used."""
    if table.path and matches_its_file(table, progress):
        return load_table(table.path, reading, progress)
    if _only_types_differ(table.reading, reading) and (retyped := _retyped(table, reading)):
        return retyped
    advice = "Reload the file or open it again, and then change how it is read."
    raise FileError(
        f"The source of {table.name} has changed or gone, so these rows cannot be read in that way. "
        + (advice if table.path else "Paste them again.")
    )


def _only_types_differ(old: Reading, new: Reading) -> bool:
    return old.types != new.types and replace(old, types=new.types) == new


def _retyped(table: Table, reading: Reading) -> Table | None:
    """Writes the rows out as text and reads them back. None if that would alter any other column."""
    frame, before = table.frame, table.reading.types
    others = [name for name in table.summary if before.get(name) == reading.types.get(name)]
    kinds = {name: table.summary[name].kind for name in others if not table.summary[name].fault}
    how = Reading(
        decimal=table.detected.decimal, missing=[_GAP, *reading.missing], types=kinds | {**reading.types}
    )
    how = replace(how, date_order=reading.date_order, century_from=reading.century_from)
    new, _ = read_source(frame_source(frame, how, _GAP))
    new.attrs["summary_rows"] = frame.attrs.get("summary_rows", 0)
    is_same = new.columns.equals(frame.columns) and new[others].equals(frame[others])
    return replace(table, frame=new, reading=reading) if is_same else None


def follow_rows(rows: Collection[int], old: Table, new: Table) -> dict[int, int]:
    """The new number of each of these rows that is still there with the same values. Rows count from 1.

    Among identical rows, the k-th stays the k-th. Rows that only look identical, because a column has gone
    or changed its type or unit, are followed only if no row has moved.
    """
    rows = [row for row in rows if row <= len(old.frame)]
    if not rows or (_only_types_differ(old.reading, new.reading) and len(old.frame) == len(new.frame)):
        return {row: row for row in rows}
    if not (columns := _comparable_columns(old, new)):
        return {}
    before, after = _row_hashes(old, columns.keys()), _row_hashes(new, columns.values())
    by_rank = len(columns) == len(old.summary) or before.equals(after)
    wanted = before.loc[rows]
    was, now = (some.groupby(some).groups for some in (each[each.isin(wanted)] for each in (before, after)))
    found = {}
    for row, key in zip(rows, wanted.tolist(), strict=True):
        rank, twins = int(was[key].searchsorted(row)), now.get(key)
        if twins is not None and rank < len(twins) and (by_rank or len(was[key]) == len(twins) == 1):
            found[row] = int(twins[rank])
    return found


def _comparable_columns(old: Table, new: Table) -> Mapping[str, str]:
    """Old names to new. An unknown name in the place of a vanished one counts as that column, renamed."""
    by_place = zip(old.summary, new.summary, strict=False)
    pairs = {was: now for was, now in by_place if now not in old.summary}
    pairs |= {name: name for name in old.summary if name in new.summary}
    alike = {was: now for was, now in pairs.items() if old.summary[was].kind == new.summary[now].kind}
    return {was: now for was, now in alike.items() if not _is_rescaled(old.frame[was], new.frame[now])}


def _is_rescaled(old: pd.Series, new: pd.Series) -> bool:
    """Whether a column holds the same measurements in another unit, as when 50 becomes 0.5."""
    if old.dtype.kind not in "if" or len(old) != len(new) or old.count() < 3:
        return False
    with np.errstate(all="ignore"):
        is_changed = (old != new)[old.notna()].mean() > 0.5
        return bool(is_changed and old.corr(new, min_periods=3) > 1 - 1e-12)


def _row_hashes(table: Table, columns: Collection[str]) -> pd.Series:
    # One new fraction or gap turns a whole column of integers into floats.
    floats = {name: float for name in columns if table.summary[name].kind == "number"}
    hashes = pd.util.hash_pandas_object(table.frame[list(columns)].astype(floats), index=False)
    return hashes.set_axis(hashes.index + 1)
