"""The operations of exterior calculus, for forms of every kind and for cochains."""

import functools
from collections.abc import Callable, Sequence
from typing import overload

from cochains._base.arrays import Array
from cochains._base.checks import instance, integer, one_of
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.incidence import coboundary, spread_to_faces
from cochains._forms.channels import diagonal_sum
from cochains._forms.connections import covariant_derivative
from cochains._forms.form import Form, FormLike, as_form, derivative, matrix_wedge, wedge_forms
from cochains._forms.integration import Domain
from cochains._forms.matrices import stacked
from cochains._forms.metric import Metric
from cochains._topology.maps import SimplicialMap, VertexImages, cochain_pullback
from cochains._topology.products import cochain_wedge

from .arguments import Expression, MapLike, as_map


@overload
def d(form: Cochain) -> Cochain: ...
@overload
def d(form: FormLike, *, connection: FormLike | None = ...) -> Form: ...
def d(form: FormLike | Cochain, *, connection: FormLike | None = None) -> Form | Cochain:
    """The exterior derivative dω = Σ_I df_I ∧ dx_I, or the coboundary of a cochain.

    Symbolic and polynomial forms give forms of their own kind. An array function is
    differentiated by Torch or JAX and stays trainable; on NumPy it needs a `jacobian`.
    The derivative of an n-form on Rⁿ is the zero form of degree n + 1, with no components.

    Args:
        form: ω, or a cochain.
        connection: A matrix of 1-forms A, for the exterior covariant derivative: dω + A ∧ ω if
            ω has channels `(m,)`, and dω + [A ∧ ω] if it has `(m, m)`. An A with no channels
            acts as a multiple of the identity.

    Examples:
        >>> x_dy = cc.PolynomialForm([[1, 0]], [[0, 1]], degree=1)
        >>> cc.d(x_dy)([5.0, 7.0]), cc.d(cc.Cochain([[0, 1]], 0, [2, 9])).values
        (array([1.]), array([7]))
    """
    if isinstance(form, Chain):
        raise TypeError("Expected a form or a Cochain, got a Chain. Take its `boundary`.")
    if connection is not None:
        if isinstance(form, Cochain):
            raise TypeError("Expected a form with a `connection`, got a Cochain.")
        return covariant_derivative(as_form(form), as_form(connection))
    return coboundary(form) if isinstance(form, Cochain) else derivative(as_form(form))


@overload
def wedge(first: Cochain, *others: Cochain) -> Cochain: ...
@overload
def wedge(first: FormLike, *others: FormLike, product: str = ...) -> Form: ...
def wedge(
    first: FormLike | Cochain, *others: FormLike | Cochain, product: str = "entrywise"
) -> Form | Cochain:
    """The exterior product α ∧ β ∧ …, with (dx ∧ dy)(e_x, e_y) = 1.

    Forms of all kinds mix. For cochains this is the antisymmetrised cup product, which is not
    associative and is taken from left to right.

    Args:
        first: α.
        *others: β, …
        product: How the channels of forms multiply. `"entrywise"` broadcasts them. `"matmul"`
            gives Σ_j α_ij ∧ β_jk, with vectors as in `numpy.matmul`. `"commutator"` gives
            [α ∧ β] = α ∧ β − (−1)^(pq) β ∧ α, in matrix products.

    Examples:
        >>> dx, dy = (cc.PolynomialForm([[0, 0]], [row], degree=1) for row in ([1, 0], [0, 1]))
        >>> A = [[0, 1], [0, 0]] * dx + [[0, 0], [1, 0]] * dy
        >>> cc.wedge(A, A, product="matmul") == [[1, 0], [0, -1]] * cc.wedge(dx, dy)
        True
    """
    factors, multiply = (first, *others), _PRODUCTS[one_of(product, "product", _PRODUCTS)]
    cochains = [factor for factor in factors if isinstance(factor, Cochain)]
    if len(cochains) == len(factors):
        if multiply is not wedge_forms:
            raise ValueError("Expected forms with a `product`, got cochains. Use `whitney_form`.")
        return functools.reduce(cochain_wedge, cochains)
    if cochains:
        raise TypeError(
            "Expected only forms or only cochains, got both. Integrate the form first, or "
            "interpolate the cochain."
        )
    result = as_form(first)
    for factor in others:
        result = multiply(result, as_form(factor))
    return result


def _commutator(left: Form, right: Form) -> Form:
    first, second = matrix_wedge(left, right), matrix_wedge(right, left)
    return first + second if left.degree * right.degree % 2 else first - second


_PRODUCTS = {"entrywise": wedge_forms, "matmul": matrix_wedge, "commutator": _commutator}


@overload
def pullback(map: SimplicialMap | VertexImages, form: Cochain) -> Cochain: ...
@overload
def pullback(
    map: MapLike,
    form: FormLike,
    *,
    source_dim: int | None = ...,
    coordinates: Sequence[Expression] | None = ...,
    jacobian: Callable[[Array], Array] | None = ...,
) -> Form: ...
@overload
def pullback(
    map: MapLike,
    form: Metric,
    *,
    source_dim: int | None = ...,
    coordinates: Sequence[Expression] | None = ...,
    jacobian: Callable[[Array], Array] | None = ...,
) -> Metric: ...
def pullback(
    map: MapLike | SimplicialMap | VertexImages,
    form: FormLike | Cochain | Metric,
    *,
    source_dim: int | None = None,
    coordinates: Sequence[Expression] | None = None,
    jacobian: Callable[[Array], Array] | None = None,
) -> Form | Cochain | Metric:
    """(φ*ω)_p(v₁, …, v_k) = ω_φ(p)(Dφ v₁, …, Dφ v_k), for φ: Rᵐ → Rⁿ and ω on Rⁿ.

    The integral of φ*ω over a simplex is that of ω over its curved image.

    Args:
        map: A function or neural module from `(points, m)` to `(points, n)`; a matrix `(n, m)` or
            an `AffineMap`; n SymPy expressions, as a list, a `Lambda` or a dict keyed by the
            form's coordinates; or a 0-form with n channels. For a cochain, a `SimplicialMap`; or
            a list, dict or function of vertices, which maps the cochain's complex to itself.
        form: A form on Rⁿ, a cochain, or a `Metric`, which gives the induced Dφᵀ g Dφ.
        source_dim: m, for a function. By default it is the `in_features` of a module or of its
            first layer, and otherwise n.
        coordinates: The SymPy symbols of Rᵐ, in order. By default they are the form's own if the
            expressions use no others, or else the expressions' only symbol.
        jacobian: Dφ as a function to `(points, n, m)`, which a function on NumPy needs.

    Examples:
        >>> area = cc.PolynomialForm([[0, 0]], [[1]], degree=2)
        >>> cc.pullback([[0, 2], [3, 0]], area) == -6 * area
        True
    """
    if isinstance(form, Cochain):
        if not (source_dim is None and coordinates is None and jacobian is None):
            raise ValueError("Expected only a simplicial map with a cochain. Drop the keywords.")
        return cochain_pullback(map, form)
    source_dim = None if source_dim is None else integer(source_dim, "source_dim", 1)
    if isinstance(form, Metric):
        return form._pulled_back(as_map(map, form._rows, source_dim, coordinates, jacobian))
    form = as_form(form)
    return form.pullback(as_map(map, form, source_dim, coordinates, jacobian))


def stack(forms: Sequence[Expression]) -> Form:
    """A list of forms of one degree as a vector of forms, and a list of lists as a matrix.

    The new channel axes come first. An entry may be 0, and among 0-forms any constant or
    expression. Only forms with a formula may have channels of their own.

    Examples:
        >>> dx = cc.PolynomialForm([[0]], [[1]], degree=1)
        >>> cc.stack([[0, -dx], [dx, 0]]) == [[0, -1], [1, 0]] * dx
        True
    """
    if not isinstance(forms, list | tuple):
        raise TypeError(f"Expected a list of forms to stack, got {type(forms).__name__}.")
    return stacked(forms)


def trace(form: FormLike) -> Form:
    """The sum of the diagonal of a form with channels `(m, m)`.

    Examples:
        >>> dx = cc.PolynomialForm([[0]], [[1]], degree=1)
        >>> cc.trace([[1, 2], [3, 4]] * dx) == 5 * dx
        True
    """
    return as_form(form)._of_channels(diagonal_sum, 2)


@overload
def boundary(chain: Chain) -> Chain: ...
@overload
def boundary(chain: Domain) -> Domain: ...
def boundary(chain: Chain | Domain) -> Chain | Domain:
    """∂[v₀, …, v_k] = Σ (-1)ⁱ [v₀, …, v̂ᵢ, …, v_k], extended linearly to a k-chain with k ≥ 1.

    It is adjoint to `d`: `pair(d(c), a) == pair(c, boundary(a))`. A `symbolic.Patch` gives
    its faces, with the outward direction first in their orientation.

    Examples:
        >>> cc.boundary(cc.Chain([[0, 1, 2]], 2, [1])).values  # on [0, 1], [0, 2] and [1, 2]
        array([ 1, -1,  1])
    """
    if isinstance(chain, Domain):
        return chain._boundary()
    complex, degree = instance(chain, Chain, "chain").complex, chain.degree
    if degree == 0:
        raise ValueError("Expected a chain of degree at least 1, got 0: points have no boundary.")
    return Chain._unchecked(complex, degree - 1, spread_to_faces(complex, degree, chain.values))
