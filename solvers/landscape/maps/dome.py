"""A sphere seen from above falls away steeply at its rim, where no polynomial can follow it."""

from functools import cached_property

import numpy as np
lazy from scipy.interpolate import RectBivariateSpline

from ...geometry import Sphere
from ...numerics.arrays import Array
from ..plane import Plane, Window


class Dome(Plane):
    """The same half of the sphere by latitude and longitude, in which the objective is smooth throughout."""

    @cached_property
    def _stretch(self) -> Array:
        """Takes the unit disc to the coordinates that the sphere covers."""
        rows = self.dual @ self.problem.geometry.basis
        return np.asarray(np.linalg.cholesky(rows @ rows.T), float)

    def angles(self, coordinates: Array) -> Array:
        """NaN off the sphere."""
        up, across = np.moveaxis(coordinates @ np.linalg.inv(self._stretch).T, -1, 0)
        with np.errstate(all="ignore"):
            height = np.sqrt(1 + 1e-12 - up**2 - across**2)
        return np.stack([np.arctan2(up, np.hypot(across, height)), np.arctan2(across, height)], axis=-1)

    def project(self, points: Array) -> Array:
        return self.angles(super().project(points))

    def lift(self, coordinates: Array, others: Array | None = None) -> Array:
        latitude, longitude = np.moveaxis(coordinates, -1, 0)
        disc = np.stack([np.sin(latitude), np.cos(latitude) * np.sin(longitude)], axis=-1)
        return super().lift(disc @ self._stretch.T, others)


def dome_of(plane: Plane, window: Window) -> Dome | None:
    """If the window shows the rim of a sphere."""
    geometry = plane.problem.geometry
    if not isinstance(geometry, Sphere) or len(plane.axes or ()) < 2 or isinstance(plane, Dome):
        return None
    inside = np.isfinite(plane.lift(window.grid(32))[..., 0])
    if geometry.dimension < 2 or inside.all() or not inside.any():
        return None
    return Dome(plane.problem, plane.anchor, plane.labels, plane.axes, plane.directions, plane.dual)


def spanning(angles: Array) -> Window:
    """A window that holds them all, and has some width even if they are one point."""
    lows, highs = np.nanmin(angles, axis=(0, 1)) - 1e-3, np.nanmax(angles, axis=(0, 1)) + 1e-3
    return Window(*np.column_stack([lows, highs]).clip(-np.pi / 2, np.pi / 2).tolist())


def looked_up(latitudes: Array, longitudes: Array | None, values: Array, angles: Array) -> Array:
    assert longitudes is not None
    spline = RectBivariateSpline(longitudes, latitudes, values)
    return np.where(np.isnan(angles[..., 0]), np.nan, spline.ev(angles[..., 1], angles[..., 0]))
