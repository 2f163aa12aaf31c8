"""Persistence diagrams of edge filtrations, and their landscapes."""

from collections.abc import Sequence

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._base.optional import require

from ._edge_filtration import EdgeFiltration, EdgeOrder, Graphs, edge_filtrations

MAX_FEATURE_ENTRIES = 500_000_000
_POINTS_AT_ONCE = 4096


def persistence_diagrams(
    graphs: Graphs, *, by: EdgeOrder = "ollivier_ricci", idleness: float = 0.5
) -> list[tuple[HostArray, HostArray]]:
    """When components and cycles appear and vanish as the edges enter, computed by GUDHI.

    A vertex enters with its first edge, and a triangle is filled as soon as its edges are there.
    The arguments are those of `edge_filtrations`.

    Returns:
        For each graph its diagrams of degree 0 and 1, each of shape `(classes, 2)`: birth, and
        death, which is infinite for a class that stays.

    Example:
        >>> from cochains.filtrations import persistence_diagrams
        >>> ((components, cycles),) = persistence_diagrams([[(0, 1), (1, 2), (2, 3), (3, 0)]])
        >>> cycles.tolist()
        [[0.5, inf]]
    """
    return list(map(_diagrams, edge_filtrations(graphs, by=by, idleness=idleness)))


def _diagrams(filtration: EdgeFiltration) -> tuple[HostArray, HostArray]:
    edges = filtration.edges
    if not len(edges):
        return np.zeros((0, 2)), np.zeros((0, 2))
    triangles = (np.bincount(edges.ravel())[edges].min(axis=1) - 1).sum() / 3
    remedy = "Drop the weakest edges first."
    refuse_above(MAX_SIMPLICES, triangles, "the possible triangles of one graph", remedy)
    tree = require("gudhi", extra="persistence").SimplexTree()
    tree.insert_batch(edges.T, filtration.values)
    tree.expansion(2)
    # GUDHI leaves out the top degree unless asked, and without triangles that holds the cycles.
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=tree.dimension() < 2)
    components, cycles = (tree.persistence_intervals_in_dimension(k).reshape(-1, 2) for k in (0, 1))
    return components[np.lexsort(components.T[::-1])], cycles[np.lexsort(cycles.T[::-1])]


def persistence_landscapes(
    diagrams: Sequence[Sequence[HostArray]],
    grid: HostArray | Sequence[float],
    *,
    depth: int | None = None,
) -> HostArray:
    """λ_k(t), the k-th largest of max(0, min(t − birth, death − t)) over a diagram (Bubenik 2015).

    Args:
        diagrams: What `persistence_diagrams` returns.
        grid: The times t, of shape `(T,)`. A class that never dies rises through to its end.
        depth: The largest k. By default the largest for which some λ_k is not zero.

    Returns:
        Shape `(graphs, 2, depth, T)`, by degree; average over axis 0 for the mean landscape.

    Example:
        >>> from cochains.filtrations import persistence_landscapes
        >>> persistence_landscapes([([[0, 4]], [])], range(5))[0, 0].tolist()
        [[0.0, 1.0, 2.0, 1.0, 0.0]]
    """
    grid = np.asarray(grid, np.float64)
    if grid.ndim != 1 or not np.isfinite(grid).all():
        raise ValueError(f"Expected a grid of finite times, of shape (T,); got {grid.shape}.")
    if any(len(pair) != 2 for pair in diagrams):
        raise ValueError("Expected two diagrams for each graph, of degrees 0 and 1.")
    parts = [np.asarray(part, np.float64).reshape(-1, 2) for pair in diagrams for part in pair]
    if depth is None:
        depth = max([1, *(_most_alive(points, grid) for points in parts)])
    size = len(parts) * integer(depth, "depth", 1) * len(grid)
    remedy = "Set a lower depth, or take a sample of the graphs."
    refuse_above(MAX_FEATURE_ENTRIES, size, "landscape values", remedy)
    landscapes = np.zeros((len(parts), depth, len(grid)))
    step = max(depth, _POINTS_AT_ONCE)
    for landscape, points in zip(landscapes, parts, strict=True):
        for start in range(0, len(points), step):
            births, deaths = points[start : start + step, :, None].swapaxes(0, 1)
            tents = np.vstack([landscape, np.minimum(grid - births, deaths - grid)])
            landscape[:] = np.sort(tents, axis=0)[: -depth - 1 : -1]
    return landscapes.reshape(len(diagrams), 2, depth, len(grid))


def _most_alive(points: HostArray, grid: HostArray) -> int:
    births, deaths = np.sort(points, axis=0).T
    return int((births.searchsorted(grid) - deaths.searchsorted(grid, "right")).max(initial=0))
