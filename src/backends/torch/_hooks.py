"""Telling when a module's weights say all that calling it would do."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.modules import module as every_module
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from cochains._base.arrays import Array
from cochains._forms.neural import NetworkForm
from cochains._forms.operands import NoExactIntegralError

# These hooks only recompute a weight from other parameters.
_WEIGHT_HOOKS = (BasePruningMethod, SpectralNorm, WeightNorm)


def is_watched(module: nn.Module) -> bool:
    """Whether a hook of its own may read or change what goes through the module."""
    return bool(
        module._forward_hooks or module._backward_hooks or module._backward_pre_hooks
    ) or any(not isinstance(hook, _WEIGHT_HOOKS) for hook in module._forward_pre_hooks.values())


def is_plain(layer: nn.Module) -> bool:
    """Whether a call would do no more than `refresh` the layer and apply its weight and bias."""
    return type(layer).forward is nn.Linear.forward and not (
        "forward" in layer.__dict__
        or is_watched(layer)
        or every_module._global_forward_hooks
        or every_module._global_forward_pre_hooks
        or every_module._global_backward_hooks
        or every_module._global_backward_pre_hooks
    )


def refresh(module: nn.Module) -> None:
    """Recompute the weights of a module that is not watched, as a call would."""
    for hook in module._forward_pre_hooks.values():
        hook(module, ())


class HookedForm(NetworkForm):
    """A `NeuralForm` that must be called. It is integrated exactly if its hooks only watch."""

    def __init__(self, module: Any, call: Callable[[Array], Array], frame: Array) -> None:
        super().__init__(call, module.degree, module.ambient_dim, module.channels, frame)
        self._module, self.activations = module, module._activations()

    def _opened(self, points: Array) -> NetworkForm:
        module = self._module
        if module.network is not None:
            return self
        called, plain = self(points), module._form(True, self.network)
        on_gradients = any(m._backward_hooks or m._backward_pre_hooks for m in module.modules())
        if on_gradients or not torch.equal(called, plain(points)):
            raise NoExactIntegralError(
                "A hook or a layer changes what the weights alone would give"
            )
        return plain  # type: ignore[no-any-return]
