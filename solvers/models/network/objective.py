"""The residual sum of squares of a network."""

from functools import partial
from typing import Self

import numpy as np

from ...core.spec import Spec
from ...geometry import Geometry
from ...numerics.arrays import Array, Index, edited, norm
from ..families.exponential import Squares
from ..parts.regression import Jacobian, Nonlinear, Regression, Ridge, Rows
from .layers import ACTIVATIONS, Layers
lazy from ...formulas import Design


class Perceptron(Nonlinear):
    def __init__(self, layers: Layers, inputs: Array) -> None:
        self.layers, self.inputs = layers, inputs

    def keep(self, positions: Index) -> Self:
        return edited(self, inputs=self.inputs[:, positions])

    def outputs(self, coefficients: Array, rows: Rows) -> Array:
        return self.layers.forward(coefficients, self.inputs[:, rows])[-1].outputs[:, 0]

    def jacobian(self, coefficients: Array, rows: slice, second: bool = False) -> Jacobian:
        passes = self.layers.forward(coefficients, self.inputs[:, rows])
        matrix, effects = self.layers.backward(coefficients, passes)
        bend = partial(self.layers.bend, coefficients, passes, effects) if second else None
        return Jacobian(passes[-1].outputs[:, 0], matrix, bend)


class Network(Regression[Perceptron]):
    """It computes with standardised inputs and weights to match; the geometry's basis converts those."""

    def __init__(self, spec: Spec, design: Design, squares: Squares, layers: Layers, decay: float) -> None:
        bias, first, last, response = layers.bias, layers.all[0], layers.all[-1], squares.response
        self.layers, self.input_names = layers, design.names[bias:]
        self.smooth = all(layer.activation is not ACTIVATIONS["relu"] for layer in layers.all)

        self.centre = design.matrix.mean(axis=0) * bias
        self.centre[:bias] = 0
        inputs = (design.matrix - self.centre).T
        self.spread = norm(inputs) / np.sqrt(len(response))
        self.spread[self.spread == 0] = 1
        inputs /= self.spread[:, None]
        block, basis = np.diag(1 / self.spread), np.eye(layers.size)
        block[0] -= self.centre / self.spread
        basis[first.span, first.span] = np.kron(np.eye(first.units), block)
        geometry = Geometry(layers.size, basis)

        variance = float(response.var() if bias else np.mean(response**2)) or 1.0
        squashed = np.isfinite(last.activation.span[1])
        self.level, scale = (0.0, 1.0) if squashed else (float(response.mean()), variance**0.5)
        self.is_weight = np.ones(layers.size, bool)
        for layer in layers.all:
            layer.of(self.is_weight)[:, :bias] = False
        self.sizes = np.ones(layers.size)  # What is usual for each standardised parameter.
        self.sizes[last.span] = scale
        ridge = Ridge(2 * decay * variance * self.is_weight / self.sizes**2, geometry.dual) if decay else None
        names = _names(layers, self.input_names)
        super().__init__(spec, names, Perceptron(layers, inputs), squares, geometry, ridge)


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
