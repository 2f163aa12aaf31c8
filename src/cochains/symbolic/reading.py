"""SymPy expressions as constants, maps and vector fields, for the verbs. Nothing here is public."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from cochains._forms.form import Form

from ._expressions import checked_coordinates, expressions, symbols_in
from ._form import SymbolicForm


def constant(value: sp.Expr) -> SymbolicForm:
    """An expression as a form, none of whose symbols is a coordinate."""
    return SymbolicForm([value], 0, [sp.Dummy()])


def read_map(map: Any, form: Form, coordinates: Any) -> SymbolicForm:
    """Expressions for the coordinates of the space of `form`, as a 0-form with channels."""
    own = form.coordinates if isinstance(form, SymbolicForm) else ()
    if isinstance(map, sp.Lambda):
        if coordinates is not None:
            raise ValueError("Expected a Lambda or `coordinates`, got both. Leave one out.")
        map, coordinates = map.expr, map.variables
    if isinstance(map, Mapping):
        _require_keys(map, own)
        map = [map.get(x, x) for x in own]
    images = expressions(map).reshape(-1, 1)
    if coordinates is None:
        used = symbols_in(images)
        if not (own and used <= set(own)) and len(used) != 1:
            raise ValueError(
                "Expected the order of the map's coordinates, which its expressions do not tell. "
                f"Pass coordinates=[...] or a sympy.Lambda, from among {sorted(used, key=str)}."
            )
        coordinates = own if own and used <= set(own) else used
    return SymbolicForm(images, 0, checked_coordinates(coordinates))


def read_field(field: Any, form: Form) -> SymbolicForm:
    """Expressions in the coordinates of `form`, as a 1-form."""
    if isinstance(field, sp.Lambda):
        return SymbolicForm(list(expressions(field.expr).flat), 1, field.variables)
    if not isinstance(form, SymbolicForm):
        raise TypeError(
            "Expected a field that names its coordinates, since this form does not. Write it as "
            "the 1-form with the same components, such as -y * dx + x * dy."
        )
    if isinstance(field, Mapping):
        _require_keys(field, form.coordinates)
        field = [field.get(x, 0) for x in form.coordinates]
    return SymbolicForm(field, 1, form.coordinates)


def _require_keys(given: Mapping[Any, Any], coordinates: tuple[sp.Symbol, ...]) -> None:
    if not coordinates or not set(given) <= set(coordinates):
        raise ValueError(
            f"Expected the form's coordinates {coordinates} as keys, got {tuple(given)}. Or list "
            "the expressions in the order of the coordinates."
        )


def in_coordinates(map: Form, coordinates: Any) -> Form:
    """A map written in the coordinates that a user names, if it has a formula."""
    source = checked_coordinates(coordinates)
    if len(source) != map.ambient_dim:
        raise ValueError(f"Expected {map.ambient_dim} coordinates for this map, got {source}.")
    named = SymbolicForm._from_form(map, source)
    if named is not None and named.coordinates != source:
        raise ValueError(
            f"Expected the map's own coordinates {named.coordinates}, got {coordinates}. Leave "
            "them out."
        )
    return map if named is None else named
