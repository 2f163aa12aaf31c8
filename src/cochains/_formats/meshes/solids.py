"""Cutting solid cells into tetrahedra that agree across the faces between them.

Each face is fanned from its lowest-numbered corner, which both its cells see alike, and each cell
is a cone from its own lowest corner over the faces that do not hold it (Dompierre, Labbé, Vallet
and Camarero, 1999). That adds no point.
"""

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import parities, row_ranks, turn_over

from .listing import Faces, Shape
from .polygons import triangulate_alike


def split_solids(shape: int, table: HostArray) -> tuple[HostArray, HostArray]:
    """The tetrahedra of pyramids or prisms, oriented as those are, and the row of each."""
    apex, rows, pieces = table.min(axis=1), np.arange(len(table))[:, None], []
    for face in _outward_faces(shape, table.shape[1]):
        ring = table[:, face]
        ring = ring[rows, (ring.argmin(axis=1)[:, None] + np.arange(len(face))) % len(face)]
        pieces += [np.column_stack([apex, ring[:, [0, i, i + 1]]]) for i in range(1, len(face) - 1)]
    cones = np.stack(pieces, axis=1)
    # A hexahedron may stand for a wedge by naming corners twice.
    a, b, c, d = np.moveaxis(cones, -1, 0)
    proper = (a != b) & (b != c) & (b != d) & (c != d)
    return cones[proper], np.nonzero(proper)[0]


def prism_faces(owners: HostArray, table: HostArray) -> Faces:
    """The faces of prisms, to be split as polyhedra."""
    faces = _outward_faces(Shape.PRISM, table.shape[1])
    sizes = np.tile(list(map(len, faces)), len(table))
    return Faces(np.repeat(owners, len(faces)), sizes, table[:, np.concatenate(faces)].ravel())


def _outward_faces(shape: int, corners: int) -> list[list[int]]:
    if shape == Shape.PYRAMID:
        return [[3, 2, 1, 0], *([i, (i + 1) % 4, 4] for i in range(4))]
    m = corners // 2
    sides = ([i, (i + 1) % m, (i + 1) % m + m, i + m] for i in range(m))
    return [list(range(m))[::-1], list(range(m, 2 * m)), *sides]


def split_polyhedra(
    points: HostArray, faces: Faces, fan_quadrilaterals: bool
) -> tuple[HostArray, HostArray, HostArray]:
    """Cones over the faces of polyhedra from new points, since neighbouring faces may be coplanar.

    Returns the points with those centres after them, the tetrahedra, and the cell of each.
    """
    if faces.sizes.min() < 3:
        raise ValueError(f"polyhedron {faces.owners[faces.sizes.argmin()]} has a face of no area")
    cells, numbers = np.unique(faces.owners, return_inverse=True)
    of_corner, centres = np.repeat(numbers, faces.sizes), np.zeros((len(cells), 3))
    np.add.at(centres, of_corner, points[faces.corners])
    centres /= np.bincount(of_corner)[:, None]
    triangles = triangulate_alike(points, faces.corners, faces.sizes, fan_quadrilaterals)
    numbers = np.repeat(numbers, faces.sizes - 2)
    cones = np.column_stack([len(points) + numbers, triangles])
    points = np.concatenate([points, centres])
    # Files need not wind the faces outwards.
    turn_over(cones[:, 1:], volumes(points, cones) < 0)

    sides = cones[:, [[0, 1, 2], [0, 2, 3], [0, 3, 1]]].reshape(-1, 3)
    somewhere, kinds = row_ranks(np.sort(sides, axis=1))
    if (unmatched := np.bincount(kinds, parities(sides)) != 0).any():
        cell = cells[numbers[somewhere[unmatched.argmax()] // 3]]
        raise ValueError(
            f"cell {cell} (from 0) is a polyhedron that is open, or hides a face from its centre; "
            "apply ParaView's Tetrahedralize"
        )
    return points, cones, cells[numbers]


def volumes(points: HostArray, tetrahedra: HostArray) -> HostArray:
    """The signed volumes, in some unit."""
    a, b, c = (points[tetrahedra.T[1:]] - points[tetrahedra[:, 0]]) / (
        np.ptp(points, axis=0).max() or 1
    )
    return np.asarray(np.einsum("ti,ti->t", np.cross(a, b), c))
