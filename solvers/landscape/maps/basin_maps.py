"""Where a method ends from every start in a window."""

from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic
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
from .surfaces import INTERVAL, Post

Kind = Literal["optimum", "cycling", "diverging", "stalled", "undefined", "wrong-extremum", "unfinished"]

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


@dataclass(frozen=True)
class Basins:
    """Every stage has the full size. Arrays are [iy, ix], or [ix] on a line."""

    window: Window
    outcome: Index  # Positions in `legend`; -1 where the constraints allow no start.
    iterations: Index
    ends: Array  # [iy, ix, parameter]
    converged: Mask  # At a checked optimum, be it only a local one.
    legend: tuple[Basin, ...]  # Optima first, best first; then the failures that occur.

    @property
    def arrived(self) -> Mask:
        """The starts that reach an optimum, or a ridge of them."""
        optimal = [index for index, basin in enumerate(self.legend) if basin.kind == "optimum"]
        return np.isin(self.outcome, optimal)


def basin_map(
    plane: Plane, window: Window, size: int, spec: Spec, post: Post[Basins] | None = None
) -> Basins:
    """For the method, tolerance and limit of `spec`. `post` gets ever sharper maps, a few a second."""
    survey, due = _Survey(plane.held, window, size, spec), 0.0
    for pixels in survey.batches(coarse_first=post is not None):
        if post and survey.done.any() and monotonic() > due:
            post(survey.picture(), float(survey.done.mean()))
            due = monotonic() + INTERVAL
        survey.run(pixels)
    return survey.picture()


class _Survey:
    """The runs made so far, one for each pixel, in flat arrays."""

    def __init__(self, plane: Plane, window: Window, size: int, spec: Spec) -> None:
        self.plane, self.window, self.spec, self.size = plane, window, spec, size
        self.shape = (size,) * len(plane.labels)
        self.coordinates = window.grid(size).reshape(-1, len(self.shape))
        count = len(self.coordinates)
        self.done, self.groups = np.zeros(count, bool), np.full(count, -1)
        self.ends, self.iterations = np.full((count, len(plane.anchor)), np.nan), np.zeros(count, np.intp)
        units = np.abs(window.widths) / plane.stretch(plane.anchor) @ np.abs(plane.directions)
        units = np.where(units > 0, np.maximum(units, 1e-2 * np.abs(plane.anchor)), np.abs(plane.anchor))
        self.judge = Judge(plane.problem, spec, np.where(units > 0, units, 1.0), plane.anchor)
        shown = plane.problem.objective.shown
        heights = np.abs(shown(plane.lift(window.grid(3))) - shown(plane.anchor))
        self.depth = float(min(heights[heights > 0], default=0.0))

    def batches(self, coarse_first: bool) -> Iterator[Index]:
        """Of pixels. With `coarse_first` they start small, and are spread evenly over the window."""
        objective, order, first = self.plane.problem.objective, np.arange(len(self.done)), 0
        count = largest = int(np.clip(BATCH_WORK // objective.cost, 1, batch_size(objective)))
        if coarse_first:
            order = np.argsort(-sum(nearest == order for nearest in self._lattices()), kind="stable")
            walled = objective.geometry.constraints is not None
            count = min(FIRST_WALLED_BATCH if walled else FIRST_BATCH, max(1, largest // 48))
        while first < len(order):
            yield order[first : first + count]
            first += count
            count = min(3 * first, largest)

    def run(self, pixels: Index) -> None:
        objective, spec = self.plane.problem.objective, self.spec
        if len(allowed := pixels[self.plane.allowed(self.coordinates[pixels])]):
            starts, method = self.plane.lift(self.coordinates[allowed]), choose(spec.method, objective)
            trials = USERS_TRIALS if objective.tariff else np.inf
            ends = solve(objective, method, starts, limit=spec.max_iter, trials=trials, tol=spec.tol)
            self.ends[allowed], self.iterations[allowed] = ends.point, ends.iterations
            self.groups[allowed] = self.judge.groups(starts, ends)
        self.done[pixels] = True

    def picture(self) -> Basins:
        """Each pixel that has no run yet shows that of its neighbour on the finest lattice that has."""
        source, problem = np.arange(len(self.done)).reshape(self.shape), self.plane.problem
        for nearest in () if self.done.all() else self._lattices():
            source.flat = np.where(self.done[nearest], nearest, source.flat)
        groups, ends = self.groups[source], self.ends.take(source, axis=0)
        converged, which = self.judge.having("converged", groups), np.full(self.shape, -2)
        points, which[converged] = optima(problem, ends[converged], self.judge.units, self.depth)
        outcome, legend = np.full(self.shape, -1), list[Basin]()

        def enter(members: Mask, kind: Kind, label: str, point: Array | None = None) -> None:
            if members.any():
                outcome[members] = len(legend)
                legend.append(Basin(kind, label, float(members.sum() / (groups >= 0).sum()), point))

        for rank, point in enumerate(points):
            enter(which == rank, "optimum", self._label(point, len(points)), point)
        enter(which == -1, "optimum", f"Another {goal(problem)}")
        for verdict, (kind, label) in OTHER_ENDS.items():
            enter(self.judge.having(verdict, groups), kind, label.format(goal=goal(problem)))
        return Basins(self.window, outcome, self.iterations[source], ends, converged, tuple(legend))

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
