"""The operations of exterior calculus, for forms of every kind and for cochains."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, overload

from cochains._base.arrays import Array
from cochains._base.checks import integer
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.mesh import Mesh
from cochains._discrete.incidence import coboundary
from cochains._discrete.maps import cochain_pullback
from cochains._discrete.products import cochain_wedge
from cochains._discrete.stars import cochain_star, dual_star
from cochains._forms.exterior import star_components
from cochains._forms.form import Form, FormLike, as_form, contraction, derivative, wedge_forms

from .arguments import as_map, as_vector_field


@overload
def d(form: Cochain) -> Cochain: ...
@overload
def d(form: FormLike) -> Form: ...
def d(form: FormLike | Cochain) -> Form | Cochain:
    """The exterior derivative dω = Σ_I df_I ∧ dx_I, or the coboundary of a cochain.

    Symbolic and polynomial forms give forms of their own kind. An array function is
    differentiated by Torch or JAX and stays trainable; on NumPy it needs a `jacobian`.
    The derivative of an n-form on Rⁿ is the zero form of degree n + 1, with no components.
    """
    if isinstance(form, Chain):
        raise TypeError("Expected a form or a Cochain, got a Chain. Take its `boundary`.")
    return coboundary(form) if isinstance(form, Cochain) else derivative(as_form(form))


@overload
def wedge(first: Cochain, *others: Cochain) -> Cochain: ...
@overload
def wedge(first: FormLike, *others: FormLike) -> Form: ...
def wedge(first: Any, *others: Any) -> Any:
    """The exterior product α ∧ β ∧ …, with (dx ∧ dy)(e_x, e_y) = 1. Channels broadcast.

    Forms of all kinds mix. For cochains this is the antisymmetrised cup product, which is not
    associative and is taken from left to right.
    """
    factors = (first, *others)
    cochains = [isinstance(factor, Cochain) for factor in factors]
    if all(cochains):
        return functools.reduce(cochain_wedge, factors)
    if any(cochains):
        raise TypeError(
            "Expected only forms or only cochains, got both. Integrate the form first, or "
            "interpolate the cochain."
        )
    result = as_form(first)
    for factor in others:
        result = wedge_forms(result, as_form(factor))
    return result


@overload
def pullback(map: Any, form: Cochain) -> Cochain: ...
@overload
def pullback(
    map: Any,
    form: FormLike,
    *,
    source_dim: int | None = ...,
    coordinates: Sequence[Any] | None = ...,
    jacobian: Callable[[Array], Array] | None = ...,
) -> Form: ...
def pullback(
    map: Any,
    form: FormLike | Cochain,
    *,
    source_dim: int | None = None,
    coordinates: Sequence[Any] | None = None,
    jacobian: Callable[[Array], Array] | None = None,
) -> Form | Cochain:
    """(φ*ω)_p(v₁, …, v_k) = ω_φ(p)(Dφ v₁, …, Dφ v_k), for φ: Rᵐ → Rⁿ and ω on Rⁿ.

    The integral of φ*ω over a simplex is that of ω over its curved image.

    Args:
        map: A function or neural module from `(points, m)` to `(points, n)`; a matrix `(n, m)` or
            an `AffineMap`; n SymPy expressions, as a list, a `Lambda` or a dict keyed by the
            form's coordinates; or a 0-form with n channels. For a cochain, a `SimplicialMap`; or
            a list, dict or function of vertices, which maps the cochain's complex to itself.
        form: A form on Rⁿ, or a cochain.
        source_dim: m, for a function. By default it is the `in_features` of a module or of its
            first layer, and otherwise n.
        coordinates: The SymPy symbols of Rᵐ, in order. By default they are the form's own if the
            expressions use no others, or else the expressions' only symbol.
        jacobian: Dφ as a function to `(points, n, m)`, which a function on NumPy needs.
    """
    if isinstance(form, Cochain):
        if not (source_dim is None and coordinates is None and jacobian is None):
            raise ValueError("Expected only a simplicial map with a cochain. Drop the keywords.")
        return cochain_pullback(map, form)
    form = as_form(form)
    source_dim = None if source_dim is None else integer(source_dim, "source_dim", 1)
    return form.pullback(as_map(map, form, source_dim, coordinates, jacobian))


def interior(field: Any, form: FormLike) -> Form:
    """The interior product (ι_X ω)(v₂, …, v_k) = ω(X, v₂, …, v_k).

    Args:
        field: X, as a constant vector `(n,)`, a function from `(points, n)` to `(points, n)`, an
            `AffineMap`, SymPy expressions as for `pullback`, or the 1-form that has the same
            components. The last can carry channels or a `jacobian`.
        form: A form of degree at least 1.
    """
    form = as_form(form)
    if form.degree == 0:
        raise ValueError(
            "Expected a form of degree at least 1, got a 0-form, which takes no vector."
        )
    return contraction(as_vector_field(field, form), form)


def lie_derivative(field: Any, form: FormLike) -> Form:
    """The rate of change of ω along the flow of X: L_X ω = ι_X dω + d ι_X ω.

    Args:
        field: X, given as for `interior`.
        form: A form of any degree.
    """
    form = as_form(form)
    vectors = as_vector_field(field, form)
    along = interior(vectors, derivative(form))
    return along + derivative(interior(vectors, form)) if form.degree else along


@overload
def hodge_star(form: Cochain, mesh: Mesh, *, dual: str = ...) -> Chain: ...
@overload
def hodge_star(form: Chain, mesh: Mesh, *, dual: str = ...) -> Cochain: ...
@overload
def hodge_star(form: FormLike) -> Form: ...
def hodge_star(
    form: FormLike | Cochain | Chain, mesh: Mesh | None = None, *, dual: str = "barycentric"
) -> Any:
    """The Euclidean Hodge star, defined by α ∧ ⋆β = ⟨α, β⟩ dx₁ ∧ … ∧ dx_n.

    ⋆⋆ = (−1)^(k(n−k)), where for cochains n is the dimension of the complex.

    Args:
        form: A k-form on Rⁿ, giving an (n − k)-form; a k-cochain, giving its values on the dual
            cells as a k-`Chain`; or such a chain, giving a k-cochain again.
        mesh: For a cochain, the mesh that gives it a metric.
        dual: For a cochain, `"barycentric"` or `"circumcentric"` dual cells.
    """
    if isinstance(form, (Cochain, Chain)):
        if mesh is None:
            raise TypeError("Expected a mesh to give the cochain a metric: hodge_star(c, mesh).")
        if isinstance(form, Chain):
            return dual_star(form, mesh, dual=dual)
        return cochain_star(form, mesh, dual=dual)
    form = as_form(form)
    k, n = form.degree, form.ambient_dim
    if mesh is not None or dual != "barycentric":
        raise ValueError("Expected `mesh` and `dual` only with a cochain. Leave them out.")
    if k > n:
        raise ValueError(f"Expected a form of degree at most {n} on R^{n}, got degree {k}.")
    return form._mapped(lambda components: star_components(components, k, n), n - k)
