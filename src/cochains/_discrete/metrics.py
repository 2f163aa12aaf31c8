"""Inner products of cochains, as sparse matrices on the host."""

import itertools
import math
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, ops, to_numpy
from cochains._base.checks import instance, integer, one_of
from cochains._base.limits import MAX_CLOSURE_ENTRIES, refuse_above
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh, complex_of

from .geometry import ascending_corners, barycentric_gradients, require_nondegenerate, volumes
from .incidence import face, is_maximal
from .stars import DUALS, require_dual_volumes, star_diagonal

METRICS = ("combinatorial", *DUALS, "whitney")


def hodge_star_matrix(mesh: Mesh, k: int, *, dual: str = "barycentric") -> scipy.sparse.csr_array:
    """The diagonal matrix of |⋆σ| / |σ| over the k-simplices σ, where ⋆σ is the dual cell.

    Args:
        mesh: A mesh in any Rⁿ. If it is not pure, each maximal simplex counts in its own dimension.
        k: The degree.
        dual: `"barycentric"` cells are always positive. `"circumcentric"` cells are signed; on
            triangles they give the cotangent weights.
    """
    return diagonal(star_diagonal(*on_host(mesh), integer(k, "k"), dual))


def mass_matrix(mesh: Mesh, k: int) -> scipy.sparse.csr_array:
    """M_στ = ∫ ⟨W_σ, W_τ⟩ for the Whitney k-forms W: sparse, symmetric and positive definite.

    If the mesh is not pure, each maximal simplex is integrated over in its own dimension.
    """
    complex, points = on_host(mesh)
    size = complex.count(integer(k, "k"))
    total = diagonal(np.zeros(size))
    for top in range(k, complex.dim + 1):
        cells = np.flatnonzero(is_maximal(complex, top))
        if not len(cells):
            continue
        entries = len(cells) * (math.comb(top + 1, k + 1) + math.comb(top + 1, k)) ** 2
        refuse_above(MAX_CLOSURE_ENTRIES, entries, "entries to assemble", "Use a diagonal star.")
        require_nondegenerate(complex, points, top)
        slots = list(itertools.combinations(range(top + 1), k + 1))
        faces = np.array([face(complex, top, subset) for subset in slots])[..., cells]
        positions, signs = faces[:, 0], faces[:, 1]
        corners = [corner[cells] for corner in ascending_corners(complex, points, top)]
        local = _local_masses(corners, slots) * signs[:, None] * signs[None, :]
        rows, columns = np.broadcast_arrays(positions[:, None], positions[None, :])
        total = total + scipy.sparse.csr_array(
            (local.ravel(), (rows.ravel(), columns.ravel())), shape=total.shape
        )
    return scipy.sparse.csr_array((total + total.T) / 2)


def _local_masses(corners: list[HostArray], slots: list[tuple[int, ...]]) -> HostArray:
    """Shape (faces, faces, cells), from W_σ = k! Σ_i (-1)ⁱ λ_i dλ_{σ without i}."""
    top, k = len(corners) - 1, len(slots[0]) - 1
    gradients = np.stack(barycentric_gradients(corners), axis=1)
    gram = gradients @ gradients.swapaxes(1, 2)
    blades = list(itertools.combinations(range(top + 1), k))
    index = np.array(blades, np.int64).reshape(len(blades), k)
    products = np.linalg.det(gram[:, index[:, None, :, None], index[None, :, None, :]])
    terms = np.zeros((len(slots), top + 1, len(blades)))
    for number, subset in enumerate(slots):
        for i, slot in enumerate(subset):
            terms[number, slot, blades.index(subset[:i] + subset[i + 1 :])] = (-1) ** i
    # The mean of λ_i λ_j over a simplex.
    moments = (1 + np.eye(top + 1)) / ((top + 1) * (top + 2))
    means = np.einsum("sia,ij,tjb,cab->stc", terms, moments, terms, products, optimize=True)
    return np.asarray(math.factorial(k) ** 2 * means * volumes(corners))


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
    complex = complex_of(space)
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
