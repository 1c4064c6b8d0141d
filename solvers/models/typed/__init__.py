"""Models that the user types: a curve, a loss for each row, or a plain function."""

from .curve import CURVES, HILL, NONLINEAR
from .function import FUNCTION, LOSS

__all__ = ["CURVES", "FUNCTION", "HILL", "LOSS", "NONLINEAR"]
