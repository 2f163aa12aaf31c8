"""Solvers of Wᵀ M W x = b that check their answers: SciPy's LU, or MINRES with PyAMG."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from tqdm import tqdm

from cochains._base.arrays import HostArray

Solve = Callable[[HostArray], HostArray]

_MOST_ERROR, _MOST_RESIDUAL = 1e-5, 1e-8
_MOST_ITERATIONS = 5_000
_SILENT_SECONDS = 5.0


class UnsolvedError(ArithmeticError):
    """A solver has no answer that it can vouch for. The caller names the simplex at fault."""


def progress_bar(description: str) -> Any:
    """It shows only once the work has lasted a while."""
    return tqdm(desc=description, unit=" steps", delay=_SILENT_SECONDS, leave=False)


def factorised(matrix: Any) -> Solve:
    """The solver of a definite system, which needs no pivoting."""
    from scipy.sparse.linalg import splu

    if not matrix.shape[0]:
        return np.copy
    return splu(
        scipy.sparse.csc_array(matrix, dtype=float),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    ).solve


def direct(basis: Any, mass: Any) -> Solve:
    """For independent columns W. A random problem tells how many refinements each solve needs."""
    transposed = basis.T.tocsr()
    try:
        solve = factorised(transposed @ (mass @ basis))
    except RuntimeError as cause:
        raise UnsolvedError("The matrix is singular to within rounding") from cause

    def correction(loads: HostArray, guess: HostArray) -> HostArray:
        return solve(loads - transposed @ (mass @ (basis @ guess)))

    probe = np.random.default_rng(0).standard_normal(basis.shape[1])
    answer = solve(probe)
    error = np.abs(correction(probe, answer)).max(initial=0) / np.abs(answer).max(initial=1e-300)
    if not error <= _MOST_ERROR:
        raise UnsolvedError(f"Rounding changes the solution by {error:.0e} of its size")

    def refined(loads: HostArray) -> HostArray:
        found = solve(loads)
        for _ in range((error > 1e-13) + int(error > 1e-8)):
            found = found + correction(loads, found)
        return found

    return refined


def iterative(
    matrix: Any, interpolations: list[Any]
) -> Callable[[HostArray, HostArray], HostArray]:
    """For a semidefinite matrix, loads in its range, and the residual that each load may leave.

    Jacobi's step is joined by multigrid on each component of the nodal fields that
    `interpolations` bring in: the auxiliary space of Hiptmair and Xu (2007).
    """
    from scipy.sparse.linalg import LinearOperator, minres

    roots = np.divide(1, np.sqrt(d := matrix.diagonal()), out=np.zeros_like(d), where=d > 0)
    scaled = (scipy.sparse.diags_array(roots) @ matrix @ scipy.sparse.diags_array(roots)).tocsr()
    lifts = [scipy.sparse.diags_array(np.sqrt(np.abs(d))) @ lift for lift in interpolations]
    pairs = [(lift.tocsr(), lift.T.tocsr()) for lift in lifts]
    cycle = _multigrid(sum(down @ scaled @ up for up, down in pairs)) if pairs else np.copy
    # The values of a function at the vertices are all multigrid's.
    is_smoothed = np.diff(pairs[0][0].indptr) != 1 if pairs else 1

    def precondition(residual: HostArray) -> HostArray:
        return np.asarray(
            is_smoothed * residual + sum(up @ cycle(down @ residual) for up, down in pairs)
        )

    inverse = LinearOperator(scaled.shape, matvec=precondition, dtype=np.float64)

    def one(load: HostArray, slack: HostArray) -> HostArray:
        load, allowed = roots * load, float(np.linalg.norm(roots * slack))
        if (size := np.linalg.norm(load)) <= allowed:
            return np.zeros(len(load))
        # Unlike CG, MINRES does not diverge once all that is left is rounding in the kernel.
        with progress_bar("solving") as bar:
            settings = {"rtol": allowed / size / 100, "maxiter": _MOST_ITERATIONS, "M": inverse}
            found = minres(scaled, load / size, callback=lambda _: bar.update(), **settings)[0]
        left, found = np.linalg.norm(load / size - scaled @ found), size * found
        if not left <= max(_MOST_RESIDUAL, 100 * allowed / size):
            raise UnsolvedError(f"The iteration stopped at a relative residual of {left:.0e}")
        return np.asarray(roots * found)

    return lambda loads, slacks: np.column_stack(list(map(one, loads.T, slacks.T)))


def _multigrid(laplacian: Any) -> Solve:
    import pyamg

    # A shift near the lowest eigenvalue makes it definite, also where no unknown touches a vertex.
    entries = laplacian.diagonal()
    shift = 0.1 * len(entries) ** (-2 / 3) * entries + (entries == 0)
    shifted = (laplacian + scipy.sparse.diags_array(shift)).tocsr()
    tables = shifted.indices.astype(np.int32), shifted.indptr.astype(np.int32)
    hierarchy = pyamg.smoothed_aggregation_solver(
        scipy.sparse.csr_array((shifted.data, *tables), shifted.shape),
        # The default estimates a spectral radius from NumPy's global random state.
        smooth=("jacobi", {"weighting": "local"}),
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        improve_candidates=None,
        max_coarse=300,
        coarse_solver="splu",
    )
    return hierarchy.aspreconditioner().matvec  # type: ignore[no-any-return]


def lowest_pairs(
    invert: Solve, mass: Any, count: int, tolerance: float = 1e-12
) -> tuple[HostArray, HostArray]:
    """The lowest solutions of S v = λ M v, ascending, by Lanczos on `invert`, which applies S⁻¹."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    rng, size = np.random.default_rng(0), mass.shape[0]
    values, vectors = np.zeros(0), np.zeros((size, 0))
    # ARPACK's tolerance is absolute for small numbers, so λ is measured in a unit of its own.
    load = mass @ invert(mass @ rng.standard_normal(size))
    unit = np.abs(load).max() / np.abs(mass @ invert(load)).max()

    def on_the_rest(load: HostArray) -> HostArray:
        bar.update()
        image = unit * invert(load)
        return np.asarray(image - vectors @ ((mass @ image) @ vectors))

    def lowest(wanted: int, tol: float) -> tuple[HostArray, HostArray]:
        inverse = LinearOperator(mass.shape, matvec=on_the_rest, dtype=np.float64)
        start = rng.standard_normal(size)
        try:
            return eigsh(inverse, wanted, mass, sigma=0.0, OPinv=inverse, v0=start, tol=tol)
        except ArpackError as error:
            raise UnsolvedError("Lanczos's method did not converge") from error

    with progress_bar("finding eigenvalues") as bar:
        values, vectors = lowest(count, tolerance)
        # Lanczos can miss copies of a multiple eigenvalue, so a rough search of the rest follows.
        while lowest(1, 1e-4)[0][0] < values.max() * (1 - 1e-8):
            others, candidates = lowest(-(-count // 4), tolerance)
            chosen = np.argsort(values := np.append(values, others))[:count]
            values, vectors = values[chosen], np.hstack([vectors, candidates])[:, chosen]
    return unit * np.sort(values), vectors[:, np.argsort(values)]
