"""Symbolic forms."""

import functools
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import sympy as sp

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer
from cochains._base.constants import aligned, is_exact
from cochains._forms.cells import Cells
from cochains._forms.centres import Sampling
from cochains._forms.explicit import ExplicitForm
from cochains._forms.exterior import component_count, pulled_components
from cochains._forms.form import Bilinear, Form, Linear, contraction, derivative
from cochains._forms.operands import checked_degree, require_target
from cochains._forms.polynomial import PolynomialForm, constant_form

from ._compile import Program
from ._derivatives import carried_out, partials
from ._expressions import (
    Formula,
    Formulas,
    checked_coordinates,
    each,
    expressions,
    is_polynomial,
    refuse_namesakes,
    substituted,
    symbols_in,
    with_real_symbols,
)
from ._integrals import over_simplices
from ._normal_form import tidied
from ._primitives import primitive_components
from ._printing import as_field, as_latex, as_text
from ._roots import roots_of
from ._zero import Witness, find_witness

Substitution = Formula | Mapping[sp.Basic, Formula] | Iterable[tuple[sp.Basic, Formula]]


class SymbolicForm(ExplicitForm):
    """The k-form ω = Σ_I f_I dx_I, whose components f_I are SymPy expressions.

    Write one from `differentials`, as in `x**2 * dy - y * dx`. It prints as text and as LaTeX,
    and it can be called on the points of any array library. Symbols other than the coordinates are
    constants. `==` is True by a proof and False by a point where the sides differ; if neither is
    found within a minute, it raises an `UndecidedError`.

    Args:
        components: Expressions of shape `(*channels, C(n, k))`, in lexicographic order.
        degree: k.
        coordinates: The n symbols of Rⁿ, in order. They stand for real numbers.

    Examples:
        >>> import sympy as sp
        >>> from cochains import symbolic
        >>> x, y = sp.symbols("x y")
        >>> cc.d(symbolic.SymbolicForm([-y, x**2], 1, [x, y]))
        (2*x + 1)*dx∧dy
    """

    def __init__(self, components: Formulas, degree: int, coordinates: Sequence[sp.Symbol]) -> None:
        self._coordinates, self._array = checked_coordinates(coordinates), expressions(components)
        self._degree, self._ambient_dim = checked_degree(degree, len(self._coordinates))
        refuse_namesakes(self._array, self._coordinates)
        count = component_count(self._ambient_dim, self._degree)
        if self._array.shape[-1:] != (count,):
            raise ValueError(
                f"Expected components of shape (*channels, {count}), as C({self._ambient_dim}, "
                f"{self._degree}) = {count}, got {self._array.shape}."
            )

    @classmethod
    def _unchecked(cls, array: Any, degree: int, coordinates: tuple[sp.Symbol, ...]) -> Self:
        form = object.__new__(cls)
        form._array, form._coordinates = expressions(array), coordinates
        form._degree, form._ambient_dim = degree, len(coordinates)
        return form

    @classmethod
    def _from_form(cls, form: Form, coordinates: tuple[sp.Symbol, ...]) -> "SymbolicForm | None":
        """A polynomial form with NumPy coefficients, written in these coordinates."""
        if isinstance(form, SymbolicForm):
            return form
        if not (isinstance(form, PolynomialForm) and isinstance(form.coefficients, np.ndarray)):
            return None
        if taken := symbols_in(form.coefficients) & set(coordinates):
            raise ValueError(
                f"Expected constants in a matrix or as coefficients, got the coordinates {taken}. "
                "Write a map as a list of expressions, and a form from `differentials`."
            )
        return cls._unchecked(form(np.array(coordinates, object)), form.degree, coordinates)

    def _with(self, array: Any, degree: int | None = None) -> Self:
        return self._unchecked(array, self._degree if degree is None else degree, self._coordinates)

    @property
    def coordinates(self) -> tuple[sp.Symbol, ...]:
        """The symbols of Rⁿ, in order."""
        return self._coordinates

    @property
    def components(self) -> HostArray:
        """The expressions f_I, of shape `(*channels, C(n, k))`."""
        return self._array.copy()

    def simplify(self) -> Self:
        """The same form with `sympy.simplify` applied to each component."""
        return self._with(each(sp.simplify, self._array))

    def subs(self, *substitutions: Substitution) -> Self:
        """Give values to constants or undefined functions, with the arguments of SymPy's `subs`."""
        substitutions = tuple(list(s) if isinstance(s, Iterator) else s for s in substitutions)
        if any(x.subs(*substitutions) != x for x in self._coordinates):
            raise ValueError(
                f"Expected values for constants, got one for a coordinate of {self._coordinates}. "
                "To change coordinates use pullback; to evaluate, call the form on a point."
            )
        array = each(lambda f: carried_out(f.subs(*substitutions), self._coordinates), self._array)
        refuse_namesakes(array, self._coordinates)
        return self._with(array)

    def diff(self, parameter: sp.Symbol, order: int = 1) -> Self:
        """The derivative of every component in a constant, such as the time, or in a coordinate."""
        refuse_namesakes(array := self._array, checked_coordinates([parameter]))
        for _ in range(integer(order, "order")):
            array = partials(array, parameter, self._coordinates)
        return self._tidied(array, self._degree)

    def conjugate(self) -> Self:
        """The complex conjugate. The coordinates are real, and a constant is if it was made so."""
        conjugated = functools.partial(with_real_symbols, sp.conjugate, self._coordinates)
        return self._with(each(conjugated, self._array))

    def is_closed(self) -> bool:
        """Whether dω = 0, decided as for `==`. A jump has a Dirac delta as its derivative."""
        return bool(derivative(self) == sp.S.Zero)

    def primitive(self, centre: Formulas | None = None) -> "SymbolicForm":
        """A form η with dη = ω, for a closed form of degree k ≥ 1.

        For a polynomial it is the Poincaré homotopy η = ι_x ∫₀¹ t^(k−1) ω(tx) dt about the centre.
        Other forms are integrated along one coordinate line after another, and the result holds
        on the centre's side of any wall on which ω is singular.

        Args:
            centre: The point where the homotopy starts; the origin by default.

        Raises:
            ValueError: If the homotopy meets a singularity, as for the angle form, or if SymPy
                finds no formula that is continuous wherever ω is.
        """
        k, x = self._degree, np.array(self._coordinates, object)
        centre = self._checked(expressions(0 * x if centre is None else centre), "a centre")
        if k == 0:
            raise ValueError(f"Expected a form of degree at least 1, got the function {self}.")
        if not self.is_closed():
            raise ValueError(f"Expected a closed form, got one whose d is {derivative(self)}.")
        if (polynomial := self._with(self._at(x + centre))._polynomial) is None:
            start = dict(zip(self._coordinates, centre, strict=True))
            found = self._with(primitive_components(self._array, k, start), k - 1)
            if derivative(found) != self:
                raise ValueError(f"SymPy's primitive {found} could not be shown to be right.")
            return found
        shape = (-1, *[1] * (polynomial.coefficients.ndim - 1))
        divisors = expressions(polynomial.exponents.sum(axis=1) + k).reshape(shape)
        result = contraction(self._with(x, 1), polynomial._mapped(lambda c: c / divisors, k))
        assert isinstance(result, SymbolicForm)
        return result._tidied(result._at(x - centre), k - 1)

    @functools.cached_property
    def _polynomial(self) -> PolynomialForm | None:
        terms = {(0,) * self._ambient_dim: np.zeros(self._array.shape, object)}
        for index, entry in np.ndenumerate(self._array):
            if not entry.is_polynomial(*self._coordinates):
                return None
            for monomial, value in sp.Poly(entry, *self._coordinates).as_dict().items():
                terms.setdefault(monomial, np.zeros(self._array.shape, object))[index] = value
        return PolynomialForm._unchecked(tuple(terms), np.stack(list(terms.values())), self._degree)

    @functools.cached_property
    def _unrounded(self) -> PolynomialForm | None:
        """The polynomial for floating points. Multiplying out (x − 1000.1)⁴ must not round."""
        floats = {f: sp.Rational(f) for entry in self._array.flat for f in entry.atoms(sp.Float)}
        exact = self._with(each(lambda f: f.xreplace(floats), self._array)) if floats else self
        return exact._polynomial

    @functools.cached_property
    def _multiplied_out(self) -> PolynomialForm | None:
        """The polynomial, if it is written with sums of monomials, which may cancel in floats."""
        sums = [own for entry in self._array.flat for own in entry.atoms(sp.Add)]
        terms = [term for own in sums for term in own.args if not term.has(sp.Add)]
        degrees = (sum(term.as_powers_dict()[x] for x in self._coordinates) for term in terms)
        if self._constants() or all(degree in (0, 1) for degree in degrees):
            return None
        return self._unrounded

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_program"}

    @functools.cached_property
    def _program(self) -> Program:
        return Program(self._array, self._coordinates)

    @functools.cached_property
    def _size(self) -> int:
        # Cached, because `torch.compile` cannot look at an array of expressions.
        return int(self._array.size)

    def _as_polynomial(self) -> PolynomialForm | None:
        is_affine = self._polynomial is None or self._polynomial.exponents.sum(axis=1).max() < 2
        return self._polynomial if is_affine else self._unrounded

    def _channel_shape(self) -> tuple[int, ...]:
        return tuple(self._array.shape[:-1])

    def _width(self) -> int:
        return self._size

    def _prepared(self, points: Any) -> Array:
        points = self._checked(points, "points")
        if isinstance(points, np.ndarray) and (is_exact(points) or self._constants()):
            return expressions(points)
        return ops(points).floating(points)

    def _constants(self) -> set[sp.Symbol]:
        return symbols_in(self._array) - set(self._coordinates)

    def _components(self, points: Array) -> Array:
        if not is_exact(points):
            if (own := self._multiplied_out) is None:
                return self._program(points)
            return own._summed(Sampling(points, are_corners=False), lambda: self._program(points))
        values = np.empty((*points.shape[:-1], *self._array.shape), object)
        for index in np.ndindex(points.shape[:-1]):
            values[index] = self._at(points[index])
        return values

    def _at(self, point: Iterable[sp.Expr]) -> HostArray:
        """The components with expressions in place of the coordinates."""
        place = dict(zip(self._coordinates, map(sp.sympify, point), strict=True))
        return each(functools.partial(substituted, place), self._array)

    def _needs_sympy(self) -> bool:
        return self._polynomial is None

    def exact_integral(self, cells: Cells) -> Array:
        """The integrals: of polynomials by formula, and of other forms by `sympy.integrate`."""
        if self._polynomial is not None:
            is_rounded = ops(cells._points).is_floating(cells._points) and not self._constants()
            values = (self._unrounded if is_rounded else self._polynomial).exact_integral(cells)  # type: ignore[union-attr]
            return expressions(values) if is_exact(values) else values
        points = cells.points
        if self._degree == 0 and ops(points).is_floating(points) and not self._constants():
            return super().exact_integral(cells)
        return over_simplices(self._at, points)

    def pullback(self, map: Form) -> Form:
        """φ*ω, which is symbolic if φ is symbolic or polynomial."""
        m = map.ambient_dim
        source = self._coordinates if m == self._ambient_dim else sp.symbols(f"u1:{m + 1}")
        inner = self._from_form(map, source)
        if inner is not None:
            return inner._pull_back(self)
        if self._polynomial is None or map._as_polynomial() is None:
            return super().pullback(map)
        return self._polynomial.pullback(map)

    def _pull_back(self, form: Form) -> Form:
        require_target(self._channel_shape(), form.ambient_dim)
        outer = self._from_form(form, tuple(sp.Dummy() for _ in range(form.ambient_dim)))
        if outer is None:
            is_polynomial = form._as_polynomial() is not None and self._polynomial is not None
            return form.pullback(self._polynomial) if is_polynomial else super()._pull_back(form)  # type: ignore[arg-type]
        if taken := outer._constants() & set(self._coordinates):
            raise ValueError(
                f"Expected other names for the map's coordinates, as {taken} are constants of the "
                "form. Rename them in the map, or pass coordinates=[...] with a matrix."
            )
        jacobian = self._gradient()._array[..., 0]
        components = pulled_components(outer._at(self._array[:, 0]), jacobian, form.degree)
        return self._tidied(components, form.degree)

    def _meet(self, other: Form) -> tuple[ExplicitForm, ExplicitForm] | None:
        if not other._has_formula():
            return None
        twin = self._from_form(other, self._coordinates)
        if twin is None:
            return None if self._polynomial is None else self._polynomial._meet(other)
        if twin._coordinates != self._coordinates:
            raise ValueError(
                f"Expected forms in the same coordinates, got {self._coordinates} and "
                f"{twin._coordinates}. Write both from one call of differentials, or use pullback."
            )
        return self, twin

    def _constant(self, values: Array) -> ExplicitForm:
        if isinstance(values, np.ndarray):
            return type(self)(values[..., None], 0, self._coordinates)
        return constant_form(values[..., None], 0, self._ambient_dim)

    def _reciprocal(self) -> Self:
        return self._with(1 / self._array)

    def _applied(self, name: str) -> Self:
        others = {"abs": sp.Abs, "expm1": lambda f: sp.exp(f) - 1, "log1p": lambda f: sp.log(1 + f)}
        return self._with(each(others.get(name) or getattr(sp, name), self._array))

    def _power(self, exponent: Any) -> Self:
        return self._with(each(lambda f: f**exponent, self._array))

    def _is_exact(self) -> bool:
        return True

    def _simplified(self) -> Self:
        entries = np.array(tidied(list(self._array.flat)), object)
        return self._with(entries.reshape(self._array.shape))

    def _roots(self, assumptions: Sequence[Any]) -> tuple[Self, Self, Self]:
        whole, root, size = (self._with([f]) for f in roots_of(self._array[0], assumptions))
        return whole, root, size

    def _as_field(self, latex: bool) -> str:
        return as_field(self._array, self._coordinates, latex)

    def _plus(self, other: Self) -> Self:
        left, right = aligned(self._array, other._array, 0)
        return self._tidied(left + right, self._degree)

    def _product(self, other: Self, rule: Bilinear, degree: int) -> Self:
        return self._tidied(rule(*aligned(self._array, other._array, 0)), degree)

    def _mapped(self, rule: Linear, degree: int) -> Self:
        return self._tidied(rule(self._array), degree)

    def _tidied(self, array: Any, degree: int) -> Self:
        """Sums of polynomials are expanded, so that terms which cancel are gone."""

        def tidy(entry: sp.Expr) -> sp.Expr:
            if not (entry.is_Add and is_polynomial(entry)):
                return entry
            would_round = entry.has(sp.Float) and any(p.base.is_Add for p in entry.atoms(sp.Pow))
            return entry if would_round else entry.expand()

        return self._with(each(tidy, expressions(array)), degree)

    def _gradient(self) -> Self:
        slopes = [partials(self._array, x, self._coordinates) for x in self._coordinates]
        return self._with(np.stack(slopes, axis=-2))

    def _witness(self, seconds: float | None = None) -> Witness | None:
        return find_witness(self._array, self._coordinates, seconds)

    def _described(self, witness: Witness) -> str:
        """For a report on two forms whose difference this is."""
        *channel, component = witness.entry
        alone = np.zeros(self._array.shape[-1], object)
        alone[component] = witness.value.evalf(6)
        place = ", ".join(f"{x} = {value}" for x, value in witness.point.items())
        entry = f" in entry {channel}" if channel else ""
        return f"The difference has the term {self._with(alone)}{entry}{place and f' at {place}'}."

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number | sp.Expr | sp.MatrixBase | np.ndarray | list):
            values = expressions(other)
            if values.shape not in ((), self._channel_shape()):
                return False
            if self._degree and find_witness(values, self._coordinates):
                return False
            gaps = self._array if self._degree else self._array - values[..., None]
            return find_witness(gaps, self._coordinates) is None
        if isinstance(other, PolynomialForm):
            if other.ambient_dim != self._ambient_dim:
                return False
            other = self._from_form(other._on_host(), self._coordinates)
        if not isinstance(other, SymbolicForm):
            return NotImplemented
        return self._signature() == other._signature() and (
            find_witness(self._array - other._array, self._coordinates) is None
        )

    def _signature(self) -> tuple[object, ...]:
        return self._degree, self._coordinates, self._array.shape

    def __hash__(self) -> int:
        return hash((self._degree, self._ambient_dim))

    def __repr__(self) -> str:
        return as_text(self._array, self._degree, self._coordinates)

    def _latex(self, printer: Any = None) -> str:
        return as_latex(self._array, self._degree, self._coordinates)

    def _repr_latex_(self) -> str:
        return f"${self._latex()}$"
