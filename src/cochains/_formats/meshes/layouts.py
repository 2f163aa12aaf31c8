"""Where the nodes of a cell of higher order lie, in the order in which Gmsh and VTK list them.

Both list the corners, the nodes along each edge, those within each face, and then the inner ones.
Within a face or a solid, the nodes are those of a smaller cell of the same shape. The two differ
in the order and the direction of the edges and faces.
"""

from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.lagrange import MAX_CURVED_ORDER

# The corners of the reference cells, a digit for each coordinate.
_CORNERS = {
    "line": "0 1",
    "triangle": "00 10 01",
    "quadrilateral": "00 10 11 01",
    "tetrahedron": "000 100 010 001",
    "pyramid": "000 200 220 020 111",
    "wedge": "000 100 010 001 101 011",
    "hexahedron": "000 100 110 010 001 101 111 011",
}
# The edges of each, and after a bar the faces of a solid, by their corners.
GMSH = {
    "line": "01",
    "triangle": "01 12 20",
    "quadrilateral": "01 12 23 30",
    "tetrahedron": "01 12 20 30 32 31 | 021 013 032 312",
    "pyramid": "01 03 04 12 14 23 24 34 | 0321",
    "wedge": "01 02 03 12 14 25 34 35 45 | 0143 0352 1254",
    "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67 | 0321 0154 0473 1265 2376 4567",
}
VTK = GMSH | {
    "tetrahedron": "01 12 20 03 13 23 | 013 231 032 021",
    "pyramid": "01 12 23 30 04 14 24 34 | 0123",
    "wedge": "01 12 20 34 45 53 03 14 25 | 0143 1254 2035",
    "hexahedron": "01 12 23 30 45 56 67 74 04 15 26 37 | 0473 1265 0154 3267 0123 4567",
}
# By how much the order drops from a cell to that of its inner nodes.
_SHRINKAGE = {"triangle": 3, "quadrilateral": 2, "tetrahedron": 4, "hexahedron": 2}
CELL_NAMES = {
    (len(corners.split()[0]), len(corners.split())): name for name, corners in _CORNERS.items()
}
"""By dimension and number of corners."""


class NodeLayout(NamedTuple):
    """The nodes of one type of cell."""

    order: int
    places: HostArray
    """(nodes, dim): where each lies in the reference cell, times the order."""


def layout(
    convention: dict[str, str], cell: str, size: int, is_edges_only: bool = False
) -> NodeLayout | None:
    """That of the cell with so many nodes: a complete one, or one with nodes on its edges alone."""
    corners, edges = len(_CORNERS[cell].split()), len(convention[cell].partition("|")[0].split())
    orders = range(2, MAX_CURVED_ORDER + 1)
    # Beyond order 2, the faces and the inside of a wedge or a pyramid follow rules of their own.
    for order in orders[:1] if cell in ("wedge", "pyramid") else orders:
        if len(places := node_places(convention, cell, order)) == size and not is_edges_only:
            return NodeLayout(order, places)
    order, spare = divmod(size - corners + edges, edges)
    if spare or order not in orders:
        return None
    return NodeLayout(order, node_places(convention, cell, order)[:size])


def rowwise_quadrilateral(size: int) -> NodeLayout | None:
    """VTK's Lagrange quadrilateral, whose edges and inner nodes all run along the axes."""
    order = round(size**0.5) - 1
    if (order + 1) ** 2 != size or order > MAX_CURVED_ORDER:
        return None
    rim = node_places({"quadrilateral": "01 12 32 03"}, "quadrilateral", order)[: 4 * order]
    inner = np.indices((order - 1, order - 1)).reshape(2, -1)[::-1].T + 1
    return NodeLayout(order, np.concatenate([rim, inner]))


def node_places(convention: dict[str, str], cell: str, order: int) -> HostArray:
    """`(nodes, dim)`: where those of the complete cell lie, times the order."""
    corners = np.array([list(map(int, corner)) for corner in _CORNERS[cell].split()])
    if order <= 0:
        return corners[: int(order == 0)]
    edges, _, faces = convention[cell].partition("|")
    places = [order * corners]
    for edge in edges.split():
        start, end = corners[list(map(int, edge))]
        places.append(order * start + np.arange(1, order)[:, None] * (end - start))
    for face in faces.split():
        ring, shape = corners[list(map(int, face))], CELL_NAMES[2, len(face)]
        inner = node_places(convention, shape, order - _SHRINKAGE[shape]) + 1
        places.append(order * ring[0] + inner @ (ring[[1, -1]] - ring[0]))
    if cell in _SHRINKAGE:
        places.append(node_places(convention, cell, order - _SHRINKAGE[cell]) + 1)
    return np.concatenate(places)
