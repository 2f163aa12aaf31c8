"""The transform of every vertex's neighbourhood."""

import itertools
import operator
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._complex.batching import partition, vertex_points
from cochains._complex.closure import vertex_labels
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.integers import without_wrapping
from cochains._complex.mesh import Mesh
from cochains._complex.rows import ranges, starts_of

from ._arguments import checked_sharpness
from ._curves import euler_curves, refuse_oversized
from ._morse import Skeleton
from ._transform import heights_of

# About the most (simplex, direction) pairs in the neighbourhoods of one chunk of centres.
_CHUNK_PAIRS = 2**23


def local_ect(
    mesh: Mesh,
    directions: Array,
    thresholds: Array,
    sharpness: float | Array | None = None,
    *,
    hops: int = 1,
    centred: bool = False,
    vertices: Sequence[int] | Array | None = None,
) -> Array:
    """The ECT of N_k(x) for every vertex x (von Rohrscheidt and Rieck, arXiv:2410.02622).

    N_k(x) holds the simplices whose vertices are all within k edges of x. For a graph with node
    features, the features are the mesh's points. The neighbourhoods are found on the host, so
    the complex cannot be traced; the points and directions can.

    Args:
        mesh: A mesh or a batch, on any backend.
        directions: As in `ect`.
        thresholds: As in `ect`.
        sharpness: As in `ect`.
        hops: k.
        centred: Whether each neighbourhood is first moved so that x lies at the origin.
        vertices: The labels of the vertices x; all of `mesh.complex.vertices` by default.

    Returns:
        Shape `(vertices, D, T)`.

    Examples:
        >>> from cochains.ect import local_ect
        >>> path = cc.Mesh([[0, 1], [1, 2]], [[0], [2], [1]])
        >>> local_ect(path, [[1]], [0, 1, 2]).tolist()
        [[[1, 1, 1]], [[1, 2, 1]], [[0, 1, 1]]]
    """
    require_straight(mesh, "the neighbourhoods of vertices")
    finder = _Finder(instance(mesh, Mesh, "mesh").complex, hops)
    centres, points = finder.positions(vertices), vertex_points(mesh)
    heights, levels = heights_of(points, directions, thresholds, sharpness)
    slope, count = checked_sharpness(sharpness, heights), heights.shape[1]
    refuse_oversized(len(centres) * count * levels.shape[0], "values of Euler curves")
    curves = []
    for chunk in finder.chunks(centres, _CHUNK_PAIRS // max(1, count, centred * mesh.ambient_dim)):
        skeleton, sources = finder.union(chunk)
        if centred:
            # Differences of heights would carry the rounding of the distance from the origin.
            offsets = _copies(points, sources, chunk[skeleton.owners])
            copies, levels = heights_of(offsets, directions, thresholds, sharpness)
        else:
            copies = _copies(heights, sources, None)
        curves.append(euler_curves(copies, skeleton, levels, slope))
    return ops(heights).xp.concat(curves, axis=0)


def neighbourhoods(
    mesh: Mesh,
    *,
    hops: int = 1,
    centred: bool = False,
    vertices: Sequence[int] | Array | None = None,
) -> Mesh:
    """The neighbourhoods that `local_ect` transforms, as a batch with one member for each vertex.

    The arguments are those of `local_ect`. Simplices keep their orientation.

    Examples:
        >>> from cochains.ect import neighbourhoods
        >>> path = cc.Mesh([[0, 1], [1, 2]], [[0], [2], [1]])
        >>> [part.points.ravel().tolist() for part in neighbourhoods(path, centred=True)]
        [[0, 2], [-2, 0, -1], [1, 0]]
    """
    require_straight(mesh, "the neighbourhoods of vertices")
    finder = _Finder(instance(mesh, Mesh, "mesh").complex, hops)
    centres, remedy = finder.positions(vertices), "Ask for fewer `vertices` or `hops`."
    bound = finder.size_bounds()[centres].sum()
    refuse_above(MAX_SIMPLICES, bound, "simplices that the neighbourhoods may hold", remedy)
    skeleton, sources = finder.union(centres)
    points = _copies(vertex_points(mesh), sources, centres[skeleton.owners] if centred else None)
    complex = SimplicialComplex(np.arange(len(sources))[:, None], *skeleton.simplices)
    return partition(Mesh(complex, points), skeleton.owners, batch_size=len(centres))


def _copies(values: Array, sources: HostArray, origins: HostArray | None) -> Array:
    copies = ops(values).take(values, sources)
    if origins is None:
        return copies
    return without_wrapping(operator.sub, copies, ops(values).take(values, origins), terms=2)


class _Finder:
    """Cuts the neighbourhoods of many centres out of a complex at once."""

    def __init__(self, complex: SimplicialComplex, hops: int) -> None:
        labels = complex._level(0).rows
        if not ops(labels).is_concrete(labels):
            raise TypeError(
                "Expected a complex that can be read, got a traced one. Close over the mesh, or "
                "call `neighbourhoods` first and pass that batch to `ect`."
            )
        self.labels, self.hops = complex.vertices, integer(hops, "hops")
        size = len(self.labels)
        tables = [
            self.labels.searchsorted(complex.simplices(k))
            for k in range(1, max(complex.dim, 1) + 1)
        ]
        steps = np.concatenate([tables[0], tables[0][:, ::-1], np.c_[:size, :size]])
        entries = np.ones(len(steps), bool), (steps[:, 0], steps[:, 1])
        self.step = scipy.sparse.csr_array(entries, shape=(size, size))
        # A simplex is filed under its vertex of least degree, so that hubs bring few candidates.
        degrees = np.diff(self.step.indptr)
        self.filed = []
        for rows in tables:
            anchors = rows[np.arange(len(rows)), degrees[rows].argmin(axis=1)]
            counts = np.bincount(anchors, minlength=size)
            self.filed.append((rows[np.argsort(anchors, kind="stable")], starts_of(counts), counts))

    def positions(self, vertices: Sequence[int] | Array | None) -> HostArray:
        """Where these labels stand among the vertices."""
        if vertices is None:
            return np.arange(len(self.labels))
        wanted = vertex_labels(to_numpy(as_array(vertices, "vertices")))
        if wanted.ndim != 1:
            raise ValueError(f"Expected a flat list of vertices, got shape {wanted.shape}.")
        missing = wanted[~np.isin(wanted, self.labels)]
        if len(missing):
            raise ValueError(
                f"Expected vertices of the mesh, got {missing[0]}, which no simplex names. An "
                f"isolated vertex is given as the simplex [{missing[0]}]."
            )
        return np.asarray(self.labels.searchsorted(wanted))

    def size_bounds(self) -> HostArray:
        """For each vertex, at least the number of simplices tried for its neighbourhood."""
        bounds = np.asarray(1.0 + sum(counts for _, _, counts in self.filed))
        everything = bounds.sum()
        for _ in range(self.hops):
            previous, bounds = bounds, np.minimum(self.step @ bounds, everything)
            if np.array_equal(previous, bounds):
                break
        return bounds

    def chunks(self, centres: HostArray, simplices: int) -> list[HostArray]:
        """Runs of centres whose neighbourhoods hold about this many simplices together."""
        numbers = starts_of(self.size_bounds()[centres]) // max(1, simplices)
        cuts = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(centres)]
        return [centres[start:stop] for start, stop in itertools.pairwise(cuts)]

    def union(self, centres: HostArray) -> tuple[Skeleton, HostArray]:
        """The disjoint union of the neighbourhoods, and the vertex that each of its own copies."""
        size, count = len(self.labels), len(centres)
        entries = np.ones(count, bool), centres, np.arange(count + 1)
        reach = scipy.sparse.csr_array(entries, shape=(count, size))
        for _ in range(self.hops):
            previous, reach = reach, reach @ self.step
            if reach.nnz == previous.nnz:
                break
        reach.sort_indices()
        sources = reach.indices.astype(np.int64)
        owners = np.repeat(np.arange(count), np.diff(reach.indptr))
        keys, simplices = owners * size + sources, []
        for rows, starts, counts in self.filed:
            wanted = rows[ranges(starts[sources], counts[sources])]
            wanted += np.repeat(owners * size, counts[sources])[:, None]
            copies = keys.searchsorted(wanted)
            simplices.append(copies[(keys.take(copies, mode="clip") == wanted).all(axis=1)])
        return Skeleton(simplices, owners, count), sources
