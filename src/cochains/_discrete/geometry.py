"""Volumes and barycentric gradients of simplices in any Rⁿ.

Everything goes through Gram–Schmidt, which needs no square root, so it is exact on fractions,
and which loses half as many digits on a thin simplex as a Gram determinant does.
"""

import functools
import math
import operator
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from cochains._base.arrays import Array, ops, to_numpy
from cochains._base.constants import divide, is_exact
from cochains._base.optional import require
from cochains._complex.complex import SimplicialComplex


def exact_points(points: Array) -> Array:
    """NumPy integers as fractions, which divide exactly; machine floats stay floats."""
    library = ops(points)
    if not isinstance(points, np.ndarray) or library.is_floating(points):
        return library.floating(points)
    return points.astype(object) * Fraction(1)


def ascending_corners(complex: SimplicialComplex, points: Array, dim: int) -> list[Array]:
    """The point `(n_k, n)` at each slot of every simplex. Padding gets the standard simplex."""
    library, level = ops(points), complex._level(dim)
    xp = library.xp
    rows = xp.sort(library.move(level.rows, points), axis=1)
    corners = library.take(points, rows.T)
    if dim and not is_exact(points):
        padding = library.move(level.signs, points)[:, 0] == 0
        standard = library.table(np.eye, dim + 1, points.shape[1], -1, like=points)
        corners = xp.where(padding[None, :, None], standard[:, None, :], corners)
    return [corners[slot, ...] for slot in range(dim + 1)]


def require_nondegenerate(complex: SimplicialComplex, points: Array, dim: int) -> None:
    """Raise if a simplex is flat to within rounding, as far as can be told while tracing."""
    rows = complex._level(dim).rows
    if not (dim and ops(points).is_concrete(points) and ops(rows).is_concrete(rows)):
        return
    host = to_numpy(points)
    corners = ascending_corners(complex._map_tables(to_numpy), host, dim)
    slack = 0 if is_exact(host) else (8 * np.finfo(host.dtype).eps) ** 2
    basis: list[Array] = []
    for corner in corners[1:]:
        edge = corner - corners[0]
        basis.append(_rejection(edge, basis))
        height = dot(basis[-1], basis[-1])
        flat = height <= slack * dot(edge, edge) if slack else simplified(height) == 0
        if flat.any():
            raise ValueError(
                "Expected simplices of positive volume, got the degenerate "
                f"{complex.simplices(dim)[flat.argmax()].tolist()} in R^{host.shape[1]}. Move its "
                "points apart or remove it; or pass the complex alone, which needs no metric."
            )


def volumes(corners: Sequence[Array]) -> Array:
    """The unsigned volume of each simplex; 1 for a point."""
    if len(corners) == 1:
        return ops(corners[0]).xp.ones_like(corners[0][:, 0])
    squares = (dot(vector, vector) for vector in _orthogonal_edges(corners))
    product = functools.reduce(operator.mul, squares)
    return divide(square_root(product), math.factorial(len(corners) - 1))


def barycentric_gradients(corners: Sequence[Array]) -> list[Array]:
    """∇λ_i within each simplex: the altitude to corner i over its squared length."""
    if len(corners) == 1:
        return [0 * corners[0]]
    gradients = []
    for slot, corner in enumerate(corners):
        altitude = _orthogonal_edges([*corners[:slot], *corners[slot + 1 :], corner])[-1]
        gradients.append(altitude / dot(altitude, altitude)[:, None])
    return gradients


def dot(left: Array, right: Array) -> Array:
    return ops(left).xp.sum(left * right, axis=-1)


def square_root(values: Array) -> Array:
    if is_exact(values):
        return np.frompyfunc(require("sympy", extra="symbolic").sqrt, 1, 1)(simplified(values))
    return ops(values).xp.sqrt(values)


def simplified(values: Array) -> Array:
    """Formulas in symbols with their fractions cancelled; numbers as they are."""
    if not is_exact(values):
        return values
    return np.frompyfunc(lambda v: v.factor() if getattr(v, "free_symbols", 0) else v, 1, 1)(values)


def _orthogonal_edges(corners: Sequence[Array]) -> list[Array]:
    basis: list[Array] = []
    for corner in corners[1:]:
        basis.append(_rejection(corner - corners[0], basis))
    return basis


def _rejection(vector: Array, basis: Sequence[Array]) -> Array:
    for other in basis:
        vector = vector - other * (dot(vector, other) / dot(other, other))[:, None]
    return vector
