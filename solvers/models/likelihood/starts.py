"""Starts from the data.

The distribution guesses its arguments from y, and each argument's expression is then solved for its
parameters, from the outside in: exp(a + b*x) = y becomes the regression of log(y) on x. A curve that cannot
be undone in this way is searched for as it is in least squares.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ...formulas import Expression, Node
from ...numerics.arrays import Array
from ..families.exponential import least_squares
from ..typed.function import TotalStarts
from ..typed.search.draws import Draws, ranked
from ..typed.search.starts import CurveStarts
from ..typed.separable import Curve
from .distributions import REAL, Guess
from .limits import AT_TURN
from .objective import Density, Seen

INVERSES: dict[str, Callable[[Array], Array]] = {
    "exp": np.log,
    "log": np.exp,
    "sqrt": np.square,
    "sigmoid": lambda p: np.log(p / (1 - p)),
    "pnorm": lambda p: np.log(p / (1 - p)) / 1.7,  # Near enough for a start.
    "softplus": lambda y: y + np.log(-np.expm1(-y)),
}
UNDO = {"+": np.subtract, "-": np.add, "*": np.divide, "/": np.multiply}
PLAIN = 0.5  # For a parameter that no guess bears on. It suits a share, a scale and a location alike.


class DensityStarts(TotalStarts):
    objective: Density

    def __init__(self, density: Density, known: Array) -> None:
        super().__init__(density, known)
        self._typed = cache(density.typed)
        possible = ~(density.seen(Seen.IMPOSSIBLE) | density.seen(Seen.NOTHING))
        y = np.where(possible, density.y, np.median(density.y[possible]) if possible.any() else PLAIN)
        self.guesses = [self._named(guess, y) for guess in density.distribution.guesses(y)]
        self.leader = next((name for name, x in self.guesses[0].items() if np.ptp(x)), "")
        self.curved = [name for name, x in density.expressions.items() if _is_curve(x.tree)]
        self.curve: CurveStarts | None = None
        if self.leader in self.curved:
            leader, target = density.arguments[self.leader], self.guesses[0][self.leader]
            others = ~np.isin(density.names, leader.expression.tree.names("parameter"))
            curve = Curve(density.spec, leader, least_squares(target, None))
            self.curve = CurveStarts(curve, np.where(others, PLAIN, known))

    def guess(self, random: np.random.Generator) -> Array:
        density = self.objective
        level = [{name: np.full(len(x), x.mean()) for name, x in guess.items()} for guess in self.guesses[:2]]
        points = np.array([self._matching(guess, self.known) for guess in (*self.guesses, *level)])
        if self.curve:
            points = np.vstack([points, *self._round_curves(self.curve.guess(random))])
        points = density.geometry.feasible(points)
        self.draws = Draws(density.formula, density.geometry, random)
        if self.curved or not np.isfinite(density.value(points)).any():
            points = np.vstack([points, super().guess(random)])
        return ranked(points, density.value(points))

    def vary(self, best: Array, random: np.random.Generator) -> Array:
        if not self.curved:
            return best[:0]
        curves = self._round_curves(self.curve.vary(best, random)) if self.curve else ()
        return self.objective.geometry.feasible(np.vstack([*curves, super().vary(best, random)]))

    def canonical(self, points: Array) -> Array:
        phases = self.curve.phases if self.curve else False
        return np.where(phases, (points + np.pi) % (2 * np.pi) - np.pi, points)

    def handicap(self, points: Array) -> Array:
        """Starts that make for an infinite density must not crowd out the slower ones."""
        density = self.objective
        irregular = density.spikes(points)
        if density.end:
            irregular |= density.arguments["shape"].outputs(points, slice(None)) < density.end.turn + AT_TURN
        return np.where(irregular.any(axis=1), np.inf, super().handicap(points))

    def _named(self, guess: Guess, y: Array) -> dict[str, Array]:
        density = self.objective
        named = {name: x + np.zeros(len(y)) for name, x in zip(density.expressions, guess, strict=False)}
        if "trials" in named and not density.expressions["trials"].tree.names("parameter"):
            return {"p": (y + 0.5) / (density.at(self.known)["trials"] + 1)}
        return named

    def _round_curves(self, points: Array) -> Iterator[Array]:
        """Those settings of the leading argument's curve, with the other arguments guessed."""
        assert self.curve is not None
        for point in self.curve.objective.solve_linear(points, ~self.curve.free) if len(points) else ():
            yield self._matching(self.guesses[0], np.where(self.curve.free, point, self.known))

    def _matching(self, guess: dict[str, Array], known: Array) -> Array:
        """The parameters that are NaN in `known`, set so that the arguments come close to the guess."""
        density, point, guess = self.objective, known.copy(), dict(guess)
        # The plainest first: in gamma(k, k/mu), the shape settles k, and the rate then mu.
        for name in sorted(guess, key=lambda name: density.expressions[name].tree.kind != "parameter"):
            self._solve(density.expressions[name].tree, guess[name], point)
        if self.leader and density.distribution.arguments[self.leader] is REAL and np.ptp(guess[self.leader]):
            # The scale that follows a location is that of what the location leaves unexplained.
            scale, target = list(guess)[list(guess).index(self.leader) + 1], guess[self.leader]
            share = np.std(target - self._values(density.expressions[self.leader].tree, point)) / target.std()
            own = set(density.expressions[scale].tree.names("parameter"))
            own -= set(density.expressions[self.leader].tree.names("parameter"))
            point = np.where(np.isin(density.names, list(own)), known, point)
            self._solve(density.expressions[scale].tree, guess[scale] * (share or 1), point)
        return np.where(np.isfinite(point), point, PLAIN)

    def _solve(self, node: Node, target: Array, point: Array) -> None:
        """Sets those of the node's parameters that are still NaN."""
        if not (unset := self._unset(node, point)):
            return
        typed = self._typed(node)
        if typed.linear[unset].all():
            point[unset] = 0
            terms, left = typed.slopes(point[None], unset)[0].T, target - self._values(node, point)
            usable = np.isfinite(left) & np.isfinite(terms).all(axis=1)
            sizes = np.abs(terms[usable]).max(axis=0, initial=1e-300)
            point[unset] = np.linalg.lstsq(terms[usable] / sizes, left[usable])[0] / sizes
        elif node.kind == "negate" or node.name in INVERSES:
            self._solve(node.operands[0], INVERSES.get(node.name, np.negative)(target), point)
        elif node.kind in ("sum", "product"):
            signed = list(zip(("+*"[node.kind == "product"], *node.operators), node.operands, strict=True))
            sign, chosen = [pair for pair in signed if self._unset(pair[1], point)][-1]
            for other_sign, other in signed:
                if other is not chosen:
                    self._settle(other, point)
                    target = UNDO[other_sign](target, self._values(other, point))
            self._solve(chosen, {"-": -target, "/": 1 / target}.get(sign, target), point)
        self._settle(node, point)

    def _settle(self, node: Node, point: Array) -> None:
        """With nothing to aim at, a linear predictor is made level."""
        for part in node.walk():
            if part.kind == "sum" and part.name:
                self._solve(part, np.full(self.objective.cost, PLAIN), point)
        point[self._unset(node, point)] = PLAIN

    def _unset(self, node: Node, point: Array) -> list[int]:
        indices = map(self.objective.names.index, node.names("parameter"))
        return [index for index in indices if np.isnan(point[index])]

    def _values(self, node: Node, point: Array) -> Array:
        return np.asarray(self._typed(node).outputs(point[None], slice(None))[0])


def _is_curve(node: Node) -> bool:
    """False for a linear predictor within functions that can be undone, as in exposure*exp(a + b*x)."""
    names = node.names("parameter")
    if not (names and node.names("column")) or len(Expression("", node, names).linear) == len(names):
        return False
    fitted = [x for x in node.operands if x.names("parameter")]
    varying = [x for x in fitted if x.names("column")]
    shifted = node.kind == "sum" and len(fitted) == 1
    undone = shifted or node.kind in ("negate", "product") or node.name in INVERSES
    return not undone or len(varying) != 1 or _is_curve(varying[0])
