"""A principal component: the unit loadings that give the greatest variance."""

from collections.abc import Iterator

import numpy as np

from ...core.charts import Chart
from ...core.errors import InputError
from ...core.findings import Check, Evidence, Finding, Idea
from ...core.phrases import figure, listed
from ...core.spec import Spec
from ...geometry import Sphere
from ...numerics.arrays import Array, Index, dot, norm
from ...problem import Curvature, Local, Sampling
from ..parts.model import Request
from .cloud import Cloud

NAME = "The component stands apart"
TIED = 1e-9  # Variances that agree to this share are equal.
NOTHING = 1e-12  # So small an sd, against those of the columns involved, is only rounding.
TILT = 0.45


class Pca(Cloud):
    """The covariance's own axes take out the earlier components, and check the answer."""

    objective_name = "variance"
    convex = True  # Not in shape, but its only local maximum is the best.

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.standardize: bool = request.options["standardize"]
        if self.standardize:
            self.require_variation("so there is no sd to standardise by")
        if not self.sds.any():
            raise InputError("Every row is the same, so no direction has any variance. Choose other columns.")
        self.units = self.sds if self.standardize else np.ones(len(self.names))
        root = self.root / self.units
        order = np.argsort(-norm(root.T))  # Largest first, the decomposition keeps the small ones' digits.
        # With more columns than rows most axes have no variance, and matter only if one of them is wanted.
        _, sds, axes = np.linalg.svd(root[:, order], full_matrices=self.component >= len(root))
        sds, axes = np.append(sds, np.zeros(len(axes) - len(sds))), axes[:, np.argsort(order)]
        self.axes = np.where(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1), None] < 0, -axes, axes)
        self.variances = np.where(sds > NOTHING * (np.abs(axes) @ norm(root.T)), sds, 0.0) ** 2
        self.left = self.variances[self.component - 1 :]
        self.geometry = Sphere(self.axes[self.component - 1 :].T, self.axes[self.component - 1 :])

    @property
    def work(self) -> int:
        return len(self.names)

    def sample(self, rows: int) -> "Pca":
        return self

    def value(self, points: Array) -> Array:
        return -dot((points @ self.geometry.dual.T) ** 2, self.left)

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        units = points @ self.geometry.dual.T
        matrix = None if curvature == "none" else np.tile(np.diag(-2 * self.left), (len(points), 1, 1))
        return Local(self.value(points), -2 * units * self.left, matrix)

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        """As far round the sphere as even plain Newton can safely begin."""
        gaps, tilt = self.left[0] - self.left[1:], random.normal(size=len(self.left) - 1)
        tilt *= TILT / norm(tilt) * np.sqrt(np.where(gaps > 0, gaps[:1] / gaps, 1.0))
        point = self.geometry.retract((self.geometry.basis @ np.append(1.0, tilt))[None])
        return np.where(np.isnan(known), point, known)

    def _tied(self, component: int) -> Index:
        own = self.variances[component - 1]
        return np.flatnonzero(np.abs(self.variances - own) <= TIED * own)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        tied, own = self._tied(self.component), self.left[0]
        if len(tied) == 1:
            gap = float(np.abs(np.delete(self.variances, tied) - own).min())
            return (Check(NAME, True, gap, TIED * own, f"the nearest variance is {figure(gap, 3)} away"),)
        shares = norm(self.axes[tied].T)
        culprits = tuple(name for name, share in zip(self.names, shares, strict=True) if share > 1e-6)
        evidence = Evidence(direction=self.axes[tied[np.abs(self.axes[tied] @ point).argmin()]])
        message = (
            f"Components {listed(tied + 1)} have the same variance, {figure(own, 6)}. Every blend of them "
            f"does equally well, so the loadings of {listed(culprits)} are not determined."
        )
        check = Check(NAME, False, 0.0, TIED * own, f"{len(tied)} components tie", evidence)
        return Finding("not-unique", message, "not-identified", culprits, evidence, (check,))

    def proves_optimum(self, point: Array) -> bool:
        return bool(abs(self.geometry.dual[0] @ point) > 0.999)

    def explain_level(self, point: Array) -> str:
        found = int(np.abs(self.axes @ point).argmax())
        return (
            f"This is principal component {found + 1}, with variance {figure(self.variances[found])}; "
            f"component {self.component} has {figure(self.left[0])}."
        )

    def warning(self, point: Array) -> str:
        """Anderson (1963): the sampling variance of the angle by which one component turns into another."""
        own = self.left[0]
        if not own:
            return f"Component {self.component} has no variance: this blend of the columns is constant."
        angles = own * self.variances / (self.variances - own) ** 2 / len(self.rows)
        angles[self.component - 1] = 0
        if angles.max() < 1:
            return ""
        return (
            f"The data barely tell component {self.component} from component {angles.argmax() + 1}: "
            "their variances are so close that another sample could give very different loadings."
        )

    def sampling(self, point: Array) -> Sampling | str:
        return "Loadings have no standard errors here: the variance is not a likelihood."

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        if finding.verdict != "not-unique":
            return
        scaling = "Keep the columns' own units" if self.standardize else "Standardise the columns"
        yield Idea(scaling, spec.with_options(standardize=not self.standardize))
        apart = [
            other
            for other in range(1, min(len(self.axes) + 1, len(self.rows)))
            if len(self._tied(other)) == 1
        ]
        for other in sorted(apart, key=lambda other: abs(other - self.component))[:1]:
            yield Idea(f"Find component {other}", spec.with_options(component=other), last_resort=True)

    def charts(self, point: Array) -> tuple[Chart, ...]:
        sd = np.sqrt(-self.value(point[None])[0])
        return self.scatter(sd * point * self.units), self.bars(point, "loading")
