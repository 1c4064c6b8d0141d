"""Regressions with several linear predictors: vector GLMs, as Yee (2015) calls them.

predictors   the outputs, what a likelihood of them gives, and the chain rule
objective    the parameters of one or more designs, as one regression
margins      what the proof of separation needs of it
parts        its start, checks and report

Counts, categories and survival times are each a likelihood on these, with their own words for a failure.
"""

from .margins import VectorMargins
from .objective import Part, VectorGlm, read_part, refitted
from .parts import VectorChecks, VectorReport, VectorStarts, vector_problem
from .predictors import Bends, Output, VectorLikelihood

__all__ = [
    "Bends",
    "Output",
    "Part",
    "VectorChecks",
    "VectorGlm",
    "VectorLikelihood",
    "VectorMargins",
    "VectorReport",
    "VectorStarts",
    "read_part",
    "refitted",
    "vector_problem",
]
