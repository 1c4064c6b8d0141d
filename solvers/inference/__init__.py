"""What can be said of the estimates at an optimum."""

from .intervals import LEVEL
from .wald import Estimate, Inference, Information, infer, information
from .weakness import one_sided

__all__ = ["LEVEL", "Estimate", "Inference", "Information", "infer", "information", "one_sided"]
