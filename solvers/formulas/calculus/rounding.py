"""A running bound on rounding error, built from steps like any other quantity.

Each operation passes on its operands' errors, times the size of its slope, and adds its own rounding. This
is right to first order (Higham, Accuracy and Stability of Numerical Algorithms, section 3.3).
"""

from collections.abc import Collection
from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from ...numerics.arrays import Array
from .derivatives import ChainRule
from .graph import Graph
from .special import TAILS
from .tape import PARAMETERS, Step, needed

UNIT = 2.0**-53  # the most that one correctly rounded operation changes its result, relatively
LIBRARY = 4 * UNIT  # numpy's exp, log, sin and the like are within two units in the last place
TAIL = 1e-14  # of scipy's incomplete gamma and beta functions, relatively
_PRODUCTS = ("*", "vanishing*", "absorbing*")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# scipy gives these accurately for an operand that is itself slightly off.
_SPECIAL = ("lgamma", "erf", "erfc", "pnorm", "log_pnorm", "exp_excess")


class _Error(NamedTuple):
    """At most relative*|value| + absolute. Products keep to the first, which is often a mere constant."""

    relative: Step
    absolute: Step


class Rounding:
    """Parameters, data and the `typed` numbers count as exact."""

    def __init__(self, graph: Graph, chain: ChainRule, typed: Collection[float]) -> None:
        self._graph, self._slope, self._typed = graph, chain.slope, typed
        self._errors: dict[Step, _Error] = {}

    def bound(self, output: Step) -> Step:
        for step in needed([output], lambda x: x in self._errors or x.operation == "matrix"):
            self._errors[step] = self._error(step)
        return self._total(output)

    def _total(self, step: Step, extra: float = 0) -> Step:
        g, (relative, absolute) = self._graph, self._errors[step]
        return g.add(self._scaled(g.add(relative, g.number(extra)), step), absolute)

    def _relative(self, step: Step) -> Step:
        g, (relative, absolute) = self._graph, self._errors[step]
        return g.add(relative, self._scaled(absolute, g.step("reciprocal", step)))

    def _scaled(self, error: Step, factor: Step) -> Step:
        """error*|factor|, which is zero if either is, however large the other."""
        g = self._graph
        if g.zero in (error, factor):
            return g.zero
        size = factor if factor.operation in ("exp", "square", "sigmoid") else g.step("abs", factor)
        return g.multiply(error, size, careful="absorbing*", always=size.number is None)

    def _error(self, f: Step) -> _Error:
        g, scaled, total = self._graph, self._scaled, self._total
        unit, library = g.number(UNIT), g.number(LIBRARY)
        if not f.operands or f.operation == "matrix":
            computed = f.number is not None and abs(f.number) not in self._typed and f.number * 1024 % 1
            return _Error(library if computed else g.zero, g.zero)
        a, b = f.operands[0], f.operands[-1]
        first, second = self._errors[a], self._errors[b]
        match f.operation:
            case "@":  # A sum of k products is within k roundings of their sizes; choosing a level is exact.
                data = cast(Array, b.known)
                terms = np.count_nonzero(data, axis=0).max()
                if terms == 1 and np.isin(data, (0, 1)).all():
                    return _Error(g.zero, g.zero)
                sizes = g.step("@", g.step("abs", a), g.step("abs", b))
                return _Error(g.zero, scaled(g.number(LIBRARY + terms * UNIT), sizes))
            case "abs":
                return first
            case "*" if a.number == -1:
                return second
            case "+" | "-":
                return _Error(unit, g.add(total(a), total(b)))
            case operation if operation in (*_PRODUCTS, "square"):
                absolute = g.add(scaled(first.absolute, b), scaled(second.absolute, a))
                return _Error(g.add(g.add(first.relative, unit), second.relative), absolute)
            case "/":
                absolute = scaled(first.absolute, g.step("reciprocal", b))
                return _Error(g.add(g.add(first.relative, unit), self._relative(b)), absolute)
            case "reciprocal":
                return _Error(g.add(self._relative(a), unit), g.zero)
            case "exp":
                return _Error(g.add(total(a), library), g.zero)
            case "log" | "log2" | "log10":
                return _Error(library, scaled(self._relative(a), g.number(1.5)))  # 1.5 > 1/log(2)
            case "^" | "whole_power" | "sqrt":
                return self._power_error(f, a, g.number(0.5) if f.operation == "sqrt" else b)
            case "asin" | "acos":  # The slope is infinite at 1, where an error e grows only to sqrt(2e).
                room = g.step("max", g.subtract(g.one, g.step("abs", a)), total(a))
                return _Error(library, scaled(total(a), g.step("/", g.number(2), g.step("sqrt", room))))
            case "min" | "max":  # The loser counts only as far as its error reaches past the winner.
                reaches = [g.subtract(total(x), g.step("abs", g.subtract(f, x))) for x in (a, b)]
                return _Error(g.zero, g.step("fmax", *reaches))
            case "stirling":  # Below its series' range, it is a difference of numbers up to about 20.
                return _Error(library, g.add(g.number(20 * LIBRARY), scaled(total(a), self._slope(f, 0))))
            case operation if operation in TAILS:
                passed = (scaled(total(x, LIBRARY), self._slope(f, k)) for k, x in enumerate(f.operands))
                return _Error(g.number(TAIL), reduce(g.add, passed, g.number(TAIL)))
            case operation if operation in _COMPARISONS:
                in_doubt = g.step("<", g.step("abs", g.subtract(a, b)), g.add(total(a), total(b)))
                return _Error(g.zero, g.step("fmax", in_doubt, g.zero) if f.varies & PARAMETERS else g.zero)
        extra = LIBRARY * (f.operation in _SPECIAL)
        return _Error(g.number(LIBRARY + extra), scaled(total(a, extra), self._slope(f, 0)))

    def _power_error(self, f: Step, base: Step, exponent: Step) -> _Error:
        g, scaled = self._graph, self._scaled
        relative, absolute = self._errors[base]
        own = g.number(16 * UNIT if f.operation == "whole_power" else LIBRARY)
        relative = g.add(own, scaled(relative, exponent))
        if f.operation == "^":
            relative = g.add(relative, scaled(self._total(exponent), g.step("log", g.step("abs", base))))
        # The slope is taken no nearer to zero than the error, since a root's slope there is infinite.
        away = g.step("max", g.step("abs", base), absolute)
        steepness = g.step("max", g.step("abs", exponent), g.one)
        return _Error(
            relative, scaled(scaled(absolute, steepness), g.power(away, g.subtract(exponent, g.one)))
        )
