"""The verbs that need a metric, for forms and for cochains."""

from typing import cast, overload

from scipy.sparse import csr_array

from cochains._base.arrays import Array
from cochains._base.checks import integer, one_of
from cochains._complex.cell_complex import CellComplex
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.mesh import ComplexLike, Mesh
from cochains._elements.element_form import ElementForm
from cochains._forms.form import Form, FormLike, as_form, derivative
from cochains._forms.metric import Metric, dot, form_codifferential, inner_product, star
from cochains._geometry.stars import DUALS
from cochains._hodge.hodge import (
    cochain_codifferential,
    cochain_inner,
    cochain_star,
    inverse_star,
    laplacian_matrix,
)
from cochains._hodge.metrics import CochainMetric

from .fields import VectorField, checked_metric, flat


@overload
def hodge_star(
    form: Cochain, mesh: Mesh | None = ..., *, dual: str = ..., metric: CochainMetric | None = ...
) -> Chain: ...
@overload
def hodge_star(
    form: Chain, mesh: Mesh | None = ..., *, dual: str = ..., metric: CochainMetric | None = ...
) -> Cochain: ...
@overload
def hodge_star(form: FormLike, *, metric: Metric | None = ...) -> Form: ...
def hodge_star(
    form: FormLike | Cochain | Chain,
    mesh: Mesh | None = None,
    *,
    dual: str | None = None,
    metric: Metric | CochainMetric | None = None,
) -> Form | Cochain | Chain:
    """The Hodge star, defined by α ∧ ⋆β = ⟨α, β⟩ vol, or for cochains by `pair(a, ⋆b)` = ⟨a, b⟩.

    ⋆⋆ = (−1)^(k(n−k)) sign(det g), where for cochains n is the dimension of the complex.

    Args:
        form: A k-form on Rⁿ, giving an (n − k)-form; a k-cochain, giving its values on the dual
            cells as a k-`Chain`; or such a chain, giving a k-cochain again.
        mesh: Where a cochain's metric comes from.
        dual: The dual cells of a diagonal star. It means the same as `metric` with their name.
        metric: For a form, a `Metric`; Euclidean by default. For cochains on a mesh the default is
            `"whitney"`, the L² product of their Whitney forms, which converges under refinement.
            Without a mesh it is `"combinatorial"`, in which the cells are orthonormal.
            `"barycentric"` and `"circumcentric"` are the diagonal ones of `hodge_star_matrix`.
            A tuple `(m0, m1, …)` gives a positive number for each cell, with None for ones.

    Examples:
        >>> dx, dy = (cc.PolynomialForm([[0, 0]], [row], degree=1) for row in ([1, 0], [0, 1]))
        >>> cc.hodge_star(dx) == dy, cc.hodge_star(dx, metric=cc.Metric([[1, 0], [0, 4]])) == 2 * dy
        (True, True)
    """
    if isinstance(form, (Cochain, Chain)):
        if dual is not None and metric is not None:
            raise ValueError("Expected `dual` or `metric`, got both. Keep `metric`.")
        metric = _of_cochains(metric) if dual is None else one_of(dual, "dual", DUALS)
        if isinstance(form, Cochain):
            return cochain_star(form, mesh, metric)
        found, k = inverse_star(form, mesh, metric, definite=False), form.degree
        return -found if k * (form.complex.dim - k) % 2 else found
    if mesh is not None or dual is not None:
        raise ValueError(
            "Expected `mesh` and `dual` only with a cochain. A form takes `metric=` alone."
        )
    return star(as_form(form), checked_metric(metric))


@overload
def codifferential(
    cochain: Cochain, mesh: Mesh | None = ..., *, metric: CochainMetric | None = ...
) -> Cochain: ...
@overload
def codifferential(cochain: FormLike, *, metric: Metric | None = ...) -> Form: ...
def codifferential(
    cochain: FormLike | Cochain,
    mesh: Mesh | None = None,
    *,
    metric: Metric | CochainMetric | None = None,
) -> Form | Cochain:
    """δ, the adjoint of `d`: ⟨da, b⟩ = ⟨a, δb⟩. In degree 1 it is −div.

    For a form it is (−1)^k ⋆⁻¹ d ⋆, and for a cochain M_{k-1}⁻¹ ∂ M_k, which is differentiable,
    and with a diagonal metric exact on exact values. Of a solution or an eigenform it is the weak
    one that was found with it.

    Args:
        cochain: A cochain or a form, of degree k ≥ 1.
        mesh: Where a cochain's metric comes from; without one it is combinatorial.
        metric: As for `hodge_star`. A mesh's default solves a system on the host.

    Examples:
        >>> cc.codifferential(cc.PolynomialForm([[1]], [[1]], degree=1)) == -1  # of x dx
        True
    """
    operand = cochain if isinstance(cochain, Cochain) else as_form(cochain)
    if operand.degree == 0:
        raise ValueError("Expected a degree of at least 1, got 0, on which δ vanishes.")
    if isinstance(operand, Cochain):
        return cochain_codifferential(operand, mesh, _of_cochains(metric))
    if mesh is not None:
        raise ValueError("Expected `mesh` only with a cochain. A form takes `metric=`.")
    metric = checked_metric(metric)
    weak = operand._codifferential(metric) if isinstance(operand, ElementForm) else None
    return weak or form_codifferential(operand, metric)


@overload
def hodge_laplacian(space: FormLike, *, metric: Metric | None = ...) -> Form: ...
@overload
def hodge_laplacian(
    space: ComplexLike | CellComplex, k: int, *, metric: CochainMetric | None = ...
) -> csr_array: ...
def hodge_laplacian(
    space: FormLike | ComplexLike | CellComplex,
    k: int | None = None,
    *,
    metric: Metric | CochainMetric | None = None,
) -> Form | csr_array:
    """Δ = δd + dδ, which is −∇² on functions: of a form, or as a sparse matrix on k-cochains.

    The matrix is self-adjoint in the metric, so symmetric only in the combinatorial one.

    Args:
        space: A form; or a complex, a mesh or a `CellComplex`.
        k: The degree of the cochains.
        metric: As for `hodge_star`. Only a diagonal one gives a sparse matrix, so on a mesh it
            has to be named.

    Examples:
        >>> cc.hodge_laplacian(cc.PolynomialForm([[2]], [[1]], degree=0)) == -2  # of x²
        True
        >>> cc.hodge_laplacian([[0, 1]], 0).toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
    """
    if not isinstance(space, FormLike):
        return laplacian_matrix(space, integer(k, "k"), _of_cochains(metric))
    form, metric = space.as_form(), checked_metric(metric)
    if k is not None:
        raise ValueError("Expected `k` only with a complex. A form takes `metric=`.")
    if metric is None and (componentwise := form._sum_of_second_partials()) is not None:
        return -componentwise
    terms = [derivative(form_codifferential(form, metric))] if form.degree else []
    if form.degree < form.ambient_dim:
        terms.append(form_codifferential(derivative(form), metric))
    return sum(terms[1:], terms[0])


@overload
def inner(
    first: Cochain, second: Cochain, mesh: Mesh | None = ..., *, metric: CochainMetric | None = ...
) -> Array: ...
@overload
def inner(
    first: FormLike | VectorField,
    second: FormLike | VectorField,
    mesh: Metric | None = ...,
    *,
    metric: Metric | None = ...,
) -> Form: ...
def inner(
    first: FormLike | VectorField | Cochain,
    second: FormLike | VectorField | Cochain,
    mesh: Mesh | Metric | None = None,
    *,
    metric: Metric | CochainMetric | None = None,
) -> Form | Array:
    """⟨α, β⟩: at each point for two forms or vector fields, and in all for two cochains.

    An orthonormal coframe's dx_I have ⟨dx_I, dx_I⟩ = ±1. It is bilinear, so nothing is conjugated,
    and channels broadcast.

    Args:
        first: α.
        second: β, of the same kind and degree.
        mesh: Where the metric of cochains comes from. A form's `Metric` may stand here too.
        metric: As for `hodge_star`.

    Returns:
        A 0-form. For cochains, shape `(*channels,)`, or `(members, *channels)` for a batch.

    Examples:
        >>> X, flow = cc.VectorField([3, 4]), cc.Cochain([[0, 1], [1, 2]], 1, [3, 4])
        >>> cc.inner(X, X) == 25, float(cc.inner(flow, flow, metric=(None, [1, 0.5])))
        (True, 17.0)
    """
    if isinstance(first, Cochain) and isinstance(second, Cochain):
        return cochain_inner(first, second, cast("Mesh | None", mesh), _of_cochains(metric))
    if isinstance(first, Cochain) or isinstance(second, Cochain):
        raise TypeError(
            "Expected two forms or two cochains, got one cochain. Integrate the form, or `pair` "
            "the cochain with a chain."
        )
    if mesh is not None and (metric is not None or isinstance(mesh, Mesh)):
        raise ValueError(
            "Expected `mesh` only with cochains. For forms, take `integrate_volume` of `inner`."
        )
    metric = checked_metric(mesh if metric is None else metric)
    if isinstance(first, VectorField) and isinstance(second, VectorField):
        return dot(flat(first, metric), second._field)
    left, right = as_form(first), as_form(second)
    if left.degree != right.degree:
        raise ValueError(f"Expected equal degrees, got {left.degree} and {right.degree}.")
    return inner_product(left, right, metric)


def _of_cochains(metric: Metric | CochainMetric | None) -> CochainMetric | None:
    """Only narrows the type. The verbs of cochains refuse a `Metric` with their own message."""
    return cast("CochainMetric | None", metric)
