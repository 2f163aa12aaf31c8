"""The heat kernel of a mesh or a batch: the flow of cochains, and intrinsic coordinates."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cochains._base.arrays import Array, as_array, is_array, ops
from cochains._base.checks import instance, integer
from cochains._base.constants import aligned
from cochains._base.limits import MAX_MODE_ENTRIES, refuse_above
from cochains._complex.attachments import Attachment
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.curved import require_straight
from cochains._complex.host import as_columns
from cochains._complex.mesh import Mesh
from cochains._complex.padding import padded
from cochains._geometry.stacking import MemberTiles, means_of_groups

from .creases import crease_laplacian
from .heat_modes import faded, laplacian, slowest_modes
from .hodge import hodge_eigenvectors
from .metrics import mass_matrix, on_host


class Spectrum(NamedTuple):
    """The arrays of a heat kernel. All but the first have a row for each simplex."""

    eigenvalues: Array
    """(members, count)."""
    modes: Array
    """(n_k, count): orthonormal eigenvectors, times the root of their weight; zero if missing."""
    duals: Array | None
    """The mass matrix times the modes; None if that matrix is diagonal."""
    masses: Array
    """(n_k, 1): the sums of the mass matrix's rows. For a vertex, its share of the volume."""
    pieces: Array | None
    """(n_k,): how many places earlier its piece starts; None if the modes are all there is."""


class HeatKernel(Attachment):
    """e^(−tΔ) ≈ Σ e^(−tλᵢ) φᵢ ⟨φᵢ, ·⟩, over the `count` slowest modes of each member of a batch.

    The modes are found once, on the host; `flow` and `signatures` then run on any backend, with
    gradients in the values and the times but not in the points. Kernels batch, index, pad and
    collate as meshes do. Times are squared lengths: heat spreads about √t far.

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
        creases: Whether concave creases hold the heat back, on a surface whose triangles are wound
            outwards. What flows is then a 2-cochain that holds a temperature for each triangle.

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

    def __init__(
        self, mesh: Mesh, count: int = 64, *, degree: int = 0, creases: bool = False
    ) -> None:
        require_straight(mesh, "a heat kernel")
        complex, points = on_host(mesh)
        if creases and (complex.dim != 2 or mesh.ambient_dim > 3 or degree not in (0, 2)):
            raise ValueError(f"Expected the triangles of a surface in R³ for `creases`: {mesh!r}.")
        degree, count = 2 if creases else integer(degree, "degree"), integer(count, "count", 2)
        if complex.dim < max(degree, 1):
            raise ValueError(f"Expected simplices of dimension {max(degree, 1)}, got {mesh!r}.")
        host = Mesh._unchecked(complex, points)
        members = [host] if complex.batch_size is None else host
        found = [_spectrum_of(member, complex.dim, degree, count, creases) for member in members]
        like = ops(mesh.points).floating(mesh.points[:0, ...])

        def joined(parts: Sequence[Array], is_by_member: bool) -> Array:
            table = np.concatenate(parts)
            # The filler simplices of a padded batch belong to no member.
            table = table if is_by_member else padded(table, complex.count(degree))
            return (ops(like).cast if table.dtype.kind == "f" else ops(like).move)(table, like)

        columns = enumerate(zip(*found, strict=True))
        arrays = (None if parts[0] is None else joined(parts, not i) for i, parts in columns)
        self._complex, self._degree, self._spectrum = mesh.complex, degree, Spectrum(*arrays)

    @classmethod
    def from_modes(cls, eigenvalues: Array, modes: Cochain, masses: Array) -> Self:
        """The kernel of exactly these modes, with no constants added and none faded out.

        Nothing is solved, so this runs under `jit` and has gradients in all three.

        Args:
            eigenvalues: λᵢ, of shape `(members, count)`, or `(count,)` for a single mesh.
            modes: φᵢ, with values `(n_k, count)`, orthonormal in ⟨a, b⟩ = Σ masses · a · b.
            masses: One for each k-simplex.
        """
        complex, vectors = instance(modes, Cochain, "modes").complex, modes.values
        values, masses = as_array(eigenvalues, "eigenvalues"), as_array(masses, "masses")
        members = () if complex.batch_size is None else (complex.batch_size,)
        shapes = tuple(values.shape), tuple(masses.shape)
        if vectors.ndim != 2 or shapes != ((*members, vectors.shape[1]), (vectors.shape[0],)):
            raise ValueError(
                "Expected an eigenvalue for each member and mode, and a mass for each simplex, got "
                f"shapes {shapes[0]} and {shapes[1]} with modes {tuple(vectors.shape)}."
            )
        values = values if members else values[None, :]
        spectrum = Spectrum(values, vectors, None, masses[:, None], None)
        return cls._unchecked(complex, modes.degree, spectrum)

    @classmethod
    def _unchecked(cls, complex: SimplicialComplex, degree: int, spectrum: Spectrum) -> Self:
        kernel = object.__new__(cls)
        kernel._complex, kernel._degree, kernel._spectrum = complex, degree, spectrum
        return kernel

    def _tables(self) -> list[tuple[Array, int | None]]:
        values, *others = self._spectrum
        return [(values, None), *((array, self._degree) for array in others if array is not None)]

    def _rebuilt(self, complex: SimplicialComplex, arrays: Sequence[Array]) -> Self:
        remaining = iter(arrays)
        spectrum = Spectrum(*[None if old is None else next(remaining) for old in self._spectrum])
        return self._unchecked(complex, self._degree, spectrum)

    @property
    def complex(self) -> SimplicialComplex:
        """That of the mesh."""
        return self._complex

    @property
    def eigenvalues(self) -> Array:
        """λᵢ, ascending: `(members, count)` or `(count,)`. Zeros fill up after the last mode."""
        values = self._spectrum.eigenvalues
        return values[0, ...] if self._complex.batch_size is None else values

    @property
    def modes(self) -> Cochain:
        """φᵢ as `count` channels. Fading ones are scaled down, and missing ones are zero."""
        return Cochain._unchecked(self._complex, self._degree, self._spectrum.modes)

    def flow(self, cochain: Cochain, times: float | Sequence[float] | Array) -> Cochain:
        """u(t) = e^(−tΔ) u(0), the solution of the heat equation.

        Args:
            cochain: u(0), with values `(n_k, *channels)`.
            times: One time t ≥ 0, or an array that broadcasts against the channels, such as a
                learned time for each.
        """
        require_same_complex(self._complex, instance(cochain, Cochain, "cochain").complex)
        if cochain.degree != self._degree:
            raise ValueError(
                f"Expected a cochain of degree {self._degree}, got degree {cochain.degree}. Make "
                f"the kernel with degree={cochain.degree}."
            )
        library, spectrum = ops(cochain.values), self._spectrum
        xp, channels = library.xp, tuple(cochain.values.shape[1:])
        values = as_columns(library.at_least_single(library.floating(cochain.values)))
        modes, masses = library.cast(spectrum.modes, values), library.cast(spectrum.masses, values)
        duals = modes * masses if spectrum.duals is None else library.cast(spectrum.duals, values)
        tiles = MemberTiles(self._complex, self._degree)
        coefficients = tiles.projected(duals, values)
        leading = tuple(coefficients.shape[:2])
        decay = library.cast(self._decay(times, xp.abs(values[:0, :])), values)
        decay, coefficients = aligned(decay, xp.reshape(coefficients, (*leading, *channels)), 2, 0)
        decayed = decay * coefficients
        shape = (values.shape[0], *decayed.shape[2:])
        flowed = tiles.expanded(modes, xp.reshape(decayed, (*leading, math.prod(shape[1:]))))
        flowed = xp.reshape(flowed, shape)
        if self._has_constants:
            means = means_of_groups(values * masses, masses, spectrum.pieces)
            flowed = flowed + xp.reshape(means, (shape[0], *coefficients.shape[2:]))
        return Cochain._unchecked(cochain.complex, self._degree, flowed)

    def signatures(self, times: Sequence[float] | Array) -> Array:
        """k_t(x, x) = Σ e^(−tλᵢ) φᵢ(x)²: the heat that is left at x of a unit put there.

        These heat-kernel signatures (Sun, Ovsjanikov and Guibas, 2009) are intrinsic coordinates:
        moving, mirroring or bending the mesh leaves them as they are. Padding gets ones, so that
        its logarithm is finite.

        Args:
            times: Shape `(m,)`. The modes resolve times from about `4 / eigenvalues.max()`.

        Returns:
            Shape `(n_k, m)`, in the library of `times`, or for a list that of the points.
        """
        if self._is_of_whitney_forms:
            raise ValueError(f"Expected a kernel of degree 0, got one of degree {self._degree}.")
        like = ops(times).floating(times) if is_array(times) else self._spectrum.modes
        library, spectrum = ops(like), self._spectrum
        xp, modes = library.xp, library.cast(spectrum.modes, like)
        decay = self._decay(xp.reshape(library.cast(times, like), (-1,)), like)
        left = MemberTiles(self._complex, self._degree).expanded(modes * modes, decay)
        if self._has_constants:
            # One unit of heat on each piece, spread evenly.
            masses = library.cast(spectrum.masses, like)
            units = library.cast(spectrum.pieces == 0, like)[:, None] * xp.sign(masses)
            left = left + means_of_groups(units, masses, spectrum.pieces)
        is_padding = self._complex._level(self._degree).owners == decay.shape[0]
        return left + library.cast(is_padding, like)[:, None]

    @property
    def _is_of_whitney_forms(self) -> bool:
        """Whether what flows are integrals over oriented simplices, and not temperatures."""
        return self._degree > 0 and self._spectrum.duals is not None

    @property
    def _has_constants(self) -> bool:
        """Whether each piece keeps its mean temperature, beside the modes."""
        return self._spectrum.pieces is not None and not self._is_of_whitney_forms

    def _decay(self, times: float | Sequence[float] | Array, like: Array) -> Array:
        """e^(−tλ), of shape `(members, count, *times.shape)`."""
        library, times = ops(like), _checked(times, like)
        xp, rates = library.xp, library.cast(self._spectrum.eigenvalues, like)
        exponents = xp.reshape(rates, (*rates.shape, *[1] * times.ndim)) * times[None, None, ...]
        # Far below rounding, the decay stops short of subnormal numbers, which multiply slowly.
        limit = 4 - math.log(xp.finfo(like.dtype).eps)
        return xp.exp(-xp.where(exponents < limit, exponents, limit))

    def __repr__(self) -> str:
        count = self._spectrum.modes.shape[1]
        return f"HeatKernel({self._complex!r}, count={count}, degree={self._degree})"


def _spectrum_of(mesh: Mesh, dim: int, degree: int, count: int, creases: bool) -> Spectrum:
    size = mesh.complex.count(degree)
    refuse_above(MAX_MODE_ENTRIES, size * count, "simplices times modes", "Simplify the mesh.")
    if creases or not degree:
        stiffness, mass = crease_laplacian(mesh) if creases else laplacian(mesh, dim)
        values, modes, pieces = slowest_modes(stiffness, mass, dim, count)
    else:
        mass, pieces = mass_matrix(mesh, degree), np.zeros(size, np.int64)
        values, modes = faded(*_whitney_modes(mesh, degree, count), count, size <= count)
    duals = None if creases else mass @ modes
    return Spectrum(values[None], modes, duals, mass @ np.ones((size, 1)), pieces)


def _whitney_modes(mesh: Mesh, degree: int, count: int) -> tuple[Array, Array]:
    size = mesh.complex.count(degree)
    if not size:
        return np.zeros(0), np.zeros((0, 0))
    values, found = hodge_eigenvectors(mesh, degree, min(count, size), metric="whitney")
    if size > count and values[-1] * np.ptp(mesh.points, axis=0).max() ** 2 < 1e-6:
        raise ValueError(f"Expected a count above the Betti number b_{degree}, got {count}.")
    return values, found.values


def _checked(times: float | Sequence[float] | Array, like: Array) -> Array:
    library = ops(like)
    times = library.cast(times, like)
    is_free_to_read = library.is_concrete(times) and library.is_on_cpu(times)
    if is_free_to_read and (least := library.to_numpy(times).min(initial=0)) < 0:
        raise ValueError(f"Expected times of at least 0, got {least}. Learn their logarithms.")
    return times
