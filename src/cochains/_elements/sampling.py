"""Forms and geometry at the nodes of a quadrature rule, in every simplex of a group.

The nodes weigh a simplex's corners in ascending order, as the basis forms do.
"""

import math
from collections.abc import Sequence

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import move_axis
from cochains._complex.curved import SimplexMaps
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.exterior import minors, multi_indices
from cochains._forms.form import Form, components_at
from cochains._forms.metric import Metric
from cochains._forms.monomials import total_degree
from cochains._forms.polynomial import PolynomialForm
from cochains._forms.quadrature import rule_arrays

from .element_form import SimplexConstants
from .simplex_group import SimplexGroup
from .spaces import Weighting

_NOT_POSITIVE = (
    "Expected a positive definite `metric`, but on this mesh it gives some direction no positive "
    "length. Check its signs, and that the mesh lies where it is defined."
)


def is_uniform(mesh: Mesh, metric: Metric | None) -> bool:
    """Whether lengths are Euclidean and the same all over each simplex."""
    return metric is None and mesh.order == 1


def curving(mesh: Mesh) -> int:
    """How much more exact a rule has to be because the simplices are curved."""
    return mesh.complex.dim * (mesh.order - 1) + 2 if mesh.order > 1 else 0


def weightings(
    mesh: Mesh,
    metric: Metric | None,
    groups: Sequence[SimplexGroup],
    k: int,
    exact_to: int,
    weights: Sequence[Array] = (),
) -> list[Weighting]:
    """What the metric, the curvature and any weights do to the inner product in each group."""
    found = []
    for group, weight in zip(groups, weights or [None] * len(groups), strict=True):
        varies = group.dim >= k and not is_uniform(mesh, metric)
        products = varying_products(mesh, metric, group, k, exact_to) if varies else None
        found.append(Weighting(weight, products, exact_to))
    return found


def sampled(form: Form, mesh: Mesh, group: SimplexGroup, exact_to: int) -> Array:
    """The components `(nodes, m, *channels, C)`, in the library of the mesh's points."""
    library = ops(group.points)
    nodes = rule_arrays(exact_to, group.dim, group.points)[0]
    if isinstance(form, PolynomialForm) and not total_degree(form._exponents):
        value = components_at(form, Cells(ops(mesh.points).floating(mesh.points[None, :1, :])))
        return ops(value).xp.broadcast_to(value, (nodes.shape[0], group.count, *value.shape[2:]))
    if not form._reads_cells() and mesh.order == 1:
        places = library.combine(nodes, library.xp.stack(group.corners))
        return components_at(form, Cells(ops(mesh.points).cast(places, mesh.points)))
    if isinstance(form, SimplexConstants) and form.is_on(mesh, group.dim):
        return form.repeated(group.own_positions, nodes.shape[0])
    slots = np.argsort(group.complex.simplices(group.dim)[group.own_positions], axis=1)
    whole = Cells.of(mesh, group.dim, group.own_positions)
    return components_at(form, whole._pieces(np.eye(group.dim + 1)[slots]).at(nodes))


def edges_at(mesh: Mesh, group: SimplexGroup, exact_to: int) -> Array:
    """`(nodes or 1, m, dim, n)`: the tangent towards each later corner, away from the first."""
    if mesh.order > 1:
        nodes = rule_arrays(exact_to, group.dim, mesh.points)[0][:, None, :]
        return move_axis(SimplexMaps(mesh, group.dim, group.own_positions).edges(nodes), 0, 2)
    edges = [corner - group.corners[0] for corner in group.corners[1:]]
    return ops(mesh.points).cast(ops(group.points).xp.stack(edges, axis=1)[None, ...], mesh.points)


def along(values: Array, mesh: Mesh, group: SimplexGroup, k: int, exact_to: int) -> Array:
    """A sampled k-form on each k of the edges: `(nodes, C(dim, k), m, columns)`."""
    if not k:
        return against(values, np.ones((1, 1, 1, 1)))
    return against(values, _compound(edges_at(mesh, group, exact_to), k))


def against(values: Array, blades: Array) -> Array:
    """Components `(nodes, m, *channels, C)` times blades `(nodes or 1, m, I, C)`.

    Returns:
        Shape `(nodes, I, m, columns)`.
    """
    library, (nodes, count, *channels, width) = ops(values), values.shape
    flat = library.xp.reshape(values, (nodes, 1, count, math.prod(channels), width))
    blades = move_axis(library.cast(blades, values), 2, 1)[:, :, :, None, :]
    return sum(flat[..., i] * blades[..., i] for i in range(width))


def varying_products(
    mesh: Mesh, metric: Metric | None, group: SimplexGroup, k: int, exact_to: int
) -> Array:
    """As `SimplexGroup.products` at each node, `(nodes, C(dim, k), C(dim, k), m)`.

    If G holds the inner products of the edges, G⁻¹ holds those of the dλ_i, its minors those of the
    dλ_I, and the volume is √det G / dim!.
    """
    library, dim = ops(mesh.points), group.dim
    xp = library.xp
    if not dim:
        return library.cast(np.ones((1, 1, 1, group.count)), mesh.points)
    edges = lowered = edges_at(mesh, group, exact_to)
    if metric is not None:
        lowered = library.matmul(edges, sampled(metric._rows, mesh, group, exact_to))
    grams = library.matmul(lowered, edges.mT)
    # In each simplex's own unit, or the determinants would leave the range of floats.
    units = xp.max(xp.abs(library.stop_gradient(grams)), axis=(2, 3), keepdims=True)
    grams = grams / units
    leading = [_compound(grams[..., :size, :size], size) for size in range(1, dim + 1)]
    grams = library.provided(xp.all(xp.stack(leading) > 0), grams, ValueError, _NOT_POSITIVE)
    products = xp.sqrt(leading[-1]) * units ** (dim / 2 - k) / math.factorial(dim)
    products = products * _compound(xp.linalg.inv(grams), k) if k else products
    products = move_axis(products, 1, -1)
    return products if group.counted is None else products * library.cast(group.counted, products)


def _compound(matrices: Array, k: int) -> Array:
    """The k×k minors of matrices `(..., rows, n)`, as `(..., C(rows, k), C(n, k))`."""
    chosen = multi_indices(matrices.shape[-2], k).T
    return minors(move_axis(ops(matrices).take(matrices, chosen, axis=-2), -3, 0))
