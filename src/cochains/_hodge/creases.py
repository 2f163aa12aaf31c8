"""Heat that flows between the triangles of a surface, and that concave creases hold back.

Each triangle has one temperature, and each edge between two triangles is a resistor. Its
resistance is the distance that heat travels to cross the edge, divided by the edge's length. A
concave edge adds a detour in proportion to its angle, because the parts of a shape tend to meet at
such edges (Hoffman and Richards, 1984). Cutting the triangles finer changes neither the angle of a
crease nor its length, so the crease stays the same obstacle.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._geometry.volumes import triangle_normals

# The detour for one radian of concavity, on a surface of unit area.
_DETOUR = 0.3
# No triangle's area counts as less than this, times the square of its longest edge.
_THICKNESS = 1e-4
# Likewise for the length of an edge, on a surface of unit area.
_LEAST_LENGTH = 1e-9


class Hinges(NamedTuple):
    """The edges that have exactly two triangles."""

    edges: HostArray
    sides: HostArray
    """(2, hinges): those triangles."""
    clash: HostArray
    """Whether the two are wound in ways that disagree."""

    @classmethod
    def of(cls, complex: SimplicialComplex) -> "Hinges":
        incidence = complex.boundary(2)
        edges = np.flatnonzero(np.diff(incidence.indptr) == 2)
        places = incidence.indptr[edges] + np.arange(2)[:, None]
        first, second = incidence.data[places]
        return cls(edges, incidence.indices[places].astype(np.int64), first == second)


def crease_laplacian(mesh: Mesh) -> tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]:
    """The stiffness and the mass matrix of one surface whose normals point outwards.

    Heat crosses hinges alone, so boundaries and non-manifold edges insulate.
    """
    complex, points, triangles = mesh.complex, mesh.points, mesh.complex.simplices(2)
    normals, (edges, sides, clash) = triangle_normals(points, triangles), Hinges.of(complex)
    true_areas = np.linalg.norm(normals, axis=1)
    size = np.sqrt(true_areas.sum()) or 1.0
    tails, heads = points[complex.simplices(1).T]
    lengths = np.linalg.norm(heads - tails, axis=1) + _LEAST_LENGTH * size
    longest = lengths[complex._host_level(2).faces].max(axis=1)
    areas = np.hypot(true_areas, _THICKNESS * longest**2)

    # These are unit normals, except on a triangle with no area, whose normal is only rounding.
    # There they shrink to nothing, and the second line takes the angle down with them.
    near, far = (normals / areas[:, None])[sides]
    angles = np.arctan2(np.linalg.norm(np.cross(near, far), axis=1), np.vecdot(near, far))
    angles *= np.vecdot(near, near) * np.vecdot(far, far)
    # Across a concave edge the normals lean towards each other.
    apart = np.subtract(*points[triangles].mean(axis=1)[sides])
    is_concave = (np.vecdot((near - far)[:, : mesh.ambient_dim], apart) < 0) & ~clash
    # A barycentre lies a third of the triangle's height from the edge.
    distances = 2 / 3 * areas[sides].sum(axis=0) / lengths[edges]
    conductances = lengths[edges] / (distances + _DETOUR * size * angles * is_concave)

    entries = np.repeat([1.0, -1.0], len(edges)), (sides.ravel(), np.tile(np.arange(len(edges)), 2))
    jumps = scipy.sparse.csr_array(entries, (len(areas), len(edges)))
    stiffness = (jumps * conductances) @ jumps.T
    return stiffness.tocsr(), scipy.sparse.diags_array(areas).tocsr()
