"""Moving weights into and out of Torch modules."""

from typing import TypeVar

import torch
from torch import nn

from cochains._base.arrays import HostArray

from .._moving import arrays_of, matched

_Module = TypeVar("_Module", bound=nn.Module)


def named_weights(module: nn.Module) -> dict[str, HostArray]:
    """NumPy copies of the parameters and buffers, under names that both backends share.

    Examples:
        >>> from cochains.backends.torch import MessagePassing, named_weights
        >>> list(named_weights(MessagePassing(2, 4)))
        ['linears.own.weight', 'linears.upper.weight']
    """
    return arrays_of(module.state_dict())


def with_weights(module: _Module, source: object) -> _Module:
    """The module, into which the weights of `source` have been copied by name.

    Args:
        module: One of our layers, or a module of your own that holds some.
        source: Its twin in either backend, with the same attributes, or `named_weights` of that.
            A JAX module with a state is given as the pair `(module, state)`.

    Examples:
        >>> from cochains.backends.torch import MessagePassing, with_weights
        >>> first = MessagePassing(2, 4)
        >>> second = with_weights(MessagePassing(2, 4), first)
        >>> second.linears.own.weight.equal(first.linears.own.weight)
        True
    """
    arrays = matched(module.state_dict(), source)
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return module


arrays_of.register(nn.Module, named_weights)
