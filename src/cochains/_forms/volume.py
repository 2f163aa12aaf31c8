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
from .monomials import total_degree
from .operands import NoExactIntegralError
from .quadrature import QuadratureRule, rule_arrays

# Up to this many minors, volumes come from them; the Gram matrix loses half the digits of a sliver.
_MOST_MINORS = 4096
# The length of a curved edge, or the area of a curved face, is the integral of a square root. So
# many more degrees get it to rounding, for a simplex that turns through up to about 30°.
_ROOT_DEGREE = 14


def volume_integrals(
    form: Form,
    mesh: Mesh,
    k: int,
    rule: QuadratureRule | int | None,
    map: Form | None,
    metric: Metric | None = None,
) -> Array:
    """∫_σ f dV over the k-simplices, or over their images under a map."""
    if metric is not None and map is not None:
        metric, map = metric._pulled_back(map), None
    cells, library = Cells.of(mesh, k)._floating(), ops(mesh.points)
    is_euclidean = map is None and metric is None
    polynomial = form._as_polynomial() if rule is None and is_euclidean else None
    if rule is None and polynomial is None and k > 0:
        raise NoExactIntegralError(
            "Only polynomials have an exact integral against volume, with no `map` or `metric`"
        )
    if cells._is_curved and not isinstance(rule, QuadratureRule):
        degree = rule or (0 if polynomial is None else total_degree(polynomial._exponents))
        rule, polynomial = cells._exactness(degree) + _ROOT_DEGREE * (k < mesh.ambient_dim), None
    nodes, weights = rule_arrays(0 if rule is None else rule, k, cells._points)
    partials = None if map is None else map._gradient()

    def over(part: Cells) -> Array:
        part = part._with(part.points)
        if polynomial is not None:
            return contract(polynomial._means(part.points), _volumes(edges_of(part.points)))
        places, edges = part.at(nodes), part._edges_at(nodes)
        if partials is not None:
            slopes = components_at(partials, places)[..., 0]
            if slopes.ndim != 4:
                raise ValueError("Expected a map with values (points, n). Stack on the last axis.")
            edges = library.matmul(slopes[None, ...], edges[..., None])[..., 0]
        values = components_at(form, places)
        sizes = _volumes(edges) if metric is None else _volumes_in(metric, places, edges)
        sizes = library.xp.reshape(sizes, (*sizes.shape[:2], *[1] * (values.ndim - 2)))
        return library.combine(library.cast(weights, values), values * sizes)[..., 0]

    other = map if metric is None else metric._rows
    both = form if other is None else Product(form, other, operator.mul, 0)
    return in_chunks(over, both, cells, nodes.shape[0])


def _volumes_in(metric: Metric, places: Cells, edges: Array) -> Array:
    """√|det g(e_i, e_j)| / k! for edges `(k, q or 1, m, n)`, as `(q, m, 1)`."""
    library, rows = ops(edges), move_axis(edges, 0, -2)
    grams = library.matmul(library.matmul(rows, components_at(metric._rows, places)), rows.mT)
    squares = library.xp.abs(minors(move_axis(grams, -2, 0)))
    return safe_sqrt(squares) / math.factorial(edges.shape[0])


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


def flat_volumes(mesh: Mesh, k: int) -> Array:
    """The volume of each k-simplex of a mesh that is not curved."""
    return _volumes(edges_of(Cells.of(mesh, k)._floating().points))[:, 0]
