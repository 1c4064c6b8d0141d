"""Safeguards. A step is taken only if it gains a share of what the quadratic promised.

Otherwise a shorter one is tried: back along its line, or within a region where the model is trusted (Nocedal
and Wright, Numerical Optimization, chapters 3 and 4).
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from ...numerics.arrays import Array, Mask, apply, dot, every, norm, some, where
from ...numerics.spectrum import Spectrum
from .curvature import Secant
from .newton import Memory, Newton
from .state import State, Status, Step, status_of
from .stopping import SLIGHT

SUFFICIENT, FAIR, GOOD, DISMAL = 1e-4, 0.25, 0.75, -4  # Shares of its promise that a trial may gain.
UNRESOLVED = 100  # Up to this many errors, a difference of two values says little of the true gain.
ERROR_GROWTH = 4  # By which factor the error may grow in a step that gains less than that.
HOPELESS = 1e-6  # Of the error. A trial that promises less is not worth shortening again,
MOST_REJECTIONS = 100  # nor one that has been shortened so often.
NUMB = 1e-3  # A step that leaves a parameter this share of its effect is refused,
INSISTENCE = 12  # unless as many ever shorter ones have all done so.
FIRST_RADIUS = 0.3  # Of the position. A bold first step tends to land in another valley.
SLOWEST_FADE = 1e6  # A coordinate's unit is at most this many times its present effect.
NEGATIVE = 1e-8  # Of the largest curvature. A negative one beyond that is not rounding.
LEAN = 1e-6  # The least slope along such a curvature, as a share of its change over the radius.


class Guarded(Newton):
    """Its reach is a share of the full step, or a radius. `achieved` is a gain as a share of the promise."""

    guarded = True

    @abstractmethod
    def first_reach(self, state: State) -> Array: ...

    @abstractmethod
    def propose(self, state: State) -> tuple[Array, Array]:
        """A step along the model's axes, and where it lands."""

    @abstractmethod
    def grown(self, state: State, steps: Array, achieved: Array) -> Array: ...

    @abstractmethod
    def shrunk(self, state: State, steps: Array, achieved: Array) -> Array: ...

    def curvatures(self, model: Spectrum, extent: Array) -> Array:
        return model.positive(extent)

    def begin(self, starts: Array) -> State:
        state = super().begin(starts)
        return _with(state, self.first_reach(state), np.zeros(len(starts)))

    def step(self, state: State) -> State:
        memory: Memory = state.memory
        steps, trial = self.propose(state)
        trial, move = self.geometry.retract(trial), apply(memory.model.axes, steps)
        there = self._visit(state, trial, move)
        before, after = memory.progress, there.memory.progress

        relief = self.geometry.penalty(state.point) - self.geometry.penalty(trial)
        promised, gained = memory.model.decrease(steps) + relief, state.value - there.value
        # Near the optimum rounding hides the gain, but the slopes at both ends still measure it.
        if some(hidden := np.maximum(np.abs(gained), promised) <= UNRESOLVED * before.error):
            measured = relief - 0.5 * dot(memory.gradient + there.memory.gradient, move)
            gained = np.where(hidden, measured, gained)
        unusable = self._unusable(state, there, np.maximum(np.abs(promised), gained))
        achieved = np.where(unusable, -np.inf, gained / np.abs(promised))
        if (vetoed := self.objective.vetoes(state.point, trial)) is not None:
            achieved[vetoed] = np.minimum(achieved[vetoed], 0)
        accepted, rejections = achieved > SUFFICIENT, np.zeros(len(trial))
        if some(hidden):
            accepted |= hidden & (after.least < before.least) & ~unusable
            achieved[hidden & accepted] = 1
            if not self.source.remembers:  # If the slopes, too, are only rounding, such steps never end.
                np.copyto(rejections, memory.rejections, where=hidden & (after.least >= before.least))

        there = _with(there, self.grown(state, steps, achieved), rejections)
        if every(accepted):
            return there
        rejections = memory.rejections + 1
        hopeless = (np.abs(promised) <= HOPELESS * before.error) | (rejections > MOST_REJECTIONS)
        here = State(state.point, state.value, status_of((hopeless, Status.STUCK)), accepted, trial, memory)
        return where(accepted, there, _with(here, self.shrunk(state, steps, achieved), rejections))

    def _visit(self, state: State, trial: Array, move: Array) -> State:
        memory: Memory = state.memory
        secant = Secant(move, memory.gradient, memory.matrix, memory.progress.fresh)
        if not self.objective.tariff:
            return self.arrive(trial, memory, secant)
        values = self.objective.value(trial)  # One call shows a bad trial, and spares those for derivatives.
        worse = values > state.value + UNRESOLVED * memory.progress.error
        there = self.arrive(np.where(worse[:, None], np.nan, trial), memory, secant)
        return there._replace(value=values, status=there.status * ~worse)

    def _unusable(self, here: State, there: State, gain: Array) -> Mask:
        """Trials that are refused however much they gain."""
        # Where the error has outgrown the gain, a lower value is only luck.
        # An estimated curvature makes the error itself vary from step to step, so it gets more room.
        room = UNRESOLVED if self.source.remembers else ERROR_GROWTH
        unusable: Mask = there.memory.progress.error > room * here.memory.progress.sound + gain
        if self.source.wanted == "expected" and not self.objective.convex:  # It would end on a plateau.
            shrinkage = np.sqrt(np.minimum(np.abs(there.value / here.value), 1))[:, None]
            if some(numb := there.memory.effect < NUMB * shrinkage * here.memory.effect):
                unusable |= numb.any(axis=1) & (here.memory.rejections < INSISTENCE)
        return np.asarray(unusable | (there.status == int(Status.UNDEFINED)))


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
        shorter: Array = memory.reach * np.where(achieved > DISMAL, 0.5, 0.1)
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
        return scale if before is None else np.maximum(scale, np.minimum(before.scale, SLOWEST_FADE * scale))

    def curves_down(self, model: Spectrum) -> Any:
        return (model.values[:, :1] < -NEGATIVE * np.abs(model.values[:, -1:])).any(axis=1)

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
            lean = np.where(memory.rejections % 2 == 1, -LEAN, LEAN) * radius * model.values[:, 0]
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
        if every(good := achieved > GOOD):
            return wider
        return np.where(good, wider, np.where(achieved > FAIR, radius, self.shrunk(state, steps, achieved)))

    def shrunk(self, state: State, steps: Array, achieved: Array) -> Array:
        return np.asarray(np.fmin(state.memory.reach, norm(steps)) * np.where(achieved > DISMAL, 0.5, 0.2))


class Projecting(TrustRegion):
    """After each step, the parameters that enter linearly are solved for exactly.

    A scale factor that must change by powers of ten, as in a*exp(b*year), bends the valley so sharply that
    plain Levenberg-Marquardt crawls along it.
    """

    def propose(self, state: State) -> tuple[Array, Array]:
        steps, target = super().propose(state)
        if every(np.abs(target - state.point) <= SLIGHT * np.abs(target)) and every(
            steps == state.memory.full
        ):
            return steps, target  # Over so short a way the quadratic has already solved for them.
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


def _with(state: State, reach: Array, rejections: Array) -> State:
    return State(*state[:-1], Memory._make((*state.memory[:-2], reach, rejections)))
