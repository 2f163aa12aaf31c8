"""Inner products of cochains: which one is meant, and its sparse matrices on the host."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import instance, integer, one_of
from cochains._complex.cell_complex import cells_of
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.host import known
from cochains._complex.mesh import Mesh
from cochains._elements.sampling import curving, weightings
from cochains._elements.simplex_group import maximal_groups
from cochains._elements.spaces import ElementSpace, checked_order
from cochains._geometry.stars import DUALS, require_dual_volumes, star_diagonal

METRICS = ("combinatorial", *DUALS, "whitney")
CochainMetric: TypeAlias = str | Sequence[Array | None]
"""One of `METRICS`; or for each degree a positive number for each cell, with None for ones."""


def hodge_star_matrix(mesh: Mesh, k: int, *, dual: str | None = None) -> scipy.sparse.csr_array:
    """The matrix of `hodge_star`: the `mass_matrix`, unless dual cells are named.

    Args:
        mesh: A mesh in any Rⁿ. If it is not pure, each maximal simplex counts in its own dimension.
        k: The degree.
        dual: For the diagonal matrix of |⋆σ| / |σ| over the k-simplices σ, where ⋆σ is the dual
            cell. `"barycentric"` cells are always positive. `"circumcentric"` cells are signed; on
            triangles they give the cotangent weights.

    Returns:
        A SciPy matrix `(n_k, n_k)` in float64.

    >>> rod = cc.Mesh([[0, 1], [1, 2]], [[0], [2], [6]])
    >>> cc.hodge_star_matrix(rod, 0, dual="barycentric").diagonal()
    array([1., 3., 2.])
    """
    if dual is None:
        return mass_matrix(mesh, k)
    require_straight(mesh, "dual cells")
    return diagonal(star_diagonal(*on_host(mesh), integer(k, "k"), dual))


def mass_matrix(mesh: Mesh, k: int, *, order: int = 1) -> scipy.sparse.csr_array:
    """M_στ = ∫ ⟨W_σ, W_τ⟩ for the Whitney k-forms W: sparse, symmetric and positive definite.

    Args:
        mesh: A mesh in any Rⁿ. If it is not pure, each maximal simplex counts in its own dimension.
        k: The degree.
        order: Above 1, the basis is that of an `ElementForm` of this order.

    Returns:
        A SciPy matrix `(n_k, n_k)` in float64, or with a row for each coefficient of such a form.

    >>> cc.mass_matrix(cc.Mesh([[0, 1]], [[0], [6]]), 0).toarray()
    array([[2., 1.],
           [1., 2.]])
    """
    complex, points = on_host(mesh)
    space = ElementSpace(complex, integer(k, "k"), checked_order(order, complex.dim))
    groups, host = maximal_groups(complex, points), mesh._moved(points, to_numpy)
    return space.mass_on(groups, weightings(host, None, groups, k, 2 * order + curving(mesh)))


def chosen_metric(space: Any, metric: CochainMetric | None) -> str | tuple[Array | None, ...]:
    """The name of a metric, or its checked numbers for each degree from 0 to the top."""
    if metric is None:
        return "whitney" if isinstance(space, Mesh) else "combinatorial"
    if isinstance(metric, tuple | list):
        counts = cells_of(space).counts
        if any(entry is not None for entry in metric[len(counts) :]):
            raise ValueError(
                f"Expected `metric` to have an entry for each of the {len(counts)} degrees, got "
                f"{len(metric)}. Pass (m0, m1, …), each an array or None."
            )
        entries = [*metric, *[None] * len(counts)]
        return tuple(_cell_numbers(entries[k], k, count) for k, count in enumerate(counts))
    if not isinstance(metric, str):
        raise TypeError(
            f"Expected the `metric` of cochains to be a name, or a tuple (m0, m1, …) with an array "
            f"or None for each degree; got {type(metric).__name__}."
        )
    if one_of(metric, "metric", METRICS) != "combinatorial" and not isinstance(space, Mesh):
        raise TypeError(f"Expected a Mesh, as the {metric} metric needs points; got none.")
    return metric


def _cell_numbers(given: Any, k: int, count: int) -> Array | None:
    if given is None:
        return None
    numbers = as_array(given, "the metric")
    if tuple(numbers.shape) != (count,):
        raise ValueError(
            f"Expected `metric` to hold {count} numbers in degree {k}, one for each cell, got "
            f"shape {tuple(numbers.shape)}."
        )
    if (host := known(numbers)) is not None:
        require_positive(host, k)
    return numbers


def require_positive(numbers: HostArray, k: int) -> None:
    """Raise unless these can be a metric in degree k. Symbols may be anything."""
    if numbers.dtype == object:
        numbers = np.array([1 if getattr(n, "free_symbols", 0) else complex(n) for n in numbers])
    is_wrong = ~((numbers.real > 0) & np.isfinite(numbers) & (numbers.imag == 0))
    if is_wrong.any():
        raise ValueError(
            f"Expected a positive, finite `metric`, got {np.real_if_close(numbers[is_wrong][0])} "
            f"for cell {is_wrong.argmax()} of dimension {k}."
        )


def inner_product(
    space: Any, k: int, metric: CochainMetric, *, definite: bool = True
) -> scipy.sparse.csr_array:
    """The Gram matrix of k-cochains, refused if it has to be `definite` and is not."""
    complex = cells_of(space)
    if not isinstance(metric, str) and 0 <= k < len(metric) and metric[k] is not None:
        return diagonal(to_numpy(metric[k]).astype(np.float64))
    if not isinstance(metric, str) or metric == "combinatorial" or k < 0:
        return diagonal(np.ones(complex.count(k) if k >= 0 else 0))
    if metric == "whitney":
        return mass_matrix(space, k)
    if definite and metric == "circumcentric":
        require_dual_volumes(*on_host(space), k, metric, positive=True)
    return hodge_star_matrix(space, k, dual=metric)


def diagonal(entries: HostArray) -> scipy.sparse.csr_array:
    index = np.arange(len(entries) + 1)
    return scipy.sparse.csr_array((entries, index[:-1].copy(), index), shape=(len(entries),) * 2)


def on_host(mesh: Mesh) -> tuple[SimplicialComplex, HostArray]:
    """The complex and the float64 points of a mesh, in NumPy."""
    points = to_numpy(instance(mesh, Mesh, "mesh").points)
    return mesh.complex._map_tables(to_numpy), ops(points).floating(points).astype(np.float64)
