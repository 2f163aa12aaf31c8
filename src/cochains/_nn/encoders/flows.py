"""Flows on a network: a learned guess, noisy measurements and conservation, weighed by a solve."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh

from ..blocks.solve import SolveBlock
from ..interfaces import Encoder
from ..layers import Weights


@dataclass(frozen=True)
class FlowEncoder(Encoder):
    """The one feature of an edge is its flow, in the recipe's unit.

    It minimises Σ mass (flow − guess)² + Σ trust (flow − measured)² + Σ (net inflow)² / metric,
    so the metric says how much each node may feed in or take out.
    """

    node_features: int
    edge_features: int
    channels: int = 32

    ambient_dim: ClassVar[int] = 2
    width: ClassVar[int] = 1

    @property
    def _block(self) -> SolveBlock:
        return SolveBlock(1, (self.node_features, self.edge_features), 3, self.channels)

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights = self._block.initial(rng)
        weights["own/1/bias"][3] = 1  # It starts from the recipe's guess.
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        surroundings = meshes.attachments["surroundings"]
        network, arrays = surroundings.network, surroundings.arrays
        along, measured = (Cochain(network, 1, arrays[name]) for name in ("along", "measured"))
        features = arrays["nodes"], arrays["edges"]
        flows = self._block(weights, network, features, along, measured=measured).values
        return ops(flows).take(flows * arrays["gain"], meshes.attachments["asked"].values)[:, None]
