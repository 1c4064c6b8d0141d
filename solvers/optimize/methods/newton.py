"""Newton's method and its relatives.

Near a point x the objective is close to the quadratic f + g's + s'Hs/2, which is level at the step

    s = -H^-1 g

`Newton` takes that step, and the methods in `guards` shorten it where it does not gain. H comes from a
`CurvatureSource`, and is inverted along its own axes, where the step is -slopes / values: see `Spectrum`.
"""

from typing import Any, NamedTuple

import numpy as np

from ...geometry import Geometry
from ...numerics.arrays import Array, batch_fastest, diagonal, dot, each, every, some
from ...numerics.derivatives import Derivatives
from ...numerics.spectrum import Spectrum
from ...problem import LARGE, Objective
from .curvature import CurvatureSource, Secant
from .state import State, Status, Step, Stepper, status_of
from .stopping import Progress

LONG_TOLERANCE = 1e-8  # A gain below its square is lost in rounding, and not worth a pass over a long table.


class Memory(NamedTuple):
    gradient: Array
    matrix: Any  # Kept only by sources that build on it.
    scale: Array
    effect: Array  # The square root of each coordinate's curvature.
    model: Spectrum
    full: Array  # The full step, along the model's axes,
    target: Array  # and where it lands.
    progress: Progress
    reach: Any = None  # The guard's share of the full step, or its radius.
    rejections: Any = None


class Newton(Stepper):
    """x - H^-1 g with no safeguard, whatever the sign of the curvature."""

    guarded = False

    def __init__(
        self, objective: Objective, geometry: Geometry, tol: float | None, source: CurvatureSource
    ) -> None:
        walled = self.guarded or geometry.walls is None
        dear = objective.tariff or (objective.cost >= LARGE and not source.remembers)
        tol = LONG_TOLERANCE if tol is None and dear else tol
        super().__init__(objective, geometry if walled else geometry.edited(walls=None), tol)
        self.source = source

    def begin(self, starts: Array) -> State:
        return self.arrive(starts, None, None)

    def step(self, state: State) -> State:
        return self.arrive(self.geometry.retract(state.memory.target), state.memory, None)

    def describe(self, state: State) -> Step:
        return Step(state.memory.model, state.memory.target)

    def aim(self, state: State) -> Array:
        target: Array = state.memory.target
        return target

    def error(self, state: State) -> Array:
        error: Array = state.memory.progress.error  # It rests on derivatives, which may be undefined.
        return error if every(known := np.isfinite(error)) else np.where(known, error, super().error(state))

    def gradient(self, state: State) -> Array:
        gradient: Array = state.memory.gradient
        return gradient

    def curvatures(self, model: Spectrum, extent: Array) -> Array:
        """Those that the full step divides by. A direction both flat and level is left alone."""
        return np.where((model.values == 0) & (model.slopes == 0), 1.0, model.values)

    def scale(self, effect: Array, before: Memory | None) -> Array:
        return np.where(effect > 0, effect, 1.0)

    def curves_down(self, model: Spectrum) -> Any:
        """Rows that should move on although the gradient vanishes."""
        return False

    def arrive(self, points: Array, before: Memory | None, secant: Secant | None) -> State:
        """Work out the full step from each point, and whether there is any use in taking it."""
        points = batch_fastest(points)
        local, magnitude = self._derivatives(points, secant), batch_fastest(self.geometry.magnitude(points))
        model, effect, scale = self._quadratic(points, local, before)
        values = self.curvatures(model, scale * magnitude)
        full, target = self.geometry.minimize(points, model, values)

        gain, (error, grain) = 0.5 * dot(np.abs(values) * full, full), local.last_bits(magnitude)
        error += self.objective.error(points, local.value)
        progress = (
            before.progress.next(gain, error) if before else Progress.at_start(points, gain, error, self.tol)
        )
        settled = progress.settled(points, target, local.value, grain, self.tol)
        if some(settled := settled | (progress.idle >= self.source.patience)):
            settled &= ~np.asarray(self.curves_down(model))
        status = status_of(
            (~np.isfinite(local.value + dot(model.slopes, 0 * model.values)), Status.UNDEFINED),
            (~each(np.isfinite(target)), Status.NO_STEP),
            (settled, Status.SETTLED),
        )
        matrix, moved = local.curvature if self.source.remembers else None, np.ones(len(points), bool)
        memory = Memory(local.gradient, matrix, scale, effect, model, full, target, progress)
        return State(points, local.value, status, moved, points, memory)

    def _derivatives(self, points: Array, secant: Secant | None) -> Derivatives:
        self.evaluations += len(points)
        local = self.objective.local(points, self.source.wanted, self.geometry)
        value, gradient, curvature, root = self.source.complete(local, self.geometry, points, secant)
        return Derivatives(value, batch_fastest(gradient), batch_fastest(np.asarray(curvature)), root)

    def _quadratic(
        self, points: Array, local: Derivatives, before: Memory | None
    ) -> tuple[Spectrum, Array, Array]:
        """The model; each coordinate's effect; and the units in which the model's axes were found."""
        effect = np.sqrt(np.abs(diagonal(np.asarray(local.curvature))))
        scale = self.scale(effect, before)
        if self.guarded and self.source.wanted == "exact" and not self.objective.convex:
            local = self.geometry.stiffened(points, local)
        model = Spectrum.of(local, scale)
        if self.guarded and some(flat := model.values[:, :1] == 0):
            # Units remembered from earlier iterates can make a direction seem flat that is not.
            scale = np.where(flat, self.scale(effect, None), scale)
            model = Spectrum.of(local, scale)
        return model, effect, scale
