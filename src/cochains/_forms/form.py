"""Differential forms given by array functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cochains._base.arrays import Array, as_array, common_ops, ops
from cochains._base.checks import integer
from cochains._base.constants import aligned, cast_like, is_exact, is_expression

from .exterior import component_count, minors


class NoExactIntegralError(ValueError):
    """An integral was asked for with no rule, and has no closed form."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason}. Pass `exact_to`, the polynomial degree that the quadrature should be "
            "exact to, as in integrate(form, mesh, exact_to=5), or use integrate_adaptive."
        )


class FormLike:
    """Anything that stands for a form, such as a backend's `NeuralForm`.

    Forms of one degree add and subtract. They are multiplied and divided by numbers, by arrays
    with one number per channel, by functions `(..., n) → (..., *channels)` and by 0-forms.
    Channels broadcast.
    """

    # Makes `numpy_array * form` defer to `__rmul__`.
    __array_ufunc__ = None

    def as_form(self) -> "Form":
        """The form itself, with the parameters that it has now."""
        raise NotImplementedError

    def evaluate(self, points: Any, *vectors: Any) -> Array:
        """ω_p(v₁, …, v_k) = Σ_I f_I(p) det(v_I), of shape `(..., *channels)`.

        Args:
            points: Shape `(..., n)`.
            *vectors: k arrays `(..., n)`, which broadcast against the points.
        """
        form = self.as_form()
        if len(vectors) != form.degree:
            raise ValueError(
                f"Expected the points and then {form.degree} vectors for a {form.degree}-form, got "
                f"{len(vectors)} vectors. Use `interior` to insert only some."
            )
        points = form._checked(points, "points")
        tangents = [form._checked(vector, "vectors") for vector in vectors]
        if any(map(is_exact, tangents)) and isinstance(points, np.ndarray):
            # Integer points must not round fractions, or refuse symbols, among the vectors.
            points = points.astype(object) if points.dtype.kind in "iu" else points
        points = form._prepared(points)
        xp, tangents = ops(points).xp, [cast_like(tangent, points) for tangent in tangents]
        frame = xp.stack(xp.broadcast_arrays(points, *tangents))
        components, blades = form._components(frame[0, ...]), minors(frame[1:, ...])
        components, blades = aligned(in_precision_of(points, components), blades, frame.ndim - 2)
        return xp.sum(components * blades, axis=-1)

    def __add__(self, other: Any) -> "Form":
        return _algebra().plus(self.as_form(), other)  # type: ignore[no-any-return]

    def __radd__(self, other: Any) -> "Form":
        return self.__add__(other)

    def __sub__(self, other: Any) -> "Form":
        return _algebra().plus(self.as_form(), other, -1)  # type: ignore[no-any-return]

    def __rsub__(self, other: Any) -> "Form":
        return (-self).__add__(other)

    def __neg__(self) -> "Form":
        return self * -1

    def __pos__(self) -> "Form":
        return self.as_form()

    def __mul__(self, factor: Any) -> "Form":
        return _algebra().times(self.as_form(), factor)  # type: ignore[no-any-return]

    def __rmul__(self, factor: Any) -> "Form":
        return self.__mul__(factor)

    def __truediv__(self, divisor: Any) -> "Form":
        return _algebra().over(self.as_form(), divisor)  # type: ignore[no-any-return]

    def __rtruediv__(self, dividend: Any) -> "Form":
        return _algebra().times(_algebra().reciprocal(self.as_form()), dividend)  # type: ignore[no-any-return]


def _algebra() -> Any:
    # That module's sums and products are themselves forms, so it is loaded after this one.
    from . import algebra

    return algebra


class Form(FormLike):
    """A differential k-form ω = Σ_I f_I dx_I on Rⁿ.

    Args:
        function: Maps points `(..., n)` to components `(..., *channels, C(n, k))`, in
            lexicographic order of i₁ < … < i_k, in the array library of the points.
        degree: k.
        ambient_dim: n.
        jacobian: Maps points to ∂f_I/∂x_j, of shape `(..., *channels, C(n, k), n)`. Torch and JAX
            differentiate `function` without it; on NumPy, `d` needs it.
    """

    _jacobian: Callable[[Array], Array] | None = None

    def __init__(
        self,
        function: Callable[[Array], Array],
        degree: int,
        ambient_dim: int,
        *,
        jacobian: Callable[[Array], Array] | None = None,
    ) -> None:
        for given in (function, function if jacobian is None else jacobian):
            if not callable(given):
                raise TypeError(f"Expected a function of points, got {type(given).__name__}.")
        self._function, self._jacobian = function, jacobian
        self._degree, self._ambient_dim = checked_degree(degree, ambient_dim)

    @property
    def degree(self) -> int:
        """k."""
        return self._degree

    @property
    def ambient_dim(self) -> int:
        """n."""
        return self._ambient_dim

    def as_form(self) -> "Form":
        return self

    def __call__(self, points: Any) -> Array:
        """The components `(..., *channels, C(n, k))` at points `(..., n)`."""
        return self._components(self._prepared(points))

    def _checked(self, values: Any, what: str) -> Array:
        array = as_array(values, what)
        if tuple(array.shape[-1:]) != (self._ambient_dim,):
            raise ValueError(
                f"Expected {what} of shape (..., {self._ambient_dim}), got {tuple(array.shape)}."
            )
        return array

    def _prepared(self, points: Any) -> Array:
        """A user's points, as `_components` takes them."""
        points = self._checked(points, "points")
        return ops(points).floating(points)

    def _components(self, points: Array) -> Array:
        count = component_count(self._ambient_dim, self._degree)
        components = as_array(self._function(points), "the form's components")
        common_ops(points, components, "the points and the form's components")
        leading, shape = tuple(points.shape[:-1]), tuple(components.shape)
        if len(shape) < points.ndim or shape[: len(leading)] != leading or shape[-1] != count:
            raise ValueError(
                f"Expected the form's function to map (..., {self._ambient_dim}) to "
                f"(..., *channels, {count}), as C({self._ambient_dim}, {self._degree}) = {count}; "
                f"it mapped {tuple(points.shape)} to {shape}. Stack components on the last axis."
            )
        return components

    def _gradient(self) -> "Form | None":
        """The partial derivatives as a last channel axis, where a rule of calculus gives them."""
        return None

    def _width(self) -> int:
        """About how many numbers one evaluation holds, for sizing chunks."""
        return component_count(self._ambient_dim, self._degree)

    def _integrate(self, points: Array, rows: Array, nodes: Array, weights: Array) -> Array:
        """Integrals over the simplices `rows` by a rule, with floating `points`."""
        library = ops(points)
        corners = corners_of(points, rows)
        components = self._components(library.combine(nodes, corners))
        components = in_precision_of(points, components)
        means = library.combine(library.cast(weights, components), components)
        return contract(means, oriented_volumes(corners))

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        """Integrals over the simplices `rows` with no approximation; `points` are as given."""
        if self._degree > 0:
            raise NoExactIntegralError("This form has no exact integral")
        vertices = ops(points).floating(corners_of(points, rows)[0, ...])
        values = in_precision_of(vertices, self._components(vertices))
        # Indexing would cost a copy of the gradient.
        return ops(values).xp.squeeze(values, axis=-1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(degree={self._degree}, ambient_dim={self._ambient_dim})"


def as_form(form: Any) -> Form:
    """The form that `form` stands for."""
    if not isinstance(form, FormLike):
        remedy = (
            "Give an expression its coordinates with symbolic.function(expression, x, y)."
            if is_expression(form)
            else "Wrap a function as Form(function, degree, ambient_dim)."
        )
        raise TypeError(f"Expected a form, got {type(form).__name__}. {remedy}")
    return form.as_form()


def checked_degree(degree: int, ambient_dim: int) -> tuple[int, int]:
    """The degree and the ambient dimension of a form that a user asks for."""
    degree, ambient_dim = integer(degree, "degree"), integer(ambient_dim, "ambient_dim", 1)
    if degree > ambient_dim:
        raise ValueError(
            f"Expected a degree of at most the ambient dimension {ambient_dim}, got {degree}: "
            "every such form is zero. Lower the degree or add coordinates."
        )
    return degree, ambient_dim


def corners_of(points: Array, rows: Array) -> Array:
    """Shape `(k+1, simplices, n)`. Corners come first, so interpolation is one matrix product."""
    return ops(points).take(points, rows.T)


def oriented_volumes(corners: Array) -> Array:
    """∫ dx_I over each simplex, `(simplices, C(n, k))`: the minors of its edges over k!."""
    k = corners.shape[0] - 1
    blades = minors(corners[1:, ...] - corners[:1, ...] if k else corners[:0, ...])
    return blades / math.factorial(k) if k > 1 else blades


def contract(means: Array, volumes: Array) -> Array:
    """Pair mean components `(simplices, *channels, C)` with oriented volumes `(simplices, C)`."""
    return ops(volumes).row_dot(means, volumes)


def in_precision_of(points: Array, values: Array) -> Array:
    """`values` in the float type of `points`; complex values stay complex."""
    if values.dtype == points.dtype:
        return values
    library = ops(points)
    if values.dtype != object and library.xp.isdtype(values.dtype, "complex floating"):
        return values
    return library.xp.astype(values, points.dtype)
