"""Moving weights into and out of Equinox modules, under the names that Torch gives them."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from cochains._base.arrays import Array, HostArray

from .._moving import arrays_of, matched
from ._ect import EctLayer
from ._predictor import Predictor
from ._wrapper import BlockModule

_Stateful: TypeAlias = eqx.Module | tuple[eqx.Module, eqx.nn.State]
_Module = TypeVar("_Module", bound=_Stateful)
# Equinox needs a field around what Torch keeps directly on the module.
_UNNAMED = {
    BlockModule: ("weights", "networks"),
    Predictor: ("weights", "statistics"),
    eqx.nn.Sequential: ("layers",),
}


def named_weights(module: _Stateful) -> dict[str, HostArray]:
    """As for Torch. A module with a state is given as the pair `(module, state)`.

    Examples:
        >>> import jax
        >>> from cochains.backends.jax import MessagePassing, named_weights
        >>> list(named_weights(MessagePassing(2, 4, key=jax.random.key(0))))
        ['linears.own.weight', 'linears.upper.weight']
    """
    found: dict[str, Array] = {}
    _visited(module, found.setdefault)
    return arrays_of(found)


def with_weights(module: _Module, source: object) -> _Module:
    """A copy of the module, or of the pair `(module, state)`, with the weights of `source`.

    `source` is as for Torch.

    Examples:
        >>> import jax
        >>> from cochains.backends.jax import MessagePassing, with_weights
        >>> layer = MessagePassing(1, 1, upper=False, key=jax.random.key(0))
        >>> with_weights(layer, {"linears.own.weight": np.ones((1, 1))}).linears["own"].weight
        Array([[1.]], dtype=float32)
    """
    arrays = matched(named_weights(module), source)
    return _visited(module, lambda name, own: jnp.asarray(arrays[name], own.dtype))  # type: ignore[no-any-return]


def _visited(module: _Stateful, change: Callable[[str, Array], Array]) -> Any:
    """The module, and any state, with `change(name, array)` in place of each array."""
    has_state = isinstance(module, tuple) and isinstance(module[-1], eqx.nn.State)
    tree, state = module if has_state else (module, None)  # type: ignore[misc]
    # Setting a value uses a state up, so this works on a copy.
    state = jax.tree.map(lambda array: array, state)

    def visit(node: Any, path: tuple[str, ...]) -> Any:
        nonlocal state
        if eqx.is_array(node):
            return change(".".join(path), node)
        if isinstance(node, eqx.nn.StateIndex):
            if state is None:
                raise TypeError("Expected this module with its state, as a pair `(module, state)`.")
            state = state.set(node, visit(state.get(node), path))
            return node
        if isinstance(node, EctLayer):
            _require_unchanged(node._constants(), path, change)
        children, structure = jax.tree.flatten_with_path(node, is_leaf=lambda x: x is not node)
        if jax.tree_util.treedef_is_leaf(structure):
            return node
        unnamed = next((own for kind, own in _UNNAMED.items() if isinstance(node, kind)), ())
        named = ((jax.tree_util.keystr(key, simple=True), child) for key, child in children)
        return jax.tree.unflatten(
            structure,
            [visit(child, path if name in unnamed else (*path, name)) for name, child in named],
        )

    tree = visit(tree, ())
    return (tree, state) if has_state else tree


def _require_unchanged(
    constants: dict[str, jax.Array], path: tuple[str, ...], change: Callable[[str, Array], Array]
) -> None:
    """Torch has these as buffers, but here they are part of the module's structure."""
    for name, constant in constants.items():
        if not np.allclose(change(name := ".".join((*path, name)), constant), constant, atol=1e-6):
            raise ValueError(f"Expected the same fixed {name} on both sides. Pass them to both.")


arrays_of.register(eqx.Module, named_weights)
arrays_of.register(tuple, named_weights)
