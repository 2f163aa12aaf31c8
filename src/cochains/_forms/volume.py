"""Integrals of functions against volume, which knows no orientation."""

import math
import operator

from cochains._base.arrays import Array, ops
from cochains._base.constants import move_axis
from cochains._complex.mesh import Mesh
from cochains._complex.readout import safe_sqrt

from .cells import Cells, contract, edges_of
from .exterior import minors
from .form import Form, Product, components_at
from .integration import in_chunks
from .operands import NoExactIntegralError
from .quadrature import QuadratureRule, rule_arrays

# Up to this many minors, volumes come from them; the Gram matrix loses half the digits of a sliver.
_MOST_MINORS = 4096


def volume_integrals(
    form: Form, mesh: Mesh, k: int, rule: QuadratureRule | int | None, map: Form | None
) -> Array:
    """∫_σ f dV over the k-simplices, or over their images under a map."""
    cells = Cells.of(mesh, k)._floating()
    library = ops(mesh.points)
    polynomial = form._as_polynomial() if rule is None and map is None else None
    if rule is None and polynomial is None and k > 0:
        raise NoExactIntegralError(
            "Only polynomials on flat simplices have an exact integral against volume"
        )
    nodes, weights = rule_arrays(0 if rule is None else rule, k, cells._points)
    partials = None if map is None else map._gradient()

    def over(part: Cells) -> Array:
        corners = part.points
        edges = edges_of(corners)
        if polynomial is not None:
            return contract(polynomial._means(corners), _volumes(edges))
        places = part._with(corners).at(nodes)
        values = components_at(form, places)
        if partials is None:
            return contract(library.combine(library.cast(weights, values), values), _volumes(edges))
        slopes = components_at(partials, places)[..., 0]
        if slopes.ndim != 4:
            raise ValueError("Expected a map with values (points, n). Stack on the last axis.")
        pushed = library.matmul(slopes[None, ...], edges[:, None, :, :, None])[..., 0]
        sizes = library.xp.reshape(_volumes(pushed), (*values.shape[:2], *[1] * (values.ndim - 2)))
        return library.combine(library.cast(weights, values), values * sizes)[..., 0]

    both = form if map is None else Product(form, map, operator.mul, 0)
    return in_chunks(over, both, cells, nodes.shape[0])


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


def __getattr__(name):  # type: ignore[no-untyped-def]
    from cochains._verbs import integrals

    return (
        getattr(integrals, name) if name == "integrate_volume" else object().__getattribute__(name)
    )
