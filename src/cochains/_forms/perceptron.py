"""A perceptron as a function of plain weight arrays, and its Laplacian."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cochains._base.arrays import Array, ops


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Affine layers, each a weight `(outputs, inputs)` and a bias, with activations between."""

    layers: Sequence[tuple[Array, Array]]
    activation: str

    def __call__(self, inputs: Array) -> Array:
        return self.finish(ops(inputs).linear(inputs, *self.layers[0]), len(self.layers))

    def finish(self, first_outputs: Array, depth: int) -> Array:
        """Carry on from the first layer's outputs to those of layer number `depth`."""
        library = ops(first_outputs)
        values = first_outputs
        for weight, bias in self.layers[1:depth]:
            values = library.linear(library.activate_fresh(self.activation, values), weight, bias)
        return values

    def laplacian(self, inputs: Array) -> Array:
        """Σ_j ∂²/∂x_j² of each output, for inputs `(points, n)` and a smooth activation σ.

        Each layer hands on its values z, its slopes ∇z and its Laplacians, by the chain rule
        ∇²σ(z) = σ′(z) ∇²z + σ″(z) |∇z|². So no Hessian is formed (Li et al., "A computational
        framework for neural network-based variational Monte Carlo with Forward Laplacian", 2024).
        """
        library, (weight, bias) = ops(inputs), self.layers[0]
        values, slopes = library.linear(inputs, weight, bias), weight.T[:, None, :]
        laplacians = None
        for depth, (weight, bias) in enumerate(self.layers[1:], 2):
            units = library.activate(self.activation, values)
            first, second = _two_derivatives(self.activation, values, units)
            bends = second * library.xp.sum(slopes * slopes, axis=0)
            bends = bends if laplacians is None else bends + first * laplacians
            laplacians = library.linear(bends, weight)
            if depth < len(self.layers):
                values = library.linear(units, weight, bias)
                slopes = library.linear(first[None, ...] * slopes, weight)
        return laplacians


def _two_derivatives(activation: str, values: Array, units: Array) -> tuple[Array, Array]:
    """σ′ and σ″ at `values`, where σ is `units`."""
    library = ops(values)
    if activation == "tanh":
        slope = 1 - units * units
        return slope, -2 * units * slope
    if activation == "gelu":
        gelu, squares = functools.partial(library.activate, "gelu"), values * values
        density = library.xp.exp(-squares / 2) / math.sqrt(2 * math.pi)
        return library.jvp(gelu, values, library.xp.ones_like(values)), density * (2 - squares)
    gate = units if activation == "sigmoid" else library.activate("sigmoid", values)
    slope = gate * (1 - gate)
    if activation == "softplus":
        return gate, slope
    if activation == "sigmoid":
        return slope, slope * (1 - 2 * gate)
    return gate + values * slope, slope * (2 + values * (1 - 2 * gate))
