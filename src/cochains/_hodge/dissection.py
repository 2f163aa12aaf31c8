"""A direct solver for meshes that spends its time in dense linear algebra.

The mesh is cut in half again and again (*nested dissection*: George, 1973). The unknowns inside a
piece meet the rest only through those on its rim, so they are eliminated first, and the cut between
two halves after both. Each such step is a dense matrix, a *front*, that hands what is left to the
next (Duff and Reid, 1983). In a solid that is many times quicker than SuperLU.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._elements.simplex_group import SimplexGroup
from cochains._elements.spaces import ElementSpace

# A piece with fewer unknowns than this is not cut again.
_LEAF = 150
_ADDED_AT_ONCE = 2**16


class PoorOrderError(Exception):
    """An order of elimination would fill the factors in too much."""


def pieces_of_unknowns(space: ElementSpace, leaves: HostArray) -> HostArray:
    """`(2, unknowns)`: the first and the last of the `leaves_of` that each unknown touches."""
    unknowns = space.unknowns(SimplexGroup(space.complex, None, space.complex.dim))
    pieces = np.array([np.full(space.size, leaves.max()), np.zeros(space.size, np.int64)])
    for row in unknowns:
        np.minimum.at(pieces[0], row, leaves)
        np.maximum.at(pieces[1], row, leaves)
    return pieces


def pieces_of_columns(basis: csr_array, pieces: HostArray) -> HostArray:
    """The same for the sums of unknowns that the columns of a matrix hold."""
    columns = basis.tocsc()
    first, last, starts = *pieces[:, columns.indices], columns.indptr[:-1]
    return np.array([np.minimum.reduceat(first, starts), np.maximum.reduceat(last, starts)])


def leaves_of(space: ElementSpace, points: HostArray) -> HostArray:
    """The piece of each top simplex, whose bits say on which side of each cut it lies."""
    complex = space.complex
    # A slight tilt keeps a cut in one line where a lattice has many vertices at one height.
    points = points + 1e-5 * np.roll(points, 1, axis=1) + 1e-8 * np.roll(points, 2, axis=1)
    corners = points.T[:, complex.simplices(complex.dim).T]
    # Sorting simplices by their highest corners gives smoother cuts than by their centres.
    tops, members = corners.max(axis=1), complex.owners(complex.dim)
    widths, count = tops - corners.min(axis=1), len(members)
    depth = min(max(2 * space.size // _LEAF, 1), count).bit_length() - 1
    size = -(-count >> depth) << depth
    order, tops = np.arange(size) * count // size, np.ascontiguousarray(tops)
    for level in range(depth):
        pieces = order.reshape(2**level, -1)
        sample = pieces[:, :: max(1, pieces.shape[1] // 64)]
        # The cut goes between members of a batch, or across the direction with most simplices.
        spans = tops[:, sample].std(axis=2) / (widths[:, sample].mean(axis=2) + 1e-300)
        heights = tops.ravel()[spans.argmax(axis=0)[:, None] * count + pieces]
        if members[-1]:
            own = members[pieces]
            heights = np.where(np.ptp(own, axis=1, keepdims=True) > 0, own, heights)
        order = np.take_along_axis(pieces, heights.argpartition(pieces.shape[1] // 2), 1).ravel()
    leaves = np.empty(count, np.int64)
    leaves[order] = np.arange(size) // (size >> depth)
    return leaves


def longest_cut(pieces: HostArray) -> int:
    """The most unknowns on one cut. The factors of a solid hold about 12 times its square."""
    return int(np.unique(_fronts_of(pieces)[0], return_counts=True)[1].max())


def _fronts_of(pieces: HostArray) -> tuple[HostArray, HostArray]:
    """For each unknown, the smallest piece that holds all its leaves, and how often that is cut.

    The pieces are numbered so that each comes right after its two halves.
    """
    heights = np.frexp(pieces[0] ^ pieces[1])[1].astype(np.int64)
    return 64 * (pieces[0] | (1 << heights) - 1) + heights, heights


class _Front(NamedTuple):
    own: slice
    """Its unknowns, in the order of elimination."""
    rim: HostArray
    """The later ones that they are coupled to."""
    children: int
    """How many of the fronts that are waiting hand it their remainders."""


class Dissection:
    """The order of elimination of a symmetric matrix.

    Args:
        matrix: Two unknowns may be coupled only if they touch a common piece.
        pieces: The `pieces_of_unknowns`.
        most_entries: The room for the factors, past which `PoorOrderError` is raised at once.
            That happens if the points say little about which simplices are neighbours.
    """

    def __init__(self, matrix: csr_array, pieces: HostArray, most_entries: float) -> None:
        spare = int(pieces.max()).bit_length() - (2 * len(pieces.T) // _LEAF).bit_length() + 1
        pieces = pieces >> max(spare, 0)
        keys, heights = _fronts_of(pieces)
        self._order = order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        sizes, ranks = np.diff(starts, append=len(order)), np.empty_like(order)
        ranks[order] = np.arange(len(order))
        rows = matrix[order]
        columns, lengths = ranks[rows.indices], np.diff(rows.indptr)
        offsets = (np.arange(len(order)) - starts.repeat(sizes)).repeat(lengths)
        kept = np.flatnonzero(columns >= starts.repeat(sizes).repeat(lengths))
        self._entries = offsets[kept], columns[kept], rows.data[kept]
        self._bounds = kept.searchsorted(rows.indptr[np.append(starts, len(order))]).tolist()
        firsts = (pieces[0] >> heights << heights)[order[starts]].tolist()
        self._fronts: list[_Front] = []
        waiting: list[tuple[int, HostArray]] = []
        for place, (start, end) in enumerate(zip(starts.tolist(), (starts + sizes).tolist())):  # noqa: B905
            coupled = [self._entries[1][self._bounds[place] : self._bounds[place + 1]]]
            while waiting and waiting[-1][0] >= firsts[place]:
                coupled.append(waiting.pop()[1])
            later = np.concatenate(coupled)
            later = later[later >= end]
            later.sort()
            rim = np.concatenate([later[:1], later[1:][later[1:] != later[:-1]]])
            waiting.append((firsts[place], rim))
            self._fronts.append(_Front(slice(start, end), rim, len(coupled) - 1))
            if (most_entries := most_entries - (end - start) * (end - start + len(rim))) < 0:
                raise PoorOrderError

    def factorised(self, *, definite: bool) -> Callable[[HostArray], HostArray]:
        """The solver. A front whose own block is singular raises `LinAlgError`."""
        rows, columns, values = self._entries
        places, steps = np.empty_like(self._order), []
        remainders: list[tuple[HostArray, HostArray]] = []
        eliminate = _by_cholesky if definite else _by_pivoting
        for number, (own, rim, children) in enumerate(self._fronts):
            count = own.stop - own.start
            size, span = count + len(rim), slice(*self._bounds[number : number + 2])
            places[own], places[rim] = np.arange(count), np.arange(count, size)
            flat = np.zeros(size * size, values.dtype)
            flat[rows[span] * size + places[columns[span]]] = values[span]
            for _ in range(children):
                _add(flat, size, places, *remainders.pop())
            inverse, response, remainder = eliminate(flat.reshape(size, size), count)
            remainders.append((rim, remainder))
            steps.append((own, rim, inverse, response))
        order = self._order

        def solve(loads: HostArray) -> HostArray:
            found = loads[order].astype(values.dtype, copy=False)
            for own, rim, inverse, response in steps:
                found[rim] -= response.T @ (part := found[own])
                found[own] = inverse(part)
            for own, rim, _, response in reversed(steps):
                found[own] -= response @ found[rim]
            result = np.empty_like(found)
            result[order] = found
            return result

        return solve


def _add(flat: HostArray, size: int, places: HostArray, rim: HostArray, matrix: HostArray) -> None:
    """Add a child's remainder to the rows and columns of a front where its rim stands."""
    own, step = places[rim], max(1, _ADDED_AT_ONCE // max(len(rim), 1))
    for start in range(0, len(rim), step):
        index = own[start : start + step, None] * size + own
        np.add.at(flat, index.ravel(), matrix[start : start + step].ravel())


def _by_cholesky(front: HostArray, count: int) -> tuple[Any, HostArray, HostArray]:
    """For the front [[A, B], [Bᵀ, C]]: the solver of A; A⁻¹B; and the remainder C − BᵀA⁻¹B."""
    from scipy.linalg.blas import dtrsm
    from scipy.linalg.lapack import dpotrf, dpotrs

    factor, failure = dpotrf(front[:count, :count].T, lower=1, clean=0)
    if failure:
        raise np.linalg.LinAlgError("The matrix is not positive definite")
    half = dtrsm(1.0, factor, front[:count, count:].T, side=1, lower=1, trans_a=1)
    remainder = half @ half.T
    np.subtract(front[count:, count:], remainder, out=remainder)
    response = dtrsm(1.0, factor, half, side=1, lower=1, overwrite_b=1).T
    return (lambda loads: dpotrs(factor, loads, 1)[0]), response, remainder


def _by_pivoting(front: HostArray, count: int) -> tuple[Any, HostArray, HostArray]:
    """The same where A is indefinite or complex."""
    from scipy.linalg import get_lapack_funcs

    factorise, solve = get_lapack_funcs(("getrf", "getrs"), (front,))  # type: ignore[misc]
    factors, pivots, failure = factorise(front[:count, :count].T)
    if failure:
        raise np.linalg.LinAlgError("The matrix is singular")
    coupling = front[:count, count:]
    response = solve(factors, pivots, coupling)[0] if coupling.size else coupling.copy()
    remainder = coupling.T @ response
    np.subtract(front[count:, count:], remainder, out=remainder)
    return (lambda loads: solve(factors, pivots, loads)[0]), response, remainder
