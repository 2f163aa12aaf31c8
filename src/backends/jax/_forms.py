"""Neural forms as Equinox modules."""

import itertools
from collections.abc import Callable, Sequence

import equinox as eqx
import jax

from cochains._base.checks import integer, one_of
from cochains._complex.mesh import Mesh
from cochains._complex.readout import READOUTS
from cochains._complex.readout import readout as read_out
from cochains._forms.form import Form, FormLike, as_form
from cochains._forms.integration import integrate
from cochains._forms.neural import NetworkForm, Perceptron, layer_widths


class NeuralForm(eqx.Module, FormLike):
    """As the Torch `NeuralForm`, with a `key` for the random initial parameters.

    `network` is any callable from one point `(n,)` to `(channels · C(n, k),)`, such as an
    Equinox or Flax NNX module; it is mapped over the points.
    """

    layers: tuple[eqx.nn.Linear, ...]
    network: Callable[[jax.Array], jax.Array] | None
    frame: jax.Array | None
    ambient_dim: int = eqx.field(static=True)
    degree: int = eqx.field(static=True)
    channels: int = eqx.field(static=True)
    activation: str = eqx.field(static=True)

    def __init__(
        self,
        ambient_dim: int,
        degree: int,
        channels: int = 1,
        hidden: Sequence[int] = (64, 32),
        activation: str = "relu",
        *,
        rank: int | None = None,
        network: Callable[[jax.Array], jax.Array] | None = None,
        key: jax.Array | None = None,
    ) -> None:
        widths = layer_widths(ambient_dim, degree, channels, hidden, activation, rank)
        if network is not None and not callable(network):
            raise TypeError(f"Expected network to be callable, got {type(network).__name__}.")
        self.ambient_dim, self.degree, self.channels = int(ambient_dim), int(degree), int(channels)
        self.activation, self.network, self.layers, self.frame = activation, network, (), None
        if network is not None and rank is None:
            return
        if key is None:
            raise TypeError("Expected a key for the initial parameters: key=jax.random.key(0).")
        frame_key, *keys = jax.random.split(key, len(widths))
        if network is None:
            sizes = zip(itertools.pairwise(widths), keys, strict=True)
            self.layers = tuple(eqx.nn.Linear(*size, key=key) for size, key in sizes)
        if rank is not None:
            shape = (rank, degree, ambient_dim)
            self.frame = jax.random.normal(frame_key, shape) * ambient_dim**-0.5

    def as_form(self) -> Form:
        """The same forms as a plain `Form`, with the parameters that this module holds."""
        layers = [(layer.weight, layer.bias) for layer in self.layers]
        network = (
            Perceptron(layers, self.activation) if self.network is None else jax.vmap(self.network)
        )
        return NetworkForm(network, self.degree, self.ambient_dim, self.channels, self.frame)

    def __call__(self, points: jax.Array) -> jax.Array:
        return self.as_form()(points)  # type: ignore[no-any-return]


class IntegrationLayer(eqx.Module):
    """As the Torch `IntegrationLayer`: maps a mesh to the integrals of a form, as an array."""

    form: FormLike
    readout: str | None = eqx.field(static=True)
    exact_to: int | None = eqx.field(static=True)

    def __init__(
        self, form: FormLike, readout: str | None = "squared_l2", exact_to: int | None = 5
    ) -> None:
        as_form(form)
        self.form = form
        self.readout = None if readout is None else one_of(readout, "the readout", READOUTS)
        self.exact_to = None if exact_to is None else integer(exact_to, "exact_to")

    def __call__(self, mesh: Mesh) -> jax.Array:
        matrix = integrate(self.form, mesh, exact_to=self.exact_to)
        return matrix.values if self.readout is None else read_out(matrix, self.readout)  # type: ignore[no-any-return]
