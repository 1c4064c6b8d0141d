"""Arithmetic on steps that shares repeats, folds constants and prefers forms that do not overflow."""

import math
from collections.abc import Sequence
from itertools import count
from typing import cast

import numpy as np

from ...numerics.arrays import Array
from .kernels import kernel
from .tape import NOTHING, PARAMETERS, ROWS, Step, Tape

_POLES = ("log", "log1p", "reciprocal", "^")  # infinite at an operand that the data can pin
_LOGARITHMS = ("log", "log1p", "log2", "log10")
_NEVER_PINNED = ("exp", "cos", "cosh", "acos", "sigmoid", "softplus", "pnorm", "erfc")


class Graph:
    def __init__(self) -> None:
        self._steps: dict[object, Step] = {}
        self._serials = count()
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: float) -> Step:
        if value not in self._steps:
            self._steps[value] = Step(
                "number", (), next(self._serials), NOTHING, _frozen(np.array(value + 0.0))
            )
        return self._steps[value]

    def parameter(self, index: int) -> Step:
        return Step("parameter", (), next(self._serials), PARAMETERS, indices=(index,))

    def predictor(self, indices: Sequence[int], data: Sequence[Step]) -> Step:
        """The sum of those parameters times their data, as one matrix product."""
        if (key := ("matrix", *data)) not in self._steps:
            matrix = np.vstack(np.broadcast_arrays(*(cast(Array, self.fold(x).known) for x in data)))
            self._steps[key] = _settle(Step("matrix", tuple(data), next(self._serials), ROWS), matrix)
            for step, row in zip(data, matrix, strict=True):
                if step.varies:
                    step.known = row[None]  # One copy is enough.
        coefficients = Step("coefficients", (), next(self._serials), PARAMETERS, indices=tuple(indices))
        step = Step("@", (coefficients, self._steps[key]), next(self._serials), PARAMETERS | ROWS)
        step.pinned = not cast(Array, self._steps[key].known).any(axis=0).all()
        return step

    def column(self, values: Array) -> Step:
        return _settle(
            Step("column", (), next(self._serials), ROWS), np.ascontiguousarray(values, dtype=float)[None]
        )

    def fold(self, step: Step) -> Step:
        """Computes a function of the data alone, once."""
        if step.varies == ROWS and step.known is None:
            _settle(step, Tape([step])(np.empty((1, 0)))[0])
        return step

    def step(self, operation: str, *operands: Step) -> Step:
        key = (operation, *operands)
        if key in self._steps:
            return self._steps[key]
        varies = operands[0].varies | operands[-1].varies | operands[len(operands) // 2].varies
        if varies == NOTHING:
            with np.errstate(all="ignore"):
                return self.number(float(kernel(operation)(*(x.known for x in operands))))
        step = self._steps[key] = Step(operation, operands, next(self._serials), varies)
        if varies & PARAMETERS:
            pins = [self.fold(operand).pinned for operand in operands]
            pole = (operation in _POLES and pins[0]) or (operation == "/" and pins[1])
            step.infinite = pole or any(operand.infinite for operand in operands)
            step.pinned = step.infinite or self._can_be_held_at_zero(step, pins)
        return step

    def _can_be_held_at_zero(self, step: Step, pins: list[bool]) -> bool:
        if step.operation in ("+", "-"):
            growth = step.operands[1]  # As in 1 - exp(-k*t) at t = 0.
            saturates = step.operation == "-" and growth.operation == "exp" and growth.operands[0].pinned
            return all(pins) or (saturates and step.operands[0] is self.one)
        if step.operation in ("min", "max") and self.zero in step.operands:
            return True
        return any(pins) and step.operation not in _NEVER_PINNED

    def negate(self, a: Step) -> Step:
        return self.multiply(self.number(-1), a)

    def add(self, a: Step, b: Step) -> Step:
        a, b = _ordered(a, b)
        for first, second in ((a, b), (b, a)):
            if first is self.zero:
                return second
            if (negated := _negated(second)) and not _negated(first):
                return self.subtract(first, negated)
        return self.step("+", a, b)

    def subtract(self, a: Step, b: Step) -> Step:
        if b is self.zero:
            return a
        if a is self.zero:
            return self.negate(b)
        if a is self.one and b.operation in ("sigmoid", "pnorm"):
            return self.step(b.operation, self.negate(b.operands[0]))
        return self.step("-", a, b)

    def multiply(self, a: Step, b: Step, *, careful: str = "vanishing*", always: bool = False) -> Step:
        """The product. Where the data can make it zero times infinity, it is the `careful` operation."""
        a, b = _ordered(a, b)
        if self.one in (a, b):
            return b if a is self.one else a
        varies = a.varies | b.varies
        if varies & PARAMETERS:
            a, b = self.fold(a), self.fold(b)
        if a.varies != NOTHING and (always or a.infinite or b.infinite):
            return self.step(careful, a, b)
        if b.operation == "*":
            # Small factors are multiplied first, which saves a pass over the large array.
            for small, large in (b.operands, b.operands[::-1]):
                if a.varies | small.varies != varies and _in_range(a, small):
                    return self.multiply(self.multiply(a, small), large, careful=careful)
        return self.step("square", a) if a is b else self.step("*", a, b)

    def product(self, a: Step, b: Step) -> Step:
        """A product as the user typed it: zero data times log(0) is zero."""
        limit = any(
            (x.varies != NOTHING and y.find(_LOGARITHMS) is not None and self.fold(x).pinned)
            for x, y in ((a, b), (b, a))
        )
        return self.multiply(a, b, always=limit)

    def divide(self, a: Step, b: Step) -> Step:
        if b is self.one:
            return a
        if b.operation == "+":
            for share, rest in (b.operands, b.operands[::-1]):
                if share.operation == "exp" and rest is self.one:
                    u, others = share.operands[0], self._cancel(a, share)
                    return self.multiply(others or a, self.step("sigmoid", u if others else self.negate(u)))
                # dose^n/(k + dose^n) is infinity over infinity at dose 0 when n is negative.
                if share.operation == "^" and share.infinite and (others := self._cancel(a, share)):
                    return self.divide(others, self.add(self.one, self.divide(rest, share)))
        if b.operation == "exp":
            if (growth := a.find(("exp",))) and (others := self._cancel(a, growth)):
                return self.multiply(others, self.step("exp", self.subtract(*growth.operands, *b.operands)))
            return self.multiply(a, self.step("exp", self.negate(b.operands[0])))
        return self.step("reciprocal", b) if a is self.one else self.step("/", a, b)

    def _cancel(self, product: Step, factor: Step, depth: int = 4) -> Step | None:
        """The product without that factor, if it has it."""
        if product is factor:
            return self.one
        if depth and product.operation.endswith("*"):
            for inner, other in (product.operands, product.operands[::-1]):
                if rest := self._cancel(inner, factor, depth - 1):
                    return self.multiply(rest, other)
        return None

    def power(self, base: Step, exponent: Step) -> Step:
        k = exponent.number
        if k in (0, 1):
            return base if k else self.one
        if u := self._log_odds(base):
            return self.step("exp", self.multiply(exponent, self.step("softplus", u)))
        if k in (0.5, 2):
            return self.step("square" if k == 2 else "sqrt", base)
        if k in range(3, 17):
            return self.step("whole_power", base, exponent)
        if k is not None and (k in range(-16, 0) or k == -0.5):
            return self.step("reciprocal", self.power(base, self.number(-k)))
        return self.step("^", base, exponent)

    def _log_odds(self, step: Step) -> Step | None:
        """u, if the step is 1 + exp(u)."""
        if step.operation == "+" and step.operands[0] is self.one and step.operands[1].operation == "exp":
            return step.operands[1].operands[0]
        return None

    def call(self, name: str, a: Step) -> Step:
        if name == "dnorm":
            exponent = self.multiply(self.number(-0.5), self.step("square", a))
            return self.step("exp", self.subtract(exponent, self.number(math.log(2 * math.pi) / 2)))
        if name == "log1p" and (a.operation == "exp" or _negated(a)):
            whole = self.add(self.one, a)
            if a.operation == "exp" or whole.operation == "sigmoid":
                return self.call("log", whole)
        if name == "log":
            if u := self._log_odds(a):
                return self.step("softplus", u)
            if a.operation == "sigmoid":
                return self.negate(self.step("softplus", self.negate(a.operands[0])))
            if a.operation == "pnorm":
                return self.step("log_pnorm", a.operands[0])
            if a.operation == "exp":
                return a.operands[0]
        return self.step(name, a)


def _ordered(a: Step, b: Step) -> tuple[Step, Step]:
    return (a, b) if (a.varies, a.serial) <= (b.varies, b.serial) else (b, a)


def _negated(step: Step) -> Step | None:
    return step.operands[1] if step.operation == "*" and step.operands[0].number == -1 else None


def _in_range(a: Step, b: Step) -> bool:
    """False for two numbers whose own product would overflow or underflow."""
    return a.number is None or b.number is None or 1e-300 < abs(a.number * b.number) < 1e300


def _settle(step: Step, values: Array) -> Step:
    step.known = _frozen(values)
    step.infinite = bool(np.isinf(values).any())
    step.pinned = step.infinite or not values.all()
    return step


def _frozen(values: Array) -> Array:
    """Constants are handed to callers, who must not be able to change them."""
    values.flags.writeable = False
    return values
