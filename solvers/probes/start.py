"""The start of a run: the user's values, and automatic ones for the rest."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from ..core.errors import InputError
from ..core.findings import Finding, Optimum
from ..core.parameters import vector
from ..core.spec import Spec
from ..numerics.arrays import EPS, Array, scattered
from ..numerics.spectrum import natural_scale
from ..optimize.loop import Ends, Iteration, solve
from ..optimize.methods import Method, Status, choose, own_curvature, safe_method
from ..problem import LARGE, Objective, Problem
from .multistart import ROWS, contenders
from .probes import Probes
from .tolerances import DIGITS, LEVEL, PLAINLY, REAL, affordable

SHARES = np.array([[0.3], [0.1], [0.01], [1e-4]])  # By which a start may differ from the optimum,
RISES = np.array([[10.0], [1.0], [0.1], [1e-3]])  # or how much worse its value may be, as shares of those.
FAR = np.array([[1.5], [-1.5], [0.6], [-0.6], [0.25]])  # The shares that a plain formula tries first.
APPROACH = 40  # Iterations within which a start must lead there.
ON_THE_WAY = 0.01  # A run that is still going, within this share of a limit, is taken to be heading there.


def find_start(problem: Problem, spec: Spec) -> Array:
    geometry, probes = problem.geometry, Probes(problem, spec.seed)
    known = np.where(geometry.held, problem.objective.fixed, vector(problem.names, spec.start))
    for index, (name, value) in enumerate(zip(problem.names, known, strict=True)):
        low, high = geometry.lower[index], geometry.upper[index]
        normalised = geometry.simplex is not None and index in geometry.simplex and value >= 0
        if (value < low or value > high) and not normalised:
            raise InputError(
                f"The start {name} = {value:g} is outside its range, {low:g} to {high:g}. Move it inside."
            )
    with np.errstate(all="ignore"):
        if np.isnan(known).any():
            method = choose(spec.method, problem.objective)
            key = (known.tobytes(), spec.seed, "" if problem.objective.convex else method.name)
            starts = probes.results.starts
            if key not in starts:
                convex = problem.objective.convex
                starts[key] = _first_guess(probes, known) if convex else _searched(probes, known, method)
            known = starts[key]
        start: Array = geometry.feasible(known[None])[0]
    if not np.isfinite(start).all():
        raise InputError(
            "This start cannot be scaled to meet the model's constraint. Give other values, not all zero."
        )
    return start


def _first_guess(probes: Probes, known: Array) -> Array:
    guess: Array = probes.problem.starts(probes.objective, known).guess(np.random.default_rng(probes.seed))[0]
    return guess


def _searched(probes: Probes, known: Array, method: Method) -> Array:
    """A guess in round numbers, as far from the best optimum as the method can still find its way."""
    objective, (starts, drawn) = probes.objective, probes.guesses(known)
    if starts.objective is objective and len(drawn):
        # A long search from one guess would only do the run's work, and past a proved fault it must fail.
        own = probes.examine(drawn[0]) if len(drawn) > 1 or objective.cost < LARGE else None
        final = ("separation", "collapse") if len(drawn) == 1 else ("separation",)
        if own is None or (isinstance(own, Finding) and own.cause in final):
            return np.asarray(drawn[0])
    starts, found = probes.on_sample(known)
    if not len(found.value):
        return _first_guess(probes, known)
    if objective.cost >= LARGE and len(contenders(found).value) == 1 and found.status[0] == Status.SETTLED:
        return np.asarray(found.point[0])  # With no rival, the run itself can do the work on all the rows.
    if not len((found := probes.multistart(known)).value):
        return _first_guess(probes, known)
    goal, origin, fate = found.point[0], found.origin[0], None
    if np.array_equal(known, objective.fixed, equal_nan=True) and (best := probes.best()):
        (goal, *_), fate, origin = *best.landing, best.origin
    sample, endless = objective.sample(5 * ROWS), fate is not None and fate.verdict == "no-optimum"
    if affordable(sample) < 5 * APPROACH:
        return np.asarray(goal)
    # Where there is no optimum the best point is far out, and the way there says more.
    if endless:
        drawn = np.vstack([starts.canonical(drawn), origin])
        mildest = np.argsort(np.abs(np.log(np.abs(drawn) + (drawn == 0))).sum(axis=1))
        guesses = _rounded(drawn, drawn / 10)[mildest]
    else:
        guesses = _guesses(sample, goal, origin)
        if probes.problem.rows is None and not objective.tariff:
            guesses = np.vstack([_far_guesses(sample, goal), guesses])
        if starts.informed:
            guesses = np.vstack([_rounded(drawn[:1], drawn[:1] / 100), guesses])
    guesses = objective.geometry.feasible(np.where(np.isnan(known), guesses, known))
    geometry = objective.geometry if fate else objective.geometry.holding(~np.isnan(known))
    for runner in dict.fromkeys([method, safe_method(objective)]):
        limit = APPROACH * (12 if runner.many_steps else 5 if endless else 1)
        ends = solve(
            sample,
            runner,
            np.vstack([guesses, goal]),
            limit=limit,
            geometry=geometry,
            enough=partial(_some_came_near if endless else _some_arrived, itertools.count()),
        )
        lowest = np.fmin(ends.value[-1], sample.value(goal[None])[0])
        slack = DIGITS * abs(lowest) + LEVEL * ends.error[-1]
        if endless:  # No run gets there, so it is enough to come about as near as any.
            lag = np.fmin.reduce(ends.value[:-1]) - lowest
            slack = PLAINLY / REAL * abs(lowest) + np.clip(lag, 0, 3 * PLAINLY * abs(lowest))
            slack = np.where(ends.status[:-1] == Status.LIMIT, max(slack, ON_THE_WAY * abs(lowest)), slack)
        else:  # A value of zero has no digits to match, so nearly all of the way down must do.
            slack = slack + EPS**2 * (sample.value(guesses) - lowest)
        arrives = (ends.value[:-1] <= lowest + slack) | (endless & (ends.status[:-1] == Status.ESCAPED))
        if np.isfinite(starts.handicap(goal[None])[0]):  # An artefact may score as well, but is not the goal.
            arrives &= np.isfinite(starts.handicap(ends.point[:-1]))
        if fate == Optimum():  # At that very point, and not at a mirror image.
            sizes = np.abs(goal) + np.abs(guesses - goal).max(axis=0, initial=0)
            arrives &= (np.abs(ends.point[:-1] - ends.point[-1]) <= PLAINLY * sizes).all(axis=1)
        for guess, end in list(zip(guesses[arrives], ends.point[:-1][arrives], strict=True))[:2]:
            # At a kink or an edge, a run can stick with the value right and the point not quite.
            doubt = isinstance(fate, Optimum) and fate.probed and sample is objective
            if not doubt or probes.landing(probes.stationarity(end, guess), guess).attained:
                return np.asarray(guess)
    return np.asarray(goal)


def _some_arrived(trials: Iterator[int], ends: Ends, _: Iteration) -> bool:
    """Of runs from guesses and, last, from their goal. A guess that needs many more steps is a poor one."""
    arrived, trial = np.isclose(ends.value[:-1], ends.value[-1], DIGITS, 0), next(trials)
    return bool(arrived.any() and trial > min(REAL, ends.iterations[:-1][arrived].max() + 3))


def _some_came_near(trials: Iterator[int], ends: Ends, iteration: Iteration) -> bool:
    """The same where the goal is a limit, at which no run can arrive."""
    values = ends.value.copy()
    values[iteration.rows] = iteration.state.value
    return next(trials) > 2 * APPROACH and bool(np.isclose(values[:-1], values[-1], PLAINLY / REAL, 0).any())


def _guesses(objective: Objective, goal: Array, origin: Array) -> Array:
    """The search's own start, and points round the goal. The worst fit comes first."""
    geometry, local = objective.geometry, objective.local(goal[None], own_curvature(objective))
    signs = np.sign(scattered(len(goal)) - 0.4)
    uphill = geometry.frame_at(goal) @ (signs[: geometry.dimension] / natural_scale(local)[0])
    moves = np.sqrt(2 * RISES * abs(local.value[0]) / geometry.dimension) * uphill
    moves = np.where(goal == 0, moves, moves.clip(-SHARES[0] * np.abs(goal), SHARES[0] * np.abs(goal)))
    moves = np.vstack([origin - goal, SHARES * signs * goal, np.nan_to_num(moves)])
    guesses = geometry.feasible(np.where(geometry.held, goal, _rounded(goal + moves, moves)))
    values = objective.value(guesses)
    values[(guesses == goal).all(axis=1) | np.isinf(values)] = np.nan
    return guesses[np.argsort(-values)[: np.isfinite(values).sum()]]


def _far_guesses(objective: Objective, goal: Array) -> Array:
    """For a plain formula, whose path is the point. Where the goal is as good as zero, the unit is 1."""
    value = objective.value(goal[None])
    zeroed = objective.value(np.where(np.eye(len(goal), dtype=bool), 0.0, goal))
    sizes = np.where(zeroed <= value + LEVEL * objective.error(goal[None], value), 1.0, np.abs(goal))
    spread = scattered(len(goal))
    moves = FAR * np.sign(spread - 0.4) * (0.5 + spread) * sizes
    guesses = objective.geometry.feasible(_rounded(goal + moves, moves))
    return guesses[np.isfinite(objective.value(guesses))]


def _rounded(points: Array, moves: Array) -> Array:
    """To two digits, or as many more as keep most of each move."""
    digits = np.nan_to_num(np.ceil(np.log10(np.abs(points / moves))) + 1, nan=2).clip(2, 15).astype(int)
    rounded = [float(f"{value:.{count}g}") for value, count in zip(points.flat, digits.flat, strict=True)]
    return np.reshape(rounded, points.shape)
