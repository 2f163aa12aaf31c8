"""Message passing as a Torch module."""

from typing import Any

from torch import nn

from cochains._nn.message_passing import input_widths, pass_messages

__all__ = ["MessagePassing"]


class MessagePassing(nn.Module):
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
        widths = input_widths(in_channels, out_channels, degree, activation, *options)
        self.degree, self.activation = int(degree), activation
        self.linears = nn.ModuleDict(
            {
                name: nn.Linear(width, out_channels, bias=bias and name == "own")
                for name, width in widths.items()
            }
        )

    def forward(
        self, features: Any, space: Any = None, *, faces: Any = None, cofaces: Any = None
    ) -> Any:
        weights = {name: linear.weight for name, linear in self.linears.items()}
        bias = self.linears["own"].bias
        return pass_messages(
            weights, bias, self.degree, self.activation, features, space, faces, cofaces
        )

    def extra_repr(self) -> str:
        return f"degree={self.degree}, activation={self.activation!r}"
