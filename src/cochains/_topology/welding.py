"""Closing the seams of surfaces whose files repeat a corner for each face that has it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.batching import partition
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh

# Points are the same if they are nearer than this share of their mesh's shortest edge.
_TOLERANCE = 1e-3


class Welded(NamedTuple):
    """A batch with its seams closed, and what became of the simplices that it had before."""

    meshes: Mesh
    images: list[HostArray]
    """For each dimension, the new position of each simplex; −1 for one that collapsed."""
    signs: HostArray
    """−1 for each triangle that is wound against its image, and else 1."""

    def steps_back(self, k: int) -> HostArray:
        """For each k-simplex, how many places earlier the first one with its image comes."""
        _, firsts, kinds = np.unique(self.images[k], return_index=True, return_inverse=True)
        return np.where(self.images[k] < 0, 0, np.arange(len(kinds)) - firsts[kinds])


def weld(meshes: Mesh) -> Welded:
    """Make one vertex of those at one place, wherever one of them lies on a boundary.

    A closed surface has no seams, so it stays as it is even where it touches itself.

    Args:
        meshes: A batch of dimension at most 2, on the host.
    """
    complex, firsts = meshes.complex, _first_copies(meshes)
    kept, numbers = np.unique(firsts, return_inverse=True)
    images, signs = [np.arange(complex.count(k)) for k in range(3)], np.ones(complex.count(2), int)
    if len(kept) == len(firsts):
        return Welded(meshes, images, signs)
    rows = [numbers[complex.simplices(k)] for k in range(3)]
    survives = [np.diff(np.sort(own, axis=1), axis=1).all(axis=1) for own in rows]
    rows = [own[mask] for own, mask in zip(rows, survives, strict=True)]
    whole = Mesh(SimplicialComplex(*rows), meshes.points[kept])
    welded = partition(whole, complex.owners(0)[kept], batch_size=len(meshes))
    for k in range(3):
        images[k][~survives[k]] = -1
        images[k][survives[k]], found = welded.complex.locate(rows[k])
    signs[survives[2]] = found
    return Welded(welded, images, signs)


def _first_copies(meshes: Mesh) -> HostArray:
    """For each vertex, the first one that it is to be welded to, which may be itself."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    complex, points = meshes.complex, meshes.points.astype(np.float64)
    edges, owners, own = complex.simplices(1), complex.owners(0), np.arange(len(points))
    triangles_at = np.bincount(complex._host_level(2).faces.ravel(), minlength=len(edges))
    rim = edges[triangles_at == 1].ravel()
    if not len(rim):
        return own
    lengths = np.linalg.norm(np.subtract(*points[edges.T]), axis=1)
    shortest = np.full(len(meshes), np.inf)
    np.minimum.at(shortest, complex.owners(1)[lengths > 0], lengths[lengths > 0])
    # In units of the tolerance, and with one more axis that keeps the members apart.
    places = (points - points[owners.searchsorted(owners)]) / (_TOLERANCE * shortest[owners, None])
    places, kinds = np.unique(np.column_stack([2 * owners, places]), axis=0, return_inverse=True)
    pairs = KDTree(places).query_pairs(1, output_type="ndarray")
    near = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(places),) * 2)
    groups = connected_components(near, directed=False)[1][kinds]
    firsts = np.unique(groups, return_index=True)[1][groups]
    return np.where(np.isin(groups, groups[rim]), firsts, own)
