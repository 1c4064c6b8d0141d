"""Making a document from a file, an example or pasted text, and moving it to a new version of its table.

This is slow work, for a worker thread or the command line. It loads no Qt.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import datasets
from datasets import EXAMPLES, Example, Reading, Table, revision
from solvers import InputError, Spec
from solvers.core.errors import near_miss
from solvers.models.code import run_file
lazy from datasets.table import Progress

from .bench import edits
from .document import PROJECT_SUFFIX, Document, PastRun
from .preparation import completed, proposal

if TYPE_CHECKING:  # A lazy import would be loaded by the class that names it in a field.
    from pandas import DataFrame

VIEWS = ("surface", "basins", "3d", "fit", "data")


def as_found(spec: Spec | None, frame: DataFrame | None) -> Spec:
    return spec or (Spec("function", "x^2 + sin(3*x)") if frame is None else proposal(frame))


@dataclass(frozen=True)
class Request:
    """What to open: a file, an example, pasted text or, with none of them, a function."""

    file: Path | None = None
    example: str | None = None
    pasted: str | None = None
    python: str | None = None  # FILE.py[:NAME], which the user has asked to run. It may be a project's.
    ready: Document | None = None  # As from `show`.
    reading: Reading = field(default_factory=Reading)
    # Given the example's or project's spec, or None for a plain table, it gives the spec to run.
    edit: Callable[[Spec | None, DataFrame | None], Spec] = as_found
    also_read: tuple[Path, ...] = ()  # Files that `edit` reads.

    @property
    def project(self) -> Path | None:
        return self.file if self.file and self.file.suffix.lower() == PROJECT_SUFFIX else None


def example_named(name: str) -> Example:
    if name.casefold() not in EXAMPLES:
        hint = near_miss(name, EXAMPLES)
        advice = f"Did you mean {hint}?" if hint else "`newtonscope examples` lists them."
        raise InputError(f"There is no example called {name!r}. {advice}")
    return EXAMPLES[name.casefold()]


def open_document(request: Request, progress: Progress | None = None) -> Document:
    return replace(_opened(request, progress), also_read=request.also_read)


def _opened(request: Request, progress: Progress | None) -> Document:
    if request.ready:
        return request.ready
    if request.python:
        stored = _with_code(request)
    elif request.example:
        example = example_named(request.example)
        stored = Document(example.load(), Spec.from_dict(example.spec), example=example)
    elif request.project:
        stored = Document.load(request.project)
    elif request.file and request.file.suffix.lower().partition(":")[0] == ".py":
        name = request.file.name
        raise InputError(f"{name} is code. To run it, use File > Run Python File, or --python {name}.")
    elif request.file:
        table = datasets.load_table(request.file, request.reading, progress)
        return Document(table, request.edit(None, table.frame))
    elif request.pasted is not None:
        table = datasets.parse_table(request.pasted, request.reading)
        return Document(table, request.edit(None, table.frame), pasted=request.pasted)
    else:
        stored = None
    if stored is None or stored.table is None:
        if flags := request.reading.arguments():
            raise InputError(f"{flags[0]} says how to read a table, but there is none. Leave it out.")
        if stored is None:
            return Document(None, request.edit(None, None))
    elif (reading := stored.table.reading.overruled(request.reading)) != stored.table.reading:
        stored = with_table(stored, read_again(stored, reading, progress))
    return replace(stored, spec=request.edit(stored.spec, stored.frame))


def _with_code(request: Request) -> Document:
    """The file's own problem or, for a project, its settings and runs with that file's function."""
    assert request.python
    if request.example or (request.file and not request.project):
        raise InputError("--python brings its own data. Leave out the table or example.")
    stored = Document.load(request.project) if request.project else None
    if stored and not stored.code:
        raise InputError("This project is not about a Python function. Leave out --python.")
    spec = run_file(request.python)
    return stored.naming(spec.formula) if stored else Document(None, spec)


def read_again(document: Document, reading: Reading | None, progress: Progress | None = None) -> Table:
    """The same data read in another way or, with no reading, whatever the file holds today."""
    table = document.table
    assert table is not None
    if reading is None and table.path:
        return datasets.load_table(table.path, table.reading, progress)
    if document.pasted is not None:
        return datasets.parse_table(document.pasted, reading or table.reading)
    return revision.reread(table, reading, progress) if reading else table


def with_table(document: Document, table: Table) -> Document:
    """Each exclusion follows its row, and each pinned run is repeated or, if it cannot be, kept as stale."""
    old = document.table
    assert old is not None
    if (old.reading, old.notices) == (table.reading, table.notices) and old.frame.equals(table.frame):
        return document
    moved = revision.follow_rows({row for spec in document.specs for row in spec.exclude}, old, table)

    def carried(spec: Spec) -> Spec:
        return replace(spec, exclude=tuple(moved[row] for row in spec.exclude if row in moved))

    def repeated(pin: PastRun) -> PastRun:
        if run := completed(table.frame, carried(pin.spec)):
            return replace(run, colour=pin.colour)
        return replace(pin, spec=carried(pin.spec), stale=True)

    spec = carried(document.spec)
    other_columns = old.reading != table.reading and list(old.summary) != list(table.summary)
    restacked = old.reading.stack != table.reading.stack
    if restacked or (other_columns and document.spec == proposal(old.frame)):
        spec = proposal(table.frame)  # The formula was only a proposal, for columns that are now gone.
    after = replace(document, table=table, spec=spec, pins=tuple(map(repeated, document.pins)))
    return edits.by_stacked_group(after) if restacked else after
