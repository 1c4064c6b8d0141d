"""Where the parameters may go. A geometry makes a point feasible, minimises a quadratic, and moves."""

from .flat import Geometry, Walls
from .l1 import L1
from .limits import limited
from .simplex import Simplex
from .sphere import Sphere

__all__ = ["L1", "Geometry", "Simplex", "Sphere", "Walls", "limited"]
