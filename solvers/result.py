"""What a fit returns, and how a finished run becomes that."""

import math
from dataclasses import dataclass, replace
from html import escape
from itertools import compress
from typing import Any

import numpy as np

from . import notebook, summary
from .core.answers import Comparison, Inverted, Prediction
from .core.charts import Chart
from .core.findings import Caution, Check, Finding, Idea, Remedy, barely_determined
from .core.parameters import named
from .core.phrases import counted, figure, settings
from .core.spec import Spec
from .diagnosis import Case, judge
from .diagnosis.facts import Fact, Symptom
from .diagnosis.wording import general_checks
from .inference import Estimate, Inference, infer, one_sided
from .numerics.budget import Spent, optional
from .optimize.methods import Status
from .record import Record
from .run import Run

KEYS = (  # The attributes that are also JSON keys,
    *("verdict", "cause", "culprits", "message", "period", "checks", "method", "iterations", "objective"),
    *("estimates", "rows_used", "rows_dropped", "std_errors", "at_bound", "remedies", "notices"),
    *("more_iterations_help", "start", "intervals", "p_values", "statistics", "tried"),
    *("derived", "predictions", "inverted", "comparison", "groups"),
)
NOT_KEYS = ("evidence", "meaning", "spec", "other", "keywords")  # and the fields of their parts that are not.
WITHHELD = {
    "not-unique": "the estimates are not unique",
    "no-optimum": "there is no best fit for them to describe",
    "local-optimum": "a better fit exists",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(Record):
    groups: dict[str, Level] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Ready for strict JSON: None for anything that is not finite."""
        return {key: _plain(getattr(self, key)) for key in KEYS}

    def __str__(self) -> str:
        return summary.of_fit(self) if self.groups is None else summary.of_levels(self, self.groups)

    def _repr_html_(self) -> str:
        return notebook.card(self) if self.groups is None else f"<pre>{escape(str(self))}</pre>"

    def __repr__(self) -> str:
        name, where = self.run.problem.objective.name, settings(list(self.estimates), self.x) or "each level"
        return f"<Result: {self.verdict}; {name} {figure(self.objective, 7)} at {where}>"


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
        said = {"verdict": "refused", "title": "Not fitted", "message": self.refusal, "caution": ""}
        if name not in (*KEYS, *said):
            raise AttributeError(f"This level has no {name}. {self.refusal}")
        return {} if name == "estimates" else said.get(name)


@np.errstate(all="ignore")
def diagnose(run: Run) -> Result:
    with run.budget.active():
        try:
            return _diagnosed(run)
        except Spent:
            return _out_of_calls(run)


def _diagnosed(run: Run) -> Result:
    problem, case = run.problem, Case(run.problem, run.history, run.spec.seed)
    fact, finding = judge(case)
    inference = infer(problem, run.end, _withheld(run, finding), finding.at_bound, run.spec.robust)
    own = () if run.status == Status.STOPPED else case.probes.examine(run.end)
    made = (*general_checks(case), *(own.checks if isinstance(own, Finding) else own), *finding.checks)
    checks, cautions = list({check.name: check for check in made}.values()), []
    if finding.verdict == "converged":
        checks = [check for check in checks if check.passed]
        with optional():
            cautions = _cautions(run, case, inference)
    sampled = inference.sampling.notice if inference.sampling else ""
    told = [*(caution.text for caution in cautions), *problem.notices, sampled]
    result = _result(run, fact, finding, inference)
    return replace(result, checks=checks, cautions=cautions, notices=list(filter(None, told)))


def _out_of_calls(run: Run) -> Result:
    when = "during the run" if run.status == Status.LIMIT else "before the end of the run could be judged"
    message = (
        f"The budget of {counted(int(run.budget.limit), 'call')} ran out {when}, with the "
        f"{run.problem.objective.name} at {figure(run.trace.objective[-1], 7)}. Raise max_evaluations, or "
        "start from these estimates."
    )
    finding, estimates = Finding("unfinished", message), named(run.problem.names, run.end)
    inference = Inference([Estimate(*pair) for pair in estimates.items()], _withheld(run, finding))
    return _result(run, Symptom.LIMIT, finding, inference)


def _result(run: Run, fact: Fact, finding: Finding, inference: Inference) -> Result:
    problem, trace = run.problem, run.trace
    shared = ("verdict", "message", "cause", "period", "at_bound", "evidence")
    return Result(
        run=run,
        fact=fact,
        finding=finding,
        inference=inference,
        method=run.method.name,
        iterations=len(trace) - 1,
        objective=float(trace.objective[-1]),
        estimates=named(problem.names, run.end),
        start=named(problem.names, run.start),
        rows_used=None if problem.rows is None else len(problem.rows),
        rows_dropped=None if problem.rows is None else problem.rows_dropped,
        culprits=list(finding.culprits),
        **{name: getattr(finding, name) for name in shared},
    )


def _cautions(run: Run, case: Case, inference: Inference) -> list[Caution]:
    problem, objective, covariance = run.problem, run.problem.objective, inference.covariance
    cautions = list(problem.checks.cautions(run.end, covariance))
    # A plain function may be no likelihood, and so have any scale.
    if covariance is not None and inference.sampling and problem.rows is not None:
        [weak] = one_sided(objective, run.end[None], covariance[None], [inference.sampling])
        cautions += [barely_determined(tuple(compress(problem.names, weak)))] if weak.any() else []
    if not objective.convex and (twin := case.probes.twin(case.here.sample)) is not None:
        ours, start = named(problem.names, run.end), named(problem.names, twin)
        where = settings(problem.names, twin, [x for x in ours if figure(ours[x]) != figure(start[x])])
        text = f"Another answer is exactly as good: {where}. The {objective.name} cannot choose between them."
        idea = Idea(f"Show the answer with {where}", replace(run.spec, start=start))
        cautions.append(Caution(text, (idea,)))
    return list({caution.text: caution for caution in cautions}.values())


def _withheld(run: Run, finding: Finding) -> str:
    """Why standard errors would mislead, if they would."""
    extremum = "minimum" if run.problem.objective.sign > 0 else "maximum"
    reason = WITHHELD.get(finding.verdict, f"this point is not a {extremum}")
    return "" if finding.verdict == "converged" else f"Standard errors are withheld: {reason}."


def _plain(value: Any) -> Any:
    if isinstance(value, Level):
        value = {key: getattr(value, key) for key in KEYS}
    if isinstance(value, Check | Remedy | Prediction | Inverted | Comparison):
        value = {key: item for key, item in vars(value).items() if key not in NOT_KEYS}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
