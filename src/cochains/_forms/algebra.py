"""Sums and products of forms: of one kind where the operands allow it, and lazy otherwise."""

import functools
import numbers
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, ops
from cochains._base.constants import as_constants, has_symbols, is_exact, is_expression

from .composite import Bilinear, ExplicitForm, Product, Reciprocal, Scaled, Sum
from .exterior import interior_components, wedge_components
from .form import Form, FormLike


class Wedge(Product):
    """A product that `d` can take apart by the Leibniz rule."""


def _of_one_kind(left: Form, right: Form) -> tuple[ExplicitForm, ExplicitForm] | None:
    if left.ambient_dim != right.ambient_dim:
        raise ValueError(
            f"Expected forms on one space, got R^{left.ambient_dim} and R^{right.ambient_dim}. "
            "Pull one back to the other's space."
        )
    if not (isinstance(left, ExplicitForm) and isinstance(right, ExplicitForm)):
        return None
    pair = left._meet(right)
    if pair is not None:
        return pair
    pair = right._meet(left)
    return None if pair is None else (pair[1], pair[0])


def product(
    left: Form, right: Form, rule: Bilinear, degree: int, lazy: type[Product] = Product
) -> Form:
    """`rule` applied to the components of two forms."""
    pair = _of_one_kind(left, right)
    if pair is None:
        return lazy(left, right, rule, degree)
    return pair[0]._product(pair[1], rule, degree)


def wedge_forms(left: Form, right: Form) -> Form:
    p, q, n = left.degree, right.degree, left.ambient_dim
    return product(left, right, lambda a, b: wedge_components(a, p, b, q, n), p + q, Wedge)


def contraction(field: Form, form: Form) -> Form:
    """ι_X ω, for X given as the 1-form with the same components."""
    k, n = form.degree, form.ambient_dim
    return product(field, form, lambda v, values: interior_components(v, values, k, n), k - 1)


def plus(form: Form, other: Any, sign: int = 1) -> Any:
    """`form + sign · other`, or NotImplemented."""
    if not isinstance(other, FormLike):
        if not (callable(other) or _is_constant(other)):
            return NotImplemented
        # Zero is a form of every degree, which lets the built-in `sum` start.
        if isinstance(other, (int, float)) and other == 0:
            return form
        other = times(_one(form), other)
    other = other.as_form()
    if form.degree != other.degree:
        raise ValueError(
            f"Expected forms of one degree in a sum, got degrees {form.degree} and {other.degree}."
        )
    other = other if sign == 1 else -other
    pair = _of_one_kind(form, other)
    return Sum([form, other]) if pair is None else pair[0]._plus(pair[1])


def times(form: Form, factor: Any) -> Any:
    """`form · factor`, or NotImplemented."""
    if _is_constant(factor):
        return _scaled(form, factor, _unchanged)
    if not (isinstance(factor, FormLike) or callable(factor)):
        return NotImplemented
    other = as_function(factor, form.ambient_dim)
    if form.degree and other.degree:
        raise TypeError(
            f"Expected a number, a function or a 0-form beside `*`, got forms of degrees "
            f"{form.degree} and {other.degree}. Their product is wedge(first, second)."
        )
    return wedge_forms(form, other)


def over(form: Form, divisor: Any) -> Any:
    """`form / divisor`, or NotImplemented."""
    if _is_constant(divisor):
        return _scaled(form, divisor, _inverted)
    if not (isinstance(divisor, FormLike) or callable(divisor)):
        return NotImplemented
    return wedge_forms(form, reciprocal(as_function(divisor, form.ambient_dim)))


def reciprocal(form: Form) -> Form:
    if form.degree:
        raise TypeError(f"Expected a function or a 0-form to divide by, got a {form.degree}-form.")
    known = form._reciprocal() if isinstance(form, ExplicitForm) else None
    return Reciprocal(form) if known is None else known


def as_function(function: Any, ambient_dim: int, jacobian: Any = None) -> Form:
    """A form as it is, and a function `(..., n) → (..., *channels)` as a 0-form."""
    if isinstance(function, FormLike):
        return function.as_form()
    values = functools.partial(_as_component, function)
    return Form(values, 0, ambient_dim, jacobian=jacobian)


def _as_component(function: Callable[[Array], Array], points: Array) -> Array:
    values, leading = as_array(function(points), "the function's values"), points.shape[:-1]
    if tuple(values.shape[: len(leading)]) != tuple(leading):
        raise ValueError(
            f"Expected the function to map points (..., {points.shape[-1]}) to values "
            f"(..., *channels); it mapped {tuple(points.shape)} to {tuple(values.shape)}. "
            "Index the coordinates as p[..., 0]."
        )
    return values[..., None]


def _is_constant(value: Any) -> bool:
    if isinstance(value, (int, float, numbers.Number, list, tuple)):
        return True
    return not isinstance(value, FormLike) and (is_expression(value) or hasattr(value, "dtype"))


def _one(form: Form) -> Form:
    if isinstance(form, ExplicitForm):
        return form._constant(np.array(1, object))
    return Form(
        lambda points: ops(points).xp.ones_like(points[..., :1]),
        0,
        form.ambient_dim,
        jacobian=lambda points: ops(points).xp.zeros_like(points),
    )


def _scaled(form: Form, factor: Any, prepare: Callable[[Any], Any]) -> Form:
    if isinstance(form, Sum):
        return Sum([_scaled(term, factor, prepare) for term in form.terms])
    if type(factor) in (int, float):
        if not isinstance(form, ExplicitForm):
            return Scaled(form, prepare(factor))
        if form._holds_floats():
            return form._mapped(lambda values: values * prepare(factor), form.degree)
    values = prepare(as_constants(factor, "the factor"))
    if isinstance(form, ExplicitForm):
        multiple = wedge_forms(form._constant(values), form)
        if isinstance(multiple, ExplicitForm):
            return multiple
    require_no_symbols(values)
    return Scaled(form, values)


def require_no_symbols(values: Array) -> None:
    """Refuse expressions where nothing says which of their symbols are the coordinates."""
    if has_symbols(values):
        raise TypeError(
            f"Expected numbers, got {values.tolist()}, and this form names no coordinates. Name "
            "them, as in symbolic.function(expression, x, y)."
        )


def _unchanged(factor: Any) -> Any:
    return factor


def _inverted(divisor: Any) -> Any:
    if not is_exact(divisor):
        return 1 / divisor
    if any(entry == 0 for entry in divisor.flat):
        raise ZeroDivisionError("A form was divided by zero.")
    return np.asarray(Fraction(1) / divisor, object)
