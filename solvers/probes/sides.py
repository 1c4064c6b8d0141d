"""Follow one parameter's profile to each side, until the objective rises or the parameter meets a limit."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..problem import Objective
from .profile import Profile
from .tolerances import LEVEL, MATTERS, PLAINLY, REAL, Sample

OUTWARD = np.array([1.02, 1.3, 2, 4, 8, 16])  # Multiples of the parameter,
FURTHER = 16.0 ** np.arange(2, 8)  # and more of them for as long as the gains keep their pace.
INWARD = 1 / np.array([1.02, 1.3, 2, 4, 16, 64, 1e3, 1e4, 1e6, 1e8, 1e11, 1e14, 1e20])
FROM_ZERO = np.array([1e-6, 1e-3, 0.1, 1, 4, 16])  # These three are shares of the parameter's size.
TO_EDGE = np.array([1e-3, 1e-5, 1e-7, 1e-9, 1e-11, 1e-13])
NEAR_EDGE = 1e-4
PACE = 0.9  # Gains for each tenfold approach that shrink more slowly than this add up without limit.


class Side(NamedTuple):
    index: int  # type: ignore[assignment]
    limit: float  # Where the parameter was heading: infinity, zero, or the edge of the domain.
    samples: list[Sample]  # Each stop at which the objective had not yet risen.
    rise: float  # By how much it then did. Zero if it never did.

    @property
    def open(self) -> bool:
        return not self.rise

    @property
    def lowest(self) -> Sample:
        return min(self.samples, key=lambda sample: sample.at_worst)

    @property
    def keeps_pace(self) -> bool:
        """Gain follows gain, as rounding never would, and they do not die away."""
        last = self.samples[-4:]
        if last[-1].value == -np.inf:
            return True
        if len(last) < 4 or not all(after.beats(before) for before, after in pairwise(last)):
            return False
        places = np.array([sample.point[self.index] for sample in last])
        paces = np.abs(np.diff([sample.value for sample in last]) / np.diff(np.log(self._distances(places))))
        return bool((paces[1:] > PACE * paces[:-1]).all())

    def _distances(self, places: Array) -> Array:
        return np.abs(places - self.limit if np.isfinite(self.limit) else places)


def both_sides(profile: Profile, here: Sample, size: float) -> tuple[Side, Side]:
    """Away from zero, and towards it. `size` is one that is natural for the parameter."""
    place = here.point[profile.held[0]]
    if not place:
        return _outward(profile, here, size * FROM_ZERO, size), _outward(
            profile, here, -size * FROM_ZERO, size
        )
    # A parameter that has all but vanished must grow back to its size before it has any effect.
    regrown = np.geomspace(OUTWARD[-1], max(2 * size / abs(place), OUTWARD[-1]), 7)[1:]
    stops = place * np.unique(np.append(OUTWARD, regrown.round()))
    return _outward(profile, here, stops, size), walk(profile, [here], place * INWARD, 0.0)


def to_edge(objective: Objective, point: Array, index: int, size: float) -> Side | None:
    """The slice up to a place close by, other than zero, at which the objective stops being defined."""
    for side in (-size, size):
        inside, outside = point[index], point[index] + NEAR_EDGE * side
        for narrowing in range(9):
            line = np.tile(point, (32 if narrowing else 1, 1))
            line[:, index] = np.linspace(outside, inside, len(line))
            undefined = ~np.isfinite(objective.value(line))
            if not undefined[0] or not objective.geometry.contains(line[:1])[0]:
                break
            if narrowing and (first := int(undefined.argmin())):
                inside, outside = line[first, index], line[first - 1, index]
        else:
            if abs(inside) > TO_EDGE[-1] * size:
                profile = Profile(objective, [index], point, 0)
                return walk(
                    profile, [profile.at(inside - TO_EDGE[0] * side)], inside - TO_EDGE[1:] * side, inside
                )
    return None


def walk(profile: Profile, samples: list[Sample], stops: Iterable[float], limit: float) -> Side:
    index, geometry = profile.held[0], profile.objective.geometry
    side = Side(index, limit, list(samples), 0.0)
    for stop in stops:
        if not geometry.lower[index] <= stop <= geometry.upper[index]:
            return side._replace(rise=np.inf)
        sample, lowest = profile.at(float(stop)), side.lowest
        if np.isnan(sample.value):  # Once the walk has come far, that is overflow and no wall.
            return side._replace(rise=0.0 if len(side.samples) > len(OUTWARD) else np.inf)
        if lowest.beats(sample):
            return side._replace(rise=sample.value - lowest.value)
        swamped = sample.error > max(MATTERS * abs(sample.value), REAL**2 * samples[0].error)
        if swamped and not sample.beats(lowest):  # From here on, no rise could be seen.
            return side if len(side.samples) > 1 else side._replace(rise=np.inf)
        side.samples.append(sample)
        if sample.value == -np.inf:
            break
    return side


def _outward(profile: Profile, here: Sample, stops: Array, size: float) -> Side:
    side = walk(profile, [here], stops, np.copysign(np.inf, stops[0]))
    far = abs(side.samples[-1].point[side.index]) >= OUTWARD[1] * size * (1 - MATTERS)
    level = not side.lowest.beats(here)
    if far and level and profile.objective.smooth and side.rise > PLAINLY * abs(here.value) > 0:
        # What is smooth cannot be level for so long and then leap: the refit has met an overflow.
        geometry = profile.objective.geometry
        return (
            side
            if np.isfinite((geometry.upper if side.limit > 0 else geometry.lower)[side.index])
            else side._replace(rise=0.0)
        )
    for stop in stops[-1] / OUTWARD[-1] * FURTHER:
        count = len(side.samples)
        # Go on while the gains keep their pace, or while the error clears and may yet uncover a rise.
        gaining = side.keeps_pace and not profile.objective.bounded_below
        clearing = REAL * side.samples[-1].error < here.error > MATTERS * abs(here.value) / LEVEL
        if not (side.open and (gaining or clearing)) or side.samples[-1].value == -np.inf:
            break
        if len((side := walk(profile, side.samples, [stop], side.limit)).samples) == count:
            break
    return side
