"""A seeded search for the best optimum: run briefly from many starts, vary the leaders, finish the best."""

from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import Array, every, norm, take
from ..optimize.loop import Ends, Iteration, solve
from ..optimize.methods import Status, safe_method
from ..problem import LARGE, Objective, Problem, Starts
from .profile import Profile
from .stationarity import Kind, stationarity
from .tolerances import LEVEL, MATTERS, PLAINLY, REAL, Sample, affordable

ROWS = 400  # The search runs on a sample of about this many.
CHANCE = 2 / np.sqrt(ROWS)  # There, chance alone can put an optimum behind by about this share of its value.
GROWTH = 16  # A second sample is so many times larger, and that share so many times smaller.
BRIEF, THOROUGH = 25, 300  # Iterations of a run in a round, and of one at the end.
ROUGH, FINE = 1e-5, 1e-7  # Their tolerances. The checks ask for no more than the second.
HEAD_START, PACE = 4, 3  # A run drops out if thrice what it gained in its last four trials would not do.
KEPT = 4
AGREEMENT = 8  # Starts that end at one value.
ROUNDS = 16
PATIENCE = 3  # Rounds without a gain, at most.


class Found(NamedTuple):
    """Best first."""

    point: Array
    value: Array
    error: Array
    status: Any
    origin: Array  # The start that led there.
    handicap: Array

    def samples(self) -> list[Sample]:
        return list(map(Sample, self.point, self.value.tolist(), self.error.tolist(), strict=False))


def multistart(starts: Starts[Any], guesses: Array, seed: int) -> Found:
    """The points are of `starts.objective`. Equally good ones are all kept if they are equally plain."""
    random, searched = np.random.default_rng([seed, 1]), starts.searched
    found = first_round(starts, guesses)
    dimension, quiet = searched.geometry.holding(~starts.free).dimension, 0
    patience = PATIENCE
    # The more starts agree, the less likely is an unseen optimum (Boender and Rinnooy Kan, 1987).
    alike = np.isclose(found.value, found.value[:1], MATTERS, 0)
    if alike.any() and found.handicap[0] < MATTERS:
        points = np.where(searched.geometry.held, 1.0, found.point[alike])
        agreeing = int(np.count_nonzero(~differ(points, points[0])))
        if agreeing > 1 and dimension <= 2:
            patience = int(agreeing < AGREEMENT)
        patience = max(min(patience, 1), patience - agreeing // (2 * dimension or 1))
        if not patience:  # So there is no need to finish those that lag.
            found = take(found, alike | (found.status == Status.SETTLED))
    for _ in range(ROUNDS if len(found.value) and affordable(searched) > REAL * BRIEF else 0):
        if quiet >= patience:
            break
        best, varied = found.value[0], starts.vary(_leaders(found).point[:KEPT], random)
        if not len(varied):
            break
        found = _ranked(found, _run(starts, searched, varied, best=best))
        quiet = 0 if found.value[0] < best - PLAINLY * abs(best) else quiet + 1
    finalists = _leaders(found)
    found = _run(starts, searched, finalists.point, finalists.origin)
    if not len(found.value):
        return found
    points, origins = np.split(starts.canonical(np.vstack([found.point, found.origin])), 2)
    if searched is not starts.objective:
        values = starts.objective.value(points)
        found = found._replace(value=values, error=starts.objective.error(points, values))
    return _distinct(_ranked(found._replace(point=points, origin=origins, handicap=starts.handicap(points))))


def first_round(starts: Starts[Any], guesses: Array) -> Found:
    """A brief run from each of the model's guesses."""
    return _run(starts, starts.searched, guesses)


def narrowed(objective: Objective, starts: Starts[Any], found: Found) -> Found:
    """On a long table, contenders meet again on a larger sample. The best stays, and optima close behind."""
    rivals = contenders(found)
    decided = rivals.status.tolist() in ([], [Status.SETTLED])
    if decided or objective.cost < LARGE or starts.objective is objective:
        return found
    sample = objective.sample(GROWTH * ROWS)
    found = _distinct(_run(starts, sample, rivals.point, rivals.origin))
    close = found.value <= found.value[:1] + CHANCE / GROWTH * np.abs(found.value[:1])
    optima = (stationarity(sample, found.point).kind == Kind.OPTIMUM) | (not objective.smooth)
    return take(found, (close & optima) | (np.arange(len(close)) == 0))


def on_all_rows(objective: Objective, starts: Starts[Any], found: Found) -> Found:
    """Finishes those optima of a sample that might be the best of the whole."""
    found = contenders(found)
    return _distinct(_run(starts, objective, found.point, found.origin))


def contenders(found: Found) -> Found:
    return take(found, found.value <= found.value[:1] + CHANCE * np.abs(found.value[:1]))


def _run(
    starts: Starts[Any],
    objective: Objective,
    points: Array,
    origins: Array | None = None,
    best: float = np.inf,
) -> Found:
    """Briefly, unless the points already have origins."""
    method, budget = safe_method(objective), affordable(objective)
    points = points[: max(1, budget // BRIEF)]
    limit = min(BRIEF if origins is None else THOROUGH, max(budget // max(len(points), 1), REAL))
    ends = solve(
        objective,
        method,
        points,
        limit=limit * (REAL if method.many_steps else 1),
        trials=2 * limit * (REAL if method.many_steps else 1),
        tol=ROUGH if origins is None else FINE,
        geometry=objective.geometry.holding(~starts.free),
        enough=None if method.many_steps else _Race(len(points), best),
    )
    origins = points if origins is None else origins[: len(points)]
    found = Found(ends.point, ends.value, ends.error, ends.status, origins, np.zeros(len(points)))
    if not len((found := take(found, np.isfinite(found.value))).value):
        return found
    # An easier equivalent does not bound its error, and far along a runaway its noise can pass for a gain.
    if objective is starts.searched is not starts.objective:
        points = starts.objective.solve_linear(found.point, ~starts.free)
        found = found._replace(error=starts.objective.error(points, found.value))
    return _ranked(found._replace(handicap=starts.handicap(found.point)))


class _Race:
    """Ends a round once no run that is still going could overtake the best at its recent pace.

    Once many agree on the best, those behind it get only as long again as that took.
    """

    def __init__(self, count: int, best: float) -> None:
        self.best, self.recent = best, np.full((HEAD_START, count), np.inf)
        self.deadline = np.inf

    def __call__(self, ends: Ends, iteration: Iteration) -> bool:
        rows, values, turn = iteration.rows, iteration.state.value, iteration.trials + 1
        earlier = self.recent[turn % HEAD_START]
        self.best = values.min(initial=self.best, where=iteration.status == Status.SETTLED)
        alike = MATTERS * abs(self.best)
        with np.errstate(all="ignore"):
            hoped = values - PACE * (earlier[rows] - values)
            hopeless = hoped > self.best + alike
            if turn > BRIEF:  # It may be crawling towards a limit, which profiles follow faster.
                lead = min(self.best, np.fmin.reduce(values))
                hopeless |= hoped > lead - MATTERS * abs(lead)
        earlier[rows] = values
        if np.count_nonzero(np.abs(ends.value - self.best) <= alike) >= AGREEMENT:
            self.deadline = min(self.deadline, 2 * turn)
            hopeless |= values > self.best + (alike if turn >= self.deadline else abs(self.best))
        return every(hopeless | (iteration.status != Status.RUNNING))


def _ranked(*parts: Found) -> Found:
    """By the worst that each value could be. Those that lose only through their handicap are dropped."""
    found = Found(*(np.concatenate(field) for field in zip(*parts, strict=True)))
    at_worst = found.value + np.nan_to_num(found.error)
    handicapped = at_worst + np.nan_to_num(found.handicap * np.abs(found.value), nan=np.inf)
    fair = found.handicap < MATTERS
    found = take(found, np.lexsort((at_worst, handicapped)))
    if not fair.any():
        return found
    return take(found, (found.handicap < MATTERS) | (np.sort(handicapped) < at_worst[fair].min()))


def _leaders(found: Found) -> Found:
    """The best few, which may all be bound for one limit; the best few that settled; and the plainest."""
    found = _distinct(found, ordered=True)  # Only the finished points can tell a relabelling from a twin.
    settled = np.flatnonzero(found.status == Status.SETTLED)[:KEPT]
    plainest = np.argsort(found.handicap, kind="stable")[:1]
    return take(found, np.unique([*range(min(KEPT, len(found.value))), *settled, *plainest]).astype(np.intp))


def _distinct(found: Found, ordered: bool = False) -> Found:
    """For each value the plainest point; and for the best, one more that is as plain but really different."""
    if len(found.value) < 2:
        return found
    apart = np.abs(np.diff(found.value)) > MATTERS / REAL * np.abs(found.value[1:]) + LEVEL * np.fmin(
        found.error[1:], found.error[:-1]
    )
    group = np.cumsum(np.append(0, apart))
    order = np.lexsort((extremity(found.point).round(1), found.handicap, group))
    kept = order[np.unique(group[order], return_index=True)[1]]
    twins = np.flatnonzero((group == 0) & (found.handicap == found.handicap[kept[0]]))
    twins = twins[differ(found.point[twins], found.point[kept[0]], ordered)]
    return take(found, np.insert(kept, 1, twins[:1]))


def extremity(points: Array) -> Array:
    """How far each point's parameters are from 1, on a log scale."""
    return np.asarray(np.abs(np.log(np.abs(points) + (points == 0))).sum(axis=1))


def differ(points: Array, point: Array, ordered: bool = False) -> Any:
    """By more than signs; and by more than the order of the parameters, unless that counts."""
    ours, theirs = (np.abs(some) if ordered else np.sort(np.abs(some)) for some in (point, points))
    return norm((theirs - ours) / (theirs + ours + MATTERS * ours.max())) > REAL * PLAINLY


def by_continuation(problem: Problem, objective: Objective, seed: int) -> Array:
    """Guesses for a model with a fixed parameter: fit it free, then follow its profile to the fixed value.

    That value can put the optimum far along a curved valley, where no draw would land.
    """
    geometry, held = objective.geometry, np.flatnonzero(objective.geometry.held)
    if len(held) != 1 or not geometry.plain:
        return np.empty((0, geometry.size))
    unknown, index = np.full(geometry.size, np.nan), int(held[0])
    freed = objective.edited(geometry=geometry.edited(held=np.zeros(geometry.size, bool)), fixed=unknown)
    starts, goal, guesses = problem.starts(freed, unknown), objective.fixed[index], []
    for point in multistart(starts, starts.guess(np.random.default_rng(seed)), seed).point[:2]:
        profile = Profile(freed, [index], point, BRIEF)
        spaced = np.geomspace if point[index] * goal > 0 else np.linspace
        *_, last = (profile.at(place) for place in [*spaced(point[index], goal, AGREEMENT)[1:-1], goal])
        guesses += [last.point] * bool(np.isfinite(last.value))
    return np.reshape(guesses, (-1, geometry.size))
