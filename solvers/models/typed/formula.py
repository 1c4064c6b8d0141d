"""A typed expression as a predictor, and what its text tells of it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import permutations
from typing import Self

import numpy as np

from ...core.errors import InputError, near_miss
from ...core.phrases import listed
from ...numerics.arrays import Array, Index, Mask, dot
from ..parts.regression import Jacobian, Rows
from .shape import Shape
lazy from ...formulas import Expression, Node

BOUNDED_ROWS = 1_000  # On a longer table, the error is bounded on about this many and scaled up.


class Typed(Shape):
    def __init__(self, expression: Expression, data: dict[str, Array], size: int = 1) -> None:
        """`data` has `size` rows of each column that the expression uses."""
        self.expression, self.data, self.size = expression, data, size
        self.names, self.evaluator = expression.parameters, expression.bind(data)

    @property
    def smooth(self) -> bool:
        return self.expression.smooth

    def keep(self, positions: Index) -> Self:
        data = {name: values[positions] for name, values in self.data.items()}
        return type(self)(self.expression, data, len(positions))

    def along(self, x: Array, points: Array) -> Array:
        return Typed(self.expression, dict.fromkeys(self.data, x), len(x)).outputs(points, slice(None))

    def at(self, points: Array, rows: Rows) -> Rows:
        """Where those rows are in the data."""
        return rows

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        return self._filled(
            self.evaluator(coefficients, 0, self.at(coefficients, rows)).value, coefficients, rows
        )

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        matrix = np.zeros((*coefficients.shape, len(range(self.size)[rows])))
        jet = self.evaluator(coefficients, 2 if second else 1, self.at(coefficients, rows), matrix)

        def bend(weights: Array) -> Array:
            sums = {pair: dot(weights, terms) for pair, terms in jet.hessian.items()}
            return symmetric(sums, *coefficients.shape)

        return Jacobian(self._filled(jet.value, coefficients, rows), matrix, bend if second else None)

    def slopes(self, points: Array, indices: Sequence[int]) -> Array:
        matrix = np.empty((len(points), len(indices), self.size))
        for place, slope in enumerate(self.evaluator.slopes(points, indices, self.at(points, slice(None)))):
            matrix[:, place] = slope
        return matrix

    def bounded(self, points: Array) -> tuple[slice, Array, Array]:
        rows = slice(None, None, 1 + self.size // BOUNDED_ROWS) if self.size > BOUNDED_ROWS else slice(None)
        value, error = self.evaluator.bounded(points, self.at(points, rows))
        return rows, self._filled(value, points, rows), self._filled(error, points, rows)

    @cached_property
    def linear(self) -> Mask:
        return np.isin(np.arange(len(self.names)), self.expression.linear)

    @cached_property
    def coupled(self) -> Mask:
        pairs = self.evaluator(np.ones((1, len(self.names))), 2, slice(1)).hessian
        return np.asarray(symmetric(dict.fromkeys(pairs, np.ones(1)), 1, len(self.names))[0] > 0)

    @cached_property
    def phases(self) -> Mask:
        sums = [angle for angle in self._angles() if angle.kind == "sum"]
        added = [part.name for angle in sums for part in angle.operands if part.kind == "parameter"]
        uses = [node.name for node in self.expression.tree.walk() if node.kind == "parameter"]
        return np.array([0 < added.count(name) == uses.count(name) for name in self.names])

    @cached_property
    def frequencies(self) -> Mask:
        inside = [name for angle in self._angles() for name in angle.names("parameter")]
        return np.asarray(np.isin(self.names, inside) & ~self.phases)

    @cached_property
    def places(self) -> dict[int, str]:
        """Parameters that are subtracted from a column or compared with it, and so lie along it."""
        places: dict[int, str] = {}
        for node in self.expression.tree.walk():
            if node.kind == "compare" or node.name in ("min", "max") or node.operators == ("-",):
                for column, other in permutations(node.operands, 2):
                    if column.kind == "column" and (
                        other.kind == "parameter" or (other.kind == "sum" and other.name)
                    ):
                        places |= dict.fromkeys(map(self.names.index, other.names("parameter")), column.name)
        return places

    def _angles(self) -> Iterator[Node]:
        nodes = self.expression.tree.walk()
        return (node.operands[0] for node in nodes if node.kind == "call" and node.name in ("sin", "cos"))

    def _filled(self, values: Array, points: Array, rows: Rows) -> Array:
        shape = len(points), len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return values if values.shape == shape else np.broadcast_to(values, shape)


def symmetric(entries: dict[tuple[int, int], Array], count: int, size: int) -> Array:
    matrix = np.zeros((size, size, count))
    for (i, j), entry in entries.items():
        matrix[i, j] = matrix[j, i] = entry
    return matrix.transpose(2, 0, 1)


def require_parameters(expression: Expression) -> None:
    if not expression.parameters:
        every = f" Every name in it is a column: {listed(expression.columns)}." if expression.columns else ""
        raise InputError(f"The formula has no parameter to fit.{every} Add one, as in a*x.")


def slips(expression: Expression, columns: Iterable[object], reserved: Iterable[str] = ()) -> list[str]:
    """Notices on parameters that look like misspelt columns; an error if no column is used at all."""
    unused = [str(name) for name in columns if name not in (*expression.columns, *reserved)]
    pairs = [
        (
            name,
            near_miss(
                name,
                [
                    column
                    for column in (*unused, *expression.columns)
                    if column in unused or column not in name
                ],
            ),
        )
        for name in expression.parameters
        if name.isidentifier()  # K[state] and K.state name their columns on purpose.
    ]
    likely = [
        f"{name} is not a column, so it counts as a parameter. Did you mean {column}?"
        for name, column in pairs
        if column
    ]
    if not expression.columns:
        plain = (
            f"{listed(expression.parameters)} would all be parameters. The columns are {listed(unused, 12)}."
        )
        raise InputError(f"The model uses no column of the table: {' '.join(likely) or plain}")
    return [notice for notice in likely if notice.index(" ") > 3]
