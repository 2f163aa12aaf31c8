"""A ready model as a Torch module."""

import os
from collections.abc import Sequence
from typing import Any, Self

import torch

from cochains._complex.mesh import Mesh
from cochains._nn import predictor
from cochains._nn.layers import Training, Weights
from cochains._nn.network import Network

from ._wrapper import NamedWeights, seeded_by_torch


class Predictor(NamedWeights):
    """Neural forms, a readout, batch normalisation and a perceptron, from a batch to its outputs.

    The defaults are those of Maggs, Hacker and Rieck (ICLR 2024). The result, of shape
    `(members, outputs)`, has no final activation.

    Args:
        ambient_dim: n.
        degree: The degree of the forms.
        outputs: The number of logits or values.
        channels: The number of forms.
        hidden: The hidden widths of the forms' perceptron.
        activation: Its activation.
        rank: As for `NeuralForm`.
        readout: A kind of `cochains.readout`.
        exact_to: The exactness of the quadrature; None for exact integration.
        head: The hidden widths of the last perceptron.

    Examples:
        >>> from cochains.backends.torch import Predictor, as_mesh
        >>> triangle = cc.Mesh([[0, 1, 2]], np.eye(3))
        >>> Predictor(3, 1, outputs=4)(as_mesh(cc.batch([triangle] * 2))).shape
        torch.Size([2, 4])
    """

    def __init__(
        self,
        ambient_dim: int,
        degree: int,
        outputs: int,
        channels: int = 10,
        hidden: Sequence[int] = (64, 32),
        activation: str = "relu",
        *,
        rank: int | None = None,
        readout: str = "squared_l2",
        exact_to: int | None = 5,
        head: Sequence[int] = (64, 32),
    ) -> None:
        network = predictor.form_network(
            ambient_dim,
            degree,
            outputs,
            channels,
            hidden,
            activation,
            rank,
            readout,
            exact_to,
            head,
        )
        self._adopt(network, *network.initial(seeded_by_torch()), None)

    def _adopt(
        self,
        network: Network,
        weights: Weights,
        statistics: Weights,
        origin: predictor.Origin | None,
    ) -> None:
        super().__init__()
        self._network, self._origin, dtype = network, origin, torch.get_default_dtype()
        self._keep(weights)
        self._statistic_names = tuple(statistics)
        for name, statistic in statistics.items():
            self.register_buffer(name, torch.tensor(statistic, dtype=dtype))

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, member: int | None = None) -> Self:
        """The model in a folder, in evaluation mode.

        It takes `Model.meshes(data)`. It gives values in their targets' units, as `Model.predict`
        does, or logits whose sigmoid or softmax is what that gives. In evaluation mode, the rows
        that the model cannot speak for are NaN here too.

        Args:
            folder: A model folder.
            member: One network of an ensemble, in place of their mean.
        """
        made = cls.__new__(cls)
        made._adopt(*predictor.loaded(folder, member))
        return made.eval()

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a loaded model as a model folder again, with the weights that it has now.

        Its report and an ensemble's uncertainties were those of other weights, and are left out.
        It refuses the rows that it refused before; `Options.start_from` learns new elements.
        """
        predictor.save(self._origin, self._weights(), self._statistics(), folder, overwrite)

    def _statistics(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in self._statistic_names}

    def forward(self, meshes: Mesh, mask: torch.Tensor | None = None) -> torch.Tensor:
        """The outputs. Members where `mask` is false stay out of the batch statistics."""
        weights, statistics, training = self._weights(), self._statistics(), None
        if self.training:
            like = next(iter(weights.values()))
            shape = (meshes.complex.batch_size or 1, self._network.noise_width)
            training = Training(torch.rand(shape, dtype=like.dtype, device=like.device), mask)
        arguments = weights, statistics, meshes, training
        outputs, updated = predictor.predicted(self._network, self._origin, *arguments)
        for name, statistic in statistics.items() if self.training else ():
            statistic.copy_(updated[name])
        return outputs  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return predictor.for_pickling(super().__getstate__())  # type: ignore[no-untyped-call]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(predictor.from_pickle(state))  # type: ignore[no-untyped-call]

    def extra_repr(self) -> str:
        return repr(self._network)
