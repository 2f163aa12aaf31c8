"""What a layer must say about itself to become a module in every backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from cochains._base.arrays import Array, HostArray


class Block(ABC):
    """A frozen dataclass of settings, which is called as `block(weights, *inputs)`.

    Its fields are the arguments of the module, and its docstring is the module's. A field may hold
    a network of the user's own, which the block calls on rows `(rows, inputs)`. The module then
    owns that network's parameters too.
    """

    __call__: Callable[..., Array]

    @abstractmethod
    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        """Random float32 weights. Their names hold no dot, which Torch keeps for submodules."""
