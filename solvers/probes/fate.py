"""Where a descent has ended: at an optimum, on a ridge, or on the road to a limit.

Most end in a bowl. For any other, the profile of each doubtful parameter decides. If it rises on both sides
the parameter is at its best, if it is level the parameter is on a ridge, and if it never rises towards one
limit but does on the way back, the parameter runs away. Kinks and the domain's edges need no other rule.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.findings import Fate, Optimum, Ridge, Runaway
from ..core.parameters import extent
from ..numerics.arrays import Array, scattered, take
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.loop import iterate
from ..optimize.methods import METHODS, own_curvature
from ..problem import LARGE, Objective, Problem
from .profile import Profile
from .sides import NEAR_EDGE, OUTWARD, Side, both_sides, to_edge
from .stationarity import Kind, Stationarity, stationarity
from .tolerances import DIGITS, LEVEL, MATTERS, OVERFLOWING, PLAINLY, REAL, VANISHING, Sample, affordable

SUSPECTS = 8  # Parameters that are profiled: those that the curvature pins down least.
FEW_SUSPECTS = 2  # Where one refit could use up the budget of a whole experiment.
ITERATIONS = 60  # For each refit.
SIMPLEX_MOVES = 120  # For each parameter, in a search without derivatives.
RETREAT = 1 / np.array([1.3, 2, 4, 10, 2 * OUTWARD[-1], 300, 1e4])
DEEP_RETREAT = np.array([1e-6, 1e-8])  # For as long as the error is still too large.
RUNGS = 4.0 ** np.arange(-20, 4)  # Shares of the point's size, at which a fall is looked for.
WIDE = 0.25  # Data that let a parameter move by this share of its size at no cost do not determine it.
SINGULAR = {"exact": 1e-9, "expected": 1e-20}  # The share of the largest curvature that counts as none.


class Landing(NamedTuple):
    best: Sample  # The lowest point seen on the way to the verdict.
    fate: Fate | None  # None if it is just a point along the way.

    @property
    def attained(self) -> bool:
        return self.fate is not None and self.fate.verdict != "no-optimum"


def landing(problem: Problem, here: Stationarity, start: Array) -> Landing:
    """`start` is where the descent began, which tells what is large or small for each parameter."""
    objective = problem.objective
    if objective.degenerate(here.point[None])[0]:  # Not even a bowl means anything there.
        return Landing(here.sample, problem.checks.interpret(here.point, start, False))
    if here.kind == Kind.OPTIMUM:  # What the last step would still gain is no other optimum's advantage.
        return Landing(here.sample._replace(error=here.error + np.nan_to_num(here.gain)), Optimum())
    if here.kind == Kind.SADDLE or not np.isfinite(here.value):
        return Landing(here.sample, None)
    if objective.convex and problem.checks.certifies(here.point):  # Its optimum would have been recognised.
        return Landing(here.sample, None)
    found = _Survey(problem, here, start).landing()
    if isinstance(found.fate, Runaway):
        # From far up a slope, the fall may be the other parameters' doing. So look again from its bottom.
        if not found.fate.unbounded and found.best.beats(here.sample, PLAINLY):
            bottom = take(stationarity(objective, found.best.point[None]), 0)
            if bottom.kind == Kind.OPTIMUM or _Survey(problem, bottom, start).landing().attained:
                return found._replace(fate=None)
        hidden = not found.fate.unbounded and here.sample.swamped(0.0)
    else:
        hidden = here.sample.swamped(np.fmax.reduce(_at_start(objective, start)) - here.value)
    doubtful = hidden or not found.fate or (here.kind == Kind.UNDEFINED and isinstance(found.fate, Ridge))
    retraceable = objective.geometry.flat and not _unwieldy(objective)
    if doubtful and retraceable and (fate := _retraced(problem, here, start, found.fate)):
        return Landing(found.best, fate)
    return found._replace(fate=None) if hidden and found.attained else found


def _at_start(objective: Objective, start: Array) -> Array:
    """Values from which to measure a descent. A start may be the answer itself, so one is beside it."""
    beside = objective.geometry.feasible(start + extent(start) * scattered(len(start))[None] / REAL)
    return objective.value(np.vstack([start, beside]))


def _unwieldy(objective: Objective) -> bool:
    """Whether it has too many parameters for profiles that may well show nothing."""
    return len(objective.names) > SUSPECTS and not (objective.smooth and affordable(objective) > LEVEL)


def _retraced(problem: Problem, here: Stationarity, start: Array, seen: Fate | None) -> Runaway | None:
    """Far out, overflow or cancellation can hide a runaway, or its pace. So look from further back."""
    objective, limits = problem.objective, seen.limits if isinstance(seen, Runaway) else {}
    travelled = np.abs(here.point) / np.minimum(extent(start), OVERFLOWING) * ~objective.geometry.held
    if here.kind == Kind.UNDEFINED:  # The derivatives overflow, so a start here would be far out too.
        loose = list(seen.culprits) if isinstance(seen, Ridge) else ~objective.geometry.held
        travelled[loose] = np.maximum(travelled, np.abs(here.point))[loose]
    travelled[[index for index, limit in limits.items() if limit == 0 or np.isinf(limit)]] = np.inf
    if not travelled.max() > 2 * OUTWARD[-1]:
        return None
    index = int(travelled.argmax())
    place, shares = here.point[index], RETREAT[travelled[index] * RETREAT > 1]
    if abs(place) > OVERFLOWING:
        shares = abs(place) ** -np.geomspace(PLAINLY, 0.75, 2 * len(RETREAT))
    profile = Profile(objective, [index], here.point, ITERATIONS)
    power = -1 if limits.get(index) == 0 else 1
    *_, back = (profile.at(place * share**power) for share in shares)
    for share in DEEP_RETREAT if index in limits and abs(place) < OVERFLOWING else ():
        back = profile.at(place * share**power) if back.swamped(0.0) else back
    if not back.value > here.value - REAL * here.error:
        return None
    fate = _Survey(problem, take(stationarity(objective, back.point[None]), 0), start).landing().fate
    return fate if isinstance(fate, Runaway) and index in fate.limits else None


class _Survey:
    def __init__(self, problem: Problem, here: Stationarity, start: Array) -> None:
        self.problem, self.objective, self.here, self.start = problem, problem.objective, here, start
        self.point, self.sizes = here.point, np.maximum(np.abs(here.point), extent(start))
        # At a level point, what the Newton step would still gain is no more telling than the error.
        self.sample = here.sample._replace(error=here.error + (here.gain if here.kind == Kind.FLAT else 0))
        self.blur = 0.0 if self.objective.smooth else self._shortfall()
        self.sample = self.sample._replace(error=self.sample.error + self.blur)

    def landing(self) -> Landing:
        objective, here = self.objective, self.sample
        level = self.here.kind == Kind.FLAT or (not objective.smooth and self._nearby is here)
        fate = self.problem.checks.interpret(self.point, self.start, level and not self._falls())
        if fate and not isinstance(fate, Ridge):  # A ridge may yet run along a bottomless pit.
            return Landing(here, fate)
        suspects = self._suspects() if objective.geometry.flat else []
        sliced = suspects if objective.geometry.simplex is None else []
        edges = [
            edge for index in sliced if (edge := to_edge(objective, self.point, index, self.sizes[index]))
        ]
        if found := self._unbounded([*edges, *(side for pair in self._sides(sliced, 0) for side in pair)]):
            return found
        if fate:
            return Landing(here, fate)
        if not objective.geometry.flat:
            return Landing(here, Optimum(probed=True) if level and not self._falls() else None)
        if not level and (
            _unwieldy(objective) or (not objective.smooth and self._nearby.beats(here, PLAINLY))
        ):
            return Landing(here if objective.smooth else self._nearby, None)  # It is too soon for profiles.

        profiles = self._sides(suspects, ITERATIONS)
        sides = [side for pair in profiles for side in pair]
        if found := self._unbounded(sides):
            return found
        lowest = min((side.lowest for side in (*sides, *edges)), key=lambda sample: sample.at_worst)
        movable = [outward.index for outward, _ in profiles if len(outward.samples) > 1]
        running = [side for pair in profiles if (side := self._running(*pair))]
        # A side that is merely level is a plateau, if the way down is elsewhere.
        if any(side.lowest.beats(here) or not lowest.beats(here, PLAINLY) for side in running):
            return Landing(lowest, self._runaway(running, movable))
        if lowest.beats(here._replace(error=here.error + self._drift * (self.here.kind != Kind.FLAT))):
            return Landing(lowest, None)
        if np.abs(self.point).max() > OVERFLOWING:
            return Landing(here, None)
        if not level and self._nearby is not here:
            return Landing(self._nearby, None)
        if self._falls():
            return Landing(here, None)
        on_edge = (*(side.index for side in edges if side.open), *self._on_zero_edge(suspects))
        return Landing(here, self._ridge(profiles) or Optimum(True, on_edge))

    def _suspects(self) -> list[int]:
        """Those beside an edge of the domain, then the loosest for their size."""
        objective, point = self.objective, self.point
        free = np.flatnonzero(~objective.geometry.held)
        if len(free) > SUSPECTS:
            local = objective.local(point[None], own_curvature(objective))
            model = Spectrum.of(local, natural_scale(local))
            axes = objective.geometry.frame_at(point) @ model.axes[0]
            spread = np.sqrt(axes**2 @ (1 / (np.abs(model.values[0]) + SINGULAR["expected"]))) / np.abs(point)
            spread[self._undefined_beside(NEAR_EDGE)] = np.inf
            most = SUSPECTS if affordable(objective) >= ITERATIONS else FEW_SUSPECTS
            free = free[np.argsort(-np.nan_to_num(spread[free]))[:most]]
        return sorted(free.tolist())

    def _undefined_beside(self, share: float) -> Array:
        nudges = np.diag(share * self.sizes)
        values = self.objective.value(self.point + np.concatenate([nudges, -nudges]))
        return np.flatnonzero(~np.isfinite(values).reshape(2, -1).all(axis=0))  # type: ignore[return-value]

    def _on_zero_edge(self, suspects: list[int]) -> list[int]:
        tiny = np.abs(self.point) <= DIGITS * self.sizes
        return [index for index in suspects if tiny[index] and index in self._undefined_beside(VANISHING)]

    def _sides(self, indices: list[int], iterations: int) -> list[tuple[Side, Side]]:
        profiles = [
            Profile(self.objective, [index], self.point, iterations, blur=self.blur) for index in indices
        ]
        # A slice holds the others exactly, so their last bits add nothing to its error.
        here = self.sample if iterations or not profiles else profiles[0].at(self.point[indices[0]])
        return [both_sides(profile, here, self.sizes[profile.held[0]]) for profile in profiles]

    def _unbounded(self, sides: list[Side]) -> Landing | None:
        endless = [
            side for side in sides if side.open and side.keeps_pace and not self.objective.bounded_below
        ]
        return Landing(endless[0].lowest, self._runaway(endless, [], True)) if endless else None

    def _running(self, outward: Side, inward: Side) -> Side | None:
        """The side on which a parameter can go ever further at no cost, although it cannot come back."""
        for ahead, behind in ((outward, inward), (inward, outward)):
            # A kink can end a level stretch abruptly, but only the approach to a limit ends it gradually.
            gradual = self.objective.smooth or behind.rise < MATTERS * abs(self.sample.value)
            falls = ahead.lowest.beats(self.sample)
            if ahead.open and (falls or (gradual and not behind.open)) and not self._reaches(ahead):
                return ahead
        return None

    def _reaches(self, side: Side) -> bool:
        """Whether the limit itself is as good as the way to it."""
        if not np.isfinite(side.limit):
            return False
        there = Profile(self.objective, [side.index], side.samples[-1].point, ITERATIONS).at(side.limit)
        if reached := np.isfinite(there.value) and not side.lowest.beats(there):
            side.samples.append(there)
        return bool(reached)

    def _runaway(self, sides: list[Side], movable: list[int], unbounded: bool = False) -> Runaway:
        limits = {side.index: side.limit for side in sides}
        leader = max(sides, key=lambda side: len(side.samples))
        if np.isinf(leader.limit) and len(leader.samples) > len(OUTWARD):
            # Others may follow only as its logarithm, too slowly for a walk of their own to keep up with.
            before, last = np.diff(
                [sample.point for sample in leader.samples[: len(OUTWARD) + 1][-3:]], axis=0
            )
            steady = (
                (last / before > 0.95)
                & (last / self.point > NEAR_EDGE)
                & np.isin(np.arange(len(last)), movable)
            )
            limits = {
                index: np.copysign(np.inf, last[index]) for index in np.flatnonzero(steady).tolist()
            } | limits
        return Runaway(dict(sorted(limits.items())), leader.samples[-1].point, unbounded)

    def _ridge(self, profiles: list[tuple[Side, Side]]) -> Ridge | None:
        """Along a ridge the curvature stays singular; beside a minimum such as x^4 it does not."""
        objective, loose, curvature = self.objective, {}, own_curvature(self.objective)
        for outward, inward in profiles:
            index = outward.index
            stops = [sample.point for sample in (*outward.samples, *inward.samples[:4])]
            furthest = max(stops, key=lambda stop: abs(stop[index] - self.point[index]))
            stretch = abs(furthest[index] - self.point[index]) / self.sizes[index]
            if objective.smooth and all(
                0 < side.rise < MATTERS * abs(self.sample.value) for side in (outward, inward)
            ):
                continue  # It rises gently on both sides, from a very flat bottom.
            if (wide := stretch > WIDE or (outward.open and inward.open)) or stretch > VANISHING:
                local = objective.local(furthest[None], curvature)
                scale = natural_scale(local)
                model = Spectrum.of(local, scale)
                flat = np.abs(model.values[0]) <= SINGULAR[curvature] * np.abs(model.values[0]).max()
                involved = (
                    np.abs(model.axes[0][:, flat] * scale[0][:, None]).max(axis=1, initial=0) > VANISHING
                )
                singular = (np.abs(objective.geometry.frame_at(furthest)) @ involved)[index]
                if singular or not objective.smooth or (wide and self._undetermined(outward, inward)):
                    loose[index] = furthest - self.point
        return Ridge(tuple(loose), next(iter(loose.values()))[:, None]) if loose else None

    def _undetermined(self, outward: Side, inward: Side) -> bool:
        """Of a parameter that can move widely. With no data to scale it, it must be free far past 1."""
        if self.problem.rows is not None or not (outward.open and inward.open):
            return self.problem.rows is not None
        index, last = outward.index, outward.samples[-1].point
        far = np.copysign(max(abs(last[index]), OUTWARD[-1]), outward.limit)
        return not self.sample.beats(Profile(self.objective, [index], last, ITERATIONS).at(far))

    def _falls(self) -> bool:
        """Whether, along some direction, the first real change in the objective is a fall."""
        geometry, here = self.objective.geometry, self.sample
        frame = geometry.frame_at(self.point).T[:SUSPECTS]
        directions = np.vstack(
            [np.nan_to_num(self.here.direction), frame, frame.sum(axis=0), frame[0] - frame[-1]]
        )
        directions = directions[directions.any(axis=1)]
        directions /= np.abs(directions / self.sizes).max(axis=1, keepdims=True)
        directions = np.concatenate([directions, -directions])
        unreal = LEVEL * here.error + REAL * self._drift * (self.here.kind != Kind.FLAT)
        # On a long table, the rungs are further apart, and a direction is dropped at its first real change.
        for rungs in [RUNGS] if self.objective.cost < LARGE else RUNGS[::2, None]:
            moves = (directions[:, None] * rungs[:, None]).reshape(-1, geometry.size)
            points = geometry.retract(self.point + moves)
            changes = np.where(geometry.contains(points), self.objective.value(points) - here.value, np.nan)
            real = ~(np.abs(changes := changes.reshape(-1, len(rungs))) <= unreal)
            if (real.any(axis=1) & (changes[np.arange(len(real)), real.argmax(axis=1)] < 0)).any():
                return True
            if not len(directions := directions[~real.any(axis=1)]):
                break
        return False

    def _shortfall(self) -> float:
        """By how much a run may stop short of a kink. It is never enough to hide another optimum."""
        depth = np.fmax.reduce(np.abs(_at_start(self.objective, self.start)))
        most = DIGITS * depth if self.problem.rows is None else MATTERS * abs(self.here.value)
        return float(np.fmin(self._drift, most))

    @cached_property
    def _nudges(self) -> Array:
        geometry = self.objective.geometry
        sizes = geometry.magnitude(
            np.where(np.abs(self.point) > VANISHING * self.sizes, self.point, self.sizes)[None]
        )
        return (
            np.random.default_rng(0).normal(size=(6, geometry.dimension))
            * sizes
            @ geometry.frame_at(self.point).T
        )

    @cached_property
    def _drift(self) -> float:
        """What the digits that no method can settle are worth."""
        values = self.objective.value(self.objective.geometry.feasible(self.point + DIGITS * self._nudges))
        drift = np.abs(values - self.sample.value).max(initial=0.0, where=np.isfinite(values))
        # The walls of a spike are so steep that they would excuse any gain.
        ends = np.append(_at_start(self.objective, self.start), self.sample.value)
        return float(np.fmin(drift, PLAINLY * np.fmax.reduce(np.abs(ends))))

    @cached_property
    def _nearby(self) -> Sample:
        """The best that a search without derivatives finds from close by; the point itself if no better."""
        objective, here = self.objective, self.sample
        starts = objective.geometry.feasible(np.vstack([self.point, self.point + PLAINLY * self._nudges]))
        stepper = METHODS["nelder-mead"].on(objective, objective.geometry, None)
        blurred = here._replace(error=here.error + self._drift)
        limit, found = min(SIMPLEX_MOVES * objective.geometry.dimension, affordable(objective)), here
        for _, state, _, _, trials in iterate(stepper, starts, limit):
            if state.value[row := state.value.argmin()] < found.value:
                found = Sample(state.point[row], state.value[row], here.error)
            if trials > REAL * len(self.point) and found.beats(blurred, PLAINLY):
                break  # A method can take it from here.
        found = found._replace(error=objective.error(found.point[None], np.array([found.value]))[0])
        return (
            found if found.beats(blurred, (DIGITS if self.problem.rows is None else MATTERS) / REAL) else here
        )
