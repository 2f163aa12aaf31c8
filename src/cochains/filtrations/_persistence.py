"""Persistence diagrams of edge filtrations, and their landscapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._arrays import HostArray
from cochains._checks import integer
from cochains._limits import MAX_SIMPLICES, refuse_above
from cochains._optional import require

from ._edge_filtration import EdgeFiltration, edge_filtrations

MAX_FEATURE_ENTRIES = 500_000_000


def persistence_diagrams(
    graphs: Any, *, by: Any = "ollivier_ricci", idleness: float = 0.5
) -> list[tuple[HostArray, HostArray]]:
    """When components and cycles appear and vanish as the edges enter, computed by GUDHI.

    A vertex enters with its first edge, and a triangle is filled as soon as its edges are there.
    The arguments are those of `edge_filtrations`.

    Returns:
        For each graph its diagrams of degree 0 and 1, each of shape `(classes, 2)`: birth, and
        death, which is infinite for a class that stays.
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


def persistence_landscapes(diagrams: Sequence[Any], grid: Any, *, depth: int = 10) -> HostArray:
    """λ_k(t), the k-th largest of max(0, min(t − birth, death − t)) over a diagram (Bubenik 2015).

    Args:
        diagrams: What `persistence_diagrams` returns.
        grid: The times t, of shape `(T,)`. A class that never dies rises through to its end.
        depth: The largest k.

    Returns:
        Shape `(graphs, 2, depth, T)`, by degree; average over axis 0 for the mean landscape.
    """
    grid, depth = np.asarray(grid, np.float64), integer(depth, "depth", 1)
    if grid.ndim != 1 or not np.isfinite(grid).all():
        raise ValueError(f"Expected a grid of finite times, of shape (T,); got {grid.shape}.")
    size = len(diagrams) * 2 * depth * len(grid)
    remedy = "Lower the depth or the resolution, or take a sample of the graphs."
    refuse_above(MAX_FEATURE_ENTRIES, size, "landscape values", remedy)
    landscapes = np.zeros((len(diagrams), 2, depth, len(grid)))
    for of_graph, pair in zip(landscapes, diagrams, strict=True):
        if len(pair) != 2:
            raise ValueError(f"Expected two diagrams for each graph, got {len(pair)}.")
        for landscape, diagram in zip(of_graph, pair, strict=True):
            points = np.asarray(diagram, np.float64).reshape(-1, 2, 1)
            for start in range(0, len(points), 4096):
                births, deaths = points[start : start + 4096].swapaxes(0, 1)
                tents = np.vstack([landscape, np.minimum(grid - births, deaths - grid)])
                landscape[:] = np.sort(tents, axis=0)[: -depth - 1 : -1]
    return landscapes
