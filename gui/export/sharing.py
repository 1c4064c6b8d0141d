"""Taking a fit elsewhere: its numbers as CSV, and the fit itself as a command or a script."""

from contextlib import suppress
from pathlib import Path
from typing import Any

lazy from pandas import DataFrame

import datasets
from datasets import revision
from solvers import Result, answers
lazy from solvers import scripts
lazy from solvers.scripts import Source

from ..state.document import Document


def _iterates(result: Result) -> dict[str, Any]:
    columns = result.run.trace.columns()
    return columns | {"iteration": columns["iteration"].astype(int)}


TABLES = {"iterates": _iterates, **answers.TABLES}
TITLES = {"fitted": "Fitted Values", "inverted": "Unknowns"}  # In the menu, where the name will not do.
SCRIPTS = {"a Command": "command", "R Code": "r_script", "Python Code": "python_script"}


def has_table(what: str, result: Result) -> bool:
    spec, forecast = result.run.spec, result.run.problem.report.forecast
    needs = {"fitted": forecast, "curve": forecast, "predictions": spec.predict, "inverted": spec.invert}
    return bool((needs | {"levels": spec.by}).get(what, True))


def as_csv(what: str, result: Result) -> bytes:
    return datasets.delimited(DataFrame(TABLES[what](result))).encode()


def source_of(document: Document, project: Path | None) -> Source:
    """A file is named only if it holds this very table today."""
    table = document.table
    if table is None:
        return Source()
    flags = table.reading.arguments()
    with suppress(datasets.FileError):
        if project and (stored := datasets.load_project(project).table) and stored.frame.equals(table.frame):
            return Source(table.frame, (str(project.absolute()), "--fresh"))
    if document.example:
        return Source(table.frame, ("--example", document.example.name, "--fresh", *flags))
    if table.path and revision.matches_its_file(table):
        return Source(table.frame, (str(table.path.absolute()), *flags), table.path)
    return Source(table.frame)


def script(language: str, result: Result, document: Document, project: Path | None) -> str:
    text: str = getattr(scripts, SCRIPTS[language])(result, source_of(document, project))
    return text
