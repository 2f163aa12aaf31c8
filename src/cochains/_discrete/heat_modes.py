"""The slowest modes of heat on one mesh, however poor, through SciPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh

from .geometry import barycentric_gradients, volumes
from .pointwise import thickened_corners
from .solvers import factorised

_DENSE_SIZE = 600
_TOLERANCE = 1e-9


class Modes(NamedTuple):
    """Solutions of Δφ = λφ on the vertices, without those that are constant on every piece."""

    eigenvalues: HostArray
    vectors: HostArray
    masses: HostArray
    """Each vertex's share of the volume."""
    pieces: HostArray
    """For each vertex, how many places before it the first vertex of its piece comes."""
    is_complete: bool


def slowest_modes(mesh: Mesh, dim: int, count: int) -> Modes:
    """At most `count` modes of linear elements on the `dim`-simplices, with lumped masses."""
    from scipy.sparse.csgraph import connected_components

    stiffness, masses = _laplacian(mesh, dim)
    labels = connected_components(stiffness, directed=False)[1]
    firsts = np.unique(labels, return_index=True)[1]
    available = len(masses) - len(firsts)
    count, used = min(count, available), np.flatnonzero(masses)
    values, vectors = np.zeros(count), np.zeros((len(masses), count))
    if count:
        values, vectors[used] = _solved(
            stiffness[used][:, used], masses[used], labels[used], dim, count
        )
    pieces = np.arange(len(masses)) - firsts[labels]
    return Modes(values, vectors, masses, pieces, count == available)


def _laplacian(mesh: Mesh, dim: int) -> tuple[Any, HostArray]:
    """The stiffness matrix, and the masses. Vertices in no simplex that has a size get zeros."""
    size = mesh.complex.count(0)
    if not (mesh.complex.count(dim) and np.ptp(mesh.points[mesh.complex.simplices(dim)], 1).any()):
        return scipy.sparse.csr_array((size, size)), np.zeros(size)
    rows = mesh.complex.vertices.searchsorted(np.sort(mesh.complex.simplices(dim), axis=1))
    corners = thickened_corners(mesh, dim)
    sizes, gradients = volumes(corners), np.stack(barycentric_gradients(corners), axis=1)
    local = gradients @ gradients.swapaxes(1, 2) * sizes[:, None, None]
    places = np.repeat(rows, dim + 1, axis=1).ravel(), np.tile(rows, dim + 1).ravel()
    masses = np.bincount(rows.ravel(), np.repeat(sizes / (dim + 1), dim + 1), size)
    return scipy.sparse.csr_array((local.ravel(), places), (size, size)), masses


def _solved(
    stiffness: Any, masses: HostArray, labels: HostArray, dim: int, count: int
) -> tuple[HostArray, HostArray]:
    """The pairs, from the largest eigenvalues of √M (S + σM)⁻¹ √M, which tiny masses leave tame."""
    from scipy.linalg import eigh

    size, shift, roots = len(masses), masses.sum() ** (-2 / dim), np.sqrt(masses)
    solve = factorised(stiffness + scipy.sparse.diags_array(shift * masses))
    # A mesh may have more pieces than modes are wanted, so their constants are projected out.
    units = roots / np.sqrt(np.bincount(labels, masses)[labels])
    constants = scipy.sparse.csr_array((units, (labels, np.arange(size))))

    def smoothed(columns: HostArray) -> HostArray:
        return solve(roots[:, None] * (columns - constants.T @ (constants @ columns)))

    def operator(columns: HostArray) -> HostArray:
        return roots[:, None] * smoothed(columns)  # type: ignore[no-any-return]

    if size <= max(_DENSE_SIZE, 4 * count):
        gains, basis = eigh(operator(np.eye(size)), subset_by_index=(size - count, size - 1))
    else:
        gains, basis = _largest(operator, size, count)
    gains, basis = gains[::-1], basis[:, ::-1]
    return 1 / gains - shift, smoothed(basis) / gains


def _largest(
    operator: Callable[[HostArray], HostArray], size: int, count: int
) -> tuple[HostArray, HostArray]:
    """The largest eigenvalues of a symmetric operator, ascending, with their vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    rng = np.random.default_rng(0)
    gains, basis = np.zeros(0), np.zeros((size, 0))

    def on_the_rest(vector: HostArray) -> HostArray:
        image = operator(vector.reshape(size, 1))
        return image - basis @ (basis.T @ image)  # type: ignore[no-any-return]

    rest = LinearOperator((size, size), matvec=on_the_rest, dtype=np.float64)
    wanted, tolerance = count, _TOLERANCE
    # Lanczos can miss copies of a multiple eigenvalue, so a rough search of the rest follows.
    while True:
        start = rng.standard_normal(size)
        found, vectors = eigsh(rest, wanted, which="LA", v0=start, tol=tolerance)
        if len(gains) and found.max() <= gains[0] * (1 + 1e-6):
            return gains, basis
        if tolerance > _TOLERANCE:
            wanted, tolerance = -(-count // 4), _TOLERANCE
            continue
        gains, basis = np.append(gains, found), np.hstack([basis, vectors])
        kept = np.argsort(gains)[-count:]
        gains, basis, wanted, tolerance = gains[kept], basis[:, kept], 1, 1e-2
