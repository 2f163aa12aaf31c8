"""Heat on the triangles of a surface, which concave creases hold back.

Heat is here a 2-form and its flux a 1-form, so Δ = d ⋆⁻¹ dᵀ, where the star of an edge is its
resistance: the way across it, over its length. A concave edge adds its angle to that way, since
parts tend to meet at such edges (Hoffman and Richards, 1984). Cutting the triangles finer changes
neither the angle along a crease nor its length, and so leaves it the same obstacle.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex

from .heat_modes import faded, slowest_modes

# The way that one radian of concavity adds, as a share of the root of the surface's area.
_DETOUR = 0.3
# A triangle counts as at least this high, for its size.
_THICKNESS = 1e-4


class Hinges(NamedTuple):
    """The edges with exactly two triangles. Any other edge insulates."""

    edges: HostArray
    sides: HostArray
    """(2, hinges): the triangles."""
    clash: HostArray
    """Whether their orientations disagree."""

    @classmethod
    def of(cls, complex: SimplicialComplex) -> "Hinges":
        incidence = complex.boundary(2)
        edges = np.flatnonzero(np.diff(incidence.indptr) == 2)
        places = incidence.indptr[edges] + np.arange(2)[:, None]
        first, second = incidence.data[places]
        return cls(edges, incidence.indices[places].astype(np.int64), first == second)


def middles_and_normals(
    complex: SimplicialComplex, points: HostArray
) -> tuple[HostArray, HostArray]:
    """The barycentre of each triangle in R³, and the normal whose length is its area."""
    a, b, c = points[complex.simplices(2).T]
    return (a + b + c) / 3, np.cross(b - a, c - a) / 2


def crease_modes(
    complex: SimplicialComplex, points: HostArray, count: int
) -> tuple[HostArray, HostArray]:
    """The slowest eigenvalues and densities `(n_2, count)` on one surface of unit area.

    Its normals must point outwards. As in `HeatKernel`, constants are left out, the last modes
    fade, and zeros fill up.
    """
    middles, normals = middles_and_normals(complex, points)
    edges, sides, clash = Hinges.of(complex)
    lengths = np.linalg.norm(np.subtract(*points[complex.simplices(1).T]), axis=1) + 1e-9
    floors = _THICKNESS * lengths[complex._host_level(2).faces].max(axis=1) ** 2
    areas = np.hypot(np.linalg.norm(normals, axis=1), floors)

    # The normal of a flat triangle is only rounding, and its angles fade out with it.
    near, far = (normals / areas[:, None])[sides]
    angles = np.arctan2(np.linalg.norm(np.cross(near, far), axis=1), np.vecdot(near, far))
    angles *= np.vecdot(near, near) * np.vecdot(far, far)
    is_concave = (np.vecdot(near - far, np.subtract(*middles[sides])) < 0) & ~clash
    ways = 2 / 3 * areas[sides].sum(axis=0) / lengths[edges] + _DETOUR * angles * is_concave

    entries = np.repeat([1.0, -1.0], len(edges)), (sides.ravel(), np.tile(np.arange(len(edges)), 2))
    d = scipy.sparse.csr_array(entries, (len(areas), len(edges)))
    stiffness = (d * (lengths[edges] / ways)) @ d.T
    found = slowest_modes(stiffness.tocsr(), scipy.sparse.diags_array(areas).tocsr(), 2, count)
    return faded(found.eigenvalues, found.vectors, count, found.is_complete)
