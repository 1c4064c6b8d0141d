"""Newton's method and its relatives: a source of curvature, and a rule for how far to trust it."""

from typing import Any, NamedTuple

import numpy as np

from ...geometry import Geometry
from ...numerics.arrays import (
    EPS,
    Array,
    Mask,
    apply,
    batch_fastest,
    diagonal,
    dot,
    each,
    every,
    some,
    take,
    where,
)
from ...numerics.spectrum import Spectrum
from ...problem import LARGE, Local, Problem
from ...rounding import rounding
from .curvature import Secant, Source
from .state import State, Status, Stepper, status_of

LONG_TOLERANCE = 1e-8  # A gain below its square is lost in rounding, and not worth a pass over a long table.


class Memory(NamedTuple):
    gradient: Array
    matrix: Any  # Kept only by sources that build on it.
    scale: Array
    effect: Array  # The square root of each coordinate's curvature.
    model: Spectrum
    full: Array  # The full step, along the model's axes,
    target: Array  # and where it lands.
    noise: Array
    origin: Array  # A step this small is nothing, even on the way to a parameter of zero.
    least: Array  # The smallest gain yet promised,
    idle: Array  # and the steps since then that gained only rounding.
    first: Mask
    reach: Any = None  # The guard's share of the full step, or its radius.
    rejections: Any = None


class Newton(Stepper):
    """x - H^-1 g with no safeguard, whatever the sign of the curvature."""

    guarded = False

    def __init__(self, problem: Problem, geometry: Geometry, tol: float | None, source: Source) -> None:
        walled = self.guarded or geometry.walls is None
        tol = LONG_TOLERANCE if tol is None and problem.work >= LARGE and not source.remembers else tol
        super().__init__(problem, geometry if walled else geometry.edited(walls=None), tol)
        self.source = source

    def begin(self, starts: Array) -> State:
        return self.arrive(starts, None, None)

    def step(self, state: State) -> State:
        return self.arrive(self.geometry.retract(state.memory.target), state.memory, None)

    def gradient(self, state: State) -> Array:
        gradient: Array = state.memory.gradient
        return gradient

    def curvatures(self, model: Spectrum, extent: Array) -> Array:
        """Those that the full step divides by. A direction both flat and level is left alone."""
        return np.where((model.values == 0) & (model.slopes == 0), 1.0, model.values)

    def scale(self, effect: Array, before: Memory | None) -> Array:
        return np.where(effect > 0, effect, 1.0)

    def stiffen(self, points: Array, local: Local) -> Local:
        return local

    def restless(self, model: Spectrum) -> Any:
        """Rows that should move on although the gradient vanishes."""
        return False

    def arrive(self, points: Array, before: Memory | None, secant: Secant | None) -> State:
        """Build the quadratic model at the points, and say whether there is any use in going on."""
        self.evaluations += len(points)
        points = batch_fastest(points)
        local = self.problem.local(points, self.source.wanted, self.geometry)
        local = self.source.complete(local, self.geometry, points, secant)
        assert local.curvature is not None
        curvature = batch_fastest(local.curvature)
        local = Local(local.value, batch_fastest(local.gradient), curvature, local.root)
        effect = np.sqrt(np.abs(diagonal(curvature)))
        magnitude, scale = batch_fastest(self.geometry.magnitude(points)), self.scale(effect, before)
        stiff = self.stiffen(points, local)
        model = Spectrum.of(stiff, scale)
        if self.guarded and some(flat := model.values[:, :1] == 0):
            # Units remembered from earlier iterates can make a direction seem flat that is not.
            scale = np.where(flat, self.scale(effect, None), scale)
            model = Spectrum.of(stiff, scale)
        values = self.curvatures(model, scale * magnitude)
        full, target = self.geometry.minimize(points, model, values)

        gain, size = 0.5 * dot(np.abs(values) * full, full), np.abs(points)
        noise, grain = rounding(local, magnitude, self.problem.cancelled)
        idle, moved = np.zeros(len(points)), np.ones(len(points), bool)
        if before is None:
            origin, least, first = self.tol**2 * np.minimum(size, 1), gain, moved
        else:
            origin, least, first = before.origin, np.minimum(gain, before.least), ~moved
        settled = each(np.abs(target - points) <= 4 * EPS * size + origin)
        settled |= gain <= self.tol**2 * np.abs(local.value) + 16 * grain
        if before is not None and some(drowned := gain <= noise):
            idle = np.where(drowned & (gain >= 0.98 * before.least), before.idle + 1, 0)
            settled |= idle >= self.source.patience
        if some(settled):
            settled &= ~np.asarray(self.restless(model))
        status = status_of(
            (~np.isfinite(local.value + dot(model.slopes, 0 * model.values)), Status.UNDEFINED),
            (~each(np.isfinite(target)), Status.NO_STEP),
            (settled, Status.SETTLED),
        )
        matrix = local.curvature if self.source.remembers else None
        memory = Memory(
            local.gradient, matrix, scale, effect, model, full, target, noise, origin, least, idle, first
        )
        return State(points, local.value, status, moved, points, memory)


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

    def rash(self, before: State, after: State) -> Mask:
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
        there = self.arrive(trial, memory, secant)

        relief = self.geometry.penalty(state.point) - self.geometry.penalty(trial)
        promised, gained = memory.model.decrease(steps) + relief, state.value - there.value
        # Near the optimum rounding hides the gain, but the slopes at both ends still measure it.
        if some(hidden := np.maximum(np.abs(gained), promised) <= 100 * memory.noise):
            measured = relief - 0.5 * dot(memory.gradient + there.memory.gradient, move)
            gained = np.where(hidden, measured, gained)
        achieved, unusable = gained / np.abs(promised), there.status == int(Status.UNDEFINED)
        if self.source.wanted == "expected" and not self.problem.convex:
            unusable |= self.rash(state, there)
        achieved[unusable] = -np.inf
        if (bold := self.problem.too_bold(state.point, trial)) is not None:
            achieved[bold] = np.minimum(achieved[bold], 0)
        accepted = achieved > 1e-4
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
        hopeless = (np.abs(promised) <= 1e-6 * memory.noise) | (rejections > self.most_rejections)
        here = State(state.point, state.value, status_of((hopeless, Status.STUCK)), accepted, trial, memory)
        return where(accepted, there, _with(here, self.shrunk(state, steps, achieved), rejections))

    def curvatures(self, model: Spectrum, extent: Array) -> Array:
        return model.positive(extent)

    def stiffen(self, points: Array, local: Local) -> Local:
        geometry = self.geometry
        if self.problem.convex or self.source.wanted != "exact" or geometry.constraints is None:
            return local
        curvature = np.array(local.curvature)
        for row in np.flatnonzero(geometry.touching(points).any(axis=1)):
            pressed = geometry.pressed(points[row], local.gradient[row])
            curvature[row] = geometry.stiffened(take(local, [row]), pressed).curvature
        return local._replace(curvature=curvature)


def _with(state: State, reach: Array, rejections: Array) -> State:
    return State(*state[:-1], Memory._make((*state.memory[:-2], reach, rejections)))
