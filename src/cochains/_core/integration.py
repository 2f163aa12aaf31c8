"""The de Rham map: integrating forms over simplices and chains."""

from collections.abc import Callable
from typing import overload

import numpy as np
import scipy.sparse

from cochains._arrays import Array, ops
from cochains._checks import instance

from .cochain import Chain, Cochain, weigh
from .complex import require_same_complex
from .form import Form, FormLike, as_form
from .mesh import Mesh
from .quadrature import QuadratureRule, rule_arrays

# Numbers held by one chunk of evaluations, taking each to be at least as wide as a small layer.
_CHUNK_NUMBERS = 2**20
_LEAST_WIDTH = 128
# Chunks sized for a processor's cache would leave an accelerator idle.
_ACCELERATOR_FACTOR = 128

_SHARED_GRADIENT = (
    "This mesh shares equal simplices, so it has no gradient in its points. Use "
    "mesh.with_points(mesh.points), which drops the sharing."
)


@overload
def integrate(
    form: FormLike,
    mesh: Mesh,
    *,
    exact_to: int | None = ...,
    rule: QuadratureRule | None = ...,
    over: None = ...,
) -> Cochain: ...
@overload
def integrate(
    form: FormLike,
    mesh: Mesh,
    *,
    exact_to: int | None = ...,
    rule: QuadratureRule | None = ...,
    over: Chain,
) -> Array: ...
def integrate(
    form: FormLike,
    mesh: Mesh,
    *,
    exact_to: int | None = None,
    rule: QuadratureRule | None = None,
    over: Chain | None = None,
) -> Cochain | Array:
    """∫_σ ω for every k-simplex σ of a mesh, where k is the degree of ω.

    By quadrature this is Σ_I ε_I(σ) Σ_q w_q f_I(p_q), with ε_I the k×k minors of σ's edges over
    k!. It is differentiable in the points and in whatever the form depends on.

    Args:
        form: A form on the mesh's Rⁿ.
        mesh: A mesh or a batch. If it has no k-simplices, the result has no rows.
        exact_to: The polynomial degree up to which the quadrature is exact. With neither this
            nor `rule`, the integral is exact or an error is raised.
        rule: A quadrature rule of your own.
        over: A k-chain to integrate over, in place of each simplex.

    Returns:
        A k-cochain with values `(n_k, *channels)`, the *integration matrix*; or with `over`,
        an array `(*chain channels, *channels)`.
    """
    form, mesh = as_form(form), instance(mesh, Mesh, "mesh")
    if form.ambient_dim != mesh.ambient_dim:
        raise ValueError(
            f"Expected a mesh in R^{form.ambient_dim}, where the form lives, got one in "
            f"R^{mesh.ambient_dim}. Make the form with ambient_dim={mesh.ambient_dim}, or a "
            f"pullback with source_dim={mesh.ambient_dim}."
        )
    if exact_to is not None and rule is not None:
        raise ValueError("Expected `exact_to` or `rule`, got both. Leave one out.")
    choice = exact_to if rule is None else instance(rule, QuadratureRule, "rule")
    if over is not None:
        return _over_chain(form, mesh, choice, instance(over, Chain, "over"))

    points, library = mesh.points, ops(mesh.points)
    shared = mesh._shared.get(form.degree)
    if shared is None or library.tracks_gradient(points):
        values = _over_rows(form, points, mesh.complex._level(form.degree).rows, choice)
    else:
        points = library.forbid_gradient(points, _SHARED_GRADIENT)
        values = _over_rows(form, points, shared.rows, choice)
        values = ops(values).take(values, shared.kinds)
    return Cochain._unchecked(mesh.complex, form.degree, values)


def _over_chain(form: Form, mesh: Mesh, rule: QuadratureRule | int | None, chain: Chain) -> Array:
    require_same_complex(mesh.complex, chain.complex)
    if chain.degree != form.degree:
        raise ValueError(
            f"Expected a chain of the form's degree {form.degree}, got {chain.degree}."
        )
    rows, coefficients = mesh.complex._level(form.degree).rows, chain.values
    if isinstance(coefficients, (np.ndarray, scipy.sparse.csr_array)):
        # The form need not be defined away from the chain.
        support = np.unique(coefficients.nonzero()[0])
        rows, coefficients = ops(rows).take(rows, support), coefficients[support]
    return weigh(_over_rows(form, mesh.points, rows, rule), coefficients)


def _over_rows(form: Form, points: Array, rows: Array, rule: QuadratureRule | int | None) -> Array:
    if rule is None:
        width = (form.degree + 1) * max(form._width(), _LEAST_WIDTH)
        return in_chunks(lambda part: form._integrate_exactly(points, part), points, rows, width)
    floats = ops(points).floating(points)
    nodes, weights = rule_arrays(rule, form.degree, floats)
    width = nodes.shape[0] * max(form._width(), _LEAST_WIDTH)
    return in_chunks(
        lambda part: form._integrate(floats, part, nodes, weights), floats, rows, width
    )


def in_chunks(compute: Callable[[Array], Array], points: Array, rows: Array, width: int) -> Array:
    """`compute(rows)` in pieces that bound its working memory, at `width` numbers per row."""
    library = ops(points)
    numbers = _CHUNK_NUMBERS * (1 if library.is_on_cpu(points) else _ACCELERATOR_FACTOR)
    return library.map_pieces(compute, rows, max(1, numbers // width), points)
