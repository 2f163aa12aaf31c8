"""What a layer must say about itself to become a module in every backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from cochains._base.arrays import Array, HostArray, as_array, common_ops
from cochains._complex.cochain import Cochain

from ..layers import Weights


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


def feature_values(
    features: Array | Cochain, weights: Weights, shape: tuple[int, int], degree: int = 0
) -> Array:
    """The floating values of a block's input, which has a row for each simplex of a degree."""
    if isinstance(features, Cochain) and features.degree != degree:
        raise ValueError(f"Expected features of degree {degree}, got {features.degree}.")
    values = features.values if isinstance(features, Cochain) else as_array(features, "features")
    library = common_ops(values, next(iter(weights.values())), "the features and the parameters")
    if tuple(values.shape) != shape:
        raise ValueError(
            f"Expected features of shape {shape}, a row for each {degree}-simplex of all members "
            f"in turn and a column for each channel, got {tuple(values.shape)}."
        )
    return library.floating(values)


def like_features(features: Array | Cochain, values: Array) -> Array | Cochain:
    """A block's output, as a cochain if its input was one."""
    return features._with(values) if isinstance(features, Cochain) else values
