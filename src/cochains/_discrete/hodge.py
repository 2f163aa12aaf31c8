"""The codifferential, the Hodge Laplacian, its low spectrum and the Hodge decomposition."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.mesh import Mesh, complex_of

from .elimination import independent_rows
from .incidence import scale_rows, spread_to_faces
from .metrics import chosen_metric, diagonal, inner_product
from .solvers import factorised, lowest_eigenpairs
from .stars import require_dual_volumes, star_diagonal, star_operands
from .topology import spanning_simplices


class HodgeDecomposition(NamedTuple):
    """c = dα + δβ + h, in three mutually orthogonal cochains."""

    exact: Cochain
    coexact: Cochain
    harmonic: Cochain


def codifferential(
    cochain: Cochain, mesh: Mesh | None = None, *, metric: str | None = None
) -> Cochain:
    """δ = M_{k-1}⁻¹ ∂ M_k, the adjoint of `d`: ⟨da, b⟩ = ⟨a, δb⟩. On 1-cochains it is -div.

    With a diagonal metric this is differentiable, and exact on exact values.

    Args:
        cochain: Of degree k ≥ 1.
        mesh: Where the metric comes from; without one it is combinatorial.
        metric: As for `hodge_laplacian`, or `"whitney"`, which solves a system on the host.
    """
    space = _space_of(cochain, mesh)
    complex, k, metric = cochain.complex, cochain.degree, chosen_metric(space, metric)
    if k == 0:
        raise ValueError("Expected a cochain of degree at least 1, got 0, on which δ vanishes.")
    if metric == "combinatorial":
        values = spread_to_faces(complex, k, cochain.values)
    elif metric == "whitney":
        weighted = inner_product(space, k, metric) @ _columns(cochain, space)
        solve = factorised(inner_product(space, k - 1, metric))
        values = _like(solve(complex.boundary(k) @ weighted), cochain.values)
    else:
        values, points = star_operands(cochain, space)
        require_dual_volumes(complex, points, k - 1, metric, positive=True)
        flux = spread_to_faces(
            complex, k, scale_rows(values, star_diagonal(complex, points, k, metric))
        )
        values = scale_rows(flux, 1 / star_diagonal(complex, points, k - 1, metric))
    return Cochain._unchecked(complex, k - 1, values)


def hodge_laplacian(space: Any, k: int, *, metric: str | None = None) -> scipy.sparse.csr_array:
    """Δ = δd + dδ on k-cochains, as a sparse `(n_k, n_k)` matrix with no negative eigenvalue.

    It is self-adjoint in the metric, so symmetric as a matrix only in the combinatorial one.

    Args:
        space: A complex or a mesh.
        k: The degree.
        metric: `"combinatorial"` makes the simplices orthonormal, and is the default for a
            complex. `"barycentric"`, the default for a mesh, and `"circumcentric"` use
            `hodge_star_matrix`. The barycentric one is always defined, but on skewed simplices
            does not converge to the smooth Laplacian.
    """
    metric = chosen_metric(space, metric)
    if metric == "whitney":
        raise ValueError(
            "Expected a diagonal metric, got whitney, whose Laplacian is dense. Use it through "
            "`hodge_eigenvectors` or `codifferential`, which never form the matrix."
        )
    mass, stiffness, coupling, below = _weak_laplacian(space, integer(k, "k"), metric)
    weak = stiffness + coupling @ diagonal(1 / below.diagonal()) @ coupling.T
    return scipy.sparse.csr_array(diagonal(1 / mass.diagonal()) @ weak)


def hodge_eigenvectors(
    space: Any, k: int, count: int, *, metric: str | None = None
) -> tuple[Array, Cochain]:
    """The lowest solutions of Δv = λv, with multiplicity. The first b_k are the harmonic ones.

    Args:
        space: A complex or a mesh. A batch is taken as one disjoint union.
        k: The degree.
        count: How many to find.
        metric: As for `hodge_laplacian`, or `"whitney"`. Choose that to approximate a smooth
            spectrum: unlike the default, it converges on any sequence of well-shaped meshes.

    Returns:
        The eigenvalues `(count,)`, ascending, and a cochain `(n_k, count)` whose channels are
        orthonormal in the metric. They are in the library of the mesh's points, with no gradient.
    """
    complex, metric = complex_of(space), chosen_metric(space, metric)
    if integer(count, "count", 1) > complex.count(k):
        raise ValueError(
            f"Expected a count of at most {complex.count(k)}, the number of simplices of "
            f"dimension {k}, got {count}."
        )
    values, vectors = lowest_eigenpairs(*_weak_laplacian(space, k, metric), count)
    if isinstance(space, Mesh):
        library = ops(space.points)
        like = library.floating(space.points) if space.points.dtype != object else values
        values, vectors = library.cast(values, like), library.cast(vectors, like)
    return values, Cochain._unchecked(complex, k, vectors)


def hodge_decomposition(
    cochain: Cochain, mesh: Mesh | None = None, *, metric: str | None = None
) -> HodgeDecomposition:
    """Split c into the orthogonal parts `(exact, coexact, harmonic)`: c = dα + δβ + h.

    The projections are direct sparse solves in float64, on the host and with no gradient. They
    use bases found in integer arithmetic, so no tolerance decides what counts as harmonic.

    Args:
        cochain: Of any degree, with any channels.
        mesh: Where the metric comes from; without one it is combinatorial.
        metric: As for `hodge_eigenvectors`.
    """
    space = _space_of(cochain, mesh)
    complex, k = cochain.complex, cochain.degree
    columns = _columns(cochain, space)
    mass = inner_product(space, k, chosen_metric(space, metric))
    exact, coexact = np.zeros_like(columns), np.zeros_like(columns)
    spanning = [np.zeros(0, np.int64)] * 2 + spanning_simplices(complex, k + 1)
    if k and len(columns):
        faces = np.delete(np.arange(complex.count(k - 1)), spanning[k])
        faces = faces[independent_rows(complex.boundary(k)[faces][:, spanning[k + 1]])]
        basis = complex.boundary(k)[faces].T
        solve = factorised(basis.T @ mass @ basis)
        exact = _project(lambda rest: basis @ solve(basis.T @ (mass @ rest)), columns)
    if len(spanning[k + 2]):
        coexact = _project(_coexact(mass, complex.boundary(k + 1)[:, spanning[k + 2]]), columns)
    parts = (_like(part, cochain.values) for part in (exact, coexact, columns - exact - coexact))
    return HodgeDecomposition(*(Cochain._unchecked(complex, k, part) for part in parts))


def _coexact(mass: Any, cycles: Any) -> Callable[[HostArray], HostArray]:
    """The projection onto the span of M⁻¹·cycles: the least cochain with the same circulations."""
    size = mass.shape[0]
    if mass.nnz == size:
        basis = diagonal(1 / mass.diagonal()) @ cycles
        solve = factorised(cycles.T @ basis)
        return lambda rest: basis @ solve(cycles.T @ rest)
    blocks = [[mass / mass.diagonal().mean(), cycles], [cycles.T, None]]
    solve = factorised(scipy.sparse.block_array(blocks), pivoting=True)
    return lambda rest: solve(np.concatenate([np.zeros_like(rest), cycles.T @ rest]))[:size]


def _project(projection: Callable[[HostArray], HostArray], columns: HostArray) -> HostArray:
    """A second pass over the remainder wins back the digits that the normal equations lose."""
    first = projection(columns)
    return first + projection(columns - first)


def _weak_laplacian(space: Any, k: int, metric: str) -> tuple[Any, Any, Any, Any]:
    """M, S, B and N such that MΔ = S + B N⁻¹ Bᵀ."""
    complex = complex_of(space)
    mass, below = inner_product(space, k, metric), inner_product(space, k - 1, metric)
    # On a surface, negative cotangent weights still add up to a Dirichlet energy.
    above = inner_product(space, k + 1, metric, definite=complex.dim > 2)
    upper = complex.boundary(k + 1)
    return mass, upper @ above @ upper.T, mass @ complex.boundary(k).T, below


def _space_of(cochain: Cochain, mesh: Mesh | None) -> Any:
    complex = instance(cochain, Cochain, "cochain").complex
    if mesh is None:
        return complex
    require_same_complex(complex, complex_of(mesh))
    return mesh


def _columns(cochain: Cochain, space: Any) -> HostArray:
    """The values as a float64 matrix on the host; a complex channel takes two columns."""
    for array in (cochain.values, *([space.points] if isinstance(space, Mesh) else [])):
        if ops(array).tracks_gradient(array) or not ops(array).is_concrete(array):
            raise ValueError(
                "Expected values and points that need no gradient and are not being traced, as "
                "SciPy solves this on the host. Detach them, or call this outside the transform."
            )
    host = to_numpy(cochain.values)
    host = ops(host).floating(host).reshape(len(host), math.prod(host.shape[1:]))
    if not np.isfinite(host).all():
        raise ValueError(
            "Expected finite values, got NaN or infinity in row "
            f"{np.isfinite(host).all(axis=1).argmin()}, which would spread to all. Replace it."
        )
    return np.ascontiguousarray(host, complex if host.dtype.kind == "c" else float).view(float)


def _like(columns: HostArray, values: Array) -> Array:
    """Undo `_columns`, for a result with the channels, library and precision of `values`."""
    library = ops(values)
    like = library.floating(values[:0, ...])
    if library.xp.isdtype(like.dtype, "complex floating"):
        columns = np.ascontiguousarray(columns).view(complex)
    return library.cast(columns.reshape(len(columns), *values.shape[1:]), like)
