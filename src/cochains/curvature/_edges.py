"""The names of the edges, and the curvature that only counts their neighbours."""

from collections.abc import Hashable

import numpy as np

from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._graphs import EdgeValues, GraphLike, as_graph
from cochains.io import clique_complex


def edge_labels(graph: GraphLike) -> list[tuple[Hashable, Hashable]]:
    """The edge in each row of a curvature, in the graph's own labels.

    These are the graph's edges in its own order, less self-loops and repeats, so
    `dict(zip(edge_labels(graph), kappa.values))` looks curvature up by edge.

    Example:
        >>> from cochains.curvature import edge_labels
        >>> edge_labels([("b", "a"), ("a", "c"), ("a", "b")])
        [('b', 'a'), ('a', 'c')]
    """
    network = as_graph(graph)
    return [(network.names[start], network.names[end]) for start, end in network.edges.tolist()]


def forman(
    graph: GraphLike, *, weights: EdgeValues | None = None, triangles: bool = False
) -> Cochain:
    """F(e) = 2 − Σ √(w_e / w_f), summed over the other edges f that meet e (Forman 2003).

    Without weights this is 4 − deg(i) − deg(j).

    Args:
        graph: A complex, a mesh, a NetworkX graph or a list of edges.
        weights: Positive edge weights, in any form that `ollivier_ricci` takes lengths.
            Vertices have weight 1.
        triangles: Fill every triangle of the graph, which adds 3 for each one on the edge.

    Returns:
        A 1-cochain with values of shape `(edges,)`.

    Example:
        >>> from cochains.curvature import forman
        >>> forman([(0, 1), (1, 2), (0, 2), (2, 3)], triangles=True).values.tolist()
        [3.0, 2.0, 2.0, 0.0]
    """
    network = as_graph(graph)
    edges = network.edges
    if weights is None:
        values = 4.0 - network.degrees[edges].sum(axis=1)
    elif triangles:
        raise ValueError(
            "Expected weights or triangles, got both: the triangles would need weights too. "
            "Leave one out."
        )
    else:
        roots = np.sqrt(network.edge_values(weights, "weights"))
        at_vertices = np.bincount(edges.ravel(), np.repeat(1 / roots, 2), network.order)
        values = 4 - roots * at_vertices[edges].sum(axis=1)
    if triangles:
        filled = clique_complex(SimplicialComplex(edges), 2)
        values += 3 * filled._coface_counts(1)[filled.locate(edges)[0]]
    return network.cochain(1, values, weights)
