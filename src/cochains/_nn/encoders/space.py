"""A stack of `SpaceBlock`s on the atoms of molecules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._forms.form import Form

from ..blocks.space import SpaceBlock
from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, perceptron, prefixed, under

# Past this many atoms the lists of neighbours would take gigabytes, so each step finds its own.
_MOST_LISTED = 2_000_000


@dataclass(frozen=True)
class SpaceEncoder(Encoder):
    """Readouts of the atoms' features, and then the number of atoms of each counted element.

    Attributes:
        counted: How many of the last coordinates are indicators of elements, to be counted.
        reach: That of every block.
        arm: That of the first block.
        triangles: Whether the first block hears angles and the last one volumes.
    """

    ambient_dim: int
    counted: int
    reach: float
    arm: float
    channels: int
    depth: int
    readouts: tuple[str, ...]
    triangles: bool = True

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)

    @property
    def width(self) -> int:
        return self.channels * len(self.readouts) + self.counted

    def _blocks(self) -> list[SpaceBlock]:
        return [
            SpaceBlock(
                self.channels,
                self.reach,
                self.arm if self.triangles and number == 0 else None,
                handed=self.triangles and number == self.depth - 1,
            )
            for number in range(self.depth)
        ]

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def affine(name: str, inputs: int, gain: float) -> dict[str, HostArray]:
            own = initial_perceptron((inputs, self.channels), rng)
            return prefixed(name, own | {"0/weight": gain * own["0/weight"]})

        weights = affine("input", self.ambient_dim - 3 - self.counted, gain=4)
        for number, block in enumerate(self._blocks()):
            # Only one block has each of these two parts, so their names carry no number.
            weights |= {
                name if name.startswith(("triangles", "volumes")) else f"layer{number}/{name}": own
                for name, own in block.initial(rng).items()
            }
        return weights | affine("output", self.channels, gain=2)

    def forms(self, weights: Weights) -> list[Form]:
        """The first features of the elements. What follows depends on pairs of points."""
        return [Form(lambda points: self._first(weights, points)[..., None], 0, self.ambient_dim)]

    def _first(self, weights: Weights, points: Array) -> Array:
        elements = points[..., 3 : self.ambient_dim - self.counted]
        return perceptron(weights, "input", 1, "silu")(elements)

    def at_rest(self, meshes: Mesh) -> Mesh:
        if meshes.points.shape[0] > _MOST_LISTED:
            return meshes
        near = self._blocks()[0].near(meshes.with_points(meshes.points[:, :3]))
        return meshes.with_attachments(**near)

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterator[tuple[Cochain, str]]:
        blocks, points, near = self._blocks(), meshes.points, meshes.attachments
        positions, h = points[:, :3], self._first(weights, points)
        if "near_pairs" not in near:
            near = blocks[0].near(meshes.with_points(positions))
        around = blocks[0].measured(positions, near, like=h)
        for number, block in enumerate(blocks):
            h = block.among({**weights, **under(f"layer{number}", weights)}, h, around)
        h = ops(h).activate("silu", perceptron(weights, "output", 1, "silu")(h))
        yield from ((Cochain(meshes, 0, h), kind) for kind in self.readouts)
        yield Cochain(meshes, 0, points[:, self.ambient_dim - self.counted :]), "sum"
