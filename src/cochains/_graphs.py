"""One reading of "a graph" for curvature, filtrations and embeddings."""

import itertools
import numbers
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, is_array, ops, to_numpy
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.members import renumbered
from cochains._complex.mesh import Mesh
from cochains._complex.rows import find_rows

from ._converters.networkx import from_networkx, is_networkx
from ._converters.values import proper_rows
from ._formats.graphs.edge_lists import named_ends
from ._formats.tables.table import listing

if TYPE_CHECKING:
    import networkx
    import pandas  # type: ignore[import-untyped]

GraphLike: TypeAlias = (
    "Mesh | SimplicialComplex | networkx.Graph | pandas.DataFrame | Iterable[Sequence[Hashable]]"
)
EdgeValues: TypeAlias = str | Cochain | Mapping[tuple[Hashable, Hashable], float] | Array
"""A number for each edge, or the name of the attribute or column that holds them."""


class Adjacency(NamedTuple):
    """The neighbours of vertex `v`, ascending, are `neighbours[starts[v] : starts[v + 1]]`."""

    starts: HostArray
    neighbours: HostArray
    edge_of: HostArray
    """The row of the edge to each of those neighbours."""


@dataclass(frozen=True)
class Graph:
    """The edges of a complex, with vertices counted by their position in `complex.vertices`."""

    complex: SimplicialComplex
    source: Any = None
    """The mesh, the NetworkX graph or the table of edges that the complex came from."""
    labels: Sequence[Hashable] | None = None
    """What the user calls the vertices, if not what the complex does."""
    frame: Any = None
    """The data frame whose rows are the edges, if there is one."""

    @property
    def order(self) -> int:
        return self.complex.count(0)

    @cached_property
    def edges(self) -> HostArray:
        return self._positions(self.complex.simplices(1))

    @cached_property
    def names(self) -> Sequence[Hashable]:
        return self.complex.vertices.tolist() if self.labels is None else self.labels

    @cached_property
    def degrees(self) -> HostArray:
        return np.bincount(self.edges.ravel(), minlength=self.order)

    @cached_property
    def adjacency(self) -> Adjacency:
        entries = np.arange(self.edges.size) // 2, (self.edges.ravel(), self.edges[:, ::-1].ravel())
        lists = scipy.sparse.csr_array(entries, shape=(self.order, self.order))
        tables = lists.indptr, lists.indices, lists.data
        return Adjacency(*(table.astype(np.int64, copy=False) for table in tables))

    @cached_property
    def components(self) -> HostArray:
        from scipy.sparse.csgraph import connected_components

        entries = np.ones(len(self.edges), bool), (self.edges[:, 0], self.edges[:, 1])
        matrix = scipy.sparse.csr_array(entries, shape=(self.order, self.order))
        return connected_components(matrix, directed=False)[1]

    def find(self, names: Iterable[Hashable]) -> HostArray:
        """The positions of the vertices with these names."""
        position = {name: place for place, name in enumerate(self.names)}
        try:
            return np.array([position[name] for name in names], np.int64)
        except KeyError as error:
            raise ValueError(
                f"Expected vertices of the graph, got {error}, which is not."
            ) from None

    def name_edge(self, ends: HostArray) -> tuple[Hashable, Hashable]:
        return self.names[ends[0]], self.names[ends[1]]

    def cochain(self, degree: int, values: HostArray, given: Any = None) -> Cochain:
        """A result, in the library and float type of the `given` array or of the points."""
        return Cochain(self.complex, degree, self.export(values, given))

    def export(self, values: HostArray, given: Any = None) -> Array:
        given = given.values if isinstance(given, Cochain) else given
        for like in (given, self.source.points if isinstance(self.source, Mesh) else None):
            if is_array(like) and ops(like).is_floating(like):
                return ops(like).cast(values, like)
        return values

    def edge_values(self, given: Any, what: str, *, positive: bool = True) -> HostArray:
        """One finite float for each edge, from any of the ways in which users hold them."""
        listed, values = self._listed_values(given, what)
        proper = listed[:, 0] != listed[:, 1]
        listed, values = listed[proper], np.asarray(values[proper])
        bad = ~np.isfinite(values) | (positive & (values <= 0))
        if bad.any():
            raise ValueError(
                f"Expected {'positive, ' * positive}finite {what}, got {values[bad][0]} for the "
                f"edge {self.name_edge(listed[bad][0])}. Correct it, or remove the edge."
            )
        if np.array_equal(listed, self.edges):
            return values
        rows = find_rows(np.sort(self.edges, axis=1), np.sort(listed, axis=1))
        if (rows < 0).any():
            edge = self.name_edge(listed[rows.argmin()])
            raise ValueError(f"Expected {what} of edges, got one for {edge}, which is not an edge.")
        result = np.full(len(self.edges), np.nan)
        result[rows] = values
        if np.isnan(result).any():
            edge = self.name_edge(self.edges[np.isnan(result)][0])
            raise ValueError(f"Expected {what} for all edges, got none for {edge}.")
        clash = ~np.isclose(result[rows], values, rtol=1e-12, atol=0)
        if clash.any():
            raise ValueError(
                f"Expected the {what} of a repeated edge to agree, got {values[clash][0]} and "
                f"{result[rows][clash][0]} for {self.name_edge(listed[clash][0])}. Edges have no "
                "direction here: keep one of the two."
            )
        return result

    def _listed_values(self, given: Any, what: str) -> tuple[HostArray, HostArray]:
        """Edges, perhaps with repeats and loops, and the number given for each."""
        if isinstance(given, Mapping) or _is_indexed_by_pairs(given):
            keys, entries = zip(*given.items(), strict=True) if len(given) else ((), ())
            ends = itertools.chain.from_iterable(as_pairs(keys, f"the keys of {what}"))
            return self.find(ends).reshape(-1, 2), _floats(entries, what)
        if isinstance(given, str):
            given = self._named_values(given, what)
        elif isinstance(given, Cochain):
            require_same_complex(given.complex, self.complex)
            if given.degree != 1:
                raise ValueError(f"Expected {what} of degree 1, got degree {given.degree}.")
            given = given.values
        values = _floats(given, what)
        if values.shape in ((), (len(self.edges),), (len(self.edges), 1)):
            return self.edges, np.broadcast_to(values.ravel(), len(self.edges))
        if is_networkx(self.source):
            listed = self.find(itertools.chain.from_iterable(self.source.edges())).reshape(-1, 2)
        elif isinstance(self.source, np.ndarray):
            # A vertex with only a loop is still a vertex, so every end has a position.
            listed = self._positions(self.source)
        else:
            listed = self.edges
        if values.shape != (len(listed),):
            raise ValueError(
                f"Expected {len(listed)} {what}, one for each edge, got shape {values.shape}."
            )
        return listed, values

    def _named_values(self, name: str, what: str) -> Any:
        if is_networkx(self.source):
            triples = list(self.source.edges(data=name))
            for start, end, value in triples:
                if value is None and start != end:
                    raise ValueError(
                        f"Expected the attribute {name!r} on every edge, got none on "
                        f"{(start, end)}. Set it, or name another."
                    )
            return [value for _, _, value in triples]
        if self.frame is not None and name in self.frame:
            return self.frame[name]
        if name == "euclidean" and isinstance(self.source, Mesh):
            require_straight(self.source, "Euclidean lengths")
            points, rows = _floats(self.source.points, "points"), self.complex.simplices(1)
            sides = points[rows[:, 1]] - points[rows[:, 0]]
            # Scaling by a power of two is exact, and keeps the squares within range.
            exponents = np.frexp(np.abs(sides).max(axis=1, initial=0))[1]
            return np.ldexp(np.linalg.norm(np.ldexp(sides, -exponents[:, None]), axis=1), exponents)
        raise ValueError(
            f"Expected {what} as numbers, got {name!r}. A name is an edge attribute of a NetworkX "
            "graph, a column of a data frame, or 'euclidean' for a mesh."
        )

    def _positions(self, rows: HostArray) -> HostArray:
        return renumbered(self.complex.vertices, rows.astype(np.int64))


def as_graph(graph: Any) -> Graph:
    """Read a complex, a mesh, a NetworkX graph, a data frame of edges, or a list of simplices."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, Mesh):
        return Graph(graph.complex, graph)
    if isinstance(graph, SimplicialComplex):
        return Graph(graph)
    if is_networkx(graph):
        return Graph(from_networkx(graph), graph, list(graph))
    if is_frame(graph):
        return replace(as_graph(_edges_of_frame(graph)), frame=graph)
    if is_array(graph):
        graph = to_numpy(graph)
        if graph.dtype.kind in "iu" and graph.shape[1:] == (2,) and graph.min(initial=0) >= 0:
            return _from_table(graph)
        graph = graph.tolist()
    if (
        isinstance(graph, str | dict)
        or scipy.sparse.issparse(graph)
        or not isinstance(graph, Iterable)
    ):
        raise TypeError(
            "Expected a complex, a mesh, a NetworkX graph or a list of edges such as "
            f"[(0, 1), (1, 2)], got {type(graph).__name__}."
        )
    rows = list(graph)
    if not all(map(_is_pair, rows)):
        return Graph(_spanned(rows, graph))
    ends = list(itertools.chain.from_iterable(rows))
    if all(issubclass(kind, numbers.Integral) for kind in set(map(type, ends))) and (
        0 <= min(ends, default=0) <= max(ends, default=0) < 2**63
    ):
        return _from_table(np.array(ends, np.int64).reshape(-1, 2))
    position = {name: place for place, name in enumerate(dict.fromkeys(ends))}
    return _from_table(np.array([position[end] for end in ends]).reshape(-1, 2), list(position))


def as_pairs(pairs: Any, what: str) -> list[Any]:
    """`pairs` as a list, if each has two members."""
    pairs = _edges_of_frame(pairs) if is_frame(pairs) else pairs
    listed = to_numpy(pairs).tolist() if is_array(pairs) else list(pairs)
    for pair in listed:
        if not _is_pair(pair):
            raise ValueError(f"Expected {what} to be like (0, 1): two vertices each; got {pair!r}.")
    return list(listed)


def is_frame(value: Any) -> bool:
    """Iterating over a data frame gives its headings, so it cannot pass for a list."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _is_indexed_by_pairs(values: Any) -> bool:
    is_series = "pandas" in sys.modules and isinstance(values, sys.modules["pandas"].Series)
    return is_series and len(values) > 0 and _is_pair(values.index[0])


def _edges_of_frame(frame: Any) -> list[tuple[Hashable, Hashable]]:
    headings = list(map(str, frame.columns))
    ends = named_ends(headings) or ((0, 1) if len(headings) == 2 else None)
    if ends is None:
        raise ValueError(
            "Expected a data frame of edges with two columns, or with the columns 'source' and "
            f"'target'; got {listing(headings)}. Select or rename the two."
        )
    table = frame.iloc[:, list(ends)]
    if (gaps := table.isna().any(axis=1)).any():
        raise ValueError(f"Expected two vertices in every row, but row {gaps.idxmax()} lacks one.")
    return list(table.itertuples(index=False, name=None))


def _spanned(rows: list[Any], given: Any) -> SimplicialComplex:
    """Rows that are not all pairs are simplices, unless they are plainly something else."""
    remedy = (
        "Pass edges as pairs and their numbers as `lengths` or `weights`, or the NetworkX graph "
        "itself. Convert an adjacency matrix to edges, and transpose a (2, edges) array."
    )
    if type(given).__module__.startswith("networkx."):
        raise TypeError(f"Expected edges as pairs, got rows such as {rows[0]!r}. {remedy}")
    try:
        return SimplicialComplex(rows)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Rows that are not pairs were read as simplices. {error} {remedy}") from None


def _is_pair(row: Any) -> bool:
    return isinstance(row, tuple | list | np.ndarray) and len(row) == 2


def _from_table(table: HostArray, labels: list[Hashable] | None = None) -> Graph:
    looped = table[table[:, 0] == table[:, 1], :1]
    return Graph(SimplicialComplex(proper_rows(table), looped), table, labels)


def _floats(values: Any, what: str) -> HostArray:
    if is_array(values):
        if ops(values).is_concrete(values) and ops(values).tracks_gradient(values):
            raise ValueError(f"No gradient flows back to the {what} from here. Detach them first.")
        values = to_numpy(values)
    elif isinstance(values, Iterator | ValuesView):
        values = list(values)
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"Expected {what} to be numbers: {error}.") from error
