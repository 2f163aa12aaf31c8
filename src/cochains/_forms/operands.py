"""Checking the numbers, arrays and functions from which users make forms."""

import functools
import math
import numbers
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, ops
from cochains._base.checks import integer
from cochains._base.constants import aligned, has_symbols, in_one_library, is_exact, is_expression

from .exterior import component_count, wedge_components

Function = Callable[[Array], Array]
_KINKED = ("relu", "relu6", "leakyrelu", "prelu", "rrelu", "hardtanh")


class NoExactIntegralError(ValueError):
    """An integral was asked for with no rule, and has no closed form.

    >>> segment = cc.Mesh([[0, 1]], [[0.0], [1.0]])
    >>> try:
    ...     cc.integrate(cc.Form(np.sin, 1, 1), segment)
    ... except cc.NoExactIntegralError as error:
    ...     print(error.reason)
    This form has no exact integral
    """

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return (
            f"{self.reason}. Pass `exact_to`, the polynomial degree that the quadrature should be "
            "exact to, as in integrate(form, mesh, exact_to=5), or use integrate_adaptive."
        )


def checked_degree(degree: int, ambient_dim: int) -> tuple[int, int]:
    """The degree and the ambient dimension of a form that a user asks for."""
    degree, ambient_dim = integer(degree, "degree"), integer(ambient_dim, "ambient_dim", 1)
    if degree > ambient_dim:
        raise ValueError(
            f"Expected a degree of at most the ambient dimension {ambient_dim}, got {degree}: "
            "every such form is zero. Lower the degree or add coordinates."
        )
    return degree, ambient_dim


def checked_components(values: Any, points: Array, k: int) -> Array:
    """What a k-form's function gave at `points`, if it has the right library and shape."""
    n, components = points.shape[-1], as_array(values, "the form's components")
    common_ops(points, components, "the points and the form's components")
    count, leading, shape = component_count(n, k), tuple(points.shape[:-1]), tuple(components.shape)
    if len(shape) < points.ndim or shape[: len(leading)] != leading or shape[-1] != count:
        raise ValueError(
            f"Expected the form's function to map (..., {n}) to (..., *channels, {count}), as "
            f"C({n}, {k}) = {count}; it mapped {tuple(points.shape)} to {shape}. Stack components "
            "on the last axis."
        )
    return components


def checked_jacobian(values: Any, points: Array, components: Array) -> Array:
    jacobian, expected = as_array(values, "the Jacobian"), (*components.shape, points.shape[-1])
    common_ops(points, jacobian, "the points and the Jacobian")
    if tuple(jacobian.shape) == expected:
        return jacobian
    # The one component of a function or of a top form needs no axis of its own.
    if expected[-2] == 1 and tuple(jacobian.shape) == (*expected[:-2], expected[-1]):
        return jacobian[..., None, :]
    raise ValueError(
        f"Expected the Jacobian to have shape {expected}: that of the values, then one entry "
        f"for each coordinate. Got {tuple(jacobian.shape)}."
    )


def as_component(function: Function, points: Array) -> Array:
    """The values `(..., *channels)` of a function, as the one component of a 0-form."""
    values, leading = as_array(function(points), "the function's values"), points.shape[:-1]
    if tuple(values.shape[: len(leading)]) != tuple(leading):
        raise ValueError(
            f"Expected the function to map points (..., {points.shape[-1]}) to values "
            f"(..., *channels); it mapped {tuple(points.shape)} to {tuple(values.shape)}. "
            "Index the coordinates as p[..., 0]."
        )
    return values[..., None]


def on_rows(function: Function, points: Array) -> Array:
    """Call `function` on a plain matrix of points, as neural modules expect."""
    xp, leading = ops(points).xp, tuple(points.shape[:-1])
    if ops(points).name == "JAX" and "equinox" in sys.modules:
        # An Equinox module takes one point at a time.
        one_by_one = isinstance(function, sys.modules["equinox"].Module)
        function = sys.modules["jax"].vmap(function) if one_by_one else function
    rows = xp.reshape(points, (math.prod(leading), points.shape[-1]))
    values = as_array(function(rows), "the function's values")
    if tuple(values.shape[:1]) != tuple(rows.shape[:1]):
        raise ValueError(
            f"Expected a row of values for each point; the function mapped {tuple(rows.shape)} to "
            f"{tuple(values.shape)}. Index coordinates as p[..., 0], and stack on the last axis."
        )
    return ops(values).xp.reshape(values, (*leading, *values.shape[1:]))


def input_size(function: Any) -> int | None:
    """The width that a neural module declares, itself or in its first layer."""
    first = getattr(function, "layers", function)
    first = next(iter(first), None) if np.iterable(first) else first
    size = getattr(first, "in_features", None)
    return size if isinstance(size, int) and size else None


def has_kinks(function: object) -> bool:
    """Whether a neural module, or an activation's name, shows a piecewise linear activation."""
    if isinstance(function, functools.partial):
        return True in [has_kinks(argument) for argument in function.args]
    parts = [function]
    if hasattr(function, "modules"):
        parts = list(function.modules())
    elif "jax" in sys.modules and "equinox" in sys.modules:
        is_module = isinstance(function, sys.modules["equinox"].Module)
        parts = sys.modules["jax"].tree.leaves(function) if is_module else parts
    names = [p if isinstance(p, str) else getattr(p, "__name__", type(p).__name__) for p in parts]
    return True in [name.lower().replace("_", "") in _KINKED for name in names]


def require_target(channels: tuple[int, ...], ambient_dim: int) -> None:
    if channels != (ambient_dim,):
        raise ValueError(
            f"Expected a map into R^{ambient_dim}, where the form lives, got one whose values "
            f"have shape {channels}. Stack {ambient_dim} coordinates on the last axis."
        )


def is_constant(value: Any) -> bool:
    """Whether `value` is a number, an expression, or an array or list of them."""
    listed = isinstance(value, (int, float, numbers.Number, list, tuple))
    return listed or is_expression(value) or hasattr(value, "dtype")


def without_symbols(values: Array) -> Array:
    """Refuse expressions where nothing says which of their symbols are the coordinates."""
    if has_symbols(values):
        raise TypeError(
            f"Expected numbers, got {values.tolist()}, and this form names no coordinates. Name "
            "them, as in symbolic.function(expression, x, y)."
        )
    return values


def inverted(divisor: Any) -> Any:
    if type(divisor) is int and divisor:
        return Fraction(1, divisor)
    if not is_exact(divisor):
        return 1 / divisor
    if any(entry == 0 for entry in divisor.flat):
        raise ZeroDivisionError("A form was divided by zero.")
    return np.asarray(Fraction(1) / divisor, object)


def total(arrays: Sequence[Array], leading: int, trailing: int) -> Array:
    """The sum of arrays whose channels broadcast, laid out as for `aligned`."""

    def add(first: Array, second: Array) -> Array:
        left, right = aligned(*in_one_library(first, second), leading, trailing)
        return left + right

    return functools.reduce(add, arrays)


def wedge_rule(p: int, q: int, n: int, left: Array, right: Array) -> Array:
    return wedge_components(left, p, right, q, n)


def ones(points: Array) -> Array:
    return ops(points).xp.ones_like(points[..., :1])


def zeros(points: Array) -> Array:
    return ops(points).xp.zeros_like(points)
