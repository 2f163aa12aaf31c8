"""Any block as an Equinox module."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from cochains._nn.blocks.block import Block

from .._exporting import present_as, settings_of, split_networks, with_networks

_Tree = TypeVar("_Tree")
_KEY = inspect.Parameter("key", inspect.Parameter.KEYWORD_ONLY, annotation=jax.Array)


def drawn(initial: Callable[[np.random.Generator], _Tree], key: jax.Array) -> _Tree:
    """The initial weights that NumPy draws from this key, also under `vmap` or `jit`."""

    def draw(bits: Any) -> _Tree:
        return initial(np.random.default_rng(np.asarray(bits)))

    bits = jax.random.bits(key, (4,), jnp.uint32)
    if not isinstance(bits, jax.core.Tracer):
        return draw(bits)
    shapes = jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), draw([0]))
    return jax.pure_callback(draw, shapes, bits, vmap_method="sequential")  # type: ignore[no-any-return]


class BlockModule(eqx.Module):
    """`class Name(BlockModule, block=SomeBlock)` exports a block.

    A network of the user's own takes one row, as Equinox's do, and is mapped over the rows.
    """

    _kind: ClassVar[type[Block]]
    weights: dict[str, jax.Array]
    networks: dict[str, Callable[[jax.Array], jax.Array]]
    _block: Block = eqx.field(static=True)

    def __init_subclass__(cls, block: type[Block] | None = None) -> None:
        super().__init_subclass__()
        if block is not None:
            present_as(cls, block, "__call__", [_KEY])

    def __init__(self, *arguments: Any, key: jax.Array, **keywords: Any) -> None:
        block = self._kind(*arguments, **keywords)
        self.weights = jax.tree.map(lambda a: jnp.asarray(a, float), drawn(block.initial, key))
        self._block, self.networks = split_networks(block)

    def __call__(self, *inputs: Any, key: jax.Array | None = None, **keywords: Any) -> Any:
        networks = {name: jax.vmap(network) for name, network in self.networks.items()}
        return with_networks(self._block, networks)(self.weights, *inputs, **keywords)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_block": settings_of(self._block)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _block=self._kind(**state["_block"]))

    def __repr__(self) -> str:
        settings = (settings_of(self._block) | self.networks).items()
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings)})"
