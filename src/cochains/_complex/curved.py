"""The shape of a mesh's simplices: the polynomial map that takes each through its nodes."""

from collections.abc import Mapping

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import move_axis

from .complex import SimplicialComplex
from .host import gather
from .lagrange import faces_with_nodes, inner_nodes, lagrange_slopes, lagrange_values
from .mesh import Mesh


def require_straight(mesh: object, what: str) -> None:
    """Raise if this is a curved mesh, of which `what` would see the corners alone."""
    if isinstance(mesh, Mesh) and mesh.order > 1:
        raise ValueError(
            f"Expected straight cells for {what}, got a curved mesh of order {mesh.order}. To use "
            "its corners alone, pass Mesh(mesh.complex, mesh.points), or read its file with "
            "`curved=False`."
        )


def node_rows(
    complex: SimplicialComplex, nodes: Mapping[int, Array], dim: int, positions: Array
) -> Array:
    """`(m, all nodes)`: the entries of the tables `nodes` for each of these `dim`-simplices."""
    order = nodes[1].shape[1] + 1 if nodes else 1
    columns = []
    for slots in faces_with_nodes(dim, order):
        face, size = positions, dim
        for omitted in sorted(set(range(dim + 1)) - set(slots), reverse=True):
            face, size = gather(complex._level(size).faces[:, omitted], face), size - 1
        columns.append(gather(nodes[size] if size else complex._level(0).rows, face))
    library = ops(columns[0])
    return library.xp.concat([library.move(column, columns[0]) for column in columns], axis=1)


class SimplexMaps:
    """The `dim`-simplices of a mesh at some positions, or all, as maps from a reference simplex.

    The methods take barycentric coordinates `(q, m or 1, dim + 1)` of ascending vertices.
    """

    def __init__(self, mesh: Mesh, dim: int, positions: Array | None = None) -> None:
        positions = np.arange(mesh.complex.count(dim)) if positions is None else positions
        library = ops(mesh.points)
        rows = node_rows(mesh.complex, mesh._nodes, dim, positions)
        nodes = library.take(library.floating(mesh.points), rows.T)
        # Offsets keep their digits wherever the mesh lies.
        self._origins, self._offsets = nodes[:1, ...], nodes - nodes[:1, ...]
        self._order = mesh.order

    def points(self, barycentric: Array) -> Array:
        """`(q, m, n)`."""
        return self._origins + self._weighed(lagrange_values(self._cast(barycentric), self._order))

    def edges(self, barycentric: Array) -> Array:
        """`(dim, q, m, n)`: the derivatives of `points` along the edges from the first vertex."""
        slopes = lagrange_slopes(self._cast(barycentric), self._order)
        if not slopes:
            return self.points(barycentric)[None, ...][:0, ...]
        return ops(self._offsets).xp.stack([self._weighed(slope) for slope in slopes])

    def _cast(self, barycentric: Array) -> Array:
        return ops(self._offsets).cast(barycentric, self._offsets)

    def _weighed(self, weights: Array) -> Array:
        """The sum over the nodes with weights `(nodes, q, m or 1)`."""
        library = ops(self._offsets)
        if weights.shape[2] == 1:
            return library.combine(weights[..., 0].T, self._offsets)
        by_simplex = library.xp.permute_dims(weights, (2, 1, 0))
        return move_axis(library.matmul(by_simplex, move_axis(self._offsets, 0, 1)), 0, 1)


def node_points(mesh: Mesh, k: int, order: int) -> Array:
    """`(n_k, nodes, n)`: where the k-simplices have their inner nodes, were they of this order."""
    if order == mesh.order and k in mesh._nodes:
        return ops(mesh.points).take(mesh.points, mesh._nodes[k])
    return move_axis(SimplexMaps(mesh, k).points(inner_nodes(k, order)[:, None, :] / order), 0, 1)
