"""The Hodge Laplacian in mixed form on the host, solved through the Hodge decomposition.

The saddle point problem of Arnold, Falk and Winther (2006) falls apart into problems d*d x = b.
Integer arithmetic says what their kernels are, so no tolerance decides what counts as harmonic.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._complex.incidence import is_maximal
from cochains._forms.cells import corners_of, oriented_volumes
from cochains._topology.chain_bases import selection

from .dissection import Dissection, leaves_of, longest_cut, pieces_of_columns, pieces_of_unknowns
from .sequence import Sequence, kept
from .solvers import Solve, Solver, UnsolvedError, direct, iterative

# In a solid, factors fill in. With more unknowns than these on its longest cut, iterating is
# quicker for one solve; and for many, the factors would take over 3 GB.
_ONE_SOLVE, _MANY_SOLVES = 2_000, 5_800
# A solid that cannot be cut counts as if its unknowns were a lattice with cuts of this thickness.
_THICKNESS = 7
# With more unknowns than this, a factorisation is no fallback for an iteration that stalls.
_MOST_FACTORISED = 300_000
# From so many unknowns in one mesh, dissection is quicker than SuperLU: in a solid; on a surface;
# and on a surface with many solves, each of which takes SuperLU less time.
_CUT_SOLID, _CUT_SURFACE, _CUT_REUSED_SURFACE = 1_500, 25_000, 250_000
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
        # Across the faces of top simplices, the gauge leaves a tree, whose factors stay sparse.
        if dim < 3 or dim <= j + 1 or self.strategy.solver or ("stalled", j) in self.kept:
            return None
        most = _MANY_SOLVES if self.strategy.is_reused else _ONE_SOLVE
        if size <= most or kept(self.kept, ("cut", j), lambda: self._cut(j)) <= most:
            return None
        try:
            key = "iterative", j, added is None
            return kept(self.kept, key, lambda: self._iterative(j, added))(loads, slack)
        except UnsolvedError:
            if size > _MOST_FACTORISED:
                raise
        self.kept["stalled", j] = True
        return None

    def dissecting(
        self, basis: csr_array, degrees: list[int], *, definite: bool = True
    ) -> Solver | None:
        """The solver by dissection, if it pays, for unknowns that are forms of these degrees."""
        complex, size = self.sequence.space.complex, basis.shape[1]
        fewest = _CUT_REUSED_SURFACE if self.strategy.is_reused else _CUT_SURFACE
        fewest = (_CUT_SOLID if complex.dim > 2 else fewest) * (complex.batch_size or 1)
        if size < fewest or self._leaves is None:
            return None

        def solver(matrix: Any) -> Solve:
            pieces = np.hstack([self._pieces(j) for j in degrees])
            # Several times what the factors of a lattice of this dimension take.
            room = size * max(400, 60 * size ** (1 - 2 / complex.dim))
            dissection = Dissection(matrix, pieces_of_columns(basis, pieces), room)
            return dissection.factorised(definite=definite)

        return solver

    @functools.cached_property
    def _leaves(self) -> HostArray | None:
        """Of a pure mesh with points."""
        complex = self.sequence.space.complex
        is_pure = not any(is_maximal(complex, dim).any() for dim in range(complex.dim))
        if self.points is None or complex.dim < 2 or not is_pure:
            return None
        spaces = map(self.sequence.of_degree, range(max(self.k - 1, 0), self.k + 1))
        return leaves_of(max(spaces, key=lambda space: space.size), self.points)

    def _pieces(self, j: int) -> HostArray:
        assert self._leaves is not None
        return pieces_of_unknowns(self.sequence.of_degree(j), self._leaves)

    def _cut(self, j: int) -> float:
        if self._leaves is None:
            return float(_THICKNESS * self.sequence.size(j) ** (2 / 3))
        return longest_cut(self._pieces(j))

    def _potential(self, j: int, loads: HostArray, slack: HostArray) -> HostArray:
        """Any x with dᵀM dx = loads, to within `slack`."""
        if not (0 <= j < self.sequence.space.complex.dim and loads.any()):
            return np.zeros_like(loads)
        if (found := self.iterated(j, None, loads, slack)) is not None:
            return found
        return kept(self.kept, ("direct", j), lambda: self._direct(j))(loads)

    def _direct(self, j: int) -> Solve:
        gauge = self.sequence.gauge(j)
        basis, own = self.sequence.exact_basis(j + 1), self.dissecting(gauge, [j])
        solve = direct(basis, self.mass(j + 1), self.strategy.solver, own)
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
        solve = direct(basis, self.mass(j), self.strategy.solver, self.dissecting(basis, [j]))
        transposed = basis.T
        return lambda loads: basis @ solve(transposed @ loads)
