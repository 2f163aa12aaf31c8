"""The head for flows. It learns nothing, since a bias would not change sign with its edge."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cochains._base.arrays import Array, ops

from ..interfaces import Head
from ..layers import Weights
from ..outputs import residuals


@dataclass(frozen=True)
class FlowHead(Head):
    """The encoder's flow as a standardised value.

    Attributes:
        unit: The encoder's unit, in standard deviations of the flows.
        centre: The mean flow, likewise.
        is_one_way: Whether a flow below zero is raised to it.
        outlying: Past this many times the batch's mean error, the loss grows only linearly.
    """

    unit: float
    centre: float
    is_one_way: bool
    outlying: float = 2.0

    degree: ClassVar[None] = None
    outputs: ClassVar[int] = 1

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        return {}, {}

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        library = ops(features)
        if self.is_one_way:
            # The gradient passes, so that a negative flow can still learn to rise.
            features = features + library.stop_gradient(library.activate("relu", -features))
        return features * self.unit - self.centre

    def loss(self, task: str, values: Array, targets: Array, importance: Array) -> Array:
        """The root of the mean pseudo-Huber error, whose gradient keeps its size as errors fall."""
        library, errors = ops(values), residuals(values, targets)
        xp = library.xp
        usual = library.stop_gradient(xp.sum(xp.abs(errors) * importance)) + 1e-6
        terms = 2 * errors**2 / (xp.sqrt(1 + (errors / (self.outlying * usual)) ** 2) + 1)
        return xp.sqrt(xp.sum(terms * importance) + 1e-12)
