"""Taking a fit elsewhere: its numbers as CSV, and the fit itself as a command or a script."""

from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QGuiApplication

import datasets
from solvers import Result

from ..state.document import Document
from ..state.files import Files
from ..state.jobs import Job
from ..state.workspace import Workspace

if TYPE_CHECKING:
    from solvers.scripts import Source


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


def export_table(workspace: Workspace, files: Files, what: str) -> None:
    result = workspace.current_result
    inputs = [workspace.table.path if workspace.table else None, files.origin.project]
    if result is None or not (path := files.ask_where(f"Export {what}", "CSV", ".csv", f"-{what}")):
        return

    def write() -> None:
        from pandas import DataFrame

        datasets.write_csv(path, DataFrame(TABLES[what](result)), inputs)

    files.write(path, write)


def copy_script(workspace: Workspace, files: Files, language: str) -> None:
    result, contents = workspace.current_result, files.present

    def write(job: Job) -> str:
        from solvers import scripts

        script: str = getattr(scripts, SCRIPTS[language])(result, _source(contents))
        return script

    def done(script: str) -> None:
        QGuiApplication.clipboard().setText(script)
        workspace.said.emit(f"Copied the fit as {language}.")

    if result is not None:
        workspace.jobs.submit("script", write, done, failed=workspace.complain, label="Writing the code")


def _source(contents: Document) -> "Source":
    from solvers.scripts import Source

    table = contents.table
    if table is None:
        return Source()
    if contents.project:
        return Source(table.frame, (str(contents.project.absolute()), "--fresh"))
    if contents.example and table.reading == datasets.Reading():
        return Source(table.frame, ("--example", contents.example.name, "--fresh"))
    arguments = (str(table.path.absolute()), *table.reading.arguments()) if table.path else ()
    return Source(table.frame, arguments, table.path)
