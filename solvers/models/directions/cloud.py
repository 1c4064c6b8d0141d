"""What principal and independent components share."""

import numpy as np

from ...core.charts import Chart, Line, Points, shown_rows
from ...core.errors import InputError
from ...core.phrases import agree, listed
from ...geometry import Sphere
from ...numerics.arrays import Array, norm
from ...numerics.passes import cross_product, triangular_root
from ...numerics.spectrum import positive_definite
from ...problem import Objective, Starts
from ..parts.model import Request
from ..parts.rows import read_design

NEARLY_COLLINEAR = 1e-7  # Below this eigenvalue, the correlations have lost too many digits.


class Cloud(Objective):
    """Centred columns, whose covariance is `root.T @ root`. The points lie on a sphere."""

    sign = -1.0
    offers = frozenset({"derivatives"})
    geometry: Sphere

    def __init__(self, request: Request) -> None:
        """A subclass finds its sphere from these, and then calls `Objective.__init__`."""
        self.design = design = read_design(request, intercept=False, response=False)
        self.names, self.rows = design.names, design.selection.rows
        self.component: int = request.options["component"]
        spec, size = request.spec, len(self.names)
        if size < 2:
            raise InputError("This model needs at least two columns, as in ~ a + b.", (0, len(spec.formula)))
        if (wanted := self.component) > size:
            raise InputError(f"{size} columns have no component {wanted:,}. Choose one from 1 to {size}.")
        if len(self.rows) < 2:
            raise InputError("A variance needs at least 2 rows, but there is 1 row.")
        self.centred, first = design.matrix, design.matrix[0].copy()
        self.centred -= first  # Leaves a constant column exactly zero, as subtracting its mean might not.
        shift = self.centred.mean(axis=0)
        self.centred -= shift
        self.centre = first + shift
        self.root = _root(self.centred)
        self.sds = norm(self.root.T)

    def require_variation(self, consequence: str) -> None:
        if constant := [name for name, sd in zip(self.names, self.sds, strict=True) if not sd]:
            raise InputError(
                f"{listed(constant)} {agree(constant, 'has', 'have')} the same value in every row, "
                f"{consequence}. Take {agree(constant, 'it', 'them')} out of the formula."
            )

    def scatter(self, arrow: Array) -> Chart:
        """The two columns that the direction uses most. `arrow` is one sd along it, in the data's units."""
        shown, share = shown_rows(len(self.rows)), np.abs(self.geometry.basis[:, 0]) * self.sds
        pair = np.sort(np.argsort(-share)[:2])  # Chosen by the optimum, so that the axes hold still.
        x, y = (self.centred[shown][:, pair] + self.centre[pair]).T
        across, up = self.centre[pair, None] + arrow[pair, None] * np.array([-2.5, 2.5])
        layers = Points(x, y, "data", rows=self.rows[shown]), Line(across, up, f"component {self.component}")
        alike = 1 / 3 < self.sds[pair[0]] / (self.sds[pair[1]] or np.inf) < 3
        return Chart(self.names[pair[0]], self.names[pair[1]], layers, square=bool(alike))


class CloudStarts[Own: Cloud](Starts[Own]):
    def canonical(self, points: Array) -> Array:
        """Of a direction and its opposite, the one whose largest entry is positive."""
        largest = np.take_along_axis(points, np.abs(points * self.objective.sds).argmax(axis=1)[:, None], 1)
        return np.where(largest < 0, -points, points)


def _root(centred: Array) -> Array:
    """A triangle, with fewer rows than columns if the table has. A column in small units keeps its digits."""
    covariance = cross_product(centred) / (len(centred) - 1)
    if not np.isfinite(covariance).all():
        raise InputError("The values are too large to square. Rescale the columns.")
    if positive_definite(covariance, NEARLY_COLLINEAR):
        return np.asarray(np.linalg.cholesky(covariance).T, float)
    return np.asarray(triangular_root(centred) / np.sqrt(len(centred) - 1))
