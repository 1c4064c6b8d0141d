"""From a fit to the answer.

predictions   the response at new rows, and unknowns read off a curve
curves        curves with bands, and tables to export
comparison    which of two fits is better
asked         those of the above that a spec asks for
batch         many small fits at once
levels        a fit for each level of a column
"""

from .asked import with_answers
from .comparison import compare
from .curves import TABLES, Curves, curves
from .levels import fit_by, fitting_levels, gathered
from .predictions import invert, predict

__all__ = [
    "TABLES",
    "Curves",
    "compare",
    "curves",
    "fit_by",
    "fitting_levels",
    "gathered",
    "invert",
    "predict",
    "with_answers",
]
