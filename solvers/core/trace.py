"""The iterates of one run."""

import numpy as np

from ..numerics.arrays import Array

MEASURES = ("objective", "gradient_norm", "step_length")


class Trace:
    """One row per accepted iterate, the start first.

    It only grows, so one thread may append while another reads: take `len` once, and slice by it.
    """

    def __init__(self, names: tuple[str, ...], table: Array | None = None) -> None:
        self.names = names
        self._table = np.empty((64, len(MEASURES) + len(names))) if table is None else table
        self._count = 0 if table is None else len(table)

    def __len__(self) -> int:
        return self._count

    def append(self, point: Array, objective: float, gradient_norm: float) -> None:
        if self._count == len(self._table):
            self._table = np.concatenate([self._table, np.empty_like(self._table)])
        step_length = np.hypot.reduce(point - self.points[-1], initial=0.0) if self._count else np.nan
        self._table[self._count] = (objective, gradient_norm, step_length, *point)
        self._count += 1

    @property
    def table(self) -> Array:
        """The measures, then the parameters. `Trace(names, table)` restores it."""
        count = self._count
        return self._table[:count]

    @property
    def points(self) -> Array:
        return self.table[:, len(MEASURES) :]

    @property
    def objective(self) -> Array:
        return self.table[:, 0]

    @property
    def gradient_norm(self) -> Array:
        return self.table[:, 1]

    @property
    def step_length(self) -> Array:
        """Of the step that led to each iterate; NaN at the start."""
        return self.table[:, 2]

    def columns(self) -> dict[str, Array]:
        """For export. A parameter that shares a name with another column gets a suffix."""
        columns = {"iteration": np.arange(len(self), dtype=float), "objective": self.objective}
        for name, values in zip(self.names, self.points.T, strict=True):
            columns[f"{name} (parameter)" if name in ("iteration", *MEASURES) else name] = values
        return columns | {"gradient_norm": self.gradient_norm, "step_length": self.step_length}
