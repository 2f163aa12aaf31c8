"""Flows on a network: a learned guess, noisy measurements and conservation, weighed by solves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._verbs.duality import codifferential

from ..blocks.solve import SolveBlock
from ..interfaces import Encoder
from ..layers import Weights, prefixed, under


@dataclass(frozen=True)
class FlowEncoder(Encoder):
    """The one feature of an edge is its flow, in the recipe's unit.

    Each of two blocks minimises Σ mass (flow − guess)² + Σ trust (flow − measured)² + Σ inflow² /
    metric, so the metric says how much a node may feed in or take out. The second sees where the
    first one's flow misses a measurement, runs backwards or fails to balance.
    """

    node_features: int
    edge_features: int
    channels: int = 32

    ambient_dim: ClassVar[int] = 2
    width: ClassVar[int] = 1

    @property
    def _blocks(self) -> dict[str, SolveBlock]:
        nodes, edges = self.node_features, self.edge_features
        return {
            "first": SolveBlock(1, (nodes, edges), 3, self.channels),
            "second": SolveBlock(1, (nodes + 1, edges + 4), 4, self.channels),
        }

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        weights: dict[str, HostArray] = {}
        for name, block in self._blocks.items():
            own = block.initial(rng)
            # It starts from the recipe's guess, and trusts conservation and measurements more.
            own["own/1/bias"][3], own["level/metric"][0], own["level/trust"][0] = 1, -0.2, 0.1
            weights |= prefixed(name, own)
        return weights

    def __call__(self, weights: Weights, meshes: Mesh, noise: Array | None = None) -> Array:
        surroundings = meshes.attachments["surroundings"]
        network, arrays = surroundings.network, surroundings.arrays
        nodes, edges, along, measured = (arrays[n] for n in ("nodes", "edges", "along", "measured"))
        library, xp = ops(edges), ops(edges).xp

        def solved(name: str, nodes: Array, edges: Array, along: Array) -> Cochain:
            source, known = Cochain(network, 1, along), Cochain(network, 1, measured)
            block = self._blocks[name]
            return block(under(name, weights), network, (nodes, edges), source, measured=known)

        first = solved("first", nodes, edges, along)
        flow, forwards = first.values, first.values * along[:, 0]
        misfit = xp.where(xp.isnan(measured), flow, measured) - flow
        of_edges = xp.stack([xp.abs(flow), forwards, 10 * forwards, 4 * xp.abs(misfit)], axis=1)
        of_nodes = 4 * xp.abs(codifferential(first).values[:, None])
        second = solved(
            "second",
            xp.concat([nodes, xp.asinh(of_nodes)], axis=1),
            xp.concat([edges, xp.asinh(of_edges)], axis=1),
            xp.concat([along, flow[:, None]], axis=1),
        )
        # A padded batch has more vertices than members.
        asked = meshes.attachments["asked"].values[: len(meshes)]
        return library.take(second.values * arrays["gain"], asked)[:, None]
