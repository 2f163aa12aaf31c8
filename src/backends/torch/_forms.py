"""Neural forms as Torch modules."""

from collections.abc import Sequence

import torch
from torch import nn

from cochains._base.arrays import common_ops
from cochains._base.checks import instance
from cochains._complex.mesh import Mesh
from cochains._forms.form import Form

from .._mixins import IntegrationMixin, NeuralFormMixin
from ._hooks import HookedForm, is_plain, is_watched, refresh
from ._quadrature import PerceptronForm


class NeuralForm(NeuralFormMixin, nn.Module):
    """`channels` differential k-forms on Rⁿ whose components are the outputs of a network.

    Pass it wherever a form is expected. Called on points `(..., n)`, it gives the components
    `(..., channels, C(n, k))`. With ReLU or leaky ReLU it integrates exactly.

    Args:
        ambient_dim: n.
        degree: k.
        channels: The number of forms.
        hidden: The widths of the built-in perceptron's hidden layers.
        activation: `"relu"`, `"leaky_relu"` (slope 0.01), `"tanh"`, `"sigmoid"`, `"silu"`,
            `"gelu"` or `"softplus"`.
        rank: If given, each form is Σ_r f_r · α_{r,1} ∧ … ∧ α_{r,k} over this many terms, with
            learned constant 1-forms α. Its cost then does not grow as C(n, k).
        network: A module of your own in place of the perceptron. It maps `(points, n)` to
            `(points, channels · C(n, k))`, or to `(points, channels · rank)`.

    Examples:
        >>> import torch
        >>> from cochains.backends.torch import NeuralForm
        >>> form = NeuralForm(ambient_dim=3, degree=1, channels=8)
        >>> form(torch.zeros(5, 3)).shape, cc.d(form).degree
        (torch.Size([5, 8, 3]), 2)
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
        network = None if network is None else instance(network, nn.Module, "network")
        sizes = self._configure(ambient_dim, degree, channels, hidden, activation, rank, network)
        self.layers = nn.ModuleList(nn.Linear(*size) for size in sizes if network is None)
        self.frame = None
        if rank is not None:
            self.frame = nn.Parameter(torch.randn(rank, degree, ambient_dim) * ambient_dim**-0.5)

    def as_form(self) -> Form:
        """The same forms as a plain `Form`, which shares this module's parameters.

        Pruned or normalised weights are computed here, so take the form anew in each step.
        """
        if is_watched(self):
            return HookedForm(self, self, None)
        refresh(self)
        return self._inner_form()

    def _inner_form(self) -> Form:
        are_plain = all(is_plain(layer) for layer in self.layers)
        for layer in self.layers if are_plain else ():
            refresh(layer)
        if are_plain and self.network is None:
            sizes = self.degree, self.ambient_dim, self.channels
            return PerceptronForm(self._perceptron(), *sizes, self.frame)
        if are_plain:
            return self._form(False, self._wrapped)
        return HookedForm(self, self._wrapped, self.frame)

    def _wrapped(self, points: torch.Tensor) -> torch.Tensor:
        if not isinstance(points, torch.Tensor):
            common_ops(points, torch.empty(0), "the points and the form's parameters")
        return self._call_network(points)  # type: ignore[no-any-return]

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        return self._inner_form()(points)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        return (
            f"ambient_dim={self.ambient_dim}, degree={self.degree}, channels={self.channels}, "
            f"activation={self.activation!r}"
        )


class IntegrationLayer(IntegrationMixin, nn.Module):
    """Maps a mesh to the integrals of a form, as a plain tensor.

    Args:
        form: A `NeuralForm`, or any other form.
        readout: A kind of `cochains.readout`, giving one row for each member of a batch; or None
            for the integration matrix itself, with one row for each simplex.
        exact_to: The exactness of the quadrature; None for exact integration.

    Examples:
        >>> from cochains.backends.torch import IntegrationLayer, NeuralForm, as_mesh
        >>> triangles = as_mesh(cc.batch([cc.Mesh([[0, 1, 2]], np.eye(3))] * 4))
        >>> IntegrationLayer(NeuralForm(3, 2, channels=8))(triangles).shape
        torch.Size([4, 8])
    """

    def forward(self, mesh: Mesh) -> torch.Tensor:
        return self._integrals(mesh)  # type: ignore[no-any-return]

    def extra_repr(self) -> str:
        return f"readout={self.readout!r}, exact_to={self.exact_to}"
