"""Regressions for a category: multinomial and ordinal."""

from abc import abstractmethod

import numpy as np

from ...core.errors import InputError
from ...geometry import Walls
from ...numerics.arrays import Array, Mask
from ..families.links import LINKS
from ..linear.cone import CLEAR
from ..linear.design import Part
from ..linear.predictor import Linear
from ..linear.several import Output
from ..parts.model import Request
from ..parts.rows import read_weights, require_size
from ..vector import VectorGlm, read_part
from .levels import arranged
from .likelihoods import Ordered, Unordered
lazy from ...formulas.selection import number_levels

FEW_LEVELS = 20


class CategoryModel(VectorGlm):
    """Each level but the first uses the design once: for its log odds, or with the threshold below it."""

    def _read(self, request: Request) -> tuple[Array, Array | None]:
        """Sets the levels and the part, and gives the response and the weights."""
        design = read_part(request, request.spec.formula)
        response, weights = design.response, read_weights(request, design.selection)
        assert response is not None
        if response.values.ndim > 1:
            raise InputError(
                "The response must be one column of levels. For a table of counts, give each level a row "
                "and the counts as weights.",
                (0, len(response.name)),
            )
        found = number_levels(response.values)
        self.levels = arranged(response.levels or found[0], found[1], request.options["levels"])
        self.response, count = response.name, len(self.levels.names)
        require_size(count - 1, f"With {count:,} levels of {response.name}, this model")
        self.counts = np.bincount(self.levels.codes, weights, count).astype(float)
        some = np.where(self.counts > 0, self.counts, 0.5)  # A start must give every level a chance.
        self.shares = some / some.sum()
        self.part = Part(request.spec.formula, design, weights)
        return self.levels.codes.astype(float), weights

    def uses(self, points: Array) -> Array:
        """The design's coefficients for each level but the first, as (levels - 1, batch, columns)."""
        return np.asarray(self.part.signs * points[:, self.part.places].swapaxes(0, 1))

    def along(self, point: Array) -> Array:
        """The same for one point, in the part's basis."""
        return np.asarray(self.uses(point[None])[:, 0] @ self.part.geometry.dual.T)

    @abstractmethod
    def chances(self, eta: Array) -> Array:
        """From what each use of the design gives to every level's chance, both along the first axis."""

    @abstractmethod
    def possible(self, direction: Array) -> Mask:
        """(levels, rows): the chances that do not vanish on the way to infinity."""


class Nominal(CategoryModel):
    def __init__(self, request: Request) -> None:
        response, weights = self._read(request)
        part, levels, columns = self.part, self.levels.names, self.part.design.names
        if len(levels) > max(FEW_LEVELS, len(response) / 2) and weights is None:
            raise InputError(
                f"{self.response} has {len(levels):,} levels in {len(response):,} rows, which leaves too few "
                "rows in each. For a measurement, choose the linear or the ordinal model."
            )
        if part.design.offset is not None:
            raise InputError("An offset has no meaning where each level has its own odds. Remove it.")
        names = [f"{level}.{name}" for level in levels[1:] for name in columns]
        part.places = np.arange(len(names)).reshape(-1, len(columns))
        super().__init__(request, names, [part], part.outputs, Unordered(response, weights, len(levels)))
        self.design.notices.append(f"Each level of {self.response} is compared with {levels[0]}.")

    def guesses(self, known: Array, random: np.random.Generator) -> Array:
        """Every row has the shares of the whole table."""
        point = np.zeros(len(known))
        point[self.part.places[:, 0]] = np.log(self.shares[1:] / self.shares[0]) * self.design.has_intercept
        return point[None]

    def chances(self, eta: Array) -> Array:
        eta = np.concatenate([np.zeros_like(eta[:1]), eta])
        return np.asarray(np.exp(eta - np.logaddexp.reduce(eta)))

    def possible(self, direction: Array) -> Mask:
        change = np.pad(self.change(direction[None])[:, 0], ((1, 0), (0, 0)))
        return np.asarray(change >= change.max(axis=0) - CLEAR)


class Ordinal(CategoryModel):
    """The thresholds come first. Each takes the place of the intercept, with the opposite sign."""

    def __init__(self, request: Request) -> None:
        response, weights = self._read(request)
        part, levels, self.link = self.part, self.levels.names, LINKS[request.options["link"]]
        if not part.design.has_intercept:
            raise InputError("The thresholds are an ordinal model's intercepts. Remove '- 1' or '0 +'.")
        cuts, matrix = np.arange(len(levels) - 1), part.predictor.matrix
        names = [*(f"{levels[cut]}|{levels[cut + 1]}" for cut in cuts), *part.design.names[1:]]
        everything = np.arange(len(names))
        part.places = np.array([[cut, *everything[len(cuts) :]] for cut in cuts])
        part.signs = np.where(np.arange(len(part.design.names)), 1.0, -1.0)
        outputs = [
            Output(Linear(np.hstack([own * matrix[:, :1], matrix[:, 1:]]), part.design.offset), everything)
            for own in (response[:, None] == cuts + 1, response[:, None] == cuts)
        ]
        # The rows of a level keep its two thresholds in order. A level with none needs a wall.
        empty, axes = np.flatnonzero(self.counts[1:-1] == 0), np.eye(len(names))
        walls = Walls(axes[empty] - axes[empty + 1], np.zeros(len(empty))) if len(empty) else None
        likelihood = Ordered(response, weights, len(levels), self.link)
        super().__init__(request, names, [part], outputs, likelihood, walls)
        assert self.design.response is not None
        if self.design.response.levels and not request.options["levels"]:
            order = " < ".join(levels[:12]) + " < ..." * (len(levels) > 12)
            self.design.notices.append(f"The order of the levels is {order}. To change it, give --levels.")

    def chances(self, eta: Array) -> Array:
        return -np.diff(self.link.mean(eta)[0], axis=0, prepend=1.0, append=0.0)

    def possible(self, direction: Array) -> Mask:
        change = self.part.predictor.product(self.along(direction), slice(None))
        change = np.pad(change, ((1, 1), (0, 0)), constant_values=(np.inf, -np.inf))
        return np.asarray((change[:-1] >= -CLEAR) & (change[1:] <= CLEAR))

    def guesses(self, known: Array, random: np.random.Generator) -> Array:
        """Every row has the shares of the whole table, but thresholds keep their order round any limits."""
        point = self.geometry.feasible(np.nan_to_num(known)[None])[0]
        cuts, at = self.link.of(self.shares.cumsum()[:-1]), slice(len(self.shares) - 1)
        cuts += self.part.predictor.outputs(self.along(point)[:1], slice(None)).mean() - point[0]
        known, point[at] = known[at].copy(), cuts
        for _ in cuts:  # A threshold that breaks its bound is put on it, and carries its neighbours along.
            if (given := ~np.isnan(known)).any():
                point[at] = cuts + np.interp(cuts, cuts[given], (known - cuts)[given])
            excess = point[at].clip(self.geometry.lower[at], self.geometry.upper[at]) - point[at]
            if not excess[~given].any():
                break
            worst = np.abs(excess * ~given).argmax()
            known[worst] = point[worst] + excess[worst]
        return np.asarray(point[None])
