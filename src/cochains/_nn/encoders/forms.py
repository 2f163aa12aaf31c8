"""The encoder that integrates neural forms and reads them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array, HostArray
from cochains._base.checks import integer, one_of
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import READOUTS
from cochains._forms.integration import integrate
from cochains._forms.neural import NetworkForm, layer_widths

from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, member_dropout, perceptron, prefixed


@dataclass(frozen=True)
class FormBlock:
    """`channels` neural forms of one degree, with their quadrature and their readouts."""

    degree: int
    channels: int
    hidden: tuple[int, ...]
    readouts: tuple[str, ...]
    exact_to: int | None
    rank: int | None = None
    activation: str = "relu"

    def widths(self, ambient_dim: int) -> tuple[int, ...]:
        return layer_widths(
            ambient_dim, self.degree, self.channels, self.hidden, self.activation, self.rank
        )


@dataclass(frozen=True)
class FormEncoder(Encoder):
    """The readouts of all blocks, side by side.

    Attributes:
        dropout: The chance that a coordinate of a whole member is zeroed in training.
    """

    ambient_dim: int
    blocks: tuple[FormBlock, ...]
    dropout: float = 0.0

    def __post_init__(self) -> None:
        for block in self.blocks:
            block.widths(self.ambient_dim)
            if block.exact_to is not None:
                integer(block.exact_to, "exact_to")
            for kind in block.readouts:
                one_of(kind, "the readout", READOUTS)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> Self:
        rest = dict(settings)
        return cls(blocks=tuple(FormBlock(**block) for block in rest.pop("blocks")), **rest)

    @property
    def noise_width(self) -> int:
        return self.ambient_dim if self.dropout else 0

    @property
    def shareable(self) -> tuple[int, ...]:
        return () if self.dropout else tuple(block.degree for block in self.blocks)

    @property
    def width(self) -> int:
        return sum(
            block.channels ** (2 if kind == "gram" else 1)
            for block in self.blocks
            for kind in block.readouts
        )

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights: dict[str, HostArray] = {}
        for number, block in enumerate(self.blocks):
            own = initial_perceptron(block.widths(self.ambient_dim), rng)
            if block.rank is not None:
                frame = rng.normal(size=(block.rank, block.degree, self.ambient_dim))
                own["frame"] = (frame * self.ambient_dim**-0.5).astype(np.float32)
            weights |= prefixed(f"form{number}", own)
        return weights

    def forms(self, weights: Weights) -> list[NetworkForm]:
        return [
            NetworkForm(
                perceptron(weights, f"form{number}", len(block.hidden) + 1, block.activation),
                block.degree,
                self.ambient_dim,
                block.channels,
                weights.get(f"form{number}/frame"),
            )
            for number, block in enumerate(self.blocks)
        ]

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterator[tuple[Cochain, str]]:
        if noise is not None and self.dropout:
            meshes = meshes.with_points(member_dropout(meshes, noise, self.dropout))
        for block, form in zip(self.blocks, self.forms(weights), strict=True):
            matrix = integrate(form, meshes, exact_to=block.exact_to)
            yield from ((matrix, kind) for kind in block.readouts)
