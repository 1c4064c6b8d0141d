"""What one step of a run saw and did."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Array, dot, norm
from ...numerics.spectrum import Spectrum
from ...run import Run
from ..plane import Plane, Window, axis_plane
from .narration import bends_wrongly, sentence

Term = tuple[str, Array]  # Named numbers,
Sign = tuple[str, None]  # and an operator between them.

ANGLES = np.linspace(0, 2 * np.pi, 257)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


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

    def over(self, window: Window, size: int = 128) -> Array:
        """On the same kind of grid as a surface."""
        return self(window.grid(size))

    def ring(self) -> tuple[Array, Array] | None:
        """For a bowl or a dome: its level point, and the contour through `centre` as seen from there."""
        sign = np.sign(self.curvature[0, 0])
        try:
            root = np.linalg.cholesky(sign * self.curvature)
            move = np.linalg.solve(self.curvature, self.gradient)
        except np.linalg.LinAlgError:
            return None
        return self.centre - move, norm(move @ root) * CIRCLE @ np.linalg.inv(root)


@dataclass(frozen=True)
class Anatomy:
    """Everything is in the plane's coordinates, and None where this method or iterate has no such thing."""

    here: Array
    taken: Array | None  # The next iterate, or where the last step left the objective's domain.
    full: Array | None  # Where the step would land with no safeguard on its length.
    rejected: Array  # (count, coordinates)
    model: Quadratic | None
    tangents: tuple[Quadratic, ...]  # Of the plane's equations. Each is a model with no curvature.
    region: Array | None  # The trust region's edge: a closed polyline, or on a line its two ends.
    simplex: Array | None  # Nelder-Mead's vertices.
    wrong_way: Array | None  # A direction from `here` in which the curvature has the wrong sign.
    sentence: str
    update: tuple[Term | Sign, ...]  # The step's formula.


def anatomy(run: Run, iterate: int, plane: Plane) -> Anatomy:
    """Of the step that leaves this iterate. It works from what the run kept, with no pass over the data."""
    points, step = run.trace.points, run.step(iterate)
    following = points[iterate + 1] if iterate + 1 < len(points) else run.escape
    here, model, region, wrong_way = plane.linear.project(points[iterate]), None, None, None
    with np.errstate(all="ignore"):
        if step.model is not None:
            # The move in the plane for a unit step along each of the model's own axes.
            moves = plane.dual @ run.problem.geometry.frame_at(points[iterate]) @ step.model.axes
            if np.isfinite(moves).all():
                model = _quadratic(step.model, moves, plane, here, run.trace.objective[iterate])
                region = None if step.radius is None else plane.placed(here + step.radius * _shadow(moves))
                if bends_wrongly(step) and moves[:, 0].any():
                    wrong_way = moves[:, 0] * plane.stretch(points[iterate])
        taken, full = (None if point is None else plane.project(point) for point in (following, step.target))
        terms, tangents = _bowl(model), []
        if plane.equations:
            [values], [slopes] = plane.equations.tangents(points[iterate, None])
            slopes, flat = plane.linear.project(slopes), np.zeros((len(here),) * 2)
            terms = ("value", values), ("slope", slopes)
            tangents = [
                Quadratic(here, *line, flat, plane.natural) for line in zip(values, slopes, strict=True)
            ]
        update: tuple[Term | Sign, ...] = ()
        if following is not None and plane.axes is not None:
            update = _update(here, plane.linear.project(following), terms, step.share or 1.0)
        return Anatomy(
            plane.placed(here),
            _finite(taken),
            _finite(full),
            plane.project(np.reshape(step.rejected, (-1, points.shape[1]))),
            model,
            tuple(tangents),
            _finite(region),
            None if step.simplex is None else plane.project(step.simplex),
            wrong_way,
            sentence(run, iterate),
            update,
        )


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


def _bowl(model: Quadratic | None) -> tuple[Term, Term] | None:
    return None if model is None else (("slope", model.gradient), ("curvature", model.curvature))


def _update(
    here: Array, there: Array, terms: tuple[Term, Term] | None, share: float
) -> tuple[Term | Sign, ...]:
    """Newton's formula if it gives this step; a trust region, a bound or a safeguard may choose another."""
    middle: tuple[Term | Sign, ...] = (("+", None), ("step", there - here))
    if terms and np.isfinite(terms[1][1]).all():
        vector, matrix = terms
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


def _finite(coordinates: Array | None) -> Array | None:
    return coordinates if coordinates is not None and np.isfinite(coordinates).all() else None
