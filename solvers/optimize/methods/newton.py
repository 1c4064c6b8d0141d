"""Newton's method and its relatives.

Near a point x the objective is close to the quadratic f + g's + s'Hs/2, which is level at the step

    s = -H^-1 g

`Newton` takes that step. `Guarded` takes it only if it gains a share of what the quadratic promised, and
otherwise a shorter one (Nocedal and Wright, Numerical Optimization, chapters 3 and 4). H comes from a
`CurvatureSource`, and is inverted along its own axes, where the step is -slopes / values: see `Spectrum`.
"""

from typing import Any, NamedTuple

import numpy as np

from ...geometry import Geometry
from ...numerics.arrays import EPS, Array, Mask, apply, batch_fastest, diagonal, dot, each, every, some, where
from ...numerics.derivatives import Derivatives
from ...numerics.spectrum import Spectrum
from ...problem import LARGE, Objective
from .curvature import CurvatureSource, Secant
from .state import State, Status, Step, Stepper, status_of

LONG_TOLERANCE = 1e-8  # A gain below its square is lost in rounding, and not worth a pass over a long table.
SUFFICIENT = 1e-4  # The share of its promise that a trial must gain (Armijo's condition).
SLIGHT = 1e-3  # Of the point, for a step.
UNRESOLVED = 100  # Up to this many errors, a difference of two values says little of the true gain.


class Memory(NamedTuple):
    gradient: Array
    matrix: Any  # Kept only by sources that build on it.
    scale: Array
    effect: Array  # The square root of each coordinate's curvature.
    model: Spectrum
    full: Array  # The full step, along the model's axes,
    target: Array  # and where it lands.
    error: Array  # Of the value;
    sound: Array  # and that error when the gain last stood clear of it.
    origin: Array  # A step this small is nothing, even on the way to a parameter of zero.
    opening: Array  # The gain promised at the start,
    least: Array  # the smallest yet promised,
    idle: Array  # and the steps since then that gained only rounding.
    first: Mask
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
        error: Array = state.memory.error  # It rests on derivatives, which may be undefined.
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
        self.evaluations += len(points)
        points = batch_fastest(points)
        local = self.objective.local(points, self.source.wanted, self.geometry)
        local = self.source.complete(local, self.geometry, points, secant)
        assert local.curvature is not None
        local = Derivatives(
            local.value, batch_fastest(local.gradient), batch_fastest(local.curvature), local.root
        )
        magnitude = batch_fastest(self.geometry.magnitude(points))
        model, effect, scale = self._quadratic(points, local, before)
        values = self.curvatures(model, scale * magnitude)
        full, target = self.geometry.minimize(points, model, values)

        gain, first = 0.5 * dot(np.abs(values) * full, full), np.full(len(points), before is None)
        error, grain = local.last_bits(magnitude)
        error += self.objective.error(points, local.value)
        origin = self.tol**2 * np.minimum(np.abs(points), 1) if before is None else before.origin
        sound = error if before is None else np.where(gain > error, error, before.sound)
        opening = gain if before is None else before.opening
        least = gain if before is None else np.minimum(gain, before.least)
        idle = np.zeros(len(points))
        if before is not None and some(below_error := gain <= error):
            futile = (gain >= 0.98 * before.least) | (error > 1.2 * before.error)
            idle = np.where(below_error & futile, before.idle + 1, 0)
        # A run stops when the step would change no digit; when it would gain less than tol^2 of the value,
        # or than the parameters' last bits are worth; or when step after step gains only rounding.
        moves, size = np.abs(target - points), np.abs(points)
        settled = (
            each(moves <= 4 * EPS * size + origin) | (gain <= 16 * grain) | (idle >= self.source.patience)
        )
        if some(
            slight := gain <= self.tol**2 * np.abs(local.value)
        ):  # A large constant makes any gain seem so.
            settled |= slight & ((gain <= SLIGHT**2 * opening) | each(moves <= SLIGHT * size))
        if some(settled):
            settled &= ~np.asarray(self.curves_down(model))
        status = status_of(
            (~np.isfinite(local.value + dot(model.slopes, 0 * model.values)), Status.UNDEFINED),
            (~each(np.isfinite(target)), Status.NO_STEP),
            (settled, Status.SETTLED),
        )
        matrix = local.curvature if self.source.remembers else None
        memory = Memory(
            local.gradient,
            matrix,
            scale,
            effect,
            model,
            full,
            target,
            error,
            sound,
            origin,
            opening,
            least,
            idle,
            first,
        )
        return State(points, local.value, status, np.ones(len(points), bool), points, memory)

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


class Guarded(Newton):
    """Accepts a trial only if it gains a share of what the model promised; else tries a shorter one."""

    guarded = True
    most_rejections = 100

    def first_reach(self, state: State) -> Array:
        raise NotImplementedError

    def propose(self, state: State) -> tuple[Array, Array]:
        """A step along the model's axes, and where it lands."""
        raise NotImplementedError

    def grown(self, state: State, steps: Array, achieved: Array) -> Array:
        """The reach after a trial that was accepted. `achieved` is the gain as a share of the promise."""
        raise NotImplementedError

    def shrunk(self, state: State, steps: Array, achieved: Array) -> Array:
        raise NotImplementedError

    def loses_sensitivity(self, before: State, after: State) -> Mask:
        """Steps that all but cost a parameter its effect. However much they gain, they end on a plateau."""
        shrinkage = np.sqrt(np.minimum(np.abs(after.value / before.value), 1))[:, None]
        lost: Mask = (after.memory.effect < 1e-3 * shrinkage * before.memory.effect).any(axis=1)
        return np.asarray(lost & (before.memory.rejections < 12))  # Unless even the shortest steps do it.

    def begin(self, starts: Array) -> State:
        state = super().begin(starts)
        return _with(state, self.first_reach(state), np.zeros(len(starts)))

    def step(self, state: State) -> State:
        memory: Memory = state.memory
        steps, trial = self.propose(state)
        trial, move = self.geometry.retract(trial), apply(memory.model.axes, steps)
        secant = Secant(move, memory.gradient, memory.matrix, memory.first)
        if self.objective.tariff:  # One call shows a bad trial, and spares those for its derivatives.
            values = self.objective.value(trial)
            worse = values > state.value + UNRESOLVED * memory.error
            there = self.arrive(np.where(worse[:, None], np.nan, trial), memory, secant)
            there = there._replace(value=values, status=there.status * ~worse)
        else:
            there = self.arrive(trial, memory, secant)

        relief = self.geometry.penalty(state.point) - self.geometry.penalty(trial)
        promised, gained = memory.model.decrease(steps) + relief, state.value - there.value
        # Near the optimum rounding hides the gain, but the slopes at both ends still measure it.
        if some(hidden := np.maximum(np.abs(gained), promised) <= UNRESOLVED * memory.error):
            measured = relief - 0.5 * dot(memory.gradient + there.memory.gradient, move)
            gained = np.where(hidden, measured, gained)
        achieved, unusable = gained / np.abs(promised), there.status == int(Status.UNDEFINED)
        # Where the error has outgrown the gain, a lower value is only luck.
        # An estimated curvature makes the error itself vary from step to step, so it gets more room.
        room = UNRESOLVED if self.source.remembers else 4
        unusable |= there.memory.error > room * memory.sound + np.maximum(np.abs(promised), gained)
        if self.source.wanted == "expected" and not self.objective.convex:
            unusable |= self.loses_sensitivity(state, there)
        achieved[unusable] = -np.inf
        if (vetoed := self.objective.vetoes(state.point, trial)) is not None:
            achieved[vetoed] = np.minimum(achieved[vetoed], 0)
        accepted = achieved > SUFFICIENT
        rejections = np.zeros(len(trial))
        if some(hidden):
            accepted |= hidden & (there.memory.least < memory.least) & ~unusable
            achieved[hidden & accepted] = 1
            if not self.source.remembers:  # If the slopes, too, are only rounding, such steps never end.
                np.copyto(rejections, memory.rejections, where=hidden & (there.memory.least >= memory.least))

        there = _with(there, self.grown(state, steps, achieved), rejections)
        if every(accepted):
            return there
        rejections = memory.rejections + 1
        hopeless = (np.abs(promised) <= 1e-6 * memory.error) | (rejections > self.most_rejections)
        here = State(state.point, state.value, status_of((hopeless, Status.STUCK)), accepted, trial, memory)
        return where(accepted, there, _with(here, self.shrunk(state, steps, achieved), rejections))

    def curvatures(self, model: Spectrum, extent: Array) -> Array:
        return model.positive(extent)


def _with(state: State, reach: Array, rejections: Array) -> State:
    return State(*state[:-1], Memory._make((*state.memory[:-2], reach, rejections)))
