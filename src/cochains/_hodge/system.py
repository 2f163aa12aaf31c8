"""The Hodge Laplacian in mixed form on the host, solved through the Hodge decomposition.

The saddle point problem of Arnold, Falk and Winther (2006) falls apart into problems d*d x = b.
Integer arithmetic says what their kernels are, so no tolerance decides what counts as harmonic.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._elements.reference import BUBBLE
from cochains._elements.spaces import ElementSpace
from cochains._forms.cells import corners_of, oriented_volumes
from cochains._topology.chain_bases import ChainBases, selection

from .solvers import Solve, UnsolvedError, direct, iterative

_T = TypeVar("_T")
# In a solid, factors fill in. Past the first size, iterating is quicker for one solve; past the
# second, for many; and past the third, a factorisation is no fallback.
_ONE_SOLVE, _MANY_SOLVES, _MOST_FACTORISED = 4_000, 40_000, 300_000
_MOST_IN_BASIS = 32
# A load that comes from an earlier solve is in the range only as far as that was solved.
_FIRST_TOLERANCE, _LATER_TOLERANCE = 1e-13, 1e-11


class Sequence:
    """The spaces of degree k − 2 to k + 1 and the d between them: all that needs no metric.

    Args:
        space: That of degree k.
        outside: For each dimension, the simplices on which forms need not vanish.
    """

    def __init__(self, space: ElementSpace, outside: list[HostArray]) -> None:
        self.space, self.k, self._outside = space, space.degree, outside
        self._kept: dict[Hashable, Any] = {}
        dim = space.complex.dim
        top = dim if self.k and dim <= self.k + 2 else self.k + 1
        self._bases = ChainBases(space.complex, outside[: top + 1])

    def size(self, j: int) -> int:
        return self.space.of_degree(j).size

    def betti(self, j: int) -> int:
        return len(self._bases.free[j]) if 0 <= j < len(self._bases.free) else 0

    def free(self, j: int) -> HostArray:
        """The unknowns that no boundary condition fixes."""
        return np.flatnonzero(self.space.of_degree(j).spread(self._outside))

    def d(self, j: int) -> Any:
        def matrix() -> Any:
            if j < 0:
                return csr_array((self.size(j + 1), 0))
            return self.space.of_degree(j).d_matrix().astype(float)

        return kept(self._kept, ("d", j), matrix)

    def gauge(self, j: int) -> csr_array:
        """Forms, as columns, whose derivatives are a basis of the exact (j + 1)-forms."""
        space, free = self.space.of_degree(j), self.free(j)
        first = min([s for g, s in space.starts.items() if g.part == BUBBLE], default=space.size)
        parts = self._padded(self._bases.gauge(j), j), selection(free[free >= first], space.size)
        return csr_array(scipy.sparse.hstack(parts))

    def cocycles(self, j: int, count: int) -> Any:
        """The first of the closed forms that are a basis of the cohomology."""
        return self._padded(self._bases.vectors(j, self._bases.free[j][:count], dual=True), j)

    def _padded(self, cochains: Any, j: int) -> Any:
        cochains.resize((self.size(j), cochains.shape[1]))
        return cochains.astype(float)


class HodgeSystem:
    """Δ on a sequence in one metric. Forms are columns of coefficients, and loads are M times such.

    Args:
        sequence: The spaces.
        mass: The Gram matrix of each degree.
        points: Where the vertices lie, if anywhere; for multigrid.
        is_reused: Whether many solves will follow.
    """

    def __init__(
        self, sequence: Sequence, mass: Callable[[int], Any], points: Any, is_reused: bool
    ) -> None:
        self.sequence, self.k, self.mass = sequence, sequence.k, functools.cache(mass)
        self._points, self._most_direct = points, _MANY_SOLVES if is_reused else _ONE_SOLVE
        self.kept: dict[Hashable, Any] = {}

    def exact(self, j: int, loads: HostArray) -> HostArray:
        """The exact part of the j-form with these loads."""
        d = self.sequence.d(j - 1)
        slack = _FIRST_TOLERANCE * (abs(d).T @ np.abs(loads))
        return np.asarray(d @ self._potential(j - 1, d.T @ loads, slack))

    def harmonic(self, j: int, loads: HostArray) -> HostArray:
        """Likewise its harmonic part."""
        sequence, count = self.sequence, self.sequence.betti(j)
        if count <= _MOST_IN_BASIS:
            basis = self.harmonic_basis(j, count)
            return np.asarray(basis @ (basis.T @ loads))

        def projection() -> Solve:
            if j >= sequence.space.complex.dim:
                closed = selection(sequence.free(j), sequence.size(j))
            else:
                exact = [sequence.d(j - 1) @ sequence.gauge(j - 1)] if j else []
                closed = csr_array(scipy.sparse.hstack([*exact, sequence.cocycles(j, count)]))
            return _projection(closed, self.mass(j))

        return kept(self.kept, ("closed", j), projection)(loads) - self.exact(j, loads)

    def closed(self, j: int, loads: HostArray) -> HostArray:
        return np.asarray(self.exact(j, loads) + self.harmonic(j, loads))

    def harmonic_basis(self, j: int, count: int) -> HostArray:
        """So many orthonormal harmonic forms."""

        def basis() -> HostArray:
            if not count:
                return np.zeros((self.sequence.size(j), 0))
            mass, forms = self.mass(j), self.sequence.cocycles(j, count).toarray()
            forms -= self.exact(j, mass @ forms)
            for _ in range(2):
                forms = forms @ np.linalg.inv(np.linalg.cholesky(forms.T @ (mass @ forms))).T
            return np.asarray(forms)

        return kept(self.kept, ("harmonic", j, count), basis)

    def inverse_mass(self, j: int, loads: HostArray) -> HostArray:
        free = selection(self.sequence.free(j), self.sequence.size(j))
        return kept(self.kept, ("mass", j), lambda: _projection(free, self.mass(j)))(loads)

    def solve(self, loads: HostArray) -> HostArray:
        """σ above u, for r above f: −Mσ + dᵀMu = r and M dσ + dᵀM du = f, less harmonic parts."""
        k, sequence = self.k, self.sequence
        r, f = np.split(loads, [sequence.size(k - 1)])
        d, sigma, sizes = sequence.d(k - 1), np.zeros_like(r), np.abs(f)
        if sequence.betti(k):
            f = f - self.mass(k) @ self.harmonic(k, f)
        if k:
            sigma = self._potential(k - 1, d.T @ f, _FIRST_TOLERANCE * (abs(d).T @ sizes))
            sigma = sigma - self.closed(k - 1, self.mass(k - 1) @ sigma + r)
            f = f - self.mass(k) @ (d @ sigma)
        u = self._potential(k, f, (_LATER_TOLERANCE if k else _FIRST_TOLERANCE) * sizes)
        if k:
            terms = r, self.mass(k - 1) @ sigma, -(d.T @ (self.mass(k) @ u))
            slack = _LATER_TOLERANCE * np.abs(terms).sum(axis=0)
            u = u + d @ self._potential(k - 1, np.sum(terms, axis=0), slack)
        if sequence.betti(k):
            u = u - self.harmonic(k, self.mass(k) @ u)
        return np.concatenate([sigma, u])

    def _potential(self, j: int, loads: HostArray, slack: HostArray) -> HostArray:
        """Any x with dᵀM dx = loads, to within `slack`."""
        sequence, dim = self.sequence, self.sequence.space.complex.dim
        if not (0 <= j < dim and loads.any()):
            return np.zeros_like(loads)
        size = sequence.size(j)
        # Across the faces of top simplices, the gauge leaves a tree, whose factors stay sparse.
        if 3 <= dim > j + 1 and size > self._most_direct and ("direct", j) not in self.kept:
            try:
                return kept(self.kept, ("iterative", j), lambda: self._iterative(j))(loads, slack)
            except UnsolvedError:
                if size > _MOST_FACTORISED:
                    raise
        return kept(self.kept, ("direct", j), lambda: self._direct(j))(loads)

    def _direct(self, j: int) -> Solve:
        gauge = self.sequence.gauge(j)
        solve, transposed = direct(self.sequence.d(j) @ gauge, self.mass(j + 1)), gauge.T.tocsr()
        return lambda loads: gauge @ solve(transposed @ loads)

    def _iterative(self, j: int) -> Callable[[HostArray, HostArray], HostArray]:
        sequence = self.sequence
        free = selection(sequence.free(j), sequence.size(j))
        d = sequence.d(j) @ free
        lifts = [free.T @ lift for lift in self._nodal_interpolations(j)]
        solve = iterative(d.T.tocsr() @ (self.mass(j + 1) @ d), lifts)
        return lambda loads, slack: free @ solve(free.T @ loads, free.T @ slack)

    def _nodal_interpolations(self, j: int) -> list[csr_array]:
        """For each dx_I, the matrix from a linear function f to the Whitney form of f dx_I."""
        complex = self.sequence.space.complex
        if j and (self._points is None or self._points.shape[1] > 4):
            return []
        rows = complex.simplices(j)
        volumes = oriented_volumes(corners_of(self._points, rows)) if j else np.ones(rows.shape)
        places = np.arange(len(rows)).repeat(j + 1), complex.vertices.searchsorted(rows.ravel())
        shape = self.sequence.size(j), complex.count(0)
        return [csr_array((v.repeat(j + 1) / (j + 1), places), shape=shape) for v in volumes.T]


def _projection(basis: csr_array, mass: Any) -> Solve:
    solve = direct(basis, mass)
    return lambda loads: basis @ solve(basis.T @ loads)


def kept(store: dict[Hashable, Any], key: Hashable, compute: Callable[[], _T]) -> _T:
    if key not in store:
        store[key] = compute()
    return store[key]  # type: ignore[no-any-return]
