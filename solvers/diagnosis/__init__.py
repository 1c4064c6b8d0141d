"""Stopping is not a verdict. Diagnosis judges a run from its problem and its trace."""

import numpy as np

from ..core.findings import Finding
from ..core.parameters import named
from ..inference.wald import infer
from ..optimize.methods import Status
from ..probes.stationarity import inspect
from ..result import Result
from ..run import Run
from .caution import caution
from .checks import general_checks
from .runaway import extremum
from .verdict import judge

__all__ = ["diagnose"]


def diagnose(run: Run) -> Result:
    problem, end = run.problem, run.end
    with np.errstate(all="ignore"):
        place = inspect(problem, end, run.start)
        finding = judge(run, place)
        own = () if run.status == Status.STOPPED else problem.examined(end)
        inference = infer(problem, end, _withheld(run, finding))
        warning = finding.caution or (problem.warning(end) if finding.verdict == "converged" else "")
        warning = warning or caution(problem, end, inference)
    own_checks = own.checks if isinstance(own, Finding) else own
    general = general_checks(problem, place) if problem.differentiable else general_checks(problem, place)[:1]
    checks = {check.name: check for check in (*general, *own_checks, *finding.checks)}
    return Result(
        verdict=finding.verdict,
        cause=finding.cause,
        culprits=list(finding.culprits),
        message=finding.message,
        period=finding.period,
        checks=[check for check in checks.values() if check.passed or finding.verdict != "converged"],
        method=run.method.name,
        iterations=len(run.trace) - 1,
        objective=float(run.trace.objective[-1]),
        estimates=named(problem.names, end),
        start=named(problem.names, run.start),
        rows_used=None if problem.rows is None else len(problem.rows),
        rows_dropped=None if problem.rows is None else problem.rows_dropped,
        at_bound=finding.at_bound,
        notices=[*filter(None, [warning]), *problem.notices],
        caution=warning,
        evidence=finding.evidence,
        inference=inference,
        run=run,
        ideas=(*finding.ideas, *problem.ideas(run.spec, finding)),
    )


def _withheld(run: Run, finding: Finding) -> str:
    """Why standard errors would mislead, if they would."""
    reasons = {
        "converged": "the optimum lies on a boundary, where the usual theory fails"
        if finding.at_bound
        else "",
        "not-unique": "the estimates are not unique",
        "no-optimum": "there is no best fit for them to describe",
        "local-optimum": "a better fit exists",
    }
    reason = reasons.get(finding.verdict, f"this point is not a {extremum(run.problem)}")
    return f"Standard errors are withheld: {reason}." if reason else ""
