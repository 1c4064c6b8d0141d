"""All the mathematics. Data flow one way: table + spec -> problem -> iterates -> diagnosis.

`fit` does it in one call. The window takes the same steps one at a time:

    problem = build(frame, spec)    # reusable while `spec.same_problem`
    run = Run(problem, spec)        # settles the method and any automatic start
    run.finish()                    # `run.trace` grows meanwhile
    result = diagnose(run)
    result = try_remedies(result, frame)

Each of these imports only those listed after it:

    landscape, scripts   the mathematics behind the plots; a fit repeated in R or Python
    functions            `minimize` and `fit_curve`, for the user's own Python function
    answers              predictions, comparisons, and a fit for each level
    fitting ... run      from a spec to a result with its remedies
    inference            standard errors and intervals
    diagnosis            rules that judge a history of iterates
    models               what can be fitted
    probes               stationarity, profiles and the multistart
    optimize             the methods
    problem              the parts that a model is made of
    formulas, geometry   typed text; where parameters may go
    core, numerics       plain data; arrays and quadratic models
"""

from .answers import compare, curves, invert, predict
from .core.errors import InputError
from .core.spec import Spec
from .fitting import fit, fit_spec
from .formulas import groupings, regrouped
from .functions import fit_curve, minimize
from .landscape import basins, surface
from .models import MODELS, build, propose, pruned, suggest
from .models.typed import CURVES, named_curve, with_curve
from .numerics.cancellation import Cancelled, cancel_when
from .optimize.methods import METHODS, unsuitable
from .probes import find_start
from .problem import Problem
from .remedies import try_remedies
from .result import Result, diagnose
from .run import Run

__all__ = [
    "CURVES",
    "METHODS",
    "MODELS",
    "Cancelled",
    "InputError",
    "Problem",
    "Result",
    "Run",
    "Spec",
    "basins",
    "build",
    "cancel_when",
    "compare",
    "curves",
    "diagnose",
    "find_start",
    "fit",
    "fit_curve",
    "fit_spec",
    "groupings",
    "invert",
    "minimize",
    "named_curve",
    "predict",
    "propose",
    "pruned",
    "regrouped",
    "suggest",
    "surface",
    "try_remedies",
    "unsuitable",
    "with_curve",
]
