"""What can be said of the estimates at an optimum."""

from .estimates import Estimate, Inference
from .intervals import LEVEL, quantile
from .wald import Information, infer, information
from .weakness import one_sided

__all__ = ["LEVEL", "Estimate", "Inference", "Information", "infer", "information", "one_sided", "quantile"]
