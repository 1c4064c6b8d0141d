"""From a fit to the answer.

predictions   the response at new rows, and unknowns read off a curve
curves        curves with bands, and tables to export
comparison    which of two fits is better
asked         those of the above that a spec asks for
batch         many small fits at once
levels        a fit for each level of a column
"""

from .comparison import compare
from .curves import TABLES, Curves, Series, curves
from .levels import answered, fit_by, fit_levels
from .predictions import invert, predict

__all__ = [
    "TABLES",
    "Curves",
    "Series",
    "answered",
    "compare",
    "curves",
    "fit_by",
    "fit_levels",
    "invert",
    "predict",
]
