"""Finite element exterior calculus: projections, solutions, eigenforms and norms."""

import math
import numbers
import warnings
from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, is_array, ops
from cochains._base.checks import instance, integer, one_of
from cochains._base.constants import aligned, cast_like
from cochains._complex.cochain import Chain, Cochain, is_sparse
from cochains._complex.complex import require_same_complex
from cochains._complex.mesh import Mesh
from cochains._elements.element_form import ElementForm, SimplexConstants, points_like
from cochains._elements.moments import interpolated, loads_of, norms, sampled
from cochains._elements.piecewise import PiecewiseForm
from cochains._elements.simplex_group import maximal_groups
from cochains._elements.spaces import ElementSpace, checked_order, zeros
from cochains._elements.whitney import WhitneyForm, whitney_form
from cochains._forms.form import Form, FormLike, Scaled
from cochains._forms.integration import form_on
from cochains._forms.metric import form_codifferential
from cochains._forms.monomials import total_degree
from cochains._forms.operands import NoExactIntegralError
from cochains._hodge.hodge import cochain_norm
from cochains._hodge.laplacian import Laplacian, known_complex, real_columns
from cochains._hodge.metrics import CochainMetric
from cochains._hodge.system import HodgeSystem
from cochains._topology.subcomplexes import unconstrained_cells

from .integrals import as_zero_form

# The share of a source that may be harmonic from discretisation alone, and that may be at most.
_SLIGHT, _INCOMPATIBLE = 0.01, 0.2


def project(form: Any, mesh: Mesh, *, order: int = 1, exact_to: int | None = None) -> ElementForm:
    """Πω, the form in P⁻ᵣΛᵏ with the same moments as ω on every simplex. It has Πd = dΠ.

    Args:
        form: A form, a cochain, or a function.
        mesh: A mesh or a batch in any Rⁿ.
        order: r. With 1, this is the Whitney form of ω's integrals.
        exact_to: The exactness of the quadrature; by default 2r + 2, or what a polynomial needs.

    Examples:
        >>> edge = cc.Mesh([[0, 1]], [[0.0], [2.0]])
        >>> cc.project(lambda p: p[..., 0] ** 2, edge, order=2)([0.5]).round(9)
        array([0.25])
    """
    order = checked_order(order, instance(mesh, Mesh, "mesh").complex.dim)
    moved = _beside(mesh, form)
    form = _as_form(form, moved)
    _space(moved, form.degree, order)
    coefficients = interpolated(form, moved, order, _rule(exact_to, order, form, moved))
    return ElementForm(mesh, form.degree, order, coefficients)


def solve(
    source: Any,
    mesh: Mesh,
    *,
    order: int = 1,
    boundary: Any = "absolute",
    trace: Any = None,
    weight: Any = None,
    harmonic: str = "refuse",
    exact_to: int | None = None,
) -> ElementForm:
    """The k-form u with δ(w du) + d(w δu) = f that is orthogonal to all harmonic forms.

    With w = 1 that is Δu = f, and for a function −div(w ∇u) = f. The method is the mixed one of
    Arnold, Falk and Winther (2006). On Torch and JAX, u has gradients in the source, the trace, the
    weight and the points.

    Args:
        source: f, with any channels: a form, a cochain, a function or a number. A `Chain` is a
            load on its simplices, such as a point charge or a current in a wire.
        mesh: A mesh or a batch in any Rⁿ.
        order: r, for the space P⁻ᵣΛᵏ.
        boundary: `"absolute"`, where ⋆u and ⋆du have no trace: Neumann's condition for a function.
            `"relative"`, where the traces of u and δu are given: Dirichlet's. Or the part that is
            relative: a subcomplex, or a function that is true at the centres of its faces.
        trace: g, given as the source is; zero by default. On the relative part u has the trace of
            g. If g is a form and the mesh fills its Rⁿ, δu has that of δg, and otherwise none.
        weight: w > 0, as a number, a function, a 0-form, or one number for each top simplex.
        harmonic: No u reaches the harmonic part of f, such as its mean under Neumann's condition.
            `"refuse"` raises unless that part is small, and `"remove"` takes it out.
        exact_to: The exactness of the quadrature; by default 2r + 2, or what a polynomial needs.

    Examples:
        >>> rod = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.0], [2.0]])
        >>> cc.solve(2, rod, order=2, boundary="relative")([0.5]).round(9)  # x (2 − x)
        array([0.75])
    """
    order = checked_order(order, instance(mesh, Mesh, "mesh").complex.dim)
    given, mesh = mesh, _beside(mesh, source, trace, weight)
    edge = None if trace is None or _is_zero(trace) else _as_form(trace, mesh)
    if _is_zero(source) and edge is not None:
        source = Chain(mesh, edge.degree, np.zeros(mesh.complex.count(edge.degree)))
    source = source if isinstance(source, Chain) else _as_form(source, mesh)
    k, rule = source.degree, _rule(exact_to, order, source, mesh)
    space, weight = _space(mesh, k, order), _as_weight(weight, mesh)
    outside = unconstrained_cells(space.complex, mesh, boundary)
    laplacian = _laplacian(space, mesh, outside, weight, rule)
    xp = ops(mesh.points).xp
    both = [_loads(source, mesh, space, rule)]
    if edge is not None:
        if edge.degree != k or outside[0].all():
            raise ValueError(
                f"Expected a trace of the source's degree {k} and a relative boundary for it, got "
                f"degree {edge.degree} and `boundary` {boundary!r:.40}. Pass a mesh with a "
                'boundary, and boundary="relative" or a part of it.'
            )
        both.append(_fixed(edge, mesh, space, weight, outside, _rule(exact_to, order, edge, mesh)))
    columns, restored = real_columns(xp.concat(_broadcast(both), axis=0))
    loads, fixed = columns[: space.size, ...], columns[space.size :, ...] if edge else None
    if one_of(harmonic, "harmonic", ("refuse", "remove")) == "refuse":
        loads = _compatible(laplacian, loads, fixed)
    return ElementForm(given, k, order, restored(laplacian.solve(loads, fixed)[1]))


def eigenforms(
    mesh: Mesh,
    k: int,
    count: int,
    *,
    order: int = 1,
    boundary: Any = "absolute",
    weight: Any = None,
    exact_to: int | None = None,
) -> tuple[Array, ElementForm]:
    """The lowest solutions of Δu = λu for k-forms, with multiplicity and with no spurious mode.

    The harmonic forms come first. The keywords are those of `solve`. On Torch and JAX there are
    gradients in the points and the weight; at a repeated λ they are right for functions that treat
    its modes alike, such as the sum.

    Returns:
        The eigenvalues `(count,)`, ascending, in the library of the points, and a form with an
        orthonormal channel for each, so that `modes[i]` belongs to `values[i]`.

    Examples:
        >>> string = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.5], [np.pi]])
        >>> values, modes = cc.eigenforms(string, 0, 2, order=6, boundary="relative")
        >>> values.round(5), cc.norm(modes, string).round(9)
        (array([1., 4.]), array([1., 1.]))
    """
    order = checked_order(order, instance(mesh, Mesh, "mesh").complex.dim)
    moved = _beside(mesh, weight)
    space, weight = _space(moved, integer(k, "k"), order), _as_weight(weight, moved)
    outside, rule = unconstrained_cells(space.complex, moved, boundary), _rule(exact_to, order)
    laplacian = _laplacian(space, moved, outside, weight, rule, is_reused=True)
    values, modes = laplacian.eigenpairs(integer(count, "count", 1))
    return values, ElementForm(mesh, k, order, modes)


def norm(
    form: Any,
    mesh: Mesh | None = None,
    *,
    metric: CochainMetric | None = None,
    exact_to: int | None = None,
) -> Array:
    """‖ω‖ = (∫ |ω|² dV)^½ over a mesh. On a surface in space, only the part along it counts.

    Args:
        form: A form, a cochain, or a function.
        mesh: A mesh or a batch. A cochain needs none.
        metric: For a cochain, as for `hodge_star`.
        exact_to: The exactness of the quadrature. Sums of polynomial forms and of the mesh's own
            element forms need none.

    Returns:
        Shape `(*channels,)`, or `(members, *channels)` for a batch.

    Examples:
        >>> float(cc.norm(3, cc.Mesh([[0, 1]], [[0.0], [4.0]])))
        6.0
    """
    if isinstance(form, Cochain) and (metric is not None or not isinstance(mesh, Mesh)):
        return cochain_norm(form, mesh, metric)
    if metric is not None:
        raise ValueError("Expected `metric` only with a cochain.")
    mesh = _beside(instance(mesh, Mesh, "mesh"), form)
    form = _as_form(form, mesh)
    _space(mesh, form.degree, 1)
    if exact_to is None and (degree := _polynomial_degree(form, mesh)) is None:
        raise NoExactIntegralError("Only polynomials and element forms have an exact norm")
    return norms(form, mesh, 2 * degree if exact_to is None else exact_to)  # type: ignore[operator]


def _beside(mesh: Mesh, *data: Any) -> Mesh:
    """The mesh with floating points, in the library of any array among the data."""
    points = ops(mesh.points).floating(mesh.points)
    for entry in data:
        entry = entry.values if isinstance(entry, Cochain | Chain) else entry
        like = entry.as_form()._like() if isinstance(entry, FormLike) else entry
        if isinstance(points, np.ndarray) and is_array(like) and ops(like).name != "NumPy":
            points = points_like(mesh, ops(like).xp.abs(ops(like).floating(like)))
    return mesh if points is mesh.points else mesh.with_points(points)


def _as_form(given: Any, mesh: Mesh) -> Form:
    if isinstance(given, Cochain):
        library = ops(mesh.points)
        values = ops(given.values).floating(given.values)
        return whitney_form(given._with(library.move(values, mesh.points)), mesh)
    is_form = isinstance(given, FormLike)
    return form_on(given if is_form else as_zero_form(given, mesh.ambient_dim), mesh)


def _is_zero(given: Any) -> bool:
    return isinstance(given, numbers.Number) and not given


def _space(mesh: Mesh, k: int, order: int) -> ElementSpace:
    if k > mesh.complex.dim:
        raise ValueError(
            f"Expected a degree of at most {mesh.complex.dim}, the mesh's dimension, got {k}."
        )
    return ElementSpace(known_complex(mesh.complex), k, order)


def _polynomial_degree(form: Form, mesh: Mesh) -> int | None:
    degrees = []
    for term in form._terms():
        while isinstance(term, Scaled):
            term = term.form
        if isinstance(term, PiecewiseForm) and term.mesh.complex is mesh.complex:
            degrees.append(term.order)
        elif (polynomial := term._as_polynomial()) is not None:
            degrees.append(total_degree(polynomial._exponents))
        else:
            return None
    return max(degrees)


def _rule(exact_to: int | None, order: int, form: Any = None, mesh: Any = None) -> int:
    """Never less than 2r, which products of the basis need."""
    if exact_to is not None:
        return max(integer(exact_to, "exact_to"), 2 * order)
    degree = _polynomial_degree(form, mesh) if isinstance(form, Form) else None
    return 2 * order + 2 if degree is None else order + max(order, degree)


def _as_weight(weight: Any, mesh: Mesh) -> Form | None:
    if weight is None:
        return None
    if isinstance(weight, Cochain) and weight.degree:
        raise ValueError("Expected a function as the weight. Pass numbers for simplices bare.")
    if isinstance(weight, list | tuple) or (is_array(weight) and weight.ndim):
        return SimplexConstants(mesh, as_array(weight, "the weight"))
    form = _as_form(weight, mesh)
    if form.degree:
        raise ValueError(f"Expected a function as the weight, got a {form.degree}-form.")
    return form


def _laplacian(
    space: ElementSpace,
    mesh: Mesh,
    outside: list[HostArray],
    weight: Form | None,
    rule: int,
    is_reused: bool = False,
) -> Laplacian:
    weights, points = [], mesh.points
    if weight is not None:
        degree = _polynomial_degree(weight, mesh)
        rule = 0 if degree == 0 else max(rule, 2 * space.order + (degree or 2))
        for group in maximal_groups(space.complex, points):
            values = sampled(weight, mesh, group, rule)
            if math.prod(values.shape[2:]) != 1:
                raise ValueError(f"Expected one weight, got channels {tuple(values.shape[2:-1])}.")
            weights.append(ops(values).xp.reshape(values, values.shape[:2]))
    settings: dict[str, Any] = {"weights": weights, "exact_to": rule, "is_reused": is_reused}
    return Laplacian(space, "whitney", points, points, outside, **settings)


def _loads(source: Form | Chain, mesh: Mesh, space: ElementSpace, rule: int) -> Array:
    if not isinstance(source, Chain):
        return loads_of(source, mesh, space, rule)
    require_same_complex(source.complex, mesh.complex)
    values = source.values.toarray() if is_sparse(source.values) else source.values
    values = cast_like(values, mesh.points)
    # Only the Whitney forms have integrals over the k-simplices.
    return ops(values).xp.concat([values, zeros(space.size - values.shape[0], values)], axis=0)


def _fixed(
    trace: Form,
    mesh: Mesh,
    space: ElementSpace,
    weight: Form | None,
    outside: list[HostArray],
    rule: int,
) -> Array:
    """σ = w δg above g, on the relative part of the boundary."""
    chosen, k = [~mask for mask in outside], space.degree
    u = interpolated(trace, mesh, space.order, rule, chosen)
    if not k:
        return u
    sigma = zeros(space.of_degree(k - 1).size, u)
    if mesh.complex.dim == mesh.ambient_dim and not isinstance(trace, WhitneyForm):
        flux = form_codifferential(trace, None)
        sigma = interpolated(flux * weight if weight else flux, mesh, space.order, rule, chosen)
    return ops(u).xp.concat(_broadcast([sigma, u]), axis=0)


def _broadcast(arrays: list[Array]) -> list[Array]:
    """With their own rows, and one shape of channels and one type."""
    if len(arrays) == 1:
        return arrays
    first, second = aligned(*arrays, 1, 0)  # type: ignore[call-arg]
    xp = ops(first).xp
    blank = xp.zeros_like(first[:1, ...]) + xp.zeros_like(second[:1, ...])
    return [first + blank, second + blank]


def _compatible(laplacian: Laplacian, loads: Array, fixed: Array | None) -> Array:
    """The loads, unless much of them is harmonic."""
    k, sequence = laplacian.k, laplacian.sequence
    if not sequence.betti(k):
        return loads

    def check(system: HodgeSystem, values: HostArray) -> HostArray:
        f, sigma = np.split(values, [sequence.size(k)])
        flux = system.mass(k) @ (sequence.d(k - 1) @ sigma) if len(sigma) else np.zeros_like(f)
        part = system.harmonic(k, f - flux)
        # For a function with Neumann's condition, this is |∫ f| / ∫ |f|.
        total = np.sum((np.abs(f) + np.abs(flux)) * np.abs(part), axis=0)
        share = np.max(np.sum((f - flux) * part, axis=0) / np.where(total > 0, total, 1))
        message = (
            f"About {share:.0%} of the source is harmonic{' (its mean)' * (not k)}, and no "
            'solution reaches that part. Balance it, change `boundary`, or pass harmonic="remove".'
        )
        if share > _INCOMPATIBLE:
            raise ValueError(f"The data are incompatible. {message}")
        if share > _SLIGHT:
            warnings.warn(message, stacklevel=7)
        return np.zeros((1, values.shape[1]))

    xp = ops(loads).xp
    both = (
        loads if fixed is None else xp.concat([loads, fixed[: sequence.size(k - 1), ...]], axis=0)
    )
    return loads + laplacian.on_host(check, both, 1)
