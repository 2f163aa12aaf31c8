"""The Hodge Laplacian in mixed form on the host, solved through the Hodge decomposition.

The saddle point problem of Arnold, Falk and Winther (2006) falls apart into problems d*d x = b.
Integer arithmetic says what their kernels are, so no tolerance decides what counts as harmonic.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._forms.cells import corners_of, oriented_volumes
from cochains._topology.chain_bases import selection

from .sequence import Sequence, kept
from .solvers import Solve, Solver, UnsolvedError, direct, iterative

# In a solid, factors fill in. Past the first size, iterating is quicker for one solve; past the
# second, for many; and past the third, a factorisation is no fallback.
_ONE_SOLVE, _MANY_SOLVES, _MOST_FACTORISED = 4_000, 40_000, 300_000
_MOST_IN_BASIS = 32
# A load that comes from an earlier solve is in the range only as far as that was solved.
FIRST_TOLERANCE, _LATER_TOLERANCE = 1e-13, 1e-11


class Strategy(NamedTuple):
    """What decides how the sparse systems are solved."""

    is_reused: bool = False
    """Whether many solves will follow."""
    solver: Solver | None = None
    """The user's own."""


class HodgeSystem:
    """Δ on a sequence in one metric. Forms are columns of coefficients, and loads are M times such.

    Args:
        sequence: The spaces.
        mass: The Gram matrix of each degree.
        points: Where the vertices lie, if anywhere; for multigrid.
        strategy: How to solve.
    """

    def __init__(
        self, sequence: Sequence, mass: Callable[[int], Any], points: Any, strategy: Strategy
    ) -> None:
        self.sequence, self.k, self.mass = sequence, sequence.k, mass
        self.points, self.strategy = points, strategy
        self.kept: dict[Hashable, Any] = {}

    def exact(self, j: int, loads: HostArray) -> HostArray:
        """The exact part of the j-form with these loads."""
        d = self.sequence.d(j - 1)
        slack = FIRST_TOLERANCE * (abs(d).T @ np.abs(loads))
        return np.asarray(d @ self._potential(j - 1, d.T @ loads, slack))

    def harmonic(self, j: int, loads: HostArray) -> HostArray:
        """Likewise its harmonic part."""
        sequence, count = self.sequence, self.sequence.betti(j)
        if count <= _MOST_IN_BASIS:
            basis = self.harmonic_basis(j, count)
            return np.asarray(basis @ (basis.T @ loads))
        if j >= sequence.space.complex.dim:
            return np.asarray(self.inverse_mass(j, loads) - self.exact(j, loads))

        def projection() -> Solve:
            parts = [sequence.exact_basis(j), sequence.cocycles(j, count)]
            return self._projection(csr_array(scipy.sparse.hstack(parts)), j)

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
        def projection() -> Solve:
            return self._projection(selection(self.sequence.free(j), self.sequence.size(j)), j)

        return kept(self.kept, ("mass", j), projection)(loads)

    def solve(self, loads: HostArray) -> HostArray:
        """σ above u, for r above f: −Mσ + dᵀMu = r and M dσ + dᵀM du = f, less harmonic parts."""
        k, sequence = self.k, self.sequence
        r, f = np.split(loads, [sequence.size(k - 1)])
        d, sigma, sizes = sequence.d(k - 1), np.zeros_like(r), np.abs(f)
        if sequence.betti(k):
            f = f - self.mass(k) @ self.harmonic(k, f)
        if k:
            sigma = self._potential(k - 1, d.T @ f, FIRST_TOLERANCE * (abs(d).T @ sizes))
            sigma = sigma - self.closed(k - 1, self.mass(k - 1) @ sigma + r)
            f = f - self.mass(k) @ (d @ sigma)
        u = self._potential(k, f, (_LATER_TOLERANCE if k else FIRST_TOLERANCE) * sizes)
        if k:
            terms = r, self.mass(k - 1) @ sigma, -(d.T @ (self.mass(k) @ u))
            slack = _LATER_TOLERANCE * np.abs(terms).sum(axis=0)
            u = u + d @ self._potential(k - 1, np.sum(terms, axis=0), slack)
        if sequence.betti(k):
            u = u - self.harmonic(k, self.mass(k) @ u)
        return np.concatenate([sigma, u])

    def iterated(self, j: int, added: Any, loads: HostArray, slack: HostArray) -> HostArray | None:
        """Any x with (dᵀM d + added) x = loads, or None if a factorisation is the better way."""
        size, dim = self.sequence.size(j), self.sequence.space.complex.dim
        most = _MANY_SOLVES if self.strategy.is_reused else _ONE_SOLVE
        # Across the faces of top simplices, the gauge leaves a tree, whose factors stay sparse.
        is_sparse = dim < 3 or dim <= j + 1 or size <= most
        if is_sparse or self.strategy.solver or ("stalled", j) in self.kept:
            return None
        try:
            key = "iterative", j, added is None
            return kept(self.kept, key, lambda: self._iterative(j, added))(loads, slack)
        except UnsolvedError:
            if size > _MOST_FACTORISED:
                raise
        self.kept["stalled", j] = True
        return None

    def _potential(self, j: int, loads: HostArray, slack: HostArray) -> HostArray:
        """Any x with dᵀM dx = loads, to within `slack`."""
        if not (0 <= j < self.sequence.space.complex.dim and loads.any()):
            return np.zeros_like(loads)
        if (found := self.iterated(j, None, loads, slack)) is not None:
            return found
        return kept(self.kept, ("direct", j), lambda: self._direct(j))(loads)

    def _direct(self, j: int) -> Solve:
        gauge = self.sequence.gauge(j)
        solve = direct(self.sequence.exact_basis(j + 1), self.mass(j + 1), self.strategy.solver)
        transposed = gauge.T
        return lambda loads: gauge @ solve(transposed @ loads)

    def _iterative(self, j: int, added: Any) -> Callable[[HostArray, HostArray], HostArray]:
        sequence = self.sequence
        free = selection(sequence.free(j), sequence.size(j))
        d = sequence.d(j) @ free
        matrix = d.T.tocsr() @ (self.mass(j + 1) @ d)
        matrix = matrix if added is None else matrix + free.T @ added @ free
        solve = iterative(matrix, [free.T @ lift for lift in self._nodal_interpolations(j)])
        return lambda loads, slack: free @ solve(free.T @ loads, free.T @ slack)

    def _nodal_interpolations(self, j: int) -> list[csr_array]:
        """For each dx_I, the matrix from a linear function f to the Whitney form of f dx_I."""
        complex = self.sequence.space.complex
        if j == 0:
            return [selection(np.arange(complex.count(0)), self.sequence.size(0)).astype(float)]
        if self.points is None or self.points.shape[1] > 4:
            return []
        rows = complex.simplices(j)
        volumes = oriented_volumes(corners_of(self.points, rows))
        places = np.arange(len(rows)).repeat(j + 1), complex.vertices.searchsorted(rows.ravel())
        shape = self.sequence.size(j), complex.count(0)
        return [csr_array((v.repeat(j + 1) / (j + 1), places), shape=shape) for v in volumes.T]

    def _projection(self, basis: csr_array, j: int) -> Solve:
        solve, transposed = direct(basis, self.mass(j), self.strategy.solver), basis.T
        return lambda loads: basis @ solve(transposed @ loads)
