"""Delaunay triangulations with no flat simplex, also of points that are not in general position.

Qhull cuts a cell of more than n + 1 cospherical points without regard to its neighbours, and joins
the mismatched cuts with simplices of no volume. A slight generic shear breaks every such tie in
the same way on both sides, and the triangulation of the sheared points is one of the points too.
"""

from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.rows import parities, row_ranks, turn_over
from cochains._converters.values import is_flat

_LARGEST_SHEAR = 0.03


def delaunay_simplices(cloud: HostArray, precision: np.dtype[Any]) -> HostArray:
    """Positively oriented simplices on float64 points that were given in `precision`."""
    from scipy.spatial import Delaunay, QhullError

    count, dim = cloud.shape
    # Qhull squares the coordinates, which loses a small cloud that lies far from the origin.
    centred = cloud - cloud[0]
    centred -= centred.mean(axis=0)
    radius = np.abs(centred).max() or 1
    centred /= radius
    in_hyperplane = ValueError(
        f"Expected points that span {dim} dimensions, got {count} that lie in a hyperplane. Drop a "
        "coordinate, or use rips_complex or knn_complex."
    )
    if np.linalg.matrix_rank(centred) < dim:
        raise in_hyperplane
    if dim == 1:
        order = np.unique(cloud, return_index=True)[1]
        return np.column_stack([order[:-1], order[1:]])

    def triangulated(shear: float) -> HostArray:
        generic = np.random.default_rng(0).uniform(0.5, 1, (dim, dim)) * (1 - np.eye(dim)) / dim
        try:
            simplices = Delaunay(centred + shear * centred @ generic).simplices.astype(np.int64)
        except QhullError as error:
            raise in_hyperplane from error
        sides = centred[simplices[:, 1:]] - centred[simplices[:, :1]]
        turn_over(simplices, np.linalg.det(sides) < 0)
        return simplices

    plain = triangulated(0)
    reach = np.abs(cloud).max() / radius
    spacing = np.median(np.linalg.norm(centred[plain[:, 0]] - centred[plain[:, 1]], axis=1))
    # Points in float32 may be so close that no triangulation is sound in their own precision.
    for dtype in dict.fromkeys([precision, cloud.dtype]):
        rounding = float(np.finfo(dtype).eps) * reach
        if not is_flat(centred[plain], rounding).any() and _fills_a_ball(plain):
            return plain
        # The shear must outweigh the rounding of the points, and that of Qhull.
        least = max(1e3 * rounding / spacing, 1e-10 / spacing**2)
        for shear in np.unique(np.minimum(least * np.array([1, 1e2, 1e4, 1e6]), _LARGEST_SHEAR)):
            simplices = triangulated(shear)
            # What is still flat lies within a face of the convex hull.
            kept = simplices[~is_flat(centred[simplices], 8 * rounding)]
            if len(np.unique(kept)) == len(np.unique(simplices)) and _fills_a_ball(kept):
                return kept
    flat = is_flat(centred[plain], rounding)
    if flat.all():
        raise in_hyperplane
    raise ValueError(
        f"Every Delaunay triangulation that was tried has a flat simplex, such as on the points "
        f"{plain[flat.argmax()].tolist()}. Merge points that differ only by rounding, or move the "
        "cloud nearer to the origin before it is rounded."
    )


def _fills_a_ball(simplices: HostArray) -> bool:
    """Whether neighbours agree in orientation, and the free faces form one closed manifold."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    faces, kinds, signs = _faces(simplices)
    cofaces, sums = np.bincount(kinds), np.bincount(kinds, signs)
    if not len(simplices) or (np.abs(sums) + cofaces != 2).any():
        return False
    rim = faces[cofaces == 1]
    ridges = _faces(rim)[1]
    if not len(rim) or (np.bincount(ridges) != 2).any():
        return False
    ends = np.argsort(ridges).reshape(-1, 2).T // rim.shape[1]
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(rim), len(rim)))
    return bool(connected_components(graph, directed=False)[0] == 1)


def _faces(simplices: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """The distinct faces; and for each face of each simplex, which it is and with what sign."""
    width = simplices.shape[1]
    kept = [np.delete(np.arange(width), omitted) for omitted in range(width)]
    faces = np.sort(simplices, axis=1)[:, kept].reshape(-1, width - 1)
    somewhere, kinds = row_ranks(faces)
    return faces[somewhere], kinds, np.outer(parities(simplices), (-1) ** np.arange(width)).ravel()
