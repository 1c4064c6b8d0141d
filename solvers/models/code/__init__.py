"""The user's own Python function, as an objective or as a curve.

arguments.py, files.py      what the user gave
calls.py, patience.py       the one door through which it is called
noise.py, differences.py    its error and its derivatives, measured from the outside
objective.py, curve.py      the two kinds of problem
checks.py, derivatives.py   faults that only code has
"""

import numpy as np

from ...core.errors import InputError
from ...numerics.budget import Spent
from ...problem import Problem
from ..families.exponential import least_squares
from ..families.links import LINKS
from ..parts.model import MAXIMIZE, Model, Option, Question, Request
from ..typed.curve import KnownErrors
from .calls import Code, Entrusted
from .checks import CodeChecks, CodedCurveChecks
from .curve import CodedCurve, CodedCurveReport, CodedShape, CodedStarts
from .files import BUNDLED, named_file, run_file
from .objective import CodedFunction, FunctionReport, ScatteredStarts

__all__ = ["PYTHON", "named_file", "run_file"]


def _build(request: Request) -> Problem:
    formula = request.spec.formula
    if formula in BUNDLED:
        formula = run_file(str(BUNDLED[formula])).formula
    if not isinstance(formula, Entrusted):
        raise InputError(
            f"{formula} has not been run: a project or a formula only names code. If you trust the file, "
            "run it with File > Run Python File, or with --python."
        )
    if formula.code.ydata is not None:
        return _build_curve(request, formula.code)
    function = CodedFunction(request, formula.code)
    return Problem(function, ScatteredStarts, CodeChecks(function), FunctionReport(function))


def _build_curve(request: Request, code: Code) -> Problem:
    assert code.ydata is not None
    if request.options["maximize"]:
        raise InputError("A curve is fitted by least squares, so there is nothing to maximise.")
    present = np.isfinite(code.ydata)
    rows = np.setdiff1d(np.flatnonzero(present), np.array(request.spec.exclude, int) - 1)
    if not len(rows):
        raise InputError("No value of ydata is left to fit.")
    shape = CodedShape(request, code, rows)
    weights = None if code.sigma is None or code.sigma.ndim == 2 else code.sigma[rows] ** -2
    observed, known = shape.mixed(code.ydata), request.options["absolute_sigma"]
    squares = KnownErrors(LINKS["identity"], observed, weights) if known else least_squares(observed, weights)
    try:
        curve = CodedCurve(request, shape, squares)
    except Spent:
        raise InputError("The budget of calls is too small even to begin. Raise max_evaluations.") from None
    checks, report = CodedCurveChecks(curve), CodedCurveReport(curve)
    return Problem(curve, CodedStarts, checks, report, rows, int((~present).sum()), table=code.series)


PYTHON = Model(
    "python",
    "Your own Python function",
    "A function to minimise, or a curve to fit, from a .py file that you open.",
    "example:garch",
    _build,
    lambda columns: None,
    (
        MAXIMIZE,
        Option(
            "max_evaluations", "Most calls", "one budget of calls for run, diagnosis and remedies", "whole"
        ),
        Option(
            "numerical",
            "Ignore my derivatives",
            "use finite differences, not jac and hess",
            "switch",
            False,
            advanced=True,
        ),
        Option(
            "same_draws",
            "Same random numbers",
            "give every call the same random numbers",
            "switch",
            False,
            advanced=True,
        ),
        Option(
            "absolute_sigma",
            "Sigma is absolute",
            "do not rescale a curve's standard errors",
            "switch",
            False,
            advanced=True,
        ),
    ),
    needs_data=False,
    question=Question.MATHEMATICS,
)
