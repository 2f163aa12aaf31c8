"""Filling in the nodes of curved simplices from those on their faces."""

import functools
import itertools
from collections.abc import Mapping

import numpy as np
import scipy.special

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import move_axis
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import node_rows
from cochains._complex.lagrange import all_nodes, inner_nodes

_NEGLIGIBLE = 1e-10


def least_interpolation(known: HostArray, wanted: HostArray) -> HostArray:
    """`(wanted, known)`: the weights that interpolate from some points at others, in least degree.

    This is the space of de Boor and Ron (1990). On the nodes of a finite element it is that
    element's: all polynomials of one degree, their products, or the serendipity space.
    """
    centre, radius = known.mean(axis=0), np.ptp(known, axis=0).max() / 2
    points = (np.concatenate([known, wanted]) - centre) / radius
    # The combinations of the known points that no polynomial so far tells from zero.
    unresolved, polynomials = np.eye(len(known)), []
    for degree in itertools.count():
        if not unresolved.shape[1]:
            break
        exponents = inner_nodes(known.shape[1] - 1, degree + known.shape[1]) - 1
        # So scaled, the monomials favour no direction.
        scales = np.sqrt(scipy.special.factorial(exponents).prod(axis=1))
        monomials = (points[:, None, :] ** exponents).prod(axis=2) / scales
        monomials /= np.abs(monomials[: len(known)]).max()
        left, sizes, right = np.linalg.svd(unresolved.T @ monomials[: len(known)])
        rank = np.count_nonzero(sizes > _NEGLIGIBLE)
        polynomials.append(monomials @ right[:rank].T)
        unresolved = unresolved @ left[:, rank:]
    at_known, at_wanted = np.split(np.hstack(polynomials), [len(known)])
    return np.asarray(np.linalg.solve(at_known.T, at_wanted.T).T)


def blended(
    values: Array,
    complex: SimplicialComplex,
    nodes: Mapping[int, HostArray],
    unknown: Mapping[int, HostArray],
) -> Array:
    """Values on points, with the zeros at the inner nodes of the `unknown` simplices filled in.

    Each simplex continues what its faces have in the least degree. A cell with one curved side
    then departs from a straight one as smoothly as that side does, which the full rate of
    convergence needs (Lenoir, 1986).
    """
    library = ops(values)
    for k in sorted(nodes):
        positions = np.flatnonzero(unknown[k])
        weights = _inward(k, nodes[1].shape[1] + 1)
        around = node_rows(complex, nodes, k, positions)[:, : weights.shape[1]]
        inner = library.combine(library.cast(weights, values), library.take(values, around.T))
        flat = library.xp.reshape(move_axis(inner, 0, 1), (-1, values.shape[1]))
        values = values + library.segment_sum(flat, nodes[k][positions].ravel(), values.shape[0])
    return values


@functools.cache
def _inward(dim: int, order: int) -> HostArray:
    """The weights that take a simplex's nodes on its boundary to its inner ones."""
    inner = inner_nodes(dim, order)
    return least_interpolation(all_nodes(dim, order)[: -len(inner)], inner)
