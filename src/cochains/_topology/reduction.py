"""Shrinking a sparse integer matrix by many pivots ±1 at a time, in exact arithmetic.

If a block A of ∂_k is invertible over the integers, its rows and columns cancel without changing
the homology: ∂_k becomes its Schur complement, and the neighbouring matrices lose those cells
(Kaczynski, Mrozek and Ślusarek, 1998). Equations x = 0 and x = ±y give a spanning forest of pivots,
which is all that a surface needs. Other pivots are chosen for little fill.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import Array, HostArray
from cochains._complex.cochain import is_sparse
from cochains._complex.incidence import multiply

from .smith import centred

# From this share of nonzero entries on, a round finds too few pivots to be worth its cost.
_DENSE = 0.2
# A forest that cancels a smaller share of the cells is not worth a round either.
_LEAST_GAIN = 0.2
_LARGEST_ENTRY = 2**15


class Submatrix(NamedTuple):
    """A matrix, and the cells that its rows and its columns stand for."""

    matrix: csr_array
    faces: HostArray
    cells: HostArray

    @property
    def T(self) -> "Submatrix":
        return Submatrix(self.matrix.T.tocsr(), self.cells, self.faces)

    def part(self, keeps_face: HostArray, keeps_cell: HostArray) -> "Submatrix":
        matrix = self.matrix if keeps_face.all() else self.matrix[np.flatnonzero(keeps_face)]
        matrix = matrix if keeps_cell.all() else matrix[:, np.flatnonzero(keeps_cell)]
        return Submatrix(matrix, self.faces[keeps_face], self.cells[keeps_cell])

    def occupied(self) -> "Submatrix":
        used = np.bincount(self.matrix.indices, minlength=len(self.cells))
        return self.part(np.diff(self.matrix.indptr) > 0, used > 0)

    def spread(self, count: int) -> csr_array:
        """The matrix with a column for each of all `count` cells."""
        entries = self.matrix.data, self.cells[self.matrix.indices], self.matrix.indptr
        return csr_array(entries, shape=(len(self.faces), count))


class Round(NamedTuple):
    """Pivot i lies in row `rows[i]` and column `columns[i]` of the block."""

    block: Submatrix
    rows: HostArray
    columns: HostArray

    @property
    def T(self) -> "Round":
        return Round(self.block.T, self.columns, self.rows)

    def equations(self, count: int) -> csr_array:
        """The pivots' rows, on all `count` cells."""
        matrix, faces, cells = self.block
        return Submatrix(matrix[self.rows], faces[self.rows], cells).spread(count)

    def solved(self, loads: Any, modulus: int = 0) -> Any:
        """A⁻¹ loads, for sparse loads or an array of any library."""
        pivots = self.block.matrix[self.rows][:, self.columns]
        index = np.arange(len(self.rows) + 1, dtype=pivots.indices.dtype)
        signs = csr_array((pivots.diagonal(), index[:-1], index), shape=pivots.shape)
        # In a forest A = D(I − N) with N nilpotent, so A⁻¹ = … (I + N⁴)(I + N²)(I + N) D.
        power, loads = signs @ (signs - pivots), times(signs, loads)
        while power.nnz:
            loads, power = loads + times(power, loads), power @ power
        return wrapped(loads, modulus)

    def remainder(self, modulus: int) -> Submatrix:
        """The Schur complement D − C A⁻¹ B."""
        matrix, faces, cells = self.block
        keeps_face, keeps_cell = np.ones(len(faces), bool), np.ones(len(cells), bool)
        keeps_face[self.rows] = keeps_cell[self.columns] = False
        rest, others = matrix[np.flatnonzero(keeps_face)], np.flatnonzero(keeps_cell)
        eliminated = rest[:, self.columns] @ self.solved(matrix[self.rows][:, others])
        schur = wrapped(rest[:, others] - eliminated, modulus)
        return Submatrix(schur, faces[keeps_face], cells[keeps_cell]).occupied()


def times(matrix: csr_array, values: Array) -> Array:
    if not is_sparse(values):
        return multiply(matrix, values)
    if abs(matrix).sum(axis=1).max(initial=0) * float(np.abs(values.data).max(initial=0)) > 2**61:
        raise OverflowError("Expected chains whose coefficients fit in 64 bits, got larger ones.")
    return matrix @ values


def wrapped(values: Any, modulus: int) -> Any:
    """A sparse matrix with its entries as near to zero as the modulus, if any, allows."""
    if modulus:
        values.data = centred(values.data, modulus)
        values.eliminate_zeros()
    return values


def rounds(block: Submatrix, modulus: int) -> Iterator[tuple[Round, Submatrix]]:
    """Each round, and what it leaves. At the end that is dense, or has no entry ±1."""
    rng, block = np.random.default_rng(0), block.occupied()
    while block.matrix.nnz and np.abs(block.matrix.data).max() < _LARGEST_ENTRY:
        enough = max(1, _LEAST_GAIN * min(block.matrix.shape))
        is_sparse_enough = block.matrix.nnz < _DENSE * len(block.faces) * len(block.cells)
        if len((step := _forest(block, enough)).rows) >= enough:
            block = step.remainder(modulus)
        elif len((step := _forest(block.T, enough)).rows) >= enough:
            step, block = step.T, step.remainder(modulus).T
        elif is_sparse_enough and len((step := _independent(block, rng)).rows):
            block = step.remainder(modulus)
        else:
            return
        yield step, block


def _forest(block: Submatrix, enough: float) -> Round:
    """A largest independent set of the rows that say x = 0 or x = ±y, each solved for a child."""
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    matrix, size = block.matrix, len(block.cells)
    rows = np.flatnonzero(np.diff(matrix.indptr) <= 2)
    start, end = matrix.indptr[rows], matrix.indptr[rows + 1] - 1
    are_units = (np.abs(matrix.data[start]) == 1) & (np.abs(matrix.data[end]) == 1)
    rows, start, end = rows[are_units], start[are_units], end[are_units]
    if len(rows) < enough:
        return Round(block, rows[:0], rows[:0])

    def graph(tails: HostArray, heads: HostArray) -> csr_array:
        ends = tails.astype(np.int32), heads.astype(np.int32)
        return csr_array((np.ones(len(tails)), ends), shape=(size + 2, size + 2))

    # Node `size` is the constant zero, and the node after it leads to the root of each tree.
    one, other = matrix.indices[end], np.where(start == end, size, matrix.indices[start])
    count, trees = connected_components(graph(one, other), directed=False)
    roots = np.zeros(count, np.int64)
    np.maximum.at(roots, trees, np.arange(size + 2))
    joined = graph(np.append(one, np.full(count, size + 1)), np.append(other, roots))
    parents = breadth_first_order(joined, size + 1, directed=False)[1]
    chosen = np.full(size + 2, -1)
    for child, parent in ((one, other), (other, one)):
        is_in_tree = parents[child] == parent
        chosen[child[is_in_tree]] = rows[is_in_tree]
    columns = np.flatnonzero(chosen >= 0)
    return Round(block, chosen[columns], columns)


def _independent(block: Submatrix, rng: np.random.Generator) -> Round:
    """Pivots that make a diagonal block, each the cheapest near it by Markowitz's count."""
    matrix, (height, width) = block.matrix, block.matrix.shape
    lengths = np.diff(matrix.indptr)
    row, column = np.repeat(np.arange(height), lengths), matrix.indices
    units = np.flatnonzero(np.abs(matrix.data) == 1)
    rows, columns = row[units], column[units]
    if not len(units):
        return Round(block, rows, columns)

    def least(size: int, places: HostArray, values: HostArray) -> HostArray:
        found = np.full(size, np.inf)
        np.minimum.at(found, places, values)
        return found

    fill = (lengths[rows] - 1.0) * (np.bincount(column)[columns] - 1)
    costs = fill + rng.permutation(len(units)) / len(units)
    is_best = costs == least(height, rows, costs)[rows]
    is_best &= costs <= np.quantile(costs[is_best], 0.5)
    rows, columns, costs = rows[is_best], columns[is_best], costs[is_best]
    near_rows = least(height, row, least(width, columns, costs)[column])
    near_columns = least(width, column, least(height, rows, costs)[row])
    wins = (costs <= near_rows[rows]) & (costs <= near_columns[columns])
    return Round(block, rows[wins], columns[wins])
