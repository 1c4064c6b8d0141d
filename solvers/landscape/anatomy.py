"""What one step of a run saw and did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array, dot, norm
from ..numerics.spectrum import Spectrum
from ..run import Run
from .narration import bends_wrongly
from .plane import CIRCLE, Plane, axis_plane

Term = tuple[str, Array | None]  # Named numbers, or an operator between them.


@dataclass(frozen=True)
class Quadratic:
    """The method's model of the objective, in the parameters of a plane and with the sign that users see.

    Parameters off the plane are eliminated, not held, so that it is level just where the full step lands.
    """

    centre: Array
    value: float
    gradient: Array
    curvature: Array
    natural: Callable[[Array], Array]  # From the plane's coordinates to those parameters.

    def __call__(self, coordinates: Array) -> Array:
        with np.errstate(all="ignore"):
            move = self.natural(coordinates) - self.centre
            values = self.value + dot(move, self.gradient + move @ self.curvature / 2)
        return np.where(np.isfinite(values), values, np.nan)

    def ring(self) -> tuple[Array, Array] | None:
        """For a bowl or a dome: its level point, and the contour through `centre` as seen from there."""
        sign = np.sign(self.curvature[0, 0])
        try:
            root = np.linalg.cholesky(sign * self.curvature)
            move = np.linalg.solve(self.curvature, self.gradient)
        except np.linalg.LinAlgError:
            return None
        return self.centre - move, norm(move @ root) * CIRCLE @ np.linalg.inv(root)


class Anatomy:
    """Of the step that leaves an iterate. It works from what the run kept, with no pass over the data.

    Places are in the plane's coordinates, and None where this method or iterate has no such thing.
    """

    model: Quadratic | None = None
    region: Array | None = None  # The trust region's edge: a closed polyline, or on a line its two ends.
    wrong_way: Array | None = None  # A direction from `here` in which the curvature has the wrong sign.
    tangents: tuple[Quadratic, ...] = ()  # Of the plane's equations. Each is a model with no curvature.
    update: tuple[Term, ...] = ()  # The step's formula.

    @np.errstate(all="ignore")
    def __init__(self, run: Run, iterate: int, plane: Plane) -> None:
        def placed(point: Array | None) -> Array | None:
            return None if point is None else _finite(plane.project(point))

        point, step, terms = run.trace.points[iterate], run.step(iterate), dict[str, Array]()
        following = run.trace.points[iterate + 1] if iterate + 1 < len(run.trace) else run.escape
        self.here, here = plane.project(point), plane.linear.project(point)
        self.taken = placed(following)  # The next iterate, or where the last step left the domain.
        self.full = placed(step.target)  # Where the step would land with no safeguard on its length.
        self.simplex = placed(step.simplex)  # Nelder-Mead's vertices.
        self.rejected = plane.project(np.reshape(step.rejected, (-1, len(point))))
        if step.model is not None:
            # The move in the plane for a unit step along each of the model's own axes.
            moves = plane.dual @ run.problem.geometry.frame_at(point) @ step.model.axes
            self.model = _quadratic(step.model, moves, plane, here, run.trace.objective[iterate])
            if self.model is not None:
                terms = {"slope": self.model.gradient, "curvature": self.model.curvature}
            if step.radius is not None and np.isfinite(moves).all():
                self.region = _finite(plane.placed(here + step.radius * _shadow(moves)))
            if bends_wrongly(step) and moves[:, 0].any():
                self.wrong_way = _finite(moves[:, 0] * plane.stretch(point))
        if plane.equations:
            [values], [slopes] = plane.equations.tangents(point[None])
            slopes, flat = plane.linear.project(slopes), np.zeros((len(here),) * 2)
            terms, lines = {"value": values, "slope": slopes}, zip(values, slopes, strict=True)
            self.tangents = tuple(Quadratic(here, *line, flat, plane.natural) for line in lines)
        if following is not None and plane.axes is not None:
            self.update = _update(here, plane.linear.project(following), terms, step.share or 1.0)


def derivatives(run: Run, iterate: int) -> Array:
    """With one parameter: the slope and the curvature that the method saw there; NaN if they are not kept.

    For one equation they are instead its value and its slope, whose ratio is Newton's step for roots.
    """
    if equations := axis_plane(run.problem, [0], run.start).equations:
        with np.errstate(all="ignore"):
            return np.append(*equations.tangents(run.trace.points[iterate, None]))
    model, frame = run.step(iterate).model, run.problem.geometry.frame_at(run.trace.points[iterate])
    if model is None or not model.values.size:
        return np.full(2, np.nan)
    unit = (frame @ model.axes).item()
    with np.errstate(all="ignore"):
        return run.problem.objective.sign * np.append(model.slopes / unit, model.values / unit / unit)


def _update(here: Array, there: Array, terms: dict[str, Array], share: float) -> tuple[Term, ...]:
    """Newton's formula if it gives this step; a trust region, a bound or a safeguard may choose another."""
    middle: tuple[Term, ...] = (("+", None), ("step", there - here))
    if terms and all(np.isfinite(term).all() for term in terms.values()):
        vector, matrix = terms.items()
        newton = share * np.linalg.lstsq(matrix[1], vector[1], rcond=0)[0]
        if np.allclose(here - there, newton, rtol=1e-4, atol=1e-12 * np.abs(here).max()):
            ratio = (vector, ("÷", None), matrix) if len(here) == 1 else (matrix, ("⁻¹", None), vector)
            middle = (("−" if share == 1 else f"− {share:.3g} ×", None), *ratio)
    return (("here", here), *middle, ("=", None), ("next", there))


def _quadratic(
    model: Spectrum, moves: Array, plane: Plane, here: Array, objective: float
) -> Quadratic | None:
    units, sign = norm(moves)[:, None], plane.problem.objective.sign
    if moves.shape[1] < len(here) or not np.isfinite(moves / units).all():
        return None
    try:
        if moves.shape[1] == len(here):
            steps = np.linalg.inv(moves / units) / units.T
            gradient, curvature, gain = model.slopes @ steps, steps.T * model.values @ steps, 0.0
        else:
            values = np.where((model.values == 0) & (model.slopes == 0), 1.0, model.values)
            curvature = np.linalg.inv(moves / units / values @ (moves / units).T) / units / units.T
            full = -moves @ (model.slopes / values)
            gradient = -curvature @ full
            gain = float(model.slopes @ (model.slopes / values) + gradient @ full) / 2
    except np.linalg.LinAlgError:
        return None
    if not np.isfinite(curvature.sum() + gradient.sum() + objective + gain):
        return None
    return Quadratic(here, float(objective - sign * gain), sign * gradient, sign * curvature, plane.natural)


def _shadow(moves: Array) -> Array:
    """The outline in the plane of all steps of unit length."""
    if len(moves) == 1:
        return np.stack([-norm(moves), norm(moves)])
    triangle = np.linalg.qr(moves.T, mode="r")
    outline: Array = CIRCLE[:, : len(triangle)] @ triangle
    return outline


def _finite(coordinates: Array) -> Array | None:
    return coordinates if np.isfinite(coordinates).all() else None
