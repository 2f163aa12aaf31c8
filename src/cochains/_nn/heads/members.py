"""The head for labels of whole members: batch normalisation and a perceptron."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._forms.neural import checked_widths

from ..interfaces import Head
from ..layers import (
    Training,
    Weights,
    batch_norm,
    dropout,
    initial_perceptron,
    perceptron,
    prefixed,
)


@dataclass(frozen=True)
class MemberHead(Head):
    """One row of outputs for each member.

    Attributes:
        hidden: The hidden widths of the perceptron.
        spared: How many of the last features are never zeroed.
    """

    hidden: tuple[int, ...]
    outputs: int
    dropout: float = 0.0
    smoothing: float = 0.0
    activation: str = "relu"
    spared: int = 0

    degree: ClassVar[None] = None
    least_members = 2

    def __post_init__(self) -> None:
        checked_widths(self.hidden)
        integer(self.outputs, "outputs", 1)

    def initial(self, width: int, rng: np.random.Generator) -> tuple[Weights, Weights]:
        weights = {"norm/scale": np.ones(width, "f4"), "norm/shift": np.zeros(width, "f4")}
        weights |= prefixed("head", initial_perceptron((width, *self.hidden, self.outputs), rng))
        return weights, {"mean": np.zeros(width, "f4"), "variance": np.ones(width, "f4")}

    def normalised(
        self, weights: Weights, statistics: Weights, features: Array, training: Training | None
    ) -> tuple[Array, Weights]:
        return batch_norm(features, weights, statistics, training)

    def __call__(self, weights: Weights, features: Array, noise: Array | None = None) -> Array:
        if noise is not None and self.dropout:
            end = features.shape[1] - self.spared
            dropped = dropout(features[:, :end], noise[:, :end], self.dropout)
            features = ops(features).xp.concat([dropped, features[:, end:]], axis=1)
        return perceptron(weights, "head", len(self.hidden) + 1, self.activation)(features)

    def slopes(
        self, weights: Weights, statistics: Weights, features: HostArray, usual: HostArray
    ) -> HostArray:
        """`(members, outputs, features)`: times `features - usual`, the change of the outputs."""
        ends = np.vstack([usual, features, usual + 1])
        values = self.normalised(weights, statistics, ends, None)[0]
        layers, gates = (
            perceptron(weights, "head", len(self.hidden) + 1, self.activation).layers,
            [],
        )
        scales, values = values[-1] - values[0], values[:-1]
        for weight, bias in layers[:-1]:
            values = ops(values).activate(self.activation, before := values @ weight.T + bias)
            rise, run = values[1:] - values[0], before[1:] - before[0]
            gates.append(rise / np.where(run == 0, 1, run))
        slopes = np.broadcast_to(layers[-1][0], (len(features), *layers[-1][0].shape))
        for (weight, _), gate in zip(layers[-2::-1], gates[::-1], strict=True):
            slopes = (slopes * gate[:, None, :]) @ weight
        return np.asarray(slopes * scales)

    def shifted(self, weights: Weights, amount: float) -> Weights:
        """The weights that add `amount` to every output."""
        bias = f"head/{len(self.hidden)}/bias"
        return {**weights, bias: weights[bias] + amount}
