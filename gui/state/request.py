"""What the command line asks of the window. Importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from datasets import Reading
    from solvers import Spec

VIEWS = ("surface", "basins", "3d", "fit", "data")


@dataclass(frozen=True)
class Request:
    """With neither a file nor an example, `edit(None, None)` must give a model that needs no data."""

    file: Path | None = None
    reading: Reading | None = None
    example: str | None = None
    # Applies the options to the example's or project's spec, or to None for a plain table.
    edit: Callable[[Spec | None, DataFrame | None], Spec] | None = None
    screenshot: Path | None = None
    view: str | None = None
    size: tuple[int, int] | None = None
    theme: str | None = None  # "light" or "dark"
