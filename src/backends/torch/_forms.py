"""Neural forms as Torch modules."""

import itertools
from collections.abc import Sequence

import torch
from torch import nn

from cochains._base.arrays import common_ops
from cochains._base.checks import instance, integer, one_of
from cochains._complex.mesh import Mesh
from cochains._complex.readout import READOUTS
from cochains._complex.readout import readout as read_out
from cochains._forms.form import Form, FormLike, as_form
from cochains._forms.integration import integrate
from cochains._forms.neural import NetworkForm, Perceptron, layer_widths


class NeuralForm(nn.Module, FormLike):
    """`channels` differential k-forms on Rⁿ whose components are the outputs of a network.

    Pass it wherever a form is expected. Called on points `(..., n)`, it gives the components
    `(..., channels, C(n, k))`. With one hidden ReLU layer it integrates exactly.

    Args:
        ambient_dim: n.
        degree: k.
        channels: The number of forms.
        hidden: The widths of the built-in perceptron's hidden layers.
        activation: `"relu"`, `"tanh"`, `"sigmoid"`, `"silu"`, `"gelu"` or `"softplus"`.
        rank: If given, each form is Σ_r f_r · α_{r,1} ∧ … ∧ α_{r,k} over this many terms, with
            learned constant 1-forms α. Its cost then does not grow as C(n, k).
        network: A module of your own in place of the perceptron. It maps `(points, n)` to
            `(points, channels · C(n, k))`, or to `(points, channels · rank)`.
    """

    def __init__(
        self,
        ambient_dim: int,
        degree: int,
        channels: int = 1,
        hidden: Sequence[int] = (64, 32),
        activation: str = "relu",
        *,
        rank: int | None = None,
        network: nn.Module | None = None,
    ) -> None:
        super().__init__()
        widths = layer_widths(ambient_dim, degree, channels, hidden, activation, rank)
        self.ambient_dim, self.degree, self.channels = int(ambient_dim), int(degree), int(channels)
        self.activation = activation
        self.network = None if network is None else instance(network, nn.Module, "network")
        sizes = itertools.pairwise(widths if network is None else ())
        self.layers = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.frame = None
        if rank is not None:
            self.frame = nn.Parameter(torch.randn(rank, degree, ambient_dim) * ambient_dim**-0.5)

    def as_form(self) -> Form:
        """The same forms as a plain `Form`, which shares this module's parameters."""
        layers = [(layer.weight, layer.bias) for layer in self.layers]
        network = Perceptron(layers, self.activation) if self.network is None else self._wrapped
        return NetworkForm(network, self.degree, self.ambient_dim, self.channels, self.frame)

    def _wrapped(self, points: torch.Tensor) -> torch.Tensor:
        assert self.network is not None
        if not isinstance(points, torch.Tensor):
            common_ops(points, torch.empty(0), "the points and the form's parameters")
        return self.network(points)  # type: ignore[no-any-return]

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        return self.as_form()(points)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        return (
            f"ambient_dim={self.ambient_dim}, degree={self.degree}, channels={self.channels}, "
            f"activation={self.activation!r}"
        )


class IntegrationLayer(nn.Module):
    """Maps a mesh to the integrals of a form, as a plain tensor.

    Args:
        form: A `NeuralForm`, or any other form.
        readout: A kind of `cochains.readout`, giving one row for each member of a batch; or None
            for the integration matrix itself, with one row for each simplex.
        exact_to: The exactness of the quadrature; None for exact integration.
    """

    def __init__(
        self, form: FormLike, readout: str | None = "squared_l2", exact_to: int | None = 5
    ) -> None:
        super().__init__()
        as_form(form)
        self.form = form
        self.readout = None if readout is None else one_of(readout, "the readout", READOUTS)
        self.exact_to = None if exact_to is None else integer(exact_to, "exact_to")

    def forward(self, mesh: Mesh) -> torch.Tensor:
        matrix = integrate(self.form, mesh, exact_to=self.exact_to)
        return matrix.values if self.readout is None else read_out(matrix, self.readout)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        return f"readout={self.readout!r}, exact_to={self.exact_to}"
