"""Telling when a module's weights say all that calling it would do."""

from torch import nn
from torch.nn.modules import module as every_module
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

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
