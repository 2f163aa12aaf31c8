"""Oriented simplicial complexes."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import integer

from .closure import Level, SimplexList, close, empty_level, simplex_tables
from .pickling import PlainState
from .rows import find_rows, parities


class SimplicialComplex(PlainState):
    """A finite set of oriented simplices, closed under taking faces.

    A simplex keeps the orientation and the position in which it was given. Faces added by
    closure follow, ascending within a row and lexicographic between rows. A simplex given twice
    counts once, and the first wins. Vertices are the integers that the simplices name, ascending.

    Args:
        *simplices: Lists of simplices such as `[[0, 1, 2], [2, 3], [4]]`, or integer arrays with
            one simplex per row. Several arguments are read as one list.

    Examples:
        >>> triangle = cc.SimplicialComplex([[0, 2, 1]])
        >>> triangle.counts, triangle.simplices(1).tolist()
        ((3, 3, 1), [[0, 1], [0, 2], [1, 2]])
        >>> triangle.boundary(2).toarray().T
        array([[-1,  1, -1]])
    """

    __slots__ = ("_levels", "_members", "_starts")
    _levels: tuple[Level, ...]
    _members: int | None
    _starts: dict[int, HostArray]

    def __init__(self, *simplices: SimplexList) -> None:
        self._levels = close([table for group in simplices for table in simplex_tables(group)])
        self._members, self._starts = None, {}

    @classmethod
    def _from_levels(cls, levels: tuple[Level, ...], members: int | None = None) -> Self:
        complex = object.__new__(cls)
        complex._levels, complex._members, complex._starts = levels, members, {}
        return complex

    def _restore(self) -> None:
        self._levels, self._starts = tuple(Level(*tables) for tables in self._levels), {}

    def _level(self, dim: int) -> Level:
        """The tables of one dimension, wherever they are."""
        return self._levels[dim] if dim < len(self._levels) else empty_level(dim)

    def _host_level(self, dim: int) -> Level:
        """The tables of one dimension in NumPy. Do not write to them."""
        return Level(*map(to_numpy, self._level(dim)))

    def _coface_counts(self, dim: int) -> HostArray:
        """How many simplices of the next dimension each one is a face of."""
        return np.bincount(self._host_level(dim + 1).faces.ravel(), minlength=self.count(dim))

    def _spans(self, dim: int, members: HostArray) -> tuple[HostArray, HostArray]:
        """Where these members' simplices of one dimension start, and how many they are."""
        if dim not in self._starts:
            self._starts[dim] = self.owners(dim).searchsorted(np.arange((self._members or 0) + 1))
        starts = self._starts[dim].take(members)
        return starts, self._starts[dim].take(members + 1) - starts

    def _map_tables(self, convert: Callable[[Array], Array]) -> Self:
        levels = tuple(Level(*map(convert, level)) for level in self._levels)
        return self._from_levels(levels, self._members)

    def _is_traced(self) -> bool:
        return not all(ops(level.rows).is_concrete(level.rows) for level in self._levels)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of simplices of each dimension, from 0 to `dim`."""
        counts = [level.rows.shape[0] for level in self._levels]
        while counts and not counts[-1]:
            counts.pop()
        return tuple(counts)

    @property
    def dim(self) -> int:
        """The largest dimension of a simplex; -1 for the empty complex."""
        return len(self.counts) - 1

    @property
    def euler_characteristic(self) -> int:
        """χ = Σ (-1)ᵏ n_k."""
        return sum(self.counts[::2]) - sum(self.counts[1::2])

    @property
    def batch_size(self) -> int | None:
        """The number of members of a batch; None for a single complex."""
        return self._members

    @property
    def vertices(self) -> HostArray:
        """The vertex labels, ascending."""
        return self.simplices(0)[:, 0]

    def count(self, k: int) -> int:
        """n_k, the number of k-simplices; zero above `dim`."""
        return self._levels[k].rows.shape[0] if integer(k, "k") < len(self._levels) else 0

    def simplices(self, k: int) -> HostArray:
        """The oriented k-simplices, as a read-only array of shape `(n_k, k+1)`."""
        return _read_only(self._level(integer(k, "k")).rows)

    def owners(self, k: int) -> HostArray:
        """The member of the batch that each k-simplex belongs to; zeros for a single complex."""
        return _read_only(self._level(integer(k, "k")).owners)

    def boundary(self, k: int) -> scipy.sparse.csr_array:
        """∂[v₀, …, v_k] = Σ (-1)ⁱ [v₀, …, v̂ᵢ, …, v_k], as a sparse `(n_{k-1}, n_k)` matrix."""
        level = self._host_level(integer(k, "k"))
        count, width = level.faces.shape
        entries = level.signs.ravel().astype(np.int64), level.faces.ravel()
        shape = (self.count(k - 1) if k else 0, count)
        return scipy.sparse.csc_array((*entries, width * np.arange(count + 1)), shape=shape).tocsr()

    def locate(self, simplices: SimplexList) -> tuple[HostArray, HostArray]:
        """Find simplices of one dimension.

        Returns:
            Their positions in `simplices(k)`, and +1 or -1 as each has the orientation stored
            there or the opposite one.
        """
        tables = simplex_tables(simplices)
        if not tables:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        if len(tables) > 1:
            dims = [table.shape[1] - 1 for table in tables]
            raise ValueError(f"Expected simplices of one dimension, got dimensions {dims}.")
        wanted = tables[0]
        stored = self.simplices(wanted.shape[1] - 1)
        positions = find_rows(np.sort(stored, axis=1), np.sort(wanted, axis=1))
        if (positions < 0).any():
            missing = wanted[positions.argmin()].tolist()
            raise ValueError(f"Expected simplices of this complex, got {missing}, which is not.")
        return positions, (parities(wanted) * parities(stored[positions])).astype(np.int64)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SimplicialComplex):
            return NotImplemented
        return self is other or (
            (self.counts, self._members) == (other.counts, other._members)
            and all(
                np.array_equal(self.simplices(k), other.simplices(k))
                and np.array_equal(self.owners(k), other.owners(k))
                for k in range(self.dim + 1)
            )
        )

    def __hash__(self) -> int:
        return hash((self.counts, self._members))

    def __repr__(self) -> str:
        return f"SimplicialComplex({describe(self)})"


def describe(complex: Any) -> str:
    members = "" if complex.batch_size is None else f"batch_size={complex.batch_size}, "
    return f"{members}counts={complex.counts}"


def require_same_complex(first: Any, second: Any) -> None:
    """Raise unless the two are equal, as far as can be told while tracing."""
    if first is second:
        return
    is_traced = first._is_traced() or second._is_traced()
    if not (first.counts == second.counts if is_traced else first == second):
        raise ValueError(
            f"Expected the same complex on both sides, got {first!r} and {second!r} with other "
            "cells, order or orientation. Build both on one complex."
        )


def _read_only(table: Array) -> HostArray:
    view = to_numpy(table).view()
    view.flags.writeable = False
    return view
