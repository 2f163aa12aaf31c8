"""Neural forms as Equinox modules."""

from collections.abc import Callable, Sequence

import equinox as eqx
import jax

from cochains._complex.mesh import Mesh
from cochains._forms.form import Form, FormLike

from .._mixins import IntegrationMixin, NeuralFormMixin
from ._quadrature import PerceptronForm


class NeuralForm(eqx.Module, NeuralFormMixin):
    """As the Torch `NeuralForm`, with a `key` for the random initial parameters.

    `network` is any callable from one point `(n,)` to `(channels · C(n, k),)`, such as an
    Equinox or Flax NNX module; it is mapped over the points.

    Examples:
        >>> import jax
        >>> from cochains.backends.jax import NeuralForm
        >>> form = NeuralForm(ambient_dim=3, degree=1, channels=8, key=jax.random.key(0))
        >>> form(jax.numpy.zeros((5, 3))).shape
        (5, 8, 3)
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
        if network is not None and not callable(network):
            raise TypeError(f"Expected network to be callable, got {type(network).__name__}.")
        sizes = self._configure(ambient_dim, degree, channels, hidden, activation, rank, network)
        self.layers, self.frame = (), None
        if network is not None and rank is None:
            return
        if key is None:
            raise TypeError("Expected a key for the initial parameters: key=jax.random.key(0).")
        frame_key, *keys = jax.random.split(key, len(sizes) + 1)
        if network is None:
            self.layers = tuple(eqx.nn.Linear(*size, key=keys[i]) for i, size in enumerate(sizes))
        if rank is not None:
            shape = (rank, degree, ambient_dim)
            self.frame = jax.random.normal(frame_key, shape) * ambient_dim**-0.5

    def as_form(self) -> Form:
        """The same forms as a plain `Form`, with the parameters that this module holds."""
        are_plain = all(type(layer) is eqx.nn.Linear for layer in self.layers)
        if are_plain and self.network is None:
            sizes = self.degree, self.ambient_dim, self.channels
            return PerceptronForm(self._perceptron(), *sizes, self.frame)
        return self._form(False, jax.vmap(self._call_network))

    def __call__(self, points: jax.Array, *, key: jax.Array | None = None) -> jax.Array:
        return self.as_form()(points)  # type: ignore[no-any-return]


class IntegrationLayer(eqx.Module, IntegrationMixin):
    """As the Torch `IntegrationLayer`: maps a mesh to the integrals of a form, as an array.

    Examples:
        >>> import equinox, jax
        >>> from cochains.backends.jax import IntegrationLayer, NeuralForm, as_mesh
        >>> layer = IntegrationLayer(NeuralForm(3, 1, channels=8, key=jax.random.key(0)))
        >>> equinox.filter_jit(layer)(as_mesh(cc.Mesh([[0, 1, 2]], np.eye(3)))).shape
        (8,)
    """

    form: FormLike
    readout: str | None = eqx.field(static=True)
    exact_to: int | None = eqx.field(static=True)

    # Equinox would otherwise write one from the fields.
    __init__ = IntegrationMixin.__init__

    def __call__(self, mesh: Mesh, *, key: jax.Array | None = None) -> jax.Array:
        return self._integrals(mesh)  # type: ignore[no-any-return]
