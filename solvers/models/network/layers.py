"""A feed-forward network's output and its first and second derivatives, for a batch of weights."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array, take
from ..families.links import sigmoid

BEND_CELLS = 500_000  # The second derivatives work on about this many numbers at a time.
NEAR_KINK, ON_KINK = 1e-2, 1e-13  # As shares of the typical sum of a unit's inputs.


class Activation(NamedTuple):
    """Both derivatives are functions of the output, which is already to hand."""

    output: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array]
    span: tuple[float, float] = (-np.inf, np.inf)
    kinked: bool = False  # At zero, where its slope rises by 1.


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda z: 1 - z * z, lambda z: 2 * z * (z * z - 1), (-1, 1)),
    "sigmoid": Activation(sigmoid, lambda z: z * (1 - z), lambda z: z * (1 - z) * (1 - 2 * z), (0, 1)),
    "softplus": Activation(
        lambda y: np.maximum(y, 0) + np.log1p(np.exp(-np.abs(y))),
        lambda z: -np.expm1(-z),
        lambda z: -np.expm1(-z) * np.exp(-z),
        (0, np.inf),
    ),
    "relu": Activation(lambda y: np.maximum(y, 0), np.sign, np.zeros_like, (0, np.inf), kinked=True),
    "linear": Activation(lambda y: y, np.ones_like, np.zeros_like),
}


class Layer(NamedTuple):
    """Its parameters run unit by unit: any bias, then a weight for each input."""

    span: slice
    units: int
    width: int  # Parameters to a unit.
    activation: Activation

    def of(self, points: Array) -> Array:
        """A view, as (..., units, width)."""
        return points[..., self.span].reshape(*points.shape[:-1], self.units, self.width)


class Pass(NamedTuple):
    """One layer at work. Each array is (batch, inputs or units, rows)."""

    inputs: Array  # Any bias is a first input of 1.
    sums: Array
    outputs: Array


class Layers:
    def __init__(self, sizes: list[int], hidden: Activation, output: Activation, bias: bool) -> None:
        self.bias, self.size = int(bias), 0
        self.all: list[Layer] = []
        for depth, (inputs, units) in enumerate(pairwise(sizes), 2):
            span = slice(self.size, self.size + units * (inputs + bias))
            self.all.append(Layer(span, units, inputs + bias, output if depth == len(sizes) else hidden))
            self.size = span.stop

    def forward(self, points: Array, inputs: Array) -> list[Pass]:
        passes: list[Pass] = []
        for layer in self.all:
            if not passes:
                fed = inputs[None]
            elif self.bias:
                fed = np.concatenate([np.ones_like(passes[-1].outputs[:, :1]), passes[-1].outputs], axis=1)
            else:
                fed = passes[-1].outputs
            sums = layer.of(points) @ fed
            passes.append(Pass(fed, sums, layer.activation.output(sums)))
        return passes

    def backward(self, points: Array, passes: list[Pass]) -> tuple[Array, list[Array]]:
        """The Jacobian; and for each layer, the effect of its outputs on the network's."""
        rows = passes[0].inputs.shape[2]
        jacobian, effects = np.empty((*points.shape, rows)), [np.ones((len(points), 1, rows))]
        for layer, (inputs, _, outputs) in zip(self.all[::-1], passes[::-1], strict=True):
            delta = effects[0] * layer.activation.slope(outputs)
            block = jacobian[:, layer.span].reshape(len(points), layer.units, layer.width, rows)
            np.multiply(delta[:, :, None], inputs[:, None], out=block)
            if layer.span.start:
                effects.insert(0, layer.of(points)[:, :, self.bias :].swapaxes(1, 2) @ delta)
        return jacobian, effects

    def bend(self, points: Array, passes: list[Pass], effects: list[Array], weights: Array) -> Array:
        """The weighted sum over rows of the output's Hessian."""
        widest = max(layer.units * layer.span.start for layer in self.all)
        height = max(16, BEND_CELLS // (len(points) * widest))
        total = np.zeros((*points.shape, self.size))
        for top in range(0, weights.shape[1], height):
            rows = np.s_[..., top : top + height]
            pulls = [effect[rows] * weights[:, None][rows] for effect in effects]
            self._add_bend(total, points, [take(one, rows) for one in passes], pulls)
        return total

    def _add_bend(self, total: Array, points: Array, passes: list[Pass], pulls: list[Array]) -> None:
        """Curvature arises in each activation, and where a weight multiplies an earlier layer's output."""
        count, rows = len(points), pulls[0].shape[2]
        earlier = np.empty((count, self.all[0].units, 0, rows))  # Of each unit's sum, in earlier parameters.
        for depth, (layer, (inputs, sums, outputs)) in enumerate(zip(self.all, passes, strict=True)):
            start, bent = layer.span.start, pulls[depth] * layer.activation.bend(outputs)
            if layer.activation.kinked:
                bent = _creases(sums, pulls[depth])
            inputs = np.broadcast_to(inputs, (count, layer.width, rows))
            for unit in range(layer.units if bent.any() else 0):
                used = np.append(np.arange(start), start + unit * layer.width + np.arange(layer.width))
                tangents = np.concatenate([earlier[:, unit], inputs], axis=1)
                total[:, used[:, None], used] += (tangents * bent[:, unit, None]) @ tangents.swapaxes(1, 2)
            if layer is self.all[-1]:
                return
            after, slopes = self.all[depth + 1], layer.activation.slope(outputs)[:, :, None]
            delta = (pulls[depth + 1] * after.activation.slope(passes[depth + 1].outputs))[:, None]
            earlier, own = earlier * slopes, inputs[:, None] * slopes
            through, direct = delta @ earlier.swapaxes(2, 3), delta @ own.swapaxes(2, 3)
            for unit in range(layer.units):
                fed = slice(after.span.start + self.bias + unit, after.span.stop, after.width)
                mine = slice(start + unit * layer.width, start + (unit + 1) * layer.width)
                for used_span, part in ((slice(start), through[:, unit]), (mine, direct[:, unit])):
                    total[:, fed, used_span] += part
                    total[:, used_span, fed] += part.swapaxes(1, 2)
            if after is self.all[-1] and after.activation is ACTIVATIONS["linear"]:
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
    return np.divide(
        pulls, 2 * distance, np.zeros_like(pulls), where=(pulls > 0) & (distance < NEAR_KINK * typical)
    )
