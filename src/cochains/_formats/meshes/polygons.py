"""Triangulating polygons without adding or dropping a vertex."""

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above
from cochains._complex.rows import ranges, starts_of
from cochains._geometry.volumes import triangle_normals

from .listing import in_space

MAX_NONCONVEX_CORNERS = 5_000
_ROUNDING = 8 * np.finfo(np.float64).eps


def triangulate(
    points: HostArray, corners: HostArray, sizes: HostArray, fanned: HostArray | None = None
) -> HostArray:
    """m - 2 triangles for each polygon of m corners, in the polygons' order and orientation.

    A polygon is fanned from its first corner, unless a triangle would then fold over or be flat to
    within the rounding of its corners.

    Args:
        points: Shape `(points, n)`. Polygons in more than three dimensions are always fanned.
        corners: The vertices of all polygons, end to end.
        sizes: The number of corners of each polygon, at least 3.
        fanned: Which polygons to fan in any case.
    """
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts, pieces = starts_of(sizes), sizes - 2
    first_piece, polygon = starts_of(pieces), np.repeat(np.arange(len(sizes)), pieces)
    second = ranges(starts + 1, pieces)
    triangles: HostArray = corners[np.column_stack([starts[polygon], second, second + 1])]
    if points.shape[1] > 3:
        return triangles

    # A power of two keeps products of lengths in range, and changes no digit.
    points = np.ldexp(in_space(points), -np.frexp(np.abs(points).max())[1])
    areas, noise = _areas(points, triangles)
    normals = np.add.reduceat(areas, first_piece)
    lengths = np.linalg.norm(normals, axis=1)
    open_to_choice = (sizes > 3) & (lengths > np.add.reduceat(noise, first_piece))
    if fanned is not None:
        open_to_choice &= ~fanned
    normals /= np.where(lengths, lengths, 1)[:, None]
    folded = np.einsum("ti,ti->t", areas, normals[polygon]) <= noise
    numbers = np.unique(polygon[folded & open_to_choice[polygon]])

    quads = numbers[sizes[numbers] == 4]
    halves = corners[starts[quads, None, None] + np.array([[1, 2, 3], [3, 0, 1]])]
    areas, noise = _areas(points, halves)
    good = (np.einsum("qti,qi->qt", areas, normals[quads]) > noise).all(axis=1)
    triangles[first_piece[quads[good], None] + np.arange(2)] = halves[good]
    for number in np.setdiff1d(numbers, quads[good]):
        ring = corners[starts[number] : starts[number] + sizes[number]]
        rounding = _ROUNDING * np.abs(points[ring]).max()
        ears = _clip_ears(_projected(points[ring], normals[number]), rounding)
        triangles[first_piece[number] : first_piece[number] + pieces[number]] = ring[ears]
    return triangles


def triangulate_alike(
    points: HostArray, corners: HostArray, sizes: HostArray, fan_quadrilaterals: bool
) -> HostArray:
    """As `triangulate`, but whichever corner a polygon starts at and whichever way it runs."""
    starts, polygon = starts_of(sizes), np.repeat(np.arange(len(sizes)), sizes)
    lowest = np.lexsort((corners, polygon))[starts] - starts
    after, before = (corners[starts + (lowest + step) % sizes] for step in (1, -1))
    backwards = before < after
    lowest[sizes == 3], backwards[sizes == 3] = 0, False
    steps = ranges(np.zeros_like(sizes), sizes) * np.where(backwards, -1, 1)[polygon]
    corners = corners[starts[polygon] + (lowest[polygon] + steps) % sizes[polygon]]
    triangles = triangulate(points, corners, sizes, (sizes == 4) & fan_quadrilaterals)
    return np.where(np.repeat(backwards, sizes - 2)[:, None], triangles[:, [0, 2, 1]], triangles)


def _areas(points: HostArray, triangles: HostArray) -> tuple[HostArray, HostArray]:
    """The vector areas, and how much of that the rounding of the corners could make."""
    a, b, c = (points[triangles[..., i]] for i in range(3))
    reach = np.abs(points).max(axis=1)[triangles].max(axis=-1)
    noise = _ROUNDING / 2 * reach * (np.abs(b - a) + np.abs(c - a)).sum(axis=-1)
    return triangle_normals(points, triangles), noise


def _projected(points: HostArray, normal: HostArray) -> HostArray:
    """The corners as complex numbers, in a coordinate plane where they run counter-clockwise."""
    axis = np.abs(normal).argmax()
    x, y = points[:, (axis + 1) % 3], points[:, (axis + 2) % 3]
    return np.asarray(x + 1j * np.sign(normal[axis]) * y)


def _clip_ears(corners: HostArray, rounding: float) -> HostArray:
    """Cut off convex corners that cover no other, one by one (Meisters' two ears theorem)."""
    remedy = "Triangulate the mesh in the program that made it."
    refuse_above(MAX_NONCONVEX_CORNERS, len(corners), "the corners of a non-convex face", remedy)
    ring, triangles, misses = np.arange(len(corners)), [], 0
    while len(ring) > 3 and misses < len(ring):
        if _is_ear(corners[ring], rounding):
            triangles.append(ring[:3].copy())
            ring, misses = np.delete(ring, 1), 0
        else:
            misses += 1
        ring = np.roll(ring, -1)
    # A polygon that crosses itself may run out of ears; a fan still has the right boundary.
    fan = np.column_stack([np.full(len(ring) - 2, ring[0]), ring[1:-1], ring[2:]])
    return np.vstack([*triangles, fan])


def _is_ear(ring: HostArray, rounding: float) -> bool:
    """Whether the first three corners turn left around a triangle that holds no other corner."""
    ear, others = ring[:3], ring[3:]
    sides = (ear[[1, 2, 0]] - ear).conj()
    noise = rounding * np.abs(sides).sum()
    if (sides[0] * (ear[2] - ear[0])).imag <= noise:
        return False
    offsets = others[:, None] - ear
    return not (((sides * offsets).imag >= -noise) & (offsets != 0)).all(axis=1).any()
