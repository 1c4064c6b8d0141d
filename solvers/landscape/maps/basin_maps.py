"""Where a method ends from every start in a window."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...core.findings import Verdict
from ...core.phrases import figure
from ...core.spec import Spec
from ...numerics.arrays import Array, Index, Mask
from ...optimize.loop import solve
from ...optimize.methods import choose
from ...probes import batch_size
from ..plane import Plane, Window, goal
from .outcomes import Judge, optima
from .surfaces import paced

Kind = Literal["optimum", "cycling", "diverging", "stalled", "undefined", "wrong-extremum", "unfinished"]

NAMED_OPTIMA = 8
PLACED_OPTIMA = 3  # More fits than this are told apart by their values, which take less room.
FIRST_BATCH = 256
FIRST_WALLED_BATCH = 16  # Steps that meet a constraint are worked out one start at a time.
USERS_TRIALS = 300  # For each start, in a user's own function. A wrong gradient can crawl for thousands.
BATCH_WORK = 12_000_000  # Data rows times starts.
OTHER_ENDS: dict[Verdict, tuple[Kind, str]] = {
    "not-unique": ("optimum", "On a ridge of equal fits"),
    "cycling": ("cycling", "Cycling"),
    "diverging": ("diverging", "Diverging"),
    "no-optimum": ("diverging", "No {goal} ahead"),
    "stalled": ("stalled", "Stalled"),
    "undefined": ("undefined", "Undefined"),
    "wrong-extremum": ("wrong-extremum", "Wrong kind of extremum"),
    "unfinished": ("unfinished", "Unfinished"),
}


@dataclass(frozen=True)
class Basin:
    """One line of the legend."""

    kind: Kind
    label: str  # Such as "Minimum at x = -1.769" or "Cycling".
    share: float  # Of the allowed starts in the window.
    point: Array | None = None  # Of an optimum. None for a ridge, and for all those past the eighth, pooled.
    objective: float | None = None


@dataclass(frozen=True)
class Basins:
    """Every stage has the full size. Arrays are [iy, ix], or [ix] on a line."""

    x: Array
    y: Array | None
    outcome: Index  # Positions in `legend`; -1 where the constraints allow no start.
    iterations: Index
    ends: Array  # [iy, ix, parameter]
    converged: Mask  # At a checked optimum, be it only a local one.
    legend: tuple[Basin, ...]  # Optima first, best first; then the failures that occur.
    progress: float  # From 0 to 1. It is 1 only for the last stage.


def basin_maps(
    plane: Plane, window: Window, spec: Spec, size: int = 256, rough: bool = True
) -> Iterator[Basins]:
    """Ever sharper maps for the method, tolerance and limit of `spec`. Without `rough`, only the last."""
    survey = _Survey(replace(plane, profiled=False), window, spec, size)
    work = survey.run(rough)
    if rough:
        if (progress := next(work)) < 1:
            yield survey.picture(progress)
        yield from (survey.picture(progress) for progress in paced(work) if progress < 1)
    for _ in work:
        pass
    yield survey.picture(1.0)


class _Survey:
    """The runs made so far, one for each pixel, in flat arrays."""

    def __init__(self, plane: Plane, window: Window, spec: Spec, size: int) -> None:
        self.plane, self.window, self.spec, self.size = plane, window, spec, size
        self.shape = (size,) * len(plane.labels)
        self.coordinates = window.grid(size).reshape(-1, len(self.shape))
        count = len(self.coordinates)
        self.done, self.groups = np.zeros(count, bool), np.full(count, -1)
        self.ends, self.iterations = np.full((count, len(plane.anchor)), np.nan), np.zeros(count, np.intp)
        units = np.abs(np.diff(window.spans)[:, 0]) / plane.stretch(plane.anchor) @ np.abs(plane.directions)
        units = np.where(units > 0, np.maximum(units, 1e-2 * np.abs(plane.anchor)), np.abs(plane.anchor))
        self.judge = Judge(plane.problem, spec, np.where(units > 0, units, 1.0), plane.anchor)
        heights = np.abs(
            plane.problem.objective.shown(plane.lift(window.grid(3)))
            - plane.problem.objective.shown(plane.anchor)
        )
        self.depth = float(min(heights[heights > 0], default=0.0))

    def run(self, coarse_first: bool) -> Iterator[float]:
        problem = self.plane.problem
        method = choose(self.spec.method, problem.objective)
        order = np.arange(len(self.done))
        largest = int(np.clip(BATCH_WORK // problem.objective.cost, 1, batch_size(problem.objective)))
        batch = largest
        if coarse_first:
            order = np.argsort(-sum(nearest == order for nearest in self._lattices()), kind="stable")
            walled = problem.geometry.constraints is not None
            batch = min(FIRST_WALLED_BATCH if walled else FIRST_BATCH, max(1, largest // 48))
        first, trials = 0, USERS_TRIALS if problem.objective.tariff else np.inf
        while first < len(order):
            pixels = order[first : first + batch]
            allowed = pixels[self.plane.allowed(self.coordinates[pixels])]
            if len(allowed):
                starts = self.plane.lift(self.coordinates[allowed])
                ends = solve(
                    problem.objective,
                    method,
                    starts,
                    limit=self.spec.max_iter,
                    trials=trials,
                    tol=self.spec.tol,
                )
                self.ends[allowed], self.iterations[allowed] = ends.point, ends.iterations
                self.groups[allowed] = self.judge.groups(starts, ends)
            self.done[pixels] = True
            first += len(pixels)
            batch = min(3 * first, largest)
            yield first / len(order)

    def picture(self, progress: float) -> Basins:
        """Each pixel that has no run yet shows that of its neighbour on the finest lattice that has."""
        source: Index | slice = slice(None)
        if progress < 1:
            source = np.zeros(len(self.done), np.intp)
            for nearest in self._lattices():
                source = np.where(self.done[nearest], nearest, source)
        groups, ends = self.groups[source], self.ends[source]
        verdicts = {
            group: self.judge.verdict(group) for group in np.flatnonzero(np.bincount(groups + 1)[1:]).tolist()
        }

        def having(verdict: Verdict) -> Mask:
            return np.isin(groups, [group for group in verdicts if verdicts[group] == verdict])

        converged, which = having("converged"), np.full(len(groups), -2)
        problem = self.plane.problem
        points, which[converged] = optima(
            problem, ends[converged], self.judge.units, self.depth, NAMED_OPTIMA
        )
        entries: list[tuple[Kind, str, Mask, Array | None]] = [
            *(
                ("optimum", self._label(point, len(points)), which == rank, point)
                for rank, point in enumerate(points)
            ),
            ("optimum", f"Another {goal(problem)}", which == -1, None),
            *(
                (kind, label.format(goal=goal(problem)), having(verdict), None)
                for verdict, (kind, label) in OTHER_ENDS.items()
            ),
        ]
        outcome, legend = np.full(len(groups), -1), list[Basin]()
        for kind, label, members, point in entries:
            if members.any():
                outcome[members] = len(legend)
                objective = None if point is None else float(problem.objective.shown(point))
                legend.append(
                    Basin(kind, label, float(members.sum() / (groups >= 0).sum()), point, objective)
                )
        return Basins(
            *self.window.ticks(self.size),
            outcome.reshape(self.shape),
            self.iterations[source].reshape(self.shape),
            ends.reshape(*self.shape, -1),
            converged.reshape(self.shape),
            tuple(legend),
            progress,
        )

    def _lattices(self) -> Iterator[Index]:
        """For ever finer lattices, the pixel on each that stands for every pixel."""
        for power in reversed(range(self.size.bit_length())):
            line = np.arange(self.size) >> power << power
            yield line if len(self.shape) == 1 else (self.size * line[:, None] + line).ravel()

    def _label(self, point: Array, count: int) -> str:
        problem, axes = self.plane.problem, self.plane.axes
        kind = goal(problem).capitalize()
        many_fits = count > PLACED_OPTIMA and problem.rows is not None
        if axes is None or problem.geometry.dimension > 2 or many_fits:
            return f"{kind} with {problem.objective.name} {figure(float(problem.objective.shown(point)), 6)}"
        shown = np.where(np.abs(point) < 1e-6 * self.judge.units, 0.0, point)
        return f"{kind} at " + ", ".join(f"{problem.names[axis]} = {shown[axis]:.4g}" for axis in axes)
