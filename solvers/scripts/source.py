"""Where the table of a fit comes from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

lazy from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Source:
    """A typed function has no table, and takes `Source()`."""

    frame: DataFrame | None = None
    arguments: tuple[str, ...] = ()  # Those that name the table on the command line; none for a paste.
    path: Path | None = None
    plain: bool = True  # Whether a script may read `path`, if a check finds it a plain CSV of the frame.
