"""Sorts the ends of many runs into verdicts, and into distinct optima.

Diagnosing every run would cost far more than making it. So runs are grouped by cheap signs of how they ended,
and each group gets the verdict that the full diagnosis gives to a few of its members.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..core.findings import Finding, Verdict
from ..core.spec import Spec
from ..diagnosis.symptoms import symptom
from ..diagnosis.verdict import judge
from ..numerics.arrays import Array, Index, dot, take
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.loop import Ends, Status
from ..probes.stationarity import LEVEL, inspect
from ..problem import Problem
from ..rounding import rounding
from ..run import Run, finish_together

VOTERS = (0.5, 0.15, 0.85)  # Where in a group its diagnosed members are. The first speaks alone
RARE = 0.05  # for a group of one clear shape, or with less than this share of a batch.
PROBE = 1e-3  # These three are shares of each parameter's unit.
SAME = 1e-7
FAR = 30.0
JOURNEYS = 16
SHAPES = 5
BOWL, NEARLY, FLAT, SLOPE, CREST = range(SHAPES)  # NEARLY: in a bowl, but a Newton step would still gain.
BREAKDOWNS = (Status.UNDEFINED, Status.NO_STEP, Status.CYCLED)


class Judge:
    def __init__(self, problem: Problem, spec: Spec, units: Array, reference: Array) -> None:
        self.problem, self.spec, self.units = problem, spec, units
        self.reference = inspect(problem, reference)
        self._votes: dict[int, list[Verdict]] = {}

    def verdict(self, group: int) -> Verdict:
        verdict = Counter(self._votes[group]).most_common(1)[0][0]
        # With only one valley, a better point close by proves that a run fell short.
        disproved = self.problem.convex and group // JOURNEYS % SHAPES in (SLOPE, CREST)
        return "stalled" if disproved and verdict == "converged" else verdict

    def groups(self, starts: Array, ends: Ends) -> Index:
        """A code for each run, to pass to `verdict`."""
        groups: Index = ends.status.astype(np.intp) * SHAPES + SLOPE
        with np.errstate(all="ignore"):
            rested = np.flatnonzero(np.isin(ends.status, (Status.SETTLED, Status.STUCK, Status.LIMIT)))
            first, inverse = distinct(ends.point[rested], self.units)
            groups[rested] += self._shapes(ends.point[rested[first]])[inverse] - SLOPE
            unclear = np.flatnonzero(np.isin(groups % SHAPES, (FLAT, SLOPE)))
            groups *= JOURNEYS
            if len(unclear):
                groups[unclear] += self._journeys(starts[unclear], take(ends, unclear))
        voters = [(group, self._run(starts[member])) for group, member in self._voters(groups)]
        if runs := [run for _, run in voters if run]:
            finish_together(runs)
        for group, run in voters:
            if not _agreed(votes := self._votes[group]):
                votes.append(self._diagnosed(run) if run else "undefined")
        return groups

    def _voters(self, groups: Index) -> Iterator[tuple[int, int]]:
        """Each group that lacks votes, with a member to diagnose."""
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            votes, members = self._votes.setdefault(group, []), np.flatnonzero(groups == group)
            common = len(members) >= max(len(VOTERS), RARE * len(groups))
            mixed = common and group // JOURNEYS % SHAPES in (FLAT, SLOPE)
            for share in () if _agreed(votes) else VOTERS[len(votes) : None if mixed else 1]:
                yield group, members[int(share * len(members))]

    def _journeys(self, starts: Array, ends: Ends) -> Index:
        """Four bits: whether a run never moved, went far, did as well as the reference, and gained at all."""
        signs = (
            ends.iterations == 0,
            (np.abs(ends.point - starts) > FAR * self.units).any(axis=1),
            ends.value <= self.reference.value + 1e-6 * abs(self.reference.value),
            ends.value < self.problem.value(starts),
        )
        bits: Index = np.column_stack(signs) @ np.array([8, 4, 2, 1])
        return bits

    def _run(self, start: Array) -> Run | None:
        """None if the model refuses this start."""
        named = zip(self.problem.names, start.tolist(), strict=True)
        spec = replace(self.spec, start={name: value for name, value in named if name not in self.spec.fix})
        try:
            return Run(self.problem, spec)
        except InputError:
            return None

    def _diagnosed(self, run: Run) -> Verdict:
        problem = self.problem
        with np.errstate(all="ignore"):
            place = inspect(problem, run.end, run.start)
            # Most of a diagnosis is the search for a cause, and for the optimum that the run missed.
            goal = self.reference if self.reference.kind == "optimum" else None
            plain = place.kind not in ("optimum", "flat") and (goal is not None or run.status in BREAKDOWNS)
            plain = plain and not isinstance(problem.examined(run.end), Finding)
            verdict = (symptom(run, place, goal) if plain else judge(run, place)).verdict
        return "converged" if verdict == "local-optimum" else verdict

    def _shapes(self, points: Array) -> Index:
        """What a short way to either side, along each axis of the curvature, shows of each point."""
        problem, geometry = self.problem, self.problem.geometry
        shapes = np.full(len(points), BOWL)
        if not len(points) or not geometry.dimension:
            return shapes
        value, axes = problem.value(points), np.eye(geometry.dimension)[None]
        noise = 1e-13 * (np.abs(value) + problem.cancelled)
        if problem.differentiable:
            local = problem.local(points, "exact")
            model = Spectrum.of(local, natural_scale(local))
            axes, gain = model.axes, dot(model.slopes, model.slopes / np.abs(model.values)) / 2
            noisy = rounding(local, geometry.magnitude(points), problem.cancelled).noise
            shapes[gain > LEVEL * noisy] = NEARLY
        for move in np.moveaxis(geometry.frame(points) @ axes, -1, 0):
            step = PROBE * move / np.abs(move / self.units).max(axis=1, keepdims=True)
            probes = (geometry.feasible(points + step), geometry.feasible(points - step))
            rises = np.array([problem.value(probe) for probe in probes]) - value
            falls, level = (rises < -noise).sum(axis=0), ~(rises > noise).any(axis=0)
            shapes = np.maximum(
                shapes, np.select([falls == 2, falls == 1, level], [CREST, SLOPE, FLAT], BOWL)
            )
        return shapes


def _agreed(votes: list[Verdict]) -> bool:
    return len(votes) > 1 and votes[0] == votes[1]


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

    Two points are one optimum if they are close or equally good, and no hill lies between them.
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
            near = (np.abs(places[left] - places[leader]) <= PROBE * units).all(axis=1)
            level = np.abs(values[left] - values[leader]) <= slack
            same = level & problem.symmetric
            doubt = left[(near | level) & ~same]
            if len(doubt):
                between = problem.geometry.retract(places[doubt] + 0.382 * (places[leader] - places[doubt]))
                doubt = doubt[problem.value(between) <= np.maximum(values[doubt], values[leader]) + slack]
            equal = np.concatenate([left[same], doubt])
            owners[equal] = owners[leader] = len(found)
            found.append(int(leader))
    # Equally good optima go by position, so that they keep their colours as the map sharpens.
    grain = 1e-6 * (np.abs(values[found]).max(initial=0.0) + depth) or 1.0
    keys = np.column_stack([(values[found] - values[found][:1]) / grain, places[found] / (PROBE * units)])
    order = np.lexsort(np.round(keys).T[::-1])
    return [places[found[rank]] for rank in order], np.append(np.argsort(order), -1)[owners][inverse]
