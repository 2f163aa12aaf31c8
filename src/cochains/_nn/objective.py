"""What a training step is given, and what a backend adds to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cochains._base.arrays import Array, HostArray
from cochains._complex.mesh import Mesh

from .interfaces import Head
from .layers import Training, Weights, prefixed
from .network import Network


class Examples(NamedTuple):
    """One mini-batch, with a row of labels for each row of the head's outputs."""

    meshes: Mesh
    targets: Array
    """(rows, outputs): values, zeros and ones, or a one-hot class; zero where missing."""
    importance: Array
    """(rows, targets): each label's weight in the loss; zero where missing."""
    noise: Array
    mask: Array | None = None

    def shard(self, head: Head, number: int, count: int) -> "Examples":
        """What one of `count` devices gets of examples on the host."""
        rows = head.owners(self.meshes) % count == number
        meshes, noise = self.meshes[number::count], self.noise[number::count]
        mask = np.ones(len(meshes), bool)
        return Examples(meshes, self.targets[rows], self.importance[rows], noise, mask)


@dataclass(frozen=True)
class Objective:
    """What to minimise, and AdamW's settings for doing so.

    Attributes:
        clip: The norm to which a larger gradient is scaled down.
    """

    network: Network
    task: str
    learning_rate: float
    weight_decay: float
    clip: float | None = None

    def __call__(
        self,
        weights: Weights,
        statistics: Weights,
        examples: Examples,
        total: Callable[[Array], Array] | None = None,
    ) -> tuple[Array, Weights]:
        """The loss of these examples, and the new running statistics."""
        training = Training(examples.noise, examples.mask, total)
        outputs, statistics = self.network(weights, statistics, examples.meshes, training)
        loss = self.network.head.loss(self.task, outputs, examples.targets, examples.importance)
        return loss, statistics


def initial_state(weights: Weights, statistics: Weights) -> Weights:
    """The network, its moving average and Adam's moments before the first step, by name."""
    current = prefixed("weights", weights) | prefixed("statistics", statistics)
    zeros = {name: np.zeros_like(weight) for name, weight in weights.items()}
    moments = prefixed("first_moment", zeros) | prefixed("second_moment", zeros)
    return current | prefixed("average", current) | moments | {"steps": np.float32(0)}


class Engine(Protocol):
    """What a backend adds to training: gradients, an optimiser and devices."""

    @property
    def is_leader(self) -> bool:
        """Whether this is the one process that reports and writes."""

    def start(self, objective: Objective, state: Weights, typical: Mesh) -> None:
        """Take up a state like `initial_state`'s, for mini-batches about as large as `typical`."""

    def step(self, examples: Examples, averaging: float, pace: float = 1.0) -> None:
        """Descend once, at `pace` times the learning rate.

        The average moves the fraction `averaging` of the way to the new weights.
        """

    def take_loss(self) -> float:
        """The sum of the losses since the last call."""

    def state(self) -> dict[str, HostArray]:
        """A copy of the state on the host."""

    def evaluator(
        self, network: Network, weights: Weights, statistics: Weights, typical: Mesh
    ) -> Callable[[Mesh], HostArray]:
        """The network's outputs as a function of batches about as large as `typical`."""

    def slopes(
        self, network: Network, weights: Weights, statistics: Weights, meshes: Mesh, output: int
    ) -> HostArray:
        """The gradient of one output of each member in its points."""

    def close(self) -> None:
        """Leave any group of processes, and restore any global setting."""
