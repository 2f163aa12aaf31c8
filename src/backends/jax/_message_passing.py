"""Message passing as an Equinox module."""

from typing import Any

import equinox as eqx
import jax

from cochains._discrete.cells import CellComplex
from cochains._nn.message_passing import input_widths, pass_messages

__all__ = ["MessagePassing"]

jax.tree_util.register_pytree_node(
    CellComplex,
    lambda cells: (cells._incidences, None),
    lambda _, incidences: CellComplex._from_incidences(incidences),
)


class MessagePassing(eqx.Module):
    """As the Torch `MessagePassing`, with a `key` for the random initial parameters."""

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
        widths = input_widths(in_channels, out_channels, degree, activation, *options)
        self.degree, self.activation = int(degree), activation
        keys = jax.random.split(key, len(widths))
        self.linears = {
            name: eqx.nn.Linear(width, out_channels, use_bias=bias and name == "own", key=key)
            for (name, width), key in zip(widths.items(), keys, strict=True)
        }

    def __call__(
        self, features: Any, space: Any = None, *, faces: Any = None, cofaces: Any = None
    ) -> Any:
        weights = {name: linear.weight for name, linear in self.linears.items()}
        bias = self.linears["own"].bias
        return pass_messages(
            weights, bias, self.degree, self.activation, features, space, faces, cofaces
        )
