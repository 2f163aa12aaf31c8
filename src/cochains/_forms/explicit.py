"""What symbolic and polynomial forms share, as forms and as maps."""

from typing import Any

from cochains._base.arrays import Array, ops
from cochains._base.constants import as_constants, cast_like

from .cells import Cells
from .channels import require_axes
from .exterior import derivative_components
from .form import Form, Linear, Pullback, of_one_kind, wedge_forms
from .monomials import total_degree
from .operands import require_target


class ExplicitForm(Form):
    """A form known by its formula, so that operations give another of its kind."""

    def _has_formula(self) -> bool:
        return True

    def _of_channels(self, rule: Linear, axes: int) -> Form:
        require_axes(self._channel_shape(), axes)
        return self._mapped(rule, self._degree)

    def derivative(self) -> Form:
        """dω, of the same kind."""
        k, n = self._degree, self._ambient_dim
        return self._gradient()._mapped(lambda part: derivative_components(part, k, n), k + 1)

    def _scaled(self, factor: Any) -> Form:
        constant = self._constant(as_constants(factor, "the factor"))
        if of_one_kind(constant, self) is None:
            return super()._scaled(factor)
        return wedge_forms(constant, self)

    def _pull_back(self, form: Form) -> Form:
        require_target(self._channel_shape(), form.ambient_dim)
        polynomial = self._as_polynomial()
        if polynomial is not None and total_degree(polynomial._exponents) <= 1:
            return AffinePullback(polynomial, form)
        return Pullback(self, form)


class AffinePullback(Pullback):
    """Affine maps take simplices to simplices, so the form is integrated over the images."""

    map: Any
    """A `PolynomialForm`."""

    def _width(self) -> int:
        return self.form._width()

    def _image(self, cells: Cells) -> Cells:
        points, rows = cells._indexed()
        if points.shape[0] > rows.shape[0] * rows.shape[1]:
            points, rows = cells.points, None
        return cells._mapped_to(self.map._images(points), rows)

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        return self.form._integrate(self._image(cells), nodes, weights)

    def exact_integral(self, cells: Cells) -> Array:
        return self.form.exact_integral(self._image(cells))

    def _chain_rule(self, partials: Array) -> Array:
        slopes = self.map._gradient()._rounded
        matrix = cast_like(ops(slopes).xp.sum(slopes, axis=0)[..., 0], partials)
        return ops(partials).linear(partials.mT, matrix.T).mT

    def _gradient(self) -> Form:
        partials = AffinePullback(self.map, self.form._gradient())
        return partials._mapped(self._chain_rule, self._degree)
