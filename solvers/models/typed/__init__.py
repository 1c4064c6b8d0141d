"""Models that the user types: a curve, a loss for each row, or a plain function."""

from .curve import NONLINEAR
from .function import FUNCTION, LOSS
from .library import CURVES, named_curve, with_curve

__all__ = ["CURVES", "FUNCTION", "LOSS", "NONLINEAR", "named_curve", "with_curve"]
