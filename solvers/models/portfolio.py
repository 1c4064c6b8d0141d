"""Markowitz's portfolio: the long-only weights with the best mean return, less a price for its variance."""

from functools import cached_property
from itertools import compress

import numpy as np
lazy from pandas import DataFrame

from ..core.charts import Bars, Chart, Line, Points
from ..core.errors import InputError
from ..core.findings import Check, Evidence, Finding, Idea
from ..core.phrases import counted, figure, listed
from ..core.spec import Spec
from ..geometry import Simplex
from ..numerics.arrays import Array, Index, dot
from ..numerics.derivatives import Curvature, Derivatives
from ..problem import Checks, Objective, Problem, Report
from .parts.model import Columns, Model, Option, Question, Request
from .parts.rows import on_rows, read_design
from .parts.shares import EvenShares
from .parts.ties import TIED, balance, free_moves, uniqueness
lazy from ..formulas import Design

FRONTIER_POINTS = 40


class Portfolio(Objective):
    name, sign = "risk-adjusted return", -1.0
    method = "damped-newton"
    convex = True
    offers = frozenset({"derivatives"})

    def __init__(self, spec: Spec, names: tuple[str, ...], returns: Array, aversion: float) -> None:
        super().__init__(spec, names, Simplex(len(names)), len(names))
        self.aversion = aversion
        self.means = returns.mean(axis=0)
        returns -= self.means
        self.deviations, self.covariance = returns, returns.T @ returns / (len(returns) - 1)
        # The natural size of a slope. The mean and the variance may cancel, and so may hedged assets.
        self.cancelled = float(np.abs(self.means).max() + 2 * aversion * self.covariance.max()) or 1.0

    def value(self, points: Array) -> Array:
        return dot(self.aversion * points @ self.covariance - self.means, points)

    def derivatives(self, points: Array, curvature: Curvature) -> Derivatives:
        hessian = np.broadcast_to(2 * self.aversion * self.covariance, (len(points), *self.covariance.shape))
        gradient = 2 * self.aversion * points @ self.covariance - self.means
        return Derivatives(self.value(points), gradient, None if curvature == "none" else hessian)

    def best_near(self, near: Array, aversion: float) -> Array:
        return self.geometry.lowest(near, self.edited(aversion=aversion).derivatives(near, "exact"))


class PortfolioChecks(Checks[Portfolio]):
    def _slopes(self, point: Array) -> Array:
        """On buying each asset, then on selling it, against the best that money earns elsewhere."""
        portfolio = self.objective
        geometry = portfolio.geometry
        gradient = portfolio.derivatives(point[None], "none").gradient[0] / portfolio.cancelled
        buy = np.where(geometry.held | (point >= geometry.upper - 1e-14), np.inf, gradient)
        sell = np.where(geometry.held | (point <= geometry.lower + 1e-14), np.inf, -gradient)
        price = np.nan_to_num((sell.min() - buy.min()) / 2)
        return np.stack([buy + price, sell - price])

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        portfolio = self.objective
        slopes = self._slopes(point)
        check = balance("No trade improves it", slopes)
        if slopes.min() < -TIED / 2:
            point = portfolio.best_near(point[None], portfolio.aversion)[0]
            slopes = self._slopes(point)
        # The row of ones keeps the sum of the weights as it is.
        risky = np.sqrt(2 * portfolio.aversion / portfolio.cancelled / (len(portfolio.deviations) - 1))

        def columns(assets: Index) -> Array:
            return np.vstack([risky * portfolio.deviations[:, assets], np.ones(len(assets))])

        moves, pins = free_moves(
            slopes, 2 * portfolio.aversion / portfolio.cancelled * portfolio.covariance + 1, columns
        )
        checks = (check, uniqueness(moves.shape[1]))
        if not len(pins):
            return checks if check.passed else Finding("stalled", "A trade would improve it.", checks=checks)
        culprits = tuple(name for name, row in zip(portfolio.names, moves, strict=True) if row.any())
        if not portfolio.aversion:
            reason = f"{listed(culprits)} have the same mean return, and risk counts for nothing"
        elif len(portfolio.deviations) < len(culprits):
            reason = f"{counted(len(portfolio.deviations), 'return')} cannot tell apart {listed(culprits)}"
        else:
            reason = f"Among {listed(culprits)}, the returns of one repeat those of the others"
        message = f"{reason}. So money can move between them at no cost: many portfolios are equally good."
        pinned = {portfolio.names[index]: float(point[index]) for index in pins}
        idea = Idea(f"Fix the weight of {listed(pinned)}", portfolio.spec.fixing(pinned))
        evidence = Evidence(direction=moves[:, 0])
        return Finding("not-unique", message, "collinear", culprits, evidence, checks, ideas=(idea,))

    def certifies(self, point: Array) -> bool:
        return True


class PortfolioReport(Report[Portfolio]):
    def sampling(self, point: Array) -> str:
        return "Portfolio weights are a choice made from past returns, and have no standard errors."

    def _risk_and_return(self, points: Array) -> tuple[Array, Array]:
        portfolio = self.objective
        return np.sqrt(np.maximum(dot(points @ portfolio.covariance, points), 0)), points @ portfolio.means

    @cached_property
    def frontier(self) -> tuple[Array, Array]:
        """The best portfolios, from the boldest to the most timid, under the same fixed values and bounds."""
        portfolio = self.objective
        typical = (np.ptp(portfolio.means) or 1.0) / (portfolio.covariance.diagonal().mean() or 1.0)
        count = min(FRONTIER_POINTS, max(10, 2_000 // len(portfolio.names)))
        aversions = typical * np.concatenate([[1e-3], np.geomspace(0.05, 100, count), [1e5]])
        with np.errstate(all="ignore"):
            even = EvenShares(portfolio, portfolio.fixed).guess(np.random.default_rng(0))
            points = [portfolio.geometry.feasible(even)]
            for aversion in np.sort(np.append(aversions, portfolio.aversion or aversions[0])):
                points.append(portfolio.best_near(points[-1], aversion))
        return self._risk_and_return(np.vstack(points[1:]))

    def charts(self, point: Array) -> tuple[Chart, ...]:
        portfolio = self.objective
        weights = Bars(np.arange(len(point), dtype=float), point, 0.7, role="fit")
        layers = (
            Points(np.sqrt(portfolio.covariance.diagonal()), portfolio.means, "single assets"),
            Line(*self.frontier, "efficient frontier", "data"),
            Points(*self._risk_and_return(point[None]), "this portfolio", "fit"),
        )
        return (
            Chart("asset", "weight", (weights,), x_names=portfolio.names),
            Chart("standard deviation of return", "mean return", layers),
        )


def _build(request: Request) -> Problem:
    aversion = request.options["risk_aversion"]
    if aversion < 0:
        raise InputError(f"The risk aversion must be zero or more, not {aversion:g}.")
    design = read_design(request, intercept=False, response=False)
    if len(design.names) < 2:
        raise InputError("A portfolio needs at least two assets. Add another column, as in ~ a + b.")
    returns = _given_returns(design) if request.options["returns"] else _returns(design, request.frame)
    if len(returns) < 2:
        raise InputError(
            "A variance needs at least two returns, or three prices. Use a table with more rows."
        )
    portfolio = Portfolio(request.spec, design.names, returns, aversion)
    checks, report = PortfolioChecks(portfolio), PortfolioReport(portfolio)
    return on_rows(design.selection, design.notices, portfolio, EvenShares, checks, report)


def _given_returns(design: Design) -> Array:
    if design.matrix.min() > 0 and design.matrix.mean() > 0.5:
        design.notices.append(
            "Every return is positive and they are large. If these are prices, turn off --returns."
        )
    return design.matrix


def _returns(design: Design, frame: DataFrame) -> Array:
    prices, rows = design.matrix, design.selection.rows
    if prices.min() <= 0:
        row, column = np.argwhere(prices <= 0)[0]
        raise InputError(
            f"Prices must be positive, but {design.names[column]} has {figure(prices[row, column])} in row "
            f"{rows[row] + 1}. Correct that cell or, if the columns already are returns, turn on --returns."
        )
    if gaps := int(np.count_nonzero(np.diff(rows) > 1)):
        design.notices.append(
            f"Rows were left out, so a longer period lies behind {counted(gaps, 'return')}."
        )
    for name, dates in frame.select_dtypes(["datetime", "datetimetz"]).items():
        if dates.iloc[rows[0]] > dates.iloc[rows[-1]]:
            raise InputError(
                f"Prices must come oldest first, but {name} runs backwards. Sort the table by it."
            )
    steps = np.diff(prices[:20], axis=0)
    even = (steps == steps[:1]).all(axis=0) & (steps > 0).all(axis=0) & (len(steps) > 3)
    for name in compress(design.names, even):
        design.notices.append(f"{name} rises in equal steps, like a row number. It counts as an asset.")
    returns = np.diff(prices, axis=0)
    returns /= prices[:-1]
    return returns


def _propose(columns: Columns) -> str | None:
    assets = [name for name in columns.numbers if name not in columns.binary]
    return None if len(assets) < 2 else "~ " + (" + ".join(assets) if len(assets) <= 12 else ".")


PORTFOLIO = Model(
    "portfolio",
    "Portfolio",
    "Weights for assets that trade mean return against variance, from prices with the oldest first.",
    "~ stock + bond + gold",
    _build,
    _propose,
    (
        Option("risk_aversion", "Risk aversion", "the price of variance, in mean return", "number", 5.0),
        Option("returns", "Columns are returns", "the columns hold returns, not prices", "switch", False),
    ),
    question=Question.STRUCTURE,
)
