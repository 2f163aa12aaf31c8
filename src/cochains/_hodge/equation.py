"""(Δ + C − shift) u = f on the host, where C holds a mass and Robin's condition.

The unknowns are σ = δu above u, and the matrix is

    ⎡ −M_{k−1}   dᵀ M_k                      ⎤
    ⎣  M_k d     dᵀ M_{k+1} d + C − shift M_k ⎦ .

Its kernel holds the harmonic forms that vanish wherever C acts. Those are all the harmonic forms of
a smaller sequence, so integer arithmetic still says what they are.
"""

import copy
import functools
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import HostArray
from cochains._topology.chain_bases import selection

from .sequence import kept
from .solvers import Solve, UnsolvedError, direct
from .system import FIRST_TOLERANCE, HodgeSystem

# A negative mass is at a resonance if it differs from an eigenvalue by less than this share.
_RESONANT = 1e-6
_RESONANCE = (
    "The problem is at a resonance: minus the `mass` (or Robin's coefficient) is an eigenvalue, to "
    "six digits or more, so no bounded solution exists. Move it, or give it an imaginary part"
)


class ResonanceError(ValueError):
    """The operator is singular through its coefficients, and through no fault of the mesh."""


class Equation:
    """One operator, with its kernel and its factors.

    Args:
        system: The spaces and their inner products.
        added: C, if there is one.
        part: `"coexact"` keeps δd alone of Δ, and `"exact"` dδ.
        shift: A number that is no eigenvalue, or zero.
        is_complex: Whether C or a weighted inner product is.
        is_definite: Whether both are real, and C is positive semidefinite.
    """

    def __init__(
        self,
        system: HodgeSystem,
        added: Any,
        part: str | None,
        shift: float = 0.0,
        *,
        is_complex: bool,
        is_definite: bool,
    ) -> None:
        self.system, self.sequence, self.k = system, system.sequence, system.k
        self.added, self.shift, self._type = added, shift, complex if is_complex else float
        self.has_upper, self.has_lower = part != "exact", part != "coexact" and self.k > 0
        self._is_definite = is_definite and not shift
        is_whole = self.has_upper and (self.has_lower or not self.k)
        is_plain = added is None and not (shift or is_complex) and self.sequence.is_complex
        self._decomposes = is_whole and is_plain
        self.kept: dict[Any, Any] = {}

    @functools.cached_property
    def rest(self) -> HodgeSystem | None:
        """The system of the forms that C does not act on, if the kernel can hold any."""
        sequence, system, k = self.sequence, self.system, self.k
        if self.added is not None or not sequence.is_complex:
            acts = np.zeros(sequence.size(k), bool)
            acts[[] if self.added is None else self.added.indices] = True
            if acts[sequence.free(k)].all():
                return None
            if k < sequence.space.complex.dim and not self.has_upper:
                raise ValueError(
                    'Expected a `mass` on all free cells, or none, with part="exact"; and as '
                    "`boundary` a subcomplex. Otherwise the kernel of dδ is not known."
                )
            # A form with du = 0 and δu = 0 that vanishes on a cell does so on all that joins it.
            sequence = sequence.away_from(acts, whole_pieces=self.has_lower)
            system = HodgeSystem(sequence, system.mass, system.points, system.strategy)
        is_harmonic = self.has_upper and (self.has_lower or not k)
        return system if len(sequence.free(k)) and (sequence.betti(k) or not is_harmonic) else None

    @functools.cached_property
    def rank(self) -> int:
        """The number of modes outside the kernel."""
        if self.rest is None:
            return len(self.sequence.free(self.k))
        return int(self._complement().shape[1])

    @functools.cached_property
    def ignoring_kernel(self) -> "Equation":
        """A shifted equation with these factors, whose solutions keep their part in the kernel."""
        other = copy.copy(self)
        other.kept = {"factors": kept(self.kept, "factors", self._factorised)}
        other.rest, other.rank = None, len(self.sequence.free(self.k))
        return other

    def kernel(self, loads: HostArray) -> HostArray:
        """The part in the kernel of the k-form with these loads."""
        if self.rest is not None and self.has_upper and self.has_lower:
            return self.rest.harmonic(self.k, loads)
        return np.asarray(self.around_kernel(loads) - self.beside_kernel(loads))

    def around_kernel(self, loads: HostArray) -> HostArray:
        """Its part in a space that holds the kernel and depends on no metric."""
        if self.rest is None:
            return np.zeros_like(loads)
        return (self.rest.closed if self.has_upper else self.rest.inverse_mass)(self.k, loads)

    def beside_kernel(self, loads: HostArray) -> HostArray:
        """Its part in the rest of that space, which depends on no metric either."""
        if self.rest is None or not self.has_lower:
            return np.zeros_like(loads)
        return self.rest.exact(self.k, loads)

    def solve(self, loads: HostArray) -> HostArray:
        """σ above u for the loads r above f. Neither f nor u has a part in the kernel."""
        if self._decomposes:
            return self.system.solve(loads)
        start, mass = self.sequence.size(self.k - 1), self.system.mass
        if not self.shift and self.rest is not None:
            loads = loads.copy()
            loads[start:] -= mass(self.k) @ self._kernel_of_any(loads[start:])
        found = None
        if not self.k and self._is_definite and self.has_upper:
            found = self.system.iterated(0, self.added, loads, FIRST_TOLERANCE * np.abs(loads))
        found = kept(self.kept, "factors", self._factorised)(loads) if found is None else found
        if self.rest is not None:
            found[start:] -= self._kernel_of_any(mass(self.k) @ found[start:])
        return found

    def matrix(self) -> csr_array:
        """The whole matrix, with the rows and columns of fixed unknowns too."""
        k, mass, spaces = self.k, self.system.mass, self.sequence.of_degree
        size, start = self.sequence.size(k), self.sequence.size(k - 1)
        terms = [] if self.added is None else [self.added]
        if self.shift:
            terms.append(-self.shift * mass(k))
        if self.has_upper and self.sequence.size(k + 1):
            d = spaces(k).d_matrix()
            terms.append(d.T.tocsr() @ (mass(k + 1) @ d))
        own = sum(terms[1:], terms[0]) if terms else csr_array((size, size))
        if not self.has_lower:
            return _block_diagonal(csr_array((start, start)), own)
        coupling = mass(k) @ spaces(k - 1).d_matrix()
        return csr_array(scipy.sparse.block_array([[-mass(k - 1), coupling.T], [coupling, own]]))

    def _kernel_of_any(self, loads: HostArray) -> HostArray:
        if np.iscomplexobj(loads):
            return np.asarray(self.kernel(loads.real) + 1j * self.kernel(loads.imag))
        return self.kernel(loads)

    def _complement(self) -> csr_array:
        """k-forms, as columns, that are a basis of the free ones together with the kernel's."""
        assert self.rest is not None
        k, rest = self.k, self.rest.sequence
        acted_on = np.setdiff1d(self.sequence.free(k), rest.free(k), assume_unique=True)
        parts = [selection(acted_on, rest.size(k))]
        parts += [rest.exact_basis(k)] if self.has_lower else []
        parts += [rest.gauge(k)] if self.has_upper else []
        return csr_array(scipy.sparse.hstack(parts))

    def _factorised(self) -> Solve:
        sequence, k, start = self.sequence, self.k, self.sequence.size(self.k - 1)
        sigmas = sequence.free(k - 1) if self.has_lower else np.zeros(0, np.int64)
        if self.shift or self.rest is None:
            forms = selection(sequence.free(k), sequence.size(k))
        else:
            forms = self._complement()
        basis = _block_diagonal(selection(sigmas, start), forms)
        matrix = csr_array(basis.T.tocsr() @ self.matrix() @ basis, dtype=self._type)
        scales = _balancing(matrix, len(sigmas))
        matrix.data *= np.repeat(scales, np.diff(matrix.indptr)) * scales[matrix.indices]
        basis = csr_array(
            (basis.data * scales[basis.indices], basis.indices, basis.indptr), basis.shape
        )
        may_resonate = self.added is not None and not (self._is_definite or self.shift)
        try:
            is_definite = self._is_definite and not self.has_lower
            own = self.system.dissecting(basis, [k - 1, k] if k else [k], definite=is_definite)
            solve = direct(None, matrix, self.system.strategy.solver, own, definite=is_definite)
        except UnsolvedError as error:
            if may_resonate and not self.system.strategy.solver:
                raise ResonanceError(f"{_RESONANCE}. ({error}.)") from error
            raise
        transposed = basis.T.tocsr()

        def solved(loads: HostArray) -> HostArray:
            return np.asarray(basis @ solve(transposed @ loads))

        if may_resonate and self._gain(solved) * _RESONANT > 1:
            raise ResonanceError(f"{_RESONANCE}.")
        return solved

    def _gain(self, solve: Solve) -> float:
        """About the largest |m| / |λ + m| for a mass m, by a few steps of the power method."""
        start, size = self.sequence.size(self.k - 1), self.sequence.size(self.k)
        form, gain = np.random.default_rng(0).standard_normal(size), 0.0
        for _ in range(2):
            form = solve(np.append(np.zeros(start), self.added @ form))[start:]
            gain = float(np.linalg.norm(form))
            form = form / (gain or 1)
        return gain


def _block_diagonal(first: csr_array, second: csr_array) -> csr_array:
    """As `scipy.sparse.block_diag`, which sorts the entries all over."""
    indices = np.append(first.indices, second.indices + first.shape[1])
    tables = indices, np.append(first.indptr, second.indptr[1:] + first.indptr[-1])
    shape = tuple(np.add(first.shape, second.shape))
    return csr_array((np.append(first.data, second.data), *tables), shape)


def _balancing(matrix: csr_array, count: int) -> HostArray:
    """Factors for the unknowns that bring the pivots near to 1, whatever the units.

    The first `count` unknowns are σ's. Eliminating them adds to the diagonal of the others.
    """
    pivots = np.abs(matrix.diagonal())
    if count:
        pivots[count:] += abs(matrix[count:, :count]).power(2) @ (1 / pivots[:count])
    return np.asarray(1 / np.sqrt(np.where(pivots > 0, pivots, 1)))
