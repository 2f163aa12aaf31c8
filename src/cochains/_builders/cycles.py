"""Cycles of a graph as 2-chains, so that 2-forms apply to rings and other polygonal cells."""

import itertools
from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, is_array, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.batching import partition
from cochains._complex.closure import vertex_labels
from cochains._complex.cochain import Chain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh
from cochains._complex.rows import find_rows, starts_of


def fill_cycles(mesh: Mesh, cycles: Iterable[Sequence[int]] | Array) -> tuple[Mesh, Chain]:
    """Span each cycle by a 2-chain: the cone Σ [c, vᵢ, vᵢ₊₁] over a new vertex c at its centroid.

    The boundary of each chain is its cycle, so `integrate(form, filled, over=cells)` gives one
    integral of a 2-form for each ring, and Stokes' theorem holds on it.

    Args:
        mesh: A mesh or a batch, on any backend.
        cycles: Closed walks along the mesh's edges, such as `[[0, 1, 2, 3], [2, 3, 4]]`, each
            naming at least three vertices once. The direction of a walk orients its chain.

    Returns:
        The filled mesh, with floating points, and a sparse 2-chain with one column for each cycle.
        Old simplices keep their order and orientation, and new ones follow them; in a batch that
        holds within each member, so the vertices of later members are renumbered.

    Examples:
        >>> ring = cc.io.from_path([[0, 0], [1, 0], [1, 1], [0, 1]], closed=True)
        >>> filled, faces = cc.io.fill_cycles(ring, [[0, 1, 2, 3]])
        >>> filled.complex.counts, faces.values.shape
        ((5, 8, 4), (4, 1))
    """
    require_straight(mesh, "`fill_cycles`")
    complex = instance(mesh, Mesh, "mesh").complex
    tails, sizes = _flattened(cycles)
    cycle = np.repeat(np.arange(len(sizes)), sizes)
    starts = starts_of(sizes)
    heads = np.roll(tails, -1)
    heads[starts + sizes - 1] = tails[starts]
    _require_simple_cycles(complex, cycle, tails, heads)

    library = ops(mesh.points)
    points = library.floating(mesh.points)
    sums = library.segment_sum(library.take(points, tails), cycle, len(sizes))
    centroids = sums / library.cast(sizes[:, None], sums)
    cones = np.column_stack([points.shape[0] + cycle, tails, heads])
    coned = SimplicialComplex(*map(complex.simplices, range(complex.dim + 1)), cones)
    filled = Mesh._unchecked(coned, library.xp.concat([points, centroids], axis=0))

    rows = complex.count(2) + np.arange(len(cones))
    if complex.batch_size is not None:
        owners = np.concatenate([complex.owners(0), complex.owners(0)[tails[starts]]])
        filled = partition(filled, owners, batch_size=complex.batch_size)
        rows = np.argsort(np.argsort(owners[coned.simplices(2)[:, 0]], kind="stable"))[rows]
    entries = np.ones(len(rows), np.int64), (rows, cycle)
    cells = scipy.sparse.csr_array(entries, shape=(coned.count(2), len(sizes)))
    return filled, Chain(filled, 2, cells)


def _flattened(cycles: Any) -> tuple[HostArray, HostArray]:
    """All vertices end to end, and the length of each cycle."""
    listed = to_numpy(cycles).tolist() if is_array(cycles) else list(cycles)
    for kind in set(map(type, listed)):
        if issubclass(kind, Set) or not hasattr(kind, "__len__"):
            raise TypeError(
                f"Expected each cycle as a sequence of vertices, got {kind.__name__}. Write them "
                "like [[0, 1, 2, 3], [2, 3, 4]]."
            )
    sizes = np.fromiter(map(len, listed), np.int64, len(listed))
    if (sizes < 3).any():
        short = sizes.argmin()
        raise ValueError(f"Expected at least 3 vertices in cycle {short}, got {sizes[short]}.")
    vertices = np.array(list(itertools.chain.from_iterable(listed)))
    if vertices.ndim != 1:
        raise ValueError("Expected each cycle as a sequence of vertices, got one of edges.")
    return vertex_labels(vertices), sizes


def _require_simple_cycles(
    complex: SimplicialComplex, cycle: HostArray, tails: HostArray, heads: HostArray
) -> None:
    visits = np.column_stack([cycle, tails])
    repeated = find_rows(visits, visits) != np.arange(len(visits))
    if repeated.any():
        number, vertex = visits[repeated.argmax()]
        raise ValueError(
            f"Expected each vertex once in cycle {number}, got {vertex} twice. The step from the "
            "last vertex back to the first is implied."
        )
    steps = np.column_stack([tails, heads])
    missing = find_rows(np.sort(complex.simplices(1), axis=1), np.sort(steps, axis=1)) < 0
    if missing.any():
        raise ValueError(
            f"Expected cycle {cycle[missing.argmax()]} to follow the mesh's edges, got the step "
            f"{steps[missing.argmax()].tolist()}, which is none. List its vertices in order."
        )
