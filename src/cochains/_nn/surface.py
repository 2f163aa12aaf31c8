"""Numbers that tell how each triangle lies to the surface around it, and that no motion changes.

Vectors are held as `(..., 3, triangles)` and matrices as `(..., 9, triangles)`, since arithmetic
is quickest along a long last axis.
"""

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._geometry.volumes import triangle_normals
from cochains._hodge.heat import HeatKernel

# After this time only the mean over the whole surface is left.
_FOREVER = 1e6
# Heat spreads in this time about as far as the points of a surface of unit area lie apart.
_WHOLE = 0.02


def barycentres_and_normals(meshes: Mesh) -> tuple[Array, Array]:
    """The normals are of unit length, but shrink to nothing on triangles with no area."""
    library, triangles = ops(meshes.points), meshes.complex._level(2).rows
    a, b, c = (library.take(meshes.points.T, triangles[:, i], axis=1) for i in range(3))
    normals = 2 * triangle_normals(meshes.points, triangles).T
    # A normal this short beside the sides is mostly rounding.
    floor = 1e-4 * (_dot(b - a, b - a) + _dot(c - a, c - a)) + 1e-15
    return (a + b + c) * (1 / 3), normals * (_dot(normals, normals) + floor * floor) ** -0.5


def curvatures(
    kernel: HeatKernel, points: Array, normals: Array, times: tuple[float, ...]
) -> Array:
    """Ten numbers for each of the `times` and for the whole surface, and four more for the whole.

    Heat flow averages over a neighbourhood that grows with the time. So it gives the mean and the
    covariance of the points nearby, and the mean and the second moment of their normals. These
    turn with the surface, but their norms do not, nor do their products with the triangle's own
    normal.

    Args:
        kernel: Of heat on the triangles of surfaces of unit area.
        points: The barycentres.
        normals: The unit normals.
        times: How long the heat flows.
    """
    library, count = ops(points), points.shape[1]
    xp, normal_square = library.xp, _outer(normals, normals)
    moments = xp.concat([points, normals, _outer(points, points), normal_square])
    durations = library.table(np.array, (*times, _FOREVER), like=points)[:, None]
    flowed = kernel.flow(Cochain(kernel.complex, 2, moments.T), durations).values
    # Flattening copies the values into their new order.
    flowed = xp.reshape(xp.reshape(xp.permute_dims(flowed, (1, 2, 0)), (-1,)), (-1, 24, count))
    mean_point, mean_normal, turning = flowed[:, :3, :], flowed[:, 3:6, :], flowed[:, 15:, :]

    # Lengths are measured against how far the heat has spread.
    reach = library.table(_roots, (*times, _WHOLE), like=points)
    offset = (points[None, ...] - mean_point) / reach
    covariance = (flowed[:, 6:15, :] - _outer(mean_point, mean_point)) / (reach * reach)
    trace = xp.sum(covariance[:, ::4, :], axis=1, keepdims=True)
    local = [
        *(_dot(vector, normals[None, ...]) for vector in (offset, mean_normal)),
        *(_dot(matrix, normal_square[None, ...]) for matrix in (covariance, turning)),
        *(xp.sqrt(_dot(own, own) + 1e-4) for own in (offset, mean_normal, covariance, turning)),
        _dot(offset, mean_normal),
        trace,
    ]

    # Where the triangle lies, and faces, among the main axes of the whole surface.
    radial = offset[-1, ...]
    overall = [
        _dot(matrix, _outer(radial, vector))
        for matrix in (covariance[-1, ...] / (trace[-1, ...] + 1e-6), turning[-1, ...])
        for vector in (radial, normals)
    ]
    return xp.concat([xp.reshape(xp.concat(local, axis=1), (-1, count)), *overall])


def _roots(times: tuple[float, ...]) -> HostArray:
    return np.sqrt(times)[:, None, None]


def _dot(left: Array, right: Array) -> Array:
    return ops(left).xp.sum(left * right, axis=-2, keepdims=True)


def _outer(left: Array, right: Array) -> Array:
    products = left[..., :, None, :] * right[..., None, :, :]
    return ops(left).xp.reshape(products, (*left.shape[:-2], 9, left.shape[-1]))
