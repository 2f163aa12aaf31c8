"""Vector fields, and the verbs that take or give them."""

from collections.abc import Callable, Sequence
from typing import Self, TypeAlias, overload

from numpy.typing import ArrayLike

from cochains._base.arrays import Array
from cochains._base.checks import instance
from cochains._base.constants import is_expression
from cochains._forms.form import Form, FormLike, as_form, contraction, derivative, with_channel
from cochains._forms.matrices import as_components
from cochains._forms.metric import Metric, dot, raised

from .arguments import Expression, MapLike, as_map, as_vector_field, field_space


class VectorField:
    """X = Σ Xⁱ ∂_i on Rⁿ. Fields add, and are scaled as forms are.

    `lie_derivative(X, Y)` is the bracket [X, Y]. Wherever a field is expected, its `components`
    will do as well.

    Args:
        components: A constant vector, a function from `(points, n)` to `(points, n)`, an
            `AffineMap`, SymPy expressions, or the 1-form that has the same components.
        coordinates: For expressions, the n symbols. For a function, the number n.

    Examples:
        >>> import sympy as sp
        >>> x, y = sp.symbols("x y")
        >>> cc.lie_derivative(cc.VectorField([1, 0], [x, y]), cc.VectorField([-y, x], [x, y]))
        ∂y
    """

    __array_ufunc__ = None
    _op_priority = FormLike._op_priority

    def __init__(
        self, components: "FieldLike", coordinates: Sequence[Expression] | int | None = None
    ) -> None:
        components = getattr(components, "_field", components)
        self._field: Form = as_vector_field(components, field_space(components, coordinates))

    @property
    def ambient_dim(self) -> int:
        """n."""
        return self._field.ambient_dim

    @property
    def components(self) -> Array:
        """The expressions Xⁱ of a symbolic field."""
        return self._field.components  # type: ignore[attr-defined]

    def simplify(self) -> Self:
        """A symbolic field with its components simplified."""
        return type(self)(self._field._simplified())

    def __call__(self, points: ArrayLike) -> Array:
        """The vectors `(..., n)` at points `(..., n)`."""
        return self._field(points)

    def __add__(self, other: "VectorField") -> Self:
        if not isinstance(other, VectorField):
            return NotImplemented
        return type(self)(self._field + other._field)

    def __sub__(self, other: "VectorField") -> Self:
        return self + -other

    def __neg__(self) -> Self:
        return self * -1

    def __mul__(self, factor: complex | Expression | FormLike | Array) -> Self:
        return (
            NotImplemented if isinstance(factor, VectorField) else type(self)(self._field * factor)
        )

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex | Expression | FormLike | Array) -> Self:
        return type(self)(self._field / divisor)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FormLike):
            return False
        return bool(self._field == getattr(other, "_field", other))

    def __hash__(self) -> int:
        return hash(self._field)

    def __repr__(self) -> str:
        text = getattr(self._field, "_as_field", None)
        return text(latex=False) if text else f"VectorField(ambient_dim={self.ambient_dim})"

    def _repr_latex_(self) -> str | None:
        text = getattr(self._field, "_as_field", None)
        return text and f"${text(latex=True)}$"


FieldLike: TypeAlias = VectorField | MapLike


def interior(field: FieldLike, form: FormLike) -> Form:
    """The interior product (ι_X ω)(v₂, …, v_k) = ω(X, v₂, …, v_k).

    Args:
        field: X, as a `VectorField`, a constant vector `(n,)`, a function from `(points, n)` to
            `(points, n)`, an `AffineMap`, SymPy expressions as for `pullback`, or the 1-form that
            has the same components. The last can carry channels or a `jacobian`.
        form: A form of degree at least 1.

    Examples:
        >>> area = cc.PolynomialForm([[0, 0]], [[1]], degree=2)
        >>> cc.interior([3, 4], area)([0.0, 0.0])
        array([-4.,  3.])
    """
    form = as_form(form)
    if form.degree == 0:
        raise ValueError(
            "Expected a form of degree at least 1, got a 0-form, which takes no vector."
        )
    return contraction(as_vector_field(field, form), form)


@overload
def lie_derivative(field: FieldLike, form: VectorField) -> VectorField: ...
@overload
def lie_derivative(field: FieldLike, form: FormLike | Metric) -> Form: ...
def lie_derivative(field: FieldLike, form: FormLike | VectorField | Metric) -> Form | VectorField:
    """The rate of change along the flow of X: L_X ω = ι_X dω + d ι_X ω, and L_X Y = XY − YX.

    Args:
        field: X, given as for `interior`.
        form: A form of any degree; a `VectorField` for the Lie bracket [X, Y]; or a `Metric`,
            which gives a matrix of functions that vanishes for a Killing field.

    Examples:
        >>> area = cc.PolynomialForm([[0, 0]], [[1]], degree=2)
        >>> cc.lie_derivative(cc.AffineMap(np.eye(2, dtype=int)), area) == 2 * area
        True
    """
    if isinstance(form, Metric):
        return form._lie_derivative(as_vector_field(field, form._entries))
    if isinstance(form, VectorField):
        first, second = as_vector_field(field, form._field), form._field
        return VectorField(_along(first, second) - _along(second, first))
    form = as_form(form)
    vectors = as_vector_field(field, form)
    along = interior(vectors, derivative(form))
    return along + derivative(interior(vectors, form)) if form.degree else along


def _along(field: Form, other: Form) -> Form:
    """Σ_j X^j ∂_j of the other's components."""
    slopes = other._gradient()._mapped(lambda partials: partials.mT, 1)
    return as_components(dot(slopes, with_channel(field)), 1)


def pushforward(
    map: MapLike,
    field: VectorField,
    *,
    inverse: MapLike | None = None,
    coordinates: Sequence[Expression] | None = None,
    jacobian: Callable[[Array], Array] | None = None,
) -> Form | VectorField:
    """φ_* X = Dφ X, for φ: Rᵐ → Rⁿ and a field on Rᵐ.

    Args:
        map: φ, as for `pullback`. Expressions are in the field's coordinates.
        field: X.
        inverse: φ⁻¹, as for `pullback`. With it the result is a `VectorField` on the image.
            Without it, that is a 0-form on Rᵐ with n channels: the vectors along φ.
        coordinates: The symbols of Rⁿ, for the inverse.
        jacobian: Dφ, which a function on NumPy needs.

    Examples:
        >>> double = cc.AffineMap([[2]])
        >>> cc.pushforward(double, cc.VectorField([3]), inverse=[[0.5]])([1.0])
        array([6.])
    """
    own = instance(field, VectorField, "field")._field
    has_formulas = isinstance(map, list | tuple) and any(is_expression(entry) for entry in map)
    names = getattr(own, "coordinates", None) if has_formulas else None
    slopes = as_map(map, own, own.ambient_dim, names, jacobian)._gradient()
    along = dot(as_components(slopes, 1), with_channel(own))
    if inverse is None:
        return along
    back = as_map(inverse, own, own.ambient_dim, coordinates)
    return VectorField(as_components(along.pullback(back), 1))


def sharp(form: FormLike, metric: Metric | None = None) -> VectorField:
    """α♯, the field with g(α♯, Y) = α(Y). So `sharp(d(f), metric)` is the gradient.

    Examples:
        >>> dx = cc.PolynomialForm([[0, 0]], [[1, 0]], degree=1)
        >>> cc.sharp(dx, cc.Metric([[4, 0], [0, 1]]))([0.0, 0.0])
        array([0.25, 0.  ])
    """
    form = as_form(form)
    if form.degree != 1:
        raise ValueError(f"Expected a 1-form, got a {form.degree}-form. Take `d` of a function.")
    return VectorField(raised(form, checked_metric(metric)))


def flat(field: FieldLike, metric: Metric | None = None) -> Form:
    """X♭ = g(X, ·), the inverse of `sharp`. The field is given as for `interior`.

    Examples:
        >>> cc.flat([1, 1], cc.Metric([[4, 0], [0, 1]]))([0.0, 0.0])
        array([4., 1.])
    """
    if (metric := checked_metric(metric)) is None:
        return VectorField(field)._field
    return metric._lowered(as_vector_field(field, metric._rows))


def checked_metric(metric: object) -> Metric | None:
    if metric is not None and not isinstance(metric, Metric):
        raise TypeError(
            f"Expected a Metric for a form, got {metric!r:.40}. Make one with Metric(matrix) or "
            "symbolic.metric(matrix, *coordinates)."
        )
    return metric
