"""Metrics of any signature, with their curvature and their Hodge stars.

By Jacobi's identity for complementary minors, ⋆ω = √|g| / det g · Λ(g) ⋆ₑω, where ⋆ₑ is Euclidean
and Λ(g) holds the minors of g. So every step is a product of forms.
"""

import contextlib
import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

from cochains._base.arrays import Array, ops
from cochains._base.checks import integer
from cochains._base.constants import (
    UndecidedError,
    as_constants,
    is_exact,
    is_expression,
    move_axis,
)

from .cells import Cells
from .channels import diagonal_sum
from .connections import lowered_connection, lowered_curvature, ricci_tensor
from .exterior import minors, star_components
from .form import (
    Composite,
    Form,
    FormLike,
    as_form,
    components_at,
    contraction,
    derivative,
    matrix_wedge,
    product,
    wedge_forms,
    with_channel,
)
from .matrices import (
    as_channels,
    as_components,
    compound,
    determinant,
    inverse,
    stacked,
    transposed,
)
from .operands import input_size, on_rows
from .polynomial import constant_form

_ASYMMETRIC = "Expected a symmetric metric. For a network's matrix A, use A + Aᵀ or A Aᵀ."
_DEGENERATE = "Expected a {} that is not degenerate, got one whose determinant vanishes."


def _kept(compute: Callable[["Metric"], Form]) -> property:
    """A property that is computed once for formulas. Others may hold a tracer or a graph."""
    name = f"{compute.__name__}_kept"

    def get(metric: "Metric") -> Form:
        if not metric._rows._is_exact():
            return compute(metric)
        if name not in vars(metric):
            setattr(metric, name, compute(metric))
        return vars(metric)[name]  # type: ignore[no-any-return]

    return property(get)


class Metric:
    """g = Σ g_ij dx_i dx_j on Rⁿ, of any signature.

    `symbolic.metric` makes one from formulas, and `pullback(map, metric)` the one that a map
    induces. A function is checked for symmetry and degeneracy wherever it is evaluated. Metrics
    with formulas are equal if their entries are.

    Args:
        matrix: A constant `(n, n)` on any backend; a function or a network from `(points, n)` to
            `(points, n, n)`; or a 0-form with channels `(n, n)`.
        ambient_dim: n, for a function.
        jacobian: ∂g_ij/∂x_l as a function to `(points, n, n, n)`, which derivatives on NumPy need.

    Examples:
        >>> minkowski = cc.Metric(np.diag([-1, 1]))
        >>> dt = cc.PolynomialForm([[0, 0]], [[1, 0]], degree=1)
        >>> cc.inner(dt, dt, minkowski) == -1
        True
    """

    _coframe: Form | None = None

    def __init__(
        self,
        matrix: Any,
        ambient_dim: int | None = None,
        *,
        jacobian: Callable[[Array], Array] | None = None,
    ) -> None:
        if isinstance(matrix, FormLike):
            entries = matrix.as_form()
            if entries.degree:
                raise ValueError(f"Expected a 0-form as a metric, got a {entries.degree}-form.")
            if entries._has_formula():
                _require_square(entries._channel_shape(), entries.ambient_dim)
            rows = as_components(entries, 1)
        elif callable(matrix) and not is_expression(matrix):
            n = integer(ambient_dim or input_size(matrix), "ambient_dim", 1)
            slopes = None if jacobian is None else functools.partial(on_rows, jacobian)
            rows = Form(functools.partial(on_rows, matrix), 1, n, jacobian=slopes)
        else:
            values = as_constants(matrix, "the metric")
            _require_square(tuple(values.shape), values.shape[0] if values.ndim else 1)
            if not is_exact(values):
                values = _checked(values, "metric")
            rows = constant_form(values, 1, values.shape[0])
        if ambient_dim not in (None, rows.ambient_dim):
            raise ValueError(f"Expected a metric on R^{ambient_dim}, got R^{rows.ambient_dim}.")
        self._set(rows, ())

    def _set(self, rows: Form, assumptions: tuple[Any, ...]) -> None:
        """`rows` is the 1-form with the channels Σ_j g_ij dx_j."""
        if rows._has_formula():
            rows = rows._simplified()
            if rows._is_exact() and rows != rows._mapped(lambda values: values.mT, 1):
                raise ValueError(_ASYMMETRIC)
        self._rows, top = _with_determinant(rows, "metric")
        self._assumptions = assumptions
        self._minors: dict[int, Form] = {}
        # `_root` is √|g| up to a sign that is constant wherever g is a metric.
        self._determinant, self._root, self._density = top._roots(assumptions)

    @classmethod
    def _from_rows(cls, rows: Form, assumptions: tuple[Any, ...] = ()) -> Self:
        metric = object.__new__(cls)
        metric._set(rows, assumptions)
        return metric

    @property
    def ambient_dim(self) -> int:
        """n."""
        return self._rows.ambient_dim

    @property
    def volume_form(self) -> Form:
        """vol = √|det g| dx₁ ∧ … ∧ dx_n."""
        return self._density._mapped(lambda values: values, self.ambient_dim)

    def __call__(self, points: Any) -> Array:
        """The matrices `(..., n, n)` at points `(..., n)`."""
        return self._rows(points)

    def assuming(self, *inequalities: Any) -> Self:
        """The metric on the region where these hold, such as `sympy.sin(theta) > 0`.

        They decide signs under the root in √|det g|, which otherwise keeps its `Abs`.
        """
        metric = self._from_rows(self._entries, (*self._assumptions, *inequalities))
        metric._coframe = self._coframe
        return metric

    def in_coframe(self, coframe: FormLike | Sequence[FormLike]) -> Self:
        """The same metric, whose matrices of forms refer to a coframe and not to the dx_i.

        Args:
            coframe: n 1-forms e_a, as a list or as channels. They need not be orthonormal.

        Examples:
            >>> import sympy as sp
            >>> from cochains import symbolic
            >>> r, t = sp.symbols("r t")
            >>> dr, dt = symbolic.differentials(r, t)
            >>> symbolic.metric(sp.diag(1, r**2), r, t).in_coframe([dr, r * dt]).connection
            [[ 0, -dt],
             [dt,   0]]
        """
        rows = stacked(coframe) if isinstance(coframe, list | tuple) else as_form(coframe)
        if (rows.degree, rows.ambient_dim) != (1, n := self.ambient_dim):
            raise ValueError(
                f"Expected 1-forms on R^{n} as a coframe, got {rows.degree}-forms on "
                f"R^{rows.ambient_dim}."
            )
        if rows._has_formula():
            _require_square((*rows._channel_shape(), n), n, "coframe")
        metric = copy.copy(self)
        metric._coframe = _with_determinant(rows, "coframe")[0]
        return metric

    @property
    def matrix(self) -> Form:
        """The g_ij, as a 0-form with channels `(n, n)`."""
        return self._tensor(as_channels(self._rows))

    @property
    def connection(self) -> Form:
        """Levi-Civita's connection: the matrix of 1-forms ω_ij = Σ_k Γⁱ_kj dx_k."""
        if self._coframe is None:
            return as_form(self._connection)
        change = as_channels(self._coframe)
        moved = matrix_wedge(change, self._connection) - derivative(change)
        return matrix_wedge(moved, inverse(self._coframe))._simplified()

    @property
    def curvature(self) -> Form:
        """Ω = dω + ω ∧ ω: the matrix of 2-forms Ω_ij = ½ Σ_kl Rⁱ_jkl dx_k ∧ dx_l."""
        if self._coframe is None:
            return as_form(self._curvature)
        moved = matrix_wedge(as_channels(self._coframe), self._curvature)
        return matrix_wedge(moved, inverse(self._coframe))._simplified()

    @property
    def ricci(self) -> Form:
        """Ric_jl = Σ_i Rⁱ_jil, as a 0-form with channels `(n, n)`."""
        return self._tensor(self._ricci)

    @property
    def scalar_curvature(self) -> Form:
        """The trace of g⁻¹ Ric, which is 2 on the unit sphere."""
        return matrix_wedge(self._inverse, self._ricci)._mapped(diagonal_sum, 0)._simplified()

    @_kept
    def _inverse(self) -> Form:
        return inverse(self._rows)

    @_kept
    def _connection(self) -> Form:
        return matrix_wedge(self._inverse, lowered_connection(self._rows))._simplified()

    @_kept
    def _curvature(self) -> Form:
        lowered = lowered_curvature(lowered_connection(self._rows), self._connection)
        return matrix_wedge(self._inverse, lowered)._simplified()

    @_kept
    def _ricci(self) -> Form:
        return ricci_tensor(self._curvature)

    def _tensor(self, matrix: Form) -> Form:
        """A bilinear form, from the coordinates to the coframe."""
        if self._coframe is None:
            return matrix
        frame = inverse(self._coframe)
        return matrix_wedge(transposed(frame), matrix_wedge(matrix, frame))._simplified()

    def _lie_derivative(self, field: Form) -> Form:
        """(L_X g)_ij = X g_ij + Σ_k (g_ik ∂_j Xᵏ + g_jk ∂_i Xᵏ)."""
        matrix, field = as_channels(self._rows), field._of_channels(lambda values: values, 0)
        stretch = as_channels(matrix_wedge(matrix, derivative(as_channels(field))))
        along = contraction(field, derivative(matrix))
        return self._tensor((along + stretch + transposed(stretch))._simplified())

    def _compound(self, k: int) -> Form:
        if k not in self._minors:
            self._minors[k] = compound(self._rows, k)
        return self._minors[k]

    def _lowered(self, form: Form) -> Form:
        """Λ(g) applied to the components."""
        if form.ambient_dim != self.ambient_dim:
            raise ValueError(
                f"Expected a metric on R^{form.ambient_dim}, where the form lives, got one on "
                f"R^{self.ambient_dim}. Pull it back to the form's space."
            )
        if not form.degree:
            return form
        return as_components(dot(self._compound(form.degree), with_channel(form)), form.degree)

    def _pulled_back(self, map: Form) -> Self:
        """Σ_i dφ_i ⊗ φ*(g_i)."""
        rows = with_channel(self._rows.pullback(map))
        return self._from_rows(wedge_forms(map._gradient(), rows)._mapped(_summed_over_rows, 1))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Metric):
            return NotImplemented
        return bool(self._entries == other._entries)

    def __hash__(self) -> int:
        return hash(self.ambient_dim)

    @property
    def _entries(self) -> Form:
        """`_rows`, without the checks of their values."""
        return self._rows.form if isinstance(self._rows, _Checked) else self._rows

    def __repr__(self) -> str:
        if not hasattr(self._rows, "coordinates"):
            return f"Metric(ambient_dim={self.ambient_dim})"
        return f"Metric({self._rows.components.tolist()}, {self._rows.coordinates})"  # type: ignore[attr-defined]


def star(form: Form, metric: Metric | None) -> Form:
    """⋆ω, with α ∧ ⋆β = ⟨α, β⟩ vol."""
    if metric is None:
        return _unscaled_star(form, None)
    return _unscaled_star(form, metric) * (metric._density / metric._determinant)


def inner_product(left: Form, right: Form, metric: Metric | None) -> Form:
    top = wedge_forms(left, _unscaled_star(right, metric))._mapped(lambda values: values, 0)
    return top if metric is None else top / metric._determinant


def raised(form: Form, metric: Metric | None) -> Form:
    """The 1-form with the components g^ij ω_j."""
    if metric is None:
        return form
    turned = _unscaled_star(_unscaled_star(form, metric), None) / metric._determinant
    return turned if form.ambient_dim % 2 else -turned


def form_codifferential(form: Form, metric: Metric | None) -> Form:
    """δ = (−1)^k ⋆⁻¹ d ⋆. The sign of the root cancels, so it needs no assumption."""
    k, n = form.degree, form.ambient_dim
    dual = _unscaled_star(form, metric)
    dual = dual if metric is None else dual * (metric._root / metric._determinant)
    result = _unscaled_star(derivative(dual), metric)
    result = result if metric is None else result / metric._root
    return result if n * (k + 1) % 2 else -result


def _unscaled_star(form: Form, metric: Metric | None) -> Form:
    k, n = form.degree, form.ambient_dim
    if k > n:
        raise ValueError(f"Expected a form of degree at most {n} on R^{n}, got degree {k}.")
    flat = form._mapped(lambda components: star_components(components, k, n), n - k)
    return flat if metric is None else metric._lowered(flat)


def dot(left: Form, right: Form) -> Form:
    """The 0-form that sums the products of the components."""
    return product(left, right, lambda a, b: ops(a).xp.sum(a * b, axis=-1, keepdims=True), 0)


def _summed_over_rows(values: Array) -> Array:
    return ops(values).xp.sum(values, axis=-3)


def _require_square(shape: tuple[int, ...], n: int, what: str = "metric") -> None:
    if shape != (n, n):
        raise ValueError(f"Expected a {what} of shape ({n}, {n}) on R^{n}, got {shape}.")


def _with_determinant(rows: Form, what: str) -> tuple[Form, Form]:
    """The rows of a metric or a coframe, checked now or wherever they are evaluated."""
    rows = rows if rows._is_exact() else _Checked(rows, what)
    top = determinant(rows)
    with contextlib.suppress(UndecidedError):
        if top._is_exact() and top == 0 * top:
            raise ValueError(_DEGENERATE.format(what))
    return rows, top


def _checked(matrices: Array, what: str) -> Array:
    """The matrices `(..., n, n)`, unless one is singular, or as a metric asymmetric."""
    library = ops(matrices)
    xp, fixed = library.xp, library.stop_gradient(matrices)
    rounding, sizes = xp.finfo(fixed.dtype).eps, xp.max(xp.abs(fixed), axis=-1, keepdims=True)
    if what == "metric":
        is_skew = xp.abs(fixed - fixed.mT) > rounding**0.5 * xp.maximum(sizes, sizes.mT)
        matrices = library.provided(~xp.any(is_skew), matrices, ValueError, _ASYMMETRIC)
    # Scaled so that the units of the coordinates play no part.
    roots = xp.sqrt(xp.where(sizes > 0, sizes, xp.ones_like(sizes)))
    volumes = minors(move_axis(fixed / roots / roots.mT, -2, 0))
    is_flat = xp.abs(volumes) <= 8 * rounding
    return library.provided(~xp.any(is_flat), matrices, ValueError, _DEGENERATE.format(what))


class _Checked(Composite):
    """The rows of a metric or a coframe in floating point."""

    def __init__(self, form: Form, what: str) -> None:
        super().__init__(form)
        self.what = what

    def on_cells(self, cells: Cells) -> Array:
        values = components_at(self.form, cells)
        _require_square(tuple(values.shape[cells.points.ndim - 1 :]), self._ambient_dim, self.what)
        return _checked(values, self.what)

    def _gradient(self) -> Form:
        return self.form._gradient()
