"""The log-likelihood: a distribution, its typed arguments and the censoring, composed into one formula."""

from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from ...core.errors import InputError
from ...core.phrases import figure, rows_named
from ...core.spec import Spec
from ...formulas import Formula
from ...formulas.syntax import Node, column
from ...geometry import Geometry, limited
from ...numerics.arrays import Array, Mask
from ..parts.regression import drawn_rows
from ..survival.lifetimes import events
from ..typed.formula import Typed
from ..typed.function import Total
from .distributions import DISTRIBUTIONS, REAL, ZERO, Law, Range, require, when
from .limits import ENDS, HEAVY, LIMITS

VALUE, SEEN = "\0value", "\0seen"  # Columns of our own, under names that no table has.
NARROW = 1e-11  # A distribution this narrow, for the size of y, has shrunk to a point.
TOWERING = 1e3  # A heavy-tailed density is a spike where it is this many times the typical row's.


class Seen(IntEnum):
    """What a row tells of y."""

    EXACT = 0
    AT_MOST = 1
    ABOVE = 2
    NOTHING = 3  # Such as that a lifetime is above zero; or its weight is zero.
    IMPOSSIBLE = 4


class Density(Total):
    def __init__(self, spec: Spec, clauses: Formula, weights: Array | None) -> None:
        self.clauses, self.distribution = clauses, DISTRIBUTIONS[clauses.function]
        self.expressions = dict(zip(self.distribution.arguments, clauses.expressions, strict=False))
        self.quantity = clauses.expressions[0].typed(clauses.main.left[0])  # The response, uncensored.
        self.support = REAL if self.distribution.optional in self.expressions else self.distribution.support
        # With no threshold, a Weibull distribution has neither a limit nor an end that moves.
        name = clauses.function if len(self.expressions) == len(self.distribution.arguments) else ""
        self.limit, self.end = LIMITS.get(name), ENDS.get(name)
        values, seen = _observations(clauses, self.support, weights)
        self.data = {**clauses.data, VALUE: values, SEEN: seen}
        super().__init__(spec, self.composed(self.distribution.law), weights, maximize=True)
        self.smooth = all(expression.smooth for expression in clauses.expressions)
        self.method = "trust-region" if self.smooth else "nelder-mead"
        self.geometry = limited(self._closed_ranges(), self.names, spec)

    @property
    def y(self) -> Array:
        """In a censored row, the limit."""
        return self.data[VALUE]

    def seen(self, kind: Seen) -> Mask:
        return np.asarray(self.data[SEEN] == kind)

    @property
    def censored(self) -> Mask:
        return ~self.seen(Seen.EXACT) & (self.weights > 0)

    def typed(self, tree: Node, data: dict[str, Array] | None = None) -> Typed:
        """Any formula in the parameters, on these rows or on other `data`."""
        data = data or self.data
        return Typed(replace(self.clauses.expressions[0], tree=tree), data, len(data[VALUE]))

    def law(self, y: Node, law: Callable[..., Law] | None = None) -> Law:
        return (law or self.distribution.law)(y, *(x.tree for x in self.expressions.values()))

    def composed(self, law: Callable[..., Law]) -> Typed:
        """Each row's log-likelihood. It is undefined wherever an argument leaves its range."""
        whole, y, seen = ZERO, column(VALUE), column(SEEN)
        for name, expression in self.expressions.items():
            allowed, argument = self.distribution.arguments[name], expression.tree
            whole += require(argument - allowed.low) if np.isfinite(allowed.low) else 0
            whole += require(allowed.high - argument) if np.isfinite(allowed.high) else 0
        if self.seen(Seen.EXACT).all():
            return self.typed(whole + self.law(y, law).density)
        for kind in (Seen.EXACT, Seen.AT_MOST, Seen.ABOVE):
            if self.seen(kind).any():
                own = seen.equals(kind)  # y is NaN in the other rows, which the slow functions then skip.
                whole += when(own, self.law(y + require(own - 1), law)[kind])
        return self.typed(whole + require(Seen.NOTHING - seen))

    @cached_property
    def arguments(self) -> dict[str, Typed]:
        data = {name: self.data[name] for name in self.clauses.data}
        return {name: Typed(expression, data, self.cost) for name, expression in self.expressions.items()}

    def at(self, point: Array) -> dict[str, Array]:
        """Each argument in each row."""
        return {name: typed.outputs(point[None], slice(None))[0] for name, typed in self.arguments.items()}

    def spikes(self, points: Array) -> Mask:
        """For each point and row, whether the distribution has shrunk onto that row."""
        exact, logs = self.seen(Seen.EXACT), self.formula.outputs(points, slice(None))
        if self.support.whole or not exact.any():
            return np.zeros(logs.shape, bool)
        # A density can rightly be huge near a zero that the support leaves out.
        sizes = (np.abs(self.y).mean() or 1.0) if self.support.holds(np.zeros(1))[0] else self.y
        spiked = logs > -np.log(NARROW * sizes)
        if heavy := HEAVY.get(self.distribution.name):
            arguments = (typed.outputs(points, slice(None)) for typed in self.arguments.values())
            typical = np.median(logs[:, exact], axis=1, keepdims=True)
            spiked |= heavy(*arguments) & (logs > typical + np.log(TOWERING))
        return np.asarray(spiked & exact)

    def sample(self, rows: int) -> Self:
        """The least and the greatest y are kept, since they limit where the distribution may end."""
        if self.cost <= 2 * rows:
            return self
        exact = np.flatnonzero(self.seen(Seen.EXACT))
        ends = exact[[self.y[exact].argmin(), self.y[exact].argmax()]] if len(exact) else exact
        kept = np.union1d(drawn_rows(self.cost, rows), ends)
        formula = self.formula.keep(kept)
        return self.edited(formula=formula, data=formula.data, weights=self.weights[kept], cost=len(kept))

    def _closed_ranges(self) -> Geometry:
        """A mean count or a chance can be best at the very end of its range, so there the end is a bound."""
        geometry = Geometry(len(self.names))
        for name, allowed in self.distribution.arguments.items():
            if allowed.closed:
                own = self.direct(name)
                geometry.lower[own], geometry.upper[own] = allowed.low, allowed.high
        return geometry

    def direct(self, argument: str) -> list[int]:
        """The parameters that are that argument itself, in all rows or in those of one level."""
        tree, parameters = self.expressions[argument].tree, self.clauses.parameters
        names = tree.names("parameter")
        levels = tree.kind == "sum" and tree.name and all(parameters[x].level is not None for x in names)
        return [self.names.index(name) for name in names] if levels or tree.kind == "parameter" else []


def _observations(clauses: Formula, support: Range, weights: Array | None) -> tuple[Array, Array]:
    """Each row's value or limit, and what is `Seen` of it."""
    y, *rest = clauses.observed
    seen = np.zeros(len(y))
    if clauses.censoring == "Surv":
        name = clauses.expressions[0].typed(clauses.main.left[1])
        seen[~events(rest[0], name, clauses.selection.rows)] = Seen.ABOVE
    elif clauses.censoring:
        low, high = rest
        if (crossed := low >= high).any():
            raise InputError(
                f"In {clauses.response}, the low limit must be below the high one, but it is not in "
                f"{rows_named(clauses.selection.rows[crossed])}. For no limit, write -inf or inf."
            )
        seen[y <= low], seen[y >= high] = Seen.AT_MOST, Seen.ABOVE
        y = np.where(y >= high, np.ceil(high) - 1 if support.whole else high, np.maximum(y, low))
    y = np.where(seen == Seen.EXACT, y, np.floor(y)) if support.whole else y
    under, over = (y < support.low) | ((y == support.low) & (not support.whole)), y >= support.high
    at_most, above = seen == Seen.AT_MOST, seen == Seen.ABOVE
    seen[(above & under) | (at_most & over)] = Seen.NOTHING
    seen[(above & over) | (at_most & under) | ((seen == Seen.EXACT) & ~support.holds(y))] = Seen.IMPOSSIBLE
    if weights is not None:
        seen[weights == 0] = Seen.NOTHING
    if (seen == Seen.IMPOSSIBLE).all():
        raise InputError(
            f"Under {clauses.function}(), {clauses.response} must be {support.words}, but it is not in any "
            f"row: the first has {figure(y[0])}. Choose another distribution."
        )
    return y, seen
