"""To and from NetworkX graphs."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cochains._base.optional import require
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.mesh import ComplexLike, Mesh, complex_of

from .values import machine_numbers, named_cochains, proper_rows

if TYPE_CHECKING:
    import networkx


def is_networkx(graph: object) -> bool:
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def from_networkx(graph: "networkx.Graph") -> SimplicialComplex:
    """The 1-dimensional complex of a NetworkX graph of any class.

    Vertex `i` is the i-th of `graph.nodes`, whatever its name. Edges follow `graph.edges`, in
    order and orientation; of parallel or opposite edges the first wins. Self-loops are dropped
    with a warning. `CellComplex.from_edges` keeps them all.

    Example:
        >>> import networkx as nx
        >>> cc.io.from_networkx(nx.Graph([("a", "b"), ("b", "c")])).simplices(1).tolist()
        [[0, 1], [1, 2]]
    """
    if not isinstance(graph, require("networkx", extra="graphs").Graph):
        raise TypeError(f"Expected a NetworkX graph, got {type(graph).__name__}.")
    number = {node: position for position, node in enumerate(graph)}
    ends = np.fromiter((number[end] for edge in graph.edges() for end in edge), np.int64)
    return SimplicialComplex(np.arange(len(number))[:, None], proper_rows(ends.reshape(-1, 2)))


def to_networkx(
    space: ComplexLike, cochains: Mapping[str, Cochain] | None = None, *, directed: bool = False
) -> "networkx.Graph":
    """The vertices and edges of a complex or a mesh as a NetworkX graph.

    Args:
        space: A complex, or a mesh, whose points become the node attribute `pos`.
        cochains: Cochains of degree 0 and 1 by name, which become node and edge attributes.
        directed: Whether to make a `DiGraph` with one arc along each edge's orientation. A `Graph`
            forgets the orientations, and with them the meaning of a 1-cochain's signs.

    Example:
        >>> flow = cc.Cochain([[1, 0], [1, 2]], 1, [0.5, 2.0])
        >>> list(cc.io.to_networkx(flow.complex, {"flow": flow}, directed=True).edges(data="flow"))
        [(1, 0, 0.5), (1, 2, 2.0)]
    """
    require_straight(space, "NetworkX")
    complex = complex_of(space)
    networkx = require("networkx", extra="graphs")
    graph = networkx.DiGraph() if directed else networkx.Graph()
    nodes, edges = complex.vertices.tolist(), list(map(tuple, complex.simplices(1).tolist()))
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    if isinstance(space, Mesh):
        points = machine_numbers(space.points)[complex.vertices].tolist()
        networkx.set_node_attributes(graph, dict(zip(nodes, points, strict=True)), "pos")
    for name, cochain in named_cochains(complex, cochains, 1).items():
        values = machine_numbers(cochain.values).tolist()
        assign = networkx.set_edge_attributes if cochain.degree else networkx.set_node_attributes
        assign(graph, dict(zip(edges if cochain.degree else nodes, values, strict=True)), name)
    return graph
