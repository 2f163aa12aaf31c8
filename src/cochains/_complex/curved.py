"""The shape of a mesh's simplices: the polynomial map that takes each through its nodes."""

from collections.abc import Mapping

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import move_axis

from .complex import SimplicialComplex
from .host import gather
from .lagrange import all_nodes, faces_with_nodes, inner_nodes, lagrange_slopes, lagrange_values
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


def own_node_rows(mesh: Mesh, dim: int, positions: Array) -> Array:
    """`node_rows` as it would be if each simplex's vertices ascended in the order of its row."""
    nodes, order = node_rows(mesh.complex, mesh._nodes, dim, positions), mesh.order
    library, simplices = ops(nodes), gather(mesh.complex._level(dim).rows, positions)
    xp, simplices = library.xp, library.move(simplices, nodes)
    ranks = xp.sum(xp.astype(simplices[:, :, None] > simplices[:, None, :], nodes.dtype), axis=2)
    # A node's barycentric coordinates are the digits of its key, in base order + 1.
    digits = library.index_table(all_nodes, dim, order, like=nodes)
    keys = xp.sum(digits[None, ...] * (order + 1) ** ranks[:, None, :], axis=2)
    table = library.index_table(_sorted_keys, dim, order, like=nodes)
    columns = library.take(table[1, :], xp.searchsorted(table[0, :], keys))
    return xp.take_along_axis(nodes, columns, axis=1)


def _sorted_keys(dim: int, order: int) -> HostArray:
    """The keys of `all_nodes`, ascending, above the position of each."""
    keys = all_nodes(dim, order) @ (order + 1) ** np.arange(dim + 1)
    return np.stack([np.sort(keys), np.argsort(keys)])


class SimplexMaps:
    """The `dim`-simplices of a mesh at some positions, or all, as maps from a reference simplex.

    The methods take barycentric coordinates `(q, m or 1, dim + 1)`. They weigh the vertices in
    ascending order, or else as `complex.simplices` lists them.
    """

    def __init__(
        self, mesh: Mesh, dim: int, positions: Array | None = None, *, ascending: bool = True
    ) -> None:
        positions = np.arange(mesh.complex.count(dim)) if positions is None else positions
        library = ops(mesh.points)
        rows = (
            node_rows(mesh.complex, mesh._nodes, dim, positions)
            if ascending
            else own_node_rows(mesh, dim, positions)
        )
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

    def gradients(self, barycentric: Array) -> Array:
        """`(q, m, dim, n)`: those of all barycentric coordinates but the first, dual to `edges`."""
        edges = move_axis(self.edges(barycentric), 0, -2)
        return ops(edges).xp.linalg.solve(edges @ edges.mT, edges)

    def inverse(self, points: Array, guess: Array) -> Array:
        """The barycentric coordinates of points `(q, m, n)`, by Newton's method.

        From a guess that is right, two steps give the first three derivatives in the points.
        """
        library = ops(self._offsets)
        xp, barycentric = library.xp, self._cast(guess)
        for _ in range(2):
            reached = self._weighed(lagrange_values(barycentric, self._order))
            gaps = (self._cast(points) - self._origins - reached)[..., None]
            along = (self.gradients(barycentric) @ gaps)[..., 0]
            barycentric = barycentric + xp.concat(
                [-xp.sum(along, axis=-1)[..., None], along], axis=-1
            )
        return barycentric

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
