"""Faults that only code has: random values, a wrong derivative, a rounded or unused parameter, a sign."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Caution, Check, Evidence, Fate, Finding, Idea
from ...core.phrases import agree, apart, figure, listed, rows_named, settings
from ...numerics.arrays import EPS, Array, scattered
from ...problem import Checks
from ..parts import adequacy
from ..typed.checks import TRIED, TypedChecks
from ..typed.search.draws import Draws
from . import steps
from .curve import CodedCurve
from .derivatives import wrong_derivative
from .differences import moved
from .noise import COARSE, size
from .objective import Called

SINGLE = 1e-6  # The share by which two sums in single precision may differ.
UPSIDE_DOWN = "Upside down it has an optimum, so a minus sign may have been forgotten."


class CodeChecks(Checks[Called]):
    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        objective = self.objective
        if not np.isfinite(objective.at(point)):
            return ()
        passed = [Check("Calls repeat", True, None, None, "one point gives one value")]
        if objective.supplied:
            passed.append(Check("Derivatives are right", True, None, None, "by finite differences"))
        faults = (_random, wrong_derivative, steps.rounded, steps.kink, steps.rough)
        return next(filter(None, (fault(objective, point) for fault in faults)), tuple(passed))

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """A parameter with no effect here, at the start, or anywhere else, is one that the code forgot."""
        objective, others = self.objective, 1 + scattered(len(point))
        sites = np.array([point, start, start * others / 4, others, others / 100])
        sites = objective.geometry.feasible(sites)
        names = tuple(
            objective.names[index]
            for index in (steps.idle(objective, point) if level else ())
            if all(steps.first_change(objective, site, index, sites[:, index]) is None for site in sites)
        )
        if not names:
            return None
        message = (
            f"The function seems not to use {listed(names)}: wherever {agree(names, 'it was', 'they were')} "
            f"changed, the value stayed exactly the same. "
            f"{self.explain_level(point, names) or 'Look for a misspelt name or a wrong index'}."
        )
        idea = steps.fixing(objective, start, names)
        return Finding("not-unique", message, "not-identified", names, ideas=(idea,))

    def alike(self, optimum: Array, better: Array) -> str:
        gain = self.objective.at(optimum) - self.objective.at(better)
        return self.excuses(better, None, optimum) or steps.behind_jump(self.objective, optimum, better, gain)

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        """Code seldom guards its range: a likelihood may go on, meaninglessly, at a negative shape."""
        objective = self.objective
        for index in np.flatnonzero(better * optimum < 0).tolist() if objective.code.ydata is None else ():
            between = optimum + (better - optimum) * optimum[index] / (optimum[index] - better[index])
            if not np.isfinite(objective.at(moved(between, index, 0))):
                return (
                    f"There are better values at {objective.names[index]} = {figure(better[index])}, but the "
                    "function is undefined on the way there, at 0, so they were taken to be out of its range."
                )
        return ""

    def explain_undefined(self, point: Array) -> Finding | None:
        objective, outputs = self.objective, self.objective.calls.afresh(point)
        if np.isfinite(outputs).all() or not objective.geometry.contains(point[None])[0]:
            return None
        what = objective.calls.complaint.rstrip(".") or f"returns {outputs[~np.isfinite(outputs)][0]}"
        return Finding("undefined", f"With {settings(objective.names, point)}, the function {what}.")

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        if self.objective.code.ydata is not None or self.objective.calls(point)[0]:
            return ""
        return "The function is exactly 0, as when a product of densities underflows for want of logarithms"

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """With a minus sign forgotten, bounds stop the run, and the real optimum lies between them."""
        objective, geometry, start = self.objective, self.objective.geometry, self.objective.code.start
        if not (geometry.touching(point[None]).any() and geometry.contains(start[None])[0]):
            return
        # A healthy function curves upward at its start, and is spared the search.
        if (objective.bowl(start).values < 0).any():
            top, settled = steps.downhill(objective, start, -1)
            if settled and not geometry.touching(top[None]).any():
                yield Caution(f"Only the bounds stop the run. {UPSIDE_DOWN}", (self._flipped(""),))

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.verdict == "stalled" and finding.cause in ("start", "method", None) and not finding.ideas:
            yield steps.simplex(self.objective, point)
        if self.objective.code.ydata is None and finding.cause in ("unbounded", "runaway", None):
            yield self._flipped(UPSIDE_DOWN)

    def _flipped(self, reveals: str) -> Idea:
        minimised = self.objective.sign > 0
        words = f"{'Maximise' if minimised else 'Minimise'} it instead, as if it had a minus sign"
        return Idea(words, self.objective.retry(maximize=minimised), as_is=True, reveals=reveals)


class CodedCurveChecks(CodeChecks):
    objective: CodedCurve

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """A few rows may be undefined wherever the others are not, as x = 0 is under a logarithm."""
        curve, rows = self.objective, self.objective.predictor.rows
        if np.isfinite(curve.at(point)):
            return super().examine(point)
        draws = Draws(curve.predictor, curve.geometry, np.random.default_rng(0))
        points = draws.changed(point[None], ~curve.geometry.held, int(min(TRIED, curve.tariff.calls)))
        points = points[points.all(axis=1, where=~curve.geometry.held)]  # A factor of 0 may hide the fault.
        failures = ~np.isfinite([curve.calls(there)[rows] for there in (point, *points)])
        if not 0 < len(bad := rows[failures.all(axis=0)]) == failures.sum(axis=1).min() < len(rows):
            return ()
        message = f"Whatever the parameters, the function gives no finite number in {rows_named(bad)}."
        spec = replace(curve.spec, exclude=(*curve.spec.exclude, *(bad + 1).tolist()))
        idea = Idea(f"Leave out {rows_named(bad)}", spec)
        return Finding("undefined", message, "data", evidence=Evidence(bad), ideas=(idea,))

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        shape = self.objective.predictor
        ranks = TypedChecks(self.objective, shape, shape.rows)  # This test needs only the Jacobian.
        return super().interpret(point, start, level) or ranks.interpret(point, start, level)

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        curve, observed = self.objective, self.objective.likelihood.response
        ((label, x), *others), [fitted] = curve.predictor.data.items(), curve.eta(point[None])
        if size(fitted - observed) > steps.NEAR * curve.differences.noise(point) + EPS:
            label, x = ("the fitted values", fitted) if others else (label, x)
            yield from adequacy.patterned(x, label, *curve.weighted(np.array([observed, observed - fitted])))


def _random(objective: Called, point: Array) -> Finding | None:
    first, second = objective.calls(point), objective.calls.afresh(point)
    # Threads may add up in any order, which changes only the last bits.
    share = SINGLE if (first.astype(np.float32) == first).all() else COARSE
    if not (gap := size(first - second)) > share * size(first):
        return None
    index = int(np.abs(first - second).argmax()) * (objective.code.jac is not True)
    message = (
        f"Two calls at the same point gave {listed(apart(first[index], second[index]))}: the function draws "
        "fresh random numbers, or remembers earlier calls. No method can tell a gain from luck. Draw the "
        "numbers once, outside the function, or seed the generator inside it."
    )
    spec = objective.retry(same_draws=True)
    idea = Idea("Use the same random numbers in every call", spec, as_is=True, keeps_model=True)
    check = Check("Calls repeat", False, gap, 0, f"two differ by {gap:.1g}")
    return Finding("stalled", message, "noise", checks=(check,), ideas=(idea,))
