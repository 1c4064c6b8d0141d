"""Sorts the ends of many runs into verdicts, and into distinct optima.

Diagnosing every run would cost far more than making it. So runs are grouped by cheap signs of how they ended,
and each group gets the verdict that the full diagnosis gives to a few of its members.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from ..arrays import Array, Index, Mask
from ..diagnosis import diagnose
from ..errors import InputError
from ..findings import Verdict
from ..loop import Ends, Status
from ..problem import Problem
from ..run import Run
from ..spec import Spec
from ..spectrum import Spectrum, natural_scale

VOTES = 3
PROBE = 1e-3  # These three are shares of each parameter's unit.
SAME = 1e-7
FAR = 30.0
BOWL, FLAT, SLOPE, RIDGE = range(4)


class Judge:
    def __init__(self, problem: Problem, spec: Spec, units: Array, reference: Array) -> None:
        self.problem, self.spec, self.units = problem, spec, units
        self.reference = float(problem.sign * problem.objective(reference))
        self._votes: dict[int, list[Verdict]] = {}

    def verdict(self, group: int) -> Verdict:
        return Counter(self._votes[group]).most_common(1)[0][0]

    def groups(self, starts: Array, ends: Ends) -> Index:
        """A code for each run, to pass to `verdict`."""
        shape = np.full(len(starts), SLOPE)
        with np.errstate(all="ignore"):
            rested = np.flatnonzero(np.isin(ends.status, (Status.SETTLED, Status.STUCK, Status.LIMIT)))
            first, inverse = distinct(ends.point[rested], self.units)
            shape[rested] = self._shapes(ends.point[rested[first]])[inverse]
            signs = (
                ends.iterations == 0,
                (np.abs(ends.point - starts) > FAR * self.units).any(axis=1),
                ends.value <= self.reference + 1e-6 * abs(self.reference),
                self._worse(starts, ends, shape != BOWL),
            )
        groups: Index = ends.status.astype(np.intp) * 4 + shape
        for sign in signs:
            groups = 2 * groups + (sign & (shape != BOWL))
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            votes, members = self._votes.setdefault(group, []), np.flatnonzero(groups == group)
            wanted = min(VOTES - len(votes), len(members))
            if votes[:1] in (["converged"], ["undefined"]):
                continue
            for member in members[(2 * np.arange(wanted) + 1) * len(members) // max(2 * wanted, 1)]:
                votes.append(self._diagnosed(starts[member]))
        return groups

    def _worse(self, starts: Array, ends: Ends, wanted: Mask) -> Mask:
        worse = np.zeros(len(starts), bool)
        if wanted.any():
            worse[wanted] = ~(ends.value[wanted] < self.problem.value(starts[wanted]))
        return worse

    def _diagnosed(self, start: Array) -> Verdict:
        named = zip(self.problem.names, start.tolist(), strict=True)
        spec = replace(self.spec, start={name: value for name, value in named if name not in self.spec.fix})
        try:
            verdict = diagnose(Run(self.problem, spec).finish()).verdict
        except InputError:  # The model refuses this start.
            return "undefined"
        return "converged" if verdict == "local-optimum" else verdict

    def _shapes(self, points: Array) -> Index:
        """What a short way to either side, along each axis of the curvature, shows of each point."""
        problem, geometry = self.problem, self.problem.geometry
        shapes = np.full(len(points), BOWL)
        if not len(points) or not geometry.dimension:
            return shapes
        axes = np.eye(geometry.dimension)[None]
        if problem.differentiable:
            local = problem.local(points, "exact")
            axes = Spectrum.of(local, natural_scale(local)).axes
        value = problem.value(points)
        rounding = 1e-13 * (np.abs(value) + problem.cancelled)
        for move in np.moveaxis(geometry.frame(points) @ axes, -1, 0):
            step = PROBE * move / np.abs(move / self.units).max(axis=1, keepdims=True)
            probes = (geometry.feasible(points + step), geometry.feasible(points - step))
            rises = np.array([problem.value(probe) for probe in probes]) - value
            falls = (rises < -rounding).sum(axis=0)
            level = ~(rises > rounding).any(axis=0)
            shapes = np.maximum(
                shapes, np.select([falls == 2, falls == 1, level], [RIDGE, SLOPE, FLAT], BOWL)
            )
        return shapes


def distinct(points: Array, units: Array) -> tuple[Index, Index]:
    """One row for each place that the points occupy, and for each point its place."""
    cells = np.round(points / (SAME * units)) @ np.sqrt(np.arange(len(units)) + np.pi)
    places, inverse = np.unique(cells, return_inverse=True)
    rows = np.empty(len(places), np.intp)
    rows[inverse] = np.arange(len(points))
    return rows, inverse


def optima(
    problem: Problem, points: Array, units: Array, depth: float, most: int
) -> tuple[list[Array], Index]:
    """The best optimum and the most visited, best first, and which each point is; -1 for any further ones.

    Two points are one optimum if they are equally good and no hill lies between them.
    `depth` is how far a typical start lies above its end.
    """
    with np.errstate(all="ignore"):
        rows, inverse = distinct(points, units)
        places, visits = problem.canonical(points[rows]), np.bincount(inverse)
        values = problem.value(places) if len(rows) else np.empty(0)
        owners, found = np.full(len(rows), -1), list[int]()
        while len(found) < most and len(left := np.flatnonzero(owners < 0)):
            leader = left[visits[left].argmax() if found else values.argmin()]
            slack = 1e-8 * (abs(values[leader]) + depth)
            equal = left[np.abs(values[left] - values[leader]) <= slack]
            if not problem.symmetric:
                between = problem.geometry.retract(places[equal] + 0.382 * (places[leader] - places[equal]))
                equal = equal[problem.value(between) <= values[leader] + 2 * slack]
            owners[equal] = owners[leader] = len(found)
            found.append(int(leader))
    # Equally good optima go by position, so that they keep their colours as the map sharpens.
    level = 1e-6 * (np.abs(values[found]).max(initial=0.0) + depth) or 1.0
    keys = np.column_stack([(values[found] - values[found][:1]) / level, places[found] / (PROBE * units)])
    order = np.lexsort(np.round(keys).T[::-1])
    return [places[found[rank]] for rank in order], np.append(np.argsort(order), -1)[owners][inverse]
