"""Elementary steps, and the straight list of numpy calls that computes some of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...numerics.arrays import Array, Index
from .kernels import Kernel, kernel

# What a step varies with, as bits. This also fixes its shape: (), (batch, 1), (1, n) or (batch, n).
NOTHING, PARAMETERS, ROWS = 0, 1, 2
ALL = slice(None)
type Rows = slice | Index  # A table of positions gives each point of the batch its own rows.


@dataclass(eq=False, slots=True)
class Step:
    operation: str
    operands: tuple[Step, ...]
    serial: int  # larger than its operands'
    varies: int
    known: Array | None = None  # the value of a number, a column, or a folded function of columns
    indices: tuple[int, ...] = ()  # of a parameter, or of the coefficients of a linear predictor
    pinned: bool = False  # the data can hold it at zero or infinity, whatever the parameters are
    infinite: bool = False  # the data can make it, or a part of it, infinite

    @property
    def number(self) -> float | None:
        return float(self.known) if self.known is not None and self.varies == NOTHING else None

    def find(self, operations: tuple[str, ...], depth: int = 3) -> Step | None:
        """A step with one of these operations: this one, or one of its nearer terms or factors."""
        if self.operation in operations:
            return self
        inner = self.operands if depth and self.operation in ("+", "-", "*", "/") else ()
        return next(filter(None, (operand.find(operations, depth - 1) for operand in inner)), None)


def needed(outputs: Iterable[Step], is_given: Callable[[Step], bool]) -> list[Step]:
    """The steps that lead to the outputs from those given, each after its operands.

    Depth-first order uses each array soon after it is made, while it is still in the cache.
    """
    order: list[Step] = []
    seen: set[Step] = set()
    waiting = [(step, False) for step in outputs][::-1]
    while waiting:
        step, ready = waiting.pop()
        if ready:
            order.append(step)
        elif step not in seen:
            seen.add(step)
            waiting.append((step, True))
            if not is_given(step):
                waiting.extend((operand, False) for operand in reversed(step.operands))
    return order


class Tape:
    """Computes the outputs, writing over or freeing each intermediate array after its last use."""

    def __init__(self, outputs: Sequence[Step]) -> None:
        steps = needed(outputs, lambda step: step.known is not None)
        slot = {step: position for position, step in enumerate(steps)}
        work = [step for step in steps if step.known is None and step.operands]
        last_use = {operand: step for step in work for operand in step.operands}
        disposable = set(work) - set(outputs)
        self._outputs = [slot[step] for step in outputs]
        self._start: list[Any] = [step.known for step in steps]
        for step in outputs:
            if step.known is not None and step.varies == NOTHING:
                self._start[slot[step]] = step.known.reshape(1, 1)
        self._columns = [slot[step] for step in steps if step.known is not None and step.varies == ROWS]
        self._parameters = [
            (slot[step], step.indices[0] if step.operation == "parameter" else list(step.indices))
            for step in steps
            if step.indices
        ]
        self._calls: list[tuple[Kernel, int, int, int, int, int, list[int]]] = []
        for step in work:
            function = kernel(step.operation)
            spent = [x for x in step.operands if x in disposable and last_use[x] is step]
            spare = [slot[x] for x in spent if x.varies == step.varies and isinstance(function, np.ufunc)]
            if step not in disposable and step.varies == PARAMETERS | ROWS and isinstance(function, np.ufunc):
                spare = [slot[step]]  # Where the caller may put an array to be filled.
            first, second, third = [*(slot[x] for x in step.operands), -1, -1][:3]
            self._calls.append(
                (function, first, second, third, [*spare, -1][0], slot[step], [slot[x] for x in spent])
            )

    @np.errstate(all="ignore")
    def __call__(
        self, points: Array, rows: Rows = ALL, into: Iterable[tuple[int, Array]] = ()
    ) -> list[Array]:
        """`into` pairs the position of an output with an array that must end up holding it."""
        values, into = self._start.copy(), [(self._outputs[position], array) for position, array in into]
        for slot, array in into:
            if values[slot] is None:
                values[slot] = array
        if not isinstance(rows, slice) or rows != ALL:
            chosen = (0, rows) if getattr(rows, "ndim", 1) == 2 else (ALL, rows)
            for slot in self._columns:
                values[slot] = values[slot][chosen]
        by_parameter = np.array(points.T, dtype=float, order="C")[:, :, None]
        for slot, index in self._parameters:
            values[slot] = by_parameter[index]
        for function, first, second, third, spare, slot, spent in self._calls:
            if second < 0:
                values[slot] = (
                    function(values[first]) if spare < 0 else function(values[first], out=values[spare])
                )
            elif third >= 0:
                values[slot] = function(values[first], values[second], values[third])
            elif spare < 0:
                values[slot] = function(values[first], values[second])
            else:
                values[slot] = function(values[first], values[second], out=values[spare])
            for used in spent:
                values[used] = None
        for slot, array in into:
            if values[slot] is not array:
                array[...] = values[slot]
        return [values[slot] for slot in self._outputs]
