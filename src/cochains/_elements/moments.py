"""Integrals of any form against a space of forms: its loads, its moments and its norm."""

import math
from collections.abc import Sequence

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.host import in_numpy
from cochains._complex.mesh import Mesh
from cochains._complex.readout import safe_sqrt
from cochains._forms.cells import Cells
from cochains._forms.form import Form, components_at
from cochains._forms.metric import Metric
from cochains._forms.quadrature import quadrature_rule, rule_arrays
from cochains._geometry.volumes import require_nondegenerate

from .reference import interpolation, own_forms
from .sampling import against, along, is_uniform, sampled, varying_products
from .simplex_group import SimplexGroup, maximal_groups
from .spaces import ElementSpace, raised


def loads_of(
    form: Form,
    mesh: Mesh,
    metric: Metric | None,
    space: ElementSpace,
    groups: Sequence[SimplexGroup],
    exact_to: int,
) -> Array:
    """∫ ⟨ω, φ⟩ over some simplices for each basis form φ, of shape `(size, *channels)`."""
    xp, k, total = ops(mesh.points).xp, space.degree, 0
    for group in (group for group in groups if group.dim >= k):
        parts = []
        for piece in group.pieces(len(quadrature_rule(group.dim, exact_to).weights)):
            values = sampled(form, mesh, piece, exact_to)
            duals = _on_dual_basis(values, mesh, metric, piece, k, exact_to)
            parts.append(space.tested(piece, duals, exact_to))
        total = total + space.scatter(group, xp.concat(parts, axis=1))
    return xp.reshape(total, (space.size, *values.shape[2:-1]))


def _on_dual_basis(
    values: Array, mesh: Mesh, metric: Metric | None, group: SimplexGroup, k: int, exact_to: int
) -> Array:
    """The volume times ⟨ω, dλ_I⟩ for a sampled k-form ω: `(nodes, C(dim, k), m, columns)`."""
    if is_uniform(mesh, metric):
        return against(values, (group.blades(k) * group.volumes(k)[:, None, None])[None, ...])
    products = varying_products(mesh, metric, group, k, exact_to)
    return raised(along(values, mesh, group, k, exact_to), products)


def interpolated(
    form: Form, mesh: Mesh, order: int, exact_to: int, chosen: list[HostArray] | None = None
) -> Array:
    """The coefficients that have the form's moments, on all simplices or the `chosen` ones."""
    library, k, complex = ops(mesh.points), form.degree, in_numpy(mesh.complex)
    xp, points, space = library.xp, library.floating(mesh.points), ElementSpace(complex, k, order)
    if chosen is None:
        require_nondegenerate(complex, points, complex.dim)
    found = None
    for dim in sorted({block.dim for block in space.blocks}):
        positions = None if chosen is None else np.flatnonzero(chosen[dim])
        group = SimplexGroup(complex, points, dim, positions)
        if found is not None and not group.count:
            break
        values = sampled(form, mesh, group, exact_to)
        parts, unknowns = along(values, mesh, group, k, exact_to), space.unknowns(group)
        if found is None:
            found = library.cast(np.zeros((space.size, parts.shape[-1])), parts)
        known = [xp.reshape(parts, (math.prod(parts.shape[:2]), *parts.shape[2:]))]
        matrix = library.table(interpolation, dim, k, order, exact_to, like=parts)
        own = library.combine(matrix, xp.concat([*known, library.take(found, unknowns)], axis=0))
        places = unknowns[own_forms(dim, k, order)].ravel()
        flat = xp.reshape(own, (len(places), own.shape[-1]))
        found = found + library.segment_sum(flat, places, space.size)
    return xp.reshape(space.oriented(found), (space.size, *values.shape[2:-1]))


def norms(form: Form, mesh: Mesh, metric: Metric | None, exact_to: int) -> Array:
    """(∫ |ω|²)^½ over the maximal simplices of each member."""
    library, k, complex = ops(mesh.points), form.degree, in_numpy(mesh.complex)
    xp, total = library.xp, 0
    for group in maximal_groups(complex, mesh.points):
        nodes, weights = rule_arrays(exact_to, group.dim, mesh.points)
        for piece in group.pieces(nodes.shape[0]) if group.dim >= k else ():
            if is_uniform(mesh, metric):
                # No order of the corners matters here, and the simplices' own is the quickest.
                cells = Cells.of(mesh, piece.dim, piece.own_positions)
                values = components_at(form, cells.at(nodes))
            else:
                values = sampled(form, mesh, piece, exact_to)
            if is_uniform(mesh, metric) and (not k or piece.dim == mesh.ambient_dim):
                squares = xp.sum(_real_product(values, values), axis=-1)
                squares = (
                    xp.reshape(squares, (*squares.shape[:2], -1)) * piece.volumes()[None, :, None]
                )
            else:
                duals = _on_dual_basis(values, mesh, metric, piece, k, exact_to)
                parts = along(values, mesh, piece, k, exact_to)
                squares = xp.sum(_real_product(parts, duals), axis=1)
            owners, members = complex.owners(piece.dim)[piece.own_positions], complex.batch_size
            sums = library.combine(weights, squares)
            total = total + library.segment_sum(sums, owners, members or 1)
    leading = () if complex.batch_size is None else (complex.batch_size,)
    return xp.reshape(safe_sqrt(total), (*leading, *values.shape[2:-1]))


def _real_product(left: Array, right: Array) -> Array:
    xp = ops(left).xp
    return (
        xp.real(left * xp.conj(right))
        if xp.isdtype(left.dtype, "complex floating")
        else left * right
    )
