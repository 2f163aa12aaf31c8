"""An encoder, batch normalisation and a head: the model that every backend trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import instance, integer
from cochains._complex.mesh import Mesh
from cochains._forms.neural import checked_widths

from .forms import FormBlock, FormEncoder
from .layers import (
    Training,
    Weights,
    batch_norm,
    dropout,
    initial_perceptron,
    perceptron,
    prefixed,
    under,
)


class Encoder(Protocol):
    """Turns each member of a batch into `width` features."""

    @property
    def ambient_dim(self) -> int: ...
    @property
    def width(self) -> int: ...
    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]: ...
    def __call__(self, weights: Weights, meshes: Mesh) -> Array: ...


@dataclass(frozen=True)
class Network:
    """The architecture alone; weights and running statistics are passed in by name.

    Attributes:
        coordinate_dropout: The chance that a coordinate of a whole member is zeroed in training.
        feature_dropout: The same for the encoder's features.
    """

    encoder: Encoder
    head: tuple[int, ...]
    outputs: int
    coordinate_dropout: float = 0.0
    feature_dropout: float = 0.0

    def __post_init__(self) -> None:
        checked_widths(self.head)
        integer(self.outputs, "outputs", 1)

    @property
    def noise_width(self) -> int:
        """How many uniform numbers each member needs in a training step."""
        coordinates = self.encoder.ambient_dim if self.coordinate_dropout else 0
        return coordinates + (self.encoder.width if self.feature_dropout else 0)

    def initial(self, rng: np.random.Generator) -> tuple[Weights, Weights]:
        """Random weights, and the running statistics to start from."""
        width = self.encoder.width
        weights = prefixed("encoder", self.encoder.initial(rng))
        weights |= {"norm/scale": np.ones(width, "f4"), "norm/shift": np.zeros(width, "f4")}
        weights |= prefixed("head", initial_perceptron((width, *self.head, self.outputs), rng))
        return weights, {"mean": np.zeros(width, "f4"), "variance": np.ones(width, "f4")}

    def features(
        self, weights: Weights, statistics: Weights, meshes: Mesh, training: Training | None = None
    ) -> tuple[Array, Weights]:
        """The normalised features `(members, width)`, and the new running statistics."""
        if instance(meshes, Mesh, "meshes").complex.batch_size is None:
            raise TypeError("Expected a batch, got a single mesh. Make one with `batch([mesh])`.")
        if training is not None and self.coordinate_dropout:
            library = ops(meshes.points)
            noise = training.noise[:, : self.encoder.ambient_dim]
            factors = dropout(library.xp.ones_like(noise), noise, self.coordinate_dropout)
            owners = meshes.complex._level(0).owners
            meshes = meshes.with_points(meshes.points * library.take(factors, owners))
        raw = self.encoder(under("encoder", weights), meshes)
        return batch_norm(raw, weights, statistics, training)

    def __call__(
        self, weights: Weights, statistics: Weights, meshes: Mesh, training: Training | None = None
    ) -> tuple[Array, Weights]:
        """The logits or values `(members, outputs)`, and the new running statistics."""
        features, statistics = self.features(weights, statistics, meshes, training)
        if training is not None and self.feature_dropout:
            noise = training.noise[:, -self.encoder.width :]
            features = dropout(features, noise, self.feature_dropout)
        return perceptron(weights, "head", len(self.head) + 1, "relu")(features), statistics


def form_network(
    ambient_dim: int,
    degree: int,
    outputs: int,
    channels: int,
    hidden: Sequence[int],
    activation: str,
    rank: int | None,
    readout: str,
    exact_to: int | None,
    head: Sequence[int],
) -> Network:
    """The network of the adapters' `Predictor`."""
    hidden = checked_widths(hidden)
    block = FormBlock(degree, channels, hidden, (readout,), exact_to, rank, activation)
    return Network(FormEncoder(ambient_dim, (block,)), checked_widths(head), outputs)
