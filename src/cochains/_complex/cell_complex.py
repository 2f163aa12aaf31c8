"""Cell complexes, known by their boundary matrices alone."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, as_array, to_numpy
from cochains._base.checks import integer

from .closure import vertex_labels
from .cochain import is_sparse
from .complex import SimplicialComplex
from .mesh import complex_of
from .pickling import PlainState


class Incidence(NamedTuple):
    """The entries of one boundary matrix ∂, and the diagonals of ∂∂ᵀ and ∂ᵀ∂."""

    faces: Array
    cells: Array
    signs: Array
    face_degrees: Array
    cell_degrees: Array


class CellComplex(PlainState):
    """A complex of cells of any shape, such as polygons, cubes or rings.

    It is known by its boundary matrices alone, which is enough for `betti_numbers`, the
    combinatorial `hodge_laplacian` and message passing. It carries no points and no `Cochain`.

    Args:
        *boundaries: The integer matrices ∂₁, ∂₂, …, sparse or dense, where ∂_k has shape
            `(n_{k-1}, n_k)` and ∂_k ∂_{k+1} = 0.

    Examples:
        >>> torus = cc.CellComplex([[0, 0]], [[0], [0]])  # a vertex, two loops and a square
        >>> cc.betti_numbers(torus)
        (1, 2, 1)
    """

    __slots__ = ("_incidences",)
    _incidences: tuple[Incidence, ...]

    def __init__(self, *boundaries: Any) -> None:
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
        self._incidences = tuple(map(_incidence, matrices))

    @classmethod
    def from_cycles(cls, graph: Any, cycles: Iterable[Sequence[int]]) -> Self:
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
    def _from_incidences(cls, incidences: Iterable[Incidence]) -> Self:
        made = object.__new__(cls)
        made._incidences = tuple(incidences)
        return made

    def _restore(self) -> None:
        self._incidences = tuple(Incidence(*tables) for tables in self._incidences)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of cells of each dimension."""
        cells = [incidence.cell_degrees.shape[0] for incidence in self._incidences]
        return (self._incidences[0].face_degrees.shape[0], *cells)

    @property
    def dim(self) -> int:
        """The number of boundary matrices."""
        return len(self._incidences)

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

    def __repr__(self) -> str:
        return f"CellComplex(counts={self.counts})"


def cells_of(space: Any) -> SimplicialComplex | CellComplex:
    """As `complex_of`, for work that needs only the boundary matrices."""
    return space if isinstance(space, CellComplex) else complex_of(space)


def _integer_matrix(values: Any, k: int) -> scipy.sparse.csr_array:
    dense_or_sparse = values if is_sparse(values) else as_array(values, f"boundary {k}")
    matrix: scipy.sparse.csr_array = scipy.sparse.csr_array(dense_or_sparse)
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
