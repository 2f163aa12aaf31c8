"""Inner products of cochains, as sparse matrices on the host."""

from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, ops, to_numpy
from cochains._base.checks import instance, integer, one_of
from cochains._complex.cell_complex import cells_of
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._elements.simplex_group import maximal_patches
from cochains._elements.spaces import Space, checked_order
from cochains._geometry.stars import DUALS, require_dual_volumes, star_diagonal

METRICS = ("combinatorial", *DUALS, "whitney")


def hodge_star_matrix(mesh: Mesh, k: int, *, dual: str = "barycentric") -> scipy.sparse.csr_array:
    """The diagonal matrix of |⋆σ| / |σ| over the k-simplices σ, where ⋆σ is the dual cell.

    Args:
        mesh: A mesh in any Rⁿ. If it is not pure, each maximal simplex counts in its own dimension.
        k: The degree.
        dual: `"barycentric"` cells are always positive. `"circumcentric"` cells are signed; on
            triangles they give the cotangent weights.

    Returns:
        A SciPy matrix `(n_k, n_k)` in float64.

    >>> cc.hodge_star_matrix(cc.Mesh([[0, 1], [1, 2]], [[0], [2], [6]]), 0).diagonal()
    array([1., 3., 2.])
    """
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
    space = Space(complex, integer(k, "k"), checked_order(order, complex.dim))
    return space.mass_on(maximal_patches(complex, points), [])


def chosen_metric(space: Any, metric: str | None) -> str:
    """The metric that was asked for, or the default for a mesh or a bare complex."""
    if metric is None:
        return "barycentric" if isinstance(space, Mesh) else "combinatorial"
    if one_of(metric, "metric", METRICS) != "combinatorial" and not isinstance(space, Mesh):
        raise TypeError(f"Expected a Mesh, as the {metric} metric needs points; got none.")
    return metric


def inner_product(
    space: Any, k: int, metric: str, *, definite: bool = True
) -> scipy.sparse.csr_array:
    """The Gram matrix of k-cochains, refused if it has to be `definite` and is not."""
    complex = cells_of(space)
    if metric == "combinatorial" or k < 0:
        return diagonal(np.ones(complex.count(k) if k >= 0 else 0))
    if metric == "whitney":
        return mass_matrix(space, k)
    if definite and metric == "circumcentric":
        require_dual_volumes(*on_host(space), k, metric, positive=True)
    return hodge_star_matrix(space, k, dual=metric)


def diagonal(entries: HostArray) -> scipy.sparse.csr_array:
    index = np.arange(len(entries) + 1)
    return scipy.sparse.csr_array((entries, index[:-1], index), shape=(len(entries),) * 2)


def on_host(mesh: Mesh) -> tuple[SimplicialComplex, HostArray]:
    """The complex and the float64 points of a mesh, in NumPy."""
    points = to_numpy(instance(mesh, Mesh, "mesh").points)
    return mesh.complex._map_tables(to_numpy), ops(points).floating(points).astype(np.float64)
