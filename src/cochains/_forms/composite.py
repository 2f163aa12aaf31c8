"""Forms that are built from others and evaluated lazily, so that all kinds mix."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, ops
from cochains._base.constants import aligned, cast_like, in_one_library, move_axis

from .form import Form, in_precision_of

Linear = Callable[[Array], Array]
"""Acts on the channels and components, counting axes from the end."""
Bilinear = Callable[[Array, Array], Array]
"""Acts on the components of two arrays whose other axes broadcast."""


class ExplicitForm(Form):
    """A form known by its formula, so that operations give another of its kind."""

    def _holds_floats(self) -> bool:
        """Whether the formula's constants are floating arrays, with no exactness to keep."""
        return False

    def _channel_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _as_polynomial(self) -> Any:
        """The same form as a `PolynomialForm`, or None if it is not one."""
        raise NotImplementedError

    def _gradient(self) -> Self:
        raise NotImplementedError

    def _meet(self, other: Form) -> "tuple[ExplicitForm, ExplicitForm] | None":
        """This form and `other` as forms of one kind, if there is one that holds both."""
        raise NotImplementedError

    def _plus(self, other: Self) -> Self:
        raise NotImplementedError

    def _product(self, other: Self, rule: Bilinear, degree: int) -> Self:
        raise NotImplementedError

    def _mapped(self, rule: Linear, degree: int) -> Self:
        raise NotImplementedError

    def _constant(self, values: Array) -> "ExplicitForm":
        """The 0-form on the same space whose channels are `values`."""
        raise NotImplementedError

    def _reciprocal(self) -> Form | None:
        """1/f for a 0-form f, if it is of this kind."""
        return None


def components_at(form: Form, points: Array) -> Array:
    """The components in the precision of the points, whatever the form's function returns."""
    return in_precision_of(points, form._components(points))


class Sum(Form):
    """Each term is integrated in its own way, so exact terms stay exact."""

    def __init__(self, terms: Sequence[Form]) -> None:
        self.terms: list[Form] = []
        for term in terms:
            self.terms += term.terms if isinstance(term, Sum) else [term]
        self._degree, self._ambient_dim = terms[0].degree, terms[0].ambient_dim

    def _width(self) -> int:
        return max([term._width() for term in self.terms])

    def _components(self, points: Array) -> Array:
        return total([components_at(term, points) for term in self.terms], points.ndim - 1, 1)

    def _integrate(self, points: Array, rows: Array, nodes: Array, weights: Array) -> Array:
        return total([term._integrate(points, rows, nodes, weights) for term in self.terms], 1, 0)

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        return total([term._integrate_exactly(points, rows) for term in self.terms], 1, 0)

    def _gradient(self) -> Form:
        return Sum([gradient(term) for term in self.terms])


def total(arrays: Sequence[Array], leading: int, trailing: int) -> Array:
    """The sum of arrays whose channels broadcast, laid out as for `aligned`."""
    result = arrays[0]
    for array in arrays[1:]:
        left, right = aligned(*in_one_library(result, array), leading, trailing)
        result = left + right
    return result


class Scaled(Form):
    """A form times a Python number, or times an array with one number per channel."""

    def __init__(self, form: Form, factor: Any) -> None:
        self.form, self.factor = form, factor
        self._degree, self._ambient_dim = form.degree, form.ambient_dim

    def _scale(self, values: Array, leading: int, trailing: int) -> Array:
        if isinstance(self.factor, (int, float)):
            return values * self.factor
        shape = (*[1] * leading, *self.factor.shape, *[1] * trailing)
        factor = ops(values).xp.reshape(cast_like(self.factor, values), shape)
        values, factor = aligned(values, factor, leading, trailing)
        return values * factor

    def _width(self) -> int:
        return self.form._width()

    def _components(self, points: Array) -> Array:
        return self._scale(components_at(self.form, points), points.ndim - 1, 1)

    def _integrate(self, points: Array, rows: Array, nodes: Array, weights: Array) -> Array:
        return self._scale(self.form._integrate(points, rows, nodes, weights), 1, 0)

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        return self._scale(self.form._integrate_exactly(points, rows), 1, 0)

    def _gradient(self) -> Form:
        plain = isinstance(self.factor, (int, float))
        return Scaled(gradient(self.form), self.factor if plain else self.factor[..., None])


class Mapped(Form):
    """A constant linear map of a form's components."""

    def __init__(self, form: Form, rule: Linear, degree: int) -> None:
        self.form, self.rule = form, rule
        self._degree, self._ambient_dim = degree, form.ambient_dim

    def _width(self) -> int:
        return self.form._width()

    def _components(self, points: Array) -> Array:
        return self.rule(components_at(self.form, points))

    def _on_each_partial(self, partials: Array) -> Array:
        return move_axis(self.rule(move_axis(partials, -2, 0)), 0, -2)

    def _gradient(self) -> Form:
        return mapped(gradient(self.form), self._on_each_partial, self._degree)


class Product(Form):
    """A constant bilinear map of the components of two forms."""

    def __init__(self, left: Form, right: Form, rule: Bilinear, degree: int) -> None:
        self.left, self.right, self.rule = left, right, rule
        self._degree, self._ambient_dim = degree, left.ambient_dim

    def _width(self) -> int:
        return self.left._width() + self.right._width() + super()._width()

    def _components(self, points: Array) -> Array:
        left, right = components_at(self.left, points), components_at(self.right, points)
        return self.rule(*aligned(left, right, points.ndim - 1))

    def _gradient(self) -> Form:
        first = Product(gradient(self.left), _with_channel(self.right), self.rule, self._degree)
        second = Product(_with_channel(self.left), gradient(self.right), self.rule, self._degree)
        return Sum([first, second])


class Reciprocal(Form):
    """1/f for a 0-form f."""

    def __init__(self, form: Form) -> None:
        self.form, self._degree, self._ambient_dim = form, 0, form.ambient_dim

    def _components(self, points: Array) -> Array:
        return 1 / components_at(self.form, points)

    def _gradient(self) -> Form:
        reciprocal = _with_channel(self)
        return -gradient(self.form) * reciprocal * reciprocal


class Partials(Form):
    """The partial derivatives of an array function, from its Jacobian or by forward mode."""

    def __init__(self, form: Form) -> None:
        self.form, self._degree, self._ambient_dim = form, form.degree, form.ambient_dim

    def _width(self) -> int:
        return self._ambient_dim * self.form._width()

    def _components(self, points: Array) -> Array:
        xp, n = ops(points).xp, self._ambient_dim
        if self.form._jacobian is not None:
            return move_axis(self._checked_jacobian(self.form._jacobian(points), points), -1, -2)
        axes = ops(points).table(_identity, n, like=points)
        slopes = [
            ops(points).jvp(self._values, points, xp.broadcast_to(axes[axis, :], points.shape))
            for axis in range(n)
        ]
        return xp.stack(slopes, axis=-2)

    def _values(self, points: Array) -> Array:
        return components_at(self.form, points)

    def _checked_jacobian(self, values: Any, points: Array) -> Array:
        jacobian = as_array(values, "the Jacobian")
        common_ops(points, jacobian, "the points and the Jacobian")
        expected = (*self.form._components(points).shape, self._ambient_dim)
        if tuple(jacobian.shape) == expected:
            return jacobian
        # The one component of a function or of a top form needs no axis of its own.
        if expected[-2] == 1 and tuple(jacobian.shape) == (*expected[:-2], expected[-1]):
            return jacobian[..., None, :]
        raise ValueError(
            f"Expected the Jacobian to have shape {expected}: that of the values, then one entry "
            f"for each coordinate. Got {tuple(jacobian.shape)}."
        )


def _identity(n: int) -> Array:
    return np.eye(n)


def gradient(form: Form) -> Form:
    """The partial derivatives of the components, as a form with channels `(*channels, n)`."""
    known = form._gradient()
    return Partials(form) if known is None else known


def mapped(form: Form, rule: Linear, degree: int) -> Form:
    """`rule` applied to the components."""
    if isinstance(form, ExplicitForm):
        return form._mapped(rule, degree)
    return Mapped(form, rule, degree)


def _with_channel(form: Form) -> Form:
    return mapped(form, lambda components: components[..., None, :], form.degree)
