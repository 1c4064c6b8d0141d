"""The runs that a figure shows, at one iterate."""

from dataclasses import dataclass

from solvers import Result, Run
from solvers.core.findings import Evidence
from solvers.core.phrases import counted
from solvers.core.trace import Trace
from solvers.landscape.framing import known_optimum
from solvers.numerics.arrays import Array

from ..state.document import PastRun, series, short_name
from ..widgets.theme import Colours
from .drawing.canvas import DASHED, SHAPES, SOLID, Style


@dataclass(frozen=True, eq=False)
class Scene:
    run: Run
    result: Result | None
    cursor: int
    evidence: Evidence | None
    pins: tuple[PastRun, ...] = ()

    @property
    def traces(self) -> list[Trace]:
        """This run's, and then each pinned one's."""
        return [self.run.trace, *(pin.trace for pin in self.pins)]

    @property
    def at_end(self) -> bool:
        return self.cursor == len(self.run.trace) - 1

    @property
    def verdict(self) -> str:
        """Empty until the cursor has reached it."""
        return self.result.verdict if self.result and self.at_end else ""

    @property
    def optimum(self) -> Array | None:
        """The best checked one that this run's result, or else a pinned run, knows of."""
        if self.result is not None and (known := known_optimum(self.result)) is not None:
            return known
        alike = (pin for pin in self.pins if pin.spec.same_problem(self.run.spec))
        return next((pin.trace.points[-1] for pin in alike if pin.verdict == "converged"), None)

    def so_far(self, track: Array) -> Array:
        """Pinned runs keep pace with the cursor, as in a race, and are whole once this run has ended."""
        return track if self.at_end else track[: self.cursor + 1]

    def keys(self, colours: Colours) -> list[tuple[str, Style]]:
        """The name and the style of each trace. Runs differ in shape as well as colour."""
        runs = [(self.run.method.label, self.verdict), *((pin.label, pin.verdict) for pin in self.pins)]
        indices, keys = series(self.run.method.label, self.pins), list[tuple[str, Style]]()
        for (label, verdict), trace, index in zip(runs, self.traces, indices, strict=True):
            # Between runs that converge, what tells is how soon.
            ending = counted(len(trace) - 1, "step") if self.pins and verdict == "converged" else verdict
            shape = SHAPES[index and 1 + (index - 1) % (len(SHAPES) - 1)]
            width, size = (1.5, 6.5) if keys else (2.0, 7.5)
            dash = DASHED if keys and index > len(SHAPES) else SOLID
            style = Style(colours.of_series(index), width, dash, shape, size, halo=True)
            keys.append((short_name(label) + f": {ending}" * bool(ending), style))
        return keys
