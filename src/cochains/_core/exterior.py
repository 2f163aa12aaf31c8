"""The exterior algebra of Rⁿ on arrays whose last axis lists components lexicographically."""

import itertools
import math

import numpy as np

from cochains._arrays import Array, HostArray, ops
from cochains._limits import MAX_COMPONENTS, refuse_above

from .rows import find_rows, parities


def component_count(n: int, k: int) -> int:
    """C(n, k), refused where no array should be that wide."""
    count = math.comb(n, k)
    if count > MAX_COMPONENTS:
        remedy = "A neural form with `rank=` never forms them."
        refuse_above(MAX_COMPONENTS, count, f"the components C({n}, {k}) of a form", remedy)
    return count


def multi_indices(n: int, k: int) -> HostArray:
    """All i₁ < … < i_k below n, lexicographically, with shape `(C(n, k), k)`."""
    count = component_count(n, k)
    flat = itertools.chain.from_iterable(itertools.combinations(range(n), k))
    return np.fromiter(flat, np.int64, count * k).reshape(count, k)


def index_positions(n: int, indices: HostArray) -> HostArray:
    """The component that each ascending multi-index, along the last axis, stands for."""
    k = indices.shape[-1]
    if k == 0:
        return np.zeros(indices.shape[:-1], np.int64)
    return find_rows(multi_indices(n, k), indices.reshape(-1, k)).reshape(indices.shape[:-1])


def _shuffles(p: int, q: int) -> HostArray:
    """The permutations of p + q slots that ascend on the first p and on the last q."""
    # Complements of lexicographic subsets come in reverse lexicographic order.
    return np.concatenate([multi_indices(p + q, p), multi_indices(p + q, q)[::-1]], axis=1)


def _shuffle_signs(p: int, q: int) -> HostArray:
    return parities(_shuffles(p, q))


def _factor_components(n: int, p: int, q: int, factor: int) -> HostArray:
    """For each component of a (p+q)-vector and each shuffle, the component of one factor."""
    terms = component_count(n, p + q) * math.comb(p + q, p)
    refuse_above(20 * MAX_COMPONENTS, terms, "terms in a wedge product", "Use lower degrees.")
    slots = _shuffles(p, q)[:, p:] if factor else _shuffles(p, q)[:, :p]
    return index_positions(n, multi_indices(n, p + q)[:, slots])


def wedge_components(left: Array, p: int, right: Array, q: int, n: int) -> Array:
    """The wedge of `(..., C(n, p))` and `(..., C(n, q))`; leading axes broadcast."""
    library = ops(left)
    terms = library.take(
        left, library.index_table(_factor_components, n, p, q, 0, like=left), axis=-1
    ) * library.take(right, library.index_table(_factor_components, n, p, q, 1, like=left), axis=-1)
    signs = library.table(_shuffle_signs, p, q, like=terms)
    return library.xp.sum(terms * library.xp.broadcast_to(signs, terms.shape), axis=-1)


def minors(vectors: Array) -> Array:
    """v₁ ∧ … ∧ v_k for `vectors` of shape `(k, ..., n)`: the k×k minors, `(..., C(n, k))`.

    They are expanded as polynomials, since `det` has wrong gradients at singular matrices.
    """
    k, n = vectors.shape[0], vectors.shape[-1]
    if k == 0:
        library = ops(vectors)
        one = library.table(np.ones, 1, like=vectors)
        return library.xp.broadcast_to(one, (*vectors.shape[1:-1], 1))
    blade = vectors[0, ...]
    for degree in range(1, k):
        blade = wedge_components(blade, degree, vectors[degree, ...], 1, n)
    return blade
