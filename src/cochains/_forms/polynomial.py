"""Forms with polynomial components, whose coefficients are arrays on any backend."""

import itertools
import math
import numbers
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, ops, to_numpy
from cochains._base.checks import integer
from cochains._base.constants import (
    aligned,
    all_equal,
    as_constants,
    as_floats,
    cast_like,
    has_symbols,
    in_one_library,
    is_exact,
    is_expression,
)
from cochains._base.limits import MAX_EXACT_TO, refuse_above

from .cells import Cells, contract, curved_integrals, oriented_volumes
from .centres import Expansions, Sampling, described_if_far, readable
from .explicit import ExplicitForm
from .exterior import component_count, index_columns
from .form import Bilinear, Form, Linear, wedge_forms
from .monomials import (
    MAX_MONOMIALS,
    Exponents,
    Monomial,
    descents,
    divisor_positions,
    exact_integrals,
    lowered,
    total_degree,
)
from .operands import checked_degree, inverted, require_target, without_symbols


class PolynomialForm(ExplicitForm):
    """The k-form ω = Σ_t Σ_I c_{t,I} x^{α_t} dx_I on Rⁿ.

    Sums, wedges, `d`, contractions, Hodge stars and pullbacks along polynomial maps are
    polynomial forms again. `integrate` needs no rule: it gives fractions where the coefficients
    and the NumPy points are integers or fractions, and otherwise floats that are differentiable
    in both. `==` compares the coefficients of each monomial, with no tolerance.

    Args:
        exponents: The α_t, non-negative integers of shape `(terms, n)`.
        coefficients: Shape `(terms, *channels, C(n, k))`. NumPy coefficients serve points in any
            library.
        degree: k.

    Examples:
        >>> cc.PolynomialForm([[2, 0], [0, 1]], [[0, 1], [-1, 0]], 1)([3.0, 1.0])  # x² dy − y dx
        array([-1.,  9.])
    """

    def __init__(self, exponents: Any, coefficients: Any, degree: int) -> None:
        terms, values = _checked_exponents(exponents), as_constants(coefficients, "coefficients")
        degree, n = checked_degree(degree, len(terms[0]))
        count = component_count(n, degree)
        if values.ndim < 2 or (values.shape[0], values.shape[-1]) != (len(terms), count):
            raise ValueError(
                f"Expected coefficients of shape ({len(terms)}, *channels, {count}): a row for "
                f"each monomial, and C({n}, {degree}) components. Got {tuple(values.shape)}."
            )
        self._set(terms, values, degree)

    def _set(self, exponents: Exponents, coefficients: Array, degree: int) -> None:
        self._exponents, self._coefficients = exponents, coefficients
        self._degree, self._ambient_dim = degree, len(exponents[0])
        rounds = is_exact(coefficients) and not has_symbols(coefficients)
        self._rounded = as_floats(coefficients) if rounds else coefficients
        # Told now, because `torch.compile` cannot read the dtype of a NumPy array.
        self._real_on_host = (
            isinstance(coefficients, np.ndarray) and self._rounded.dtype.kind == "f"
        )
        is_known = isinstance(coefficients, np.ndarray) and not is_exact(self._rounded)
        self._description = (
            described_if_far(exponents, coefficients, self._rounded) if is_known else b""
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(state["_exponents"], state["_coefficients"], state["_degree"])

    @classmethod
    def _unchecked(cls, exponents: Exponents, coefficients: Array, degree: int) -> Self:
        form = object.__new__(cls)
        form._set(exponents, coefficients, degree)
        return form

    @classmethod
    def _collected(cls, terms: Sequence[Monomial], coefficients: Array, degree: int) -> Self:
        """The form with the coefficients of equal monomials added up."""
        exponents = tuple(dict.fromkeys(terms))
        if len(exponents) < len(terms):
            library = ops(coefficients)
            segments = library.index_table(_first_numbers, tuple(terms), like=coefficients)
            coefficients = library.segment_sum(coefficients, segments, len(exponents))
        return cls._unchecked(exponents, coefficients, degree)

    @staticmethod
    def monomials(ambient_dim: int, up_to: int) -> HostArray:
        """The exponents of all monomials of total degree at most `up_to`, lowest degree first."""
        n, top = integer(ambient_dim, "ambient_dim", 1), integer(up_to, "up_to")
        refuse_above(MAX_MONOMIALS, math.comb(n + top, n), "monomials", "Lower `up_to`.")
        return np.array(
            [
                np.bincount(np.array(axes, np.int64), minlength=n)
                for degree in range(top + 1)
                for axes in itertools.combinations_with_replacement(range(n), degree)
            ]
        )

    @property
    def exponents(self) -> HostArray:
        """Shape `(terms, n)`."""
        return np.array(self._exponents, np.int64)

    @property
    def coefficients(self) -> Array:
        """Shape `(terms, *channels, C(n, k))`."""
        return self._coefficients

    def _prepared(self, points: Any) -> Array:
        points = self._checked(points, "points")
        if is_exact(points) and isinstance(self._coefficients, np.ndarray):
            return as_constants(points, "points")
        return ops(points).floating(points)

    def _combine(self, monomials: Array) -> Array:
        """Σ_t c_t m_t, for `monomials` of shape `(..., terms)`."""
        library = ops(monomials)
        if self._real_on_host and not is_exact(monomials):
            return library.combine(monomials, library.cast(self._rounded, monomials))
        coefficients = cast_like(self._coefficients, monomials)
        return library.combine(library.cast(monomials, coefficients), coefficients)

    def _components(self, points: Array) -> Array:
        return self._summed(Sampling(points, are_corners=False))

    def _summed(self, sampling: Sampling, at_origin: Callable[[], Array] | None = None) -> Array:
        """The components' values or means: about the origin, or where that cancels, elsewhere."""
        points, exponents, description = sampling.points, self._exponents, self._description
        at_origin = at_origin or (lambda: self._combine(sampling.monomials(points, exponents)))
        has_numbers = self._real_on_host or not is_exact(self._rounded)
        if is_exact(points) or not has_numbers or not total_degree(exponents):
            return at_origin()
        is_on_host = self._real_on_host or self._like() is None
        if not is_on_host:
            if (host := readable(self._coefficients)) is None:
                return at_origin()
            description = described_if_far(exponents, host, host)
        values, is_moved = sampling.summed(self._expansions, description, at_origin)
        if is_on_host or not is_moved:
            return values
        # A zero that carries the derivative in the coefficients.
        zero = self._mapped(lambda own: own - ops(own).stop_gradient(own), self._degree)
        return values + zero._combine(sampling.monomials(points, exponents))

    def _expansions(self) -> Expansions:
        return Expansions(self._exponents, np.asarray(readable(self._coefficients)))

    def _width(self) -> int:
        n, top = self._ambient_dim, total_degree(self._exponents)
        return max(len(self._exponents), top) * n + math.prod(self._rounded.shape[1:])

    def _means(self, corners: Array) -> Array:
        """The mean components over floating simplices of any dimension."""
        return self._summed(Sampling(corners, are_corners=True))

    def _images(self, points: Array) -> Array:
        """Points under this polynomial map, keeping them exact where both are."""
        if isinstance(points, np.ndarray) and isinstance(self._rounded, np.ndarray):
            points = in_one_library(as_constants(points, "points"), self._coefficients)[0]
        return self._components(self._prepared(points))[..., 0]

    def pullback(self, map: Form) -> Form:
        """φ*ω, which is a polynomial form if φ is one."""
        if not isinstance(map, PolynomialForm):
            return super().pullback(map)
        require_target(map._channel_shape(), self._ambient_dim)
        library, k = ops(map.coefficients), self._degree
        differentials = map._gradient()._mapped(lambda partials: partials[..., 0], 1)
        axes = library.index_table(index_columns, self._ambient_dim, k, like=map.coefficients)
        # The factors dφ_I have a channel for each I, as f_I ∘ φ has.
        blade: Form = map._constant(library.xp.ones_like(map.coefficients[0, :1, 0]))
        for slot in range(k):
            blade = wedge_forms(blade, differentials._channels(axes[slot, :]))
        terms = wedge_forms(self._composed(map), blade)
        return terms._mapped(lambda values: ops(values).xp.sum(values, axis=-2), k)

    def exact_integral(self, cells: Cells) -> Array:
        """The integrals by formula: fractions where all is exact, and otherwise floats."""
        if cells._is_curved:
            rule = cells._exactness(total_degree(self._exponents))
            return curved_integrals(self.on_cells, cells, rule)
        corners = cells.points
        if isinstance(corners, np.ndarray) and isinstance(self._rounded, np.ndarray):
            corners, coefficients = in_one_library(
                as_constants(corners, "points"), self._coefficients
            )
            if is_exact(corners):
                return exact_integrals(corners, self._exponents, coefficients)
        corners = ops(corners).floating(corners)
        return contract(self._means(corners), oriented_volumes(corners))

    def _scaled(self, factor: Any) -> Form:
        if is_exact(self._coefficients) or type(factor) not in (int, float, Fraction):
            return super()._scaled(factor)
        return self._mapped(lambda values: values * float(factor), self._degree)

    def _channel_shape(self) -> tuple[int, ...]:
        return tuple(self._rounded.shape[1:-1])

    def _as_polynomial(self) -> Self:
        return self

    def _like(self) -> Array:
        return None if isinstance(self._coefficients, np.ndarray) else self._coefficients

    def _is_exact(self) -> bool:
        is_constant = total_degree(self._exponents) == 0
        return is_exact(self._coefficients) or (is_constant and self._like() is None)

    def _reciprocal(self) -> Form:
        if total_degree(self._exponents) or len(self._exponents) > 1:
            return super()._reciprocal()
        return self._mapped(inverted, 0)

    def _roots(self, assumptions: Sequence[Any]) -> tuple[Form, Form, Form]:
        if total_degree(self._exponents) or self._like() is not None:
            return super()._roots(assumptions)
        root = as_constants([_square_root(abs(self._coefficients.sum()))], "the root")
        density = constant_form(root, 0, self._ambient_dim)
        return self, density, density

    def _meet(self, other: Form) -> tuple[Self, "PolynomialForm"] | None:
        return (self, other) if isinstance(other, PolynomialForm) else None

    def _constant(self, values: Array) -> "PolynomialForm":
        return constant_form(without_symbols(values)[..., None], 0, self._ambient_dim)

    def _mapped(self, rule: Linear, degree: int) -> Self:
        return self._unchecked(self._exponents, rule(self._coefficients), degree)

    def _plus(self, other: Self) -> Self:
        parts = aligned(*in_one_library(self._coefficients, other._coefficients), 1)
        xp = ops(parts[0]).xp
        shape = xp.broadcast_arrays(parts[0][:1, ...], parts[1][:1, ...])[0].shape[1:]
        stacked = xp.concat([xp.broadcast_to(part, (part.shape[0], *shape)) for part in parts])
        return self._collected(self._exponents + other._exponents, stacked, self._degree)

    def _product(self, other: Self, rule: Bilinear, degree: int) -> Self:
        count = len(self._exponents) * len(other._exponents)
        refuse_above(MAX_MONOMIALS, count, "terms in a product", "Use polynomials of lower degree.")
        left, right = aligned(*in_one_library(self._coefficients, other._coefficients), 1)
        values = rule(left[:, None, ...], right[None, ...])
        terms = [
            tuple([a + b for a, b in zip(first, second, strict=True)])
            for first in self._exponents
            for second in other._exponents
        ]
        flat = ops(values).xp.reshape(values, (count, *values.shape[2:]))
        return self._collected(terms, flat, degree)

    def _gradient(self) -> Self:
        coefficients, n = self._coefficients, self._ambient_dim
        library, terms = ops(coefficients), _lowered_terms(self._exponents)
        sources = library.index_table(_slope_sources, self._exponents, like=coefficients)
        weights = library.table(_slope_weights, self._exponents, like=coefficients)
        shape = (len(terms), *[1] * (coefficients.ndim - 2), n, 1)
        partials = library.take(coefficients, sources)[..., None, :]
        return self._collected(terms, partials * library.xp.reshape(weights, shape), self._degree)

    def _composed(self, map: Self) -> Self:
        """The components along a polynomial map, as a 0-form with channels `(*channels, C)`."""
        inner, outer = in_one_library(map._coefficients, self._coefficients)
        library = ops(inner)
        map = self._unchecked(map._exponents, inner, 0)
        origin = ((0,) * map._ambient_dim,)
        layers = [self._unchecked(origin, library.xp.ones_like(inner[:1, :1, :]), 0)]
        for degree in range(1, total_degree(self._exponents) + 1):
            steps = library.index_table(descents, self._exponents, degree, like=inner)
            lower, factor = layers[-1]._channels(steps[2, 0, :]), map._channels(steps[0, 0, :])
            layers.append(lower._product(factor, operator.mul, 0))
        # Row i of `spread` is the coefficient of the i-th divisor, which is mostly zero.
        positions = library.index_table(divisor_positions, self._exponents, like=inner)
        sizes = [layer._coefficients.shape[1] for layer in layers]
        spread = library.segment_sum(outer, positions, sum(sizes))
        terms: list[Monomial] = []
        parts, start = [], 0
        for layer, size in zip(layers, sizes, strict=True):
            weights = layer._coefficients[..., 0]
            block = spread[start : start + size, ...]
            dtype = library.xp.result_type(weights.dtype, block.dtype)
            parts.append(library.combine(*[library.xp.astype(a, dtype) for a in (weights, block)]))
            terms += layer._exponents
            start += size
        return self._collected(terms, library.xp.concat(parts)[..., None], 0)

    def _channels(self, index: Array) -> Self:
        """Some channels of a form with one channel axis."""
        library = ops(self._coefficients)
        return self._mapped(lambda values: library.take(values, index, axis=1), self._degree)

    def _on_host(self) -> Self:
        return self._mapped(to_numpy, self._degree)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number):
            if self._degree and other:
                return False
            gap: Any = self._on_host() - other if self._degree == 0 else self._on_host()
        elif isinstance(other, PolynomialForm):
            kinds = {(f.degree, f.ambient_dim, f._channel_shape()) for f in (self, other)}
            if len(kinds) > 1:
                return False
            gap = self._on_host() - other._on_host()
        else:
            return NotImplemented
        # A form as the user gave it may list one monomial twice.
        values = self._collected(gap._exponents, gap._coefficients, self._degree)._coefficients
        return all_equal(values, np.zeros(values.shape, np.int64))

    def __hash__(self) -> int:
        return hash((self._degree, self._ambient_dim))

    def __repr__(self) -> str:
        return (
            f"PolynomialForm(degree={self._degree}, ambient_dim={self._ambient_dim}, "
            f"terms={len(self._exponents)}, channels={self._channel_shape()})"
        )


def constant_form(components: Array, degree: int, ambient_dim: int) -> PolynomialForm:
    return PolynomialForm._unchecked(((0,) * ambient_dim,), components[None, ...], degree)


def _square_root(size: Any) -> Any:
    """Exact for SymPy's numbers and for squares of fractions."""
    if is_expression(size):
        return size ** Fraction(1, 2)
    if isinstance(size, numbers.Rational):
        root = Fraction(math.isqrt(size.numerator), math.isqrt(size.denominator))
        if root * root == size:
            return root
    return math.sqrt(size)


def _first_numbers(terms: Exponents) -> HostArray:
    """Equal monomials get one number, in order of first appearance."""
    seen: dict[Monomial, int] = {}
    return np.array([seen.setdefault(term, len(seen)) for term in terms], np.int64)


def _derivatives(exponents: Exponents) -> list[tuple[int, int]]:
    """The pairs (term, axis) whose partial derivative is not zero; at least one pair."""
    pairs = [(t, axis) for t, term in enumerate(exponents) for axis, a in enumerate(term) if a]
    return pairs or [(0, 0)]


def _lowered_terms(exponents: Exponents) -> list[Monomial]:
    return [
        lowered(exponents[t], axis) if exponents[t][axis] else exponents[t]
        for t, axis in _derivatives(exponents)
    ]


def _slope_sources(exponents: Exponents) -> HostArray:
    return np.array([t for t, _ in _derivatives(exponents)], np.int64)


def _slope_weights(exponents: Exponents) -> HostArray:
    """α_j e_j for each pair (α, j)."""
    terms, axes = np.array(_derivatives(exponents)).T
    table = np.array(exponents, np.int64)
    return np.asarray(table[terms] * np.eye(table.shape[1], dtype=np.int64)[axes])


def _checked_exponents(exponents: Any) -> Exponents:
    # Nested tuples are read without NumPy, so that `torch.compile` can follow.
    rows = exponents if isinstance(exponents, tuple) else None
    if rows is None:
        rows = to_numpy(as_array(exponents, "exponents")).tolist()
    nested = isinstance(rows, (tuple, list)) and all(isinstance(row, (tuple, list)) for row in rows)
    if not nested or len({len(row) for row in rows}) != 1:
        raise ValueError(
            "Expected exponents of shape (terms, n), with at least one term, such as "
            f"[[2, 0], [0, 1]] for x² and y. Got {exponents!r}."
        )
    terms = tuple([tuple([integer(power, "each exponent") for power in row]) for row in rows])
    refuse_above(MAX_EXACT_TO, total_degree(terms), "a polynomial's degree", "Use `Form`.")
    return terms
