"""Diagonal Hodge stars (Hirani, *Discrete Exterior Calculus*, 2003).

Where the complex is not pure, each maximal simplex is measured in its own dimension.
"""

import itertools
import math

import numpy as np

from cochains._arrays import Array, common_ops, ops
from cochains._checks import instance, one_of
from cochains._core.cochain import Chain, Cochain
from cochains._core.complex import SimplicialComplex, require_same_complex
from cochains._core.mesh import Mesh
from cochains._limits import refuse_above

from .geometry import (
    ascending_corners,
    barycentric_gradients,
    dot,
    exact_points,
    require_nondegenerate,
    simplified,
    square_root,
    volumes,
)
from .incidence import divide, face, is_exact, is_maximal, scale_rows

DUALS = ("barycentric", "circumcentric")
MAX_FLAGS = 50_000


def cochain_star(cochain: Cochain, mesh: Mesh, *, dual: str = "barycentric") -> Chain:
    """(⋆c)(⋆σ) = c(σ) · |⋆σ| / |σ|, where ⋆σ is the cell dual to σ.

    The result has one value for each dual cell, that is for each k-simplex, so it is returned as
    a k-chain: `pair(a, hodge_star(b, mesh))` is the inner product of a and b.
    """
    values, points = star_operands(cochain, mesh)
    ratios = star_diagonal(mesh.complex, points, cochain.degree, dual)
    return Chain._unchecked(cochain.complex, cochain.degree, scale_rows(values, ratios))


def star_operands(cochain: Cochain, mesh: Mesh) -> tuple[Array, Array]:
    """The values and the points, both exact or in floats. NumPy points suit any backend."""
    instance(cochain, Cochain, "cochain")
    require_same_complex(cochain.complex, instance(mesh, Mesh, "mesh").complex)
    values, points = cochain.values, mesh.points
    if ops(points).name != "NumPy":
        common_ops(values, points, "the cochain and the mesh's points")
    if is_exact(points) and isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        values = values.astype(object)
    if is_exact(values):
        return values, exact_points(points)
    return ops(values).floating(values), ops(points).floating(points)


def star_diagonal(complex: SimplicialComplex, points: Array, k: int, dual: str) -> Array:
    """|⋆σ| / |σ| for each k-simplex σ."""
    measure = _barycentric if one_of(dual, "dual", DUALS) == "barycentric" else _circumcentric
    library = ops(points)
    if k > complex.dim:
        return points[:0, 0]
    for dim in range(k, complex.dim + 1):
        require_nondegenerate(complex, points, dim)
    cells = library.cast(is_maximal(complex, k), points)
    for top in range(k + 1, complex.dim + 1):
        maximal = is_maximal(complex, top)
        if not ops(maximal).is_concrete(maximal) or bool(ops(maximal).xp.any(maximal)):
            cells = cells + measure(complex, points, k, top, library.cast(maximal, points))
    return simplified(cells / volumes(ascending_corners(complex, points, k)))


def _barycentric(
    complex: SimplicialComplex, points: Array, k: int, top: int, counted: Array
) -> Array:
    """Add up the simplices that join the barycentres along each flag from k to `top`."""
    flags = math.perm(top + 1, top - k)
    refuse_above(MAX_FLAGS, flags, "dual pieces of one simplex", "Use the circumcentric dual.")
    corners = ascending_corners(complex, points, top)
    total = 0
    for slots in itertools.combinations(range(top + 1), k + 1):
        start = sum(corners[slot] for slot in slots)
        pieces = 0
        for order in itertools.permutations([s for s in range(top + 1) if s not in slots]):
            sums = itertools.accumulate((corners[slot] for slot in order), initial=start)
            pieces = pieces + volumes([divide(s, k + 1 + i) for i, s in enumerate(sums)])
        positions = face(complex, top, slots)[0]
        total = total + ops(points).segment_sum(pieces * counted, positions, complex.count(k))
    return total


def _circumcentric(
    complex: SimplicialComplex, points: Array, k: int, top: int, counted: Array
) -> Array:
    """A dual cell is a union of cones over its cofaces' cells, with signed heights.

    The signs follow Hirani, Kalyanaraman and VanderZee, *Delaunay Hodge star* (2013).
    """
    library, cells = ops(points), counted
    for dim in range(top, k, -1):
        corners = ascending_corners(complex, points, dim)
        gradients = barycentric_gradients(corners)
        edges = [corner - corners[0] for corner in corners]
        to_centre = sum(dot(e, e)[:, None] * g for e, g in zip(edges, gradients, strict=True))
        below = 0
        for slot, gradient in enumerate(gradients):
            from_face = divide(to_centre, 2) - edges[slot - 1]
            height = dot(gradient, from_face) / square_root(dot(gradient, gradient))
            faces = complex._level(dim).faces[:, slot]
            below = below + library.segment_sum(height * cells, faces, complex.count(dim - 1))
        cells = divide(below, top - dim + 1)
    return cells
