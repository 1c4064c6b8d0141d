"""A principal component: the unit loadings that give the greatest variance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.charts import Bars, Chart, Line, Points, shown_rows
from ...core.errors import InputError
from ...core.findings import Caution, Check, Evidence, Finding, Idea
from ...core.phrases import figure, listed
from ...geometry import Sphere
from ...numerics.arrays import Array, Index, dot, norm
from ...numerics.derivatives import Curvature, Derivatives
from ...problem import Checks, Objective, Problem, Report, Sampling
from ..parts.model import Request
from ..parts.rows import on_rows
from .cloud import Cloud, CloudStarts
lazy from ...formulas import Expression, Node

NAME = "The component stands apart"
TIED = 1e-9  # Variances that agree to this share are equal.
NOTHING = 1e-12  # So small an sd, against those of the columns involved, is only rounding.
TILT = 0.45
MOST_BARS, MOST_ARROWS, MOST_LOADINGS = 30, 10, 2_500


class Pca(Cloud):
    """The covariance's own axes take out the earlier components, and check the answer."""

    name = "variance"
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
        sphere = Sphere(self.axes[self.component - 1 :].T, self.axes[self.component - 1 :])
        Objective.__init__(self, request.spec, self.names, sphere, len(self.names))

    def value(self, points: Array) -> Array:
        return -dot((points @ self.geometry.dual.T) ** 2, self.left)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        units = points @ self.geometry.dual.T
        matrix = None if curvature == "none" else np.tile(np.diag(-2 * self.left), (len(points), 1, 1))
        return Derivatives(self.value(points), -2 * units * self.left, matrix)


class PcaStarts(CloudStarts[Pca]):
    def guess(self, random: np.random.Generator) -> Array:
        """As far round the sphere as even plain Newton can safely begin."""
        pca = self.objective
        gaps, tilt = pca.left[0] - pca.left[1:], random.normal(size=len(pca.left) - 1)
        tilt *= TILT / norm(tilt) * np.sqrt(np.where(gaps > 0, gaps[:1] / gaps, 1.0))
        point = pca.geometry.retract((pca.geometry.basis @ np.append(1.0, tilt))[None])
        return np.where(self.free, point, self.known)


class PcaChecks(Checks[Pca]):
    def _tied(self, component: int) -> Index:
        pca = self.objective
        own = pca.variances[component - 1]
        return np.flatnonzero(np.abs(pca.variances - own) <= TIED * own)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        pca = self.objective
        tied, own = self._tied(pca.component), pca.left[0]
        if len(tied) == 1:
            gap = float(np.abs(np.delete(pca.variances, tied) - own).min())
            return (Check(NAME, True, gap, TIED * own, f"the nearest variance is {figure(gap, 3)} away"),)
        shares = norm(pca.axes[tied].T)
        culprits = tuple(name for name, share in zip(pca.names, shares, strict=True) if share > 1e-6)
        evidence = Evidence(direction=pca.axes[tied[np.abs(pca.axes[tied] @ point).argmin()]])
        message = (
            f"Components {listed(tied + 1)} have the same variance, {figure(own, 6)}. Every blend of them "
            f"does equally well, so the loadings of {listed(culprits)} are not determined."
        )
        check = Check(NAME, False, 0.0, TIED * own, f"{len(tied)} components tie", evidence)
        return Finding("not-unique", message, "not-identified", culprits, evidence, (check,))

    def certifies(self, point: Array) -> bool:
        pca = self.objective
        return bool(abs(pca.geometry.dual[0] @ point) > 0.999)

    def explain_level(self, point: Array, idle: tuple[str, ...]) -> str:
        pca = self.objective
        found = int(np.abs(pca.axes @ point).argmax())
        return (
            f"This is principal component {found + 1}, with variance {figure(pca.variances[found])}; "
            f"component {pca.component} has {figure(pca.left[0])}"
        )

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        """Anderson (1963): the sampling variance of the angle by which one component turns into another."""
        pca, number, own = self.objective, self.objective.component, self.objective.left[0]
        angles = own * pca.variances / (pca.variances - own) ** 2 / len(pca.rows)
        angles[number - 1] = 0
        if not own:
            yield Caution(f"Component {number} has no variance: this blend of the columns is constant.")
        elif angles.max() >= 1:
            yield Caution(
                f"The data barely tell component {number} from component {angles.argmax() + 1}: "
                "their variances are so close that another sample could give very different loadings."
            )

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        pca = self.objective
        if finding.verdict != "not-unique":
            return
        scaling = "Keep the columns' own units" if pca.standardize else "Standardise the columns"
        yield Idea(scaling, pca.spec.with_options(standardize=not pca.standardize))
        apart = [k for k in range(1, min(len(pca.axes) + 1, len(pca.rows))) if len(self._tied(k)) == 1]
        for other in sorted(apart, key=lambda other: abs(other - pca.component))[:1]:
            yield Idea(f"Find component {other}", pca.spec.with_options(component=other), last_resort=True)


class PcaReport(Report[Pca]):
    def __init__(self, pca: Pca, every: bool) -> None:
        super().__init__(pca)
        self.shares = pca.variances / pca.variances.sum()
        self.derived = self._all_components() if every else {}

    def sampling(self, point: Array) -> Sampling | str:
        return "Loadings have no standard errors here: the variance is not a likelihood."

    def charts(self, point: Array) -> tuple[Chart, ...]:
        pca = self.objective
        sd = np.sqrt(-pca.value(point[None])[0])
        scree, biplot = self._overview
        bars = Bars(np.arange(len(point), dtype=float), point, 0.7, role="fit")
        loadings = Chart("", "loading", (bars,), x_names=pca.names, minor=True)
        first = pca.scatter(sd * point * pca.units), loadings, scree
        return *(replace(chart, page="Loadings and scree") for chart in first), biplot

    @cached_property
    def _overview(self) -> tuple[Chart, ...]:
        """The scree plot; and a biplot of this component and its neighbour."""
        pca, percent = self.objective, 100 * self.shares[:MOST_BARS]
        places, own = np.arange(len(percent), dtype=float), pca.component - 1
        layers = (
            Bars(places, percent, 0.7),
            Bars(places[own : own + 1], percent[own : own + 1], 0.7, "this run", "fit"),
            Line(places, percent.cumsum(), "cumulative", "part"),
        )
        names = tuple(str(k + 1) for k in range(len(percent)))
        scree = Chart("component", "share of the variance (%)", layers, x_names=names)
        pair, shown = [max(own - 1, 0), max(own, 1)], shown_rows(len(pca.rows))
        x, y = pca.axes[pair] @ (pca.centred[shown] / pca.units).T
        tips = pca.axes[pair] * 3 * np.sqrt(pca.variances[pair, None])
        arrows = (
            Line(tips[0, index] * np.arange(2), tips[1, index] * np.arange(2), pca.names[index], "part")
            for index in np.argsort(-norm(tips.T))[:MOST_ARROWS]
        )
        x_label, y_label = (f"component {k + 1} ({self.shares[k]:.0%})" for k in pair)
        scores = Chart(x_label, y_label, (Points(x, y, rows=pca.rows[shown]), *arrows), page="Biplot")
        return scree, scores

    def _all_components(self) -> dict[str, Expression]:
        """They are reported as quantities that do not depend on the run."""
        pca, values = self.objective, dict[str, float]()
        for k, variance in enumerate(pca.variances[: len(pca.rows) - 1]):
            values |= {f"PC{k + 1} variance": variance, f"PC{k + 1} share": self.shares[k]}
            if (k + 1) * len(pca.names) <= MOST_LOADINGS:
                values |= {f"PC{k + 1}.{name}": x for name, x in zip(pca.names, pca.axes[k], strict=True)}
        return {
            name: Expression("", Node("number", (0, 0), value=x), pca.names) for name, x in values.items()
        }


def build(request: Request) -> Problem:
    pca = Pca(request)
    report = PcaReport(pca, request.options["all_components"])
    return on_rows(pca.design.selection, pca.design.notices, pca, PcaStarts, PcaChecks(pca), report)
