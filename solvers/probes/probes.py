"""The experiments on one problem, each made once however many runs ask for it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..core.findings import Check, Finding, Optimum, Runaway
from ..core.parameters import extent
from ..numerics.arrays import Array, take
from ..optimize.loop import solve
from ..optimize.methods import Status, safe_method
from ..problem import Problem, Starts
from .fate import Landing, landing
from .multistart import ROWS, Found, by_continuation, contenders, differ, multistart, narrowed, on_all_rows
from .stationarity import Kind, Stationarity, in_bowl, stationarity
from .tolerances import MATTERS, NEAR_LIMIT, PLAINLY, REAL, VANISHING, Sample, affordable

RESTARTS = 4  # Of a descent, each from a lower point that the profiles found.
REMEMBERED = 512  # Outcomes, for each problem.


class Best(NamedTuple):
    landing: Landing
    origin: Array  # A start that leads there.
    excuse: str = ""  # Why better values elsewhere do not count.


_OUTCOMES = WeakKeyDictionary[Problem, dict[Hashable, Any]]()


def remembered[*Given, Outcome](
    experiment: Callable[[Probes, *Given], Outcome],
) -> Callable[[Probes, *Given], Outcome]:
    """Makes the experiment only once for each problem, seed and first argument."""

    def recalled(probes: Probes, *given: *Given) -> Outcome:
        first = next(iter(given), None)
        outcomes, key = _OUTCOMES.setdefault(probes.problem, {}), (experiment, probes.seed, _key(first))
        if key not in outcomes:
            if len(outcomes) > REMEMBERED:  # A new dictionary, since another thread may be reading this one.
                outcomes = _OUTCOMES[probes.problem] = {}
            outcomes[key] = experiment(probes, *given)
        outcome: Outcome = outcomes[key]
        return outcome

    return recalled


def _key(given: object) -> Hashable:
    if isinstance(given, tuple):
        return tuple(map(_key, given))
    return given.tobytes() if isinstance(given, np.ndarray | np.generic) else given


class Probes:
    """Callers silence numpy's warnings. `start` always tells what is large or small for each parameter."""

    def __init__(self, problem: Problem, seed: int = 0) -> None:
        self.problem, self.objective, self.seed = problem, problem.objective, seed
        self.matters = 0.0 if problem.rows is None else MATTERS  # A plain function has no natural zero.

    @remembered
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self.problem.checks.examine(point)

    def stationarity(self, point: Array, start: Array) -> Stationarity:
        """Floating point has no end of digits near zero, so a run never gets there: zero is tested too."""
        objective, certifies = self.objective, self.problem.checks.certifies
        here: Stationarity = take(stationarity(objective, point[None], certifies), 0)
        if here.kind == Kind.SLOPE:
            descent = float(objective.value(start[None])[0] - here.value)
            here = take(stationarity(objective, point[None], certifies, descent), 0)
        vanishing = (np.abs(point) <= VANISHING * extent(start)) & (point != 0) & ~objective.geometry.held
        if here.kind in (Kind.SLOPE, Kind.FLAT) and vanishing.any() and objective.geometry.flat:
            zeroed = objective.geometry.feasible(np.where(vanishing, 0.0, point)[None])
            limit: Stationarity = take(stationarity(objective, zeroed, certifies), 0)
            slack = REAL * min(here.gain, abs(here.value))
            if (
                limit.kind != Kind.SLOPE
                and limit.value <= here.value + here.sample.margin(limit.sample) + slack
            ):
                return limit
        return here

    @remembered
    def landing(self, here: Stationarity, start: Array) -> Landing:
        own = self.examine(here.point)
        if isinstance(own, Finding):
            return Landing(
                here.sample, own if own.verdict in ("converged", "not-unique", "no-optimum") else None
            )
        return landing(self.problem, here, start)

    def descend(self, point: Array, start: Array, moved: bool = False) -> Landing:
        """Where safeguarded methods lead. If one has already `moved` the point, it is looked at first."""
        objective, method = self.objective, safe_method(self.objective)
        point, found = objective.geometry.feasible(point[None])[0], None
        limit = min(method.limit, max(3 * REAL, affordable(objective)))
        for restart in range(RESTARTS):
            if restart or not moved:
                point = solve(objective, method, point[None], limit=limit, trials=limit + 10 * REAL).point[0]
            here = self.stationarity(point, start)
            found = self.landing(here, start)
            if found.fate or not (found.best.beats(here.sample) or (moved and not restart)):
                break
            point = found.best.point
        assert found is not None
        return found

    @remembered
    def guesses(self, known: Array) -> tuple[Starts[Any], Array]:
        """The model's, on a sample of the rows. They keep the values that are not NaN in `known`."""
        starts = self.problem.starts(self.objective.sample(max(ROWS, REAL * len(known))), known)
        guesses = starts.guess(np.random.default_rng(self.seed))
        if len(guesses) > 1 and np.array_equal(known, self.objective.fixed, equal_nan=True):
            guesses = np.vstack([guesses, by_continuation(self.problem, starts.objective, self.seed)])
        return starts, guesses

    def searches(self) -> bool:
        """Whether the multistart has more to try than the automatic start."""
        starts, guesses = self.guesses(self.objective.fixed)
        return len(guesses) > 1 or len(starts.vary(guesses, np.random.default_rng(self.seed))) > 0

    @remembered
    def on_sample(self, known: Array) -> tuple[Starts[Any], Found]:
        starts, guesses = self.guesses(known)
        return starts, narrowed(self.objective, starts, multistart(starts, guesses, self.seed))

    @remembered
    def multistart(self, known: Array) -> Found:
        starts, found = self.on_sample(known)
        whole = starts.objective is self.objective or not len(found.value)
        return found if whole else on_all_rows(self.objective, starts, found)

    def best(self, own: Best | None = None, here: Stationarity | None = None) -> Best | None:
        """The best that can be found. It is `own`, which has ended `here`, unless something beats that."""
        objective = self.objective
        starts, found = self.on_sample(objective.fixed)
        if here and starts.objective is not objective:  # Many passes over the rows may be spared.
            rivals = contenders(found).point
            followed = (
                own and np.array_equal(rivals, [own.origin]) and here.value < objective.value(rivals)[0]
            )
            if followed or in_bowl(objective, here, rivals):
                return own
        found = self.multistart(objective.fixed)
        sound, limits = (own, []) if own and own.landing.attained else (None, [own] if own else [])
        for sample, status, origin in zip(found.samples(), found.status, found.origin, strict=True):
            # At the tip of a spike the error is large, but the profiles can look from further back.
            cautious = Sample(sample.point, sample.at_worst, 0.0)
            if sound and not cautious.beats(sound.landing.best, self.matters):
                break
            if limits and not self._promising(sample, status, origin, limits):
                continue
            # A variation on a far-flung point is no guide to what is large, but the model's own guesses are.
            drawn = np.where(
                starts.searched.geometry.held, np.inf, np.abs(self.guesses(objective.fixed)[1]).max(axis=0)
            )
            other = Best(self.descend(sample.point, origin.clip(-drawn, drawn), moved=True), origin)
            if other.landing.attained:
                if not sound or other.landing.best.beats(sound.landing.best, self.matters):
                    sound = other
                break
            limits.append(other)
        return self._chosen(sound, [*limits, *filter(None, map(self._beyond, limits[:2]))])

    def limit_near(self, value: float) -> Landing | None:
        """The best that can be found, if it is a runaway's limit and that value all but equals it."""
        limit = self._limit()
        return (
            limit if limit and abs(value - limit.best.value) <= NEAR_LIMIT * abs(limit.best.value) else None
        )

    @remembered
    def _limit(self) -> Landing | None:
        return best.landing if (best := self.best()) and _is_finite_runaway(best.landing) else None

    def twin(self, optimum: Sample) -> Array | None:
        """A really different optimum that is just as good."""
        starts, found = self.on_sample(self.objective.fixed)
        if len(found.value) < 2 or abs(found.value[1] - found.value[0]) > MATTERS * abs(found.value[0]):
            return None
        plain = starts.canonical(optimum.point[None])[0]
        for other in self.multistart(self.objective.fixed).samples()[:2]:
            if differ(other.point[None], plain)[0] and not optimum.beats(other, self.matters):
                return (
                    other.point if self.stationarity(other.point, other.point).kind == Kind.OPTIMUM else None
                )
        return None

    def _promising(self, sample: Sample, status: Status, origin: Array, limits: list[Best]) -> bool:
        """Profiles are slow, so they are spared for a point that seems bound for a limit already seen."""
        if self.stationarity(sample.point, origin).kind == Kind.OPTIMUM:
            return True
        seen = [limit.landing.best.value for limit in limits if limit.landing.fate]
        if any(abs(sample.value - value) <= PLAINLY * abs(value) for value in seen):
            return False
        finite = [limit.landing.best for limit in limits if _is_finite_runaway(limit.landing)]
        rests = status in (Status.SETTLED, Status.STUCK) and len(limits) <= 2
        return all(sample.beats(limit) for limit in finite) and (rests or len(limits) == 1)

    def _beyond(self, limit: Best) -> Best | None:
        """A curve that runs off towards a straight line may be trying to bend the other way."""
        fate, point = limit.landing.fate, limit.landing.best.point
        if not (isinstance(fate, Runaway) and len(fate.limits) > 1 and not fate.unbounded):
            return None
        signs = np.where(np.isin(np.arange(len(point)), list(fate.limits)), -1, 1)
        mirrored = self.objective.geometry.feasible(signs * np.array([limit.origin, point]))
        for origin, sample in zip(mirrored, self._briefly(mirrored), strict=True):
            if sample.beats(limit.landing.best, self.matters):
                return Best(self.descend(sample.point, limit.origin, moved=True), origin)
        return None

    @remembered
    def _briefly(self, starts: Array) -> list[Sample]:
        limit = min(10 * REAL, max(REAL, affordable(self.objective)))
        ends = solve(self.objective, safe_method(self.objective), starts, limit=limit)
        return list(map(Sample, ends.point, ends.value, ends.error, strict=True))

    def _chosen(self, sound: Best | None, others: list[Best]) -> Best | None:
        """An optimum, unless a limit beats it. A limit that is merely as good is no more than a plateau."""
        for other in others:
            if other.landing.attained and (not sound or other.landing.best.beats(sound.landing.best)):
                sound = other
        limits = [other for other in others if not other.landing.attained and _rank(other.landing) < np.inf]
        for limit in sorted(limits, key=lambda one: _rank(one.landing)):
            if not sound:
                return limit
            best, fate = limit.landing
            if best.beats(sound.landing.best, self.matters):
                if isinstance(sound.landing.fate, Optimum) and sound.landing.fate.edge:  # It is not regular.
                    return limit
                unbounded = fate.unbounded if isinstance(fate, Runaway) else None
                if not (
                    excuse := self.problem.checks.excuses(best.point, unbounded, sound.landing.best.point)
                ):
                    return limit
                sound = sound._replace(excuse=excuse)
        return sound


def _rank(found: Landing) -> float:
    """A point that the profiles could not place is most likely on the way to one of the limits."""
    value = found.best.value
    return value if found.fate else value + PLAINLY * abs(value)


def _is_finite_runaway(found: Landing) -> bool:
    return isinstance(found.fate, Runaway) and not found.fate.unbounded
