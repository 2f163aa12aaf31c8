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
from cochains._converters.values import machine_numbers

from .cliques import cliques, refuse_oversized
from .delaunay import delaunay_simplices


def delaunay_complex(points: Array) -> Mesh:
    """The Delaunay triangulation of points `(N, n)`, with every n-simplex positively oriented.

    So ∫ dx₁∧…∧dxₙ over it is the volume of the convex hull. Of equal points only one is a vertex.
    Where n + 2 points lie on a sphere, as on a grid, one of the possible triangulations is chosen,
    and none of its simplices is flat.

    >>> cube = np.indices((2, 2, 2)).reshape(3, -1).T
    >>> solid = cc.io.delaunay_complex(cube * 1.0)
    >>> round(float(cc.integrate_volume(1, solid).sum()), 12), cc.betti_numbers(solid)
    (1.0, (1, 0, 0, 0))
    """
    points, cloud = _cloud(points)
    count, dim = cloud.shape
    remedy = "Use fewer coordinates, or rips_complex or knn_complex."
    refuse_above(MAX_SIMPLEX_DIM, dim, "the dimension of a simplex", remedy)
    # Scattered points have about (n+1)!/3 simplices each.
    expected = min(count * math.factorial(dim + 1) // 3, math.comb(count, dim + 1))
    entries = expected * (dim + 1) * 2**dim
    refuse_above(MAX_CLOSURE_ENTRIES, entries, "vertex entries over all faces", remedy)

    dtype = machine_numbers(points).dtype
    return Mesh(delaunay_simplices(cloud, dtype if dtype == np.float32 else cloud.dtype), points)


def rips_complex(points: Array, max_length: float, *, max_dim: int = 2) -> Mesh:
    """The Vietoris–Rips complex: every simplex with no edge longer than `max_length`.

    Args:
        points: Shape `(N, n)`, on any backend. Each is a vertex.
        max_length: The length of the longest edge, which is twice the radius of the balls.
        max_dim: The largest dimension of a simplex.

    Examples:
        >>> cc.io.rips_complex([[0, 0], [1, 0], [0, 1], [5, 5]], 1.5).complex.counts
        (4, 3, 1)
    """
    from scipy.spatial import KDTree

    points, cloud = _cloud(points)
    if not max_length >= 0:
        raise ValueError(f"Expected max_length to be at least 0, got {max_length}.")
    if integer(max_dim, "max_dim") == 0:
        return _flag_mesh(points, np.zeros((0, 2), np.int64), 0)
    cloud, max_length = _rescaled(cloud, max_length)
    tree = KDTree(cloud)
    if len(cloud) ** 2 > MAX_SIMPLICES:
        refuse_oversized([len(cloud), (tree.count_neighbors(tree, max_length) - len(cloud)) / 2])
    return _flag_mesh(points, tree.query_pairs(max_length, output_type="ndarray"), max_dim)


def knn_complex(points: Array, k: int, *, max_dim: int = 1) -> Mesh:
    """The graph that joins each point to its `k` nearest others, with its cliques filled in.

    Args:
        points: Shape `(N, n)`, on any backend. Each is a vertex.
        k: Below N. An edge is there if either end counts the other among its nearest.
        max_dim: The largest dimension of a simplex; by default there are only edges.

    Examples:
        >>> cc.io.knn_complex([[0], [1], [5]], k=1).complex.simplices(1).tolist()
        [[0, 1], [1, 2]]
    """
    from scipy.spatial import KDTree

    points, cloud = _cloud(points)
    if integer(k, "k", 1) >= len(cloud):
        raise ValueError(f"Expected k below the number of points, {len(cloud)}; got {k}.")
    refuse_oversized([len(cloud), len(cloud) * k])
    cloud = _rescaled(cloud)[0]
    nearest = np.asarray(KDTree(cloud).query(cloud, k + 1)[1])
    others = nearest != np.arange(len(cloud))[:, None]
    # Among equal points, one need not be listed as its own neighbour.
    others[others.all(axis=1), -1] = False
    edges = np.column_stack([np.nonzero(others)[0], nearest[others]])
    return _flag_mesh(points, edges, integer(max_dim, "max_dim", 1))


def _rescaled(cloud: HostArray, length: float = 0) -> tuple[HostArray, float]:
    """In a unit in which squares stay in range; a power of two, so that no digit changes."""
    exponent = -np.frexp(np.abs(cloud).max())[1]
    with np.errstate(over="ignore"):
        return np.ldexp(cloud, exponent), float(np.ldexp(float(length), exponent))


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
