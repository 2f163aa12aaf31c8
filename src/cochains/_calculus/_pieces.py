"""What the integrators share: their arguments, and quadrature over loose simplices."""

from cochains._arrays import Array
from cochains._checks import instance
from cochains._core.form import Form, FormLike, as_form
from cochains._core.integration import in_chunks
from cochains._core.mesh import Mesh
from cochains._core.quadrature import rule_arrays

from ._pullback import separate_simplices

LEAST_WIDTH = 128


def form_on(form: FormLike, mesh: Mesh) -> Form:
    """The form, if it lives in the mesh's space."""
    form, n = as_form(form), instance(mesh, Mesh, "mesh").ambient_dim
    if form.ambient_dim != n:
        raise ValueError(f"Expected a form on the mesh's R^{n}, got one on R^{form.ambient_dim}.")
    return form


def integrate_pieces(form: Form, corners: Array, exact_to: int) -> Array:
    """Integrals by quadrature over the simplices `(k+1, simplices, n)`."""
    points, rows = separate_simplices(corners)
    nodes, weights = rule_arrays(exact_to, form.degree, points)
    width = nodes.shape[0] * max(form._width(), LEAST_WIDTH)
    return in_chunks(
        lambda part: form._integrate(points, part, nodes, weights), points, rows, width
    )
