"""A problem is made of four parts, and each consumer sees only its own.

    Objective   what is minimised, and where the parameters may go     all that a method sees
    Starts      where runs might begin                                 for the multistart
    Checks      what the model can prove or explain by itself          for the diagnosis
    Report      standard errors and charts                             for the result and the window

Only the objective is required.
"""

from .objective import LARGE, Need, Objective
from .parts import Checks, Plate, Problem, Report, Sampling, Starts

__all__ = ["LARGE", "Checks", "Need", "Objective", "Plate", "Problem", "Report", "Sampling", "Starts"]
