"""Volumes and barycentric gradients of simplices in any Rⁿ.

Everything goes through Gram–Schmidt, which needs no square root, so it is exact on fractions,
and which loses half as many digits on a thin simplex as a Gram determinant does. Each simplex
is first moved to the origin and scaled to unit size, so that neither place nor unit matters.
"""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.constants import divide, is_exact, move_axis
from cochains._base.optional import require
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.host import is_traced, known
from cochains._complex.mesh import Mesh

# The least height of a thickened simplex, as a share of its size.
_THICKNESS = 1e-4


def exact_points(points: Array) -> Array:
    """NumPy integers as fractions, which divide exactly; machine floats stay floats."""
    library = ops(points)
    if not isinstance(points, np.ndarray) or library.is_floating(points):
        return library.floating(points)
    return points.astype(object) * Fraction(1)


class Frame(NamedTuple):
    """The geometry of m simplices, each in the unit of its own `size`."""

    size: Array
    """(m,). Results do not depend on it, so it is held constant in derivatives."""
    edges: list[Array]
    """(m, n) each: from the first corner to the others."""
    gradients: list[Array]
    """(m, n) each: ∇λ₁, ∇λ₂, …, the basis dual to the edges."""
    squared_heights: list[Array]
    """(m,) each: of every corner over those before it."""

    def volumes(self, power: int) -> Array:
        """The volumes in that unit, times `size` to a power."""
        product = ops(self.size).xp.ones_like(self.size)
        if is_exact(product):
            product = square_root(functools.reduce(operator.mul, self.squared_heights, product))
        else:
            product = functools.reduce(
                operator.mul, map(square_root, self.squared_heights), product
            )
            for _ in range(abs(power)):
                product = product * self.size if power > 0 else product / self.size
        return divide(product, math.factorial(len(self.edges)))


def frame_of(corners: Sequence[Array], *, gradients: bool = True) -> Frame:
    """The frame of simplices with these corners `(m, n)`; volumes need no `gradients`."""
    library = ops(corners[0])
    xp, edges = library.xp, [corner - corners[0] for corner in corners[1:]]
    if edges and not is_exact(corners[0]):
        reach = functools.reduce(xp.maximum, (xp.abs(library.stop_gradient(e)) for e in edges))
        size = xp.max(reach, axis=-1)
        edges = [edge / size[:, None] for edge in edges]
    else:
        size = xp.ones_like(corners[0][:, 0])
    altitudes: list[Array] = []
    squares: list[Array] = []
    shears: list[list[Array]] = []
    for altitude in edges:
        shears.append([])
        for other, square in zip(altitudes, squares, strict=True):
            shears[-1].append((dot(altitude, other) / square)[:, None])
            altitude = altitude - other * shears[-1][-1]
        altitudes.append(altitude)
        squares.append(dot(altitude, altitude))
    duals = [a / s[:, None] for a, s in zip(altitudes, squares, strict=True)] if gradients else []
    for later, earlier in itertools.combinations(reversed(range(len(duals))), 2):
        duals[earlier] = duals[earlier] - duals[later] * shears[later][earlier]
    return Frame(size, edges, duals, squares)


def corners_at(points: Array, vertices: Array) -> list[Array]:
    """The point `(m, n)` in each column of `vertices`, laid out for quick sums over coordinates."""
    corners = ops(points).take(points.T, vertices.T, axis=1)
    return [corners[:, slot, :].T for slot in range(vertices.shape[1])]


def ascending_corners(complex: SimplicialComplex, points: Array, dim: int) -> list[Array]:
    """The point `(n_k, n)` at each slot of every simplex. Padding gets the standard simplex."""
    library, level = ops(points), complex._level(dim)
    xp = library.xp
    corners = corners_at(points, xp.sort(library.move(level.rows, points), axis=1))
    if not dim or is_exact(points):
        return corners
    padding = library.move(level.signs, points)[:, :1] == 0
    if library.is_concrete(padding) and not xp.any(padding):
        return corners
    standard = library.table(np.eye, dim + 1, points.shape[1], -1, like=points)
    return [xp.where(padding, standard[i : i + 1, :], corner) for i, corner in enumerate(corners)]


def thickened_corners(mesh: Mesh, dim: int) -> list[Array]:
    """The ascending corners of every simplex, each moved a little along a new axis of its own.

    That adds one small constant to the squared lengths of a simplex's edges, so none is flat: the
    mollification of Sharp and Crane (2020), with a constant for each simplex.
    """
    require_straight(mesh, "the frames of simplices")
    library = ops(mesh.points)
    xp = library.xp
    corners = ascending_corners(mesh.complex, library.floating(mesh.points), dim)
    # By corner, coordinate and simplex, as arithmetic is quickest along a long last axis.
    stacked = xp.stack([corner.T for corner in corners])
    sides = library.stop_gradient(stacked - stacked[:1, ...])
    offsets = sides - xp.mean(sides, axis=0, keepdims=True)
    squares = xp.sum(offsets * offsets, axis=(0, 1)) / (dim + 1)
    # A simplex that has shrunk to a point borrows a size from the others.
    borrowed = _THICKNESS * xp.sum(squares) / max(squares.shape[0], 1)
    lift = _THICKNESS * xp.sqrt(xp.where(squares > 0, squares, borrowed))
    new_axes = library.table(np.eye, dim + 1, like=lift)[:, :, None] * lift[None, None, :]
    return [corner.T for corner in library.unstack(xp.concat([stacked, new_axes], axis=1))]


def require_nondegenerate(complex: SimplicialComplex, points: Array, dim: int) -> None:
    """Raise if a simplex is flat to within rounding, as far as can be told while tracing."""
    host = known(points)
    if not dim or host is None or is_traced(complex):
        return
    corners = ascending_corners(complex._map_tables(to_numpy), host, dim)
    if is_exact(host):
        # Lazily, since the next height would divide by one that is zero.
        frames = (frame_of(corners[: top + 2], gradients=False) for top in range(dim))
        tests = (simplified(frame.squared_heights[-1]) == 0 for frame in frames)
    else:
        slack = 8 * np.finfo(host.dtype).eps
        tests = (~(ratios > slack) for ratios in _height_ratios(corners))
    for flat in tests:
        if flat.any():
            raise ValueError(
                "Expected simplices of positive volume, got the degenerate "
                f"{complex.simplices(dim)[flat.argmax()].tolist()} in R^{host.shape[1]}. Move its "
                "points apart or remove it; or pass the complex alone, which needs no metric."
            )


def thinnest_simplex(complex: SimplicialComplex, points: HostArray) -> tuple[list[int], float]:
    """The simplex whose least height is smallest beside its size, and that ratio."""
    found = [(1.0, [int(complex.vertices[0])])]
    for dim in range(2, complex.dim + 1):
        corners = ascending_corners(complex, points, dim)
        sizes = frame_of(corners, gradients=False).size[:, None]
        slopes = [np.linalg.norm(g * sizes, axis=1) for g in barycentric_gradients(corners)]
        ratios = 1 / np.max(slopes, axis=0)
        found.append((float(ratios.min()), complex.simplices(dim)[ratios.argmin()].tolist()))
    ratio, simplex = min(found)
    return simplex, ratio


def _height_ratios(corners: Sequence[HostArray]) -> list[HostArray]:
    """Each corner's height over the earlier ones, relative to its edge. NaN means flat too."""
    with np.errstate(all="ignore"):
        frame = frame_of(corners, gradients=False)
        pairs = zip(frame.squared_heights, frame.edges, strict=True)
        return [np.sqrt(height / dot(edge, edge)) for height, edge in pairs]


def volumes(corners: Sequence[Array]) -> Array:
    """The unsigned volume of each simplex; 1 for a point."""
    if len(corners) == 1:
        return ops(corners[0]).xp.ones_like(corners[0][:, 0])
    return frame_of(corners, gradients=False).volumes(len(corners) - 1)


def triangle_normals(points: Array, triangles: Array) -> Array:
    """(b − a) × (c − a) / 2: the normal in R³ whose length is the area, `(..., 3)`.

    `triangles` is `(..., 3)`. Points in the plane lie at z = 0.
    """
    library = ops(points)
    xp, missing = library.xp, 3 - points.shape[1]
    columns = xp.concat([points.T, *[xp.zeros_like(points.T[:1, :])] * missing], axis=0)
    a, b, c = (library.take(columns, triangles[..., corner], axis=1) for corner in range(3))
    return move_axis(xp.linalg.cross(b - a, c - a, axis=0), 0, -1) / 2


def barycentric_gradients(corners: Sequence[Array]) -> list[Array]:
    """∇λ_i within each simplex: the altitude to corner i over its squared length."""
    if len(corners) == 1:
        return [0 * corners[0]]
    # At the tip of a needle, minus the sum of the others would be all rounding.
    frame, reverse = frame_of(corners), frame_of(corners[::-1])
    first = reverse.gradients[-1] / reverse.size[:, None]
    return [first, *(gradient / frame.size[:, None] for gradient in frame.gradients)]


def quotient(numerator: Array, denominator: Array) -> Array:
    """`numerator / denominator`, whose derivative never squares a very large or small number."""
    if isinstance(denominator, np.ndarray):
        return numerator / denominator
    unit = ops(denominator).stop_gradient(denominator)
    return (numerator / unit) / (denominator / unit)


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
