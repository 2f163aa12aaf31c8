"""Maps between spaces, and vector fields, read from whatever users pass for them.

Inside, a map Rᵐ → Rⁿ is a 0-form on Rᵐ with n channels, and a vector field is the 1-form with
the same components. So both can be symbolic, polynomial or array functions, as forms can.
"""

import functools
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, ops
from cochains._base.constants import as_constants, has_symbols, in_one_library, is_expression

from .algebra import as_function
from .form import Form, FormLike
from .polynomial import PolynomialForm


class AffineMap:
    """The map x ↦ Ax + b from Rᵐ to Rⁿ. Pulling back along it keeps integrals exact.

    Args:
        matrix: A, of shape `(n, m)`, on any backend. Integers and fractions are kept exact.
        offset: b, of shape `(n,)`; zero by default.
    """

    def __init__(self, matrix: Any, offset: Any = None) -> None:
        linear = as_constants(matrix, "the matrix")
        if linear.ndim != 2 or 0 in linear.shape:
            raise ValueError(
                "Expected a matrix of shape (n, m) for a map from R^m to R^n, got shape "
                f"{tuple(linear.shape)}."
            )
        if offset is None:
            shift = ops(linear).xp.zeros_like(linear[:, 0])
        else:
            linear, shift = in_one_library(linear, as_constants(offset, "the offset"))
        n, m = linear.shape
        if tuple(shift.shape) != (n,):
            raise ValueError(
                f"Expected an offset of shape ({n},), one entry for each row of the matrix, got "
                f"{tuple(shift.shape)}."
            )
        exponents = tuple([tuple([int(i == j) for j in range(m)]) for i in range(-1, m)])
        coefficients = ops(linear).xp.concat([shift[None, :], linear.T])[..., None]
        self._form = PolynomialForm._unchecked(exponents, coefficients, 0)

    @property
    def matrix(self) -> Array:
        """A, of shape `(n, m)`."""
        return self._form.coefficients[1:, :, 0].T

    @property
    def offset(self) -> Array:
        """b, of shape `(n,)`."""
        return self._form.coefficients[0, :, 0]

    def __call__(self, points: Any) -> Array:
        """The images `(..., n)` of points `(..., m)`; exact if the map and the points are."""
        return images(self._form, self._form._checked(points, "points"))

    def __repr__(self) -> str:
        return f"AffineMap(R^{self.matrix.shape[1]} → R^{self.matrix.shape[0]})"


def images(map: PolynomialForm, points: Array) -> Array:
    """Points under a polynomial map, keeping them exact where both are."""
    if isinstance(points, np.ndarray) and isinstance(map._rounded, np.ndarray):
        points = in_one_library(as_constants(points, "points"), map.coefficients)[0]
    return map._components(map._prepared(points))[..., 0]


def _holds_expressions(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(is_expression, value))
    if isinstance(value, (list, tuple)):
        return any(map(is_expression, value))
    if is_expression(value):
        # A SymPy matrix is a linear map, unless it is one column of formulas.
        shape: tuple[int, ...] = getattr(value, "shape", ())
        return len(shape) != 2 or bool(shape[1] == 1 and value.free_symbols)
    return isinstance(value, np.ndarray) and value.ndim == 1 and has_symbols(value)


def as_map(
    map: Any, form: Form, source_dim: int | None, coordinates: Any = None, jacobian: Any = None
) -> Form:
    """The map into the space of `form`, as a 0-form with a channel for each coordinate there."""
    plain = callable(map) and not (isinstance(map, (FormLike, AffineMap)) or is_expression(map))
    if jacobian is not None and not plain:
        raise ValueError("Expected `jacobian` only with a plain function. Leave it out.")
    if plain and coordinates is not None:
        raise ValueError(
            "Expected `coordinates` only with SymPy expressions or a matrix, got a function. "
            "Pass `source_dim`, or list the function's values on those symbols as the map."
        )
    if plain:
        dim = _input_size(map, form.ambient_dim) if source_dim is None else source_dim
        rows = None if jacobian is None else functools.partial(on_rows, jacobian)
        result = as_function(functools.partial(on_rows, map), dim, rows)
    elif isinstance(map, FormLike):
        result = map.as_form()
    elif _holds_expressions(map):
        from cochains.symbolic._maps import read_map

        result = read_map(map, form, coordinates)
    elif isinstance(map, AffineMap):
        result = map._form
    elif isinstance(map, (list, tuple)) or hasattr(map, "shape"):
        result = AffineMap(map)._form
    else:
        raise TypeError(
            "Expected a function, a matrix, an AffineMap or SymPy expressions as the map, got "
            f"{type(map).__name__}."
        )
    if result.degree:
        raise ValueError(
            f"Expected a map, or a 0-form with {form.ambient_dim} channels, got a "
            f"{result.degree}-form. The map comes first: pullback(map, form)."
        )
    if source_dim is not None and result.ambient_dim != source_dim:
        raise ValueError(
            f"Expected a map from R^{source_dim}, got one from R^{result.ambient_dim}."
        )
    return result


def require_target(channels: tuple[int, ...], ambient_dim: int) -> None:
    if channels != (ambient_dim,):
        raise ValueError(
            f"Expected a map into R^{ambient_dim}, where the form lives, got one whose values "
            f"have shape {channels}. Stack {ambient_dim} coordinates on the last axis."
        )


def _input_size(function: Any, default: int) -> int:
    """The width that a neural module declares, itself or in its first layer."""
    first = getattr(function, "layers", function)
    first = next(iter(first), None) if np.iterable(first) else first
    size = getattr(first, "in_features", default)
    return size if isinstance(size, int) and size else default


def on_rows(function: Callable[[Array], Array], points: Array) -> Array:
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


def as_vector_field(field: Any, form: Form) -> Form:
    """The vector field on the space of `form`, as the 1-form with the same components."""
    n = form.ambient_dim
    if isinstance(field, FormLike):
        result = field.as_form()
        if result.degree != 1:
            raise ValueError(
                f"Expected a vector field, or the 1-form with its components, got a "
                f"{result.degree}-form. The field comes first, then the form."
            )
        return result
    if isinstance(field, AffineMap):
        require_target(tuple(field.offset.shape), n)
        return field._form._mapped(lambda values: values[..., 0], 1)
    if callable(field) and not is_expression(field):
        return Form(functools.partial(on_rows, field), 1, n)
    is_lambda = callable(field) and hasattr(field, "variables")
    if not (is_lambda or (isinstance(field, Mapping) and _holds_expressions(field))):
        is_sympy_vector = is_expression(field) and 1 in getattr(field, "shape", ())
        field = as_constants(list(field) if is_sympy_vector else field, "the vector field")
        if tuple(field.shape) != (n,):
            raise ValueError(
                f"Expected a vector field with {n} components, got shape {tuple(field.shape)}. "
                "The linear field of a matrix is AffineMap(matrix); channels need a 1-form."
            )
        if not has_symbols(field):
            return PolynomialForm._unchecked(((0,) * n,), field[None, ...], 1)
    from cochains.symbolic._maps import read_field

    return read_field(field, form)
