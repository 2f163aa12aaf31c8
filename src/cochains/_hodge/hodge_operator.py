"""The Hodge Laplacian on any array library: solved on the host, differentiated by adjoints.

A solution x of K x = b has the derivative K⁻¹ d(b − K x), with x held fixed. So each result is
the host's answer plus a zero that carries that derivative, and the host's factors serve again.

The operator is algebra alone. It is given its inner products, and knows no quadrature.
"""

import copy
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.compiling import uncompiled
from cochains._complex.host import is_traced, known
from cochains._elements.spaces import zeros
from cochains._geometry.volumes import thinnest_simplex

from .equation import Equation
from .grams import Gram, is_complex, is_constant, settled
from .sequence import Sequence, kept
from .solvers import UnsolvedError
from .spectrum import nearest_modes, responses
from .system import HodgeSystem, Strategy

Method = Callable[[Equation, HostArray], HostArray]
# A shift exactly at an eigenvalue would make the matrix singular, so it is moved by this share.
_NUDGE = 1.2345e-5


class Added(NamedTuple):
    """A term that joins Δ: a mass, or Robin's condition."""

    gram: Gram
    least: Array
    """The least real part of its coefficient."""


def added_term(gram: Gram, coefficients: list[Array], name: str) -> Added:
    """The term with this matrix, whose `settled` coefficient takes these values."""
    if any(own is not None and not np.isfinite(own).all() for own in map(known, coefficients)):
        raise ValueError(f"Expected a finite `{name}`, got NaN or infinity.")
    library = ops(coefficients[0])
    least = library.xp.stack([library.xp.min(library.xp.real(own)) for own in coefficients])
    return Added(gram, settled(library.stop_gradient(library.xp.min(least))))


class _Variant(NamedTuple):
    """Which of the equations that share an operator's inner products."""

    part: str | None
    near: float | None = 0.0
    """The shift, or None for one below the whole spectrum."""


class _Host:
    """Builds the equations for given values of the varying arrays, and keeps the last.

    It outlives a trace, so it knows each array only by its place among the `constants`, where the
    varying ones are None.
    """

    def __init__(
        self,
        sequence: Sequence,
        strategy: Strategy,
        arrays: list[Array],
        grams: dict[int, Gram],
        added: list[Added],
        points: Array | None,
    ) -> None:
        places = {id(array): place for place, array in enumerate(arrays)}
        every = [*grams.items(), *(("added", term.gram) for term in added)]
        self._recipes = [(j, g.assemble, [places[id(a)] for a in g.arrays]) for j, g in every]
        self._least = [places[id(term.least)] for term in added]
        self._points = None if points is None else places[id(points)]
        self._constants = [array if isinstance(array, np.ndarray) else None for array in arrays]
        self._sequence, self._strategy = sequence, strategy
        self.is_complex = any(gram.is_complex for _, gram in every)
        self._last: tuple[list[HostArray], list[HostArray], dict[Any, Any]] | None = None

    @uncompiled
    def run(
        self, variant: _Variant, method: Method, values: HostArray, *state: HostArray
    ) -> HostArray:
        if not np.isfinite(values).all():
            raise ValueError(
                "Expected finite values, got NaN or infinity in row "
                f"{np.isfinite(values).all(axis=1).argmin()}. Replace it."
            )
        equation = self.equation(variant, *state)
        try:
            return method(equation, values.astype(np.float64))
        except (UnsolvedError, np.linalg.LinAlgError) as error:
            cause = ""
            if (points := equation.system.points) is not None:
                simplex, ratio = thinnest_simplex(self._sequence.space.complex, points)
                cause = (
                    f" The thinnest simplex is {simplex}, whose height is {ratio:.0e} of its size. "
                    "Improve the mesh there, or even out its sizes and weights."
                )
            raise ValueError(f"{str(error).rstrip('.')}.{cause}") from error

    def equation(self, variant: _Variant, *state: HostArray) -> Equation:
        last = self._last
        if last is None or not all(map(np.array_equal, last[0], state)):
            given = [array.astype(np.result_type(array, float)) for array in state]
            rest = iter(given)
            self._last = last = given, [next(rest) if c is None else c for c in self._constants], {}
        _, arrays, store = last
        system, added = kept(store, "system", lambda: self._assembled(arrays))
        least = min((float(arrays[place]) for place in self._least), default=0.0)
        shift = 1.01 * min(least, 0) if variant.near is None else variant.near * (1 - _NUDGE)
        flags = {"is_complex": self.is_complex, "is_definite": least >= 0 and not self.is_complex}
        if shift and (variant.part, shift) not in store:
            # A sweep through the spectrum must not pile up factors.
            for key in [key for key in store if key != "system" and key[1]]:
                del store[key]
        build = functools.partial(Equation, system, added, variant.part, shift, **flags)
        return kept(store, (variant.part, shift), build)

    def _assembled(self, arrays: list[HostArray]) -> tuple[HodgeSystem, csr_array | None]:
        recipes, sequence = self._recipes, self._sequence

        @functools.cache
        def matrix(key: Any) -> csr_array:
            terms = [make(*(arrays[p] for p in own)) for j, make, own in recipes if j == key]
            return sum(terms[1:], terms[0]) if terms else csr_array((sequence.size(key),) * 2)

        added = matrix("added") if self._least else csr_array((0, 0))
        added.eliminate_zeros()
        points = None if self._points is None else arrays[self._points]
        return HodgeSystem(sequence, matrix, points, self._strategy), added if added.nnz else None


class HodgeOperator:
    """Δ + C on one sequence. Forms and loads are real columns, in any one library.

    If the operator `is_complex`, the real parts of the columns stand left of the imaginary parts.

    Args:
        sequence: On a complex with its tables in NumPy.
        grams: The inner products of degree k − 1, k and k + 1, as far as they will be used.
        added: The terms of C.
        part: `"coexact"` keeps δd alone of Δ, and `"exact"` dδ.
        points: The `settled` points, if there are any.
        strategy: How to solve.
    """

    def __init__(
        self,
        sequence: Sequence,
        grams: dict[int, Gram],
        added: list[Added] | None = None,
        *,
        part: str | None = None,
        points: Array | None = None,
        strategy: Strategy = Strategy(),  # noqa: B008
    ) -> None:
        self.sequence, self.space, self.k = sequence, sequence.space, sequence.k
        self._grams, self._added, self._variant = grams, added or [], _Variant(part)
        every = [array for gram in grams.values() for array in gram.arrays]
        every += [array for term in self._added for array in (term.least, *term.gram.arrays)]
        arrays = list(
            {id(array): array for array in (*every, points) if array is not None}.values()
        )
        self._state = [array for array in arrays if not isinstance(array, np.ndarray)]
        self._host = _Host(sequence, strategy, arrays, grams, self._added, points)
        self.is_complex, self.has_added_terms = self._host.is_complex, bool(added)

    def equation(self) -> Equation | None:
        """The host's matrices, unless something that they depend on is being traced."""
        state = list(map(known, self._state))
        is_known = all(array is not None for array in state)
        return self._host.equation(self._variant, *state) if is_known else None  # type: ignore[arg-type]

    def on_host(self, method: Method, values: Array, rows: int | None = None) -> Array:
        """`method` of the equation and these values, with no gradient."""
        shape = (values.shape[0] if rows is None else rows, values.shape[1])
        run = functools.partial(self._host.run, self._variant, method)
        return ops(values).on_host(run, shape, values, *self._state)

    def _varies(self, values: Array) -> bool:
        return bool(self._state) or not is_constant(values)

    def _corrected(self, answer: Array, method: Method, residual: Array) -> Array:
        """`answer`, with the derivative of the symmetric `method` of a residual that is zero."""
        run = functools.partial(self._host.run, self._variant, method)
        return answer + ops(answer).correction(run, residual, *self._state)

    def mass(self, j: int, forms: Array) -> Array:
        """M x in degree j."""
        if not forms.shape[0]:
            return forms
        if self._varies(forms) or self._grams[j].is_complex:
            return _times(self._grams[j], forms)
        return self.on_host(lambda equation, x: equation.system.mass(j) @ x, forms)

    def mass_of_channels(self, j: int, values: Array) -> Array:
        """The same for real or complex values with any channels."""
        columns, restored = real_columns(values)
        return restored(self.mass(j, columns))

    def part(self, kind: str, j: int, loads: Array) -> Array:
        """The `"exact"` or `"closed"` part of a form with these loads, or `"inverse_mass"`."""
        return self._projected(lambda own, x: getattr(own.system, kind)(j, x), j, loads)

    def _projected(self, method: Method, j: int, loads: Array) -> Array:
        """An orthogonal projection on a space that depends on no metric."""
        found = self.on_host(method, loads)
        if not self._varies(loads):
            return found
        return self._corrected(found, method, loads - self.mass(j, found) if self._state else loads)

    @functools.cached_property
    def may_be_singular(self) -> bool:
        """Whether there is a kernel, or a traced mass may leave one."""
        if (equation := self.equation()) is not None:
            return equation.rest is not None
        is_whole = self._variant.part is None and self.sequence.is_complex
        return bool(self.sequence.betti(self.k)) or not is_whole

    def kernel(self, loads: Array) -> Array:
        """The part in the kernel of the k-form with these loads: for Δ, its harmonic part."""
        if not self.may_be_singular:
            return zeros(loads.shape[0], loads)
        if not self._varies(loads):
            return self.on_host(Equation.kernel, loads)
        around = self._projected(Equation.around_kernel, self.k, loads)
        if self._variant.part == "coexact" or not self.k:
            return around
        return around - self._projected(Equation.beside_kernel, self.k, loads)

    def product(self, stacked: Array) -> Array:
        """The equation's matrix times σ above u."""
        k, space, part = self.k, self.space, self._variant.part
        start = self.sequence.size(k - 1)
        sigma, u = stacked[:start, ...], stacked[start:, ...]
        terms = [_times(term.gram, u) for term in self._added]
        if part != "exact" and k + 1 in self._grams:
            terms.append(space.d_transposed(self.mass(k + 1, space.d(u))))
        upper = zeros(start, u)
        if part != "coexact" and k:
            below = self.sequence.of_degree(k - 1)
            upper = below.d_transposed(self.mass(k, u)) - self.mass(k - 1, sigma)
            terms.append(self.mass(k, below.d(sigma)))
        return ops(u).xp.concat([upper, sum(terms[1:], terms[0]) if terms else u * 0], axis=0)

    def solve(self, loads: Array, given: Array | None = None) -> tuple[Array, Array]:
        """σ = δu and the solution u. Neither u nor the source keeps a part in the kernel.

        Args:
            loads: Those of σ's equation, above M f.
            given: σ above u, on the unknowns that the boundary fixes, and zero elsewhere.
        """
        xp, start = ops(loads).xp, self.sequence.size(self.k - 1)
        method = _solved_conjugate if self.is_complex else Equation.solve
        loads = loads if given is None else loads - self.product(given)
        found = self.on_host(method, self._conjugate(loads))
        if varies := self._varies(loads):
            if self._state and self.may_be_singular:
                unsolvable = self.mass(self.k, self.kernel(loads[start:, ...]))
                loads = loads - xp.concat([zeros(start, loads), unsolvable], axis=0)
            residual = loads - self.product(found) if self._state else loads
            found = self._corrected(found, method, self._conjugate(residual))
        found = found if given is None else found + given
        sigma, u = found[:start, ...], found[start:, ...]
        if ((varies and self._state) or given is not None) and self.may_be_singular:
            u = u - self.kernel(self.mass(self.k, u))
        return sigma, u

    def _conjugate(self, columns: Array) -> Array:
        """After conjugation, a complex symmetric matrix is a real symmetric map: its adjoint."""
        if not self.is_complex:
            return columns
        half = columns.shape[1] // 2
        return ops(columns).xp.concat([columns[:, :half], -columns[:, half:]], axis=1)

    def kernel_share(self, loads: Array, given: Array | None, halves: bool) -> Array:
        """`(1, 1)`: the largest share of a source that lies in the kernel, with no gradient.

        For a function with Neumann's condition, this is |∫ f| / ∫ |f|. The columns are real and
        imaginary parts if they come in `halves`.
        """
        k, start = self.k, self.sequence.size(self.k - 1)

        def share(equation: Equation, values: HostArray) -> HostArray:
            sigma, f = np.split(values, [start])
            inflow = np.zeros_like(f)
            if sigma.any():
                inflow = equation.system.mass(k) @ (equation.sequence.d(k - 1) @ sigma)
            part = equation.kernel(f - inflow)
            sums = np.sum(
                [(f - inflow) * part, (np.abs(f) + np.abs(inflow)) * np.abs(part)], axis=1
            )
            square, bound = sums.reshape(2, 1 + halves, -1).sum(axis=1)
            return np.full(
                values[:1].shape, np.max(square / np.where(bound > 0, bound, 1), initial=0)
            )

        sigma = zeros(start, loads) if given is None else given[:start, ...]
        stacked = ops(loads).xp.concat([sigma, loads[start:, ...]], axis=0)
        return self.on_host(share, stacked, 1)[:, :1]

    def eigenpairs(
        self, count: int, like: Array, part: str | None = None, near: float | None = None
    ) -> tuple[Array, Array, Array]:
        """Eigenvalues `(count,)`, and σ and the orthonormal u as columns, in the library of `like`.

        Args:
            count: How many.
            like: A real floating array.
            part: `"exact"`, `"coexact"` or `"harmonic"` ones alone.
            near: The place in the spectrum; its bottom by default.
        """
        variant = _Variant(None, 0.0) if part == "harmonic" else _Variant(part, near)
        values, stacked = self._with(variant)._eigenpairs(count, like, part)
        start = self.sequence.size(self.k - 1)
        return values[0, ...], stacked[:start, ...], stacked[start:, ...]

    def _with(self, variant: _Variant) -> Self:
        other = copy.copy(self)
        other._variant = variant
        vars(other).pop("may_be_singular", None)
        return other

    def _eigenpairs(self, count: int, like: Array, part: str | None) -> tuple[Array, Array]:
        library, start = ops(like), self.sequence.size(self.k - 1)
        xp, blank = library.xp, library.cast(np.zeros((0, count)), like)
        rows = 1 + start + self.space.size
        found = self.on_host(lambda own, _: np.vstack(nearest_modes(own, count, part)), blank, rows)
        values, stacked, forms = found[:1, ...], found[1:, ...], found[1 + start :, ...]
        if not self._state:
            return values, stacked

        def response(equation: Equation, loads: HostArray) -> HostArray:
            return responses(equation, nearest_modes(equation, count, part).values, gap, loads)

        gap = math.sqrt(xp.finfo(values.dtype).eps)
        weighted = self.mass(self.k, forms)
        padded = xp.concat([zeros(start, weighted), weighted], axis=0)
        residual = self.product(stacked) - values * padded
        # Within a cluster, the forms turn no more than they must to stay orthonormal.
        is_near = xp.abs(values - values.T) <= gap * xp.maximum(xp.abs(values), xp.abs(values.T))
        overlaps = library.cast(is_near, values) * library.matmul(forms.T, weighted)
        turned = library.matmul(stacked, overlaps) * -0.5
        moved = self._corrected(stacked, response, -residual)
        slopes = xp.sum(stacked * residual, axis=0, keepdims=True)
        return self._corrected(values, _same, slopes), self._corrected(moved, _same, turned)


def _same(_: Equation, values: HostArray) -> HostArray:
    return values


def _solved_conjugate(equation: Equation, columns: HostArray) -> HostArray:
    real, imaginary = np.hsplit(columns, 2)
    found = equation.solve(real - 1j * imaginary)
    return np.hstack([found.real, found.imag])


def _times(gram: Gram, columns: Array) -> Array:
    if not gram.is_complex:
        return gram.times(columns)
    xp, product = ops(columns).xp, gram.times(_joined(columns))
    return xp.concat([xp.real(product), xp.imag(product)], axis=1)


def _joined(columns: Array) -> Array:
    """The complex columns whose real parts stand left of their imaginary parts."""
    xp, half = ops(columns).xp, columns.shape[1] // 2
    columns = xp.astype(columns, xp.result_type(columns.dtype, xp.complex64))
    return columns[:, :half] + columns[:, half:] * 1j


def known_complex(complex: Any) -> Any:
    """A complex of either kind in NumPy, as a solver needs it."""
    if is_traced(complex):
        raise ValueError(
            "Expected a complex that is not being traced, as its topology is worked out on the "
            "host. Leave the mesh outside `jit`, and pass in the points: mesh.with_points(points)."
        )
    return complex._map_tables(to_numpy)


def real_columns(values: Array, *, halves: bool = False) -> tuple[Array, Callable[[Array], Array]]:
    """Values `(rows, *channels)` as real columns, and the way back for any number of rows.

    Imaginary parts follow the real ones, if there are any or if `halves` asks for them.
    """
    library, channels = ops(values), tuple(values.shape[1:])
    xp = library.xp
    columns = xp.reshape(library.floating(values), (values.shape[0], math.prod(channels)))
    if is_complex(columns):
        columns, halves = xp.concat([xp.real(columns), xp.imag(columns)], axis=1), True
    elif halves:
        columns = xp.concat([columns, xp.zeros_like(columns)], axis=1)

    def restored(result: Array) -> Array:
        return xp.reshape(_joined(result) if halves else result, (result.shape[0], *channels))

    return columns, restored
