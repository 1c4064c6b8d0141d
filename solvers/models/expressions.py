"""What the models with a typed expression share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import InputError, near_miss
from ..core.findings import Evidence, Finding
from ..core.phrases import listed, rows_named, settings
from ..numerics.arrays import Array, Index

if TYPE_CHECKING:
    from ..formulas import Evaluator, Expression


def require_parameters(expression: Expression) -> None:
    if not expression.parameters:
        every = f" Every name in it is a column: {listed(expression.columns)}." if expression.columns else ""
        raise InputError(f"The formula has no parameter to fit.{every} Add one, as in a*x.")


def slips(expression: Expression, columns: Iterable[object], reserved: Iterable[str] = ()) -> list[str]:
    """Notices on parameters that look like misspelt columns; an error if no column is used at all."""
    unused = [str(name) for name in columns if name not in (*expression.columns, *reserved)]
    pairs = [(name, near_miss(name, unused)) for name in expression.parameters]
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


def phases(expression: Expression) -> list[str]:
    """Parameters that are only ever added to the angle of a sine or cosine, and so repeat every 2 pi."""
    nodes = list(expression.tree.walk())
    angles = [node.operands[0] for node in nodes if node.kind == "call" and node.name in ("sin", "cos")]
    added = [
        part.name
        for angle in angles
        if angle.kind == "sum"
        for part in angle.operands
        if part.kind == "parameter"
    ]
    uses = [node.name for node in nodes if node.kind == "parameter"]
    return [name for name in added if added.count(name) == uses.count(name)]


def explain_fault(
    evaluator: Evaluator, names: tuple[str, ...], point: Array, rows: Index | None
) -> Finding | None:
    fault = evaluator.fault(point)
    if fault is None:
        return None
    spoilt = None if rows is None else rows[fault.rows]
    where = f" in {rows_named(spoilt)}" if spoilt is not None and len(spoilt) else ""
    at = f"With {settings(names, point, fault.parameters)}, " if fault.parameters else "Whatever the start, "
    message = f"{at}{fault.term} fails{where}: it {fault.reason}."
    return Finding("undefined", message, culprits=fault.parameters, evidence=Evidence(spoilt))


def symmetric(entries: dict[tuple[int, int], Array], count: int, size: int) -> Array:
    matrix = np.zeros((size, size, count))
    for (i, j), entry in entries.items():
        matrix[i, j] = matrix[j, i] = entry
    return matrix.transpose(2, 0, 1)
