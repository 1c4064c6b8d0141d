"""Forward-mode derivatives. They are steps too, so the second derivative is the first applied twice.

The chain rule stops at variables: parameters, and linear predictors ("@"). A predictor's coefficients come in
only at the end, so fifty levels of a parameter are no more work to differentiate than one.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import cast

import numpy as np

from ...numerics.arrays import Array
from .graph import Graph
from .special import differentiated, special_kernel
from .tape import PARAMETERS, ROWS, Step, needed


class ChainRule:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._by_variable: dict[Step, dict[Step, Step]] = {}

    def gradient(self, output: Step) -> dict[int, Step]:
        """The derivative by each parameter, leaving out those that are always zero."""
        total: dict[int, Step] = {}
        for variable, slope in self._partials(output).items():
            for index, data in self._coefficients(variable):
                total[index] = self._graph.add(total.get(index, self._graph.zero), self._spread(slope, data))
        return dict(sorted(total.items()))

    def hessian(self, output: Step) -> dict[tuple[int, int], Step]:
        """The second derivatives, for i <= j. Coefficients that share no row have none."""
        total: dict[tuple[int, int], Step] = {}
        for first, slope in self._partials(output).items():
            for second, bend in self._partials(slope).items():
                left, right = self._coefficients(first), self._coefficients(second)
                for a, b in _overlaps(first, second, len(left), len(right)):
                    (i, x), (j, z) = left[a], right[b]
                    if i <= j:
                        term = self._spread(self._spread(bend, x), z)
                        total[i, j] = self._graph.add(total.get((i, j), self._graph.zero), term)
        return dict(sorted(total.items()))

    def along(self, outputs: Iterable[Step], size: int) -> list[Step]:
        """The derivatives in one direction, whose components follow the `size` parameters in each point."""
        graph, rule = self._graph, ChainRule(self._graph)
        for variable in [step for step in self._by_variable if step.operation == "parameter"]:
            rule._by_variable[variable] = {graph.one: graph.parameter(size + variable.indices[0])}
        return [rule._partials(output).get(graph.one, graph.zero) for output in outputs]

    def _coefficients(self, variable: Step) -> list[tuple[int, Step]]:
        """The parameters in a variable, each with what it is multiplied by."""
        if variable.operation == "parameter":
            return [(variable.indices[0], self._graph.one)]
        coefficients, matrix = variable.operands
        return list(zip(coefficients.indices, matrix.operands, strict=True))

    def _spread(self, slope: Step, data: Step) -> Step:
        graph = self._graph
        return graph.multiply(slope, data) if graph.one in (slope, data) else graph.step("*", slope, data)

    def _partials(self, output: Step) -> dict[Step, Step]:
        done = self._by_variable
        for step in needed([output], lambda x: x in done or x.operation == "@" or not x.varies & PARAMETERS):
            if step not in done:
                done[step] = self._chain_rule(step)
        return done[output]

    def _chain_rule(self, step: Step) -> dict[Step, Step]:
        graph = self._graph
        if step.operation in ("parameter", "@"):
            return {step: graph.one}
        # These can switch an operand off, and then its derivative must not count even if it is infinite.
        switches = step.operation in ("vanishing*", "absorbing*", "min", "max") or (
            step.operation in ("/", "reciprocal") and _can_overflow(step.operands[-1])
        )
        total: dict[Step, Step] = {}
        for position, operand in enumerate(step.operands):
            inner = self._by_variable.get(operand)
            if not inner or (slope := self.slope(step, position)) is graph.zero:
                continue
            if slope is graph.one and not total:
                total = inner.copy()
                continue
            for variable, derivative in inner.items():
                term = self._times(slope, derivative, always=switches)
                total[variable] = graph.add(total[variable], term) if variable in total else term
        return total

    def _times(self, a: Step, b: Step, *, always: bool = False) -> Step:
        """Factors that are the same in every row come out, to be multiplied into the rows only once."""
        multiply = partial(self._graph.multiply, careful="absorbing*")
        if always or a.infinite or b.infinite or not a.varies & b.varies & ROWS:
            return multiply(a, b, always=always)
        (first, a), (second, b) = self._factored(a), self._factored(b)
        return multiply(multiply(first, second), multiply(a, b))

    def _factored(self, step: Step) -> tuple[Step, Step]:
        if step.operation == "*" and not step.operands[0].varies & ROWS:
            return step.operands[0], step.operands[1]
        return self._graph.one, step

    def slope(self, f: Step, position: int) -> Step:
        """The partial derivative of a step by one of its operands."""
        g, times = self._graph, self._times
        a, b = f.operands[0], f.operands[-1]
        match f.operation:
            case "+":
                return g.one
            case "-":
                return g.number(-1) if position else g.one
            case "*" | "vanishing*" | "absorbing*":
                return a if position else b
            case "/":
                inverse = g.step("reciprocal", b)
                return times(f, g.negate(inverse)) if position else inverse
            case "^" | "whole_power":
                return times(f, g.call("log", a)) if position else times(b, g.power(a, g.subtract(b, g.one)))
            case "min" | "max":
                first_wins = g.step("<=" if f.operation == "min" else ">=", a, b)
                return g.subtract(g.one, first_wins) if position else first_wins
            case "sign" | "require" | "<" | "<=" | ">" | ">=" | "==" | "!=":
                return g.zero
        if special_kernel(f.operation):
            return g.step(differentiated(f.operation, position), *f.operands)
        return self._function_slope(f, a)

    def _function_slope(self, f: Step, a: Step) -> Step:
        g, times = self._graph, self._times
        match f.operation:
            case "exp":
                return f
            case "expm1":
                return g.step("exp", a)
            case "square":
                return times(g.number(2), a)
            case "reciprocal":
                return g.negate(g.step("square", f))
            case "sqrt":
                return g.step("/", g.number(0.5), f)
            case "log":
                return g.step("reciprocal", a)
            case "log2" | "log10":
                return g.step("/", g.number(1 / math.log(int(f.operation[3:]))), a)
            case "log1p":
                return g.step("reciprocal", g.add(g.one, a))
            case "abs":
                return g.step("sign", a)
            case "sin" | "sinh" | "cosh":
                return g.step({"sin": "cos", "sinh": "cosh", "cosh": "sinh"}[f.operation], a)
            case "cos":
                return g.negate(g.step("sin", a))
            case "tan":
                return g.add(g.one, g.step("square", f))
            case "asin" | "acos":
                root = g.step("sqrt", times(g.subtract(g.one, a), g.add(g.one, a)))
                return g.step("/", g.number(1 if f.operation == "asin" else -1), root)
            case "atan":
                return g.step("reciprocal", g.add(g.one, g.step("square", a)))
            case "tanh":  # 1 - tanh^2 rounds to zero beyond 19, and cosh overflows.
                return times(g.number(4), self._logistic_density(times(g.number(2), a)))
            case "sigmoid":
                return self._logistic_density(a)
            case "softplus":
                return g.step("sigmoid", a)
            case "erf" | "erfc":
                height = (2 if f.operation == "erf" else -2) / math.sqrt(math.pi)
                return times(g.number(height), g.step("exp", g.negate(g.step("square", a))))
            case "pnorm":
                return g.call("dnorm", a)
            case "log_pnorm":
                return g.step("exp", g.subtract(g.call("log", g.call("dnorm", a)), f))
            case "lgamma":
                return g.step("digamma", a)
            case "digamma":
                return g.step("trigamma", a)
        raise AssertionError(f"{f.operation} has no derivative rule")

    def _logistic_density(self, u: Step) -> Step:
        g = self._graph
        return self._times(g.step("sigmoid", u), g.step("sigmoid", g.negate(u)))


def _overlaps(first: Step, second: Step, rows: int, columns: int) -> Iterable[Sequence[int]]:
    """The pairs of coefficients, one from each variable, that are both at work in some row."""
    if "parameter" in (first.operation, second.operation):
        return product(range(rows), range(columns))
    a, b = ((cast(Array, x.operands[1].known) != 0).astype(np.float32) for x in (first, second))
    return list(np.argwhere(a @ b.T))


def _can_overflow(denominator: Step) -> bool:
    """True of 1 + c*exp(u) and 1 + 10^u, whose overflow leaves a harmless quotient of zero."""
    return denominator.operation == "+" and denominator.find(("exp", "^")) is not None
