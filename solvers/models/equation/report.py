"""Newton's method for roots as it is drawn in books: a tangent in one unknown, zero curves in two."""

import numpy as np
lazy from contourpy import contour_generator

from ...core.charts import Bars, Chart, Line, Points, Role
from ...numerics.arrays import Array
from ...problem import Report, Sampling
from .objective import System

FORESEEN = 30  # Full steps that are taken to find what the picture should frame,
DRAWN = 4  # and how many of them are drawn.
GRID = 201


class RootReport(Report[System]):
    def sampling(self, point: Array) -> Sampling | str:
        return "A root has no standard errors."

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        system, free = self.objective, np.flatnonzero(~self.objective.geometry.held)
        if len(free) > 2 or not np.isfinite(point).all():
            [residuals] = system.residuals(point[None])
            bars = Bars(np.arange(len(residuals), dtype=float), residuals, 0.8)
            return (Chart("", "left side less right", (bars,), x_names=tuple(system.labels)),)
        path = [point]
        while len(path) <= FORESEEN and np.isfinite(ahead := path[-1] + system.step(path[-1])).all():
            path.append(ahead)
        axes = self._axes(np.array(path))[:, free]
        draw = self._tangent if len(free) == 1 else self._zero_curves
        return (draw(np.array(path[: DRAWN + 1]), free.tolist(), axes),)

    def _axes(self, path: Array) -> Array:
        """Round where the steps come nearest to a root. Its size goes by doubling, so it holds still."""
        system = self.objective
        centre = path[np.nan_to_num(system.value(path), nan=np.inf).argmin()]
        sizes = np.abs(centre) * system.holds(centre).all()
        sizes = np.where(sizes > 1e-9 * sizes.max(), sizes, sizes.max() or 1.5)
        reach = np.maximum(np.abs(path[0] - centre), 1.5 * sizes)
        reach = np.maximum(reach, np.abs(path[:2] - centre).max(axis=0).clip(max=4 * reach))
        half = 2 ** np.ceil(np.log2(1.2 * reach))
        return np.asarray(half / 4 * np.round(4 * centre / half) + np.linspace(-1, 1, GRID)[:, None] * half)

    def _on_grid(self, point: Array, free: list[int], places: Array) -> Array:
        points = np.tile(point, (len(places), 1))
        points[:, free] = places
        residuals = self.objective.residuals(points).T
        return np.where(np.isfinite(residuals), residuals, np.nan)

    def _tangent(self, path: Array, free: list[int], axes: Array) -> Chart:
        system, x, steps = self.objective, axes[:, 0], path[:, free[0]]
        curves, heights = self._on_grid(path[0], free, axes), system.residuals(path).T
        # Near a pole, or far up an exponential, the curve would flatten all that matters.
        typical = np.median(np.abs(np.nan_to_num(curves)))
        curves[np.abs(curves) > 4 * max(typical, np.abs(np.nan_to_num(heights[:, :2])).max())] = np.nan
        layers: list[Line | Points] = [Line(x[[0, -1]], np.zeros(2), role="data")]
        slopes = system.tangents(path[:1])[1][0, :, free[0]]
        for label, curve, height, slope in zip(system.labels, curves, heights, slopes, strict=True):
            stairs = np.column_stack([0 * height, height]).ravel()
            layers += [
                Line(x, curve, label, "data"),
                Line(np.repeat(steps, 2), stairs, "further full steps", "guide"),
                Line(x, height[0] + slope * (x - steps[0]), "tangent"),
                Points(steps[:1], height[:1], role="fit"),
            ]
        layers.append(Points(steps[1:2], 0 * steps[1:2], "full step", "part"))
        return Chart(system.names[free[0]], "left side less right", tuple(layers))

    def _zero_curves(self, path: Array, free: list[int], axes: Array) -> Chart:
        """Each curve's linear approximation is zero along a line, and the full step is where those cross."""
        system, places = self.objective, np.dstack(np.meshgrid(*axes.T)).reshape(-1, 2)
        [residuals], [jacobian] = system.tangents(path[:1])
        linear = residuals[:, None] + jacobian[:, free] @ (places - path[0, free]).T

        def zeros(values: Array, label: str, role: Role) -> Line:
            pieces = contour_generator(axes[:, 0], axes[:, 1], values.reshape(GRID, GRID)).lines(0.0)
            gap = np.full((1, 2), np.nan)
            x, y = np.vstack([gap, *(part for piece in pieces for part in (np.asarray(piece), gap))]).T
            return Line(x, y, label, role)

        frame = np.array([axes[0], [np.nan, np.nan], axes[-1]]).T
        layers: list[Line | Points] = [Line(frame[0], frame[1], role="data")]
        for label, curve, line in zip(
            system.labels, self._on_grid(path[0], free, places), linear, strict=True
        ):
            layers += [zeros(curve, label, "part"), zeros(line, "tangents", "guide")]
        x, y = path[:2, free].T
        layers += [Line(x, y, "full step"), Points(x[:1], y[:1], role="fit")]
        return Chart(system.names[free[0]], system.names[free[1]], tuple(layers))
