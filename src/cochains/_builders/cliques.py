"""Clique complexes, grown one dimension at a time."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import integer
from cochains._base.limits import MAX_CLOSURE_ENTRIES, MAX_SIMPLICES, refuse_above
from cochains._complex.closure import SimplexList
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import require_straight
from cochains._complex.members import group_by_owner
from cochains._complex.mesh import ComplexLike, Mesh, complex_of
from cochains._complex.rows import ranges, row_ranks, starts_of
from cochains._converters.networkx import from_networkx, is_networkx

if TYPE_CHECKING:
    import networkx

_CANDIDATES_AT_ONCE = 1 << 20
_SAMPLE = 5_000


@overload
def clique_complex(graph: Mesh, max_dim: int) -> Mesh: ...
@overload
def clique_complex(
    graph: "SimplicialComplex | SimplexList | networkx.Graph", max_dim: int
) -> SimplicialComplex: ...
def clique_complex(graph: "ComplexLike | networkx.Graph", max_dim: int) -> Mesh | SimplicialComplex:
    """The complex with a k-simplex on every k+1 mutually adjacent vertices, for k ≤ `max_dim`.

    The simplices of `graph` keep their order and orientation. New ones follow, ascending within a
    row and lexicographic between rows.

    Args:
        graph: A complex, a list of edges or a NetworkX graph, which give a complex; or a mesh,
            which gives a mesh. A batch gives a batch.
        max_dim: The largest dimension of a simplex in the result.

    Examples:
        >>> cc.io.clique_complex([[0, 1], [1, 2], [2, 0], [2, 3]], max_dim=2).counts
        (4, 4, 1)
    """
    require_straight(graph, "`clique_complex`")
    max_dim = integer(max_dim, "max_dim")
    given = from_networkx(graph) if is_networkx(graph) else complex_of(graph)
    labels = given.vertices
    found = cliques(labels.searchsorted(given.simplices(1)), len(labels), max_dim)
    kept = [given.simplices(k) for k in range(min(given.dim, max_dim) + 1)]
    filled = SimplicialComplex(*kept, *(labels[table] for table in found))
    if given.batch_size is not None:
        filled = group_by_owner(filled, given.owners(0), given.batch_size)[0]
    return Mesh._unchecked(filled, graph.points) if isinstance(graph, Mesh) else filled


def cliques(edges: HostArray, vertices: int, max_dim: int) -> list[HostArray]:
    """The cliques of dimension 2 to `max_dim` among distinct `edges`: a sorted table for each."""
    if max_dim < 2 or not len(edges):
        return []
    counts = [vertices, len(edges)]
    refuse_oversized([*counts, *_fewest_cliques([vertices], [len(edges)], max_dim + 1)])

    # Edges point to the end of higher degree, so that even a hub has few successors.
    by_degree = np.argsort(np.bincount(edges.ravel(), minlength=vertices), kind="stable")
    arcs = np.sort(np.argsort(by_degree)[edges], axis=1)
    keys = np.sort(arcs[:, 0] * vertices + arcs[:, 1])
    successors = np.bincount(arcs[:, 0], minlength=vertices)

    tables = [arcs]
    while len(counts) <= max_dim and counts[-1]:
        refuse_oversized([*counts, _fewest_extensions(tables[-1], keys, successors)])
        counts.append(0)
        pieces = []
        for piece in _extensions(tables[-1], keys, successors):
            counts[-1] += len(piece)
            refuse_oversized(counts)
            pieces.append(piece)
        tables.append(np.concatenate(pieces))
        if len(counts) == 3:
            # The cliques that start at a vertex are those of the graph on its successors.
            triangles = np.bincount(tables[-1][:, 0], minlength=vertices)
            refuse_oversized([*counts, *_fewest_cliques(successors, triangles, max_dim)])
    ascending = (np.sort(by_degree[table], axis=1) for table in tables[1:] if len(table))
    return [table[row_ranks(table)[0]] for table in ascending]


def _extensions(table: HostArray, keys: HostArray, successors: HostArray) -> Iterator[HostArray]:
    """Each clique with each successor of its last vertex that all its other vertices share."""
    vertices, first_arc = len(successors), starts_of(successors)
    batches = np.cumsum(successors[table[:, -1]]) // _CANDIDATES_AT_ONCE
    for part in np.split(table, np.flatnonzero(np.diff(batches)) + 1):
        last = part[:, -1]
        parents = np.repeat(np.arange(len(part)), successors[last])
        added = keys[ranges(first_arc[last], successors[last])] % vertices
        for column in part.T[:-1]:
            wanted = column[parents] * vertices + added
            adjacent = keys.take(keys.searchsorted(wanted), mode="clip") == wanted
            parents, added = parents[adjacent], added[adjacent]
        yield np.column_stack([part[parents], added])


def _fewest_extensions(table: HostArray, keys: HostArray, successors: HostArray) -> float:
    """A lower bound from a sample, which by Hoeffding's inequality fails with chance e⁻²⁵."""
    if len(table) < 10 * _SAMPLE:
        return 0
    sample = table[np.random.default_rng(0).integers(len(table), size=_SAMPLE)]
    mean = sum(map(len, _extensions(sample, keys, successors))) / _SAMPLE
    return len(table) * max(mean - 0.05 * float(successors.max()), 0)


def _fewest_cliques(vertices: Any, edges: Any, largest: int) -> Iterator[float]:
    """Lower bounds on the cliques of 3 to `largest` vertices in some graphs, summed over them.

    By Moon and Moser's inequality, the numbers N_s of cliques on s vertices satisfy
    N_{s+1} / N_s ≥ (s² N_s / N_{s-1} - N_1) / (s² - 1), with equality on complete graphs.
    """
    vertices, count = np.asarray(vertices, float), np.asarray(edges, float)
    ratio = count / np.maximum(vertices, 1)
    for size in range(2, largest):
        ratio = np.maximum(size**2 * ratio - vertices, 0) / (size**2 - 1)
        count = count * ratio
        yield (total := float(count.sum()))
        if not 1 <= total < 1e18:
            return


def refuse_oversized(counts: Sequence[float]) -> None:
    """Raise if a clique complex with at least these numbers of simplices cannot be built."""
    remedy = "It may need more. Lower max_dim, or use a graph with fewer edges."
    refuse_above(MAX_SIMPLICES, sum(counts), "the simplices of a clique complex", remedy)
    entries = sum(count * (k + 1) * 2**k for k, count in enumerate(counts))
    refuse_above(MAX_CLOSURE_ENTRIES, entries, "vertex entries over all faces", remedy)
