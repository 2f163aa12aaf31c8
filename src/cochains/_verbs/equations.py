"""Finite element exterior calculus: projections, solutions, eigenforms and norms."""

from cochains._base.arrays import Array
from cochains._base.checks import instance
from cochains._base.compiling import uncompiled
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.mesh import Mesh
from cochains._elements.element_form import ElementForm
from cochains._elements.moments import interpolated, norms
from cochains._elements.sampling import curving
from cochains._elements.spaces import checked_order
from cochains._forms.form import Form
from cochains._forms.metric import Metric
from cochains._forms.operands import NoExactIntegralError
from cochains._hodge.hodge import cochain_norm
from cochains._hodge.hodge_operator import known_complex
from cochains._hodge.metrics import CochainMetric
from cochains._hodge.solvers import Solver
from cochains._topology.parts import Part

from .laplacian import Laplacian, SingleUseLaplacian, Space
from .mesh_data import Data, beside, degree_of, exactness, form_of, polynomial_degree


@uncompiled
def project(form: Data, mesh: Mesh, *, order: int = 1, exact_to: int | None = None) -> ElementForm:
    """Πω, the form in P⁻ᵣΛᵏ with the same moments as ω on every simplex. It has Πd = dΠ.

    Args:
        form: A form, or any data that `Laplacian` takes.
        mesh: A mesh or a batch in any Rⁿ.
        order: r. With 1, this is the Whitney form of ω's integrals.
        exact_to: The exactness of the quadrature; by default 2r + 2, or what a polynomial needs.

    Examples:
        >>> edge = cc.Mesh([[0, 1]], [[0.0], [2.0]])
        >>> cc.project(lambda p: p[..., 0] ** 2, edge, order=2)([0.5]).round(9)
        array([0.25])
    """
    order = checked_order(order, instance(mesh, Mesh, "mesh").complex.dim)
    moved = beside(mesh, form)
    own = _within_dimension(form, moved)
    coefficients = interpolated(own, moved, order, exactness(exact_to, order, own, moved))
    return ElementForm(mesh, own.degree, order, coefficients)


@uncompiled
def solve(
    source: Data | Chain,
    mesh: Space,
    *,
    order: int = 1,
    boundary: Part = "absolute",
    trace: Data | None = None,
    flux: Data | None = None,
    weight: Data | None = None,
    mass: Data | None = None,
    robin: Data | None = None,
    metric: Metric | CochainMetric | None = None,
    part: str | None = None,
    harmonic: str = "refuse",
    exact_to: int | None = None,
    solver: Solver | None = None,
) -> ElementForm | Cochain:
    """The k-form u with δ(w du) + d(w δu) + mass u = f: `Laplacian(mesh, k, …).solve(f, …)`.

    The degree k is that of the source or the trace. `Laplacian` explains the arguments.

    Returns:
        An `ElementForm`; or a `Cochain`, on a complex or in a `metric` of cochains.

    Examples:
        >>> rod = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.0], [2.0]])
        >>> cc.solve(2, rod, order=2, boundary="relative")([0.5]).round(9)  # x (2 − x)
        array([0.75])
    """
    operator = SingleUseLaplacian(
        mesh,
        max(degree_of(source), degree_of(trace)),
        order=order,
        boundary=boundary,
        weight=weight,
        mass=mass,
        robin=robin,
        metric=metric,
        part=part,
        exact_to=exact_to,
        solver=solver,
    )
    return operator.solve(source, trace=trace, flux=flux, harmonic=harmonic)


@uncompiled
def eigenforms(
    mesh: Space,
    k: int,
    count: int,
    *,
    order: int = 1,
    boundary: Part = "absolute",
    weight: Data | None = None,
    mass: Data | None = None,
    robin: Data | None = None,
    metric: Metric | CochainMetric | None = None,
    part: str | None = None,
    near: float | None = None,
    exact_to: int | None = None,
    solver: Solver | None = None,
) -> tuple[Array, ElementForm | Cochain]:
    """The lowest solutions of Δu = λu: `Laplacian(mesh, k, …).eigenforms(count, …)`.

    They come with multiplicity, the harmonic forms first. `Laplacian` explains the arguments.

    Returns:
        The eigenvalues `(count,)`, ascending, and a form with an orthonormal channel for each, so
        that `modes[i]` belongs to `values[i]`.

    Examples:
        >>> string = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.5], [np.pi]])
        >>> values, modes = cc.eigenforms(string, 0, 2, order=6, boundary="relative")
        >>> values.round(5), cc.norm(modes, string).round(9)
        (array([1., 4.]), array([1., 1.]))
    """
    operator = Laplacian(
        mesh,
        k,
        order=order,
        boundary=boundary,
        weight=weight,
        mass=mass,
        robin=robin,
        metric=metric,
        exact_to=exact_to,
        solver=solver,
    )
    return operator.eigenforms(count, part=part, near=near)


def norm(
    form: Data,
    mesh: Mesh | None = None,
    *,
    metric: Metric | CochainMetric | None = None,
    exact_to: int | None = None,
) -> Array:
    """‖ω‖ = (∫ |ω|² dV)^½ over a mesh. On a surface in space, only the part along it counts.

    Args:
        form: A form, or any data that `Laplacian` takes.
        mesh: A mesh, a region of one, or a batch. A cochain needs none.
        metric: A positive `Metric`; or for a cochain, as for `hodge_star`.
        exact_to: The exactness of the quadrature. Sums of polynomial forms and of the mesh's own
            element forms need none.

    Returns:
        Shape `(*channels,)`, or `(members, *channels)` for a batch.

    Examples:
        >>> float(cc.norm(3, cc.Mesh([[0, 1]], [[0.0], [4.0]])))
        6.0
    """
    if not (isinstance(metric, Metric) or (metric is None and isinstance(mesh, Mesh))):
        if isinstance(form, Cochain):
            return cochain_norm(form, mesh, metric)
        if metric is not None:
            raise ValueError("Expected a `Metric` for a form. Other metrics are for cochains.")
    return _form_norm(form, instance(mesh, Mesh, "mesh"), metric, exact_to)


@uncompiled
def _form_norm(given: Data, mesh: Mesh, metric: Metric | None, exact_to: int | None) -> Array:
    mesh = beside(mesh, given, metric)
    form = _within_dimension(given, mesh)
    if exact_to is None:
        if (degree := polynomial_degree(form, mesh)) is None:
            raise NoExactIntegralError("Only polynomials and element forms have an exact norm")
        exact_to = 2 * degree + curving(mesh) + 4 * (metric is not None)
    return norms(form, mesh, metric, exact_to)


def _within_dimension(given: Data, mesh: Mesh) -> Form:
    dim = known_complex(mesh.complex).dim
    if (k := degree_of(given)) > dim:
        raise ValueError(f"Expected a degree of at most {dim}, the mesh's dimension, got {k}.")
    return form_of(given, mesh, "form")
