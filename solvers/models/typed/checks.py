"""What a formula can tell of a failure: the term that is undefined or has died, or a redundant parameter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Check, Evidence, Fate, Finding, Idea, Ridge
from ...core.parameters import extent
from ...core.phrases import agree, figure, rows_named, settings
from ...numerics.arrays import Array, Index, scattered
from ...problem import Checks, Objective
from .formula import Typed
from .search.draws import Draws

LOOKED_AT = 48  # Points at which the rank of the Jacobian is taken,
ROWS = 2_000  # on about this many rows.
SINGULAR = 1e-12  # A singular value below this share of the largest is only rounding.
INVOLVED = 1e-6  # A parameter with more than this share in a flat direction is part of it.
TRIED = 600  # Points at which a row must be undefined to be so everywhere.
DEAD = 1e8  # A factor beyond this, or its reciprocal, leaves other terms no say.


class TypedChecks(Checks[Objective]):
    def __init__(self, objective: Objective, formula: Typed, rows: Index | None) -> None:
        super().__init__(objective)
        self.formula, self.rows = formula, rows

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        """A few rows may be undefined wherever the others are not."""
        formula, objective = self.formula, self.objective
        if self.rows is None or np.isfinite(objective.local(point[None], "none").value[0]):
            return ()
        undefined = np.flatnonzero(~np.isfinite(formula.outputs(point[None], slice(None))[0]))
        some = formula.keep(
            np.union1d(undefined[:ROWS], np.arange(0, formula.size, 1 + formula.size // ROWS))
        )

        def failures(points: Array) -> Array:
            return np.asarray(
                (~np.isfinite(some.outputs(points, slice(None)))).sum(axis=1) + scattered(len(points))
            )

        draws = Draws(some, objective.geometry, np.random.default_rng(0))
        points = draws.best(failures, point, ~objective.geometry.held, TRIED)
        points = points[(points != 0).all(axis=1, where=~objective.geometry.held)]  # 0*log(0) would pass.
        hopeless = ~np.isfinite(some.outputs(points, slice(None))).any(axis=0)
        if not len(points) or not 0 < hopeless.sum() == int(failures(points[:1])[0]) < some.size:
            return ()
        fault = formula.evaluator.fault(points[0])
        assert fault is not None
        rows = self.rows[~np.isfinite(formula.outputs(points[:1], slice(None))[0])]
        message = (
            f"Whatever the parameters, the formula is undefined in {rows_named(rows)}: {fault.term} "
            f"{fault.reason}. Correct {agree(rows.tolist(), 'that row', 'those rows')}, or change the model."
        )
        spec = replace(objective.spec, exclude=(*objective.spec.exclude, *(rows + 1).tolist()))
        ideas = (Idea(f"Leave out {rows_named(rows)}", spec),)
        return Finding("undefined", message, "data", evidence=Evidence(rows), ideas=ideas)

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """If the Jacobian is singular wherever one looks, the fault is the formula's and not the place's."""
        held = self.objective.geometry.held
        if not level or self.rows is None or not self.objective.smooth:
            return None
        random, shape = np.random.default_rng(0), (LOOKED_AT, len(point))
        factors = 10 ** (random.uniform(-1, 0.3, shape) * random.choice([0.05, 0.3, 3, 10], shape))
        around = np.where(np.arange(LOOKED_AT)[:, None] % 3 == 0, start, point)
        others = np.where(held, point, np.where(around == 0, 1.0, around) * factors)
        drawn = Draws(self.formula, self.objective.geometry, random).changed(
            np.array([point, start]), ~held, LOOKED_AT
        )
        points = self.objective.geometry.feasible(np.vstack([point, others, drawn]))
        # Rounding, as of sin(1e12*x), can break an exact relation, so such points say nothing.
        _, outputs, errors = self.formula.bounded(points)
        blur = errors.max(axis=1) / np.abs(outputs).max(axis=1)
        ridges = list(self._ridges(points[~(blur > max(SINGULAR, 10 * np.fmin.reduce(blur)))]))
        narrowest = min(ridges, key=lambda ridge: ridge.directions.shape[1], default=None)
        return narrowest if narrowest and narrowest.culprits else self._switched_off(point, extent(start))

    def explain_undefined(self, point: Array) -> Finding | None:
        fault = self.formula.evaluator.fault(point)
        if fault is None:
            return None
        rows, names = None if self.rows is None else self.rows[fault.rows], self.formula.names
        where = f" in {rows_named(rows)}" if rows is not None and len(rows) else ""
        at = f"With {settings(names, point, fault.parameters)}, " if fault.parameters else ""
        message = f"{at}{fault.term} fails{where}: it {fault.reason}."
        return Finding("undefined", message, culprits=fault.parameters, evidence=Evidence(rows))

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        """Names the term that has underflowed or overflowed."""
        formula, where = self.formula, "" if self.rows is None else " on every row"
        for node in formula.expression.tree.walk():
            if node.kind in ("call", "power") and set(inside := node.names("parameter")) & set(idle):
                term = replace(formula.expression, tree=node)
                text, values = term.typed(node), term.bind(formula.data)(point[None]).value
                low, high = np.abs(values).min(), np.abs(values).max()
                if high < 1 / DEAD or (low > DEAD and node.kind == "call"):
                    side, size = ("above", min(low, 1e300)) if low > DEAD else ("below", max(high, 1e-300))
                    return (
                        f"With {settings(formula.names, point, inside)}, {text} is {side} "
                        f"{figure(size, 1)}{where}"
                    )
        return ""

    def _switched_off(self, point: Array, sizes: Array) -> Ridge | None:
        """A term whose amplitude is zero, which leaves the parameters inside it free."""
        objective = self.objective
        zero = (np.abs(point) <= 1e3 * SINGULAR * sizes) & ~objective.geometry.held
        points = np.array([np.where(zero, 0.0, point), np.where(zero, sizes, point), point])
        ridges, values = list(self._ridges(points[:2])) if zero.any() else [], objective.value(points)
        if len(ridges) < 2 or ridges[0].directions.shape[1] <= ridges[1].directions.shape[1]:
            return None
        harmless = values[0] <= values[2] + 1e3 * objective.error(points, values)[2]
        return replace(ridges[0], switched_off=tuple(np.flatnonzero(zero).tolist())) if harmless else None

    def _ridges(self, points: Array) -> Iterator[Ridge]:
        """At each point where it is defined, the directions in which no row's output changes."""
        formula, free = self.formula, np.flatnonzero(~self.objective.geometry.held)
        rows = slice(None, None, 1 + formula.size // ROWS)
        for point in points:
            matrix = formula.jacobian(point[None], rows).matrix[0, free]
            if np.isfinite(lengths := np.abs(matrix).max(axis=1)).all():
                lengths[lengths == 0] = 1
                padded = np.hstack([matrix / lengths[:, None], np.zeros((len(free), len(free)))])
                axes, sizes, _ = np.linalg.svd(padded, full_matrices=False)
                flat = axes[:, sizes <= SINGULAR * sizes[0]]
                directions = np.zeros((len(point), flat.shape[1]))
                directions[free] = np.where(np.abs(flat) > INVOLVED, flat, 0.0) / lengths[:, None]
                yield Ridge(tuple(np.flatnonzero(directions.any(axis=1)).tolist()), directions)
