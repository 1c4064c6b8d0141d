"""Forward-mode derivatives. They are steps too, so the second derivative is the first applied twice."""

import math
from functools import partial

from .graph import Graph
from .tape import PARAMETERS, ROWS, Step, needed


class ChainRule:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._gradients: dict[Step, dict[int, Step]] = {}

    def gradient(self, output: Step) -> dict[int, Step]:
        """The derivative by each parameter, leaving out those that are always zero."""
        for step in needed([output], lambda step: step in self._gradients or not step.varies & PARAMETERS):
            if step not in self._gradients:
                self._gradients[step] = self._chain_rule(step)
        return dict(sorted(self._gradients[output].items()))

    def _chain_rule(self, step: Step) -> dict[int, Step]:
        graph = self._graph
        if step.index >= 0:
            return {step.index: graph.one}
        # These can switch an operand off, and then its derivative must not count even if it is infinite.
        switches = step.operation in ("vanishing*", "absorbing*", "min", "max") or (
            step.operation in ("/", "reciprocal") and _can_overflow(step.operands[-1])
        )
        total: dict[int, Step] = {}
        for position, operand in enumerate(step.operands):
            inner = self._gradients.get(operand)
            if not inner or (slope := self.slope(step, position)) is graph.zero:
                continue
            if slope is graph.one and not total:
                total = inner.copy()
                continue
            for index, derivative in inner.items():
                term = self._times(slope, derivative, always=switches)
                total[index] = graph.add(total[index], term) if index in total else term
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
            case "sign" | "<" | "<=" | ">" | ">=" | "==" | "!=":
                return g.zero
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


def _can_overflow(denominator: Step) -> bool:
    """True of 1 + c*exp(u) and 1 + 10^u, whose overflow leaves a harmless quotient of zero."""
    return denominator.operation == "+" and denominator.find(("exp", "^")) is not None
