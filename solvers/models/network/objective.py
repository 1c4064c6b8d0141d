"""The residual sum of squares of a network, and where to start it."""

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array, norm
from ...problem import Starts
from ..families.exponential import Squares
from ..parts.regression import Regression, Ridge
from .layers import RELU, TANH, Perceptron
lazy from ...formulas import Design


class Network(Regression[Perceptron]):
    """It computes with standardised inputs and weights to match; the geometry's basis converts those."""

    def __init__(self, spec: Spec, design: Design, squares: Squares, net: Perceptron, decay: float) -> None:
        self.design, self.layers, self.bias = design, net.layers, net.bias
        bias, first, last, response = net.bias, net.layers[0], net.layers[-1], squares.response
        self.smooth = all(layer.activation is not RELU for layer in net.layers)

        self.centre = design.matrix.mean(axis=0) * bias
        self.centre[:bias] = 0
        inputs = (design.matrix - self.centre).T
        self.spread = norm(inputs) / np.sqrt(len(response))
        self.spread[self.spread == 0] = 1
        inputs /= self.spread[:, None]
        block, basis = np.diag(1 / self.spread), np.eye(net.size)
        block[0] -= self.centre / self.spread
        basis[first.span, first.span] = np.kron(np.eye(first.units), block)
        geometry = Geometry(net.size, basis)

        variance = float(response.var() if bias else np.mean(response**2)) or 1.0
        squashed = np.isfinite(last.activation.span[1])
        self.level, scale = (0.0, 1.0) if squashed else (float(response.mean()), variance**0.5)
        self.is_weight = np.concatenate([np.tile(np.arange(x.width) >= bias, x.units) for x in net.layers])
        self.sizes = np.ones(net.size)  # What is usual for each standardised parameter.
        self.sizes[last.span] = scale
        ridge = Ridge(2 * decay * variance * self.is_weight / self.sizes**2, geometry.dual) if decay else None
        super().__init__(spec, _names(net, design.names[bias:]), net.fed(inputs), squares, geometry, ridge)


def _names(net: Perceptron, inputs: tuple[str, ...]) -> tuple[str, ...]:
    """Hidden units are numbered straight through the layers: h1.bias, h1.x, ..., out.bias, out.h1, ..."""
    numbers, bias = iter(range(1, net.size)), ["(bias)" if "bias" in inputs else "bias"] * net.bias
    units = [[f"h{next(numbers)}" for _ in range(layer.units)] for layer in net.layers[:-1]] + [["out"]]
    wired = zip([inputs, *units], units, strict=False)
    return tuple(f"{unit}.{x}" for sources, layer in wired for unit in layer for x in (*bias, *sources))


class NetworkStarts(Starts[Network]):
    def guess(self, random: np.random.Generator) -> Array:
        """Hidden units at random, in their responsive range, and an output near the mean."""
        network, size = self.objective, len(self.known)
        points = random.normal(size=(np.clip(200 // size, 3, 24), size)) * network.sizes
        for layer in network.layers:
            layer.of(points)[:] /= np.sqrt(layer.width)
        output = network.layers[-1].of(points)
        output *= 0.3
        output[:, :, : network.bias] = network.level
        return network.geometry.feasible(np.where(self.free, points @ network.geometry.basis.T, self.known))

    def canonical(self, points: Array) -> Array:
        """Each layer's units by influence, and tanh units turned so that their influence is positive."""
        network, points = self.objective, points.copy()
        if not self.free.all() or network.geometry.constraints is not None:
            return points
        for layer, after in zip(network.layers, network.layers[1:], strict=False):
            incoming, outgoing = layer.of(points), after.of(points)[:, :, network.bias :].mT
            largest = np.take_along_axis(outgoing, np.abs(outgoing).argmax(axis=2)[:, :, None], 2)
            signs = np.where((largest < 0) & (layer.activation is TANH), -1, 1)
            order = np.argsort(-norm(outgoing), axis=1)[:, :, None]
            for weights in (incoming, outgoing):
                weights[:] = np.take_along_axis(signs * weights, order, 1)
        return points
