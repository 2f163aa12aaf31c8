"""Faces, orientations and the (co)boundary, read from a complex's tables wherever they are.

A *slot* i of a simplex is its i-th smallest vertex.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance

from .cell_complex import CellComplex
from .cochain import Cochain, is_sparse, scale_rows, weigh
from .complex import SimplicialComplex
from .host import known
from .integers import without_wrapping


def coboundary(cochain: Cochain) -> Cochain:
    """(dc)(σ) = c(∂σ). At the top degree this is the cochain with no rows."""
    complex, degree = instance(cochain, Cochain, "cochain").complex, cochain.degree + 1
    return Cochain._unchecked(complex, degree, sum_over_faces(complex, degree, cochain.values))


def sum_over_faces(complex: SimplicialComplex | CellComplex, dim: int, values: Array) -> Array:
    """∂ᵀ times `values`, from the faces to the cells of dimension `dim`."""
    if isinstance(complex, CellComplex):
        faces, cells, signs = incidences(complex, dim)
        return _carried(values, faces, cells, signs, complex.count(dim))
    library, level = ops(values), complex._level(dim)

    def total(values: Array) -> Array:
        if level.faces.shape[0] == 0:
            return values[:0, ...]
        return library.gather_sum(values, level.faces, level.signs)

    return without_wrapping(total, values, terms=dim + 1)


def spread_to_faces(complex: SimplicialComplex | CellComplex, dim: int, values: Array) -> Array:
    """∂ times dense or sparse `values`, from the cells of dimension `dim` to their faces."""
    if isinstance(complex, CellComplex) and not is_sparse(values):
        faces, cells, signs = incidences(complex, dim)
        return _carried(values, cells, faces, signs, complex.count(dim - 1))

    def total(values: Array) -> Array:
        if isinstance(complex, CellComplex) or is_sparse(values):
            return complex.boundary(dim) @ values
        level = complex._level(dim)
        return ops(values).scatter_sum(values, level.faces, level.signs, complex.count(dim - 1))

    return without_wrapping(total, values, terms=values.shape[0])


def incidences(complex: SimplicialComplex | CellComplex, dim: int) -> tuple[Array, Array, Array]:
    """The row, the column and the value of each entry of ∂ from dimension `dim`."""
    if isinstance(complex, CellComplex) and 1 <= dim <= complex.dim:
        return complex._incidences[dim - 1][:3]
    if isinstance(complex, CellComplex) or not dim:
        return (np.zeros(0, np.int64),) * 3
    level = complex._level(dim)
    xp, cells = ops(level.faces).xp, np.arange(level.faces.shape[0]).repeat(dim + 1)
    return xp.reshape(level.faces, (-1,)), cells, xp.reshape(level.signs, (-1,))


def mean_over_incident(
    complex: SimplicialComplex | CellComplex, start: int, end: int, values: Array
) -> Array:
    """Values without sign, from one dimension to another by means over faces or over cofaces."""
    library, dims = ops(values), range(min(start, end) + 1, max(start, end) + 1)
    for dim in dims if start < end else reversed(dims):
        faces, cells, signs = incidences(complex, dim)
        sources, targets = (faces, cells) if start < end else (cells, faces)
        sizes, count = abs(signs), complex.count(dim - (start > end))
        totals = ops(sizes).segment_sum(sizes, targets, count)
        shares = library.cast(sizes, values) / library.cast(
            ops(totals).take(totals + (totals == 0), targets), values
        )
        values = library.segment_sum(
            scale_rows(library.take(values, sources), shares), targets, count
        )
    return values


def _carried(values: Array, sources: Array, targets: Array, signs: Array, count: int) -> Array:
    """The matrix with `signs` at (`targets`, `sources`) times `values`."""

    def total(values: Array) -> Array:
        library = ops(values)
        return library.segment_sum(scale_rows(library.take(values, sources), signs), targets, count)

    weight = known(signs)
    terms = signs.shape[0] if weight is None else int(np.abs(weight).sum())
    return without_wrapping(total, values, terms=terms)


def multiply(matrix: scipy.sparse.csr_array | scipy.sparse.csc_array, values: Array) -> Array:
    """A sparse host matrix times `(n, *channels)` values on any backend."""
    return weigh(values, matrix.T)


def face(complex: SimplicialComplex, dim: int, slots: Sequence[int]) -> tuple[Array, Array]:
    """The face on these slots of each `dim`-simplex.

    Returns its position, and the product of its orientation and the simplex's, each taken
    relative to ascending order.
    """
    rows = complex._level(dim).rows
    library = ops(rows)
    positions = library.move(library.xp.arange(rows.shape[0]), rows)
    signs = library.xp.ones_like(positions)
    for slot in range(dim, -1, -1):
        if slot not in slots:
            level = complex._level(dim)
            signs = signs * library.take(level.signs[:, slot], positions) * (-1) ** slot
            positions = library.take(level.faces[:, slot], positions)
            dim -= 1
    return positions, signs


def orientations(complex: SimplicialComplex, dim: int) -> Array:
    """+1 for each simplex that is oriented as its ascending order is, and -1 for the others."""
    return face(complex, dim, (0,))[1]


def is_maximal(complex: SimplicialComplex, dim: int) -> Array:
    """1 for each simplex that is the face of no other, and 0 for the rest and for padding."""
    level, above = complex._level(dim), complex._level(dim + 1)
    rows = level.rows
    library = ops(rows)
    faces, signs = (library.xp.reshape(library.move(table, rows), (-1,)) for table in above[1:3])
    free = library.segment_sum(library.cast(signs != 0, rows), faces, rows.shape[0]) == 0
    return library.cast(free & (level.signs[:, 0] != 0) if dim else free, rows)


def coface_tables(complex: SimplicialComplex, dim: int, every: bool) -> list[tuple[int, Array]]:
    """The simplices of the highest dimension around each `dim`-simplex: one of them, or `every`.

    Each table comes with its dimension, and has 1 + the position of one such simplex, or 0. Of a
    complex that is being traced, at most two are found: the first and the last.
    """
    tables, is_done = [], None
    for top in range(complex.dim, dim - 1, -1):
        rows = complex._level(top).rows
        library, xp, count = ops(rows), ops(rows).xp, complex.count(dim)
        numbers = library.move(xp.arange(1, rows.shape[0] + 1), rows)
        pairs = [face(complex, top, own) for own in itertools.combinations(range(top + 1), dim + 1)]
        faces = xp.concat([positions for positions, _ in pairs])
        # Padding has the sign 0.
        left = xp.concat([xp.where(signs != 0, numbers, 0 * numbers) for _, signs in pairs])
        if is_done is not None:
            left = xp.where(library.take(is_done, faces), xp.zeros_like(left), left)
        own = [library.segment_max(left, faces, count) if top > dim else left]
        if every and top > dim and isinstance(rows, np.ndarray):
            while (left := np.where(own[-1][faces] == left, 0, left)).any():
                own.append(library.segment_max(left, faces, count))
        elif every and top > dim:
            beyond = rows.shape[0] + 1
            first = beyond - library.segment_max(beyond - left, faces, count)
            own.append(xp.where(first < own[0], first, xp.zeros_like(first)))
        tables += [(top, table) for table in own]
        is_done = own[0] > 0 if is_done is None else is_done | (own[0] > 0)
        if library.is_concrete(is_done) and xp.all(is_done):
            break
    return tables
