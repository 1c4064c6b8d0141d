"""A network's starts, checks and charts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Chart, Wiring, shown_rows
from ...core.findings import Caution, Check, Fate, Finding, Idea, Optimum, Runaway
from ...numerics.arrays import Array, Index, norm
from ...problem import Checks, Report, Sampling, Starts
from ...problem.forecast import Forecast, Outputs
from ..parts import adequacy
from ..parts.charts import curve_grid, regression_charts
from ..parts.forecasts import design_forecast
from .layers import ACTIVATIONS
from .objective import Network
lazy from ...formulas import Design

HUGE = 8.0  # A standardised weight of this size takes a unit far past its responsive range.
A_LITTLE = 0.5  # A fit that leaves less than this share of another's RSS has found more than noise.


class NetworkStarts(Starts[Network]):
    def guess(self, random: np.random.Generator) -> Array:
        """Hidden units at random, in their responsive range, and an output near the mean."""
        network, layers = self.objective, self.objective.layers
        count = int(np.clip(200 // layers.size, 3, 24))
        points = random.normal(size=(count, layers.size)) * network.sizes
        for layer in layers.all:
            layer.of(points)[:] /= np.sqrt(layer.width)
        output = layers.all[-1].of(points)
        output *= 0.3
        output[:, :, : layers.bias] = network.level
        return network.geometry.feasible(np.where(self.free, points @ network.geometry.basis.T, self.known))

    def canonical(self, points: Array) -> Array:
        """Each layer's units by influence, and tanh units turned so that their influence is positive."""
        layers, points = self.objective.layers, points.copy()
        if not self.free.all() or self.objective.geometry.constraints is not None:
            return points
        for layer, after in zip(layers.all, layers.all[1:], strict=False):
            incoming, outgoing = layer.of(points), after.of(points)[:, :, layers.bias :].swapaxes(1, 2)
            if layer.activation is ACTIVATIONS["tanh"]:
                largest = np.abs(outgoing).argmax(axis=2)[:, :, None]
                signs = np.where(np.take_along_axis(outgoing, largest, 2) < 0, -1, 1)
                incoming *= signs
                outgoing *= signs
            order = np.argsort(-norm(outgoing), axis=1)[:, :, None]
            for weights in (incoming, outgoing):
                weights[:] = np.take_along_axis(weights, order, 1)
        return points


class NetworkChecks(Checks[Network]):
    def __init__(self, network: Network, independence: Finding | tuple[Check, ...]) -> None:
        super().__init__(network)
        self.independence = independence
        straight = network.layers.all[0].activation.bend is np.zeros_like  # Then any size will do.
        self._can_run_off = not (network.ridge or straight)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self.independence

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """Units sharpen into steps, or cancel at ever greater size. Flat directions are no fault."""
        network = self.objective
        sizes = (
            np.abs(network.coefficients(point)) / network.sizes * network.is_weight * ~network.geometry.held
        )
        off = sizes > max(HUGE, 0.1 * sizes.max())
        if off.any() and self._can_run_off:
            limits = {index: np.copysign(np.inf, point[index]) for index in np.flatnonzero(off).tolist()}
            return Runaway(limits, point * (1 + off))
        return Optimum(probed=True) if level else None

    def excuses(self, better: Array, unbounded: bool | None, optimum: Array) -> str:
        closer, own = self.objective.value(np.array([better, optimum]))
        if not self._can_run_off or closer < A_LITTLE * own:
            return ""
        return (
            "Like most networks, this one could follow the noise a little more closely with weights that "
            "grow without end. Such fits are set aside; a weight decay rules them out."
        )

    def cautions(self, point: Array, covariance: Array | None) -> Iterator[Caution]:
        network = self.objective
        if not network.ridge:
            yield from adequacy.saturated(network.cost, network.geometry.dimension, *self._decays())

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.verdict in ("converged", "local-optimum") or finding.cause == "method":
            return
        yield from () if self.objective.ridge else self._decays()
        hidden = [layer.units for layer in self.objective.layers.all[:-1]]
        fewer = [(units + 1) // 2 for units in hidden]
        if fewer != hidden and finding.cause != "collinear":
            sizes = ",".join(map(str, fewer))
            spec = self.objective.spec.with_options(hidden=sizes)
            yield Idea(f"Use fewer hidden units: {sizes}", spec, last_resort=True)

    def _decays(self) -> Iterator[Idea]:
        for decay in (0.01, 0.1):
            yield Idea(
                f"Add a weight decay of {decay}", self.objective.spec.with_options(decay=decay), "decay"
            )


class NetworkReport(Report[Network]):
    forecast: Forecast

    def __init__(self, network: Network, design: Design) -> None:
        super().__init__(network)
        self.design = design
        self.forecast = replace(design_forecast(design, network.likelihood.response), on=self._on)
        self.label, self.rows = self.forecast.response, design.selection.rows

    def _on(self, frame: DataFrame) -> tuple[Index, Outputs]:
        network, new = self.objective, self.design.on(frame)
        inputs = new.matrix[:, -len(network.centre) :].T  # Without biases, the intercept is no input.
        return new.selection.rows, lambda points: network.layers.forward(points, inputs)[-1].outputs[:, 0]

    def sampling(self, point: Array) -> Sampling | str:
        return "A network's weights have no standard errors: many different sets of them give the same fit."

    def charts(self, point: Array) -> tuple[Chart, ...]:
        network, layers = self.objective, self.objective.layers
        shown, curve, bias = shown_rows(network.cost), None, layers.bias
        blocks = [layer.of(point) for layer in layers.all]
        weights, biases = tuple(block[:, bias:].T for block in blocks), tuple(block[:, 0] for block in blocks)
        wiring = Wiring(network.input_names, self.label, weights, biases if bias else None)
        with np.errstate(all="ignore"):
            fitted = network.eta(point[None], shown)[0]
            if len(network.input_names) == 1:
                x = network.predictor.inputs[-1, shown] * network.spread[-1] + network.centre[-1]
                grid, log_x = curve_grid(x)
                passes = layers.forward(point[None], np.vstack([np.ones((bias, len(grid))), grid]))
                curve = (network.input_names[0], x, grid, passes[-1].outputs[0, 0], log_x)
        fit = regression_charts(
            self.label, network.likelihood.response[shown], fitted, self.rows[shown], curve
        )
        return Chart("", "", (wiring,)), *fit
