"""Smith's normal form of a small dense chain complex, with the changes of basis that give it."""

from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray


class Shear(NamedTuple):
    """x[cell] += factors · x[others] if it `gathers`, and else x[others] += factors x[cell]."""

    cell: int
    others: HostArray
    factors: HostArray
    gathers: bool

    def inverse(self) -> "Shear":
        return self._replace(factors=-self.factors)

    def transposed(self) -> "Shear":
        return self._replace(gathers=not self.gathers)

    def applied(self, rows: HostArray, modulus: int) -> HostArray:
        """The sheared rows: in place, unless they outgrow machine integers."""
        sources, targets = (self.others, self.cell) if self.gathers else (self.cell, self.others)
        factors = self.factors.astype(object)
        if rows.dtype != object:
            reach = np.abs(factors).sum() if self.gathers else np.abs(factors).max(initial=0)
            largest = (int(np.abs(rows[at]).max(initial=0)) for at in (sources, targets))
            if reach * max(next(largest), 1) + next(largest) >= 2**62:
                rows = rows.astype(object)
        factors, taken = factors.astype(rows.dtype), rows[sources]
        if not self.gathers and np.count_nonzero(taken) == 1:
            targets, taken = np.ix_(self.others, np.flatnonzero(taken)), taken[taken != 0]  # type: ignore[assignment]
        change = factors @ taken if self.gathers else np.outer(factors, taken)
        rows[targets] = centred(rows[targets] + change, modulus)
        return rows


class Diagonal(NamedTuple):
    """In the new bases, ∂ takes cell `columns[i]` to `divisors[i]` times cell `rows[i]`."""

    rows: list[int]
    columns: list[int]
    divisors: list[int]


def centred(values: HostArray, modulus: int) -> HostArray:
    """The representatives nearest to zero; all integers if the modulus is 0."""
    half = (modulus - 1) // 2
    return (values + half) % modulus - half if modulus else values


def smith_form(matrices: list[HostArray], modulus: int) -> tuple[list[Diagonal], list[list[Shear]]]:
    """Diagonalise ∂₁, ∂₂, … together, so that each divisor divides the next.

    Also returns, for each degree, the shears that take old coordinates of chains to new ones.
    """
    diagonals, shears = [], [[] for _ in range(len(matrices) + 1)]  # type: ignore[var-annotated]
    for k, matrix in enumerate(matrices):
        for shear in shears[k]:
            matrix = shear.applied(matrix, modulus)
        diagonals.append(_Elimination(matrix, modulus, shears[k], shears[k + 1]).diagonal())
    return diagonals, shears


class _Elimination:
    """A matrix under shears of its rows and columns, which it logs by the names of their cells."""

    def __init__(
        self, matrix: HostArray, modulus: int, of_rows: list[Shear], of_columns: list[Shear]
    ) -> None:
        self.matrix, self.modulus, self._logs = matrix, modulus, (of_rows, of_columns)
        self._names = [np.arange(size) for size in matrix.shape]

    def diagonal(self) -> Diagonal:
        found, is_echelon = Diagonal([], [], []), False
        while self._shrink():
            row, column = self._pivot()
            pivot = int(self.matrix[row, column])
            if abs(pivot) > 1 and not (self.modulus or is_echelon):
                self._to_echelon()
                is_echelon = True
            elif self._isolates(row, column):
                self.matrix[row, column] = 0
                entry = int(self._names[0][row]), int(self._names[1][column]), pivot
                for entries, value in zip(found, entry, strict=True):
                    entries.append(value)
        return found

    def _shrink(self) -> bool:
        """Drop the rows and columns of zeros, once they are many. True if others are left."""
        for axis in (0, 1):
            is_used = np.asarray(self.matrix.any(axis=1 - axis))
            if 0.9 * len(is_used) > is_used.sum():
                self.matrix = self.matrix.compress(is_used, axis)
                self._names[axis] = self._names[axis][is_used]
        return bool(self.matrix.size)

    def _pivot(self) -> tuple[int, int]:
        """A smallest entry, in a short row and column, so that entries grow slowly (Havas)."""
        sizes = np.abs(self.matrix)
        if not (is_least := sizes == 1).any():
            is_least = sizes == sizes[sizes > 0].min()
        rows, columns = np.nonzero(is_least)
        floats = np.minimum(sizes, 2**60).astype(float)
        heights, widths = (np.einsum(f"ij,ij->{kept}", floats, floats) for kept in "ij")
        best = ((heights[rows] - 1) * (widths[columns] - 1)).argmin()
        return rows[best], columns[best]

    def _shear(self, axis: int, shear: Shear) -> None:
        lines = shear.applied(self.matrix.T if axis else self.matrix, self.modulus)
        self.matrix, names = lines.T if axis else lines, self._names[axis]
        named = shear._replace(cell=names[shear.cell], others=names[shear.others])
        self._logs[axis].append(named.inverse().transposed() if axis else named)

    def _reduce(self, axis: int, row: int, column: int, lines: Any) -> None:
        """Take multiples of the pivot's row or column from these, to leave the least by it."""
        entries, at = (self.matrix[row], column) if axis else (self.matrix[:, column], row)
        lines = np.asarray(lines, np.int64)
        lines, pivot = lines[(entries[lines] != 0) & (lines != at)], int(entries[at])
        beside = entries[lines].astype(object)
        if self.modulus:
            factors = centred(-beside * pow(pivot, -1, self.modulus), self.modulus)
        else:
            factors = -((2 * beside + pivot) // (2 * pivot))
        if factors.any():
            self._shear(axis, Shear(at, lines, factors, False))

    def _isolates(self, row: int, column: int) -> bool:
        """One step of Euclid's algorithm. True if the pivot is then alone, and divides the rest."""
        height, width = self.matrix.shape
        self._reduce(0, row, column, range(height))
        if np.count_nonzero(self.matrix[:, column]) > 1:
            return False
        pivot = self.matrix[row, column]
        if not self.modulus and abs(pivot) > 1 and not (self.matrix[row] % pivot).any():
            stubborn = np.flatnonzero((self.matrix % pivot).any(axis=1))[:1]
            self._shear(0, Shear(row, stubborn, np.ones(len(stubborn), np.int64), True))
        self._reduce(1, row, column, range(width))
        return bool(np.count_nonzero(self.matrix[row]) == 1)

    def _to_echelon(self) -> None:
        """Hermite's form, column by column, which bounds the entries (Kannan and Bachem 1979)."""
        basis: dict[int, int] = {}
        pending = list(range(self.matrix.shape[1]))
        while pending:
            new, before = pending.pop(), dict(basis)
            while len(rows := np.flatnonzero(self.matrix[:, new])):
                if basis.setdefault(row := rows[0], new) == new:
                    break
                self._reduce(1, row, basis[row], [new])
                if self.matrix[row, new]:
                    basis[row], new = new, basis[row]
            # Once a column adds nothing, most others will not either.
            rest = pending if basis == before else []
            for row in sorted(basis):
                self._reduce(1, row, basis[row], [*(basis[r] for r in basis if r < row), *rest])
            if rest:
                pending = np.compress(self.matrix[:, pending].any(axis=0), pending).tolist()
