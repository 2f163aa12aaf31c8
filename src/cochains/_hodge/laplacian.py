"""The Hodge Laplacian on any array library: solved on the host, differentiated by adjoints.

A solution x of K x = b has the derivative K⁻¹ d(b − K x), with x held fixed. So each result is
the host's answer plus a zero that carries that derivative, and the host's factors serve again.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._complex.complex import SimplicialComplex
from cochains._complex.host import is_traced
from cochains._complex.incidence import scale_rows
from cochains._complex.mesh import Mesh
from cochains._elements.simplex_group import maximal_groups
from cochains._elements.spaces import ElementSpace, Weight, zeros
from cochains._geometry.stars import star_diagonal
from cochains._geometry.volumes import thinnest_simplex

from .metrics import inner_product
from .solvers import UnsolvedError
from .spectrum import lowest_modes, responses
from .system import HodgeSystem, Sequence

Method = Callable[[HodgeSystem, HostArray], HostArray]


class _Host:
    """Builds the system for given points and weights, and keeps the last. It holds no tracer."""

    def __init__(self, sequence: Sequence, metric: str, exact_to: int, is_reused: bool) -> None:
        self.sequence, self.metric, self.exact_to = sequence, metric, exact_to
        self._is_reused = is_reused
        self._last: tuple[tuple[HostArray, ...], HodgeSystem] | None = None

    def run(self, method: Method, values: HostArray, *state: HostArray) -> HostArray:
        last = self._last
        if last is None or not all(map(np.array_equal, last[0], state)):
            self._last = last = tuple(map(np.array, state)), self._system(*state)
        if not np.isfinite(values).all():
            raise ValueError(
                "Expected finite values, got NaN or infinity in row "
                f"{np.isfinite(values).all(axis=1).argmin()}. Replace it."
            )
        try:
            return method(last[1], values.astype(np.float64))
        except (UnsolvedError, np.linalg.LinAlgError) as error:
            cause = ""
            if state:
                simplex, ratio = thinnest_simplex(self.sequence.space.complex, state[0])
                cause = (
                    f" The thinnest simplex is {simplex}, whose height is {ratio:.0e} of its size. "
                    "Improve the mesh there, or even out its sizes and weights."
                )
            raise ValueError(f"{str(error).rstrip('.')}.{cause}") from error

    def _system(self, *state: HostArray) -> HodgeSystem:
        space, k = self.sequence.space, self.sequence.k
        points, *weights = [array.astype(np.float64) for array in state] or [None]  # type: ignore[list-item]
        groups = maximal_groups(space.complex, points) if self.metric == "whitney" else []
        for group, values in zip(groups, weights, strict=False):
            if (is_wrong := ~((values > 0) & (values < math.inf))).any():
                at = group.faces(tuple(range(group.dim + 1)))[is_wrong.any(axis=0).argmax()]
                raise ValueError(
                    f"Expected a positive, finite weight, got {values.T[is_wrong.T][0]} in the "
                    f"simplex {space.complex.simplices(group.dim)[at].tolist()}."
                )

        def mass(j: int) -> Any:
            if self.metric == "whitney":
                return space.of_degree(j).mass_on(groups, self.weights(j, weights))
            where = space.complex if points is None else Mesh._unchecked(space.complex, points)
            # On a surface, negative cotangent weights still add up to a Dirichlet energy.
            return inner_product(where, j, self.metric, definite=j <= k or space.complex.dim > 2)

        return HodgeSystem(self.sequence, mass, points, self._is_reused)

    def weights(self, j: int, values: list[Array]) -> list[Weight]:
        """w on du and 1/w on σ = w δu, which makes the energy ∫ w (|du|² + |δu|²)."""
        k = self.sequence.k
        return [] if j == k else [Weight(v if j > k else 1 / v, self.exact_to) for v in values]


class Laplacian:
    """Δ on one space. Forms and loads are columns, all in the library of `like`.

    Args:
        space: On a complex with its tables in NumPy.
        metric: One of `METRICS`.
        points: Unless the metric is combinatorial; in NumPy or like `like`.
        like: A real floating array.
        outside: For each dimension, the simplices on which forms need not vanish.
        weights: A function's values on each of the `maximal_groups`.
        exact_to: The rule at whose nodes those are, unless there is one value for each simplex.
        is_reused: Whether many solves will follow.
    """

    def __init__(
        self,
        space: ElementSpace,
        metric: str,
        points: Array,
        like: Array,
        outside: list[HostArray],
        *,
        weights: list[Array] | None = None,
        exact_to: int = 0,
        is_reused: bool = False,
    ) -> None:
        self.space, self.k, self._like, self._library = space, space.degree, like, ops(like)
        self._host = _Host(Sequence(space, outside), metric, exact_to, is_reused)
        self.sequence = self._host.sequence
        self._state = [] if metric == "combinatorial" else [points, *(weights or [])]

    def mass(self, j: int, forms: Array) -> Array:
        """M x, with gradients in the points and the weights."""
        if not (self._state and forms.shape[0]):
            return forms
        space, host = self.space.of_degree(j), self._host
        if isinstance(forms, np.ndarray):
            return self.on_host(lambda system, x: system.mass(j) @ x, forms)
        points, *weights = (self._library.cast(array, forms) for array in self._state)
        if host.metric != "whitney":
            return scale_rows(forms, star_diagonal(space.complex, points, j, host.metric))
        return space.times_mass_on(self._groups, forms, host.weights(j, weights))

    @functools.cached_property
    def _groups(self) -> Any:
        return maximal_groups(self.space.complex, self._library.cast(self._state[0], self._like))

    def on_host(self, method: Method, values: Array, rows: int | None = None) -> Array:
        """`method` of the system and these values, with no gradient."""
        shape = (values.shape[0] if rows is None else rows, values.shape[1])
        run = functools.partial(self._host.run, method)
        return self._library.on_host(run, shape, values, *self._state)

    def _corrected(self, answer: Array, method: Method, residual: Callable[[], Array]) -> Array:
        """`answer`, with the derivative of the symmetric `method` of a residual that is zero."""
        if not self._library.differentiates:
            return answer
        run = functools.partial(self._host.run, method)
        return answer + self._library.correction(run, residual(), *self._state)

    def part(self, kind: str, j: int, loads: Array) -> Array:
        """The `"exact"` or `"closed"` part of a form with these loads, or `"inverse_mass"`."""

        def method(system: HodgeSystem, loads: HostArray) -> HostArray:
            return getattr(system, kind)(j, loads)  # type: ignore[no-any-return]

        found = self.on_host(method, loads)
        return self._corrected(found, method, lambda: loads - self.mass(j, found))

    def harmonic(self, loads: Array) -> Array:
        k = self.k
        if not self.sequence.betti(k):
            return zeros(loads.shape[0], loads)
        if not self._library.differentiates:
            return self.on_host(lambda system, x: system.harmonic(k, x), loads)
        closed = self.part("closed", k, loads)
        return closed - self.part("exact", k, loads) if k else closed

    def _product(self, stacked: Array) -> Array:
        """The mixed matrix times σ above u."""
        k, space, start = self.k, self.space, self.sequence.size(self.k - 1)
        sigma, u = stacked[:start, ...], stacked[start:, ...]
        lower = space.d_transposed(self.mass(k + 1, space.d(u)))
        if not k:
            return lower
        below = space.of_degree(k - 1)
        upper = below.d_transposed(self.mass(k, u)) - self.mass(k - 1, sigma)
        return self._library.xp.concat([upper, lower + self.mass(k, below.d(sigma))], axis=0)

    def solve(self, loads: Array, given: Array | None = None) -> tuple[Array, Array]:
        """σ = δu and the u with Δu = f that has no harmonic part; f must have none either.

        Args:
            loads: M f.
            given: σ above u, on the unknowns that the boundary fixes, and zero elsewhere.
        """
        xp, start = self._library.xp, self.sequence.size(self.k - 1)
        loads = xp.concat([zeros(start, loads), loads], axis=0)
        loads = loads if given is None else loads - self._product(given)
        found = self.on_host(HodgeSystem.solve, loads)
        if self._library.differentiates:
            if self.sequence.betti(self.k):
                unsolvable = self.mass(self.k, self.harmonic(loads[start:, ...]))
                loads = loads - xp.concat([zeros(start, loads), unsolvable], axis=0)
            residual = loads - self._product(found)
            found = self._corrected(found, HodgeSystem.solve, lambda: residual)
        found = found if given is None else found + given
        sigma, u = found[:start, ...], found[start:, ...]
        if self.sequence.betti(self.k) and (self._library.differentiates or given is not None):
            u = u - self.harmonic(self.mass(self.k, u))
        return sigma, u

    def eigenpairs(self, count: int) -> tuple[Array, Array]:
        """The lowest eigenvalues `(count,)`, and orthonormal eigenforms `(size, count)`."""
        library, start = self._library, self.sequence.size(self.k - 1)
        xp, available = library.xp, len(self.sequence.free(self.k))
        if count > available:
            raise ValueError(
                f"Expected a count of at most {available}, the number of unknowns of degree "
                f"{self.k}, got {count}."
            )
        blank = library.cast(np.zeros((0, count)), self._like)
        rows = 1 + start + self.space.size
        found = self.on_host(lambda system, _: np.vstack(lowest_modes(system, count)), blank, rows)
        values, stacked, forms = found[:1, ...], found[1:, ...], found[1 + start :, ...]
        if not (library.differentiates and self._state):
            return values[0, ...], forms

        gap = math.sqrt(xp.finfo(values.dtype).eps)
        weighted = self.mass(self.k, forms)
        padded = xp.concat([zeros(start, weighted), weighted], axis=0)
        residual = self._product(stacked) - values * padded
        # Within a cluster, the forms turn no more than they must to stay orthonormal.
        is_near = xp.abs(values - values.T) <= gap * xp.maximum(values, values.T)
        overlaps = library.cast(is_near, values) * library.matmul(forms.T, weighted)
        turned = library.matmul(forms, overlaps) * -0.5
        moved = self._corrected(
            stacked, lambda system, loads: responses(system, count, gap, loads), lambda: -residual
        )
        slopes = xp.sum(stacked * residual, axis=0, keepdims=True)
        return (
            self._corrected(values, lambda _, same: same, lambda: slopes)[0, ...],
            self._corrected(moved[start:, ...], lambda _, same: same, lambda: turned),
        )


def known_complex(complex: SimplicialComplex) -> SimplicialComplex:
    """The complex in NumPy, as a solver needs it."""
    if is_traced(complex):
        raise ValueError(
            "Expected a complex that is not being traced, as its topology is worked out on the "
            "host. Leave the mesh outside `jit`, and pass in the points: mesh.with_points(points)."
        )
    return complex._map_tables(to_numpy)


def real_columns(values: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Values `(rows, *channels)` as real columns, and the way back for any number of rows."""
    library, channels = ops(values), tuple(values.shape[1:])
    xp, width = library.xp, math.prod(channels)
    columns = xp.reshape(library.floating(values), (values.shape[0], width))
    is_complex = xp.isdtype(columns.dtype, "complex floating")

    def restored(result: Array) -> Array:
        if is_complex:
            real, imaginary = xp.astype(result, columns.dtype)[:, :width], result[:, width:]
            result = real + xp.astype(imaginary, columns.dtype) * 1j
        return xp.reshape(result, (result.shape[0], *channels))

    parts = xp.concat([xp.real(columns), xp.imag(columns)], axis=1) if is_complex else columns
    return parts, restored
