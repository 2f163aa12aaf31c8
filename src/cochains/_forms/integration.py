"""The de Rham map: integrating forms over simplices and chains."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, overload

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, ops
from cochains._base.checks import instance, integer
from cochains._base.deadline import deadline
from cochains._complex.cochain import Chain, Cochain, weigh
from cochains._complex.complex import require_same_complex
from cochains._complex.mesh import Mesh

from .cells import Cells, curved_integrals
from .form import Form, FormLike, as_form, components_at
from .quadrature import QuadratureRule, rule_arrays

# Numbers held by one chunk of evaluations, taking each to be at least as wide as a small layer.
_CHUNK_NUMBERS = 2**20
_LEAST_WIDTH = 128
# Chunks sized for a processor's cache would leave an accelerator idle.
_ACCELERATOR_FACTOR = 128
# A form that reads cells holds values for all of them, and so does the gradient of each chunk.
_MOST_CHUNKS = 32
# An exact integral over curved simplices chooses its own rule.
_TYPICAL_NODES = 16

_SHARED_GRADIENT = (
    "This mesh shares equal simplices, so it has no gradient in its points. Use "
    "mesh.with_points(mesh.points), which drops the sharing."
)


class Domain(ABC):
    """Something other than a mesh that forms are integrated over."""

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def ambient_dim(self) -> int: ...

    @abstractmethod
    def _boundary(self) -> "Domain": ...

    @abstractmethod
    def _integral(self, form: Form, exact_to: int | None) -> Array: ...


@overload
def integrate(
    form: FormLike,
    mesh: Mesh,
    *,
    exact_to: int | None = ...,
    rule: QuadratureRule | None = ...,
    timeout: float | None = ...,
) -> Cochain: ...
@overload
def integrate(
    form: FormLike,
    mesh: Mesh | Domain,
    *,
    exact_to: int | None = ...,
    rule: QuadratureRule | None = ...,
    over: Chain | None = ...,
    timeout: float | None = ...,
) -> Array: ...
def integrate(
    form: FormLike,
    mesh: Mesh | Domain,
    *,
    exact_to: int | None = None,
    rule: QuadratureRule | None = None,
    over: Chain | None = None,
    timeout: float | None = None,
) -> Any:
    """∫_σ ω for every k-simplex σ of a mesh, where k is the degree of ω.

    By quadrature this is Σ_I ε_I(σ) Σ_q w_q f_I(p_q), with ε_I the k×k minors of σ's edges over
    k!. It is differentiable in the points and in whatever the form depends on. On a curved
    mesh the edges are tangents at each node, and the rule is raised to stay as exact.

    Args:
        form: A form on the mesh's Rⁿ.
        mesh: A mesh or a batch. If it has no k-simplices, the result has no rows. Or a
            `symbolic.Patch`.
        exact_to: The polynomial degree up to which the quadrature is exact. With neither this
            nor `rule`, the integral is exact or an error is raised.
        rule: A quadrature rule of your own.
        over: A k-chain to integrate over, in place of each simplex.
        timeout: The seconds after which SymPy's search ends in a `TimeoutError`.

    Returns:
        A k-cochain with values `(n_k, *channels)`, the *integration matrix*; or with `over`,
        an array `(*chain channels, *channels)`. A patch gives its one integral.

    Examples:
        >>> x_dy = cc.PolynomialForm([[1, 0]], [[0, 1]], degree=1)
        >>> cc.integrate(x_dy, cc.Mesh([[0, 1]], [[0, 0], [1, 3]])).values
        array([Fraction(3, 2)], dtype=object)
    """
    if timeout is not None:
        with deadline(timeout, f"No integral was found in {timeout} s. Pass `exact_to` instead."):
            return integrate(form, mesh, exact_to=exact_to, rule=rule, over=over)
    if isinstance(mesh, Domain):
        form = as_form(form)
        if (form.degree, form.ambient_dim) != (mesh.dim, mesh.ambient_dim) or rule or over:
            raise ValueError(
                f"Expected a {mesh.dim}-form on R^{mesh.ambient_dim} for this patch, with no "
                f"`rule` or `over`; got a {form.degree}-form on R^{form.ambient_dim}."
            )
        return mesh._integral(form, exact_to)
    form = form_on(form, mesh)
    choice = chosen_rule(exact_to, rule)
    if over is not None:
        return _over_chain(form, mesh, choice, instance(over, Chain, "over"))

    points, library = mesh.points, ops(mesh.points)
    shared = mesh._shared.get(form.degree)
    if shared is None or library.tracks_gradient(points) or form._reads_cells():
        values = over_cells(form, Cells.of(mesh, form.degree), choice)
    else:
        points = library.forbid_gradient(points, _SHARED_GRADIENT)
        values = over_cells(form, Cells(points, shared.rows), choice)
        values = ops(values).take(values, shared.kinds)
    return Cochain._unchecked(mesh.complex, form.degree, values)


def chosen_rule(exact_to: int | None, rule: QuadratureRule | None) -> QuadratureRule | int | None:
    if exact_to is not None and rule is not None:
        raise ValueError("Expected `exact_to` or `rule`, got both. Leave one out.")
    if rule is not None:
        return instance(rule, QuadratureRule, "rule")
    return None if exact_to is None else integer(exact_to, "exact_to")


def form_on(form: FormLike, mesh: Mesh) -> Form:
    """The form, if it lives in the mesh's space."""
    form, mesh = as_form(form), instance(mesh, Mesh, "mesh")
    if form.ambient_dim != mesh.ambient_dim:
        raise ValueError(
            f"Expected a mesh in R^{form.ambient_dim}, where the form lives, got one in "
            f"R^{mesh.ambient_dim}. Make the form with ambient_dim={mesh.ambient_dim}, or a "
            f"pullback with source_dim={mesh.ambient_dim}."
        )
    return form


def _over_chain(form: Form, mesh: Mesh, rule: QuadratureRule | int | None, chain: Chain) -> Array:
    require_same_complex(mesh.complex, chain.complex)
    if chain.degree != form.degree:
        raise ValueError(
            f"Expected a chain of the form's degree {form.degree}, got {chain.degree}."
        )
    support, coefficients = None, chain.values
    if isinstance(coefficients, (np.ndarray, scipy.sparse.csr_array)):
        # The form need not be defined away from the chain.
        support = np.unique(np.asarray(coefficients.nonzero()[0], np.int64))
        coefficients = coefficients[support]
    return weigh(over_cells(form, Cells.of(mesh, form.degree, support), rule), coefficients)


def over_cells(form: Form, cells: Cells, rule: QuadratureRule | int | None) -> Array:
    """Integrals over the simplices with these corners: by a rule, to that exactness, or exact."""
    if cells._is_curved:
        return _over_curved_cells(form, cells, rule)
    if rule is None:
        return in_chunks(form.exact_integral, form, cells, form.degree + 1)
    cells = cells._floating()
    nodes, weights = rule_arrays(rule, form.degree, cells._points)
    if (values := form._unchunked(cells, nodes, weights)) is not None:
        return values
    return in_chunks(
        lambda part: form._integrate(part, nodes, weights), form, cells, nodes.shape[0]
    )


def _over_curved_cells(form: Form, cells: Cells, rule: QuadratureRule | int | None) -> Array:
    if rule is None:
        return in_chunks(
            lambda part: form.exact_integral(part._without_corners()), form, cells, _TYPICAL_NODES
        )
    exactly = cells._exactness(rule) if isinstance(rule, int) else rule
    count = rule_arrays(exactly, form.degree, cells._floating()._points)[0].shape[0]
    components = functools.partial(components_at, form)
    return in_chunks(lambda part: curved_integrals(components, part, exactly), form, cells, count)


def in_chunks(
    compute: Callable[[Cells], Array], form: Form, cells: Cells, evaluations: int
) -> Array:
    """`compute(cells)` in pieces of bounded memory, when each simplex evaluates `form` so often."""
    points, count = cells._points, cells._count()
    library = ops(points)
    numbers = _CHUNK_NUMBERS * (1 if library.is_on_cpu(points) else _ACCELERATOR_FACTOR)
    size = max(1, numbers // (evaluations * max(form._width(), _LEAST_WIDTH)))
    if not (form._reads_cells() or cells._is_curved) and cells._rows is not None:
        # The simplices are told by their corners alone, which spares a gather.
        return library.map_pieces(
            lambda rows: compute(Cells(points, rows)), cells._rows, size, points
        )
    size = max(size, count // _MOST_CHUNKS if form._reads_cells() else 1)
    if count <= size:
        return compute(cells)
    index = library.move(library.xp.arange(count), points)[:, None]
    return library.map_pieces(lambda part: compute(cells._part(part[:, 0])), index, size, points)
