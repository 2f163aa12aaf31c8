"""What users give as data on a mesh, read as forms. It means the same in every argument."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, is_array, ops
from cochains._base.checks import integer
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.complex import require_same_complex
from cochains._complex.host import in_numpy, known
from cochains._complex.mesh import Mesh
from cochains._complex.rows import find_rows
from cochains._elements.by_parts import ByParts
from cochains._elements.element_form import ElementForm, SimplexConstants, points_like
from cochains._elements.piecewise import PiecewiseForm
from cochains._elements.sampling import curving
from cochains._forms.form import Form, FormLike, Mapped, Product, Scaled
from cochains._forms.integration import form_on
from cochains._forms.metric import Metric
from cochains._forms.monomials import total_degree
from cochains._forms.polynomial import constant_form
from cochains._topology.parts import Masks, cells_of_part, top_cells

from .integrals import as_zero_form

Value: TypeAlias = complex | Sequence[Any] | HostArray | Callable[..., Any] | FormLike | Cochain
Data: TypeAlias = Value | Mapping[Any, Value]
"""A number; an array with a row for each top simplex or vertex; a function; a form; a cochain;
or a dictionary from parts of the mesh to any of these."""


def beside(mesh: Mesh, *data: object) -> Mesh:
    """The mesh with floating points, in the library of any array among the data."""
    points = ops(mesh.points).floating(mesh.points)
    if isinstance(points, np.ndarray) and (like := foreign_array(*data)) is not None:
        points = points_like(mesh, like)
    return mesh if points is mesh.points else mesh.with_points(points)


def foreign_array(*data: object) -> Array | None:
    """A real array in the library and precision of the first of the data that is not NumPy's."""
    for entry in data:
        if isinstance(entry, Mapping | tuple | list):
            entries = entry.values() if isinstance(entry, Mapping) else entry[:8]
            like = foreign_array(*entries)
        elif isinstance(entry, FormLike | Metric):
            like = (entry._rows if isinstance(entry, Metric) else entry.as_form())._like()
        else:
            like = entry.values if isinstance(entry, Cochain | Chain) else entry
        if is_array(like) and (library := ops(like)).name != "NumPy":
            return library.xp.abs(library.xp.reshape(library.floating(like), (-1,))[:0])
    return None


def is_zero(given: object) -> bool:
    return given is None or (isinstance(given, numbers.Number) and not given)


def degree_of(given: object) -> int:
    """The highest degree among the data, where numbers and functions have 0."""
    if isinstance(given, Mapping | tuple):
        return max(
            map(degree_of, given.values() if isinstance(given, Mapping) else given), default=0
        )
    given = given.as_form() if isinstance(given, FormLike) else given
    return given.degree if isinstance(given, Form | Cochain | Chain) else 0


def form_of(given: Any, mesh: Mesh, name: str) -> Form:
    """The data as a form on a mesh that is `beside` them."""
    if isinstance(given, Mapping):
        parts = parts_of(given, mesh, name)
        require_top_cells(parts, given, mesh, name)
        forms = [None if is_zero(own) else form_of(own, mesh, name) for own in given.values()]
        return joined(mesh, parts, forms, name) or as_zero_form(0, mesh.ambient_dim)
    if isinstance(given, Cochain):
        require_same_complex(given.complex, mesh.complex)
        return _interpolating(mesh, given.degree, given.values)
    if isinstance(given, FormLike):
        return form_on(given, mesh)
    if not (isinstance(given, list | tuple) or (is_array(given) and given.ndim)):
        return as_zero_form(given, mesh.ambient_dim)
    values, complex = as_array(given, f"`{name}`"), mesh.complex
    rows, vertices = values.shape[0], complex.count(0)
    if rows == complex.counts[-1]:
        return SimplexConstants(mesh, ops(values).floating(values))
    on_vertices = rows in (vertices, mesh.points.shape[0])
    if on_vertices and rows != vertices and mesh.order > 1:
        raise ValueError(
            f"Expected `{name}` on the {vertices} vertices, got a value for each node of the "
            "curved mesh. Pass the function that gives them."
        )
    if on_vertices:
        labels = in_numpy(complex).vertices
        return _interpolating(
            mesh, 0, values if rows == vertices else ops(values).take(values, labels)
        )
    return as_zero_form(values, mesh.ambient_dim)


def _interpolating(mesh: Mesh, k: int, values: Array) -> ElementForm:
    return ElementForm(mesh, k, 1, ops(mesh.points).move(ops(values).floating(values), mesh.points))


def parts_of(given: Mapping[Any, Any], mesh: Mesh, name: str) -> list[Masks]:
    """The cells of each key, with their faces."""
    if not given:
        raise ValueError(f"Expected some parts in `{name}`, got an empty dictionary.")
    complex = in_numpy(mesh.complex)
    return [cells_of_part(complex, mesh, part, name) for part in given]


def require_top_cells(parts: list[Masks], given: Mapping[Any, Any], mesh: Mesh, name: str) -> None:
    """Raise unless the parts are made of top simplices, and share none."""
    complex = in_numpy(mesh.complex)
    tops = np.concatenate(top_cells(complex, [np.ones(count, bool) for count in complex.counts]))
    is_taken = np.zeros_like(tops)
    for key, part in zip(given, parts, strict=True):
        own = np.concatenate(top_cells(complex, part))
        if (own & ~tops).any():
            raise ValueError(
                f"Expected regions of top simplices in `{name}`, but {key!r:.40} holds lower ones. "
                "Data on faces go in `flux`, `robin` or `trace`, and on points or wires in a Chain."
            )
        if (own & is_taken).any():
            raise ValueError(
                f"Expected parts that do not overlap in `{name}`, but {key!r:.40} shares simplices "
                "with an earlier one."
            )
        is_taken |= own


def joined(mesh: Mesh, parts: list[Masks], forms: Sequence[Form | None], name: str) -> Form | None:
    """One form from those on the parts. None stands for zero, on a part and in all."""
    degrees, n = sorted({form.degree for form in forms if form}), mesh.ambient_dim
    if len(degrees) > 1:
        raise ValueError(f"Expected one degree on all parts of `{name}`, got {degrees}.")
    if not degrees:
        return None
    zero = constant_form(np.zeros(math.comb(n, degrees[0])), degrees[0], n)
    return ByParts(mesh, parts, [form or zero for form in forms])


def polynomial_degree(form: Form, mesh: Mesh) -> int | None:
    """Its degree within each simplex, were that straight, or None if it is no polynomial."""
    degrees: list[int | None] = []
    for term in form._terms():
        while isinstance(term, Scaled | Mapped):
            term = term.form
        if isinstance(term, ByParts):
            degrees += [polynomial_degree(own, mesh) for own in term.forms]
        elif isinstance(term, Product):
            factors = [polynomial_degree(own, mesh) for own in (term.left, term.right)]
            degrees.append(None if None in factors else sum(factors))  # type: ignore[arg-type]
        elif isinstance(term, PiecewiseForm) and _is_part(mesh, term.mesh):
            degrees.append(term.order)
        else:
            polynomial = term._as_polynomial()
            degrees.append(None if polynomial is None else total_degree(polynomial._exponents))
    return None if None in degrees else max(degrees)  # type: ignore[type-var]


def _is_part(part: Mesh, whole: Mesh) -> bool:
    """Whether the simplices of one mesh are among those of the other, as a region's are."""
    if part.complex is whole.complex:
        return True
    first, second = known(part.points), known(whole.points)
    if first is None or second is None or first.shape != second.shape:
        return False
    ours, theirs = (np.sort(m.complex.simplices(part.complex.dim), axis=1) for m in (part, whole))
    return np.allclose(first, second, 1e-6, 0) and bool((find_rows(theirs, ours) >= 0).all())


def exactness(exact_to: int | None, order: int, form: Form, mesh: Mesh) -> int:
    """The rule for a form times the basis: never below 2r, which products of the basis need."""
    if exact_to is not None:
        return max(integer(exact_to, "exact_to"), 2 * order)
    degree = polynomial_degree(form, mesh)
    return (2 * order + 2 if degree is None else order + max(order, degree)) + curving(mesh)
