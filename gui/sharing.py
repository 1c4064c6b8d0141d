"""Taking a fit elsewhere: its numbers as CSV, and the fit itself as a command or a script."""

from typing import Any

import datasets
from solvers import Result

from .document import Document
from .workspace import Workspace


def _iterates(result: Result) -> dict[str, Any]:
    columns = result.run.trace.columns()
    return columns | {"iteration": columns["iteration"].astype(int)}


def _estimates(result: Result) -> dict[str, Any]:
    rows = result.inference.estimates
    return {
        "parameter": [row.name for row in rows],
        "estimate": [row.value for row in rows],
        "std_error": [row.std_error for row in rows],
        "lower": [row.interval and row.interval[0] for row in rows],
        "upper": [row.interval and row.interval[1] for row in rows],
        result.inference.statistic_name: [row.statistic for row in rows],
        "p_value": [row.p_value for row in rows],
        "note": [row.note for row in rows],
        "verdict": result.verdict,
    }


TABLES = {"iterates": _iterates, "estimates": _estimates}
SCRIPTS = {"a Command": "command", "R Code": "r_script", "Python Code": "python_script"}


def export_table(workspace: Workspace, document: Document, what: str) -> None:
    result = workspace.current_result
    inputs = [workspace.table.path if workspace.table else None, document.origin.project]
    if result is None or not (path := document.ask_where(f"Export {what}", "CSV", ".csv", f"-{what}")):
        return

    def write() -> None:
        from pandas import DataFrame

        datasets.write_csv(path, DataFrame(TABLES[what](result)), inputs)

    document.write(path, write)


def copy_script(workspace: Workspace, document: Document, language: str) -> None:
    raise NotImplementedError
