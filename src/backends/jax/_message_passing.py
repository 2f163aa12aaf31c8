"""Message passing as an Equinox module."""

import equinox as eqx
import jax

from cochains._complex.cochain import Cochain
from cochains._nn.message_passing import Features, Space, pass_messages

from .._mixins import MessagePassingMixin


class MessagePassing(eqx.Module, MessagePassingMixin):
    """As the Torch `MessagePassing`, with a `key` for the random initial parameters.

    Examples:
        >>> import equinox, jax
        >>> from cochains.backends.jax import MessagePassing
        >>> layer = MessagePassing(2, 16, degree=1, key=jax.random.key(0))
        >>> equinox.filter_jit(layer)(cc.Cochain([[0, 1, 2]], 1, np.ones((3, 2))))
        Cochain(degree=1, shape=(3, 16), JAX float32)
    """

    linears: dict[str, eqx.nn.Linear]
    degree: int = eqx.field(static=True)
    activation: str | None = eqx.field(static=True)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        degree: int = 0,
        activation: str | None = "tanh",
        *,
        upper: bool = True,
        face_channels: int | None = None,
        coface_channels: int | None = None,
        bias: bool = False,
        key: jax.Array,
    ) -> None:
        options = (upper, face_channels, coface_channels, bias)
        sizes = self._configure(in_channels, out_channels, degree, activation, *options)
        keyed = zip(sizes.items(), jax.random.split(key, len(sizes)), strict=True)
        self.linears = {name: eqx.nn.Linear(*size, key=key) for (name, size), key in keyed}

    def __call__(
        self,
        features: Features,
        space: Space | None = None,
        *,
        faces: Cochain | jax.Array | None = None,
        cofaces: Cochain | jax.Array | None = None,
        key: jax.Array | None = None,
    ) -> Features:
        # `WeightNorm` keeps the map that it wraps as its `layer`.
        linears = {
            name: (jax.vmap(linear), getattr(linear, "layer", linear).in_features)
            for name, linear in self.linears.items()
        }
        like, inputs = jax.tree.leaves(self.linears)[0], (features, space, faces, cofaces)
        return pass_messages(linears, like, self.degree, self.activation, *inputs)
