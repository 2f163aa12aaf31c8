"""Bases of a chain complex in which every boundary matrix is diagonal."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import divide
from cochains._base.limits import MAX_SMITH_ENTRIES, refuse_above
from cochains._complex.cochain import weigh

from .reduction import Round, Submatrix, rounds, times, wrapped
from .smith import Diagonal, smith_form


class ChainBases:
    """The reduction of ∂₁ to ∂_top, and Smith's form of what that leaves.

    Every basis chain goes by the name of a cell. It is *free*, or a pivot of ∂ above or below.

    Args:
        complex: Anything with `boundary(k)`.
        alive: For each degree up to the top, which cells count; the others are a subcomplex.
        modulus: A prime, or 0 for the integers.
        lifts: Whether to keep what the methods need that give chains and cochains.
    """

    def __init__(
        self, complex: Any, alive: Sequence[HostArray], modulus: int = 0, *, lifts: bool = True
    ) -> None:
        self.modulus, self._counts, top = modulus, [len(mask) for mask in alive], len(alive) - 1
        alive = [mask.copy() for mask in alive]
        self._rounds: list[list[Round]] = [[] for _ in range(top + 2)]
        cores = {}
        # On a manifold both ends are spanning trees. Elsewhere, lower pivots must thin out the top.
        is_thin = top > 0 and (top + 1) * self._counts[top] <= 2 * self._counts[top - 1]
        for k in dict.fromkeys([*(1, top) * is_thin, *range(1, top + 1)]):
            whole = wrapped(complex.boundary(k), modulus)
            cores[k] = Submatrix(whole, *map(np.arange, whole.shape)).part(alive[k - 1], alive[k])
            for step, cores[k] in rounds(cores[k], modulus):  # noqa: B020
                alive[k - 1][step.block.faces[step.rows]] = False
                alive[k][step.block.cells[step.columns]] = False
                self._rounds[k] += [step] * lifts
        blocks = [
            core.part(alive[k - 1][core.faces], alive[k][core.cells]).occupied()
            for k, core in sorted(cores.items())
        ]
        none = np.zeros(0, np.int64)
        pairs = zip([none, *(b.cells for b in blocks)], [*(b.faces for b in blocks), none])  # noqa: B905
        self._dense = [np.union1d(below, above) for below, above in pairs]
        matrices = [_dense(block, *self._dense[k : k + 2]) for k, block in enumerate(blocks)]
        diagonals, self._shears = smith_form(matrices, modulus)
        self._diagonals = [Diagonal([], [], []), *diagonals, Diagonal([], [], [])]
        for k in range(top + 1):
            pivots = self._diagonals[k].columns + self._diagonals[k + 1].rows
            alive[k][self._dense[k][pivots]] = False
        self.free = [np.flatnonzero(mask) for mask in alive]

    def torsion(self, k: int, *, dual: bool = False) -> tuple[HostArray, tuple[int, ...]]:
        """The cells of finite order in H_k, or in Hᵏ, and those orders."""
        diagonal = self._diagonals[k + (not dual)]
        orders = [abs(divisor) for divisor in diagonal.divisors]
        chosen = [i for i, order in enumerate(orders) if order > 1 and not self.modulus]
        cells = self._dense[k][diagonal.columns if dual else diagonal.rows]
        return cells[chosen], tuple(orders[i] for i in chosen)

    def vectors(self, k: int, cells: HostArray, *, dual: bool = False) -> csr_array:
        """The basis chains of these names as columns, or the dual cochains."""
        count, dense = self._counts[k], self._dense[k]
        is_dense = np.isin(cells, dense)
        small = (dense[:, None] == cells[is_dense]).astype(np.int64)
        for shear in reversed(self._shears[k]):
            small = (shear.transposed() if dual else shear.inverse()).applied(small, self.modulus)
        at, column = np.nonzero(small)
        rows = np.append(cells[~is_dense], dense[at])
        columns = np.append(np.flatnonzero(~is_dense), np.flatnonzero(is_dense)[column])
        entries = np.append(np.ones(len(rows) - len(at), np.int64), small[at, column].astype("i8"))
        vectors = csr_array((entries, (rows, columns)), shape=(count, len(cells)))
        if not len(cells):
            return vectors
        for step in reversed(self._rounds[k + dual]):
            step = step.T if dual else step
            loads = wrapped(times(step.equations(count), vectors), self.modulus)
            placing = selection(step.block.cells[step.columns], count)
            vectors = vectors - placing @ step.solved(loads, self.modulus)
        return vectors

    def gauge(self, k: int) -> csr_array:
        """k-cochains, as columns, whose coboundaries are a basis of the exact ones."""
        faces = [step.block.faces[step.rows] for step in self._rounds[k + 1]]
        plain = selection(np.sort(np.concatenate([self.free[k][:0], *faces])), self._counts[k])
        mixed = self.vectors(k, self._dense[k][self._diagonals[k + 1].rows], dual=True)
        return csr_array(scipy.sparse.hstack([plain, mixed]))

    def potential(self, k: int, values: Array) -> Array:
        """An a with da = c, if the k-cochain c with these values is exact."""
        below, count, kept = self._counts[k - 1], self._counts[k], []
        for step in self._rounds[k]:
            kept.append(ops(values).take(values, step.block.cells[step.columns]))
            values = values - times(csr_array(step.equations(count).T), step.T.solved(kept[-1]))
        rows, columns, divisors = self._diagonals[k]
        common = math.lcm(*divisors)
        multiples = np.array([common // divisor for divisor in divisors], np.int64)
        # `values` has been through the rounds, so the chains' lifts through them add nothing.
        periods = weigh(values, self.vectors(k, self._dense[k][columns]))
        cochains = self.vectors(k - 1, self._dense[k - 1][rows], dual=True)
        in_core = times(csr_array(cochains.multiply(multiples[None, :])), periods)
        result = times(csr_array((below, count), dtype=np.int64), values)
        for step, load in zip(reversed(self._rounds[k]), reversed(kept), strict=True):
            found = step.T.solved(load - times(step.T.equations(below), result))
            result = result + times(selection(step.block.faces[step.rows], below), found)
        if common > 1 and isinstance(in_core, np.ndarray) and in_core.dtype.kind == "i":
            in_core = in_core.astype(object)
        return result + divide(in_core, common)


def selection(rows: HostArray, count: int) -> csr_array:
    """The columns of the identity matrix with a 1 in these rows."""
    entries = np.ones(len(rows), np.int64), rows, np.arange(len(rows) + 1)
    return scipy.sparse.csc_array(entries, shape=(count, len(rows))).tocsr()


def _dense(block: Submatrix, faces: HostArray, cells: HostArray) -> HostArray:
    what = "entries of a boundary matrix that reduction leaves"
    refuse_above(MAX_SMITH_ENTRIES, len(faces) * len(cells), what, "Take a lower `skeleton`.")
    matrix = np.zeros((len(faces), len(cells)), np.int64)
    places = np.ix_(faces.searchsorted(block.faces), cells.searchsorted(block.cells))
    matrix[places] = block.matrix.toarray()
    return matrix
