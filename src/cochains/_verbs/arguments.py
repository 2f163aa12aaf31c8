"""Maps between spaces, and vector fields, read from whatever users pass for them.

Inside, a map Rᵐ → Rⁿ is a 0-form on Rᵐ with n channels, and a vector field is the 1-form with
the same components. So both can be symbolic, polynomial or array functions, as forms can.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from cochains._base.arrays import Array
from cochains._base.checks import integer
from cochains._base.constants import as_constants, has_symbols, is_exact, is_expression
from cochains._forms.form import Form, FormLike, as_function
from cochains._forms.maps import AffineMap
from cochains._forms.operands import input_size, on_rows, require_target
from cochains._forms.polynomial import PolynomialForm, constant_form


class Expression(Protocol):
    """SymPy's, which is named so that this package need not import SymPy."""

    @property
    def free_symbols(self) -> object: ...


MapLike: TypeAlias = (
    Callable[[Array], Array]
    | AffineMap
    | FormLike
    | Expression
    | Sequence[Expression | complex]
    | Mapping[Expression, Expression | complex]
    | Array
)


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
    map: Any,
    form: Form,
    source_dim: int | None,
    coordinates: Sequence[Expression] | None = None,
    jacobian: Callable[[Array], Array] | None = None,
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
        dim = source_dim or input_size(map) or form.ambient_dim
        rows = None if jacobian is None else functools.partial(on_rows, jacobian)
        result = as_function(functools.partial(on_rows, map), dim, rows)
    elif isinstance(map, FormLike):
        result = map.as_form()
    elif _holds_expressions(map):
        from cochains.symbolic.reading import read_map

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
    if coordinates is not None and not (type(result) is type(form) is PolynomialForm):
        from cochains.symbolic.reading import in_coordinates

        return in_coordinates(result, coordinates)
    return result


def field_space(field: Any, coordinates: Any) -> Form:
    """Any form on the space of a field, which these symbols or this dimension may have to tell."""
    if isinstance(field, FormLike):
        return field.as_form()
    if coordinates is not None and not isinstance(coordinates, int):
        from cochains.symbolic import function

        return function(0, coordinates)
    own = getattr(field, "offset", getattr(field, "variables", field))
    n = coordinates or input_size(field) or (len(own) if hasattr(own, "__len__") else None)
    return constant_form(np.zeros(1), 0, integer(n, "the dimension of the field's space", 1))


def as_vector_field(field: Any, form: Form) -> Form:
    """The vector field on the space of `form`, as the 1-form with the same components."""
    n, field = form.ambient_dim, getattr(field, "_field", field)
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
        if not (has_symbols(field) or (is_exact(field) and hasattr(form, "coordinates"))):
            return constant_form(field, 1, n)
    from cochains.symbolic.reading import read_field

    return read_field(field, form)
