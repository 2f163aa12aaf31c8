"""Smith's normal form of a small dense chain complex, with the changes of basis that give it."""

from typing import NamedTuple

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
        diagonals.append(_diagonal(matrix, modulus, shears[k], shears[k + 1]))
    return diagonals, shears


def _diagonal(
    matrix: HostArray, modulus: int, of_rows: list[Shear], of_columns: list[Shear]
) -> Diagonal:
    found = Diagonal([], [], [])
    while len(places := np.flatnonzero(matrix)):
        # Euclid's algorithm, on the whole column and row of the smallest entry.
        row, column = divmod(int(places[np.abs(matrix.flat[places]).argmin()]), matrix.shape[1])
        pivot = int(matrix[row, column])
        of_rows.append(_clearing(matrix[:, column], row, modulus))
        matrix = of_rows[-1].applied(matrix, modulus)
        if np.count_nonzero(matrix[:, column]) > 1:
            continue
        if not modulus and abs(pivot) > 1 and not (matrix[row] % pivot).any():
            # The pivot must divide all that is left, so a row in which it does not joins its own.
            stubborn = np.flatnonzero((matrix % pivot != 0).any(axis=1))[:1]
            of_rows.append(Shear(row, stubborn, np.ones(len(stubborn), np.int64), True))
            matrix = of_rows[-1].applied(matrix, modulus)
        shear = _clearing(matrix[row], column, modulus)
        matrix[row] = shear.applied(matrix[row, :, None], modulus)[:, 0]
        of_columns.append(shear.inverse().transposed())
        if np.count_nonzero(matrix[row]) > 1:
            continue
        matrix[row, column] = 0
        for entries, entry in zip(found, (row, column, pivot), strict=True):
            entries.append(entry)
    return found


def _clearing(line: HostArray, at: int, modulus: int) -> Shear:
    """Subtracts multiples of entry `at` from the others, leaving them as small as can be."""
    others = np.setdiff1d(np.flatnonzero(line), [at])
    entries, pivot = line[others].astype(object), int(line[at])
    if modulus:
        return Shear(at, others, centred(-entries * pow(pivot, -1, modulus), modulus), False)
    return Shear(at, others, -((2 * entries + pivot) // (2 * pivot)), False)
