"""The exact rank, over the rationals, of sparse integer matrices.

Boundary matrices are mostly equations x = 0 and x = ±y, which a spanning forest solves all at
once. Whatever is left of them goes to Gaussian elimination in Python's unbounded integers.
"""

import heapq
import itertools
import math

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray

# A round of contraction costs about as much as one pivot in Python per this many entries.
_ENTRIES_PER_PIVOT = 4_000


def independent_rows(matrix: scipy.sparse.csr_array) -> HostArray:
    """The positions of rows that form a basis of the row space."""
    names, found = np.arange(matrix.shape[0]), []
    while matrix.nnz:
        solved, _, substitution = _solve_short_rows(matrix)
        found.append(names[solved])
        matrix = matrix @ substitution
        occupied = np.flatnonzero(np.diff(matrix.indptr))
        matrix, names = matrix[occupied], names[occupied]

        # Short columns merge rows. All rows of a merged group but one are independent, and the
        # last is so if their combination is.
        _, survivors, substitution = _solve_short_rows(matrix.T.tocsr())
        found.append(np.delete(names, survivors))
        matrix, names = substitution.T.tocsr() @ matrix, names[survivors]
        if (len(found[-2]) + len(found[-1])) * _ENTRIES_PER_PIVOT <= matrix.nnz:
            break
    return np.concatenate([*found, names[_eliminate(matrix)]])


def signed_components(
    count: int, first: HostArray, second: HostArray, opposite: HostArray
) -> tuple[HostArray, HostArray]:
    """Solve x[first] = ±x[second], with the minus where `opposite`.

    Returns the least unknown of each unknown's component, and the sign between the two; the sign
    is 0 where the component's equations contradict each other.
    """
    from scipy.sparse.csgraph import connected_components

    # In the double cover, node 2i stands for +x_i and node 2i + 1 for -x_i.
    tails = np.concatenate([2 * first, 2 * first + 1])
    heads = np.concatenate([2 * second + opposite, 2 * second + 1 - opposite])
    cover = scipy.sparse.csr_array((np.ones(len(tails)), (tails, heads)), (2 * count, 2 * count))
    total, labels = connected_components(cover, directed=False)
    least = np.full(total, 2 * count)
    np.minimum.at(least, labels, np.arange(2 * count))
    plus, minus = least[labels[::2]], least[labels[1::2]]
    return plus // 2, np.sign(minus - plus)


def _solve_short_rows(
    matrix: scipy.sparse.csr_array,
) -> tuple[HostArray, HostArray, scipy.sparse.csr_array]:
    """Solve a largest independent set of the rows that say x = 0 or x = ±y.

    Returns those rows, the unknowns that stay free, and all unknowns in terms of the free ones.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    lengths, size = np.diff(matrix.indptr), matrix.shape[1] + 1
    rows = np.flatnonzero((lengths == 1) | (lengths == 2))
    start, end = matrix.indptr[rows], matrix.indptr[rows + 1] - 1
    balanced = np.abs(matrix.data[start]) == np.abs(matrix.data[end])
    rows, start, end = rows[balanced], start[balanced], end[balanced]
    # Node 0 is the constant zero, and node i + 1 the unknown i.
    one = matrix.indices[end].astype(np.int64) + 1
    other = np.where(start == end, 0, matrix.indices[start] + 1)
    first, second = np.minimum(one, other), np.maximum(one, other)
    distinct = np.unique(first * size + second, return_index=True)[1]
    ends = first[distinct].astype(np.int32), second[distinct].astype(np.int32)
    graph = scipy.sparse.csr_array((distinct + 1.0, ends), shape=(size, size))
    forest = minimum_spanning_tree(graph).data.astype(np.int64) - 1
    opposite = matrix.data[start[forest]] == matrix.data[end[forest]]
    roots, signs = signed_components(size, first[forest], second[forest], opposite)

    is_free = roots[1:] == np.arange(1, size)
    nonzero = np.flatnonzero(roots[1:])
    columns = (np.cumsum(is_free) - 1)[roots[1:][nonzero] - 1]
    shape = (size - 1, int(is_free.sum()))
    substitution = scipy.sparse.csr_array((signs[1:][nonzero], (nonzero, columns)), shape=shape)
    return rows[forest], np.flatnonzero(is_free), substitution


def _eliminate(matrix: scipy.sparse.csr_array) -> HostArray:
    """Pivot rows by fraction-free elimination, shortest row and sparsest column first."""
    entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    spans = enumerate(itertools.pairwise(matrix.indptr.tolist()))
    rows = {i: dict(entries[start:end]) for i, (start, end) in spans if end > start}
    users: dict[int, set[int]] = {}
    for i, row in rows.items():
        for column in row:
            users.setdefault(column, set()).add(i)
    queue = sorted((len(row), i) for i, row in rows.items())
    pivots = []
    while queue:
        length, i = heapq.heappop(queue)
        if not length or len(rows.get(i, ())) != length:
            continue
        pivots.append(i)
        pivot = rows.pop(i)
        for column in pivot:
            users[column].remove(i)
        column = min(pivot, key=lambda j: (abs(pivot[j]), len(users[j])))
        for other in list(users[column]):
            rows[other] = _cancel(rows[other], other, pivot, column, users)
            heapq.heappush(queue, (len(rows[other]), other))
    return np.array(pivots, np.int64)


def _cancel(
    row: dict[int, int], name: int, pivot: dict[int, int], column: int, users: dict[int, set[int]]
) -> dict[int, int]:
    """The combination of `row` and `pivot` that is zero in `column`; `users` is kept up."""
    scale = abs(pivot[column]) // math.gcd(pivot[column], row[column])
    factor = row[column] * scale // pivot[column]
    if scale > 1:
        row = {j: scale * entry for j, entry in row.items()}
    for j, entry in pivot.items():
        if j not in row:
            row[j] = -factor * entry
            users[j].add(name)
        elif remainder := row[j] - factor * entry:
            row[j] = remainder
        else:
            del row[j]
            users[j].remove(name)
    content = math.gcd(*row.values()) if scale > 1 else 1
    return {j: entry // content for j, entry in row.items()} if content > 1 else row
