"""The verbs that need a metric, for forms and for cochains."""

from typing import Any, overload

from cochains._complex.cochain import Chain, Cochain
from cochains._complex.mesh import Mesh
from cochains._forms.form import Form, FormLike, as_form, derivative
from cochains._forms.metric import Metric, dot, form_codifferential, inner_product, star
from cochains._geometry.stars import cochain_star, dual_star
from cochains._hodge.hodge import cochain_codifferential, laplacian_matrix

from .fields import VectorField, checked_metric, flat


@overload
def hodge_star(form: Cochain, mesh: Mesh, *, dual: str = ...) -> Chain: ...
@overload
def hodge_star(form: Chain, mesh: Mesh, *, dual: str = ...) -> Cochain: ...
@overload
def hodge_star(form: FormLike, *, metric: Metric | None = ...) -> Form: ...
def hodge_star(
    form: FormLike | Cochain | Chain,
    mesh: Mesh | None = None,
    *,
    dual: str = "barycentric",
    metric: Metric | None = None,
) -> Any:
    """The Hodge star, defined by α ∧ ⋆β = ⟨α, β⟩ vol.

    ⋆⋆ = (−1)^(k(n−k)) sign(det g), where for cochains n is the dimension of the complex.

    Args:
        form: A k-form on Rⁿ, giving an (n − k)-form; a k-cochain, giving its values on the dual
            cells as a k-`Chain`; or such a chain, giving a k-cochain again.
        mesh: For a cochain, the mesh that gives it a metric.
        dual: For a cochain, `"barycentric"` or `"circumcentric"` dual cells.
        metric: For a form; Euclidean by default.

    Examples:
        >>> dx, dy = (cc.PolynomialForm([[0, 0]], [row], degree=1) for row in ([1, 0], [0, 1]))
        >>> cc.hodge_star(dx) == dy, cc.hodge_star(dx, metric=cc.Metric([[1, 0], [0, 4]])) == 2 * dy
        (True, True)
    """
    if isinstance(form, (Cochain, Chain)):
        if mesh is None or metric is not None:
            raise TypeError("Expected a mesh to give the cochain a metric: hodge_star(c, mesh).")
        if isinstance(form, Chain):
            return dual_star(form, mesh, dual=dual)
        return cochain_star(form, mesh, dual=dual)
    if mesh is not None or dual != "barycentric":
        raise ValueError(
            "Expected `mesh` and `dual` only with a cochain. A form takes `metric=` alone."
        )
    return star(as_form(form), checked_metric(metric))


def codifferential(cochain: Any, mesh: Mesh | None = None, *, metric: Any = None) -> Any:
    """δ, the adjoint of `d`: ⟨da, b⟩ = ⟨a, δb⟩. In degree 1 it is −div.

    For a form it is (−1)^k ⋆⁻¹ d ⋆, and for a cochain M_{k-1}⁻¹ ∂ M_k, which is differentiable,
    and with a diagonal metric exact on exact values.

    Args:
        cochain: A cochain or a form, of degree k ≥ 1.
        mesh: Where a cochain's metric comes from; without one it is combinatorial.
        metric: For a form, a `Metric`; Euclidean by default. For a cochain, as for
            `hodge_laplacian`, or `"whitney"`, which solves a system on the host.

    Examples:
        >>> cc.codifferential(cc.PolynomialForm([[1]], [[1]], degree=1)) == -1  # of x dx
        True
    """
    operand = cochain if isinstance(cochain, Cochain) else as_form(cochain)
    if operand.degree == 0:
        raise ValueError("Expected a degree of at least 1, got 0, on which δ vanishes.")
    if isinstance(operand, Cochain):
        return cochain_codifferential(operand, mesh, metric)
    if mesh is not None:
        raise ValueError("Expected `mesh` only with a cochain. A form takes `metric=`.")
    return form_codifferential(operand, checked_metric(metric))


def hodge_laplacian(space: Any, k: int | None = None, *, metric: Any = None) -> Any:
    """Δ = δd + dδ, which is −∇² on functions: of a form, or as a sparse matrix on k-cochains.

    The matrix is self-adjoint in the metric, so symmetric only in the combinatorial one.

    Args:
        space: A form; or a complex, a mesh or a `CellComplex`.
        k: The degree of the cochains.
        metric: For a form, a `Metric`; Euclidean by default. `"combinatorial"` makes the
            simplices orthonormal, and is the default for a complex. `"barycentric"`, the default
            for a mesh, and `"circumcentric"` use `hodge_star_matrix`. The barycentric one is
            always defined, but on skewed simplices does not converge to the smooth Laplacian.

    Examples:
        >>> cc.hodge_laplacian(cc.PolynomialForm([[2]], [[1]], degree=0)) == -2  # of x²
        True
        >>> cc.hodge_laplacian([[0, 1]], 0).toarray()
        array([[ 1., -1.],
               [-1.,  1.]])
    """
    if not isinstance(space, FormLike):
        return laplacian_matrix(space, k, metric)  # type: ignore[arg-type]
    form, metric = space.as_form(), checked_metric(metric)
    if k is not None:
        raise ValueError("Expected `k` only with a complex. A form takes `metric=`.")
    terms = [derivative(form_codifferential(form, metric))] if form.degree else []
    if form.degree < form.ambient_dim:
        terms.append(form_codifferential(derivative(form), metric))
    return sum(terms)


def inner(first: Any, second: Any, metric: Metric | None = None) -> Form:
    """⟨α, β⟩ at each point, as a 0-form, for two forms of one degree or two vector fields.

    An orthonormal coframe's dx_I have ⟨dx_I, dx_I⟩ = ±1. It is bilinear, so nothing is conjugated,
    and channels broadcast.

    Examples:
        >>> X = cc.VectorField([3, 4])
        >>> cc.inner(X, X) == 25
        True
    """
    if isinstance(first, VectorField) and isinstance(second, VectorField):
        return dot(flat(first, metric), second._field)
    left, right = as_form(first), as_form(second)
    if left.degree != right.degree:
        raise ValueError(f"Expected equal degrees, got {left.degree} and {right.degree}.")
    return inner_product(left, right, checked_metric(metric))
