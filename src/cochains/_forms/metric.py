"""Metrics of any signature, and their Hodge stars.

By Jacobi's identity for complementary minors, ⋆ω = √|g| / det g · Λ(g) ⋆ₑω, where ⋆ₑ is Euclidean
and Λ(g) holds the minors of g. So no matrix is inverted, and every step is a product of forms.
"""

import functools
from collections.abc import Callable
from typing import Any, Self

from cochains._base.arrays import Array, ops
from cochains._base.checks import integer
from cochains._base.constants import as_constants, is_exact, is_expression, move_axis

from .cells import Cells
from .exterior import index_columns, minors, star_components
from .form import (
    Composite,
    Form,
    FormLike,
    components_at,
    derivative,
    product,
    wedge_forms,
    with_channel,
)
from .operands import input_size, on_rows
from .polynomial import constant_form

_ASYMMETRIC = "Expected a symmetric metric. For a network's matrix A, use A + Aᵀ or A Aᵀ."
_DEGENERATE = "Expected a metric that is not degenerate, got one whose determinant vanishes."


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
            rows = entries._mapped(lambda values: values[..., 0], 1)
        elif callable(matrix) and not is_expression(matrix):
            n = integer(ambient_dim or input_size(matrix), "ambient_dim", 1)
            slopes = None if jacobian is None else functools.partial(on_rows, jacobian)
            rows = Form(functools.partial(on_rows, matrix), 1, n, jacobian=slopes)
        else:
            values = as_constants(matrix, "the metric")
            _require_square(tuple(values.shape), values.shape[0] if values.ndim else 1)
            if not is_exact(values):
                values = _checked(values)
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
        self._rows, self._assumptions = rows if rows._is_exact() else _Checked(rows), assumptions
        self._minors: dict[int, Form] = {}
        top = self._compound(self.ambient_dim)._mapped(lambda values: values[..., 0, :], 0)
        if top._is_exact() and top == 0 * top:
            raise ValueError(_DEGENERATE)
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
        return self._from_rows(self._rows, (*self._assumptions, *inequalities))

    def _compound(self, k: int) -> Form:
        """The k×k minors, as a k-form with a channel for each set of rows."""
        if k not in self._minors:
            picks = index_columns(self.ambient_dim, k)
            factors = (self._rows._mapped(functools.partial(_rows_at, rows), 1) for rows in picks)
            self._minors[k] = functools.reduce(wedge_forms, factors)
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


def as_components(form: Form, degree: int) -> Form:
    """The last channel axis of a 0-form as the components of a form."""
    return form._mapped(lambda values: values[..., 0], degree)


def _rows_at(rows: Array, values: Array) -> Array:
    return ops(values).take(values, rows, axis=-2)


def _summed_over_rows(values: Array) -> Array:
    return ops(values).xp.sum(values, axis=-3)


def _require_square(shape: tuple[int, ...], n: int) -> None:
    if shape != (n, n):
        raise ValueError(f"Expected a metric of shape ({n}, {n}) on R^{n}, got {shape}.")


def _checked(matrices: Array) -> Array:
    """The matrices `(..., n, n)`, unless one is asymmetric or singular beyond rounding."""
    library = ops(matrices)
    xp, fixed = library.xp, library.stop_gradient(matrices)
    rounding, sizes = xp.finfo(fixed.dtype).eps, xp.max(xp.abs(fixed), axis=-1, keepdims=True)
    is_skew = xp.abs(fixed - fixed.mT) > rounding**0.5 * xp.maximum(sizes, sizes.mT)
    matrices = library.provided(~xp.any(is_skew), matrices, ValueError, _ASYMMETRIC)
    # Scaled so that the units of the coordinates play no part.
    roots = xp.sqrt(xp.where(sizes > 0, sizes, xp.ones_like(sizes)))
    volumes = minors(move_axis(fixed / roots / roots.mT, -2, 0))
    is_flat = xp.abs(volumes) <= 8 * rounding
    return library.provided(~xp.any(is_flat), matrices, ValueError, _DEGENERATE)


class _Checked(Composite):
    """The rows of a metric in floating point."""

    def on_cells(self, cells: Cells) -> Array:
        values = components_at(self.form, cells)
        _require_square(tuple(values.shape[cells.points.ndim - 1 :]), self._ambient_dim)
        return _checked(values)

    def _gradient(self) -> Form:
        return self.form._gradient()
