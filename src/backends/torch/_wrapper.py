"""Any block as a Torch module."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from cochains._nn.blocks.block import Block
from cochains._nn.layers import Weights

from .._exporting import present_as, settings_of, split_networks, with_networks


def seeded_by_torch() -> np.random.Generator:
    """NumPy draws the initial weights, and `torch.manual_seed` decides which."""
    return np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))


class NamedWeights(nn.Module):
    """A module whose parameters are those of a function of named weights."""

    def _keep(self, weights: Weights) -> None:
        self._weight_names = tuple(weights)
        for name, weight in weights.items():
            tensor = torch.tensor(weight, dtype=torch.get_default_dtype())
            self.register_parameter(name, nn.Parameter(tensor))

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in self._weight_names}


class BlockModule(NamedWeights):
    """`class Name(BlockModule, block=SomeBlock)` exports a block."""

    _kind: ClassVar[type[Block]]

    def __init_subclass__(cls, block: type[Block] | None = None) -> None:
        super().__init_subclass__()
        if block is not None:
            present_as(cls, block, "forward")

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__()
        block = self._kind(*arguments, **keywords)
        self._keep(block.initial(seeded_by_torch()))
        self._block, networks = split_networks(block)
        self._network_names = tuple(networks)
        for name, network in networks.items():
            setattr(self, name, network)

    def forward(self, *inputs: Any, **keywords: Any) -> Any:
        networks = {name: getattr(self, name) for name in self._network_names}
        return with_networks(self._block, networks)(self._weights(), *inputs, **keywords)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_block": settings_of(self._block)}  # type: ignore[no-untyped-call]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_block": self._kind(**state["_block"])})  # type: ignore[no-untyped-call]

    def extra_repr(self) -> str:
        settings = settings_of(self._block).items()
        return ", ".join(f"{k}={v!r}" for k, v in settings if k not in self._network_names)
