"""Complexes on point clouds. The combinatorics is found on the host; the points stay as given."""

import math
from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray
from cochains._base.checks import integer
from cochains._base.limits import MAX_CLOSURE_ENTRIES, MAX_SIMPLEX_DIM, MAX_SIMPLICES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._complex.rows import row_ranks

from ._cliques import cliques, refuse_oversized
from ._values import machine_numbers


def delaunay_complex(points: Any) -> Mesh:
    """The Delaunay triangulation of points `(N, n)`, with every n-simplex positively oriented.

    So ∫ dx₁∧…∧dxₙ over it is the volume of the convex hull. Of equal points only one is a vertex.
    """
    from scipy.spatial import Delaunay, QhullError

    points, cloud = _cloud(points)
    count, dim = cloud.shape
    remedy = "Use fewer coordinates, or rips_complex or knn_complex."
    refuse_above(MAX_SIMPLEX_DIM, dim, "the dimension of a simplex", remedy)
    # Scattered points have about (n+1)!/3 simplices each.
    expected = min(count * math.factorial(dim + 1) // 3, math.comb(count, dim + 1))
    entries = expected * (dim + 1) * 2**dim
    refuse_above(MAX_CLOSURE_ENTRIES, entries, "vertex entries over all faces", remedy)

    # Qhull squares the coordinates, which loses a small cloud that lies far from the origin.
    cloud = cloud - cloud.mean(axis=0)
    flat = ValueError(
        f"Expected points that span {dim} dimensions, got {count} that lie in a hyperplane. Drop a "
        "coordinate, or use rips_complex or knn_complex."
    )
    if np.linalg.matrix_rank(cloud) < dim:
        raise flat
    if dim == 1:
        order = np.unique(cloud, return_index=True)[1]
        return Mesh(np.column_stack([order[:-1], order[1:]]), points)
    try:
        triangulation = Delaunay(cloud / np.abs(cloud).max())
    except QhullError as error:
        raise flat from error
    return Mesh(_positively_oriented(triangulation.simplices, triangulation.points), points)


def _positively_oriented(simplices: HostArray, cloud: HostArray) -> HostArray:
    """Points on a grid give simplices of no volume; those take the side of their neighbours."""
    simplices = simplices.astype(np.int64)
    volumes = np.linalg.det(cloud[simplices[:, 1:]] - cloud[simplices[:, :1]])
    signs = np.sign(volumes) * (np.abs(volumes) > 1e-9 * np.abs(volumes).mean())
    if not signs.all():
        boundary = SimplicialComplex(simplices).boundary(cloud.shape[1])
        # Neighbours agree when they induce opposite orientations on the face between them.
        agreement = -(boundary.T @ boundary)
        while (votes := np.sign(agreement @ signs) * (signs == 0)).any():
            signs += votes
    simplices[signs < 0, :2] = simplices[signs < 0, 1::-1]
    return simplices


def rips_complex(points: Any, max_length: float, *, max_dim: int = 2) -> Mesh:
    """The Vietoris–Rips complex: every simplex with no edge longer than `max_length`.

    Args:
        points: Shape `(N, n)`, on any backend. Each is a vertex.
        max_length: The length of the longest edge, which is twice the radius of the balls.
        max_dim: The largest dimension of a simplex.
    """
    from scipy.spatial import KDTree

    points, cloud = _cloud(points)
    if not max_length >= 0:
        raise ValueError(f"Expected max_length to be at least 0, got {max_length}.")
    if integer(max_dim, "max_dim") == 0:
        return _flag_mesh(points, np.zeros((0, 2), np.int64), 0)
    tree = KDTree(cloud)
    if len(cloud) ** 2 > MAX_SIMPLICES:
        refuse_oversized([len(cloud), (tree.count_neighbors(tree, max_length) - len(cloud)) / 2])
    return _flag_mesh(points, tree.query_pairs(max_length, output_type="ndarray"), max_dim)


def knn_complex(points: Any, k: int, *, max_dim: int = 1) -> Mesh:
    """The graph that joins each point to its `k` nearest others, with its cliques filled in.

    Args:
        points: Shape `(N, n)`, on any backend. Each is a vertex.
        k: Below N. An edge is there if either end counts the other among its nearest.
        max_dim: The largest dimension of a simplex; by default there are only edges.
    """
    from scipy.spatial import KDTree

    points, cloud = _cloud(points)
    if integer(k, "k", 1) >= len(cloud):
        raise ValueError(f"Expected k below the number of points, {len(cloud)}; got {k}.")
    refuse_oversized([len(cloud), len(cloud) * k])
    nearest = np.asarray(KDTree(cloud).query(cloud, k + 1)[1])
    others = nearest != np.arange(len(cloud))[:, None]
    # Among equal points, one need not be listed as its own neighbour.
    others[others.all(axis=1), -1] = False
    edges = np.column_stack([np.nonzero(others)[0], nearest[others]])
    return _flag_mesh(points, edges, integer(max_dim, "max_dim", 1))


def _flag_mesh(points: Array, edges: HostArray, max_dim: int) -> Mesh:
    edges = np.sort(edges, axis=1)
    edges, count = edges[row_ranks(edges)[0]], points.shape[0]
    complex = SimplicialComplex(np.arange(count)[:, None], edges, *cliques(edges, count, max_dim))
    return Mesh._unchecked(complex, points)


def _cloud(points: Any) -> tuple[Array, HostArray]:
    """The checked points, and a float64 copy on the host."""
    points = Mesh([], points).points
    if not points.shape[0]:
        raise ValueError("Expected at least one point, got none.")
    return points, machine_numbers(points).astype(np.float64)
