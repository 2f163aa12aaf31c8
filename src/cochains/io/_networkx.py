"""To and from NetworkX graphs."""

import warnings
from typing import Any

import numpy as np

from cochains._core.complex import SimplicialComplex
from cochains._optional import require


def from_networkx(graph: Any) -> SimplicialComplex:
    """The 1-dimensional complex of a NetworkX graph of any class.

    Vertex `i` is the i-th of `graph.nodes`, whatever its name. Edges follow `graph.edges`, in
    order and orientation; of parallel or opposite edges the first wins. Self-loops are dropped
    with a warning.
    """
    if not isinstance(graph, require("networkx", extra="graphs").Graph):
        raise TypeError(f"Expected a NetworkX graph, got {type(graph).__name__}.")
    number = {node: position for position, node in enumerate(graph)}
    ends = np.fromiter((number[end] for edge in graph.edges() for end in edge), np.int64)
    return SimplicialComplex(np.arange(len(number))[:, None], without_loops(ends.reshape(-1, 2)))


def without_loops(edges: Any) -> Any:
    """The rows of `edges` that join two vertices, with a warning if there were others."""
    loops = edges[:, 0] == edges[:, 1]
    if loops.any():
        message = f"Dropped {loops.sum()} self-loop(s): an edge of a complex joins two vertices."
        warnings.warn(message, stacklevel=3)
    return edges[~loops]
