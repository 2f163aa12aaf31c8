"""Hodge theory of cochains: ⋆, δ, the Laplacian, its low spectrum and the decomposition."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, common_ops, is_array, ops
from cochains._base.checks import instance, integer
from cochains._base.compiling import uncompiled
from cochains._base.constants import aligned, cast_like, has_symbols, is_exact
from cochains._complex.cell_complex import cells_of
from cochains._complex.cochain import (
    Chain,
    Cochain,
    SimplexValues,
    is_sparse,
    require_matching,
    scale_rows,
)
from cochains._complex.complex import require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.host import in_numpy, is_traced
from cochains._complex.incidence import spread_to_faces
from cochains._complex.integers import without_wrapping
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout, safe_sqrt
from cochains._elements.element_form import points_like
from cochains._elements.sampling import curving, weightings
from cochains._elements.simplex_group import maximal_groups
from cochains._elements.spaces import ElementSpace, zeros
from cochains._geometry.stars import DUALS, require_dual_volumes, star_diagonal, star_operands
from cochains._geometry.volumes import exact_points, quotient

from .grams import cochain_grams, settled
from .hodge_operator import HodgeOperator, known_complex, real_columns
from .metrics import CochainMetric, chosen_metric, diagonal, inner_product
from .reuse import sequence_of
from .system import Strategy

_NAME_ONE = 'Or name a diagonal one: metric="circumcentric" or metric="barycentric".'


class _Parts(NamedTuple):
    exact: Cochain
    coexact: Cochain
    harmonic: Cochain


class HodgeDecomposition(_Parts):
    """c = dα + δβ + h, in three mutually orthogonal cochains."""

    _setting: tuple[Any, Any, Any]

    @functools.cached_property
    def potentials(self) -> tuple[Cochain | None, Cochain]:
        """The smallest α and β, found when first asked for. In degree 0, α is None."""
        if not hasattr(self, "_setting"):
            raise AttributeError("Ask for `potentials` where `hodge_decomposition` was called.")
        rest, k = self.exact + self.coexact, self.exact.degree
        columns, restored = real_columns(rest.values)
        laplacian = _laplacian(k, columns, *self._setting)
        above = zeros(laplacian.sequence.size(k - 1), columns)
        loads = ops(columns).xp.concat([above, laplacian.mass(k, columns)], axis=0)
        alpha, u = laplacian.solve(loads)
        beta = Cochain(rest.complex, k + 1, restored(laplacian.space.d(u)))
        return Cochain(rest.complex, k - 1, restored(alpha)) if k else None, beta


def cochain_star(cochain: Cochain, mesh: Mesh | None, metric: CochainMetric | None) -> Chain:
    """⋆c = M c, the chain whose pairing with any cochain is the inner product with c."""
    space, k = _space_of(cochain, mesh), cochain.degree
    metric = chosen_metric(space, metric)
    if metric == "whitney":
        columns, restored = _whitney_columns(cochain, space)
        complex = in_numpy(space.complex)
        if k <= complex.dim:
            moved = space.with_points(points_like(space, columns))
            groups = maximal_groups(complex, moved.points)
            own = weightings(moved, None, groups, k, 2 + curving(moved))
            columns = ElementSpace(complex, k, 1).times_mass_on(groups, columns, own)
        return Chain._unchecked(cochain.complex, k, restored(columns))
    values, factors = _with_diagonal(cochain, space, metric)
    values = values if factors is None else scale_rows(values, factors)
    return Chain._unchecked(cochain.complex, k, values)


def inverse_star(
    chain: Chain, mesh: Mesh | None, metric: CochainMetric | None, *, definite: bool
) -> Cochain:
    """M⁻¹ a. Circumcentric cells may be negative unless the metric has to be `definite`."""
    space, k = _space_of(chain, mesh), chain.degree
    metric = chosen_metric(space, metric)
    if is_sparse(chain.values):
        raise TypeError("Expected dense values, got sparse ones. Convert them with `toarray`.")
    if metric == "whitney":
        if is_traced(space.complex):
            raise ValueError(
                "Expected a complex that is not being traced, as a mesh's default metric is "
                "inverted on the host. Leave the mesh outside `jit` and pass in the points, with "
                f"mesh.with_points(points). {_NAME_ONE}"
            )
        columns, restored = _whitney_columns(chain, space)
        if columns.shape[0]:
            columns = _inverse_mass(k, columns, space)
        return Cochain._unchecked(chain.complex, k, restored(columns))
    if metric == "circumcentric":
        points = star_operands(chain, space)[1]
        require_dual_volumes(space.complex, points, k, metric, positive=definite)
    values, factors = _with_diagonal(chain, space, metric)
    values = values if factors is None else scale_rows(values, quotient(1, factors))
    return Cochain._unchecked(chain.complex, k, values)


def _whitney_columns(given: SimplexValues, mesh: Mesh) -> tuple[Array, Callable[[Array], Array]]:
    if has_symbols(given.values) or has_symbols(mesh.points):
        raise TypeError(
            f"Expected numbers for a mesh's default metric, got symbols. "
            f"Substitute values. {_NAME_ONE}"
        )
    return real_columns(given.values)


def _with_diagonal(
    given: SimplexValues, space: Any, metric: CochainMetric
) -> tuple[Array, Array | None]:
    """The values and a diagonal metric's entries, in types that multiply. None stands for ones."""
    values, k = given.values, given.degree
    if metric in DUALS:
        require_straight(space, "dual cells")
        values, points = star_operands(given, space)
        return values, star_diagonal(space.complex, points, k, str(metric))
    if isinstance(metric, str) or k >= len(metric) or (factors := metric[k]) is None:
        return values, None
    if isinstance(values, np.ndarray) and not isinstance(factors, np.ndarray):
        values = cast_like(values, ops(factors).floating(factors))
    elif not isinstance(factors, np.ndarray):
        common_ops(values, factors, "the cochain and the metric")
    if isinstance(values, np.ndarray) and (is_exact(values) or is_exact(factors)):
        return values.astype(object), exact_points(factors)
    return ops(values).floating(values), ops(factors).floating(factors)


def cochain_inner(
    first: Cochain, second: Cochain, mesh: Mesh | None, metric: CochainMetric | None
) -> Array:
    """aᵀ M b for each member of a batch, with channels that broadcast."""
    require_matching(first, second)
    left, right = aligned(first.values, cochain_star(second, mesh, metric).values, 1, 0)
    if not (is_exact(right) or isinstance(left, np.ndarray)):
        common_ops(left, right, "both cochains")
    if not is_exact(right) and ops(right).is_floating(right):
        left = cast_like(left, ops(right).xp.abs(right[:0, ...]))
    return readout(first._with(without_wrapping(operator.mul, left, right)), "sum")


def cochain_norm(cochain: Cochain, mesh: Mesh | None, metric: CochainMetric | None) -> Array:
    """The root of the inner product with the conjugate."""
    values = instance(cochain, Cochain, "cochain").values
    xp, values = ops(values).xp, ops(values).floating(values)
    is_complex = xp.isdtype(values.dtype, "complex floating")
    parts = (xp.real(values), xp.imag(values)) if is_complex else (values,)
    return safe_sqrt(sum(cochain_inner(c, c, mesh, metric) for c in map(cochain._with, parts)))


def cochain_codifferential(
    cochain: Cochain, mesh: Mesh | None, metric: CochainMetric | None
) -> Cochain:
    """δ = M_{k-1}⁻¹ ∂ M_k."""
    complex, k = cochain.complex, cochain.degree
    flux = spread_to_faces(complex, k, cochain_star(cochain, mesh, metric).values)
    return inverse_star(Chain._unchecked(complex, k - 1, flux), mesh, metric, definite=True)


def laplacian_matrix(space: Any, k: int, metric: CochainMetric | None) -> scipy.sparse.csr_array:
    """Δ = M⁻¹(dᵀM d + M d M⁻¹ dᵀM), for a diagonal metric."""
    complex, metric = cells_of(space), chosen_metric(space, metric)
    if metric == "whitney":
        raise ValueError(
            "Expected a diagonal `metric`, as the Laplacian is dense in a mesh's default, whitney. "
            "Use that through `solve`, `hodge_eigenvectors` or `codifferential`, which never form "
            'the matrix. Or name "circumcentric", which gives the cotangent Laplacian, '
            '"barycentric", which does not converge, or "combinatorial".'
        )
    space = space if isinstance(space, Mesh) else complex
    mass, below = (inner_product(space, j, metric) for j in (integer(k, "k"), k - 1))
    above = inner_product(space, k + 1, metric, definite=complex.dim > 2)
    upper, coupling = complex.boundary(k + 1), mass @ complex.boundary(k).T
    weak = upper @ above @ upper.T + coupling @ diagonal(1 / below.diagonal()) @ coupling.T
    return scipy.sparse.csr_array(diagonal(1 / mass.diagonal()) @ weak)


@uncompiled
def hodge_eigenvectors(
    space: Any, k: int, count: int, *, metric: CochainMetric | None = None
) -> tuple[Array, Cochain]:
    """The lowest solutions of Δv = λv, with multiplicity. The first b_k are the harmonic ones.

    Args:
        space: A complex of either kind, or a mesh. A batch is taken as one disjoint union.
        k: The degree.
        count: How many to find.
        metric: As for `hodge_star`.

    Returns:
        The eigenvalues `(count,)`, ascending, and a cochain `(n_k, count)` whose channels are
        orthonormal in the metric. They are in the library of the mesh's points, with gradients.

    Examples:
        >>> cc.hodge_eigenvectors([[0, 1], [1, 2], [2, 0]], 1, 3)[0].round(9)
        array([0., 3., 3.])
    """
    complex, count = cells_of(space), integer(count, "count", 1)
    if count > complex.count(k):
        raise ValueError(
            f"Expected a count of at most {complex.count(k)}, the number of simplices of "
            f"dimension {k}, got {count}."
        )
    metric, like = chosen_metric(space, metric), np.zeros(0)
    for own in (*([space.points] if isinstance(space, Mesh) else []), *metric):
        if is_array(own) and not is_exact(own) and isinstance(like, np.ndarray):
            like = ops(own).floating(own)
    operator = _laplacian(k, like, space, metric, "absolute", is_reused=True)
    values, _, vectors = operator.eigenpairs(count, like)
    return values, Cochain._unchecked(complex, k, vectors)


@uncompiled
def hodge_decomposition(
    cochain: Cochain,
    mesh: Mesh | None = None,
    *,
    metric: CochainMetric | None = None,
    boundary: Any = "absolute",
) -> HodgeDecomposition:
    """Split c into the orthogonal parts `(exact, coexact, harmonic)`: c = dα + δβ + h.

    The parts have gradients in the values and the points. `parts.potentials` is (α, β).

    Args:
        cochain: Of any degree, with any channels.
        mesh: Where the metric comes from; without one it is combinatorial.
        metric: As for `hodge_star`.
        boundary: As for `solve`. Where it is relative, α and h vanish, so c's own values there
            belong to the coexact part.

    Examples:
        >>> flow = cc.Cochain([[0, 1], [1, 2], [2, 0]], 1, [1.0, 2.0, 6.0])
        >>> parts = cc.hodge_decomposition(flow)
        >>> parts.harmonic.values.round(9), cc.d(parts.potentials[0]).values.round(9)
        (array([3., 3., 3.]), array([-2., -1.,  3.]))
    """
    space, k = _space_of(instance(cochain, Cochain, "cochain"), mesh), cochain.degree
    setting = space, chosen_metric(space, metric), boundary
    columns, restored = real_columns(cochain.values)
    exact = closed = columns
    if columns.shape[0]:
        laplacian = _laplacian(k, columns, *setting)
        loads, sequence = laplacian.mass(k, columns), laplacian.sequence
        exact = laplacian.part("exact", k, loads) if k else zeros(columns.shape[0], columns)
        if sequence.size(k + 1) or len(sequence.free(k)) < sequence.size(k):
            closed = exact + laplacian.kernel(loads)
    parts = (cochain._with(restored(part)) for part in (exact, columns - closed, closed - exact))
    decomposition = HodgeDecomposition(*parts)
    decomposition._setting = setting
    return decomposition


def _laplacian(
    k: int, like: Array, space: Any, metric: Any, boundary: Any, is_reused: bool = False
) -> HodgeOperator:
    complex, points = known_complex(cells_of(space)), None
    if isinstance(metric, str) and metric != "combinatorial":
        is_plain = isinstance(space.points, np.ndarray)
        points = settled(space.points if is_plain else points_like(space, like))
    elements = ElementSpace(complex, k, 1)
    sequence = sequence_of(elements, space, boundary)
    grams = cochain_grams(elements, metric, space, points)
    return HodgeOperator(sequence, grams, points=points, strategy=Strategy(is_reused))


@uncompiled
def _inverse_mass(k: int, columns: Array, mesh: Mesh) -> Array:
    return _laplacian(k, columns, mesh, "whitney", "absolute").part("inverse_mass", k, columns)


def _space_of(given: SimplexValues, mesh: Mesh | None) -> Any:
    complex = given.complex
    if mesh is None:
        return complex
    require_same_complex(complex, cells_of(mesh))
    return mesh
