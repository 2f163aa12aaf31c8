"""The slowest modes of heat on one mesh, however poor, through SciPy."""

from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._geometry.volumes import barycentric_gradients, thickened_corners, volumes

from .solvers import factorised, lowest_pairs

_DENSE_SIZE = 600
_TOLERANCE = 1e-9
# The share of the spectrum, at its top, over which modes fade out.
_FADING = 0.25


def slowest_modes(
    stiffness: scipy.sparse.csr_array, mass: scipy.sparse.csr_array, dim: int, count: int
) -> tuple[HostArray, HostArray, HostArray]:
    """The `faded` solutions of Δφ = λφ on a mesh of this dimension, without the constants.

    Returns:
        The eigenvalues, the modes, and for each unknown how many places before it the first one of
        its piece comes.
    """
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(abs(stiffness) + mass, directed=False)[1]
    firsts = np.unique(labels, return_index=True)[1]
    available = len(labels) - len(firsts)
    wanted, used = min(count, available), np.flatnonzero(mass.diagonal())
    values, vectors = np.zeros(wanted), np.zeros((len(labels), wanted))
    if wanted:
        matrices = stiffness[used][:, used], mass[used][:, used]
        values, vectors[used] = _solved(*matrices, labels[used], dim, wanted)
    pieces = np.arange(len(labels)) - firsts[labels]
    return *faded(values, vectors, count, wanted == available), pieces


def faded(
    values: HostArray, vectors: HostArray, count: int, is_complete: bool
) -> tuple[HostArray, HostArray]:
    """The pairs, filled up with zeros to `count`. If others follow, the last vectors fade out."""
    if not is_complete:
        vectors = vectors * np.sqrt(np.clip((1 - values / values[-1]) / _FADING, 0, 1))
    missing = (0, count - len(values))
    return np.pad(values, missing), np.pad(vectors, ((0, 0), missing))


def laplacian(mesh: Mesh, dim: int) -> tuple[Any, Any]:
    """The stiffness and the mass matrix. Vertices in no simplex of this dimension get zeros.

    Lumped masses give eigenvalues that are too low, and Whitney's too high. Their mean cancels
    most of the error, so that a coarse mesh and its refinement have nearly the same spectrum.
    """
    shape, simplices = (mesh.complex.count(0),) * 2, mesh.complex.simplices(dim)
    if not (len(simplices) and np.ptp(mesh.points[simplices], axis=1).any()):
        return scipy.sparse.csr_array(shape), scipy.sparse.csr_array(shape)
    rows = mesh.complex.vertices.searchsorted(np.sort(simplices, axis=1))
    corners, identity = thickened_corners(mesh, dim), np.eye(dim + 1)
    sizes, gradients = volumes(corners), np.stack(barycentric_gradients(corners), axis=1)
    local_mass = (identity + (1 + identity) / (dim + 2)) / (2 * dim + 2)
    places = np.repeat(rows, dim + 1, axis=1).ravel(), np.tile(rows, dim + 1).ravel()
    stiffness, mass = (
        scipy.sparse.csr_array(((local * sizes[:, None, None]).ravel(), places), shape)
        for local in (gradients @ gradients.swapaxes(1, 2), local_mass)
    )
    return stiffness, mass


def _solved(
    stiffness: Any, mass: Any, labels: HostArray, dim: int, count: int
) -> tuple[HostArray, HostArray]:
    """The pairs, from the largest eigenvalues of (S + σM)⁻¹ M, which tiny masses leave tame."""
    from scipy.linalg import eigh

    size, shift, masses = len(labels), mass.sum() ** (-2 / dim), mass.sum(axis=1)
    shifted = stiffness + shift * mass
    # A mesh may have more pieces than modes are wanted, so their constants are projected out.
    heights = np.bincount(labels, masses)[labels] ** -0.5
    constants = scipy.sparse.csr_array((heights, (np.arange(size), labels)))
    if size > max(_DENSE_SIZE, 10 * count):
        solve, transposed = factorised(shifted), (mass @ constants).T

        def beyond_constants(load: HostArray) -> HostArray:
            return np.asarray((image := solve(load)) - constants @ (transposed @ image))

        values, vectors = lowest_pairs(beyond_constants, mass, count, _TOLERANCE)
        return values - shift, vectors
    weighted = mass @ constants
    deflated = (mass - weighted @ weighted.T).toarray()
    gains, vectors = eigh(deflated, shifted.toarray(), subset_by_index=(size - count, size - 1))
    return 1 / gains[::-1] - shift, (vectors / np.sqrt(gains))[:, ::-1]
