"""The head for a class or a value on each vertex, edge or face: a perceptron."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array
from cochains._base.checks import integer

from ..interfaces import Head
from ..layers import Weights, initial_perceptron, perceptron, prefixed


@dataclass(frozen=True)
class SimplexHead(Head):
    """One row of outputs for each simplex of a degree. By default it is linear."""

    degree: int
    outputs: int
    smoothing: float = 0.0
    hidden: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        integer(self.degree, "degree")
        integer(self.outputs, "outputs", 1)

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        return prefixed("head", initial_perceptron((width, *self.hidden, self.outputs), rng)), {}

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        return perceptron(weights, "head", len(self.hidden) + 1, "relu")(features)
