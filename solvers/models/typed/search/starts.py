"""Starts for a typed curve, and the plainest of the many ways to write one fit."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ....numerics.arrays import Array, norm
from ....problem import Starts
from ..separable import Curve, Separated
from .draws import Draws, ranked
from .terms import TermSearch

DRAWS = 1_500
STARTS = 24
SAME = 1e-9  # Values that agree to this share belong to one fit.
ROUGH = 0.75  # A curve that strays between the rows by this share of its rise from row to row is an alias,
ROUGH_MARGIN = 0.2  # or has a pole, and must fit this much better than any other to count.
TIE_BREAK = 1e-10
ORDERED = (("top", "bottom"), ("high", "low"), ("hi", "lo"), ("upper", "lower"), ("ymax", "ymin"))


class CurveStarts(Starts[Curve]):
    def __init__(self, curve: Curve, known: Array) -> None:
        super().__init__(curve, known)
        self.searched: Separated = Separated(curve, ~self.free)
        self.nonlinear = self.free & ~curve.predictor.linear
        unbounded = np.isinf(curve.geometry.lower) & np.isinf(curve.geometry.upper)
        self.phases = curve.predictor.phases & self.free & unbounded
        self.search: TermSearch | None = None

    def guess(self, random: np.random.Generator) -> Array:
        curve, base = self.objective, np.where(self.free, 1.0, self.known)
        if not self.nonlinear.any():
            return curve.geometry.feasible(base[None])
        draws = Draws(curve.predictor, curve.geometry, random, curve.likelihood.response)
        self.search = search = TermSearch(curve, self.free, draws)
        # A frequency has many narrow valleys.
        size = int(self.nonlinear.sum() + 2 * curve.predictor.frequencies.sum())
        drawn = draws.best(self._score, base, self.nonlinear, min(DRAWS, DRAWS * size**2 // 9))
        # The very best draws mostly lie in one valley, so some come from further down the list.
        starts = list(drawn[spread(len(drawn), random)])
        if len(search.terms) > 1:
            starts[:0] = [search.rebuilt(drawn[0], search.terms, sign, shared=True) for sign in (1, 0)]
        return self._completed(np.array(starts))

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        if not (search := self.search):
            return best[:0]
        starts, terms = list(self._rivals(best[0])), search.terms
        if len(terms) > 1:
            for term in terms:
                starts += search.replaced(best[0], term, max(1, min(4, STARTS // len(terms))))
            some = [terms[index] for index in random.permutation(len(terms))[: max(2, len(terms) // 2)]]
            starts.append(search.rebuilt(best[random.integers(len(best))], some, int(random.integers(-1, 2))))
        if self.nonlinear.sum() > 1:
            changed = search.draws.changed(
                np.vstack([best, *self._exchanged(best[0])]), self.nonlinear, DRAWS // 2
            )
            scores = self._score(changed)
            changed = ranked(
                changed, np.where(np.isclose(scores, self._score(best[:1]), SAME, 0), np.inf, scores)
            )
            starts += list(changed[spread(len(changed), random)][:: 1 + (len(terms) > 2)])
        return self._completed(np.array(starts)) if starts else best[:0]

    def canonical(self, points: Array) -> Array:
        """Widths, rates and amplitudes are positive where they can be, and like terms go in order."""
        points = self._solved(points)
        for _ in range(2 * len(self.known)):
            if not len(mirrors := np.array(list(self._mirrors(points)))):
                break
            images = self._solved(mirrors.reshape(-1, len(self.known)))
            values = self.objective.value(images).reshape(mirrors.shape[:2])
            own = self.objective.value(points)
            same = np.abs(values - own) <= SAME * own + 1e3 * self.objective.error(points, own)
            oddness = np.where(same, self._oddness(images).reshape(same.shape), np.inf)
            if not (plainer := oddness.min(axis=0) < self._oddness(points)).any():
                break
            chosen = images.reshape(mirrors.shape)[oddness.argmin(axis=0), np.arange(len(points))]
            points = np.where(plainer[:, None], chosen, points)
        return points

    def handicap(self, points: Array) -> Array:
        points = self._solved(points)
        roughness = np.nan_to_num(self._roughness(points), nan=np.inf).clip(max=2 * ROUGH)
        plainness = np.round(100 * roughness) + (points[:, self.nonlinear & ~self.phases] < 0).sum(axis=1)
        unused = np.abs(points[:, self.searched.solved]) <= SAME * np.abs(points).max(axis=1, keepdims=True)
        extreme = np.abs(np.log10(np.abs(points) + (points == 0))).max(axis=1) // 12
        plainness += 10 * (unused.sum(axis=1) + np.nan_to_num(extreme))
        return np.asarray(ROUGH_MARGIN * (roughness > ROUGH) + TIE_BREAK * plainness)

    def _completed(self, points: Array) -> Array:
        """Linear parameters that have bounds cannot be solved for exactly, but this gives their scale."""
        linear = self.free & ~self.nonlinear
        if (linear == self.searched.solved).all():
            return points
        return self.objective.geometry.feasible(np.nan_to_num(self.objective.completed(points, linear)[0]))

    def _score(self, points: Array) -> Array:
        return self.searched.value(self._completed(points))

    def _solved(self, points: Array) -> Array:
        points = np.where(self.phases, (points + np.pi) % (2 * np.pi) - np.pi, points)
        return self.objective.solve_linear(points, ~self.free)

    def _rivals(self, point: Array) -> Iterator[Array]:
        """Starts that may fit as well: two rates exchanged, or a frequency folded below Nyquist's."""
        formula, geometry = self.objective.predictor, self.objective.geometry
        yield from self._exchanged(point)
        steps = np.diff(np.unique(next(iter(formula.data.values()))))
        for index in np.flatnonzero(formula.frequencies & self.nonlinear) if len(steps) else ():
            for turn, power in (
                (2 * np.pi, 1),
                (1, 1),
                (1, -1),
                (2 * np.pi, -1),
            ):  # Radians or cycles; or a period.
                band, frequency = turn / np.median(steps), abs(point[index]) ** power
                if frequency > band / 2:
                    folded = abs((frequency + band / 2) % band - band / 2) ** power
                    yield geometry.feasible(np.where(np.arange(len(point)) == index, folded, point)[None])[0]

    def _exchanged(self, point: Array) -> Iterator[Array]:
        """With two parameters swapped: any two of a few, or else two places along one column."""
        places, few = self.objective.predictor.places, self.nonlinear.sum() <= 4
        pairs = combinations(np.flatnonzero(self.nonlinear).tolist(), 2)
        for first, second in [(a, b) for a, b in pairs if few or places.get(a, a) == places.get(b, b)][:6]:
            swapped = point.copy()
            swapped[[first, second]] = point[[second, first]]
            yield self.objective.geometry.feasible(swapped[None])[0]

    def _mirrors(self, points: Array) -> Iterator[Array]:
        """Changes that would leave the curve as it is, if the formula has that symmetry."""
        each = np.eye(len(self.known), dtype=bool)
        suspects = (points < 0).any(axis=0) | bool(self._oddness(points).any())
        for mask in each[self.nonlinear & ~self.phases & suspects]:
            yield np.where(mask, -points, points)
            for phase in each[self.phases & self.objective.predictor.coupled[mask][0]]:
                yield np.where(mask | phase, -points, points)
        for phase in each[self.phases]:
            yield points + np.pi * phase
        for first, second in combinations(self._like_terms(), 2):
            swapped = points.copy()
            swapped[:, first], swapped[:, second] = points[:, second], points[:, first]
            yield swapped

    def _like_terms(self) -> list[list[int]]:
        """The own parameters of a few terms that have equally many, in the formula's order."""
        terms = [np.flatnonzero(term.own).tolist() for term in self.search.terms] if self.search else []
        return sorted(own for own in terms if len(own) == len(terms[-1]))[:8]

    def _oddness(self, points: Array) -> Array:
        names, geometry = [name.casefold() for name in self.objective.names], self.objective.geometry
        oddness: Array = np.where(geometry.contains(points), 0, np.inf)
        oddness += (points[:, ~self.phases] < 0).sum(axis=1)
        for upper, lower in ORDERED:
            if upper in names and lower in names:
                oddness += 2 * (points[:, names.index(upper)] < points[:, names.index(lower)])
        for first, second in combinations(self._like_terms(), 2):
            oddness += 0.01 * (points[:, first[0]] > points[:, second[0]])
        return oddness

    def _roughness(self, points: Array) -> Array:
        """How far a curve in one column strays from straight lines between the rows."""
        formula = self.objective.predictor
        if len(formula.data) > 1 or not len(points):
            return np.zeros(len(points))
        knots, shares = np.unique(next(iter(formula.data.values()))), np.array([[0.0], [0.37], [0.71], [1.0]])
        heights = formula.along((knots[:-1] + shares * np.diff(knots)).ravel(), points)
        heights = heights.reshape(len(points), len(shares), -1)
        rises = heights[:, -1:] - heights[:, :1]
        return np.asarray(
            norm(heights - heights[:, :1] - shares * rises).max(axis=1) / (norm(rises[:, 0]) + 1e-300)
        )


def spread(count: int, random: np.random.Generator) -> list[int]:
    """Places in a ranking: the first few, as many from its top tenth, and as many from anywhere."""
    later = (
        random.integers([[count // 10 + 1], [count]], size=(2, STARTS // 3)) if count else np.empty(0, int)
    )
    return sorted({*range(min(count, STARTS // 3)), *later.ravel().tolist()})
