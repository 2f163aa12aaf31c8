"""Graphs with a time on every edge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, is_array, to_numpy
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh, complex_of
from cochains._complex.rows import starts_of
from cochains._converters.networkx import is_networkx
from cochains._graphs import EdgeValues, Graph, GraphLike, as_graph, is_frame
from cochains.curvature import forman, ollivier_ricci
from cochains.data import Dataset

Graphs: TypeAlias = "Mesh | SimplicialComplex | Dataset | Iterable[GraphLike | EdgeFiltration]"
EdgeOrder: TypeAlias = EdgeValues | Callable[[GraphLike], EdgeValues]

CURVATURES: dict[str, Callable[[Graph, float], HostArray]] = {
    # Rounded so that equal curvatures tie, in whatever order their masses were added up.
    "ollivier_ricci": lambda graph, idleness: ollivier_ricci(graph, idleness).values.round(10),
    "forman": lambda graph, _: forman(graph).values,
    "augmented_forman": lambda graph, _: forman(graph, triangles=True).values,
}


@dataclass(frozen=True, eq=False)
class EdgeFiltration:
    """The growing graphs G_t = {e : value(e) ≤ t}; a vertex enters with its first edge.

    `edge_filtrations` makes them.

    Attributes:
        edges: `(edges, 2)`: positions of vertices, from 0.
        values: `(edges,)`: when each edge enters.
        labels: `(vertices,)`: the label of each vertex; zeros if there are none.

    Example:
        >>> from cochains.filtrations import edge_filtrations
        >>> (grown,) = edge_filtrations([[(0, 1), (1, 2), (2, 3)]], by="forman")
        >>> grown.edges[grown.values <= 0].tolist()
        [[1, 2]]
    """

    edges: HostArray
    values: HostArray
    labels: HostArray


def edge_filtrations(
    graphs: Graphs,
    *,
    by: EdgeOrder = "ollivier_ricci",
    labels: str | Array | None = None,
    idleness: float = 0.5,
) -> list[EdgeFiltration]:
    """Order the edges of each graph by curvature or by weight.

    The rest of this package takes the result in place of the graphs, so that curvature is
    computed once and not in every fold of a cross-validation.

    Args:
        graphs: A batch, a `Dataset`, or a list of complexes, meshes, NetworkX graphs, edge
            lists or data frames of edges. A list of filtrations comes back as it is.
        by: `"ollivier_ricci"`, `"forman"` or `"augmented_forman"` (with triangles); the name of a
            NetworkX edge attribute; `"euclidean"` for meshes; a function from a graph to its
            edge values; or, for a batch, one number for each of its edges.
        labels: The name of a NetworkX node attribute; or, for a batch, one label for each of its
            vertices.
        idleness: Of Ollivier–Ricci curvature.

    Returns:
        One filtration for each graph.

    Example:
        >>> from cochains.filtrations import edge_filtrations
        >>> bent = cc.Mesh([[0, 1], [1, 2]], [[0.0, 0.0], [3.0, 4.0], [3.0, 5.0]])
        >>> edge_filtrations([bent], by="euclidean")[0].values.tolist()
        [5.0, 1.0]
    """
    members: list[Any]
    graphs = graphs.meshes if isinstance(graphs, Dataset) else graphs
    if isinstance(graphs, Mesh | SimplicialComplex) and complex_of(graphs).batch_size is not None:
        whole, size = as_graph(graphs), complex_of(graphs).batch_size or 0
        orders, sizes = (np.bincount(whole.complex.owners(k), minlength=size) for k in (0, 1))
        members, parts = [graphs], [whole]
    else:
        members = _listed(graphs)
        if all(isinstance(member, EdgeFiltration) for member in members):
            return members
        if not (isinstance(by, str) or callable(by)) or not isinstance(labels, str | None):
            raise TypeError(
                "Expected names as `by` and `labels` for a list of graphs, got values. Flat "
                "arrays go with a batch: make one with `batch(graphs)`."
            )
        parts = list(map(as_graph, members))
        orders, sizes = np.array([(part.order, len(part.edges)) for part in parts]).T
        edges = np.concatenate([part.edges for part in parts])
        edges += np.repeat(starts_of(orders), sizes)[:, None]
        whole = Graph(SimplicialComplex(np.arange(orders.sum())[:, None], edges))

    if isinstance(by, str) and by in CURVATURES:
        values = CURVATURES[by](Graph(whole.complex), idleness)
    else:
        values = np.concatenate(
            [_weights(part, member, by) for part, member in zip(parts, members, strict=True)]
        )
    named = np.concatenate([_vertex_labels(part, labels) for part in parts])
    local = whole.edges - np.repeat(starts_of(orders), sizes)[:, None]
    return [
        EdgeFiltration(local[edge : edge + size], values[edge : edge + size], named[first:last])
        for edge, size, first, last in zip(
            starts_of(sizes), sizes, starts_of(orders), np.cumsum(orders), strict=True
        )
    ]


def _listed(graphs: Any) -> list[Any]:
    if is_frame(graphs) and graphs.shape[1] == 1:
        graphs = graphs.iloc[:, 0]
    single = isinstance(graphs, Mesh | SimplicialComplex | str) or is_networkx(graphs)
    if single or is_frame(graphs) or not isinstance(graphs, Iterable):
        raise TypeError(
            f"Expected a batch or a list of graphs, got one {type(graphs).__name__}. Write a "
            "single graph as [graph]."
        )
    return list(graphs)


def _weights(graph: Graph, given: Any, by: Any) -> HostArray:
    if callable(by):
        by = by(given)
    elif isinstance(by, str) and by != "euclidean" and not (is_networkx(given) or is_frame(given)):
        raise ValueError(
            f"Expected `by` to be one of {', '.join(CURVATURES)}, euclidean, or an edge attribute "
            f"of NetworkX graphs or data frames; got {by!r}."
        )
    return graph.edge_values(by, "filtration values", positive=False)


def _vertex_labels(graph: Graph, labels: Any) -> HostArray:
    if labels is None:
        return np.zeros(graph.order, np.int64)
    if isinstance(labels, str):
        if not is_networkx(graph.source):
            raise ValueError(
                f"Expected NetworkX graphs to read the attribute {labels!r} from. For a batch, "
                "pass one label for each vertex."
            )
        found = dict(graph.source.nodes(data=labels))
        for node, label in found.items():
            if label is None:
                raise ValueError(f"Expected the attribute {labels!r} on node {node!r}; set it.")
        return np.fromiter(found.values(), object, graph.order)
    array = to_numpy(labels) if is_array(labels) else np.asarray(labels)
    if array.shape not in ((graph.order,), (graph.order, 1)):
        raise ValueError(
            f"Expected {graph.order} labels, one for each vertex, got shape {array.shape}. Of "
            "several columns, choose one."
        )
    return array.ravel()
