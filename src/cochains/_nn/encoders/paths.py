"""A stack of path blocks, read out over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.mesh import Mesh
from cochains._geometry.accumulation import even_paths

from ..blocks.path import PathBlock, linear_by_column, rms_normalised
from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, prefixed


@dataclass(frozen=True)
class PathEncoder(Encoder):
    """For paths of `cells` vertices each, at even times.

    The features are ∫ φ(h) dt and the maximum of φ, where h comes out of the last `PathBlock`.

    Attributes:
        channels: The number of functions φ.
        hidden: The width of the blocks.
        products: Their number of forms f dg.
        windows: Their lengths, as shares of the cells.
        integrates: If not, the blocks have no windows: there are only 0-forms.
        takes_max: Whether the maxima are features too.
    """

    ambient_dim: int
    cells: int
    channels: int = 128
    hidden: int = 64
    products: int = 16
    depth: int = 3
    windows: tuple[float, ...] = (1 / 32, 1 / 16, 1 / 8, 1 / 4)
    integrates: bool = True
    takes_max: bool = True

    if TYPE_CHECKING:

        @property
        def block(self) -> PathBlock:
            """Built ahead, since a compiler cannot trace its checks. It is no stored setting."""

    def __post_init__(self) -> None:
        edge = 1 / (self.cells - 1)
        windows = tuple(share * self.cells * edge for share in self.windows if self.integrates)
        object.__setattr__(self, "block", PathBlock(self.hidden, self.products, windows, 2 * edge))

    @property
    def width(self) -> int:
        return self.channels * (1 + self.takes_max)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights = prefixed("in", initial_perceptron((self.ambient_dim, self.hidden), rng))
        weights |= prefixed("out", initial_perceptron((self.hidden, self.channels), rng))
        for layer in range(self.depth):
            own = self.block.initial(rng)
            weights |= {name.replace("/", f"{layer}/0/"): own[name] for name in own}
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        library, count = ops(meshes.points), len(meshes)
        if meshes.complex.count(0) != count * self.cells:
            # Cut the padding off, so that the blocks see that the paths have one length.
            points = meshes.points[: count * self.cells, :]
            meshes = Mesh._unchecked(even_paths(count, self.cells), points)
        h = linear_by_column(meshes.points, weights["in/0/weight"], weights["in/0/bias"])
        for layer in range(self.depth):
            infix = f"{layer}/0/"
            own = {name.replace(infix, "/"): w for name, w in weights.items() if infix in name}
            h = self.block(own, h, meshes)
        values = linear_by_column(rms_normalised(h), weights["out/0/weight"], weights["out/0/bias"])
        xp = library.xp
        values = xp.reshape(library.activate("relu", values.T), (self.channels, count, self.cells))
        readouts = [xp.mean(values, axis=2), xp.max(values, axis=2)][: 1 + self.takes_max]
        return xp.concat(readouts, axis=0).T
