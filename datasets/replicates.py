"""Replicates that stand side by side, as a lab keeps them, stacked into one row for each reading."""

import re
from collections import Counter

lazy import numpy as np
lazy import pandas as pd

from .errors import FileError, check_shape, quote
from .table import Table, kind_of, labels

# Control 1, Control_2, Control (3), Control rep 4, Y5
_NUMBERED = re.compile(
    r"(.*?[^\d\s_.:#(-]|.*\d(?=[ _]))[ _.:#-]*?(?:[ _]rep[a-z]*[ _.]*)?\(?\d{1,2}\)?", re.IGNORECASE
)


def replicates(frame: pd.DataFrame) -> str | None:
    """The first column's name, if every other one is a column of numbers with a replicate beside it."""
    if len(frame.columns) < 3 or any(kind_of(column) != "number" for _, column in frame.items()):
        return None
    x = str(frame.columns[0])
    groups = list(_groups(frame, x).values())
    beside = (
        group in (*groups[place - 1 : place], *groups[place + 1 : place + 2])
        for place, group in enumerate(groups)
    )
    return x if all(beside) and x != "V1" and not x.startswith(groups[0]) else None


def stack(frame: pd.DataFrame, x: str) -> pd.DataFrame:
    """Every column of numbers but `x` goes into `response`, and `group` says which it came from."""
    if x not in frame.columns:
        raise FileError(f"There is no column {quote(x)} to stack against. Name the one that holds x.")
    for name, fault in Table(frame, "").faults.items():
        raise FileError(f"The column {quote(name)} cannot be stacked. {fault}")
    if not (groups := _groups(frame, x)):
        raise FileError(f"There are no columns of numbers beside {quote(x)} to stack.")
    kept = [name for name in frame.columns if name not in groups]
    levels = list(dict.fromkeys(groups.values()))
    check_shape(len(frame) * len(groups), len(kept) + 2)
    stacked = frame[kept].iloc[np.tile(np.arange(len(frame)), len(groups))].reset_index(drop=True)
    group, response = (name + "_stacked" * (name in kept) for name in ("group", "response"))
    stacked[group] = labels(np.repeat([levels.index(level) for level in groups.values()], len(frame)), levels)
    stacked[response] = frame[list(groups)].to_numpy(float).ravel("F")
    shown = ", ".join(levels[:6]) + ", ..." * (len(levels) > 6)
    notice = f"{len(groups):,} columns were stacked into {response}, with the {group} {shown}."
    stacked.attrs = frame.attrs | {"notices": [*frame.attrs.get("notices", ()), notice]}
    return stacked


def _groups(frame: pd.DataFrame, x: str) -> dict[str, str]:
    """Each column's group: its name less any replicate's number, or that of the last column with a name."""
    groups: dict[str, str] = {}
    for place, (name, column) in enumerate(frame.items(), 1):
        if name != x and kind_of(column) == "number":
            numbered = _NUMBERED.fullmatch(str(name))
            stem = numbered[1] if numbered else str(name)
            groups[str(name)] = next(reversed(groups.values())) if groups and name == f"V{place}" else stem
    counts = Counter(groups.values())
    return {name: stem if counts[stem] > 1 else name for name, stem in groups.items()}
