"""Faces, orientations and the (co)boundary, read from a complex's tables wherever they are.

A *slot* i of a simplex is its i-th smallest vertex.
"""

from collections.abc import Sequence

import scipy.sparse

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance

from .cochain import Cochain, is_sparse, weigh
from .cochain import scale_rows as scale_rows
from .complex import SimplicialComplex
from .integers import without_wrapping


def coboundary(cochain: Cochain) -> Cochain:
    """(dc)(σ) = c(∂σ). At the top degree this is the cochain with no rows."""
    complex, degree = instance(cochain, Cochain, "cochain").complex, cochain.degree + 1
    return Cochain._unchecked(complex, degree, sum_over_faces(complex, degree, cochain.values))


def sum_over_faces(complex: SimplicialComplex, dim: int, values: Array) -> Array:
    """∂ᵀ times `values`, from the faces to the simplices of dimension `dim`."""
    library, level = ops(values), complex._level(dim)

    def total(values: Array) -> Array:
        if level.faces.shape[0] == 0:
            return values[:0, ...]
        terms = scale_rows(library.take(values, level.faces), level.signs)
        return library.xp.sum(terms, axis=1, dtype=terms.dtype)

    return without_wrapping(total, values, terms=dim + 1)


def spread_to_faces(complex: SimplicialComplex, dim: int, values: Array) -> Array:
    """∂ times dense or sparse `values`, from the simplices of dimension `dim` to their faces."""

    def total(values: Array) -> Array:
        if is_sparse(values):
            return complex.boundary(dim) @ values
        library, level = ops(values), complex._level(dim)
        terms = scale_rows(values[:, None, ...], level.signs)
        flat = library.xp.reshape(terms, (values.shape[0] * (dim + 1), *values.shape[1:]))
        faces = library.xp.reshape(library.move(level.faces, values), (-1,))
        return library.segment_sum(flat, faces, complex.count(dim - 1))

    return without_wrapping(total, values, terms=values.shape[0])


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
