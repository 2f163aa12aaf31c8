"""Diagonal Hodge stars (Hirani, *Discrete Exterior Calculus*, 2003).

Where the complex is not pure, each maximal simplex is measured in its own dimension.
"""

import itertools
import math

import numpy as np

from cochains._base.arrays import Array, common_ops, ops, to_numpy
from cochains._base.checks import instance, one_of
from cochains._base.constants import divide, has_symbols, is_exact
from cochains._base.limits import refuse_above
from cochains._complex.cochain import SimplexValues
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.host import is_traced, known
from cochains._complex.incidence import face, is_maximal
from cochains._complex.mesh import Mesh

from .volumes import (
    ascending_corners,
    barycentric_gradients,
    dot,
    exact_points,
    frame_of,
    quotient,
    require_nondegenerate,
    simplified,
    square_root,
    volumes,
)

DUALS = ("barycentric", "circumcentric")
MAX_FLAGS = 50_000
# A dual cell this much smaller than its barycentric counterpart is zero but for rounding.
_VANISHING = 1e-10


def star_operands(cochain: SimplexValues, mesh: Mesh) -> tuple[Array, Array]:
    """The values and the points, both exact or in floats. NumPy points suit any backend."""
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
    ratios = simplified(quotient(cells, volumes(ascending_corners(complex, points, k))))
    if not is_exact(ratios):
        _require_in_range(complex, k, ratios, may_vanish=dual == "circumcentric")
    return ratios


def _require_in_range(
    complex: SimplicialComplex, k: int, ratios: Array, *, may_vanish: bool
) -> None:
    """Raise if volumes overflowed or underflowed, as far as can be told while tracing."""
    if (host := known(ratios)) is None or is_traced(complex):
        return
    sizes = np.abs(host)
    is_subnormal = (sizes < np.finfo(sizes.dtype).tiny) & (not may_vanish or sizes > 0)
    is_real = complex.owners(k) < (complex.batch_size or 1)
    unfit = (~np.isfinite(sizes) | is_subnormal) & is_real
    if unfit.any():
        raise ValueError(
            f"Expected volumes that {sizes.dtype} can hold, but those at the simplex "
            f"{complex.simplices(k)[unfit.argmax()].tolist()} are out of its range. Give the "
            "points in another unit, or in a wider type."
        )


def require_dual_volumes(
    complex: SimplicialComplex, points: Array, k: int, dual: str, *, positive: bool
) -> None:
    """Raise if a dual cell is zero, or not `positive`, as far as can be told while tracing."""
    if dual != "circumcentric" or (host := known(points)) is None or is_traced(complex):
        return
    complex = complex._map_tables(to_numpy)
    if has_symbols(points):
        unfit = star_diagonal(complex, points, k, dual) == 0
    else:
        host = host.astype(np.float64)
        sizes = star_diagonal(complex, host, k, dual)
        least = _VANISHING * star_diagonal(complex, host, k, "barycentric")
        unfit = (sizes if positive else np.abs(sizes)) <= least
    if unfit.any():
        raise ValueError(
            f"Expected circumcentric dual cells of {'positive' if positive else 'some'} volume, "
            f"but that of {complex.simplices(k)[unfit.argmax()].tolist()} is zero"
            f"{' or negative' * positive}. Leave out `metric`, or use a strictly Delaunay mesh."
        )


def _barycentric(
    complex: SimplicialComplex, points: Array, k: int, top: int, counted: Array
) -> Array:
    """Add up the simplices that join the barycentres along each flag from k to `top`."""
    flags = math.perm(top + 1, top - k)
    refuse_above(MAX_FLAGS, flags, "dual pieces of one simplex", "Use the circumcentric dual.")
    placed = ascending_corners(complex, points, top)
    corners = [corner - placed[0] for corner in placed]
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
        size = frame_of(corners, gradients=False).size
        edges = [(corner - corners[0]) / size[:, None] for corner in corners]
        gradients = barycentric_gradients(edges)
        to_centre = sum(dot(e, e)[:, None] * g for e, g in zip(edges, gradients, strict=True))
        below = 0
        for slot, gradient in enumerate(gradients):
            from_face = divide(to_centre, 2) - edges[slot - 1]
            height = size * dot(gradient, from_face) / square_root(dot(gradient, gradient))
            faces = complex._level(dim).faces[:, slot]
            below = below + library.segment_sum(height * cells, faces, complex.count(dim - 1))
        cells = divide(below, top - dim + 1)
    return cells
