"""Finding the simplex that holds each of many points, on the host."""

import itertools
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray


class Cells(NamedTuple):
    """Simplices of mixed dimensions. Unused slots repeat the first corner and have no gradient."""

    vertices: HostArray
    """(cells, slots): labels."""
    corners: HostArray
    """(cells, slots, n)."""
    gradients: HostArray
    """(cells, slots, n): of the barycentric coordinates."""
    precision: float
    """The relative rounding error of the corners."""


def locate(cells: Cells, points: HostArray) -> HostArray:
    """A cell that holds each point `(m, n)`, to within rounding."""
    from scipy.spatial import KDTree

    slack, margin = _tolerances(cells, points)
    points = points.astype(np.float64)
    centres = cells.corners.mean(axis=1)
    radii = np.linalg.norm(cells.corners - centres[:, None], axis=2).max(axis=1)
    hits = KDTree(points).query_ball_point(centres, radii + 2 * slack, return_sorted=False)
    cell = np.repeat(np.arange(len(centres)), np.fromiter(map(len, hits), np.int64, len(hits)))
    point = np.fromiter(itertools.chain.from_iterable(hits), np.int64, len(cell))

    heights, distances = _measure(cells, cell, points[point])
    inside = np.flatnonzero(distances <= slack)
    inside = inside[np.argsort(-distances[inside])]
    found = np.full(len(points), -1)
    found[point[inside]] = cell[inside]
    if (found < 0).any():
        raise ValueError(
            f"Expected points on the mesh, where its Whitney forms live, got "
            f"{points[found.argmin()].tolist()}, which lies on no simplex of sufficient dimension."
        )
    # Cells that share a point must share the face that it is interior to.
    chosen = cells.vertices[found[point[inside]]]
    shared = (cells.vertices[cell[inside]][:, :, None] == chosen[:, None, :]).any(axis=2)
    overlapping = ((heights[inside] > margin) & ~shared).any(axis=1)
    if overlapping.any():
        raise ValueError(
            "Expected a mesh that does not overlap itself, got unrelated simplices at "
            f"{points[point[inside[overlapping.argmax()]]].tolist()}. Move them apart; of a batch, "
            "take one member."
        )
    return found


def holds(cells: Cells, cell: HostArray, points: HostArray) -> HostArray:
    """Whether each of these cells holds its point, to within rounding."""
    slack, _ = _tolerances(cells, points)
    return _measure(cells, cell, points.astype(np.float64))[1] <= slack


def _tolerances(cells: Cells, points: HostArray) -> tuple[float, float]:
    """A distance that rounding explains, and one that it clearly does not."""
    precision = max(cells.precision, float(np.finfo(points.dtype).eps))
    scale = float(np.abs(cells.corners).max(initial=0))
    return 32 * precision * scale, precision**0.5 * scale


def _measure(cells: Cells, cell: HostArray, points: HostArray) -> tuple[HostArray, HostArray]:
    """The signed height of each point over its cell's faces, and how far outside it lies."""
    corners, gradients = cells.corners[cell], cells.gradients[cell]
    offsets = points - corners[:, 0]
    coordinates = np.einsum("psn,pn->ps", gradients, offsets)
    normal = offsets - np.einsum("ps,psn->pn", coordinates, corners - corners[:, :1])
    coordinates[:, 0] += 1
    slopes = np.linalg.norm(gradients, axis=2)
    heights = np.divide(coordinates, slopes, out=np.zeros_like(slopes), where=slopes > 0)
    # On a thin cell the coordinates, and with them the normal, carry a larger rounding error.
    spread = np.maximum(1, slopes.max(axis=1) * np.linalg.norm(offsets, axis=1))
    return heights, np.maximum(np.linalg.norm(normal, axis=1) / spread, -heights.min(axis=1))
