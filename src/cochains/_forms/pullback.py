"""Pulling forms back along maps: φ*ω = Σ_I (f_I ∘ φ) dφ_{i₁} ∧ … ∧ dφ_{i_k}."""

import math
from typing import Any

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import cast_like, move_axis

from .algebra import wedge_forms
from .composite import ExplicitForm, Sum, components_at, gradient, mapped
from .exterior import component_count, minors, multi_indices
from .form import Form, corners_of
from .maps import images, require_target
from .monomials import total_degree
from .polynomial import PolynomialForm


def pull_back(map: Form, form: Form, coordinates: Any = None) -> Form:
    """φ*ω, as a formula where both are formulas."""
    if not isinstance(map, ExplicitForm):
        return Pullback(map, form)
    if isinstance(form, Sum):
        return Sum([pull_back(map, term, coordinates) for term in form.terms])
    require_target(map._channel_shape(), form.ambient_dim)
    if isinstance(map, PolynomialForm) and isinstance(form, PolynomialForm):
        return pull_back_polynomial(map, form)
    if isinstance(form, ExplicitForm):
        from cochains.symbolic._maps import pull_back_symbolic

        known = pull_back_symbolic(map, form, coordinates)
        if known is not None:
            return known
    polynomial = map._as_polynomial()
    if polynomial is not None and total_degree(polynomial._exponents) <= 1:
        return AffinePullback(polynomial, form)
    return Pullback(map, form)


def pull_back_polynomial(map: PolynomialForm, form: PolynomialForm) -> Form:
    composed, k = form._composed(map), form.degree
    library = ops(map.coefficients)
    differentials = map._gradient()._mapped(lambda partials: partials[..., 0], 1)
    axes = library.index_table(_index_columns, form.ambient_dim, k, like=map.coefficients)
    # The factors dφ_I have a channel for each I, as f_I ∘ φ has.
    blade: Form = map._constant(library.xp.ones_like(map.coefficients[0, :1, 0]))
    for slot in range(k):
        blade = wedge_forms(blade, differentials._channels(axes[slot, :]))
    return mapped(wedge_forms(composed, blade), lambda terms: ops(terms).xp.sum(terms, axis=-2), k)


def _index_columns(n: int, k: int) -> HostArray:
    return multi_indices(n, k).T.copy()


def pulled_components(components: Array, jacobian: Array, degree: int) -> Array:
    """Components `(..., *channels, C(n, k))` through the minors of a Jacobian `(..., n, m)`."""
    library = ops(jacobian)
    xp, leading, m = library.xp, tuple(jacobian.shape[:-2]), jacobian.shape[-1]
    axes = library.index_table(_index_columns, m, degree, like=jacobian)
    blades = minors(library.take(move_axis(jacobian, -1, 0), axes))
    channels = tuple(components.shape[len(leading) : -1])
    flat = xp.reshape(components, (*leading, math.prod(channels), components.shape[-1]))
    pulled = library.matmul(flat, library.cast(move_axis(blades, 0, -1), flat))
    return xp.reshape(pulled, (*leading, *channels, blades.shape[0]))


def checked_images(map: Form, points: Array, ambient_dim: int) -> Array:
    """The images of floating points, which must lie in that many dimensions."""
    values = components_at(map, points)[..., 0]
    require_target(tuple(values.shape[points.ndim - 1 :]), ambient_dim)
    return values


class Pullback(Form):
    """The pullback along any differentiable map."""

    def __init__(self, map: Form, form: Form) -> None:
        self.map, self.form = map, form
        self._degree, self._ambient_dim = form.degree, map.ambient_dim
        self.partials = gradient(map)

    def _width(self) -> int:
        m, n, k = self._ambient_dim, self.form.ambient_dim, self._degree
        return self.form._width() + component_count(m, k) * component_count(n, k) + m * n

    def _components(self, points: Array) -> Array:
        targets = checked_images(self.map, points, self.form.ambient_dim)
        components = components_at(self.form, targets)
        if self._degree == 0:
            return components
        jacobian = components_at(self.partials, points)[..., 0]
        return pulled_components(components, jacobian, self._degree)


class AffinePullback(Pullback):
    """Affine maps take simplices to simplices, so the form is integrated over the images."""

    map: PolynomialForm

    def _width(self) -> int:
        return self.form._width()

    def _image(self, points: Array, rows: Array) -> tuple[Array, Array]:
        if points.shape[0] > rows.shape[0] * rows.shape[1]:
            points, rows = separate_simplices(corners_of(points, rows))
        return images(self.map, points), rows

    def _integrate(self, points: Array, rows: Array, nodes: Array, weights: Array) -> Array:
        return self.form._integrate(*self._image(points, rows), nodes, weights)

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        return self.form._integrate_exactly(*self._image(points, rows))

    def _chain_rule(self, partials: Array) -> Array:
        library = ops(partials)
        slopes = self.map._gradient()._rounded
        matrix = cast_like(ops(slopes).xp.sum(slopes, axis=0)[..., 0], partials)
        return library.linear(partials.mT, matrix.T).mT

    def _gradient(self) -> Form:
        return mapped(AffinePullback(self.map, gradient(self.form)), self._chain_rule, self._degree)


def separate_simplices(corners: Array) -> tuple[Array, Array]:
    """Points and rows for simplices `(k+1, simplices, n)` that share no vertices."""
    library, (width, count, n) = ops(corners), corners.shape
    numbers = library.move(library.xp.arange(width * count), corners)
    rows = library.xp.reshape(numbers, (width, count)).T
    return library.xp.reshape(corners, (width * count, n)), rows
