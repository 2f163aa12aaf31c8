"""Sparse factorisations and low eigenpairs, through SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._base.limits import refuse_above

MAX_EIGENVECTOR_ENTRIES = 100_000_000
_DENSE_SIZE = 300

Solve = Callable[[HostArray], HostArray]


def factorised(matrix: Any, *, pivoting: bool = False) -> Solve:
    """The solver of a symmetric system. Definite and quasi-definite ones need no pivoting."""
    from scipy.sparse.linalg import splu

    options: dict[str, Any] = {}
    if not pivoting:
        options = {
            "permc_spec": "MMD_AT_PLUS_A",
            "diag_pivot_thresh": 0,
            "options": {"SymmetricMode": True},
        }
    return splu(scipy.sparse.csc_array(matrix, dtype=float), **options).solve


def lowest_eigenpairs(
    mass: Any, stiffness: Any, coupling: Any, below: Any, count: int
) -> tuple[HostArray, HostArray]:
    """The lowest solutions of (S + B N⁻¹ Bᵀ) v = λ M v, for M, S, B and N in this order."""
    from scipy.linalg import eigh

    size = mass.shape[0]
    dense = size <= max(_DENSE_SIZE, 5 * count)
    entries = size * (max(size, below.shape[0]) if dense else 2 * count)
    refuse_above(MAX_EIGENVECTOR_ENTRIES, entries, "entries of trial vectors", "Ask for fewer.")
    space = np.eye(size) if dense else _low_space(mass, stiffness, coupling, below, count)
    coupled = coupling.T @ space
    energy = space.T @ (stiffness @ space) + coupled.T @ factorised(below)(coupled)
    values, mixtures = eigh(energy, space.T @ (mass @ space))
    vectors = space @ mixtures[:, :count]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(count)]
    return np.maximum(values[:count], 0), vectors * np.sign(largest)


def _low_space(mass: Any, stiffness: Any, coupling: Any, below: Any, count: int) -> HostArray:
    """Columns that span the lowest `count` eigenvectors, by shift-and-invert Lanczos."""
    size, rng = mass.shape[0], np.random.default_rng(0)
    lumped = stiffness.diagonal() + coupling.power(2) @ (1 / below.diagonal())
    rates = lumped / mass.diagonal()
    shift = np.median(rates[rates > 0]) / size if rates.any() else 1.0
    # The mixed system keeps N⁻¹, which may be dense, out of the matrix.
    solve = factorised(
        scipy.sparse.block_array([[stiffness + shift * mass, coupling], [coupling.T, -below]])
    )
    padding = np.zeros(below.shape[0])

    def invert(vector: HostArray) -> HostArray:
        return np.asarray(shift * solve(np.concatenate([vector, padding]))[:size])

    # Lanczos can miss copies of a multiple eigenvalue, so search the complement until it holds
    # nothing lower than what has been found.
    values, vectors = _lanczos(invert, mass, np.zeros((size, 0)), count, rng)
    wanted = 1
    while True:
        others, candidates = _lanczos(invert, mass, vectors, wanted, rng)
        if others.min() >= values.max() - 1e-8 * (1 + abs(values.max())):
            return vectors
        values, vectors = np.append(values, others), np.hstack([vectors, candidates])
        lowest = np.argsort(values)[:count]
        values, vectors, wanted = values[lowest], vectors[:, lowest], min(2 * wanted, count)


def _lanczos(
    invert: Solve, mass: Any, known: HostArray, count: int, rng: np.random.Generator
) -> tuple[HostArray, HostArray]:
    """The lowest pairs orthogonal to `known`, with eigenvalues in units of the shift."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    weighted = mass @ known

    def deflated(vector: HostArray) -> HostArray:
        image = invert(vector - weighted @ (known.T @ vector))
        return np.asarray(image - known @ (weighted.T @ image))

    size = mass.shape[0]
    inverse = LinearOperator(mass.shape, matvec=deflated, dtype=np.float64)
    start, width = rng.standard_normal(size), max(3 * count, 30)
    return eigsh(inverse, count, mass, sigma=-1.0, OPinv=inverse, v0=start, ncv=width, tol=1e-12)
