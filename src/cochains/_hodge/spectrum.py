"""The eigenpairs of an equation nearest to its shift, and how its eigenvectors respond."""

import contextlib
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_EIGENVECTOR_ENTRIES, refuse_above

from .equation import Equation
from .sequence import kept
from .solvers import UnsolvedError, lowest_pairs, progress_bar

_DENSE_SIZE = 300
_MOST_ERROR = 1e-6


class Eigenpairs(NamedTuple):
    values: HostArray
    stacked: HostArray
    """σ = δu above the orthonormal u, a column for each value."""


def nearest_modes(equation: Equation, count: int, part: str | None) -> Eigenpairs:
    """So many modes, ascending. Those of the kernel count unless a `part` leaves them out."""
    k, sequence, start = equation.k, equation.sequence, equation.sequence.size(equation.k - 1)
    if equation.shift > 0 and len(sequence.free(k)) > max(_DENSE_SIZE, 50 * count):
        # Modes that are nearer than zero is can be found without a thought for the kernel.
        with contextlib.suppress(UnsolvedError):
            found = _outside_kernel(equation.ignoring_kernel, count)
            if (np.abs(found.values - equation.shift) < 0.99 * equation.shift).all():
                return _tidied(found, equation, count)
    nullity = len(sequence.free(k)) - equation.rank if part in (None, "harmonic") else 0
    available = nullity + (0 if part == "harmonic" else equation.rank)
    if count > available:
        what = f"{part} forms" if part else "unknowns"
        raise ValueError(
            f"Expected a count of at most {available}, the number of {what} of degree {k}, got "
            f"{count}."
        )
    entries = 2 * count * sequence.size(k)
    refuse_above(MAX_EIGENVECTOR_ENTRIES, entries, "entries of trial vectors", "Ask for fewer.")
    nullity = min(count, nullity)
    wanted = min(count, equation.rank) if equation.shift else count - nullity
    values, stacked = _outside_kernel(equation, wanted)
    if nullity and equation.rest is not None:
        harmonic = np.pad(equation.rest.harmonic_basis(k, nullity), ((start, 0), (0, 0)))
        values, stacked = np.append(np.zeros(nullity), values), np.hstack([harmonic, stacked])
    return _tidied(Eigenpairs(values, stacked), equation, count)


def _tidied(modes: Eigenpairs, equation: Equation, count: int) -> Eigenpairs:
    """The nearest, ascending, each with its largest coefficient positive."""
    (values, stacked), start = modes, equation.sequence.size(equation.k - 1)
    chosen = np.argsort(np.abs(values - equation.shift), kind="stable")[:count]
    chosen = chosen[np.argsort(values[chosen], kind="stable")]
    forms = stacked[start:, chosen]
    signs = np.sign(forms[np.abs(forms).argmax(axis=0), np.arange(count)])
    return Eigenpairs(values[chosen], stacked[:, chosen] * signs)


def _outside_kernel(equation: Equation, count: int) -> Eigenpairs:
    """The modes outside the kernel, from the nearest on."""
    return kept(equation.kept, ("modes", count), lambda: _searched(equation, count))


def _searched(equation: Equation, count: int) -> Eigenpairs:
    from scipy.linalg import eigh

    k, sequence = equation.k, equation.sequence
    free, start = sequence.free(k), sequence.size(k - 1)
    if not count:
        return Eigenpairs(np.zeros(0), np.zeros((start + sequence.size(k), 0)))
    size, mass = len(free), equation.system.mass(k)[free][:, free]
    is_dense = size <= _DENSE_SIZE or equation.rank <= 5 * count
    entries = (start + size) * (size if is_dense else 2 * count)
    refuse_above(MAX_EIGENVECTOR_ENTRIES, entries, "entries of trial vectors", "Ask for fewer.")

    def solved(loads: HostArray) -> HostArray:
        whole = np.zeros((start + sequence.size(k), loads.shape[1]))
        whole[start + free] = loads
        return equation.solve(whole)

    if is_dense:
        dense = mass.toarray()
        inverse = dense @ solved(dense)[start + free]
        gains, vectors = eigh((inverse + inverse.T) / 2, dense)
        largest = np.argsort(-np.abs(gains))[:count]
        offsets, vectors = 1 / gains[largest], vectors[:, largest]
    else:
        offsets, vectors = lowest_pairs(lambda b: solved(b[:, None])[start + free, 0], mass, count)
    modes = Eigenpairs(offsets + equation.shift, solved(mass @ vectors) * offsets)
    residuals = modes.stacked[start + free] - vectors
    errors = np.abs(np.sum(residuals * (mass @ residuals), axis=0)) + _rounding(equation, modes)
    if not (worst := errors.max()) <= _MOST_ERROR:
        raise UnsolvedError(f"Rounding changes an eigenvalue by {worst:.0e} of its size")
    # Rayleigh's quotient has the square of the error that the search left in a vector.
    offsets = offsets / (1 + np.sum(residuals * (mass @ vectors), axis=0))
    modes.values[:], modes.stacked[start + free] = offsets + equation.shift, vectors
    return modes


def _rounding(equation: Equation, modes: Eigenpairs) -> HostArray:
    """The relative error of each value from terms that cancel, as those of a sliver do."""
    k, sequence, offsets = equation.k, equation.sequence, modes.values - equation.shift
    sigma, u = np.split(modes.stacked, [sequence.size(k - 1)])
    sizes = np.maximum(np.abs(modes.values), np.abs(offsets))
    growth = np.abs(offsets / offsets[0])
    for j, forms, unit in (k - 1, sigma, sizes), (k, u, 1), (k + 1, sequence.d(k) @ u, sizes):
        if forms.any():
            terms = np.abs(forms) * (abs(equation.system.mass(j)) @ np.abs(forms))
            growth = growth + terms.sum(axis=0) / unit
    # Without a mass, nothing but rounding can give an eigenvalue that is not positive.
    return np.asarray(np.finfo(float).eps * growth + (equation.added is None) * (modes.values <= 0))


def responses(equation: Equation, values: HostArray, gap: float, loads: HostArray) -> HostArray:
    """(K − λᵢM)⁺ times column i, for the equation's matrix K and its nearest eigenvalues.

    Modes within a relative `gap` of λᵢ count as its own, and are left out. The other near ones are
    summed up, and the rest is solved for with the equation's own factors.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    k, shift = equation.k, equation.shift
    start, mass = equation.sequence.size(k - 1), equation.system.mass(k)
    wanted = min(equation.rank, len(values) if shift else int(np.count_nonzero(values)))
    near, reach = _outside_kernel(equation, wanted), 1.01 * np.abs(values - shift).max()
    while 0 < wanted < equation.rank and abs(near.values[-1] - shift) <= reach:
        near = _outside_kernel(equation, wanted := min(equation.rank, wanted + 2 + wanted // 2))

    def beyond(load: HostArray) -> HostArray:
        known = near.stacked @ (load @ near.stacked / (near.values - shift))
        return np.asarray(equation.solve(load[:, None])[:, 0] - known)

    def response(value: float, load: HostArray) -> HostArray:
        def feedback(x: HostArray) -> HostArray:
            bar.update()
            return x - (value - shift) * beyond(np.append(np.zeros(start), mass @ x[start:]))

        gaps, first = near.values - value, beyond(load)
        gaps[np.abs(gaps) <= gap * abs(value)] = np.inf
        found = near.stacked @ (load @ near.stacked / gaps)
        if value:
            found[start:] -= equation.kernel(load[start:, None])[:, 0] / value
        if value == shift:
            return np.asarray(found + first)
        operator = LinearOperator((len(load),) * 2, matvec=feedback, dtype=np.float64)
        slack = 1e-11 * np.linalg.norm(found)
        rest, failure = gmres(operator, first, rtol=1e-10, atol=slack, restart=100, maxiter=5)
        if failure:
            raise UnsolvedError("The derivative of an eigenform did not converge")
        return np.asarray(found + rest)

    with progress_bar("differentiating eigenforms") as bar:
        return np.column_stack(list(map(response, values, loads.T)))
