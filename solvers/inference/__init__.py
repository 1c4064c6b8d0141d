"""What can be said of the estimates at an optimum.

wald        standard errors and tests, which cost nothing
intervals   what the profile adds to those, at the cost of many refits
table       the final intervals, and the `derived` quantities

Most of it takes a batch of optima of one objective, so that it serves one fit or a whole plate.
"""

from .estimates import LEVEL, Estimate, Inference, quantile
from .intervals import one_sided
from .wald import Information, infer, information

__all__ = ["LEVEL", "Estimate", "Inference", "Information", "infer", "information", "one_sided", "quantile"]
