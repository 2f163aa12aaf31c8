"""What flows through a part of the boundary or an interface, so that nothing is lost or made.

The derivative of a solution is only roughly right on a face. But tested with a vertex's hat
function φ, the equation on a region says exactly how much has entered near that vertex:

    ∫ w ∂u/∂ν φ over the region's boundary = (w du, dφ) + (mass u − f, φ) over the region.

The hat functions add up to 1, so these shares balance the sources (Hughes et al., 2000).
"""

from typing import Any

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import aligned
from cochains._complex.cochain import Cochain, scale_rows
from cochains._complex.host import as_columns
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._elements.element_form import ElementForm
from cochains._elements.moments import interpolated, loads_of
from cochains._elements.simplex_group import groups_of
from cochains._forms.form import Form
from cochains._forms.operands import total
from cochains._topology.parts import Masks, Part, cells_of_part, closure, outer_faces, top_cells

from .element_problem import ElementProblem
from .mesh_data import beside, form_of, is_zero

_OTHER_DATA = (
    "Expected the `source` and the `flux` with which this operator gave u, but u does not solve "
    "the equation with these. Pass both again."
)


def flux_through(
    problem: ElementProblem, part: Part, u: ElementForm, source: Any, flux: Any, inside: Part | None
) -> Array:
    """∫ w ∂u/∂ν over the faces of the part, for the normal ν that leaves the region `inside`."""
    complex, boundary = problem.space.complex, problem.boundary
    mesh, cells = beside(problem.mesh, u, source, flux), boundary.cells
    if inside is not None:
        cells = list(map(np.logical_and, cells, cells_of_part(complex, mesh, inside, "inside")))
    rim = outer_faces(complex, cells)
    faces = top_cells(complex, cells_of_part(complex, mesh, part, "part"))
    if any((own & ~allowed).any() for own, allowed in zip(faces, rim, strict=True)):
        raise ValueError(
            f"Expected faces that bound the mesh or the region `inside`, got {part!r:.40}. An "
            "interface has two sides: name the one that the flux enters as `inside`."
        )
    if not boundary.is_top:
        shares = _vertex_shares(problem, mesh, u, source, flux, cells, faces)
        return readout(Cochain._unchecked(mesh.complex, 0, shares), "sum")
    if u._weak is None:
        raise ValueError("Expected u as `solve` gave it, with the flow that was found beside it.")
    # In mixed form the flow is an unknown of its own, and its integrals over faces are exact.
    areas = boundary.normal_part(boundary.volume(mesh, "flux"), cells)
    signs = ops(mesh.points).xp.sign(interpolated(areas, mesh, 1, 0, faces))
    flows = scale_rows(u._weak.sigma[: signs.shape[0], ...], -signs)
    return readout(Cochain._unchecked(mesh.complex, problem.k - 1, flows), "sum")


def _vertex_shares(
    problem: ElementProblem,
    mesh: Mesh,
    u: ElementForm,
    source: Any,
    flux: Any,
    cells: Masks,
    faces: Masks,
) -> Array:
    complex, boundary, count = problem.space.complex, problem.boundary, mesh.complex.count(0)
    library, region = ops(mesh.points), closure(complex, cells)
    xp, groups = library.xp, groups_of(complex, problem.points, cells)
    current = u.derivative() if problem.weight is None else u.derivative() * problem.weight
    # On these faces the flux has to be found: where u is given, or else on a region's interfaces.
    is_whole = cells is boundary.cells
    sought = boundary.fixed if is_whole else [~mask for mask in boundary.outer]
    unknown = list(map(np.logical_and, outer_faces(complex, cells), sought))

    def over(form: Form, *masks: Masks) -> Array:
        chosen = [np.all(own, axis=0) for own in zip(*masks, strict=True)]
        if not any(map(np.any, chosen)):
            return library.cast(np.zeros(count), mesh.points)
        return problem.face_loads(form, chosen, mesh)[:count, ...]

    def given_on(chosen: Masks) -> list[Array]:
        known, terms = [~mask for mask in unknown], []
        if (own := boundary.flux(flux, mesh)) is not None:
            terms.append(over(own.form, own.faces, chosen, known))
        if problem.robin is not None:
            terms.append(-over(problem.robin.form * u, problem.robin.faces, chosen, known))
        outer = list(map(np.logical_and, chosen, boundary.outer))
        if not is_whole and any(
            map(np.any, held := list(map(np.logical_and, outer, boundary.fixed)))
        ):
            terms.append(_vertex_shares(problem, mesh, u, source, flux, boundary.cells, held))
        return terms

    def in_cells(form: Form) -> Array:
        space = problem.space.of_degree(form.degree)
        return loads_of(form, mesh, problem.metric, space, groups, problem.rule)

    energy = in_cells(current)
    terms = [problem.space.d_transposed(energy)]
    terms += [] if problem.mass is None else [in_cells(problem.mass * u)]
    terms += [] if is_zero(source) else [-f for f in problem.source_loads(source, mesh, groups)]
    terms = [term[:count, ...] for term in terms] + [-term for term in given_on(region)]
    entering = scale_rows(total(terms, 1, 0), 1.0 * region[0])
    is_free = ~(boundary.fixed[0] | closure(complex, unknown)[0])
    left = xp.sum(xp.abs(as_columns(scale_rows(entering, 1.0 * is_free))))
    rounding = xp.finfo(left.dtype).eps ** 0.5
    size = xp.sum(xp.abs(energy)) + rounding * xp.sum(xp.abs(u.coefficients))
    entering = library.provided(left <= 100 * rounding * size, entering, ValueError, _OTHER_DATA)

    # Where parts meet, each takes what its own derivative says, and the rest goes by area.
    one, rough = form_of(1, mesh, "part"), boundary.normal_part(current, cells)
    areas = over(one, unknown)
    fractions = over(one, unknown, faces) / xp.where(areas > 0, areas, xp.ones_like(areas))
    rest, fractions = aligned(total([entering, -over(rough, unknown)], 1, 0), fractions, 1, 0)
    return total([over(rough, unknown, faces), rest * fractions, *given_on(faces)], 1, 0)
