"""The exterior derivative of forms of every kind."""

from collections.abc import Callable

from cochains._base.arrays import Array, ops
from cochains._discrete.incidence import coboundary
from cochains._discrete.whitney import WhitneyForm

from .algebra import Wedge, wedge_forms
from .composite import (
    ExplicitForm,
    Scaled,
    Sum,
    components_at,
    gradient,
)
from .exterior import component_count, derivative_components
from .form import Form, contract, corners_of, in_precision_of
from .neural import NetworkForm, Perceptron, at_corners
from .pullback import Pullback
from .ridge import mean_positive_part


def derivative(form: Form) -> Form:
    """dω. Rules come before differentiation, so exact parts stay exact and NumPy goes far."""
    k, n = form.degree, form.ambient_dim
    if isinstance(form, ExplicitForm):
        return form._gradient()._mapped(lambda part: derivative_components(part, k, n), k + 1)
    if isinstance(form, Sum):
        return Sum([derivative(term) for term in form.terms])
    if isinstance(form, Scaled):
        return Scaled(derivative(form.form), form.factor)
    if isinstance(form, Pullback):
        return type(form)(form.map, derivative(form.form))
    if isinstance(form, Wedge):
        first = wedge_forms(derivative(form.left), form.right)
        second = wedge_forms(form.left, derivative(form.right))
        return first - second if form.left.degree % 2 else first + second
    if isinstance(form, (Derivative, Zero)):
        return Zero(form.form, k + 1)
    if k >= n:
        return Zero(form, k + 1)
    if isinstance(form, WhitneyForm) and form.mesh.complex.count(k + 1):
        return WhitneyDerivative(form)
    return NetworkDerivative(form) if isinstance(form, NetworkForm) else Derivative(form)


class Zero(Form):
    """The zero form with the channels of another."""

    def __init__(self, form: Form, degree: int) -> None:
        self.form, self._degree, self._ambient_dim = form, degree, form.ambient_dim

    def _zeros(self, points: Array, *trailing: int) -> Array:
        xp = ops(points).xp
        zeros = xp.zeros_like(xp.sum(components_at(self.form, points), axis=-1))
        shape = (*zeros.shape, *trailing)
        return xp.broadcast_to(zeros[..., None], shape) * 1 if trailing else zeros

    def _components(self, points: Array) -> Array:
        return self._zeros(points, component_count(self._ambient_dim, self._degree))

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        return self._zeros(ops(points).floating(corners_of(points, rows)[0, ...]))

    def _gradient(self) -> Form:
        return Zero(gradient(self.form), self._degree)


class Derivative(Form):
    """Σ_j dx_j ∧ ∂_j ω, for a form that is known only by its values."""

    def __init__(self, form: Form) -> None:
        self.form, self._degree, self._ambient_dim = form, form.degree + 1, form.ambient_dim
        self.partials = gradient(form)

    def _width(self) -> int:
        return self.partials._width()

    def _components(self, points: Array) -> Array:
        partials = components_at(self.partials, points)
        return derivative_components(partials, self.form.degree, self._ambient_dim)


class WhitneyDerivative(Derivative):
    """dWc = Wdc, which has exact integrals."""

    form: WhitneyForm

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        whitney = WhitneyForm(coboundary(self.form.cochain), self.form.mesh)
        return whitney._integrate_exactly(points, rows)


class NetworkDerivative(Derivative):
    """d of Σ_r f_r β_r, integrated from the slopes of f along the edges e_j = v_j − v₀.

    On a k-simplex, ∫ df ∧ β = Σ_j (−1)^(j−1) mean(∂f/∂e_j) · ∫_{face j} β / k, where face j
    leaves out v_j. That takes k derivatives rather than n, and never forms C(n, k) components.
    """

    form: NetworkForm

    def _width(self) -> int:
        return self._degree * self.form._width()

    def _from_slopes(self, points: Array, rows: Array, mean_slope: Callable[[int], Array]) -> Array:
        library, k = ops(rows), self._degree
        terms = []
        for j in range(1, k + 1):
            face = library.xp.concat([rows[:, :j], rows[:, j + 1 :]], axis=1)
            term = contract(mean_slope(j), self.form._volumes(points, face))
            terms.append(term if j % 2 else -term)
        return sum(terms[1:], terms[0]) / k

    def _integrate(self, points: Array, rows: Array, nodes: Array, weights: Array) -> Array:
        library, corners = ops(points), corners_of(points, rows)
        places = library.combine(nodes, corners)

        def mean_slope(j: int) -> Array:
            edges = library.xp.broadcast_to(corners[j, ...] - corners[0, ...], places.shape)
            slopes = ops(places).jvp(self.form._coefficients, places, edges)
            return library.combine(weights, in_precision_of(points, slopes))

        return self._from_slopes(points, rows, mean_slope)

    def _integrate_exactly(self, points: Array, rows: Array) -> Array:
        library, form, network = ops(points), self.form, self.form.network
        depth = len(network.layers) if isinstance(network, Perceptron) else 0
        if not isinstance(network, Perceptron) or not (
            depth == 1 or (depth == 2 and network.activation == "relu")
        ):
            return super()._integrate_exactly(points, rows)
        points = library.floating(points)
        form._check_points(points)
        first = in_precision_of(points, at_corners(points, rows, *network.layers[0]))
        active = mean_positive_part(first, 0) if depth == 2 else None

        def mean_slope(j: int) -> Array:
            rises = first[j, ...] - first[0, ...]
            if active is not None:
                rises = library.linear(active * rises, network.layers[1][0])
            return library.xp.reshape(rises, (rows.shape[0], form.channels, form.terms))

        return self._from_slopes(points, rows, mean_slope)
