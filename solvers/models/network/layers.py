"""A feed-forward network's output and its first and second derivatives, for a batch of weights."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ...numerics.arrays import Array, Index, edited, take
from ..families.links import sigmoid
from ..parts.regression import Jacobian, Nonlinear, Rows

BEND_CELLS = 500_000  # The second derivatives work on about this many numbers at a time.
NEAR_KINK, ON_KINK = 1e-2, 1e-13  # As shares of the typical sum of a unit's inputs.


class Activation(NamedTuple):
    """Both derivatives are functions of the output, which is already to hand."""

    output: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array]
    span: tuple[float, float] = (-np.inf, np.inf)


TANH = Activation(np.tanh, lambda z: 1 - z * z, lambda z: 2 * z * (z * z - 1), (-1, 1))
SIGMOID = Activation(sigmoid, lambda z: z * (1 - z), lambda z: z * (1 - z) * (1 - 2 * z), (0, 1))
SOFTPLUS = Activation(
    lambda y: np.maximum(y, 0) + np.log1p(np.exp(-np.abs(y))),
    lambda z: -np.expm1(-z),
    lambda z: -np.expm1(-z) * np.exp(-z),
    (0, np.inf),
)
RELU = Activation(lambda y: np.maximum(y, 0), np.sign, np.zeros_like, (0, np.inf))
LINEAR = Activation(lambda y: y, np.ones_like, np.zeros_like)
ACTIVATIONS = {"tanh": TANH, "sigmoid": SIGMOID, "softplus": SOFTPLUS, "relu": RELU, "linear": LINEAR}


class Layer(NamedTuple):
    """Its parameters run unit by unit: any bias, then a weight for each input."""

    span: slice
    units: int
    width: int  # Parameters to a unit.
    activation: Activation

    def of(self, points: Array) -> Array:
        """A view, as (..., units, width)."""
        return points[..., self.span].reshape(*points.shape[:-1], self.units, self.width)

    def places(self, unit: int) -> Index:
        return np.arange(self.span.start + unit * self.width, self.span.start + (unit + 1) * self.width)


class Pass(NamedTuple):
    """One layer at work. Each array is (batch, inputs or units, rows)."""

    inputs: Array  # Any bias is a first input of 1.
    sums: Array
    outputs: Array


class Perceptron(Nonlinear):
    inputs: Array  # (the first layer's width, rows)

    def __init__(self, sizes: list[int], hidden: Activation, output: Activation, bias: bool) -> None:
        self.bias, self.size, self.layers = int(bias), 0, list[Layer]()
        for depth, (inputs, units) in enumerate(pairwise(sizes), 2):
            span = slice(self.size, self.size + units * (inputs + bias))
            self.layers.append(Layer(span, units, inputs + bias, output if depth == len(sizes) else hidden))
            self.size = span.stop

    def fed(self, inputs: Array) -> Self:
        return edited(self, inputs=inputs)

    def keep(self, positions: Index) -> Self:
        return self.fed(self.inputs[:, positions])

    def outputs(self, coefficients: Array, rows: Rows = slice(None)) -> Array:
        return self._forward(coefficients, rows)[-1].outputs[:, 0]

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        """By back-propagation. `effects` holds, for each layer, that of its outputs on the network's."""
        passes = self._forward(coefficients, rows)
        effects = [np.ones_like(passes[-1].outputs)]
        matrix = np.empty((*coefficients.shape, effects[0].shape[2]))
        for layer, (inputs, _, outputs) in zip(self.layers[::-1], passes[::-1], strict=True):
            delta = effects[0] * layer.activation.slope(outputs)
            block = matrix[:, layer.span].reshape(len(matrix), layer.units, layer.width, matrix.shape[2])
            np.multiply(delta[:, :, None], inputs[:, None], out=block)
            if layer.span.start:
                effects.insert(0, layer.of(coefficients)[:, :, self.bias :].mT @ delta)
        bend = partial(self._bend, coefficients, passes, effects) if second else None
        return Jacobian(passes[-1].outputs[:, 0], matrix, bend)

    def _forward(self, points: Array, rows: Rows) -> list[Pass]:
        passes, fed = list[Pass](), self.inputs[None, :, rows]
        for layer in self.layers:
            if passes and self.bias:
                fed = np.concatenate([np.ones_like(fed[:, :1]), fed], axis=1)
            sums = layer.of(points) @ fed
            passes.append(Pass(fed, sums, fed := layer.activation.output(sums)))
        return passes

    def _bend(self, points: Array, passes: list[Pass], effects: list[Array], weights: Array) -> Array:
        """The weighted sum over rows of the output's Hessian."""
        widest = max(layer.units * layer.span.start for layer in self.layers)
        height = max(16, BEND_CELLS // (len(points) * widest))
        total = np.zeros((*points.shape, self.size))
        for top in range(0, weights.shape[1], height):
            rows = np.s_[..., top : top + height]
            pulls = [effect[rows] * weights[:, None][rows] for effect in effects]
            self._add_bend(total, points, [take(one, rows) for one in passes], pulls)
        return total

    def _add_bend(self, total: Array, points: Array, passes: list[Pass], pulls: list[Array]) -> None:
        """`earlier` carries forward the slopes of each unit's sum in the parameters of earlier layers."""
        count, rows = len(points), pulls[0].shape[2]
        earlier = np.empty((count, self.layers[0].units, 0, rows))
        for depth, (layer, (inputs, sums, outputs)) in enumerate(zip(self.layers, passes, strict=True)):
            # Curvature arises in each unit's activation,
            kind, before = layer.activation, np.arange(layer.span.start)
            bent = _creases(sums, pulls[depth]) if kind is RELU else pulls[depth] * kind.bend(outputs)
            inputs = np.broadcast_to(inputs, (count, layer.width, rows))
            for unit in range(layer.units if bent.any() else 0):
                used = np.append(before, layer.places(unit))
                tangents = np.concatenate([earlier[:, unit], inputs], axis=1)
                total[:, used[:, None], used] += (tangents * bent[:, unit, None]) @ tangents.mT
            if layer is self.layers[-1]:
                return

            # and where a weight of the next layer multiplies the unit's output.
            after, slopes = self.layers[depth + 1], kind.slope(outputs)[:, :, None]
            delta = (pulls[depth + 1] * after.activation.slope(passes[depth + 1].outputs))[:, None]
            earlier, own = earlier * slopes, inputs[:, None] * slopes
            crossed = np.concatenate([delta @ earlier.mT, delta @ own.mT], axis=3)
            for unit in range(layer.units):
                fed = slice(after.span.start + self.bias + unit, after.span.stop, after.width)
                used = np.append(before, layer.places(unit))
                total[:, fed, used] += crossed[:, unit]
                total[:, used, fed] += crossed[:, unit].mT
            if after is self.layers[-1] and after.activation is LINEAR:
                return

            weights = after.of(points)[:, :, self.bias :]
            parts = weights @ earlier.reshape(count, layer.units, -1), weights[..., None, None] * own[:, None]
            flat = np.concatenate([part.reshape(count, after.units, -1) for part in parts], axis=2)
            earlier = flat.reshape(count, after.units, -1, rows)


def _creases(sums: Array, pulls: Array) -> Array:
    """Curvature for the rows near a kink that is the floor of a valley. Without it, steps zigzag across.

    There |s| is replaced by the parabola that touches it at s and -s, as in reweighted least squares.
    """
    typical = np.abs(sums).mean(axis=2, keepdims=True)
    distance = np.abs(sums) + ON_KINK * typical
    in_valley = (pulls > 0) & (distance < NEAR_KINK * typical)
    return np.divide(pulls, 2 * distance, np.zeros_like(pulls), where=in_valley)
