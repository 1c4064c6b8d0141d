"""What the search for starts and the checks need to know of a curve, be it typed or coded."""

from abc import abstractmethod
from collections.abc import Mapping

from ...numerics.arrays import Array, Mask
from ..parts.regression import Nonlinear


class Shape(Nonlinear):
    names: tuple[str, ...]
    data: dict[str, Array]  # The columns that it uses,
    size: int  # and their number of rows.

    @property
    def smooth(self) -> bool:
        return True

    @property
    def places(self) -> Mapping[int, str]:
        """Parameters that are known to lie along a column."""
        return frozendict()

    @property
    @abstractmethod
    def linear(self) -> Mask:
        """A largest set of parameters in which it is jointly linear."""

    @property
    @abstractmethod
    def coupled(self) -> Mask:
        """For each pair of parameters, whether the slope in one depends on the other."""

    @property
    @abstractmethod
    def phases(self) -> Mask:
        """Parameters that are only ever added to the angle of a sine or cosine, and so repeat every 2 pi."""

    @property
    @abstractmethod
    def frequencies(self) -> Mask:
        """The other parameters in such an angle."""

    @abstractmethod
    def along(self, x: Array, points: Array) -> Array:
        """The outputs of a curve in one column, at other values of it."""

    @abstractmethod
    def slopes(self, points: Array, indices: list[int]) -> Array:
        """The rows of the Jacobian for some linear parameters, for the cost of those alone."""

    @abstractmethod
    def bounded(self, points: Array) -> tuple[slice, Array, Array]:
        """Evenly spread rows, with their outputs and bounds on the errors of those."""
