"""Profile-likelihood intervals: the values that a likelihood-ratio test would not reject."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import chdtri, fdtri

from ..numerics.arrays import Array, Mask, diagonal, where
from ..probes import Profile
from ..problem import Objective, Sampling
from .estimates import LEVEL, quantile

REFITS = 45  # To each side, at most.
FAR = 500  # Times as far as Wald's end. Beyond that a profile is given up, unless it rises fast enough
PATIENCE = 30  # to reach the threshold within so many more doublings.
STEEP = 3  # A root so far above 1 tells only that the end is passed, and would make the secant creep.
CLOSE = 1e-6  # An end is found once the root of the profile's height is right to this share,
NARROW = 1e-4  # or else, at a jump or a wall, once the end itself is.
UNGAINED = CLOSE / 100  # A refit may stop once it has no more to gain than this share of the rise.
SURPRISE = 0.5  # Other valleys are sought if an end differs from Wald's by this share of its distance,
SHARES = (-1, 0, 2)  # from starts at these shares of the way from the optimum to that end.
LOWER = 0.99  # One is followed if its root is below this,
VALLEYS = 3  # up to so many times.
LOOSE = 0.3  # A parameter may be barely determined if its standard error is this share of itself.
PARABOLIC = 0.2  # Unless its valley, straight as at the optimum, rises like a parabola to within this share.
SUSPECTS = 8  # Only so many are looked at.


def threshold(sampling: Sampling, dimensions: int = 1, level: float = LEVEL) -> float:
    """How far the objective may rise: by chi-squared, or by F where the noise had to be estimated."""
    if (dimensions, level) == (1, LEVEL):
        return sampling.dispersion * quantile(sampling.degrees) ** 2 / 2
    if sampling.degrees is None:
        return sampling.dispersion * float(chdtri(dimensions, 1 - level)) / 2
    return sampling.dispersion * dimensions * float(fdtri(dimensions, sampling.degrees, level)) / 2


def ranges(objective: Objective) -> tuple[Array, Array]:
    """The least and the greatest value of each parameter."""
    geometry = objective.geometry
    shares = np.isin(np.arange(geometry.size), () if geometry.simplex is None else geometry.simplex)
    return geometry.lower, np.where(shares, np.minimum(geometry.upper, 1.0), geometry.upper)


class _Refit(NamedTuple):
    point: Array
    place: Array  # Of the held parameter, with the sign that makes it grow away from the optimum.
    root: Array  # Of the profile's height, which is nearly straight. It is 1 at the end of the interval.


@np.errstate(all="ignore")
def profile_ends(objective: Objective, index: int, optima: Array, steps: Array, rises: Array) -> Array:
    """For each optimum, where one parameter's profile has risen that much, or else where its range ends.

    `steps` lead to the upper ends of Wald's intervals. A refit stays in the valley that it starts in, and
    another may lie lower. So the ends of a lopsided or kinked profile must hold from other starts too.
    """
    search = _Search(objective, index, optima, steps, rises)
    optimum = _Refit(search.anchors, search.origin, np.zeros(len(search.anchors)))
    behind = _Refit(optimum.point - search.steps, optimum.place - search.wald, optimum.root - 1)
    hidden = search.rises <= objective.error(optimum.point, search.lowest) / CLOSE  # By rounding.
    ends, last = search.follow(optimum, behind, np.where(hidden, optimum.place + search.wald, np.nan))
    near_wald = np.isclose(ends - search.origin, search.wald, SURPRISE, 0).reshape(2, -1).all(axis=0)
    doubted = ~(hidden | objective.convex | (np.tile(near_wald, 2) & objective.smooth))
    for _ in range(VALLEYS):
        if not (doubted := doubted & (ends < search.edge)).any():
            break
        other = search.elsewhere(ends, last.point, doubted)
        doubted &= other.root < LOWER
        ends, last = search.follow(other, other, np.where(doubted, np.nan, ends))
    return np.asarray(search.sides * ends).reshape(2, -1).T


class _Search:
    """For all lower ends and then all upper ends, in one batch."""

    def __init__(self, objective: Objective, index: int, optima: Array, steps: Array, rises: Array) -> None:
        self.index, self.sides, self.rises = index, np.repeat([-1.0, 1.0], len(optima)), np.tile(rises, 2)
        self.anchors, self.steps = np.vstack([optima, optima]), np.vstack([-steps, steps])
        self.lowest, self.wald = objective.value(self.anchors), np.nan_to_num(np.abs(self.steps[:, index]))
        lower, upper = (side[index] for side in ranges(objective))
        self.origin, self.edge = self.sides * self.anchors[:, index], np.where(self.sides > 0, upper, -lower)
        # A run stops once it has less to gain than the square of its tolerance, as a share of the value.
        share = np.fmin.reduce(self.rises / np.abs(self.lowest), initial=1)
        self.profile = Profile(objective, [index], optima[0], tol=float(np.sqrt(UNGAINED * share)))

    def follow(self, inside: _Refit, before: _Refit, ends: Array) -> tuple[Array, _Refit]:
        """Finds the ends that are NaN, outwards along the valley of `inside`. Also gives the last refits.

        It is the secant method. Where that would leap, the stride is only doubled; where it would leave a
        bracket, that is halved.
        """
        origin, edge, wald = self.origin, self.edge, self.wald
        last, outside = inside, np.full(len(ends), np.inf)
        for _ in range(REFITS):
            secant = last.place + (1 - last.root) * (last.place - before.place) / (last.root - before.root)
            doubled, bracketed = np.minimum(2 * inside.place - origin + wald / 2, edge), np.isfinite(outside)
            usable = (inside.place <= secant) & (secant <= doubled) & (secant < outside)
            places = np.where(usable, secant, np.where(bracketed, (inside.place + outside) / 2, doubled))

            found = usable & (np.abs((1 - last.root) * (1 - before.root)) < CLOSE)  # The secant's own error.
            far = inside.place - origin > FAR * wald  # There, it is rounding that makes a wall or a jump.
            levelled = far & ~bracketed & (PATIENCE * (last.root - before.root) < 1 - last.root)
            closed = outside - inside.place < NARROW * np.minimum(inside.place - origin, np.abs(inside.place))
            otherwise = np.where((outside < edge) & ~far, inside.place, edge)
            ends = np.where(np.isnan(ends) & found, secant, ends)
            ends = np.where(np.isnan(ends) & (closed | levelled | (inside.place >= edge)), otherwise, ends)
            if not (going := np.isnan(ends)).any():
                break

            goals = inside.point.copy()
            goals[:, self.index] = self.sides * places
            points, roots = self._refit(goals, going, [last.point, before.point])
            new = _Refit(points, places, roots)
            inside, outside = where(new.root < 1, new, inside), np.where(new.root < 1, outside, places)
            last, before = where(new.root < STEEP, new, last), where(new.root < STEEP, last, before)
        return np.where(np.isnan(ends), otherwise, ends), last

    def elsewhere(self, ends: Array, points: Array, doubted: Mask) -> _Refit:
        """The best refit at each doubted end, from other starts on the line through the optimum."""
        starts = self.anchors + np.multiply.outer(SHARES, points - self.anchors)
        starts[..., self.index] = self.sides * ends
        found, roots = self._refit(starts, np.tile(doubted, (len(SHARES), 1)), [starts])
        roots[~(roots > 0)] = np.inf  # Below the optimum lies only a degenerate fit, such as a spike.
        return _Refit(found[roots.argmin(axis=0), np.arange(len(ends))], ends, roots.min(axis=0))

    def _refit(self, goals: Array, wanted: Mask, trail: list[Array]) -> tuple[Array, Array]:
        """The points and their roots, which are NaN if undefined or not wanted."""
        points, values = goals.copy(), np.full(wanted.shape, np.nan)
        points[wanted], values[wanted], _ = self.profile.refit(
            goals[wanted], [seen[wanted] for seen in trail]
        )
        return points, np.sqrt((values - self.lowest).clip(0) / self.rises)


def one_sided(
    objective: Objective, optima: Array, covariances: Array, samplings: list[Sampling], among: Any = True
) -> Mask:
    """The parameters that can grow by four standard errors, on a log scale, and stay within the interval."""
    weak, geometry, first = np.zeros(optima.shape, bool), objective.geometry, samplings[0]
    errors = np.sqrt(diagonal(covariances))
    spreads = errors / np.abs(optima)
    doubtful = among & (spreads > LOOSE) & (optima != 0)
    doubtful[:, list(first.nuisance)] = False
    if objective.convex or first.regular or first.scatter is not None or not doubtful.any():
        return weak
    lowest, noise = objective.value(optima), np.array([sampling.dispersion for sampling in samplings])
    for index in np.flatnonzero(doubtful.any(axis=0))[:SUSPECTS].tolist():
        rows = np.flatnonzero(doubtful[:, index])
        outward = covariances[rows, index] * (np.sign(optima) / errors)[rows, index, None]
        rises = objective.value(optima[rows] + 4 * outward) - lowest[rows]
        rows = rows[~np.isclose(rises, noise[rows] * 4**2 / 2, PARABOLIC, 0)]
        profile = Profile(objective, [index], optima[0], 30)
        allowed = lowest[rows] + [threshold(samplings[row]) for row in rows]
        trail = [optima[rows]]
        for count in (1, 2, 4):
            goals = trail[0].copy()
            goals[:, index] = optima[rows, index] * np.exp(count * spreads[rows, index].clip(max=10))
            possible = (geometry.lower[index] <= goals[:, index]) & (goals[:, index] <= geometry.upper[index])
            points, values, _ = profile.refit(np.where(possible[:, None], goals, np.nan), trail)
            within = possible & (values < allowed)
            rows, allowed, trail = rows[within], allowed[within], [points[within], trail[0][within]]
        weak[rows, index] = True
    return weak
