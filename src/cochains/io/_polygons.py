"""Triangulating polygons in R³ without adding or dropping a vertex."""

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above
from cochains._complex.rows import ranges, starts_of

MAX_NONCONVEX_CORNERS = 5_000


def triangulate(points: HostArray, corners: HostArray, sizes: HostArray) -> HostArray:
    """m - 2 triangles for each polygon of m corners, in the polygons' order and orientation.

    A polygon is fanned from its first corner, unless a triangle would then fold over or be flat.

    Args:
        points: Shape `(points, 3)`.
        corners: The vertices of all polygons, end to end.
        sizes: The number of corners of each polygon, at least 3.
    """
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, pieces = starts_of(sizes), sizes - 2
    first_piece, polygon = starts_of(pieces), np.repeat(np.arange(len(sizes)), pieces)
    second = ranges(starts + 1, pieces)
    triangles: HostArray = corners[np.column_stack([starts[polygon], second, second + 1])]

    a, b, c = points[triangles.T]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, first_piece)
    folded = np.einsum("ti,ti->t", areas, normals[polygon]) <= 0
    for number in np.unique(polygon[folded & normals[polygon].any(axis=1)]):
        ring = corners[starts[number] : starts[number] + sizes[number]]
        ears = _clip_ears(_projected(points[ring], normals[number]))
        triangles[first_piece[number] : first_piece[number] + pieces[number]] = ring[ears]
    return triangles


def _projected(points: HostArray, normal: HostArray) -> HostArray:
    """The corners as complex numbers, in a coordinate plane where they run counter-clockwise."""
    axis = np.abs(normal).argmax()
    x, y = points[:, (axis + 1) % 3], points[:, (axis + 2) % 3]
    return np.asarray(x + 1j * np.sign(normal[axis]) * y)


def _clip_ears(corners: HostArray) -> HostArray:
    """Cut off convex corners that cover no other, one by one (Meisters' two ears theorem)."""
    remedy = "Triangulate the mesh in the program that made it."
    refuse_above(MAX_NONCONVEX_CORNERS, len(corners), "the corners of a non-convex face", remedy)
    ring, triangles, misses = np.arange(len(corners)), [], 0
    while len(ring) > 3 and misses < len(ring):
        if _is_ear(corners[ring]):
            triangles.append(ring[:3].copy())
            ring, misses = np.delete(ring, 1), 0
        else:
            misses += 1
        ring = np.roll(ring, -1)
    # A polygon that crosses itself may run out of ears; a fan still has the right boundary.
    fan = np.column_stack([np.full(len(ring) - 2, ring[0]), ring[1:-1], ring[2:]])
    return np.vstack([*triangles, fan])


def _is_ear(ring: HostArray) -> bool:
    """Whether the first three corners turn left around a triangle that holds no other corner."""
    ear, others = ring[:3], ring[3:]
    sides = (ear[[1, 2, 0]] - ear).conj()
    if (sides[0] * (ear[2] - ear[0])).imag <= 0:
        return False
    offsets = others[:, None] - ear
    return not (((sides * offsets).imag >= 0) & (offsets != 0)).all(axis=1).any()
