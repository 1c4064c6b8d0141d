"""What a fit returns. The attributes named in `KEYS` are the JSON keys."""

import math
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np

from . import notebook, summary
from .accessors import Accessors
from .core.answers import Comparison, Inverted, Prediction
from .core.charts import Chart
from .core.findings import Cause, Caution, Check, Evidence, Finding, Idea, Remedy, Verdict, barely_determined
from .core.parameters import named
from .core.phrases import counted, figure, settings
from .core.spec import Spec
from .diagnosis import Case, facts, general_checks, judge
from .inference import Estimate, Inference, infer, one_sided
from .numerics.budget import Spent, optional
from .optimize.methods import Status
from .run import Run

TITLES: dict[Verdict, str] = {
    "converged": "Converged",
    "cycling": "Cycling",
    "stalled": "Stalled",
    "diverging": "Diverging",
    "wrong-extremum": "Wrong kind of extremum",
    "undefined": "Undefined",
    "unfinished": "Unfinished",
    "local-optimum": "Only a local optimum",
    "not-unique": "No unique answer",
    "no-optimum": "No optimum exists",
}
BLAME: dict[Cause, str] = {
    "start": "The start is at fault, not the data.",
    "method": "The method is at fault, not the data.",
    "data": "The data are at fault, not the method.",
    "derivative": "The derivative is at fault, not the method.",
    "noise": "The way the function is computed is at fault, not the method.",
    "separation": "The data are at fault, not the method.",
    "collinear": "The data are at fault, not the method.",
    "collapse": "The model asks too much of these data.",
    "not-identified": "The model is at fault, not the method.",
    "runaway": "The model is at fault, not the method.",
    "unbounded": "The model is at fault, not the method.",
}
KEYS = (
    *("verdict", "cause", "culprits", "message", "period", "checks", "method", "iterations", "objective"),
    *("estimates", "rows_used", "rows_dropped", "std_errors", "at_bound", "remedies", "notices"),
    *("more_iterations_help", "start", "intervals", "p_values", "statistics", "tried"),
    *("derived", "predictions", "inverted", "comparison", "groups"),
)


@dataclass(frozen=True, repr=False)
class Result(Accessors):
    verdict: Verdict
    cause: Cause | None
    culprits: list[str]
    message: str
    period: int | None
    checks: list[Check]
    method: str
    iterations: int
    objective: float
    estimates: dict[str, float]
    start: dict[str, float]
    rows_used: int | None
    rows_dropped: int | None
    at_bound: bool
    notices: list[str]
    cautions: list[Caution] = field(repr=False)  # They are also the first notices.
    evidence: Evidence | None = field(repr=False)
    inference: Inference = field(repr=False)
    run: Run = field(repr=False)
    fact: facts.Fact = field(repr=False)  # What the diagnosis found,
    finding: Finding = field(repr=False)  # and its words for that.
    remedies: list[Remedy] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)  # Remedies that did not work.
    predictions: list[Prediction] | None = field(default=None, repr=False)
    inverted: list[Inverted] | None = field(default=None, repr=False)
    comparison: Comparison | None = None
    groups: dict[str, Level] | None = field(default=None, repr=False)

    @property
    def caution(self) -> str:
        """To be shown prominently."""
        return " ".join(caution.text for caution in self.cautions)

    @property
    def assurance(self) -> str:
        """What was checked of a converged run, in ordinary words."""
        said = (c.name[0].lower() + c.name[1:] if c.meaning is None else c.meaning for c in self.checks)
        words = "; ".join(dict.fromkeys(filter(None, said)))
        return f"Checked: {words}." if words and self.verdict == "converged" else ""

    @property
    def title(self) -> str:
        return self.finding.title or TITLES[self.verdict] + f", period {self.period}" * bool(self.period)

    @property
    def blame(self) -> str:
        blame = BLAME[self.cause] if self.cause and not self.more_iterations_help else ""
        return blame.replace("not the data", "not the function") if self.rows_used is None else blame

    @property
    def more_iterations_help(self) -> bool:
        return self.verdict == "unfinished"

    @property
    def outlook(self) -> str:
        if self.verdict == "converged":
            return ""
        return "More iterations " + ("should help." if self.more_iterations_help else "will not help.")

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
        return {
            row.name: {"estimate": row.value, "std_error": row.std_error, "interval": row.interval}
            for row in self.table[len(self.inference.estimates) :]
        }

    def to_dict(self) -> dict[str, Any]:
        """Ready for strict JSON: None for anything that is not finite."""
        return {key: _plain(getattr(self, key)) for key in KEYS}

    def _repr_html_(self) -> str:
        if self.groups is not None:
            return f"<pre>{escape(str(self))}</pre>"
        paragraphs = [f"{self.message} {self.blame} {self.outlook}", *self.notices, self.inference.withheld]
        remedies = [
            f"{one.description}. {one.outcome} {summary.how(one) * bool(one.keywords)}"
            for one in self.remedies
        ]
        table = self.estimates_table.dropna(axis=1, how="all").to_html(
            float_format=lambda x: figure(x, 6), na_rep="", max_rows=40
        )
        return notebook.card(self.title, self.success, paragraphs, remedies, table, self.run)

    def __repr__(self) -> str:
        value = f"{self.run.problem.objective.name} {figure(self.objective, 7)}"
        return (
            f"<Result: {self.verdict}; {value} at {settings(list(self.estimates), self.x) or 'each level'}>"
        )

    def __str__(self) -> str:
        if self.groups is not None:
            notes = [summary.wrapped(f"Note: {notice}") for notice in self.notices]
            return summary.joined(
                [self.title.upper(), summary.wrapped(self.message)], notes, *summary.levels(self.groups)
            )
        objective = self.run.problem.objective
        run = [
            self.run.method.label,
            counted(self.iterations, "iteration"),
            f"{objective.name} {figure(self.objective, 10)}",
        ]
        if self.rows_used is not None:
            run.append(f"{counted(self.rows_used, 'row')} used, {self.rows_dropped or 'none'} dropped")
        statistics = "; ".join(f"{name} {figure(value, 7)}" for name, value in self.statistics.items())
        return summary.joined(
            [self.title.upper(), summary.wrapped(f"{self.message} {self.blame} {self.outlook}")],
            [summary.wrapped(f"Note: {notice}") for notice in self.notices],
            [summary.wrapped("; ".join(run))],
            [
                *summary.estimates(self.inference),
                summary.wrapped(
                    self.inference.withheld * (self.rows_used is not None) or self.inference.explanation
                ),
            ],
            [summary.wrapped(statistics * (self.verdict == "converged"))],
            *summary.answers(self.predictions, self.inverted, self.comparison),
            [summary.wrapped(self.assurance)] if self.assurance else summary.checks(self.checks),
            summary.remedies(self.remedies, self.tried),
        )


@dataclass(frozen=True)
class Level:
    """One of the fits that `by` makes. It has every attribute of its result."""

    spec: Spec  # Fit this for the level alone.
    result: Result | None
    refusal: str = ""  # Why there is no result.

    @np.errstate(all="ignore")
    def sketch(self) -> Chart | None:
        """The points and the curve."""
        charts = self.result.run.problem.report.charts(self.result.run.end) if self.result else ()
        return next((chart for chart in charts if chart.x_label), None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self.result is not None:
            return getattr(self.result, name)
        said = {
            "verdict": "refused",
            "title": "Not fitted",
            "message": self.refusal,
            "caution": "",
            "estimates": {},
        }
        if name not in (*KEYS, *said):
            raise AttributeError(f"This level has no {name}. {self.refusal}")
        return said.get(name)


@np.errstate(all="ignore")
def diagnose(run: Run) -> Result:
    with run.budget.active():
        try:
            return _diagnosed(run)
        except Spent:
            return _out_of_calls(run)


def _out_of_calls(run: Run) -> Result:
    problem, estimates = run.problem, named(run.problem.names, run.end)
    when = "during the run" if run.status == Status.LIMIT else "before the end of the run could be judged"
    message = (
        f"The budget of {counted(int(run.budget.limit), 'call')} ran out {when}, with the "
        f"{problem.objective.name} at {figure(run.trace.objective[-1], 7)}. Raise max_evaluations, or start "
        "from these estimates."
    )
    finding, rows = Finding("unfinished", message), None if problem.rows is None else len(problem.rows)
    inference = Inference([Estimate(*pair) for pair in estimates.items()], _withheld(run, finding))
    return Result(
        "unfinished", None, [], message, None, [], run.method.name, len(run.trace) - 1,
        float(run.trace.objective[-1]), estimates, named(problem.names, run.start), rows,
        rows and problem.rows_dropped, False, [], [], None, inference, run,
        facts.Unfinished("limit"), finding,
    )  # fmt: skip


def _diagnosed(run: Run) -> Result:
    problem, end = run.problem, run.end
    case = Case(problem, run.history, run.spec.seed)
    fact, finding = judge(case)
    converged = finding.verdict == "converged"
    inference = infer(problem, end, _withheld(run, finding), finding.at_bound, run.spec.robust)
    own = () if run.status == Status.STOPPED else case.probes.examine(end)
    general = general_checks(case)[: None if "derivatives" in problem.objective.offers else 1]
    checks = {
        check.name: check
        for check in (*general, *(own.checks if isinstance(own, Finding) else own), *finding.checks)
    }
    cautions = []
    with optional():
        cautions = _cautions(run, case, inference) if converged else []
    told = [
        *(caution.text for caution in cautions),
        *problem.notices,
        inference.sampling and inference.sampling.notice,
    ]
    return Result(
        verdict=finding.verdict,
        cause=finding.cause,
        culprits=list(finding.culprits),
        message=finding.message,
        period=finding.period,
        checks=[check for check in checks.values() if check.passed or not converged],
        method=run.method.name,
        iterations=case.history.iterations,
        objective=float(run.trace.objective[-1]),
        estimates=named(problem.names, end),
        start=named(problem.names, run.start),
        rows_used=None if problem.rows is None else len(problem.rows),
        rows_dropped=None if problem.rows is None else problem.rows_dropped,
        at_bound=finding.at_bound,
        notices=[notice for notice in told if notice],
        cautions=cautions,
        evidence=finding.evidence,
        inference=inference,
        run=run,
        fact=fact,
        finding=finding,
    )


def _cautions(run: Run, case: Case, inference: Inference) -> list[Caution]:
    problem, covariance, sampling = run.problem, inference.covariance, inference.sampling
    cautions = list(problem.checks.cautions(run.end, covariance))
    if (
        covariance is not None
        and sampling
        and problem.rows is not None  # A plain function may be no likelihood, and so have any scale.
        and (weak := one_sided(problem.objective, run.end, covariance, sampling))
    ):
        cautions.append(barely_determined(weak))
    if not problem.objective.convex and (twin := case.probes.twin(case.here.sample)) is not None:
        differing = [
            name
            for name, *pair in zip(problem.names, twin, run.end, strict=True)
            if len(set(map(figure, pair))) > 1
        ]
        where, start = settings(problem.names, twin, differing), named(problem.names, twin)
        text = (
            f"Another answer is exactly as good: {where}. The {problem.objective.name} cannot choose "
            "between them."
        )
        cautions.append(
            Caution(text, (Idea(f"Show the answer with {where}", replace(run.spec, start=start)),))
        )
    return list({caution.text: caution for caution in cautions}.values())


def _withheld(run: Run, finding: Finding) -> str:
    """Why standard errors would mislead, if they would."""
    reasons = {
        "converged": "",
        "not-unique": "the estimates are not unique",
        "no-optimum": "there is no best fit for them to describe",
        "local-optimum": "a better fit exists",
    }
    extremum = "minimum" if run.problem.objective.sign > 0 else "maximum"
    reason = reasons.get(finding.verdict, f"this point is not a {extremum}")
    return f"Standard errors are withheld: {reason}." if reason else ""


def _plain(value: Any) -> Any:
    if isinstance(value, Level):
        value = {key: getattr(value, key) for key in KEYS}
    if isinstance(value, Check | Remedy | Prediction | Inverted | Comparison):
        value = {
            key: item
            for key, item in vars(value).items()
            if key not in ("evidence", "meaning", "spec", "other", "keywords")
        }
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
