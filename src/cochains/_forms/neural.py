"""Neural k-forms (Maggs, Hacker and Rieck, ICLR 2024), as functions of plain weight arrays."""

import math
from collections.abc import Callable, Sequence
from typing import TypeGuard

import numpy as np

from cochains._base.arrays import ACTIVATIONS, LEAKS, Array, common_ops, ops
from cochains._base.checks import integer, one_of
from cochains._base.constants import move_axis

from .cells import Cells, contract, corners_of, in_precision_of, oriented_volumes
from .exterior import component_count, minors
from .form import Composite, Derivative, Form, Partials, components_at
from .hidden_means import mean_slopes, mean_units
from .operands import checked_degree, has_kinks
from .perceptron import Perceptron

# Sums over a last axis this short are not vectorised, so the channels go last instead.
_FEW_TERMS = 4


def layer_widths(
    ambient_dim: int,
    degree: int,
    channels: int,
    hidden: Sequence[int],
    activation: str,
    rank: int | None,
) -> tuple[int, ...]:
    """Check the arguments of a neural form, and give its perceptron's widths."""
    checked_degree(degree, ambient_dim)
    one_of(activation, "activation", ACTIVATIONS)
    if rank is not None and degree == 0:
        raise ValueError("Expected no `rank` for a 0-form, which has one component. Leave it out.")
    terms = component_count(ambient_dim, degree) if rank is None else integer(rank, "rank", 1)
    return (ambient_dim, *checked_widths(hidden), integer(channels, "channels", 1) * terms)


def checked_widths(widths: Sequence[int]) -> tuple[int, ...]:
    if not isinstance(widths, Sequence):
        raise TypeError(f"Expected layer widths as a tuple such as (64, 32), got {widths!r}.")
    return tuple(integer(width, "each layer's width", 1) for width in widths)


class NetworkForm(Form):
    """The forms ω_c = Σ_r f_{c,r} β_r, whose coefficients f come from a network.

    The β_r are the basis forms dx_I, or with a `frame` of shape `(rank, k, n)` the wedges of its
    constant 1-forms, in which case nothing of size C(n, k) is formed when integrating.
    """

    # From this many coordinates on, the first layer costs more than gathering its outputs does.
    _WIDE_INPUT = 24
    activations: object = None
    """Where a network that is only called shows its activations: their name, or a module."""

    def __init__(
        self,
        network: Callable[[Array], Array],
        degree: int,
        ambient_dim: int,
        channels: int,
        frame: Array | None = None,
    ) -> None:
        self._degree, self._ambient_dim = degree, ambient_dim
        self.network, self.channels, self.frame = network, channels, frame
        self.terms = component_count(ambient_dim, degree) if frame is None else frame.shape[0]

    def _width(self) -> int:
        return int(self.channels * self.terms)

    def _components(self, points: Array) -> Array:
        coefficients = self._coefficients(points)
        if self.frame is None:
            return coefficients
        library = ops(points)
        return library.linear(
            coefficients, minors(library.xp.permute_dims(self.frame, (1, 0, 2))).T
        )

    def derivative(self) -> Form:
        return NetworkDerivative(self)

    def _gradient(self) -> Form:
        count = self.channels * math.comb(self._ambient_dim, self._degree)
        return NetworkPartials(self, count)

    def _sum_of_second_partials(self) -> Form | None:
        is_smooth = isinstance(self.network, Perceptron) and not _is_piecewise_linear(self.network)
        return PerceptronLaplacian(self) if is_smooth else None

    def _is_differentiable(self, order: int) -> bool:
        network = self.network
        if isinstance(network, Perceptron):
            return order < 2 or len(network.layers) == 1 or network.activation not in LEAKS
        return order < 2 or not has_kinks(self.activations)

    def _like(self) -> Array:
        network = self.network
        return network.layers[0][0] if isinstance(network, Perceptron) else self.frame

    def _opened(self, points: Array) -> "NetworkForm":
        """The same form with its weights laid bare, if they say all that happens at the points."""
        return self

    def _coefficients(self, points: Array) -> Array:
        """Shape `(..., channels, terms)`. The network itself sees a plain matrix of points."""
        xp = ops(points).xp
        leading = tuple(points.shape[:-1])
        self._check_points(points)
        count = math.prod(leading)
        outputs = self.network(xp.reshape(points, (count, self._ambient_dim)))
        if tuple(outputs.shape[1:]) not in ((self._width(),), (self.channels, self.terms)):
            raise ValueError(
                f"Expected the network to give {self.channels} channels × {self.terms} components "
                f"= {self._width()} outputs for each point, got shape {tuple(outputs.shape[1:])}."
            )
        return xp.reshape(outputs, (*leading, self.channels, self.terms))

    def _check_points(self, points: Array) -> None:
        if not isinstance(self.network, Perceptron):
            return
        weight = self.network.layers[0][0]
        common_ops(points, weight, "the points and the form's parameters")
        if (outputs := self.network.layers[-1][0].shape[0]) != self._width():
            raise ValueError(
                f"Expected the last layer to give {self.channels} channels × {self.terms} "
                f"components = {self._width()} outputs, got {outputs}."
            )
        if points.dtype != weight.dtype:
            raise TypeError(
                f"Expected points in {weight.dtype}, like the form's parameters, got "
                f"{points.dtype}. Use as_mesh(mesh, dtype=...) or convert the form."
            )

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        points, rows = cells._indexed()
        self._check_points(points)
        library, network = ops(points), self.network
        if not isinstance(network, Perceptron) or len(network.layers) == 1:
            corners = corners_of(points, rows)
            coefficients = self._coefficients(library.combine(nodes, corners))
            means = library.combine(weights, in_precision_of(points, coefficients))
            return contract(means, self._volumes(points, rows, corners))
        if self._ambient_dim < self._WIDE_INPUT:
            corners = corners_of(points, rows)
            return self._on_corners(corners, self._volumes(points, rows, corners), nodes, weights)
        # The first layer commutes with interpolation.
        first = _at_nodes(nodes, at_corners(points, rows, *network.layers[0]))
        return self._from_first(first, self._volumes(points, rows), weights)

    def _on_corners(self, corners: Array, volumes: Array, nodes: Array, weights: Array) -> Array:
        assert isinstance(self.network, Perceptron)
        first = ops(corners).linear(_at_nodes(nodes, corners), *self.network.layers[0])
        return self._from_first(first, volumes, weights)

    def _from_first(self, first: Array, volumes: Array, weights: Array) -> Array:
        """From the first layer's outputs at the nodes. The last commutes with the sum over them."""
        library, network = ops(first), self.network
        assert isinstance(network, Perceptron)
        last_hidden = network.finish(first, len(network.layers) - 1)
        units = library.activate_fresh(network.activation, last_hidden)
        shape = (weights.shape[0], volumes.shape[0], units.shape[1])
        means = library.combine(weights, library.xp.reshape(units, shape))
        return self._apply_last_layer(means, volumes)

    def exact_integral(self, cells: Cells) -> Array:
        points, rows = cells._indexed()
        library = ops(points)
        if self._degree and (opened := self._opened(library.floating(points))) is not self:
            return opened.exact_integral(cells)
        network = self.network
        if self._degree == 0 or not _is_piecewise_linear(network):
            return super().exact_integral(cells)
        points = library.floating(points)
        self._check_points(points)
        if len(network.layers) == 1:
            means = library.xp.mean(corners_of(points, rows), axis=0)
        else:
            first = in_precision_of(points, at_corners(points, rows, *network.layers[0]))
            means = mean_units(first, network.layers[1:-1], network.activation)
        return self._apply_last_layer(means, self._volumes(points, rows))

    def _apply_last_layer(self, units: Array, volumes: Array) -> Array:
        assert isinstance(self.network, Perceptron)
        library, layer = ops(units), self.network.layers[-1]
        xp, count, shape = library.xp, units.shape[0], (self.channels, self.terms)
        if self.terms > _FEW_TERMS:
            means = xp.reshape(library.linear(units, *layer), (count, *shape))
        else:
            by_term = (
                xp.reshape(move_axis(xp.reshape(array, (*shape, -1)), 1, 0), array.shape)
                for array in layer
            )
            flat = library.linear(units, *by_term)
            means = move_axis(xp.reshape(flat, (count, *shape[::-1])), 1, 2)
        return contract(means, volumes)

    def _volumes(self, points: Array, rows: Array, corners: Array | None = None) -> Array:
        """∫ β_r over each simplex, `(simplices, terms)`."""
        if self.frame is None:
            return oriented_volumes(corners_of(points, rows) if corners is None else corners)
        # β_r is the volume form of R^k, pulled back along the r-th matrix of the frame.
        library, k = ops(points), self._degree
        covectors = library.xp.reshape(self.frame, (self.terms * k, self._ambient_dim)).T
        if _has_fewer_points(points, rows):
            images = corners_of(library.matmul(points, covectors), rows)
        else:
            images = library.matmul(corners_of(points, rows), covectors)
        images = library.xp.reshape(images, (k + 1, rows.shape[0], self.terms, k))
        return oriented_volumes(images)[..., 0]


def _is_piecewise_linear(network: object) -> TypeGuard[Perceptron]:
    return isinstance(network, Perceptron) and (
        len(network.layers) == 1 or network.activation in LEAKS
    )


def at_corners(points: Array, rows: Array, weight: Array, bias: Array) -> Array:
    """An affine layer at the corners of each simplex, run once per point where that is less."""
    library = ops(points)
    if _has_fewer_points(points, rows):
        return corners_of(library.linear(points, weight, bias), rows)
    return library.linear(corners_of(points, rows), weight, bias)


def _at_nodes(nodes: Array, corner_values: Array) -> Array:
    """Interpolate `(k+1, simplices, width)` to the matrix `(nodes · simplices, width)`."""
    library, (corners, count, width) = ops(corner_values), corner_values.shape
    values = library.matmul(nodes, library.xp.reshape(corner_values, (corners, count * width)))
    return library.xp.reshape(values, (nodes.shape[0] * count, width))


def _has_fewer_points(points: Array, rows: Array) -> bool:
    return bool(points.shape[0] <= rows.shape[0] * rows.shape[1])


class NetworkPartials(Partials):
    """Partial derivatives in the mode that takes fewer passes through the network.

    Forward mode takes two for each coordinate, and reverse mode one for each of the `outputs`.
    Other functions keep to forward mode, where a branch that `where` drops cannot give a NaN.
    """

    def __init__(self, form: Form, outputs: int) -> None:
        super().__init__(form)
        self.outputs = outputs

    def on_cells(self, cells: Cells) -> Array:
        points, library = cells.points, ops(cells.points)
        if self.outputs >= 2 * self._ambient_dim:
            return super().on_cells(cells)
        pulling = library.vjp(lambda at: components_at(self.form, cells._with(at)), points)
        if pulling is None or pulling[0].dtype != points.dtype:
            return super().on_cells(cells)
        (values, pull), xp = pulling, library.xp
        own = tuple(values.shape[points.ndim - 1 :])
        picks = xp.reshape(library.table(np.eye, self.outputs, like=points), (-1, *own))
        rows = [pull(xp.broadcast_to(picks[i, ...], values.shape))[0] for i in range(self.outputs)]
        slopes = xp.reshape(xp.stack(rows, axis=-2), (*values.shape, self._ambient_dim))
        return move_axis(slopes, -1, -2)

    def _gradient(self) -> Form:
        return NetworkPartials(self, self.outputs * self._ambient_dim)


class PerceptronLaplacian(Composite):
    """Σ_r (∇²f_r) β_r."""

    form: NetworkForm

    def _width(self) -> int:
        return self._ambient_dim * self.form._width()

    def on_cells(self, cells: Cells) -> Array:
        form = self.form
        assert isinstance(form.network, Perceptron)
        form._check_points(cells.points)
        sizes = form.degree, form.ambient_dim, form.channels
        return NetworkForm(form.network.laplacian, *sizes, form.frame).on_cells(cells)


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

    def _integrate(self, cells: Cells, nodes: Array, weights: Array) -> Array:
        points, rows = cells._indexed()
        library, corners = ops(points), corners_of(points, rows)
        places = library.combine(nodes, corners)

        def mean_slope(j: int) -> Array:
            edges = library.xp.broadcast_to(corners[j, ...] - corners[0, ...], places.shape)
            slopes = ops(places).jvp(self.form._coefficients, places, edges)
            return library.combine(weights, in_precision_of(points, slopes))

        return self._from_slopes(points, rows, mean_slope)

    def exact_integral(self, cells: Cells) -> Array:
        points, rows = cells._indexed()
        library = ops(points)
        form = self.form._opened(library.floating(points))
        network = form.network
        if not _is_piecewise_linear(network):
            return super().exact_integral(cells)
        points = library.floating(points)
        form._check_points(points)
        first = in_precision_of(points, at_corners(points, rows, *network.layers[0]))
        if len(network.layers) == 1:
            slopes = first[1:, ...] - first[:1, ...]
        else:
            slopes = mean_slopes(first, network.layers[1:-1], network.activation)
            slopes = library.linear(slopes, network.layers[-1][0])
        slopes = library.xp.reshape(slopes, (*slopes.shape[:2], form.channels, form.terms))
        return self._from_slopes(points, rows, lambda j: slopes[j - 1, ...])
