"""What the Torch and the JAX wrapper of a block have in common."""

import dataclasses
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

from cochains._nn.blocks.block import Block


def present_as(
    module: type[Any], block: type[Block], call: str, keywords: Sequence[inspect.Parameter] = ()
) -> None:
    """Give a class of modules the docstring of a block, and the signatures of its two methods.

    Args:
        module: The class. Its own docstring, which holds the examples, follows the block's.
        block: The dataclass that it wraps.
        call: The name of the method that calls the block.
        keywords: Further arguments of the constructor.
    """
    module._kind = block
    # What follows the first line, "Examples:", belongs under it.
    examples = inspect.cleandoc(module.__doc__ or "").replace("\n", "\n    ")
    module.__doc__ = f"{inspect.getdoc(block)}\n\n{examples}"
    making, calling = inspect.signature(block.__init__), inspect.signature(block.__call__)
    own, _weights, *inputs = calling.parameters.values()
    signatures = {
        "__init__": making.replace(parameters=[*making.parameters.values(), *keywords]),
        call: calling.replace(parameters=[own, *inputs]),
    }
    for name, signature in signatures.items():
        method = _copy_of(getattr(module, name), f"{module.__name__}.{name}")
        vars(method)["__signature__"] = signature
        method.__doc__ = block.__call__.__doc__ if name == call else None
        setattr(module, name, method)


def _copy_of(method: Any, name: str) -> Callable[..., Any]:
    """A function with code of its own, since `torch.compile` rations compilations by code."""
    code = method.__code__.replace(co_qualname=name)
    copy = types.FunctionType(code, method.__globals__, closure=method.__closure__)
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


def settings_of(block: Any) -> dict[str, Any]:
    """The arguments that make the block again. Pickles hold these, and so name no private class."""
    return {field.name: getattr(block, field.name) for field in dataclasses.fields(block)}


def split_networks(block: Any) -> tuple[Block, dict[str, Any]]:
    """The block with None for the user's own networks and tuples for lists, and those networks."""
    settings = settings_of(block)
    networks = {name: value for name, value in settings.items() if callable(value)}
    tuples = {name: tuple(value) for name, value in settings.items() if isinstance(value, list)}
    return dataclasses.replace(block, **tuples, **dict.fromkeys(networks)), networks


def with_networks(block: Any, networks: dict[str, Any]) -> Block:
    """The inverse of `split_networks`."""
    return type(block)(**{**settings_of(block), **networks}) if networks else block  # type: ignore[no-any-return]
