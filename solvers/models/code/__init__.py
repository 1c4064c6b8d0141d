"""The user's own Python function, as an objective or as a curve.

arguments.py, files.py      what the user gave
calls.py                    the one door through which it is called
noise.py, differences.py    its error and its derivatives, measured from the outside
objective.py, curve.py      the two kinds of problem
checks.py                   faults that only code has,
derivatives.py, steps.py    among them a wrong derivative, and jumps and kinks
"""

import numpy as np

from ...core.errors import InputError
from ...numerics.budget import Spent
from ...problem import Problem
from ..parts.model import MAXIMIZE, Model, Option, Question, Request
from .arguments import Entrusted
from .calls import their_bug
from .checks import CodeChecks, CodedCurveChecks
from .curve import CodedCurve, CodedCurveReport, CodedStarts
from .files import BUNDLED, named_file, run_file
from .objective import CodedFunction, FunctionReport, ScatteredStarts

__all__ = ["PYTHON", "named_file", "run_file", "their_bug"]


def _build(request: Request) -> Problem:
    formula = request.spec.formula
    if formula in BUNDLED:
        formula = run_file(str(BUNDLED[formula])).formula
    if not isinstance(formula, Entrusted):
        raise InputError(
            f"{formula} has not been run: a project or a formula only names code. If you trust the file, "
            "run it with File > Run Python File, or with --python."
        )
    if (code := formula.code).ydata is None:
        function = CodedFunction(request, code)
        return Problem(function, ScatteredStarts, CodeChecks(function), FunctionReport(function))
    if request.options["maximize"]:
        raise InputError("A curve is fitted by least squares, so there is nothing to maximise.")
    present = np.isfinite(code.ydata)
    rows = np.setdiff1d(np.flatnonzero(present), np.array(request.spec.exclude, int) - 1)
    if not len(rows):
        raise InputError("No value of ydata is left to fit.")
    try:
        curve = CodedCurve(request, code, rows)
    except Spent:
        raise InputError("The budget of calls is too small even to begin. Raise max_evaluations.") from None
    checks, report = CodedCurveChecks(curve), CodedCurveReport(curve)
    return Problem(curve, CodedStarts, checks, report, rows, int((~present).sum()), table=code.y_series)


SWITCHES = (
    ("numerical", "Ignore my derivatives", "use finite differences, not jac and hess"),
    ("same_draws", "Same random numbers", "give every call the same random numbers"),
    ("absolute_sigma", "Sigma is absolute", "do not rescale a curve's standard errors"),
)
PYTHON = Model(
    "python",
    "Your own Python function",
    "A function to minimise, or a curve to fit, from a .py file that you open.",
    "example:garch",
    _build,
    lambda columns: None,
    (
        MAXIMIZE,
        Option("max_evaluations", "Most calls", "one budget for run, diagnosis and remedies", "whole"),
        *(Option(*words, "switch", False, advanced=True) for words in SWITCHES),
    ),
    needs_data=False,
    question=Question.MATHEMATICS,
)
