"""Faults that only code has: random values, a wrong derivative, a rounded or unused parameter, a sign."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.findings import Caution, Check, Evidence, Fate, Finding, Idea
from ...core.parameters import named
from ...core.phrases import agree, figure, listed, settings
from ...numerics.arrays import EPS, Array, scattered
from ...problem import Checks
from ..parts import adequacy
from ..typed.checks import TypedChecks
from .curve import CodedCurve
from .derivatives import wrong_derivative
from .noise import COARSE, jump, size
from .objective import Called

STRIDES = np.array([0.01, 0.1, 0.5, 1.5, 5, 30])  # Shares of a parameter, in a search for any effect of it.
STEPS = 24  # Of a rounded parameter, that are tried to each side.
SWAMPING = 1e-6  # With noise beyond this share of the value, only the function's own differences can judge.
SMALL = 0.1  # A jump below this share of the value is an error of computing it, and above it a wall.
NEAR = 10  # Times the noise, for a gain that is hidden in it.


class CodeChecks(Checks[Called]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        if not np.isfinite(self.objective.value(point[None])[0]):
            return ()
        fault = self._random(point) or wrong_derivative(self.objective, point) or self._rounded(point)
        passed = [Check("Calls repeat", True, None, None, "one point gives one value")]
        passed += [Check("Derivatives are right", True, None, None, "by finite differences")] * bool(
            self.objective.supplied
        )
        return fault or self._rough(point) or tuple(passed)

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """A parameter with no effect here, at the start, or anywhere else, is one that the code forgot."""
        objective, others = self.objective, 1 + scattered(len(point))
        sites = objective.geometry.feasible(
            np.array([point, start, start * others / 4, others, others / 100])
        )
        idle = self._idle(point) if level else []
        unused = [i for i in idle if all(self._first_change(site, i, sites[:, i]) is None for site in sites)]
        if not unused or len(unused) == objective.geometry.dimension:
            return None
        fixed = {objective.names[index]: float(start[index]) for index in unused}
        names = tuple(fixed)
        message = (
            f"The function seems not to use {listed(names)}: wherever {agree(names, 'it was', 'they were')} "
            f"changed, the value stayed exactly the same. Look for a misspelt name or a wrong index."
        )
        idea = self._fixing(
            f"Fix {settings(objective.names, start, names)}".replace(" = ", " at "), fixed, start
        )
        return Finding("not-unique", message, "not-identified", names, ideas=(idea,))

    def alike(self, optimum: Array, better: Array) -> str:
        """A solver with adaptive steps makes a function of smooth pieces, and each may have its optimum."""
        values = self.objective.value(np.array([optimum, better]))
        if cut_off := self.excuses(better, None, optimum):
            return cut_off
        if not (gain := values[0] - values[1]) < SMALL * abs(values[0]):
            return ""
        step = jump(lambda point: self.objective.value(point[None]), optimum, better)[0]
        return self._blurred(optimum, max(step, gain)) if gain <= NEAR * step else ""

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        """Code seldom guards its range: a likelihood may go on, meaninglessly, at a negative shape."""
        objective = self.objective
        for index in np.flatnonzero(better * optimum < 0) if objective.code.ydata is None else ():
            between = optimum + (better - optimum) * optimum[index] / (optimum[index] - better[index])
            between[index] = 0
            if not np.isfinite(objective.value(between[None])[0]):
                return (
                    "There are better values at "
                    f"{settings(objective.names, better, [objective.names[index]])}, but the "
                    "function is undefined on the way there, at 0, so they were taken to be out of its range."
                )
        return ""

    def explain_undefined(self, point: Array) -> Finding | None:
        calls = self.objective.calls
        if (
            np.isfinite(outputs := calls.afresh(point)).all()
            or not self.objective.geometry.contains(point[None])[0]
        ):
            return None
        what = calls.complaint or f"returns {outputs[~np.isfinite(outputs)][0]}"
        return Finding(
            "undefined", f"With {settings(self.objective.names, point)}, the function {what.rstrip('.')}."
        )

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        spec = self.objective.spec
        if finding.verdict == "stalled" and finding.cause in ("start", "method", None):
            start = {
                name: x for name, x in named(self.objective.names, point).items() if name not in spec.fix
            }
            simplex = replace(spec, method="nelder-mead", start=start, max_iter=None)
            yield Idea(
                "Go on with Nelder-Mead, which a kink in the function does not stop",
                simplex,
                "method",
                as_is=True,
            )
        if self.objective.code.ydata is None and finding.cause in ("unbounded", "runaway", None):
            way = "Maximise" if self.objective.sign > 0 else "Minimise"
            yield Idea(
                f"{way} it instead, as if it had a minus sign",
                replace(spec.with_options(maximize=self.objective.sign > 0), method="auto", max_iter=None),
                as_is=True,
                reveals="Upside down it has an optimum, so a minus sign may have been forgotten.",
            )

    def _random(self, point: Array) -> Finding | None:
        objective = self.objective
        first, second = objective.calls(point), objective.calls.afresh(point)
        # Threads may add up in any order, which changes only the last bits.
        single = (first.astype(np.float32) == first).all()
        if not size(first - second) > (1e-6 if single else COARSE) * size(first):
            return None
        index = int(np.abs(first - second).argmax())
        digits = int(np.clip(2 - np.log10(abs(1 - second[index] / first[index])), 4, 17))
        message = (
            f"Two calls at the same point gave {figure(first[index], digits)} and "
            f"{figure(second[index], digits)}: "
            "the function draws fresh random numbers, or remembers earlier calls. No method can tell a gain "
            "from luck. Draw the numbers once, outside the function, or seed the generator inside it."
        )
        spec = replace(objective.spec.with_options(same_draws=True), method="auto", max_iter=None)
        idea = Idea("Use the same random numbers in every call", spec, as_is=True, keeps_model=True)
        check = Check(
            "Calls repeat", False, size(first - second), 0, f"two differ by {size(first - second):.1g}"
        )
        return Finding("stalled", message, "noise", checks=(check,), ideas=(idea,))

    def _rounded(self, point: Array) -> Finding | None:
        """A parameter that has no effect until, all at once, it has a large one."""
        objective, function, steps = self.objective, self.objective.differences.function, {}
        for index in self._idle(point):
            if (changed := self._first_change(point, index)) is not None:
                step, beyond = self._edge(point, changed)
                after = beyond + 1e-3 * (changed - point)
                large = step > 1e3 * objective.differences.noise(point, size(function(point)))
                if (
                    large
                    and step > 1e-6 * size(function(point))
                    and (function(after) == function(beyond)).all()
                ):
                    steps[index] = beyond
        if not steps:
            return None
        names, (index, beyond) = tuple(objective.names[index] for index in steps), next(iter(steps.items()))
        message = (
            f"The function changes with {listed(names)} only in steps, as if "
            f"{agree(names, 'it were', 'they were')} "
            f"rounded or only compared with something: there is no slope at all until {names[0]} reaches "
            f"{figure(beyond[index])}. Fit each value in turn, or make the function change smoothly."
        )
        best = point
        for index, beyond in steps.items():
            best = self._best_step(best, index, beyond[index])
        fixed = {objective.names[index]: float(best[index]) for index in steps}
        description = f"Fix {settings(objective.names, best, names)}, the best step nearby".replace(
            " = ", " at "
        )
        evidence, idea = Evidence(points=point[None]), self._fixing(description, fixed, best)
        return Finding("stalled", message, "noise", names, evidence, ideas=(idea,))

    def _rough(self, point: Array) -> Finding | None:
        """Where coarse rounding or a small jump stops a run, do they only limit the digits?"""
        objective, differences = self.objective, self.objective.differences
        start = objective.geometry.feasible(
            np.where(np.isnan(objective.code.start), point, objective.code.start)[None]
        )
        local = objective.derivatives(
            point[None], "expected" if objective.code.ydata is not None else "exact"
        )
        value, blur = local.value[0], objective.error(point[None], local.value)[0]
        if not np.isfinite(np.asarray(local.curvature)).all():
            return None
        target = objective.geometry.lowest(point[None], local)[0]
        gain, height = -local.gradient[0] @ (target - point) / 2, size(differences.function(start[0]))
        if differences.noise(start[0], height) > 1e-9 * height and blur > SWAMPING * abs(value):
            if not abs(gain) <= 100 * blur:
                return None
        elif 1e3 * blur < gain < SMALL * abs(value) and objective.value(target[None])[0] > value:
            blur = jump(lambda point: objective.value(point[None]), point, target)[0]
            if not (gain / NEAR <= blur < SMALL * abs(value) and self._blurred(point, blur)):
                return None
        else:
            return None
        if gain <= NEAR * blur and (sentence := self._blurred(point, blur)):
            at_bound = bool(objective.geometry.touching(point[None]).any())
            return Finding("converged", sentence, at_bound=at_bound)
        message = (
            f"The {objective.name} moves in steps of about {blur:.0e}, which hide its optimum. Compute it "
            "more exactly: do not round it, or tighten the tolerance of any solver inside it."
        )
        return Finding("stalled", message, "noise", evidence=Evidence(points=point[None]))

    def _blurred(self, point: Array, blur: float) -> str:
        """A sentence, if an error of that size leaves a digit, and values beyond it confirm the bowl."""
        objective = self.objective
        moves = objective.spreads(point, NEAR**2 * blur)
        rises = objective.value(point + np.vstack([moves, -moves])) - objective.value(point[None])
        sound = objective.digits(point, blur) >= 1 and not (rises < NEAR * blur).any()
        return objective.precision(point, blur) if sound else ""

    def _idle(self, point: Array) -> list[int]:
        """The parameters in which a small move, to one side at least, changes nothing at all."""
        differences = self.objective.differences
        stencil = differences.stencil(point)
        same = (stencil.ahead == stencil.centre).all(axis=1) | (stencil.second == 2 * stencil.first).all(
            axis=1
        )
        return [index for index in differences.free if same[index]]

    def _first_change(self, point: Array, index: int, also: Any = ()) -> Array | None:
        """The nearest point found, along that parameter, with another value."""
        differences, geometry = self.objective.differences, self.objective.geometry
        unit = max(abs(point[index]), differences.sizes[index])
        for place in (*(point[index] + unit * np.outer(STRIDES, [1, -1]).ravel()), *also):
            moved = geometry.feasible(np.where(np.arange(len(point)) == index, place, point)[None])[0]
            if size(differences.function(moved) - differences.function(point)) > 0:
                return np.asarray(moved)
        return None

    def _edge(self, same: Array, other: Array) -> tuple[float, Array]:
        """By how much the value first changes between the two, and a point just past that."""
        function = self.objective.differences.function
        value = function(same)
        for _ in range(24):
            middle = (same + other) / 2
            same, other = (middle, other) if (function(middle) == value).all() else (same, middle)
        return size(function(other) - value), other

    def _best_step(self, point: Array, index: int, edge: float) -> Array:
        """Steps are taken to be as wide as the distance from this edge to the next."""
        objective, axis = self.objective, np.arange(len(point)) == index
        past = np.where(axis, edge, point)
        way = np.sign(edge - point[index]) * max(abs(edge), objective.differences.sizes[index])
        further = (past + axis * way * stride for stride in STRIDES)
        changed = next(
            (far for far in further if objective.value(far[None]) != objective.value(past[None])), past
        )
        width = abs(self._edge(past, changed)[1][index] - edge) or abs(way)
        for _ in range(STEPS):
            places = point[index] + width * np.arange(-STEPS, STEPS + 1)
            places = np.round(places / width + 1e-3 if width > 0.99 else places / width) * float(
                figure(width)
            )
            points = objective.geometry.feasible(np.where(axis, places[:, None], point))
            point = points[best := int(np.nan_to_num(objective.value(points), nan=np.inf).argmin())]
            if 0 < best < 2 * STEPS:
                break
        return point

    def _fixing(self, description: str, fixed: dict[str, float], start: Array) -> Idea:
        spec = self.objective.spec.fixing(fixed)
        rest = {
            name: value
            for name, value in zip(self.objective.names, start, strict=True)
            if name not in spec.fix
        }
        return Idea(description, replace(spec, start=rest, method="auto", max_iter=None), "fix", as_is=True)


class CodedCurveChecks(CodeChecks):
    objective: CodedCurve

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        shape = self.objective.predictor
        ranks = TypedChecks(self.objective, shape, shape.rows)  # This test needs only the Jacobian.
        return super().interpret(point, start, level) or ranks.interpret(point, start, level)

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        curve, fitted = self.objective, self.objective.eta(point[None])[0]
        (label, x), *others = curve.predictor.data.items()
        observed = curve.weighted(curve.likelihood.response)
        if (
            size(fitted - curve.likelihood.response)
            > NEAR * curve.differences.noise(point, size(fitted)) + EPS
        ):
            label, x = ("the fitted values", fitted) if others else (label, x)
            yield from adequacy.patterned(x, label, observed, observed - curve.weighted(fitted))
