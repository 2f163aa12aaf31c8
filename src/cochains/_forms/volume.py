"""Integrals of functions against volume, which knows no orientation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance, integer
from cochains._base.constants import as_constants, is_expression, move_axis
from cochains._complex.mesh import Mesh
from cochains._complex.readout import safe_sqrt

from .algebra import as_function
from .composite import ExplicitForm, components_at, gradient
from .exterior import minors
from .form import Form, FormLike, contract, corners_of
from .integration import form_on, in_chunks
from .maps import as_map
from .polynomial import PolynomialForm
from .quadrature import QuadratureRule, rule_arrays

# Up to this many minors, volumes come from them; the Gram matrix loses half the digits of a sliver.
_MOST_MINORS = 4096


def integrate_volume(
    function: Any,
    mesh: Mesh,
    *,
    dim: int | None = None,
    exact_to: int | None = None,
    rule: QuadratureRule | None = None,
    map: Any = None,
    jacobian: Callable[[Array], Array] | None = None,
) -> Array:
    """∫_σ f dV for every simplex σ of one dimension: against length, area or volume.

    Reversing a simplex changes nothing, so the result is an array of floats and not a cochain.
    It is differentiable in the points, with a zero gradient at a simplex of no volume.

    Args:
        function: f, as a number, a 0-form, or a function from `(..., n)` to `(..., *channels)`.
            The number 1 gives the volumes themselves.
        mesh: A mesh or a batch.
        dim: The dimension of the simplices; the largest by default.
        exact_to: The exactness of the quadrature. Polynomials on flat simplices need none.
        rule: A quadrature rule of your own.
        map: φ, given as for `pullback`. The result is then ∫_σ f dV in the metric that φ pulls
            back, so f = 1 gives the volume of the curved simplex φ(σ).
        jacobian: Dφ, which a function on NumPy needs.

    Returns:
        Shape `(n_dim, *channels)`.
    """
    n = instance(mesh, Mesh, "mesh").ambient_dim
    form = form_on(_as_zero_form(function, n), mesh)
    k = max(mesh.complex.dim, 0) if dim is None else integer(dim, "dim")
    if exact_to is not None and rule is not None:
        raise ValueError("Expected `exact_to` or `rule`, got both. Leave one out.")
    if map is None and jacobian is not None:
        raise ValueError("Expected `jacobian` only with a `map`. Leave it out.")
    choice = exact_to if rule is None else instance(rule, QuadratureRule, "rule")
    library = ops(mesh.points)
    points, rows = library.floating(mesh.points), mesh.complex._level(k).rows
    partials = None if map is None else gradient(as_map(map, form, n, jacobian=jacobian))
    polynomial = form._as_polynomial() if isinstance(form, ExplicitForm) else None
    closed = choice is None and polynomial is not None and map is None
    if choice is None and not closed and k > 0:
        raise ValueError(
            "Only polynomials on flat simplices have an exact integral against volume. Pass "
            "`exact_to`, the polynomial degree that the quadrature should be exact to."
        )
    nodes, weights = rule_arrays(0 if choice is None else choice, k, points)

    def over(part: Array) -> Array:
        corners = corners_of(points, part)
        edges = corners[1:, ...] - corners[:1, ...] if k else corners[:0, ...]
        if closed:
            return contract(polynomial._means(corners), _volumes(edges))  # type: ignore[union-attr]
        places = library.combine(nodes, corners)
        values = components_at(form, places)
        if partials is None:
            return contract(library.combine(library.cast(weights, values), values), _volumes(edges))
        slopes = components_at(partials, places)[..., 0]
        if slopes.ndim != 4:
            raise ValueError("Expected a map with values (points, n). Stack on the last axis.")
        pushed = library.matmul(slopes[None, ...], edges[:, None, :, :, None])[..., 0]
        sizes = library.xp.reshape(_volumes(pushed), (*places.shape[:2], *[1] * (values.ndim - 2)))
        return library.combine(library.cast(weights, values), values * sizes)[..., 0]

    return in_chunks(over, form, points, rows, nodes.shape[0])


def _as_zero_form(function: Any, n: int) -> Form:
    if isinstance(function, FormLike) or (callable(function) and not is_expression(function)):
        form = as_function(function, n)
        if form.degree:
            raise ValueError(
                f"Expected a function or a 0-form, got a {form.degree}-form. Use `integrate`."
            )
        return form
    one = PolynomialForm._unchecked(((0,) * n,), np.ones((1, 1)), 0)
    return one._constant(as_constants(function, "the function"))


def _volumes(edges: Array) -> Array:
    """|e₁ ∧ … ∧ e_k| / k! for edges `(k, ..., n)`, as `(..., 1)`."""
    library, k = ops(edges), edges.shape[0]
    xp = library.xp
    if math.comb(edges.shape[-1], k) <= _MOST_MINORS:
        squares = xp.sum(minors(edges) ** 2, axis=-1, keepdims=True)
    else:
        rows = move_axis(edges, 0, -2)
        squares = minors(move_axis(library.matmul(rows, rows.mT), -2, 0))
    return safe_sqrt(squares) / math.factorial(k)
