"""The bundled problems, listed in catalogue.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..reading import load_table
from ..table import Table

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Example:
    """A problem, the `verdict` and `cause` it ends with, and the `view` that shows it best."""

    name: str
    title: str
    group: str
    description: str
    spec: dict[str, Any]
    verdict: str = "converged"
    cause: str | None = None
    view: str = "surface"
    data: str | None = None
    credit: str = ""

    def load(self) -> Table | None:
        """The example's data; None for a function."""
        return None if self.data is None else load_table(_FOLDER / "data" / f"{self.data}.csv")


def _read_catalogue() -> dict[str, Example]:
    catalogue = tomllib.loads((_FOLDER / "catalogue.toml").read_text(encoding="utf-8"))
    credits = catalogue.pop("credits")
    return {
        name: Example(name, group=group, credit=credits.get(entry.get("data"), ""), **entry)
        for group, entries in catalogue.items()
        for name, entry in entries.items()
    }


EXAMPLES = _read_catalogue()
