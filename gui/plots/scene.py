"""The runs that a figure shows, at one iterate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from solvers.core.phrases import counted
lazy from solvers import Result, Run, landscape
lazy from solvers.core.findings import Evidence
lazy from solvers.core.trace import Trace
lazy from solvers.numerics.arrays import Array

from ..state.document import series, short_name
from ..widgets.theme import Colours
from .drawing.canvas import DASHED, SHAPES, SOLID, Style
from .drawing.legend import Key
lazy from ..state.document import PastRun
lazy from ..state.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Scene:
    run: Run
    result: Result | None
    cursor: int
    evidence: Evidence | None
    pins: tuple[PastRun, ...] = ()

    @classmethod
    def of(cls, workspace: Workspace) -> Scene | None:
        if workspace.run is None:
            return None
        pins = tuple(workspace.overlays)
        return cls(workspace.run, workspace.result, workspace.cursor, workspace.evidence, pins)

    @classmethod
    def final(cls, result: Result) -> Scene:
        return cls(result.run, result, len(result.run.trace) - 1, result.evidence)

    @property
    def at_end(self) -> bool:
        return self.cursor == len(self.run.trace) - 1

    @property
    def arrived(self) -> bool:
        """The cursor is on the optimum."""
        return self.at_end and self.result is not None and self.result.verdict == "converged"

    @property
    def goal(self) -> str:
        return landscape.goal(self.run.problem)

    @property
    def optimum(self) -> Array | None:
        """The best checked one that this run's result, or else a pinned run, knows of."""
        if self.result is not None and (known := landscape.known_optimum(self.result)) is not None:
            return known
        alike = (pin for pin in self.pins if pin.spec.same_problem(self.run.spec))
        return next((pin.trace.points[-1] for pin in alike if pin.verdict == "converged"), None)

    def keys(self, colours: Colours) -> list[Key]:
        """For this run, and then each pinned one."""
        own = self._ending(self.result.verdict, self.run.trace) if self.result and self.at_end else ""
        runs = [(self.run.method.label, own)]
        runs += [(pin.label, self._ending(pin.verdict, pin.trace)) for pin in self.pins]
        styles = map(partial(run_style, colours), series(self.run.method.label, self.pins))
        first, *rest = (
            Key(short_name(label) + end, style) for (label, end), style in zip(runs, styles, strict=True)
        )
        return [first._replace(style=replace(first.style, width=2.0, dash=SOLID, size=7.5)), *rest]

    def _ending(self, verdict: str, trace: Trace) -> str:
        """Between runs that converge, what tells is how soon."""
        return f": {counted(len(trace) - 1, 'step') if self.pins and verdict == 'converged' else verdict}"


def run_style(colours: Colours, index: int) -> Style:
    """Runs differ in shape as well as colour."""
    shape = SHAPES[index and 1 + (index - 1) % (len(SHAPES) - 1)]
    return Style(
        colours.of_series(index), 1.5, DASHED if index > len(SHAPES) else SOLID, shape, 6.5, halo=True
    )
