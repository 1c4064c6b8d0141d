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

    `steps` lead to the upper ends of Wald's intervals. All ends are sought in one batch, by the secant
    method. Where that would leap, the stride is only doubled; where it would leave a bracket, that is halved.
    """
    profile, rises = Profile(objective, [index], optima[0]), np.tile(rises, 2)
    anchors, steps = np.vstack([optima, optima]), np.vstack([-steps, steps])
    sides, lowest = np.repeat([-1.0, 1.0], len(optima)), objective.value(anchors)
    wald = np.nan_to_num(np.abs(steps[:, index]))
    lower, upper = (side[index] for side in ranges(objective))
    origin, edge = sides * anchors[:, index], np.where(sides > 0, upper, -lower)
    inside = last = _Refit(anchors, origin, np.zeros(len(anchors)))
    before, outside = _Refit(anchors - steps, origin - wald, last.root - 1), np.full(len(anchors), np.inf)
    hidden = rises <= objective.error(anchors, lowest) / CLOSE  # By rounding, so Wald's end must do.
    ends = np.where(hidden, origin + wald, np.nan)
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

        goals, values = inside.point.copy(), np.full(len(anchors), np.nan)
        goals[:, index] = sides * places
        goals[going], values[going], _ = profile.refit(goals[going], [last.point[going], before.point[going]])
        new = _Refit(goals, places, np.sqrt((values - lowest).clip(0) / rises))
        inside, outside = where(new.root < 1, new, inside), np.where(new.root < 1, outside, places)
        last, before = where(new.root < STEEP, new, last), where(new.root < STEEP, last, before)
    return np.asarray(sides * np.where(np.isnan(ends), otherwise, ends)).reshape(2, -1).T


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
