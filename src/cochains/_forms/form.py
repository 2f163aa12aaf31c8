"""The base class of forms, and the lazy forms that its default rules build.

They share a file because each needs the other: a sum of forms is a form.
"""

import functools
import numbers
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, is_array, ops
from cochains._base.constants import (
    UndecidedError,
    aligned,
    as_constants,
    cast_like,
    is_exact,
    is_expression,
    move_axis,
)

from . import channels, elementary, exterior, operands
from .cells import Cells, contract, in_precision_of, oriented_volumes
from .operands import Function, NoExactIntegralError, total

Linear = Callable[[Array], Array]
"""Acts on the channels and components, counting axes from the end."""
Bilinear = Callable[[Array, Array], Array]
"""Acts on the components of two arrays whose other axes broadcast."""


class FormLike:
    """Anything that stands for a form, such as a backend's `NeuralForm`.

    Forms of one degree add and subtract. They are multiplied and divided by numbers, by arrays
    with one number per channel, by functions `(..., n) → (..., *channels)` and by 0-forms.
    Channels broadcast, but `@` multiplies them as matrices. Powers of a 0-form and NumPy's
    functions of it, such as `u**2` and `np.exp(u)`, are 0-forms again, on every backend.
    """

    # This makes `sympy_matrix * form` defer to `__rmul__`.
    _op_priority = 20.0

    def as_form(self) -> "Form":
        """The form itself, with the parameters that it has now."""
        raise NotImplementedError

    def evaluate(self, points: Any, *vectors: Any) -> Array:
        """ω_p(v₁, …, v_k) = Σ_I f_I(p) det(v_I), of shape `(..., *channels)`.

        Args:
            points: Shape `(..., n)`.
            *vectors: k arrays `(..., n)`, which broadcast against the points.
        """
        form = self.as_form()
        if len(vectors) != form.degree:
            raise ValueError(
                f"Expected the points and then {form.degree} vectors for a {form.degree}-form, got "
                f"{len(vectors)} vectors. Use `interior` to insert only some."
            )
        points = form._checked(points, "points")
        tangents = [form._checked(vector, "vectors") for vector in vectors]
        if any(map(is_exact, tangents)) and isinstance(points, np.ndarray):
            # Integer points must not round fractions, or refuse symbols, among the vectors.
            points = points.astype(object) if points.dtype.kind in "iu" else points
        points = form._prepared(points)
        xp, tangents = ops(points).xp, [cast_like(tangent, points) for tangent in tangents]
        frame = xp.stack(xp.broadcast_arrays(points, *tangents))
        components, blades = components_at(form, Cells(frame[0, ...])), frame[1:, ...]
        components, blades = aligned(components, exterior.minors(blades), frame.ndim - 2)
        return xp.sum(components * blades, axis=-1)

    def __add__(self, other: Any) -> "Form":
        return _plus(self.as_form(), other, 1)  # type: ignore[no-any-return]

    def __radd__(self, other: Any) -> "Form":
        return self.__add__(other)

    def __sub__(self, other: Any) -> "Form":
        return _plus(self.as_form(), other, -1)  # type: ignore[no-any-return]

    def __rsub__(self, other: Any) -> "Form":
        return (-self).__add__(other)

    def __neg__(self) -> "Form":
        return self * -1

    def __pos__(self) -> "Form":
        return self.as_form()

    def __mul__(self, factor: Any) -> "Form":
        if _is_matrix_product(factor, form := self.as_form()):
            return form.__matmul__(factor)
        return _times(form, factor)  # type: ignore[no-any-return]

    def __rmul__(self, factor: Any) -> "Form":
        form = self.as_form()
        return (
            form.__rmatmul__(factor) if _is_matrix_product(factor, form) else form.__mul__(factor)
        )

    def __matmul__(self, factor: Any) -> "Form":
        return matrix_wedge(form := self.as_form(), _matrix_beside(form, factor))

    def __rmatmul__(self, factor: Any) -> "Form":
        return matrix_wedge(_matrix_beside(form := self.as_form(), factor), form)

    def __truediv__(self, divisor: Any) -> "Form":
        return _times(self.as_form(), divisor, divides=True)  # type: ignore[no-any-return]

    def __rtruediv__(self, dividend: Any) -> "Form":
        return _times(_reciprocal(self.as_form()), dividend)  # type: ignore[no-any-return]

    def __pow__(self, exponent: Any) -> "Form":
        form = _function(self, "a power")
        if isinstance(exponent, FormLike):
            return (exponent * form._applied("log"))._applied("exp")
        if not (isinstance(exponent, numbers.Real) and exponent in range(-64, 65)):
            return form._power(exponent)
        if exponent < 0:
            return _reciprocal(form**-exponent)
        return functools.reduce(wedge_forms, [form] * int(float(exponent)) or [0 * form + 1])

    def __rpow__(self, base: Any) -> "Form":
        return self.as_form()._constant(as_constants(base, "the base")) ** self

    def __abs__(self) -> "Form":
        return _function(self, "abs")._applied("abs")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        name, is_left = elementary.standard_name(ufunc), inputs[0] is self
        if method != "__call__" or keywords:
            return NotImplemented
        if name in elementary.OPERATORS:
            operator = getattr(self, f"__{'' if is_left else 'r'}{elementary.OPERATORS[name]}__")
            return operator(inputs[is_left])
        if name in ("equal", "not_equal"):
            return (self.__eq__(inputs[is_left]) is True) == (name == "equal")
        return _function(self, name)._applied(name) if name in elementary.SLOPES else NotImplemented


class Form(FormLike):
    """A differential k-form ω = Σ_I f_I dx_I on Rⁿ, and the base class of every kind of form.

    A new kind overrides those of `on_cells`, `derivative`, `pullback` and `exact_integral` for
    which it knows better. The verbs check their arguments and call these.

    Args:
        function: Maps points `(..., n)` to components `(..., *channels, C(n, k))`, in
            lexicographic order of i₁ < … < i_k, in the array library of the points. A kind that
            overrides `on_cells` may pass None.
        degree: k.
        ambient_dim: n.
        jacobian: Maps points to ∂f_I/∂x_j, of shape `(..., *channels, C(n, k), n)`. Torch and JAX
            differentiate `function` without it; on NumPy, `d` needs it.

    >>> omega = cc.Form(lambda p: p[..., ::-1] ** 2, degree=1, ambient_dim=2)  # y² dx + x² dy
    >>> omega([3.0, 1.0])
    array([1., 9.])
    """

    _function: Any = None
    _jacobian: Function | None = None

    def __init__(
        self,
        function: Function | None,
        degree: int,
        ambient_dim: int,
        *,
        jacobian: Function | None = None,
    ) -> None:
        for given, is_needed in ((function, not self._reads_cells()), (jacobian, False)):
            if not callable(given) and (is_needed or given is not None):
                raise TypeError(f"Expected a function of points, got {type(given).__name__}.")
        self._function = function
        self._jacobian = jacobian
        self._degree, self._ambient_dim = operands.checked_degree(degree, ambient_dim)

    @property
    def degree(self) -> int:
        """k."""
        return self._degree

    @property
    def ambient_dim(self) -> int:
        """n."""
        return self._ambient_dim

    def as_form(self) -> "Form":
        return self

    def __call__(self, points: Any) -> Array:
        """The components `(..., *channels, C(n, k))` at points `(..., n)`."""
        return self.on_cells(Cells(self._prepared(points)))

    def __getitem__(self, index: Any) -> "Form":
        """Some of the channels, with an index or a slice for each channel axis."""
        index = index if isinstance(index, tuple) else (index,)
        return self._of_channels(functools.partial(channels.picked, index), len(index))

    # Indexing does not make it a sequence, as a lazy form does not know its channels.
    __iter__ = None

    def on_cells(self, cells: Cells) -> Array:
        """The components `(q, m, *channels, C(n, k))` at `cells.points`.

        Override it to read the simplex, the barycentric coordinates or the member of the batch.
        """
        return self._components(cells.points)

    def derivative(self) -> "Form":
        """dω. By default it comes from the `jacobian`, or from Torch or JAX."""
        return Derivative(self)

    def pullback(self, map: "Form") -> "Form":
        """φ*ω, for φ as a 0-form with n channels. By default it goes through φ's Jacobian."""
        return map._pull_back(self)

    def _unchunked(self, cells: Cells, nodes: Array, weights: Array) -> Array | None:
        """As `_integrate`, if the form has its own way to bound the memory for a whole mesh."""
        return None

    def exact_integral(self, cells: Cells) -> Array:
        """The integrals `(m, *channels)` over the simplices whose corners are `cells.points`.

        The points are as the user gave them, so perhaps integers or fractions.

        Raises:
            NoExactIntegralError: By default, unless the degree is 0.
        """
        if self._degree > 0:
            raise NoExactIntegralError("This form has no exact integral")
        cells = cells._floating()
        values = components_at(self, cells._with(cells.points))
        # Indexing would cost a copy of the gradient.
        return ops(values).xp.squeeze(values, axis=(0, values.ndim - 1))

    def _checked(self, values: Any, what: str) -> Array:
        array = as_array(values, what)
        if tuple(array.shape[-1:]) != (self._ambient_dim,):
            raise ValueError(
                f"Expected {what} of shape (..., {self._ambient_dim}), got {tuple(array.shape)}."
            )
        return array

    def _prepared(self, points: Any) -> Array:
        """A user's points, as `on_cells` takes them."""
        points = self._checked(points, "points")
        return ops(points).floating(points)

    def _components(self, points: Array) -> Array:
        return operands.checked_components(self._function(points), points, self._degree)

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        """Integrals by a rule, over the simplices with these floating corners."""
        corners = cells.points
        library, values = (
            ops(corners),
            components_at(self, cells._with(corners)._interpolated(nodes)),
        )
        means = library.combine(library.cast(weights, values), values)
        return contract(means, oriented_volumes(corners))

    def _width(self) -> int:
        """About how many numbers one evaluation holds, for sizing chunks."""
        return exterior.component_count(self._ambient_dim, self._degree)

    def _reads_cells(self) -> bool:
        """Whether the form may differ between simplices that have the same corners."""
        return type(self).on_cells is not Form.on_cells

    def _needs_sympy(self) -> bool:
        """Whether an exact integral would search for antiderivatives, simplex by simplex."""
        return False

    def _as_polynomial(self) -> Any:
        """The same form as a `PolynomialForm`, or None if it is not known to be one."""
        return None

    def _terms(self) -> list["Form"]:
        return [self]

    def _like(self) -> Array:
        """An array of the form's own that is not NumPy's, if one is known."""
        return None

    # The rules of algebra. These defaults are lazy; a form with a formula computes its result.

    def _meet(self, other: "Form") -> "tuple[Form, Form] | None":
        """This form and `other` as forms of one kind, if there is one that holds both."""
        return None

    def _plus(self, other: Any) -> "Form":
        return Sum([self, other])

    def _product(self, other: Any, rule: Bilinear, degree: int) -> "Form":
        return Product(self, other, rule, degree)

    def _mapped(self, rule: Linear, degree: int) -> "Form":
        return Mapped(self, rule, degree)

    def _scaled(self, factor: Any) -> "Form":
        return Scaled(self, operands.without_symbols(factor))

    def _constant(self, values: Array) -> "Form":
        """The 0-form on the same space whose channels are `values`."""
        return Form(operands.ones, 0, self._ambient_dim, jacobian=operands.zeros)._scaled(values)

    def _reciprocal(self) -> "Form":
        return Reciprocal(self)

    def _applied(self, name: str) -> "Form":
        """One of the `elementary` functions of this 0-form."""
        return Elementary(self, name)

    def _power(self, exponent: Any) -> "Form":
        """A power that is no whole number."""
        return Power(self, exponent)

    def _roots(self, assumptions: Sequence[Any]) -> "tuple[Form, Form, Form]":
        """A function with no zeros; √|f| up to a locally constant sign; and √|f|."""
        return self, Root(self), Root(self)

    def _of_channels(self, rule: Linear, axes: int) -> "Form":
        """A linear map of the channels, of which there must be so many axes."""
        return OfChannels(self, rule, axes)

    def _simplified(self) -> "Form":
        return self

    def _gradient(self) -> "Form":
        """The partial derivatives of the components, as a form with channels `(*channels, n)`."""
        return Partials(self)

    def _sum_of_second_partials(self) -> "Form | None":
        """Σ_j ∂²/∂x_j² of each component, if the form has a quicker way to it than δd + dδ."""
        return None

    def _is_differentiable(self, order: int) -> bool:
        """False if the derivatives of that order are known to have spikes, which no value shows."""
        return order < 2 or not operands.has_kinks(self._function)

    def _pull_back(self, form: "Form") -> "Form":
        """`form` along this map, when the form has no rule of its own."""
        return Pullback(self, form)

    def _has_formula(self) -> bool:
        return False

    def _is_exact(self) -> bool:
        """Whether it has a formula on the host, so that `==` decides."""
        return False

    def _channel_shape(self) -> tuple[int, ...]:
        """Known only if it has a formula."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}(degree={self._degree}, ambient_dim={self._ambient_dim})"


def as_form(form: Any) -> Form:
    """The form that `form` stands for."""
    if not isinstance(form, FormLike):
        remedy = (
            "Give an expression its coordinates with symbolic.function(expression, x, y)."
            if is_expression(form)
            else "Wrap a function as Form(function, degree, ambient_dim)."
        )
        raise TypeError(f"Expected a form, got {type(form).__name__}. {remedy}")
    return form.as_form()


def as_function(function: Any, ambient_dim: int, jacobian: Any = None) -> Form:
    """A form as it is, and a function `(..., n) → (..., *channels)` as a 0-form."""
    if isinstance(function, FormLike):
        return function.as_form()
    values = functools.partial(operands.as_component, function)
    return Form(values, 0, ambient_dim, jacobian=jacobian)


def components_at(form: Form, cells: Cells) -> Array:
    """The components in the precision of the points, whatever the form's function returns."""
    values, points = form.on_cells(cells), cells.points
    return in_precision_of(points, operands.checked_components(values, points, form.degree))


def derivative(form: Form) -> Form:
    """dω by the form's own rule, which is not asked where the result has no components."""
    if form.degree >= form.ambient_dim and not form._has_formula():
        return Zero(form, form.degree + 1)
    return form.derivative()


def of_one_kind(left: Form, right: Form) -> tuple[Form, Form] | None:
    if left.ambient_dim != right.ambient_dim:
        raise ValueError(
            f"Expected forms on one space, got R^{left.ambient_dim} and R^{right.ambient_dim}. "
            "Pull one back to the other's space."
        )
    pair = left._meet(right)
    if pair is not None:
        return pair
    pair = right._meet(left)
    return None if pair is None else (pair[1], pair[0])


def product(left: Form, right: Form, rule: Bilinear, degree: int, lazy: Any = None) -> Form:
    """`rule` applied to the components of two forms."""
    pair = of_one_kind(left, right)
    if pair is None:
        return (lazy or Product)(left, right, rule, degree)
    return pair[0]._product(pair[1], rule, degree)


def wedge_forms(left: Form, right: Form) -> Form:
    p, q, n = left.degree, right.degree, left.ambient_dim
    return product(left, right, functools.partial(operands.wedge_rule, p, q, n), p + q, Wedge)


def matrix_wedge(left: Form, right: Form) -> Form:
    """(α ∧ β)_ik = Σ_j α_ij ∧ β_jk."""
    if of_one_kind(left, right) is None:
        return MatrixWedge(left, right)
    layout = channels.MatrixLayout(left._channel_shape(), right._channel_shape())
    factors = left._mapped(layout.left, left.degree), right._mapped(layout.right, right.degree)
    return wedge_forms(*factors)._mapped(layout.summed, left.degree + right.degree)


def _matrix_beside(form: Form, factor: Any) -> Form:
    if not isinstance(factor, FormLike) and operands.is_constant(factor):
        return form._constant(as_constants(factor, "the matrix"))
    other = as_function(factor, form.ambient_dim)
    if form.degree and other.degree:
        raise TypeError('Expected a matrix or a 0-form beside `@`. Use wedge(product="matmul").')
    return other


def _is_matrix_product(factor: Any, form: Form) -> bool:
    """SymPy's matrices multiply a matrix of formulas as they multiply each other."""
    is_matrix = getattr(factor, "is_Matrix", False)
    return bool(is_matrix and form._has_formula() and len(form._channel_shape()) == 2)


def contraction(field: Form, form: Form) -> Form:
    """ι_X ω, for X given as the 1-form with the same components."""
    k, n = form.degree, form.ambient_dim
    return product(field, form, lambda v, f: exterior.interior_components(v, f, k, n), k - 1)


def _plus(form: Form, other: Any, sign: int) -> Any:
    if not isinstance(other, FormLike):
        if not (callable(other) or operands.is_constant(other)):
            return NotImplemented
        # Zero is a form of every degree, which lets the built-in `sum` start.
        if isinstance(other, (int, float)) and other == 0:
            return form
        other = _times(form._constant(np.array(1, object)), other)
    other = other.as_form()
    if form.degree != other.degree:
        raise ValueError(
            f"Expected forms of one degree in a sum, got degrees {form.degree} and {other.degree}."
        )
    other = other if sign == 1 else -other
    pair = of_one_kind(form, other)
    return Sum([form, other]) if pair is None else pair[0]._plus(pair[1])


def _times(form: Form, factor: Any, divides: bool = False) -> Any:
    if not isinstance(factor, FormLike) and operands.is_constant(factor):
        factor = factor if type(factor) in (int, float) else as_constants(factor, "the factor")
        return form._scaled(operands.inverted(factor) if divides else factor)
    if not (isinstance(factor, FormLike) or callable(factor)):
        return NotImplemented
    other = as_function(factor, form.ambient_dim)
    other = _reciprocal(other) if divides else other
    if form.degree and other.degree:
        raise TypeError(
            f"Expected a number, a function or a 0-form beside `*`, got forms of degrees "
            f"{form.degree} and {other.degree}. Their product is wedge(first, second)."
        )
    return wedge_forms(form, other)


def _reciprocal(form: Form) -> Form:
    if form.degree:
        raise TypeError(f"Expected a function or a 0-form to divide by, got a {form.degree}-form.")
    return form._reciprocal()


def _function(given: FormLike, what: str) -> Form:
    if (form := given.as_form()).degree:
        raise TypeError(f"Expected a 0-form for {what}, got a {form.degree}-form. Use `inner`.")
    return form


class Composite(Form):
    """A form that evaluates others when it is asked, so that all kinds mix."""

    def __init__(self, form: Form, degree: int | None = None) -> None:
        self.form, self._ambient_dim = form, form.ambient_dim
        self._degree = form.degree if degree is None else degree

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number) or (isinstance(other, Form) and other._has_formula()):
            raise UndecidedError(
                "Equality is undecided, as this form is known only by its values. Compare those "
                "at points, or write the form and its metric with `symbolic`."
            )
        return NotImplemented

    def __hash__(self) -> int:
        return id(self)

    def _operands(self) -> list[Form]:
        return [self.form]

    def _width(self) -> int:
        return sum([operand._width() for operand in self._operands()])

    def _reads_cells(self) -> bool:
        return True in [operand._reads_cells() for operand in self._operands()]

    def _needs_sympy(self) -> bool:
        return any(operand._needs_sympy() for operand in self._operands())

    def _is_differentiable(self, order: int) -> bool:
        return False not in [operand._is_differentiable(order) for operand in self._operands()]

    def _like(self) -> Array:
        return next((like for form in self._operands() if (like := form._like()) is not None), None)


class Sum(Composite):
    """Each term is integrated in its own way, so exact terms stay exact."""

    def __init__(self, terms: Sequence[Form]) -> None:
        self.terms = [part for term in terms for part in term._terms()]
        self._degree, self._ambient_dim = terms[0].degree, terms[0].ambient_dim

    def _operands(self) -> list[Form]:
        return self.terms

    _terms = _operands

    def on_cells(self, cells: Cells) -> Array:
        return total([components_at(term, cells) for term in self.terms], cells.points.ndim - 1, 1)

    def derivative(self) -> Form:
        return Sum([derivative(term) for term in self.terms])

    def pullback(self, map: Form) -> Form:
        # A network is run once for all terms, as none of them would stay exact along it.
        if not map._has_formula():
            return Pullback(map, self)
        return Sum([term.pullback(map) for term in self.terms])

    def exact_integral(self, cells: Cells) -> Array:
        return total([term.exact_integral(cells) for term in self.terms], 1, 0)

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        return total([term._integrate(cells, nodes, weights) for term in self.terms], 1, 0)

    def _scaled(self, factor: Any) -> Form:
        return Sum([term._scaled(factor) for term in self.terms])

    def _gradient(self) -> Form:
        return Sum([term._gradient() for term in self.terms])


class Scaled(Composite):
    """A form times a Python number, or times an array with one number per channel."""

    def __init__(self, form: Form, factor: Any) -> None:
        super().__init__(form)
        self.factor = factor

    def _scale(self, values: Array, leading: int, trailing: int) -> Array:
        if isinstance(self.factor, (int, float, Fraction)):
            return values * (self.factor if is_exact(values) else float(self.factor))
        shape = (*[1] * leading, *self.factor.shape, *[1] * trailing)
        factor = ops(values).xp.reshape(cast_like(self.factor, values), shape)
        values, factor = aligned(values, factor, leading, trailing)
        return values * factor

    def on_cells(self, cells: Cells) -> Array:
        return self._scale(components_at(self.form, cells), cells.points.ndim - 1, 1)

    def derivative(self) -> Form:
        return Scaled(derivative(self.form), self.factor)

    def pullback(self, map: Form) -> Form:
        return Scaled(self.form.pullback(map), self.factor)

    def exact_integral(self, cells: Cells) -> Array:
        return self._scale(self.form.exact_integral(cells), 1, 0)

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        return self._scale(self.form._integrate(cells, nodes, weights), 1, 0)

    def _gradient(self) -> Form:
        plain = isinstance(self.factor, (int, float, Fraction))
        return Scaled(self.form._gradient(), self.factor if plain else self.factor[..., None])


class Mapped(Composite):
    """A constant linear map of a form's components."""

    def __init__(self, form: Form, rule: Linear, degree: int) -> None:
        super().__init__(form, degree)
        self.rule = rule

    def on_cells(self, cells: Cells) -> Array:
        return self.rule(components_at(self.form, cells))

    def _on_each_partial(self, partials: Array) -> Array:
        return move_axis(self.rule(move_axis(partials, -2, 0)), 0, -2)

    def _gradient(self) -> Form:
        return self.form._gradient()._mapped(self._on_each_partial, self._degree)


class Product(Composite):
    """A constant bilinear map of the components of two forms."""

    def __init__(self, left: Form, right: Form, rule: Bilinear, degree: int) -> None:
        self.left, self.right, self.rule = left, right, rule
        self._degree, self._ambient_dim = degree, left.ambient_dim

    def _operands(self) -> list[Form]:
        return [self.left, self.right]

    def _width(self) -> int:
        return super()._width() + exterior.component_count(self._ambient_dim, self._degree)

    def on_cells(self, cells: Cells) -> Array:
        left, right = components_at(self.left, cells), components_at(self.right, cells)
        return self.rule(*aligned(left, right, cells.points.ndim - 1))

    def _gradient(self) -> Form:
        first = Product(self.left._gradient(), with_channel(self.right), self.rule, self._degree)
        second = Product(with_channel(self.left), self.right._gradient(), self.rule, self._degree)
        return Sum([first, second])


class Wedge(Product):
    """A product that `d` takes apart by the Leibniz rule."""

    def derivative(self) -> Form:
        first = wedge_forms(derivative(self.left), self.right)
        second = wedge_forms(self.left, derivative(self.right))
        return first - second if self.left.degree % 2 else first + second


class MatrixWedge(Product):
    """The layout is found on evaluation, when the channels are known."""

    def __init__(self, left: Form, right: Form) -> None:
        rule = functools.partial(operands.wedge_rule, left.degree, right.degree, left.ambient_dim)
        super().__init__(left, right, rule, left.degree + right.degree)

    def on_cells(self, cells: Cells) -> Array:
        left, right = components_at(self.left, cells), components_at(self.right, cells)
        leading = cells.points.ndim - 1
        layout = channels.MatrixLayout(*(tuple(side.shape[leading:-1]) for side in (left, right)))
        return layout.summed(self.rule(*aligned(layout.left(left), layout.right(right), leading)))

    def derivative(self) -> Form:
        first = matrix_wedge(derivative(self.left), self.right)
        second = matrix_wedge(self.left, derivative(self.right))
        return first - second if self.left.degree % 2 else first + second

    def _gradient(self) -> Form:
        return Partials(self)


class OfChannels(Mapped):
    """A linear map of the channels alone, which commutes with d and with integrals."""

    def __init__(self, form: Form, rule: Linear, axes: int) -> None:
        super().__init__(form, rule, form.degree)
        self.axes = axes

    def _on_values(self, values: Array, leading: int) -> Array:
        channels.require_axes(tuple(values.shape[leading:-1]), self.axes)
        return self.rule(values)

    def on_cells(self, cells: Cells) -> Array:
        return self._on_values(components_at(self.form, cells), cells.points.ndim - 1)

    def derivative(self) -> Form:
        return derivative(self.form)._of_channels(self.rule, self.axes)

    def exact_integral(self, cells: Cells) -> Array:
        return self._on_values(self.form.exact_integral(cells)[..., None], 1)[..., 0]


class Root(Composite):
    """√|f| for a 0-form f."""

    def on_cells(self, cells: Cells) -> Array:
        values = components_at(self.form, cells)
        return ops(values).xp.sqrt(ops(values).xp.abs(values))

    def _gradient(self) -> Form:
        return self.form._gradient() * with_channel(self / self.form) / 2


class Elementary(Composite):
    """One of the `elementary` functions of a 0-form."""

    def __init__(self, form: Form, name: str) -> None:
        super().__init__(form)
        self.name = name

    def on_cells(self, cells: Cells) -> Array:
        values = components_at(self.form, cells)
        return getattr(ops(values).xp, self.name)(ops(values).floating(values))

    def _slope(self) -> Form:
        return elementary.SLOPES[self.name](self.form)  # type: ignore[no-any-return]

    def derivative(self) -> Form:
        return derivative(self.form) * self._slope()

    def _gradient(self) -> Form:
        return self.form._gradient() * with_channel(self._slope())


class Power(Elementary):
    """A 0-form to a power that is no whole number."""

    def __init__(self, form: Form, exponent: Any) -> None:
        super().__init__(form, "pow")
        self.exponent = exponent if is_array(exponent) else float(exponent)

    def on_cells(self, cells: Cells) -> Array:
        return components_at(self.form, cells) ** self.exponent

    def _slope(self) -> Form:
        return self.form ** (self.exponent - 1) * self.exponent


class Reciprocal(Composite):
    """1/f for a 0-form f."""

    def on_cells(self, cells: Cells) -> Array:
        return 1 / components_at(self.form, cells)

    def derivative(self) -> Form:
        return -derivative(self.form) * self * self

    def _gradient(self) -> Form:
        return -self.form._gradient() * with_channel(self) * with_channel(self)


class Partials(Composite):
    """The partial derivatives of an array function, from its Jacobian or by forward mode."""

    def __init__(self, form: Form) -> None:
        if not form._is_differentiable(1):
            raise ValueError(
                "Expected a smooth network for a second derivative, got one with ReLU or the like. "
                "Its slopes jump from piece to piece, which derivatives at points would miss. Give "
                'it activation="tanh", or another smooth one.'
            )
        super().__init__(form)

    def _is_differentiable(self, order: int) -> bool:
        return self.form._is_differentiable(order + 1)

    def _width(self) -> int:
        return self._ambient_dim * self.form._width()

    def on_cells(self, cells: Cells) -> Array:
        points, form = cells.points, self.form
        if form._jacobian is not None:
            values = form._jacobian(points), points, form.on_cells(cells)
            return move_axis(operands.checked_jacobian(*values), -1, -2)
        library, origin = ops(points), operands.zeros(points)
        axes = library.table(np.eye, self._ambient_dim, like=points)
        slopes = [
            library.jvp(
                lambda shift: components_at(form, cells._displaced(shift)),
                origin,
                library.xp.broadcast_to(axes[axis, :], points.shape),
            )
            for axis in range(self._ambient_dim)
        ]
        return library.xp.stack(slopes, axis=-2)


class Derivative(Composite):
    """Σ_j dx_j ∧ ∂_j ω, for a form that is known only by its values."""

    def __init__(self, form: Form) -> None:
        super().__init__(form, form.degree + 1)
        self.partials = form._gradient()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The partial derivatives follow from the form, and may name its private methods.
        Derivative.__init__(self, state["form"])

    def _operands(self) -> list[Form]:
        return [self.partials]

    def _antisymmetrised(self, partials: Array) -> Array:
        return exterior.derivative_components(partials, self.form.degree, self._ambient_dim)

    def on_cells(self, cells: Cells) -> Array:
        return self._antisymmetrised(components_at(self.partials, cells))

    def derivative(self) -> Form:
        return Zero(self.form, self._degree + 1)

    def _gradient(self) -> Form:
        return Mapped(self.partials, self._antisymmetrised, self._degree)._gradient()


class Zero(Composite):
    """The zero form with the channels of another."""

    def _is_differentiable(self, order: int) -> bool:
        return True

    def _zeros(self, cells: Cells) -> Array:
        values = components_at(self.form, cells)
        return operands.zeros(ops(values).xp.sum(values, axis=-1))

    def on_cells(self, cells: Cells) -> Array:
        zeros, count = self._zeros(cells), exterior.component_count(self._ambient_dim, self._degree)
        return ops(zeros).xp.broadcast_to(zeros[..., None], (*zeros.shape, count)) * 1

    def derivative(self) -> Form:
        return Zero(self.form, self._degree + 1)

    def exact_integral(self, cells: Cells) -> Array:
        return self._zeros(cells.at(np.full((1, self._degree + 1), 1 / (self._degree + 1))))[0, ...]

    def _gradient(self) -> Form:
        n = self._ambient_dim
        return Zero(with_channel(self.form)._scaled(np.ones(n)), self._degree)


class Pullback(Composite):
    """φ*ω = Σ_I (f_I ∘ φ) dφ_{i₁} ∧ … ∧ dφ_{i_k}, along any differentiable map."""

    def __init__(self, map: Form, form: Form) -> None:
        self.map, self.form, self.partials = map, form, map._gradient()
        self._degree, self._ambient_dim = form.degree, map.ambient_dim

    def _operands(self) -> list[Form]:
        return [self.form, self.partials if self._degree else self.map]

    def _width(self) -> int:
        m, n, k = self._ambient_dim, self.form.ambient_dim, self._degree
        return super()._width() + exterior.component_count(m, k) * exterior.component_count(n, k)

    def on_cells(self, cells: Cells) -> Array:
        images = components_at(self.map, cells)[..., 0]
        operands.require_target(tuple(images.shape[cells.points.ndim - 1 :]), self.form.ambient_dim)
        components = components_at(self.form, cells._mapped_to(images))
        if self._degree == 0:
            return components
        jacobian = components_at(self.partials, cells)[..., 0]
        return exterior.pulled_components(components, jacobian, self._degree)

    def derivative(self) -> Form:
        return type(self)(self.map, derivative(self.form))


def with_channel(form: Form) -> Form:
    """The form with one more channel axis, the last, of length 1."""
    return form._mapped(lambda components: components[..., None, :], form.degree)
