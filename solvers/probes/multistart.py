"""A seeded search for the best optimum. It supplies starts and remedies, and exposes local optima."""

from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import Array, Mask, take
from ..optimize.loop import settle
from ..optimize.methods import METHODS, Method, Status
from ..problem import Problem
from .stationarity import Place, in_bowl, inspect

ROWS = 400  # The search runs on a sample of about this many.
POLISHED = 24  # Starts a round, each for
ROUGH_ITERATIONS = 25  # this many iterations;
KEPT = 4  # and so many of the best go on to the end.
ROUNDS = 8
BUDGET = 1e10  # Arithmetic for one experiment: a few seconds. Unlike time, it lets results repeat.
WILD_MARGIN = 0.2  # By how much a wild fit must beat the others to count.
SAME = 1e-7  # Values that agree to this share are one optimum.


class Found(NamedTuple):
    """Best first."""

    point: Array
    value: Array
    status: Any
    origin: Array  # The start that led there.
    wild: Mask


def safe_method(problem: Problem) -> Method:
    """The model's most reliable method, with a safeguard even where it needs none."""
    return METHODS["damped-newton" if problem.preferred_method == "newton" else problem.preferred_method]


def affordable(problem: Problem) -> int:
    """How many iterations one experiment may take, summed over its starts."""
    size = len(problem.names)
    return int(BUDGET / ((problem.work + 10 * size) * (size**2 + 100)))


def search(problem: Problem, known: Array, seed: int, besides: Place | None = None) -> Found:
    """Parameters that are not NaN in `known` keep those values.

    If a sample of the rows leads only into the bowl of `besides`, nothing is found, which spares many passes.
    """
    key, held = ("search", known.tobytes(), seed), ~np.isnan(known)
    with np.errstate(all="ignore"):
        if key not in problem.memo:
            small, found = on_sample(problem, known, seed)
            sampled = problem.work > small.work and len(found.value)
            if besides and sampled and in_bowl(problem, besides, small.canonical(found.point)):
                return take(found, slice(0))
            if small is not problem and len(found.value):
                found = _on_all_rows(problem, small, found, known)
            problem.memo[key] = _proper(problem, found, held)
    best: Found = problem.memo[key]
    return best


def on_sample(problem: Problem, known: Array, seed: int) -> tuple[Problem, Found]:
    """The search's first stage: what it runs on, and the optima there that might be the best on all rows."""
    key = ("sample search", known.tobytes(), seed)
    small = problem.for_search(max(ROWS, 10 * len(known)), ~np.isnan(known))
    if key not in problem.memo:
        found = _search(small, known, np.random.default_rng(seed))
        if problem.work > small.work and len(found.value):
            found = take(found, found.value <= found.value[0] + 0.1 * abs(found.value[0]))
        problem.memo[key] = found
    return small, problem.memo[key]


def _search(small: Problem, known: Array, random: np.random.Generator) -> Found:
    held = ~np.isnan(known)
    found = _polish(small, small.guess(known, random)[:POLISHED], known, ROUGH_ITERATIONS)
    quiet = 0
    for _ in range(ROUNDS if len(found.value) and affordable(small) > POLISHED * ROUGH_ITERATIONS else 0):
        best = found.value[0]
        starts = small.vary(_leaders(small, found).point[:KEPT], known, random)
        if len(starts):
            starts = starts[small.value(starts) > best + SAME * abs(best)]
        if not len(starts):
            break
        # The lowest starts mostly lie in the valley already found, so some come from further down the list.
        picks = np.unique(
            np.concatenate([np.arange(POLISHED // 3), random.integers(len(starts) // 4 + 1, size=POLISHED)])
        )
        found = _joined(found, _polish(small, starts[picks[picks < len(starts)]], known, ROUGH_ITERATIONS))
        quiet = quiet + 1 if found.value[0] > best - 1e-3 * abs(best) else 0
        patience = 1 if len(starts) <= POLISHED // 3 else small.geometry.holding(held).dimension - 1
        if quiet >= min(3, max(1, patience)):
            break

    finalists = take(_leaders(small, found), slice(2 * KEPT if small.finite_optima_only else KEPT))
    # Widths, periods and the like often fit as well with either sign, and users expect the positive one.
    positive = small.geometry.feasible(np.where(held, known, np.abs(finalists.point[:1])))
    positive = positive[
        : int(small.geometry.flat and not small.symmetric and (finalists.point[:1] < 0).any())
    ]
    starts, origins = np.vstack([finalists.point, positive]), np.vstack([finalists.origin, positive])
    return _distinct(_polish(small, starts, known, 300, origins))


def _proper(problem: Problem, found: Found, held: Mask) -> Found:
    choice = len(found.value) > 1 and problem.finite_optima_only and problem.smooth
    if choice and not held[~problem.geometry.held].any():
        proper = [inspect(problem, point).kind == "optimum" for point in found.point]
        found = take(found, np.array(proper)) if any(proper) else found
    return found if held.any() else found._replace(point=problem.canonical(found.point))


def _on_all_rows(problem: Problem, small: Problem, found: Found, known: Array) -> Found:
    starts, origins = small.canonical(found.point), small.canonical(found.origin)
    found = _distinct(_polish(problem, starts, known, 100, origins))
    if not (problem.separable and len(found.value)) or inspect(problem, found.point[0]).kind == "optimum":
        return found
    held = ~np.isnan(known)
    if problem.work > small.work:
        # The sample may have bent the other way, and only with the linear terms solved for can a run cross.
        whole = problem.for_search(problem.work, held)
        crossed = whole.canonical(_polish(whole, starts[:1], known, 30, origins[:1]).point)
        found = _joined(found, _polish(problem, crossed, known, 100, origins[: len(crossed)]))
    # Where a parameter has no first-order effect at its best value, as in a^2, only exact curvature arrives.
    geometry = problem.geometry.holding(held)
    ends = settle(problem, METHODS["trust-region"], found.point[:1], limit=20, geometry=geometry)
    if inspect(problem, ends.point[0]).kind == "optimum":
        found.point[0], found.value[0], found.status[0] = ends.point[0], ends.value[0], ends.status[0]
    return found


def _polish(problem: Problem, starts: Array, known: Array, limit: int, origins: Array | None = None) -> Found:
    method, geometry = safe_method(problem), problem.geometry.holding(~np.isnan(known))
    count = max(1, affordable(problem) // ROUGH_ITERATIONS)
    starts, origins = starts[:count], None if origins is None else origins[:count]
    limit = min(limit, max(affordable(problem) // max(len(starts), 1), 10 * (origins is not None)))
    limit *= 10 if method.plodding else 1
    tol = 1e-5 if origins is None else None
    ends = settle(problem, method, starts, limit=limit, tol=tol, geometry=geometry)
    found = Found(
        ends.point, ends.value, ends.status, starts if origins is None else origins, problem.wild(ends.point)
    )
    found = take(found, np.isfinite(found.value))
    sound = ~problem.spurious(found.point)
    return _joined(take(found, sound) if sound.any() else found)


def _leaders(problem: Problem, found: Found) -> Found:
    found = _distinct(found)
    unsettled = (found.status != Status.SETTLED) & problem.finite_optima_only
    return take(found, np.argsort(unsettled, kind="stable"))


def _joined(*parts: Found) -> Found:
    found = Found(*(np.concatenate(field) for field in zip(*parts, strict=True)))
    tame = found.value[~found.wild].min(initial=np.inf)
    found = take(found, ~found.wild | (found.value < tame - WILD_MARGIN * np.abs(found.value)))
    return take(found, np.argsort(found.value, kind="stable"))


def _distinct(found: Found) -> Found:
    """One point for each value. Of mirror images and aliases, the one with the plainest numbers stays."""
    if not len(found.value):
        return found
    group = np.cumsum(np.diff(found.value, prepend=found.value[0]) > SAME * np.abs(found.value))
    oddness = np.log1p(np.abs(found.point)).sum(axis=1) + 2 * (found.point < 0).sum(axis=1)
    order = np.lexsort((oddness, group))
    return take(found, order[np.unique(group[order], return_index=True)[1]])
