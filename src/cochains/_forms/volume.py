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
from .metric import Metric
from .operands import NoExactIntegralError
from .quadrature import QuadratureRule, rule_arrays

# Up to this many minors, volumes come from them; the Gram matrix loses half the digits of a sliver.
_MOST_MINORS = 4096


def volume_integrals(
    form: Form,
    mesh: Mesh,
    k: int,
    rule: QuadratureRule | int | None,
    map: Form | None,
    metric: Metric | None = None,
) -> Array:
    """∫_σ f dV over the k-simplices, or over their images under a map."""
    if metric is not None:
        return _in_metric(form, mesh, k, rule, metric if map is None else metric._pulled_back(map))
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


def _in_metric(
    form: Form, mesh: Mesh, k: int, rule: QuadratureRule | int | None, metric: Metric
) -> Array:
    """The volume of edges e is √|det g(e_i, e_j)| / k!."""
    if rule is None and k:
        raise NoExactIntegralError("An integral against a metric's volume has no exact value here")
    cells, library = Cells.of(mesh, k)._floating(), ops(mesh.points)
    nodes, weights = rule_arrays(rule or 0, k, cells._points)

    def over(part: Cells) -> Array:
        places, edges = part._with(part.points).at(nodes), move_axis(edges_of(part.points), 0, 1)
        matrices, values = components_at(metric._rows, places), components_at(form, places)
        grams = library.matmul(library.matmul(edges[None, ...], matrices), edges.mT[None, ...])
        sizes = safe_sqrt(library.xp.abs(minors(move_axis(grams, -2, 0)))) / math.factorial(k)
        sizes = library.xp.reshape(sizes, (*values.shape[:2], *[1] * (values.ndim - 2)))
        return library.combine(library.cast(weights, values), values * sizes)[..., 0]

    return in_chunks(over, Product(form, metric._rows, operator.mul, 0), cells, nodes.shape[0])


def _volumes(edges: Array) -> Array:
    """|e₁ ∧ … ∧ e_k| / k! for edges `(k, ..., n)`, as `(..., 1)`."""
    library, k = ops(edges), edges.shape[0]
    xp = library.xp
    if not k:
        return minors(edges)
    # In each simplex's own unit, or the squares would leave the range of floats first.
    sizes = xp.max(xp.abs(library.stop_gradient(edges)), axis=(0, -1))[..., None]
    sizes = xp.where(sizes > 0, sizes, xp.ones_like(sizes))
    edges = edges / sizes[None, ...]
    if math.comb(edges.shape[-1], k) <= _MOST_MINORS:
        squares = xp.sum(minors(edges) ** 2, axis=-1, keepdims=True)
    else:
        rows = move_axis(edges, 0, -2)
        squares = minors(move_axis(library.matmul(rows, rows.mT), -2, 0))
    return safe_sqrt(squares) * sizes**k / math.factorial(k)
