"""Message passing as a Torch module."""

from typing import Any

import torch
from torch import nn

from cochains._complex.cochain import Cochain
from cochains._nn.message_passing import Features, Space, pass_messages

from .._mixins import MessagePassingMixin


class MessagePassing(MessagePassingMixin, nn.Module):
    """hᵢ ← σ(W₁hᵢ + W₂ Σ_{j∼i} hⱼ) on vertices, and its generalisation to k-cochains.

    In degree k it is h ← σ(W_own h + W_upper A↑h + W_lower A↓h + W_faces ∂ᵀf + W_cofaces ∂g), where
    A↑ and A↓ are minus the off-diagonal parts of ∂∂ᵀ and ∂ᵀ∂. It is equivariant to permutations
    and, for odd σ, to orientation.

    Call it on a `Cochain` with values `(n_k, in_channels)`, such as an integration matrix, to get
    a `Cochain`; or on such an array and its mesh, complex or `CellComplex`, to get an array.

    Args:
        in_channels: The width of h.
        out_channels: The width of the result.
        degree: k.
        activation: As for `NeuralForm`, or None. The odd ones are `"tanh"` and None.
        upper: Whether to hear cells that share a coface. Turn it off at the top dimension, where
            there are none and its weight would stay untrained.
        face_channels: The width of f, a (k-1)-cochain that is then passed as `faces=`.
        coface_channels: The width of g, a (k+1)-cochain that is then passed as `cofaces=`.
        bias: Whether to add a constant, which only degree 0 allows.

    Examples:
        >>> import torch
        >>> from cochains.backends.torch import MessagePassing
        >>> edges = cc.Cochain([[0, 1, 2]], 1, torch.ones(3, 2))
        >>> MessagePassing(2, 16, degree=1)(edges)
        Cochain(degree=1, shape=(3, 16), Torch float32)
    """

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
    ) -> None:
        super().__init__()
        options = (upper, face_channels, coface_channels, bias)
        sizes = self._configure(in_channels, out_channels, degree, activation, *options)
        self.linears = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})

    def forward(
        self,
        features: Features,
        space: Space | None = None,
        *,
        faces: Cochain | torch.Tensor | None = None,
        cofaces: Cochain | torch.Tensor | None = None,
    ) -> Features:
        linears: Any = {name: (linear, linear.in_features) for name, linear in self.linears.items()}
        like, inputs = next(self.parameters(), torch.empty(0)), (features, space, faces, cofaces)
        return pass_messages(linears, like, self.degree, self.activation, *inputs)

    def extra_repr(self) -> str:
        return f"degree={self.degree}, activation={self.activation!r}"
