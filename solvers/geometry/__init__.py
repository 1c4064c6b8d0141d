"""Where the parameters may go. A geometry makes a point feasible, minimises the quadratic model, and moves."""

from .flat import Geometry, Walls
from .sphere import Sphere

__all__ = ["Geometry", "Sphere", "Walls"]
