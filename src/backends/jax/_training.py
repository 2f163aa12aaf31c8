"""JAX's part in training: a jitted, sharded step with Optax."""

import functools
import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax.sharding import NamedSharding, PartitionSpec

from cochains._base.arrays import HostArray
from cochains._complex.mesh import Mesh
from cochains._complex.padding import Buckets, padded
from cochains._nn.layers import Weights, prefixed, under
from cochains._nn.network import Network
from cochains._nn.objective import Examples, Objective

_AXIS = "data"


class _State(NamedTuple):
    weights: Weights
    statistics: Weights
    average: Weights
    adam: Any
    loss: jax.Array


def _shard_loss(
    objective: Objective, weights: Weights, statistics: Weights, examples: Examples
) -> tuple[jax.Array, Weights]:
    total = functools.partial(jax.lax.psum, axis_name=_AXIS)
    loss, statistics = objective(weights, statistics, examples, total)
    return total(loss), statistics


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _step(
    objective: Objective, devices: Any, state: _State, examples: Examples, rates: jax.Array
) -> _State:
    whole, split = PartitionSpec(), PartitionSpec(_AXIS)
    loss_of = functools.partial(_shard_loss, objective)
    sharded = jax.shard_map(loss_of, mesh=devices, in_specs=(whole, whole, split), out_specs=whole)
    differentiate = jax.value_and_grad(sharded, has_aux=True)
    (loss, statistics), gradients = differentiate(state.weights, state.statistics, examples)
    averaging, learning_rate = rates
    if objective.clip is not None:
        clipping = optax.clip_by_global_norm(objective.clip)
        gradients = clipping.update(gradients, optax.EmptyState())[0]
    optimiser = optax.adamw(learning_rate, weight_decay=objective.weight_decay)
    stateless = optimiser.init(state.weights)[1:]
    updates, (adam, *_) = optimiser.update(gradients, (state.adam, *stateless), state.weights)
    weights = optax.apply_updates(state.weights, updates)
    latest = prefixed("weights", weights) | prefixed("statistics", statistics)
    average = optax.incremental_update(latest, state.average, averaging)
    return _State(weights, statistics, average, adam, state.loss + loss)


@functools.partial(jax.jit, static_argnums=0)
def _outputs(network: Network, weights: Weights, statistics: Weights, meshes: Mesh) -> jax.Array:
    return network(weights, statistics, meshes)[0]  # type: ignore[no-any-return]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _slopes(
    network: Network, output: int, weights: Weights, statistics: Weights, meshes: Mesh
) -> jax.Array:
    def total(points: jax.Array) -> Any:
        return network(weights, statistics, meshes.with_points(points))[0][:, output].sum()

    return jax.grad(total)(meshes.points)  # type: ignore[no-any-return]


class JaxEngine:
    """See `Engine`. Every mini-batch is split over all the devices of the chosen kind."""

    def __init__(self, device: str) -> None:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise ValueError('torchrun needs `backend="torch"`; JAX uses all devices by itself.')
        self._owns_group = "JAX_COORDINATOR_ADDRESS" in os.environ
        if self._owns_group:
            names = {"num_processes": "JAX_NUM_PROCESSES", "process_id": "JAX_PROCESS_ID"}
            given: dict[str, Any] = {
                key: int(os.environ[name]) for key, name in names.items() if name in os.environ
            }
            jax.distributed.initialize(**given)
        kind, _, index = device.partition(":")
        try:
            devices = [jax.devices(kind)[int(index)]] if index else jax.devices(kind)
        except (RuntimeError, IndexError, ValueError) as error:
            raise ValueError(f"JAX cannot use the device {device!r}: {error}. Try cpu.") from error
        self._devices = jax.sharding.Mesh(np.array(devices), (_AXIS,))

    @property
    def is_leader(self) -> bool:
        return jax.process_index() == 0

    def start(self, objective: Objective, state: Weights, typical: Mesh) -> None:
        moments = under("first_moment", state), under("second_moment", state)
        adam = optax.ScaleByAdamState(np.int32(state["steps"]), *moments)
        groups = (under(group, state) for group in ("weights", "statistics", "average"))
        on_host = jax.tree.map(np.array, _State(*groups, adam, np.float32(0)))  # type: ignore[call-arg,arg-type]
        self._state = self._replicated(on_host)
        self._objective = objective
        shards = self._devices.size
        self._buckets = Buckets(typical[::shards], batch_size=math.ceil(len(typical) / shards))

    def _replicated(self, tree: Any) -> Any:
        return jax.device_put(tree, NamedSharding(self._devices, PartitionSpec()))

    def _sharded(self, examples: Examples) -> Examples:
        """One padded part for each device, laid end to end; indices stay local to their part."""
        count, head = self._devices.size, self._objective.network.head
        parts = [examples.shard(head, n, count) for n in range(count)] if count > 1 else [examples]
        batches, shards = self._buckets._pad_alike([part.meshes for part in parts]), []
        for part, (meshes, mask) in zip(parts, batches, strict=True):
            rows = len(head.owners(meshes))
            labels = padded(part.targets, rows), padded(part.importance, rows)
            shards.append(Examples(meshes, *labels, padded(part.noise, len(mask)), mask))
        if count == 1:
            return shards[0]
        joined = jax.tree.map(lambda *tables: np.concatenate(tables), *shards)
        return jax.device_put(joined, NamedSharding(self._devices, PartitionSpec(_AXIS)))  # type: ignore[no-any-return]

    def step(self, examples: Examples, averaging: float, pace: float = 1.0) -> None:
        rates = np.array([averaging, self._objective.learning_rate * pace], np.float32)
        arguments = self._state, self._sharded(examples), rates
        self._state = _step(self._objective, self._devices, *arguments)

    def take_loss(self) -> float:
        loss = float(self._state.loss)
        self._state = self._state._replace(loss=self._replicated(np.float32(0)))
        return loss

    def state(self) -> dict[str, HostArray]:
        weights, statistics, average, adam, _ = self._state
        arrays = prefixed("weights", weights) | prefixed("statistics", statistics)
        arrays |= prefixed("average", average) | {"steps": adam.count}
        arrays |= prefixed("first_moment", adam.mu) | prefixed("second_moment", adam.nu)
        return {name: np.array(array, np.float32) for name, array in arrays.items()}

    def evaluator(
        self, network: Network, weights: Weights, statistics: Weights, typical: Mesh
    ) -> Callable[[Mesh], HostArray]:
        buckets = Buckets(typical, margin=1.5, growth=2)
        device = self._devices.local_devices[0]
        placed = jax.device_put((weights, statistics), device)

        def evaluate(meshes: Mesh) -> HostArray:
            outputs = _outputs(network, *placed, buckets.pad(meshes)[0])
            return np.asarray(outputs)[: len(network.head.owners(meshes))]

        return evaluate

    def slopes(
        self, network: Network, weights: Weights, statistics: Weights, meshes: Mesh, output: int
    ) -> HostArray:
        return np.asarray(_slopes(network, output, weights, statistics, meshes))

    def close(self) -> None:
        if self._owns_group:
            jax.distributed.shutdown()
