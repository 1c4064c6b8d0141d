"""The bottom of a valley in the squared residual is an answer only if it is a root."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import figure, listed, settings
from ...numerics.arrays import Array
from ..typed.checks import TypedChecks
from .objective import System

HOLDS = "Every equation holds"
CLOSER = 1e-4  # A move that changes the squared residual by a smaller share leads nowhere.
SETTLED = 1e-7  # A Newton step of this share of each unknown leaves seven digits right.
STRIDES = 2.0 ** np.arange(-60, 8)
AXES = 8  # Unknowns that are tried one at a time.


class RootChecks(TypedChecks):
    objective: System

    def __init__(self, system: System) -> None:
        super().__init__(system, system.formula, None)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        system = self.objective
        [residuals], holds = system.residuals(point[None]), system.holds(point)
        if not np.isfinite(residuals @ residuals):
            return ()
        worst = int(np.abs(residuals * (holds.all() | ~holds)).argmax())
        gap = abs(float(residuals[worst]))
        check = Check(HOLDS, bool(holds.all()), gap, None, f"sides differ by up to {figure(gap, 2)}")
        if check.passed or self._can_get_closer(point, residuals @ residuals):
            return (check,)
        equation = system.labels[worst]
        if gap <= system.slack(point).max():  # The sum of squares cannot see this equation any more.
            if (np.abs(system.step(point)) <= SETTLED * np.abs(point)).all():
                return (replace(check, passed=True),)
            message = (
                f"Rounding in {system.labels[system.slack(point).argmax()]} hides that the sides of "
                f"{equation} "
                f"still differ by {figure(gap)}. Divide the first by its size, so that the two are alike."
            )
            return Finding("stalled", message, "method", checks=(check,))
        message = (
            f"The two sides of {equation} stop getting closer at "
            f"{settings(system.names, point)}, where they still differ by {figure(gap)}. That is no root."
        )
        evidence = Evidence(points=point[None])
        return Finding("no-optimum", message, evidence=evidence, checks=(check,), title="No root was found")

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        flat = not idle and not self.objective.tangents(point[None])[1].any()
        return super().explain_level(point, idle) or "The tangent is flat here, so it never meets zero" * flat

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        spec = self.objective.spec
        if spec.bound or spec.fix:
            yield Idea(f"Free {listed({**spec.bound, **spec.fix})}", replace(spec, bound={}, fix={}))

    def _can_get_closer(self, point: Array, value: float) -> bool:
        """Whether the first real change along some line is a fall. Values also tell at a kink or an edge."""
        system, geometry = self.objective, self.objective.geometry
        sizes = np.where(point == 0, 1.0, np.abs(point)) * ~geometry.held
        lines = np.vstack(
            [system.step(point), np.diag(sizes)[:AXES], sizes, sizes * (-1) ** np.arange(len(point))]
        )
        moves = np.nan_to_num(np.vstack([lines, -lines]))[:, None] * STRIDES[:, None]
        values = system.value(geometry.feasible(point + moves.reshape(-1, len(point))))
        changes = values.reshape(moves.shape[:2]) / value - 1
        first = (~(np.abs(changes) <= CLOSER)).argmax(axis=1)
        return bool((changes[np.arange(len(first)), first] < -CLOSER).any())
