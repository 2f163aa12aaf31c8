"""The heat kernel of a mesh or a batch: the flow of cochains, and intrinsic coordinates."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from cochains._base.arrays import Array, is_array, ops, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.limits import MAX_MODE_ENTRIES, refuse_above
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.members import member_numbers, select_members
from cochains._complex.mesh import Mesh
from cochains._geometry.stacking import Members

from .heat_modes import faded, laplacian, slowest_modes
from .hodge import hodge_eigenvectors
from .metrics import mass_matrix, on_host


class Spectrum(NamedTuple):
    """The arrays of a heat kernel. All but the first have a row for each simplex."""

    eigenvalues: Array
    """(members, count)."""
    modes: Array
    """(n_k, count): orthonormal eigenvectors, times the root of their weight; zero if missing."""
    duals: Array
    """The mass matrix times the modes."""
    masses: Array
    """(n_k, 1): for a vertex, its share of the volume."""
    pieces: Array
    """(n_k,): for a vertex, how many places before it the first vertex of its piece comes."""


class HeatKernel:
    """e^(−tΔ) ≈ Σ e^(−tλᵢ) φᵢ ⟨φᵢ, ·⟩, over the `count` slowest modes of each member of a batch.

    The modes are found once, on the host; `flow` and `signatures` then run on any backend, with
    gradients in the values and the times but not in the points. `kernel[indices]` is the kernel
    of `meshes[indices]`. Times are squared lengths: heat spreads about √t far.

    Modes in the top quarter of the spectrum fade out, the last one wholly. So nothing depends on
    which eigenvectors of a repeated eigenvalue were found, even where `count` cuts through it.

    In degree 0, Δ is the cotangent Laplacian of the top simplices, with the mean of the lumped and
    Whitney's mass matrix. Boundaries insulate, and each piece keeps its heat: constants are treated
    exactly and are not among the modes. Non-manifold edges, slivers and flat simplices are all
    allowed, and orientation plays no part. A vertex in no top simplex holds no heat. In higher
    degrees Δ is Whitney's Hodge Laplacian, which refuses flat simplices.

    Args:
        mesh: A mesh or a batch, in any Rⁿ.
        count: How many modes. A mesh with no more than that gets them all, and an exact flow.
        degree: That of the cochains that flow.

    Examples:
        >>> mesh = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.0], [2.0]])
        >>> kernel = cc.HeatKernel(mesh)
        >>> kernel.eigenvalues[:2].round(3)
        array([2.4, 6. ])
        >>> kernel.flow(cc.Cochain(mesh, 0, [4.0, 0.0, 0.0]), 100.0).values.round(3)
        array([1., 1., 1.])
    """

    __slots__ = ("_complex", "_degree", "_spectrum")
    _complex: SimplicialComplex
    _degree: int
    _spectrum: Spectrum

    def __init__(self, mesh: Mesh, count: int = 64, *, degree: int = 0) -> None:
        require_straight(mesh, "a heat kernel")
        complex, points = on_host(mesh)
        if complex.dim < max(integer(degree, "degree"), 1):
            raise ValueError(f"Expected simplices of dimension {max(degree, 1)}, got {mesh!r}.")
        count = integer(count, "count", 2)
        host = Mesh._unchecked(complex, points)
        library = ops(mesh.points)
        like = library.floating(mesh.points[:0, ...])
        members = [host] if complex.batch_size is None else host
        found = [_spectrum_of(member, complex.dim, degree, count) for member in members]
        *numbers, pieces = map(np.concatenate, zip(*found, strict=True))
        arrays = [*(library.cast(array, like) for array in numbers), library.move(pieces, like)]
        self._complex, self._degree = mesh.complex, degree
        self._spectrum = Spectrum(*arrays)

    @classmethod
    def _unchecked(cls, complex: SimplicialComplex, degree: int, spectrum: Spectrum) -> Self:
        kernel = object.__new__(cls)
        kernel._complex, kernel._degree, kernel._spectrum = complex, degree, spectrum
        return kernel

    @property
    def eigenvalues(self) -> Array:
        """λᵢ, ascending: `(members, count)` or `(count,)`. Zeros fill up after the last mode."""
        values = self._spectrum.eigenvalues
        return values[0, ...] if self._complex.batch_size is None else values

    def flow(self, cochain: Cochain, times: Any) -> Cochain:
        """u(t) = e^(−tΔ) u(0), the solution of the heat equation.

        Args:
            cochain: u(0), with values `(n_k, *channels)`.
            times: One time t ≥ 0, or an array with one for each channel, such as a learned one.
        """
        require_same_complex(self._complex, instance(cochain, Cochain, "cochain").complex)
        if cochain.degree != self._degree:
            raise ValueError(
                f"Expected a cochain of degree {self._degree}, got degree {cochain.degree}. Make "
                f"the kernel with degree={cochain.degree}."
            )
        library = ops(cochain.values)
        xp, channels = library.xp, tuple(cochain.values.shape[1:])
        values = xp.reshape(library.floating(cochain.values), (-1, math.prod(channels)))
        times = xp.reshape(xp.broadcast_to(_checked(times, values), channels), (1, 1, -1))
        rates, modes, duals, masses = (library.cast(array, values) for array in self._spectrum[:4])
        members = Members(self._complex, self._degree)
        decayed = xp.exp(-rates[:, :, None] * times) * members.projected(duals, values)
        flowed = members.expanded(modes, decayed)
        if not self._degree:
            flowed = flowed + self._over_pieces(values * masses, masses)
        shaped = xp.reshape(flowed, cochain.values.shape)
        return Cochain._unchecked(cochain.complex, self._degree, shaped)

    def signatures(self, times: Any) -> Array:
        """k_t(x, x) = Σ e^(−tλᵢ) φᵢ(x)²: the heat that is left at x of a unit put there.

        These heat-kernel signatures (Sun, Ovsjanikov and Guibas, 2009) are intrinsic coordinates:
        moving, mirroring or bending the mesh leaves them as they are.

        Args:
            times: Shape `(m,)`. The modes resolve times from about `4 / eigenvalues.max()`.

        Returns:
            Shape `(n_0, m)`, in the library of `times`, or for a list that of the points.
        """
        if self._degree:
            raise ValueError(f"Expected a kernel of degree 0, got one of degree {self._degree}.")
        like = ops(times).floating(times) if is_array(times) else self._spectrum.modes
        library = ops(like)
        xp = library.xp
        rates, modes, _, masses = (library.cast(array, like) for array in self._spectrum[:4])
        decay = xp.exp(-rates[:, :, None] * xp.reshape(_checked(times, like), (1, 1, -1)))
        is_first = library.cast(self._spectrum.pieces == 0, like)[:, None]
        uniform = self._over_pieces(xp.where(masses > 0, is_first, masses), masses)
        return Members(self._complex, 0).expanded(modes * modes, decay) + uniform

    def _over_pieces(self, amounts: Array, masses: Array) -> Array:
        """At each vertex, the total of `amounts` on its piece, divided by the piece's volume."""
        library, size = ops(amounts), amounts.shape[0]
        xp, pieces = library.xp, library.move(self._spectrum.pieces, amounts)
        firsts = library.move(xp.arange(size), amounts) - pieces
        volumes = library.take(library.segment_sum(masses, firsts, size), firsts)
        totals = library.take(library.segment_sum(amounts, firsts, size), firsts)
        return totals * (1 / xp.where(volumes > 0, volumes, xp.ones_like(volumes)))

    def __getitem__(self, members: Any) -> Self:
        if self._complex.batch_size is None:
            raise TypeError("Expected the kernel of a batch, got that of a single mesh.")
        numbers = member_numbers(members, self._complex.batch_size)
        complex, sources = select_members(self._complex, numbers)
        values, *rows = self._spectrum
        take = ops(values).take
        cut = (take(array, sources[self._degree]) for array in rows)
        spectrum = Spectrum(take(values, np.atleast_1d(numbers)), *cut)
        return self._unchecked(complex, self._degree, spectrum)

    def __repr__(self) -> str:
        count = self._spectrum.modes.shape[1]
        return f"HeatKernel({self._complex!r}, count={count}, degree={self._degree})"


def _spectrum_of(mesh: Mesh, dim: int, degree: int, count: int) -> Spectrum:
    size = mesh.complex.count(degree)
    refuse_above(MAX_MODE_ENTRIES, size * count, "simplices times modes", "Simplify the mesh.")
    values, vectors, pieces = np.zeros(0), np.zeros((size, 0)), np.zeros(size, np.int64)
    is_complete = size <= count
    if degree == 0:
        stiffness, mass = laplacian(mesh, dim)
        values, vectors, pieces, is_complete = slowest_modes(stiffness, mass, dim, count)
    elif size:
        values, found = hodge_eigenvectors(mesh, degree, min(count, size), metric="whitney")
        vectors = found.values
        if not is_complete and values[-1] * np.ptp(mesh.points, axis=0).max() ** 2 < 1e-6:
            raise ValueError(f"Expected a count above the Betti number b_{degree}, got {count}.")
    values, modes = faded(values, vectors, count, is_complete)
    mass = mass_matrix(mesh, degree) if degree else mass
    masses = mass @ np.ones((size, 1))
    return Spectrum(values[None], modes, mass @ modes, masses, pieces)


def _checked(times: Any, like: Array) -> Array:
    library = ops(like)
    times = library.cast(times, like)
    is_free_to_read = library.is_concrete(times) and library.is_on_cpu(times)
    if is_free_to_read and (to_numpy(times) < 0).any():
        raise ValueError(
            f"Expected times of at least 0, got {to_numpy(times).min()}. Learn their logarithms."
        )
    return times
