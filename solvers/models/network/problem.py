"""The residual sum of squares of a network."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...core.charts import Chart, Wiring, shown_rows
from ...core.findings import Check, Finding, Idea
from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array, Index, Mask, norm
from ...problem import Curvature, Local, Sampling
from ..least_squares import LeastSquares, Slopes
from ..parts.charts import curve_grid, regression_charts
from .layers import ACTIVATIONS, Layers

if TYPE_CHECKING:
    from ...formulas import Design

HUGE = 8.0  # A standardised weight of this size takes a unit far past its responsive range.
NUDGES = np.array([[0.1], [0.03], [0.01], [0.001]])


class Network(LeastSquares):
    """It computes with standardised inputs and weights to match; the geometry's basis converts those."""

    symmetric = True
    finite_optima_only = True
    preferred_method = "trust-region"
    independence: Finding | tuple[Check, ...] = ()

    def __init__(
        self, design: Design, response: Array, weights: Array | None, layers: Layers, decay: float
    ) -> None:
        assert design.response is not None
        super().__init__(design.selection, response, weights)
        self.layers, self.label, self.notices = layers, design.response.name, tuple(design.notices)
        self.input_names, bias, last = design.names[layers.bias :], layers.bias, layers.all[-1]
        self.smooth = all(layer.activation is not ACTIVATIONS["relu"] for layer in layers.all)
        self.names = _names(layers, self.input_names)

        self.centre = design.matrix.mean(axis=0) * bias
        self.centre[:bias] = 0
        self.inputs = (design.matrix - self.centre).T
        self.spread = norm(self.inputs) / np.sqrt(len(response))
        self.spread[self.spread == 0] = 1
        self.inputs /= self.spread[:, None]
        variance = float(response.var() if bias else np.mean(response**2)) or 1.0
        squashed = np.isfinite(last.activation.span[1])
        self.level, scale = (0.0, 1.0) if squashed else (float(response.mean()), variance**0.5)

        block, basis = np.diag(1 / self.spread), np.eye(layers.size)
        block[0] -= self.centre / self.spread
        first = layers.all[0]
        basis[first.span, first.span] = np.kron(np.eye(first.units), block)
        self.geometry = Geometry(layers.size, basis)

        self.is_weight = np.ones(layers.size, bool)
        for layer in layers.all:
            layer.of(self.is_weight)[:, :bias] = False
        self.sizes = np.ones(layers.size)  # What is usual for each standardised parameter.
        self.sizes[last.span] = scale
        self.stiffness = decay * variance * self.is_weight / self.sizes**2
        if decay:
            self.objective_name = "penalised RSS"

    def keep(self, positions: Index) -> None:
        self.stiffness = self.stiffness * len(positions) / len(self.rows)
        super().keep(positions)
        self.inputs = self.inputs[:, positions]

    def standardised(self, points: Array) -> Array:
        return points @ self.geometry.dual.T

    def predict(self, points: Array, rows: slice | Index) -> Array:
        return self.layers.forward(self.standardised(points), self.inputs[:, rows])[-1].outputs[:, 0]

    def slopes(self, points: Array, rows: slice, second: bool) -> Slopes:
        points = self.standardised(points)
        passes = self.layers.forward(points, self.inputs[:, rows])
        jacobian, effects = self.layers.backward(points, passes)
        bend = partial(self.layers.bend, points, passes, effects) if second else None
        return Slopes(passes[-1].outputs[:, 0], jacobian, bend)

    def value(self, points: Array) -> Array:
        return super().value(points) + self.standardised(points) ** 2 @ self.stiffness

    def derivatives(self, points: Array, curvature: Curvature) -> Local:
        local = super().derivatives(points, curvature)
        if not self.stiffness.any():
            return local
        weights = self.standardised(points)
        matrix = None if local.curvature is None else local.curvature + np.diag(2 * self.stiffness)
        return Local(
            local.value + weights**2 @ self.stiffness, local.gradient + 2 * weights * self.stiffness, matrix
        )

    def guess(self, known: Array, random: np.random.Generator) -> Array:
        """Hidden units at random, in their responsive range, and an output near the mean."""
        count = int(np.clip(200 // self.layers.size, 3, 12))
        points = random.normal(size=(count, self.layers.size)) * self.sizes
        for layer in self.layers.all:
            layer.of(points)[:] /= np.sqrt(layer.width)
        output = self.layers.all[-1].of(points)
        output *= 0.3
        output[:, :, : self.layers.bias] = self.level
        return self.geometry.feasible(np.where(np.isnan(known), points @ self.geometry.basis.T, known))

    def approaches(self, best: Array) -> Array:
        moves: Array = NUDGES * np.random.default_rng(0).normal(size=len(best)) * self.sizes
        return best + moves @ self.geometry.basis.T

    def canonical(self, points: Array) -> Array:
        """Each layer's units by influence, and tanh units turned so that their influence is positive."""
        geometry, bias = self.geometry, self.layers.bias
        if geometry.held.any() or geometry.constraints is not None:
            return points
        points = points.copy()
        for layer, after in zip(self.layers.all, self.layers.all[1:], strict=False):
            incoming, outgoing = layer.of(points), after.of(points)[:, :, bias:].swapaxes(1, 2)
            if layer.activation is ACTIVATIONS["tanh"]:
                largest = np.abs(outgoing).argmax(axis=2)[:, :, None]
                signs = np.where(np.take_along_axis(outgoing, largest, 2) < 0, -1, 1)
                incoming *= signs
                outgoing *= signs
            order = np.argsort(-norm(outgoing), axis=1)[:, :, None]
            for weights in (incoming, outgoing):
                weights[:] = np.take_along_axis(weights, order, 1)
        return points

    def examine(self, point: Array) -> Finding | tuple[Check, ...]:
        return self.independence

    def running_off(self, point: Array) -> Mask | None:
        """Units sharpen into steps, or cancel each other at ever greater size."""
        if self.stiffness.any() or self.layers.all[0].activation.bend is np.zeros_like:
            return None  # A penalty holds the weights; or the units are straight, and any size will do.
        sizes = np.abs(self.standardised(point)) / self.sizes * self.is_weight * ~self.geometry.held
        off: Mask = sizes > max(HUGE, 0.1 * sizes.max())
        return off

    def ideas(self, spec: Spec, finding: Finding) -> Iterator[Idea]:
        if finding.verdict in ("converged", "local-optimum") or finding.cause == "method":
            return
        for decay in () if self.stiffness.any() else (0.01, 0.1):
            yield Idea(f"Add a weight decay of {decay}", spec.with_options(decay=decay), "decay")
        hidden = [layer.units for layer in self.layers.all[:-1]]
        fewer = [(units + 1) // 2 for units in hidden]
        if fewer != hidden and finding.cause != "collinear":
            sizes = ",".join(map(str, fewer))
            yield Idea(f"Use fewer hidden units: {sizes}", spec.with_options(hidden=sizes), last_resort=True)

    def sampling(self, point: Array) -> Sampling | str:
        return "A network's weights have no standard errors: many different sets of them give the same fit."

    def charts(self, point: Array) -> tuple[Chart, ...]:
        shown, curve, bias = shown_rows(len(self.rows)), None, self.layers.bias
        blocks = [layer.of(point) for layer in self.layers.all]
        weights = tuple(block[:, bias:].T for block in blocks)
        wiring = Wiring(
            self.input_names, self.label, weights, tuple(b[:, 0] for b in blocks) if bias else None
        )
        with np.errstate(all="ignore"):
            fitted = self.predict(point[None], shown)[0]
            if len(self.input_names) == 1:
                x = self.inputs[-1, shown] * self.spread[-1] + self.centre[-1]
                grid, log_x = curve_grid(x)
                passes = self.layers.forward(point[None], np.vstack([np.ones((bias, len(grid))), grid]))
                curve = (self.input_names[0], x, grid, passes[-1].outputs[0, 0], log_x)
        fit = regression_charts(self.label, self.response[shown], fitted, self.rows[shown], curve)
        return Chart("", "", (wiring,)), *fit


def _names(layers: Layers, inputs: tuple[str, ...]) -> tuple[str, ...]:
    """Hidden units are numbered straight through the layers: h1.bias, h1.x, ..., out.bias, out.h1, ..."""
    numbers = iter(range(1, layers.size))
    units = [[f"h{next(numbers)}" for _ in range(layer.units)] for layer in layers.all[:-1]] + [["out"]]
    bias = ["(bias)" if "bias" in inputs else "bias"] * layers.bias
    names = (
        f"{unit}.{source}"
        for sources, layer in zip([list(inputs), *units], units, strict=False)
        for unit in layer
        for source in bias + sources
    )
    return tuple(names)
