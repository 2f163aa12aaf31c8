"""The exterior algebra of Rⁿ on arrays whose last axis lists components lexicographically."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import move_axis
from cochains._base.limits import MAX_COMPONENTS, refuse_above
from cochains._complex.rows import find_rows, parities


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
    if indices.size == 0:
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
    return library.xp.sum(_signed(terms, _shuffle_signs, p, q), axis=-1)


def _one() -> HostArray:
    return np.ones(1, np.int64)


def minors(vectors: Array) -> Array:
    """v₁ ∧ … ∧ v_k for `vectors` of shape `(k, ..., n)`: the k×k minors, `(..., C(n, k))`.

    They are expanded as polynomials, since `det` has wrong gradients at singular matrices.
    """
    k, n = vectors.shape[0], vectors.shape[-1]
    if k == 0:
        library = ops(vectors)
        one = library.table(_one, like=vectors)
        return library.xp.broadcast_to(one, (*vectors.shape[1:-1], 1))
    blade = vectors[0, ...]
    for degree in range(1, k):
        blade = wedge_components(blade, degree, vectors[degree, ...], 1, n)
    return blade


def index_columns(n: int, k: int) -> HostArray:
    return multi_indices(n, k).T.copy()


def pulled_components(components: Array, jacobian: Array, degree: int) -> Array:
    """Components `(..., *channels, C(n, k))` through the minors of a Jacobian `(..., n, m)`."""
    library = ops(jacobian)
    xp, leading, m = library.xp, tuple(jacobian.shape[:-2]), jacobian.shape[-1]
    axes = library.index_table(index_columns, m, degree, like=jacobian)
    blades = minors(library.take(move_axis(jacobian, -1, 0), axes))
    channels = tuple(components.shape[len(leading) : -1])
    flat = xp.reshape(components, (*leading, math.prod(channels), components.shape[-1]))
    pulled = library.matmul(flat, library.cast(move_axis(blades, 0, -1), flat))
    return xp.reshape(pulled, (*leading, *channels, blades.shape[0]))


def _derivative_terms(n: int, k: int) -> HostArray:
    """Where each term of dω lies among the n · C(n, k) partial derivatives."""
    axes, components = _factor_components(n, 1, k, 0), _factor_components(n, 1, k, 1)
    return np.asarray(axes * math.comb(n, k) + components)


def derivative_components(partials: Array, k: int, n: int) -> Array:
    """Σ_j dx_j ∧ ∂_j ω, from partial derivatives of shape `(..., n, C(n, k))`."""
    if k == 0:
        return partials[..., 0]
    library = ops(partials)
    flat = library.xp.reshape(partials, (*partials.shape[:-2], n * partials.shape[-1]))
    terms = library.take(flat, library.index_table(_derivative_terms, n, k, like=flat), axis=-1)
    return library.xp.sum(_signed(terms, _shuffle_signs, 1, k), axis=-1)


def _free_axes(n: int, k: int) -> HostArray:
    """The axes that each multi-index of length k leaves out."""
    return multi_indices(n, n - k)[::-1].copy() if k <= n else np.zeros((0, 0), np.int64)


def _prefixed(n: int, k: int) -> HostArray:
    """The indices (j, i₁, …, i_k), for each multi-index and each axis j that it leaves out."""
    free = _free_axes(n, k)[..., None]
    refuse_above(20 * MAX_COMPONENTS, free.size, "terms in a contraction", "Use lower degrees.")
    rest = np.broadcast_to(multi_indices(n, k)[:, None, :], (*free.shape[:2], k))
    return np.concatenate([free, rest], axis=-1)


def _prefixed_positions(n: int, k: int) -> HostArray:
    return index_positions(n, np.sort(_prefixed(n, k), axis=-1))


def _prefixed_signs(n: int, k: int) -> HostArray:
    indices = _prefixed(n, k)
    return np.where((indices < indices[..., :1]).sum(axis=-1) % 2, -1, 1)


def interior_components(vectors: Array, components: Array, k: int, n: int) -> Array:
    """ω(v, ·, …, ·) for vectors `(..., n)` and components `(..., C(n, k))`, with k ≥ 1."""
    library = ops(components)
    axes = library.index_table(_free_axes, n, k - 1, like=components)
    positions = library.index_table(_prefixed_positions, n, k - 1, like=components)
    terms = library.take(vectors, axes, axis=-1) * library.take(components, positions, axis=-1)
    return library.xp.sum(_signed(terms, _prefixed_signs, n, k - 1), axis=-1)


def _star_signs(n: int, k: int) -> HostArray:
    """The sign of the permutation (I, complement of I), which has Σ (i_j − j) inversions."""
    return np.where((multi_indices(n, k) - np.arange(k)).sum(axis=1) % 2, -1, 1)


def star_components(components: Array, k: int, n: int) -> Array:
    """The Euclidean Hodge star, for which dx_I ∧ ⋆dx_I = dx₁ ∧ … ∧ dx_n."""
    return ops(components).xp.flip(_signed(components, _star_signs, n, k), axis=-1)


def _signed(terms: Array, build: Callable[..., HostArray], *arguments: int) -> Array:
    library = ops(terms)
    signs = library.table(build, *arguments, like=terms)
    return terms * library.xp.reshape(signs, (*[1] * (terms.ndim - signs.ndim), *signs.shape))
