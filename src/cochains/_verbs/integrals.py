"""Integrals against volume."""

from collections.abc import Callable
from typing import Any

from cochains._base.arrays import Array
from cochains._base.checks import instance, integer
from cochains._base.constants import as_constants, is_expression
from cochains._complex.mesh import Mesh
from cochains._forms.form import Form, FormLike, as_function
from cochains._forms.integration import chosen_rule, form_on
from cochains._forms.metric import Metric
from cochains._forms.operands import without_symbols
from cochains._forms.polynomial import constant_form
from cochains._forms.quadrature import QuadratureRule
from cochains._forms.volume import flat_volumes, volume_integrals

from .arguments import Expression, MapLike, as_map
from .fields import checked_metric


def integrate_volume(
    function: complex | FormLike | Expression | Callable[[Array], Array] | Array,
    mesh: Mesh,
    *,
    dim: int | None = None,
    exact_to: int | None = None,
    rule: QuadratureRule | None = None,
    map: MapLike | None = None,
    jacobian: Callable[[Array], Array] | None = None,
    metric: Metric | None = None,
) -> Array:
    """∫_σ f dV for every simplex σ of one dimension: against length, area or volume.

    Reversing a simplex changes nothing, so the result is an array of floats and not a cochain.
    It is differentiable in the points, with a zero gradient at a simplex of no volume.

    Args:
        function: f, as a number, a 0-form, or a function from `(..., n)` to `(..., *channels)`.
            The number 1 gives the volumes themselves.
        mesh: A mesh or a batch.
        dim: The dimension of the simplices; the largest by default.
        exact_to: The exactness of the quadrature. Polynomials on flat simplices need none.
        rule: A quadrature rule of your own.
        map: φ, given as for `pullback`. The result is then ∫_σ f dV in the metric that φ pulls
            back, so f = 1 gives the volume of the curved simplex φ(σ).
        jacobian: Dφ, which a function on NumPy needs.
        metric: Measures the volume in place of the Euclidean one; with `map`, on its image.

    Returns:
        Shape `(n_dim, *channels)`.

    Examples:
        >>> cc.integrate_volume(1, cc.Mesh([[0, 1, 2]], [[0, 0], [3, 0], [0, 4]]), dim=1)
        array([3., 4., 5.])
    """
    n = instance(mesh, Mesh, "mesh").ambient_dim
    k = max(mesh.complex.dim, 0) if dim is None else integer(dim, "dim")
    is_plain = all(option is None for option in (exact_to, rule, map, jacobian, metric))
    if is_plain and isinstance(function, (int, float)) and mesh.order == 1 and k:
        # Layers ask for volumes at every step, and `torch.compile` cannot trace making a form.
        return function * flat_volumes(mesh, k)
    form = form_on(as_zero_form(function, n), mesh)
    if map is None and jacobian is not None:
        raise ValueError("Expected `jacobian` only with a `map`. Leave it out.")
    image = None if map is None else as_map(map, form, n, jacobian=jacobian)
    return volume_integrals(
        form, mesh, k, chosen_rule(exact_to, rule), image, checked_metric(metric)
    )


def as_zero_form(function: Any, n: int) -> Form:
    if isinstance(function, FormLike) or (callable(function) and not is_expression(function)):
        form = as_function(function, n)
        if form.degree:
            raise ValueError(
                f"Expected a function or a 0-form, got a {form.degree}-form. Use `integrate`."
            )
        return form
    return constant_form(without_symbols(as_constants(function, "the function"))[..., None], 0, n)
