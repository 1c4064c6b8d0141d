"""Where to look. `result` is None while a run is in progress. None of this passes over the data twice."""

from ..arrays import Array
from ..problem import Problem
from ..result import Result
from ..run import Run
from .plane import Plane, Span, Window


def best_point(run: Run, result: Result | None = None) -> Array:
    """Where to hold the parameters that are off the plane: the best sane point known. Always finite."""
    raise NotImplementedError


def best_axes(run: Run, result: Result | None = None) -> tuple[int, ...]:
    """The two parameters that show the diagnosis best, or one if only one can move."""
    raise NotImplementedError


def frame(plane: Plane, path: Array, result: Result | None = None) -> Window:
    """A finite window round the start, the anchor, the evidence, and the path until it flies off."""
    raise NotImplementedError


def slider_range(problem: Problem, index: int, start: Array, best: Array | None = None) -> Span:
    """Round ends that suit this parameter's scale, hold its start and best value, and obey its bounds."""
    raise NotImplementedError
