"""What one step of a run saw and did."""

from dataclasses import dataclass

import numpy as np

from ...numerics.arrays import Array, dot, norm, take
from ...numerics.spectrum import Spectrum
from ...optimize.methods.nelder_mead import Simplex
from ...optimize.methods.newton import Memory
from ...run import Run
from ..plane import Plane, Window
from .narration import bends_wrongly, has_region, sentence, step_from


@dataclass(frozen=True)
class Quadratic:
    """The method's model of the objective, in a plane's coordinates and with the sign that users see.

    Parameters off the plane are eliminated, not held, so that it is level just where the full step lands.
    """

    centre: Array
    value: float
    gradient: Array
    curvature: Array

    def __call__(self, coordinates: Array) -> Array:
        with np.errstate(all="ignore"):
            move = coordinates - self.centre
            values = self.value + dot(move, self.gradient + move @ self.curvature / 2)
        return np.where(np.isfinite(values), values, np.nan)

    def over(self, window: Window, size: int = 128) -> Array:
        """On the same kind of grid as a surface."""
        return self(window.grid(size))


@dataclass(frozen=True)
class Anatomy:
    """Everything is in the plane's coordinates, and None where this method or iterate has no such thing."""

    here: Array
    taken: Array | None  # The next iterate, or where the last step left the objective's domain.
    full: Array | None  # Where the step would land with no safeguard on its length.
    rejected: Array  # (count, coordinates)
    model: Quadratic | None
    region: Array | None  # The trust region's edge: a closed polyline, or on a line its two ends.
    simplex: Array | None  # Nelder-Mead's vertices.
    wrong_way: Array | None  # A direction from `here` in which the curvature has the wrong sign.
    sentence: str


def anatomy(run: Run, iterate: int, plane: Plane) -> Anatomy:
    """Of the step that leaves this iterate. It works from what the run kept, with no pass over the data."""
    points, step = run.trace.points, step_from(run, iterate)
    here = plane.project(points[iterate])
    following = points[iterate + 1] if iterate + 1 < len(points) else run.escape
    memory = None if step is None else take(step.before.memory, 0)
    full = model = region = wrong_way = None
    with np.errstate(all="ignore"):
        if isinstance(memory, Memory):
            full = plane.project(memory.target)
            # The move in the plane for a unit step along each of the model's own axes.
            moves = plane.dual @ run.problem.geometry.frame_at(points[iterate]) @ memory.model.axes
            if np.isfinite(moves).all():
                model = _quadratic(
                    memory.model, moves, here, run.trace.objective[iterate], run.problem.objective.sign
                )
                region = here + memory.reach * _shadow(moves) if has_region(run) else None
                wrong_way = moves[:, 0] if bends_wrongly(memory.model.values) and moves[:, 0].any() else None
        words = sentence(run, iterate)
    return Anatomy(
        here,
        None if following is None else _finite(plane.project(following)),
        _finite(full),
        plane.project(np.reshape(step.rejected if step else (), (-1, points.shape[1]))),
        model,
        _finite(region),
        plane.project(memory.vertices) if isinstance(memory, Simplex) else None,
        wrong_way,
        words,
    )


def _quadratic(model: Spectrum, moves: Array, here: Array, objective: float, sign: float) -> Quadratic | None:
    units = norm(moves)[:, None]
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
    return Quadratic(here, float(objective - sign * gain), sign * gradient, sign * curvature)


def _shadow(moves: Array) -> Array:
    """The outline in the plane of all steps of unit length."""
    if len(moves) == 1:
        return np.stack([-norm(moves), norm(moves)])
    triangle = np.linalg.qr(moves.T, mode="r")
    angles = np.linspace(0, 2 * np.pi, 129)
    outline: Array = np.column_stack([np.cos(angles), np.sin(angles)])[:, : len(triangle)] @ triangle
    return outline


def _finite(coordinates: Array | None) -> Array | None:
    return coordinates if coordinates is not None and np.isfinite(coordinates).all() else None
