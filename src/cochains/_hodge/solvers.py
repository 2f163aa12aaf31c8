"""Sparse linear systems and eigenproblems on the host, by solvers that check their answers.

A system is Wᵀ M W x = b, for a symmetric M and a matrix W such as d. The two stay apart because
W x, and M times that, lose fewer digits than the product of the three matrices does.
"""

import contextlib
import contextvars
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array
from tqdm import tqdm

from cochains._base.arrays import HostArray

from .dissection import PoorOrderError

Solve = Callable[[HostArray], HostArray]
"""Maps a right-hand side, or a matrix with one in each column, to the solution."""
Solver = Callable[[scipy.sparse.csc_array], Solve]
"""Prepares a matrix for solving, as `scipy.sparse.linalg.factorized` does."""

# The relative error of a factorisation past which it is no use, and the largest relative residual
# that an iteration may leave.
_MOST_ERROR, _MOST_RESIDUAL = 1e-5, 1e-8
# Past the first error a solution is refined once, and past the second twice.
_REFINED_ONCE, _REFINED_TWICE = 1e-13, 1e-8
_MOST_ITERATIONS = 5_000
_WIDEST_BAND = 100
_SILENT_SECONDS = 5.0
# While Lanczos's method searches, eight digits of each solve are enough, as its result is polished.
_IS_SEARCHING = contextvars.ContextVar("is_searching", default=False)


class UnsolvedError(ArithmeticError):
    """A solver has no answer that it can vouch for. The caller names the simplex at fault."""


def progress_bar(description: str) -> Any:
    """A count of steps that appears only once the work has lasted a while."""
    return tqdm(desc=description, unit=" steps", delay=_SILENT_SECONDS, leave=False)


def factorised(matrix: Any, *, pivots: bool = False) -> Solve:
    """SuperLU's factors of a symmetric matrix.

    Without `pivots` the elimination keeps to the diagonal, in an order that leaves the factors
    sparse. That is stable if the matrix is definite, and mostly good enough if it is not.
    """
    from scipy.sparse.linalg import splu

    if not matrix.shape[0]:
        return np.copy
    matrix = scipy.sparse.csc_array(matrix, dtype=np.result_type(matrix.dtype, float))
    if pivots:
        return splu(matrix).solve
    options = {"SymmetricMode": True}
    # The columns of a mesh's factors are too short to gain by the default of wide panels.
    panels = {"panel_size": 4, "relax": 1}
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options, **panels).solve


def banded(matrix: csr_array) -> Solve:
    """LAPACK's Cholesky factor of a definite matrix that can be ordered into a narrow band.

    That is so for a small mesh or a batch of them, where it takes a fraction of SuperLU's time.
    """
    from scipy.linalg import cho_solve_banded, cholesky_banded
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    if not (size := matrix.shape[0]):
        return np.copy
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True).astype(np.intp)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(size)
    columns = ranks[matrix.indices]
    depths = ranks.repeat(np.diff(matrix.indptr)) - columns
    if (width := depths.max(initial=0) + 1) > _WIDEST_BAND:
        raise PoorOrderError
    band, is_lower = np.zeros((size, width)), depths >= 0
    band[columns[is_lower], depths[is_lower]] = matrix.data[is_lower]
    factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False), True
    return lambda loads: cho_solve_banded(factor, loads[order], check_finite=False)[ranks]


def direct(
    basis: csr_array | None,
    middle: Any,
    solver: Solver | None = None,
    first_choice: Solver | None = None,
    *,
    definite: bool = True,
) -> Solve:
    """The solver of Wᵀ M W x = b, where the columns of W = `basis` are independent.

    Rounding makes each solution slightly wrong. Solving for the residual that it leaves gives that
    error, and adding it is one step of *iterative refinement*. A trial with a random b tells how
    many steps this matrix needs, or that it is too near to singular.

    Args:
        basis: W, or None for the identity.
        middle: M, real or complex.
        solver: The user's own, in place of SuperLU.
        first_choice: One of our own, to be tried before SuperLU.
        definite: Whether the matrix is known to be.
    """
    factors = [middle] if basis is None else [basis, middle, basis.T.tocsr()]
    matrix = middle if basis is None else factors[2] @ (middle @ basis)
    trial = np.random.default_rng(0).standard_normal(matrix.shape[0])

    def residual(loads: HostArray, guess: HostArray) -> HostArray:
        for factor in factors:
            guess = factor @ guess
        return np.asarray(loads - guess)

    def relative_error(solve: Solve) -> float:
        change = solve(residual(trial, answer := solve(trial)))
        return float(np.abs(change).max(initial=0) / np.abs(answer).max(initial=1e-300))

    solve, error = None, np.inf
    if solver is not None:
        error = relative_error(solve := _by_columns(solver, matrix))
    if definite and not np.iscomplexobj(matrix):
        methods = [first_choice, banded, factorised]
    else:
        methods = [first_choice, factorised, partial(factorised, pivots=True)]
    for method in filter(None, methods if solver is None else []):
        # These are raised at a pivot that is zero, and where a method does not suit the matrix.
        with contextlib.suppress(RuntimeError, np.linalg.LinAlgError, PoorOrderError):
            error = relative_error(solve := method(matrix))
        if error <= (_MOST_ERROR if definite else _REFINED_TWICE):
            break
    if solve is None:
        raise UnsolvedError("The matrix is singular to within rounding")
    if not error <= _MOST_ERROR:
        cause = "Rounding changes the solution" if solver is None else "The `solver` is off"
        raise UnsolvedError(f"{cause} by {error:.0e} of its size")

    def refined(loads: HostArray) -> HostArray:
        found = solve(loads)
        is_rough = error <= _REFINED_TWICE and _IS_SEARCHING.get()
        for _ in range(0 if is_rough else (error > _REFINED_ONCE) + (error > _REFINED_TWICE)):
            found = found + solve(residual(loads, found))
        return found

    return refined


def _by_columns(solver: Solver, matrix: Any) -> Solve:
    """A user's solver, which is given one vector at a time, of the matrix's type."""
    if not matrix.shape[0]:
        return np.copy
    solve = solver(scipy.sparse.csc_array(matrix))
    if not callable(solve):
        raise TypeError(
            "Expected `solver` to map a sparse matrix to a function of the right-hand side, as "
            f"scipy.sparse.linalg.factorized does; it returned {type(solve).__name__}."
        )
    return lambda loads: np.apply_along_axis(lambda b: solve(b.astype(matrix.dtype)), 0, loads)


def iterative(
    matrix: Any, interpolations: list[Any]
) -> Callable[[HostArray, HostArray], HostArray]:
    """MINRES for a semidefinite matrix, where a factorisation would fill in too much.

    Each step is preconditioned in two ways. Dividing by the diagonal removes error that changes
    from one unknown to the next. Smooth error is close to a field whose components are linear
    between the vertices, and algebraic multigrid removes that, one component at a time. This is the
    *auxiliary space* of Hiptmair and Xu (2007).

    Args:
        matrix: It may be singular, if the loads are in its range.
        interpolations: For each component, the matrix from values at the vertices to the unknowns.

    Returns:
        A function of the loads, and of the residual that each of their entries may leave.
    """
    from scipy.sparse.linalg import LinearOperator, minres

    # The unknowns are scaled so that the diagonal is 1.
    roots = np.divide(1, np.sqrt(d := matrix.diagonal()), out=np.zeros_like(d), where=d > 0)
    scaled = (scipy.sparse.diags_array(roots) @ matrix @ scipy.sparse.diags_array(roots)).tocsr()
    lifts = [scipy.sparse.diags_array(np.sqrt(np.abs(d))) @ lift for lift in interpolations]
    pairs = [(lift.tocsr(), lift.T.tocsr()) for lift in lifts]
    cycle = _multigrid(sum(down @ scaled @ up for up, down in pairs)) if pairs else np.copy
    # An unknown that is itself the value at one vertex is left to multigrid alone.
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
        # Rounding puts a little of the load outside the range. Conjugate gradients would diverge
        # once nothing else is left, and MINRES does not.
        with progress_bar("solving") as bar:
            settings = {"rtol": allowed / size / 100, "maxiter": _MOST_ITERATIONS, "M": inverse}
            found = minres(scaled, load / size, callback=lambda _: bar.update(), **settings)[0]
        left, found = np.linalg.norm(load / size - scaled @ found), size * found
        if not left <= max(_MOST_RESIDUAL, 100 * allowed / size):
            raise UnsolvedError(f"The iteration stopped at a relative residual of {left:.0e}")
        return np.asarray(roots * found)

    return lambda loads, slacks: np.column_stack(list(map(one, loads.T, slacks.T)))


def _multigrid(laplacian: Any) -> Solve:
    """One cycle of PyAMG's smoothed aggregation: a cheap and rough inverse."""
    import pyamg

    # Multigrid needs a definite matrix. Adding about its lowest positive eigenvalue to the diagonal
    # changes little else, and a row of zeros gets a 1.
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
    """The solutions of S v = λ M v with the least |λ|, in that order.

    Lanczos's method finds the largest eigenvalues 1/λ of S⁻¹M, and `invert` applies S⁻¹.
    """
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    rng, size = np.random.default_rng(0), mass.shape[0]
    values, vectors = np.zeros(0), np.zeros((size, 0))
    # ARPACK's tolerance is absolute for small numbers, so the unit of λ is about the least one.
    load = mass @ invert(mass @ rng.standard_normal(size))
    unit = np.abs(load).max() / np.abs(mass @ invert(load)).max()

    searching = contextvars.copy_context()
    searching.run(_IS_SEARCHING.set, True)

    def on_the_rest(load: HostArray) -> HostArray:
        """S⁻¹, less the parts along the eigenvectors found so far."""
        bar.update()
        image = unit * searching.run(invert, load)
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
        # From one starting vector, Lanczos's method sees one direction of each eigenspace, and the
        # others only through rounding. So the rest is searched roughly for a copy that was missed.
        while abs(lowest(1, 1e-4)[0][0]) < np.abs(values).max() * (1 - 1e-8):
            others, candidates = lowest(-(-count // 4), tolerance)
            chosen = np.argsort(np.abs(values := np.append(values, others)))[:count]
            values, vectors = values[chosen], np.hstack([vectors, candidates])[:, chosen]
    order = np.argsort(np.abs(values))
    return unit * values[order], vectors[:, order]
