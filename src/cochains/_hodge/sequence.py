"""The spaces of a Hodge Laplacian and the d between them: all that needs no metric."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex
from cochains._elements.reference import BUBBLE
from cochains._elements.spaces import ElementSpace
from cochains._topology.chain_bases import ChainBases, selection
from cochains._topology.parts import closure, connected_to

_T = TypeVar("_T")


class Sequence:
    """The spaces of degree k − 2 to k + 1, of forms that vanish on some cells.

    Args:
        space: That of degree k.
        outside: For each dimension, the cells on which forms need not vanish.
    """

    def __init__(self, space: ElementSpace, outside: list[HostArray]) -> None:
        self.space, self.k, self.outside = space, space.degree, outside
        self._kept: dict[Hashable, Any] = {}

    @functools.cached_property
    def _bases(self) -> ChainBases:
        dim = self.space.complex.dim
        top = dim if self.k and dim <= self.k + 2 else self.k + 1
        return ChainBases(self.space.complex, self.outside[: top + 1])

    @functools.cached_property
    def _fixes_a_subcomplex(self) -> bool:
        closed = closure(self.space.complex, [~mask for mask in self.outside])
        return not any(map(np.any, map(np.logical_and, closed, self.outside)))

    @property
    def is_complex(self) -> bool:
        """Whether dd = 0 on the free unknowns, which fixing cells but not their faces can spoil."""
        return self.k >= self.space.complex.dim or self._fixes_a_subcomplex

    def of_degree(self, j: int) -> ElementSpace:
        return (
            kept(self._kept, ("space", j), lambda: self.space.of_degree(j))
            if j != self.k
            else self.space
        )

    def size(self, j: int) -> int:
        return self.of_degree(j).size

    @functools.cached_property
    def _is_grounded(self) -> bool:
        """Whether these are functions, of which only zero is closed. That is quick to tell."""
        from scipy.sparse.csgraph import connected_components

        complex, is_free = self.space.complex, self.outside[0]
        if self.k or is_free.all() or not isinstance(complex, SimplicialComplex):
            return False
        tails, heads = complex._host_level(1).faces.T
        graph = scipy.sparse.coo_array((np.ones(len(tails)), (tails, heads)), (len(is_free),) * 2)
        count, pieces = connected_components(graph, directed=False)
        return bool(len(np.unique(pieces[~is_free])) == count)

    def betti(self, j: int) -> int:
        if self._is_grounded and not j:
            return 0
        return len(self._bases.free[j]) if 0 <= j < len(self._bases.free) else 0

    def free(self, j: int) -> HostArray:
        """The unknowns that no boundary condition fixes."""
        spread = self.of_degree(j).spread
        return kept(self._kept, ("free", j), lambda: np.flatnonzero(spread(self.outside)))

    def d(self, j: int) -> Any:
        """The derivative of forms that vanish on the fixed cells, as another such form."""

        def matrix() -> Any:
            if j < 0:
                return csr_array((self.size(j + 1), 0))
            whole = self.of_degree(j).d_matrix().astype(float)
            if self._fixes_a_subcomplex:
                return whole
            is_free = self.of_degree(j + 1).spread(self.outside)
            return csr_array(whole.multiply(is_free[:, None]))

        return kept(self._kept, ("d", j), matrix)

    def gauge(self, j: int) -> csr_array:
        """Forms, as columns, whose derivatives are a basis of the exact (j + 1)-forms."""

        def basis() -> csr_array:
            space, free = self.of_degree(j), self.free(j)
            if self._is_grounded and not j:
                return selection(free, space.size)
            starts = [start for block, start in space.starts.items() if block.part == BUBBLE]
            bubbles = selection(free[free >= min(starts, default=space.size)], space.size)
            return csr_array(scipy.sparse.hstack([self._padded(self._bases.gauge(j), j), bubbles]))

        return kept(self._kept, ("gauge", j), basis)

    def exact_basis(self, j: int) -> csr_array:
        """A basis of the exact j-forms, as columns."""
        if j == 0:
            return csr_array((self.size(0), 0))
        return kept(self._kept, ("exact", j), lambda: csr_array(self.d(j - 1) @ self.gauge(j - 1)))

    def cocycles(self, j: int, count: int) -> Any:
        """The first of the closed forms that are a basis of the cohomology."""
        return self._padded(self._bases.vectors(j, self._bases.free[j][:count], dual=True), j)

    def away_from(self, unknowns: HostArray, *, whole_pieces: bool) -> "Sequence":
        """The sequence of the forms that vanish at these unknowns of degree k too.

        Args:
            unknowns: A mask.
            whole_pieces: Whether they vanish on each connected piece that holds one.
        """
        complex, k = self.space.complex, self.k
        ends = np.cumsum(complex.counts)
        numbers = np.split(np.arange(ends[-1]), ends[:-1])
        is_held = np.zeros(ends[-1], bool)
        is_held[self.space.spread(numbers)[unknowns]] = True
        held = np.split(is_held, ends[:-1])
        if not self.is_complex:
            held[k] |= ~self.outside[k]
        if k < complex.dim:
            held = (connected_to if whole_pieces else closure)(complex, held)
        outside = [free & ~fixed for free, fixed in zip(self.outside, held, strict=True)]
        return Sequence(self.space, outside)

    def _padded(self, cochains: Any, j: int) -> Any:
        cochains.resize((self.size(j), cochains.shape[1]))
        return cochains.astype(float)


def kept(store: dict[Hashable, Any], key: Hashable, compute: Callable[[], _T]) -> _T:
    if key not in store:
        store[key] = compute()
    return store[key]  # type: ignore[no-any-return]
