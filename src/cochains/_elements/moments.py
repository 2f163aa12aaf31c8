"""Integrals of any form against a space of forms: its loads, its moments and its norm."""

import math

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import move_axis
from cochains._complex.host import in_numpy
from cochains._complex.mesh import Mesh
from cochains._complex.readout import safe_sqrt
from cochains._forms.cells import Cells
from cochains._forms.form import Form, components_at
from cochains._forms.quadrature import rule_arrays
from cochains._geometry.volumes import require_nondegenerate

from .reference import interpolation, own_forms
from .simplex_group import SimplexGroup, maximal_groups
from .spaces import ElementSpace


def sampled(form: Form, mesh: Mesh, group: SimplexGroup, exact_to: int) -> Array:
    """The components `(nodes, m, *channels, C)` at a rule's nodes on the ascending corners."""
    library = ops(group.points)
    nodes = rule_arrays(exact_to, group.dim, group.points)[0]
    if not form._reads_cells():
        return components_at(form, Cells(library.combine(nodes, library.xp.stack(group.corners))))
    positions = group.faces(tuple(range(group.dim + 1)))
    slots = np.argsort(group.complex.simplices(group.dim)[positions], axis=1)
    ascending = Cells.of(mesh, group.dim, positions)._pieces(np.eye(group.dim + 1)[slots])
    return components_at(form, ascending.at(nodes))


def against(values: Array, blades: Array) -> Array:
    """Components `(nodes, m, *channels, C)` times blades `(m, I, C)`: `(nodes, I, m, columns)`."""
    library, (nodes, count, *channels, width) = ops(values), values.shape
    flat = library.xp.reshape(values, (nodes, 1, count, math.prod(channels), width))
    blades = move_axis(library.cast(blades, values), 1, 0)[None, :, :, None, :]
    return sum(flat[..., i] * blades[..., i] for i in range(width))


def loads_of(form: Form, mesh: Mesh, space: ElementSpace, exact_to: int) -> Array:
    """∫ ⟨ω, φ⟩ for each basis form φ, of shape `(size, *channels)`."""
    library, k, total = ops(mesh.points), space.degree, 0
    for group in maximal_groups(space.complex, library.floating(mesh.points)):
        if group.dim < k:
            continue
        parts = []
        for piece in group.pieces(len(rule_arrays(exact_to, group.dim, group.points)[1])):
            values = sampled(form, mesh, piece, exact_to)
            blades = piece.blades(k) * piece.volumes(k)[:, None, None]
            parts.append(space.tested(piece, against(values, blades), exact_to))
        total = total + space.scatter(group, library.xp.concat(parts, axis=1))
    return library.xp.reshape(total, (space.size, *values.shape[2:-1]))


def interpolated(
    form: Form, mesh: Mesh, order: int, exact_to: int, chosen: list[HostArray] | None = None
) -> Array:
    """The coefficients that have the form's moments, on all simplices or the `chosen` ones."""
    library, k, complex = ops(mesh.points), form.degree, in_numpy(mesh.complex)
    xp, points, space = library.xp, library.floating(mesh.points), ElementSpace(complex, k, order)
    require_nondegenerate(complex, points, complex.dim)
    found = None
    for dim in sorted({block.dim for block in space.blocks}):
        group = SimplexGroup(
            complex, points, dim, None if chosen is None else np.flatnonzero(chosen[dim])
        )
        if found is not None and not group.count:
            break
        values = sampled(form, mesh, group, exact_to)
        along, unknowns = against(values, group.tangents(k)), space.unknowns(group)
        if found is None:
            found = library.cast(np.zeros((space.size, along.shape[-1])), along)
        known = [xp.reshape(along, (math.prod(along.shape[:2]), *along.shape[2:]))]
        matrix = library.table(interpolation, dim, k, order, exact_to, like=along)
        own = library.combine(matrix, xp.concat([*known, library.take(found, unknowns)], axis=0))
        places = unknowns[own_forms(dim, k, order)].ravel()
        flat = xp.reshape(own, (len(places), own.shape[-1]))
        found = found + library.segment_sum(flat, places, space.size)
    return xp.reshape(space.oriented(found), (space.size, *values.shape[2:-1]))


def norms(form: Form, mesh: Mesh, exact_to: int) -> Array:
    """(∫ |ω|²)^½ over the maximal simplices of each member."""
    library, k, complex = ops(mesh.points), form.degree, in_numpy(mesh.complex)
    xp, total = library.xp, 0
    for group in maximal_groups(complex, mesh.points):
        nodes, weights = rule_arrays(exact_to, group.dim, mesh.points)
        for piece in group.pieces(nodes.shape[0]) if group.dim >= k else ():
            positions = piece.faces(tuple(range(piece.dim + 1)))
            values = components_at(form, Cells.of(mesh, piece.dim, positions).at(nodes))
            if k and piece.dim < mesh.ambient_dim:
                lower, upper = against(values, piece.tangents(k)), against(values, piece.blades(k))
                squares, volumes = xp.sum(_real_product(lower, upper), axis=1), piece.volumes(k)
            else:
                squares, volumes = xp.sum(_real_product(values, values), axis=-1), piece.volumes()
            means = xp.reshape(library.combine(weights, squares), (piece.count, -1))
            owners = complex.owners(piece.dim)[positions]
            sums = library.segment_sum(means * volumes[:, None], owners, complex.batch_size or 1)
            total = total + sums
    members = () if complex.batch_size is None else (complex.batch_size,)
    return xp.reshape(safe_sqrt(total), (*members, *values.shape[2:-1]))


def _real_product(left: Array, right: Array) -> Array:
    xp = ops(left).xp
    return (
        xp.real(left * xp.conj(right))
        if xp.isdtype(left.dtype, "complex floating")
        else left * right
    )
