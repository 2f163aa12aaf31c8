"""Hodge theory of cochains: δ, the Laplacian, its low spectrum and the decomposition."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance, integer
from cochains._base.constants import is_exact
from cochains._complex.cell_complex import cells_of
from cochains._complex.cochain import Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.incidence import scale_rows, spread_to_faces
from cochains._complex.mesh import Mesh, complex_of
from cochains._elements.element_form import points_like
from cochains._elements.spaces import Space, zeros
from cochains._geometry.stars import require_dual_volumes, star_diagonal, star_operands
from cochains._topology.subcomplexes import unconstrained_cells

from .laplacian import Laplacian, known_complex, real_columns
from .metrics import chosen_metric, diagonal, inner_product


class _Parts(NamedTuple):
    exact: Cochain
    coexact: Cochain
    harmonic: Cochain


class HodgeDecomposition(_Parts):
    """c = dα + δβ + h, in three mutually orthogonal cochains."""

    _setting: tuple[Any, str, Any]

    @functools.cached_property
    def potentials(self) -> tuple[Cochain | None, Cochain]:
        """The smallest α and β, found when first asked for. In degree 0, α is None."""
        if not hasattr(self, "_setting"):
            raise AttributeError("Ask for `potentials` where `hodge_decomposition` was called.")
        rest, k = self.exact + self.coexact, self.exact.degree
        columns, restored = real_columns(rest.values)
        laplacian = _laplacian(k, columns, *self._setting)
        alpha, u = laplacian.solve(laplacian.mass(k, columns))
        beta = Cochain(rest.complex, k + 1, restored(laplacian.space.d(u)))
        return Cochain(rest.complex, k - 1, restored(alpha)) if k else None, beta


def cochain_codifferential(cochain: Cochain, mesh: Mesh | None, metric: str | None) -> Cochain:
    """δ = M_{k-1}⁻¹ ∂ M_k."""
    space = _space_of(cochain, mesh)
    complex, k, metric = cochain.complex, cochain.degree, chosen_metric(space, metric)
    if metric == "combinatorial":
        values = spread_to_faces(complex, k, cochain.values)
    elif metric == "whitney":
        columns, restored = real_columns(cochain.values)
        laplacian = _laplacian(k, columns, space, metric, "absolute")
        flux = spread_to_faces(complex, k, laplacian.mass(k, columns))
        values = restored(laplacian.part("inverse_mass", k - 1, flux))
    else:
        values, points = star_operands(cochain, space)
        require_dual_volumes(complex, points, k - 1, metric, positive=True)
        flux = spread_to_faces(
            complex, k, scale_rows(values, star_diagonal(complex, points, k, metric))
        )
        values = scale_rows(flux, 1 / star_diagonal(complex, points, k - 1, metric))
    return Cochain._unchecked(complex, k - 1, values)


def laplacian_matrix(space: Any, k: int, metric: str | None) -> scipy.sparse.csr_array:
    """Δ = M⁻¹(dᵀM d + M d M⁻¹ dᵀM), for a diagonal metric."""
    complex, metric = cells_of(space), chosen_metric(space, metric)
    if metric == "whitney":
        raise ValueError(
            "Expected a diagonal metric, got whitney, whose Laplacian is dense. Use it through "
            "`solve`, `eigenforms` or `codifferential`, which never form the matrix."
        )
    space = space if isinstance(space, Mesh) else complex
    mass, below = (inner_product(space, j, metric) for j in (integer(k, "k"), k - 1))
    above = inner_product(space, k + 1, metric, definite=complex.dim > 2)
    upper, coupling = complex.boundary(k + 1), mass @ complex.boundary(k).T
    weak = upper @ above @ upper.T + coupling @ diagonal(1 / below.diagonal()) @ coupling.T
    return scipy.sparse.csr_array(diagonal(1 / mass.diagonal()) @ weak)


def hodge_eigenvectors(
    space: Any, k: int, count: int, *, metric: str | None = None
) -> tuple[Array, Cochain]:
    """The lowest solutions of Δv = λv, with multiplicity. The first b_k are the harmonic ones.

    Args:
        space: A complex or a mesh. A batch is taken as one disjoint union.
        k: The degree.
        count: How many to find.
        metric: As for `hodge_laplacian`, or `"whitney"`. Choose that, or `eigenforms`, to
            approximate a smooth spectrum. A mesh's default does not converge, and warns.

    Returns:
        The eigenvalues `(count,)`, ascending, and a cochain `(n_k, count)` whose channels are
        orthonormal in the metric. They are in the library of the mesh's points, with gradients.

    Examples:
        >>> cc.hodge_eigenvectors([[0, 1], [1, 2], [2, 0]], 1, 3)[0].round(9)
        array([0., 3., 3.])
    """
    complex, count = complex_of(space), integer(count, "count", 1)
    if count > complex.count(k):
        raise ValueError(
            f"Expected a count of at most {complex.count(k)}, the number of simplices of "
            f"dimension {k}, got {count}."
        )
    like = np.zeros(0)
    if isinstance(space, Mesh):
        like = like if is_exact(space.points) else ops(space.points).floating(space.points)
        if metric is None:
            warnings.warn(
                "The default metric of a mesh is barycentric, whose eigenvalues do not converge "
                'under refinement. Pass metric="whitney", or metric="barycentric" to keep it.',
                stacklevel=2,
            )
    setting = space if isinstance(space, Mesh) else complex, chosen_metric(space, metric)
    values, vectors = _laplacian(k, like, *setting, "absolute", is_reused=True).eigenpairs(count)
    return values, Cochain._unchecked(complex, k, vectors)


def hodge_decomposition(
    cochain: Cochain,
    mesh: Mesh | None = None,
    *,
    metric: str | None = None,
    boundary: Any = "absolute",
) -> HodgeDecomposition:
    """Split c into the orthogonal parts `(exact, coexact, harmonic)`: c = dα + δβ + h.

    The parts have gradients in the values and the points. `parts.potentials` is (α, β).

    Args:
        cochain: Of any degree, with any channels.
        mesh: Where the metric comes from; without one it is combinatorial.
        metric: As for `hodge_eigenvectors`.
        boundary: As for `solve`. Where it is relative, α and h vanish, so c's own values there
            belong to the coexact part.

    Examples:
        >>> flow = cc.Cochain([[0, 1], [1, 2], [2, 0]], 1, [1.0, 2.0, 6.0])
        >>> parts = cc.hodge_decomposition(flow)
        >>> parts.harmonic.values.round(9), cc.d(parts.potentials[0]).values.round(9)
        (array([3., 3., 3.]), array([-2., -1.,  3.]))
    """
    space, k = _space_of(cochain, mesh), cochain.degree
    setting = space, chosen_metric(space, metric), boundary
    columns, restored = real_columns(cochain.values)
    exact = closed = columns
    if columns.shape[0]:
        laplacian = _laplacian(k, columns, *setting)
        loads, sequence = laplacian.mass(k, columns), laplacian.sequence
        exact = laplacian.part("exact", k, loads) if k else zeros(columns.shape[0], columns)
        if sequence.size(k + 1) or len(sequence.free(k)) < sequence.size(k):
            closed = exact + laplacian.harmonic(loads)
    parts = (cochain._with(restored(part)) for part in (exact, columns - closed, closed - exact))
    decomposition = HodgeDecomposition(*parts)
    decomposition._setting = setting
    return decomposition


def _laplacian(
    k: int, like: Array, space: Any, metric: str, boundary: Any, is_reused: bool = False
) -> Laplacian:
    complex, points = known_complex(complex_of(space)), None
    if isinstance(space, Mesh) and metric != "combinatorial":
        points = ops(space.points).floating(space.points)
        points = points if isinstance(points, np.ndarray) else points_like(space, like)
    outside = unconstrained_cells(complex, space, boundary)
    return Laplacian(Space(complex, k, 1), metric, points, like, outside, is_reused=is_reused)


def _space_of(cochain: Cochain, mesh: Mesh | None) -> Any:
    complex = instance(cochain, Cochain, "cochain").complex
    if mesh is None:
        return complex
    require_same_complex(complex, complex_of(mesh))
    return mesh
