"""A result under the names that scipy uses, and as pandas objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from pandas import DataFrame, Series

from .core.findings import Verdict
from .inference import Inference
from .numerics.arrays import Array
from .run import Run


class Accessors:
    verdict: Verdict
    message: str
    objective: float
    iterations: int
    estimates: dict[str, float]
    inference: Inference
    run: Run

    @property
    def x(self) -> Array:
        return np.array(list(self.estimates.values()))

    @property
    def fun(self) -> float:
        return self.objective

    @property
    def success(self) -> bool:
        return self.verdict == "converged"

    @property
    def nit(self) -> int:
        return self.iterations

    @property
    def nfev(self) -> int:
        """Every call of the user's function, for diagnosis and remedies too; for a formula, the run's."""
        budget = self.run.budget
        return budget.used - budget.derivatives if budget.tariff else self.run.evaluations

    @property
    def njev(self) -> int:
        """Calls of the user's gradient and Hessian."""
        return self.run.budget.derivatives

    @property
    def hess_inv(self) -> Array:
        return self.covariance.to_numpy()

    def __getitem__(self, key: int | str) -> Any:
        """For `fit_curve(...)[0]` and `result["x"]`."""
        return getattr(self, key) if isinstance(key, str) else tuple(self)[key]

    def __iter__(self) -> Iterator[Array]:
        """For `popt, pcov = fit_curve(...)`. That hides the verdict, so a failure raises, as in scipy."""
        if not self.success:
            raise RuntimeError(f"The fit did not converge. {self.message}")
        return iter((self.x, self.hess_inv))

    @property
    def params(self) -> Series[float]:
        return Series(self.estimates, name="estimate")

    @property
    def estimates_table(self) -> DataFrame:
        """A row for each parameter. Whatever is withheld is NaN."""
        rows = [
            (row.value, row.std_error, row.statistic, row.p_value, *(row.interval or (None, None)))
            for row in self.inference.estimates
        ]
        columns = ["estimate", "std_error", self.inference.statistic_name, "p_value", "low", "high"]
        return DataFrame(rows, [row.name for row in self.inference.estimates], columns, float)

    @property
    def covariance(self) -> DataFrame:
        """NaN where standard errors are withheld."""
        names, matrix = list(self.estimates), self.inference.covariance
        return DataFrame(np.full((len(names),) * 2, np.nan) if matrix is None else matrix, names, names)

    @property
    def fitted(self) -> Series[float] | None:
        """On the scale of the response, labelled as the table's rows are. None if nothing is predicted."""
        return self._on_rows("fitted", 0, 1)

    @property
    def residuals(self) -> Series[float] | None:
        """Observed less fitted."""
        return self._on_rows("residual", 1, -1)

    @np.errstate(all="ignore")
    def _on_rows(self, name: str, *shares: int) -> Series[float] | None:
        problem = self.run.problem
        if problem.rows is None or (both := problem.objective.fitted(self.run.end)) is None:
            return None
        values = shares[0] * both[0] + shares[1] * both[1]
        labels = problem.rows if problem.table is None else problem.table.index[problem.rows]
        return Series(values, labels, name=name)
