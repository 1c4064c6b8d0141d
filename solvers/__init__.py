"""All the mathematics. Data flow one way: table + spec -> problem -> iterates -> diagnosis.

`fit` does it in one call. The window takes the same steps one at a time:

    problem = build(frame, spec)    # reusable while `spec.same_problem`
    run = Run(problem, spec)        # settles the method and any automatic start
    run.finish()                    # `run.trace` grows meanwhile
    result = diagnose(run)
    result = try_remedies(result, frame)
"""

from .cancellation import Cancelled, cancel_when
from .diagnosis import diagnose
from .errors import InputError
from .fitting import fit, fit_spec
from .landscape import basins, surface
from .methods import METHODS, unsuitable
from .models import MODELS, build, propose
from .problem import Problem
from .remedies import try_remedies
from .result import Result
from .run import Run
from .spec import Spec
from .starts import find_start

__all__ = [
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
    "diagnose",
    "find_start",
    "fit",
    "fit_spec",
    "propose",
    "surface",
    "try_remedies",
    "unsuitable",
]
