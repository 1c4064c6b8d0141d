"""Two ways to shorten a step: back along its line, or within a region where the model is trusted."""

from typing import Any

import numpy as np

from ...numerics.arrays import Array, apply, dot, every, norm, some, where
from ...numerics.spectrum import Spectrum
from .newton import Guarded, Memory
from .state import State, Step

FIRST_RADIUS = 0.3  # Of the position. A bold first step tends to land in another valley.


class LineSearch(Guarded):
    def describe(self, state: State) -> Step:
        share = float(state.memory.reach)
        return super().describe(state)._replace(share=share, shortened=share < 1)

    def first_reach(self, state: State) -> Array:
        return np.ones(len(state.point))

    def propose(self, state: State) -> tuple[Array, Array]:
        memory: Memory = state.memory
        share = memory.reach[:, None]
        if every(share == 1):
            return memory.full, memory.target
        steps = share * memory.full
        if self.geometry.flat:
            moves = share * (memory.target - state.point)
        else:
            moves = self.geometry.displacement(state.point, apply(memory.model.axes, steps))
        return steps, np.where(share == 1, memory.target, state.point + moves)

    def grown(self, state: State, steps: Array, achieved: Array) -> Array:
        return self.first_reach(state)

    def shrunk(self, state: State, steps: Array, achieved: Array) -> Array:
        memory: Memory = state.memory
        shorter: Array = memory.reach * np.where(achieved > -4, 0.5, 0.1)
        # Where the curvature has all but vanished, the full step can be 1e300 times too long.
        position = norm(self.geometry.magnitude(state.point))
        sane = 10 * position / np.abs(apply(memory.model.axes, memory.full)).max(axis=1)
        return np.asarray(np.where((memory.rejections >= 3) & (sane > 0), np.minimum(shorter, sane), shorter))


class TrustRegion(Guarded):
    """With expected curvature, this is Levenberg-Marquardt in the form of Moré (1978)."""

    def describe(self, state: State) -> Step:
        memory: Memory = state.memory
        held = np.hypot.reduce(memory.full, initial=0.0) > memory.reach or memory.model.values[0] < 0
        return super().describe(state)._replace(radius=float(memory.reach), shortened=bool(held))

    def scale(self, effect: Array, before: Memory | None) -> Array:
        """It is slow to shrink, or a parameter that loses its effect would be free to fly off."""
        scale = super().scale(effect, before)
        return scale if before is None else np.maximum(scale, np.minimum(before.scale, 1e6 * scale))

    def curves_down(self, model: Spectrum) -> Any:
        return (model.values[:, :1] < -1e-8 * np.abs(model.values[:, -1:])).any(axis=1)

    def first_reach(self, state: State) -> Array:
        memory: Memory = state.memory
        radius = np.maximum(
            norm(memory.scale * self.geometry.magnitude(state.point)), norm(memory.model.slopes)
        )
        radius = np.maximum(radius, norm(memory.full)) if self.objective.convex else FIRST_RADIUS * radius
        return np.where(radius > 0, radius, 1.0)

    def propose(self, state: State) -> tuple[Array, Array]:
        memory: Memory = state.memory
        model, radius = memory.model, memory.reach
        trusted = (norm(memory.full) <= radius) & (model.values[:, 0] >= 0)
        if every(trusted):
            return memory.full, memory.target
        if some(curves_down := self.curves_down(model)):
            # At a saddle the gradient shows no way down, so lean a little along the negative curvature.
            lean = np.where(memory.rejections % 2 == 1, -1e-6, 1e-6) * radius * model.values[:, 0]
            slopes = model.slopes.copy()
            np.copyto(slopes[:, 0], lean, where=curves_down & (np.abs(slopes[:, 0]) < np.abs(lean)))
            model = model._replace(slopes=slopes)
        steps, target = self.geometry.minimize(
            state.point, model, _damped(model.values, model.slopes, radius)
        )
        return where(trusted, memory.full, steps), where(trusted, memory.target, target)

    def grown(self, state: State, steps: Array, achieved: Array) -> Array:
        radius = state.memory.reach
        wider: Array = np.maximum(radius, 2 * norm(steps))
        if every(good := achieved > 0.75):
            return wider
        return np.where(good, wider, np.where(achieved > 0.25, radius, self.shrunk(state, steps, achieved)))

    def shrunk(self, state: State, steps: Array, achieved: Array) -> Array:
        return np.asarray(np.fmin(state.memory.reach, norm(steps)) * np.where(achieved > -4, 0.5, 0.2))


class Projecting(TrustRegion):
    """After each step, the parameters that enter linearly are solved for exactly.

    A scale factor that must change by powers of ten, as in a*exp(b*year), bends the valley so sharply that
    plain Levenberg-Marquardt crawls along it.
    """

    def propose(self, state: State) -> tuple[Array, Array]:
        steps, target = super().propose(state)
        self.evaluations += len(target)
        solved = self.objective.solve_linear(target, self.geometry.held)
        # If an amplitude changes sign along with another parameter, this is a mirror image of the fit.
        turned = solved * state.point < 0
        mirrored = (turned & (solved != target)).any(axis=1) & (turned & (solved == target)).any(axis=1)
        return steps, np.where(mirrored[:, None], target, solved)


def _damped(values: Array, slopes: Array, radius: Array) -> Array:
    """The curvatures plus the least damping that keeps the step within the radius.

    Newton's method on 1/length, which is nearly linear in the damping, from a lower bound (Hebden, 1973).
    """
    values = values - np.minimum(values[:, :1], 0)
    slopes = np.abs(slopes) / radius[:, None]
    damping = np.maximum((slopes - values).max(axis=1), 0)
    values = values + (slopes == 0)
    for _ in range(30):
        damped = values + damping[:, None]
        steps = slopes / damped
        length = norm(steps)
        if not some(long := length > 1.01):
            break
        np.add(damping, (length - 1) * length**2 / dot(steps, steps / damped), out=damping, where=long)
    return np.asarray(damped)
