"""A network's checks and charts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
lazy from pandas import DataFrame

from ...core.charts import Chart, Wiring, shown_rows
from ...core.findings import Caution, Check, Fate, Finding, Idea, Optimum, Runaway
from ...core.phrases import counted
from ...numerics.arrays import Array, Index
from ...problem import Checks, Report, Sampling
from ...problem.forecast import Forecast, Outputs
from ..linear.collinearity import examine_design
from ..parts.charts import curve_grid, regression_charts
from ..parts.forecasts import design_forecast
from .layers import LINEAR, RELU
from .objective import Network

HUGE = 8.0  # A standardised weight of this size takes a unit far past its responsive range.
A_LITTLE = 0.5  # A fit that leaves less than this share of another's RSS has found more than noise.
DECAYS = 0.01, 0.1


class NetworkChecks(Checks[Network]):
    def __init__(self, network: Network) -> None:
        super().__init__(network)
        spec, penalised = network.spec, network.ridge is not None
        self._columns = () if penalised else examine_design(spec, network.design, network.likelihood.weights)
        self._decays = [
            Idea(f"Add a weight decay of {decay}", spec.with_options(decay=decay), "decay")
            for decay in (() if penalised else DECAYS)
        ]
        # For straight units, weights of any size will do.
        self._can_run_off = not penalised and network.layers[0].activation not in (RELU, LINEAR)

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self._columns

    def interpret(self, point: Array, start: Array, level: bool) -> Fate | None:
        """Units sharpen into steps, or cancel at ever greater size. Flat directions are no fault."""
        network = self.objective
        sizes = np.abs(network.coefficients(point)) / network.sizes
        sizes *= network.is_weight & ~network.geometry.held
        off = sizes > max(HUGE, 0.1 * sizes.max())
        if off.any() and self._can_run_off:
            growing = off & (np.abs(point) > 2 * np.abs(start))  # A steep unit may have found its place.
            off = growing if growing.any() else off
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
        if (size := network.geometry.dimension) > network.cost and not network.ridge:
            text = (
                f"There are more parameters ({size:,}) than data ({counted(network.cost, 'row')}), so a "
                "close fit says nothing of new rows. Use a smaller model, a stronger penalty or more data."
            )
            yield Caution(text, tuple(self._decays), "size")

    def ideas(self, finding: Finding, point: Array) -> Iterator[Idea]:
        if finding.verdict in ("converged", "local-optimum") or finding.cause == "method":
            return
        yield from self._decays
        hidden = [layer.units for layer in self.objective.layers[:-1]]
        if max(hidden) > 1 and finding.cause != "collinear":
            fewer = ",".join(str((units + 1) // 2) for units in hidden)
            spec = self.objective.spec.with_options(hidden=fewer)
            yield Idea(f"Use fewer hidden units: {fewer}", spec, last_resort=True)


class NetworkReport(Report[Network]):
    forecast: Forecast

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.forecast = replace(design_forecast(network.design, network.likelihood.response), on=self._on)

    def _on(self, frame: DataFrame) -> tuple[Index, Outputs]:
        network, new = self.objective, self.objective.design.on(frame)
        inputs = new.matrix[:, -len(network.centre) :].T  # Without biases, the intercept is no input.
        return new.selection.rows, network.predictor.fed(inputs).outputs

    def sampling(self, point: Array) -> Sampling | str:
        return "A network's weights have no standard errors: many different sets of them give the same fit."

    @np.errstate(all="ignore")
    def charts(self, point: Array) -> tuple[Chart, ...]:
        network, bias, response = self.objective, self.objective.bias, self.forecast.response
        blocks, inputs = [layer.of(point) for layer in network.layers], network.design.names[bias:]
        weights, biases = tuple(block[:, bias:].T for block in blocks), tuple(block[:, 0] for block in blocks)
        wiring = Chart("", "", (Wiring(inputs, response, weights, biases if bias else None),))
        shown, curve = shown_rows(network.cost), None
        if len(inputs) == 1:
            x = network.predictor.inputs[-1, shown] * network.spread[-1] + network.centre[-1]
            grid, log_x = curve_grid(x)
            along = network.predictor.fed(np.vstack([np.ones((bias, len(grid))), grid]))
            curve = (inputs[0], x, grid, along.outputs(point[None])[0], log_x)
        observed, rows = self.forecast.observed[shown], network.design.selection.rows[shown]
        return wiring, *regression_charts(response, observed, network.eta(point[None], shown)[0], rows, curve)
