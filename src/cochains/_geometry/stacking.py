"""Products of each member's rows with a small matrix of its own, with no loop over the members."""

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._complex.complex import SimplicialComplex
from cochains._complex.incidence import scale_rows


class Members:
    """Which rows of an array over the k-simplices belong to each member of a batch."""

    def __init__(self, complex: SimplicialComplex, k: int) -> None:
        self._count = 1 if complex.batch_size is None else complex.batch_size
        self._owners = complex._level(k).owners
        self._is_traced = not ops(self._owners).is_concrete(self._owners)
        if self._count > 1 and not self._is_traced:
            starts, sizes = complex._spans(k, np.arange(self._count))
            steps = np.arange(sizes.max())
            self._is_own = steps < sizes[:, None]
            self._index = (starts[:, None] + steps) * self._is_own

    def stacked(self, rows: Array) -> Array:
        """`(members, longest, width)`: each member's rows, and zeros where it has no more."""
        library = ops(rows)
        if self._count == 1:
            return rows[None, ...]
        if self._is_traced:
            # A tracer hides the members' sizes, so each gets all rows, with the others' zeroed.
            numbers = library.move(library.xp.arange(self._count), rows)
            return scale_rows(rows[None, ...], self._owners[None, :] == numbers[:, None])
        if self._is_own.all() and self._is_own.size == rows.shape[0]:
            return library.xp.reshape(rows, (*self._is_own.shape, rows.shape[1]))
        return scale_rows(library.take(rows, self._index), self._is_own)

    def unstacked(self, stacked: Array) -> Array:
        """The inverse of `stacked`."""
        library, size = ops(stacked), self._owners.shape[0]
        xp = library.xp
        if self._count > 1 and self._is_traced:
            return xp.sum(stacked, axis=0)
        rows = xp.reshape(stacked, (-1, stacked.shape[2]))
        if self._count == 1 or (self._is_own.all() and self._is_own.size == size):
            return rows
        places = np.flatnonzero(self._is_own)
        # Padding comes last, and belongs to no member.
        filler = xp.zeros_like(library.take(rows, np.zeros(size - len(places), np.int64)))
        return xp.concat([library.take(rows, places), filler], axis=0)

    def projected(self, basis: Array, values: Array) -> Array:
        """Bᵀ values for each member: `(members, count, channels)`."""
        library = ops(values)
        return library.matmul(
            library.xp.matrix_transpose(self.stacked(basis)), self.stacked(values)
        )

    def expanded(self, basis: Array, coefficients: Array) -> Array:
        """B coefficients, for coefficients `(members, count, channels)`."""
        return self.unstacked(ops(basis).matmul(self.stacked(basis), coefficients))
