"""The lowest eigenpairs of a Hodge system on the host, and how its eigenvectors respond."""

from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_EIGENVECTOR_ENTRIES, refuse_above

from .solvers import UnsolvedError, lowest_pairs, progress_bar
from .system import HodgeSystem, kept

_DENSE_SIZE = 300
_MOST_ERROR = 1e-6


class Eigenpairs(NamedTuple):
    values: HostArray
    stacked: HostArray
    """σ = δu above the orthonormal u, a column for each value."""


def lowest_modes(system: HodgeSystem, count: int) -> Eigenpairs:
    """The harmonic forms, and after them the others."""
    k, sequence = system.k, system.sequence
    entries = 2 * count * sequence.size(k)
    refuse_above(MAX_EIGENVECTOR_ENTRIES, entries, "entries of trial vectors", "Ask for fewer.")
    harmonic = system.harmonic_basis(k, min(count, sequence.betti(k)))
    values, stacked = _positive_modes(system, count - harmonic.shape[1])
    stacked = np.hstack([np.pad(harmonic, ((sequence.size(k - 1), 0), (0, 0))), stacked])
    forms = stacked[sequence.size(k - 1) :]
    signs = np.sign(forms[np.abs(forms).argmax(axis=0), np.arange(count)])
    return Eigenpairs(np.append(np.zeros(harmonic.shape[1]), values), stacked * signs)


def _positive_modes(system: HodgeSystem, count: int) -> Eigenpairs:
    return kept(system.kept, ("modes", count), lambda: _searched(system, count))


def _searched(system: HodgeSystem, count: int) -> Eigenpairs:
    from scipy.linalg import eigh

    k, sequence = system.k, system.sequence
    free, start = sequence.free(k), sequence.size(k - 1)
    if not count:
        return Eigenpairs(np.zeros(0), np.zeros((start + sequence.size(k), 0)))
    size, mass = len(free), system.mass(k)[free][:, free]
    is_dense = size <= _DENSE_SIZE or size - sequence.betti(k) <= 5 * count
    entries = (start + size) * (size if is_dense else 2 * count)
    refuse_above(MAX_EIGENVECTOR_ENTRIES, entries, "entries of trial vectors", "Ask for fewer.")

    def solved(loads: HostArray) -> HostArray:
        whole = np.zeros((start + sequence.size(k), loads.shape[1]))
        whole[start + free] = loads
        return system.solve(whole)

    if is_dense:
        dense = mass.toarray()
        inverse = dense @ solved(dense)[start + free]
        gains, vectors = eigh((inverse + inverse.T) / 2, dense)
        values, vectors = 1 / gains[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
    else:
        values, vectors = lowest_pairs(lambda b: solved(b[:, None])[start + free, 0], mass, count)
    stacked = solved(mass @ vectors) * values
    errors = _errors(system, Eigenpairs(values, stacked), stacked[start + free] - vectors, mass)
    if not (worst := errors.max()) <= _MOST_ERROR:
        raise UnsolvedError(f"Rounding changes an eigenvalue by {worst:.0e} of its size")
    stacked[start + free] = vectors
    return Eigenpairs(values, stacked)


def _errors(
    system: HodgeSystem, modes: Eigenpairs, residuals: HostArray, mass: HostArray
) -> HostArray:
    """The relative error of each value: from its residual, and from terms that cancel."""
    k, sequence = system.k, system.sequence
    sigma, u = np.split(modes.stacked, [sequence.size(k - 1)])
    errors = np.abs(np.sum(residuals * (mass @ residuals), axis=0)) + (modes.values <= 0)
    parts = (k - 1, sigma, modes.values), (k, u, 1), (k + 1, sequence.d(k) @ u, modes.values)
    for j, forms, unit in parts:
        if len(forms):
            terms = np.sum(np.abs(forms) * (abs(system.mass(j)) @ np.abs(forms)), axis=0)
            errors += np.finfo(float).eps * terms / np.abs(unit)
    return np.asarray(errors + np.finfo(float).eps * np.abs(modes.values / modes.values[0]))


def responses(system: HodgeSystem, count: int, gap: float, loads: HostArray) -> HostArray:
    """(K − λᵢM)⁺ times column i, for the mixed matrix K and the lowest `count` eigenvalues.

    Modes within a relative `gap` of λᵢ count as its own, and are left out. The other low ones are
    summed up, and the rest is solved for with the system's own factors.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    k, sequence = system.k, system.sequence
    start, mass, values = sequence.size(k - 1), system.mass(k), lowest_modes(system, count).values
    available = len(sequence.free(k)) - sequence.betti(k)
    low = _positive_modes(system, wanted := int(np.count_nonzero(values)))
    while 0 < wanted < available and low.values[-1] <= 1.01 * values[-1]:
        low = _positive_modes(system, wanted := min(available, wanted + 2 + wanted // 2))

    def beyond(load: HostArray) -> HostArray:
        known = low.stacked @ (load @ low.stacked / low.values)
        return np.asarray(system.solve(load[:, None])[:, 0] - known)

    def response(value: float, load: HostArray) -> HostArray:
        def feedback(x: HostArray) -> HostArray:
            bar.update()
            return x - value * beyond(np.append(np.zeros(start), mass @ x[start:]))

        gaps, first = low.values - value, beyond(load)
        gaps[np.abs(gaps) <= gap * value] = np.inf
        found = low.stacked @ (load @ low.stacked / gaps)
        if not value:
            return np.asarray(found + first)
        found[start:] -= system.harmonic(k, load[start:, None])[:, 0] / value
        operator = LinearOperator((len(load),) * 2, matvec=feedback, dtype=np.float64)
        slack = 1e-11 * np.linalg.norm(found)
        rest, failure = gmres(operator, first, rtol=1e-10, atol=slack, restart=100, maxiter=5)
        if failure:
            raise UnsolvedError("The derivative of an eigenform did not converge")
        return np.asarray(found + rest)

    with progress_bar("differentiating eigenforms") as bar:
        return np.column_stack(list(map(response, values, loads.T)))
