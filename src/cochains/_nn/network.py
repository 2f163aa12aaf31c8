"""An encoder and a head: the model that every backend trains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array
from cochains._base.checks import instance
from cochains._complex.mesh import Mesh

from .interfaces import Encoder, Head
from .layers import Training, Weights, prefixed, under


@dataclass(frozen=True)
class Network:
    """The architecture alone; weights and running statistics are passed in by name."""

    encoder: Encoder
    head: Head

    def described(self) -> dict[str, Any]:
        return {"encoder": self.encoder.described(), "head": self.head.described()}

    @classmethod
    def from_description(cls, parts: Mapping[str, Any]) -> Self:
        return cls(Encoder.from_description(parts["encoder"]), Head.from_description(parts["head"]))

    @property
    def noise_width(self) -> int:
        """How many uniform numbers each member needs in a training step."""
        return self.encoder.noise_width + (self.encoder.width if self.head.dropout else 0)

    def initial(self, rng: np.random.Generator) -> tuple[Weights, Weights]:
        """Random weights, and the running statistics to start from."""
        of_encoder = prefixed("encoder", self.encoder.initial(rng))
        of_head, statistics = self.head.initial(self.encoder.width, rng)
        return {**of_encoder, **of_head}, statistics

    def features(
        self, weights: Weights, statistics: Weights, meshes: Mesh, training: Training | None = None
    ) -> tuple[Array, Weights]:
        """The normalised features `(rows, width)`, and the new running statistics."""
        if instance(meshes, Mesh, "meshes").complex.batch_size is None:
            raise TypeError("Expected a batch, got a single mesh. Make one with `batch([mesh])`.")
        noise = None if training is None else training.noise[:, : self.encoder.noise_width]
        raw = self.encoder(under("encoder", weights), meshes, noise)
        return self.head.normalised(weights, statistics, raw, training)

    def __call__(
        self, weights: Weights, statistics: Weights, meshes: Mesh, training: Training | None = None
    ) -> tuple[Array, Weights]:
        """The logits or values `(rows, outputs)`, and the new running statistics."""
        features, statistics = self.features(weights, statistics, meshes, training)
        noise = None if training is None else training.noise[:, self.encoder.noise_width :]
        return self.head(weights, features, noise), statistics
