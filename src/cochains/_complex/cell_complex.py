"""Cell complexes, known by their boundary matrices alone."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, as_array, is_array, ops, to_numpy
from cochains._base.checks import integer

from .closure import vertex_labels
from .complex import SimplicialComplex, describe
from .mesh import ComplexLike, complex_of
from .pickling import PlainState
from .rows import ranges, starts_of

_MISSING = ("None", "nan", "np.float64(nan)", "<NA>")


class Incidence(NamedTuple):
    """The entries of one boundary matrix ∂, and the diagonals of ∂∂ᵀ and ∂ᵀ∂."""

    faces: Array
    cells: Array
    signs: Array
    face_degrees: Array
    cell_degrees: Array


class CellComplex(PlainState):
    """A complex of cells of any shape, such as polygons, cubes, or the edges of a network.

    It is known by its boundary matrices alone, and has no points. That is enough for chains and
    cochains, their homology and Hodge theory, `solve` and message passing.

    Args:
        *boundaries: The integer matrices ∂₁, ∂₂, …, sparse or dense, where ∂_k has shape
            `(n_{k-1}, n_k)` and ∂_k ∂_{k+1} = 0.

    Examples:
        >>> torus = cc.CellComplex([[0, 0]], [[0], [0]])  # a vertex, two loops and a square
        >>> cc.betti_numbers(torus)
        (1, 2, 1)
    """

    __slots__ = ("_incidences", "_member_counts")
    _incidences: tuple[Incidence, ...]
    # In a batch, the `counts` of each member.
    _member_counts: tuple[tuple[int, ...], ...] | None

    def __init__(self, *boundaries: Array | scipy.sparse.sparray) -> None:
        if not boundaries:
            raise ValueError("Expected at least ∂₁, the matrix of vertices by edges; got none.")
        matrices = [_integer_matrix(matrix, k) for k, matrix in enumerate(boundaries, 1)]
        for k in range(1, len(matrices)):
            lower, upper = matrices[k - 1 : k + 1]
            if lower.shape[1] != upper.shape[0]:
                raise ValueError(
                    f"Expected boundary {k + 1} to have a row for each column of boundary {k}, got "
                    f"shapes {upper.shape} and {lower.shape}. Pass them from ∂₁ up."
                )
            if (lower @ upper).count_nonzero():
                raise ValueError(
                    f"Expected boundaries {k} and {k + 1} to multiply to zero, but cell "
                    f"{(lower @ upper).nonzero()[1].min()} is not closed. Check the signs."
                )
        self._incidences, self._member_counts = tuple(map(_incidence, matrices)), None

    @classmethod
    def from_edges(cls, edges: Any, nodes: Iterable[Hashable] | None = None) -> Self:
        """A network, whose edge i runs from the source to the target of row i.

        Two-way roads, parallel lines and loops are edges like any other.

        Args:
            edges: Pairs of names or numbers; a table with the columns `source` and `target`; or a
                NetworkX graph of any class, whose `edges` are the rows.
            nodes: The names in the order of the vertices. By default they are a graph's `nodes`,
                or else those that the edges name, ascending.

        Examples:
            >>> network = cc.CellComplex.from_edges([("a", "b"), ("b", "a"), ("b", "b")])
            >>> network.boundary(1).toarray()
            array([[-1,  1,  0],
                   [ 1, -1,  0]])
        """
        if hasattr(edges, "is_multigraph"):
            edges, nodes = edges.edges(), edges.nodes if nodes is None else nodes
        elif hasattr(edges, "columns"):
            if not ("source" in edges and "target" in edges):
                raise ValueError(
                    f"Expected the columns source and target, got {list(edges.columns)[:15]}. "
                    "Pass the two ends as pairs: zip(table[a], table[b])."
                )
            edges = zip(edges["source"], edges["target"], strict=True)
        ends, count = _numbered(to_numpy(edges) if is_array(edges) else list(edges), nodes)
        entries = np.tile([-1, 1], len(ends)), ends.ravel(), 2 * np.arange(len(ends) + 1)
        return cls(scipy.sparse.csc_array(entries, shape=(count, len(ends))))

    @classmethod
    def from_cycles(
        cls, graph: "ComplexLike | CellComplex", cycles: Iterable[Sequence[int]]
    ) -> Self:
        """Glue a polygon into each cycle of a graph.

        Args:
            graph: A complex or a mesh, whose vertices and edges keep their order and orientation.
            cycles: The vertices around each polygon, such as `[0, 1, 2, 3]`, in the order that
                orients it.

        Examples:
            >>> cc.CellComplex.from_cycles([[0, 1], [1, 2], [2, 3], [0, 3]], [[0, 1, 2, 3]])
            CellComplex(counts=(4, 4, 1))
        """
        complex, polygons = complex_of(graph), [list(cycle) for cycle in cycles]
        if any(len(polygon) < 3 for polygon in polygons):
            raise ValueError(
                f"Expected cycles of 3 or more vertices, got {min(polygons, key=len)}."
            )
        tails = [vertex for polygon in polygons for vertex in polygon]
        heads = [vertex for polygon in polygons for vertex in polygon[1:] + polygon[:1]]
        edges, signs = complex.locate(vertex_labels(np.array([tails, heads])).T)
        starts = np.cumsum([0, *map(len, polygons)])
        sides = scipy.sparse.csc_array((signs, edges, starts), (complex.count(1), len(polygons)))
        return cls(complex.boundary(1), sides)

    @classmethod
    def _from_incidences(
        cls,
        incidences: Iterable[Incidence],
        member_counts: tuple[tuple[int, ...], ...] | None = None,
    ) -> Self:
        made = object.__new__(cls)
        made._incidences, made._member_counts = tuple(incidences), member_counts
        return made

    def _restore(self) -> None:
        self._incidences = tuple(Incidence(*tables) for tables in self._incidences)
        self._member_counts = getattr(self, "_member_counts", None)

    def _map_tables(self, convert: Callable[[Array], Array]) -> Self:
        incidences = (Incidence(*map(convert, tables)) for tables in self._incidences)
        return self._from_incidences(incidences, self._member_counts)

    def _level(self, dim: int) -> NoReturn:
        """Whatever reads the tables of simplices ends here."""
        raise TypeError("Expected a simplicial complex, got a CellComplex, which has no simplices.")

    def _is_traced(self) -> bool:
        return not all(ops(tables.faces).is_concrete(tables.faces) for tables in self._incidences)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of cells of each dimension."""
        cells = [incidence.cell_degrees.shape[0] for incidence in self._incidences]
        return (self._incidences[0].face_degrees.shape[0], *cells)

    @property
    def dim(self) -> int:
        """The number of boundary matrices."""
        return len(self._incidences)

    @property
    def batch_size(self) -> int | None:
        """The number of members of a batch; None for a single complex."""
        return None if self._member_counts is None else len(self._member_counts)

    def owners(self, k: int) -> HostArray:
        """The member of the batch that each k-cell belongs to; zeros for a single complex."""
        members = (self.counts,) if self._member_counts is None else self._member_counts
        sizes = [counts[k] if integer(k, "k") < len(counts) else 0 for counts in members]
        return np.repeat(np.arange(len(sizes)), sizes)

    def count(self, k: int) -> int:
        """n_k, the number of k-cells; zero above the top dimension."""
        return self.counts[k] if integer(k, "k") <= self.dim else 0

    def boundary(self, k: int) -> scipy.sparse.csr_array:
        """∂_k, as a sparse `(n_{k-1}, n_k)` matrix."""
        shape = (self.count(k - 1) if integer(k, "k") else 0, self.count(k))
        if not 1 <= k <= self.dim:
            return scipy.sparse.csr_array(shape, dtype=np.int64)
        faces, cells, signs = map(to_numpy, self._incidences[k - 1][:3])
        return scipy.sparse.csr_array((signs, (faces, cells)), shape=shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CellComplex):
            return NotImplemented
        return self is other or (
            (self.counts, self._member_counts) == (other.counts, other._member_counts)
            and not any((self.boundary(k) - other.boundary(k)).nnz for k in range(self.dim + 1))
        )

    def __hash__(self) -> int:
        return hash((self.counts, self._member_counts))

    def __repr__(self) -> str:
        return f"CellComplex({describe(self)})"


def cells_of(space: Any) -> SimplicialComplex | CellComplex:
    """As `complex_of`, for work that needs only the boundary matrices."""
    return space if isinstance(space, CellComplex) else complex_of(space)


def join_cells(parts: Sequence[CellComplex]) -> CellComplex:
    """The disjoint union. A batch among the `parts` contributes each of its members."""
    degrees = range(1, max(part.dim for part in parts) + 1)
    matrices = (scipy.sparse.block_diag([part.boundary(k) for part in parts]) for k in degrees)
    counts = tuple(own for part in parts for own in part._member_counts or (part.counts,))
    return CellComplex._from_incidences(CellComplex(*matrices)._incidences, counts)


def select_cells(complex: CellComplex, numbers: HostArray) -> tuple[CellComplex, list[HostArray]]:
    """As `select_members`: one member or a smaller batch, and where its cells come from."""
    chosen, members = np.atleast_1d(numbers), complex.batch_size or 1
    counts = tuple((complex._member_counts or ())[number] for number in chosen)
    degrees = range(max(map(len, counts), default=2))
    sizes = np.array([np.bincount(complex.owners(k), minlength=members) for k in degrees])
    starts = np.cumsum(sizes, axis=1) - sizes
    sources = [ranges(starts[k, chosen], sizes[k, chosen]) for k in degrees]
    matrices = []
    for k in degrees[1:]:
        entries = complex.boundary(k)[:, sources[k]].tocoo()
        # A member may be chosen twice, so its faces are renumbered for each copy.
        shifts = starts_of(sizes[k - 1, chosen]) - starts[k - 1, chosen]
        rows = entries.row + shifts.repeat(sizes[k, chosen])[entries.col]
        shape = len(sources[k - 1]), len(sources[k])
        matrices.append(scipy.sparse.csr_array((entries.data, (rows, entries.col)), shape))
    incidences = map(_incidence, matrices)
    return CellComplex._from_incidences(incidences, counts if numbers.ndim else None), sources


def _numbered(
    rows: list[Any] | HostArray, nodes: Iterable[Hashable] | None
) -> tuple[HostArray, int]:
    """The two ends of each edge as the numbers of nodes, and how many nodes there are."""
    if isinstance(rows, np.ndarray):
        if nodes is None and rows.dtype.kind in "iu" and rows.shape[1:] == (2,):
            distinct, ends = np.unique(rows, return_inverse=True)
            return ends.reshape(-1, 2), len(distinct)
        rows = list(rows.tolist())
    for at, row in enumerate(rows):
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != 2:
            raise ValueError(f"Expected each edge as (source, target), got {row!r} in row {at}.")
        # Tables hold a missing name as None, NaN, blank text or pandas's NA.
        if any(not str(name).strip() or repr(name) in _MISSING for name in row):
            raise ValueError(f"Expected two nodes in row {at}, got a blank in {row!r}. Name it.")
    names = [name for row in rows for name in row]
    if nodes is None:
        nodes = sorted(set(names), key=lambda name: (isinstance(name, str), name))
    listed = list(nodes)
    numbers = {name: at for at, name in enumerate(listed)}
    unknown = [name for name in names if name not in numbers]
    if len(numbers) < len(listed) or unknown:
        fault = "one twice" if len(numbers) < len(listed) else f"no {unknown[0]!r}"
        raise ValueError(f"Expected `nodes` to hold each end of an edge once, but it has {fault}.")
    return np.array([numbers[name] for name in names], np.int64).reshape(-1, 2), len(numbers)


def _integer_matrix(values: Any, k: int) -> scipy.sparse.csr_array:
    given: Any = values if scipy.sparse.issparse(values) else as_array(values, f"boundary {k}")
    matrix: scipy.sparse.csr_array = scipy.sparse.csr_array(given)
    if matrix.ndim != 2 or (matrix.data % 1 != 0).any():
        raise ValueError(
            f"Expected boundary {k} to be a matrix of integers, got {matrix.dtype.name} of shape "
            f"{matrix.shape}. Pass each boundary matrix as an argument of its own."
        )
    # This also bounds every entry of ∂∂, by the Cauchy–Schwarz inequality.
    if np.linalg.norm(matrix.data.astype(float)) >= 2**31:
        raise OverflowError(f"Expected boundary {k} to have entries whose squares sum below 2^62.")
    integers: scipy.sparse.csr_array = matrix.astype(np.int64)
    integers.sum_duplicates()
    integers.eliminate_zeros()
    return integers


def _incidence(matrix: scipy.sparse.csr_array) -> Incidence:
    entries, squares = matrix.tocoo(), matrix.multiply(matrix)
    faces, cells = entries.row.astype(np.int64), entries.col.astype(np.int64)
    return Incidence(faces, cells, entries.data, squares.sum(axis=1), squares.sum(axis=0))
