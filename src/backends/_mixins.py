"""The logic of each layer. A framework adds its parameters and its way of being called."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from cochains._base.arrays import ACTIVATIONS, Array, HostArray, common_ops, ops
from cochains._base.checks import instance, integer, one_of, positive
from cochains._complex.mesh import Mesh
from cochains._complex.readout import READOUTS, readout
from cochains._forms.form import Form, FormLike, as_form
from cochains._forms.integration import integrate
from cochains._forms.neural import NetworkForm, layer_widths
from cochains._forms.perceptron import Perceptron
from cochains.ect import ect
from cochains.ect._directions import direction_set, threshold_set, unit_rows


class NeuralFormMixin(FormLike):
    layers: Any
    network: Any
    frame: Array | None

    def _configure(
        self,
        ambient_dim: int,
        degree: int,
        channels: int,
        hidden: Sequence[int],
        activation: str,
        rank: int | None,
        network: Any,
    ) -> list[tuple[int, int]]:
        """Check and keep the arguments, and give the sizes of the perceptron's layers."""
        widths = layer_widths(ambient_dim, degree, channels, hidden, activation, rank)
        self.ambient_dim, self.degree, self.channels = int(ambient_dim), int(degree), int(channels)
        self.activation, self.network = activation, network
        return list(itertools.pairwise(widths))

    def _form(self, is_plain: bool, on_rows: Callable[[Array], Array]) -> Form:
        """Plain layers are read as weights, which is quicker; any others are called, `on_rows`."""
        if is_plain and self.network is None:
            on_rows = self._perceptron()
        form = NetworkForm(on_rows, self.degree, self.ambient_dim, self.channels, self.frame)
        form.activations = self._activations()
        return form

    def _activations(self) -> object:
        return self.activation if len(self.layers) > 1 else self.network

    def _perceptron(self) -> Perceptron:
        return Perceptron([(layer.weight, layer.bias) for layer in self.layers], self.activation)

    def _call_network(self, points: Array) -> Array:
        values = (self.layers[0] if self.network is None else self.network)(points)
        for layer in list(self.layers)[1:]:
            values = layer(ops(values).activate(self.activation, values))
        return values


class IntegrationMixin:
    def __init__(
        self, form: FormLike, readout: str | None = "squared_l2", exact_to: int | None = 5
    ) -> None:
        super().__init__()
        as_form(form)
        self.form = form
        self.readout = None if readout is None else one_of(readout, "the readout", READOUTS)
        self.exact_to = None if exact_to is None else integer(exact_to, "exact_to")

    def _integrals(self, mesh: Mesh) -> Array:
        matrix = integrate(self.form, mesh, exact_to=self.exact_to)
        return matrix.values if self.readout is None else readout(matrix, self.readout)


class EctMixin:
    vectors: Array
    thresholds: Array

    def __init__(
        self,
        ambient_dim: int,
        directions: int | ArrayLike = 64,
        thresholds: int | ArrayLike = 64,
        sharpness: float | None = 16.0,
        *,
        radius: float = 1.0,
        learn_directions: bool = True,
    ) -> None:
        super().__init__()
        vectors = direction_set(directions, ambient_dim)
        if sharpness is None and learn_directions:
            raise ValueError(
                "Expected a sharpness, got None: exact counts give the directions no gradient. "
                "Pass a positive sharpness, or learn_directions=False."
            )
        self.sharpness = None if sharpness is None else positive(sharpness, "sharpness")
        self._keep(vectors, threshold_set(thresholds, radius), learn_directions)

    def _keep(self, vectors: Array, thresholds: HostArray, learn_directions: bool) -> None:
        raise NotImplementedError

    @property
    def directions(self) -> Array:
        """The unit directions `(D, n)` now in use."""
        return unit_rows(self.vectors)

    def _transform(self, mesh: Mesh) -> Array:
        directions = self.directions
        common_ops(instance(mesh, Mesh, "mesh").points, directions, "the mesh and the layer")
        if mesh.ambient_dim != directions.shape[1]:
            raise ValueError(
                f"Expected a mesh in R^{directions.shape[1]}, got one in R^{mesh.ambient_dim}. "
                f"Build the layer with ambient_dim={mesh.ambient_dim}."
            )
        return ect(mesh, directions, self.thresholds, self.sharpness)


class MessagePassingMixin:
    def _configure(
        self,
        in_channels: int,
        out_channels: int,
        degree: int,
        activation: str | None,
        upper: bool,
        face_channels: int | None,
        coface_channels: int | None,
        bias: bool,
    ) -> dict[str, tuple[int, int, bool]]:
        """Check and keep the arguments, and give each linear map's sizes and if it has a bias."""
        integer(out_channels, "out_channels", 1)
        self.degree = integer(degree, "degree")
        self.activation = (
            None if activation is None else one_of(activation, "activation", ACTIVATIONS)
        )
        widths = {"own": integer(in_channels, "in_channels", 1)}
        if degree:
            widths["lower"] = widths["own"]
        if upper:
            widths["upper"] = widths["own"]
        if face_channels is not None:
            if degree == 0:
                raise ValueError("Expected no `face_channels` at degree 0: vertices have no faces.")
            widths["faces"] = integer(face_channels, "face_channels", 1)
        if coface_channels is not None:
            widths["cofaces"] = integer(coface_channels, "coface_channels", 1)
        if bias and degree:
            raise ValueError(
                f"Expected no bias at degree {degree}, as it would not change sign with a "
                "simplex's orientation. Leave it out."
            )
        return {name: (n, out_channels, bias and name == "own") for name, n in widths.items()}
