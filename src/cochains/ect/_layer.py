"""What the Torch and JAX layers share."""

from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, common_ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._complex.mesh import Mesh

from ._arguments import checked_directions, checked_thresholds, positive
from ._directions import spread_directions, unit_rows
from ._transform import ect


def direction_set(directions: Any, ambient_dim: int, seed: int = 0) -> HostArray:
    """Unit directions on the host, from their number or from vectors."""
    like = np.zeros((0, integer(ambient_dim, "ambient_dim", 1)))
    given = to_numpy(as_array(directions, "directions"))
    if given.ndim == 0:
        return spread_directions(integer(given.item(), "directions", 1), ambient_dim, seed=seed)
    return np.asarray(unit_rows(checked_directions(given, like)))


def threshold_set(thresholds: Any, radius: float) -> HostArray:
    """Thresholds on the host, from heights or from their number, which spans ±`radius`."""
    radius = positive(radius, "radius")
    given = to_numpy(as_array(thresholds, "thresholds"))
    if given.ndim == 0:
        return np.linspace(-radius, radius, integer(given.item(), "thresholds", 2))
    return np.asarray(checked_thresholds(given, np.zeros(0)))


def layer_sharpness(sharpness: float | None, learn_directions: bool) -> float | None:
    """The checked sharpness of a layer."""
    if sharpness is None and learn_directions:
        raise ValueError(
            "Expected a sharpness, got None: exact counts give the directions no gradient. Pass a "
            "positive sharpness, or learn_directions=False."
        )
    return None if sharpness is None else positive(sharpness, "sharpness")


def apply_layer(mesh: Mesh, directions: Array, thresholds: Array, sharpness: float | None) -> Array:
    """The transform of a mesh that is in the layer's library and in its Rⁿ."""
    common_ops(instance(mesh, Mesh, "mesh").points, directions, "the mesh and the layer")
    if mesh.ambient_dim != directions.shape[1]:
        raise ValueError(
            f"Expected a mesh in R^{directions.shape[1]}, got one in R^{mesh.ambient_dim}. Build "
            f"the layer with ambient_dim={mesh.ambient_dim}."
        )
    return ect(mesh, directions, thresholds, sharpness)
