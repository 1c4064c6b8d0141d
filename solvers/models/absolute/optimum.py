"""The exact optimum of absolute loss from a point near it, with the proof that it is one."""

from typing import NamedTuple

import numpy as np

from ...geometry import Walls
from ...numerics.arrays import Array, Index, norm
from ..parts.ties import within_cone
from .loss import AbsoluteLoss, whitening
from .vertex import Corner, Facets, lowest_corner

JITTER = 1e-10  # Of a typical residual. It parts tied rows, among which the walk could circle for ever.
PASSES = 5


class Optimum(NamedTuple):
    point: Array
    multipliers: Array  # For each row, within plus or minus its weight.
    forces: Array  # For each bound: what the loss would gain per unit, were it eased.
    level: Array  # As columns, moves that add up to one along which the loss stays the same; perhaps none.


def optimum_near(loss: AbsoluteLoss, point: Array) -> Optimum | None:
    """A pass from far away jitters too coarsely, and then another follows from where it ended."""
    found = None
    for _ in range(PASSES):
        found = _Walk(loss, point).finish()
        if found is None or np.divide(*gap(loss, found.point, found)) <= 1e-2:
            break
        point = found.point
    return found


def gap(loss: AbsoluteLoss, point: Array, optimum: Optimum) -> tuple[float, float]:
    """How far the loss is above the floor that the multipliers prove; and how much of that means nothing.

    It is summed row by row, so that no outlier can hide it.
    """
    residuals = loss.residuals(point[None])[0]
    waste = loss.weights - optimum.multipliers * np.sign(residuals)
    excess = np.abs(waste) @ np.abs(residuals)
    if (walls := loss.geometry.constraints) is not None:
        excess += optimum.forces @ (walls.limits - walls.normals @ point)
    allowed = 1e-8 * loss.typical(point) * loss.weights.mean() + 100 * waste @ loss.rounding(point)
    return float(excess), float(allowed)


class _Walk:
    """Only rows with small residuals take part: the rest keep their sign (Portnoy and Koenker, 1997)."""

    def __init__(self, loss: AbsoluteLoss, point: Array) -> None:
        geometry = loss.geometry
        self.loss, self.point, self.residuals = loss, point, loss.residuals(point[None])[0]
        self.frame = whitening(loss)
        self.moves = geometry.basis @ self.frame * ~geometry.held[:, None]
        self.normals, limits = geometry.constraints or Walls(np.empty((0, len(point))), np.empty(0))
        self.units = norm(self.normals @ self.moves)
        self.walls = self.normals @ self.moves / self.units[:, None]
        self.room = np.maximum(limits - self.normals @ point, 0) / self.units
        self.rounding = 1e-13 * float(loss.weights.sum())

    def finish(self) -> Optimum | None:
        loss, weights = self.loss, self.loss.weights
        jitter = JITTER * loss.typical(self.point) * np.random.default_rng(0).uniform(-1, 1, len(weights))
        shaken = self.residuals + jitter
        distance = np.where(weights > 0, np.abs(shaken), np.inf)
        count = int(len(weights) ** (2 / 3) * np.sqrt(len(self.point))) + 1_000
        while True:
            everything = count >= loss.likelihood.count
            near = weights > 0 if everything else distance <= np.partition(distance, count)[count]
            multipliers = np.where(near, 0.0, np.copysign(weights, shaken))
            facets = Facets(
                np.vstack([loss.predictor.matrix[near] @ self.frame, self.walls]),
                np.concatenate([shaken[near], self.room]),
                np.concatenate([weights[near], np.zeros(len(self.room))]),
                np.concatenate([-weights[near], np.full(len(self.room), -np.inf)]),
            )
            corner = lowest_corner(facets, multipliers @ loss.predictor.matrix @ self.frame, self.rounding)
            if corner is not None:
                after = shaken - loss.predictor.matrix @ (
                    self.frame @ _step(facets, corner, facets.residuals)
                )
                if (multipliers * after >= 0).all():
                    break
            if everything:
                return None
            count *= 3
        inner = int(near.sum())
        multipliers[near] = corner.multipliers[:inner]
        point = self._landing(facets, corner, np.concatenate([self.residuals[near], self.room]))
        forces = -corner.multipliers[inner:] / self.units
        exact = np.concatenate([np.flatnonzero(near), len(weights) + np.arange(len(self.room))])[corner.rows]
        return Optimum(point, multipliers, forces, self._level(facets, corner, point, multipliers, exact))

    def _landing(self, facets: Facets, corner: Corner, residuals: Array) -> Array:
        geometry = self.loss.geometry
        move = self.moves @ _step(facets, corner, residuals)
        point, rounding = self.point + move, 1e-14 * (np.abs(self.point) + np.abs(move))
        rounding += 1e-15 * self.loss.ordinary / self.loss.part.lengths
        for bound in (geometry.lower, geometry.upper, 0 * point):
            point = np.where(~geometry.held & (np.abs(point - bound) <= rounding), bound, point)
        return geometry.feasible(point[None])[0] + 0.0  # type: ignore[no-any-return]

    def _level(self, facets: Facets, corner: Corner, point: Array, multipliers: Array, exact: Index) -> Array:
        """A row whose multiplier is at its limit can leave the fit for free, unless a tied row must pay."""
        loss, rows = self.loss, corner.rows
        slack = 10 * self.rounding * norm(corner.edges.T) + 1e-9 * loss.weights.mean()
        rises = corner.multipliers[rows] - facets.below[rows] <= slack
        falls = facets.above[rows] - corner.multipliers[rows] <= slack
        loose = rises | falls | (rows < 0)
        if not loose.any():
            return self.moves[:, :0]
        edges = (corner.edges * np.where(rises, 1.0, -1.0) / norm(corner.edges.T))[:, loose]
        tied = loss.fitted_exactly(point)
        tied[exact[(rows >= 0) & (exact < len(tied))]] = False
        sides = -np.sign(multipliers[tied])[:, None] * (loss.predictor.matrix[tied] @ (self.frame @ edges))
        walls = -self.walls[loss.geometry.touching(point[None])[0]] @ edges
        mix = within_cone(np.vstack([np.eye(edges.shape[1])[rows[loose] >= 0], sides, walls]))
        if mix is None and (rows < 0).any():
            mix = (rows[loose] < 0).astype(float)
        if mix is None:
            return self.moves[:, :0]
        moves = self.moves @ (edges * mix / norm(mix))[:, np.abs(mix) > 1e-9 * norm(mix)]
        return np.where(np.abs(moves) > 1e-8 * norm(self.moves)[:, None], moves, 0.0)


def _step(facets: Facets, corner: Corner, residuals: Array) -> Array:
    """To where the corner's rows are fitted exactly; refined, since the edges carry the walk's rounding."""
    step = np.zeros(len(corner.rows))
    for _ in range(3):
        step += corner.edges @ (
            (residuals[corner.rows] - facets.matrix[corner.rows] @ step) * (corner.rows >= 0)
        )
    return step
