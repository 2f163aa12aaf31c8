"""From the cells of a file to simplices."""

from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import ranges, starts_of, turn_over
from cochains._converters.values import is_proper

from .listing import Faces, ListedCells, Shape
from .polygons import triangulate, triangulate_alike
from .solids import prism_faces, split_polyhedra, split_solids, volumes

Pieces = tuple[HostArray, HostArray]
"""Simplices of one size, and the cell that each was cut from."""


def lowered(cells: ListedCells) -> HostArray:
    """The shapes, where a face of two corners is a path and a face or path of one is a point."""
    is_flat = np.isin(cells.shapes, [Shape.PATH, Shape.POLYGON, Shape.STRIP]) & (cells.sizes < 3)
    return np.where(is_flat, np.where(cells.sizes == 2, Shape.PATH, Shape.POINTS), cells.shapes)


def cut_cells(
    points: HostArray, cells: ListedCells, faces: Faces
) -> tuple[HostArray, list[Pieces]]:
    """The points with any new ones after them, and the simplices of dimension 0 to 3 in order."""
    shapes, sizes, corners = lowered(cells), cells.sizes, cells.corners
    starts = starts_of(sizes)

    def windows(shape: Shape, width: int) -> tuple[HostArray, HostArray, HostArray]:
        """Each run of `width` corners in such a cell, the cell, and the run's place in it."""
        chosen = np.flatnonzero(shapes == shape)
        counts = sizes[chosen] - width + 1
        firsts, owners = ranges(starts[chosen], counts), np.repeat(chosen, counts)
        return corners[firsts[:, None] + np.arange(width)], owners, firsts - starts[owners]

    strips, owners, places = windows(Shape.STRIP, 3)
    turn_over(strips, places % 2 == 1)
    # Strips turn corners by naming a vertex twice.
    triangles = [(strips[is_proper(strips)], owners[is_proper(strips)])]

    solids = [windows(Shape.TETRAHEDRON, 4)[:2]]
    ambiguous: list[Any] = []
    for shape in (Shape.PYRAMID, Shape.PRISM):
        for size in np.unique(sizes[shapes == shape]):
            chosen = np.flatnonzero((shapes == shape) & (sizes == size))
            table = corners[starts[chosen, None] + np.arange(size)]
            if size > 8:
                more = zip(faces, prism_faces(chosen, table), strict=True)
                faces = Faces(*map(np.concatenate, more))
            else:
                cones, rows = split_solids(shape, table)
                (ambiguous if size == 6 else solids).append((cones, chosen[rows]))
    has_split = len(solids) + len(ambiguous) > 1
    if len(faces.owners):
        points, cones, owners = split_polyhedra(points, faces, has_split)
        ambiguous.append((cones, owners))
    if ambiguous:
        # Programs disagree on which way round a wedge goes, so it follows the other cells.
        sign = np.sign(sum(volumes(points, cones).sum() for cones, _ in solids)) or 1
        for cones, owners in ambiguous:
            turn_over(cones, sign * np.bincount(owners, volumes(points, cones))[owners] < 0)

    chosen = np.flatnonzero(shapes == Shape.POLYGON)
    rings = (
        corners if len(chosen) == len(shapes) else corners[ranges(starts[chosen], sizes[chosen])]
    )
    if has_split or ambiguous:
        # A polygon may be a face of a solid, and must then be cut as that is.
        fans = triangulate_alike(points, rings, sizes[chosen], has_split)
    else:
        fans = triangulate(points, rings, sizes[chosen])
    triangles.append((fans, np.repeat(chosen, sizes[chosen] - 2)))
    lower = [windows(Shape.POINTS, 1)[:2], windows(Shape.PATH, 2)[:2]]
    return points, [*lower, _in_order(triangles), _in_order(solids + ambiguous)]


def _in_order(parts: list[Pieces]) -> Pieces:
    rows, owners = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(owners, kind="stable")
    return rows[order], owners[order]
