"""The bottom of a valley in the squared residual is an answer only if it is a root."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Caution, Check, Evidence, Fate, Finding, Idea, Optimum, Ridge
from ...core.phrases import figure, listed, settings
from ...numerics.arrays import EPS, Array, Mask
from ..typed.checks import TypedChecks
from .objective import ROUNDINGS, SETTLED, System

HOLDS = "Every equation holds"
NO_ROOT = "No root was found"
CLOSER = 1e-4  # A move that changes the squared residual by a smaller share leads nowhere.
UNDERFLOW = 1e-150  # A smaller residual has no square.
STRIDES = 2.0 ** np.arange(-60, 8)
OUTWARD, INWARD = np.exp(np.arange(1, 12)), np.exp(-np.arange(1, 50))  # No equation has these as a period.
AXES = 8  # Unknowns that are tried one at a time.


class RootChecks(TypedChecks):
    objective: System

    def __init__(self, system: System) -> None:
        super().__init__(system, system.formula, None)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        system = self.objective
        [residuals], passed = system.residuals(point[None]), bool(system.are_roots(point[None])[0])
        if not np.isfinite(value := residuals @ residuals):
            return ()
        worst = int(np.abs(residuals).argmax())
        equation, gap = system.labels[worst], abs(float(residuals[worst]))
        checks = (Check(HOLDS, passed, gap, None, f"sides differ by up to {figure(gap, 2)}"),)
        if passed:
            return self._holds_far_and_wide(point, checks) or checks
        # Where rounding blurs the squared residual, only Newton's steps can tell whether a root is near.
        swamped = self._is_swamped(point, value)
        blurred = swamped or system.error(point[None], np.array([value]))[0] * ROUNDINGS**2 > CLOSER * value
        leads_on = blurred and system.are_roots(root := system.newton(point[None]))[0]
        if swamped and leads_on:
            message = (
                "The equations differ so much in size that rounding in one hides the gap in another. Full "
                f"Newton steps go on to a root at {settings(system.names, root[0])}."
            )
            return Finding("stalled", message, "method", checks=checks)
        if leads_on or (not blurred and self._can_get_closer(point, value)):
            return checks
        place = settings(system.names, self._plainest(point))
        message = (
            f"The two sides of {equation} stop getting closer at {place}, where they still differ by "
            f"{figure(gap)}. That is no root."
            if gap > UNDERFLOW
            else f"At {place} the sides of {equation} differ by {figure(gap)}, which is too small to be "
            "squared, so no method can follow it. If both sides are positive, take their logarithms."
        )
        return Finding("no-optimum", message, None, (), Evidence(points=point[None]), checks, title=NO_ROOT)

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """At a root the tangents tell whether it stands alone, by the implicit function theorem."""
        system, geometry = self.objective, self.objective.geometry
        if not system.are_roots(point[None])[0]:
            return None
        if not (moves := system.free_moves(point)).size:
            return Optimum()
        independent = moves.shape[1] == geometry.dimension - len(system.labels)
        if independent and not geometry.touching(point[None]).any():
            return Ridge(tuple(np.flatnonzero(moves.any(axis=1)).tolist()), moves)
        return None

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        flat = not idle and not self.objective.tangents(point[None])[1].any()
        return super().explain_level(point, idle) or "The tangent is flat here, so it never meets zero" * flat

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """At a repeated root the curve is so flat that rounding hides where it meets zero."""
        shares = STRIDES[(STRIDES > 10 * SETTLED) & (STRIDES < 1)]
        for index in self._axes(point):
            unnoticed = self._balanced(point, index, 1 + shares) | self._balanced(point, index, 1 - shares)
            if unnoticed[0] and not unnoticed.all():  # If all are, the unknown is zero but for rounding.
                doubt = abs(point[index]) * shares[np.append(unnoticed, False).argmin() - 1]
                yield Caution(
                    f"The equation is nearly flat here, as at a repeated root, so rounding leaves "
                    f"{self.objective.names[index]} uncertain by up to {figure(doubt, 1)}."
                )

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        spec = self.objective.spec
        if spec.bound or spec.fix:
            yield Idea(f"Free {listed({**spec.bound, **spec.fix})}", replace(spec, bound={}, fix={}))

    def _axes(self, point: Array) -> list[int]:
        """The unknowns whose size tells something: not a zero that is only short of its last digits."""
        sized = ~self.objective.geometry.held & (np.abs(point) > UNDERFLOW)
        return list(np.flatnonzero(sized)[:AXES])

    def _balanced(self, point: Array, index: int, factors: Array) -> Mask:
        """Whether the equations hold with one unknown multiplied by each factor."""
        points = np.tile(point, (len(factors), 1))
        points[:, index] *= factors
        return self.objective.balanced(points)

    def _holds_far_and_wide(self, point: Array, checks: tuple[Check, ...]) -> Finding | None:
        """A smooth equation that holds all the way out is an identity, or else holds only by rounding."""
        system = self.objective
        for index in self._axes(point) if system.smooth else ():
            name, size = system.names[index], abs(point[index])
            if not self._balanced(point, index, OUTWARD * max(1, 1 / size)).all():
                continue
            if self._balanced(point, index, INWARD).all():
                message = f"The two sides are equal whatever {name} is, so they do not determine it."
                return Finding("not-unique", message, "not-identified", (name,), checks=checks)
            limit = "infinity" if point[index] > 0 else "minus infinity"
            message = (
                f"The two sides get ever closer as {name} goes to {limit}. "
                f"At {settings(system.names, point, [name])} only rounding makes them equal. That is no root."
            )
            return Finding("no-optimum", message, None, (name,), title=NO_ROOT)
        return None

    def _is_swamped(self, point: Array, value: float) -> bool:
        """Whether the squared residual is no more than the last digits of the unknowns can make it."""
        blur = np.abs(self.objective.tangents(point[None])[1][0]) @ np.abs(point)
        return bool(np.sqrt(value) <= ROUNDINGS**2 * EPS * blur.max())

    def _plainest(self, point: Array) -> Array:
        """With zero for what is only short of it by rounding."""
        zeroed = np.where(np.abs(point) < CLOSER, 0.0, point)
        there, here = self.objective.value(np.array([zeroed, point]))
        return zeroed if there <= here * (1 + ROUNDINGS * EPS) else point

    def _can_get_closer(self, point: Array, value: float) -> bool:
        """Whether the first real change along some line is a fall. Values also tell at a kink or an edge."""
        system, geometry = self.objective, self.objective.geometry
        sizes = np.where(point == 0, 1.0, np.abs(point)) * ~geometry.held
        alternating = sizes * (-1) ** np.arange(len(point))
        lines = np.vstack([system.steps(point[None])[0], np.diag(sizes)[:AXES], sizes, alternating])
        moves = np.nan_to_num(np.vstack([lines, -lines]))[:, None] * STRIDES[:, None]
        values = system.value(geometry.feasible(point + moves.reshape(-1, len(point))))
        changes = values.reshape(moves.shape[:2]) / value - 1
        first = (~(np.abs(changes) <= CLOSER)).argmax(axis=1)
        return bool((changes[np.arange(len(first)), first] < -CLOSER).any())
