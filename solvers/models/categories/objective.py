"""Regressions for a category: multinomial and ordinal."""

from abc import abstractmethod

import numpy as np

from ...core.errors import InputError
from ...geometry import Walls
from ...numerics.arrays import Array, Mask
from ..families.exponential import Binomial
from ..families.links import LINKS
from ..linear.cone import CLEAR
from ..linear.predictor import Linear
from ..parts.model import Request
from ..parts.rows import read_weights, require_size
from ..vector import Output, Part, VectorGlm, VectorStarts, read_part
from .levels import arranged
from .likelihoods import Ordered, Unordered
lazy from ...formulas.selection import number_levels

FEW_LEVELS = 20


class CategoryModel(VectorGlm):
    """Each level but the first uses the design once: for its log odds, or with the threshold below it."""

    def _read(self, request: Request, formula: str) -> tuple[Array, Array | None]:
        """Sets the levels and the plain regression, and gives the response and the weights."""
        design = read_part(request, formula)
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
        halves = Binomial(LINKS["logit"], np.full(len(found[1]), 0.5), weights)
        self.plain = Part.plain(request.spec.formula, design, halves)
        return self.levels.codes.astype(float), weights

    def uses(self, points: Array) -> Array:
        """The design's coefficients for each level but the first, as (levels - 1, batch, columns)."""
        return np.asarray(self.parts[0].signs * points[:, self.parts[0].places].swapaxes(0, 1))

    @abstractmethod
    def chances(self, eta: Array) -> Array:
        """From what each use of the design gives to every level's chance, both along the first axis."""

    @abstractmethod
    def possible(self, direction: Array) -> Mask:
        """(levels, rows): the chances that do not vanish on the way to infinity."""


class Nominal(CategoryModel):
    def __init__(self, request: Request) -> None:
        response, weights = self._read(request, request.spec.formula)
        levels, columns = self.levels.names, self.plain.names
        if len(levels) > max(FEW_LEVELS, len(response) / 2) and weights is None:
            raise InputError(
                f"{self.response} has {len(levels):,} levels in {len(response):,} rows, which leaves too few "
                "rows in each. For a measurement, choose the linear or the ordinal model."
            )
        if self.plain.design.offset is not None:
            raise InputError("An offset has no meaning where each level has its own odds. Remove it.")
        names = [f"{level}.{name}" for level in levels[1:] for name in columns]
        part = Part(self.plain, np.arange(len(names)).reshape(-1, len(columns)))
        super().__init__(request, names, [part], part.outputs, Unordered(response, weights, len(levels)))
        self.design.notices.append(f"Each level of {self.response} is compared with {levels[0]}.")

    def chances(self, eta: Array) -> Array:
        eta = np.concatenate([np.zeros_like(eta[:1]), eta])
        return np.asarray(np.exp(eta - np.logaddexp.reduce(eta)))

    def possible(self, direction: Array) -> Mask:
        change = np.pad(self.change(direction[None])[:, 0], ((1, 0), (0, 0)))
        return np.asarray(change >= change.max(axis=0) - CLEAR)


class Ordinal(CategoryModel):
    """The thresholds come first. Each takes the place of the intercept, with the opposite sign."""

    def __init__(self, request: Request) -> None:
        response, weights = self._read(request, request.spec.formula)
        plain, levels, self.link = self.plain, self.levels.names, LINKS[request.options["link"]]
        if not plain.design.has_intercept:
            raise InputError("The thresholds are an ordinal model's intercepts. Remove '- 1' or '0 +'.")
        cuts, matrix = np.arange(len(levels) - 1), plain.predictor.matrix
        names = [*(f"{levels[cut]}|{levels[cut + 1]}" for cut in cuts), *plain.names[1:]]
        everything = np.arange(len(names))
        places = np.array([[cut, *everything[len(cuts) :]] for cut in cuts])
        part = Part(plain, places, signs=np.where(np.arange(len(plain.names)), 1.0, -1.0))
        outputs = [
            Output(Linear(np.hstack([own * matrix[:, :1], matrix[:, 1:]]), plain.design.offset), everything)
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
        change = self.plain.change(self.uses(direction[None])[:, 0])
        change = np.pad(change, ((1, 1), (0, 0)), constant_values=(np.inf, -np.inf))
        return np.asarray((change[:-1] >= -CLEAR) & (change[1:] <= CLEAR))


class NominalStarts(VectorStarts[Nominal]):
    def level(self) -> Array:
        """Every row has the shares of the whole table."""
        model, point = self.objective, np.zeros(len(self.known))
        if model.design.has_intercept:
            point[model.parts[0].places[:, 0]] = np.log(model.shares[1:] / model.shares[0])
        return point


class OrdinalStarts(VectorStarts[Ordinal]):
    def level(self) -> Array:
        """The same, with thresholds that keep their order round any that are known or bounded."""
        model, point = self.objective, self.completed(np.zeros((1, len(self.known))))[0]
        cuts, at = model.link.of(model.shares.cumsum()[:-1]), slice(len(model.shares) - 1)
        cuts += model.plain.eta(point[model.parts[0].places[:1]]).mean() - point[0]
        known, point[at] = self.known[at].copy(), cuts
        for _ in cuts:  # A threshold that breaks its bound is put on it, and carries its neighbours along.
            if (given := ~np.isnan(known)).any():
                point[at] = cuts + np.interp(cuts, cuts[given], (known - cuts)[given])
            excess = point[at].clip(model.geometry.lower[at], model.geometry.upper[at]) - point[at]
            if not excess[~given].any():
                break
            worst = np.abs(excess * ~given).argmax()
            known[worst] = point[worst] + excess[worst]
        return np.asarray(point)
