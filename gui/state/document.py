"""The user's work as one immutable value: the table, the spec with its excluded rows, and the pinned runs.

Every change makes a new `Document`, so it either completes or changes nothing, and undo is a stack of them.
Nothing here loads Qt: the command line opens and saves the same documents.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
lazy from pandas import DataFrame

import datasets
from datasets import Example, FileError, Project, Table
from solvers import METHODS, Result, Spec
from solvers.core.phrases import counted, figure, settings
from solvers.core.trace import MEASURES, Trace
from solvers.models.code import named_file
from solvers.optimize.methods import FOREIGN

from .look import Look

PROJECT_SUFFIX = ".nscope"


def short_name(label: str) -> str:
    """A method's label, without any aside in brackets."""
    return label.partition(" (")[0]


@dataclass(frozen=True, eq=False)
class PastRun:
    """What is kept of a finished run, so that it can be pinned, compared and restored."""

    label: str  # The method's name, such as "Damped Newton".
    spec: Spec
    trace: Trace
    verdict: str
    evaluations: int | None = None
    stale: bool = False  # It was made on an earlier version of the table, and cannot be repeated on this one.
    colour: int = 0  # For `Colours.of_series`: 1 or more while pinned, otherwise 0.
    serial: int = field(default_factory=count().__next__)  # Orders runs by age.

    @classmethod
    def of(cls, result: Result) -> PastRun:
        run = result.run
        return cls(run.method.label, run.spec, run.trace, result.verdict, run.evaluations)

    @property
    def pinned(self) -> bool:
        return self.colour > 0

    def repeats(self, other: PastRun) -> bool:
        return self.spec == other.spec and not (self.stale or other.stale)

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("label", "verdict", "evaluations", "stale")}
        trace = self.trace
        return plain | {"spec": self.spec.to_dict(), "names": list(trace.names), "trace": trace.table}

    @classmethod
    def from_dict(cls, run: Mapping[str, Any], project: Path) -> PastRun:
        match run:
            case {
                "label": str(label),
                "spec": dict(spec),
                "verdict": str(verdict),
                "evaluations": int() | None as evaluations,
                "names": list(names),
                "trace": np.ndarray() as table,
            } if table.dtype == float and table.shape[1:] == (len(MEASURES) + len(names),) and len(table):
                trace = Trace(tuple(map(str, names)), table)
                return cls(label, Spec.from_dict(spec), trace, verdict, evaluations, bool(run.get("stale")))
        raise FileError(f"{project.name} has a damaged pinned run. Open a backup, or load the data again.")


def series(label: str, pins: Sequence[PastRun]) -> list[int]:
    """The colours of the current run, by the method with this label, and of the pinned ones.

    Where methods are compared each has its own, whichever is the current one.
    """
    labels = [label, *(pin.label for pin in pins)]
    known = [method.label for method in METHODS.values()]
    known += [method.label for method in FOREIGN.values() if method.label in labels]  # Too many to list all.
    if pins and len(set(labels) & set(known)) == len(labels):
        return [known.index(each) for each in labels]
    return [0, *(pin.colour for pin in pins)]


@dataclass(frozen=True)
class Document:
    table: Table | None
    spec: Spec
    pins: tuple[PastRun, ...] = ()
    view: Mapping[str, Any] = field(default_factory=dict)  # How the fit is shown, as JSON.
    example: Example | None = None  # The one that it began as.
    pasted: str | None = None  # The text of a table that has no file.
    also_read: tuple[Path, ...] = ()  # The files of the spec's new rows.

    @property
    def frame(self) -> DataFrame | None:
        return None if self.table is None else self.table.frame

    @property
    def number_columns(self) -> list[str]:
        return (
            [name for name, about in self.table.summary.items() if about.kind == "number"]
            if self.table
            else []
        )

    @property
    def lesson(self) -> Example | None:
        """The example, for as long as its title and description are about this model and formula."""
        own = self.example and Spec.from_dict(self.example.spec)
        same = own and (own.model, own.formula) == (self.spec.model, self.spec.formula)
        return self.example if same else None

    @property
    def look(self) -> Look:
        return Look.of(self.view)

    def restyled(self, **settings: Any) -> Document:
        return replace(self, view=self.look.changed(**settings).stored_in(self.view))

    @property
    def code(self) -> Path | None:
        """The Python file that the spec names, whether or not it has been run."""
        return named_file(self.spec)

    @property
    def saved_run(self) -> str:
        """A sentence on the last run of the user's code, which a project cannot repeat by itself."""
        for run in (pin for pin in self.pins if pin.spec == self.spec):
            where, count = settings(run.trace.names, run.trace.points[-1]), len(run.trace) - 1
            return (
                f"The saved run ended as {run.verdict} after {counted(count, 'iteration')}, with the value "
                f"{figure(run.trace.objective[-1], 7)} at {where}."
            )
        return ""

    @property
    def specs(self) -> list[Spec]:
        return [self.spec, *(pin.spec for pin in self.pins)]

    def logarithmic(self, name: str, automatic: bool) -> bool:
        """Whether this parameter's axis and slider are."""
        return bool(self.view.get(f"logarithmic {name}", automatic))

    def pinning(self, run: PastRun) -> Document:
        """The run takes the place, and so the colour, of any pinned run that it repeats."""
        others = [pin for pin in self.pins if not pin.repeats(run)]
        taken = {pin.colour for pin in others}
        free = next(colour for colour in count(1) if colour not in taken)
        colour = next((pin.colour for pin in self.pins if pin not in others), free)
        return replace(self, pins=(*others, replace(run, colour=colour)))

    def naming(self, function: str) -> Document:
        """With the user's function where it has just been found, in the pinned runs too."""

        def renamed(spec: Spec) -> Spec:
            return replace(spec, formula=function) if spec.formula == self.spec.formula else spec

        pins = tuple(replace(pin, spec=renamed(pin.spec)) for pin in self.pins)
        return replace(self, spec=renamed(self.spec), pins=pins)

    def inputs(self, project: Path | None) -> list[Path]:
        """The files that no output may replace, given the project that this came from, if any."""
        files = [project, self.table and self.table.path, self.code, *self.also_read]
        if project and self.table:  # The project may have been moved, together with its table.
            files.append(project.parent / self.table.name)
        return [file for file in files if file]

    def save(self, path: Path, project: Path | None = None, result: Result | None = None) -> None:
        """Of the inputs, only the project itself may be replaced. A result of the user's code is pinned."""
        pins = self.pinning(PastRun.of(result)).pins if result and self.code else self.pins
        stored = Project(self.table, self.spec.to_dict(), [pin.to_dict() for pin in pins], {**self.view})
        datasets.save_project(path, stored, [file for file in self.inputs(project) if file != project])

    @classmethod
    def load(cls, path: Path) -> Document:
        project = datasets.load_project(path)
        runs = (PastRun.from_dict(run, path) for run in project.runs)
        pins = tuple(replace(run, colour=colour) for colour, run in enumerate(runs, 1))
        Look.of(project.view)  # Damaged settings are refused now, and not at the first drawing.
        return cls(project.table, Spec.from_dict(project.spec), pins, project.view)
