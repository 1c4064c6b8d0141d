"""What kind of place each point is, judged afresh and not from why a method stopped there.

No slope is left where the Newton decrement g'H^-1 g / 2, the gain that one more step promises, is within
the objective's error. Unlike the size of the gradient, that does not depend on units (Boyd and Vandenberghe,
Convex Optimization, 9.5). It also holds on the way to infinity, so the bowl is then confirmed by values.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Geometry
from ..numerics.arrays import TINY, Array, Index, Mask, apply, each, norm, scattered, take
from ..numerics.derivatives import Curvature
from ..numerics.spectrum import Spectrum, natural_scale
from ..optimize.methods import own_curvature
from ..problem import Objective
from .tolerances import DIGITS, LEVEL, Sample

RISES = np.array([1e2, 1e4])  # The bowl is probed where it should have risen by so many errors,
MATCH = 0.2  # and must do so to within this share.
CHEAP = 20_000  # The cost up to which every axis is probed, and not only the loosest and a blend.


class Kind(IntEnum):
    OPTIMUM = 0
    FLAT = 1  # Level, but no plain bowl: a ridge, a plateau, a runaway, or a minimum such as x^4.
    SADDLE = 2
    SLOPE = 3
    UNDEFINED = 4  # The value, or a derivative.


class Stationarity(NamedTuple):
    """Arrays with one row for each point; `take` gives a single one."""

    kind: Any
    point: Array
    value: Any
    error: Any
    gain: Any  # What a Newton step would still gain.
    at_bound: Any
    dimension: Any  # Directions that no bound blocks,
    curving: Any  # and those of them that curve the right way; -1 if that was not looked at.
    direction: Array  # The one that curves least.

    @property
    def sample(self) -> Sample:
        return Sample(self.point, float(self.value), float(self.error))


def stationarity(
    objective: Objective,
    points: Array,
    certifies: Callable[[Array], bool] | None = None,
    descent: float = 0.0,
) -> Stationarity:
    """`certifies` spares the probing of a level point. `descent` is how far a run has come down."""
    geometry, count, own = objective.geometry, len(points), own_curvature(objective)
    local = objective.local(points, own)
    error = objective.error(points, local.value)
    error += np.nan_to_num(local.last_bits(geometry.magnitude(points))[0], nan=0, posinf=0)
    touching = geometry.touching(points).any(axis=1)
    found = Stationarity(
        np.full(count, Kind.SLOPE),
        points,
        local.value,
        error,
        np.full(count, np.nan),
        touching | geometry.on_surface(points),
        np.full(count, geometry.dimension),
        np.full(count, -1),
        np.full(points.shape, np.nan),
    )
    defined = np.isfinite(local.value) & each(np.isfinite(local.gradient))
    defined &= each(np.isfinite(np.asarray(local.curvature)))
    found.kind[~defined], rows = Kind.UNDEFINED, np.flatnonzero(defined)
    if "derivatives" not in objective.offers and own == "exact":  # Only the model's own certificate can tell.
        found.kind[[row for row in rows if certifies and certifies(points[row])]] = Kind.OPTIMUM
        return found
    level = np.zeros(count, bool)
    for curvature in dict.fromkeys([own, "exact"]):
        if len(rows):
            gain, steps = _decrement(objective, points[rows], curvature)
            found.gain[rows] = np.fmin(found.gain[rows], gain)
            # Where the best value is zero, the error allows almost nothing; so compare with the way come.
            settled = each(np.abs(steps) <= DIGITS * np.abs(points[rows])) & (
                LEVEL * gain <= DIGITS * descent
            )
            level[rows] = settled | ((gain <= LEVEL * error[rows]) & np.isfinite(gain))
            rows = rows[~level[rows]]

    faces = [(np.flatnonzero(level & ~touching), geometry)]
    for row in np.flatnonzero(level & touching):
        faces.append(
            (np.array([row]), geometry.along_walls(geometry.pressed(points[row], local.gradient[row])))
        )
    for rows, face in faces:
        found.dimension[rows] = face.dimension
        if len(rows) and (not face.dimension or (certifies and all(map(certifies, points[rows])))):
            found.kind[rows], found.curving[rows] = Kind.OPTIMUM, face.dimension
        elif len(rows):
            _classify(objective, face, found, rows)
    return found


def in_bowl(objective: Objective, bottom: Stationarity, points: Array) -> bool:
    """Whether the slope at each point is close to what the curvature at an optimum foretells."""
    if bottom.kind != Kind.OPTIMUM or bottom.at_bound or not (objective.smooth and objective.geometry.flat):
        return False
    local, coordinates = objective.local(bottom.point[None], "exact"), objective.geometry.coordinates
    model = Spectrum.of(local, natural_scale(local))
    units = model.axes[0] / np.sqrt(model.values[0])
    foretold = (points - bottom.point) @ coordinates.T @ np.asarray(local.curvature)[0] @ units
    slopes = objective.local(points, "none").gradient @ units
    return bool((norm(slopes - foretold) < 1.5 * MATCH * norm(foretold)).all())


def _decrement(objective: Objective, points: Array, curvature: Curvature) -> tuple[Array, Array]:
    """The gain that a feasible Newton step promises, and the step."""
    geometry, local = objective.geometry, objective.local(points, curvature)
    scale = natural_scale(local)
    model = Spectrum.of(local if objective.convex else geometry.stiffened(points, local), scale)
    values = model.positive(scale * geometry.magnitude(points))
    steps, targets = geometry.minimize(points, model, values)
    gain = (
        model._replace(values=values).decrease(steps) + geometry.penalty(points) - geometry.penalty(targets)
    )
    return np.nan_to_num(gain, nan=np.inf).clip(0), targets - points


def _classify(objective: Objective, face: Geometry, found: Stationarity, rows: Index) -> None:
    """Fills in those rows, which are level."""
    found.kind[rows] = Kind.FLAT
    # The exact curvature may be too ill-conditioned to show its least values, which the Jacobian still does.
    for curvature in dict.fromkeys(["exact", own_curvature(objective)]):
        here = take(found, rows)
        local = objective.local(here.point, curvature, face)
        if curvature != "exact" and local.root is None:
            return
        model = Spectrum.of(local, natural_scale(local))
        axes, frames = model.axes.swapaxes(1, 2), face.frame(here.point).swapaxes(-1, -2)
        if curvature == "exact":
            found.curving[rows] = (model.values > 0).sum(axis=1)
            found.direction[rows] = (axes @ frames)[:, 0]
        axes, least = axes / np.sqrt(np.abs(model.values))[:, :, None], model.values[:, 0]
        if len(down := np.flatnonzero(least < 0)):
            saddles = _confirmed(objective, face, take(here, down), axes[down, :1], -1)
            found.kind[rows[down[saddles]]] = Kind.SADDLE
        if len(up := np.flatnonzero(least > 0)):
            probed = _probed(objective, axes[up], (axes @ frames / here.point[:, None])[up])
            bowls = rows[up[_confirmed(objective, face, take(here, up), probed, 1)]]
            found.kind[bowls], found.curving[bowls] = Kind.OPTIMUM, face.dimension
        if not len(rows := rows[found.kind[rows] == Kind.FLAT]):
            return


def _probed(objective: Objective, axes: Array, moves: Array) -> Array:
    """`moves` is what each axis does to each parameter, as a share of it."""
    shares = 1 + scattered(axes.shape[1])
    blend = apply(axes.swapaxes(1, 2), np.tile(shares / norm(shares), (len(axes), 1)))[:, None]
    if objective.cost * axes.shape[1] > CHEAP:  # A runaway has the axis that moves some parameter the most.
        loosest = np.nan_to_num(np.abs(moves), posinf=0).max(axis=2).argmax(axis=1)
        axes = axes[np.arange(len(axes)), loosest][:, None]
    return np.concatenate([blend, axes], axis=1)


def _confirmed(objective: Objective, face: Geometry, here: Stationarity, axes: Array, sign: int) -> Mask:
    """Whether the objective really rises, or falls, along each axis as the curvature says, on both sides."""
    changes = np.outer(np.maximum(np.maximum(here.error, here.gain), np.sqrt(TINY)), RISES)
    moves = np.multiply.outer([1, -1], np.sqrt(2 * changes)[:, :, None, None] * axes[:, None])
    points = np.broadcast_to(here.point[:, None, None], (*moves.shape[:-1], face.size)).reshape(-1, face.size)
    probes = face.retract(points + face.displacement(points, moves.reshape(len(points), -1)))
    rises = objective.value(probes).reshape(moves.shape[:-1]) - here.value[:, None, None]
    ratios = sign * rises / changes[:, :, None]
    return each((np.abs(ratios.mean(axis=0) - 1) < MATCH) & (ratios.min(axis=0) > 0.5))
