"""An expression bound to data: its value and exact derivatives at a batch of points."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import batched
from threading import RLock
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, Index, Mask
from ..syntax import Node
from .derivatives import ChainRule
from .faults import Fault, explain
from .graph import Graph
from .rounding import Rounding
from .tape import ALL, Rows, Step, Tape, needed

LONG_PRODUCT = 8  # Factors.
LARGEST = np.finfo(float).max
DENSE = 30  # Entries of the Hessian in an average row.


class Jet(NamedTuple):
    """Each array has two axes and broadcasts to (batch, n). They may share memory: do not write to them."""

    value: Array
    gradient: dict[int, Array]
    hessian: dict[tuple[int, int], Array]  # keyed (i, j) with i <= j


class Evaluator:
    def __init__(
        self, tree: Node, parameters: Sequence[str], data: Mapping[str, Array], typed: Callable[[Node], str]
    ) -> None:
        self._tree, self._parameters, self._typed = tree, parameters, typed
        self._size = len(next(iter(data.values()))) if data else 0
        graph = self._graph = Graph()
        self._chain = ChainRule(graph)
        self._tapes: dict[Hashable, Tape] = {}
        self._layouts: dict[tuple[Node, int], tuple[list[int], list[tuple[int, int]]]] = {}
        self._lock = RLock()
        named = {name: graph.parameter(index) for index, name in enumerate(parameters)}
        named |= {name: graph.column(values) for name, values in data.items()}
        self._steps: dict[Node, Step] = {}
        for node in tree.walk():
            self._steps[node] = (
                named[node.name] if node.kind in ("parameter", "column") else self._lower(node)
            )

    def __call__(self, points: Array, order: int = 0, rows: Rows = ALL, jacobian: Array | None = None) -> Jet:
        """The value at each of `points` (batch, p), with derivatives up to `order`; NaN where undefined.

        Given a `jacobian` (batch, p, n), the slopes that are not always zero are written straight into it.
        """
        return self._jet(self._tree, points, order, rows, jacobian)

    def slopes(self, points: Array, indices: Sequence[int], rows: Rows = ALL) -> list[Array]:
        """The first derivatives by those parameters, without the work that only the rest would need."""
        return self._tape(tuple(indices), lambda: [self._gradient[index] for index in indices])(points, rows)

    def bounded(self, points: Array, rows: Rows = ALL) -> tuple[Array, Array]:
        """The value, and a bound on its rounding error that is finite wherever the value is."""

        def outputs() -> list[Step]:
            value, typed = self._steps[self._tree], {node.value for node in self._steps}
            return [value, Rounding(self._graph, self._chain, typed).bound(value)]

        value, error = self._tape("bound", outputs)(points, rows)
        return value, np.fmin(error, LARGEST)

    @cached_property
    def is_dense(self) -> bool:
        """Whether it has no rows, and so many second derivatives that `hessians` is the quicker way."""
        if self._size or len(self._parameters) <= DENSE:
            return False
        steps = (step for slope in self._gradient for step in needed([slope], lambda _: False))
        return sum(step.operation == "parameter" for step in steps) > DENSE * len(self._parameters)

    def hessians(self, points: Array) -> Array:
        """With no rows. Each column is the gradient's derivative along an axis; the axes make one batch."""
        size = points.shape[1]
        along = self._tape("along", lambda: self._chain.along(self._gradient, size))
        batches = (np.hstack([np.tile(point, (size, 1)), np.eye(size)]) for point in points)
        return np.array(
            [np.hstack(np.broadcast_arrays(*along(batch), batch[:, :1])[:-1]) for batch in batches]
        )

    @cached_property
    def _gradient(self) -> list[Step]:
        with self._lock:
            gradient = self._chain.gradient(self._steps[self._tree])
        return [gradient.get(index, self._graph.zero) for index in range(len(self._parameters))]

    def _tape(self, key: Hashable, outputs: Callable[[], list[Step]]) -> Tape:
        """Each is made when it is first needed. That adds steps to the graph, which threads share."""
        if key not in self._tapes:
            with self._lock:
                self._tapes[key] = Tape([self._graph.fold(step) for step in outputs()])
        return self._tapes[key]

    def fault(self, point: Array) -> Fault | None:
        """The innermost term that makes the value, or else a derivative, not finite."""
        points, node = np.asarray(point, dtype=float)[None], self._tree
        for order in range(3):
            if (rows := self._spoilt(node, points, order)).any():
                break
        else:
            return None
        while True:
            for operand in node.operands:
                if (shared := rows & self._spoilt(operand, points, order)).any():
                    node, rows = operand, shared
                    break
            else:
                break
        positions = np.flatnonzero(rows)
        values = [self._jet(x, points, 0, positions[:1]).value.item() for x in node.operands]
        texts = [self._typed(x) for x in node.operands]
        return Fault(
            term=self._typed(node),
            rows=positions if self._size else positions[:0],
            parameters=self._at_work(node, positions),
            reason=explain(node, texts, values, order),
        )

    def _at_work(self, node: Node, rows: Index) -> tuple[str, ...]:
        """The node's parameters, without the coefficients of levels that those rows do not have."""
        idle = {
            term.operands[0]
            for predictor in node.walk()
            if predictor.kind == "sum" and predictor.name
            for term in predictor.operands
            if not self._jet(term.operands[1], np.empty((1, 0)), 0, rows).value.any()
        }
        return tuple(dict.fromkeys(x.name for x in node.walk() if x.kind == "parameter" and x not in idle))

    def _spoilt(self, node: Node, points: Array, order: int) -> Mask:
        jet = self._jet(node, points, order, ALL)
        spoilt = np.zeros(max(self._size, 1), dtype=bool)
        for part in ([jet.value], jet.gradient.values(), jet.hessian.values())[order]:
            spoilt |= ~np.isfinite(part[0])
        return spoilt

    def _jet(self, node: Node, points: Array, order: int, rows: Rows, jacobian: Array | None = None) -> Jet:
        def steps() -> list[Step]:
            value = self._steps[node]
            gradient = self._chain.gradient(value) if order else {}
            hessian = self._chain.hessian(value) if order == 2 else {}
            self._layouts[node, order] = list(gradient), list(hessian)
            return [value, *gradient.values(), *hessian.values()]

        tape, (indices, pairs) = self._tape((node, order), steps), self._layouts[node, order]
        into = () if jacobian is None else enumerate([jacobian[:, index] for index in indices], 1)
        value, *rest = tape(points, rows, into)
        return Jet(
            value, dict(zip(indices, rest, strict=False)), dict(zip(pairs, rest[len(indices) :], strict=True))
        )

    def _lower(self, node: Node) -> Step:
        graph, operands = self._graph, [self._steps[operand] for operand in node.operands]
        match node.kind:
            case "number" | "text":
                return graph.number(node.value)
            case "sum" if node.name:
                coefficients, data = zip(*(term.operands for term in node.operands), strict=True)
                indices = [self._steps[x].indices[0] for x in coefficients]
                return graph.predictor(indices, [self._steps[x] for x in data])
            case "negate":
                return graph.negate(*operands)
            case "power":
                return graph.power(*operands)
            case "compare":
                return graph.step(node.operators[0], *operands)
            case "call" if len(operands) == 1:
                return graph.call(node.name, *operands)
            case "call" if node.name in ("min", "max"):
                return reduce(partial(graph.step, node.name), operands)
            case "call":
                return graph.step(node.name, *operands)
            case "product" if len(operands) > LONG_PRODUCT and "/" not in node.operators:
                while len(operands) > 1:  # In pairs, so that no factor passes through every multiplication.
                    operands = [reduce(graph.product, pair) for pair in batched(operands, 2, strict=False)]
                return operands[0]
        rules = {"+": graph.add, "-": graph.subtract, "*": graph.product, "/": graph.divide}
        result = operands[0]
        for operator, operand in zip(node.operators, operands[1:], strict=True):
            result = rules[operator](result, operand)
        return result
