"""The evenly spaced nodes of a simplex of order r, and the polynomials that interpolate at them.

A node is a row of whole numbers that add up to r: r times its barycentric coordinates. These refer
to the simplex's vertices in ascending order, so that neighbours agree on the nodes that they share.
"""

import functools
import itertools
import operator

import numpy as np

from cochains._base.arrays import Array, HostArray, ops

from .complex import SimplicialComplex

MAX_CURVED_ORDER = 10


def inner_nodes(dim: int, order: int) -> HostArray:
    """`(C(r - 1, dim), dim + 1)`: the nodes that lie on no smaller face."""
    cuts = [(0, *inner, order) for inner in itertools.combinations(range(1, order), dim)]
    return np.diff(np.array(cuts, np.int64).reshape(-1, dim + 2))


def faces_with_nodes(dim: int, order: int) -> list[tuple[int, ...]]:
    """The vertices of each face that has inner nodes: the corners, then the edges, and so on."""
    sizes = range(1, min(dim + 1, order) + 1)
    return [slots for size in sizes for slots in itertools.combinations(range(dim + 1), size)]


def all_nodes(dim: int, order: int) -> HostArray:
    """`(C(r + dim, dim), dim + 1)`: the inner nodes of each of the `faces_with_nodes` in turn."""
    units = np.eye(dim + 1, dtype=np.int64)
    faces = faces_with_nodes(dim, order)
    return np.concatenate([inner_nodes(len(own) - 1, order) @ units[list(own)] for own in faces])


def node_numbers(complex: SimplicialComplex, order: int, first: int) -> dict[int, HostArray]:
    """For each dimension above 0 that has some, the inner nodes of each simplex, counted on."""
    numbers = {}
    for k in range(1, min(complex.dim + 1, order)):
        shape = (complex.count(k), len(inner_nodes(k, order)))
        numbers[k] = np.arange(first, first := first + shape[0] * shape[1]).reshape(shape)
    return numbers


def lagrange_values(barycentric: Array, order: int) -> Array:
    """`(nodes, ...)`: at points `(..., dim + 1)`, the polynomial that is 1 at each node alone."""
    return functools.reduce(operator.mul, _factors(barycentric, order)[0])


def lagrange_slopes(barycentric: Array, order: int) -> list[Array]:
    """The derivatives of `lagrange_values` along each edge from the first vertex."""
    values, slopes = _factors(barycentric, order)
    partials = [
        functools.reduce(operator.mul, [*values[:slot], slope, *values[slot + 1 :]])
        for slot, slope in enumerate(slopes)
    ]
    return [partial - partials[0] for partial in partials[1:]]


def _factors(barycentric: Array, order: int) -> tuple[list[Array], list[Array]]:
    """The polynomial of the node α is Π_i C(r λ_i, α_i). These are its factors and their slopes."""
    library, dim = ops(barycentric), barycentric.shape[-1] - 1
    xp, scaled = library.xp, order * barycentric
    binomials, slopes = [xp.ones_like(scaled)], [xp.zeros_like(scaled)]
    for below in range(order):
        slopes.append((slopes[-1] * (scaled - below) + order * binomials[-1]) / (below + 1))
        binomials.append(binomials[-1] * (scaled - below) / (below + 1))
    nodes = library.index_table(all_nodes, dim, order, like=barycentric)
    first, second = (
        [library.take(table[..., slot], nodes[:, slot]) for slot in range(dim + 1)]
        for table in (xp.stack(binomials), xp.stack(slopes))
    )
    return first, second
