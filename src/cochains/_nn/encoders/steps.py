"""A stack of path blocks that gives features at every sample."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout

from ..blocks.path import PathBlock
from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, prefixed, under


@dataclass(frozen=True)
class StepEncoder(Encoder):
    """For the batches of the recipe `Steps`.

    Attributes:
        degree: 0 for features of the samples, and 1 for those of the edges between them.
        windows: Their lengths, in the unit of the attachment `times`.
    """

    ambient_dim: int
    degree: int
    channels: int = 48
    depth: int = 3
    windows: tuple[float, ...] = (2, 8, 32)

    @property
    def width(self) -> int:
        return self.channels

    @property
    def block(self) -> PathBlock:
        return PathBlock(self.channels, 12, self.windows, time_unit=4, duration=1)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights = prefixed("input", initial_perceptron((self.ambient_dim, self.channels), rng))
        for number in range(self.depth):
            weights |= prefixed(f"block{number}", self.block.initial(rng))
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        library, times = ops(meshes.points), meshes.attachments["times"].values
        values = library.linear(meshes.points, weights["input/0/weight"], weights["input/0/bias"])
        for number in range(self.depth):
            values = self.block(under(f"block{number}", weights), values, meshes, times)
        return readout(Cochain(meshes, 0, values), "mean", onto=1) if self.degree else values
