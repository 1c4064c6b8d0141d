"""What is known of a fit: under our own names, under scipy's, and as pandas objects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from pandas import DataFrame, Series

from .core.answers import Comparison, Inverted, Prediction
from .core.findings import Cause, Caution, Check, Evidence, Finding, Remedy, Verdict
from .diagnosis.facts import Fact
from .inference import Estimate, Inference
from .numerics.arrays import Array
from .run import Run

TITLES: dict[Verdict, str] = {  # The other verdicts are their own titles.
    "wrong-extremum": "Wrong kind of extremum",
    "local-optimum": "Only a local optimum",
    "not-unique": "No unique answer",
    "no-optimum": "No optimum exists",
}
BLAME: dict[str, tuple[Cause, ...]] = {
    "The start is at fault, not the data.": ("start",),
    "The method is at fault, not the data.": ("method",),
    "The data are at fault, not the method.": ("data", "separation", "collinear"),
    "The derivative is at fault, not the method.": ("derivative",),
    "The way the function is computed is at fault, not the method.": ("noise",),
    "The model asks too much of these data.": ("collapse",),
    "The model is at fault, not the method.": ("not-identified", "runaway", "unbounded"),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Record:
    run: Run
    fact: Fact  # What the diagnosis found,
    finding: Finding  # and its words for that.
    inference: Inference
    verdict: Verdict
    message: str
    method: str
    iterations: int
    objective: float
    estimates: dict[str, float]
    start: dict[str, float]
    rows_used: int | None
    rows_dropped: int | None
    cause: Cause | None = None
    culprits: list[str] = field(default_factory=list)
    period: int | None = None
    at_bound: bool = False
    evidence: Evidence | None = None
    checks: list[Check] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)  # They are also the first notices.
    remedies: list[Remedy] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)  # Remedies that did not work.
    predictions: list[Prediction] | None = None
    inverted: list[Inverted] | None = None
    comparison: Comparison | None = None

    @property
    def title(self) -> str:
        title = TITLES.get(self.verdict, self.verdict.capitalize())
        return self.finding.title or title + f", period {self.period}" * bool(self.period)

    @property
    def blame(self) -> str:
        cause = None if self.more_iterations_help else self.cause
        blame = next((sentence for sentence, causes in BLAME.items() if cause in causes), "")
        return blame.replace("not the data", "not the function") if self.rows_used is None else blame

    @property
    def more_iterations_help(self) -> bool:
        return self.verdict == "unfinished"

    @property
    def outlook(self) -> str:
        outlook = "should help" if self.more_iterations_help else "will not help"
        return "" if self.success else f"More iterations {outlook}."

    @property
    def caution(self) -> str:
        """To be shown prominently."""
        return " ".join(caution.text for caution in self.cautions)

    @property
    def assurance(self) -> str:
        """What was checked of a converged run, in ordinary words."""
        said = (c.name[0].lower() + c.name[1:] if c.meaning is None else c.meaning for c in self.checks)
        words = "; ".join(dict.fromkeys(filter(None, said)))
        return f"Checked: {words}." if words and self.success else ""

    @property
    def std_errors(self) -> dict[str, float | None] | None:
        return self.inference.column("std_error")

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None] | None:
        return self.inference.column("interval")

    @property
    def p_values(self) -> dict[str, float | None] | None:
        return self.inference.column("p_value")

    @property
    def statistics(self) -> dict[str, float]:
        return self.inference.statistics

    @property
    def table(self) -> list[Estimate]:
        """The parameters with their final intervals, then the derived quantities. Slow at first asking."""
        return self.inference.table

    @property
    def derived(self) -> dict[str, dict[str, Any]]:
        rows = self.table[len(self.inference.estimates) :]
        return {x.name: {"estimate": x.value, "std_error": x.std_error, "interval": x.interval} for x in rows}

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
            for row in self.table[: len(self.estimates)]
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
        return self._on_rows("fitted", lambda _, fitted: fitted)

    @property
    def residuals(self) -> Series[float] | None:
        """Observed less fitted."""
        return self._on_rows("residual", np.subtract)

    @np.errstate(all="ignore")
    def _on_rows(self, name: str, column: Callable[[Array, Array], Array]) -> Series[float] | None:
        problem = self.run.problem
        if problem.rows is None or (both := problem.objective.fitted(self.run.end)) is None:
            return None
        labels = problem.rows if problem.table is None else problem.table.index[problem.rows]
        return Series(column(*both), labels, name=name)
