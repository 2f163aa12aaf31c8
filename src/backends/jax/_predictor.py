"""A ready model as an Equinox module."""

import os
from collections.abc import Sequence
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp

from cochains._complex.mesh import Mesh
from cochains._nn import predictor
from cochains._nn.layers import Training, Weights
from cochains._nn.network import Network

from ._wrapper import drawn


class Predictor(eqx.nn.StatefulLayer):
    """As the Torch `Predictor`, with its running statistics in an Equinox `State`.

    Make it with `model, state = eqx.nn.make_with_state(Predictor)(..., key=key)`, call it as
    `outputs, state = model(meshes, state)`, and evaluate with `eqx.nn.inference_mode(model)`.

    Examples:
        >>> import equinox as eqx, jax
        >>> from cochains.backends.jax import Predictor, as_mesh
        >>> model, state = eqx.nn.make_with_state(Predictor)(3, 1, 4, key=jax.random.key(0))
        >>> meshes = as_mesh(cc.batch([cc.Mesh([[0, 1, 2]], np.eye(3))] * 2))
        >>> eqx.filter_jit(model)(meshes, state)[0].shape
        (2, 4)
    """

    weights: dict[str, jax.Array]
    statistics: eqx.nn.StateIndex[dict[str, jax.Array]]
    inference: bool
    _network: Network = eqx.field(static=True)
    _origin: predictor.Origin | None = eqx.field(static=True, repr=False)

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
        key: jax.Array,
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
        self._adopt(network, *drawn(network.initial, key), None)

    def __getstate__(self) -> dict[str, Any]:
        return predictor.for_pickling(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(predictor.from_pickle(state))

    def _adopt(
        self,
        network: Network,
        weights: Weights,
        statistics: Weights,
        origin: predictor.Origin | None,
    ) -> None:
        weights, statistics = jax.tree.map(lambda a: jnp.asarray(a, float), (weights, statistics))
        fields = {"weights": weights, "statistics": eqx.nn.StateIndex(statistics)}
        vars(self).update(fields, inference=origin is not None, _network=network, _origin=origin)

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, member: int | None = None
    ) -> tuple[Self, eqx.nn.State]:
        """The model in a folder, in inference mode, and its state; as for Torch."""

        def adopted() -> Any:
            made = object.__new__(cls)
            made._adopt(*predictor.loaded(folder, member))
            return made

        return eqx.nn.make_with_state(adopted)()

    def save(
        self, folder: str | os.PathLike[str], state: eqx.nn.State, *, overwrite: bool = False
    ) -> None:
        """Write a loaded model as a model folder again, with this state; as for Torch."""
        predictor.save(self._origin, self.weights, state.get(self.statistics), folder, overwrite)

    def __call__(
        self,
        meshes: Mesh,
        state: eqx.nn.State,
        mask: jax.Array | None = None,
        *,
        key: jax.Array | None = None,
    ) -> tuple[jax.Array, eqx.nn.State]:
        """The outputs and the new state.

        Members where `mask` is false stay out of the batch statistics. A `key` is needed only to
        train a loaded model that has dropout.
        """
        model = self._network, self._origin, self.weights, state.get(self.statistics)
        if self.inference:
            return predictor.predicted(*model, meshes, None)[0], state
        shape, dtype = (len(meshes), self._network.noise_width), meshes.points.dtype
        if shape[1] and key is None:
            raise TypeError("Expected a key for this model's dropout, or inference mode.")
        noise = jnp.zeros(shape, dtype) if key is None else jax.random.uniform(key, shape, dtype)
        outputs, updated = predictor.predicted(*model, meshes, Training(noise, mask))
        return outputs, state.set(self.statistics, dict(updated))
