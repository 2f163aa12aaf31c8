"""Ollivier–Ricci curvature, and what it says about the diameter."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray
from cochains._complex.cochain import Cochain
from cochains._graphs import EdgeValues, Graph, GraphLike, as_graph, as_pairs

from ._measures import Measures, checked_idleness, measure_matrix
from ._wasserstein import refuse_oversized, wasserstein

# A flat edge may come out a few units in the last place above zero.
_FLAT = 1e-12


def ollivier_ricci(
    graph: GraphLike,
    idleness: float = 0.5,
    lengths: EdgeValues | None = None,
    *,
    measures: Measures | None = None,
) -> Cochain:
    """κ(i, j) = 1 − W₁(μᵢ, μⱼ) / d(i, j) on every edge (Ollivier 2009).

    d is the shortest-path metric, and W₁ the exact cost of moving one measure onto the other.
    The measure μᵥ keeps `idleness` at v and spreads the rest evenly over all neighbours.
    Curvature does not depend on the orientation of an edge, and carries no gradient.

    Args:
        graph: A complex, a mesh, a batch, a NetworkX graph, or a list of edges between any
            labels. Directions are ignored, and self-loops are dropped with a warning.
        idleness: The mass that stays, from 0 to 1.
        lengths: Positive edge lengths; all 1 by default. One number for each edge, a 1-cochain,
            a dictionary `{(i, j): length}`, the name of a NetworkX edge attribute, or
            `"euclidean"` for a mesh.
        measures: Your own μ, in place of `idleness`: a dense or sparse matrix whose row v is μᵥ,
            or a function or dictionary that takes a vertex's label to `{label: mass}`.

    Returns:
        A 1-cochain with values of shape `(edges,)`, in the order of `edge_labels(graph)`.

    Example:
        >>> from cochains.curvature import ollivier_ricci
        >>> ollivier_ricci([(0, 1), (1, 2), (0, 2)]).values.round(9).tolist()
        [0.75, 0.75, 0.75]
    """
    network = as_graph(graph)
    return network.cochain(1, _on_edges(network, idleness, lengths, measures), lengths)


def ollivier_ricci_pairs(
    graph: GraphLike,
    pairs: Iterable[Sequence[Hashable]],
    idleness: float = 0.5,
    lengths: EdgeValues | None = None,
    *,
    measures: Measures | None = None,
) -> Array:
    """κ(i, j) = 1 − W₁(μᵢ, μⱼ) / d(i, j) for any pairs of distinct vertices.

    `pairs` has shape `(pairs, 2)`, in the graph's own labels. The other arguments are those of
    `ollivier_ricci`.

    Returns:
        Shape `(pairs,)`. Where no path joins i and j, κ is undefined and the entry is NaN.

    Example:
        >>> from cochains.curvature import ollivier_ricci_pairs
        >>> ollivier_ricci_pairs([("a", "b"), ("b", "c")], [("a", "c")]).tolist()
        [0.5]
    """
    network = as_graph(graph)
    ends = network.find(itertools.chain.from_iterable(as_pairs(pairs, "pairs"))).reshape(-1, 2)
    same = ends[:, 0] == ends[:, 1]
    if same.any():
        raise ValueError(
            f"Expected pairs of distinct vertices, got {network.name_edge(ends[same][0])}, for "
            "which κ divides by zero. Leave it out."
        )
    joined = network.components[ends[:, 0]] == network.components[ends[:, 1]]
    values = np.full(len(ends), np.nan)
    values[joined] = _on_pairs(network, ends[joined], idleness, lengths, measures)
    return network.export(values, lengths)


def jumps(
    graph: GraphLike,
    idleness: float = 0.5,
    lengths: EdgeValues | None = None,
    *,
    measures: Measures | None = None,
) -> Cochain:
    """J(i) = W₁(δᵢ, μᵢ), the mean length of a step from i, as a 0-cochain.

    Wherever κ(i, j) > 0, d(i, j) ≤ (J(i) + J(j)) / κ(i, j). The arguments are those of
    `ollivier_ricci`.

    Returns:
        Values of shape `(vertices,)`.

    Example:
        >>> from cochains.curvature import jumps
        >>> jumps([(0, 1), (1, 2)], lengths=[2, 6]).values.tolist()
        [1.0, 2.0, 3.0]
    """
    network = as_graph(graph)
    return network.cochain(0, _jumps(network, idleness, lengths, measures), lengths)


def diameter_bound(
    graph: GraphLike,
    idleness: float = 0.5,
    lengths: EdgeValues | None = None,
    *,
    measures: Measures | None = None,
) -> float:
    """2 · maxᵢ J(i) / K ≥ diameter, where K > 0 is the least curvature of an edge.

    This is Ollivier's Bonnet–Myers theorem; hypercubes attain it. The bound is infinite if
    K ≤ 0 or the graph is disconnected. The arguments are those of `ollivier_ricci`.

    Example:
        >>> from cochains.curvature import diameter_bound
        >>> diameter_bound([(0, 1), (1, 2), (2, 3), (3, 0)])
        2.0
    """
    network = as_graph(graph)
    least = _on_edges(network, idleness, lengths, measures).min(initial=1)
    if least <= _FLAT or network.components.any():
        return math.inf
    return float(2 * _jumps(network, idleness, lengths, measures).max(initial=0) / least)


def _on_edges(graph: Graph, idleness: float, lengths: Any, measures: Any) -> HostArray:
    idleness = checked_idleness(idleness)
    if lengths is not None:
        lengths = graph.edge_values(lengths, "lengths")
    if measures is not None or (lengths is not None and (lengths != lengths[:1]).any()):
        return _on_pairs(graph, graph.edges, idleness, lengths, measures)
    refuse_oversized((graph.degrees + 1)[graph.edges].prod(axis=1))
    from ._unit_edges import unit_edge_costs

    # The kernel waits mostly for memory, so narrow indices pay.
    starts, neighbours, edge_of = (table.astype(np.int32) for table in graph.adjacency)
    return 1 - unit_edge_costs(starts, neighbours, edge_of, idleness)


def _on_pairs(
    graph: Graph, pairs: HostArray, idleness: float, lengths: Any, measures: Any
) -> HostArray:
    # d(i, j) = W₁(δᵢ, δⱼ), so distances are solved beside the transport and share its searches.
    problems = np.hstack([pairs, pairs + graph.order]).reshape(-1, 2)
    costs = _transport(graph, problems, idleness, lengths, measures)
    return np.asarray(1 - costs[::2] / costs[1::2])


def _jumps(graph: Graph, idleness: float, lengths: Any, measures: Any) -> HostArray:
    problems = np.arange(graph.order)[:, None] + [graph.order, 0]
    return _transport(graph, problems, idleness, lengths, measures)


def _transport(
    graph: Graph, problems: HostArray, idleness: float, lengths: Any, measures: Any
) -> HostArray:
    """W₁ for pairs of measures, where number v is μᵥ and number `order + v` is δᵥ."""
    steps = measure_matrix(graph, checked_idleness(idleness), measures)
    lengths = graph.edge_values(1 if lengths is None else lengths, "lengths")
    if not len(problems):
        return np.zeros(0)
    both = scipy.sparse.vstack([steps, scipy.sparse.eye_array(graph.order)], format="csr")
    return wasserstein(graph, lengths, both, problems)
