"""Sorts the ends of many runs into verdicts, and into distinct optima.

Diagnosing every run would cost far more than making it. So runs are grouped by cheap signs of how they ended,
and each group gets the verdict that the full diagnosis gives to a few of its members.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...core.findings import Finding, Verdict
from ...core.spec import Spec
from ...diagnosis import Case, judge, symptom
from ...numerics.arrays import Array, Index, Mask, take
from ...optimize.loop import Ends
from ...optimize.methods import Status
from ...probes import Kind, Probes, stationarity
from ...probes.tolerances import MATTERS
from ...problem import Problem
from ...run import Run, finish_together

VOTERS = (0.5, 0.15, 0.85)  # Where in a group its diagnosed members are. The first speaks alone
RARE = 0.05  # for a group of one clear shape, or with less than this share of a batch.
PROBE = 1e-3  # These three are shares of each parameter's unit.
SAME = 1e-7
FAR = 30.0
JOURNEYS = 16
NAMED_OPTIMA = 8
SHAPES = len(Kind)
BREAKDOWNS = (Status.UNDEFINED, Status.NO_STEP, Status.CYCLED)


class Judge:
    def __init__(self, problem: Problem, spec: Spec, units: Array, reference: Array) -> None:
        self.problem, self.spec, self.units = problem, spec, units
        with np.errstate(all="ignore"):
            self.reference = Probes(problem).stationarity(reference, reference)
        self._votes: dict[int, list[Verdict]] = {}

    def having(self, verdict: Verdict, groups: Index) -> Mask:
        return np.isin(groups, [group for group in self._votes if self._verdict(group) == verdict])

    def _verdict(self, group: int) -> Verdict:
        verdict = Counter(self._votes[group]).most_common(1)[0][0]
        # With only one valley, a better point close by proves that a run fell short.
        disproved = self.problem.objective.convex and group // JOURNEYS % SHAPES in (Kind.SLOPE, Kind.SADDLE)
        return "stalled" if disproved and verdict == "converged" else verdict

    def groups(self, starts: Array, ends: Ends) -> Index:
        """A code for each run, to pass to `having`."""
        groups: Index = ends.status.astype(np.intp) * SHAPES + Kind.SLOPE
        with np.errstate(all="ignore"):
            rested = np.flatnonzero(np.isin(ends.status, (Status.SETTLED, Status.STUCK, Status.LIMIT)))
            first, inverse = distinct(ends.point[rested], self.units)
            groups[rested] += self._kinds(ends.point[rested[first]])[inverse] - Kind.SLOPE
            unclear = np.flatnonzero(np.isin(groups % SHAPES, (Kind.FLAT, Kind.SLOPE)))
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
            mixed = common and group // JOURNEYS % SHAPES in (Kind.FLAT, Kind.SLOPE)
            for share in () if _agreed(votes) else VOTERS[len(votes) : None if mixed else 1]:
                yield group, members[int(share * len(members))]

    def _journeys(self, starts: Array, ends: Ends) -> Index:
        """Four bits: whether a run never moved, went far, did as well as the reference, and gained at all."""
        signs = (
            ends.iterations == 0,
            (np.abs(ends.point - starts) > FAR * self.units).any(axis=1),
            ends.value <= self.reference.value + MATTERS * abs(self.reference.value),
            ends.value < self.problem.objective.value(starts),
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
        goal = self.reference.sample if self.reference.kind == Kind.OPTIMUM else None
        case = Case(self.problem, run.history, self.spec.seed, goal)
        with np.errstate(all="ignore"):
            # Most of a diagnosis is the search for a cause, and for the optimum that the run missed.
            plain = case.here.kind not in (Kind.OPTIMUM, Kind.FLAT) and not case.on_course
            plain |= case.here.kind == Kind.SLOPE and run.status == Status.LIMIT
            plain &= goal is not None or run.status in BREAKDOWNS
            plain = plain and not isinstance(case.probes.examine(run.end), Finding)
            verdict = (symptom if plain else judge)(case)[1].verdict
        return "converged" if verdict == "local-optimum" else verdict

    def _kinds(self, points: Array) -> Index:
        objective = self.problem.objective
        certifies = None if "derivatives" in objective.offers else self.problem.checks.certifies
        return stationarity(objective, points, certifies).kind if len(points) else np.empty(0, np.intp)


def _agreed(votes: list[Verdict]) -> bool:
    return len(votes) > 1 and votes[0] == votes[1]


def distinct(points: Array, units: Array) -> tuple[Index, Index]:
    """One row for each place that the points occupy, and for each point its place."""
    cells = np.round(points / (SAME * units)) @ np.sqrt(np.arange(len(units)) + np.pi)
    places, inverse = np.unique(cells, return_inverse=True)
    rows = np.empty(len(places), np.intp)
    rows[inverse] = np.arange(len(points))
    return rows, inverse


def optima(problem: Problem, points: Array, units: Array, depth: float) -> tuple[list[Array], Index]:
    """The best optimum and the most visited, best first, and which each point is; -1 for any further ones.

    Two points are one optimum if they are close or equally good, and no hill lies between them.
    `depth` is how far a typical start lies above its end.
    """
    if not len(points):
        return [], np.empty(0, np.intp)
    with np.errstate(all="ignore"):
        rows, inverse = distinct(points, units)
        places = problem.starts(problem.objective, problem.objective.fixed).canonical(points[rows])
        visits = np.bincount(inverse)
        values = problem.objective.value(places)
        owners, found = np.full(len(rows), -1), list[int]()
        while len(found) < NAMED_OPTIMA and len(left := np.flatnonzero(owners < 0)):
            leader = left[visits[left].argmax() if found else values.argmin()]
            slack = 1e-8 * (abs(values[leader]) + depth)
            near = (np.abs(places[left] - places[leader]) <= PROBE * units).all(axis=1)
            level = np.abs(values[left] - values[leader]) <= slack
            owners[left[near & level]] = owners[leader] = len(found)
            if len(doubt := left[near ^ level]):
                between = problem.geometry.retract(places[doubt] + 0.382 * (places[leader] - places[doubt]))
                rim = np.maximum(values[doubt], values[leader]) + slack
                owners[doubt[problem.objective.value(between) <= rim]] = len(found)
            found.append(int(leader))
    # Equally good optima go by position, so that they keep their colours as the map sharpens.
    grain = 1e-6 * (np.abs(values[found]).max(initial=0.0) + depth) or 1.0
    keys = np.column_stack([(values[found] - values[found][:1]) / grain, places[found] / (PROBE * units)])
    order = np.lexsort(np.round(keys).T[::-1])
    return [places[found[rank]] for rank in order], np.append(np.argsort(order), -1)[owners][inverse]
