"""The smooth Euler characteristic transform of each member."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer, positive
from cochains._complex.mesh import Mesh
from cochains._complex.readout import READOUTS, safe_sqrt
from cochains.ect import ect, spread_directions
from cochains.ect._directions import unit_rows

from ..interfaces import Encoder
from ..layers import Weights


@dataclass(frozen=True)
class EctEncoder(Encoder):
    """Fits each member into the unit ball and flattens its transform.

    Attributes:
        ambient_dim: n.
        directions: The number of directions; a line has only two.
        thresholds: The number of heights from -1 to 1.
        sharpness: The slope in the sigmoid.
        learn_directions: Whether the directions are trained, or stay evenly spread.
    """

    ambient_dim: int
    directions: int = 32
    thresholds: int = 16
    sharpness: float = 8.0
    learn_directions: bool = True

    def __post_init__(self) -> None:
        integer(self.ambient_dim, "ambient_dim", 1)
        integer(self.directions, "directions", 1)
        integer(self.thresholds, "thresholds", 2)
        positive(self.sharpness, "sharpness")

    @property
    def _count(self) -> int:
        return min(self.directions, 2) if self.ambient_dim == 1 else self.directions

    @property
    def width(self) -> int:
        """The number of features."""
        return self._count * self.thresholds

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        """The trainable weights. Learned directions start where fixed ones stay."""
        if not self.learn_directions:
            return {}
        return {"directions": spread_directions(self._count, self.ambient_dim).astype(np.float32)}

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        """The features `(batch_size, width)`."""
        meshes = _in_unit_ball(meshes)
        points = meshes.points
        library = ops(points)
        if self.learn_directions:
            directions = unit_rows(weights["directions"])
        else:
            directions = library.table(
                spread_directions, self._count, self.ambient_dim, like=points
            )
        thresholds = library.table(np.linspace, -1.0, 1.0, self.thresholds, like=points)
        curves = ect(meshes, directions, thresholds, self.sharpness)
        return library.xp.reshape(curves, (len(meshes), self.width))


def _in_unit_ball(meshes: Mesh) -> Mesh:
    """Each member with its mean at the origin and its farthest vertex at distance 1."""
    library = ops(meshes.points)
    xp = library.xp
    points, owners = library.floating(meshes.points), meshes.complex._level(0).owners
    centred = points - library.take(READOUTS["mean"](points, owners, len(meshes)), owners)
    squares = xp.sum(centred * centred, axis=1, keepdims=True)
    radii = safe_sqrt(library.segment_max(squares, owners, len(meshes)))
    radii = xp.where(radii > 0, radii, xp.ones_like(radii))
    return meshes.with_points(centred / library.take(radii, owners))
